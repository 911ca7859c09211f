package assistant

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"certus/config"
	"certus/engine/drive/session"
	"certus/engine/drive/session/sessiontest"
	"certus/engine/record"
)

func sayTo(t *testing.T, artifacts session.Artifacts, step config.AssistantStep, handler http.HandlerFunc) record.Observation {
	server := httptest.NewServer(handler)
	defer server.Close()
	step.Path, step.Say = "/chat", "hi"
	return New(artifacts).Say(t.Context(), server.Client(), "s", step, server.URL)
}

func streaming(contentType string, pieces ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		for _, piece := range pieces {
			fmt.Fprint(w, piece)
			w.(http.Flusher).Flush()
		}
	}
}

func TestRepliesAreJoined(t *testing.T) {
	const events = "text/event-stream"
	for name, c := range map[string]struct {
		handler http.HandlerFunc
		path    string
		chunks  int
	}{
		"chat completion": {streaming("application/json", `{"choices":[{"message":{"content":"Zoë 42"}}]}`), "", 1},
		"streamed deltas": {streaming(events, `data: {"choices":[{"delta":{"role":"assistant"}}]}`+"\n\n: ping\n\n", `data: {"choices":[{"delta":{"con`,
			`tent":"Zoë"}}]}`+"\r\n\r\n", `data: {"choices":[{"delta":{"content":" 42"}}]}`+"\n\ndata: [DONE]\n\ndata: more\n\n"), "", 2},
		"named events":   {streaming(events, "event: delta\n"+`data: {"delta":{"text":"Zoë 42"}}`+"\n\n", "event: stop\ndata: {}\n\n"), "", 1},
		"events of text": {streaming(events, "data: Zoë\n\n", "data:  \n\n", "data: 42\n\n"), "", 3},
		"lines of JSON":  {streaming("application/x-ndjson", `{"message":{"content":"Zoë "}}`+"\n", `{"message":{"content":"42"}}`), "", 2},
		"plain text":     {streaming("text/plain", "Zoë 42"), "", 1},
		"a given path":   {streaming("application/json", `{"reply":"no","out":[{"say":"Zoë 42"}]}`), "out[0].say", 1},
	} {
		artifacts := sessiontest.Memory{}
		o := sayTo(t, artifacts, config.AssistantStep{Reply: c.path}, c.handler)
		if o.Assistant == nil || o.Assistant.Reply == nil {
			t.Errorf("%s: %+v", name, o)
		} else if got, chunks := artifacts.Text(*o.Assistant.Reply), o.Assistant.Chunks; got != "Zoë 42" || len(chunks) != c.chunks || chunks[len(chunks)-1].End != len(got) {
			t.Errorf("%s: got %q in %v", name, got, chunks)
		}
	}
}

func TestAResponseWithNoReplyIsStillRecorded(t *testing.T) {
	for status, handler := range map[int]http.HandlerFunc{200: streaming("application/json", `{"other":1}`), 404: http.NotFound} {
		if o := sayTo(t, sessiontest.Memory{}, config.AssistantStep{}, handler); o.Assistant == nil || o.Assistant.Reply != nil || o.Assistant.Status != status {
			t.Errorf("%d: %+v", status, o.Assistant)
		}
	}
}

func TestAnUnfinishedReplyIsMissingEvidence(t *testing.T) {
	for want, handler := range map[string]http.HandlerFunc{
		"broke off": func(w http.ResponseWriter, r *http.Request) {
			streaming("text/event-stream", "data: half\n\n")(w, r)
			panic(http.ErrAbortHandler)
		},
		"over the limit":   streaming("text/plain", strings.Repeat("x", MaxResponseBytes+1)),
		"no response came": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	} {
		if o := sayTo(t, sessiontest.Memory{}, config.AssistantStep{}, handler); o.Assistant != nil || !strings.Contains(o.Missing, want) {
			t.Errorf("want %q, got %+v", want, o)
		}
	}

	ctx, cancel := context.WithCancel(t.Context())
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		streaming("text/plain", "half")(w, r)
		cancel()
		<-r.Context().Done()
	}))
	defer server.Close()
	if o := New(sessiontest.Memory{}).Say(ctx, server.Client(), "s", config.AssistantStep{Path: "/"}, server.URL); o.Missing != "the step ran out of time" {
		t.Errorf("%+v", o)
	}
}

func TestASecretInPiecesIsNotStored(t *testing.T) {
	artifacts := sessiontest.Memory{}
	o := sayTo(t, artifacts, config.AssistantStep{}, streaming("text/event-stream", "data: "+sessiontest.Secret[:9]+"\n\n", "data: "+sessiontest.Secret[9:]+"\n\n"))
	if got := artifacts.Text(*o.Assistant.Reply); got != "[redacted:KEY]" {
		t.Errorf("the reply is %q", got)
	}
	for _, data := range artifacts {
		if strings.Contains(string(data), sessiontest.Secret[:9]) {
			t.Errorf("stored %q", data)
		}
	}
}

func TestASecretInPiecesBesideTheReplyIsNotStored(t *testing.T) {
	events := func(format string, pieces ...any) (sent []string) {
		for pair := range slices.Chunk(pieces, 2) {
			sent = append(sent, "data: "+fmt.Sprintf(format, pair...)+"\n\n")
		}
		return append(sent, `data: {"reply":"done"}`+"\n\n")
	}
	const call = `{"choices":[{"delta":{"tool_calls":[{"index":%d,"function":{"arguments":%q}}]}}]}`
	first, rest := sessiontest.Secret[:9], sessiontest.Secret[9:]
	for name, handler := range map[string]http.HandlerFunc{
		"interleaved calls": streaming("text/event-stream", events(call, 0, `{"key":"`+first, 1, `{"other":1}`, 0, rest+`"}`)...),
		"reasoning":         streaming("text/event-stream", events(`{"index":%d,"delta":{"thinking":%q}}`, 0, first, 0, rest)...),
		"numbered pieces":   streaming("text/event-stream", events(`{"index":%d,"token":{"text":%q}}`, 1, first, 2, rest)...),
		"lines of JSON":     streaming("application/x-ndjson", `{"thinking":"`+first+`"}`+"\n", `{"thinking":"`+rest+`","reply":"done"}`),
	} {
		artifacts := sessiontest.Memory{}
		turn := sayTo(t, artifacts, config.AssistantStep{}, handler).Assistant
		if body, reply := artifacts.Text(turn.Response.Body), artifacts.Text(*turn.Reply); body != "[redacted:stream]" || reply != "done" {
			t.Errorf("%s: stored %q, with the reply %q", name, body, reply)
		}
	}

	artifacts := sessiontest.Memory{}
	turn := sayTo(t, artifacts, config.AssistantStep{}, streaming("text/event-stream", events(call, 0, "harm", 0, "less")...)).Assistant
	if body := artifacts.Text(turn.Response.Body); !strings.Contains(body, `"less"`) {
		t.Errorf("a stream with no secret was stored as %q", body)
	}
}

func TestEachActorKeepsAConversation(t *testing.T) {
	server := httptest.NewServer(streaming("text/plain", "ok"))
	defer server.Close()
	artifacts := sessiontest.Memory{}
	assistant := New(artifacts)
	const first = `{"role":"user","content":"one"},{"role":"assistant","content":"ok"}`
	for _, turn := range []struct {
		id   string
		step config.AssistantStep
		want string
	}{
		{"a", config.AssistantStep{Say: "one"}, `{"messages":[{"role":"user","content":"one"}]}`},
		{"b", config.AssistantStep{Say: "else", As: "other"}, `{"messages":[{"role":"user","content":"else"}]}`},
		{"c", config.AssistantStep{Say: "two"}, `{"messages":[` + first + `,{"role":"user","content":"two"}]}`},
		{"c", config.AssistantStep{Say: "again", JSON: json.RawMessage(`{"n":1.10,"messages":["first"]}`)}, `{"messages":["first",` + first + `,{"role":"user","content":"again"}],"n":1.10}`},
		{"d", config.AssistantStep{Say: "alone", Field: "text"}, `{"text":"alone"}`},
	} {
		turn.step.Path = "/"
		o := assistant.Say(t.Context(), server.Client(), turn.id, turn.step, server.URL)
		if got := artifacts.Text(o.Assistant.Request.Body); got != turn.want {
			t.Errorf("%s sent %s", turn.step.Say, got)
		}
	}
}

func TestACarriedPathStaysOnTheService(t *testing.T) {
	const origin = "http://127.0.0.1:80"
	for path, want := range map[string]string{"/a": origin + "/a", origin + "/a": origin + "/a", "@elsewhere/": "", origin + "80/a": "", "file:///x": ""} {
		if got, err := session.OnService(origin, path); got != want || (err == nil) != (want != "") {
			t.Errorf("%s gave %q, %v", path, got, err)
		}
	}
}
