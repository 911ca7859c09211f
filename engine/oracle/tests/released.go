package tests

import (
	"certus/engine/lang/result"
	"certus/engine/record"
)

// Runs that were stored before the rules of record.ByExperiment are read as they
// were then, one trial at a time, so that they keep their verdicts. Change nothing here.

// ReadAsReleased reads an obligation whose Tests is set, on both twins of one trial.
func ReadAsReleased(ob record.Obligation, t *record.Trial, blobs record.Blobs) (base, head record.Reading) {
	var onBase, onHead tally
	for _, sel := range ob.Tests.Suites {
		p := readPair(sel, ob.Tests.Rules, t, blobs)
		if ob.Tests.Role == record.ChangedTests {
			p.readChanged(&onBase, &onHead, ob.Tests.Unguarded)
		} else {
			p.readGuard(&onBase, &onHead, ob.Tests.Role)
		}
		onBase.cite(t.Base.Steps[sel.Step])
		onHead.cite(t.Head.Steps[sel.Step])
	}
	return onBase.reading(ob.ID), onHead.reading(ob.ID)
}

// readChanged reads the tests that the change adds or edits.
func (p pair) readChanged(base, head *tally, unguarded bool) {
	if !p.readsWhole(base, head) {
		return
	}
	p.readChangedUnits(base, head)

	// doubt is an old test that fails on both twins after its helpers changed.
	doubt, edited := "", false
	for _, c := range p.head.Cases {
		touch, before := p.place(c).Touch, p.onBase(c)
		switch {
		case c.Outcome == result.Skipped:
		case c.Outcome == result.Passed && touch != record.Untouched:
			head.passed = append(head.passed, c.Name)
			edited = p.readControl(base, before, touch) && touch == record.Edited || edited
		case c.Outcome == result.Passed:
		case touch == record.Edited && before.Outcome != result.Passed && len(p.idle) > 0:
			head.miss("%s fails, and may need the service %s, which starts on neither twin", c.Name, p.idle[0])
		case touch == record.Edited, touch != record.Untouched && before.Outcome == result.Passed:
			head.refute(c.Name, c.Outcome, c.Message)
			p.readControl(base, before, touch)
		case touch == record.Unplaced:
			head.miss("%s fails, and Certus cannot tell whether the change edits it", c.Name)
		case unguarded && before.Outcome != result.Passed && !before.Outcome.Failing():
			head.miss("%s fails, and did not run on BASE; with `guards: all` Certus would know whether it passed before", c.Name)
		case touch == record.Affected && doubt == "":
			doubt = c.Name
		}
	}
	// BASE's own tests, where they run, show whether it passed before the change.
	if doubt != "" && (unguarded || !edited) && (len(base.refuting) > 0 || len(head.passed) == 0) {
		head.miss("%s fails on both twins, and the change edits what it uses", doubt)
	}
}
