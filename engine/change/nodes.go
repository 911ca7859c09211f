package change

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"unicode"

	"certus/engine/record"
)

// changedNodes returns a source file's nodes in reading order, with their sites.
func changedNodes(ctx context.Context, before, after version, e edit) ([]record.Node, []Site, error) {
	old, err := parse(ctx, before)
	if err != nil {
		return nil, nil, err
	}
	now, err := parse(ctx, after)
	if err != nil {
		return nil, nil, err
	}
	a := align(old, now, e)
	s := selection{alignment: a, twins: a.twins(), changed: map[*unit]bool{}, survivors: map[*unit]*unit{}}
	for _, u := range slices.Backward(old.units) {
		s.survivors[u] = cmp.Or(s.twins[u.next], s.survivors[u.next])
	}
	for _, g := range a.gaps {
		s.take(g)
	}

	units := slices.DeleteFunc(slices.Clone(now.units), func(u *unit) bool { return !s.changed[u] })
	slices.SortStableFunc(units, func(x, y *unit) int { return cmp.Compare(x.start, y.start) })
	lastLines := now.lastLines()
	nodes, sites := make([]record.Node, len(units)), make([]Site, len(units))
	for i, u := range units {
		first := now.lineOf(u.start)
		nodes[i] = record.Node{Path: after.path, Lines: record.Lines{First: first + 1, Last: max(first, lastLines[u]) + 1}}
		sites[i] = u.site
	}
	return nodes, sites, nil
}

// lastLines gives the line on which each unit's head ends: the whole of a simple
// statement, and what comes before the first block of a compound one.
func (o *outline) lastLines() map[*unit]int {
	last, closed := map[*unit]int{}, map[*unit]bool{}
	for line, pieces := range o.lines {
		for _, p := range pieces {
			if p.owner == nil {
				continue
			}
			if !closed[p.owner] {
				last[p.owner] = line
			}
			if p.owner.role != function {
				closed[p.owner.parent] = true
			}
		}
	}
	return last
}

// twins maps each unit of BASE that survives to its self in HEAD.
func (a alignment) twins() map[*unit]*unit {
	twins := map[*unit]*unit{}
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
	for _, u := range a.before.units {
		if f, g := u.function(), twins[u].function(); f != nil && g != nil && twins[f] == nil && f.name == g.name {
			twins[f] = g
		}
	}
	taken, named := map[*unit]bool{}, map[string]*unit{}
	for _, u := range twins {
		taken[u] = true
	}
	for _, u := range a.after.units {
		if u.name != "" && !taken[u] {
			named[u.name] = u
		}
	}
	for _, u := range a.before.units {
		if twins[u] == nil && named[u.name] != nil {
			twins[u] = named[u.name]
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
	twins map[*unit]*unit
	// survivors gives, for a statement of BASE, the next in its block that HEAD still has.
	survivors map[*unit]*unit
	changed   map[*unit]bool
}

func (s selection) take(g gap) {
	rewritten := map[*unit]bool{} // functions of HEAD that gain code in this gap
	for _, line := range g.added {
		for _, p := range s.after.lines[line] {
			if p.owner != nil {
				s.changed[p.owner] = true
				rewritten[p.owner.function()] = true
			}
		}
	}
	seen := map[*unit]bool{nil: true}
	for _, line := range g.removed {
		for _, p := range s.before.lines[line] {
			u := p.owner
			if seen[u] {
				continue
			}
			seen[u] = true
			if twin := s.twins[u]; twin != nil {
				s.changed[twin] = true // it lost some of its lines
			} else if u.site.Kind == Line {
				s.deletedLine(u, g)
			} else if f := s.twins[u.function()]; f != nil && !rewritten[f] && (!seen[u.parent] || s.twins[u.parent] != nil) {
				s.changed[cmp.Or(s.successor(u), f)] = true
			}
		}
	}
}

// successor returns the statement of HEAD that control now reaches in place of
// the deleted u, or nil if the function ends first.
func (s selection) successor(u *unit) *unit {
	if u.role == clause && s.twins[u.parent] != nil {
		return s.twins[u.parent]
	}
	for ; u.role != function; u = u.parent {
		if next := s.survivors[u]; next != nil {
			return next
		}
	}
	return nil
}

// deletedLine stands in for successor where nothing was parsed. Indentation is
// the only guide: a deletion counts unless it takes a whole top-level
// declaration with it, and falls on the neighbour that shares its block.
func (s selection) deletedLine(u *unit, g gap) {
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

func (o *outline) indent(u *unit) int { return u.start - o.starts[o.lineOf(u.start)] }
