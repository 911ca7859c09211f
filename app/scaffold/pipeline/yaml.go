package pipeline

import (
	"iter"
	"slices"

	"go.yaml.in/yaml/v4"
)

// node is a part of a YAML file. What is missing, or of another kind than is asked for, reads as empty.
type node struct {
	yaml *yaml.Node
	file string
}

func parseYAML(file, text string) (node, error) {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil || len(document.Content) == 0 {
		return node{}, err
	}
	return node{document.Content[0], file}, nil
}

func (r *reader) readYAML(file string) node {
	root, err := parseYAML(file, r.text(file))
	if err != nil {
		r.unreadable(file, err)
	}
	return root
}

func (n node) child(y *yaml.Node) node {
	if y.Kind == yaml.AliasNode {
		y = y.Alias
	}
	return node{y, n.file}
}

func (n node) is(kind yaml.Kind) bool { return n.yaml != nil && n.yaml.Kind == kind }

func (n node) text() string {
	if !n.is(yaml.ScalarNode) {
		return ""
	}
	return n.yaml.Value
}

// or is the node's text, or else that of one of its keys, for what has a short form and a long one.
func (n node) or(key string) node {
	if n.is(yaml.ScalarNode) {
		return n
	}
	return n.get(key)
}

func (n node) place() Place {
	if n.yaml == nil {
		return Place{File: n.file}
	}
	if n.yaml.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
		return Place{n.file, n.yaml.Line + 1}
	}
	return Place{n.file, n.yaml.Line}
}

// items lists a sequence, or takes anything else as a list of one.
func (n node) items() (items []node) {
	if n.yaml != nil && !n.is(yaml.SequenceNode) {
		return []node{n}
	}
	for i := 0; n.yaml != nil && i < min(len(n.yaml.Content), maxWords); i++ {
		items = append(items, n.child(n.yaml.Content[i]))
	}
	return items
}

// pairs gives a mapping's keys in order, and after them those that it merges with <<.
func (n node) pairs() iter.Seq2[string, node] {
	return func(yield func(string, node) bool) {
		seen, pending := map[string]bool{}, []node{n}
		for i := 0; i < min(len(pending), maxDepth); i++ {
			if !pending[i].is(yaml.MappingNode) {
				continue
			}
			content := pending[i].yaml.Content
			for pair := range slices.Chunk(content[:min(len(content), 2*maxWords)], 2) {
				key, value := pair[0].Value, n.child(pair[1])
				if key == "<<" {
					pending = append(pending, value.items()...)
				} else if !seen[key] {
					if seen[key] = true; !yield(key, value) {
						return
					}
				}
			}
		}
	}
}

func (n node) get(keys ...string) node {
	if len(keys) == 0 {
		return n
	}
	for key, value := range n.pairs() {
		if key == keys[0] {
			return value.get(keys[1:]...)
		}
	}
	return node{}
}

// addTo sets the variables of a mapping.
func (n node) addTo(env map[string]Value) {
	for name, value := range n.pairs() {
		env[name] = Value{bounded(value.or("value").text()), value.place()}
	}
}
