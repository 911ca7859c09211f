package tests

import (
	"maps"
	"slices"

	"certus/engine/lang"
	"certus/engine/lang/result"
	"certus/engine/record"
)

// readsWhole notes a report that is not the whole story, and is false if HEAD's is not.
func (p pair) readsWhole(base, head *tally) bool {
	if p.base.Gap != "" {
		base.miss("%s", p.base.Gap)
	}
	if p.head.Gap != "" {
		head.miss("%s", p.head.Gap)
		base.miss("HEAD's report is needed to tell which tests to read")
	}
	return p.head.Gap == ""
}

// readChangedUnits reads the changed files that did not load or did not finish on HEAD.
func (p pair) readChangedUnits(base, head *tally) {
	if state := p.head.Units[result.Everything]; state.Outcome == result.Crashed {
		head.miss("the suite %s", describe(result.Crashed, state.Message))
	}
	for _, unit := range slices.Sorted(maps.Keys(p.byUnit)) {
		before, after := p.base.Unit(unit), p.head.Unit(unit)
		switch {
		case !slices.ContainsFunc(p.byUnit[unit], record.TestFileChange.Touched):
		case after.Outcome == result.Crashed:
			head.miss("%s %s", p.label(unit), describe(result.Crashed, after.Message))
		case after.Outcome != result.Unloaded:
		case p.base.Gap == "" && (before.Outcome == result.Loaded || before.Outcome == result.Crashed):
			head.refute(p.label(unit), result.Unloaded, after.Message)
			base.miss("its tests did not run on HEAD")
		default:
			head.miss("%s loads on neither twin: %s", p.label(unit), after.Message)
			base.miss("%s loads on neither twin: %s", p.label(unit), before.Message)
		}
	}
}

// readControl counts what BASE made of one of the change's tests, and reports whether that refutes.
func (p pair) readControl(base *tally, before result.Case, touch record.Touch) bool {
	switch {
	case p.base.Gap != "":
	case before.Outcome == result.Passed, before.Outcome == result.Wavered:
		base.passed = append(base.passed, before.Name)
	case before.Outcome == result.Crashed:
		base.miss("%s %s", p.label(before.Unit), describe(result.Crashed, before.Message))
	case before.Outcome != result.Failed && before.Outcome != result.Unstarted && before.Outcome != result.Unloaded:
	case before.Outcome != result.Failed && touch != record.Edited:
		// A new import or fixture stops old tests too, and says nothing about them.
		base.old++
	case before.Cause == result.Transplant && p.place(before).Needs == "":
		base.miss("%s cannot be built on BASE, though it names nothing that the change adds: %s", before.Name, before.Message)
	default:
		base.refute(before.Name, before.Outcome, before.Message)
		base.indirect = base.indirect || before.Outcome != result.Failed
		return true
	}
	return false
}

// onBase returns what became of HEAD's test on BASE, or of its unit if it did not run.
func (p pair) onBase(c result.Case) result.Case {
	before := result.Case{Name: c.Name, Unit: c.Unit, Titles: c.Titles}
	state := p.base.Unit(c.Unit)
	if i, ok := p.base.ByName[c.Name]; ok && (p.base.Cases[i].Outcome != result.Skipped || state.Outcome != result.Unloaded) {
		return p.base.Cases[i]
	}
	if state.Outcome == result.Unloaded || state.Outcome == result.Crashed {
		before.Outcome, before.Message, before.Cause = state.Outcome, state.Message, state.Cause
	} else if stand, ok := p.standIn(c.Unit); ok {
		before.Outcome, before.Message = result.Unloaded, stand.Message
	}
	return before
}

// standIn finds the failing test, unknown to HEAD, by which JUnit XML reports
// that a file did not load on BASE.
func (p pair) standIn(unit string) (result.Case, bool) {
	if p.runner.Vague {
		for _, c := range p.base.Cases {
			if c.Outcome.Failing() && p.head.Outcome(c.Name) == result.Absent && (c.Unit == unit || lang.ContainsWord(c.Name, lang.Stem(unit))) {
				return c, true
			}
		}
	}
	return result.Case{}, false
}

// label names a unit for a reader.
func (p pair) label(unit string) string {
	switch {
	case unit == result.Everything:
		return "the suite"
	case p.runner.ByFolder && unit == ".":
		return "the root package"
	case p.runner.ByFolder:
		return "package " + unit
	}
	return unit
}
