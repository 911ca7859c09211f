// Package capped works on hostile source in a child process, which is stopped at
// a ceiling on time and on memory. Parsers and type checkers have inputs on which
// they cannot be interrupted, and running out of memory would end the whole program.
//
// The child is the running program itself, started again. It is no sandbox.
package capped

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"sync"
	"time"
)

const (
	// maxIdle is how many children a Work keeps. Starting one costs more than most requests do.
	maxIdle = 4
	// retireAfter ends a child whose request took so long that it may now hold much memory.
	retireAfter = 250 * time.Millisecond
	maxTries    = 3
	maxRefusals = 10_000
)

// Work is one kind of request. It is safe for concurrent use.
type Work struct {
	Name string

	mu   sync.Mutex
	idle []*child
	// refused holds the requests that met a ceiling, so that each costs it only once.
	refused map[[sha256.Size]byte]bool
}

type faultKey struct{}

// OnFault has report called when the host, and not the request, keeps Do from
// answering. Whatever was built on that lack of an answer must be thrown away.
func OnFault(ctx context.Context, report func(error)) context.Context {
	return context.WithValue(ctx, faultKey{}, report)
}

// Do returns what Serve's function makes of a request. It reports false if that takes over
// MaxMemory or the processor time given, which a busy machine does not change, or if ctx ends.
func (w *Work) Do(ctx context.Context, request []byte, cpu time.Duration) (reply []byte, ok bool) {
	digest := sha256.Sum256(request)
	if w.hasRefused(digest) {
		return nil, false
	}
	var err error
	for try := 0; try < maxTries && ctx.Err() == nil; try++ {
		switch reply, err = w.try(ctx, request, cpu, try == 0); {
		case err == nil:
			return reply, true
		case errors.Is(err, errCeiling):
			w.refuse(digest)
			return nil, false
		}
	}
	if report, watched := ctx.Value(faultKey{}).(func(error)); watched && ctx.Err() == nil {
		report(fmt.Errorf("the host could not run the %s: %w", w.Name, err))
	}
	return nil, false
}

func (w *Work) try(ctx context.Context, request []byte, cpu time.Duration, reuse bool) (reply []byte, err error) {
	var c *child
	if reuse {
		c = w.take()
	}
	if c == nil {
		if c, err = start(w.Name); err != nil {
			return nil, err
		}
	}
	began, spare := time.Now(), context.AfterFunc(ctx, c.kill)
	reply, err = c.ask(request, cpu)
	if alive := spare(); err != nil {
		return nil, c.stop()
	} else if !alive || time.Since(began) > retireAfter || !w.keep(c) {
		_ = c.stop() // It has answered.
	}
	return reply, nil
}

func (w *Work) take() (c *child) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if last := len(w.idle) - 1; last >= 0 {
		c, w.idle = w.idle[last], w.idle[:last]
	}
	return c
}

func (w *Work) keep(c *child) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.idle) == maxIdle {
		return false
	}
	w.idle = append(w.idle, c)
	return true
}

func (w *Work) hasRefused(digest [sha256.Size]byte) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.refused[digest]
}

func (w *Work) refuse(digest [sha256.Size]byte) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.refused == nil || len(w.refused) == maxRefusals {
		w.refused = map[[sha256.Size]byte]bool{}
	}
	w.refused[digest] = true
}
