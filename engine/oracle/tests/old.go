package tests

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"certus/engine/lang/result"
	"certus/engine/lang/testfile"
	"certus/engine/record"
	"certus/sandbox/lifecycle"
)

// oldAttempts returns the runs of BASE's tests on HEAD's code: of the whole suite, if there are any.
func (s *suite) oldAttempts() []attempt {
	if whole := wholes(s.of(record.TryOld)); len(whole) > 0 {
		return whole
	}
	return s.of(record.TryOld)
}

// across is a test's history on the other side's code, where not loading or crashing is failing too.
func across(c result.Case, twin lifecycle.Side, attempts []attempt) (h history) {
	for _, a := range attempts {
		if twin == lifecycle.Head {
			a.base, a.head = a.head, a.base
		}
		seen := a.onBase(c)
		if seen.Outcome == result.Crashed || seen.Outcome == result.Absent && a.base.Gap != "" {
			seen.Outcome, seen.Message = result.Unloaded, cmp.Or(seen.Message, a.base.Gap)
		}
		h.add(seen)
	}
	return h
}

// casualty is an old test that passes on BASE, and has failed on HEAD's code in its old form.
type casualty struct {
	result.Case
	fate
}

// findCasualties leaves out a test that fails along with its subtests.
func (s *suite) findCasualties() (found []casualty) {
	attempts := s.oldAttempts()
	if len(attempts) == 0 {
		return nil
	}
	var broken []result.Case
	for _, c := range attempts[0].base.Cases {
		if across(c, lifecycle.Head, attempts).failed > 0 && historyOf(c, lifecycle.Base, attempts).alwaysPasses() {
			broken = append(broken, c)
		}
	}
	broken = leaves(broken)
	s.brokenRows, s.gone = map[string]int{}, testfile.Names{}
	for _, c := range broken {
		s.brokenRows[s.family(c, s.originals.place(c))]++
	}
	for _, name := range s.Gone {
		s.gone[name] = true
	}
	s.indexForms()
	for _, c := range broken {
		found = append(found, casualty{c, s.fateOf(c)})
	}
	return found
}

// leaves drops each test that has a subtest among the others.
func leaves(cases []result.Case) []result.Case {
	parents := map[string]bool{}
	for _, c := range cases {
		for depth := 1; depth < len(c.Titles); depth++ {
			parents[fmt.Sprintf("%q %q", c.Unit, c.Titles[:depth])] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(cases), func(c result.Case) bool { return parents[fmt.Sprintf("%q %q", c.Unit, c.Titles)] })
}

// runsToAccuse is how often an old test must fail on HEAD's code before the change is said to hide that.
const runsToAccuse = 3

func (s *suite) askOfOld() (questions []record.Question) {
	attempts := s.oldAttempts()
	if len(attempts) == 0 {
		return nil
	}
	for _, c := range attempts[0].base.Cases {
		if !attempts[0].whole && attempts[0].head.Outcome(c.Name) != result.Passed && s.standing(c).needsCompany {
			return []record.Question{s.ask(record.TryOld)}
		}
	}
	open, repeat := map[record.Experiment][]string{}, false
	for _, c := range s.casualties() {
		switch f := c.fate; {
		case f.open != "" && len(s.of(f.open)) == 0:
			open[f.open] = append(open[f.open], f.unit)
		case f.weakened != "":
			onHead := across(c.Case, lifecycle.Head, attempts)
			repeat = repeat || len(attempts) < runsToAccuse || onHead.wavers() && len(attempts) < runsToExcuse
		}
	}
	for _, e := range []record.Experiment{record.TryOldPruned, record.TryNewForms, record.TryNewPruned} {
		if len(open[e]) > 0 {
			questions = append(questions, s.ask(e, open[e]...))
		}
	}
	if repeat {
		questions = append(questions, record.Question{Claim: attempts[0].Claim})
	}
	return questions
}

// maxNamedInReason bounds the tests that one sentence names.
const maxNamedInReason = 5

// readOld reads whether the change hides a test that it breaks.
func (s *suite) readOld(a attempt, base, head *tally) {
	for _, c := range a.base.Cases {
		if c.Outcome == result.Passed {
			base.passed = append(base.passed, c.Name)
		}
		if a.head.Outcome(c.Name) == result.Passed {
			head.passed = append(head.passed, c.Name)
		}
	}
	// Old tests that never passed leave nothing to hide, but those that were cut short may.
	base.excused, head.excused = true, true
	if o := a.Base[s.Step].Observation; o == nil || o.Missing != "" {
		head.miss("BASE's tests did not finish on BASE: %s", a.base.Gap)
	}
	var hidden []string
	for _, c := range s.casualties() {
		if c.weakened == "" {
			continue
		}
		hidden = append(hidden, fmt.Sprintf("%s passes on BASE, fails on HEAD's code, and %s", c.Name, c.weakened))
		if h := across(c.Case, lifecycle.Head, []attempt{a}); h.failed > 0 {
			head.hidden = append(head.hidden, measure(c.Name, describe(h.failure.Outcome, h.failure.Message), false))
		}
	}
	if more := len(hidden) - maxNamedInReason; more > 0 {
		hidden = append(hidden[:maxNamedInReason], fmt.Sprintf("the like goes for %d more", more))
	}
	if len(hidden) > 0 {
		head.doubt(record.Weakened, "%s", strings.Join(hidden, "; "))
	}
}
