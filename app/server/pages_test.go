package server_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"strings"
	"testing"
	"time"

	"certus/app/store"
	"certus/engine/ledger"
	"certus/engine/record"
	"certus/engine/replay/replaytest"
	"certus/scm"
	"certus/scm/github/githubtest"
	"certus/scm/report"
	"certus/scm/scmtest"
)

func TestWhoeverTakesARepositorysNameCannotReadItsRuns(t *testing.T) {
	t.Parallel()
	forge := githubtest.New(t)
	// A visitor's code, token and name are all one word.
	visitor := func(c *scmtest.Call) string { return strings.TrimPrefix(c.Header.Get("Authorization"), "Bearer ") }
	onlyFor := func(name string) func(*scmtest.Call) scmtest.Answer {
		return func(c *scmtest.Call) scmtest.Answer {
			if visitor(c) != name {
				return scmtest.Deny(http.StatusNotFound, "Not Found")
			}
			return scmtest.OK(scmtest.Object{})
		}
	}
	forge.Handle("POST /login/oauth/access_token", func(c *scmtest.Call) scmtest.Answer {
		return scmtest.OK(scmtest.Object{"access_token": c.FormValue("code")})
	})
	forge.Handle("GET /api/v3/user", func(c *scmtest.Call) scmtest.Answer { return scmtest.OK(scmtest.Object{"login": visitor(c)}) })
	forge.Handle("GET /api/v3/repositories/700", onlyFor("owner"))
	forge.Handle("GET /api/v3/repos/"+scmtest.Repository, onlyFor("newcomer"))
	s := newSite(t, forge, "")
	s.settings = strings.Replace(s.settings, "{", "{client_id: id, client_secret: secret, ", 1)
	s.start()
	page := strings.TrimPrefix(s.expect(s.propose("topic", feature("works")), "success", "VERIFIED:").URL, s.url)

	for name, reads := range map[string]bool{"owner": true, "newcomer": false} {
		jar, _ := cookiejar.New(nil)
		client := &http.Client{Jar: jar, CheckRedirect: func(next *http.Request, _ []*http.Request) (err error) {
			if next.URL.Path == "/login/oauth/authorize" {
				next.URL, err = next.URL.Parse(next.FormValue("redirect_uri") + "?code=" + name + "&state=" + next.FormValue("state"))
			}
			return err
		}}
		get := func(path string) (int, string) {
			response, err := client.Get(s.url + path)
			must(t, err)
			defer response.Body.Close()
			body, err := io.ReadAll(response.Body)
			must(t, err)
			return response.StatusCode, string(body)
		}
		_, list := get("/auth/github")
		contains(t, list, name)
		if strings.Contains(list, page) != reads {
			t.Errorf("the list should show %s the run: %t", name, reads)
		}
		for _, path := range []string{page, page + "/bundles/head"} {
			if status, _ := get(path); (status == http.StatusOK) != reads {
				t.Errorf("%s gave %s %d", path, name, status)
			}
		}
	}
}

const publicPages = "\npages: {public: ['**']}\n"

func TestTheReplayTabFollowsADeferral(t *testing.T) {
	s := onGitHub(t, publicPages)
	number := s.propose("topic", feature("vacuous"))
	replay := strings.TrimPrefix(s.expect(number, "action_required", "INCONCLUSIVE:").URL, s.url) + "/replay"
	_, page := s.get(replay)
	contains(t, page, "<title>INCONCLUSIVE")
	s.say(number, scmtest.Writer, "/certus defer works the fixture comes next week", "Recorded")
	_, page = s.get(replay)
	contains(t, page, "<title>VERIFIED WITH DEBT")
}

func TestAnUnsealedRunStopsUpdatingOnceItsRowHasEnded(t *testing.T) {
	s := onGitHub(t, publicPages)
	runs, err := ledger.Open(s.data)
	must(t, err)
	id := replaytest.Begin(t, runs, replaytest.Sample{}).Run().Header.Run
	_, page := s.get("/runs/" + id)
	contains(t, page, "RUNNING", "data-live")

	must(t, s.db.Update(t.Context(), func(tx *store.Tx) {
		tx.PutRun(store.Run{ID: id, State: store.Finished, Queued: tx.Now(), Ended: tx.Now(), Headline: "Its workers kept dying"})
	}))
	_, page = s.get("/runs/" + id)
	if contains(t, page, "NO VERDICT", "Its workers kept dying"); strings.Contains(page, "data-live") {
		t.Error("the page still updates itself")
	}
}

func TestTheListSearchesEveryRunAndNamesThoseWithNoLedger(t *testing.T) {
	s := onGitHub(t, publicPages)
	must(t, s.db.Update(t.Context(), func(tx *store.Tx) {
		// They share one moment, so only their IDs can carry the list from one batch to the next.
		now := tx.Now()
		for i := range 1200 {
			run := store.Run{ID: fmt.Sprintf("r%04d", i), State: store.Canceled, Queued: now, Headline: "Canceled. It was closed."}
			run.PullRequest.Repository, run.PullRequest.Number, run.PullRequest.Title = scm.Repository{Platform: scm.GitHub, ID: "1", Name: "acme/shop"}, i+1, "A change"
			switch i {
			case 0:
				run.Sealed.Status = record.Failed
			case 1:
				run.State, run.Headline, run.Due = store.Queued, "", now.Add(time.Hour)
			case 3:
				run.State, run.Headline = store.Finished, report.Skipped(scm.Attempt{}, false).Title
			case 4:
				run.State, run.Headline = store.Finished, report.Broken(scm.Attempt{}, "").Title
			}
			tx.PutRun(run)
		}
	}))
	for query, want := range map[string]int{"q=acme/shop+%2310": 1, "q=shop%2310": 1, "status=FAILED": 1, "page=24": 50, "q=nothing": 0} {
		if _, page := s.get("/?" + query); strings.Count(page, `href="/runs/`) != want || strings.Contains(page, "No run matches") != (want == 0) {
			t.Errorf("%s should list %d runs: %s", query, want, page)
		}
	}
	for path, texts := range map[string][]string{
		"/?q=%232": {">queued<"}, "/runs/r0001": {"QUEUED", "A change", "#2", "data-live"}, "/runs/r0002": {"NO VERDICT", "It was closed", "A change", "#3", "checks.md#canceled"},
		"/?q=%234": {">skipped<", ">The policy skips"}, "/runs/r0003": {"<h2>SKIPPED", "checks.md#skipped"},
		"/?q=%235": {">no verdict<", ">Certus could not finish"}, "/runs/r0004": {"checks.md#no-verdict"},
	} {
		_, page := s.get(path)
		contains(t, page, texts...)
	}
}

func TestANewServerSaysThatSetupIsPending(t *testing.T) {
	t.Parallel()
	s := newSite(t, githubtest.New(t), "")
	s.settings = "github: {api_url: " + s.forge.Options().APIURL + "}"
	_, page := s.start().get("/")
	if contains(t, page, "Setup is not finished"); strings.Contains(page, "token=") {
		t.Error("the page gives the link away")
	}
}

func TestSetupLeadsToItsLastStepsOnceThereIsAnApp(t *testing.T) {
	_, page := onGitHub(t, "").get("/setup/created?code=used&state=old")
	contains(t, page, "Install the App on your repositories")
}
