package browser

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/cdproto/target"
)

// The viewport, and how it is filmed.
const (
	viewportWidth, viewportHeight = 1024, 640
	jpegQuality                   = int64(70)
)

//go:embed page.js
var pageScript string

// tab is one actor's page, in a browser context of its own.
type tab struct {
	attachment
	profile cdp.BrowserContextID
	frame   cdp.FrameID
	// showedSecret says that the last step left a secret on the page.
	showedSecret bool

	// guard covers what events write.
	guard sync.Mutex
	// loading says that the main frame is between documents.
	loading, crashed bool
	document         documentResponse
	// open holds the page's unfinished requests by ID, whichever step began them.
	open      map[string]openRequest
	recording *recording
	// replies holds the commands that events call for. It is bounded, and a flood is dropped.
	replies chan func()
}

type documentResponse struct {
	url    string
	status int
}

func openTab(ctx context.Context, connection *devtools) (*tab, error) {
	browser := attachment{devtools: connection}
	profile, err := call(ctx, browser, target.CreateBrowserContext, target.CreateBrowserContextParams{DisposeOnDetach: new(true)})
	if err != nil {
		return nil, err
	}
	created, err := call(ctx, browser, target.CreateTarget, target.CreateTargetParams{URL: "about:blank", BrowserContextID: profile.BrowserContextID})
	if err != nil {
		return nil, err
	}
	attached, err := call(ctx, browser, target.AttachToTarget, target.AttachToTargetParams{TargetID: created.TargetID, Flatten: new(true)})
	if err != nil {
		return nil, err
	}
	t := &tab{attachment: attachment{connection, string(attached.SessionID)}, profile: profile.BrowserContextID, frame: cdp.FrameID(created.TargetID), open: map[string]openRequest{}, replies: make(chan func(), 16)}
	connection.listen(t.id, t.handle)
	go t.reply()
	err = errors.Join(
		send(ctx, t.attachment, page.Enable, page.EnableParams{}),
		send(ctx, t.attachment, network.Enable, network.EnableParams{}),
		send(ctx, t.attachment, runtime.Enable, struct{}{}),
		send(ctx, t.attachment, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true}),
		send(ctx, t.attachment, emulation.SetDeviceMetricsOverride, emulation.SetDeviceMetricsOverrideParams{Width: viewportWidth, Height: viewportHeight, DeviceScaleFactor: 1}),
	)
	if err != nil {
		return nil, err
	}
	return t, nil
}

// dispose closes the page, and returns once it is gone.
func (t *tab) dispose(ctx context.Context) error {
	return send(ctx, attachment{devtools: t.devtools}, target.DisposeBrowserContext, target.DisposeBrowserContextParams{BrowserContextID: t.profile})
}

func (t *tab) reply() {
	for {
		select {
		case <-t.life.Done():
			return
		case reply := <-t.replies:
			reply()
		}
	}
}

func (t *tab) later(reply func()) {
	select {
	case t.replies <- reply:
	default:
	}
}

// record starts a step's recording. Filming is presentation, so its failure is only noted.
func (t *tab) record(ctx context.Context, began time.Time, origin string) {
	t.guard.Lock()
	t.recording = &recording{began: began, origin: origin}
	// A worker's script has no loader, and its end is told only to the worker.
	maps.DeleteFunc(t.open, func(_ string, r openRequest) bool { return r.loader == "" })
	t.guard.Unlock()
	if send(ctx, t.attachment, page.StartScreencast, page.StartScreencastParams{Format: page.StartScreencastFormatJpeg, Quality: new(jpegQuality)}) != nil {
		t.guard.Lock()
		defer t.guard.Unlock()
		t.recording.Sparse = "The browser would not film the page."
	}
}

// stopRecording returns what was recorded, or nil if it has already been taken.
func (t *tab) stopRecording(ctx context.Context) *recording {
	t.guard.Lock()
	taken := t.recording
	t.recording = nil
	t.guard.Unlock()
	if taken != nil {
		_ = send(ctx, t.attachment, page.StopScreencast, struct{}{}) // further frames are dropped anyway
	}
	return taken
}

func (t *tab) capture(ctx context.Context, format page.CaptureScreenshotFormat) ([]byte, error) {
	params := page.CaptureScreenshotParams{Format: format}
	if format == page.CaptureScreenshotFormatJpeg {
		params.Quality = new(jpegQuality)
	}
	shot, err := call(ctx, t.attachment, page.CaptureScreenshot, params)
	return shot.Data, err
}

// ask calls a function of page.js, in a world where the page's own scripts cannot
// replace what it uses. A page that is between documents gives a *refusal.
func (t *tab) ask(ctx context.Context, answer any, function string, args ...any) error {
	world, err := call(ctx, t.attachment, page.CreateIsolatedWorld, page.CreateIsolatedWorldParams{FrameID: t.frame, WorldName: "certus"})
	if err != nil {
		return err
	}
	encoded, _ := json.Marshal(append([]any{}, args...)) // strings and numbers
	reply, err := call(ctx, t.attachment, runtime.Evaluate, runtime.EvaluateParams{
		Expression: fmt.Sprintf("(() => {%s\nreturn %s(...%s);})()", pageScript, function, encoded),
		ContextID:  world.ExecutionContextID, ReturnByValue: new(true), AwaitPromise: new(true),
	})
	if err != nil {
		return err
	}
	var result struct {
		Value json.RawMessage
		Error string
	}
	if reply.Result == nil || reply.ExceptionDetails != nil || json.Unmarshal(reply.Result.Value, &result) != nil {
		return errors.New("the page could not be read")
	}
	if result.Error != "" {
		return fmt.Errorf("%.300s", result.Error)
	}
	return json.Unmarshal(result.Value, answer)
}
