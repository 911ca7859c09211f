//go:build long

package twindiff_test

import (
	"flag"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"certus/engine"
	"certus/engine/enginetest"
	"certus/engine/findings/twindiff"
)

var runs = flag.Int("runs", 100, "how many proofs TestTheExamplesGiveNoChanceFindings makes")

// example is a branch, with the one difference that its claim does not read, if it has one.
type example struct{ name, branch, difference string }

// TestTheExamplesGiveNoChanceFindings allows one false finding, and no missed one.
// The shop wraps each order in a colour drawn at random, and checkout's worker races its plan.
func TestTheExamplesGiveNoChanceFindings(t *testing.T) {
	rota := []example{
		{"shop", "verified", ""},
		{"checkout", "verified", `paid.changes.db.orders.inserted[0].charge is absent on BASE and "ch_1" on HEAD`},
		{"shop", "failed", ""}, {"shop", "flaky", ""}, {"shop", "debt", ""}, {"shop", "uncovered", ""},
		{"shop", "vacuous", ""}, {"shop", "verified", ""}, {"shop", "debt", ""}, {"shop", "failed", ""},
	}
	e, dir := enginetest.Engine(t), t.TempDir()
	for _, name := range []string{"shop", "checkout"} {
		enginetest.Example(t, name, filepath.Join(dir, name))
	}
	wrong := 0
	for i := range *runs {
		x, start := rota[i%len(rota)], time.Now()
		r := enginetest.Prove(t, e, engine.Request{Dir: filepath.Join(dir, x.name), Head: x.branch})
		var found []string
		for _, f := range r.Verdict.Findings {
			if f.Rule == twindiff.Rule {
				_, listed, _ := strings.Cut(strings.TrimSuffix(f.Message, "."), ": ")
				found = append(found, strings.Split(listed, "; ")...)
			}
		}
		if r.Verdict.BootFailure != nil || x.difference != "" && !slices.Contains(found, x.difference) {
			t.Errorf("run %d: %s Found %q, want %q", i+1, r.Verdict.Headline, found, x.difference)
		}
		chance := slices.DeleteFunc(found, func(difference string) bool { return difference == x.difference })
		wrong += len(chance)
		fmt.Printf("run %d, %s/%s: %s, %d trials in %s, false %q\n", i+1, x.name, x.branch, r.Verdict.Status, len(r.Run.Trials), time.Since(start).Round(time.Second), chance)
	}
	fmt.Printf("%d false findings in %d runs\n", wrong, *runs)
	if wrong > 1 {
		t.Fail()
	}
}
