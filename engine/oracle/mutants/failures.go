package mutants

import (
	"maps"
	"regexp"
	"slices"

	"certus/engine/lang/languages"
	"certus/engine/lang/result"
	"certus/engine/oracle/tests"
	"certus/engine/record"
)

// failure is something that went wrong in a trial, and never has on HEAD itself.
type failure struct {
	of   subject
	step string
	// name is for a reader, and key is the test's, unit's or obligation's own.
	name, key string
	how       record.Catch
	// tookMS is how long a step that hung was waited for.
	tookMS int64
}

// subject is what failed.
type subject int

const (
	aStep subject = iota
	aUnit
	aTest
	anObligation
)

func (c *checker) failures(t *record.Trial) (found []failure) {
	for _, id := range c.steady {
		if t.Head.Readings[id].Outcome == record.Refuted {
			found = append(found, failure{of: anObligation, name: "the obligation " + id, key: id, how: record.ByAssertion})
		}
	}
	for _, step := range c.claim.Plan {
		o := t.Head.Steps[step.ID].Observation
		if o == nil {
			continue
		}
		whole := failure{of: aStep, step: step.ID, name: "the step " + step.ID + " of " + c.claim.ID, how: record.ByCrash}
		if c.suites != nil {
			whole.name = "the run of the tests"
		}
		switch {
		case o.TimedOut:
			whole.how, whole.tookMS = record.ByHang, o.TookMS
			return append(found, whole)
		case o.Missing != "":
			return append(found, whole) // the later steps were not sent
		case c.suites != nil:
			set := c.report(t, step.ID)
			failed := c.failedTests(step.ID, languages.Runner(step.Tests.Suite.Runner).Traits().Vague, set)
			if found = append(found, failed...); len(failed) == 0 && set.Gap != "" {
				found = append(found, whole)
			}
		}
	}
	// An obligation that could not be read has neither caught the mutant nor let it pass.
	for _, id := range c.steady {
		if len(found) == 0 && t.Head.Readings[id].Outcome != record.Satisfied {
			found = append(found, failure{of: anObligation, name: "the obligation " + id, how: record.ByCrash})
		}
	}
	return found
}

// onlyCrashed matches an assertion that asks no more than that nothing is thrown.
var onlyCrashed = regexp.MustCompile(`Got unwanted (exception|rejection)|\.not\.toThrow|to not throw|should not panic`)

// failedTests takes any failure for a check where the runner is vague, and cannot say.
func (c *checker) failedTests(step string, vague bool, set *result.Set) (found []failure) {
	for _, test := range set.Cases {
		if test.Outcome.Failing() && !c.unsteady[step][test.Name] {
			f := failure{of: aTest, step: step, name: test.Name, key: test.Name, how: record.ByCrash}
			// The code under test may have assertions of its own.
			checked := test.Cause != result.Crash && !onlyCrashed.MatchString(test.Message) && c.suites.OriginOf(test, set.Root, c.isTest) == tests.InTests
			if test.Outcome == result.Failed && (checked || vague) {
				f.how = record.ByAssertion
			}
			found = append(found, f)
		}
	}
	for _, unit := range slices.Sorted(maps.Keys(set.Units)) {
		if set.Units[unit].Outcome != result.Loaded && !c.unsteady[step][unit] {
			f := failure{of: aUnit, step: step, name: unit, key: unit, how: record.ByCrash}
			if unit == result.Everything || unit == "." {
				f.name = "the run of the tests"
			}
			found = append(found, f)
		}
	}
	return found
}

// clears reports whether what failed under a mutant went well in a trial with none on.
func (c *checker) clears(control *record.Trial, f failure) bool {
	if f.of == anObligation {
		return control.Head.Readings[f.key].Outcome == record.Satisfied
	}
	o := control.Head.Steps[f.step].Observation
	switch {
	case o == nil || o.Missing != "":
		return false
	// A busy machine must not pass for a hang.
	case f.how == record.ByHang && 2*o.TookMS > f.tookMS:
		return false
	case c.suites == nil:
		return true
	}
	set := c.report(control, f.step)
	switch {
	case f.of == aTest:
		return set.Outcome(f.key) == result.Passed
	case f.of == aUnit && set.Unit(f.key).Outcome != result.Absent:
		return set.Unit(f.key).Outcome == result.Loaded
	default:
		return set.Gap == "" && len(c.failedTests(f.step, false, set)) == 0
	}
}
