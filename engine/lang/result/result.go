// Package result holds what a test runner reported, in one form for all runners.
package result

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
)

// Limits on what is read from a runner.
const (
	MaxCases   = 500_000
	maxMessage = 200
)

// Outcome is what became of a test, or of a unit of tests.
type Outcome string

// The outcomes of a test, and then those of a unit.
const (
	Absent  Outcome = ""
	Passed  Outcome = "passed"
	Skipped Outcome = "skipped"
	Failed  Outcome = "failed"
	// Unstarted is a failure in a fixture or hook, and not in the test's own code.
	Unstarted Outcome = "unstarted"
	// Wavered is a test that failed and then passed within one run of the runner.
	Wavered Outcome = "wavered"
	// Listed is a test that was named and not run.
	Listed Outcome = "listed"

	Loaded   Outcome = "loaded"
	Unloaded Outcome = "unloaded"
	Crashed  Outcome = "crashed"
)

// Failing reports whether a test ran and did not pass.
func (r Outcome) Failing() bool { return r == Failed || r == Unstarted }

// Cause is a kind of error. Whose code raised it is another matter.
type Cause string

// The causes.
const (
	Crash     Cause = ""
	Assertion Cause = "assertion"
	// Check is an error that may stand for an assertion: a plain one, or one from within an assertion's own line.
	Check Cause = "check"
	// Transplant is an error of the build that tests may get just by being parted from their own source.
	Transplant Cause = "transplant"
)

// Case is one reported test.
type Case struct {
	// Name is the same on both twins, and unique in a report.
	Name string
	// Unit is the file or Go package that holds it. JUnit XML may not say.
	Unit    string
	Titles  []string
	Outcome Outcome
	Message string
	TookMS  float64
	// Cause is what kind of error failed it, and Frames the files of that error's stack, innermost first.
	Cause  Cause
	Frames []string
	// Trace is the runner's account of a failure, and Output what the test printed. They are only ever shown.
	Trace, Output string
}

// UnitState is how the loading and running of a file or package went.
type UnitState struct {
	Outcome Outcome
	Message string
	Cause   Cause
}

// Everything is the unit that stands for all of a suite.
const Everything = ""

// Set is one run of one suite, in the same form for every runner.
type Set struct {
	Rules int
	// Listing says that the runner was to name its tests and run none.
	Listing bool
	Root    string
	Cases   []Case
	ByName  map[string]int
	// seen counts the repeats of each name.
	seen  map[string]int
	Units map[string]UnitState
	// Gap says why the report cannot be taken as the whole story.
	Gap string
}

// StrictRules is the edition from which a Jest or Vitest hook is told from its
// test, the guard minds files that only HEAD has, and no two tests share a name.
const StrictRules = 1

// ByExperiment is the edition from which a change is judged by what its tests do when they are run.
const ByExperiment = 2

// New returns an empty set, to be filled by that edition of the rules.
func New(rules int) *Set {
	return &Set{Rules: rules, ByName: map[string]int{}, seen: map[string]int{}, Units: map[string]UnitState{}}
}

// Add records a test, numbering one whose name is taken.
func (r *Set) Add(c Case) {
	if len(r.Cases) >= MaxCases {
		r.Gap = fmt.Sprintf("the report has over %d tests", MaxCases)
		return
	}
	given := c.Name
	if r.seen[given]++; r.seen[given] > 1 {
		c.Name = fmt.Sprintf("%s #%d", given, r.seen[given])
	}
	// Another test may have been given that very name.
	for r.Rules >= StrictRules && r.Outcome(c.Name) != Absent {
		r.seen[given]++
		c.Name = fmt.Sprintf("%s #%d", given, r.seen[given])
	}
	if c.Message = Brief(c.Message); r.Listing && !c.Outcome.Failing() {
		c.Outcome = Listed
	}
	r.ByName[c.Name] = len(r.Cases)
	r.Cases = append(r.Cases, c)
	r.Mark(c.Unit, Loaded, "")
}

// Join adds another run's tests, of the units that are wanted. Of a test that is in both, a failure stands.
func (r *Set) Join(other *Set, wanted func(unit string) bool) {
	r.Root, r.Gap = other.Root, cmp.Or(r.Gap, other.Gap)
	for _, c := range other.Cases {
		switch i, known := r.ByName[c.Name]; {
		case !wanted(c.Unit):
		case !known:
			r.Add(c)
		case c.Outcome.Failing() || c.Outcome == Wavered:
			r.Cases[i] = c
		}
	}
	for unit, state := range other.Units {
		if wanted(unit) {
			r.MarkAs(unit, state)
		}
	}
}

// Mark records a unit's state. The first trouble stands.
func (r *Set) Mark(unit string, state Outcome, message string) {
	r.MarkAs(unit, UnitState{Outcome: state, Message: message})
}

// MarkAs is Mark for a state that may have a cause.
func (r *Set) MarkAs(unit string, state UnitState) {
	if old := r.Units[unit].Outcome; old == Absent || old == Loaded {
		state.Message = Brief(state.Message)
		r.Units[unit] = state
	}
}

// Outcome is what became of the named test.
func (r *Set) Outcome(name string) Outcome {
	if i, ok := r.ByName[name]; ok {
		return r.Cases[i].Outcome
	}
	return Absent
}

// Unit returns a unit's state, or that of a folder above it which did not load.
func (r *Set) Unit(name string) UnitState {
	if state, ok := r.Units[name]; ok {
		return state
	}
	for dir := path.Dir(name); dir != "." && dir != "/"; dir = path.Dir(dir) {
		if state := r.Units[dir]; state.Outcome == Unloaded && path.Ext(name) == ".py" {
			return state
		}
	}
	if state := r.Units[Everything]; state.Outcome == Unloaded {
		return state
	}
	return UnitState{}
}

// Relative names a file of the workspace from its root.
func (r *Set) Relative(file string) string {
	if file == r.Root {
		return Everything
	}
	return strings.TrimPrefix(file, r.Root+"/")
}

// Troubled reports whether anything in the report calls for a failing exit code.
func (r *Set) Troubled() bool {
	return slices.ContainsFunc(r.Cases, func(c Case) bool { return c.Outcome.Failing() }) ||
		slices.ContainsFunc(slices.Collect(maps.Values(r.Units)), func(u UnitState) bool { return u.Outcome != Loaded })
}

// ErrUnfinished is a report that ends before its tests did.
var ErrUnfinished = errors.New("the runner stopped before the end of its tests")

// Malformed words the error of a report that cannot be parsed.
func Malformed(err error) error { return fmt.Errorf("the runner's report is malformed: %w", err) }

var colour = regexp.MustCompile(`\x1b\[[0-9;]*m`)

// Plain takes the colours out of a runner's text.
func Plain(text string) string { return colour.ReplaceAllString(text, "") }

// Brief makes one short line of a runner's message.
func Brief(message string) string {
	message = strings.Join(strings.Fields(Plain(message[:min(len(message), 10*maxMessage)])), " ")
	if len(message) > maxMessage {
		message = message[:maxMessage] + "…"
	}
	return strings.ToValidUTF8(message, "")
}
