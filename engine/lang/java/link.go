package java

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"certus/engine/lang"
	"certus/engine/lang/syntax"
	"certus/engine/lang/testfile"
)

// maxSpread is how many further arguments a method with a variable number is taken to be called with.
const maxSpread = 6

// callOf names a method or constructor by how many arguments it takes, so that a new overload leaves the old calls alone.
func callOf(name string, arguments int) string { return fmt.Sprint(name, "/", arguments) }

// importOf names a method as a static import does, with all its overloads.
func importOf(name string) string { return name + "/" }

// Declares lists a file's types and those of their members that are not private.
func (Language) Declares(ctx context.Context, _ string, text []byte) (found []lang.Declaration) {
	root := parse(ctx, text)
	var declare func(n *syntax.Node, scope string)
	declare = func(n *syntax.Node, scope string) {
		if hasModifier(n, "private") && !isField(n) { // Lombok and its like make methods of fields.
			return
		}
		for _, name := range declaredNames(n) {
			switch {
			case hasModifier(n, "private"):
				for _, accessor := range []string{"get", "set", "is"} {
					found = append(found, lang.Declaration{Name: accessor + strings.ToUpper(name[:1]) + name[1:], Identity: scope})
				}
			case isField(n):
				found = append(found, lang.Declaration{Name: name, Identity: scope + " " + spell(n.In("type"))})
			case n.Kind != "constructor_declaration" && n.Kind != "compact_constructor_declaration":
				found = append(found, lang.Declaration{Name: name, Identity: scope})
			}
		}
		if n.In("parameters") != nil {
			found = append(found, calls(n, scope)...)
		}
		if !isType(n) {
			return
		}
		scope += "." + nameOf(n)
		members := membersOf(n)
		if n.Kind == "class_declaration" && !slices.ContainsFunc(members, func(m *syntax.Node) bool { return m.Kind == "constructor_declaration" }) {
			found = append(found, lang.Declaration{Name: callOf(nameOf(n), 0), Identity: scope + " "})
		}
		for _, m := range append(members, n.In("parameters").Parts()...) {
			declare(m, scope)
		}
	}
	for _, n := range root.Parts() {
		if isType(n) {
			declare(n, packageOf(root))
		}
	}
	return found
}

func calls(n *syntax.Node, scope string) (found []lang.Declaration) {
	parameters := n.In("parameters").Parts()
	least, most := len(parameters), len(parameters)
	shape := spell(n.In("type")) + spell(n.Child("throws"))
	for _, p := range parameters {
		if shape += "," + spell(p.In("type")); p.Kind == "spread_parameter" {
			least, most = least-1, most+maxSpread
		}
	}
	for count := least; count <= most; count++ {
		found = append(found, lang.Declaration{Name: callOf(nameOf(n), count), Identity: scope + " " + shape})
	}
	return found
}

func spell(n *syntax.Node) string { return strings.Join(strings.Fields(n.Source()), "") }

// member is a part of a test file that can be taken out.
type member struct {
	file    string
	node    *syntax.Node
	class   *member
	uses    testfile.Names
	dropped bool
}

// Without takes out each import and member that uses a missing name, or one that was taken out.
func (Language) Without(ctx context.Context, files map[string][]byte, missing testfile.Names) {
	var all []*member
	lost := map[string]testfile.Names{}
	for name, text := range files {
		root := parse(ctx, text)
		lost[name] = maps.Clone(missing)
		for _, n := range root.Parts() {
			if n.Kind == "import_declaration" {
				all = append(all, &member{file: name, node: n, uses: importUses(n, packageOf(root))})
			} else if isType(n) {
				all = append(all, membersWithin(name, n, nil)...)
			}
		}
	}
	for again := true; again; {
		again = false
		for _, m := range all {
			if m.dropped || !slices.ContainsFunc(slices.Collect(maps.Keys(m.uses)), func(name string) bool { return lost[m.file][name] }) {
				continue
			}
			m.dropped, again = true, true
			// Other files share its types and static helpers, but have fields of their own.
			shared := isType(m.node) || hasModifier(m.node, "static") && !hasModifier(m.node, "private")
			for _, name := range declaredNames(m.node) {
				gone := []string{name}
				if m.node.Kind == "method_declaration" {
					gone = []string{callOf(name, len(m.node.In("parameters").Parts())), importOf(name)}
				}
				for file, names := range lost {
					for _, name := range gone {
						names[name] = names[name] || file == m.file || shared
					}
				}
			}
		}
	}
	edits := map[string][]lang.Edit{}
	for _, m := range all {
		if m.dropped && !m.class.isGone() {
			edits[m.file] = append(edits[m.file], lang.Edit{Start: m.node.Start, End: m.node.End()})
		}
	}
	for name := range edits {
		files[name] = lang.Apply(files[name], edits[name])
	}
}

func (m *member) isGone() bool { return m != nil && (m.dropped || m.class.isGone()) }

// membersWithin lists a class of tests member by member. Any other class stands or falls as one.
func membersWithin(file string, n *syntax.Node, class *member) []*member {
	m := &member{file: file, node: n, class: class, uses: testfile.Names{}}
	if n.Kind != "class_declaration" || class != nil && !holdsTests(n) {
		m.uses = usesIn(n)
		return []*member{m}
	}
	all := []*member{m}
	for _, part := range n.Parts() {
		if part.Field != "body" && part.Field != "name" {
			maps.Copy(m.uses, usesIn(part))
		}
	}
	for _, inner := range membersOf(n) {
		all = append(all, membersWithin(file, inner, m)...)
	}
	return all
}

// importUses leaves out the parts of a package's name, which libraries share, unless it is all of the project's own package that is imported.
func importUses(n *syntax.Node, pkg string) testfile.Names {
	uses, name := testfile.Names{}, importedName(n)
	parts := strings.Split(strings.TrimSuffix(name, ".*"), ".")
	for i, part := range parts {
		isClass := strings.IndexFunc(part, unicode.IsUpper) == 0
		if sameProject(name, pkg) && (isClass || i == len(parts)-1) {
			uses[part], uses[importOf(part)] = true, true
		}
	}
	return uses
}

// usesIn returns the names and calls in some code, but not the names that it declares for itself.
func usesIn(n *syntax.Node) testfile.Names {
	uses, own, selected := testfile.Names{}, testfile.Names{}, testfile.Names{}
	walk(n, func(part *syntax.Node) {
		switch part.Kind {
		case "identifier", "type_identifier":
			uses[part.Text] = true
		case "method_invocation":
			selected[nameOf(part)], uses[callOf(nameOf(part), len(part.In("arguments").Parts()))] = true, true
		case "field_access":
			selected[part.In("field").Source()] = true
		case "object_creation_expression":
			class, _, _ := strings.Cut(spell(part.In("type")), "<")
			uses[callOf(simpleName(class), len(part.In("arguments").Parts()))] = true
		case "variable_declarator", "formal_parameter", "enhanced_for_statement", "method_declaration":
			own[nameOf(part)] = true
		}
	})
	maps.DeleteFunc(uses, func(name string, _ bool) bool { return own[name] && !selected[name] })
	return uses
}
