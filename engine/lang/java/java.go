// Package java is Java, with Maven and Gradle.
package java

import (
	"context"
	"regexp"
	"slices"
	"strings"

	grammar "github.com/tree-sitter/tree-sitter-java/bindings/go"

	"certus/engine/lang"
	"certus/engine/lang/outline"
	"certus/engine/lang/syntax"
)

var traits = lang.Traits{
	Comments: outline.Slashes.For("java"), NeedsRunner: true, BuildsAsOne: true,
	Idioms: &lang.Idioms{
		Declaration: regexp.MustCompile(`^\s*(?:@[\w.]+(?:\([^)]*\))?\s+)*(?:public\s+)?(?:final\s+)?void\s+(\w+)\s*\(`),
		Assertion:   regexp.MustCompile(`^(?:\w+\.)?(?:assert\w*|verify\w*|fail)\b`),
		Skip:        regexp.MustCompile(`^\s*(?:@Test\s+)?@(?:[\w.]+\.)?(?:Disabled|Ignore)\b|^\s*@Test\s*\(.*\benabled\s*=\s*false`),
	},
}

// Language is Java.
type Language struct{}

func (Language) Traits() lang.Traits    { return traits }
func (Language) Runners() []lang.Runner { return []lang.Runner{maven{}, gradle{}} }

// parse returns nil for text with any syntax error.
func parse(ctx context.Context, text []byte) *syntax.Node {
	root := syntax.Parse(ctx, grammar.Language(), text)
	if root == nil || root.Broken {
		return nil
	}
	return root
}

func isKind(n *syntax.Node, kinds ...string) bool { return n != nil && slices.Contains(kinds, n.Kind) }

func isType(n *syntax.Node) bool {
	return isKind(n, "class_declaration", "interface_declaration", "enum_declaration", "record_declaration", "annotation_type_declaration")
}

func isField(n *syntax.Node) bool { return isKind(n, "field_declaration", "constant_declaration") }

func nameOf(n *syntax.Node) string { return n.In("name").Source() }

// membersOf lists what a type declares.
func membersOf(n *syntax.Node) (members []*syntax.Node) {
	for _, m := range n.In("body").Parts() {
		if m.Kind == "enum_body_declarations" {
			members = append(members, m.Parts()...)
		} else {
			members = append(members, m)
		}
	}
	return members
}

func hasModifier(n *syntax.Node, modifier string) bool {
	return slices.ContainsFunc(n.Child("modifiers").Code(), func(m *syntax.Node) bool { return m.Kind == modifier })
}

// annotation returns the first of a declaration's whose simple name matches, or nil.
func annotation(n *syntax.Node, name *regexp.Regexp) *syntax.Node {
	for _, a := range n.Child("modifiers").Parts() {
		if name.MatchString(simpleName(nameOf(a))) {
			return a
		}
	}
	return nil
}

func simpleName(qualified string) string { return qualified[strings.LastIndex(qualified, ".")+1:] }

// declaredNames returns those that a member or an import binds.
func declaredNames(n *syntax.Node) (names []string) {
	if n.Kind == "import_declaration" {
		return []string{simpleName(importedName(n))}
	}
	for _, part := range append(n.Parts(), n) {
		if name := nameOf(part); name != "" && (part == n || part.Kind == "variable_declarator") {
			names = append(names, name)
		}
	}
	return names
}

// importedName is what an import or a package declaration names, with any asterisk.
func importedName(n *syntax.Node) string {
	var parts []string
	for _, part := range n.Parts() {
		if isKind(part, "identifier", "scoped_identifier", "asterisk") {
			parts = append(parts, strings.Join(strings.Fields(part.Text), ""))
		}
	}
	return strings.Join(parts, ".")
}

func packageOf(root *syntax.Node) string {
	if declaration := root.Child("package_declaration"); declaration != nil {
		return importedName(declaration)
	}
	return ""
}

// sameProject goes by the custom that a project's packages share their first two parts.
func sameProject(a, b string) bool {
	x, y := strings.Split(a, "."), strings.Split(b, ".")
	n := min(2, len(x), len(y))
	return slices.Equal(x[:n], y[:n])
}

// walk visits a node and all the code within it.
func walk(n *syntax.Node, visit func(*syntax.Node)) {
	if n != nil {
		visit(n)
	}
	for _, child := range n.Parts() {
		walk(child, visit)
	}
}

func holds(n *syntax.Node, kinds ...string) (found bool) {
	walk(n, func(inner *syntax.Node) { found = found || isKind(inner, kinds...) })
	return found
}
