package engine

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"certus/config"
	"certus/engine/change"
	"certus/engine/drive/coverage"
	"certus/engine/findings/review"
	"certus/engine/findings/twindiff"
	"certus/engine/ledger"
	"certus/engine/ledger/redact"
	"certus/engine/oracle/tests"
	"certus/engine/plan"
	"certus/engine/record"
	"certus/engine/verdict"
	"certus/sandbox/lifecycle"
	"certus/sandbox/world"
)

// proof is one run while it is going.
type proof struct {
	*Engine
	*subject
	req    Request
	broker *ledger.Broker
	world  *world.World
	kit    coverage.Meter

	// idle names the optional services that neither twin could start.
	idle      []string
	trials    int
	driven    bool
	timings   record.Timings
	teardowns sync.WaitGroup
}

// Prove runs a change to its verdict. An error means that there is no verdict,
// and leaves no run behind; trouble with the guests is a verdict, not an error.
func (e *Engine) Prove(ctx context.Context, req Request) (*Result, error) {
	start := time.Now()
	repo, err := change.Open(ctx, req.Dir)
	if err != nil {
		return nil, err
	}
	defer repo.Close()
	req.Repository = cmp.Or(req.Repository, req.Dir)
	p := &proof{Engine: e, req: req}
	if p.subject, err = loadSubject(ctx, repo, req); err != nil {
		return nil, err
	}
	if err := p.open(ctx, start); err != nil {
		return nil, err
	}
	defer p.broker.Abort()

	// Static review needs no guest, so every verdict has it.
	var reviewed []record.Finding
	var reviewing sync.WaitGroup
	reviewing.Go(func() { reviewed = review.Review(p.diff) })
	err = p.run(ctx)
	reviewing.Wait()
	if err := cmp.Or(ctx.Err(), err); err != nil {
		return nil, err
	}
	p.report(reviewed)
	p.report(tests.Findings(p.broker.Run(), p.broker))
	p.report(twindiff.Findings(p.broker.Run(), p.broker))

	p.timings.TotalMS = time.Since(start).Milliseconds()
	v, err := p.broker.Seal(p.timings, func(run *record.Run) record.Verdict { return verdict.Judge(run, req.Rulings) })
	if err != nil {
		return nil, err
	}
	return &Result{Run: p.broker.Run(), Verdict: v}, nil
}

// open starts the ledger with what is being proved.
func (p *proof) open(ctx context.Context, start time.Time) (err error) {
	pr := p.req.PullRequest
	if pr.Number == 0 && pr.Title == "" {
		commit, err := p.repo.Commit(ctx, p.diff.Head.Commit)
		if err != nil {
			return err
		}
		pr.Title, pr.Body, pr.Author = commit.Subject, commit.Body, cmp.Or(pr.Author, commit.Author)
		p.req.PullRequest = pr
	}
	isolation, _ := p.provider.Isolation() // Its absence blocks the run later, with a record.
	env := redact.New(p.req.Secrets).Bytes(p.envText)
	p.broker, err = p.store.Create(record.Header{
		Run: p.req.RunID, Version: p.version, Started: start, Repository: p.req.Repository, Fork: p.req.Fork,
		Base: p.diff.Base.Commit, Head: p.diff.Head.Commit, Target: p.target.Commit, PullRequest: pr,
		Isolation: isolation, Policy: p.policy, EnvEdited: p.envEdited, Debt: p.req.Debt,
		Env: record.Blob{SHA256: fmt.Sprintf("%x", sha256.Sum256(env)), Size: int64(len(env))},
	}, p.req.Secrets, p.req.Progress)
	if err != nil {
		return err
	}
	p.broker.Put(record.Scope{}, "env.yaml", "application/yaml", p.envText)
	p.diff.Patch = p.broker.Put(record.Scope{}, "change.patch", "text/x-diff", p.diff.Text)
	p.broker.Append(record.Entry{Change: &p.diff.Change})
	return nil
}

func (p *proof) report(findings []record.Finding) {
	for _, f := range findings {
		p.broker.Append(record.Entry{Finding: &f})
	}
}

func (p *proof) event(e lifecycle.Event) { p.broker.Append(record.Entry{Event: e}) }

// run plans the claims and tries each.
func (p *proof) run(ctx context.Context) error {
	if p.env == nil {
		p.blockOnEnv()
		return nil
	}
	claims, findings, err := plan.Compile(ctx, plan.Input{Diff: p.diff, Env: p.env, Policy: p.policy, PullRequest: p.req.PullRequest, Debt: p.req.Debt})
	if err != nil {
		return err
	}
	p.report(findings)
	for _, c := range claims {
		p.broker.Append(record.Entry{Claim: &c})
	}

	budget, cancel := withBudget(ctx, "run", p.policy.Budget.Run)
	defer cancel()
	if p.world, err = p.provider.World(budget, p.recipe(p.req, claims), p.event); err != nil {
		if failure, ok := errors.AsType[*lifecycle.BootFailure](err); ok {
			p.event(lifecycle.Event{BootFailure: failure})
			return nil
		}
		return err
	}
	defer p.world.Close()
	defer p.teardowns.Wait()
	p.kit = coverage.NewMeter(p.diff, p.env, coverage.InGuest())

	claims = slices.DeleteFunc(claims, func(c record.Claim) bool { return len(c.Plan) == 0 })
	// With nothing to drive, whether the change still boots is worth knowing.
	if len(claims) == 0 || slices.ContainsFunc(claims, p.mayIdleBase) {
		if driven, err := p.trial(budget, record.Claim{}, 1, len(claims) > 0); !driven {
			return err
		}
	}
	if err := p.tryEach(ctx, budget, claims); err != nil || !p.driven || budget.Err() != nil {
		return err
	}
	drafts, err := p.assessor.Draft(ctx, p.broker, p.diff, p.env, verdict.Unproved(p.broker.Run()))
	if err != nil {
		return err
	}
	for _, c := range drafts {
		p.broker.Append(record.Entry{Claim: &c})
	}
	return p.tryEach(ctx, budget, drafts)
}

func (p *proof) tryEach(ctx, budget context.Context, claims []record.Claim) error {
	for i, c := range claims {
		if err := p.try(ctx, budget, c, i < len(claims)-1); err != nil || !p.driven {
			return err
		}
	}
	return nil
}

func (p *proof) blockOnEnv() {
	failure := lifecycle.Blocked(lifecycle.InvalidEnv, 0, "%s", p.envErr)
	if problems, ok := errors.AsType[config.Problems](p.envErr); ok && len(problems) > 0 {
		failure.Line = problems[0].Line
		for _, problem := range problems[1:] {
			p.report([]record.Finding{{Rule: "invalid-env", Level: record.Warning, Path: problem.File, Line: problem.Line, Message: problem.Message}})
		}
	}
	p.event(lifecycle.Event{BootFailure: failure})
}

func withBudget(ctx context.Context, of string, limit config.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, time.Duration(limit), fmt.Errorf("%w (%s for the %s)", lifecycle.ErrBudget, time.Duration(limit), of))
}

// try drives one claim through its repeats, and through any experiment that
// synthesis asks for. The budget bounds guests only: what they recorded is read
// even after it has run out.
func (p *proof) try(ctx, budget context.Context, c record.Claim, more bool) error {
	budget, cancel := withBudget(budget, "claim", p.policy.Budget.Claim)
	defer cancel()
	guard := !slices.ContainsFunc(c.Obligations, func(o record.Obligation) bool { return !o.Guard })
	for repeat := 1; ; repeat++ {
		last := repeat >= p.policy.Repeats
		driven, err := p.trial(budget, c, repeat, more || !last && !guard)
		if err := cmp.Or(err, p.broker.Err(), ctx.Err()); err != nil || !p.driven {
			return err
		}
		last = last || !driven || budget.Err() != nil
		if !last && (!guard || repeat > 1) {
			continue
		}
		experiment, err := p.assessor.Assess(ctx, p.broker, c)
		switch {
		case err != nil:
			return err
		case experiment != nil:
			c, repeat = *experiment, 0
			p.broker.Append(record.Entry{Claim: &c})
		case last || !verdict.TwinsDiffer(c, p.broker.Run().TrialsOf(c)[0]):
			return nil
		}
	}
}
