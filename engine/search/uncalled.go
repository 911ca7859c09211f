package search

import (
	"context"
	"maps"
	"slices"

	"certus/engine/change"
	"certus/engine/lang"
	"certus/engine/lang/call"
	"certus/engine/lang/probe"
)

// maxUncalled bounds the functions that are called although no test calls them.
const maxUncalled = 8

// searchUncalled calls the public functions whose changed statements nothing has run.
// Those statements hold the change anyway, so it adds only a test to offer, and is no evidence of agreement.
func (s *searcher) searchUncalled(ctx context.Context) error {
	for _, t := range s.Run.Trials {
		if t.Head.Coverage != nil {
			s.noteRan(t.Head.Coverage.Ran)
		}
	}
	// A test of a new function cannot load on BASE, and would take the others with it.
	for _, isNew := range []bool{false, true} {
		if len(s.result.Differences) > 0 {
			break
		}
		aside := *s
		c := &calls{searcher: &aside, seen: map[string]bool{}, isNew: isNew}
		if err := c.search(ctx, c.start(ctx)); err != nil {
			return err
		}
		s.result.Differences, s.journal.Proofs, s.evidence = aside.result.Differences, aside.journal.Proofs, aside.evidence
	}
	return nil
}

func (s *searcher) noteRan(nodes []int) {
	for _, node := range nodes {
		s.ran[node] = true
	}
}

// start writes tests of the uncalled functions, and returns their calls.
func (c *calls) start(ctx context.Context) (files []*testFile) {
	left, taken := maxUncalled, map[string]bool{}
	for _, suite := range c.suites() {
		written, names := overlay{suite.Head, map[string][]byte{}}, map[string]bool{}
		for _, source := range c.Diff.Sources {
			_, within := lang.Within(suite.Suite.Dir, source.Path)
			if source.Language != suite.language || !within || taken[source.Path] {
				continue
			}
			start := call.Start{Source: source.Path}
			for _, f := range suite.caller.Functions(ctx, source.Source) {
				if left > 0 && c.isUncalled(source, f) {
					start.Names, start.Calls, names[f.Name] = append(start.Names, f.Name), append(start.Calls, f.Calls...), true
					left--
				}
			}
			if len(start.Names) == 0 {
				continue
			}
			if models := c.nearest(suite, []probe.Source{source.Source}); len(models) > 0 {
				start.Path, taken[source.Path] = models[0], true
				start.Text, _ = written.Read(start.Path) // It was read to be ranked.
				name, text := suite.caller.Start(suite.Setting, start)
				written.files[name] = text
			}
		}
		if suite.Head = written; c.isNew {
			suite.Base = written
		}
		for _, file := range suite.read(ctx, written.files) {
			file.calls = slices.DeleteFunc(file.calls, func(made *call.Call) bool {
				return made.Givens() != "" || !slices.ContainsFunc(call.Words(made.Code.Text), func(word string) bool { return names[word] })
			})
			files = append(files, file)
		}
	}
	return files
}

// isUncalled reports whether the function is one that this search is to call.
func (c *calls) isUncalled(source change.Source, f call.Function) bool {
	isChanged := false
	for i, site := range source.Sites {
		if node := source.FirstNode + i; f.Start <= site.Start && site.Start < f.End && !c.Diff.Nodes[node].AtLoad {
			if c.ran[node] {
				return false
			}
			isChanged = true
		}
	}
	before, _ := c.Diff.Base.Read(source.Path) // A new file has only new functions.
	isNew := !lang.ContainsWord(string(before), f.Name)
	// Two versions may well differ over nonsense.
	return isChanged && isNew == c.isNew && (isNew || !f.Guessed)
}

// overlay is a tree with some files added or replaced.
type overlay struct {
	probe.Tree
	files map[string][]byte
}

func (o overlay) Paths() []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Clone(o.Tree.Paths()), maps.Keys(o.files)))))
}

func (o overlay) Has(name string) bool { return o.files[name] != nil || o.Tree.Has(name) }

func (o overlay) Read(name string) ([]byte, error) {
	if text := o.files[name]; text != nil {
		return text, nil
	}
	return o.Tree.Read(name)
}
