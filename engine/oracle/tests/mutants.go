package tests

import (
	"regexp"
	"slices"
	"strings"

	"certus/engine/lang/result"
	"certus/engine/record"
	"certus/sandbox/lifecycle"
)

// Origin is whose code a test's error was raised in, leaving out libraries.
type Origin int

// The origins.
const (
	InTests Origin = iota
	InSource
)

var (
	library = regexp.MustCompile(`(^|/)(node_modules|(site|dist)-packages|vendor)/`)
	// testHelper matches what is plainly for tests, even where no suite lists it.
	testHelper = regexp.MustCompile(`(^|[/_.-])test`)
)

// OriginOf goes by the innermost frame that is the repository's. With none, a library raised it for the test.
func (m *Material) OriginOf(c result.Case, root string, isTest func(path string) bool) Origin {
	for _, frame := range c.Frames {
		name, inside := strings.CutPrefix(frame, root+"/")
		switch {
		case inside && !library.MatchString(name) && (isTest(name) || testHelper.MatchString(name)):
			return InTests
		case inside && !library.MatchString(name), m.isInstalledSource(frame):
			return InSource
		}
	}
	return InTests
}

func (m *Material) isInstalledSource(frame string) bool {
	_, installed, found := strings.Cut(frame, "-packages/")
	return found && slices.ContainsFunc(m.Changed, func(f record.ChangedFile) bool {
		return f.Kind == record.SourceFile && strings.HasSuffix("/"+f.Path, "/"+installed)
	})
}

var (
	lacksParameter = regexp.MustCompile(`unexpected keyword argument|positional arguments? but \d+ (was|were) given`)
	// findsNothing matches the failure of an assertion that may only ask whether a name is there.
	findsNothing = regexp.MustCompile(`\b(hasattr|getattr|callable|dir)\(|\b(undefined|typeof|toHaveProperty)\b|False is not true|unexpectedly None|to have property|falsy value`)
)

// WeakControl reports whether every proving test would fail on BASE whatever it
// checked. One would not if its assertion fails there, or if it finds a crash in BASE's own source.
func (study *Study) WeakControl(isTest func(path string) bool) (weak bool) {
	for _, s := range study.suites {
		for _, c := range leaves(s.proving()) {
			first := s.of(record.TryChanged)[0]
			control := first.onBase(c)
			// An assertion, or a wrapper or lookup in the source, may be what says that a name is missing.
			isMissing := lacksSomething.MatchString(control.Message) || findsNothing.MatchString(control.Message)
			lacksName := s.place(c).Needs != "" && isMissing || lacksParameter.MatchString(control.Message)
			crashes := s.runner.Vague || study.OriginOf(control, first.base.Root, isTest) == InSource
			if control.Outcome == result.Failed && (control.Cause == result.Assertion || crashes) && !lacksName {
				return false
			}
			weak = true
		}
	}
	return weak
}

// Own returns the tests that the change adds or edits, or that prove it.
func (study *Study) Own() map[string]bool {
	own := map[string]bool{}
	for _, s := range study.suites {
		for _, c := range s.proving() {
			own[c.Name] = true
		}
		for _, a := range s.of(record.TryChanged) {
			for _, c := range a.head.Cases {
				own[c.Name] = own[c.Name] || s.reach(c) == record.Edited
			}
		}
	}
	return own
}

// ProvingRan returns the changed nodes that the proving tests execute. What
// importing their files runs counts only if they execute nothing else.
func (study *Study) ProvingRan() map[int]bool {
	called, imported := map[int]bool{}, map[int]bool{}
	for _, s := range study.suites {
		if len(s.proving()) == 0 {
			continue
		}
		ran, loaded := s.of(record.TryChanged)[0].Ran, []int(nil)
		for _, alone := range s.of(record.TryProving) {
			loading, testing := alone.Head[s.Step+record.LoadSuffix].Observation, alone.Head[s.Step].Observation
			if loading != nil && loading.Tests != nil && testing != nil && testing.Tests != nil && !alone.head.Troubled() {
				ran, loaded = testing.Tests.Ran, loading.Tests.Ran
			}
		}
		for _, node := range ran {
			if _, onImport := slices.BinarySearch(loaded, node); onImport || node >= len(s.Nodes) || s.Nodes[node].AtLoad {
				imported[node] = true
			} else {
				called[node] = true
			}
		}
	}
	if len(called) == 0 {
		return imported
	}
	return called
}

// Unsteady returns the tests and units of a step that have ever failed on HEAD.
func (study *Study) Unsteady(step string) map[string]bool {
	unsteady := map[string]bool{}
	for _, a := range study.suite(step).atHome(lifecycle.Head) {
		for _, c := range a.head.Cases {
			if c.Outcome.Failing() || c.Outcome == result.Wavered {
				unsteady[c.Name] = true
			}
		}
		for unit, state := range a.head.Units {
			if state.Outcome != result.Loaded {
				unsteady[unit] = true
			}
		}
	}
	return unsteady
}

// Report reads what a step's runner wrote on a twin that is no part of the study.
func (study *Study) Report(step string, twin *record.Twin, blobs record.Blobs) *result.Set {
	return readReport(study.suite(step).SuiteSelection, int(record.ByExperiment), twin, blobs)
}

func (study *Study) suite(step string) *suite {
	if i := slices.IndexFunc(study.suites, func(s *suite) bool { return s.Step == step }); i >= 0 {
		return study.suites[i]
	}
	return &suite{SuiteSelection: record.SuiteSelection{Step: step}}
}
