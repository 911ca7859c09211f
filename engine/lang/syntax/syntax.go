// Package syntax is the one wrapper around tree-sitter.
package syntax

import "slices"

// MaxNesting bounds the recursion over a syntax tree.
const MaxNesting = 2000

// MaxTokens bounds a tree, whose cost goes by its tokens and not by its bytes.
const MaxTokens = 400_000

// Tokens estimates how many a text has, in any language: its words, marks and line ends.
func Tokens(text []byte) (n int) {
	inWord := false
	for _, b := range text {
		isWord := b == '_' || b >= 0x80 || '0' <= b && b <= '9' || 'a' <= b|0x20 && b|0x20 <= 'z'
		if isWord && !inWord || !isWord && b != ' ' && b != '\t' {
			n++
		}
		inWord = isWord
	}
	return n
}

// Node is a tree-sitter node, copied so that walking it costs no calls into C.
type Node struct {
	Kind, Field string
	Text        string
	Start       int
	Line        int32
	Named       bool
	// Broken says that a syntax error is in it. The error itself may be of kind ERROR.
	Broken   bool
	Children []*Node
}

// End is the offset after the node's last byte.
func (n *Node) End() int { return n.Start + len(n.Text) }

// Source is the node's text, or "" for no node.
func (n *Node) Source() string {
	if n == nil {
		return ""
	}
	return n.Text
}

// IsComment reports whether the node means nothing to the program.
func (n *Node) IsComment() bool {
	return n.Kind == "comment" || n.Kind == "line_comment" || n.Kind == "block_comment" || n.Kind == "line_continuation" || n.Kind == "hash_bang_line"
}

// Child returns the first child with that field name or kind, or nil.
func (n *Node) Child(name string) *Node {
	for _, c := range n.Children {
		if c.Field == name || c.Kind == name {
			return c
		}
	}
	return nil
}

// In returns the child in that field, or nil.
func (n *Node) In(field string) *Node {
	if i := slices.IndexFunc(n.Children, func(c *Node) bool { return c.Field == field }); i >= 0 {
		return n.Children[i]
	}
	return nil
}

// Code returns the children that are not comments. No node has none.
func (n *Node) Code() []*Node {
	if n == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(n.Children), (*Node).IsComment)
}

// Parts returns the children that are neither punctuation, keywords nor comments.
func (n *Node) Parts() []*Node {
	return slices.DeleteFunc(n.Code(), func(c *Node) bool { return !c.Named })
}
