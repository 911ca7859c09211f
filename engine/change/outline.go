package change

import (
	"bytes"
	"context"
	"sort"
	"strconv"
	"strings"
)

// SiteKind says what must be seen for a node to count as run.
type SiteKind string

// The kinds of site.
const (
	// Statement runs when control reaches Start.
	Statement SiteKind = "statement"
	// ElseIf is Go's `if` after `else`, where no statement can be put before it.
	ElseIf SiteKind = "else_if"
	// Body is the inside of a function's braces, and runs when it is called.
	Body SiteKind = "body"
	// Expression is a Python lambda, the value of a JavaScript arrow function,
	// or a class field. It runs when it is called or evaluated.
	Expression SiteKind = "expression"
	// Load is a declaration that takes effect when its file is loaded.
	Load SiteKind = "load"
	// Line is text that was not parsed. Only a coverage report can credit it.
	Line SiteKind = "line"
)

// Site is where a node can be seen to run: the bytes [Start, End) of its file.
type Site struct {
	Kind       SiteKind
	Start, End int
}

type role int

const (
	statement role = iota
	clause         // a case or handler: an alternative, not a step of a sequence
	function
)

// unit is anything that can become a node.
type unit struct {
	role   role
	site   Site
	start  int    // the offset at which it is shown
	name   string // of a named function
	parent *unit
	next   *unit // the statement after it in its block
	within *unit // see function
	depth  int
}

// function returns the innermost function that is or holds u.
func (u *unit) function() *unit {
	if u == nil {
		return nil
	}
	return u.within
}

// piece is a token, or as much of one as lies on one line. It has no owner if
// it does nothing when run, like a type or a block's brace.
type piece struct {
	text  string
	owner *unit
}

// outline is a file reduced to its code: no comments and no layout.
type outline struct {
	text   []byte
	starts []int     // each line's offset
	lines  [][]piece // counted from 0
	units  []*unit
}

func newOutline(text []byte) *outline {
	o := &outline{text: text, starts: []int{0}}
	for i, b := range text {
		if b == '\n' {
			o.starts = append(o.starts, i+1)
		}
	}
	o.lines = make([][]piece, len(o.starts))
	return o
}

// parse outlines a source file. One that its parser cannot read has a node on
// every line, so that nothing hides behind a syntax error.
func parse(ctx context.Context, v version) (*outline, error) {
	var o *outline
	if len(v.text) <= MaxParsedBytes {
		switch v.language {
		case Python:
			o = outlinePython(ctx, v.text)
		case JavaScript:
			o = outlineJavaScript(ctx, v.path, v.text)
		case Go:
			o = outlineGo(v.text)
		}
	}
	if o == nil {
		o = outlineLines(v.path, v.text)
	}
	return o, ctx.Err()
}

func (o *outline) lineOf(offset int) int { return sort.SearchInts(o.starts, offset+1) - 1 }

func (o *outline) add(r role, site Site, start int, parent *unit) *unit {
	u := &unit{role: r, site: site, start: start, parent: parent, within: parent.function()}
	if r == function {
		u.within = u
	}
	if parent != nil {
		u.depth = parent.depth + 1
	}
	o.units = append(o.units, u)
	return u
}

// sequence links the statements of one block.
type sequence struct{ last *unit }

func (s *sequence) append(u *unit) {
	if s.last != nil {
		s.last.next = u
	}
	s.last = u
}

// token gives the bytes [start, end) to owner.
func (o *outline) token(start, end int, owner *unit) {
	if start >= end {
		return
	}
	line := o.lineOf(start)
	for part := range bytes.SplitSeq(o.text[start:end], []byte("\n")) {
		o.lines[line] = append(o.lines[line], piece{string(bytes.TrimSuffix(part, []byte("\r"))), owner})
		line++
	}
}

// key is equal for two lines that hold the same code, nested equally deep.
func (o *outline) key(line int) string {
	var key strings.Builder
	for _, p := range o.lines[line] {
		if p.owner != nil {
			key.WriteString(strconv.Itoa(p.owner.depth))
		}
		key.WriteString("\n" + p.text + "\n")
	}
	return key.String()
}
