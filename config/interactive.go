package config

import (
	"bytes"
	"encoding/json"
	"strings"
)

// BrowserStep is a visit in Chromium, inside the guest. Its parts run in the
// order of these fields, on the page that the actor's last step left.
type BrowserStep struct {
	Service string `json:"service,omitempty"`
	// As names the actor, who has a page and cookies of their own.
	As   string   `json:"as,omitempty"`
	Open string   `json:"open,omitempty" config:"short"`
	Type []Typing `json:"type,omitempty"`
	// Click and WaitFor are CSS selectors, and each waits for a visible match.
	Click   string `json:"click,omitempty"`
	WaitFor string `json:"wait_for,omitempty"`
	// Read names the elements whose text is observed, by CSS selector.
	Read       map[string]string `json:"read,omitempty"`
	Screenshot bool              `json:"screenshot,omitempty"`
}

// Typing replaces a field's content, key by key. A newline presses Enter.
type Typing struct {
	Into string `json:"into" config:"required"`
	Text string `json:"text"`
}

func (s *BrowserStep) validate(at place) {
	parts := []string{"open", "type", "click", "wait_for", "read", "screenshot"}
	at.atLeastOne(parts...)
	checkFilled(at, parts...)
	if s.Open != "" && !strings.HasPrefix(s.Open, "${") {
		checkURLPath(at.key("open"), s.Open)
	}
	for _, name := range sortedKeys(s.Read) {
		checkName(at.key("read").key(name), name)
		checkFilled(at.key("read"), name)
	}
}

// AssistantStep is one turn of a conversation with a chat endpoint.
type AssistantStep struct {
	Service string `json:"service,omitempty"`
	// As names the actor, who has a conversation of their own. Only a named one keeps cookies.
	As      string            `json:"as,omitempty"`
	Path    string            `json:"path" config:"required"`
	Say     string            `json:"say" config:"required"`
	Headers map[string]string `json:"headers,omitempty"`
	// JSON holds further fields of the request's body.
	JSON json.RawMessage `json:"json,omitempty"`
	// Field sends Say alone under this key, to an endpoint that keeps the
	// history itself. Without it the whole conversation goes as `messages`.
	Field string `json:"field,omitempty"`
	// Reply is where the text is in a JSON reply, or in each streamed piece of one.
	Reply string `json:"reply,omitempty"`
}

// ReplyPath parses Reply, which is a path with no step before it.
func (s AssistantStep) ReplyPath() (Path, error) { return ParsePath("reply." + s.Reply) }

func (s *AssistantStep) validate(at place) {
	if !strings.HasPrefix(s.Path, "${") {
		checkURLPath(at.key("path"), s.Path)
	}
	checkHeaders(at.key("headers"), s.Headers)
	if len(s.JSON) > 0 && !bytes.HasPrefix(s.JSON, []byte("{")) {
		at.key("json").errorf("expected a mapping, whose fields are sent beside the message")
	}
	if _, err := s.ReplyPath(); s.Reply != "" && err != nil {
		at.key("reply").errorf("expected a path into the reply's JSON, as in choices[0].text, not %s", quote(s.Reply))
	}
}
