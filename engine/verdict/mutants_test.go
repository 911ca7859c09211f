package verdict_test

import (
	"strings"
	"testing"

	"certus/engine/record"
	"certus/engine/verdict"
)

func TestWhenTestsMustCatchAMutant(t *testing.T) {
	survived := record.MutantResult{Fate: record.MutantSurvived, RunByOwn: true}
	checked := record.MutantResult{Fate: record.MutantCaught, How: record.ByAssertion, RunByOwn: true, CheckedByOwn: true}
	lost := record.MutantResult{Fate: record.MutantInterrupted, Reason: "its guest was lost"}
	for name, c := range map[string]struct {
		results         []record.MutantResult
		strong, claimed bool
		want            string
	}{
		"one assertion is enough":           {results: []record.MutantResult{survived, lost, checked}, want: "proved"},
		"none is not":                       {results: []record.MutantResult{survived}, want: "check nothing of it"},
		"a lost guest is missing evidence":  {results: []record.MutantResult{survived, lost}, want: "its guest was lost"},
		"no mutant could be made":           {want: "proved"},
		"or none that compiles":             {results: []record.MutantResult{{Fate: record.MutantUnbuilt}}, want: "proved"},
		"a build that fails shows nothing":  {results: []record.MutantResult{{Fate: record.MutantUnclear, Reason: "it did not start"}}, want: "it did not start"},
		"a test failed on BASE by a check":  {results: []record.MutantResult{survived}, strong: true, want: "proved"},
		"a claim has a control of its own ": {results: []record.MutantResult{survived}, claimed: true, want: "proved"},
	} {
		s := newScene()
		if s.claim(record.FromTests, "tests RRR SSS"); c.claimed {
			s.proved()
		}
		s.Mutation = &record.Mutation{Mutants: make([]record.Mutant, len(c.results))}
		s.MutantResults = &record.MutantResults{Results: c.results, WeakControl: !c.strong}
		if v := verdict.Judge(s.Run, nil); !strings.Contains(v.Headline, c.want) || (v.Status == record.Verified) != (c.want == "proved") {
			t.Errorf("%s: %s: %s", name, v.Status, v.Headline)
		}
	}
}

func TestDebtExcusesNoTestFromCatchingAMutant(t *testing.T) {
	owing := func(results ...record.MutantResult) func(scene) {
		return func(s scene) {
			s.Header.Policy.Coverage.Unexecuted, s.Change.Marks = "debt", []record.Mark{{Path: "app.py", Text: "a"}, {Path: "app.py", Text: "b"}}
			s.covers(s.claim(record.FromTests, "tests RRR SSS"), 0)
			s.Mutation = &record.Mutation{Mutants: make([]record.Mutant, len(results))}
			s.MutantResults = &record.MutantResults{Results: results, WeakControl: true}
		}
	}
	unreached := record.MutantResult{Fate: record.MutantUnreached}
	checked := record.MutantResult{Fate: record.MutantCaught, How: record.ByAssertion, RunByOwn: true, CheckedByOwn: true}
	check(t, []example{
		{name: "every mutant is in what is owed", build: owing(unreached), want: "INCONCLUSIVE held | reach none of its mutants"},
		{name: "one is caught", build: owing(unreached, checked), want: "VERIFIED_WITH_DEBT pass | 1 statement still owed"},
	})
}
