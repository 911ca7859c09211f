package record

import (
	"slices"
)

// TestRole says what an obligation asks of a test runner's report.
type TestRole string

// The roles. All but the first are guards.
const (
	// ChangedTests asks that the tests the change adds or edits pass.
	ChangedTests TestRole = "changed"
	// NeighbourTests asks that the tests which ran beside those still pass.
	NeighbourTests TestRole = "neighbours"
	// AllTests asks that every test which passes on BASE still does.
	AllTests TestRole = "all"
	// OldTests asks that the change hide no test that it breaks.
	OldTests TestRole = "old"
)

// TestSelection says which tests an obligation reads. The host works it out by
// parsing, before anything runs.
type TestSelection struct {
	Role   TestRole         `json:"role"`
	Suites []SuiteSelection `json:"suites"`
	// Unguarded says that BASE's own tests are not run.
	Unguarded bool `json:"unguarded,omitempty"`
	// Census asks which of BASE's passing tests HEAD no longer runs.
	Census bool `json:"census,omitempty"`
	// Survey is set for a guard that BASE only lists.
	Survey *Survey `json:"survey,omitempty"`
	// Rules is the edition of the rules by which reports are read. A stored run
	// keeps its own, and so verifies in every later release.
	Rules int `json:"rules,omitempty"`
}

// SuiteSelection is one suite's part of a selection.
type SuiteSelection struct {
	// Step is the ID of the step that runs the suite.
	Step   string `json:"step"`
	Runner string `json:"runner"`
	// Modules gives the folder of each Go module, by its import path.
	Modules map[string]string `json:"modules,omitempty"`
	// Files holds the test files that the change touches.
	Files []TestFileChange `json:"files,omitempty"`
	// Originals holds the test files that it edits or removes, as BASE has them.
	Originals []TestFileChange `json:"originals,omitempty"`
	// Gone holds the names that it takes out of the source altogether.
	Gone []string `json:"gone,omitempty"`
	// Near holds some old test files that name the changed source.
	Near []string `json:"near,omitempty"`
}

// TestFileChange is what a change did to the tests of one file.
type TestFileChange struct {
	Path  string         `json:"path"`
	Tests []DeclaredTest `json:"tests,omitempty"`
	// Rest covers the tests that a runner reports and Tests does not list.
	Rest Touch `json:"rest,omitempty"`
	// Stranded says that its tests cannot be taken to the other side, which lacks their source file or package.
	Stranded bool `json:"stranded,omitempty"`
	// Added is the text that the change adds, kept only for the junit runner.
	Added string `json:"added,omitempty"`
}

// DeclaredTest is a test as its source shows it.
type DeclaredTest struct {
	// Titles runs from the outermost class or group to the test. A * stands for
	// text that is only known once it runs.
	Titles []string `json:"titles"`
	Line   int      `json:"line"`
	Touch  Touch    `json:"touch,omitempty"`
	// Needs is a name that it uses, and that the other side's source lacks.
	Needs string `json:"needs,omitempty"`
	// Becomes holds the titles of the test that an original was rewritten as.
	Becomes []string `json:"becomes,omitempty"`
	// Restated counts the rows of an original's table that keep their inputs and are
	// otherwise edited, and Dropped those whose inputs are gone.
	Restated int `json:"restated,omitempty"`
	Dropped  int `json:"dropped,omitempty"`
}

// Touch is how far a change reaches into a test.
type Touch string

// The degrees, weakest first.
const (
	Untouched Touch = ""
	// Affected is an old test whose fixture, helper, import or data changed.
	Affected Touch = "affected"
	// Unplaced is a test that may or may not be the change's own.
	Unplaced Touch = "unplaced"
	// Edited is a test that is new, or whose code or table of cases changed.
	Edited Touch = "edited"
)

// TestRun is what a test runner reported.
type TestRun struct {
	ExitCode int  `json:"exit_code"`
	Stdout   Blob `json:"stdout"`
	Stderr   Blob `json:"stderr"`
	// Reports holds the runner's structured reports, by name.
	Reports map[string]Blob `json:"reports,omitempty"`
	// Ran indexes the changed nodes that had run by its end, for a step with chosen tests.
	Ran []int `json:"ran,omitempty"`
	// Listing says that the tests were named and not run.
	Listing bool `json:"listing,omitempty"`
	// Reach holds a Reach as JSON, for a step that is traced.
	Reach *Blob `json:"reach,omitempty"`
	// Idle names the optional services that started on neither twin.
	Idle []string `json:"idle,omitempty"`
}

// Stronger returns the touch that reaches further.
func (t Touch) Stronger(other Touch) Touch {
	order := []Touch{Untouched, Affected, Unplaced, Edited}
	return order[max(slices.Index(order, t), slices.Index(order, other), 0)]
}

// Touched reports whether the change reaches any test of the file.
func (f TestFileChange) Touched() bool {
	return f.Rest != Untouched || slices.ContainsFunc(f.Tests, func(t DeclaredTest) bool { return t.Touch != Untouched })
}
