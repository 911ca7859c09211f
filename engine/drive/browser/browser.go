// Package browser performs browser steps in the Chromium that runs in a guest.
package browser

import (
	"context"
	"errors"
	"fmt"
	"time"

	"certus/config"
	"certus/engine/drive/session"
	"certus/engine/record"
)

// Browser does one twin's browser steps, one at a time.
type Browser struct {
	dial      Dial
	artifacts session.Artifacts
	patience  time.Duration

	connection *devtools
	tabs       map[string]*tab
}

// New connects at the first step. Patience is how long a step waits for
// one element, or for the page's requests to end.
func New(dial Dial, artifacts session.Artifacts, patience time.Duration) *Browser {
	return &Browser{dial: dial, artifacts: artifacts, patience: patience, tabs: map[string]*tab{}}
}

// Close ends the connection, upon which Chromium drops the pages and their cookies.
func (b *Browser) Close() {
	if b.connection != nil {
		b.connection.close()
	}
}

// lacking is an element that a page at rest did not have. Any other error is
// missing evidence.
type lacking struct{ selector string }

func (l lacking) Error() string { return fmt.Sprintf("a usable element matching %q", l.selector) }

// Do performs a step against the service at origin.
func (b *Browser) Do(ctx context.Context, id string, step config.BrowserStep, origin string) record.Observation {
	began := time.Now()
	t, err := b.tab(ctx, step.As)
	if err != nil {
		return record.Observation{Missing: "the browser could not be reached: " + err.Error()}
	}
	v := &visit{tab: t, artifacts: b.artifacts, patience: b.patience, id: id, step: step, origin: origin}
	t.record(ctx, began, origin)
	defer t.stopRecording(ctx)

	var o record.Observation
	err = v.perform(ctx)
	if ctx.Err() == nil {
		var unread error
		if o.Browser, unread = v.observe(ctx); err == nil || errors.As(err, new(lacking)) && unread != nil {
			err = unread
		}
	}
	switch {
	case ctx.Err() != nil && (err != nil || o.Browser == nil):
		o.Missing = "the step ran out of time"
	case errors.As(err, new(lacking)):
		o.Unsent = err.Error()
	case err != nil:
		o.Missing = err.Error()
	}
	return o
}

func (b *Browser) tab(ctx context.Context, actor string) (_ *tab, err error) {
	if b.connection == nil {
		if b.connection, err = connect(ctx, b.dial); err != nil {
			return nil, err
		}
	}
	if b.tabs[actor] == nil {
		b.tabs[actor], err = openTab(ctx, b.connection)
	}
	return b.tabs[actor], err
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}
