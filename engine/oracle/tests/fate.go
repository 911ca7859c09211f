package tests

import (
	"fmt"
	"regexp"
	"slices"

	"certus/engine/lang/result"
	"certus/engine/record"
	"certus/sandbox/lifecycle"
)

// fate is what a change did about an old test that fails on its code. With no
// field set, the test still holds, or another obligation answers for it.
type fate struct {
	// restated says that its new form fails on BASE, or follows a new interface.
	restated bool
	// removedWith is the name that it needed, which went with it.
	removedWith string
	// weakened says how the change hides the failure.
	weakened string
	// open is the experiment that would settle it, on this unit.
	open record.Experiment
	unit string
}

// breakage is how an old test fails on HEAD's code.
type breakage struct {
	// lacks is a name that it needs, and that HEAD no longer has.
	lacks string
	// checked says that it got as far as its own checks.
	checked bool
}

// lacksSomething matches how runtimes say that a name or a file is missing.
var lacksSomething = regexp.MustCompile(`\b(AttributeError|ImportError|NameError|ReferenceError|ENOENT)\b|NotFound|(?i:no such file)|is not (a function|a constructor|defined)|Cannot find (module|package)|does not exist`)

func (s *suite) fateOf(old result.Case) fate {
	now, original := historyOf(old, lifecycle.Head, s.atHome(lifecycle.Head)), s.originals.place(old)
	if now.failed > 0 {
		return fate{}
	}
	failure, pruned := across(old, lifecycle.Head, s.oldAttempts()).failure, s.of(record.TryOldPruned)
	var broke breakage
	// A file that does not load says nothing of each test in it.
	if failure.Outcome == result.Unloaded && !s.runner.Vague {
		switch alone := across(old, lifecycle.Head, pruned); {
		case len(pruned) == 0:
			return fate{weakened: "could not be tried apart from the rest of its file", open: record.TryOldPruned, unit: old.Unit}
		case alone.alwaysPasses():
			return fate{}
		case alone.failure.Outcome.Failing() && historyOf(old, lifecycle.Base, pruned).alwaysPasses():
			failure = alone.failure
		}
	}
	switch lacks := s.gone.In(failure.Message); {
	case failure.Outcome == result.Unloaded && s.gone[original.Needs]:
		broke.lacks = original.Needs
	case failure.Outcome != result.Unloaded && lacksSomething.MatchString(failure.Message):
		broke.lacks = lacks
	}
	broke.checked = failure.Outcome == result.Failed && broke.lacks == ""

	forms := s.newForms(old, original)
	switch {
	case len(forms) == 0 && broke.lacks != "":
		return fate{removedWith: broke.lacks}
	case broke.checked && original.Dropped > 0 && s.brokenRows[s.family(old, original)] > original.Restated:
		return fate{weakened: "its row is removed, or given other inputs"}
	case len(forms) == 0:
		return s.withNoForm(old, original)
	case !broke.checked && s.place(old).Touch == record.Untouched && now.passed > 0 && (failure.Outcome == result.Unloaded || broke.lacks != ""):
		return fate{} // only what stands around it needed the old interface
	case broke.lacks != "":
		return fate{restated: true}
	}
	return s.withForms(forms, broke.checked)
}

// wasPruned reports whether a test was taken out of its file, for needing a missing name.
func wasPruned(c result.Case, home *result.Set) bool {
	return home.Outcome(c.Name) == result.Absent && home.Unit(c.Unit).Outcome == result.Loaded
}

func (s *suite) withNoForm(old result.Case, original placement) fate {
	onHead := s.atHome(lifecycle.Head)
	skips := func(a attempt) bool { return a.head.Outcome(old.Name) == result.Skipped }
	runsItsFile := func(a attempt) bool { return a.whole || a.head.Unit(old.Unit).Outcome != result.Absent }
	removesItsFile := func(f record.ChangedFile) bool { return f.OldPath == original.path && f.Path != original.path }
	switch {
	case slices.ContainsFunc(onHead, skips):
		return fate{weakened: "is skipped"}
	case !slices.ContainsFunc(onHead, runsItsFile) && !slices.ContainsFunc(s.Changed, removesItsFile):
		return fate{weakened: "is no longer run", open: record.TryNewForms, unit: old.Unit}
	}
	return fate{weakened: "is removed, renamed or no longer run"}
}

// withForms asks that a new form of a broken test fail on BASE. If the old form
// got as far as its checks, the new one must fail by itself, and not for a neighbour or a hook.
func (s *suite) withForms(forms []result.Case, checked bool) fate {
	f := fate{weakened: "is rewritten so that it passes with and without the change"}
	whole, pruned := s.of(record.TryChanged, record.TryNewForms), s.of(record.TryNewPruned)
	for _, form := range forms {
		onBase, alone := across(form, lifecycle.Base, whole), across(form, lifecycle.Base, pruned)
		failsAlone := alone.failure.Outcome == result.Failed && historyOf(form, lifecycle.Head, pruned).alwaysPasses()
		needsNewName := len(pruned) > 0 && (wasPruned(form, pruned[0].head) || alone.failure.Outcome == result.Unloaded && s.place(form).Needs != "")
		switch {
		case onBase.runs() == 0:
			f = fate{weakened: "is rewritten, and its new form did not run on BASE", open: record.TryNewForms, unit: form.Unit}
		case !onBase.alwaysFails(), alone.passed > 0:
		case onBase.failure.Outcome == result.Failed, !checked && onBase.failure.Cause != result.Transplant, failsAlone, needsNewName:
			return fate{restated: true}
		default:
			f = fate{weakened: "is rewritten, and its new form cannot start on BASE, so nothing shows that it states a new behaviour"}
			if onBase.failure.Outcome == result.Unloaded && !s.runner.Vague {
				f.open, f.unit = record.TryNewPruned, form.Unit
			}
		}
	}
	return f
}

// byPosition matches the name of a row that only its index tells from the others.
var byPosition = regexp.MustCompile(`\d+\W?$`)

// maxForms bounds the rows that are tried as the new form of one.
const maxForms = 50

// newForms returns HEAD's passing tests that stand in an old one's place: itself,
// the rows of its table if one has a new answer, or the test under another name.
func (s *suite) newForms(old result.Case, original placement) (forms []result.Case) {
	itself, passes := s.passingOnHead[old.Name]
	if passes {
		forms = append(forms, itself)
	}
	mayHaveMoved := original.Restated > 0 && (!passes || byPosition.MatchString(old.Name))
	if mayHaveMoved || s.varies[old.Name] && !passes {
		forms = append(forms, s.kin[s.family(old, original)]...)
	}
	if !passes && original.Becomes != nil {
		forms = append(forms, s.kin[fmt.Sprint(original.Becomes)]...)
	}
	return forms
}

// indexForms notes HEAD's passing tests by their name, their family and their
// declaration. Of a large family it keeps some, those that fail on BASE first.
func (s *suite) indexForms() {
	s.passingOnHead, s.kin = map[string]result.Case{}, map[string][]result.Case{}
	controls := s.of(record.TryChanged, record.TryNewForms)
	var failing, passing []result.Case
	for _, a := range s.atHome(lifecycle.Head) {
		for _, c := range a.head.Cases {
			if _, seen := s.passingOnHead[c.Name]; seen || c.Outcome != result.Passed {
				continue
			}
			if s.passingOnHead[c.Name] = c; len(s.byUnit[c.Unit]) > 0 && across(c, lifecycle.Base, controls).alwaysFails() {
				failing = append(failing, c)
			} else if len(s.byUnit[c.Unit]) > 0 {
				passing = append(passing, c)
			}
		}
	}
	for _, c := range append(failing, passing...) {
		for _, key := range []string{s.family(c, s.place(c)), fmt.Sprint(s.place(c).Titles)} {
			if len(s.kin[key]) < maxForms {
				s.kin[key] = append(s.kin[key], c)
			}
		}
	}
}
