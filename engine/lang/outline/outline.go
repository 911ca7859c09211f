// Package outline reduces a source file to its statements, and finds those that
// a change adds or edits.
package outline

import (
	"bytes"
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

// Role is what a unit is to those around it.
type Role int

// The roles.
const (
	Step   Role = iota
	Clause      // a case or handler: an alternative, not a step of a sequence
	Function
)

// Unit is anything that can become a node.
type Unit struct {
	Role   Role
	Site   Site
	start  int    // the offset at which it is shown
	Name   string // of a named function
	Parent *Unit
	Next   *Unit // the statement after it in its block
	within *Unit // see function
	depth  int
}

// function returns the innermost function that is or holds u.
func (u *Unit) function() *Unit {
	if u == nil {
		return nil
	}
	return u.within
}

// piece is a token, or as much of one as lies on one line. It has no owner if
// it does nothing when run, like a type or a block's brace.
type piece struct {
	text  string
	owner *Unit
}

// Outline is a file reduced to its code: no comments and no layout.
type Outline struct {
	Text   []byte
	starts []int     // each line's offset
	lines  [][]piece // counted from 0
	Units  []*Unit
}

// New returns an outline with no code yet.
func New(text []byte) *Outline {
	o := &Outline{Text: text, starts: []int{0}}
	for i, b := range text {
		if b == '\n' {
			o.starts = append(o.starts, i+1)
		}
	}
	o.lines = make([][]piece, len(o.starts))
	return o
}

func (o *Outline) lineOf(offset int) int { return sort.SearchInts(o.starts, offset+1) - 1 }

// Add makes a unit, which is shown at the offset start.
func (o *Outline) Add(r Role, site Site, start int, parent *Unit) *Unit {
	u := &Unit{Role: r, Site: site, start: start, Parent: parent, within: parent.function()}
	if r == Function {
		u.within = u
	}
	if parent != nil {
		u.depth = parent.depth + 1
	}
	o.Units = append(o.Units, u)
	return u
}

// Sequence links the statements of one block.
type Sequence struct{ last *Unit }

// Append adds the next statement.
func (s *Sequence) Append(u *Unit) {
	if s.last != nil {
		s.last.Next = u
	}
	s.last = u
}

// Token gives the bytes [start, end) to owner.
func (o *Outline) Token(start, end int, owner *Unit) {
	if start >= end {
		return
	}
	line := o.lineOf(start)
	for part := range bytes.SplitSeq(o.Text[start:end], []byte("\n")) {
		o.lines[line] = append(o.lines[line], piece{string(bytes.TrimSuffix(part, []byte("\r"))), owner})
		line++
	}
}

// key is equal for two lines that hold the same code, nested equally deep.
func (o *Outline) key(line int) string {
	var key strings.Builder
	for _, p := range o.lines[line] {
		if p.owner != nil {
			key.WriteString(strconv.Itoa(p.owner.depth))
		}
		key.WriteString("\n" + p.text + "\n")
	}
	return key.String()
}
