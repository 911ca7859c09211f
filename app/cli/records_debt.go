package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"certus/engine/change"
	"certus/engine/record"
	"certus/engine/verdict"
	"certus/engine/verdict/debt"
)

type debtCommand struct {
	Base   string `help:"List a local repository's debt, as merged into this branch." placeholder:"REV" xor:"source"`
	Repo   string `help:"The local repository, with --base." default:"." placeholder:"DIR"`
	Config string `help:"List the debt of the server that this file configures." type:"existingfile" placeholder:"FILE" xor:"source"`
	JSON   bool   `help:"Print JSON: each repository's items, by its name."`
}

func (c *debtCommand) Run(ctx context.Context, term terminal) error {
	owing, err := c.load(ctx)
	if err != nil {
		return err
	}
	maps.DeleteFunc(owing, func(_ string, items []record.Debt) bool { return len(items) == 0 })
	switch {
	case c.JSON:
		return writeJSON(term.out, owing)
	case len(owing) > 0:
		printDebt(term.out, owing, time.Now())
	case c.Base == "":
		fmt.Fprintln(term.out, "No server has recorded open debt here. For a local repository, use --base BRANCH.")
	default:
		fmt.Fprintln(term.out, "No open debt.")
	}
	return nil
}

func (c *debtCommand) load(ctx context.Context) (map[string][]record.Debt, error) {
	if c.Base == "" && c.Repo != "." {
		return nil, errors.New("--repo needs --base, the branch that changes merge into")
	}
	if c.Base == "" {
		return serverDebt(ctx, c.Config)
	}
	dir, err := filepath.Abs(c.Repo)
	if err != nil {
		return nil, err
	}
	items, err := localDebt(ctx, dir, c.Base)
	return map[string][]record.Debt{dir: items}, err
}

func printDebt(w io.Writer, open map[string][]record.Debt, now time.Time) {
	table := newTable(w)
	defer table.Flush()
	for _, repository := range slices.Sorted(maps.Keys(open)) {
		row(table, repository)
		row(table, "  FEATURE", "AGE", "WAITS FOR", "RUN", "STATEMENT")
		for _, d := range open[repository] {
			row(table, "  "+d.Feature, verdict.Span(now.Sub(d.Since)), cmp.Or(string(d.Frontier), "a proof"), d.Run, d.Statement)
			row(table, "", "", "", "", "("+d.Reason+")")
		}
	}
}

// localDebt returns a local repository's open debt. With no forge to announce
// merges, a stored run counts as merged once its HEAD is part of the target.
func localDebt(ctx context.Context, dir, target string) ([]record.Debt, error) {
	folder, err := openLedger()
	if err != nil {
		return nil, err
	}
	runs, err := folder.Owing()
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
