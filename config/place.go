package config

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// place is a position in a file. One that the file leaves out has no node, and
// takes the line of the nearest enclosing value.
type place struct {
	doc   *document
	node  *node
	path  string
	line  int
	muted bool
}

func (p place) child(path string, n *node) place {
	child := place{doc: p.doc, node: n, path: path, line: p.line, muted: p.silent()}
	if n != nil {
		child.line = n.line
	}
	return child
}

// key is the place of a mapping's value.
func (p place) key(name string) place {
	path := strings.TrimPrefix(p.path+"."+label(name), ".")
	if p.node == nil {
		return p.child(path, nil)
	}
	child := p.child(path, p.node.values[name])
	child.muted = child.muted || slices.Contains(p.node.meant, name)
	return child
}

// index is the place of a list's item. A lone value stands for a list of one.
func (p place) index(i int) place {
	if p.node == nil || p.node.kind != yaml.SequenceNode {
		return p
	}
	path := fmt.Sprintf("%s[%d]", p.path, i)
	if i >= len(p.node.items) {
		return p.child(path, nil)
	}
	return p.child(path, p.node.items[i])
}

func (p place) silent() bool { return p.muted || p.node != nil && p.node.refused }

// written reports whether the file gives a value here.
func (p place) written() bool { return p.node != nil && !p.node.null() }

// attempted also counts a key that was misspelt.
func (p place) attempted() bool { return p.written() || p.silent() }

// errorf reports a problem here, unless the value has already been refused.
func (p place) errorf(format string, args ...any) {
	if p.silent() {
		return
	}
	message := fmt.Sprintf(format, args...)
	if p.path != "" {
		message = p.path + ": " + message
	}
	p.doc.complain(p.line, "%s", message)
}

// refuse reports a value that could not be read, and mutes what would follow.
func (p place) refuse(format string, args ...any) {
	p.errorf(format, args...)
	if p.node != nil {
		p.node.refused = true
	}
}

// atMostOne reports a mapping that sets more than one of keys.
func (p place) atMostOne(keys ...string) {
	set := slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return !p.key(key).written() })
	if len(set) > 1 {
		p.errorf("%s cannot be combined; keep one", strings.Join(set, " and "))
	}
}

// atLeastOne reports a mapping that sets none of keys.
func (p place) atLeastOne(keys ...string) {
	if !slices.ContainsFunc(keys, func(key string) bool { return p.key(key).attempted() }) {
		p.errorf("needs one of %s", strings.Join(keys, ", "))
	}
}

// exactlyOne reports a mapping that does not set just one of keys.
func (p place) exactlyOne(keys ...string) {
	p.atLeastOne(keys...)
	p.atMostOne(keys...)
}
