package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"certus/config"
	"certus/engine/change"
	"certus/engine/drive/coverage"
	"certus/engine/lang/result"
	"certus/engine/oracle/tests"
	"certus/engine/record"
	"certus/sandbox/lifecycle"
)

// Tried is what one twin made of an env.yaml.
type Tried struct {
	Env *config.Env
	// Failure is nil if the twin got as far as its tests.
	Failure *lifecycle.BootFailure
	// Printed holds the output of each service, and of the last command of setup and of build, by the process's name.
	Printed map[string]string
	// Idle names the optional services that did not start.
	Idle []string
	// Suites are in Env's order.
	Suites []TriedSuite
}

// TriedSuite is one run of a whole suite.
type TriedSuite struct {
	Report *result.Set
	Output string
}

// Try boots one twin of the request's Head, and runs each suite once. It judges
// nothing and leaves no run behind, but later runs reuse its world.
func (e *Engine) Try(ctx context.Context, req Request) (*Tried, error) {
	repo, err := change.Open(ctx, req.Dir)
	if err != nil {
		return nil, err
	}
	defer repo.Close()
	req.Target, req.Base, req.Repository = req.Head, req.Head, cmp.Or(req.Repository, req.Dir)
	p := &proof{Engine: e, req: req}
	if p.subject, err = loadSubject(ctx, repo, req); err != nil {
		return nil, err
	}
	if p.env == nil {
		return nil, p.envErr
	}
	claim, err := p.planInput().EverySuite(ctx)
	if err == nil {
		err = p.open(ctx, time.Now())
	}
	if err != nil {
		return nil, err
	}
	defer p.broker.Abort()
	p.broker.Append(record.Entry{Claim: &claim})
	idle, err := p.performAlone(ctx, claim)
	if failure, ok := errors.AsType[*lifecycle.BootFailure](err); ok {
		p.event(lifecycle.Event{BootFailure: failure})
		err = nil
	}
	if err := cmp.Or(ctx.Err(), err, p.broker.Err()); err != nil {
		return nil, err
	}
	return p.tried(claim, idle), nil
}

// performAlone performs a claim's plan on HEAD, and returns the services that it did without.
func (p *proof) performAlone(ctx context.Context, claim record.Claim) (idle []string, err error) {
	head := p.diff.Head.Commit
	perform := func(stage Stage) error {
		t, err := p.openTrial(&trial{claim: claim, repeat: 1, twins: []checkout{{lifecycle.Head, head, head}}}, 1, 0)
		if err != nil {
			return err
		}
		t.Twins[0].Done = func() {}
		return stage.Perform(ctx, t)
	}
	if p.stage != nil {
		return nil, perform(p.stage(Setting{p.env, p.diff, p.broker}))
	}
	w, err := p.provider.World(ctx, p.recipe(p.req, nil), p.event)
	if err != nil {
		return nil, err
	}
	stage := &guests{proof: p, world: w, meter: coverage.NewMeter(p.diff, p.env, coverage.InGuest()), alone: true}
	defer stage.close()
	stage.linted.Store(true)
	err = perform(stage)
	return stage.idleServices(), err
}

func (p *proof) tried(claim record.Claim, idle []string) *Tried {
	run := p.broker.Run()
	tried := &Tried{Env: p.env, Idle: idle, Printed: map[string]string{}}
	pieces := map[string][]string{}
	for _, e := range run.Entries {
		switch {
		case e.BootFailure != nil:
			tried.Failure = e.BootFailure
		case e.Process != nil && e.Process.Health == lifecycle.Started:
			delete(pieces, e.Process.Name)
		case e.Output != nil:
			pieces[e.Output.Process] = append(pieces[e.Output.Process], e.Output.Text)
		}
	}
	for name, texts := range pieces {
		tried.Printed[name] = strings.Join(texts, "")
	}
	if tried.Failure != nil {
		return tried
	}
	for _, step := range claim.Plan {
		o := run.Trials[0].Head.Steps[step.ID].Observation
		suite := TriedSuite{Report: tests.Reported(run, o, p.broker)}
		if suite.Report == nil {
			suite.Report = &result.Set{Gap: "the tests were not run"}
		}
		if o != nil {
			suite.Report.Gap = cmp.Or(o.Missing, suite.Report.Gap)
		}
		if o != nil && o.Tests != nil {
			suite.Output = p.text(o.Tests.Stdout) + "\n" + p.text(o.Tests.Stderr)
		}
		tried.Suites = append(tried.Suites, suite)
	}
	return tried
}

// text reads a blob that is only to be shown, so one that cannot be read is empty.
func (p *proof) text(blob record.Blob) string {
	data, _ := record.ReadBlob(p.broker, blob)
	return string(data)
}

// Count returns how many tests had one of the outcomes.
func (s TriedSuite) Count(outcomes ...result.Outcome) (n int) {
	for _, c := range s.Report.Cases {
		if slices.Contains(outcomes, c.Outcome) {
			n++
		}
	}
	return n
}
