package javascript

import (
	"context"
	_ "embed"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"certus/config"
	"certus/engine/lang"
	"certus/engine/lang/call"
)

//go:embed guest/search.cjs
var searchRuntime string

const (
	indent  = "  "
	runtime = "process.certusSearch"
	// unchecked keeps a runner that checks types from minding the runtime and the holes.
	unchecked = "// @ts-nocheck\n"
)

// Recorder implements call.Script.
func (s *callScript) Recorder(calls []*call.Call) map[string][]byte {
	var edits []lang.Edit
	for _, c := range calls {
		start, end := c.Code.Start, c.Code.Start+len(c.Code.Text)
		note := fmt.Sprintf("%s.note(%d, () => [%s])(", runtime, c.ID, c.Givens())
		edits = append(edits, lang.Edit{Start: start, End: start, Text: note}, lang.Edit{Start: end, End: end, Text: ")"})
	}
	return map[string][]byte{s.path: append([]byte(s.pragma+unchecked), lang.Apply(s.text, edits)...)}
}

func (s *callScript) sibling(word string) string {
	if stem := lang.Stem(s.path); stem == "test" || stem == "spec" {
		return path.Join(path.Dir(s.path), word+"."+path.Base(s.path))
	}
	return call.Sibling(s.path, "-", word)
}

var quoted = regexp.MustCompile(`"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'`)

// file puts tests below the definitions that they need. A value brings in none that has its name.
func (s *callScript) file(tests string, extra ...call.Definition) string {
	var out strings.Builder
	afterDirective := max(slices.IndexFunc(s.frame, func(d call.Definition) bool { return !inert.MatchString(d.Text) }), 0)
	for _, d := range call.Frame(slices.Insert(slices.Clone(s.frame), afterDirective, extra...), quoted.ReplaceAllString(tests, "")) {
		if d.Only == nil && strings.Contains(d.Text, "\n") {
			out.WriteString("\n")
		}
		out.WriteString(d.Text + "\n")
	}
	return strings.TrimLeft(out.String()+"\n", "\n") + tests + "\n"
}

func (s *callScript) parses(text string) bool {
	root := parse(context.Background(), s.path, []byte(text))
	return root != nil && !root.Broken
}

var awaits = regexp.MustCompile(`\bawait\b`)

// arrow spells a function, which is async if its body awaits.
func arrow(parameters string, body ...string) string {
	head := "(" + parameters + ") => {\n"
	if slices.ContainsFunc(body, func(code string) bool { return awaits.MatchString(quoted.ReplaceAllString(code, "")) }) {
		head = "async " + head
	}
	return head + call.Indent(indent, body...) + "\n}"
}

// Harness implements call.Script.
func (s *callScript) Harness(calls []*call.Call) call.Harness {
	h := call.Harness{Path: s.sibling(call.HarnessWord), Titles: map[int][]string{}}
	var tests []string
	for _, c := range calls {
		var body []string
		for _, step := range c.Steps {
			text := step.Fill(call.Variable) + ";"
			if step.Switch != call.Needed {
				text = fmt.Sprintf("if (%s) { %s }", call.Variable(step.Switch), text)
			}
			body = append(body, text)
		}
		title, function := fmt.Sprint("certus ", c.ID), arrow(c.Variables(), append(body, "return ("+c.Expr.Fill(call.Variable)+");")...)
		if test := fmt.Sprintf("%s(%q, (%s) => %s.answer(%d, globalThis, %s));", s.declarer, title, s.context, runtime, c.ID, function); s.parses(test) {
			tests, h.Titles[c.ID] = append(tests, test), []string{title}
		}
	}
	h.Files = map[string][]byte{h.Path: []byte(s.pragma + unchecked + s.file(strings.Join(tests, "\n")))}
	return h
}

// views spells each way in which the runtime makes a result plain.
var views = map[call.View]string{
	call.Itself: "%s", call.Opaque: "typeof (%s)", "items": "[...(%s)]", "json": "JSON.parse(JSON.stringify(%s))", "string": "String(%s)",
}

// Offer implements call.Script.
func (s *callScript) Offer(c *call.Call, input []call.Value, base, head call.Answer, word string) (call.Test, bool) {
	steps, expr := c.Lines("...", input, s.Spell)
	if (head.Lazy || base.Lazy) && !strings.HasPrefix(expr, "await ") {
		expr = "await " + expr
	}
	style := s.style()
	var body []string
	switch {
	case head.Failure != nil:
		body = []string{s.expectFailure(style, arrow("", s.ended(append(steps, expr))...), *head.Failure, base.Failure)}
	case len(head.Results) == 1 && views[head.Results[0].View] != "":
		r := head.Results[0]
		body = append(steps, s.expectValue(style, fmt.Sprintf(views[r.View], expr), r.Value))
	default:
		return call.Test{}, false
	}
	parameter := ""
	if slices.Contains(call.Words(strings.Join(body, " ")), s.context) {
		parameter = s.context
	}
	test := fmt.Sprintf("%s(%s, %s)", s.declarer, s.quoting.Quote(word), arrow(parameter, s.ended(body)...))
	text := s.pragma + s.file(s.ended([]string{test})[0], s.nodeAssert()...)
	return call.Test{Path: s.sibling(word), Text: text, Titles: []string{word}}, s.parses(text)
}

// ended gives statements semicolons, if the file has them.
func (s *callScript) ended(statements []string) (ended []string) {
	for _, text := range statements {
		if s.semicolons && !strings.HasSuffix(text, ";") {
			text += ";"
		}
		ended = append(ended, text)
	}
	return ended
}

// style is what the file asserts with: expect, or one of Node's assert objects.
func (s *callScript) style() string {
	switch text := string(s.text); {
	case (s.runner == config.Jest || s.runner == config.Vitest) && strings.Contains(text, "expect("):
		return "expect"
	case s.context != "" && strings.Contains(text, s.context+".assert."):
		return s.context + ".assert"
	default:
		return "assert"
	}
}

// nodeAssert imports assert, for a file that does not.
func (s *callScript) nodeAssert() []call.Definition {
	if slices.ContainsFunc(s.frame, func(d call.Definition) bool { return slices.Contains(d.Names, "assert") }) {
		return nil
	}
	text := "const assert = require(" + s.quoting.Quote("node:assert") + ")"
	if slices.ContainsFunc(s.frame, func(d call.Definition) bool { return strings.HasPrefix(d.Text, "import") }) {
		text = "import assert from " + s.quoting.Quote("node:assert")
	}
	return []call.Definition{{Text: s.ended([]string{text})[0], Names: []string{"assert"}}}
}

func (s *callScript) expectValue(style, expr string, want call.Value) string {
	switch isScalar := want.Kind != call.List && want.Kind != call.Map; {
	case style == "expect" && isScalar:
		return fmt.Sprintf("expect(%s).toBe(%s)", expr, s.Spell(want))
	case style == "expect":
		return fmt.Sprintf("expect(%s).toStrictEqual(%s)", expr, s.Spell(want))
	case isScalar:
		return fmt.Sprintf("%s.strictEqual(%s, %s)", style, expr, s.Spell(want))
	default:
		return fmt.Sprintf("%s.deepStrictEqual(%s, %s)", style, expr, s.Spell(want))
	}
}

func (s *callScript) expectFailure(style, function string, f call.Failure, before *call.Failure) string {
	message, isAsync := s.quoting.Quote(f.Message), strings.HasPrefix(function, "async")
	if style != "expect" {
		expected := ""
		if f.Type != "" {
			expected = fmt.Sprintf(", { name: %s, message: %s }", s.quoting.Quote(f.Type), message)
		}
		if isAsync {
			return fmt.Sprintf("await %s.rejects(%s%s)", style, function, expected)
		}
		return fmt.Sprintf("%s.throws(%s%s)", style, function, expected)
	}
	// toThrow takes a string for part of the message.
	if before != nil && strings.Contains(before.Message, f.Message) {
		message = "new RegExp(" + s.quoting.Quote("^"+regexp.QuoteMeta(f.Message)+"$") + ")"
	}
	if isAsync {
		return fmt.Sprintf("await expect(%s).rejects.toThrow(%s)", function, message)
	}
	return fmt.Sprintf("expect(%s).toThrow(%s)", function, message)
}

// Show implements call.Script.
func (s *callScript) Show(c *call.Call, input []call.Value) string {
	return call.OneLine(c.Lines("...", input, s.Spell))
}
