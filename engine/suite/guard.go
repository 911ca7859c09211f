package suite

import (
	"maps"
	"slices"

	"certus/config"
	"certus/engine/record"
)

// readGuard reads whether what passed on BASE still passes. A test that fails on
// both twins counts for neither.
func (p pair) readGuard(base, head *tally, role record.TestRole) {
	failingOnBase, vanished := map[string]bool{}, map[string]string{}
	for _, c := range p.base.cases {
		failingOnBase[c.unit] = failingOnBase[c.unit] || c.result.failing()
		if c.result != passed || role == record.NeighbourTests && p.place(c).touch != record.Untouched {
			continue
		}
		base.passed = append(base.passed, c.name)
		switch i, ran := p.head.byName[c.name]; {
		case !ran:
			vanished[c.unit] = c.name
		case p.head.cases[i].result.failing():
			head.refute(c.name, p.head.cases[i].result, p.head.cases[i].message)
		case p.head.cases[i].result == passed:
			head.passed = append(head.passed, c.name)
		}
	}
	for _, unit := range slices.Sorted(maps.Keys(p.base.units)) {
		switch before, after := p.base.units[unit], p.head.unit(unit); {
		case before.result == unloaded:
		case after.result == unloaded:
			head.refute(p.label(unit), unloaded, after.message)
		case after.result == crashed && (before.result == loaded || vanished[unit] != ""):
			head.miss("%s %s", p.label(unit), describe(crashed, after.message))
		}
	}
	// A failing test that BASE never had may come from a shared base class, a
	// fixture or a data file, or be how JUnit XML says that a file did not load.
	for _, c := range p.head.cases {
		switch {
		case !c.result.failing() || p.base.result(c.name) != absent || stronger(p.place(c).touch, record.Affected) != record.Affected:
		case p.base.gap == "" && p.base.units[c.unit].result == loaded && !failingOnBase[c.unit]:
			head.refute(c.name, c.result, c.message)
		case p.Runner == config.JUnit && len(vanished) > 0:
			head.miss("%s fails, and tests that passed on BASE did not run", c.name)
		}
	}
	if p.rules >= strictRules && role == record.AllTests && p.base.gap == "" && p.Runner != config.JUnit {
		p.readStrays(head)
	}

	// A test seen to pass and then to fail is a regression whatever else went wrong.
	if p.base.gap != "" && len(head.refuting) == 0 {
		base.miss("%s", p.base.gap)
	}
	if len(base.passed) == 0 && len(head.refuting) > 0 {
		base.passed = append(base.passed, "loading the tests")
	}
	if p.head.gap != "" {
		head.miss("%s", p.head.gap)
	}
	if len(base.passed) == 0 && len(p.Files) == 0 {
		base.miss("no test passes")
	}
	if len(head.passed) == 0 && len(base.passed) > 0 && len(vanished) > 0 && p.head.gap == "" {
		head.miss("none of the tests that pass on BASE ran")
	}
}

// readStrays reads the files that the runner found only on HEAD and that `match`
// leaves out, such as modules with doctests. Nothing else would read them.
func (p pair) readStrays(head *tally) {
	stray := func(unit string) bool {
		return unit != everything && p.base.unit(unit).result == absent && len(p.byUnit[unit]) == 0
	}
	for _, c := range p.head.cases {
		if c.result.failing() && stray(c.unit) {
			head.miss("%s fails, and BASE does not have it", c.name)
		}
	}
	for _, unit := range slices.Sorted(maps.Keys(p.head.units)) {
		if state := p.head.units[unit]; state.result != loaded && stray(unit) {
			head.miss("%s, which BASE does not have, %s", p.label(unit), describe(state.result, state.message))
		}
	}
}
