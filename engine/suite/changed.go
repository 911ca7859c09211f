package suite

import (
	"maps"
	"slices"

	"certus/config"
	"certus/engine/record"
)

// readChanged reads the tests that the change adds or edits.
func (p pair) readChanged(base, head *tally, unguarded bool) {
	if p.base.gap != "" {
		base.miss("%s", p.base.gap)
	}
	if p.head.gap != "" {
		head.miss("%s", p.head.gap)
		base.miss("HEAD's report is needed to tell which tests to read")
		return
	}
	p.readChangedUnits(base, head)

	// doubt is an old test that fails on both twins after its helpers changed.
	doubt, edited := "", false
	for _, c := range p.head.cases {
		touch, before := p.place(c).touch, p.onBase(c)
		switch {
		case c.result == skipped:
		case c.result == passed && touch != record.Untouched:
			head.passed = append(head.passed, c.name)
			edited = p.readControl(base, before, touch) && touch == record.Edited || edited
		case c.result == passed:
		case touch == record.Edited && before.result != passed && len(p.head.idle) > 0:
			head.miss("%s fails, and may need the service %s, which starts on neither twin", c.name, p.head.idle[0])
		case touch == record.Edited, touch != record.Untouched && before.result == passed:
			head.refute(c.name, c.result, c.message)
			p.readControl(base, before, touch)
		case touch == record.Unplaced:
			head.miss("%s fails, and Certus cannot tell whether the change edits it", c.name)
		case unguarded && before.result != passed && !before.result.failing():
			head.miss("%s fails, and did not run on BASE; with `guards: all` Certus would know whether it passed before", c.name)
		case touch == record.Affected && doubt == "":
			doubt = c.name
		}
	}
	// BASE's own tests, where they run, show whether it passed before the change.
	if doubt != "" && (unguarded || !edited) && (len(base.refuting) > 0 || len(head.passed) == 0) {
		head.miss("%s fails on both twins, and the change edits what it uses", doubt)
	}
}

// readChangedUnits reads the changed files that did not load or did not finish on HEAD.
func (p pair) readChangedUnits(base, head *tally) {
	if state := p.head.units[everything]; state.result == crashed {
		head.miss("the suite %s", describe(crashed, state.message))
	}
	for _, unit := range slices.Sorted(maps.Keys(p.byUnit)) {
		before, after := p.base.unit(unit), p.head.unit(unit)
		switch {
		case !slices.ContainsFunc(p.byUnit[unit], touched):
		case after.result == crashed:
			head.miss("%s %s", p.label(unit), describe(crashed, after.message))
		case after.result != unloaded:
		case p.base.gap == "" && (before.result == loaded || before.result == crashed):
			head.refute(p.label(unit), unloaded, after.message)
			base.miss("its tests did not run on HEAD")
		default:
			head.miss("%s loads on neither twin: %s", p.label(unit), after.message)
			base.miss("%s loads on neither twin: %s", p.label(unit), before.message)
		}
	}
}

// readControl counts what BASE made of one of the change's tests, and reports whether that refutes.
func (p pair) readControl(base *tally, before testCase, touch record.Touch) bool {
	switch {
	case p.base.gap != "":
	case before.result == passed:
		base.passed = append(base.passed, before.name)
	case before.result == crashed:
		base.miss("%s %s", p.label(before.unit), describe(crashed, before.message))
	case before.result != failed && before.result != unstarted && before.result != unloaded:
	case before.result != failed && touch != record.Edited:
		// A new import or fixture stops old tests too, and says nothing about them.
		base.old++
	default:
		base.refute(before.name, before.result, before.message)
		base.indirect = base.indirect || before.result != failed
		return true
	}
	return false
}

// onBase returns what became of HEAD's test on BASE, or of its unit if it did not run.
func (p pair) onBase(c testCase) testCase {
	before := testCase{name: c.name, unit: c.unit}
	state := p.base.unit(c.unit)
	if i, ok := p.base.byName[c.name]; ok && (p.base.cases[i].result != skipped || state.result != unloaded) {
		return p.base.cases[i]
	}
	if state.result == unloaded || state.result == crashed {
		before.result, before.message = state.result, state.message
	} else if stand, ok := p.standIn(c.unit); ok {
		before.result, before.message = unloaded, stand.message
	}
	return before
}

// standIn finds the failing test, unknown to HEAD, by which JUnit XML reports
// that a file did not load on BASE.
func (p pair) standIn(unit string) (testCase, bool) {
	if p.Runner == config.JUnit {
		for _, c := range p.base.cases {
			if c.result.failing() && p.head.result(c.name) == absent && (c.unit == unit || containsWord(c.name, stem(unit))) {
				return c, true
			}
		}
	}
	return testCase{}, false
}

// label names a unit for a reader.
func (p pair) label(unit string) string {
	switch {
	case unit == everything:
		return "the suite"
	case p.Runner == config.GoTest && unit == ".":
		return "the root package"
	case p.Runner == config.GoTest:
		return "package " + unit
	}
	return unit
}
