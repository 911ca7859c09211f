package javascript

import (
	"regexp"
	"slices"
	"strings"

	"context"

	"certus/engine/lang/syntax"
	"certus/engine/lang/testfile"
)

type walker struct{ *testfile.File }

// setting is where a statement stands: its groups' titles, and the code of the
// loops and tables around it, which is part of every test there.
type setting struct {
	scope  []string
	around *testfile.Piece
}

// Tests implements lang.Language.
func (Language) Tests(ctx context.Context, f *testfile.File, text []byte) bool {
	root := parse(ctx, f.Path, text)
	if root == nil || root.Broken {
		return false
	}
	(&walker{f}).block(root, setting{around: testfile.Loose()})
	return true
}

func (w *walker) block(block *syntax.Node, at setting) {
	for _, n := range block.Code() {
		switch n.Kind {
		case "import_statement":
			w.imports(n, at)
		case "export_statement":
			if n.In("declaration") != nil {
				w.block(n, at)
			}
		case "lexical_declaration", "variable_declaration":
			for _, declarator := range n.Parts() {
				w.variable(declarator, at)
			}
		case "function_declaration", "generator_function_declaration", "class_declaration", "interface_declaration", "type_alias_declaration", "enum_declaration":
			p := w.Add(testfile.Definition, at.scope, int(n.Line))
			p.Names = testfile.Bound(n.In("name"))
			w.search(p, n, at)
		default:
			if n.Named {
				w.statement(n, at)
			}
		}
	}
}

// statement outlines a statement that defines no name. One that declares tests is no more than those.
func (w *walker) statement(n *syntax.Node, at setting) {
	p, before := testfile.Loose(), len(w.Pieces)
	w.search(p, n, at)
	if len(w.Pieces) > before {
		return
	}
	k := testfile.Setup
	if inert.MatchString(n.Text) {
		k = testfile.Definition
	}
	w.Add(k, at.scope, int(n.Line)).Absorb(p)
}

// inert matches the statements that only serve other files, and directives.
var inert = regexp.MustCompile(`^((module\.)?exports\b|["']use \w+["'])`)

func (w *walker) imports(n *syntax.Node, at setting) {
	from := testfile.Loose()
	from.Take(n.In("source"))
	names := testfile.Bound(n)
	if len(names) == 0 {
		w.Add(testfile.Setup, at.scope, int(n.Line)).Absorb(from)
	}
	w.bind(names, from, at)
}

// bind makes a definition of each name, so that adding one changes no other.
func (w *walker) bind(names []string, value *testfile.Piece, at setting) {
	for _, name := range names {
		p := w.Add(testfile.Definition, at.scope, value.Line)
		p.Names = []string{name}
		p.Write(name)
		p.Absorb(value)
	}
}

func (w *walker) variable(declarator *syntax.Node, at setting) {
	value, code := declarator.In("value"), testfile.Loose()
	if value != nil {
		w.search(code, value, at)
	}
	names := testfile.Bound(declarator.In("name"))
	w.bind(names, code, at)
	for value != nil && (value.Kind == "as_expression" || value.Kind == "satisfies_expression") {
		value = value.Parts()[0]
	}
	if len(names) == 1 && value != nil && (value.Kind == "array" || value.Kind == "object") {
		w.Pieces[len(w.Pieces)-1].Kind = testfile.Table
	}
}

// search adds n's code to p, but for the tests and groups that it declares.
func (w *walker) search(p *testfile.Piece, n *syntax.Node, at setting) {
	switch {
	case p.Token(n), n.Kind == "call_expression" && w.declaration(n, at):
	case n.Kind == "statement_block" && declaresTests.MatchString(n.Source()):
		// What led here, such as a loop's head, decides which tests there are.
		inner := setting{at.scope, testfile.Loose()}
		inner.around.Absorb(at.around)
		inner.around.Absorb(p)
		first := len(w.Pieces)
		w.block(n, inner)
		if !slices.ContainsFunc(w.Pieces[first:], func(p *testfile.Piece) bool { return p.Kind == testfile.Test }) {
			w.Pieces = w.Pieces[:first]
			p.Take(n)
		}
	case n.Kind == "array" && !declaresTests.MatchString(n.Text):
		p.Take(n)
		p.FindRows(n)
	default:
		for _, child := range n.Code() {
			inner := at
			if child.Kind == "call_expression" && n.Kind != "expression_statement" {
				inner.around = testfile.Loose()
				inner.around.Absorb(at.around)
				inner.around.Absorb(p)
			}
			w.search(p, child, inner)
		}
	}
}

var (
	declaresTests = regexp.MustCompile(`\b[xf]?(test|it|describe|suite)\b`)
	testName      = regexp.MustCompile(`^([xf]?(it|test)|specify|(it|test)[A-Z]\w*)$`)
	groupName     = regexp.MustCompile(`^([xf]?describe(\w*)|suite|context)$`)
	hookName      = regexp.MustCompile(`^(before|after|extend$|mock$|use$)`)
	placeholder   = regexp.MustCompile(`%[psdifjoOc#$]|\$[\w.#]+`)
)

// declaration outlines a call if it declares a test or a group.
func (w *walker) declaration(call *syntax.Node, at setting) bool {
	callee, args := call.In("function"), call.In("arguments").Parts()
	chain := w.chain(callee)
	isGroup := slices.ContainsFunc(chain, groupName.MatchString)
	if len(args) == 0 || len(chain) == 0 || !groupName.MatchString(chain[0]) && !testName.MatchString(chain[0]) || slices.ContainsFunc(chain, hookName.MatchString) {
		return false
	}
	body := slices.IndexFunc(args, func(n *syntax.Node) bool { return n.Kind == "arrow_function" || n.Kind == "function_expression" })
	if body < 0 && (isGroup || len(chain[0]) > len("xtest") || !strings.Contains(args[0].Kind, "string")) {
		return false
	}
	title := w.title(args[0])
	if callee.Kind == "call_expression" {
		title = strings.ReplaceAll(placeholder.ReplaceAllString(title, "*"), "%%", "%")
	}
	code := testfile.Loose()
	code.Absorb(at.around)
	code.Take(callee)
	code.FindRows(callee)
	for i, arg := range args {
		if (i > 0 || title == "*") && (i != body || !isGroup) {
			code.Take(arg)
		}
	}
	if !isGroup {
		p := w.Add(testfile.Test, at.scope, int(call.Line))
		p.Title = title
		p.Absorb(code)
		return true
	}
	inner := setting{append(slices.Clip(at.scope), title), at.around}
	if len(chain) > 1 || len(args) > 2 {
		inner.around = code
	}
	if block := args[body].In("body"); block.Kind == "statement_block" {
		w.block(block, inner)
	} else {
		w.statement(block, inner)
	}
	return true
}

// chain returns the names in a callee such as test.skip.each(table), from the left.
func (w *walker) chain(callee *syntax.Node) []string {
	var names []string
	for callee != nil {
		switch callee.Kind {
		case "identifier":
			names = append(names, callee.Source())
			slices.Reverse(names)
			return names
		case "member_expression":
			names = append(names, callee.In("property").Source())
			callee = callee.In("object")
		default:
			callee = callee.In("function")
		}
	}
	return nil
}

// title spells a test's name, with * for what only running it can tell.
func (w *walker) title(n *syntax.Node) string {
	switch text := n.Source(); n.Kind {
	case "string", "template_string", "binary_expression":
		var title strings.Builder
		for _, part := range n.Code() {
			if part.Named {
				title.WriteString(w.title(part))
			}
		}
		return title.String()
	case "string_fragment":
		return text
	case "escape_sequence":
		if strings.ContainsAny(text[1:], "\\'\"`$") {
			return text[1:]
		}
	}
	return "*"
}
