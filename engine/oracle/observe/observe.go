// Package observe gives recorded observations the paths that claims name them
// by, and keeps apart what a response lacked from what was never recorded.
package observe

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"certus/config"
	"certus/engine/record"
)

// State says what a lookup came to.
type State int

// The states.
const (
	// Missing is a value that was never recorded. It proves nothing either way.
	Missing State = iota
	// Found is a recorded value.
	Found
	// Lacking is a value that a recorded response did not have.
	Lacking
	// Broken is any value of a step that could not be sent, or of a query that
	// the datastore refused. It refutes every condition, `absent` included.
	Broken
)

// Value is the result of a lookup.
type Value struct {
	// Data is nil, a bool, a json.Number, a string of any bytes, a []any or a
	// map[string]any. Its strings may have hidden parts: see Hidden.
	Data  any
	State State
	// Why explains any state but Found.
	Why string
	// Doubtful marks a lack that shows no absence, as in a body that is not JSON.
	Doubtful bool
	// StepFailed says that the step's status or exit code reported an error.
	StepFailed bool
	Grade      config.Grade
	// Seq is the ledger entry that was read, or 0.
	Seq int64
}

// Twin is what one twin recorded. It is not safe for concurrent use.
type Twin struct {
	steps map[string]record.Entry
	blobs record.Blobs
	trees map[string]any
}

// Steps reads the entries of each step's observation, by step ID. Artifacts are
// fetched when a path first needs them.
func Steps(steps map[string]record.Entry, blobs record.Blobs) Twin {
	return Twin{steps: steps, blobs: blobs, trees: map[string]any{}}
}

// Lookup returns the value at a path.
func (t Twin) Lookup(path config.Path) Value {
	entry := t.steps[path.Step]
	o := entry.Observation
	v := Value{Seq: entry.Seq, Grade: config.GradeA}
	switch {
	case o == nil:
		v.Why = fmt.Sprintf("the step %s was not recorded", path.Step)
	case o.Missing != "":
		v.Why = fmt.Sprintf("the step %s recorded nothing: %s", path.Step, o.Missing)
	case o.Absent != "":
		v.State, v.Grade, v.Why = Broken, config.GradeC, "this twin has no service "+o.Absent
	case o.Unsent != "":
		v.State, v.Why = Broken, fmt.Sprintf("the step %s could not be sent: %s", path.Step, o.Unsent)
	default:
		if t.trees[path.Step] == nil {
			t.trees[path.Step] = t.tree(o)
		}
		if len(path.Parts) > 0 && (path.Parts[0].Key == "logs" || path.Parts[0].Key == "console") {
			v.Grade = config.GradeC
		}
		v.StepFailed = o.HTTP != nil && o.HTTP.Status >= 400 || o.Exec != nil && o.Exec.ExitCode != 0
		v.walk(t.trees[path.Step], path)
	}
	return v
}

// At is Lookup for a path as it is written. One that cannot be parsed is Missing.
func (t Twin) At(text string) Value {
	path, err := config.ParsePath(text)
	if err != nil {
		return Value{Why: err.Error()}
	}
	return t.Lookup(path)
}

// The nodes of a step's tree, besides those of Value.Data.
type (
	lazy func() any
	// fields has keys that Certus chose, so asking for another is a misspelling.
	fields map[string]any
	// folded has keys in lower case, and is asked in any case.
	folded map[string]any
	// tables has a key for every table that exists.
	tables map[string]any
	// hole stands where there is no value.
	hole struct {
		state    State
		why      string
		doubtful bool
	}
)

func force(node any) any {
	if load, ok := node.(lazy); ok {
		return load()
	}
	return node
}

func (v *Value) walk(node any, path config.Path) {
	for i := 0; ; i++ {
		node = force(node)
		if h, ok := node.(hole); ok {
			v.State, v.Why, v.Doubtful = h.state, fmt.Sprintf("%s: %s", path, h.why), h.doubtful && i < len(path.Parts)
			return
		}
		if i == len(path.Parts) {
			v.State, v.Data = Found, settle(node)
			return
		}
		node = child(node, path.Parts[i])
	}
}

func child(node any, part config.Part) any {
	switch node := node.(type) {
	case fields:
		if next, ok := node[part.Key]; ok && !part.IsIndex {
			return next
		}
		return hole{why: "nothing of that name is recorded here, only " + strings.Join(slices.Sorted(maps.Keys(node)), ", ")}
	case folded:
		part.Key = strings.ToLower(part.Key)
		return child(map[string]any(node), part)
	case tables:
		if next, ok := node[part.Key]; ok {
			return next
		}
		return hole{Lacking, "there is no such table", true}
	case map[string]any:
		if next, ok := node[part.Key]; ok && !part.IsIndex {
			return next
		}
		for key := range node {
			if isHidden(key) {
				return hole{why: "one of the keys here is redacted"}
			}
		}
	case []any:
		if part.IsIndex && part.Index < len(node) {
			return node[part.Index]
		}
	case string:
		if isHidden(node) {
			return hole{why: "the value that would hold it is hidden"}
		}
	}
	return hole{state: Lacking, why: "there is no such value"}
}

// settle turns a subtree into Value.Data.
func settle(node any) any {
	switch node := force(node).(type) {
	case hole:
		return unrecorded
	case fields:
		return settle(map[string]any(node))
	case folded:
		return settle(map[string]any(node))
	case tables:
		return settle(map[string]any(node))
	case map[string]any:
		out := make(map[string]any, len(node))
		for key, next := range node {
			if h, ok := force(next).(hole); !ok || h.state == Missing {
				out[key] = settle(next)
			}
		}
		return out
	case []any:
		out := make([]any, len(node))
		for i, next := range node {
			out[i] = settle(next)
		}
		return out
	default:
		return node
	}
}

// Within looks inside data that a lookup has already given.
func Within(data any, parts []config.Part) Value {
	var v Value
	v.walk(data, config.Path{Step: "$", Parts: parts})
	return v
}
