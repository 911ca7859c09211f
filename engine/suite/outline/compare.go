package outline

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"certus/engine/record"
)

// Versions is one test file before and after a change. Either may be nil.
type Versions struct{ Before, After *File }

// Removed is a test that the change deletes, placed in the old file.
type Removed struct {
	Path, Name string
	Line       int
}

// Compare says how far a change reaches into each test of the files that remain.
// It takes them together, since a test that moves between files is not a new one.
func Compare(files []Versions) ([]record.TestFileChange, []Removed) {
	added, dropped := make([][]*piece, len(files)), make([][]*piece, len(files))
	movable := map[string][]*piece{}
	for i, f := range files {
		added[i], dropped[i] = subtract(f.After, f.Before), subtract(f.Before, f.After)
		for _, p := range dropped[i] {
			movable[p.content()] = append(movable[p.content()], p)
		}
	}
	moved := map[*piece]bool{}
	for _, p := range slices.Concat(added...) {
		if from := movable[p.content()]; len(from) > 0 {
			moved[p], moved[from[0]], movable[p.content()] = true, true, from[1:]
		}
	}

	var changes []record.TestFileChange
	var removed []Removed
	for i, f := range files {
		if f.After != nil {
			changes = append(changes, f.touches(added[i], dropped[i], moved))
		}
		removed = append(removed, f.removed(dropped[i], moved)...)
	}
	return changes, removed
}

func (p *piece) titles() []string { return append(slices.Clip(p.scope), p.title) }

func (p *piece) place() string { return fmt.Sprintf("%q", p.titles()) }

func (p *piece) content() string { return fmt.Sprint(p.kind, p.title, p.sum()) }

// subtract returns the pieces of a that b does not have in the same scope.
func subtract(a, b *File) []*piece {
	if a == nil {
		return nil
	}
	have := map[string]int{}
	for _, p := range cmp.Or(b, &File{}).pieces {
		have[p.place()+p.content()]++
	}
	return slices.DeleteFunc(slices.Clone(a.pieces), func(p *piece) bool {
		key := p.place() + p.content()
		have[key]--
		return have[key] >= 0
	})
}

func (v Versions) touches(added, dropped []*piece, moved map[*piece]bool) record.TestFileChange {
	f := v.After
	isNew := map[*piece]bool{}
	for _, p := range added {
		isNew[p] = true
	}
	r := reach(f, slices.Concat(added, dropped), moved)
	out := record.TestFileChange{Path: f.path}
	oldTests, reached := false, false
	for _, p := range f.pieces {
		if p.kind != test {
			continue
		}
		t := record.DeclaredTest{Titles: p.titles(), Line: p.line}
		switch {
		case isNew[p] && v.Before != nil && v.Before.opaque:
			t.Touch = record.Unplaced
		case isNew[p] && !moved[p], p.usesAny(r.tables):
			t.Touch = record.Edited
		case !isNew[p] && !p.usesAny(r.names) && !r.covers(p):
		case strings.Contains(p.title, "*"):
			t.Touch = record.Unplaced // what changed may have given it new cases
		default:
			t.Touch = record.Affected
		}
		oldTests, reached = oldTests || t.Touch != record.Edited, reached || t.Touch != record.Untouched
		out.Tests = append(out.Tests, t)
	}
	switch {
	case f.complete && len(r.scopes) > 0:
		out.Rest = record.Affected
	case f.complete:
	case v.Before == nil && !oldTests:
		out.Rest = record.Edited
	case reached || len(r.scopes) > 0:
		out.Rest = record.Unplaced
	}
	return out
}

// extent is what changed pieces can influence.
type extent struct {
	names, tables map[string]bool
	scopes        map[string]bool
}

// reach follows changed definitions through those that use them.
func reach(f *File, changed []*piece, moved map[*piece]bool) extent {
	users := map[string][]*piece{}
	for _, p := range f.pieces {
		for name := range p.uses {
			users[name] = append(users[name], p)
		}
	}
	e := extent{names: map[string]bool{}, tables: map[string]bool{}, scopes: map[string]bool{}}
	for _, p := range changed {
		for _, name := range p.names {
			e.tables[name] = e.tables[name] || p.kind == table && !moved[p]
		}
	}
	for ; len(changed) > 0; changed = changed[1:] {
		if p := changed[0]; p.kind == setup {
			e.scopes[fmt.Sprintf("%q", p.scope)] = true
		}
		for _, name := range changed[0].names {
			if !e.names[name] {
				e.names[name] = true
				changed = append(changed, users[name]...)
			}
		}
	}
	return e
}

func (e extent) covers(p *piece) bool {
	for depth := range len(p.scope) + 1 {
		if e.scopes[fmt.Sprintf("%q", p.scope[:depth])] {
			return true
		}
	}
	return false
}

func (p *piece) usesAny(names map[string]bool) bool {
	for name := range p.uses {
		if names[name] {
			return true
		}
	}
	return false
}

// removed returns the dropped tests that did not move, get edited or get a new name.
func (v Versions) removed(dropped []*piece, moved map[*piece]bool) []Removed {
	if v.After != nil && v.After.opaque {
		return nil
	}
	remains := map[string]bool{}
	for _, p := range subtract(v.After, v.Before) {
		remains[p.title], remains[p.sum()] = true, true
	}
	var removed []Removed
	for _, p := range dropped {
		if p.kind == test && !moved[p] && !remains[p.title] && !remains[p.sum()] {
			removed = append(removed, Removed{Path: v.Before.path, Name: strings.Join(p.titles(), " > "), Line: p.line})
		}
	}
	return removed
}
