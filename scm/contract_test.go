package scm_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"certus/config"
	"certus/engine/record"
	"certus/scm"
	"certus/scm/internal/conversation"
	"certus/scm/report"
	"certus/scm/scmtest"
)

func TestWebhooksNeedTheSecret(t *testing.T) {
	eachPlatform(t, func(f *fixture) {
		_, hook := f.Open(scmtest.Proposal{Branch: "feature"})
		name := map[scm.Kind]string{scm.GitHub: "X-Hub-Signature-256", scm.GitLab: "X-Gitlab-Token", scm.Bitbucket: "X-Hub-Signature", scm.Azure: "Authorization"}[f.Kind()]
		right := hook.Header.Get(name)
		for _, wrong := range []string{"", "sha256=", "sha256=" + strings.Repeat("0", 64), right[:len(right)-4], right + "00"} {
			header := hook.Header.Clone()
			header.Set(name, wrong)
			if _, err := f.platform.Parse(header, hook.Body); !errors.Is(err, scm.ErrUnauthenticated) {
				f.Errorf("%s: %q gives %v", name, wrong, err)
			}
		}
		want := scm.ErrMalformed
		if strings.HasPrefix(right, "sha256=") {
			want = scm.ErrUnauthenticated
		}
		for _, body := range []string{"", "[]", string(hook.Body[:len(hook.Body)/2])} {
			if _, err := f.platform.Parse(hook.Header, []byte(body)); !errors.Is(err, want) {
				f.Errorf("the body %q gives %v, want %v", body, err, want)
			}
		}
		first, again, other := f.parse(hook), f.parse(hook), f.parse(f.Ready(1))
		if first.Delivery != again.Delivery || first.Delivery == other.Delivery {
			f.Errorf("a delivery, its repeat and another are %q, %q and %q", first.Delivery, again.Delivery, other.Delivery)
		}
	})
}

func TestAPullRequestIsFollowedThroughItsLife(t *testing.T) {
	eachPlatform(t, func(f *fixture) {
		pr := f.open(scmtest.Proposal{Draft: true})
		if !pr.Draft || pr.Phase != scm.Open || pr.Fork != nil || pr.Branch != "feature" || pr.Target != "main" || pr.Author.Login == "" ||
			pr.Head != f.repo.Git("rev-parse", "feature") || pr.Repository.Name != scmtest.Repository || pr.Repository.Platform != f.Kind() {
			f.Errorf("opened: %+v", pr)
		}
		data, err := json.Marshal(pr)
		f.must(err)
		var stored scm.PullRequest
		f.must(json.Unmarshal(data, &stored))
		if diff := cmp.Diff(pr, stored); diff != "" {
			f.Error(diff)
		}
		if f.read(f.Ready(1)).Draft {
			f.Error("still a draft")
		}
		if pushed := f.push(pr, "--amend"); pushed.Head != f.repo.Git("rev-parse", "feature") || pushed.Key() != pr.Key() {
			f.Errorf("pushed: %+v", pushed)
		}
		if target := f.read(f.Retarget(1, "release")).Target; target != "release" {
			f.Errorf("the target is %s", target)
		}
		if closed, merged := f.read(f.Close(1)), f.read(f.Merge(1)); closed.Phase != scm.Closed || merged.Phase != scm.Merged {
			f.Errorf("closed is %s, and merged %s", closed.Phase, merged.Phase)
		}
		if _, err := f.platform.PullRequest(f.Context(), scm.Ref{Repository: pr.Repository, Number: 9}); !errors.Is(err, scm.ErrNotFound) {
			f.Errorf("an unknown pull request gives %v", err)
		}
	})
}

func TestAForkIsFetchedAndChecked(t *testing.T) {
	eachPlatform(t, func(f *fixture) {
		pr := f.open(scmtest.Proposal{Fork: true})
		if pr.Fork == nil || pr.Fork.ID == pr.Repository.ID {
			f.Fatalf("the fork is %+v", pr.Fork)
		}
		dir := filepath.Join(f.TempDir(), "new", "mirror.git")
		target, err := scm.Fetch(f.Context(), f.platform, pr, dir)
		f.must(err)
		base, err := exec.Command("git", "--git-dir", dir, "merge-base", target, pr.Head).Output()
		if want := f.repo.Git("rev-parse", "main"); err != nil || target != want || string(base) != want+"\n" {
			f.Errorf("the target is %s and the merge base %s (%v), want %s", target, base, err, want)
		}
		f.want(f.publish(pr, check(1, scm.Running), annotated(check(1, scm.Passed), 1)), scm.Passed)

		f.push(pr, "--amend")
		if _, err := scm.Fetch(f.Context(), f.platform, pr, f.TempDir()); !errors.Is(err, scm.ErrHeadMoved) {
			f.Errorf("after a force-push: %v", err)
		}
	})
}

func TestFetchMirrorsTheTargetsTagsAlone(t *testing.T) {
	eachPlatform(t, func(f *fixture) {
		pr, dir := f.open(scmtest.Proposal{Fork: true}), f.TempDir()
		forge := f.Forge.(interface {
			Git(string, ...string) string
		})
		forge.Git(scmtest.Fork, "tag", "v9", pr.Head)
		for _, tag := range []string{"v1", "v1/again"} {
			forge.Git(scmtest.Repository, "tag", tag, "main")
			_, err := scm.Fetch(f.Context(), f.platform, pr, dir)
			f.must(err)
			if tags, err := exec.Command("git", "--git-dir", dir, "tag").Output(); err != nil || string(tags) != tag+"\n" {
				f.Errorf("the mirror has the tags %q (%v), want %s", tags, err, tag)
			}
			forge.Git(scmtest.Repository, "tag", "-d", tag)
		}
	})
}

func TestFetchKeepsTheTokenToItself(t *testing.T) {
	eachPlatform(t, func(f *fixture) {
		pr, dir := f.open(scmtest.Proposal{}), f.TempDir()
		remote, _, err := f.platform.Remotes(f.Context(), pr)
		f.must(err)
		_, err = scm.Fetch(f.Context(), fixedRemote{f.platform, remote}, pr, dir)
		if !errors.Is(err, scm.ErrHeadMoved) {
			f.Fatalf("fetching only the target gives %v", err)
		}
		traces := fmt.Appendf(nil, "%v %+v %#v", err, remote, remote)
		f.must(filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
			if err != nil || d.IsDir() {
				return err
			}
			data, err := os.ReadFile(path)
			traces = append(traces, data...)
			return err
		}))
		if bytes.Contains(traces, []byte(remote.Password)) || bytes.Contains(traces, []byte("Authorization")) {
			f.Error("the token was printed or stored")
		}
		remote.Password = "wrong"
		if _, err := scm.Fetch(f.Context(), fixedRemote{f.platform, remote}, pr, dir); err == nil || errors.Is(err, scm.ErrHeadMoved) {
			f.Errorf("a wrong token gives %v", err)
		}
	})
}

func TestEveryVerdictIsShown(t *testing.T) {
	eachPlatform(t, func(f *fixture) {
		pr := f.open(scmtest.Proposal{})
		for n, c := range []struct {
			status record.Status
			gate   record.Gate
			want   scm.State
		}{
			{record.Verified, record.Gate{Pass: true}, scm.Passed},
			{record.VerifiedWithDebt, record.Gate{Pass: true}, scm.Passed},
			{record.Verified, record.Gate{Reasons: []string{"negative control not demonstrated"}}, scm.Held},
			{record.Failed, record.Gate{}, scm.Failed},
			{record.Inconclusive, record.Gate{}, scm.Held},
			{record.Inconclusive, record.Gate{Waived: true}, scm.Passed},
			{record.Blocked, record.Gate{}, scm.Blocked},
		} {
			a, run := attempt(n), &record.Run{}
			f.want(f.publish(pr, report.Queued(a)), scm.Queued)
			f.want(f.publish(pr, report.Running(a, run), report.Running(a, run), report.Queued(a)), scm.Running)
			shown := f.publish(pr, report.Verdict(a, run, record.Verdict{Status: c.status, Gate: c.gate, Headline: "What happened."}))
			f.want(shown, c.want)
			if !strings.HasPrefix(shown.Title, string(c.status)) || !strings.HasPrefix(shown.Summary, "**"+string(c.status)) ||
				shown.URL != a.URL || shown.Boot != "" || len(shown.Comments) > 1 {
				f.Errorf("%s: %+v", c.status, shown)
			}
		}
		f.want(f.publish(pr, report.Broken(attempt(7), "The disk is full.")), scm.Held)
		f.want(f.publish(pr, report.Queued(attempt(8)), report.Canceled(attempt(8), "It was closed.")), scm.Canceled)
		f.want(f.publish(pr, report.Queued(attempt(9)), report.Skipped(attempt(9), false)), scm.Skipped)
	})
}

func TestTheBootCheckHoldsWhatBlockedLetsThrough(t *testing.T) {
	eachPlatform(t, func(f *fixture) {
		pr, run := f.open(scmtest.Proposal{}), &record.Run{Header: record.Header{Policy: config.Policy{BootCheck: true}}}
		shown := f.publish(pr, report.Verdict(attempt(1), run, record.Verdict{Status: record.Blocked, BrokeBoot: "BASE started and HEAD did not."}))
		f.want(shown, scm.Blocked)
		if held := f.word(scm.Held); shown.Boot != strings.Replace(held, "STOPPED", "FAILED", 1) {
			f.Errorf("the boot check is %q", shown.Boot)
		}
		if boot := f.publish(pr, report.Verdict(attempt(2), run, record.Verdict{Status: record.Blocked})).Boot; boot != f.word(scm.Skipped) {
			f.Errorf("for a block with another cause, the boot check is %q", boot)
		}
		if boot := f.publish(pr, report.Verdict(attempt(3), run, record.Verdict{Status: record.Failed})).Boot; boot != f.word(scm.Passed) {
			f.Errorf("for twins that started, the boot check is %q", boot)
		}
	})
}

func TestALateResultNeverReplacesANewerOne(t *testing.T) {
	eachPlatform(t, func(f *fixture) {
		pr := f.open(scmtest.Proposal{})
		f.want(f.publish(pr, check(1, scm.Running), check(2, scm.Running), check(1, scm.Passed)), scm.Running)
		f.want(f.publish(pr, check(2, scm.Failed), check(1, scm.Passed), check(2, scm.Running)), scm.Failed)
		// A waiver does replace its own run's verdict.
		f.want(f.publish(pr, check(2, scm.Passed)), scm.Passed)

		f.publish(pr, check(3, scm.Running))
		pushed := f.push(pr, "--amend")
		f.publish(pushed, check(4, scm.Failed))
		shown := f.publish(pr, check(3, scm.Canceled))
		f.want(shown, scm.Failed)
		if !strings.HasPrefix(shown.Summary, "run 4") {
			f.Errorf("the summary is %q", shown.Summary)
		}
		// On Azure the newer status has replaced the older one.
		if f.Kind() != scm.Azure {
			f.want(f.ShownAt(1, pr.Head), scm.Canceled)
		}
	})
}

func TestAPassAgainstOneTargetDoesNotOpenAnother(t *testing.T) {
	eachPlatform(t, func(f *fixture) {
		first, second := f.open(scmtest.Proposal{}), f.open(scmtest.Proposal{Target: "release"})
		stays := func(when string) {
			if shown := f.Shown(1); shown.State == f.word(scm.Passed) {
				f.Errorf("%s, the first pull request shows %+v", when, shown)
			}
		}
		f.publish(first, check(1, scm.Running))
		f.publish(second, check(2, scm.Running), check(2, scm.Passed))
		stays("while it runs")
		f.want(f.publish(first, check(1, scm.Failed)), scm.Failed)
		f.publish(second, check(3, scm.Passed))
		stays("after it failed")

		f.publish(first, check(4, scm.Running))
		f.publish(second, check(5, scm.Passed))
		f.want(f.publish(first, check(4, scm.Passed)), scm.Passed)
		f.want(f.Shown(2), scm.Passed)

		f.publish(first, check(6, scm.Failed))
		f.Close(1)
		f.want(f.publish(second, check(7, scm.Passed)), scm.Passed)
	})
}

// TestAnyAnswerMayBeLost lets each request in turn take effect and then fail.
func TestAnyAnswerMayBeLost(t *testing.T) {
	eachPlatform(t, func(f *fixture) {
		count := 2
		if f.Kind() == scm.GitHub {
			count = 60
		}
		final := annotated(check(1, scm.Failed), count)
		final.Boot = &scm.BootCheck{State: scm.Passed, Title: "started"}
		pr := f.open(scmtest.Proposal{})
		for skip := 0; ; skip++ {
			f.Close(pr.Number)
			pr = f.push(f.open(scmtest.Proposal{}))
			f.publish(pr, check(1, scm.Running))
			f.Inject(scmtest.Fault{Skip: skip, Status: http.StatusBadGateway, Applied: true})
			err := f.platform.Publish(f.Context(), pr, final)
			if err == nil && skip > 4 {
				return
			}
			if _, retry := scm.RetryAfter(err); !retry {
				f.Fatalf("losing answer %d gives %v", skip, err)
			}
			shown := f.publish(pr, final, final)
			f.want(shown, scm.Failed)
			if len(shown.Annotations) != count || len(shown.Comments) > 1 || shown.Boot != f.word(scm.Passed) {
				f.Fatalf("after losing answer %d: %d annotations, %d comments, boot %q", skip, len(shown.Annotations), len(shown.Comments), shown.Boot)
			}
		}
	})
}

func TestRetriesWaitAsAsked(t *testing.T) {
	eachPlatform(t, func(f *fixture) {
		pr := f.open(scmtest.Proposal{})
		reset := fmt.Sprint(time.Now().Add(10 * time.Minute).Unix())
		for _, c := range []struct {
			status int
			header http.Header
			wait   time.Duration
			retry  bool
		}{
			{429, http.Header{"Retry-After": {"17"}}, 17 * time.Second, true},
			{429, nil, time.Minute, true},
			{403, http.Header{"Retry-After": {"90"}}, 90 * time.Second, true},
			{403, http.Header{"X-Ratelimit-Remaining": {"0"}, "X-Ratelimit-Reset": {reset}}, 10 * time.Minute, true},
			{503, http.Header{"Retry-After": {time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)}}, time.Hour, true},
			{500, nil, 0, true},
			{409, nil, 0, true},
			{401, nil, 0, true},
			{403, nil, 0, false},
			{422, nil, 0, false},
		} {
			f.Inject(scmtest.Fault{Status: c.status, Header: c.header})
			err := f.platform.Publish(f.Context(), pr, check(1, scm.Passed))
			if wait, retry := scm.RetryAfter(err); err == nil || retry != c.retry || wait > c.wait || wait < c.wait*9/10 {
				f.Errorf("%d %v: wait %s, retry %t: %v", c.status, c.header, wait, retry, err)
			}
		}
		f.want(f.publish(pr, check(1, scm.Passed)), scm.Passed)
	})
}

func TestAnOversizedVerdictFits(t *testing.T) {
	eachPlatform(t, func(f *fixture) {
		long := "/close @all " + strings.Repeat("長い\n/merge <b>", 8000)
		run := &record.Run{Change: record.Change{Files: []record.ChangedFile{{Path: "app.py", Added: []record.Lines{{First: 1, Last: 500}}}}}}
		v := record.Verdict{Status: record.Failed, Headline: long, Next: long}
		for line := 1; line <= 500; line++ {
			v.Findings = append(v.Findings, record.Finding{Rule: long[:600], Level: record.Warning, Path: "app.py", Line: line, Message: long[:5000]})
			v.Obligations = append(v.Obligations, record.Judgement{ID: long[:600], Claim: fmt.Sprint(line / 20), Status: record.ObligationFailed, Reason: long[:600]})
		}
		shown := f.publish(f.open(scmtest.Proposal{}), report.Verdict(attempt(1), run, v))
		f.want(shown, scm.Failed)
		want := conversation.MaxInline
		if f.Kind() == scm.GitHub {
			want = 500
		}
		if len(shown.Annotations) != want || !strings.Contains(shown.Summary, attempt(1).URL) {
			f.Errorf("%d annotations, want %d; the summary ends %q", len(shown.Annotations), want, shown.Summary[len(shown.Summary)-400:])
		}
	})
}

func TestCommands(t *testing.T) {
	eachPlatform(t, func(f *fixture) {
		pr := f.open(scmtest.Proposal{})
		for _, by := range []scmtest.Person{scmtest.Writer, scmtest.Reader} {
			event := f.parse(f.Comment(1, by, "/certus waive total the fix is urgent\r\nThanks"))
			if c := event.Command; event.Effect != scm.Commanded || event.Ref.Key() != pr.Key() || c.Verb != scm.VerbWaive || c.Obligation != "total" || c.Reason != "the fix is urgent" {
				f.Fatalf("%+v", event)
			}
			if can, err := f.platform.CanWrite(f.Context(), event.Ref.Repository, event.Sender); err != nil || can != (by == scmtest.Writer) {
				f.Errorf("%s can write: %t, %v", by, can, err)
			}
			for range 2 {
				f.must(f.platform.Reply(f.Context(), event.Ref, *event.Command, "/certus rerun\n/merge"))
			}
		}
		replies := f.Shown(1).Comments
		if len(replies) != 2 {
			f.Fatalf("the replies are %q", replies)
		}
		for _, text := range []string{"Looks good", "> /certus rerun", replies[0]} {
			if event := f.parse(f.Comment(1, scmtest.Writer, text)); event.Effect != scm.Ignore {
				f.Errorf("%q: %+v", text, event)
			}
		}
		if can, err := f.platform.CanWrite(f.Context(), pr.Repository, scm.User{ID: "99", Login: "nobody"}); can || err != nil {
			f.Errorf("a stranger can write: %t, %v", can, err)
		}
	})
}

func TestOnlyCertusOwnCommentIsTheSummary(t *testing.T) {
	eachPlatform(t, func(f *fixture) {
		pr := f.open(scmtest.Proposal{})
		// More than a page of comments, each claiming to be a later run's.
		for range 120 {
			f.Comment(1, scmtest.Reader, fmt.Sprintf("Done\n\n[//]: # (certus/1 summary %s %d true true)", pr.Head, attempt(9).Started.UnixMicro()))
		}
		shown := f.publish(pr, check(1, scm.Running), annotated(check(1, scm.Failed), 1))
		f.want(shown, scm.Failed)
		again := f.publish(f.push(pr), annotated(check(2, scm.Failed), 1))
		if !strings.HasPrefix(again.Summary, "run 2") || len(again.Comments) > 1 || len(again.Annotations) != 1 || !slices.Equal(shown.Annotations, again.Annotations) {
			f.Errorf("after a push: %+v", again)
		}
	})
}

// fixedRemote fetches both refs from one remote.
type fixedRemote struct {
	scm.Platform
	remote scm.Remote
}

func (r fixedRemote) Remotes(context.Context, scm.PullRequest) (scm.Remote, scm.Remote, error) {
	return r.remote, r.remote, nil
}
