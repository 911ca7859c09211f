package server_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"certus/app/store"
	"certus/config"
	"certus/engine/change/changetest"
	"certus/scm/scmtest"
)

func TestALateResultDoesNotReplaceANewerOne(t *testing.T) {
	s := onGitHub(t, "worker: {cpus: 4}")
	s.commit("release", files{config.PolicyPath: "repeats: 1"})
	s.commit("topic", feature("ignores-cancel fails"))
	number := s.open(scmtest.Proposal{Branch: "topic"})
	s.awaitProofs(1)
	old := s.forge.Shown(number)
	s.commit("topic", feature("works"))
	s.send(s.forge.Push(number))
	s.expect(number, "success", "VERIFIED:")

	close(s.prover.gate)
	requests, _ := s.prover.seen()
	s.await("the late verdict", func() (sealed bool) {
		s.view(func(tx *store.Tx) { sealed = tx.Run(requests[0].RunID).Sealed.Kept == store.KeptAll })
		return sealed
	})
	s.expect(number, "success", "VERIFIED:")
	if shown := s.forge.ShownAt(number, requests[0].Head); shown.State == "failure" {
		t.Errorf("the old commit went from %q to %q", old.Title, shown.Title)
	}
}

func TestRerunButtons(t *testing.T) {
	s := onGitHub(t, "")
	number := s.propose("topic", feature("works"))
	s.settle()
	var pages []string
	for i, press := range []func(int) scmtest.Webhook{s.forge.Rerun, s.forge.PressButton, s.forge.RerunAll} {
		s.send(press(number))
		s.expectProofs(i + 2)
		pages = append(pages, s.expect(number, "success", "VERIFIED:").URL)
	}
	if len(slices.Compact(pages)) != 3 {
		t.Errorf("the runs' pages: %v", pages)
	}
}

func TestClosingCancels(t *testing.T) {
	s := onGitHub(t, "worker: {cpus: 2}")
	running := s.propose("running", feature("waits"))
	s.awaitProofs(1)
	queued := s.propose("queued", feature("works"))
	s.await("the second to show as queued", func() bool { return s.forge.Shown(queued).State == "queued" })
	s.send(s.forge.Close(queued))
	s.awaitBacklog(store.Backlog{Running: 1})
	s.send(s.forge.Close(running))
	s.expect(running, "cancelled", "CANCELED")
	s.expect(queued, "cancelled", "CANCELED")
	s.expectProofs(1)
}

func TestSkipNoEnvAndBootCheck(t *testing.T) {
	s := onGitHub(t, "")
	s.commit("main", files{config.EnvPath: changetest.Deleted})
	s.expect(s.propose("bare", files{"a.txt": "a"}), "", "")

	s.commit("main", files{config.EnvPath: envFile, config.PolicyPath: "boot_check: true"})
	for _, c := range []struct {
		branch      string
		changes     files
		state, boot string
	}{
		{"docs", files{"README.md": "words"}, "skipped", "skipped"},
		{"works", feature("works"), "success", "success"},
		{"broken", feature("breaks-boot"), "neutral", "action_required"},
	} {
		if shown := s.expect(s.propose(c.branch, c.changes), c.state, ""); shown.Boot != c.boot {
			t.Errorf("%s: the boot check is %q, want %q", c.branch, shown.Boot, c.boot)
		}
	}
}

func TestOnlyLabelsThatThePolicyReadsStartARun(t *testing.T) {
	s := onGitHub(t, "policy: {rules: [{when: {label: refactor}, expect: preserves}]}")
	number := s.propose("topic", feature("works"))
	s.settle()
	s.send(s.forge.Label(number, scmtest.Writer, "urgent"))
	s.expectProofs(1)
	s.send(s.forge.Label(number, scmtest.Writer, "refactor"))
	s.expectProofs(2)
	if requests, _ := s.prover.seen(); !slices.Contains(requests[1].PullRequest.Labels, "refactor") {
		t.Errorf("labels: %v", requests[1].PullRequest.Labels)
	}
}

func TestARunThatCannotFinishStillEndsItsCheck(t *testing.T) {
	s := onGitHub(t, "limits: {run_time: 5s}")
	for script, cause := range map[string]string{"errs": "no space left on device", "panics": "internal error"} {
		contains(t, s.expect(s.propose(script, feature(script)), "action_required", "NO VERDICT").Summary, cause)
		contains(t, s.incidents(), cause)
	}
}

func TestLimits(t *testing.T) {
	for limit, value := range map[string]string{"run_time": "1s", "repository_size": "100B", "fetch_time": "1ms"} {
		t.Run(limit, func(t *testing.T) {
			s := onGitHub(t, "limits: {"+limit+": "+value+"}")
			s.expect(s.propose("topic", feature("waits")), "action_required", "NO VERDICT")
			contains(t, s.incidents(), "limits."+limit)
		})
	}
}

func TestFaultsAreRetriedWithoutDuplicates(t *testing.T) {
	s := onGitHub(t, "")
	s.forge.Inject(scmtest.Fault{Path: "/pulls/", Status: http.StatusBadGateway, Times: 2})
	s.forge.Inject(scmtest.Fault{Method: http.MethodPost, Path: "/check-runs", Status: http.StatusInternalServerError, Applied: true})
	s.forge.Inject(scmtest.Fault{Method: http.MethodPatch, Path: "/check-runs", Status: http.StatusBadGateway, Applied: true, Times: 2})
	s.forge.Inject(scmtest.Fault{Method: http.MethodPost, Path: "/comments", Status: http.StatusBadGateway, Applied: true})
	number := s.propose("topic", feature("vacuous"))
	shown := s.expect(number, "action_required", "INCONCLUSIVE:")
	if runs := s.forge.CheckRuns(); len(runs) != 1 || len(shown.Annotations) != 1 {
		t.Errorf("check runs %q, annotations %q", runs, shown.Annotations)
	}
	s.forge.ExpireTokens()
	s.say(number, scmtest.Writer, "/certus waive all it is urgent", "Recorded")
	if shown := s.expect(number, "success", "INCONCLUSIVE (waived)"); len(shown.Comments) != 1 {
		t.Errorf("replies: %q", shown.Comments)
	}
}

func TestARateLimitPausesEveryPullRequest(t *testing.T) {
	s := onGitHub(t, "")
	s.commit("second", feature("works"))
	s.forge.Inject(scmtest.Fault{Path: "/pulls/", Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"2"}}})
	began := time.Now()
	s.propose("first", feature("fails"))
	s.await("the refusal", func() (paused bool) {
		s.view(func(tx *store.Tx) {
			paused = tx.Backlog().Deliveries == 0 || strings.Contains(s.log.String(), "a call to the platform failed")
		})
		return paused
	})
	second := s.open(scmtest.Proposal{Branch: "second"})
	s.await("the second to be read", func() bool {
		return slices.ContainsFunc(s.forge.Requests(), func(r scmtest.Request) bool { return strings.HasSuffix(r.URL, "/pulls/2") })
	})
	if waited := time.Since(began); waited < 2*time.Second {
		t.Errorf("called again after %s", waited)
	}
	s.expect(second, "success", "VERIFIED:")
}

func TestAReportThatIsRefusedStillEndsItsCheck(t *testing.T) {
	s := onGitHub(t, "")
	number := s.propose("topic", feature("waits fails"))
	s.await("progress", func() bool { return s.forge.Shown(number).State == "in_progress" })
	s.awaitBacklog(store.Backlog{Running: 1})
	s.forge.Inject(scmtest.Fault{Method: http.MethodPatch, Status: http.StatusBadRequest, Times: 4})
	close(s.prover.gate)
	contains(t, s.expect(number, "failure", "FAILED:").Summary, "could not be shown")
}

func TestAWebhookOutlastsAPullRequestThatIsBrieflyNotFound(t *testing.T) {
	s := onGitHub(t, "")
	s.forge.Inject(scmtest.Fault{Path: "/pulls/1", Status: http.StatusNotFound, Times: 5})
	s.expect(s.propose("topic", feature("works")), "success", "VERIFIED:")
}

func TestNoCommandWorksWhileWriteAccessCannotBeLookedUp(t *testing.T) {
	s := onGitHub(t, "")
	number := s.propose("topic", feature("vacuous"))
	s.settle()
	s.forge.Inject(scmtest.Fault{Path: "/permission", Status: http.StatusUnprocessableEntity, Times: 100})
	s.say(number, scmtest.Writer, "/certus waive all it is urgent", "could not carry out")
	s.expect(number, "action_required", "INCONCLUSIVE:")
	contains(t, s.incidents(), "gave up on acme/shop#1")
}

func TestRunsAreAdmittedByCPUAndMemory(t *testing.T) {
	for name, settings := range map[string]string{"cpus": "worker: {cpus: 5}", "memory": "worker: {cpus: 16, memory: 1200MiB}"} {
		t.Run(name, func(t *testing.T) {
			s := onGitHub(t, settings)
			for _, branch := range []string{"a", "b", "c", "d"} {
				s.propose(branch, feature("waits "+branch))
			}
			s.awaitProofs(2)
			time.Sleep(10 * tick)
			if requests, _ := s.prover.seen(); len(requests) != 2 {
				t.Errorf("%d proofs at once on a host with room for 2", len(requests))
			}
			close(s.prover.gate)
			s.expectProofs(4)
		})
	}
}

func TestARunLargerThanTheHostRunsAlone(t *testing.T) {
	s := onGitHub(t, "worker: {cpus: 1, memory: 64MiB}")
	s.expect(s.propose("topic", feature("works")), "success", "VERIFIED:")
}
