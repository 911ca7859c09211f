package record

// TestSelection says which tests an obligation reads.
type TestSelection struct{}

// TestRun is what a test runner reported.
type TestRun struct {
	ExitCode int  `json:"exit_code"`
	Stdout   Blob `json:"stdout"`
	Stderr   Blob `json:"stderr"`
	// Reports holds the runner's structured reports, by name.
	Reports map[string]Blob `json:"reports,omitempty"`
}
