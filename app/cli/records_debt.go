package cli

import (
	"context"
	"errors"
	"slices"

	"certus/engine/change"
	"certus/engine/debt"
	"certus/engine/record"
)

// localDebt returns a local repository's open debt. With no forge to announce
// merges, a stored run counts as merged once its HEAD is part of the target.
func localDebt(ctx context.Context, dir, target string) ([]record.Debt, error) {
	store, err := openLedger()
	if err != nil {
		return nil, err
	}
	runs, err := store.List()
	if err != nil {
		return nil, err
	}
	repo, err := change.Open(ctx, dir)
	if err != nil {
		return nil, err
	}
	defer repo.Close()
	if target, err = repo.Resolve(ctx, target); err != nil {
		return nil, err
	}
	var open, paid []record.Debt
	for _, run := range slices.Backward(runs) {
		if run.Verdict == nil || len(run.Verdict.Debt)+len(run.Verdict.Paid) == 0 {
			continue
		}
		if merged, err := isAncestor(ctx, repo, run.Header.Head, target); err != nil {
			return nil, err
		} else if merged {
			open = debt.Settle(open, &record.Run{Header: run.Header}, *run.Verdict, run.Header.Started)
			paid = append(paid, run.Verdict.Paid...)
		}
	}
	// Running an old change again does not bring back what has since been paid.
	return slices.DeleteFunc(open, func(d record.Debt) bool {
		return slices.ContainsFunc(paid, func(p record.Debt) bool { return p.Same(d) && p.Base == d.Base })
	}), nil
}

func isAncestor(ctx context.Context, repo *change.Repo, commit, of string) (bool, error) {
	base := ""
	commit, err := repo.Resolve(ctx, commit)
	if err == nil {
		base, err = repo.MergeBase(ctx, commit, of)
	}
	if errors.Is(err, change.ErrUnknownRevision) || errors.Is(err, change.ErrNoMergeBase) {
		return false, nil
	}
	return base == commit, err
}
