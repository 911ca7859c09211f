package config

// TestsStep runs one suite, or part of it.
type TestsStep struct {
	Suite Suite `json:"suite"`
	// Files limits the run to these test files. Empty means the whole suite.
	Files []string `json:"files,omitempty"`
}
