package scm_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"certus/engine/change/changetest"
	"certus/scm"
	"certus/scm/azure/azuretest"
	"certus/scm/bitbucket/bitbuckettest"
	"certus/scm/github/githubtest"
	"certus/scm/gitlab/gitlabtest"
	"certus/scm/scmtest"
)

// fixture is a stand-in that holds main, release and a feature branch, which
// adds 500 lines to app.py.
type fixture struct {
	*testing.T
	scmtest.Forge
	platform scm.Platform
	repo     *changetest.Repo
}

func newFixture(t *testing.T, forge scmtest.Forge) *fixture {
	repo := changetest.New(t)
	repo.Commit(changetest.Files{"README.md": "A shop\n"})
	repo.Git("branch", "release")
	repo.Git("checkout", "-qb", "feature")
	repo.Commit(changetest.Files{"app.py": strings.Repeat("pass\n", 500)})
	forge.Import(repo.Dir)
	return &fixture{t, forge, forge.Platform(), repo}
}

func eachPlatform(t *testing.T, test func(*fixture)) {
	t.Parallel()
	for kind, start := range map[scm.Kind]func(testing.TB) scmtest.Forge{
		scm.GitHub:    func(t testing.TB) scmtest.Forge { return githubtest.New(t) },
		scm.GitLab:    func(t testing.TB) scmtest.Forge { return gitlabtest.New(t) },
		scm.Bitbucket: func(t testing.TB) scmtest.Forge { return bitbuckettest.New(t) },
		scm.Azure:     func(t testing.TB) scmtest.Forge { return azuretest.New(t) },
	} {
		t.Run(string(kind), func(t *testing.T) { test(newFixture(t, start(t))) })
	}
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) parse(hook scmtest.Webhook) scm.Event {
	f.Helper()
	event, err := f.platform.Parse(hook.Header, hook.Body)
	f.must(err)
	return event
}

// read follows a webhook to the pull request, as the server does.
func (f *fixture) read(hook scmtest.Webhook) scm.PullRequest {
	f.Helper()
	event := f.parse(hook)
	if event.Effect != scm.Changed {
		f.Fatalf("the effect is %s, want changed", event.Effect)
	}
	pr, err := f.platform.PullRequest(f.Context(), event.Ref)
	f.must(err)
	return pr
}

func (f *fixture) open(p scmtest.Proposal) scm.PullRequest {
	f.Helper()
	p.Branch = "feature"
	_, hook := f.Open(p)
	return f.read(hook)
}

// push adds a commit, or with "--amend" rewrites the last.
func (f *fixture) push(pr scm.PullRequest, args ...string) scm.PullRequest {
	f.Helper()
	f.repo.Git(append([]string{"commit", "-q", "--allow-empty", "-m", "After " + pr.Head}, args...)...)
	f.Import(f.repo.Dir)
	return f.read(f.Push(pr.Number))
}

func (f *fixture) publish(pr scm.PullRequest, checks ...scm.Check) scmtest.Shown {
	f.Helper()
	for _, c := range checks {
		f.must(f.platform.Publish(f.Context(), pr, c))
	}
	return f.Shown(max(pr.Number, 1))
}

// word returns the platform's word for a state.
func (f *fixture) word(state scm.State) string {
	column := map[scm.Kind]int{scm.GitHub: 0, scm.GitLab: 1, scm.Bitbucket: 2, scm.Azure: 3}[f.Kind()]
	return map[scm.State][4]string{
		scm.Queued:   {"queued", "pending", "INPROGRESS", "pending"},
		scm.Running:  {"in_progress", "running", "INPROGRESS", "pending"},
		scm.Passed:   {"success", "success", "SUCCESSFUL", "succeeded"},
		scm.Failed:   {"failure", "failed", "FAILED", "failed"},
		scm.Held:     {"action_required", "canceled", "STOPPED", "error"},
		scm.Blocked:  {"neutral", "canceled", "STOPPED", "notApplicable"},
		scm.Skipped:  {"skipped", "success", "SUCCESSFUL", "notApplicable"},
		scm.Canceled: {"cancelled", "canceled", "STOPPED", "error"},
	}[state][column]
}

func (f *fixture) want(shown scmtest.Shown, state scm.State) {
	f.Helper()
	if shown.State != f.word(state) {
		f.Errorf("the check shows %q (%s), want %q", shown.State, shown.Title, f.word(state))
	}
}

// attempt returns the nth run. Later ones start later.
func attempt(n int) scm.Attempt {
	return scm.Attempt{ID: fmt.Sprint("run-", n), Started: time.Unix(1_800_000_000, int64(n)*1000), URL: fmt.Sprint("https://certus.example.com/runs/run-", n)}
}

func check(n int, state scm.State) scm.Check {
	text := fmt.Sprintf("run %d is %s", n, state)
	return scm.Check{Attempt: attempt(n), State: state, Title: text, Summary: text}
}

func annotated(c scm.Check, count int) scm.Check {
	for line := 1; line <= count; line++ {
		c.Annotations = append(c.Annotations, scm.Annotation{Path: "app.py", Line: line, EndLine: line, Level: scm.Warning, Title: "rule", Message: "A finding", Added: true})
	}
	return c
}
