package e2e_test

import (
	"strings"
	"testing"

	"certus/engine/record"
	"certus/scm/github/githubtest"
	"certus/scm/gitlab/gitlabtest"
	"certus/scm/scmtest"
)

func TestAGitHubWebhookGetsAVerdictFromRealGuests(t *testing.T) {
	forge := githubtest.New(t)
	in := install(t, forge, "policy: {mutants: {max: 0}}")
	in.start()
	number := in.open("verified")
	in.await(number, "progress", running)
	first := in.expect(number, "success", record.Verified)
	if !strings.Contains(first.Summary, "Evidence root: `sha256:") {
		t.Errorf("no evidence root in:\n%s", first.Summary)
	}

	// The second run is under way when SIGTERM comes, and is drained.
	in.send(forge.PressButton(number))
	in.await(number, "the Re-run button to start a run", running)
	in.stop()
	if second := in.expect(number, "success", record.Verified); second.URL == first.URL {
		t.Error("the Re-run button started no new run")
	}
}

func TestAGitLabWebhookGetsAVerdictFromRealGuests(t *testing.T) {
	in := install(t, gitlabtest.New(t), "policy: {repeats: 1, mutants: {max: 0}}")
	in.start()
	number := in.open("failed")
	if shown := in.expect(number, "failed", record.Failed); !strings.Contains(shown.Summary, "160") {
		t.Errorf("want the measurement: %+v", shown)
	}
	// GitLab gets its comments on lines after the status.
	in.await(number, "a comment on the claim", func(s scmtest.Shown) bool { return len(s.Annotations) > 0 })
	in.stop()
}
