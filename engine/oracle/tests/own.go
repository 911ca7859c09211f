package tests

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"certus/engine/lang/result"
	"certus/engine/record"
	"certus/sandbox/lifecycle"
)

// reach says how far the change reaches into a test that ran with its own. One
// that BASE's form of the file does not have is new, whatever the outline made of it.
func (s *suite) reach(c result.Case) record.Touch {
	touch := s.place(c).Touch
	if touch == record.Untouched || touch == record.Edited {
		return touch
	}
	listed, known := false, false
	for _, a := range s.atHome(lifecycle.Base) {
		listed = listed || a.base.Gap == "" && a.base.Unit(c.Unit).Outcome == result.Loaded
		known = known || a.base.Outcome(c.Name) != result.Absent
	}
	if listed && !known && !s.varies[c.Name] && (touch == record.Unplaced || c.Outcome.Failing()) {
		return record.Edited
	}
	return touch
}

// readOwn reads the tests that the change adds, edits or affects.
func (s *suite) readOwn(a attempt, base, head *tally) {
	if !a.readsWhole(base, head) {
		return
	}
	a.readChangedUnits(base, head)
	if _, lacking := s.lack(false); lacking {
		head.refuting = nil // a file that did not load may need it
	}
	for _, c := range a.head.Cases {
		touch := s.reach(c)
		if touch == record.Untouched || c.Outcome == result.Skipped {
			continue
		}
		control, st := a.onBase(c), s.standing(c)
		onHead := historyOf(c, lifecycle.Head, s.atHome(lifecycle.Head))
		lack, lacking := s.lack(control.Outcome != result.Passed)
		switch {
		case touch != record.Edited && st.head.alwaysPasses() && onHead.wavers(), touch != record.Edited && st.base.wavers() && onHead.passed > 0:
			// An old test that needs the rest of the suite, or was flaky already, says nothing of the change.
		case onHead.wavers():
			head.doubt(record.Wavers, "%s", s.disagreement(c, onHead))
		case c.Outcome == result.Passed:
			head.passed = append(head.passed, c.Name)
			a.readControl(base, control, touch)
		case lacking:
			head.doubt(record.Lacking, "%s fails, and %s", c.Name, lack)
		case control.Outcome != result.Passed && len(a.idle) > 0:
			head.miss("%s fails, and may need the service %s, which starts on neither twin", c.Name, a.idle[0])
		case s.failsAsBefore(c):
		case st.base.alwaysFails() && touch == record.Edited:
			head.miss("%s failed before the change, and in its new form it %s", c.Name, describe(c.Outcome, c.Message))
		case touch == record.Edited, st.base.alwaysPasses():
			head.refute(c.Name, c.Outcome, c.Message)
			a.readControl(base, control, touch)
		case !st.base.alwaysFails():
			head.miss("%s fails, and Certus cannot tell whether it passed before the change", c.Name)
		}
	}
	if lack, lacking := s.lack(head.gap != ""); lacking && (head.gap != "" || len(head.passed) == 0) {
		head.gap, head.doubted = strings.TrimPrefix(head.gap+", and "+lack, ", and "), record.Lacking
	}
}

// failsAsBefore reports whether a test fails just as its old form does on BASE,
// in this file or in the one from which it moved.
func (s *suite) failsAsBefore(c result.Case) bool {
	return slices.ContainsFunc(s.of(record.TryOld), func(a attempt) bool {
		for unit := range s.originals.byUnit {
			i, ran := a.base.ByName[strings.Replace(c.Name, c.Unit, unit, 1)]
			if ran && a.base.Cases[i].Outcome.Failing() && gist(a.base.Cases[i]) == gist(c) {
				return true
			}
		}
		return false
	})
}

var placeInMemoryOrFile = regexp.MustCompile(`0x[0-9a-f]*|:\d+`)

func gist(c result.Case) string { return placeInMemoryOrFile.ReplaceAllString(c.Message, "") }

func (s *suite) disagreement(c result.Case, all history) string {
	alone := historyOf(c, lifecycle.Head, s.of(record.TryChanged))
	inSuite := historyOf(c, lifecycle.Head, wholes(s.atHome(lifecycle.Head)))
	switch {
	case alone.alwaysPasses() && inSuite.alwaysFails():
		return c.Name + " passes alone, and in the whole suite it " + describe(all.failure.Outcome, all.failure.Message)
	case alone.alwaysFails() && inSuite.alwaysPasses():
		return c.Name + " passes in the whole suite, and alone it " + describe(all.failure.Outcome, all.failure.Message)
	case alone.wavers():
		all = alone
	}
	return fmt.Sprintf("%s: on HEAD %s %s", record.Determinism(max(all.passed, all.failed), all.runs()), c.Name, all)
}

// failingOwn returns the change's tests that have failed in every run on HEAD.
func (s *suite) failingOwn() (failing []result.Case) {
	for _, a := range s.of(record.TryChanged) {
		for _, c := range a.head.Cases {
			if c.Outcome.Failing() && s.reach(c) == record.Edited && !s.standing(c).base.alwaysFails() && !s.failsAsBefore(c) && historyOf(c, lifecycle.Head, s.atHome(lifecycle.Head)).alwaysFails() {
				failing = append(failing, c)
			}
		}
	}
	return failing
}

// askOfOwn runs the whole suite before a test that fails alone is held against the change.
func (s *suite) askOfOwn() []record.Question {
	if len(s.failingOwn()) > 0 && len(wholes(s.atHome(lifecycle.Head))) == 0 && len(s.of(record.TryWhole)) == 0 {
		return []record.Question{s.ask(record.TryWhole)}
	}
	return nil
}

// proving returns the change's tests that fail on BASE and pass on HEAD in every repeat.
func (s *suite) proving() (proving []result.Case) {
	repeats := s.of(record.TryChanged)
	if len(repeats) == 0 {
		return nil
	}
	for _, c := range repeats[0].head.Cases {
		touch := s.reach(c)
		passesOnBase := func(a attempt) bool { return !a.readControl(&tally{}, a.onBase(c), touch) }
		if touch != record.Untouched && historyOf(c, lifecycle.Head, repeats).alwaysPasses() && !slices.ContainsFunc(repeats, passesOnBase) {
			proving = append(proving, c)
		}
	}
	return proving
}

// maxChosen bounds the proving tests that are run by themselves.
const maxChosen = 200

// askOfProof runs the proving tests by themselves, to see what they execute.
func (s *suite) askOfProof() []record.Question {
	proving := s.proving()
	if len(proving) == 0 || len(s.failingOwn()) > 0 || s.runner.Vague || len(s.of(record.TryProving)) > 0 || len(s.of(record.TryChanged)[0].Ran) == 0 {
		return nil
	}
	// A test fails with its subtests, but its other subtests prove nothing.
	proving = s.withoutNamesakes(leaves(proving))
	var units []string
	var chosen [][]string
	for _, c := range proving {
		if titles := s.steadyTitles(c); len(chosen) < maxChosen && !slices.ContainsFunc(chosen, func(t []string) bool { return slices.Equal(t, titles) }) {
			units, chosen = append(units, c.Unit), append(chosen, titles)
		}
	}
	q := s.ask(record.TryProving, units...)
	q.Tests = chosen
	return []record.Question{q}
}

// withoutNamesakes keeps a runner, which chooses by title alone, from also running
// a test of another file that proves nothing. At worst one file's tests are left.
func (s *suite) withoutNamesakes(proving []result.Case) []result.Case {
	key := func(c result.Case) string { return fmt.Sprintf("%q", c.Titles) }
	proves, shared := map[string]bool{}, map[string]bool{}
	for _, c := range proving {
		proves[c.Unit+key(c)] = true
	}
	for _, c := range s.of(record.TryChanged)[0].head.Cases {
		shared[key(c)] = shared[key(c)] || !proves[c.Unit+key(c)]
	}
	if apart := slices.DeleteFunc(slices.Clone(proving), func(c result.Case) bool { return shared[key(c)] }); len(apart) > 0 {
		return apart
	}
	return slices.DeleteFunc(slices.Clone(proving), func(c result.Case) bool { return c.Unit != proving[0].Unit })
}

// steadyTitles spells a test so that a runner finds it again, with * for what may vary.
func (s *suite) steadyTitles(c result.Case) []string {
	seenTwice := historyOf(c, lifecycle.Head, s.atHome(lifecycle.Head)).runs()+historyOf(c, lifecycle.Base, s.of(record.TryChanged)).runs() > 1
	if seenTwice && !s.varies[c.Name] {
		return c.Titles
	}
	if declared := s.place(c).Titles; len(declared) == len(c.Titles) {
		return declared
	}
	titles := slices.Clone(c.Titles)
	for i := min(s.runner.FixedTitles, len(titles)); i < len(titles); i++ {
		titles[i] = "*"
	}
	return titles
}

// runsTheChange reports whether the suite's proving tests execute a changed statement.
// What importing their files runs counts only if the change has no other statement.
func (s *suite) runsTheChange() (runs bool, gap string) {
	withOthers := s.of(record.TryChanged)[0].Ran
	if s.runner.Vague || len(withOthers) == 0 {
		return len(withOthers) > 0, "" // its tests cannot be chosen, so those beside them count too
	}
	alone := s.of(record.TryProving)
	if len(alone) == 0 {
		return false, "the tests that fail on BASE were not run by themselves"
	}
	loading, testing := alone[0].Head[s.Step+record.LoadSuffix].Observation, alone[0].Head[s.Step].Observation
	if loading == nil || testing == nil || loading.Tests == nil || testing.Tests == nil || testing.Missing != "" {
		return false, "the tests that fail on BASE could not be run by themselves"
	}
	ran := testing.Tests.Ran
	// A test that needs those before it is judged with them.
	if slices.ContainsFunc(alone[0].head.Cases, func(c result.Case) bool { return c.Outcome.Failing() }) {
		ran = withOthers
	}
	onImport := func(node int) bool {
		_, loaded := slices.BinarySearch(loading.Tests.Ran, node)
		return loaded || s.Nodes[node].AtLoad
	}
	for node := range s.Nodes {
		if !onImport(node) {
			return slices.ContainsFunc(ran, func(node int) bool { return node < len(s.Nodes) && !onImport(node) }), ""
		}
	}
	return len(ran) > 0, ""
}

// checkControl doubts a failure on BASE that does not show what the change does.
func (study *Study) checkControl(base, head *tally) {
	if len(base.refuting) == 0 || len(head.refuting) > 0 || head.gap != "" {
		return
	}
	for _, u := range study.Unsupplied {
		if slices.ContainsFunc(study.Changed, func(f record.ChangedFile) bool { return holds(f.OldPath, u.Path) }) {
			head.doubt(record.Lacking, "the tests may fail on BASE only because Certus could not supply %s (%s)", u.Path, u.Why)
			return
		}
	}
	var names []string
	var gap string
	for _, s := range study.suites {
		proving := s.proving()
		if len(proving) == 0 {
			continue
		}
		runs, why := s.runsTheChange()
		if runs || len(study.Nodes) == 0 {
			return
		}
		names, gap = append(names, proving[0].Name), cmp.Or(gap, why)
	}
	switch {
	case gap != "":
		head.miss("%s", gap)
	case len(names) == 0:
		base.qualify(record.Unproving, "no test fails on BASE in every repeat")
	default:
		base.qualify(record.Unproving, "no proving test ran the change: "+names[0]+" fails on BASE and passes on HEAD, but executes no changed statement")
	}
}
