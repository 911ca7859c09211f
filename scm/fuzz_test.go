package scm_test

import (
	"cmp"
	"regexp"
	"slices"
	"testing"

	"certus/engine/change/changetest"
	"certus/scm"
	"certus/scm/azure/azuretest"
	"certus/scm/bitbucket/bitbuckettest"
	"certus/scm/github/githubtest"
	"certus/scm/gitlab/gitlabtest"
	"certus/scm/scmtest"
)

// FuzzWebhooks signs whatever it is given. It starts from each platform's own
// deliveries, and from each of those with one field missing.
func FuzzWebhooks(f *testing.F) {
	repo := changetest.New(f)
	repo.Commit(changetest.Files{"a": ""})
	repo.Git("branch", "feature")
	key := regexp.MustCompile(`"\w+":`)
	var receivers []func(string, []byte) (scm.Event, error)
	for i, forge := range []scmtest.Forge{githubtest.New(f), gitlabtest.New(f), bitbuckettest.New(f), azuretest.New(f)} {
		receivers = append(receivers, receiver(f, forge.Kind(), 1))
		forge.Import(repo.Dir)
		number, opened := forge.Open(scmtest.Proposal{Branch: "feature"})
		for _, hook := range []scmtest.Webhook{opened, forge.Comment(number, scmtest.Writer, "/certus waive all urgent"), forge.Merge(number)} {
			event := cmp.Or(hook.Header.Get("X-GitHub-Event"), hook.Header.Get("X-Gitlab-Event"), hook.Header.Get("X-Event-Key"))
			f.Add(uint8(i), event, hook.Body)
			for _, at := range key.FindAllIndex(hook.Body, -1) {
				f.Add(uint8(i), event, slices.Insert(slices.Clone(hook.Body), at[0]+1, '_'))
			}
		}
	}
	f.Fuzz(func(t *testing.T, platform uint8, name string, body []byte) {
		event, err := receivers[int(platform)%len(receivers)](name, body)
		if err != nil || event.Effect == scm.Ignore {
			return
		}
		if event.Delivery == "" || event.Ref.Repository.Platform == "" || (event.Effect == scm.Commanded) != (event.Command != nil) {
			t.Errorf("an event that cannot be acted on: %+v", event)
		}
	})
}
