package engine_test

import (
	"bytes"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"certus/engine"
	"certus/engine/change/changetest"
	"certus/engine/enginetest"
	"certus/engine/record"
)

type files = changetest.Files

// python is the image of the shop example, so that one build serves most tests.
const python = "image: {debian: bookworm, packages: [python3]}\n"

// greeting is a claim that the scenario's change to greeting.txt proves.
const greeting = `claim: The greeting is new
plan: [{id: read, exec: {run: cat greeting.txt}}]
obligations: [{id: new, expect: [{observe: read.stdout, equals: new}]}]
`

// scenario is a change that edits greeting.txt and adds one claim, proved once.
type scenario struct {
	env, claim, policy string
	base, head         files
	req                engine.Request
}

func (s scenario) request(t testing.TB) engine.Request {
	t.Helper()
	repo := changetest.New(t)
	base := files{".certus/env.yaml": s.env, ".certus/policy.yaml": "repeats: 1\n", "greeting.txt": "old"}
	head := files{".certus/claims/claim.yaml": greeting, "greeting.txt": "new"}
	if s.policy != "" {
		base[".certus/policy.yaml"] = s.policy
	}
	if s.claim != "" {
		head[".certus/claims/claim.yaml"] = s.claim
	}
	maps.Copy(base, s.base)
	maps.Copy(head, s.head)
	s.req.Dir = repo.Dir
	s.req.Target = repo.Commit(base)
	s.req.Head = repo.Commit(head)
	return s.req
}

func (s scenario) prove(t testing.TB, e *engine.Engine, want record.Status) *engine.Result {
	t.Helper()
	return expect(t, enginetest.Prove(t, e, s.request(t)), want)
}

func expect(t testing.TB, r *engine.Result, want record.Status) *engine.Result {
	t.Helper()
	if r.Verdict.Status != want {
		var reasons []string
		for _, o := range r.Verdict.Obligations {
			reasons = append(reasons, o.ID+": "+o.Reason)
		}
		t.Fatalf("got %s, want %s: %s\n%s\nboot failure: %+v", r.Verdict.Status, want, r.Verdict.Headline, strings.Join(reasons, "\n"), describe(r))
	}
	return r
}

func describe(r *engine.Result) any {
	if f := r.Verdict.BootFailure; f != nil {
		type plain struct{ F any }
		return plain{*f}
	}
	return nil
}

func wantText(t *testing.T, what, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("%s is %q, want it to hold %q", what, got, want)
	}
}

func artifact(t *testing.T, e *engine.Engine, r *engine.Result, blob record.Blob) string {
	t.Helper()
	stored, err := e.Store().Load(r.Verdict.Run)
	if err != nil {
		t.Fatal(err)
	}
	reader, err := stored.Open(blob)
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	data, err := io.ReadAll(reader)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// wantNowhere fails if any file under dir holds the text.
func wantNowhere(t *testing.T, dir, text string) {
	t.Helper()
	seen := 0
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(path)
		if seen++; bytes.Contains(data, []byte(text)) {
			t.Errorf("%s holds %q", path, text)
		}
		return err
	})
	if err != nil || seen == 0 {
		t.Fatalf("read %d files under %s: %v", seen, dir, err)
	}
}
