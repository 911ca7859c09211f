package suite

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"certus/config"
	"certus/engine/record"
)

// Limits on what is read from a runner.
const (
	MaxReportBytes = 64 << 20
	MaxCases       = 500_000
	maxMessage     = 200
)

// result is what became of a test, or of a unit of tests.
type result string

const (
	absent  result = ""
	passed  result = "passed"
	skipped result = "skipped"
	failed  result = "failed"
	// unstarted is a failure in a fixture or hook, before the test's own code.
	unstarted result = "unstarted"

	loaded   result = "loaded"
	unloaded result = "unloaded"
	crashed  result = "crashed"
)

func (r result) failing() bool { return r == failed || r == unstarted }

// testCase is one reported test.
type testCase struct {
	// name is the same on both twins, and unique in a report.
	name string
	// unit is the file or Go package that holds it. JUnit XML may not say.
	unit    string
	titles  []string
	result  result
	message string
}

// unitState is how the loading and running of a file or package went.
type unitState struct {
	result  result
	message string
}

// everything is the unit that stands for all of a suite.
const everything = ""

// report is one run of one suite, in the same form for every runner.
type report struct {
	rules  int
	root   string
	cases  []testCase
	byName map[string]int
	// seen counts the repeats of each name.
	seen  map[string]int
	units map[string]unitState
	// gap says why the report cannot be taken as the whole story.
	gap string
	// idle names the services that the tests ran without.
	idle []string
}

func newReport(rules int) *report {
	return &report{rules: rules, byName: map[string]int{}, seen: map[string]int{}, units: map[string]unitState{}}
}

func (r *report) add(c testCase) {
	if len(r.cases) >= MaxCases {
		r.gap = fmt.Sprintf("the report has over %d tests", MaxCases)
		return
	}
	given := c.name
	if r.seen[given]++; r.seen[given] > 1 {
		c.name = fmt.Sprintf("%s #%d", given, r.seen[given])
	}
	// Another test may have been given that very name.
	for r.rules >= strictRules && r.result(c.name) != absent {
		r.seen[given]++
		c.name = fmt.Sprintf("%s #%d", given, r.seen[given])
	}
	c.message = brief(c.message)
	r.byName[c.name] = len(r.cases)
	r.cases = append(r.cases, c)
	r.mark(c.unit, loaded, "")
}

// mark records a unit's state. The first trouble stands.
func (r *report) mark(unit string, state result, message string) {
	if old := r.units[unit].result; old == absent || old == loaded {
		r.units[unit] = unitState{state, brief(message)}
	}
}

func (r *report) result(name string) result {
	if i, ok := r.byName[name]; ok {
		return r.cases[i].result
	}
	return absent
}

// unit returns a unit's state, or that of a folder above it which did not load.
func (r *report) unit(name string) unitState {
	if state, ok := r.units[name]; ok {
		return state
	}
	for dir := path.Dir(name); dir != "." && dir != "/"; dir = path.Dir(dir) {
		if state := r.units[dir]; state.result == unloaded && path.Ext(name) == ".py" {
			return state
		}
	}
	if state := r.units[everything]; state.result == unloaded {
		return state
	}
	return unitState{}
}

// relative names a file of the workspace from its root.
func (r *report) relative(file string) string {
	if file == r.root {
		return everything
	}
	return strings.TrimPrefix(file, r.root+"/")
}

// troubled reports whether anything in the report calls for a failing exit code.
func (r *report) troubled() bool {
	return slices.ContainsFunc(r.cases, func(c testCase) bool { return c.result.failing() }) ||
		slices.ContainsFunc(slices.Collect(maps.Values(r.units)), func(u unitState) bool { return u.result != loaded })
}

// readReport reads one twin's run of a suite. Whatever is wrong with it becomes its gap.
func readReport(sel record.SuiteSelection, rules int, twin *record.Twin, blobs record.Blobs) *report {
	r := newReport(rules)
	ob := twin.Steps[sel.Step].Observation
	switch {
	case ob == nil:
		r.gap = "the tests were not run"
		return r
	case ob.Missing != "" || ob.Tests == nil:
		r.gap = cmp.Or(ob.Missing, "the tests were not run")
		return r
	}
	run := ob.Tests
	r.idle = run.Idle
	err := errNoReport
	for _, name := range slices.Sorted(maps.Keys(run.Reports)) {
		if err = r.parse(sel, run.Reports[name], blobs); err != nil {
			break
		}
	}
	switch {
	case err != nil:
		r.gap = fmt.Sprintf("%v (exit code %d%s)", err, run.ExitCode, lastWords(run.Stderr, blobs))
	case r.gap != "":
	case len(r.cases) == 0 && !r.troubled():
		r.gap = fmt.Sprintf("the runner reported no tests (exit code %d%s)", run.ExitCode, lastWords(run.Stderr, blobs))
	case run.ExitCode > 128:
		r.gap = fmt.Sprintf("the runner died with exit code %d", run.ExitCode)
	case run.ExitCode != 0 && !r.troubled():
		r.gap = fmt.Sprintf("the runner exited with %d, yet reports no failure", run.ExitCode)
	case run.ExitCode == 0 && r.troubled():
		r.gap = "the runner exited with 0, yet not every test finished and passed"
	}
	return r
}

var (
	errNoReport   = errors.New("the runner wrote no report")
	errUnfinished = errors.New("the runner stopped before the end of its tests")
)

func (r *report) parse(sel record.SuiteSelection, blob record.Blob, blobs record.Blobs) error {
	if blob.Truncated || blob.Size > MaxReportBytes {
		return errors.New("the runner's report is too large")
	}
	file, err := blobs.Open(blob)
	if err != nil {
		return fmt.Errorf("the runner's report cannot be read: %w", err)
	}
	defer file.Close()
	text, err := io.ReadAll(file)
	if err != nil {
		return fmt.Errorf("the runner's report cannot be read: %w", err)
	}
	var body string
	if r.root, body, _ = strings.Cut(string(text), "\n"); strings.TrimSpace(body) == "" {
		return errNoReport
	}
	switch sel.Runner {
	case config.Pytest:
		return r.parseEvents(body, "::")
	case config.NodeTest:
		return r.parseEvents(body, titleSeparator)
	case config.Jest, config.Vitest:
		return r.parseJest(body)
	case config.GoTest:
		return r.parseGo(body, sel.Modules)
	default:
		return r.parseJUnit(body, sel.Files)
	}
}

const titleSeparator = " > "

func malformed(err error) error { return fmt.Errorf("the runner's report is malformed: %w", err) }

// lastWords quotes the end of a runner's standard error. It explains a gap, and decides nothing.
func lastWords(blob record.Blob, blobs record.Blobs) string {
	file, err := blobs.Open(blob)
	if err != nil {
		return ""
	}
	defer file.Close()
	last := ""
	for lines := bufio.NewScanner(file); lines.Scan(); {
		if line := brief(lines.Text()); line != "" {
			last = ": " + line
		}
	}
	return last
}

var colour = regexp.MustCompile(`\x1b\[[0-9;]*m`)

// brief makes one short line of a runner's message.
func brief(message string) string {
	message = strings.Join(strings.Fields(colour.ReplaceAllString(message[:min(len(message), 10*maxMessage)], "")), " ")
	if len(message) > maxMessage {
		message = message[:maxMessage] + "…"
	}
	return strings.ToValidUTF8(message, "")
}
