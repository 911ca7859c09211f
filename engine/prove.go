package engine

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"certus/config"
	"certus/engine/change"
	"certus/engine/drive"
	"certus/engine/drive/coverage"
	"certus/engine/findings/review"
	"certus/engine/findings/twindiff"
	"certus/engine/lang/mutation"
	"certus/engine/ledger"
	"certus/engine/ledger/redact"
	"certus/engine/oracle/tests"
	"certus/engine/plan"
	"certus/engine/plan/reach"
	"certus/engine/record"
	"certus/engine/verdict"
	"certus/sandbox/lifecycle"
)

// proof is one run while it is going.
type proof struct {
	*Engine
	*subject
	req     Request
	broker  *ledger.Broker
	seats   *seats
	timings record.Timings
	// faults holds the run's mutants by path, with nothing redacted.
	faults map[string][]mutation.Fault
	memos  map[memoKey]*drive.Memo
}

// attempt is one try at a run.
func (e *Engine) attempt(ctx context.Context, req Request) (*Result, error) {
	start := time.Now()
	repo, err := change.Open(ctx, req.Dir)
	if err != nil {
		return nil, err
	}
	defer repo.Close()
	if err := req.ResolveWorktree(ctx, repo); err != nil {
		return nil, err
	}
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
	p.noteFaults()
	err = p.blameHost(p.try(ctx))
	reviewing.Wait()
	if err := cmp.Or(ctx.Err(), err); err != nil {
		return nil, err
	}
	if run := p.broker.Run(); verdict.ClaimsNothing(run) {
		p.broker.Append(record.Entry{Claim: new(p.planInput().Unclaimed(ctx, run.Claims))})
	}
	if ctx.Err() != nil {
		return nil, ctx.Err() // That claim may be made of source that was not read.
	}
	p.remark(change.Warnings(p.diff.Unsupplied))
	p.remark(reviewed)
	p.remark(tests.Findings(p.broker.Run(), p.broker))
	p.remark(twindiff.Findings(p.broker.Run(), p.broker))

	p.remember()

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
	isolation, _ := p.isolation() // Its absence blocks the run later, with a record.
	env := redact.New(p.req.Secrets).Bytes(p.envText)
	p.broker, err = p.store.Create(record.Header{
		Run: p.req.RunID, Version: p.version, Rules: record.Current, Started: start, Repository: p.req.Repository, Fork: p.req.Fork,
		Base: p.diff.Base.Commit, Head: p.diff.Head.Commit, Uncommitted: p.req.Uncommitted, Target: p.target.Commit, PullRequest: pr,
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

func (p *proof) remark(findings []record.Finding) {
	for _, f := range findings {
		p.broker.Append(record.Entry{Finding: &f})
	}
}

func (p *proof) event(e lifecycle.Event) { p.broker.Append(record.Entry{Event: e}) }

// try plans the claims, opens a stage and does what the schedule says.
func (p *proof) try(ctx context.Context) error {
	if p.env == nil {
		p.blockOnEnv()
		return nil
	}
	p.seats = newSeats(p.req.Room, p.env.Resources)
	in := p.planInput()
	in.Histories, in.Seats = p.recall(), p.seats.count(reach.MaxParts)
	claims, findings, err := plan.Compile(ctx, in)
	if err != nil {
		return err
	}
	p.remark(findings)
	so := &progress{blobs: p.broker, answers: map[string]string{}, read: map[round]int{}, spent: map[string]bool{}}
	p.adopt(ctx, so, claims...)
	so.bootFirst = slices.ContainsFunc(so.claims, p.mayIdleBase)

	budget, cancel := withBudget(ctx, "run", p.policy.Budget.Run)
	defer cancel()
	if _, err := p.isolation(); errors.Is(err, errEmulated) {
		p.event(lifecycle.Event{BootFailure: blockedByPolicy()})
		return nil
	}
	if p.stage != nil {
		return p.follow(ctx, budget, p.stage(Setting{p.env, p.diff, p.broker}), so)
	}
	w, err := p.provider.World(budget, p.recipe(p.req, claims), p.event)
	if failure, ok := errors.AsType[*lifecycle.BootFailure](err); ok {
		p.event(lifecycle.Event{BootFailure: failure})
		return nil
	} else if err != nil {
		return err
	}
	for _, stale := range w.StaleImages {
		p.remark([]record.Finding{{Rule: "cached-image", Level: record.Notice, Path: config.EnvPath, Line: stale.Line,
			Message: fmt.Sprintf("The registry could not be asked about %s (%s), so the image that it last gave was used.", stale.Reference, stale.Why)}})
	}
	stage := &guests{proof: p, world: w, meter: coverage.NewMeter(p.diff, p.env, coverage.InGuest())}
	defer stage.close()
	return p.follow(ctx, budget, stage, so)
}

func (p *proof) planInput() plan.Input {
	return plan.Input{Diff: p.diff, Env: p.env, EnvText: p.envText, EnvEdited: p.envEdited, Policy: p.policy, PullRequest: p.req.PullRequest, Debt: p.req.Debt}
}

// answer plans an experiment, and stores the files that it needs.
func (p *proof) answer(ctx context.Context, q record.Question, planned []record.Claim) record.Claim {
	c, files := p.planInput().Answer(ctx, q, planned)
	c.Inputs = map[string]record.Blob{}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		c.Inputs[name] = p.broker.Put(record.Scope{}, name, "text/plain", files[name])
	}
	return c
}

// adopt records claims, or their next rounds, and schedules those that can be run.
func (p *proof) adopt(ctx context.Context, so *progress, claims ...record.Claim) {
	for _, c := range claims {
		p.broker.Append(record.Entry{Claim: &c})
		if len(c.Plan) == 0 {
			continue
		}
		if err := p.load(ctx, c.Control); err != nil {
			p.remark([]record.Finding{{Rule: "debt-control", Level: record.Warning, Path: c.Path, Line: c.Line,
				Message: "The commit on which this debt arose cannot be read, so it cannot be paid: " + err.Error()}})
		} else if i := slices.IndexFunc(so.claims, func(old record.Claim) bool { return old.ID == c.ID }); i >= 0 {
			so.claims[i] = c
		} else {
			so.claims = append(so.claims, c)
		}
	}
}

// follow does the schedule's tasks. The budget bounds twins only: what they
// recorded is read even after it has run out.
func (p *proof) follow(ctx, budget context.Context, stage Stage, so *progress) error {
	budgets := &budgets{run: budget, byClaim: map[string]context.Context{}}
	defer budgets.close()
	trials := lab{p.broker, p, budgets, stage, so}
	for {
		so.run = p.broker.Run()
		tasks := schedule(*so)
		if len(tasks) == 0 {
			if err := p.search(ctx, trials); err != nil {
				return err
			}
			return p.examine(stage)
		}
		var err error
		var claims []record.Claim
		switch next := tasks[0]; {
		case next.trial != nil:
			err = p.performBatch(budgets, stage, so, tasks)
		case next.question != nil:
			for _, t := range tasks {
				if t.question != nil {
					claims = append(claims, p.answer(ctx, *t.question, slices.Concat(so.run.Claims, claims)))
					so.answers[fmt.Sprint(*t.question)] = claims[len(claims)-1].ID
				}
			}
		case next.mutants != 0:
			err = p.advanceMutants(ctx, next.mutants, trials)
		case next.read != nil:
			so.read[round{next.read.ID, next.read.Round}] = len(so.run.TrialsOf(*next.read))
			var experiment *record.Claim
			if experiment, err = p.assessor.Assess(ctx, p.broker, *next.read); experiment != nil {
				claims = append(claims, *experiment)
			}
		default:
			if so.drafted = true; budget.Err() == nil {
				claims, err = p.assessor.Draft(ctx, p.broker, p.diff, p.env, verdict.Unproved(so.run))
			}
		}
		if err := cmp.Or(err, p.broker.Err(), ctx.Err()); err != nil {
			return err
		}
		p.adopt(ctx, so, claims...)
	}
}

func (p *proof) blockOnEnv() {
	failure := lifecycle.Blocked(lifecycle.InvalidEnv, 0, "%s", p.envErr)
	if problems, ok := errors.AsType[config.Problems](p.envErr); ok && len(problems) > 0 {
		failure.Line = problems[0].Line
		for _, problem := range problems[1:] {
			p.remark([]record.Finding{{Rule: "invalid-env", Level: record.Warning, Path: problem.File, Line: problem.Line, Message: problem.Message}})
		}
	}
	p.event(lifecycle.Event{BootFailure: failure})
}

func withBudget(ctx context.Context, of string, limit config.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, time.Duration(limit), fmt.Errorf("%w (%s for the %s)", lifecycle.ErrBudget, time.Duration(limit), of))
}
