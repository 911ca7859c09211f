//go:build long

package interact_test

import (
	"testing"

	"certus/engine"
	"certus/engine/enginetest"
	"certus/engine/record"
)

func TestABrowserClaimIsVerifiedInGuests(t *testing.T) {
	e := enginetest.Engine(t)
	result := enginetest.Prove(t, e, engine.Request{Dir: enginetest.Example(t, "todo", t.TempDir()), Head: "verified", PolicyDefaults: []byte("repeats: 2")})
	if v := result.Verdict; v.Status != record.Verified {
		t.Fatalf("%s: %s", v.Status, v.Headline)
	}
	page := result.Run.Trials[0].Base.Steps["added"].Observation.Browser
	if page.Read["summary"] != "Your tasks" || page.Screenshot == nil || len(page.Requests) != 2 {
		t.Errorf("BASE showed %+v", page)
	}
}
