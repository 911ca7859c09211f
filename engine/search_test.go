package engine_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"certus/engine"
	"certus/engine/enginetest"
	"certus/engine/oracle/difference"
	"certus/engine/record"
	"certus/sandbox/sandboxtest"
)

// searching is a policy under which little but the search is run.
const searching = "guards: claims\nrepeats: 1\nbudget: {inputs: 400}\n"

// Each file is a pull request with no test of its own. Its header gives the difference
// that is found and its offer, the nodes that are reached, or why there is no search.
func TestSearch(t *testing.T) {
	for _, name := range must(filepath.Glob("testdata/search/*.txtar")) {
		t.Run(strings.TrimSuffix(filepath.Base(name), ".txtar"), func(t *testing.T) {
			if len(parsePullRequest(string(must(os.ReadFile(name)))).fields("slow")) > 0 {
				sandboxtest.Slow(t)
			}
			t.Parallel()
			searchPullRequest(t, enginetest.OnHost(t), name)
		})
	}
}

func searchPullRequest(t *testing.T, e *engine.Engine, name string) {
	t.Helper()
	pr := parsePullRequest(string(must(os.ReadFile(name))))
	pr.files["base/.certus/policy.yaml"] = searching
	r := pr.prove(t, e)
	s := r.Verdict.Search
	if s == nil {
		t.Fatalf("there was no search: %s", r.Verdict.Headline)
	}
	got := fmt.Sprintf("%s: %s", s.Outcome, s.Why)
	switch {
	case len(pr.fields("found")) > 0 && len(s.Offers()) == 1:
		wantText(t, "the advice", r.Verdict.Next, pr.fields("found")[0])
		if want := (record.Offer{Path: pr.fields("offers")[0], Text: pr.files["offer"]}); s.Offers()[0] != want {
			t.Errorf("%s is offered:\n%s", s.Offers()[0].Path, s.Offers()[0].Text)
		}
	case len(pr.fields("reaches")) > 0 && s.Outcome == record.NoneFound:
		wantText(t, "what was reached", fmt.Sprint(s.Reached), "["+pr.fields("reaches")[0]+"]")
	case len(pr.fields("unable")) > 0 && s.Outcome == record.NotSearched:
		wantText(t, "the reason", s.Why, pr.fields("unable")[0])
	default:
		t.Fatalf("%s\ngot %s %+v", pr.header, got, s.Differences)
	}
	stored := must(e.Store().Load(r.Verdict.Run))
	if err := difference.Recheck(stored.Run, stored.Blobs); err != nil {
		t.Error(err)
	}
	if s.Outcome != record.NotSearched {
		wantForgeriesRefused(t, stored.Run, stored.Blobs)
	}
}

// wantForgeriesRefused has the search say what its evidence does not.
func wantForgeriesRefused(t *testing.T, run *record.Run, blobs record.Blobs) {
	t.Helper()
	forgeries := map[string]func(*record.Run, *record.Search){
		"more inputs": func(_ *record.Run, s *record.Search) { s.Inputs++ },
		"more nodes":  func(_ *record.Run, s *record.Search) { s.Reached = append(slices.Clone(s.Reached), 99) },
	}
	if run.Search.Outcome == record.DifferenceFound {
		forgeries["none found"] = func(_ *record.Run, s *record.Search) { s.Outcome, s.Differences = record.NoneFound, nil }
		forgeries["HEAD on both sides"] = func(r *record.Run, s *record.Search) {
			i := s.Differences[0].Trials[1] - 1
			r.Trials[i] = new(*r.Trials[i])
			r.Trials[i].Base = r.Trials[i].Head
		}
	}
	for name, forge := range forgeries {
		forged := *run
		forged.Search, forged.Trials = new(*run.Search), slices.Clone(run.Trials)
		if forge(&forged, forged.Search); difference.Recheck(&forged, blobs) == nil {
			t.Errorf("a search with %s passes", name)
		}
	}
}
