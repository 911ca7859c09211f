package outline

import (
	"context"
	"slices"
	"strings"

	sitter "github.com/tree-sitter/go-tree-sitter"
	python "github.com/tree-sitter/tree-sitter-python/bindings/go"
)

// maxPieces bounds what inheritance can multiply.
const maxPieces = 100_000

type pythonWalker struct {
	walker
	// members holds each class's own and inherited pieces, by its name.
	members map[string][]*piece
}

func (f *File) parsePython(ctx context.Context, text []byte) bool {
	w := &pythonWalker{walker{File: f, text: text}, map[string][]*piece{}}
	return w.walk(ctx, python.Language(), func(root *sitter.Node) { w.block(root, nil, loose()) }) && len(f.pieces) <= maxPieces
}

// block outlines the statements of a module or class. around is the part of
// every test there that lies outside it: its classes' decorators.
func (w *pythonWalker) block(block *sitter.Node, scope []string, around *piece) {
	w.each(block, func(n *sitter.Node) {
		subject := n
		if n.Kind() == "decorated_definition" {
			subject = n.ChildByFieldName("definition")
		} else if n.Kind() == "expression_statement" {
			subject = n.NamedChild(0)
		}
		switch subject.Kind() {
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
			if n.IsNamed() {
				w.take(w.add(setup, scope, line(n)), n)
			}
		}
	})
}

// branches outlines what a conditional holds. Its conditions are part of the tests there.
func (w *pythonWalker) branches(n *sitter.Node, scope []string, around *piece) {
	inner := loose()
	inner.absorb(around)
	w.each(n, func(part *sitter.Node) {
		switch {
		case part.Kind() == "block":
			w.block(part, scope, inner)
		case strings.HasSuffix(part.Kind(), "_clause"):
			w.branches(part, scope, inner)
		default:
			w.take(inner, part)
		}
	})
}

// decorators returns the code of a definition's decorators.
func (w *pythonWalker) decorators(whole *sitter.Node) *piece {
	p := loose()
	for _, n := range w.named(whole) {
		if n.Kind() == "decorator" {
			w.take(p, n)
		}
	}
	return p
}

func (w *pythonWalker) function(whole, def *sitter.Node, scope []string, around *piece) {
	name, decorators := w.source(def.ChildByFieldName("name")), w.decorators(whole)
	p := w.add(definition, scope, line(def))
	p.names = []string{name}
	p.absorb(decorators)
	w.take(p, def.ChildByFieldName("parameters"))
	for i, statement := range w.named(def.ChildByFieldName("body")) {
		if isDocstring := i == 0 && statement.NamedChildCount() == 1 && statement.Kind() == "expression_statement" && statement.NamedChild(0).Kind() == "string"; !isDocstring {
			w.take(p, statement)
		}
	}
	lower := strings.ToLower(name)
	switch {
	case strings.HasPrefix(name, "test") && !decorators.uses["fixture"]:
		p.kind, p.title = test, name
		p.absorb(around)
		return
	case decorators.uses["autouse"], strings.HasPrefix(name, "pytest_"), strings.Contains(lower, "setup"), strings.Contains(lower, "teardown"):
		p.kind = setup
	case decorators.uses["fixture"] && decorators.uses["params"]:
		p.kind = table
	}
	p.write(name)
}

func (w *pythonWalker) class(whole, def *sitter.Node, scope []string, around *piece) {
	name, bases := w.source(def.ChildByFieldName("name")), def.ChildByFieldName("superclasses")
	inner, decorators := append(slices.Clip(scope), name), w.decorators(whole)
	decorators.absorb(around)
	first := len(w.pieces)
	w.block(def.ChildByFieldName("body"), inner, decorators)
	own := slices.Clone(w.pieces[first:])

	// What uses the class depends on all of it but its tests.
	self := w.add(definition, scope, line(def))
	self.names = []string{name}
	self.write(name)
	self.absorb(decorators)
	w.take(self, bases)
	defined := map[string]bool{}
	for _, p := range own {
		defined[p.title] = true
		if p.kind != test {
			self.absorb(p)
		}
	}
	// A test also depends on its base classes, and may come from one.
	for _, base := range w.named(bases) {
		for _, p := range w.members[w.source(base)] {
			if p.kind == test && !defined[p.title] && len(w.pieces) <= maxPieces {
				inherited := w.add(test, inner, p.line)
				inherited.title, defined[p.title] = p.title, true
				inherited.absorb(p)
				inherited.absorb(decorators)
				own = append(own, inherited)
			}
		}
	}
	for _, p := range own {
		for _, base := range w.named(bases) {
			p.uses[w.source(base)] = true
		}
	}
	w.members[name] = own
}

// imports makes a definition of each name, so that adding one changes no other.
func (w *pythonWalker) imports(n *sitter.Node, scope []string) {
	module := n.ChildByFieldName("module_name")
	for _, imported := range w.named(n) {
		if module != nil && imported.Id() == module.Id() {
			continue
		}
		p := w.add(definition, scope, line(n))
		p.write(w.source(module) + " " + w.source(imported))
		if alias := imported.ChildByFieldName("alias"); alias != nil {
			imported = alias
		}
		name, _, dotted := strings.Cut(w.source(imported), ".")
		if dotted {
			// `import a.b` binds a, but only what uses a.b can tell.
			name = w.source(imported)[strings.LastIndex(w.source(imported), ".")+1:]
		}
		p.names = []string{name}
	}
}

func (w *pythonWalker) assignment(n *sitter.Node, scope []string) {
	p := w.add(definition, scope, line(n))
	w.take(p, n)
	left, right := n.ChildByFieldName("left"), n.ChildByFieldName("right")
	p.names = w.bound(left)
	switch {
	case left.Kind() == "attribute" || left.Kind() == "subscript" || w.source(left) == "pytestmark":
		p.kind, p.names = setup, nil
	case right != nil && slices.Contains([]string{"list", "tuple", "dictionary", "set"}, right.Kind()):
		p.kind = table
	}
}
