// Package suite decides which of a repository's files are tests, and which tests
// a change adds or edits. It runs nothing. docs/tests.md gives the rules.
package suite

import (
	"slices"

	"certus/config"
	"certus/engine/lang"
	"certus/engine/lang/languages"
)

// conventional globs the names that mean a test whichever runners are declared.
func conventional() (globs []string) {
	for _, l := range languages.All() {
		globs = append(globs, l.Traits().TestNames...)
	}
	return globs
}

// defaultSupport globs what tests lean on. A folder named test counts only at
// the top, since libraries ship packages of that name.
func defaultSupport() []string {
	globs := append(ownSettings(), "test/**", "**/{tests,testdata}/**")
	for _, l := range languages.All() {
		globs = append(globs, l.Traits().Support...)
	}
	return globs
}

func traits(s config.Suite) lang.RunnerTraits { return languages.Runner(s.Runner).Traits() }

// defaultMatch globs the files that hold a suite's tests. A vague runner may be of any language.
func defaultMatch(s config.Suite) []string {
	if traits(s).Vague {
		return append(conventional(), traits(s).Match...)
	}
	return traits(s).Match
}

// IsTest returns the test for files that are tests or their support, and so
// hold no changed nodes.
func IsTest(env *config.Env) func(path string) bool {
	known := append(conventional(), defaultSupport()...)
	return func(name string) bool {
		return config.MatchesAny(known, name) || slices.ContainsFunc(env.Tests, func(s config.Suite) bool { return Owns(s, name) })
	}
}

// HoldsTests reports whether any suite's runner is given the file, and never builds it as source.
func HoldsTests(env *config.Env, name string) bool {
	return slices.ContainsFunc(env.Tests, func(s config.Suite) bool { return holdsTests(s, name) && !Mingles(s) })
}

// Owns reports whether a file is one of the suite's tests or support files.
func Owns(s config.Suite, name string) bool {
	return holdsTests(s, name) && !Mingles(s) || matchesWithin(s.Dir, slices.Concat(defaultSupport(), traits(s).Support, s.Support), name)
}

// Concerns reports whether the suite owns a file, or looks for tests inside it.
func Concerns(s config.Suite, name string) bool { return Owns(s, name) || holdsTests(s, name) }

// holdsTests reports whether the runner should be given the file.
func holdsTests(s config.Suite, name string) bool {
	if len(s.Match) > 0 {
		return matchesWithin(s.Dir, s.Match, name)
	}
	return matchesWithin(s.Dir, defaultMatch(s), name) && !matchesWithin(s.Dir, s.Support, name) &&
		!matchesWithin(s.Dir, neverRun(), name)
}

// neverRun globs what is named like a test and is no runner's: data, other
// projects' tests, and tests of types, which only a compiler reads.
func neverRun() []string {
	return []string{"**/{testdata,fixtures,__fixtures__,node_modules,vendor}/**", "**/*.{d,test-d,tst}.{ts,cts,mts,tsx}"}
}

// matchesWithin matches patterns that start at dir, or that spell dir out.
func matchesWithin(dir string, patterns []string, name string) bool {
	inner, ok := lang.Within(dir, name)
	return ok && (config.MatchesAny(patterns, inner) || config.MatchesAny(patterns, name))
}

// LooksLikeTest reports whether a file's name says that it holds tests to run.
func LooksLikeTest(name string) bool {
	return config.MatchesAny(conventional(), name) && !config.MatchesAny(neverRun(), name)
}
