package drive

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"certus/config"
	"certus/engine/oracle/observe"
)

// lacking is a value that an earlier recorded step did not have.
type lacking string

func (l lacking) Error() string { return string(l) }

// filler puts earlier steps' values into a step. They come from the code under
// test, so each is escaped for the place it goes. The first error sticks.
type filler struct {
	evidence observe.Twin
	err      error
}

// fill returns a copy of the step with every ${step.path} replaced.
func fill(step config.Step, evidence observe.Twin) (config.Step, error) {
	f := &filler{evidence: evidence}
	switch {
	case step.HTTP != nil:
		s := *step.HTTP
		s.Path, s.Headers, s.Form, s.Body, s.JSON = f.url(s.Path), f.texts(s.Headers), f.texts(s.Form), f.text(s.Body), f.json(s.JSON)
		step.HTTP = &s
	case step.Exec != nil:
		s := *step.Exec
		s.Env, s.Stdin = f.texts(s.Env), f.text(s.Stdin)
		s.Run = f.shell(s.Run, s.Env)
		step.Exec = &s
	case step.SQL != nil:
		s := *step.SQL
		s.Args = nil
		for _, arg := range step.SQL.Args {
			s.Args = append(s.Args, f.json(arg))
		}
		step.SQL = &s
	case step.Browser != nil:
		s := *step.Browser
		s.Open, s.Click, s.WaitFor, s.Read, s.Type = f.url(s.Open), f.text(s.Click), f.text(s.WaitFor), f.texts(s.Read), nil
		for _, typing := range step.Browser.Type {
			s.Type = append(s.Type, config.Typing{Into: f.text(typing.Into), Text: f.text(typing.Text)})
		}
		step.Browser = &s
	case step.Assistant != nil:
		s := *step.Assistant
		s.Path, s.Say, s.Headers, s.JSON = f.url(s.Path), f.text(s.Say), f.texts(s.Headers), f.json(s.JSON)
		step.Assistant = &s
	}
	return step, f.err
}

func (f *filler) value(ref string) any {
	v := f.evidence.At(ref)
	switch {
	case f.err != nil:
	case v.State == observe.Lacking || v.State == observe.Broken:
		f.err = lacking(ref)
	case v.State == observe.Missing:
		f.err = fmt.Errorf("it needs %s: %s", ref, v.Why)
	case observe.Hidden(v.Data):
		f.err = fmt.Errorf("it needs %s, which was cut off at a limit", ref)
	}
	return v.Data
}

func (f *filler) expand(s string, spell func(string) string) string {
	out, _ := config.Expand(s, func(ref string) (string, error) {
		if strings.HasPrefix(ref, "datastores.") {
			return "${" + ref + "}", nil // The sandbox knows these.
		}
		return spell(observe.Text(f.value(ref))), nil
	})
	return out
}

func (f *filler) text(s string) string { return f.expand(s, func(v string) string { return v }) }

func (f *filler) texts(m map[string]string) map[string]string {
	filled := make(map[string]string, len(m))
	for _, key := range slices.Sorted(maps.Keys(m)) {
		filled[key] = f.text(m[key])
	}
	return filled
}

// url escapes values within a path. A value that starts it, such as a Location
// header, is itself a URL, of which only the path and query are used.
func (f *filler) url(s string) string {
	whole := strings.HasPrefix(s, "${")
	return f.expand(s, func(v string) string {
		if !whole {
			return strings.ReplaceAll(url.QueryEscape(v), "+", "%20")
		}
		whole = false
		if u, err := url.Parse(v); err == nil {
			v = u.RequestURI()
		}
		return "/" + strings.TrimPrefix(v, "/")
	})
}

// json replaces a string that is one reference by the value, type and all. It
// rewrites only those strings, so that key order and digits stay as written.
func (f *filler) json(raw json.RawMessage) json.RawMessage {
	if !bytes.Contains(raw, []byte("${")) {
		return raw
	}
	return jsonString.ReplaceAllFunc(raw, func(literal []byte) []byte {
		var s string
		_ = json.Unmarshal(literal, &s) // The configuration holds valid JSON.
		if ref, ok := config.SoleReference(s); ok {
			return observe.JSON(f.value(ref))
		}
		return observe.JSON(f.text(s))
	})
}

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// shell passes values in variables, which it adds to env, so that none is ever
// read as code. Each becomes one word, whatever quotes it stands in.
func (f *filler) shell(script string, env map[string]string) string {
	var values []string
	marked, _ := config.Expand(script, func(ref string) (string, error) {
		values = append(values, f.text("${"+ref+"}"))
		return "\x00", nil
	})
	var out strings.Builder
	var quote byte // ', " or #, for a comment
	nested := false
	for i, n := 0, 0; i < len(marked); i++ {
		switch c, rest := marked[i], marked[i:]; {
		case c == 0 && n < len(values):
			if nested {
				f.err = errors.New("a value cannot be carried into or past a here-document or a quoted $(...): pass it through the step's env")
			}
			name := fmt.Sprint("CERTUS_VALUE_", n+1)
			env[name], n = values[n], n+1
			fmt.Fprintf(&out, cmp.Or(map[byte]string{'"': `${%s}`, '\'': `'"${%s}"'`}[quote], `"${%s}"`), name)
			continue
		case quote == '#':
			if c == '\n' {
				quote = 0
			}
		case c == '\\' && quote != '\'' && i+1 < len(marked) && marked[i+1] != 0:
			out.WriteByte(c)
			i++
		case quote == 0 && (c == '"' || c == '\'' || c == '#' && (i == 0 || strings.ContainsRune(" \t\n;", rune(marked[i-1])))):
			quote = c
		case c == quote:
			quote = 0
		case quote == 0 && strings.HasPrefix(rest, "<<"), quote == '"' && (c == '`' || strings.HasPrefix(rest, "$(")):
			nested = true // Quotes mean something else from here on.
		}
		out.WriteByte(marked[i])
	}
	return out.String()
}
