package drive

import (
	"context"
	"net"
	"time"

	"certus/config"
	"certus/engine/drive/assistant"
	"certus/engine/drive/browser"
	"certus/engine/record"
	"certus/sandbox/world"
)

// ElementTimeout is how long a browser step waits for one element, or for the
// page's requests to end. It is multiplied under emulation.
const ElementTimeout = 10 * time.Second

// BrowserDaemon is the Chromium that a world needs for browser steps.
func BrowserDaemon() world.Daemon {
	return world.Daemon{Name: "chromium", Run: browser.Command, Await: func(ctx context.Context, dial func(context.Context, int) (net.Conn, error)) error {
		return browser.Warm(ctx, func(ctx context.Context) (net.Conn, error) { return dial(ctx, browser.Port) }, browser.Port)
	}}
}

// sessions holds what lasts from one step of a plan to the next: pages and conversations.
type sessions struct {
	browser   *browser.Browser
	assistant *assistant.Assistant
}

func (d *Driver) newSessions() sessions {
	dial := func(ctx context.Context) (net.Conn, error) { return d.Twin.Dial(ctx, browser.Port) }
	return sessions{browser.New(dial, d.Recorder, d.Twin.Patience(ElementTimeout)), assistant.New(d.Recorder)}
}

func (d *Driver) interact(ctx context.Context, step config.Step) (o record.Observation, err error) {
	origin := d.origin(serviceOf(step))
	if step.Browser != nil {
		d.browsed = true
		o = d.browser.Do(ctx, step.ID, *step.Browser, origin)
	} else {
		o = d.assistant.Say(ctx, d.client(step.Assistant.As), step.ID, *step.Assistant, origin)
	}
	// The drivers cannot tell a lost guest from a closed connection.
	if o.Missing != "" && ctx.Err() == nil {
		err = d.Twin.Ping(ctx)
	}
	return o, err
}
