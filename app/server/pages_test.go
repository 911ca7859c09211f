package server_test

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"strings"
	"testing"

	"certus/app/store"
	"certus/engine/ledger"
	"certus/engine/replay/replaytest"
	"certus/scm/github/githubtest"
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
