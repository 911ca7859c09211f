package worker

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"testing"
	"time"

	"certus/config"
	"certus/engine/change"
	"certus/engine/change/changetest"
	"certus/scm"
)

type platformAt struct {
	scm.Platform
	address string
}

func (p platformAt) Remotes(context.Context, scm.PullRequest) (target, head scm.Remote, err error) {
	remote := scm.Remote{URL: p.address, Username: "certus", Password: "sesame"}
	return remote, remote, nil
}

func TestAForksSuppliesAreLentLessAndPrunedWithTheMirror(t *testing.T) {
	pointer := change.Pointer{OID: changetest.OID("table"), Size: 5}
	forge := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "sesame" {
			w.WriteHeader(http.StatusUnauthorized)
		} else if r.Method == http.MethodPost {
			_, _ = io.WriteString(w, `{"objects": [{"oid": "`+pointer.OID+`", "actions": {"download": {"href": "http://`+r.Host+`/table"}}}]}`)
		} else {
			_, _ = io.WriteString(w, "table")
		}
	}))
	defer forge.Close()
	root := t.TempDir()
	settings := &config.Server{Limits: config.LimitSettings{RepositorySize: 1 << 20, FetchTime: config.Duration(time.Minute)}}
	for _, pr := range []scm.PullRequest{{}, {Fork: &scm.Repository{}}} {
		m, err := openMirror(t.Context(), root, pr.Repository, time.Second)
		if err != nil {
			t.Fatal(err)
		}
		fetcher := m.fetcher(platformAt{address: forge.URL + "/shop.git"}, pr, settings)
		own := fetcher.Objects(t.Context(), change.Remote{}, []change.Pointer{pointer})[0]
		sibling := fetcher.Objects(t.Context(), change.Remote{Address: forge.URL + "/words.git", Known: true}, []change.Pointer{pointer})[0]
		if own.Err != nil || (sibling.Err != nil) != (pr.Fork != nil) {
			t.Errorf("fork %v: own %v, sibling %v", pr.Fork, own, sibling)
		}
		fetcher.Close()
		m.close()
	}
	for _, age := range []time.Duration{-time.Hour, time.Hour} {
		if err := pruneMirrors(root, time.Now().Add(age)); err != nil {
			t.Fatal(err)
		}
		if left, _ := os.ReadDir(root); slices.ContainsFunc(left, os.DirEntry.IsDir) != (age < 0) {
			t.Errorf("pruning what is older than %s from now leaves %v", age, left)
		}
	}
}
