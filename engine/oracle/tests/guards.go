package tests

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"certus/engine/lang"
	"certus/engine/lang/result"
	"certus/engine/record"
	"certus/sandbox/lifecycle"
)

// How often a guard that failed on HEAD is run, unless the policy's repeats are more.
// A test that fails by the toss of a coin fails four more times in one case of 16.
const (
	runsToConfirm = 5
	runsToExcuse  = 10
	// maxRepeated bounds the files that are run again at once.
	maxRepeated = 10
	// quickSuiteMS is how long a suite may take for all of it to be repeated in search of a flake.
	quickSuiteMS = 10_000
)

// findSuspects returns the guards that have failed on HEAD: tests, and units that did not load.
func (s *suite) findSuspects() (found []result.Case) {
	seen := map[string]bool{}
	add := func(c result.Case) {
		if !seen[c.Name] {
			seen[c.Name], found = true, append(found, c)
		}
	}
	watched := s.atHome(lifecycle.Head)
	if !slices.Contains(s.Guarded, s.Step) {
		watched = s.of(record.TryChanged)
	}
	for _, a := range watched {
		for _, c := range a.head.Cases {
			if (c.Outcome.Failing() || c.Outcome == result.Wavered) && !s.isOwn(c) {
				add(c)
			}
		}
		for _, unit := range slices.Sorted(maps.Keys(a.head.Units)) {
			if a.head.Units[unit].Outcome == result.Unloaded {
				for _, under := range s.unitsUnder(unit) {
					add(result.Case{Name: a.label(under), Unit: under})
				}
			}
		}
	}
	return found
}

// isOwn reports whether the obligation of the change's own tests answers for a
// test. One that passed on BASE under the same name is a guard as well.
func (s *suite) isOwn(c result.Case) bool {
	ranAsOwn := slices.ContainsFunc(s.of(record.TryChanged), func(a attempt) bool { return a.head.Outcome(c.Name) != result.Absent })
	if !ranAsOwn || s.reach(c) != record.Edited {
		return false
	}
	heldOnBase := slices.Contains(s.Guarded, s.Step) && s.standing(c).base.passed > 0
	return !heldOnBase
}

// unitsUnder returns a unit that did not load or, for a folder, BASE's files in it.
func (s *suite) unitsUnder(unit string) []string {
	under := map[string]bool{}
	for _, a := range slices.Concat(s.atHome(lifecycle.Base), s.of(record.TrySurvey)) {
		for name := range a.base.Units {
			if _, inside := lang.Within(unit, name); inside && name != unit && !s.runner.ByFolder {
				under[name] = true
			}
		}
	}
	if len(under) == 0 {
		return []string{unit}
	}
	return slices.Sorted(maps.Keys(under))
}

// diagnosis is what the runs of a suspect come to.
type diagnosis int

const (
	cleared diagnosis = iota
	// failedBefore and flakyBefore are not the change's doing.
	failedBefore
	flakyBefore
	broken
	madeFlaky
	// unknown is a suspect that has not run on BASE.
	unknown
)

func (s *suite) judge(c result.Case) (diagnosis, standing) {
	st := s.standing(c)
	switch {
	case st.head.failed == 0:
		return cleared, st
	case st.base.runs() == 0 && st.head.alwaysFails() && s.joinsSoundUnit(c):
		return broken, st
	case st.base.runs() == 0:
		return unknown, st
	case st.base.alwaysFails():
		return failedBefore, st
	case st.base.wavers() && st.head.wavers():
		return flakyBefore, st
	case st.base.wavers() || st.head.wavers():
		return madeFlaky, st
	default:
		return broken, st
	}
}

// joinsSoundUnit reports whether a test that BASE never had is in a file where BASE
// fails nothing. It may come from a shared base class, a fixture or a data file.
func (s *suite) joinsSoundUnit(c result.Case) bool {
	return c.Titles != nil && !s.unsound[c.Unit] && slices.ContainsFunc(s.atHome(lifecycle.Base), func(a attempt) bool {
		return a.base.Gap == "" && a.base.Units[c.Unit].Outcome == result.Loaded
	})
}

func (s *suite) unsoundOnBase() map[string]bool {
	unsound := map[string]bool{}
	for _, a := range s.atHome(lifecycle.Base) {
		for _, c := range a.base.Cases {
			unsound[c.Unit] = unsound[c.Unit] || c.Outcome.Failing()
		}
	}
	return unsound
}

// runsWanted is how often a suspect is to have run on HEAD before it is judged.
// Whole suites are too dear to run more often than the policy says.
func (s *suite) runsWanted(c result.Case, f diagnosis, inWhole bool) int {
	switch {
	case f == unknown, f == broken && (inWhole || c.Titles == nil):
		return max(s.Repeats, 2)
	case f == broken:
		return max(s.Repeats, runsToConfirm)
	case f == madeFlaky && inWhole:
		return max(s.Repeats, runsToConfirm)
	case f == madeFlaky:
		return max(s.Repeats, runsToExcuse)
	}
	return 0
}

// askOfGuards runs the suspects again on both twins: with their own files, or
// with the whole suite if they need it.
func (s *suite) askOfGuards() []record.Question {
	var units []string
	again, whole := len(s.of(record.TryAgain)), false
	for _, c := range s.suspects() {
		f, st := s.judge(c)
		aloneOnBase := historyOf(c, lifecycle.Base, parts(s.atHome(lifecycle.Base)))
		// One failure alone may be chance, and no need of company.
		inWhole := s.runner.Vague || c.Unit == result.Everything || st.needsCompany && aloneOnBase.failed > 2 || st.base.runs() == 0 && again > 0
		switch {
		case f == broken && st.head.failed >= s.runsWanted(c, f, inWhole):
			return nil
		case f == unknown && (again > 0 || len(s.of(record.TryWhole)) > 0):
		case st.head.runs() >= s.runsWanted(c, f, inWhole) && f != unknown:
		case inWhole:
			whole = true
		case len(units) < maxRepeated && !slices.Contains(units, c.Unit):
			units = append(units, c.Unit)
		}
	}
	all := s.of(record.TryWhole)
	lostReport := len(all) > 0 && len(all) < s.Repeats && all[len(all)-1].head.Gap != "" && all[len(all)-1].base.Gap == ""
	switch {
	case len(units) > 0 && again < max(s.Repeats, runsToExcuse):
		return []record.Question{s.ask(record.TryAgain, units...)}
	case whole && len(all) < max(s.Repeats, runsToConfirm), lostReport:
		return []record.Question{s.askWhole()}
	}
	return nil
}

func (s *suite) askWhole() record.Question {
	q := s.ask(record.TryWhole)
	if all := s.of(record.TryWhole); len(all) > 0 {
		q.Claim = all[0].Claim
	}
	return q
}

// askOfFlakes gives the policy's repeats to the guards that the change is likeliest to unsettle.
func (s *suite) askOfFlakes() []record.Question {
	all := s.of(record.TrySurvey, record.TryWhole)
	left := s.Repeats - len(all) - len(s.of(record.TryAgain, record.TryRepeat))
	if !slices.Contains(s.Guarded, s.Step) || len(all) == 0 || len(all[0].Ran) == 0 || left <= 0 {
		return nil
	}
	repeat := func(units ...string) []record.Question {
		q := s.ask(record.TryRepeat, units...)
		q.Runs = left
		return []record.Question{q}
	}
	// BASE is needed only to excuse what fails.
	survey, surveyed := s.Surveys[s.Step]
	onlyHead := surveyed && !slices.ContainsFunc(s.suspects(), func(c result.Case) bool { d, _ := s.judge(c); return d != failedBefore })
	switch quick := s.isQuick(all[0]); {
	case quick && survey.Partial():
		return repeat(slices.Collect(maps.Keys(all[0].head.Units))...)
	case quick && onlyHead:
		return repeat()
	case quick:
		return []record.Question{s.askWhole()}
	}
	// What ran beside the change's own tests has had its repeats.
	near := slices.DeleteFunc(slices.Clone(s.Near), func(unit string) bool {
		return len(s.byUnit[unit]) > 0 || surveyed && all[0].head.Unit(unit).Outcome == result.Absent
	})
	switch {
	case len(near) == 0 || s.runner.Vague:
		return nil
	case onlyHead:
		return repeat(near...)
	}
	return []record.Question{s.ask(record.TryAgain, near...)}
}

// isQuick reports whether HEAD's first run of the guards was short enough to repeat.
func (s *suite) isQuick(first attempt) bool {
	pieces, took := s.pieces(), int64(0)
	if len(pieces) == 0 {
		pieces = []piece{{Observation: first.Head[s.Step].Observation}}
	}
	for _, p := range pieces {
		if p.Observation == nil {
			return false
		}
		took += p.TookMS
	}
	return took <= quickSuiteMS
}

// breaks reports whether the change is known to fail a test.
func (s *suite) breaks() bool {
	_, lacking := s.lack(true)
	return !lacking && (len(s.failingOwn()) > 0 || slices.ContainsFunc(s.suspects(), func(c result.Case) bool { f, _ := s.judge(c); return f == broken }))
}

// readGuards reads whether what passed on BASE still passes.
func (s *suite) readGuards(a attempt, role record.TestRole, base, head *tally) {
	// One trial shows what ran and what went unread. Only all of them show what broke.
	var once tally
	a.readGuard(base, &once, role)
	head.passed = append(head.passed, once.passed...)
	for _, c := range s.suspects() {
		if role == record.NeighbourTests && (c.Titles == nil || s.place(c).Touch != record.Untouched) {
			continue
		}
		f, st := s.judge(c)
		lack, lacking := s.lack(f == failedBefore || f == unknown)
		switch {
		case f == cleared:
		case lacking:
			head.doubt(record.Lacking, "%s %s, and %s", c.Name, describe(st.head.failure.Outcome, ""), lack)
		case f == broken && st.head.failed >= min(2, s.Repeats):
			head.refute(c.Name, st.head.failure.Outcome, st.head.failure.Message)
		case f == broken:
			head.miss("%s failed once on HEAD, and that could not be confirmed", c.Name)
		case f == madeFlaky:
			head.doubt(record.Wavers, "%s", s.unsettled(c, st))
		case f == flakyBefore:
			head.qualify(record.WaversOnBoth, fmt.Sprintf("%s %s on BASE, and %s on HEAD", c.Name, st.base, st.head))
		case f == unknown && role == record.NeighbourTests:
			head.miss("%s fails, and Certus cannot tell whether it passed before the change", c.Name)
		}
	}
	s.readSilenced(a, head)
	if role == record.AllTests && len(head.refuting) == 0 && s.isUnsettled() {
		// Nothing shows that these did not hold, so BASE's side of the guard stands.
		head.miss("some tests did not pass on HEAD, and could not be run on BASE")
		base.passed, base.gap = append(base.passed, "listing the tests"), ""
	}
	if len(head.refuting) > 0 && len(base.passed) == 0 {
		base.passed, base.gap = []string{head.refuting[0].Name}, ""
	}
	head.gap = cmp.Or(head.gap, once.gap)
	head.excused = head.excused || once.excused || len(once.refuting) > 0
}

// readSilenced doubts a test that the change's code alone makes skip, as a failed
// import may. One that the change edits is tried in its old form instead.
func (s *suite) readSilenced(a attempt, head *tally) {
	ran := map[string]bool{}
	key := func(c result.Case) string { return fmt.Sprintf("%q %q", c.Unit, c.Titles) }
	for _, c := range a.head.Cases {
		ran[key(c)] = true
	}
	for _, c := range a.base.Cases {
		file := a.head.Unit(c.Unit).Outcome
		// Settings that cannot travel are never tried in their old form.
		isLeftOut := file == result.Absent || file == result.Loaded && s.runner.KeepsSettings && !ran[key(c)]
		skips := a.head.Outcome(c.Name) == result.Skipped || a.whole && !s.runner.Vague && a.head.Gap == "" && isLeftOut
		if c.Outcome == result.Passed && skips && across(c, lifecycle.Head, s.of(record.TryOld)).runs() == 0 {
			head.doubt(record.Weakened, "%s passes on BASE, and on HEAD's code it is skipped or not run", c.Name)
		}
	}
}

func (s *suite) unsettled(c result.Case, st standing) string {
	onHead := s.atHome(lifecycle.Head)
	if inSuite := historyOf(c, lifecycle.Head, wholes(onHead)); inSuite.alwaysFails() && historyOf(c, lifecycle.Head, parts(onHead)).alwaysPasses() {
		return fmt.Sprintf("%s %s on BASE. On HEAD it passes with its own file, and in the whole suite it %s", c.Name, st.base, describe(inSuite.failure.Outcome, inSuite.failure.Message))
	}
	return fmt.Sprintf("%s: %s %s on BASE, and %s on HEAD", record.Determinism(max(st.head.passed, st.head.failed), st.head.runs()), c.Name, st.base, st.head)
}
