// Package servertest helps tests to run a server against the platforms' stand-ins.
package servertest

import (
	"fmt"
	"io"
	"net/http"
	"testing"
	"time"

	"certus/scm/azure/azuretest"
	"certus/scm/bitbucket/bitbuckettest"
	"certus/scm/github/githubtest"
	"certus/scm/gitlab/gitlabtest"
	"certus/scm/scmtest"
)

// Section returns the part of a server's file that points at the stand-in.
func Section(forge scmtest.Forge) string {
	switch forge := forge.(type) {
	case *githubtest.Forge:
		o := forge.Options()
		return fmt.Sprintf("github: {api_url: %q, app_id: %d, private_key: %q, webhook_secret: %q}\n", o.APIURL, o.AppID, o.PrivateKey, string(o.WebhookSecret))
	case *gitlabtest.Forge:
		o := forge.Options()
		return fmt.Sprintf("gitlab: {url: %q, token: %q, webhook_secret: %q}\n", o.URL, string(o.Token), string(o.WebhookSecret))
	case *bitbuckettest.Forge:
		o := forge.Options()
		return fmt.Sprintf("bitbucket: {api_url: %q, git_url: %q, token: %q, webhook_secret: %q}\n", o.APIURL, o.GitURL, string(o.Token), string(o.WebhookSecret))
	default:
		o := forge.(*azuretest.Forge).Options()
		return fmt.Sprintf("azure: {url: %q, token: %q, webhook_secret: %q, writers: %q}\n", o.URL, string(o.Token), string(o.WebhookSecret), o.Writers)
	}
}

// Await fails the test unless ready comes true in time.
func Await(t testing.TB, what string, patience time.Duration, ready func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !ready(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited %s for %s", patience, what)
		}
	}
}

// Get returns a page's status and text.
func Get(t testing.TB, url string) (int, string) {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	if err != nil {
		t.Fatal(err)
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		t.Fatal(err)
	}
	return resp.StatusCode, string(body)
}
