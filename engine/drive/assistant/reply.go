package assistant

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"mime"
	"time"

	"certus/config"
	"certus/engine/drive/session"
	"certus/engine/oracle/observe"
	"certus/engine/record"
)

// reply gathers an answer's text as it arrives.
type reply struct {
	began time.Time
	// paths are tried in turn on each piece of JSON.
	paths []config.Path
	text  []byte
	// found tells an empty reply from a response that held none.
	found  bool
	chunks []record.Chunk
	// streamed holds every text of a stream's events, the reply's or not.
	streamed strand
}

func newReply(step config.AssistantStep, began time.Time) (*reply, error) {
	// Where the common chat protocols keep their text, streamed and whole.
	places := []string{"choices[0].delta.content", "choices[0].message.content", "delta.text", "content[0].text", "message.content", "reply"}
	if step.Reply != "" {
		places = []string{step.Reply}
	}
	r := &reply{began: began}
	for _, place := range places {
		path, err := config.AssistantStep{Reply: place}.ReplyPath()
		if err != nil {
			return nil, err
		}
		r.paths = append(r.paths, path)
	}
	return r, nil
}

// Write takes a piece of the reply's text.
func (r *reply) Write(piece []byte) (int, error) {
	r.text, r.found = append(r.text, piece...), true
	if len(piece) > 0 {
		// Past the limit, the last chunk stands for all the rest.
		r.chunks = append(r.chunks[:min(len(r.chunks), maxChunks-1)], record.Chunk{Offset: time.Since(r.began).Microseconds(), End: len(r.text)})
	}
	return len(piece), nil
}

// read consumes a body, which its content type says how to take apart.
func (r *reply) read(body io.Reader, contentType string) error {
	switch mediaType, _, _ := mime.ParseMediaType(contentType); mediaType {
	case "text/event-stream":
		return r.readEvents(body)
	case "application/x-ndjson", "application/jsonl":
		return eachLine(body, func(line []byte) bool {
			r.streamed.take(r.takeJSON(line))
			return true
		})
	case "application/json":
		whole, err := io.ReadAll(body)
		r.takeJSON(whole)
		return err
	default:
		_, err := io.Copy(r, body)
		return err
	}
}

// readEvents reads server-sent events until the stream ends or says [DONE]. An
// event that is not a JSON object is itself a piece of the text.
func (r *reply) readEvents(body io.Reader) error {
	var data [][]byte
	return eachLine(body, func(line []byte) bool {
		if name, value, _ := bytes.Cut(line, []byte(":")); string(name) == "data" {
			data = append(data, bytes.Clone(bytes.TrimPrefix(value, []byte(" "))))
		}
		if len(line) > 0 || data == nil {
			return true
		}
		event := bytes.Join(data, []byte("\n"))
		switch data = nil; {
		case string(event) == "[DONE]":
			return false
		case bytes.HasPrefix(event, []byte("{")) && json.Valid(event):
			r.streamed.take(r.takeJSON(event))
		default:
			_, _ = r.Write(event)
		}
		return true
	})
}

func eachLine(body io.Reader, yield func([]byte) bool) error {
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, MaxResponseBytes)
	for lines.Scan() {
		if !yield(lines.Bytes()) {
			return nil
		}
	}
	return lines.Err()
}

// takeJSON takes any text of the reply from data, and returns it decoded.
func (r *reply) takeJSON(data []byte) (value any) {
	if json.Unmarshal(data, &value) != nil {
		return nil
	}
	for _, path := range r.paths {
		if text, ok := observe.Within(value, path.Parts).Data.(string); ok {
			_, _ = r.Write([]byte(text))
			break
		}
	}
	return value
}

// splitsSecret reports whether a secret came in pieces, which redaction would miss.
func (r *reply) splitsSecret(artifacts session.Artifacts) bool {
	return len(r.chunks) > 1 && artifacts.HoldsSecret(r.text) || r.streamed.splits(artifacts.HoldsSecret)
}
