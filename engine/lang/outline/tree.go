package outline

import (
	"bytes"

	"certus/engine/lang/syntax"
)

// SiteOf is the site that spans a node.
func SiteOf(s *syntax.Node, kind SiteKind) Site {
	return Site{Kind: kind, Start: s.Start, End: s.End()}
}

// Descend gives owner the text of s that no child covers, and visits the children.
func (o *Outline) Descend(s *syntax.Node, owner *Unit, visit func(*syntax.Node)) {
	if len(s.Children) == 0 || s.Kind == "string_content" {
		o.Token(s.Start, s.End(), owner)
		return
	}
	at := s.Start
	between := func(end int) {
		if at < end && len(bytes.Trim(o.Text[at:end], " \t\r\n\\")) > 0 {
			o.Token(at, end, owner)
		}
	}
	for _, c := range s.Children {
		between(c.Start)
		if !c.IsComment() {
			visit(c)
		}
		at = c.End()
	}
	between(s.End())
}

// Flatten gives all of s to one owner.
func (o *Outline) Flatten(s *syntax.Node, owner *Unit) {
	o.Descend(s, owner, func(c *syntax.Node) { o.Flatten(c, owner) })
}

// Unparsed makes a node of a stretch that the grammar could not read.
func (o *Outline) Unparsed(s *syntax.Node, parent *Unit) *Unit {
	return o.Add(Step, SiteOf(s, Line), s.Start, parent)
}
