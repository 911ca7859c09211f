// Package mutants reads the trials of a run's mutants together, and says which
// are still called for. It is pure. docs/mutants.md gives the rules.
package mutants

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"certus/config"
	"certus/engine/oracle/tests"
	"certus/engine/plan/suite"
	"certus/engine/record"
)

// Experiment is a trial that is called for.
type Experiment struct {
	record.Switch
	// Parts limits a claim of tests to some of its steps, and those to some of their tests. Nil is all.
	Parts map[string]Part
	// Bail holds the steps that may stop at their first failure.
	Bail map[string]bool
	// Limits gives the time after which a step is taken to hang.
	Limits map[string]time.Duration
}

// Study is a run's mutants, and what may catch them.
type Study struct {
	run      *record.Run
	checkers []*checker
	weak     bool
	// proved holds the changed nodes that the proving tests execute.
	proved map[int]bool
}

// NewStudy reads a run whose other trials have all been read.
func NewStudy(run *record.Run, blobs record.Blobs) *Study {
	s := &Study{run: run}
	var suites *tests.Study
	if material := tests.MaterialOf(run); material != nil {
		suites = tests.NewStudy(material, blobs)
		s.weak, s.proved = suites.WeakControl(isTestIn(run)), suites.ProvingRan()
	}
	// The change's own come first: they are likeliest to catch a mutant, and must be given the chance.
	for _, source := range []record.Source{record.FromTests, record.Declared, record.BaseTests, record.Standing} {
		for _, claim := range run.Claims {
			if claim.Source != source {
				continue
			}
			if c := newChecker(run, claim, suites, blobs); c != nil {
				c.thorough = s.weak && source == record.FromTests
				s.checkers = append(s.checkers, c)
			}
		}
	}
	return s
}

// isTestIn tells the tests and support of a run's suites from its source.
func isTestIn(run *record.Run) func(path string) bool {
	var env config.Env
	for _, c := range run.Claims {
		for _, step := range c.Plan {
			if step.Tests != nil {
				env.Tests = append(env.Tests, step.Tests.Suite)
			}
		}
	}
	return suite.IsTest(&env)
}

// WeakControl reports whether the change's tests must catch a mutant to show that they check anything.
func (s *Study) WeakControl() bool { return s.weak }

// Ran returns the changed nodes that something able to catch a mutant has run, and those that the proving tests have.
func (s *Study) Ran() (byAny, byOwn map[int]bool) {
	byAny = map[int]bool{}
	for _, c := range s.checkers {
		maps.Copy(byAny, c.ran)
	}
	return byAny, s.proved
}

// Next returns the trials that are called for. None depends on another.
func (s *Study) Next() (next []Experiment) {
	for i := range s.run.Mutation.Mutants {
		_, e := s.follow(i + 1)
		if e != nil && !slices.ContainsFunc(next, func(other Experiment) bool { return other.Switch == e.Switch }) {
			next = append(next, *e)
		}
	}
	return next
}

// Results says what became of each mutant. One that still calls for a trial was interrupted.
func (s *Study) Results() record.MutantResults {
	read := record.MutantResults{Results: []record.MutantResult{}, WeakControl: s.weak}
	for i := range s.run.Mutation.Mutants {
		r, _ := s.follow(i + 1)
		read.Results = append(read.Results, r)
	}
	return read
}

// byWeight orders what one claim can say of a mutant that it did not catch. A
// mutant has survived only if all that reaches it has passed.
var byWeight = []record.Fate{record.MutantUnreached, record.MutantSurvived, record.MutantUnclear, record.MutantInterrupted}

// follow takes a mutant through the claims until one catches it, or a trial is needed.
func (s *Study) follow(number int) (record.MutantResult, *Experiment) {
	r := record.MutantResult{Fate: record.MutantUnreached, Reason: "no test or claim ran it"}
	var passed []*checker
	node := s.run.Mutation.Mutants[number-1].Node
	for _, c := range s.checkers {
		if !c.ran[node] {
			continue
		}
		a := c.try(number, passed)
		r.Trials = append(r.Trials, a.trials...)
		if a.fate == record.MutantCaught || a.fate == record.MutantSurvived {
			r.RunByOwn, passed = r.RunByOwn || c.claim.Source == record.FromTests && s.proved[node], append(passed, c)
		}
		switch {
		case a.fate == record.MutantCaught:
			r.Fate, r.Reason, r.How, r.Claim, r.By = a.fate, "", a.how, c.claim.ID, a.by
			r.CheckedByOwn = a.own
			return r, a.next
		case a.next != nil:
			r.Fate, r.Reason = record.MutantInterrupted, "the run's budget ran out first"
			return r, a.next
		case a.fate == record.MutantUnbuilt:
			r.Fate, r.Reason = a.fate, ""
			return r, nil
		case slices.Index(byWeight, a.fate) > slices.Index(byWeight, r.Fate):
			r.Fate, r.Reason = a.fate, a.reason
		}
	}
	return r, nil
}

// Recheck reads a stored run's mutants again, and names the first result that differs. Wording may change between versions.
func Recheck(run *record.Run, blobs record.Blobs) error {
	if run.MutantResults == nil {
		return nil
	}
	if run.Mutation == nil || len(run.Mutation.Mutants) != len(run.MutantResults.Results) {
		return fmt.Errorf("the ledger's %d results of mutants are not one for each mutant", len(run.MutantResults.Results))
	}
	again := NewStudy(run, blobs).Results()
	if again.WeakControl != run.MutantResults.WeakControl {
		return fmt.Errorf("the ledger gives weak_control as %t, and the tests' reports do not", run.MutantResults.WeakControl)
	}
	spell := func(r record.MutantResult) string {
		return fmt.Sprintf("%s (by %s of %s; run_by_own %t, checked_by_own %t)", r.Fate, cmp.Or(r.How, "none"), cmp.Or(r.Claim, "none"), r.RunByOwn, r.CheckedByOwn)
	}
	for i, recorded := range run.MutantResults.Results {
		if was, now := spell(recorded), spell(again.Results[i]); was != now {
			return fmt.Errorf("%s: the ledger says %s, and its evidence reads as %s", run.Mutation.Mutants[i].ID, was, now)
		}
	}
	return nil
}

// Unread returns the trials of mutants that wait for their claim's oracles. Tests' reports need none.
func Unread(run *record.Run) []*record.Trial {
	return slices.DeleteFunc(slices.Clone(run.Trials), func(t *record.Trial) bool {
		return t.Switch == nil || !t.Driven() || len(t.Head.Readings) > 0 ||
			slices.ContainsFunc(run.Claims, func(c record.Claim) bool { return c.ID == t.Switch.Claim && c.Experiment != "" })
	})
}
