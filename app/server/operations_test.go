package server_test

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"certus/app/store"
	"certus/app/store/storetest"
	"certus/engine/ledger"
	"certus/scm/github/githubtest"
	"certus/scm/gitlab/gitlabtest"
	"certus/scm/scmtest"
)

func TestDrainingFinishesTheRunAndStartsNoOther(t *testing.T) {
	s := onGitHub(t, "worker: {cpus: 4}")
	going := s.propose("going", feature("waits"))
	s.awaitProofs(1)
	s.drain()
	s.await("readiness to end", func() bool { status, _ := s.get("/readyz"); return status == http.StatusServiceUnavailable })
	late := s.propose("late", feature("works"))
	s.await("the late one to be queued", func() bool { return s.forge.Shown(late).State == "queued" })
	close(s.prover.gate)
	s.wait()
	if got := s.forge.Shown(going).State + " " + s.forge.Shown(late).State; got != "success queued" {
		t.Errorf("after the drain: %s", got)
	}
	s.start().expect(late, "success", "VERIFIED:")
}

func TestARunThatOutlastsTheDrainIsHandedBack(t *testing.T) {
	s := onGitHub(t, "worker: {drain: 100ms, lost_after: 1h}")
	number := s.propose("topic", feature("waits"))
	s.awaitProofs(1)
	s.drain()
	s.wait()
	close(s.prover.gate)
	s.start().expect(number, "success", "VERIFIED:")
	if runs := s.forge.CheckRuns(); len(runs) != 1 {
		t.Errorf("check runs: %q", runs)
	}
}

func TestARunThatKeepsLosingWorkersIsGivenUp(t *testing.T) {
	s := onGitHub(t, "")
	number := s.propose("topic", feature("waits"))
	s.awaitProofs(1)
	s.stop()
	must(t, s.db.Update(t.Context(), func(tx *store.Tx) {
		for range 25 {
			tx.Claim("a host that dies", 0)
		}
	}))
	contains(t, s.start().expect(number, "action_required", "NO VERDICT").Summary, "25 workers were lost")
}

func TestALostDatabaseLosesNoWork(t *testing.T) {
	t.Parallel()
	postgres := storetest.NewPostgres(t)
	s := newSite(t, githubtest.New(t), "database: "+postgres.NewDatabase()+"\nworker: {lost_after: 6s}").start()
	going := s.propose("going", feature("waits"))
	s.awaitProofs(1)

	postgres.Stop()
	s.commit("refused", feature("fails"))
	refused, hook := s.forge.Open(scmtest.Proposal{Branch: "refused"})
	if status := hook.Post(t, s.hookURL()); status != http.StatusServiceUnavailable {
		t.Errorf("a webhook that could not be stored got %d", status)
	}
	if status, text := s.get("/readyz"); status != http.StatusServiceUnavailable || !strings.Contains(text, "database") {
		t.Errorf("/readyz: %d %s", status, text)
	}
	if status, _ := s.get("/healthz"); status != http.StatusOK {
		t.Errorf("/healthz: %d", status)
	}
	s.await("the worker to give up its lease", func() bool { _, canceled := s.prover.seen(); return canceled > 0 })
	contains(t, s.log.String(), "the database is not answering")

	postgres.Start()
	close(s.prover.gate)
	s.await("the webhook to be taken", func() bool { return hook.Post(t, s.hookURL())/100 == 2 })
	s.await("the test's own connection", func() bool { return s.db.View(t.Context(), func(*store.Tx) {}) == nil })
	s.expect(going, "success", "VERIFIED:")
	s.expect(refused, "failure", "FAILED:")
}

func TestMetricsIncidentsAndLogs(t *testing.T) {
	s := onGitHub(t, "repositories: [{match: '**', secrets: {KEY: sesame}}]")
	s.expect(s.propose("topic", feature("leaks")), "success", "VERIFIED:")
	contains(t, s.incidents(), "teardown: the run disk is still there")
	_, metrics := s.get("/metrics")
	contains(t, metrics, `certus_runs_total{outcome="VERIFIED"} 1`, "certus_queue_wait_seconds_count 1", `certus_state_seconds_count{state="ready"} 6`,
		`certus_tiers_total{hit="true",tier="world"} 1`, `certus_incidents_total{kind="teardown"} 1`,
		`certus_webhooks_total{outcome="queued",platform="github"} 1`, `certus_backlog{kind="queued"} 0`)
	if status, text := s.get("/readyz"); status != http.StatusOK {
		t.Errorf("/readyz: %d %s", status, text)
	}

	secrets := []string{"sesame", string(s.forge.Options().WebhookSecret)}
	for _, r := range s.forge.Requests() {
		_, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		secrets = append(secrets, token)
	}
	for _, secret := range secrets {
		if strings.Contains(s.log.String(), secret) {
			t.Errorf("the log holds %q", secret)
		}
	}
}

func TestPagesShowOnlyWhatAVisitorMayRead(t *testing.T) {
	s := onGitHub(t, "")
	page := strings.TrimPrefix(s.expect(s.propose("topic", feature("works")), "success", "VERIFIED:").URL, s.url)
	for _, path := range []string{"/", page} {
		if _, text := s.get(path); strings.Contains(text, "acme/shop") {
			t.Errorf("a stranger is shown %s", path)
		}
	}
	s.stop()
	s.settings += "pages: {public: '*/acme/*'}"
	s.start()
	_, list := s.get("/")
	contains(t, list, page, "VERIFIED")
	_, text := s.get(page)
	contains(t, text, "The report is new")
}

func TestRetentionSparesOpenPullRequests(t *testing.T) {
	s := onGitHub(t, "retention: {artifacts: 1ms}")
	open, closed := s.propose("open", feature("fails")), s.propose("closed", feature("works"))
	s.settle()
	s.send(s.forge.Close(closed))
	s.settle()
	s.stop()
	must(t, s.db.Update(t.Context(), func(tx *store.Tx) { tx.PutSetting("chore:retention", nil) }))
	s.start()

	runs, err := ledger.Open(s.data)
	must(t, err)
	hasArtifacts := func(number int) bool {
		_, id, _ := strings.Cut(s.forge.Shown(number).URL, "/runs/")
		stored, err := runs.Load(id)
		must(t, err)
		patch, err := stored.Open(stored.Run.Change.Patch)
		return err == nil && patch.Close() == nil
	}
	s.await("the artifacts to go", func() bool { return !hasArtifacts(closed) })
	if !hasArtifacts(open) {
		t.Error("an open pull request's run lost its artifacts")
	}
}

func TestGitHubIsAskedForMissedWebhooks(t *testing.T) {
	s := onGitHub(t, "")
	s.stop()
	s.commit("topic", feature("works"))
	number, missed := s.forge.Open(scmtest.Proposal{Branch: "topic"})
	s.forge.LogDelivery(missed, 0)
	s.start()
	var again []scmtest.Webhook
	s.await("a redelivery", func() bool { again = s.forge.Redeliveries(); return len(again) > 0 })
	s.send(again[0])
	s.expect(number, "success", "VERIFIED:")
}

func TestOtherPlatformsPullRequestsAreReadAgainAtStart(t *testing.T) {
	t.Parallel()
	s := newSite(t, gitlabtest.New(t), "").start()
	number := s.propose("topic", feature("works"))
	s.settle()
	s.stop()
	s.commit("topic", feature("fails"))
	s.forge.Push(number)
	s.start().awaitProofs(2)
	s.expect(number, "failed", "FAILED:")
}

func TestTheSetupPageCreatesTheApp(t *testing.T) {
	t.Parallel()
	s := newSite(t, githubtest.New(t), "")
	s.settings = "github: {api_url: " + s.forge.Options().APIURL + "}"
	s.start().commit("topic", feature("works"))
	number, hook := s.forge.Open(scmtest.Proposal{Branch: "topic"})
	if status := hook.Post(t, s.hookURL()); status != http.StatusNotFound {
		t.Errorf("before setup, a webhook got %d", status)
	}
	if status, _ := s.get("/setup/?token=guess"); status != http.StatusForbidden {
		t.Errorf("a wrong token got %d", status)
	}
	_, page := s.get(regexp.MustCompile(`/setup/\?token=\w+`).FindString(s.log.String()) + "&organisation=acme")
	if status, text := s.get("/setup/created?code=" + githubtest.ManifestCode + "&" + regexp.MustCompile(`state=\w+`).FindString(page)); status != http.StatusOK {
		t.Fatalf("%d: %s", status, text)
	}
	s.send(hook)
	s.expect(number, "success", "VERIFIED:")

	s.stop()
	s.start().send(s.forge.Rerun(number))
	s.expectProofs(2)
	if n := strings.Count(s.log.String(), "/setup/"); n != 1 {
		t.Errorf("the setup page was offered %d times", n)
	}
}
