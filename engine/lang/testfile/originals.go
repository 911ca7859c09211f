package testfile

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"certus/engine/record"
)

// Originals describes the tests of the files as BASE had them. Gone holds the
// names that HEAD lacks altogether.
func Originals(files []Versions, gone Names) []record.TestFileChange {
	var added []successor
	for _, f := range files {
		for _, p := range subtract(f.After, f.Before) {
			if p.Kind == Test {
				added = append(added, successor{p, p.sum(), p.questions()})
			}
		}
	}
	var originals []record.TestFileChange
	for _, f := range files {
		if f.Before != nil {
			originals = append(originals, f.original(added, gone))
		}
	}
	return originals
}

// successor is a test that only HEAD has in that form.
type successor struct {
	*Piece
	sum string
	questions
}

func (v Versions) original(added []successor, gone Names) record.TestFileChange {
	out, needs := record.TestFileChange{Path: v.Before.Path}, v.Before.needs(gone, true)
	rewritten, kept := map[*Piece]bool{}, map[string]*Piece{}
	for _, p := range subtract(v.Before, v.After) {
		rewritten[p] = true
	}
	for _, p := range v.After.ofKind(Test) {
		kept[p.place()] = p
	}
	oldTables, newTables := v.Before.ofKind(Table), v.After.ofKind(Table)
	for _, p := range v.Before.ofKind(Test) {
		t, now := record.DeclaredTest{Titles: p.titles(), Line: p.Line, Needs: needs[p]}, kept[p.place()]
		if rewritten[p] {
			t.Touch = record.Edited
		}
		if now != nil {
			t.Restated, t.Dropped = compareRows(rowsOf(p, oldTables), rowsOf(now, newTables))
		} else {
			t.Becomes = p.becomes(added)
		}
		out.Tests = append(out.Tests, t)
	}
	return out
}

func (f *File) ofKind(k Kind) []*Piece {
	if f == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(f.Pieces), func(p *Piece) bool { return p.Kind != k })
}

// maxCompared bounds the new tests in which an edited old one is looked for.
const maxCompared = 500

// becomes returns the titles of the test that is this one under another name or in another file.
func (p *Piece) becomes(added []successor) []string {
	sum, old := p.sum(), p.questions()
	i := slices.IndexFunc(added, func(s successor) bool { return s.sum == sum })
	if i < 0 {
		i = slices.IndexFunc(added[:min(len(added), maxCompared)], func(s successor) bool { return old.areAskedBy(s.questions) })
	}
	if i < 0 {
		return nil
	}
	return added[i].titles()
}

// questions is what a test asks of the code, apart from the answers that it expects.
type questions struct {
	// calls holds those that check nothing, and whether each has only constants for arguments.
	calls map[string]bool
	// tokens says of each whether it comes before the first check.
	tokens map[string]bool
}

var (
	checking = regexp.MustCompile(`(?i:assert|expect|equal|error|fatal|fail|raises|throws|rejects)|^(to[A-Z]|ok$)`)
	// framing matches the runner's own calls, which ask nothing of the code.
	framing = regexp.MustCompile(`^(plan|test|it|Logf?|Helper|Parallel)$`)
)

// maxCallTokens bounds the text by which a call is known.
const maxCallTokens = 200

func (p *Piece) questions() questions {
	q, tokens := questions{map[string]bool{}, map[string]bool{}}, p.code()
	var open []int
	lastCheck := -1
	for i, t := range tokens {
		q.tokens[t.text] = q.tokens[t.text] || lastCheck < 0
		switch {
		case t.text == "assert", t.isName && checking.MatchString(t.text):
			lastCheck = i
		case t.text == "(":
			open = append(open, i)
		case t.text == ")" && len(open) > 0:
			callee := open[len(open)-1] - 1
			if open = open[:len(open)-1]; callee > lastCheck && tokens[callee].isName && !framing.MatchString(tokens[callee].text) {
				args := tokens[callee+2 : i]
				q.calls[fmt.Sprint(tokens[callee:min(i, callee+maxCallTokens)])] = len(args) > 0 && !slices.ContainsFunc(args, func(t token) bool { return t.isName })
			}
		}
	}
	return q
}

// areAskedBy reports whether another test makes all the same calls. Where their
// inputs are variables, all that sets them must stay, or only one token may differ.
func (q questions) areAskedBy(other questions) bool {
	constant := false
	for call, hasConstants := range q.calls {
		if _, made := other.calls[call]; !made {
			return false
		}
		constant = cmp.Or(constant, hasConstants)
	}
	lost := slices.DeleteFunc(slices.Collect(maps.Keys(q.tokens)), func(text string) bool { _, has := other.tokens[text]; return has })
	return len(q.calls) > 0 && (constant || len(lost) <= 1 || !slices.ContainsFunc(lost, func(text string) bool { return q.tokens[text] }))
}
