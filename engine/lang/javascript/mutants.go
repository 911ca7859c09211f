package javascript

import (
	"context"
	_ "embed"
	"fmt"
	"regexp"
	"slices"

	"certus/engine/lang"
	"certus/engine/lang/mutation"
	"certus/engine/lang/probe"
	"certus/engine/lang/syntax"
)

//go:embed guest/switch.cjs
var switches string

var mutable = mutation.Grammar{
	Not: func(expression string) string { return "!(" + expression + ")" }, Nothing: "undefined",
	Binary:  []string{"binary_expression"},
	Literal: []string{"number", "true", "false"}, String: []string{"string", "template_string"}, Text: []string{"string", "template_string"},
	Multiline: []string{"string", "template_string", "statement_block", "class_body", "jsx_element"},
	Opaque:    isOpaque, Branching: branching, Callee: callee, Binding: binding, Returned: returned,
	Droppable: hasEffect, Switchable: startsNoStatement,
}

// Faults implements mutation.Mutator.
func (Language) Faults(ctx context.Context, name string, text []byte) ([]mutation.Fault, bool) {
	root := parse(ctx, name, text)
	if root == nil || root.Kind != "program" {
		return nil, false
	}
	return mutable.Faults(root), true
}

var neverInTests = regexp.MustCompile(`^\(require\.main === module\)$`)

func isOpaque(n *syntax.Node) bool {
	switch n.Kind {
	case "literal_type", "enum_declaration", "decorator", "import_statement", "import_attribute":
		return true
	case "if_statement":
		return neverInTests.MatchString(n.In("condition").Source())
	case "call_expression":
		return assertion.MatchString(n.In("function").Source())
	}
	return isType(n)
}

var assertion = regexp.MustCompile(`^(assert|invariant)\b`)

func branching(n *syntax.Node) (condition *syntax.Node, branches []*syntax.Node) {
	if parts := n.Parts(); (n.Kind == "if_statement" || n.Kind == "ternary_expression") && len(parts) > 1 {
		return parts[0], parts[1:]
	}
	return nil, nil
}

// sole returns what a statement or an await consists of.
func sole(n *syntax.Node) *syntax.Node {
	for (n.Kind == "expression_statement" || n.Kind == "await_expression") && len(n.Parts()) == 1 {
		n = n.Parts()[0]
	}
	return n
}

func callee(n *syntax.Node) *syntax.Node {
	switch n = sole(n); n.Kind {
	case "call_expression":
		return n.In("function")
	case "new_expression":
		return n.In("constructor")
	}
	return nil
}

func binding(n *syntax.Node) (name, value *syntax.Node) {
	switch n.Kind {
	case "assignment_expression", "augmented_assignment_expression", "assignment_pattern", "object_assignment_pattern":
		return n.In("left"), n.In("right")
	case "variable_declarator", "public_field_definition":
		return n.In("name"), n.In("value")
	case "field_definition":
		return n.In("property"), n.In("value")
	case "required_parameter", "optional_parameter":
		return n.In("pattern"), n.In("value")
	case "pair":
		return n.In("key"), n.In("value")
	}
	return nil, nil
}

func returned(n *syntax.Node) *syntax.Node {
	if parts := n.Parts(); n.Kind == "return_statement" && len(parts) == 1 {
		return parts[0]
	}
	if n.Kind == "arrow_function" {
		return n.In("body")
	}
	return nil
}

var wiring = regexp.MustCompile(`^(module\.exports|exports\.|super\(|require\()`)

// hasEffect leaves out wiring, without which there is only a crash, a field's first value if that is empty,
// and the clearing of a variable, which is seldom read again.
func hasEffect(n *syntax.Node, ancestors []*syntax.Node) bool {
	if n.Kind != "expression_statement" {
		return n.Kind == "throw_statement"
	}
	// The head of a `for` holds no statement.
	if n.Field == "initializer" || n.Field == "condition" || wiring.MatchString(n.Text) {
		return false
	}
	switch inner := sole(n); inner.Kind {
	case "call_expression":
		return !isOpaque(inner)
	case "assignment_expression":
		name, value := binding(inner)
		isEmpty := slices.Contains([]string{"null", "undefined", "false"}, value.Source())
		return !isEmpty || name != nil && name.Kind != "identifier" && !slices.ContainsFunc(ancestors, isConstructor)
	case "augmented_assignment_expression", "update_expression", "yield_expression":
		return true
	default:
		return inner.In("operator").Source() == "delete"
	}
}

var constructorName = regexp.MustCompile(`^(constructor$|\p{Lu})`)

func isConstructor(n *syntax.Node) bool {
	return (n.Kind == "method_definition" || n.Kind == "function_declaration") && constructorName.MatchString(n.In("name").Source())
}

// startsNoStatement keeps a parenthesis from following a line that has no semicolon, which it would call.
func startsNoStatement(n *syntax.Node, ancestors []*syntax.Node) bool {
	return !slices.ContainsFunc(ancestors, func(a *syntax.Node) bool { return a.Kind == "expression_statement" && a.Start == n.Start })
}

// Switch has Node read, in place of each file, a copy that holds the switches.
// Compilers and test runners that run in Node then build on that copy.
func (Language) Switch(b *probe.Builder, files []mutation.File) {
	script := b.At.Kit("switch.cjs")
	b.Install(script, switches, append(mutation.Placeholders(b.At), "@PLAN@", b.Swap(mutation.Swaps(files, switched)))...)
	b.Install(b.At.Kit("search.cjs"), searchRuntime)
	b.SetFlags("node", "NODE_OPTIONS", "--require="+script)
}

var preamble = regexp.MustCompile(`^\x{feff}?(#!.*\n)?`)

func switched(f mutation.File) []byte {
	var edits []lang.Edit
	if isTypeScript(f.Path) {
		top := len(preamble.Find(f.Text))
		edits = append(edits, lang.Edit{Start: top, End: top, Text: "// @ts-nocheck\n"})
	}
	return lang.Apply(f.Text, append(edits, f.Switches(wrap)...))
}

func wrap(f mutation.Fault) (before, after string) {
	// Of all the globals, only process is handed into the contexts in which test runners run code.
	isOn := fmt.Sprintf("globalThis.process?.certusIsOn?.(%d, globalThis)", f.Number)
	if f.Site.Form == mutation.Statement {
		return "if (" + isOn + ") {} else ", ""
	}
	return fmt.Sprintf("(%s ? (%s) : (", isOn, f.Site.Variant), "))"
}
