package scm_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"certus/scm"
	"certus/scm/azure"
	"certus/scm/azure/azuretest"
	"certus/scm/bitbucket"
	"certus/scm/bitbucket/bitbuckettest"
	"certus/scm/gitlab"
	"certus/scm/gitlab/gitlabtest"
	"certus/scm/scmtest"
)

func onGitLab(t *testing.T, configure func(*gitlab.Options)) (*fixture, *gitlabtest.Forge) {
	t.Parallel()
	forge := gitlabtest.New(t)
	f, opts := newFixture(t, forge), forge.Options()
	if configure != nil {
		configure(&opts)
	}
	var err error
	f.platform, err = gitlab.New(opts)
	f.must(err)
	return f, forge
}

func TestGitLabStatusJoinsThePipelineThatGates(t *testing.T) {
	f, forge := onGitLab(t, nil)
	pr := f.open(scmtest.Proposal{})
	for n, mergedResults := range []bool{false, true, true} {
		// The status comes before the pipeline, while the head pipeline is still the last push's.
		pr = f.push(pr)
		f.want(f.publish(pr, check(n, scm.Queued)), scm.Queued)
		forge.StartPipeline(1, mergedResults)
		f.want(f.publish(pr, check(n, scm.Running), check(n, scm.Failed)), scm.Failed)
	}
	f.publish(pr, check(3, scm.Running))
	f.push(pr)
	f.publish(pr, check(3, scm.Canceled))
	if n := forge.Unfinished(); n != 0 {
		t.Errorf("%d jobs are left running", n)
	}
}

func TestGitLabVerdictFollowsANewPipeline(t *testing.T) {
	f, forge := onGitLab(t, nil)
	pr := f.open(scmtest.Proposal{})
	f.publish(pr, check(1, scm.Failed))
	hook := forge.StartPipeline(1, true)
	if event := f.parse(hook); event.Effect != scm.Republish || event.Ref.Key() != pr.Key() || f.Shown(1).State != "" {
		t.Fatalf("%+v", event)
	}
	f.want(f.publish(pr, check(1, scm.Failed)), scm.Failed)

	// Posting changes the pipeline, which sends another event. That must end it.
	sent := len(f.Requests())
	f.publish(pr, check(1, scm.Failed))
	for _, req := range f.Requests()[sent:] {
		if req.Method != http.MethodGet {
			t.Errorf("publishing again sends %s %s", req.Method, req.URL)
		}
	}
	hook.Body = []byte(strings.Replace(string(hook.Body), "merge_request_event", "external", 1))
	if effect := f.parse(hook).Effect; effect != scm.Ignore {
		t.Errorf("the pipeline that Certus made gives %s", effect)
	}
}

func TestGitLabNeverMakesAFailedPipelinePass(t *testing.T) {
	for name, pipeline := range map[string]gitlabtest.Pipeline{
		"invalid YAML":            {Status: "failed", YAMLErrors: strings.Repeat("jobs:build config should implement a script ", 20)},
		"merged results":          {Ref: "merge", Status: "failed", YAMLErrors: "no stages"},
		"over a quota":            {Ref: "head", Status: "failed"},
		"not yet the head's":      {Status: "failed", YAMLErrors: "no stages", Unlinked: true},
		"canceled before any job": {Status: "canceled"},
	} {
		t.Run(name, func(t *testing.T) {
			f, forge := onGitLab(t, nil)
			pr := f.open(scmtest.Proposal{})
			forge.Start(1, pipeline)
			f.want(f.publish(pr, check(1, scm.Queued), check(1, scm.Running), check(1, scm.Passed)), scm.Passed)
			if status, jobs := forge.HeadPipeline(1); status != pipeline.Status || !slices.Equal(jobs, []string{"certus/pipeline", "certus"}) {
				t.Errorf("the pipeline is %s, with the jobs %q", status, jobs)
			}
		})
	}
}

func TestGitLabPipelineThatOnlyCertusFailedCanPass(t *testing.T) {
	f, forge := onGitLab(t, nil)
	pr := f.open(scmtest.Proposal{})
	forge.StartPipeline(1, false)
	f.publish(pr, check(1, scm.Failed), check(2, scm.Held), check(3, scm.Queued), check(3, scm.Passed))
	forge.EndBuild(1)
	if status, jobs := forge.HeadPipeline(1); status != "success" {
		t.Errorf("the pipeline is %s, with the jobs %q", status, jobs)
	}
}

func TestGitLabNeverMakesASkippedPipelinePass(t *testing.T) {
	for name, pipeline := range map[string]gitlabtest.Pipeline{
		"skip ci":            {Status: "skipped"},
		"merged results":     {Ref: "merge", Status: "skipped"},
		"not yet the head's": {Status: "skipped", Unlinked: true},
		"only a manual job":  {Build: "manual"},
	} {
		t.Run(name, func(t *testing.T) {
			f, forge := onGitLab(t, nil)
			pr := f.open(scmtest.Proposal{})
			if effect := f.parse(forge.Start(1, pipeline)).Effect; effect != scm.Republish {
				t.Errorf("its event gives %s", effect)
			}
			// Where skipped pipelines may merge, Certus must still be able to stop one.
			for n, c := range []struct {
				state scm.State
				want  string
			}{{scm.Passed, "skipped"}, {scm.Failed, "failed"}, {scm.Held, "canceled"}, {scm.Passed, "skipped"}} {
				f.publish(pr, check(n, scm.Queued), check(n, scm.Running), check(n, c.state))
				if status, jobs := forge.HeadPipeline(1); status != c.want {
					t.Errorf("after %s the pipeline is %s, with the jobs %q", c.state, status, jobs)
				}
			}
			if pipeline.Build != "" {
				forge.EndBuild(1)
				if status, _ := forge.HeadPipeline(1); status != "success" {
					t.Errorf("once its job is played, the pipeline is %s", status)
				}
			}
		})
	}
}

func TestGitLabSkipBlocked(t *testing.T) {
	f, _ := onGitLab(t, func(o *gitlab.Options) { o.SkipBlocked = true })
	pr := f.open(scmtest.Proposal{})
	if state := f.publish(pr, check(1, scm.Running), check(1, scm.Blocked)).State; state != "skipped" {
		t.Errorf("BLOCKED is %s", state)
	}
	f.want(f.publish(pr, check(2, scm.Held)), scm.Held)
}

func TestGitLabHiddenForkGetsTheNote(t *testing.T) {
	f, forge := onGitLab(t, nil)
	forge.HideFork()
	pr := f.open(scmtest.Proposal{Fork: true})
	if shown := f.publish(pr, check(1, scm.Running), check(1, scm.Failed)); shown.State != "" || !strings.HasPrefix(shown.Summary, "run 1 is failed") {
		t.Errorf("%+v", shown)
	}
}

func TestGitLabLockedDiscussionStillGetsTheStatus(t *testing.T) {
	f, _ := onGitLab(t, nil)
	pr := f.open(scmtest.Proposal{})
	f.Inject(scmtest.Fault{Method: http.MethodPost, Path: "/notes", Status: http.StatusForbidden})
	if err := f.platform.Publish(t.Context(), pr, check(1, scm.Failed)); err == nil {
		t.Error("the refused note was not reported")
	}
	f.want(f.Shown(1), scm.Failed)
}

func TestGitLabTrustsOnlyDevelopersLabels(t *testing.T) {
	f, forge := onGitLab(t, nil)
	f.open(scmtest.Proposal{})
	forge.Label(1, scmtest.Reader, "by-reporter")
	if labels := f.read(forge.Label(1, scmtest.Writer, "refactor")).Labels; !slices.Equal(labels, []string{"refactor"}) {
		t.Errorf("the labels are %v", labels)
	}
}

func TestGitLabSigningToken(t *testing.T) {
	key := []byte(strings.Repeat("k", 32))
	f, _ := onGitLab(t, func(o *gitlab.Options) {
		o.WebhookSecret = scm.Secret("whsec_" + base64.StdEncoding.EncodeToString(key))
	})
	_, hook := f.Open(scmtest.Proposal{Branch: "feature"})
	for age, want := range map[time.Duration]error{0: nil, time.Hour: scm.ErrUnauthenticated} {
		at := fmt.Sprint(time.Now().Add(-age).Unix())
		signature := base64.StdEncoding.EncodeToString(scmtest.Sign(key, []byte("id."+at+"."+string(hook.Body))))
		header := scmtest.Header("X-Gitlab-Event", "Merge Request Hook", "Webhook-Id", "id", "Webhook-Timestamp", at, "Webhook-Signature", "v1,"+signature)
		if _, err := f.platform.Parse(header, hook.Body); !errors.Is(err, want) {
			t.Errorf("signed %s ago: %v", age, err)
		}
		if _, err := f.platform.Parse(header, append(hook.Body, ' ')); !errors.Is(err, scm.ErrUnauthenticated) {
			t.Errorf("an altered body: %v", err)
		}
	}
}

func TestARedirectDoesNotCarryTheTokenAway(t *testing.T) {
	f, _ := onGitLab(t, nil)
	pr := f.open(scmtest.Proposal{})
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
	defer elsewhere.Close()
	f.Inject(scmtest.Fault{Status: http.StatusFound, Header: http.Header{"Location": {elsewhere.URL}}})
	if _, err := f.platform.PullRequest(t.Context(), pr.Ref); err == nil {
		t.Error("no error")
	}
}

func TestBitbucketWithAnAPIToken(t *testing.T) {
	t.Parallel()
	forge := bitbuckettest.New(t)
	f, opts := newFixture(t, forge), forge.Options()
	opts.Email, opts.Token, opts.FailHeld, opts.PassBlocked = bitbuckettest.Email, bitbuckettest.APIToken, true, true
	var err error
	f.platform, err = bitbucket.New(opts)
	f.must(err)
	pr := f.open(scmtest.Proposal{})
	_, err = scm.Fetch(t.Context(), f.platform, pr, t.TempDir())
	f.must(err)
	held, blocked := f.publish(pr, check(1, scm.Held)), f.publish(pr, check(2, scm.Blocked))
	if held.State != "FAILED" || blocked.State != "SUCCESSFUL" || len(blocked.Comments) != 1 {
		t.Errorf("held is %+v, and blocked %+v", held, blocked)
	}

	event := f.parse(f.Comment(1, scmtest.Writer, `/certus waive big\_total it\'s urgent`))
	if event.Command.Obligation != "big_total" {
		t.Errorf("the editor's escapes remain: %+v", event.Command)
	}
	if can, err := f.platform.CanWrite(t.Context(), pr.Repository, event.Sender); can || err == nil || !strings.Contains(err.Error(), "bitbucket.writers") {
		t.Errorf("with no admin right and no list: %t, %v", can, err)
	}
	opts.Writers = []string{strings.Trim(bitbuckettest.UUID(scmtest.Writer), "{}")}
	listed, err := bitbucket.New(opts)
	f.must(err)
	for user, want := range map[scm.User]bool{event.Sender: true, pr.Author: false} {
		if can, err := listed.CanWrite(t.Context(), pr.Repository, user); can != want || err != nil {
			t.Errorf("%s can write: %t, %v", user.ID, can, err)
		}
	}
}

func TestAzureSuccessesThatAreNot(t *testing.T) {
	t.Parallel()
	forge := azuretest.New(t)
	f := newFixture(t, forge)
	pr := f.open(scmtest.Proposal{})
	f.Inject(scmtest.Fault{Times: 100, Header: http.Header{"Retry-After": {"120"}}})
	f.want(f.publish(pr, check(1, scm.Passed)), scm.Passed)
	sent := len(f.Requests())
	if wait, _ := scm.RetryAfter(f.platform.Publish(t.Context(), pr, check(2, scm.Queued))); wait < time.Minute || len(f.Requests()) != sent {
		t.Errorf("after Retry-After on a 200, the wait is %s, and %d more requests went out", wait, len(f.Requests())-sent)
	}

	opts := forge.Options()
	opts.Token = "expired"
	expired, err := azure.New(opts)
	f.must(err)
	if err := expired.Publish(t.Context(), pr, check(2, scm.Failed)); err == nil || !strings.Contains(err.Error(), "expired") {
		t.Errorf("the sign-in page gives %v", err)
	}
}

func TestBadOptionsAreRefused(t *testing.T) {
	for _, opts := range []gitlab.Options{
		{Token: "token"},
		{WebhookSecret: "secret"},
		{URL: "gitlab.example.com", Token: "token", WebhookSecret: "secret"},
		{URL: "https://me:hunter2@gitlab.example.com", Token: "token", WebhookSecret: "secret"},
	} {
		if _, err := gitlab.New(opts); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%+v gives %v", opts, err)
		}
	}
}
