package change

import (
	"bytes"
	"context"
	"slices"
	"unsafe"

	sitter "github.com/tree-sitter/go-tree-sitter"
)

// maxNesting bounds the recursion over a syntax tree.
const maxNesting = 2000

// syntax is a tree-sitter node, copied so that walking it costs no calls into C.
type syntax struct {
	kind, field string
	start, end  int
	named       bool
	children    []*syntax
}

// parseSyntax returns nil for text that it cannot make a tree of. A syntax
// error alone is a node of kind ERROR.
func parseSyntax(ctx context.Context, grammar unsafe.Pointer, text []byte) *syntax {
	parser := sitter.NewParser()
	defer parser.Close()
	if err := parser.SetLanguage(sitter.NewLanguage(grammar)); err != nil {
		return nil
	}
	const chunk = 16 << 10 // the binding copies whatever it is handed, on every call
	read := func(offset int, _ sitter.Point) []byte {
		if ctx.Err() != nil {
			return nil
		}
		return text[min(offset, len(text)):min(offset+chunk, len(text))]
	}
	tree := parser.ParseWithOptions(read, nil, nil)
	if tree == nil {
		return nil
	}
	defer tree.Close()
	cursor := tree.Walk()
	defer cursor.Close()
	return copySyntax(cursor, 0)
}

func copySyntax(cursor *sitter.TreeCursor, depth int) *syntax {
	if depth > maxNesting {
		return nil
	}
	node := cursor.Node()
	s := &syntax{kind: node.Kind(), field: cursor.FieldName(), named: node.IsNamed(), start: int(node.StartByte()), end: int(node.EndByte())}
	if !cursor.GotoFirstChild() {
		return s
	}
	for more := true; more; more = cursor.GotoNextSibling() {
		child := copySyntax(cursor, depth+1)
		if child == nil {
			return nil
		}
		s.children = append(s.children, child)
	}
	cursor.GotoParent()
	return s
}

func (s *syntax) isComment() bool {
	return s.kind == "comment" || s.kind == "line_continuation" || s.kind == "hash_bang_line"
}

// child returns the first child with that field name or kind, or nil.
func (s *syntax) child(name string) *syntax {
	for _, c := range s.children {
		if c.field == name || c.kind == name {
			return c
		}
	}
	return nil
}

// parts returns the children that are neither punctuation, keywords nor comments.
func (s *syntax) parts() []*syntax {
	return slices.DeleteFunc(slices.Clone(s.children), func(c *syntax) bool { return !c.named || c.isComment() })
}

func (s *syntax) site(kind SiteKind) Site { return Site{Kind: kind, Start: s.start, End: s.end} }

func (o *outline) source(s *syntax) string { return string(o.text[s.start:s.end]) }

// descend gives owner the text of s that no child covers, and visits the children.
func (o *outline) descend(s *syntax, owner *unit, visit func(*syntax)) {
	if len(s.children) == 0 || s.kind == "string_content" {
		o.token(s.start, s.end, owner)
		return
	}
	at := s.start
	between := func(end int) {
		if at < end && len(bytes.Trim(o.text[at:end], " \t\r\n\\")) > 0 {
			o.token(at, end, owner)
		}
	}
	for _, c := range s.children {
		between(c.start)
		if !c.isComment() {
			visit(c)
		}
		at = c.end
	}
	between(s.end)
}

// flatten gives all of s to one owner.
func (o *outline) flatten(s *syntax, owner *unit) {
	o.descend(s, owner, func(c *syntax) { o.flatten(c, owner) })
}

// unparsed makes a node of a stretch that the grammar could not read.
func (o *outline) unparsed(s *syntax, parent *unit) *unit {
	return o.add(statement, s.site(Line), s.start, parent)
}
