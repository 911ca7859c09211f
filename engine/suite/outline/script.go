package outline

import (
	"context"
	"regexp"
	"slices"
	"strings"

	sitter "github.com/tree-sitter/go-tree-sitter"
	javascript "github.com/tree-sitter/tree-sitter-javascript/bindings/go"
	typescript "github.com/tree-sitter/tree-sitter-typescript/bindings/go"
)

// scriptWalker outlines JavaScript and TypeScript.
type scriptWalker struct{ walker }

// setting is where a statement stands: its groups' titles, and the code of the
// loops and tables around it, which is part of every test there.
type setting struct {
	scope  []string
	around *piece
}

func (f *File) parseScript(ctx context.Context, extension string, text []byte) bool {
	grammar := javascript.Language()
	if extension == ".tsx" {
		grammar = typescript.LanguageTSX()
	} else if strings.HasSuffix(extension, "ts") {
		grammar = typescript.LanguageTypescript()
	}
	w := &scriptWalker{walker{File: f, text: text}}
	return w.walk(ctx, grammar, func(root *sitter.Node) { w.block(root, setting{around: loose()}) })
}

func (w *scriptWalker) block(block *sitter.Node, at setting) {
	w.each(block, func(n *sitter.Node) {
		switch n.Kind() {
		case "import_statement":
			w.imports(n, at)
		case "export_statement":
			if n.ChildByFieldName("declaration") != nil {
				w.block(n, at)
			}
		case "lexical_declaration", "variable_declaration":
			for _, declarator := range w.named(n) {
				w.variable(declarator, at)
			}
		case "function_declaration", "generator_function_declaration", "class_declaration", "interface_declaration", "type_alias_declaration", "enum_declaration":
			p := w.add(definition, at.scope, line(n))
			p.names = w.bound(n.ChildByFieldName("name"))
			w.search(p, n, at)
		default:
			if n.IsNamed() {
				w.statement(n, at)
			}
		}
	})
}

// statement outlines a statement that defines no name. One that declares tests is no more than those.
func (w *scriptWalker) statement(n *sitter.Node, at setting) {
	p, before := loose(), len(w.pieces)
	w.search(p, n, at)
	if len(w.pieces) > before {
		return
	}
	k := setup
	if inert.Match(w.text[n.StartByte():n.EndByte()]) {
		k = definition
	}
	w.add(k, at.scope, line(n)).absorb(p)
}

// inert matches the statements that only serve other files, and directives.
var inert = regexp.MustCompile(`^((module\.)?exports\b|["']use \w+["']|#!)`)

func (w *scriptWalker) imports(n *sitter.Node, at setting) {
	from := loose()
	w.take(from, n.ChildByFieldName("source"))
	names := w.bound(n)
	if len(names) == 0 {
		w.add(setup, at.scope, line(n)).absorb(from)
	}
	w.bind(names, from, at)
}

// bind makes a definition of each name, so that adding one changes no other.
func (w *scriptWalker) bind(names []string, value *piece, at setting) {
	for _, name := range names {
		p := w.add(definition, at.scope, value.line)
		p.names = []string{name}
		p.write(name)
		p.absorb(value)
	}
}

func (w *scriptWalker) variable(declarator *sitter.Node, at setting) {
	value, code := declarator.ChildByFieldName("value"), loose()
	if value != nil {
		w.search(code, value, at)
	}
	names := w.bound(declarator.ChildByFieldName("name"))
	w.bind(names, code, at)
	for value != nil && (value.Kind() == "as_expression" || value.Kind() == "satisfies_expression") {
		value = value.NamedChild(0)
	}
	if len(names) == 1 && value != nil && (value.Kind() == "array" || value.Kind() == "object") {
		w.pieces[len(w.pieces)-1].kind = table
	}
}

// search adds n's code to p, but for the tests and groups that it declares.
func (w *scriptWalker) search(p *piece, n *sitter.Node, at setting) {
	switch {
	case w.token(p, n), n.Kind() == "call_expression" && w.declaration(n, at):
	case n.Kind() == "statement_block" && declaresTests.MatchString(w.source(n)):
		// What led here, such as a loop's head, decides which tests there are.
		inner := setting{at.scope, loose()}
		inner.around.absorb(at.around)
		inner.around.absorb(p)
		first := len(w.pieces)
		w.block(n, inner)
		if !slices.ContainsFunc(w.pieces[first:], func(p *piece) bool { return p.kind == test }) {
			w.pieces = w.pieces[:first]
			w.take(p, n)
		}
	default:
		w.each(n, func(child *sitter.Node) {
			inner := at
			if child.Kind() == "call_expression" && n.Kind() != "expression_statement" {
				inner.around = loose()
				inner.around.absorb(at.around)
				inner.around.absorb(p)
			}
			w.search(p, child, inner)
		})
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
func (w *scriptWalker) declaration(call *sitter.Node, at setting) bool {
	callee, args := call.ChildByFieldName("function"), w.named(call.ChildByFieldName("arguments"))
	chain := w.chain(callee)
	isGroup := slices.ContainsFunc(chain, groupName.MatchString)
	if len(args) == 0 || len(chain) == 0 || !groupName.MatchString(chain[0]) && !testName.MatchString(chain[0]) || slices.ContainsFunc(chain, hookName.MatchString) {
		return false
	}
	body := slices.IndexFunc(args, func(n *sitter.Node) bool { return n.Kind() == "arrow_function" || n.Kind() == "function_expression" })
	if body < 0 && (isGroup || len(chain[0]) > len("xtest") || !strings.Contains(args[0].Kind(), "string")) {
		return false
	}
	title := w.title(args[0])
	if callee.Kind() == "call_expression" {
		title = strings.ReplaceAll(placeholder.ReplaceAllString(title, "*"), "%%", "%")
	}
	code := loose()
	code.absorb(at.around)
	w.take(code, callee)
	for i, arg := range args {
		if (i > 0 || title == "*") && (i != body || !isGroup) {
			w.take(code, arg)
		}
	}
	if !isGroup {
		p := w.add(test, at.scope, line(call))
		p.title = title
		p.absorb(code)
		return true
	}
	inner := setting{append(slices.Clip(at.scope), title), at.around}
	if len(chain) > 1 || len(args) > 2 {
		inner.around = code
	}
	if block := args[body].ChildByFieldName("body"); block.Kind() == "statement_block" {
		w.block(block, inner)
	} else {
		w.statement(block, inner)
	}
	return true
}

// chain returns the names in a callee such as test.skip.each(table), from the left.
func (w *scriptWalker) chain(callee *sitter.Node) []string {
	var names []string
	for callee != nil {
		switch callee.Kind() {
		case "identifier":
			names = append(names, w.source(callee))
			slices.Reverse(names)
			return names
		case "member_expression":
			names = append(names, w.source(callee.ChildByFieldName("property")))
			callee = callee.ChildByFieldName("object")
		default:
			callee = callee.ChildByFieldName("function")
		}
	}
	return nil
}

// title spells a test's name, with * for what only running it can tell.
func (w *scriptWalker) title(n *sitter.Node) string {
	switch text := w.source(n); n.Kind() {
	case "string", "template_string", "binary_expression":
		var title strings.Builder
		w.each(n, func(part *sitter.Node) {
			if part.IsNamed() {
				title.WriteString(w.title(part))
			}
		})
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
