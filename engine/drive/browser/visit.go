package browser

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp/kb"

	"certus/config"
	"certus/engine/drive/session"
	"certus/engine/record"
)

// Limits on what is read from a page.
const (
	MaxTextBytes = 1 << 20
	// MaxReadBytes bounds a step's reads, the title and the URL, together.
	MaxReadBytes = 256 << 10
)

const pollEvery = 50 * time.Millisecond

var errImpatient = errors.New("gave up waiting")

// visit is one browser step in progress.
type visit struct {
	*tab
	artifacts  session.Artifacts
	patience   time.Duration
	id, origin string
	step       config.BrowserStep
	// unsettled says that requests were still open when patience ran out.
	unsettled bool
}

func (v *visit) perform(ctx context.Context) error {
	if v.step.Open != "" {
		if err := v.open(ctx); err != nil {
			return err
		}
	}
	for _, typing := range v.step.Type {
		if err := v.write(ctx, typing); err != nil {
			return err
		}
	}
	if v.step.Click != "" {
		if err := v.click(ctx); err != nil {
			return err
		}
	}
	if v.step.WaitFor != "" {
		if _, err := v.find(ctx, "present", v.step.WaitFor); err != nil {
			return err
		}
	}
	return v.settle(ctx)
}

func (v *visit) open(ctx context.Context) error {
	address, err := session.OnService(v.origin, v.step.Open)
	if err != nil {
		return err
	}
	result, err := call(ctx, v.attachment, page.Navigate, page.NavigateParams{URL: address})
	// An error status with no body is an answer, though Chromium calls it a failure.
	if err == nil && result.ErrorText != "" && result.ErrorText != "net::ERR_HTTP_RESPONSE_CODE_FAILURE" {
		return fmt.Errorf("%s could not be opened: %.100s", v.step.Open, result.ErrorText)
	}
	return err
}

func (v *visit) write(ctx context.Context, typing config.Typing) error {
	_, err := v.find(ctx, "editable", typing.Into)
	for _, key := range cmp.Or(strings.ReplaceAll(typing.Text, "\n", kb.Enter), kb.Backspace) {
		// kb takes many characters beyond ASCII for special keys.
		if key > unicode.MaxASCII && err == nil {
			err = send(ctx, v.attachment, input.InsertText, input.InsertTextParams{Text: string(key)})
			continue
		}
		for _, stroke := range kb.Encode(key) {
			if err != nil {
				return err
			}
			err = send(ctx, v.attachment, input.DispatchKeyEvent, *stroke)
		}
	}
	return err
}

func (v *visit) click(ctx context.Context) error {
	at, err := v.find(ctx, "clickable", v.step.Click)
	for _, kind := range []input.DispatchMouseEventType{input.DispatchMouseEventTypeMousePressed, input.DispatchMouseEventTypeMouseReleased} {
		if err == nil {
			err = send(ctx, v.attachment, input.DispatchMouseEvent, input.DispatchMouseEventParams{Type: kind, X: at.X, Y: at.Y, Button: input.MouseButtonLeft, ClickCount: 1})
		}
	}
	return err
}

type point struct{ X, Y float64 }

// find waits for an element. That it never came refutes only if the page had
// nothing outstanding: a slow answer is not a wrong one.
func (v *visit) find(ctx context.Context, how, selector string) (found *point, err error) {
	resting := false
	look := func() (bool, error) {
		// Asked first, so that a response's handler has run by the time of the look.
		idle := v.awaiting() == ""
		loaded, err := v.loaded(ctx)
		if loaded {
			err = v.ask(ctx, &found, how, selector)
		}
		resting = err == nil && loaded && idle && v.awaiting() == ""
		return err == nil && found != nil, err
	}
	if err = v.poll(ctx, look); errors.Is(err, errImpatient) && !resting {
		err = v.poll(ctx, func() (bool, error) {
			done, err := look()
			return done || resting, err
		})
	}
	switch {
	case found != nil || err != nil && !errors.Is(err, errImpatient):
		return found, err
	case resting:
		return nil, lacking{selector}
	default:
		return nil, fmt.Errorf("nothing matched %q, and the page was still waiting for %s", selector, cmp.Or(v.awaiting(), "a request"))
	}
}

// loaded reports whether the document, and so the scripts that listen to it, are in.
func (v *visit) loaded(ctx context.Context) (bool, error) {
	var state string
	err := v.ask(ctx, &state, "turn")
	v.guard.Lock()
	defer v.guard.Unlock()
	return err == nil && state == "complete" && !v.loading, err
}

// settle waits for the page's requests, an earlier step's too. One that never ends leaves
// the page unknown, unless the step said what to wait for instead.
func (v *visit) settle(ctx context.Context) error {
	calm := 0
	err := v.poll(ctx, func() (bool, error) {
		loaded, err := v.loaded(ctx)
		// Twice running, since one response's handler may send the next request.
		if calm++; !loaded || v.awaiting() != "" {
			calm = 0
		}
		return calm == 2, err
	})
	switch {
	case !errors.Is(err, errImpatient):
		return err
	case v.step.WaitFor != "":
		v.unsettled = true
		return nil
	default:
		return fmt.Errorf("after %s the page was still waiting for %s; if it always is, give the step a wait_for", v.patience, cmp.Or(v.awaiting(), "a request"))
	}
}

// poll checks until done, and once more after patience has run out. It passes over
// refusals, which a page gives while it is between documents.
func (v *visit) poll(ctx context.Context, check func() (done bool, err error)) error {
	for deadline := time.Now().Add(v.patience); ; {
		late := time.Now().After(deadline)
		v.guard.Lock()
		crashed := v.crashed
		v.guard.Unlock()
		if crashed {
			return errors.New("the page crashed; the guest may need more memory")
		}
		done, err := check()
		if _, refused := errors.AsType[*refusal](err); done || err != nil && (!refused || late) {
			return err
		}
		if late {
			return errImpatient
		}
		if err := pause(ctx, pollEvery); err != nil {
			return err
		}
	}
}

// observe reads the page and stores the step's recording.
func (v *visit) observe(ctx context.Context) (*record.BrowserResult, error) {
	var shown struct {
		URL, Title, Text string
		Read             map[string]string
	}
	err := v.poll(ctx, func() (bool, error) {
		err := v.ask(ctx, &shown, "snapshot", v.step.Read, MaxTextBytes)
		return err == nil, err
	})
	if err != nil {
		return nil, err
	}
	v.guard.Lock()
	document := v.document
	v.guard.Unlock()
	if strings.HasPrefix(shown.URL, "chrome-error:") {
		if document.status == 0 {
			return nil, errors.New("the page did not load")
		}
		// What is on the screen is Chromium's wording, not the application's.
		shown.URL, shown.Title, shown.Text, shown.Read = document.url, "", "", nil
	} else if shown.URL == "about:blank" {
		return nil, errors.New("no page is open; an earlier step of the same actor must open one")
	}
	if v.unsettled && len(shown.Read) < len(v.step.Read) {
		return nil, errors.New("an element to read was not there, and the page was still loading")
	}
	size := len(shown.URL) + len(shown.Title)
	for name, text := range shown.Read {
		size += len(name) + len(text)
	}
	if size > MaxReadBytes {
		return nil, fmt.Errorf("what the step reads is over the limit of %d KiB", MaxReadBytes>>10)
	}

	r := v.stopRecording(ctx)
	r.URL, r.Title, r.Status, r.Read = session.Relative(shown.URL, v.origin), shown.Title, document.status, shown.Read
	secretBefore := v.showedSecret
	text := []byte(shown.Text)
	put := v.artifacts.Put
	if len(text) > MaxTextBytes {
		put = v.artifacts.PutTruncated
	}
	r.Text, v.showedSecret = put(v.id+".text", session.PlainText, text[:min(len(text), MaxTextBytes)]), v.artifacts.HoldsSecret(text)
	if secretBefore || v.showedSecret {
		r.Sparse = "Frames that may show a secret were not kept, since pixels cannot be redacted."
	} else {
		v.film(ctx, r)
	}
	return &r.BrowserResult, nil
}

// film stores the frames, and a last picture of the page as it was read.
func (v *visit) film(ctx context.Context, r *recording) {
	ctx, cancel := context.WithTimeout(ctx, v.patience)
	defer cancel()
	format := page.CaptureScreenshotFormatJpeg
	if v.step.Screenshot {
		format = page.CaptureScreenshotFormatPng
	}
	switch picture, err := v.capture(ctx, format); {
	case err != nil:
		r.Sparse = "The browser gave no picture of a step's end."
	case v.step.Screenshot:
		r.Screenshot = new(v.artifacts.Put(v.id+".png", "image/png", picture))
	default:
		r.frames = append(r.frames, frame{r.offset(), picture})
	}
	for i, f := range r.frames {
		r.Frames = append(r.Frames, record.Frame{Offset: f.offset, Image: v.artifacts.Put(fmt.Sprintf("%s.%d.jpg", v.id, i), "image/jpeg", f.jpeg)})
	}
}
