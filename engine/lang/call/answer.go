package call

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
)

// A harness finds a Question in the file QuestionFile of the folder that
// FolderVariable names, and writes a Line for each input.
const (
	FolderVariable = "CERTUS_SEARCH"
	QuestionFile   = "search.json"
)

// Question is what the harnesses of one trial are asked.
type Question struct {
	// PatienceMS bounds one input, and ShareMS all those of one call.
	PatienceMS int64 `json:"patience_ms"`
	ShareMS    int64 `json:"share_ms"`
	// Watched asks which probes each input fires. Where that is slow, it is otherwise left undone.
	Watched bool `json:"watched"`
	// Inputs holds each call's, by its ID.
	Inputs map[int][]Input `json:"inputs"`
}

// Input has a value for each of a call's holes.
type Input struct {
	ID     int     `json:"id"`
	Values []Value `json:"values"`
}

// Answer is what a call made of an input: results, or a failure. With neither, it gave none in time.
type Answer struct {
	Results []Result `json:"results,omitempty"`
	Failure *Failure `json:"failure,omitempty"`
	// Lazy says that it came of awaiting or iterating over what the call returned.
	Lazy bool `json:"lazy,omitempty"`
}

// Result is a returned value, as a view makes it plain.
type Result struct {
	View  View  `json:"view,omitempty"`
	Value Value `json:"value"`
}

// View is a way to make plain data of a value. A language has more of its own.
type View string

// The views of every language.
const (
	Itself View = ""
	// Opaque gives only a type's name, which says nothing if the other twin's answer is opaque too.
	Opaque View = "opaque"
	// Digest stands for a value that is too long to keep.
	Digest View = "digest"
)

// Failure is an exception, an error or a panic.
type Failure struct {
	Type string `json:"type"`
	// Module declares the type, if it must be imported.
	Module  string `json:"module,omitempty"`
	Message string `json:"message"`
	// Accident marks one that the language raised, whose wording follows from private names.
	Accident bool `json:"accident,omitempty"`
}

// Silent reports whether the call hung or ended its process.
func (a Answer) Silent() bool { return a.Failure == nil && len(a.Results) == 0 }

// Opaque reports whether the call returned nothing that can be compared.
func (a Answer) Opaque() bool {
	return len(a.Results) > 0 && !slices.ContainsFunc(a.Results, func(r Result) bool { return r.View != Opaque })
}

// Same reports whether a caller could not tell two answers apart, so far as they were seen.
func (a Answer) Same(b Answer) bool {
	if a.Failure != nil && b.Failure != nil {
		return a.Failure.Accident && b.Failure.Accident || a.Failure.Type == b.Failure.Type && sameText(a.Failure.Message, b.Failure.Message)
	}
	return a.Failure == b.Failure && slices.EqualFunc(a.Results, b.Results, func(x, y Result) bool {
		return x.View == y.View && (x.View == Opaque || sameValue(x.Value, y.Value))
	})
}

func sameValue(a, b Value) bool {
	return a.Kind == b.Kind && sameText(a.Text, b.Text) && slices.EqualFunc(a.Items, b.Items, sameValue)
}

// frame matches a place in a source file, as a traceback or a stack gives it.
var frame = regexp.MustCompile(`(File \\*"[^"\n]+\.py\\*", line |/[\w.-]+\.(?:py|[cm]?[jt]sx?|go):)\d+(?::\d+)?`)

// sameText overlooks the numbers of lines, which any edit moves.
func sameText(a, b string) bool {
	return a == b || frame.ReplaceAllString(a, "$1") == frame.ReplaceAllString(b, "$1")
}

// Line is what a harness writes of one input, or a recorder of one call.
type Line struct {
	Input int `json:"input"`
	Answer
	// Ran lists the probes that fired.
	Ran []int `json:"ran"`
	// Unsteady says that asking twice gave two answers, and Void that the test's own code gave up.
	Unsteady bool `json:"unsteady"`
	Void     bool `json:"void"`

	Call   int     `json:"call"`
	Givens []Value `json:"givens"`
}

var dottedName = regexp.MustCompile(`^([A-Za-z_]\w*(\.[A-Za-z_]\w*)*)?$`)

func (l Line) valid() bool {
	if f := l.Failure; f != nil && (!dottedName.MatchString(f.Type) || !dottedName.MatchString(f.Module)) {
		return false
	}
	return !slices.ContainsFunc(l.Givens, func(v Value) bool { return !v.Valid() }) &&
		!slices.ContainsFunc(l.Results, func(r Result) bool { return !r.Value.Valid() })
}

// ReadLines passes over what is malformed. A harness starts each line before it
// makes the call, so one that stops after its input stands for a process that died of it.
func ReadLines(text []byte) (lines []Line) {
	for raw := range bytes.Lines(text) {
		if !bytes.HasSuffix(raw, []byte("\n")) {
			raw = append(slices.Clip(raw), '}')
		}
		var l Line
		if json.Unmarshal(raw, &l) == nil && l.valid() {
			lines = append(lines, l)
		}
	}
	return lines
}
