package report_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"certus/config"
	"certus/engine/record"
	"certus/sandbox/lifecycle"
	"certus/scm"
	"certus/scm/report"
)

var attempt = scm.Attempt{ID: "r1", URL: "https://certus.example.com/runs/r1"}

func shopRun() *record.Run {
	return &record.Run{
		Header: record.Header{Base: strings.Repeat("a", 40), Head: strings.Repeat("b", 40)},
		Change: record.Change{Files: []record.ChangedFile{{Path: "app.py", OldPath: "shop.py", Added: []record.Lines{{First: 10, Last: 12}}}}},
		Claims: []record.Claim{{ID: "discount", Source: record.Declared, Sentence: "Big orders cost less", Plan: []config.Step{{ID: "big"}}}},
	}
}

func total(outcome record.Outcome, value string) *record.Reading {
	return &record.Reading{Outcome: outcome, Measurements: []record.Measurement{
		{Name: "big.status", Value: json.RawMessage("201"), Holds: true},
		{Name: "big.json.total", Value: json.RawMessage(value), Expected: "180", Holds: outcome == record.Satisfied},
	}}
}

func node(line int) record.Node {
	return record.Node{Path: "app.py", Lines: record.Lines{First: line, Last: line}}
}

func wantInOrder(t *testing.T, text string, parts ...string) {
	t.Helper()
	rest := text
	for _, part := range parts {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Fatalf("%q is missing or out of order in:\n%s", part, text)
		}
	}
}

func TestAPassIsShort(t *testing.T) {
	run := shopRun()
	run.Add(record.Entry{Event: lifecycle.Event{Transition: &lifecycle.Transition{To: lifecycle.Forked}}})
	check := report.Verdict(attempt, run, record.Verdict{
		Status: record.Verified, Gate: record.Gate{Pass: true}, Headline: "1 obligation proved.",
		Isolation: new(lifecycle.Emulated), EvidenceRoot: new("sha256:abc"), Timings: record.Timings{TotalMS: 41_400},
		Obligations: []record.Judgement{{
			ID: "discounted", Claim: "discount", Status: record.ObligationDischarged, Grade: new(config.Grade("A")),
			Base: total(record.Refuted, "200"), Head: total(record.Satisfied, "180"),
		}},
	})
	want := strings.ReplaceAll(`**VERIFIED** · Reviewer's move: Review and merge.

1 obligation proved. [What this means](https://certus.example.com/manual/checks.md#verified)

#### Claim: Big orders cost less

| Obligation | Status | Before (BASE) | After (HEAD) |
|---|---|---|---|
| ~discounted~ | proved, grade A | fails: ~big.json.total~ is ~200~ | passes: ~big.json.total~ is ~180~ |

[Open the run](https://certus.example.com/runs/r1) · BASE ~aaaaaaa~, HEAD ~bbbbbbb~ · isolation: emulated · 41s

Evidence root: ~sha256:abc~`, "~", "`")
	if diff := cmp.Diff(want, check.Summary); diff != "" || !strings.Contains(check.Title, "emulated") || len(check.Annotations) > 0 {
		t.Errorf("%q, %v\n%s", check.Title, check.Annotations, diff)
	}
}

func TestOnlyARunThatStartedAGuestIsCalledEmulated(t *testing.T) {
	for tier, started := range map[string]bool{"image": false, "world": true} {
		run := shopRun()
		run.Add(record.Entry{Event: lifecycle.Event{Tier: &lifecycle.Tier{Name: tier, Building: true}}})
		check := report.Verdict(attempt, run, record.Verdict{Status: record.Blocked, Isolation: new(lifecycle.Emulated)})
		if strings.Contains(check.Title, "emulated") != started || strings.Contains(check.Summary, "emulated") != started {
			t.Errorf("stopped in its %s, the check is %q\n%s", tier, check.Title, check.Summary)
		}
	}
}

func TestTroubleComesFirstAndIsAnnotated(t *testing.T) {
	check := report.Verdict(attempt, shopRun(), record.Verdict{
		Status: record.Failed, Next: "Mend the code.",
		Obligations: []record.Judgement{
			{ID: "banner", Claim: "discount", Status: record.ObligationDeferred, Reason: "ships later"},
			{ID: "discounted", Claim: "discount", Status: record.ObligationFailed, Reason: "refuted", Path: "claim.yaml", Line: 7, Head: total(record.Refuted, "")},
		},
		Unexecuted: []record.Node{node(11), node(12)},
		Debt:       []record.Debt{{Feature: "discounts", Statement: "The cart shows it", Frontier: "browser"}},
		Rulings:    []record.Ruling{{Action: record.Defer, Obligation: "banner", By: "writer", Reason: "ships later"}},
		Findings: []record.Finding{
			{Rule: "conflict-marker", Level: record.Warning, Path: "app.py", Line: 3, Message: "A conflict marker"},
			{Rule: "twin-diff", Level: record.Notice, Message: "HEAD also writes to audit"},
		},
	})
	wantInOrder(t, check.Summary, "**FAILED** · Author's move: Mend the code.\n", "`big.json.total` is absent, expected `180`", "`banner`",
		"before and after the change", "audit", "Debt", "waiting for `browser`", "`defer banner` by `writer`", "`app.py:3`", "/certus rerun")
	var got []string
	for _, a := range check.Annotations {
		got = append(got, fmt.Sprintf("%s %s:%d-%d %t %s", a.Level, a.Path, a.Line, a.EndLine, a.Added, a.OldPath))
	}
	want := []string{"failure claim.yaml:7-7 false ", "warning app.py:3-3 false shop.py"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestUnexecutedLinesAreJoined(t *testing.T) {
	check := report.Verdict(attempt, shopRun(), record.Verdict{Status: record.Inconclusive, Unexecuted: []record.Node{node(11), node(12), node(20)}})
	wantInOrder(t, check.Summary, "`app.py:11-12`", "`app.py:20`")
	if a := check.Annotations; len(a) != 2 || a[0].Line != 11 || a[0].EndLine != 12 || !a[0].Added || a[1].Added {
		t.Errorf("the annotations are %+v", a)
	}
}

func TestRepeatsThatDisagreeAreCounted(t *testing.T) {
	run := shopRun()
	for i, outcome := range []record.Outcome{record.Satisfied, record.Refuted, record.Satisfied} {
		run.Add(record.Entry{Fork: &record.Fork{Claim: "discount", Repeat: i + 1}})
		run.Add(record.Entry{Scope: record.Scope{Trial: i + 1, Side: lifecycle.Head}, Reading: &record.Reading{Obligation: "discounted", Outcome: outcome}})
	}
	check := report.Verdict(attempt, run, record.Verdict{Status: record.Inconclusive, Obligations: []record.Judgement{
		{ID: "discounted", Claim: "discount", Status: record.ObligationInconclusive, Head: total(record.Satisfied, "180"), Path: "claim.yaml", Reason: "determinism 2/3"},
	}})
	wantInOrder(t, check.Summary, "| fails in 1, passes in 2 of 3 repeats |")
	wantInOrder(t, check.Annotations[0].Message, "differs from run to run (determinism 2/3)")
}

func TestGapsAndDraftsSayHowToProveIt(t *testing.T) {
	run := shopRun()
	run.Add(record.Entry{Oracle: &record.Oracle{Obligation: "mail", Refusal: &record.Refusal{Unproved: "mail is sent", Available: "a status", WouldProve: "a fixture"}}})
	check := report.Verdict(attempt, run, record.Verdict{
		Status:      record.Inconclusive,
		Obligations: []record.Judgement{{ID: "mail", Claim: "discount", Status: record.ObligationInconclusive}},
		Findings:    []record.Finding{{Rule: "drafted-claim", Message: "Commit it if it is right.\n\nclaim: Cheaper\nplan:\n  - id: big\n"}},
	})
	wantInOrder(t, check.Summary, "Could not prove: mail is sent.", "What would prove it: a fixture.",
		"Commit it if it is right. (`drafted-claim`)", ":\n\n    claim: Cheaper\n    plan:\n      - id: big\n")
}

func TestBlockedSaysWhoseMoveItIs(t *testing.T) {
	for _, c := range []struct {
		reason      lifecycle.Reason
		broke, want string
	}{
		{lifecycle.IsolationUnavailable, "", "Operator's move: Mend it."},
		{lifecycle.ServiceFailed, "", "Maintainer's move: Mend it."},
		{lifecycle.ServiceFailed, "BASE started and HEAD did not.", "Author's move: BASE started and HEAD did not. Mend it."},
		{lifecycle.SecretWithheld, "Forks get no secrets.", "Maintainer's move: Forks get no secrets. Mend it."},
	} {
		check := report.Verdict(attempt, shopRun(), record.Verdict{
			Status: record.Blocked, Next: "Mend it.", BrokeBoot: c.broke,
			Obligations: []record.Judgement{{ID: "discounted", Status: record.ObligationFailed, Path: "claim.yaml"}},
			Findings:    []record.Finding{{Rule: "secret", Path: "app.py", Line: 10, Message: "A key"}},
			BootFailure: &lifecycle.BootFailure{
				Side: lifecycle.Head, LastState: lifecycle.AppStarting, Attempted: lifecycle.Ready, Reason: c.reason, Line: 9,
				Processes: []lifecycle.Postmortem{{Name: "api", Line: 8, ExitCode: new(1), Stderr: "Traceback\r\n/close\r\n"}},
			},
		})
		wantInOrder(t, check.Summary, "**BLOCKED** · "+c.want+"\n", "`.certus/env.yaml:9`", "exited with code 1", "\n    /close\n", "A key", "no evidence root")
		if a := check.Annotations; len(a) != 2 || a[0].Path != config.EnvPath || a[0].Line != 9 || a[0].Level == scm.Failure {
			t.Errorf("the annotations are %+v", a)
		}
	}
}

func TestOnlyAProofOrAWaiverPasses(t *testing.T) {
	for _, status := range []record.Status{record.Failed, record.Inconclusive, record.Blocked, "", "LATER_ADDITION"} {
		if check := report.Verdict(attempt, shopRun(), record.Verdict{Status: status, Gate: record.Gate{Pass: true}}); check.State == scm.Passed {
			t.Errorf("%q passes", status)
		}
	}
}

func TestRunningShowsProgress(t *testing.T) {
	run := shopRun()
	run.Add(record.Entry{Event: lifecycle.Event{Tier: &lifecycle.Tier{Name: "world", Building: true}}})
	wantInOrder(t, report.Running(attempt, run).Summary, "Building the world", "Big orders cost less (waiting)", attempt.URL)
	for repeat := 1; repeat <= 2; repeat++ {
		run.Add(record.Entry{Fork: &record.Fork{Claim: "discount", Repeat: repeat}})
	}
	wantInOrder(t, report.Running(attempt, run).Summary, "Proving discount", "(repeat 2)")
}

func TestAnyVerdictFits(t *testing.T) {
	// Backticks triple in size when set as code.
	long := strings.Repeat("`", 3000)
	v := record.Verdict{Status: record.Failed, Headline: long, Next: long, EvidenceRoot: &long}
	for i := range report.MaxAnnotations + 1 {
		v.Findings = append(v.Findings, record.Finding{Rule: long, Path: long, Message: long})
		if i < 20 {
			v.Obligations = append(v.Obligations, record.Judgement{ID: long, Claim: fmt.Sprint(i / 2), Path: "a", Status: record.ObligationFailed, Reason: "!" + long})
			v.Debt = append(v.Debt, record.Debt{Feature: long, Statement: long, Reason: long})
			v.Unmeasured = append(v.Unmeasured, long)
		}
	}
	check := report.Verdict(attempt, shopRun(), v)
	wantInOrder(t, check.Summary, "The report stops here", attempt.URL)
	if len(check.Summary) > scm.MaxSummaryBytes || len(check.Annotations) != report.MaxAnnotations || check.Annotations[0].Level != scm.Failure {
		t.Errorf("%d bytes and %d annotations", len(check.Summary), len(check.Annotations))
	}
}
