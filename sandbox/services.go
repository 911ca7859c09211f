package sandbox

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"certus/config"
	"certus/sandbox/lifecycle"
	"certus/sandbox/wire"
)

// maxStarts is how often a service may exit before it is crash-looping.
const maxStarts = 3

// supervisor starts a twin's services and knows how each is doing.
type supervisor struct {
	twin     *Twin
	services []*service
	ctx      context.Context
	cancel   context.CancelFunc
	running  sync.WaitGroup
	// settled is set once the twins have agreed on which services they lack.
	settled bool
}

// service is one declared process. The supervisor's goroutine for it owns the
// fields, except those behind mu, which the process's own goroutine sets.
type service struct {
	config.Service
	name    string
	signal  signal
	log     *processLog
	starts  int
	missing bool
	// failure is why a missing service did not start.
	failure *lifecycle.BootFailure
	history []string
	// ended is closed when the current process has gone.
	ended chan struct{}

	mu     sync.Mutex
	exit   *wire.Exit
	err    error
	logged bool
}

func supervise(t *Twin) (*supervisor, error) {
	env := t.world.recipe.Env
	s := &supervisor{twin: t}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	for _, name := range env.StartOrder() {
		svc := &service{Service: env.Services[name], name: name, missing: slices.Contains(t.launch.Idle, name)}
		var ok bool
		if svc.signal, ok = strongestSignal(t, svc); !ok {
			return s, Blocked(lifecycle.NoReadinessSignal, svc.Line, "the service %s declares neither a readiness signal nor a port", name)
		}
		svc.log = newProcessLog(name, t.launch.Report)
		if svc.Ready.Log != "" {
			pattern, err := regexp.Compile("(?m)" + svc.Ready.Log)
			if err != nil {
				return s, Blocked(lifecycle.InvalidEnv, svc.Ready.Line, "%s", err)
			}
			svc.log = newProcessLog(name, func(e lifecycle.Event) {
				svc.mu.Lock()
				svc.logged = svc.logged || pattern.MatchString(e.Output.Text)
				svc.mu.Unlock()
				t.launch.Report(e)
			})
		}
		s.services = append(s.services, svc)
	}
	return s, nil
}

func (s *supervisor) report(svc *service, health lifecycle.Health, detail string) {
	s.twin.launch.Report(lifecycle.Event{Process: &lifecycle.Process{Name: svc.name, Health: health, Detail: detail}})
}

// awaitReady brings every service to health, each once its dependencies are there.
func (s *supervisor) awaitReady(ctx context.Context) error {
	ready := map[string]chan struct{}{}
	for _, svc := range s.services {
		ready[svc.name] = make(chan struct{})
	}
	group, groupCtx := errgroup.WithContext(ctx)
	for _, svc := range s.services {
		group.Go(func() error {
			for _, dependency := range svc.DependsOn {
				select {
				case <-ready[dependency]:
				case <-groupCtx.Done():
					return context.Cause(groupCtx)
				}
			}
			err := s.bringUp(groupCtx, svc)
			if failure, ok := errors.AsType[*lifecycle.BootFailure](err); ok && groupCtx.Err() == nil && (s.isNew(svc) || svc.Optional && !s.settled) {
				svc.missing, svc.failure, err = true, failure, nil
				s.report(svc, lifecycle.Absent, failure.Message)
			}
			if err == nil {
				close(ready[svc.name])
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return s.failure(classify(ctx, err, lifecycle.ServiceFailed, 0))
	}
	return nil
}

// bringUp starts a service if it is not running, and waits for its signal.
func (s *supervisor) bringUp(ctx context.Context, svc *service) error {
	limit := s.twin.Patience(time.Duration(svc.Ready.Timeout))
	ctx, cancel := context.WithTimeoutCause(ctx, limit,
		Blocked(lifecycle.ReadinessTimeout, svc.readyLine(), "the service %s was not ready in %s: it was waiting for %s", svc.name, limit, svc.signal.words))
	defer cancel()
	for !svc.missing {
		exit, err := svc.ending()
		switch {
		case errors.Is(err, ErrLost):
			return err
		case err != nil:
			return Blocked(lifecycle.ServiceFailed, svc.Line, "the service %s could not be started: %s", svc.name, err)
		case svc.finished():
			return nil
		case exit != nil && svc.signal.oneShot:
			return Blocked(lifecycle.ServiceFailed, svc.Line, "the service %s %s", svc.name, describeExit(*exit))
		case exit != nil && svc.starts >= maxStarts:
			return Blocked(lifecycle.CrashLoop, svc.Line, "the service %s was started %d times, and last %s", svc.name, svc.starts, describeExit(*exit))
		case exit != nil || svc.starts == 0:
			if err := s.start(ctx, svc); err != nil {
				return err
			}
		}
		if healthy, err := s.awaitSignal(ctx, svc); healthy || err != nil {
			return err
		}
	}
	return nil
}

// awaitSignal returns when the service is healthy, has exited, or is out of time.
func (s *supervisor) awaitSignal(ctx context.Context, svc *service) (healthy bool, err error) {
	alive, cancel := context.WithCancel(ctx)
	defer cancel()
	go func(ended <-chan struct{}) {
		select {
		case <-ended:
			cancel()
		case <-alive.Done():
		}
	}(svc.ended)
	if err = svc.signal.await(alive, svc.note); err == nil {
		s.report(svc, lifecycle.Healthy, svc.signal.words)
		return true, nil
	}
	if errors.Is(err, ErrLost) {
		return false, err
	}
	return false, context.Cause(ctx)
}

func (s *supervisor) start(ctx context.Context, svc *service) error {
	if svc.starts == 0 && svc.signal.before != nil {
		if err := svc.signal.before(ctx); err != nil {
			return err
		}
	}
	ended := make(chan struct{})
	svc.mu.Lock()
	svc.starts, svc.ended, svc.exit, svc.logged = svc.starts+1, ended, nil, false
	svc.mu.Unlock()
	env := map[string]string{}
	if svc.Port != 0 && s.twin.variables["PORT"] == "" {
		env["PORT"] = fmt.Sprint(svc.Port)
	}
	command := s.twin.command(svc.name, svc.Run, svc.Dir, Variables(env).with(svc.Env))
	s.report(svc, lifecycle.Started, svc.Run)
	s.running.Go(func() {
		defer close(ended)
		exit, err := s.twin.m.run(s.ctx, command, &svc.log.stdout, &svc.log.stderr)
		svc.log.flush()
		if err == nil {
			s.report(svc, lifecycle.Exited, describeExit(exit))
		}
		svc.mu.Lock()
		defer svc.mu.Unlock()
		if svc.err = err; err == nil {
			svc.exit = &exit
		}
	})
	return nil
}

// ending is how the current process ended, or nil and nil while it runs.
func (svc *service) ending() (*wire.Exit, error) {
	svc.mu.Lock()
	defer svc.mu.Unlock()
	return svc.exit, svc.err
}

// finished reports whether a one-shot service has done its job.
func (svc *service) finished() bool {
	exit, _ := svc.ending()
	return svc.signal.oneShot && exit != nil && exit.Code == 0
}

func (svc *service) readyLine() int {
	if svc.Ready.Line != 0 {
		return svc.Ready.Line
	}
	return svc.Line
}

// note adds to the readiness history, which keeps changes and drops repeats.
func (svc *service) note(seen string) {
	if n := len(svc.history); n == 0 || svc.history[n-1] != seen {
		svc.history = append(svc.history[max(0, n-19):], seen)
	}
}

// healthy probes every service once.
func (s *supervisor) healthy(ctx context.Context) bool {
	if s.twin.Ping(ctx) != nil {
		return false
	}
	for _, svc := range s.services {
		if svc.missing || svc.finished() {
			continue
		}
		bounded, cancel := s.twin.m.within(ctx, probeTimeout)
		err := svc.signal.check(bounded)
		cancel()
		if exit, lost := svc.ending(); exit != nil || lost != nil {
			err = errors.New("it is no longer running")
		}
		if err != nil {
			svc.note(err.Error())
			s.report(svc, lifecycle.Unhealthy, err.Error())
			return false
		}
	}
	return true
}

// failure adds every started process to a boot failure, the one at fault first.
func (s *supervisor) failure(f *lifecycle.BootFailure) *lifecycle.BootFailure {
	for _, svc := range s.services {
		if svc.starts == 0 {
			continue
		}
		if p := svc.postmortem(); f.Line == svc.Line || f.Line == svc.readyLine() {
			f.Processes = slices.Insert(f.Processes, 0, p)
		} else {
			f.Processes = append(f.Processes, p)
		}
	}
	return f
}

func (svc *service) postmortem() lifecycle.Postmortem {
	exit, _ := svc.ending()
	p := svc.log.postmortem(svc.name, svc.Run, svc.Line, exit)
	p.Restarts, p.Awaited, p.Readiness = svc.starts-1, svc.signal.words, svc.history
	return p
}

func (s *supervisor) isNew(svc *service) bool { return slices.Contains(s.twin.launch.New, svc.name) }

func (s *supervisor) unstarted() map[string]lifecycle.Postmortem {
	found := map[string]lifecycle.Postmortem{}
	for _, svc := range s.services {
		if svc.Optional && svc.failure != nil {
			found[svc.name] = svc.postmortem()
		}
	}
	return found
}

// settle returns the failure of a service that this twin has no excuse to lack.
func (s *supervisor) settle(idle []string) *lifecycle.BootFailure {
	s.settled = true
	for _, svc := range s.services {
		if svc.failure != nil && !s.isNew(svc) && !slices.Contains(idle, svc.name) {
			return s.failure(svc.failure)
		}
	}
	return nil
}

func (s *supervisor) absent(name string) bool {
	return slices.ContainsFunc(s.services, func(svc *service) bool { return svc.name == name && svc.missing })
}

// down names a service that has gone. Nothing restarts it once driving has
// begun: the rest of the plan would meet a different application.
func (s *supervisor) down() error {
	for _, svc := range s.services {
		exit, err := svc.ending()
		switch {
		case svc.missing || svc.finished():
		case err != nil:
			return err
		case exit != nil:
			return fmt.Errorf("the service %s %s during the plan", svc.name, describeExit(*exit))
		}
	}
	return nil
}

func (s *supervisor) stop() {
	s.cancel()
	s.running.Wait()
}
