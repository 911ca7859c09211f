package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
)

// Limits on one file. Values and bytes are counted with aliases expanded.
const (
	MaxFileSize = 1 << 20
	MaxDepth    = 64
	MaxValues   = 100_000
	MaxExpanded = 4 << 20
	MaxProblems = 100
)

// node is a YAML value whose aliases and merge keys have been resolved.
type node struct {
	kind yaml.Kind
	// tag is a scalar's resolved type, and text its spelling.
	tag, text string
	// plain marks a scalar written without quotes or a tag.
	plain bool
	// line is that of the value's key, where it has one.
	line   int
	items  []*node
	keys   []string
	values map[string]*node
	// refused marks a value already complained of, and meant the absent keys
	// that a misspelt one stood for. Neither draws a second complaint.
	refused bool
	meant   []string
}

func (n *node) null() bool { return n.kind == yaml.ScalarNode && n.tag == "!!null" }

func (n *node) describe() string {
	switch {
	case n.kind == yaml.MappingNode:
		return "a mapping"
	case n.kind == yaml.SequenceNode:
		return "a list"
	case n.null():
		return "nothing"
	case n.tag == "!!str":
		return "the text " + quote(n.text)
	default:
		return quote(n.text)
	}
}

// document collects the problems of one file.
type document struct {
	file          string
	problems      Problems
	values, bytes int
	overLimit     bool
}

func (d *document) full() bool { return len(d.problems) > MaxProblems }

func (d *document) complain(line int, format string, args ...any) {
	switch {
	case d.full():
	case len(d.problems) == MaxProblems:
		last := 1
		for _, p := range d.problems {
			last = max(last, p.Line)
		}
		d.problems = append(d.problems, Problem{d.file, last, fmt.Sprintf("stopped after %d problems", MaxProblems)})
	default:
		d.problems = append(d.problems, Problem{d.file, max(line, 1), fmt.Sprintf(format, args...)})
	}
}

// read returns the file's one document, or nil if it cannot be had.
func (d *document) read(data []byte) *node {
	if len(data) > MaxFileSize {
		d.complain(1, "the file is larger than the limit of %d bytes", MaxFileSize)
		return nil
	}
	line := 0
	for text := range bytes.Lines(data) {
		line++
		if !utf8.Valid(text) {
			d.complain(line, "the text is not UTF-8")
			return nil
		}
		if bytes.ContainsFunc(text, func(r rune) bool { return r < ' ' && r != '\t' && r != '\r' && r != '\n' }) {
			d.complain(line, "YAML allows no control characters; write an escape in double quotes")
			return nil
		}
	}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	root := &node{kind: yaml.ScalarNode, tag: "!!null", line: 1}
	for {
		var parsed yaml.Node
		switch err := decoder.Decode(&parsed); {
		case errors.Is(err, io.EOF):
			return root
		case err != nil:
			d.complainOfSyntax(err, strings.Split(strings.TrimSuffix(string(data), "\n"), "\n"))
			return nil
		case parsed.Content[0].ShortTag() == "!!null":
			continue
		case !root.null():
			d.complain(parsed.Line, "a second YAML document starts here; a file holds one")
			return nil
		}
		if root = d.resolve(parsed.Content[0], 0); d.overLimit {
			return nil
		}
	}
}

func (d *document) complainOfSyntax(err error, lines []string) {
	syntax, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		d.complain(1, "invalid YAML: %s", quote(err.Error()))
		return
	}
	line := max(1, min(syntax.Mark.Line, len(lines)))
	// The parser's own words name none of the usual slips of pasting.
	pasted := slices.IndexFunc(lines[:line], func(text string) bool { return strings.Contains(text, ":\u00a0") })
	switch text, start := strings.TrimLeft(lines[line-1], " "), syntax.ContextMark.Line; {
	case strings.HasPrefix(text, "\t"):
		d.complain(line, "invalid YAML: the line is indented with a tab; use spaces")
	case strings.HasPrefix(text, "```"):
		d.complain(line, "invalid YAML: remove this Markdown fence")
	case pasted >= 0:
		d.complain(pasted+1, "invalid YAML: a no-break space follows the colon; type an ordinary space")
	case strings.HasPrefix(syntax.Message, "did not find expected ','") && strings.ContainsAny(text, "$["):
		d.complain(line, "invalid YAML: %.200s; inside [ ] or { }, quote text that holds a bracket, a brace or a comma", syntax.Message)
	case start > 0 && start < line:
		d.complain(line, "invalid YAML: %.200s, %s that starts on line %d", syntax.Message, syntax.ContextMsg, start)
	case strings.HasPrefix(syntax.Message, "mapping values"):
		d.complain(line, `invalid YAML: a key cannot start here; check the indentation, and quote text that holds ": "`)
	default:
		d.complain(line, "invalid YAML: %.200s", syntax.Message)
	}
}

func (d *document) resolve(y *yaml.Node, depth int) *node {
	n := &node{kind: y.Kind, line: y.Line}
	d.values++
	d.bytes += len(y.Value)
	switch {
	case d.overLimit:
		return n
	case depth > MaxDepth:
		d.complain(y.Line, "values nest deeper than the limit of %d, or an alias contains itself", MaxDepth)
		d.overLimit = true
		return n
	case d.values > MaxValues || d.bytes > MaxExpanded:
		d.complain(y.Line, "with its aliases expanded, the file passes the limit of %d values or %d bytes", MaxValues, MaxExpanded)
		d.overLimit = true
		return n
	}
	if y.Tag == "!" {
		d.complain(y.Line, "a lone ! is a YAML tag and would be dropped; quote text that starts with !")
	}
	switch y.ShortTag() {
	case "!!map", "!!seq", "!!str", "!!int", "!!float", "!!bool", "!!null", "!!timestamp", "!!merge":
	default:
		d.complain(y.Line, "the YAML tag %s is not supported; quote text that starts with !", quote(y.ShortTag()))
		n.refused = true
	}
	switch y.Kind {
	case yaml.AliasNode:
		n = d.resolve(y.Alias, depth+1)
		n.line = y.Line
	case yaml.SequenceNode:
		for _, item := range y.Content {
			n.items = append(n.items, d.resolve(item, depth+1))
		}
	case yaml.MappingNode:
		d.resolveMapping(n, y, depth)
	default:
		n.tag, n.text, n.plain = y.ShortTag(), y.Value, y.Style == 0
	}
	return n
}

func (d *document) resolveMapping(n *node, y *yaml.Node, depth int) {
	n.values = map[string]*node{}
	var merged []*node
	for i := 0; i+1 < len(y.Content); i += 2 {
		key, value := d.resolve(y.Content[i], depth+1), d.resolve(y.Content[i+1], depth+1)
		value.line = key.line
		switch first := n.values[key.text]; {
		case d.overLimit:
			return
		case key.kind != yaml.ScalarNode:
			d.complain(key.line, "a key must be text, not %s; quote a value that starts with { or [", key.describe())
		case key.tag == "!!merge" && value.kind == yaml.SequenceNode:
			merged = append(merged, value.items...)
		case key.tag == "!!merge":
			merged = append(merged, value)
		case first != nil:
			d.complain(key.line, "the key %s is repeated; it first appears on line %d", quote(key.text), first.line)
		default:
			n.keys, n.values[key.text] = append(n.keys, key.text), value
		}
	}
	for _, source := range merged {
		if source.kind != yaml.MappingNode {
			d.complain(source.line, "<< merges mappings, not %s", source.describe())
		}
		for _, key := range source.keys {
			if n.values[key] == nil {
				n.keys, n.values[key] = append(n.keys, key), source.values[key]
			}
		}
	}
}

// isExtension reports whether a key is the author's own, as a home for anchors.
func isExtension(key string) bool { return strings.HasPrefix(key, "x-") }
