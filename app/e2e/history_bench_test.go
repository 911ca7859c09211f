package e2e_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"certus/engine/enginetest"
	"certus/sandbox/sandboxtest"
)

// BenchmarkHistory proves the shop with an empty data folder, and with one that
// holds 10,000 copies of that run. Each time is the median of five.
func BenchmarkHistory(b *testing.B) {
	program, repo := enginetest.Program(b), enginetest.Example(b, "shop", filepath.Join(sandboxtest.Cache(b), "history-shop"))
	prove := func(data string) time.Duration {
		cmd := exec.Command(program, "run", "--repo", repo, "--base", "main", "--head", "verified", "--allow-emulation", "--quiet")
		cmd.Env = append(os.Environ(), "CERTUS_DATA="+data, "CERTUS_CACHE="+sandboxtest.Cache(b))
		start := time.Now()
		if out, err := cmd.CombinedOutput(); err != nil {
			b.Fatalf("%v\n%s", err, out)
		}
		return time.Since(start)
	}
	full := b.TempDir()
	prove(full)
	runs, _ := filepath.Glob(filepath.Join(full, "runs/*"))
	for i := range 10_000 {
		copied := filepath.Join(full, "runs", strconv.Itoa(i))
		err := os.Mkdir(copied, 0o700)
		for _, part := range []string{"ledger.jsonl", "verdicts", "keys"} {
			err = errors.Join(err, os.Symlink(filepath.Join(runs[0], part), filepath.Join(copied, part)))
		}
		if err != nil {
			b.Fatal(err)
		}
	}
	first := prove(full)
	var with, without []time.Duration
	for range 5 {
		with, without = append(with, prove(full)), append(without, prove(b.TempDir()))
	}
	slices.Sort(with)
	slices.Sort(without)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(without[2].Seconds(), "s/none")
	b.ReportMetric(first.Seconds(), "s/first")
	b.ReportMetric(with[2].Seconds()/without[2].Seconds(), "stored/none")
}
