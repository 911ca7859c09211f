package cli

import (
	"errors"
	"os"
	"strings"
	"testing"

	"certus/app/scaffold"
	"certus/config"
	"certus/engine"
	"certus/engine/change/changetest"
	"certus/engine/enginetest"
	"certus/engine/lang/result"
	"certus/sandbox/lifecycle"
)

// tryDraft runs init's tries on a repository. It returns what they print and last save, and the error that ends the command.
func tryDraft(t *testing.T, dir string, try tryer) (printed, saved string, err error) {
	t.Helper()
	repo, err := scaffold.Open(t.Context(), dir, os.DirFS(dir))
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	tried, err := mendUntilItRuns(t.Context(), &out, repo, scaffold.Options{Debian: true}, try, func(text []byte) error { saved = string(text); return nil })
	if err != nil {
		t.Fatal(err)
	}
	err = explainTry(&out, tried)
	return out.String(), saved, err
}

func wantParts(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func TestTryMendsWhatItCanAndExplainsTheRest(t *testing.T) {
	r, e := changetest.New(t), enginetest.OnHost(t)
	r.Commit(changetest.Files{"test_shop.py": `import os
KEY = os.environ["SHOP_KEY"]
def test_key(): assert len(KEY) > 32
def test_log(): open("logs/shop.log", "w")
def test_sum(): assert 1 + 1 == 3
`})
	printed, saved, err := tryDraft(t, r.Dir, func(env []byte) (*engine.Tried, error) {
		return e.Try(t.Context(), engine.Request{Dir: r.Dir, Head: "HEAD", Env: env})
	})
	if err != nil {
		t.Error(err)
	}
	wantParts(t, printed, "Try 1: 0 of 0 tests passed; 1 file or package did not run\n  Edit: set SHOP_KEY\n",
		"Try 2: 1 of 3 tests passed\n  Edit: add to the build: mkdir -p ./logs\n", "Try 3: 2 of 3 tests passed\n",
		"the pytest suite has failures\n  test_shop.py::test_sum\n", "assert (1 + 1) == 3")
	wantParts(t, saved, "SHOP_KEY:", "- mkdir -p ./logs")
}

func TestTriesAreBoundedAndKeepTheBestDraft(t *testing.T) {
	dir, tries := t.TempDir(), 0
	setupWrite(t, dir, "test_a.py", "")
	printed, saved, err := tryDraft(t, dir, func(text []byte) (*engine.Tried, error) {
		env, err := config.ParseEnv("draft", text)
		log := "KeyError: 'NEW_" + strings.Repeat("X", tries+1) + "'"
		if tries++; tries > 1 {
			failure := lifecycle.Blocked(lifecycle.SetupFailed, 3, "setup failed")
			failure.Processes = []lifecycle.Postmortem{{Name: "setup", Stderr: log}}
			return &engine.Tried{Env: env, Failure: failure}, err
		}
		return &engine.Tried{Env: env, Suites: []engine.TriedSuite{{Report: &result.Set{Gap: "no report"}, Output: log + "\x1b[2J"}}}, err
	})
	if tries != maxTries || saved != "" || !errors.Is(err, exitCode(1)) || strings.Contains(printed, "\x1b") {
		t.Errorf("%d tries ended with %v, saved %q and printed %q", tries, err, saved, printed)
	}
	wantParts(t, printed, "Try 5: no test ran: setup_failed", "the draft is that of try 1", "gave no answer: no report\n    | KeyError: 'NEW_X'")
}

func TestTryNeedsAFileToTry(t *testing.T) {
	setupRun(t, 1, "neither --stdout nor", "init", "--repo", t.TempDir(), "--try", "--stdout")
}
