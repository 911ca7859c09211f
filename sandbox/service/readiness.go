package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"certus/sandbox/machine"
	"certus/sandbox/wire"
)

const (
	probeTimeout  = 10 * time.Second
	probeInterval = 50 * time.Millisecond
)

// signal is how a service says that it is ready.
type signal struct {
	words string
	// oneShot is a service that is ready once it has exited cleanly.
	oneShot bool
	// idleOnly is a signal that a sound service may stop giving once it has work.
	idleOnly bool
	// byLine is a signal that needs the ready line.
	byLine bool
	// before runs ahead of the service's first start.
	before func(context.Context) error
	// open blocks until there is something to check.
	open func(context.Context) error
	// check takes one reading, and streak is how many must pass in a row.
	check  func(context.Context) error
	streak int
	// interval is the pause after a reading that fails.
	interval time.Duration
}

// strongestSignal picks the best signal that a service declares.
func strongestSignal(g Guest, svc *service) (signal, bool) {
	ready, port := svc.Ready, cmp.Or(svc.Ready.Port, svc.Port)
	s := signal{streak: 1, interval: g.Patience(probeInterval)}
	awaitPort := func(ctx context.Context) error { return g.AwaitPort(ctx, port) }
	lineWords, portWords := "a line matching "+ready.Log, fmt.Sprintf("port %d to accept a connection", port)
	switch {
	case ready.HTTP != "":
		port = cmp.Or(svc.Port, ready.Port)
		s.words = fmt.Sprintf("GET %s on port %d to succeed twice in a row", ready.HTTP, port)
		s.open, s.streak = awaitPort, 2
		s.check = func(ctx context.Context) error { return probeHTTP(ctx, g, port, ready.HTTP) }
	case ready.Exits:
		s.words, s.oneShot = "a clean exit", true
		s.check = func(context.Context) error { return errors.New("still running") }
	case ready.Queue != nil:
		ask := func(op wire.StoreOp) func(context.Context) error {
			return func(ctx context.Context) error {
				_, err := g.Datastore(ctx, ready.Queue.Datastore, wire.StoreCall{Op: op, Query: ready.Queue.Name})
				return err
			}
		}
		s.words = fmt.Sprintf("a consumer of %s on %s", ready.Queue.Name, ready.Queue.Datastore)
		s.before, s.check, s.idleOnly = ask(wire.StoreWatch), ask(wire.StoreConsumer), true
	case ready.Log != "" && port != 0:
		// Servers print the line before they listen, and listen before they are ready.
		s.words, s.byLine = lineWords+" and "+portWords, true
		s.open, s.interval = awaitPort, probeInterval/5
		s.check = func(ctx context.Context) error {
			if err := svc.logged(); err != nil {
				return err
			}
			return probePort(ctx, g, port)
		}
	case ready.Log != "":
		s.words, s.byLine, s.interval = lineWords, true, probeInterval/5
		s.check = func(context.Context) error { return svc.logged() }
	case port != 0:
		s.words, s.open = portWords, awaitPort
		s.check = func(ctx context.Context) error { return probePort(ctx, g, port) }
	default:
		return s, false
	}
	return s, true
}

// await takes readings until enough pass in a row, noting each.
func (s signal) await(ctx context.Context, note func(string)) error {
	if s.open != nil {
		note("nothing is listening")
		if err := s.open(ctx); err != nil {
			return err
		}
	}
	for passed := 0; passed < s.streak; {
		err := s.check(ctx)
		if err == nil {
			passed++
			note("passed")
			continue
		}
		if ctx.Err() != nil || errors.Is(err, machine.ErrLost) {
			return err
		}
		passed = 0
		note(err.Error())
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(s.interval):
		}
	}
	return nil
}

func probePort(ctx context.Context, g Guest, port int) error {
	conn, err := g.Dial(ctx, port)
	if err == nil {
		conn.Close()
	}
	return err
}

// badStatus is a health endpoint's answer.
type badStatus int

func (s badStatus) Error() string { return fmt.Sprint("status ", int(s)) }

func probeHTTP(ctx context.Context, g Guest, port int, path string) error {
	ctx, cancel := context.WithTimeout(ctx, g.Patience(probeTimeout))
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, fmt.Sprintf("http://localhost:%d%s", port, path), nil)
	if err != nil {
		return err
	}
	resp, err := g.Transport().RoundTrip(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	_, _ = io.CopyN(io.Discard, resp.Body, 1<<20)
	if resp.StatusCode >= http.StatusBadRequest {
		return badStatus(resp.StatusCode)
	}
	return nil
}
