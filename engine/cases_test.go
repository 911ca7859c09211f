package engine_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"certus/engine"
	"certus/engine/change/changetest"
	"certus/engine/enginetest"
	"certus/sandbox/sandboxtest"
)

// pullRequest is a txtar archive. Its header gives the statuses that are right,
// text that the verdict's JSON must hold, and whether it is slow or about mutants. Its files lie under base/, change/,
// deleted/, lfs/ and submodule/.
type pullRequest struct {
	header string
	files  files
}

var fileMarker = regexp.MustCompile(`(?m)^-- (.+) --\n`)

func parsePullRequest(archive string) pullRequest {
	bodies := fileMarker.Split(archive, -1)
	pr := pullRequest{bodies[0], files{}}
	for i, marker := range fileMarker.FindAllStringSubmatch(archive, -1) {
		pr.files[marker[1]] = bodies[i+1]
	}
	return pr
}

func (pr pullRequest) under(folder string) files {
	found := files{}
	for name, text := range pr.files {
		if inner, ok := strings.CutPrefix(name, folder); ok {
			found[inner] = text
		}
	}
	return found
}

func (pr pullRequest) fields(name string) (values []string) {
	for line := range strings.Lines(pr.header) {
		if value, ok := strings.CutPrefix(line, name+": "); ok {
			values = append(values, strings.TrimSpace(value))
		}
	}
	return values
}

// prove fails the test unless the verdict is right.
func (pr pullRequest) prove(t *testing.T, e *engine.Engine) *engine.Result {
	t.Helper()
	repo := changetest.New(t)
	for _, content := range pr.under("lfs/") {
		repo.StoreLFS(content)
	}
	if words := pr.under("submodule/vendor/words/"); len(words) > 0 {
		repo.Submodule("vendor/words", words)
	}
	target := repo.Commit(pr.under("base/"))
	change := pr.under("change/")
	for name := range pr.under("deleted/") {
		change[name] = changetest.Deleted
	}
	req := engine.Request{Dir: repo.Dir, Target: target, Head: repo.Commit(change)}
	if len(pr.fields("mutants")) > 0 {
		req.PolicyDefaults = []byte{}
	}
	r := enginetest.Prove(t, e, req)
	verdict := string(must(json.MarshalIndent(r.Verdict, "", " ")))
	if !slices.Contains(strings.Fields(pr.fields("expect")[0]), string(r.Verdict.Status)) {
		t.Fatalf("%s\ngot %s", pr.header, verdict)
	}
	for _, text := range pr.fields("mentions") {
		wantText(t, "the verdict", verdict, text)
	}
	return r
}

func TestCases(t *testing.T) {
	for _, name := range must(filepath.Glob("testdata/cases/*.txtar")) {
		t.Run(strings.TrimSuffix(filepath.Base(name), ".txtar"), func(t *testing.T) {
			pr := parsePullRequest(string(must(os.ReadFile(name))))
			if len(pr.fields("slow")) > 0 {
				sandboxtest.Slow(t)
			}
			t.Parallel()
			pr.prove(t, enginetest.OnHost(t))
		})
	}
}

func TestSuitesAreProvedInGuests(t *testing.T) {
	for _, name := range must(filepath.Glob("testdata/guests/*.txtar")) {
		t.Run(strings.TrimSuffix(filepath.Base(name), ".txtar"), func(t *testing.T) {
			pr := parsePullRequest(string(must(os.ReadFile(name))))
			if len(pr.fields("slow")) > 0 {
				sandboxtest.Slow(t)
			}
			v := pr.prove(t, enginetest.Engine(t)).Verdict
			if len(v.Guards) != 1 || v.Guards[0].Result != "held" {
				t.Errorf("the guards are %+v", v.Guards)
			}
		})
	}
}
