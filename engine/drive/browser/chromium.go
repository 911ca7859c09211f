package browser

import (
	"context"
	"fmt"
	"time"

	"github.com/chromedp/cdproto/page"

	"certus/config"
)

// Port is where Command listens, on the guest's loopback.
const Port = 9222

// Command starts the guest's Chromium and stays in the foreground. The guest is
// the sandbox, so Chromium does without its own. It resolves no other host, or its
// own calls home would be recorded as the application's egress.
//
// Starting a process and switching between them are what emulation is worst at, so
// there are as few as can be. Renderers stay apart: one that was started before the
// snapshot would give every repeat the same Math.random.
const Command = `exec env HOME=/tmp/certus-chromium "$(command -v chromium-headless-shell || echo chromium)" ` +
	"--headless --no-sandbox --remote-debugging-port=9222 --user-data-dir=/tmp/certus-chromium " +
	"--disable-gpu --disable-quic --disable-dev-shm-usage --no-first-run --no-proxy-server --hide-scrollbars --mute-audio " +
	"--disable-background-networking --disable-component-update --disable-sync --disable-extensions --disable-breakpad " +
	"--host-resolver-rules='MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1' " +
	"--disable-hang-monitor --disable-renderer-backgrounding --disable-background-timer-throttling " +
	"--disable-backgrounding-occluded-windows --password-store=basic " +
	"--in-process-gpu --disable-site-isolation-trials --enable-features=NetworkServiceInProcess2 " +
	"--disable-features=BackForwardCache,Translate,RenderDocument,SpareRendererForSitePerProcess"

// Packages lists the Debian packages that Command needs in an image. The headless
// shell is Chromium without its windows, which take most of the time to open a page.
// Bullseye lacks it, and an OCI image may be bullseye.
func Packages(image config.Image) []string {
	if image.OCI != "" || image.Debian == "bullseye" {
		return []string{"chromium", "fonts-dejavu-core"}
	}
	return []string{"chromium-headless-shell", "fonts-dejavu-core"}
}

// warmPatience allows for a cold start under emulation.
const warmPatience = 5 * time.Minute

// warmPage sends its form to the only server that a world has, Chromium's own.
const warmPage = "data:text/html,<h1>Certus</h1><p style='font-family:sans-serif'><b>Warm</b> up" +
	"<form action=http://localhost:%d/json/version><input name=q><button>Go</button></form>"

// Warm waits for Command to answer on port and has it do all that a step does, so
// that a snapshot taken afterwards has the code for it in memory.
func Warm(ctx context.Context, dial Dial, port int) error {
	connection, err := connect(ctx, dial)
	for err != nil {
		if pause(ctx, 5*pollEvery) != nil {
			return fmt.Errorf("the browser did not start: %w", err)
		}
		connection, err = connect(ctx, dial)
	}
	defer connection.close()
	if err := rehearse(ctx, connection, port); err != nil {
		return fmt.Errorf("the browser started, but painted nothing: %w", err)
	}
	return nil
}

func rehearse(ctx context.Context, connection *devtools, port int) error {
	t, err := openTab(ctx, connection)
	if err != nil {
		return err
	}
	t.record(ctx, time.Now(), "")
	if err := send(ctx, t.attachment, page.Navigate, page.NavigateParams{URL: fmt.Sprintf(warmPage, port)}); err != nil {
		return err
	}
	v := visit{tab: t, patience: warmPatience, step: config.BrowserStep{Type: []config.Typing{{Into: "input", Text: "Hi"}}, Click: "button"}}
	if err := v.perform(ctx); err != nil {
		return err
	}
	for _, format := range []page.CaptureScreenshotFormat{page.CaptureScreenshotFormatJpeg, page.CaptureScreenshotFormatPng} {
		if _, err := t.capture(ctx, format); err != nil {
			return err
		}
	}
	// Or every twin would begin by closing it.
	return t.dispose(ctx)
}
