package engine

import (
	"context"
	"maps"
	"slices"

	"certus/config"
	"certus/engine/ledger"
	"certus/engine/record"
	"certus/engine/search"
	"certus/engine/verdict"
	"certus/sandbox/lifecycle"
)

// search looks for a difference between the twins, if the change claims nothing.
// It comes after the schedule, and decides each of its trials from the last.
func (p *proof) search(ctx context.Context, l lab) error {
	run := p.broker.Run()
	// A search that is turned off is worth recording only where that holds the change.
	if p.policy.Budget.Inputs == 0 && !p.policy.Preserves() || !verdict.WorthSearching(run) {
		return nil
	}
	found, err := search.Run(l.budgets.run, l, p.searchSubject(l.so))
	if err != nil {
		return err
	}
	p.broker.Append(record.Entry{Search: &found})
	return ctx.Err()
}

func (p *proof) searchSubject(so *progress) search.Subject {
	return search.Subject{Diff: p.diff, Env: p.env, Policy: p.policy, Run: so.run, Claims: so.claims}
}

// lab performs a search's trials on the run's stage.
type lab struct {
	*ledger.Broker
	proof   *proof
	budgets *budgets
	stage   Stage
	so      *progress
}

// Try implements search.Lab. Its trials have the run's budget.
func (l lab) Try(_ context.Context, e search.Experiment) (*record.Trial, error) {
	// With no ID, the trial is no repeat of any claim.
	c := record.Claim{Plan: e.Plan, Inputs: map[string]record.Blob{}}
	if slices.ContainsFunc(e.Plan, func(step config.Step) bool { return step.Tests != nil }) {
		c.Overlay, c.Settings = l.proof.planInput().HeadsTests()
	}
	for _, name := range slices.Sorted(maps.Keys(e.Files)) {
		c.Inputs[name] = l.Put(record.Scope{}, name, "text/plain", e.Files[name])
	}
	base, head := l.proof.diff.Base.Commit, l.proof.diff.Head.Commit
	t := &trial{claim: c, repeat: 1, search: e.Stage, equip: func(staged *Trial) {
		staged.Ready = !e.Fresh
		for i := range staged.Twins {
			staged.Twins[i].Kit, staged.Twins[i].Switches = e.Kit, e.Switches
		}
	}}
	for _, side := range e.Sides {
		if side == lifecycle.Base {
			t.twins = append(t.twins, checkout{side: side, tree: base, overlayFrom: head})
		} else {
			t.twins = append(t.twins, checkout{side: side, tree: head, overlayFrom: head})
		}
	}
	l.so.run = l.Run()
	if err := l.proof.performBatch(l.budgets, l.stage, l.so, []task{{trial: t}}); err != nil {
		return nil, err
	}
	if err := l.Err(); err != nil {
		return nil, err
	}
	trials := l.Run().Trials
	return trials[len(trials)-1], nil
}
