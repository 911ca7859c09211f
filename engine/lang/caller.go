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
	// Start returns a test file that makes some calls.
	Start(in call.Setting, s call.Start) (path string, text []byte)
	// Extend returns a test file in which the objects that its tests make are given to some functions of a source.
	Extend(ctx context.Context, in call.Setting, source, test string, functions []call.Function) []byte
}
