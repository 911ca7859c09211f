package outline

import (
	"context"
	"strings"
	"unsafe"

	sitter "github.com/tree-sitter/go-tree-sitter"
)

// maxNesting bounds the recursion over a syntax tree.
const maxNesting = 1000

// walker fills an outline from a tree-sitter tree.
type walker struct {
	*File
	text    []byte
	tooDeep bool
	depth   int
}

// walk parses text and visits its root. It reports false for a syntax error.
func (w *walker) walk(ctx context.Context, grammar unsafe.Pointer, visit func(root *sitter.Node)) bool {
	parser := sitter.NewParser()
	defer parser.Close()
	if err := parser.SetLanguage(sitter.NewLanguage(grammar)); err != nil {
		return false
	}
	const chunk = 16 << 10
	tree := parser.ParseWithOptions(func(offset int, _ sitter.Point) []byte {
		if ctx.Err() != nil {
			return nil
		}
		return w.text[min(offset, len(w.text)):min(offset+chunk, len(w.text))]
	}, nil, nil)
	if tree == nil {
		return false
	}
	defer tree.Close()
	if tree.RootNode().HasError() {
		return false
	}
	visit(tree.RootNode())
	return !w.tooDeep
}

// each visits a node's children, comments aside.
func (w *walker) each(n *sitter.Node, visit func(*sitter.Node)) {
	if n == nil {
		return
	}
	if w.tooDeep = w.tooDeep || w.depth > maxNesting; w.tooDeep {
		return
	}
	w.depth++
	cursor := n.Walk()
	for more := cursor.GotoFirstChild(); more; more = cursor.GotoNextSibling() {
		if child := cursor.Node(); !child.IsExtra() {
			visit(child)
		}
	}
	cursor.Close()
	w.depth--
}

// named returns a node's children that are not punctuation or keywords.
func (w *walker) named(n *sitter.Node) []*sitter.Node {
	var children []*sitter.Node
	w.each(n, func(child *sitter.Node) {
		if child.IsNamed() {
			children = append(children, child)
		}
	})
	return children
}

func (w *walker) source(n *sitter.Node) string {
	if n == nil {
		return ""
	}
	return n.Utf8Text(w.text)
}

func line(n *sitter.Node) int { return int(n.StartPosition().Row) + 1 }

// take adds all of a node's code to p.
func (w *walker) take(p *piece, n *sitter.Node) {
	if n != nil && !w.token(p, n) {
		w.each(n, func(child *sitter.Node) { w.take(p, child) })
		if n.Kind() == "block" {
			p.write("end") // Python has no token for it
		}
	}
}

// token adds a node to p if it is a single token, leaving out those that formatters change.
func (w *walker) token(p *piece, n *sitter.Node) bool {
	kind := n.Kind()
	if n.ChildCount() > 0 && kind != "string_content" {
		return false
	}
	text := strings.ReplaceAll(w.source(n), "\r\n", "\n")
	switch {
	case kind == "," || kind == ";" || kind == "string_end":
		return true
	case kind == "'":
		text = `"`
	case kind == "string_start":
		text = strings.TrimRight(text, `"'`)
	case strings.HasSuffix(kind, "identifier"), kind == "string_content" && len(text) < 100:
		p.uses[text] = true // pytest names fixtures in strings too
	}
	p.write(text)
	return true
}

// bound returns the names in a pattern that is assigned to.
func (w *walker) bound(pattern *sitter.Node) []string {
	if pattern == nil {
		return nil
	}
	if strings.Contains(pattern.Kind(), "identifier") {
		return []string{w.source(pattern)}
	}
	var names []string
	w.each(pattern, func(child *sitter.Node) { names = append(names, w.bound(child)...) })
	return names
}

// loose returns a piece that is in no outline, for others to absorb.
func loose() *piece { return new(File).add(setup, nil, 0) }
