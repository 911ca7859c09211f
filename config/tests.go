package config

// The test runners that a Suite can name.
const (
	Pytest   = "pytest"
	NodeTest = "node"
	Jest     = "jest"
	Vitest   = "vitest"
	GoTest   = "go"
	JUnit    = "junit"
)

// TestsStep runs one suite, or part of it.
type TestsStep struct {
	Suite Suite `json:"suite"`
	// Files limits the run to these test files, named from the repository's
	// root. Empty means the whole suite.
	Files []string `json:"files,omitempty"`
}
