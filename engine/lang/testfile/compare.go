package testfile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"certus/engine/record"
)

// Versions is one test file before and after a change. Either may be nil.
type Versions struct{ Before, After *File }

// Compare says how far a change reaches into each test of the files that remain.
// It takes them together, since a test that moves between files is not a new one.
// Fresh holds the names that BASE's source lacks.
func Compare(files []Versions, fresh Names) []record.TestFileChange {
	added, dropped := make([][]*Piece, len(files)), make([][]*Piece, len(files))
	movable := map[string][]*Piece{}
	for i, f := range files {
		added[i], dropped[i] = subtract(f.After, f.Before), subtract(f.Before, f.After)
		for _, p := range dropped[i] {
			movable[p.content()] = append(movable[p.content()], p)
		}
	}
	moved := map[*Piece]bool{}
	for _, p := range slices.Concat(added...) {
		if from := movable[p.content()]; len(from) > 0 {
			moved[p], moved[from[0]], movable[p.content()] = true, true, from[1:]
		}
	}

	var changes []record.TestFileChange
	for i, f := range files {
		if f.After != nil {
			changes = append(changes, f.touches(added[i], dropped[i], moved, fresh))
		}
	}
	return changes
}

// AltersSupport reports whether the change adds, edits or removes anything of the file but its tests.
func (v Versions) AltersSupport() bool {
	return slices.ContainsFunc(append(subtract(v.Before, v.After), subtract(v.After, v.Before)...), func(p *Piece) bool { return p.Kind != Test })
}

func (p *Piece) titles() []string { return append(slices.Clip(p.Scope), p.Title) }

func (p *Piece) place() string { return fmt.Sprintf("%q", p.titles()) }

func (p *Piece) content() string { return fmt.Sprint(p.Kind, p.Title, p.sum()) }

// subtract returns the pieces of a that b does not have in the same scope.
func subtract(a, b *File) []*Piece {
	if a == nil {
		return nil
	}
	have := map[string]int{}
	for _, p := range cmp.Or(b, &File{}).Pieces {
		have[p.place()+p.content()]++
	}
	return slices.DeleteFunc(slices.Clone(a.Pieces), func(p *Piece) bool {
		key := p.place() + p.content()
		have[key]--
		return have[key] >= 0
	})
}

func (v Versions) touches(added, dropped []*Piece, moved map[*Piece]bool, fresh Names) record.TestFileChange {
	f := v.After
	needs := f.needs(fresh, false)
	isNew := map[*Piece]bool{}
	for _, p := range added {
		isNew[p] = true
	}
	touches, setupChanged := reach(f, slices.Concat(added, dropped), moved)
	out := record.TestFileChange{Path: f.Path}
	oldTests, reached := false, false
	for _, p := range f.Pieces {
		if p.Kind != Test {
			continue
		}
		t := record.DeclaredTest{Titles: p.titles(), Line: p.Line, Needs: needs[p]}
		switch {
		case isNew[p] && v.Before != nil && v.Before.opaque:
			t.Touch = record.Unplaced
		case isNew[p] && !moved[p], touches[p] == record.Edited:
			t.Touch = record.Edited
		case !isNew[p] && touches[p] == record.Untouched:
		case strings.Contains(p.Title, "*"):
			t.Touch = record.Unplaced // what changed may have given it new cases
		default:
			t.Touch = record.Affected
		}
		oldTests, reached = oldTests || t.Touch != record.Edited, reached || t.Touch != record.Untouched
		out.Tests = append(out.Tests, t)
	}
	switch {
	case f.Complete && setupChanged:
		out.Rest = record.Affected
	case f.Complete:
	case v.Before == nil && !oldTests && (reached || setupChanged):
		out.Rest = record.Edited
	case reached || setupChanged:
		out.Rest = record.Unplaced
	}
	return out
}

// binding is a name in a scope. The empty name stands for the scope's setup.
type binding struct{ scope, name string }

func bindingOf(scope []string, name string) binding { return binding{fmt.Sprintf("%q", scope), name} }

// binds returns what a piece gives to others.
func (p *Piece) binds() []binding {
	var bindings []binding
	for _, name := range p.Names {
		bindings = append(bindings, bindingOf(p.Scope, name))
	}
	if p.Kind == Setup {
		bindings = append(bindings, bindingOf(p.Scope, ""))
	}
	return bindings
}

// usersOf indexes a file's pieces by each binding that they could see and use.
func usersOf(f *File) map[binding][]*Piece {
	users := map[binding][]*Piece{}
	for _, p := range f.Pieces {
		for depth := range len(p.Scope) + 1 {
			b := bindingOf(p.Scope[:depth], "")
			if p.Kind == Test {
				users[b] = append(users[b], p)
			}
			for b.name = range p.Uses {
				if b.name != "" {
					users[b] = append(users[b], p)
				}
			}
		}
	}
	return users
}

// reach follows changed pieces through those that use them. The direct users of
// a changed table are edited, since it holds their cases.
func reach(f *File, changed []*Piece, moved map[*Piece]bool) (touches map[*Piece]record.Touch, setupChanged bool) {
	users, followed := usersOf(f), map[binding]bool{}
	touches = map[*Piece]record.Touch{}
	for _, p := range changed {
		if p.Kind == Table && !moved[p] {
			for _, b := range p.binds() {
				for _, user := range users[b] {
					touches[user] = record.Edited
				}
			}
		}
	}
	for ; len(changed) > 0; changed = changed[1:] {
		setupChanged = setupChanged || changed[0].Kind == Setup
		for _, b := range changed[0].binds() {
			if followed[b] {
				continue
			}
			followed[b] = true
			for _, user := range users[b] {
				touches[user] = cmp.Or(touches[user], record.Affected)
				changed = append(changed, user)
			}
		}
	}
	return touches, setupChanged
}
