package testfile

import (
	"strings"

	"certus/engine/lang/syntax"
)

// Take adds all of a node's code to the piece.
func (p *Piece) Take(n *syntax.Node) {
	if n == nil || p.Token(n) {
		return
	}
	for _, child := range n.Code() {
		p.Take(child)
	}
	if n.Kind == "block" {
		p.Write("end") // Python has no token for it
	}
}

// Token adds a node to the piece if it is a single token, leaving out those that formatters change.
func (p *Piece) Token(n *syntax.Node) bool {
	if len(n.Children) > 0 && n.Kind != "string_content" {
		return false
	}
	text := strings.ReplaceAll(n.Text, "\r\n", "\n")
	switch {
	case n.Kind == "," || n.Kind == ";" || n.Kind == "string_end":
		return true
	case n.Kind == "'":
		text = `"`
	case n.Kind == "string_start":
		text = strings.TrimRight(text, `"'`)
	case strings.HasSuffix(n.Kind, "identifier"):
		p.Use(text)
		return true
	case n.Kind == "string_content" && len(text) < 100:
		p.Uses[text] = true // pytest names fixtures in strings too
	}
	p.Write(text)
	return true
}

// Bound returns the names in a pattern that is assigned to.
func Bound(pattern *syntax.Node) []string {
	if pattern != nil && strings.Contains(pattern.Kind, "identifier") {
		return []string{pattern.Text}
	}
	var names []string
	for _, child := range pattern.Code() {
		names = append(names, Bound(child)...)
	}
	return names
}
