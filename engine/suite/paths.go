// Package suite turns a repository's own tests into evidence. It decides which
// tests a change adds or edits, says how to run them, and reads what the runner
// reported. It runs nothing itself. docs/tests.md gives the rules.
package suite

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"certus/config"
)

const script = "{js,cjs,mjs,jsx,ts,cts,mts,tsx}"

// defaultMatch globs the files that hold a runner's tests.
func defaultMatch(runner string) []string {
	switch runner {
	case config.Pytest:
		return []string{"**/{test,tests}_*.py", "**/*_{test,tests}.py", "**/tests.py", "test.py"}
	case config.NodeTest:
		return []string{"**/*{.,-,_}test." + script, "**/test-*." + script, "**/test." + script, "test/**/*." + script}
	case config.Jest:
		return []string{"**/*.{test,spec}." + script, "**/{test,spec}." + script, "**/__tests__/**/*." + script}
	case config.Vitest:
		return []string{"**/*.{test,spec}." + script}
	case config.GoTest:
		return []string{"**/*_test.go"}
	default:
		return append(conventional(), "{test,spec}/**", "**/tests/**", "**/src/test/**", "**/*_{test,spec}.*", "**/*.bats")
	}
}

// conventional globs the names that mean a test whichever runners are declared.
func conventional() []string {
	return []string{"**/test_*.py", "**/*_test.{py,go}", "**/*.{test,spec,test-d,tst}." + script}
}

// defaultSupport globs what tests lean on. A folder named test counts only at
// the top, since libraries ship packages of that name.
func defaultSupport() []string {
	return []string{
		"test/**", "**/{tests,testdata,__tests__,__mocks__,__snapshots__,__fixtures__}/**",
		"**/conftest.py", "pytest.ini", "{jest,vitest}.{config,setup,workspace}.*", "**/setupTests." + script,
	}
}

// IsTest returns the test for files that are tests or their support, and so
// hold no changed nodes.
func IsTest(env *config.Env) func(path string) bool {
	known := append(conventional(), defaultSupport()...)
	return func(name string) bool {
		return matchesAny(known, name) || slices.ContainsFunc(env.Tests, func(s config.Suite) bool { return Owns(s, name) })
	}
}

// HoldsTests reports whether any suite's runner is given the file.
func HoldsTests(env *config.Env, name string) bool {
	return slices.ContainsFunc(env.Tests, func(s config.Suite) bool { return holdsTests(s, name) })
}

// Owns reports whether a file is one of the suite's tests or support files.
func Owns(s config.Suite, name string) bool {
	return holdsTests(s, name) || matchesWithin(s.Dir, defaultSupport(), name) || matchesWithin(s.Dir, s.Support, name)
}

// holdsTests reports whether the runner should be given the file.
func holdsTests(s config.Suite, name string) bool {
	if len(s.Match) > 0 {
		return matchesWithin(s.Dir, s.Match, name)
	}
	return matchesWithin(s.Dir, defaultMatch(s.Runner), name) && !matchesWithin(s.Dir, s.Support, name) &&
		!matchesWithin(s.Dir, neverRun(), name)
}

// neverRun globs what is named like a test and is no runner's: data, other
// projects' tests, and tests of types, which only a compiler reads.
func neverRun() []string {
	return []string{"**/{testdata,fixtures,__fixtures__,node_modules,vendor}/**", "**/*.{d,test-d,tst}.{ts,cts,mts,tsx}"}
}

// matchesWithin matches patterns that start at dir, or that spell dir out.
func matchesWithin(dir string, patterns []string, name string) bool {
	inner, ok := within(dir, name)
	return ok && (matchesAny(patterns, inner) || matchesAny(patterns, name))
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(p string) bool { return doublestar.MatchUnvalidated(p, name) })
}

// within returns name as seen from dir, and whether it lies there.
func within(dir, name string) (string, bool) {
	if dir == "" || dir == "." {
		return name, true
	}
	return strings.CutPrefix(name, dir+"/")
}

// unitOf names what a runner loads as one: a file, or for Go its package's folder.
func unitOf(runner, file string) string {
	if runner == config.GoTest {
		return path.Dir(file)
	}
	return file
}

// stem is a file's name up to its first dot.
func stem(file string) string {
	name, _, _ := strings.Cut(strings.TrimPrefix(path.Base(file), "."), ".")
	return name
}

// LooksLikeTest reports whether a file's name says that it holds tests to run.
func LooksLikeTest(name string) bool {
	return matchesAny(conventional(), name) && !matchesAny(neverRun(), name)
}
