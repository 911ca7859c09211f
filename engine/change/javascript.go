package change

import (
	"context"
	"slices"
	"strings"

	javascript "github.com/tree-sitter/tree-sitter-javascript/bindings/go"
	typescript "github.com/tree-sitter/tree-sitter-typescript/bindings/go"
)

type scriptOutline struct {
	*outline
	classes map[*unit]bool // declared inside a block
}

func outlineJavaScript(ctx context.Context, name string, text []byte) *outline {
	grammar := javascript.Language()
	switch extension(name) {
	case "ts", "mts", "cts":
		grammar = typescript.LanguageTypescript()
	case "tsx":
		grammar = typescript.LanguageTSX()
	}
	root := parseSyntax(ctx, grammar, text)
	if root == nil || root.kind != "program" {
		return nil
	}
	j := scriptOutline{newOutline(text), map[*unit]bool{}}
	if len(root.children) == 0 || grammar != javascript.Language() && holdsOnlyTypes(name, root) {
		return j.outline
	}
	j.block(root, nil)
	j.borrowSites()
	return j.outline
}

// holdsOnlyTypes recognises a TypeScript file that compiles to nothing, and so is never loaded.
func holdsOnlyTypes(name string, root *syntax) bool {
	if strings.HasSuffix(name, ".d."+extension(name)) {
		return true
	}
	return !slices.ContainsFunc(root.parts(), func(s *syntax) bool {
		return !isType(s) && (s.kind != "import_statement" || s.child("import_clause") == nil)
	})
}

// borrowSites helps units at which V8 has no place to stop. A nested class has
// run when the statement after it has, and a function when its first statement has.
func (j scriptOutline) borrowSites() {
	for _, u := range slices.Backward(j.units) {
		if j.classes[u] && u.next != nil {
			u.site = u.next.site
		}
	}
	for _, u := range j.units {
		if u.role == statement && u.parent != nil && u.parent.site.Kind == Body && u.site.Kind == Statement {
			u.parent.site = u.site
		}
	}
}

// isType recognises what TypeScript erases.
func isType(s *syntax) bool {
	switch s.kind {
	case "type_annotation", "type_parameters", "type_arguments", "type_predicate_annotation", "asserts_annotation",
		"interface_declaration", "type_alias_declaration", "ambient_declaration", "function_signature",
		"method_signature", "abstract_method_signature", "index_signature", "implements_clause":
		return true
	case "import_statement", "export_statement":
		declaration := s.child("declaration")
		return s.child("type") != nil || declaration != nil && isType(declaration)
	}
	return false
}

// doesNothing recognises statements that leave nothing to run: `;`, a directive, `let x`.
func doesNothing(s *syntax) bool {
	parts := s.parts()
	switch s.kind {
	case "empty_statement", "debugger_statement":
		return true
	case "expression_statement":
		return len(parts) == 1 && parts[0].kind == "string"
	case "lexical_declaration", "variable_declaration":
		return !slices.ContainsFunc(parts, func(d *syntax) bool { return d.child("value") != nil })
	}
	return false
}

func (j scriptOutline) block(s *syntax, parent *unit) {
	var seq sequence
	j.descend(s, nil, func(c *syntax) { j.statement(c, parent, &seq) })
}

func (j scriptOutline) statement(s *syntax, parent *unit, seq *sequence) {
	inner := s
	if declaration := s.child("declaration"); s.kind == "export_statement" && declaration != nil {
		inner = declaration
	}
	kind := Statement
	switch {
	case !s.named, isType(s), doesNothing(inner):
		j.flatten(s, nil)
		return
	case s.kind == "statement_block":
		j.block(s, parent)
		return
	case s.kind == "ERROR":
		j.walk(s, parent)
		return
	case strings.HasSuffix(inner.kind, "function_declaration"):
		j.function(s, inner, parent)
		return
	case parent == nil && isDeclaration(inner):
		kind = Load
	}
	u := j.add(statement, s.site(kind), s.start, parent)
	if parent != nil && strings.HasSuffix(s.kind, "class_declaration") {
		j.classes[u] = true
	}
	seq.append(u)
	j.walk(s, u)
}

// isDeclaration recognises top-level statements that give V8 no place to stop.
func isDeclaration(s *syntax) bool {
	switch s.kind {
	case "import_statement", "import_alias", "class_declaration", "abstract_class_declaration", "enum_declaration":
		return true
	case "export_statement":
		value := s.child("value")
		return value == nil || slices.Contains([]string{"identifier", "function_expression", "generator_function", "class"}, value.kind)
	}
	return false
}

// function outlines s, which is the function f or its export. The head belongs
// to the function too, as parameters are evaluated by a call.
func (j scriptOutline) function(s, f *syntax, parent *unit) {
	body := f.child("body")
	if body == nil {
		j.flatten(s, j.unparsed(s, parent))
		return
	}
	site := body.site(Expression)
	if body.kind == "statement_block" {
		site = Site{Kind: Body, Start: body.start + 1, End: body.end}
	}
	u := j.add(function, site, s.start, parent)
	if name := f.child("name"); name != nil {
		u.name = j.source(name)
	}
	var visit func(*syntax)
	visit = func(c *syntax) {
		if c == f {
			j.descend(c, u, visit)
		} else {
			j.walk(c, u)
		}
	}
	j.descend(s, u, visit)
}

func (j scriptOutline) walk(s *syntax, owner *unit) {
	switch {
	case !s.named:
	case isType(s):
		j.flatten(s, nil)
		return
	case s.kind == "ERROR":
		owner = j.unparsed(s, owner)
	case s.kind == "statement_block":
		j.block(s, owner)
		return
	case slices.Contains([]string{"arrow_function", "function_expression", "generator_function", "method_definition"}, s.kind):
		j.function(s, s, owner)
		return
	case s.kind == "class_body", s.kind == "switch_body":
		j.descend(s, nil, func(c *syntax) {
			if c.named {
				j.walk(c, owner)
			} else {
				j.flatten(c, nil)
			}
		})
		return
	case strings.HasSuffix(s.kind, "field_definition") && s.child("value") != nil:
		owner = j.add(clause, fieldSite(s), s.start, owner)
	case s.kind == "catch_clause" && s.child("body") != nil:
		owner = j.clause(s, s.child("body").parts(), owner)
	case s.kind == "switch_case", s.kind == "switch_default":
		owner = j.clause(s, slices.DeleteFunc(s.parts(), func(c *syntax) bool { return c.field != "body" }), owner)
	}
	var seq sequence
	j.descend(s, owner, func(c *syntax) {
		if holdsStatement(s, c) {
			j.statement(c, owner, &seq)
		} else {
			j.walk(c, owner)
		}
	})
}

// fieldSite leaves out decorators and a computed name, which run with the class
// and not with the field.
func fieldSite(field *syntax) Site {
	site := field.site(Expression)
	for i, c := range field.children[:len(field.children)-1] {
		if c.kind == "decorator" || c.kind == "computed_property_name" {
			site.Start = field.children[i+1].start
		}
	}
	return site
}

// clause makes a unit that runs when its statements do. With none to watch, the
// clause is part of the statement around it.
func (j scriptOutline) clause(s *syntax, body []*syntax, parent *unit) *unit {
	body = slices.DeleteFunc(body, func(c *syntax) bool {
		return doesNothing(c) || c.kind == "statement_block" && len(c.parts()) == 0
	})
	if len(body) == 0 {
		return parent
	}
	return j.add(clause, Site{Kind: Statement, Start: body[0].start, End: body[len(body)-1].end}, s.start, parent)
}

// holdsStatement reports whether child is a statement of s that needs no braces.
func holdsStatement(s, child *syntax) bool {
	switch s.kind {
	case "else_clause":
		return child.named
	case "if_statement":
		return child.field == "consequence"
	case "for_statement", "for_in_statement", "while_statement", "do_statement", "with_statement",
		"labeled_statement", "switch_case", "switch_default":
		return child.field == "body"
	}
	return false
}
