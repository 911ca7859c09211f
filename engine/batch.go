package engine

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"
)

// budgets holds the context of each claim's trials, from its first on.
type budgets struct {
	run     context.Context
	byClaim map[string]context.Context
	cancels []context.CancelFunc
}

func (p *proof) budgetOf(b *budgets, claim string) context.Context {
	if claim == "" {
		return b.run // a trial that only boots has no claim
	}
	if b.byClaim[claim] == nil {
		bounded, cancel := withBudget(b.run, "claim", p.policy.Budget.Claim)
		b.byClaim[claim], b.cancels = bounded, append(b.cancels, cancel)
	}
	return b.byClaim[claim]
}

func (b *budgets) close() {
	for _, cancel := range b.cancels {
		cancel()
	}
}

// performBatch performs the trials that lead the tasks, side by side as there is
// room. They are numbered and begun in order, and nothing is decided until all
// have ended, so the run reads the same whichever ends first.
func (p *proof) performBatch(b *budgets, stage Stage, so *progress, tasks []task) error {
	isOther := func(t task) bool { return t.trial == nil }
	size := slices.IndexFunc(tasks, isOther)
	switch {
	case len(so.run.Trials) == 0:
		size = 1 // It shows whether the change boots at all, and which services it does without.
	case size < 0:
		size = len(tasks)
	}
	var group errgroup.Group
	ranOut := make([]bool, size)
	for i, t := range tasks[:size] {
		var giveBack []func()
		for range t.trial.twins {
			giveBack = append(giveBack, p.seats.take())
		}
		budget := p.budgetOf(b, t.trial.claim.ID)
		later := slices.DeleteFunc(slices.Clone(tasks[i+1:]), isOther)
		staged, err := p.openTrial(t.trial, len(so.run.Trials)+1+i, len(later))
		group.Go(func() error {
			for _, leave := range giveBack {
				defer leave()
			}
			if err != nil {
				return err
			}
			for k := range staged.Twins {
				staged.Twins[k].Done = giveBack[k]
			}
			defer func() { ranOut[i] = budget.Err() != nil }()
			return stage.Perform(budget, staged)
		})
	}
	err := group.Wait()
	for i, t := range tasks[:size] {
		so.spent[t.trial.claim.ID] = so.spent[t.trial.claim.ID] || ranOut[i]
	}
	return err
}
