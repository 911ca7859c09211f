// Package assistant performs the turns of a conversation with a chat endpoint.
package assistant

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"certus/config"
	"certus/engine/drive/session"
	"certus/engine/ledger/redact"
	"certus/engine/record"
)

// Limits on one turn.
const (
	MaxResponseBytes = 8 << 20
	maxHeaderBytes   = 256 << 10
	maxChunks        = 2000
)

// Assistant holds one twin's conversations, one turn at a time.
type Assistant struct {
	artifacts session.Artifacts
	history   map[conversation][]utterance
}

type conversation struct{ origin, actor string }

type utterance struct {
	Role    string `json:"role"`
	Content string `json:"content"`
	// step lets a step that `until` repeats replace its own last attempt.
	step string
}

// New starts with no history.
func New(artifacts session.Artifacts) *Assistant {
	return &Assistant{artifacts: artifacts, history: map[conversation][]utterance{}}
}

// Say sends one turn through client to the service at origin, and reads the
// reply to its end. A stream that breaks off is missing evidence.
func (a *Assistant) Say(ctx context.Context, client *http.Client, id string, step config.AssistantStep, origin string) record.Observation {
	turn, err := a.say(ctx, client, id, step, origin)
	switch {
	case err == nil:
		return record.Observation{Assistant: turn}
	case ctx.Err() != nil:
		return record.Observation{Missing: "the step ran out of time"}
	default:
		return record.Observation{Missing: fmt.Sprintf("%.300s", err)}
	}
}

func (a *Assistant) say(ctx context.Context, client *http.Client, id string, step config.AssistantStep, origin string) (*record.AssistantTurn, error) {
	reply, err := newReply(step, time.Now())
	if err != nil {
		return nil, err
	}
	key := conversation{origin, step.As}
	messages := slices.DeleteFunc(slices.Clone(a.history[key]), func(u utterance) bool { return u.step == id })
	messages = append(messages, utterance{"user", step.Say, id})
	request, body, err := newRequest(ctx, step, origin, messages)
	if err != nil {
		return nil, err
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, fmt.Errorf("no response came: %w", errors.Unwrap(err))
	}
	defer response.Body.Close()

	var raw bytes.Buffer
	err = reply.read(io.TeeReader(io.LimitReader(response.Body, MaxResponseBytes+1), &raw), response.Header.Get("Content-Type"))
	if raw.Len() > MaxResponseBytes {
		return nil, fmt.Errorf("the response is over the limit of %d MiB", MaxResponseBytes>>20)
	} else if err != nil {
		return nil, fmt.Errorf("the reply broke off: %w", err)
	}
	turn := &record.AssistantTurn{HTTPExchange: record.HTTPExchange{Method: request.Method, URL: session.Relative(request.URL.String(), origin), Status: response.StatusCode}}
	if turn.Response.Headers, err = flatten(response.Header); err != nil {
		return nil, err
	}
	if turn.Request.Headers, err = flatten(request.Header); err != nil {
		return nil, err
	}
	turn.Request.Body = a.artifacts.Put(id+".request", "application/json", body)

	// An error page is not something that the assistant said.
	if reply.found && response.StatusCode/100 == 2 {
		a.history[key] = append(messages, utterance{"assistant", string(reply.text), id})
		turn.Reply = new(a.artifacts.Put(id+".reply", session.PlainText, reply.text))
		// The pieces' lengths do not fit a redacted reply.
		if !a.artifacts.HoldsSecret(reply.text) {
			turn.Chunks = reply.chunks
		}
	}
	stored := raw.Bytes()
	if reply.splitsSecret(a.artifacts) {
		stored = []byte(redact.Marker("stream"))
	}
	turn.Response.Body = a.artifacts.Put(id+".body", cmp.Or(turn.Response.Headers["content-type"], session.PlainText), stored)
	return turn, nil
}

func newRequest(ctx context.Context, step config.AssistantStep, origin string, messages []utterance) (*http.Request, []byte, error) {
	address, err := session.OnService(origin, step.Path)
	if err != nil {
		return nil, nil, err
	}
	fields := map[string]json.RawMessage{}
	if len(step.JSON) > 0 && (json.Unmarshal(step.JSON, &fields) != nil || fields == nil) {
		return nil, nil, errors.New("the step's json is not a mapping")
	}
	if step.Field != "" {
		fields[step.Field], _ = json.Marshal(step.Say)
	} else {
		// Messages that the step's json gives, such as a system prompt, come first.
		var all []json.RawMessage
		if given, ok := fields["messages"]; ok && json.Unmarshal(given, &all) != nil {
			return nil, nil, errors.New("messages, in the step's json, is not a list")
		}
		for _, m := range messages {
			encoded, _ := json.Marshal(m)
			all = append(all, encoded)
		}
		fields["messages"], _ = json.Marshal(all)
	}
	body, _ := json.Marshal(fields) // every value is JSON already
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return nil, nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "text/event-stream, application/json, */*")
	for name, value := range step.Headers {
		request.Header.Set(name, value)
	}
	request.Host = cmp.Or(request.Header.Get("Host"), request.Host)
	return request, body, nil
}

func flatten(header http.Header) (map[string]string, error) {
	flat, size := map[string]string{}, 0
	for name, values := range header {
		value := strings.Join(values, ", ")
		flat[strings.ToLower(name)], size = value, size+len(name)+len(value)
	}
	if size > maxHeaderBytes {
		return nil, fmt.Errorf("the headers are over the limit of %d KiB", maxHeaderBytes>>10)
	}
	return flat, nil
}
