package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"certus/app/scaffold"
	"certus/config"
	"certus/engine"
	"certus/engine/change"
)

// defaultLast is how many commits a backtest proves when it is told nothing.
const defaultLast = 10

type backtestCommand struct {
	Commits []string `arg:"" optional:"" name:"commit" help:"Prove these commits, in place of the last ones."`
	Last    *int     `placeholder:"N" help:"Prove the last N first-parent commits (10 by default)."`
	Head    string   `default:"HEAD" placeholder:"REV" help:"Count back from this commit."`
	Draft   string   `enum:",oci,debian" default:"" placeholder:"IMAGE" help:"Draft each commit's env.yaml from its own files, as init --image oci or debian would."`
	JSON    bool     `help:"Print the verdicts and totals as JSON."`
	changeFlags
	engineFlags
}

func (c *backtestCommand) Validate() error {
	switch {
	case c.Last != nil && len(c.Commits) > 0:
		return errors.New("give --last or name commits, not both")
	case c.Draft != "" && c.Env != "":
		return errors.New("give --draft or --env, not both")
	case c.Last != nil && *c.Last < 1:
		return fmt.Errorf("--last must be at least 1, not %d", *c.Last)
	}
	return nil
}

// Run exits 0 whatever the verdicts are: they are the answer, not a fault.
func (c *backtestCommand) Run(ctx context.Context, term terminal) error {
	req, err := c.request()
	if err != nil {
		return err
	}
	repo, err := change.Open(ctx, req.Dir)
	if err != nil {
		return err
	}
	defer repo.Close()
	commits, err := c.commits(ctx, repo)
	if err != nil {
		return err
	}
	present, err := c.presentEnv(ctx, repo, req)
	if err != nil {
		return err
	}

	var found backtestResult
	drafting := scaffold.Options{Debian: c.Draft == "debian"}
	for i, commit := range commits {
		if !c.Quiet {
			rowf(term.err, "commit %d of %d: %.10s %s", i+1, len(commits), commit.SHA, commit.Subject)
		}
		if c.Draft != "" && len(commit.Parents) > 0 {
			if req.Env, err = draftAt(ctx, repo, commit.SHA, drafting); err != nil {
				return fmt.Errorf("commit %.10s: %w", commit.SHA, err)
			}
		}
		outcome, err := c.proveCommit(ctx, term, req, commit, present)
		if err != nil {
			return fmt.Errorf("commit %.10s: %w", commit.SHA, err)
		}
		if found.add(outcome); !c.JSON {
			outcome.print(term.out)
		}
	}
	if c.JSON {
		return writeJSON(term.out, found)
	}
	found.Totals.print(term.out)
	found.printHeld(term.out)
	return nil
}

// commits reads them all first, so that a misspelt name costs no run.
func (c *backtestCommand) commits(ctx context.Context, repo *change.Repo) (commits []change.Commit, err error) {
	names := c.Commits
	if len(names) == 0 {
		last := defaultLast
		if c.Last != nil {
			last = *c.Last
		}
		if names, err = repo.FirstParents(ctx, c.Head, last); err != nil {
			return nil, err
		}
	}
	for _, name := range names {
		commit, err := repo.Commit(ctx, name)
		if err != nil {
			return nil, err
		}
		commits = append(commits, commit)
	}
	return commits, nil
}

// presentEnv returns today's env.yaml, committed or not, for the commits that
// came before it, or nil. A mistake in it is reported once, not as every commit's verdict.
func (c *backtestCommand) presentEnv(ctx context.Context, repo *change.Repo, req engine.Request) ([]byte, error) {
	text, name := req.Env, req.EnvName
	if text == nil {
		root, err := os.OpenRoot(req.Dir) // so that a link cannot lead out of the repository
		if err != nil {
			return nil, err
		}
		defer root.Close()
		name = config.EnvPath
		if text, err = root.ReadFile(name); errors.Is(err, fs.ErrNotExist) {
			var tree *change.Tree
			if tree, err = repo.Tree(ctx, c.Head); err == nil {
				text, err = tree.Read(name)
			}
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
	}
	_, err := config.ParseEnv(name, text)
	return text, err
}

func draftAt(ctx context.Context, repo *change.Repo, commit string, options scaffold.Options) ([]byte, error) {
	tree, err := repo.Tree(ctx, commit)
	if err != nil {
		return nil, err
	}
	options.OneCommit = true
	draft, err := scaffold.Draft(ctx, scaffold.Of(tree.Paths(), tree.Read), options)
	if err != nil {
		return nil, err
	}
	return draft.Text, nil
}

func (c *backtestCommand) proveCommit(ctx context.Context, term terminal, req engine.Request, commit change.Commit, present []byte) (backtestCommit, error) {
	outcome := backtestCommit{Commit: commit.SHA, Subject: commit.Subject, Status: backtestSkipped}
	if len(commit.Parents) == 0 {
		outcome.Reason = "it has no parent in this clone"
		return outcome, nil
	}
	req.Target, req.Base, req.Head = commit.Parents[0], commit.Parents[0], commit.SHA
	result, err := c.prove(ctx, term, req)
	if errors.Is(err, engine.ErrNoEnv) && present != nil {
		req.Env = present
		result, err = c.prove(ctx, term, req)
	}
	switch {
	case errors.Is(err, engine.ErrNoEnv):
		return outcome, fmt.Errorf("there is no %s; run `certus init`, or pass --env or --draft", config.EnvPath)
	case errors.Is(err, engine.ErrSkipped), errors.Is(err, change.ErrTooLarge):
		outcome.Reason = err.Error()
	case err != nil:
		return outcome, err
	default:
		outcome.Status, outcome.Reason, outcome.Verdict = result.Verdict.Status, result.Verdict.Headline, &result.Verdict
	}
	return outcome, nil
}
