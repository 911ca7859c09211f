package plan

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"sort"

	"certus/engine/change"
	"certus/engine/lang"
	"certus/engine/lang/languages"
	"certus/engine/lang/mutation"
	"certus/engine/lang/outline"
	"certus/engine/record"
)

// Reach is what the run so far shows of the changed nodes, by their indexes.
type Reach struct {
	// Ran holds those that a test or claim ran, and Own those that the change's tests did.
	Ran, Own map[int]bool
	// MustCatch says that those tests have yet to show that they check anything.
	MustCatch bool
	// MustCatchAll says that the change claims nothing, and may yet pass as keeping behaviour.
	MustCatchAll bool
}

// candidate is a mutant that could be made.
type candidate struct {
	record.Mutant
	fault mutation.Fault
	// draw is its place in the order that the diff seeds, and turn its place among those of its node.
	draw string
	turn int
}

// Mutants chooses as many mutants as the policy allows. The faults are by path.
func (in Input) Mutants(ctx context.Context, reach Reach) (planned record.Mutation, faults map[string][]mutation.Fault) {
	var all []candidate
	for _, s := range in.Diff.Sources {
		found, mutable := in.candidates(ctx, s)
		// No test can be asked to catch these. But only their survival shows that what another platform does is unchecked.
		found = slices.DeleteFunc(found, func(c candidate) bool { return c.fault.OfPlatform && !reach.MustCatchAll })
		if all = append(all, found...); !mutable {
			planned.Unmutated = append(planned.Unmutated, s.Path)
		}
	}
	limit := in.Policy.Mutants.Max
	// A larger sample would hold the change as surely as a small one.
	if reach.MustCatchAll && len(all) <= in.Policy.Mutants.MaxUnclaimed {
		limit = max(limit, len(all))
	}
	var chosen []candidate
	if reach.MustCatch && len(all) > limit {
		chosen = in.plainest(ctx, all, reach)
		chosen = chosen[:min(len(chosen), (limit+1)/2)]
	}
	for _, c := range spread(all, func(c candidate) int { return rank(reach.Ran[c.Node]) }) {
		if len(chosen) < limit && !slices.ContainsFunc(chosen, func(other candidate) bool { return other.ID == c.ID }) {
			chosen = append(chosen, c)
		}
	}

	planned.Possible, planned.Mutants, faults = len(all), []record.Mutant{}, map[string][]mutation.Fault{}
	for i, c := range chosen {
		c.fault.Number = i + 1
		planned.Mutants, faults[c.Path] = append(planned.Mutants, c.Mutant), append(faults[c.Path], c.fault)
	}
	return planned, faults
}

// rank sorts what is true first.
func rank(first bool) int {
	if first {
		return 0
	}
	return 1
}

// spread orders candidates by class, and within one gives each statement a mutant before any gets a second.
func spread(all []candidate, class func(candidate) int) []candidate {
	all = slices.SortedFunc(slices.Values(all), func(a, b candidate) int { return cmp.Compare(a.draw, b.draw) })
	turns := map[[2]int]int{}
	for i, c := range all {
		key := [2]int{c.Node, class(c)}
		all[i].turn, turns[key] = turns[key], turns[key]+1
	}
	slices.SortStableFunc(all, func(a, b candidate) int { return cmp.Or(cmp.Compare(class(a), class(b)), cmp.Compare(a.turn, b.turn)) })
	return all
}

// plainest returns the mutants that any check of the change's tests is likeliest
// to catch, so that a sample does not fail good tests: first the wrong answers of functions that they name.
func (in Input) plainest(ctx context.Context, all []candidate, reach Reach) []candidate {
	named := in.namedByTests(ctx)
	own := slices.DeleteFunc(slices.Clone(all), func(c candidate) bool { return !reach.Own[c.Node] })
	return spread(own, func(c candidate) int {
		blunt := c.Operator == record.ChangeReturn || c.Operator == record.NegateCondition || c.Operator == record.DropStatement
		return 8*rank(!in.Diff.Nodes[c.Node].AtLoad) + 4*rank(blunt) + 2*rank(named[c.Node]) + rank(c.Operator == record.ChangeReturn)
	})
}

// namedByTests returns the nodes that lie in a function whose name is in a changed test file.
func (in Input) namedByTests(ctx context.Context) map[int]bool {
	var tests []byte
	for _, f := range in.Diff.Files {
		if f.Kind == record.TestFile && f.Path != "" && !f.Binary {
			text, _ := in.Diff.Head.Read(f.Path) // one that cannot be read names nothing
			tests = append(tests, text...)
		}
	}
	named, isNamed := map[int]bool{}, map[string]bool{}
	for _, s := range in.Diff.Sources {
		functions := map[outline.Site]string{}
		for _, u := range languages.Statements(ctx, s.Language, s.Path, s.Text).Units {
			for within := u; within != nil && functions[u.Site] == ""; within = within.Parent {
				functions[u.Site] = within.Name
			}
		}
		for i, site := range s.Sites {
			name := functions[site]
			if _, known := isNamed[name]; !known {
				isNamed[name] = lang.ContainsWord(string(tests), name)
			}
			named[s.FirstNode+i] = isNamed[name]
		}
	}
	return named
}

// candidates returns the faults of a file that lie on the changed lines of its changed statements.
func (in Input) candidates(ctx context.Context, s change.Source) (found []candidate, mutable bool) {
	mutator, mutable := s.Language.(mutation.Mutator)
	if !mutable || len(s.Text) > languages.MaxParsedBytes {
		return nil, false
	}
	faults, mutable := mutator.Faults(ctx, s.Path, s.Text)
	lines := slices.Collect(bytes.Lines(s.Text))
	starts := make([]int, len(lines))
	for i := 1; i < len(lines); i++ {
		starts[i] = starts[i-1] + len(lines[i-1])
	}
	nodes, namesakes := in.nodesByLine(s), map[string]int{}
	for _, f := range faults {
		first, last := sort.SearchInts(starts, f.Start+1), sort.SearchInts(starts, f.End)
		node := -1
		for line := first; line <= last && node < 0; line++ {
			// Of a line's statements, the last to have begun holds the fault.
			for _, n := range nodes[line] {
				if node < 0 || s.Sites[n-s.FirstNode].Start <= f.Start {
					node = n
				}
			}
		}
		was := string(s.Text[f.Start:f.End])
		if node < 0 || mutation.IsTranslation(s.Path, was) {
			continue
		}
		m := record.Mutant{Node: node, Path: s.Path, Line: first, Column: f.Start - starts[first-1] + 1, Operator: f.Operator, Was: was, Now: f.Text}
		// The ID holds no line number, so that it outlasts a rebase as a waiver does.
		name := fmt.Sprintf("%q %x %d %q %q", m.Path, sha256.Sum256(lines[first-1][:min(len(lines[first-1]), maxHashedLine)]), m.Column, m.Was, m.Now)
		namesakes[name]++
		name = fmt.Sprint(name, namesakes[name])
		m.ID = fmt.Sprintf("mutant-%.4x", sha256.Sum256([]byte(name)))
		found = append(found, candidate{Mutant: m, fault: f, draw: fmt.Sprintf("%x", sha256.Sum256([]byte(in.Diff.Digest+name)))})
	}
	return found, mutable
}

// maxHashedLine keeps a minified file from being hashed once for each of its faults.
const maxHashedLine = 500

// nodesByLine gives the nodes of each line that the change adds to them. One
// that only lost lines, or follows a deletion, has its first.
func (in Input) nodesByLine(s change.Source) map[int][]int {
	added := map[int]bool{}
	file := in.Diff.Files[slices.IndexFunc(in.Diff.Files, func(f record.ChangedFile) bool { return f.Path == s.Path })]
	for _, lines := range file.Added {
		for line := lines.First; line <= lines.Last; line++ {
			added[line] = true
		}
	}
	nodes := map[int][]int{}
	for i, site := range s.Sites {
		n, placed := s.FirstNode+i, false
		span := in.Diff.Nodes[n].Lines
		for line := span.First; line <= span.Last && site.Kind != outline.Line; line++ {
			if added[line] {
				nodes[line], placed = append(nodes[line], n), true
			}
		}
		if !placed && site.Kind != outline.Line {
			nodes[span.First] = append(nodes[span.First], n)
		}
	}
	return nodes
}
