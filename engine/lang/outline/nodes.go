package outline

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"certus/engine/record"
)

// Changed returns a source file's nodes in reading order, with their sites.
func Changed(old, now *Outline, file record.ChangedFile) ([]record.Node, []Site) {
	a := align(old, now, file.Removed, file.Added)
	s := selection{alignment: a, twins: a.twins(), changed: map[*Unit]bool{}, survivors: map[*Unit]*Unit{}}
	for _, u := range slices.Backward(old.Units) {
		s.survivors[u] = cmp.Or(s.twins[u.Next], s.survivors[u.Next])
	}
	for _, g := range a.gaps {
		s.take(g)
	}

	units := slices.DeleteFunc(slices.Clone(now.Units), func(u *Unit) bool { return !s.changed[u] })
	slices.SortStableFunc(units, func(x, y *Unit) int { return cmp.Compare(x.start, y.start) })
	lastLines := now.lastLines()
	nodes, sites := make([]record.Node, len(units)), make([]Site, len(units))
	for i, u := range units {
		first := now.lineOf(u.start)
		nodes[i] = record.Node{Path: file.Path, Lines: record.Lines{First: first + 1, Last: max(first, lastLines[u]) + 1}}
		nodes[i].AtLoad = u.function() == nil && u.Site.Kind != Line
		sites[i] = u.Site
	}
	return nodes, sites
}

// lastLines gives the line on which each unit's head ends: the whole of a simple
// statement, and what comes before the first block of a compound one.
func (o *Outline) lastLines() map[*Unit]int {
	last, closed := map[*Unit]int{}, map[*Unit]bool{}
	for line, pieces := range o.lines {
		for _, p := range pieces {
			if p.owner == nil {
				continue
			}
			if !closed[p.owner] {
				last[p.owner] = line
			}
			if p.owner.Role != Function {
				closed[p.owner.Parent] = true
			}
		}
	}
	return last
}

// twins maps each unit of BASE that survives to its self in HEAD.
func (a alignment) twins() map[*Unit]*Unit {
	twins := map[*Unit]*Unit{}
	for i, pieces := range a.before.lines {
		j, kept := a.kept[i]
		for k, p := range pieces {
			// Any two statements may share a line of punctuation.
			if kept && p.owner != nil && twins[p.owner] == nil && hasWord(p.text) {
				twins[p.owner] = a.after.lines[j][k].owner
			}
		}
	}
	// A function whose head was edited is known by a statement it kept, else by its name.
	for _, u := range a.before.Units {
		if f, g := u.function(), twins[u].function(); f != nil && g != nil && twins[f] == nil && f.Name == g.Name {
			twins[f] = g
		}
	}
	taken, named := map[*Unit]bool{}, map[string]*Unit{}
	for _, u := range twins {
		taken[u] = true
	}
	for _, u := range a.after.Units {
		if u.Name != "" && !taken[u] {
			named[u.Name] = u
		}
	}
	for _, u := range a.before.Units {
		if twins[u] == nil && named[u.Name] != nil {
			twins[u] = named[u.Name]
		}
	}
	return twins
}

func hasWord(text string) bool {
	return strings.ContainsFunc(text, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) })
}

// selection gathers the units of HEAD that the change adds or edits.
type selection struct {
	alignment
	twins map[*Unit]*Unit
	// survivors gives, for a statement of BASE, the next in its block that HEAD still has.
	survivors map[*Unit]*Unit
	changed   map[*Unit]bool
}

func (s selection) take(g gap) {
	rewritten := map[*Unit]bool{} // functions of HEAD that gain code in this gap
	for _, line := range g.added {
		for _, p := range s.after.lines[line] {
			if p.owner != nil {
				s.changed[p.owner] = true
				rewritten[p.owner.function()] = true
			}
		}
	}
	seen := map[*Unit]bool{nil: true}
	for _, line := range g.removed {
		for _, p := range s.before.lines[line] {
			u := p.owner
			if seen[u] {
				continue
			}
			seen[u] = true
			if twin := s.twins[u]; twin != nil {
				s.changed[twin] = true // it lost some of its lines
			} else if u.Site.Kind == Line {
				s.deletedLine(u, g)
			} else if f := s.twins[u.function()]; f != nil && !rewritten[f] && (!seen[u.Parent] || s.twins[u.Parent] != nil) {
				s.changed[cmp.Or(s.successor(u), f)] = true
			}
		}
	}
}

// successor returns the statement of HEAD that control now reaches in place of
// the deleted u, or nil if the function ends first.
func (s selection) successor(u *Unit) *Unit {
	if u.Role == Clause && s.twins[u.Parent] != nil {
		return s.twins[u.Parent]
	}
	for ; u.Role != Function; u = u.Parent {
		if next := s.survivors[u]; next != nil {
			return next
		}
	}
	return nil
}

// deletedLine stands in for successor where nothing was parsed. Indentation is
// the only guide: a deletion counts unless it takes a whole top-level
// declaration with it, and falls on the neighbour that shares its block.
func (s selection) deletedLine(u *Unit, g gap) {
	first := s.before.lines[g.removed[0]][0].owner
	if len(g.added) > 0 || u != first {
		return
	}
	indent := s.before.indent(u)
	if indent == 0 {
		return
	}
	if next := s.survivors[u]; next != nil && s.after.indent(next) >= indent {
		s.changed[next] = true
		return
	}
	for line := g.removed[0] - 1; line >= 0; line-- {
		if pieces := s.before.lines[line]; len(pieces) > 0 && s.twins[pieces[0].owner] != nil {
			s.changed[s.twins[pieces[0].owner]] = true
			return
		}
	}
}

func (o *Outline) indent(u *Unit) int { return u.start - o.starts[o.lineOf(u.start)] }
