//go:build long

package cli

import (
	"cmp"
	"encoding/json"
	"os/exec"
	"strings"
	"testing"

	"certus/config"
	"certus/engine/change/changetest"
	"certus/engine/enginetest"
	"certus/engine/record"
)

func TestBacktest(t *testing.T) {
	options := enginetest.Options(t)
	t.Setenv("CERTUS_DATA", options.Data)
	t.Setenv("CERTUS_CACHE", options.Cache)
	const tests = "from calc import add\ndef test_signs(): assert add(-1, 1) == 0\n"
	repo := changetest.New(t)
	repo.Commit(changetest.Files{"calc.py": "def add(a, b):\n    return abs(a) + b\n"})
	fix := repo.Commit(changetest.Files{"calc.py": "def add(a, b):\n    return a + b\n", "test_calc.py": tests})
	repo.Write(changetest.Files{config.EnvPath: backtestEnv, "policy.yaml": "repeats: 1\nguards: claims\n"})
	before := repo.Git("status", "--porcelain", "--branch")

	out, err := exec.Command(enginetest.Program(t), "backtest", "--repo", repo.Dir, "--policy", repo.Dir+"/policy.yaml", "--allow-emulation", "--json").Output()
	var report backtestResult
	if err := cmp.Or(err, json.Unmarshal(out, &report)); err != nil || len(report.Commits) != 2 {
		t.Fatalf("%v: %s", err, out)
	}
	if c := report.Commits[0]; c.Commit != fix || c.Status != record.Verified || !strings.Contains(c.Verdict.Obligations[0].Reason, "test_signs") ||
		report.Totals[record.Verified] != 1 || report.Totals[backtestSkipped] != 1 {
		t.Errorf("got %s", out)
	}
	if after := repo.Git("status", "--porcelain", "--branch"); after != before {
		t.Errorf("the repository changed:\n%s", after)
	}
}
