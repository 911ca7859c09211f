package rust

import (
	"context"
	"maps"
	"slices"
	"strings"

	"certus/engine/lang"
	"certus/engine/lang/syntax"
	"certus/engine/lang/testfile"
)

// compoundName returns Type::function or Type{} where a token is used so. Many
// types have a `new`, and a new field breaks only the literals of its struct.
func compoundName(tokens []*syntax.Node, i int) string {
	switch t := tokens[i]; {
	case !isName(t):
	case isCapital(t.Text) && i+1 < len(tokens) && tokens[i+1].Text == "{":
		return t.Text + "{}"
	case i >= 2 && tokens[i-1].Text == "::" && isCapital(tokens[i-2].Text):
		return tokens[i-2].Text + "::" + t.Text
	}
	return ""
}

// typeName leaves out a type's path and parameters.
func typeName(n *syntax.Node) string {
	name, _, _ := strings.Cut(n.Source(), "<")
	return lastSegment(name)
}

// Declares lists a file's items, fields and variants. Their types are part of
// their identity, since a test compiles against only one.
func (Language) Declares(ctx context.Context, name string, text []byte) (found []lang.Declaration) {
	var list func(items *syntax.Node, scope, self string)
	list = func(items *syntax.Node, scope, self string) {
		declare := func(name, shape string) {
			found = append(found, lang.Declaration{Name: name, Identity: scope + " " + shape})
		}
		for _, it := range itemsOf(items) {
			switch {
			case it.isForTests():
			case it.Kind == "use_declaration" && it.Child("visibility_modifier") != nil:
				for _, i := range importsOf(it.In("argument")) {
					if i.name != "*" {
						declare(i.name, "")
					}
				}
			case it.Kind == "impl_item":
				list(it.body(), scope+" "+typeName(it.In("type"))+" "+spell(it.In("trait")), typeName(it.In("type")))
			case it.name() == "":
			case it.In("parameters") != nil:
				declared := it.name()
				if self != "" && it.In("parameters").Child("self_parameter") == nil {
					declared = self + "::" + declared
				}
				declare(declared, signature(it))
			case it.Kind == "struct_item" && it.Child("field_declaration_list") != nil:
				declare(it.name(), "")
				declare(it.name()+"{}", spell(it.In("body")))
				list(it.In("body"), scope+" "+it.name(), "")
			case it.Kind == "enum_item" || it.body() != nil:
				declare(it.name(), "")
				list(it.In("body"), scope+" "+it.name(), "")
			default:
				declare(it.name(), spell(it.In("type"), it.In("body")))
			}
		}
	}
	list(parse(ctx, text), name, "")
	return found
}

// signature spells a function's type, without the names of its parameters.
func signature(it item) string {
	parts := []*syntax.Node{it.In("type_parameters"), it.In("return_type")}
	if modifiers := it.Child("function_modifiers"); modifiers != nil {
		parts = append(parts, modifiers.Child("async"))
	}
	for _, parameter := range inner(it.In("parameters")) {
		if parameter.Kind == "parameter" {
			parameter = parameter.In("type")
		}
		if parameter.Source() != "," {
			parts = append(parts, parameter)
		}
	}
	return spell(parts...)
}

// prunable is an item among tests, or one name of a use declaration.
type prunable struct {
	binds   []string
	uses    testfile.Names
	dropped bool
}

// namesIn leaves out the local variables.
func namesIn(tokens []*syntax.Node) testfile.Names {
	names, locals, reached := testfile.Names{}, testfile.Names{}, testfile.Names{}
	for i, t := range tokens {
		if !isName(t) || i == 0 {
			continue
		}
		before, after := tokens[i-1].Text, tokens[min(i+1, len(tokens)-1)].Text
		names[t.Text], names[compoundName(tokens, i)] = true, true
		locals[t.Text] = locals[t.Text] || before == "let" || before == "mut" && i > 1 && tokens[i-2].Text == "let"
		reached[t.Text] = reached[t.Text] || before == "." || before == "::" || after == "(" || after == "::" || after == "{"
	}
	maps.DeleteFunc(names, func(name string, _ bool) bool { return locals[name] && !reached[name] })
	return names
}

// pruning is a file of tests, taken apart.
type pruning struct {
	root *syntax.Node
	// parts holds those of each item, by where it starts.
	parts map[int][]*prunable
}

// isDivisible reports whether an item's members can be taken out one by one.
func (it item) isDivisible() bool {
	return it.Kind == "mod_item" || it.Kind == "impl_item" && it.In("trait") == nil
}

func (p pruning) describe(list *syntax.Node, around ...*syntax.Node) {
	for _, it := range itemsOf(list) {
		switch {
		case !it.Named:
		case it.Kind == "use_declaration":
			for _, i := range importsOf(it.In("argument")) {
				part := &prunable{binds: []string{i.name}, uses: testfile.Names{}}
				for _, segment := range i.path {
					part.uses[segment] = true
				}
				p.parts[it.Start] = append(p.parts[it.Start], part)
			}
		case it.Kind == "mod_item":
			p.describe(it.body())
		case it.isDivisible():
			p.parts[it.Start] = []*prunable{{uses: namesIn(tokensOf(it.head()...))}}
			p.describe(it.body(), it.head()...)
		case it.isTest():
			name := it.In("name") // often that of what it tests
			p.parts[it.Start] = []*prunable{{uses: namesIn(slices.DeleteFunc(it.tokens(), func(t *syntax.Node) bool { return t == name }))}}
		default:
			p.parts[it.Start] = []*prunable{{binds: it.binds(), uses: namesIn(append(tokensOf(around...), tokensOf(append(it.attributes, it.Node)...)...))}}
		}
	}
}

func (p pruning) edits(list *syntax.Node, text []byte) (edits []lang.Edit) {
	for _, it := range itemsOf(list) {
		parts := p.parts[it.Start]
		switch {
		case !slices.ContainsFunc(parts, func(part *prunable) bool { return part.dropped }):
			if it.isDivisible() {
				edits = append(edits, p.edits(it.body(), text)...)
			}
		case it.Kind == "use_declaration":
			kept := lang.Edit{Start: it.from, End: it.to}
			for k, i := range importsOf(it.In("argument")) {
				if !parts[k].dropped {
					kept.Text += "#[allow(warnings, unused)] " + string(text[it.from:it.Start]) + it.Child("visibility_modifier").Source() + " " + i.String()
				}
			}
			edits = append(edits, kept)
		default:
			edits = append(edits, lang.Edit{Start: it.from, End: it.to})
		}
	}
	return edits
}

// Without takes out each item that uses a missing name or one that was taken
// out, and silences the lints on what only those used.
func (Language) Without(ctx context.Context, files map[string][]byte, missing testfile.Names) {
	missing = maps.Clone(missing)
	prunings := map[string]pruning{}
	var all []*prunable
	for name, text := range files {
		p := pruning{parse(ctx, text), map[int][]*prunable{}}
		p.describe(p.root)
		prunings[name], all = p, slices.Concat(append(slices.Collect(maps.Values(p.parts)), all)...)
	}
	for again := true; again; {
		again = false
		for _, part := range all {
			if !part.dropped && slices.ContainsFunc(slices.Collect(maps.Keys(part.uses)), func(name string) bool { return missing[name] }) {
				part.dropped, again = true, true
				for _, name := range part.binds {
					missing[name] = name != "*" && name != "_"
				}
			}
		}
	}
	for name, p := range prunings {
		edits := p.edits(p.root, files[name])
		if len(edits) == 0 {
			continue
		}
		edited := map[int]bool{}
		for _, e := range edits {
			edited[e.Start] = true
		}
		for _, it := range itemsOf(p.root) {
			if !edited[it.from] && it.Kind != "inner_attribute_item" && it.invocation() == nil {
				edits = append(edits, lang.Edit{Start: it.from, End: it.from, Text: "#[allow(warnings, unused)] "})
			}
		}
		files[name] = lang.Apply(files[name], edits)
	}
}
