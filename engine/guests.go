package engine

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"certus/config"
	"certus/engine/drive"
	"certus/engine/drive/coverage"
	"certus/engine/findings/review"
	"certus/engine/record"
	"certus/sandbox/lifecycle"
	"certus/sandbox/machine"
	"certus/sandbox/twin"
	"certus/sandbox/wire"
	"certus/sandbox/world"
)

// guests is the stage on which each twin is a fork of one world.
type guests struct {
	*proof
	world     *world.World
	meter     coverage.Meter
	sides     twin.Sides
	linted    atomic.Bool
	teardowns sync.WaitGroup
	// alone says that the run has one twin, which then decides what to do without.
	alone bool

	// mu guards idle and the proof's timings.
	mu sync.Mutex
	// idle names the optional services that neither twin could start.
	idle []string
}

func (g *guests) close() {
	g.teardowns.Wait()
	g.world.Close()
}

// Examine implements examiner.
func (g *guests) Examine() error { return g.world.Examine() }

// side is one twin of a trial.
type side struct {
	drive.Driver
	side         lifecycle.Side
	given        Twin
	provisioning *lifecycle.Provisioning
	forkedAt     time.Time
	stepTime     time.Duration
	// end begins the twin's teardown.
	end func()
}

// together works on all the twins at once, and waits for each whatever the others do.
func together(sides []*side, work func(*side) error) error {
	var group errgroup.Group
	for _, s := range sides {
		group.Go(func() error { return work(s) })
	}
	return group.Wait()
}

// Perform implements Stage.
func (g *guests) Perform(ctx context.Context, t Trial) error {
	start := time.Now()
	sides, launches := make([]*side, len(t.Twins)), make([]twin.Launch, len(t.Twins))
	for i, tw := range t.Twins {
		sides[i], launches[i] = g.launch(t, tw)
	}
	g.share(t, launches, sides)
	for i, s := range sides {
		s.Twin = twin.New(g.world, launches[i])
		s.end = sync.OnceFunc(func() { g.teardowns.Go(func() { g.destroy(s) }) })
		defer s.end()
	}
	defer g.account(t, sides, start)

	// A twin that fails has recorded why. The others go on, since whether they
	// reach ready says whose problem that is.
	if together(sides, func(s *side) error { return s.Twin.Boot(ctx) }) != nil {
		return g.world.Examine()
	}
	first, last := sides[0], sides[len(sides)-1]
	if first != last || g.alone {
		g.forgo(first.Twin.Unstarted(), last.Twin.Unstarted())
	}
	idle := g.idleServices()
	if together(sides, func(s *side) error { return s.Twin.Recheck(ctx, idle) }) != nil {
		return g.world.Examine()
	}
	if difference := lifecycle.Difference(*first.provisioning, *last.provisioning); difference != "" {
		g.broker.Append(record.Entry{Scope: record.Scope{Trial: t.Number}, Event: lifecycle.Event{
			Incident: &lifecycle.Incident{Kind: lifecycle.Asymmetry, Message: difference},
		}})
	}
	return together(sides, func(s *side) error {
		defer s.end()
		s.Idle = idle
		s.Twin.Drive()
		if len(s.given.Switches) > 0 {
			if err := s.Twin.WriteFiles(ctx, s.given.SwitchFiles(s.Meter.Layout())); err != nil {
				s.NoteLoss(err)
				return nil // With no observation, the trial shows nothing.
			}
		}
		s.stepTime = s.Drive(ctx, s.given.Plan)
		s.Twin.Collect()
		if s.side == lifecycle.Head {
			s.Measure(ctx, s.Twin)
			g.lint(ctx, s) // After coverage: what a linter runs proves nothing.
		}
		return g.world.CheckDisk()
	})
}

func (g *guests) destroy(s *side) {
	used := s.Twin.Destroy()
	s.given.Done()
	g.mu.Lock()
	defer g.mu.Unlock()
	g.timings.CPUMS += used.Milliseconds()
}

func (g *guests) idleServices() []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.idle)
}

// forgo does without the optional services that failed on both twins, for the
// rest of the run, and says why.
func (g *guests) forgo(base, head map[string]lifecycle.Postmortem) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, name := range g.env.StartOrder() {
		_, failedOnBase := base[name]
		last, failedOnHead := head[name]
		if !failedOnBase || !failedOnHead || slices.Contains(g.idle, name) {
			continue
		}
		g.idle = append(g.idle, name)
		message := fmt.Sprintf("The optional service %s starts on neither twin, so only tests were run. Mend it or remove it.", name)
		if printed := strings.TrimSpace(cmp.Or(last.Stderr, last.Stdout)); printed != "" {
			message += fmt.Sprintf(" It last printed: %.300s", printed[strings.LastIndexByte(printed, '\n')+1:])
		}
		g.remark([]record.Finding{{Rule: "idle-service", Level: record.Warning, Path: config.EnvPath, Line: last.Line, Message: message}})
	}
}

func (g *guests) launch(t Trial, tw Twin) (*side, twin.Launch) {
	s := &side{side: tw.Side, given: tw}
	s.Recorder, s.Env = drive.NewRecorder(g.broker, record.Scope{Trial: t.Number, Side: tw.Side}, g.env), g.env
	s.Meter, s.Memo = tw.Meter(g.meter), tw.Memo
	s.ReadFile = func(name string) ([]byte, error) {
		if data, ok := t.Inputs[name]; ok {
			return data, nil
		}
		return g.diff.Head.Whole().Read(name)
	}
	return s, twin.Launch{
		Side: tw.Side, Layers: tw.Layers, New: tw.New, Setup: tw.Setup, Idle: g.idleServices(), Watch: tw.Watch,
		Tools:  twin.Tools{Files: s.Meter.Files, Prepare: s.Meter.Prepare, Environ: s.Meter.Environ},
		Grants: twin.Grants{Variables: g.req.Variables, Secrets: g.req.Secrets, Fork: g.req.Fork != ""},
		OnCall: s.Call,
		Emit: func(e lifecycle.Event) {
			switch {
			case e.Provisioning != nil:
				s.provisioning, s.forkedAt = e.Provisioning, cmp.Or(s.forkedAt, time.Now())
			case e.Transition != nil && e.Transition.To == lifecycle.Driving && t.Later > 0:
				s.Twin.PrepareSibling()
			}
			s.Event(e)
		},
	}
}

func (g *guests) account(t Trial, sides []*side, start time.Time) {
	var forked, spent time.Duration
	for _, s := range sides {
		forked, spent = max(forked, s.forkedAt.Sub(start)), max(spent, s.Twin.Spent()+s.stepTime)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.timings.GuestMS += spent.Milliseconds(); t.Number == 1 {
		g.timings.ForkMS = forked.Milliseconds()
	}
}

// lint takes findings from the linters that the repository declares, once in a run.
func (g *guests) lint(ctx context.Context, s *side) {
	if g.linted.Swap(true) {
		return
	}
	for _, linter := range g.env.Linters {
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
			findings, err = review.SARIF(files[0].Data, g.diff.Change)
		}
		if err != nil {
			findings = []record.Finding{{Rule: "linter", Level: record.Notice, Path: config.EnvPath, Line: linter.Line,
				Message: "This linter gave no findings that could be read: " + err.Error()}}
		}
		g.remark(findings)
	}
}
