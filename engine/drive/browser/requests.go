package browser

import (
	"cmp"
	"maps"
	"strings"

	"certus/engine/drive/session"
	"certus/engine/record"
)

// maxOpenRequests is more than Chromium itself lets a page have.
const maxOpenRequests = 5000

// openRequest is one that has not ended. Until it has, the page is not at rest.
type openRequest struct {
	// loader identifies the document that sent it.
	loader string
	label  string
	// It is at index in the Requests of kept, which is nil if no step recorded it.
	kept  *recording
	index int
}

// follow keeps track of requests, between steps too. The caller holds guard.
func (t *tab) follow(method string, e event) {
	switch method {
	case "Network.requestWillBeSent":
		// A redirect reuses its request's ID.
		t.answer(e.RequestID, e.RedirectResponse.Status, "")
		delete(t.open, e.RequestID)
		t.begin(e)
	case "Network.responseReceived":
		t.answer(e.RequestID, e.Response.Status, "")
		if e.Type == "EventSource" {
			delete(t.open, e.RequestID) // it never ends
		}
	case "Network.loadingFinished", "Network.loadingFailed":
		t.answer(e.RequestID, 0, e.ErrorText)
		delete(t.open, e.RequestID)
	case "Page.frameNavigated":
		// Chromium does not always report the end of a departed document's requests.
		if e.Frame.ID == string(t.frame) {
			maps.DeleteFunc(t.open, func(_ string, r openRequest) bool { return r.loader != e.Frame.LoaderID })
		}
	}
}

func (t *tab) begin(e event) {
	// The browser asks for the icon in its own time, so twins would differ by chance.
	icon := e.Type == "Other" && strings.HasSuffix(e.Request.URL, "/favicon.ico")
	if icon || !strings.HasPrefix(e.Request.URL, "http") {
		return
	}
	request := openRequest{loader: e.LoaderID, label: "a request"}
	switch r := t.recording; {
	case r == nil:
	// What is too long is left out whole: a cut could fall inside a secret.
	case len(r.Requests) == MaxRequests || len(e.Request.URL)+len(e.Request.Method) > MaxLineBytes:
		r.RequestsCut = true
	default:
		address := session.Relative(e.Request.URL, r.origin)
		request.label, request.kept, request.index = e.Request.Method+" "+address, r, len(r.Requests)
		r.Requests = append(r.Requests, record.BrowserRequest{Offset: r.offset(), Method: e.Request.Method, URL: address})
	}
	if len(t.open) < maxOpenRequests && len(e.RequestID)+len(e.LoaderID) <= MaxLineBytes {
		t.open[e.RequestID] = request
	}
}

// answer leaves alone what an earlier step recorded, which is evidence by now.
func (t *tab) answer(id string, status int, failure string) {
	if open := t.open[id]; open.kept != nil && open.kept == t.recording && len(failure) <= MaxLineBytes {
		request := &open.kept.Requests[open.index]
		request.Took, request.Status, request.Error = open.kept.offset()-request.Offset, cmp.Or(status, request.Status), failure
	}
}

// awaiting names what the page is waiting for, if anything.
func (t *tab) awaiting() string {
	t.guard.Lock()
	defer t.guard.Unlock()
	for _, request := range t.open {
		return request.label
	}
	if t.loading {
		return "its document"
	}
	return ""
}
