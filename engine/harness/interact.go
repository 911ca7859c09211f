package harness

import (
	"context"
	"net"
	"time"

	"certus/config"
	"certus/engine/interact"
	"certus/engine/record"
	"certus/sandbox"
)

// ElementTimeout is how long a browser step waits for one element, or for the
// page's requests to end. It is multiplied under emulation.
const ElementTimeout = 10 * time.Second

// BrowserDaemon is the Chromium that a world needs for browser steps.
func BrowserDaemon() sandbox.Daemon {
	return sandbox.Daemon{Name: "chromium", Run: interact.Command, Await: func(ctx context.Context, dial func(context.Context, int) (net.Conn, error)) error {
		return interact.Warm(ctx, func(ctx context.Context) (net.Conn, error) { return dial(ctx, interact.Port) }, interact.Port)
	}}
}

// sessions holds what lasts from one step of a plan to the next: pages and conversations.
type sessions struct {
	browser   *interact.Browser
	assistant *interact.Assistant
}

func (d *Driver) newSessions() sessions {
	dial := func(ctx context.Context) (net.Conn, error) { return d.Twin.Dial(ctx, interact.Port) }
	return sessions{interact.NewBrowser(dial, d.Recorder, d.Twin.Patience(ElementTimeout)), interact.NewAssistant(d.Recorder)}
}

func (d *Driver) interact(ctx context.Context, step config.Step) (o record.Observation, err error) {
	origin := d.origin(serviceOf(step))
	if step.Browser != nil {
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
