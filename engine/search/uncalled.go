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

const (
	// maxUncalled bounds the functions that are called although no test calls them.
	maxUncalled = 8
	// maxExtended is how many test files lend their objects to a source's methods.
	maxExtended = 3
)

// searchUncalled calls the public functions whose changed statements nothing has run.
// Those statements hold the change anyway, so it adds only a test to offer, and is no evidence of agreement.
func (s *searcher) searchUncalled(ctx context.Context) error {
	for _, t := range s.Run.Trials {
		// A comparison of survivors has probes of its own, whose numbers are not those of nodes.
		if t.Head.Coverage != nil && t.Search == "" {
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
		if suite.Head = written; c.isNew {
			suite.Base = written
		}
		for _, source := range c.Diff.Sources {
			_, within := lang.Within(suite.Suite.Dir, source.Path)
			if source.Language != suite.language || !within || taken[source.Path] || left == 0 {
				continue
			}
			functions := c.uncalled(ctx, suite.caller, source)
			if functions = functions[:min(len(functions), left)]; len(functions) == 0 {
				continue
			}
			if models := c.nearest(suite, []probe.Source{source.Source}); len(models) > 0 {
				suite.write(ctx, written, source.Path, models, functions)
				left, taken[source.Path] = left-len(functions), true
				for _, f := range functions {
					names[f.Name] = true
				}
			}
		}
		for _, file := range suite.read(ctx, written.files) {
			file.calls = slices.DeleteFunc(file.calls, func(made *call.Call) bool {
				return !slices.ContainsFunc(call.Words(made.Code.Text), func(word string) bool { return names[word] })
			})
			files = append(files, file)
		}
	}
	return files
}

// write puts calls of a source's functions in the test files nearest to it.
func (s callerSuite) write(ctx context.Context, written overlay, source string, models []string, functions []call.Function) {
	start, needy := call.Start{Source: source, Path: models[0]}, []call.Function{}
	for _, f := range functions {
		if f.From != nil {
			needy = append(needy, f)
		} else {
			start.Names, start.Calls = append(start.Names, f.Name), append(start.Calls, f.Calls...)
		}
	}
	for i, extended := 0, 0; len(needy) > 0 && i < len(models) && extended < maxExtended; i++ {
		old, _ := written.Read(models[i]) // It was read to be ranked.
		if text := s.caller.Extend(ctx, s.Setting, source, models[i], needy); len(text) > len(old) {
			written.files[models[i]] = text
			extended++
		}
	}
	if len(start.Names) > 0 {
		start.Text, _ = written.Read(start.Path) // It was read to be ranked.
		name, text := s.caller.Start(s.Setting, start)
		written.files[name] = text
	}
}

// uncalled returns the functions of a source that this search is to call.
func (c *calls) uncalled(ctx context.Context, caller lang.Caller, source change.Source) []call.Function {
	before, _ := c.Diff.Base.Read(source.Path) // A new file has only new functions.
	old := caller.Functions(ctx, probe.Source{Path: source.Path, Text: before})
	return slices.DeleteFunc(caller.Functions(ctx, source.Source), func(f call.Function) bool {
		// A function may have been imported, and a method's name may be another type's too.
		isNew := !lang.ContainsWord(string(before), f.Name) ||
			f.Owner != "" && !slices.ContainsFunc(old, func(o call.Function) bool { return o.Owner == f.Owner && o.Name == f.Name })
		// Two versions may well differ over nonsense.
		return !c.neverRan(source, f) || isNew != c.isNew || !isNew && f.Guessed
	})
}

// neverRan reports whether a function has changed statements, of which none has run.
func (c *calls) neverRan(source change.Source, f call.Function) (isChanged bool) {
	for i, site := range source.Sites {
		if node := source.FirstNode + i; f.Start <= site.Start && site.Start < f.End && !c.Diff.Nodes[node].AtLoad {
			if c.ran[node] {
				return false
			}
			isChanged = true
		}
	}
	return isChanged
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
