//go:build long

package languages

import (
	"testing"

	"certus/config"
)

func TestReportsOfNewestRunners(t *testing.T) {
	js := []string{"jest@30.5.2", "vitest@5.1.2", "node@26.15.1"}
	testToolchains(t, map[string]toolchain{
		"pytest":   newestPytest(t),
		"node":     fromNPM(t, config.NodeTest, js...),
		"jest":     fromNPM(t, config.Jest, js...),
		"vitest":   fromNPM(t, config.Vitest, js...),
		"vitest 3": fromNPM(t, config.Vitest, "vitest@3", "vite@6"),
	})
}

func TestRerunsInWorkers(t *testing.T) {
	newestPytest(t).testReruns(t, "-n 2")
}

func TestReportsOfAnEarlyVitest(t *testing.T) {
	tc := fromNPM(t, config.Vitest, "vitest@0.29.7")
	t.Run("only", tc.testOnly)
	t.Run("hooks", tc.testHooks)
}
