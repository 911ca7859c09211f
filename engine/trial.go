package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"certus/config"
	"certus/engine/change"
	"certus/engine/drive"
	"certus/engine/findings/review"
	"certus/engine/plan/suite"
	"certus/engine/record"
	"certus/sandbox/lifecycle"
	"certus/sandbox/machine"
	"certus/sandbox/twin"
	"certus/sandbox/wire"
)

// side is one twin of a trial.
type side struct {
	drive.Driver
	scope        record.Scope
	provisioning *lifecycle.Provisioning
	forkedAt     time.Time
	stepTime     time.Duration
}

// both works on the two twins at once, and waits for both whatever either does.
func both(sides [2]*side, work func(*side) error) error {
	var other error
	var wg sync.WaitGroup
	wg.Go(func() { other = work(sides[1]) })
	err := work(sides[0])
	wg.Wait()
	return errors.Join(err, other)
}

// trial forks a fresh pair of twins and drives a claim's plan on them. It
// reports whether they got as far as driving. With more, it readies the next pair.
func (p *proof) trial(ctx context.Context, c record.Claim, repeat int, more bool) (driven bool, err error) {
	base := p.diff.Base
	if c.Control != "" {
		if base, err = p.repo.Tree(ctx, c.Control); err != nil {
			p.report([]record.Finding{{Rule: "debt-control", Level: record.Warning, Path: c.Path, Line: c.Line,
				Message: "The commit on which this debt arose cannot be read, so it cannot be paid: " + err.Error()}})
			return false, nil
		}
	}
	inputs, err := p.planInputs(c)
	if err != nil {
		return false, err
	}
	p.trials++
	p.broker.Append(record.Entry{Scope: record.Scope{Trial: p.trials}, Fork: &record.Fork{Claim: c.ID, Round: c.Round, Repeat: repeat}})
	start := time.Now()
	sides := [2]*side{p.launch(c, lifecycle.Base, base, inputs, more), p.launch(c, lifecycle.Head, base, inputs, more)}
	defer func() {
		p.account(sides, start)
		for _, s := range sides {
			p.teardowns.Go(s.Twin.Destroy)
		}
	}()

	// A twin that fails has recorded why. The other goes on, since whether it
	// reaches ready says whose problem that is.
	if both(sides, func(s *side) error { return s.Twin.Boot(ctx) }) != nil {
		return false, nil
	}
	p.forgo(sides[0].Twin.Unstarted(), sides[1].Twin.Unstarted())
	if both(sides, func(s *side) error { return s.Twin.Recheck(ctx, p.idle) }) != nil {
		return false, nil
	}
	if difference := lifecycle.Difference(*sides[0].provisioning, *sides[1].provisioning); difference != "" {
		p.broker.Append(record.Entry{Scope: record.Scope{Trial: p.trials}, Event: lifecycle.Event{
			Incident: &lifecycle.Incident{Kind: lifecycle.Asymmetry, Message: difference},
		}})
	}
	first := !p.driven
	p.driven = true
	return true, both(sides, func(s *side) error {
		s.Idle = p.idle
		s.Twin.Drive()
		s.stepTime = s.Drive(ctx, c.Plan)
		s.Twin.Collect()
		if s.scope.Side == lifecycle.Head {
			p.collectCoverage(ctx, s)
			if first {
				p.lint(ctx, s) // After coverage: what a linter runs proves nothing.
			}
		}
		return nil
	})
}

// forgo does without the optional services that failed on both twins, for the
// rest of the run, and says why.
func (p *proof) forgo(base, head map[string]lifecycle.Postmortem) {
	for _, name := range p.env.StartOrder() {
		_, failedOnBase := base[name]
		last, failedOnHead := head[name]
		if !failedOnBase || !failedOnHead {
			continue
		}
		p.idle = append(p.idle, name)
		message := fmt.Sprintf("The optional service %s starts on neither twin, so only tests were run. Mend it or remove it.", name)
		if printed := strings.TrimSpace(cmp.Or(last.Stderr, last.Stdout)); printed != "" {
			message += fmt.Sprintf(" It last printed: %.300s", printed[strings.LastIndexByte(printed, '\n')+1:])
		}
		p.report([]record.Finding{{Rule: "idle-service", Level: record.Warning, Path: config.EnvPath, Line: last.Line, Message: message}})
	}
}

// mayIdleBase reports whether a claim gives BASE changed data or helpers that an
// optional service may read. If they broke it on both twins it would be forgone,
// so the twins must first start without them.
func (p *proof) mayIdleBase(c record.Claim) bool {
	optional := slices.ContainsFunc(p.env.StartOrder(), func(name string) bool { return p.env.Services[name].Optional })
	return optional && slices.ContainsFunc(c.Overlay, func(name string) bool {
		return p.diff.Head.Object(name) != p.diff.Base.Object(name) && !config.IsClaimFile(name) && name != config.EnvPath && !suite.HoldsTests(p.env, name)
	})
}

func (p *proof) planInputs(c record.Claim) (map[string][]byte, error) {
	inputs := map[string][]byte{}
	for name, blob := range c.Inputs {
		r, err := p.broker.Open(blob)
		if err != nil {
			return nil, err
		}
		inputs[name], err = io.ReadAll(r)
		if err := errors.Join(err, r.Close()); err != nil {
			return nil, err
		}
	}
	return inputs, nil
}

func (p *proof) launch(c record.Claim, which lifecycle.Side, base *change.Tree, inputs map[string][]byte, more bool) *side {
	s := &side{scope: record.Scope{Trial: p.trials, Side: which}}
	s.Recorder, s.Env = drive.NewRecorder(p.broker, s.scope, p.env), p.env
	s.ReadFile = func(name string) ([]byte, error) {
		if data, ok := inputs[name]; ok {
			return data, nil
		}
		return p.diff.Head.Read(name)
	}
	own, added := p.diff.Head, []string(nil)
	if which == lifecycle.Base {
		own, added = base, p.newServices(base)
	}
	s.Twin = twin.New(p.world, twin.Launch{
		Side: which, Layers: p.layers(c, base, own, inputs), New: added, Idle: p.idle,
		Setup:  p.needsSetup(base) || p.needsSetup(p.diff.Head),
		Tools:  twin.Tools{Files: p.kit.Files, Prepare: p.kit.Prepare, Environ: p.kit.Environ},
		Grants: twin.Grants{Variables: p.req.Variables, Secrets: p.req.Secrets, Fork: p.req.Fork != ""},
		OnCall: s.Call,
		Emit: func(e lifecycle.Event) {
			switch {
			case e.Provisioning != nil:
				s.provisioning, s.forkedAt = e.Provisioning, time.Now()
			case e.Transition != nil && e.Transition.To == lifecycle.AppStarting && more:
				p.world.Prepare(len(lifecycle.Sides))
			}
			s.Event(e)
		},
	})
	return s
}

func (p *proof) account(sides [2]*side, start time.Time) {
	var forked, spent time.Duration
	for _, s := range sides {
		forked, spent = max(forked, s.forkedAt.Sub(start)), max(spent, s.Twin.Spent()+s.stepTime)
	}
	if p.timings.GuestMS += spent.Milliseconds(); p.trials == 1 {
		p.timings.ForkMS = forked.Milliseconds()
	}
}

// collectCoverage records nothing for a guest that is lost, which leaves every
// changed node unproved by this trial.
func (p *proof) collectCoverage(ctx context.Context, s *side) {
	files, err := s.Twin.ReadFiles(ctx, p.kit.Collect)
	if err != nil {
		s.NoteLoss(err)
		return
	}
	contents := map[string][]byte{}
	for _, f := range files {
		contents[f.Path] = f.Data
	}
	p.broker.Append(record.Entry{Scope: s.scope, Coverage: new(p.kit.Read(contents))})
}

// lint takes findings from the linters that the repository declares.
func (p *proof) lint(ctx context.Context, s *side) {
	for _, linter := range p.env.Linters {
		bounded, cancel := context.WithTimeout(ctx, s.Twin.Patience(5*drive.StepTimeout))
		_, err := s.Twin.Exec(bounded, twin.Command{Run: linter.Run}, io.Discard, io.Discard)
		cancel()
		var files []machine.File
		var findings []record.Finding
		if err == nil {
			files, err = s.Twin.ReadFiles(ctx, []string{path.Join(wire.Workspace, linter.SARIF)})
		}
		if err == nil && len(files) == 0 {
			err = fmt.Errorf("it left no %s", linter.SARIF)
		}
		if err == nil {
			findings, err = review.SARIF(files[0].Data, p.diff.Change)
		}
		if err != nil {
			findings = []record.Finding{{Rule: "linter", Level: record.Notice, Path: config.EnvPath, Line: linter.Line,
				Message: "This linter gave no findings that could be read: " + err.Error()}}
		}
		p.report(findings)
	}
}
