package interact

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/chromedp/cdproto/page"

	"certus/config"
	"certus/engine/record"
)

// Port is where Command listens, on the guest's loopback.
const Port = 9222

// Command starts the guest's Chromium and stays in the foreground. The guest is
// the sandbox, so Chromium does without its own. It resolves no other host, or its
// own calls home would be recorded as the application's egress.
const Command = "exec env HOME=/tmp/certus-chromium chromium --headless --no-sandbox --remote-debugging-port=9222 --user-data-dir=/tmp/certus-chromium " +
	"--disable-gpu --disable-quic --disable-dev-shm-usage --no-first-run --no-proxy-server --hide-scrollbars --mute-audio " +
	"--disable-background-networking --disable-component-update --disable-sync --disable-extensions --disable-breakpad " +
	"--host-resolver-rules='MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1' " +
	"--disable-hang-monitor --disable-renderer-backgrounding --disable-background-timer-throttling " +
	"--disable-backgrounding-occluded-windows --disable-features=BackForwardCache,Translate --password-store=basic about:blank"

// Packages lists the Debian packages that Command needs.
var Packages = []string{"chromium", "fonts-dejavu-core"}

// warmPatience allows for a cold start under emulation.
const warmPatience = 5 * time.Minute

// Warm waits for Command to answer and has it paint and click a page, so that a snapshot
// taken afterwards holds a browser that is quick to use.
func Warm(ctx context.Context, dial Dial) error {
	connection, err := connect(ctx, dial)
	for err != nil {
		if pause(ctx, 5*pollEvery) != nil {
			return fmt.Errorf("the browser did not start: %w", err)
		}
		connection, err = connect(ctx, dial)
	}
	defer connection.close()
	t, err := openTab(ctx, connection)
	if err == nil {
		err = send(ctx, t.session, page.Navigate, page.NavigateParams{URL: "data:text/html,<h1>Certus</h1><input><button>warm</button>"})
	}
	if err == nil {
		v := visit{tab: t, patience: warmPatience, step: config.BrowserStep{Click: "button"}}
		t.record(ctx, time.Now(), "")
		err = v.perform(ctx)
	}
	if err == nil {
		_, err = t.capture(ctx, page.CaptureScreenshotFormatJpeg)
	}
	if err != nil {
		return fmt.Errorf("the browser started, but painted nothing: %w", err)
	}
	return nil
}

// Browser does one twin's browser steps, one at a time.
type Browser struct {
	dial     Dial
	store    Store
	patience time.Duration

	connection *devtools
	tabs       map[string]*tab
}

// NewBrowser connects at the first step. Patience is how long a step waits for
// one element, or for the page's requests to end.
func NewBrowser(dial Dial, store Store, patience time.Duration) *Browser {
	return &Browser{dial: dial, store: store, patience: patience, tabs: map[string]*tab{}}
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
	v := &visit{tab: t, store: b.store, patience: b.patience, id: id, step: step, origin: origin}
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
