//go:build long

package review

import (
	"flag"
	"testing"

	"certus/engine/change"
)

var history = flag.String("history", "../../..", "the clone whose last 200 commits are reviewed")

// TestHistory lists the findings on a real history, for labelling, and checks
// that each points at a line that exists.
func TestHistory(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	repo, err := change.Open(t.Context(), *history)
	check(err)
	defer repo.Close()
	commits, err := repo.FirstParents(t.Context(), "HEAD", 201)
	check(err)
	for i := 0; i+1 < len(commits); i++ {
		head, err := repo.Tree(t.Context(), commits[i])
		check(err)
		base, err := repo.Tree(t.Context(), commits[i+1])
		check(err)
		diff, err := change.Compare(t.Context(), base, head, change.Options{Ignore: []string{"**"}})
		check(err)
		for _, f := range Review(diff) {
			t.Logf("%.8s %s %s:%d %s", commits[i], f.Rule, f.Path, f.Line, f.Message)
			if text, _ := head.Read(f.Path); f.Line < 1 || f.Line > max(1, len(splitLines(text))) {
				t.Errorf("%s has no line %d", f.Path, f.Line)
			}
		}
	}
	t.Logf("%d commits", len(commits)-1)
}
