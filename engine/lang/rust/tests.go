package rust

import (
	"context"
	"slices"
	"strings"

	"certus/engine/lang/syntax"
	"certus/engine/lang/testfile"
)

// Tests implements lang.Language. Of a source file it is given only the tests.
func (Language) Tests(ctx context.Context, f *testfile.File, text []byte) bool {
	root := parse(ctx, text)
	addPieces(f, root, nil)
	return root != nil
}

// addPieces puts definitions in no scope, since any module may use another's.
func addPieces(f *testfile.File, list *syntax.Node, scope []string) {
	for _, it := range itemsOf(list) {
		line, invocation := int(it.Line), it.invocation()
		switch {
		case !it.Named || it.Kind == "inner_attribute_item":
		case it.Kind == "mod_item" && it.body() != nil:
			addPieces(f, it.body(), append(slices.Clip(scope), it.name()))
		case it.isTest():
			p := f.Add(testfile.Test, scope, line)
			p.Title, p.Rows = it.name(), it.rows()
			name := it.In("name")
			take(p, slices.DeleteFunc(it.tokens(), func(t *syntax.Node) bool { return t == name }))
		case it.Kind == "use_declaration":
			for _, i := range importsOf(it.In("argument")) {
				p := f.Add(testfile.Definition, nil, line)
				p.Names = []string{i.name}
				for _, segment := range i.path {
					p.Use(segment)
				}
			}
		case it.Kind == "ERROR", invocation != nil && deferring[macroName(invocation)][0] == "":
			take(f.Add(testfile.Setup, scope, line), it.tokens()) // it may make tests
		default:
			p := f.Add(testfile.Definition, nil, line)
			if p.Names = it.binds(); it.Kind == "const_item" || it.Kind == "static_item" {
				if p.Rows = rowsIn(it.Node); p.Rows != nil {
					p.Kind = testfile.Table
				}
			}
			take(p, it.tokens())
		}
	}
}

func take(p *testfile.Piece, tokens []*syntax.Node) {
	for i, t := range tokens {
		if name := compoundName(tokens, i); name != "" {
			p.Write(name)
		}
		p.Token(t)
	}
}

// binds returns the names by which others come to depend on an item.
func (it item) binds() (names []string) {
	switch {
	case it.Kind == "impl_item":
		names = append(names, typeName(it.In("type")))
		for _, member := range itemsOf(it.body()) {
			names = append(names, member.name())
		}
	case it.invocation() != nil:
		tokens := it.tokens()
		for i, t := range tokens[1:] {
			if isName(t) && (tokens[i].Text == "static" || tokens[i].Text == "ref") {
				names = append(names, t.Text)
			}
		}
	default:
		names = append(names, it.name())
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// rows returns the cases in a test's attributes, and those that it loops over.
func (it item) rows() (rows []testfile.Row) {
	for _, a := range it.attributes {
		if path, arguments := attribute(a); arguments != nil && (path == "case" || strings.HasPrefix(path, "case::") || lastSegment(path) == "test_case") {
			rows = append(rows, rowOf(arguments))
		}
	}
	if slices.ContainsFunc(it.tokens(), func(t *syntax.Node) bool { return t.Text == "for" }) {
		rows = append(rows, rowsIn(it.Node)...)
	}
	return rows
}

// rowsIn returns the tuples and structs of the arrays within a node, but for those that are an expected answer.
func rowsIn(n *syntax.Node) (rows []testfile.Row) {
	if n.Kind == "macro_invocation" && macroName(n) != "vec" {
		return nil
	}
	if isList := n.Kind == "array_expression" || n.Kind == "token_tree" && strings.HasPrefix(n.Text, "["); !isList {
		for _, c := range n.Children {
			rows = append(rows, rowsIn(c)...)
		}
		return rows
	}
	for _, element := range separated(n, ",") {
		last := element[len(element)-1]
		if last.Kind == "struct_expression" {
			rows = append(rows, rowOf(last.In("body")))
		} else if last.Kind == "tuple_expression" || last.Kind == "token_tree" && (len(element) == 1 || strings.HasPrefix(last.Text, "{")) {
			rows = append(rows, rowOf(last))
		}
	}
	return rows
}

func rowOf(values *syntax.Node) (row testfile.Row) {
	for _, value := range separated(values, ",", "=>") {
		if description := slices.IndexFunc(value, func(t *syntax.Node) bool { return t.Text == ";" }); description >= 0 {
			value = value[:description]
		}
		if tokens := tokensOf(value...); len(tokens) > 2 && tokens[1].Text == ":" {
			row = append(row, testfile.Field{Key: tokens[0].Text, Text: spell(tokens[2:]...)})
		} else {
			row = append(row, testfile.Field{Text: spell(tokens...)})
		}
	}
	return row
}
