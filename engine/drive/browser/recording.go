package browser

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"github.com/chromedp/cdproto/page"

	"certus/engine/record"
)

// Limits on what one browser step keeps.
const (
	MaxRequests     = 500
	MaxConsoleLines = 200
	MaxFrames       = 100
	// MaxLineBytes bounds a request's URL and a console line.
	MaxLineBytes  = 2 << 10
	maxFrameBytes = 16 << 20
	frameEvery    = 100 * time.Millisecond
)

// recording is what a page did during one step.
type recording struct {
	record.BrowserResult
	began      time.Time
	origin     string
	frames     []frame
	frameBytes int
}

type frame struct {
	offset int64
	jpeg   []byte
}

func (r *recording) offset() int64 { return time.Since(r.began).Microseconds() }

// event has the fields of every event that is followed. With no pointers in it,
// one that is malformed reads as empty.
type event struct {
	FrameID, RequestID, LoaderID, Type, ErrorText string
	Frame                                         struct{ ID, LoaderID string }
	Request                                       struct{ Method, URL string }
	Response, RedirectResponse                    struct {
		URL    string
		Status int
	}
	Args             []remoteValue
	ExceptionDetails struct {
		Text      string
		Exception remoteValue
	}
	Data      []byte
	SessionID int64
}

type remoteValue struct {
	Value       json.RawMessage
	Description string
}

func (v remoteValue) String() string {
	var text string
	if json.Unmarshal(v.Value, &text) == nil {
		return text
	}
	return cmp.Or(string(v.Value), v.Description)
}

func (t *tab) handle(method string, params json.RawMessage) {
	var e event
	if json.Unmarshal(params, &e) != nil {
		return
	}
	t.guard.Lock()
	defer t.guard.Unlock()
	main := e.FrameID == string(t.frame)
	switch {
	case method == "Inspector.targetCrashed":
		t.crashed = true
	case method == "Page.frameStartedLoading" && main:
		t.loading = true
	case method == "Page.frameStoppedLoading" && main:
		t.loading = false
	case method == "Network.requestWillBeSent" && main && e.Type == "Document":
		t.document = documentResponse{}
	case method == "Network.responseReceived" && main && e.Type == "Document":
		t.document = documentResponse{e.Response.URL, e.Response.Status}
	case method == "Page.javascriptDialogOpening":
		t.later(func() {
			_ = send(t.life, t.attachment, page.HandleJavaScriptDialog, page.HandleJavaScriptDialogParams{Accept: true})
		})
	case method == "Page.screencastFrame":
		// Chromium sends no more until this, so the wait sets the frame rate.
		t.later(func() {
			_ = pause(t.life, frameEvery)
			_ = send(t.life, t.attachment, page.ScreencastFrameAck, page.ScreencastFrameAckParams{SessionID: e.SessionID})
		})
	}
	t.follow(method, e)
	if t.recording != nil {
		t.recording.note(method, e)
	}
}

func (r *recording) note(method string, e event) {
	switch method {
	case "Runtime.consoleAPICalled":
		words := make([]string, len(e.Args))
		for i, arg := range e.Args {
			words[i] = arg.String()
		}
		r.log(e.Type, strings.Join(words, " "))
	case "Runtime.exceptionThrown":
		r.log("error", e.ExceptionDetails.Text+" "+e.ExceptionDetails.Exception.String())
	case "Page.screencastFrame":
		if len(r.frames) == MaxFrames || r.frameBytes+len(e.Data) > maxFrameBytes {
			r.Sparse = "A step painted more frames than are kept."
			return
		}
		r.frames, r.frameBytes = append(r.frames, frame{r.offset(), e.Data}), r.frameBytes+len(e.Data)
	}
}

func (r *recording) log(level, text string) {
	if len(r.Console) == MaxConsoleLines || len(level)+len(text) > MaxLineBytes {
		r.ConsoleCut = true
		return
	}
	r.Console = append(r.Console, record.ConsoleLine{Offset: r.offset(), Level: level, Text: text})
}
