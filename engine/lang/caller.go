package lang

import (
	"context"

	"certus/engine/lang/call"
	"certus/engine/lang/probe"
)

// AnswersFile starts the names of the files that a search's harnesses write, beside the runner's report.
const AnswersFile = "answers"

// Caller is a Language whose tests' calls can be made again with other values.
type Caller interface {
	// Scripts reads some test files of a suite, given by path. It leaves out those that it cannot.
	Scripts(ctx context.Context, in call.Setting, files map[string][]byte) map[string]call.Script
	// Functions lists those that other files can call.
	Functions(ctx context.Context, source probe.Source) []call.Function
	// Start returns a test file that makes some calls. It is only ever read by Scripts, never run.
	Start(in call.Setting, s call.Start) (path string, text []byte)
}
