package scm_test

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"testing"
	"time"

	"certus/scm"
	"certus/scm/github"
	"certus/scm/github/githubtest"
	"certus/scm/scmtest"
)

func onGitHub(t *testing.T) (*fixture, *githubtest.Forge) {
	t.Parallel()
	forge := githubtest.New(t)
	return newFixture(t, forge), forge
}

func TestGitHubRerunsReachAFork(t *testing.T) {
	f, forge := onGitHub(t)
	pr := f.open(scmtest.Proposal{Fork: true})
	f.publish(pr, check(1, scm.Failed))
	for _, hook := range []scmtest.Webhook{forge.Rerun(1), forge.PressButton(1)} {
		if event := f.parse(hook); event.Effect != scm.Rerun || event.Ref.Key() != pr.Key() {
			t.Errorf("%+v", event)
		}
	}
	if event := f.parse(forge.RerunAll(1)); event.Effect != scm.Rerun || event.Head != pr.Head {
		t.Errorf("%+v", event)
	}
	f.publish(pr, check(2, scm.Running), check(3, scm.Queued), check(3, scm.Passed), check(3, scm.Passed))
	if got := forge.CheckRuns(); !slices.Equal(got, []string{"failure", "cancelled", "success"}) {
		t.Errorf("the check runs are %v", got)
	}
}

func TestGitHubMergeQueue(t *testing.T) {
	f, forge := onGitHub(t)
	pr := f.open(scmtest.Proposal{Fork: true})
	head, created, destroyed := forge.Enqueue(1)
	group := f.read(created)
	if group.Phase != scm.Open || group.Head != head || group.Group.Base != f.repo.Git("rev-parse", "main") ||
		group.Target != "main" || group.Author != pr.Author || group.Fork != nil || group.Key() == pr.Key() {
		t.Fatalf("%+v", group)
	}
	_, err := scm.Fetch(t.Context(), f.platform, group, t.TempDir())
	f.must(err)
	f.publish(group, check(1, scm.Running), check(1, scm.Passed))
	f.want(f.ShownAt(1, head), scm.Passed)
	if left := f.read(destroyed); left.Phase != scm.Closed || left.Key() != group.Key() {
		t.Errorf("destroyed: %+v", left)
	}
	forge.Git(scmtest.Repository, "update-ref", "-d", "refs/heads/"+group.Branch)
	if phase := f.read(created).Phase; phase != scm.Closed {
		t.Errorf("a late event finds the group %s", phase)
	}
}

func TestGitHubTrustsOnlyWriters(t *testing.T) {
	f, forge := onGitHub(t)
	pr := f.open(scmtest.Proposal{})
	forge.Label(1, scmtest.Reader, "by-triager")
	forge.Label(1, scmtest.Bot, "by-bot")
	if labels := f.read(forge.Label(1, scmtest.Writer, "refactor")).Labels; !slices.Equal(labels, []string{"refactor"}) {
		t.Errorf("the labels are %v", labels)
	}
	if can, err := f.platform.CanWrite(t.Context(), pr.Repository, scm.User{ID: "99", Login: "writer"}); can || err != nil {
		t.Errorf("an earlier holder of a writer's login can write: %t, %v", can, err)
	}
}

func TestGitHubTokens(t *testing.T) {
	f, forge := onGitHub(t)
	pr := f.open(scmtest.Proposal{})
	forge.ExpireTokens()
	f.Inject(scmtest.Fault{Path: "access_tokens", Status: http.StatusServiceUnavailable})
	for _, cause := range []string{"an expired token", "an outage while renewing it"} {
		if _, retry := scm.RetryAfter(f.platform.Publish(t.Context(), pr, check(1, scm.Passed))); !retry {
			t.Errorf("%s is not retried", cause)
		}
	}
	// The hour's last request succeeds. What the next one gets is for GitHub to say.
	reset := fmt.Sprint(time.Now().Add(time.Hour).Unix())
	f.Inject(scmtest.Fault{Path: "check-runs", Header: http.Header{"X-Ratelimit-Remaining": {"0"}, "X-Ratelimit-Reset": {reset}}})
	f.want(f.publish(pr, check(1, scm.Passed)), scm.Passed)

	wrong := forge.Options()
	wrong.AppID++
	impostor, err := github.New(wrong)
	f.must(err)
	if _, err := impostor.PullRequest(t.Context(), pr.Ref); err == nil {
		t.Error("the stand-in took another App's JWT")
	}
}

func TestGitHubRefusedAnnotationsDoNotCostTheVerdict(t *testing.T) {
	f, _ := onGitHub(t)
	f.Inject(scmtest.Fault{Method: http.MethodPatch, Status: http.StatusUnprocessableEntity})
	f.want(f.publish(f.open(scmtest.Proposal{}), annotated(check(1, scm.Failed), 1)), scm.Failed)
}

func TestGitHubFormEncodedWebhook(t *testing.T) {
	f, forge := onGitHub(t)
	_, hook := f.Open(scmtest.Proposal{Branch: "feature"})
	hook.Body = []byte(url.Values{"payload": {string(hook.Body)}}.Encode())
	hook.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	hook.Header.Set("X-Hub-Signature-256", fmt.Sprintf("sha256=%x", scmtest.Sign([]byte(forge.Options().WebhookSecret), hook.Body)))
	if number := f.read(hook).Number; number != 1 {
		t.Errorf("the number is %d", number)
	}
}

func TestGitHubRecoversMissedDeliveries(t *testing.T) {
	f, forge := onGitHub(t)
	_, missed := f.Open(scmtest.Proposal{Branch: "feature"})
	mended, hopeless := f.Ready(1), f.Close(1)
	forge.LogDelivery(missed, 0)
	forge.LogDelivery(missed, http.StatusBadGateway)
	forge.LogDelivery(mended, 0)
	for range 120 {
		forge.LogDelivery(hopeless, http.StatusInternalServerError)
	}
	forge.LogDelivery(mended, http.StatusAccepted)
	platform := f.platform.(*github.Platform)
	n, err := platform.Recover(t.Context(), time.Now().Add(-time.Hour))
	if hooks := forge.Redeliveries(); err != nil || n != 1 || len(hooks) != 1 || f.parse(hooks[0]).Delivery != f.parse(missed).Delivery {
		t.Errorf("asked for %d, and got %d: %v", n, len(hooks), err)
	}
	if n, err := platform.Recover(t.Context(), time.Now().Add(time.Hour)); n != 0 || err != nil {
		t.Errorf("asked for %d from before the window: %v", n, err)
	}
}
