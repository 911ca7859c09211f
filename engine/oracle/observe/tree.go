package observe

import (
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"certus/engine/record"
)

// MaxArtifact is the size of the largest artifact that a path can read.
const MaxArtifact = 32 << 20

func integer(n int) json.Number { return json.Number(strconv.Itoa(n)) }

func later(load func() any) lazy { return sync.OnceValue(load) }

// tree lays out everything that a path can read of an observation. Declared in
// kind.go must agree with it.
func (t Twin) tree(o *record.Observation) fields {
	var root fields
	switch {
	case o.HTTP != nil:
		root = t.response(*o.HTTP)
	case o.Exec != nil:
		stdout := t.text(o.Exec.Stdout)
		root = fields{
			"exit_code": integer(o.Exec.ExitCode), "stdout": stdout, "stderr": t.text(o.Exec.Stderr),
			"json": parsed(stdout), "files": t.texts(o.Exec.Files),
		}
	case o.SQL != nil:
		root = t.answer(*o.SQL)
	case o.Browser != nil:
		root = t.page(*o.Browser)
	case o.Assistant != nil:
		root = t.response(o.Assistant.HTTPExchange)
		root["reply"] = hole{state: Lacking, why: "the response held no reply"}
		if o.Assistant.Reply != nil {
			root["reply"] = t.text(*o.Assistant.Reply)
		} else if o.Assistant.Response.Body.Truncated {
			root["reply"] = hole{why: "the response was cut off"}
		}
	default:
		root = fields{}
	}
	changes, calls := fields{}, fields{}
	for name, rows := range o.Changes {
		changes[name] = t.changes(rows)
	}
	for name, made := range o.Calls {
		list := make([]any, len(made))
		for i, call := range made {
			list[i] = t.request(call.HTTPExchange)
		}
		calls[name] = list
	}
	root["changes"], root["calls"], root["logs"] = changes, calls, fields(t.texts(o.Logs))
	return root
}

func (t Twin) text(blob record.Blob) lazy {
	return later(func() any {
		data, err := t.read(blob)
		switch {
		case err != nil:
			return hole{why: "it could not be read: " + err.Error()}
		case blob.Truncated:
			return string(data) + cutOff
		}
		return string(data)
	})
}

func (t Twin) read(blob record.Blob) ([]byte, error) {
	if blob.SHA256 == "" {
		return nil, nil
	}
	if blob.Size > MaxArtifact {
		return nil, fmt.Errorf("its %d bytes pass the ceiling of %d", blob.Size, MaxArtifact)
	}
	return record.ReadBlob(t.blobs, blob)
}

func (t Twin) texts(blobs map[string]record.Blob) map[string]any {
	out := map[string]any{}
	for name, blob := range blobs {
		out[name] = t.text(blob)
	}
	return out
}

func parsed(source lazy) lazy {
	return later(func() any {
		text, ok := source().(string)
		if !ok {
			return source()
		}
		data, err := Decode(text)
		switch {
		case strings.HasSuffix(text, cutOff):
			return hole{why: "the text was cut off, so it cannot be read as JSON"}
		case err == nil:
			return data
		case isHidden(text):
			return hole{why: "the text is not JSON once redacted"}
		case strings.TrimSpace(text) == "":
			return hole{state: Lacking, why: "the text is empty"}
		}
		return hole{Lacking, "the text is not JSON", true}
	})
}

func (t Twin) message(m record.Message) fields {
	headers, body := folded{}, t.text(m.Body)
	for name, value := range m.Headers {
		headers[strings.ToLower(name)] = value
	}
	return fields{"headers": headers, "body": body, "json": parsed(body)}
}

func (t Twin) response(x record.HTTPExchange) fields {
	out := t.message(x.Response)
	out["status"], out["request"], out["cookies"] = integer(x.Status), t.request(x), cookies(x.Response.Headers["set-cookie"])
	return out
}

func (t Twin) request(x record.HTTPExchange) fields {
	out := t.message(x.Request)
	out["method"], out["path"], out["query"] = x.Method, x.URL, hole{why: "the URL cannot be parsed"}
	if u, err := url.Parse(x.URL); err == nil {
		query := map[string]any{}
		for name, values := range u.Query() {
			query[name] = strings.Join(values, ", ")
		}
		out["path"], out["query"] = u.Path, query
	}
	return out
}

// A comma starts the next cookie only before name=, which a date's does not.
var nextCookie = regexp.MustCompile(`,\s*([^=;,\s]+=)`)

// cookies exposes attributes by themselves: the header always holds a redacted
// value, so its text can never show that one is not set.
func cookies(header string) map[string]any {
	out := map[string]any{}
	for line := range strings.Lines(nextCookie.ReplaceAllString(header, "\n$1")) {
		parts := strings.Split(strings.TrimSpace(line), ";")
		name, value, _ := strings.Cut(parts[0], "=")
		cookie := folded{}
		for _, attribute := range parts[1:] {
			key, setting, valued := strings.Cut(strings.TrimSpace(attribute), "=")
			if cookie[strings.ToLower(key)] = true; valued {
				cookie[strings.ToLower(key)] = setting
			}
		}
		cookie["value"], out[name] = value, cookie
	}
	return out
}

func (t Twin) answer(result record.SQLResult) fields {
	if result.Error != "" {
		refused := hole{state: Broken, why: "the query failed: " + result.Error}
		return fields{"rows": refused, "count": refused, "error": result.Error}
	}
	rows := later(func() any {
		if list, ok := parsed(t.text(result.Rows))().([]any); ok {
			return list
		}
		return hole{why: "the rows were not recorded whole"}
	})
	count := later(func() any {
		if list, ok := rows().([]any); ok {
			return integer(len(list))
		}
		return rows()
	})
	return fields{"rows": rows, "count": count, "error": hole{state: Lacking, why: "the query succeeded"}}
}

func (t Twin) changes(rows record.RowChanges) lazy {
	return later(func() any {
		if rows.Missing != "" {
			return hole{why: rows.Missing}
		}
		all, ok := parsed(t.text(rows.Tables))().(map[string]any)
		if !ok {
			return hole{why: "the changed rows were not recorded whole"}
		}
		out := tables{}
		for name, table := range all {
			recorded, _ := table.(map[string]any)
			kinds := fields{}
			for _, kind := range []string{"inserted", "updated", "deleted"} {
				kinds[kind], _ = recorded[kind].([]any)
			}
			out[name] = kinds
		}
		return out
	})
}

func (t Twin) page(b record.BrowserResult) fields {
	read, requests, console := map[string]any{}, []any{}, []any{}
	for name, text := range b.Read {
		read[name] = text
	}
	for _, r := range b.Requests {
		requests = append(requests, fields{"method": r.Method, "url": r.URL, "status": integer(r.Status)})
	}
	for _, line := range b.Console {
		console = append(console, fields{"level": line.Level, "text": line.Text})
	}
	out := fields{
		"url": b.URL, "title": b.Title, "status": integer(b.Status), "text": t.text(b.Text),
		"read": read, "requests": requests, "console": console,
	}
	if b.ConsoleCut {
		out["console"] = hole{why: "the page logged more lines than are kept"}
	}
	if b.RequestsCut {
		out["requests"] = hole{why: "the page made more requests than are kept"}
	}
	return out
}
