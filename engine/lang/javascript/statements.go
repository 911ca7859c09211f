package javascript

import (
	"context"
	"slices"
	"strings"

	"certus/engine/lang"
	"certus/engine/lang/outline"
	"certus/engine/lang/syntax"
)

type statements struct {
	*outline.Outline
	classes map[*outline.Unit]bool // declared inside a block
}

// Statements implements lang.Language.
func (Language) Statements(ctx context.Context, name string, text []byte) *outline.Outline {
	root := parse(ctx, name, text)
	if root == nil || root.Kind != "program" {
		return nil
	}
	j := statements{outline.New(text), map[*outline.Unit]bool{}}
	if len(root.Children) == 0 || isTypeScript(name) && holdsOnlyTypes(name, root) {
		return j.Outline
	}
	j.block(root, nil)
	j.borrowSites()
	return j.Outline
}

// holdsOnlyTypes recognises a TypeScript file that compiles to nothing, and so is never loaded.
func holdsOnlyTypes(name string, root *syntax.Node) bool {
	if strings.HasSuffix(name, ".d."+lang.Extension(name)) {
		return true
	}
	return !slices.ContainsFunc(root.Parts(), func(s *syntax.Node) bool {
		return !isType(s) && (s.Kind != "import_statement" || s.Child("import_clause") == nil)
	})
}

// borrowSites helps units at which V8 has no place to stop. A nested class has
// run when the statement after it has, and a function when its first statement has.
func (j statements) borrowSites() {
	for _, u := range slices.Backward(j.Units) {
		if j.classes[u] && u.Next != nil {
			u.Site = u.Next.Site
		}
	}
	for _, u := range j.Units {
		if u.Role == outline.Step && u.Parent != nil && u.Parent.Site.Kind == outline.Body && u.Site.Kind == outline.Statement {
			u.Parent.Site = u.Site
		}
	}
}

// isType recognises what TypeScript erases.
func isType(s *syntax.Node) bool {
	switch s.Kind {
	case "type_annotation", "type_parameters", "type_arguments", "type_predicate_annotation", "asserts_annotation",
		"interface_declaration", "type_alias_declaration", "ambient_declaration", "function_signature",
		"method_signature", "abstract_method_signature", "index_signature", "implements_clause":
		return true
	case "import_statement", "export_statement":
		declaration := s.Child("declaration")
		return s.Child("type") != nil || declaration != nil && isType(declaration)
	}
	return false
}

// doesNothing recognises statements that leave nothing to run: `;`, a directive, `let x`.
func doesNothing(s *syntax.Node) bool {
	parts := s.Parts()
	switch s.Kind {
	case "empty_statement", "debugger_statement":
		return true
	case "expression_statement":
		return len(parts) == 1 && parts[0].Kind == "string"
	case "lexical_declaration", "variable_declaration":
		return !slices.ContainsFunc(parts, func(d *syntax.Node) bool { return d.Child("value") != nil })
	}
	return false
}

func (j statements) block(s *syntax.Node, parent *outline.Unit) {
	var seq outline.Sequence
	j.Descend(s, nil, func(c *syntax.Node) { j.statement(c, parent, &seq) })
}

func (j statements) statement(s *syntax.Node, parent *outline.Unit, seq *outline.Sequence) {
	inner := s
	if declaration := s.Child("declaration"); s.Kind == "export_statement" && declaration != nil {
		inner = declaration
	}
	kind := outline.Statement
	switch {
	case !s.Named, isType(s), doesNothing(inner):
		j.Flatten(s, nil)
		return
	case s.Kind == "statement_block":
		j.block(s, parent)
		return
	case s.Kind == "ERROR":
		j.walk(s, parent)
		return
	case strings.HasSuffix(inner.Kind, "function_declaration"):
		j.function(s, inner, parent)
		return
	case parent == nil && isDeclaration(inner):
		kind = outline.Load
	}
	u := j.Add(outline.Step, outline.SiteOf(s, kind), s.Start, parent)
	if parent != nil && strings.HasSuffix(s.Kind, "class_declaration") {
		j.classes[u] = true
	}
	seq.Append(u)
	j.walk(s, u)
}

// isDeclaration recognises top-level statements that give V8 no place to stop.
func isDeclaration(s *syntax.Node) bool {
	switch s.Kind {
	case "import_statement", "import_alias", "class_declaration", "abstract_class_declaration", "enum_declaration":
		return true
	case "export_statement":
		value := s.Child("value")
		return value == nil || slices.Contains([]string{"identifier", "function_expression", "generator_function", "class"}, value.Kind)
	}
	return false
}

// function outlines s, which is the function f or its export. The head belongs
// to the function too, as parameters are evaluated by a call.
func (j statements) function(s, f *syntax.Node, parent *outline.Unit) {
	body := f.Child("body")
	if body == nil {
		j.Flatten(s, j.Unparsed(s, parent))
		return
	}
	site := outline.SiteOf(body, outline.Expression)
	if body.Kind == "statement_block" {
		site = outline.Site{Kind: outline.Body, Start: body.Start + 1, End: body.End()}
	}
	u := j.Add(outline.Function, site, s.Start, parent)
	if name := f.Child("name"); name != nil {
		u.Name = name.Text
	}
	var visit func(*syntax.Node)
	visit = func(c *syntax.Node) {
		if c == f {
			j.Descend(c, u, visit)
		} else {
			j.walk(c, u)
		}
	}
	j.Descend(s, u, visit)
}

func (j statements) walk(s *syntax.Node, owner *outline.Unit) {
	switch {
	case !s.Named:
	case isType(s):
		j.Flatten(s, nil)
		return
	case s.Kind == "ERROR":
		owner = j.Unparsed(s, owner)
	case s.Kind == "statement_block":
		j.block(s, owner)
		return
	case slices.Contains([]string{"arrow_function", "function_expression", "generator_function", "method_definition"}, s.Kind):
		j.function(s, s, owner)
		return
	case s.Kind == "class_body", s.Kind == "switch_body":
		j.Descend(s, nil, func(c *syntax.Node) {
			if c.Named {
				j.walk(c, owner)
			} else {
				j.Flatten(c, nil)
			}
		})
		return
	case strings.HasSuffix(s.Kind, "field_definition") && s.Child("value") != nil:
		owner = j.Add(outline.Clause, fieldSite(s), s.Start, owner)
	case s.Kind == "catch_clause" && s.Child("body") != nil:
		owner = j.clause(s, s.Child("body").Parts(), owner)
	case s.Kind == "switch_case", s.Kind == "switch_default":
		owner = j.clause(s, slices.DeleteFunc(s.Parts(), func(c *syntax.Node) bool { return c.Field != "body" }), owner)
	}
	var seq outline.Sequence
	j.Descend(s, owner, func(c *syntax.Node) {
		if holdsStatement(s, c) {
			j.statement(c, owner, &seq)
		} else {
			j.walk(c, owner)
		}
	})
}

// fieldSite leaves out decorators and a computed name, which run with the class
// and not with the field.
func fieldSite(field *syntax.Node) outline.Site {
	site := outline.SiteOf(field, outline.Expression)
	for i, c := range field.Children[:len(field.Children)-1] {
		if c.Kind == "decorator" || c.Kind == "computed_property_name" {
			site.Start = field.Children[i+1].Start
		}
	}
	return site
}

// clause makes a unit that runs when its statements do. With none to watch, the
// clause is part of the statement around it.
func (j statements) clause(s *syntax.Node, body []*syntax.Node, parent *outline.Unit) *outline.Unit {
	body = slices.DeleteFunc(body, func(c *syntax.Node) bool {
		return doesNothing(c) || c.Kind == "statement_block" && len(c.Parts()) == 0
	})
	if len(body) == 0 {
		return parent
	}
	return j.Add(outline.Clause, outline.Site{Kind: outline.Statement, Start: body[0].Start, End: body[len(body)-1].End()}, s.Start, parent)
}

// holdsStatement reports whether child is a statement of s that needs no braces.
func holdsStatement(s, child *syntax.Node) bool {
	switch s.Kind {
	case "else_clause":
		return child.Named
	case "if_statement":
		return child.Field == "consequence"
	case "for_statement", "for_in_statement", "while_statement", "do_statement", "with_statement",
		"labeled_statement", "switch_case", "switch_default":
		return child.Field == "body"
	}
	return false
}
