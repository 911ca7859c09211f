package python

import (
	"slices"
	"strings"

	"context"

	grammar "github.com/tree-sitter/tree-sitter-python/bindings/go"

	"certus/engine/lang/syntax"
	"certus/engine/lang/testfile"
)

// maxPieces bounds what inheritance can multiply.
const maxPieces = 100_000

type walker struct {
	*testfile.File
	// members holds each class's own and inherited pieces, by its name.
	members map[string][]*testfile.Piece
}

// Tests implements lang.Language.
func (Language) Tests(ctx context.Context, f *testfile.File, text []byte) bool {
	root := syntax.Parse(ctx, grammar.Language(), text)
	if root == nil || root.Broken {
		return false
	}
	(&walker{f, map[string][]*testfile.Piece{}}).block(root, nil, testfile.Loose())
	return len(f.Pieces) <= maxPieces
}

// block outlines the statements of a module or class. around is the part of
// every test there that lies outside it: its classes' decorators.
func (w *walker) block(block *syntax.Node, scope []string, around *testfile.Piece) {
	for _, n := range block.Code() {
		subject := n
		switch n.Kind {
		case "decorated_definition":
			subject = n.In("definition")
		case "expression_statement":
			subject = n.Parts()[0]
		}
		switch subject.Kind {
		case "string", "pass_statement", ";":
		case "function_definition":
			w.function(n, subject, scope, around)
		case "class_definition":
			w.class(n, subject, scope, around)
		case "import_statement", "import_from_statement", "future_import_statement":
			w.imports(n, scope)
		case "assignment", "augmented_assignment":
			w.assignment(subject, scope)
		case "block":
			w.block(n, scope, around)
		case "if_statement", "try_statement":
			w.branches(n, scope, around)
		default:
			if n.Named {
				w.Add(testfile.Setup, scope, int(n.Line)).Take(n)
			}
		}
	}
}

// branches outlines what a conditional holds. Its conditions are part of the tests there.
func (w *walker) branches(n *syntax.Node, scope []string, around *testfile.Piece) {
	inner := testfile.Loose()
	inner.Absorb(around)
	for _, part := range n.Code() {
		switch {
		case part.Kind == "block":
			w.block(part, scope, inner)
		case strings.HasSuffix(part.Kind, "_clause"):
			w.branches(part, scope, inner)
		default:
			inner.Take(part)
		}
	}
}

// decorators returns the code of a definition's decorators.
func (w *walker) decorators(whole *syntax.Node) *testfile.Piece {
	p := testfile.Loose()
	for _, n := range whole.Parts() {
		if n.Kind == "decorator" {
			p.Take(n)
		}
		if call := n.Child("call"); n.Kind == "decorator" && call != nil && strings.HasSuffix(call.In("function").Source(), "parametrize") {
			if args := call.In("arguments").Parts(); len(args) > 1 {
				p.FindRows(args[1])
			}
		}
	}
	return p
}

func (w *walker) function(whole, def *syntax.Node, scope []string, around *testfile.Piece) {
	name, decorators := def.In("name").Source(), w.decorators(whole)
	p := w.Add(testfile.Definition, scope, int(def.Line))
	p.Names = []string{name}
	p.Absorb(decorators)
	p.Take(def.In("parameters"))
	for i, statement := range def.In("body").Parts() {
		if isDocstring := i == 0 && len(statement.Parts()) == 1 && statement.Kind == "expression_statement" && statement.Parts()[0].Kind == "string"; !isDocstring {
			p.Take(statement)
		}
	}
	lower := strings.ToLower(name)
	switch {
	case strings.HasPrefix(name, "test") && !decorators.Uses["fixture"]:
		p.Kind, p.Title = testfile.Test, name
		p.Absorb(around)
		return
	case decorators.Uses["autouse"], strings.HasPrefix(name, "pytest_"), strings.Contains(lower, "setup"), strings.Contains(lower, "teardown"):
		p.Kind = testfile.Setup
	case decorators.Uses["fixture"] && decorators.Uses["params"]:
		p.Kind = testfile.Table
	}
	p.Write(name)
}

func (w *walker) class(whole, def *syntax.Node, scope []string, around *testfile.Piece) {
	name, bases := def.In("name").Source(), def.In("superclasses")
	inner, decorators := append(slices.Clip(scope), name), w.decorators(whole)
	decorators.Absorb(around)
	first := len(w.Pieces)
	w.block(def.In("body"), inner, decorators)
	own := slices.Clone(w.Pieces[first:])

	// What uses the class depends on all of it but its tests.
	self := w.Add(testfile.Definition, scope, int(def.Line))
	self.Names = []string{name}
	self.Write(name)
	self.Absorb(decorators)
	self.Take(bases)
	defined := map[string]bool{}
	for _, p := range own {
		defined[p.Title] = true
		if p.Kind != testfile.Test {
			self.Absorb(p)
		}
	}
	// A test also depends on its base classes, and may come from one.
	for _, base := range bases.Parts() {
		for _, p := range w.members[base.Source()] {
			if p.Kind == testfile.Test && !defined[p.Title] && len(w.Pieces) <= maxPieces {
				inherited := w.Add(testfile.Test, inner, p.Line)
				inherited.Title, defined[p.Title] = p.Title, true
				inherited.Absorb(p)
				inherited.Absorb(decorators)
				own = append(own, inherited)
			}
		}
	}
	for _, p := range own {
		for _, base := range bases.Parts() {
			p.Uses[base.Source()] = true
		}
	}
	w.members[name] = own
}

// imports makes a definition of each name, so that adding one changes no other.
func (w *walker) imports(n *syntax.Node, scope []string) {
	module := n.In("module_name")
	for _, imported := range n.Parts() {
		if imported == module {
			continue
		}
		p := w.Add(testfile.Definition, scope, int(n.Line))
		p.Write(module.Source())
		p.Write(strings.ReplaceAll(imported.Source(), " ", ":"))
		if alias := imported.In("alias"); alias != nil {
			imported = alias
		}
		name, _, dotted := strings.Cut(imported.Source(), ".")
		if dotted {
			// `import a.b` binds a, but only what uses a.b can tell.
			name = imported.Source()[strings.LastIndex(imported.Source(), ".")+1:]
		}
		p.Names = []string{name}
	}
}

func (w *walker) assignment(n *syntax.Node, scope []string) {
	p := w.Add(testfile.Definition, scope, int(n.Line))
	p.Take(n)
	left, right := n.In("left"), n.In("right")
	p.Names = testfile.Bound(left)
	switch {
	case left.Kind == "attribute" || left.Kind == "subscript" || left.Source() == "pytestmark":
		p.Kind, p.Names = testfile.Setup, nil
	case right != nil && slices.Contains([]string{"list", "tuple", "dictionary", "set"}, right.Kind):
		p.Kind = testfile.Table
		p.FindRows(right)
	}
}
