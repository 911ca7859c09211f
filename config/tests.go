package config

// The test runners that a Suite can name.
const (
	Pytest   = "pytest"
	NodeTest = "node"
	Jest     = "jest"
	Vitest   = "vitest"
	Mocha    = "mocha"
	GoTest   = "go"
	Maven    = "maven"
	Gradle   = "gradle"
	Cargo    = "cargo"
	JUnit    = "junit"
)

// MavenWithoutChecks turns off the common plugins that judge or rewrite source, or measure it
// themselves. A complaint of theirs would stop tests that could have run.
var MavenWithoutChecks = []string{
	"-Dcheckstyle.skip", "-Denforcer.skip", "-Dfmt.skip", "-Dformatter.skip", "-Dimpsort.skip", "-Djacoco.skip", "-Dlicense.skip", "-Dpmd.skip",
	"-Drat.skip", "-Dspotbugs.skip", "-Dspotless.apply.skip", "-Dspotless.check.skip", "-Dspring-javaformat.skip",
}

// TestsStep runs one suite, or part of it.
type TestsStep struct {
	Suite Suite `json:"suite"`
	// Files limits the run to these test files, named from the repository's
	// root. Empty means the whole suite.
	Files []string `json:"files,omitempty"`
	// Only limits the run to some of those files' tests. The junit runner ignores it.
	Only *Only `json:"only,omitempty"`
	// List loads the tests and names them, and runs none.
	List bool `json:"list,omitempty"`
	// Trace records what the run executes and reads.
	Trace bool `json:"trace,omitempty"`
	// Answers collects what a search's harnesses write.
	Answers bool `json:"answers,omitempty"`
	// Bail stops the run at its first failure. The junit runner ignores it.
	Bail bool `json:"bail,omitempty"`
}

// Only chooses tests to run. With none chosen, the files are loaded and no more.
type Only struct {
	// Tests holds each test's titles, from its outermost group or parent to
	// itself. A * stands for any text. A test brings its variants and subtests.
	Tests [][]string `json:"tests"`
}
