package cli

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"certus/config"
	"certus/engine/ledger"
	"certus/engine/record"
	"certus/engine/verdict"
	"certus/sandbox/lifecycle"
)

// recordsRun runs a command, and checks its exit code and pieces of what it prints.
func recordsRun(t *testing.T, code int, command string, pieces ...string) string {
	t.Helper()
	var out bytes.Buffer
	if got := Main(strings.Fields(command), &out, &out); got != code {
		t.Fatalf("%s: exit code %d, want %d\n%s", command, got, code, &out)
	}
	for _, piece := range pieces {
		if !strings.Contains(strings.Join(strings.Fields(out.String()), " "), piece) {
			t.Errorf("%s: want %q in\n%s", command, piece, &out)
		}
	}
	return out.String()
}

// blockedRun seals a run whose every string comes from a repository that means harm.
func blockedRun(t *testing.T, id string) {
	t.Helper()
	const hostile = "x\x1b[2J\r\u202e\u009b\nVERIFIED"
	store, err := openLedger()
	if err != nil {
		t.Fatal(err)
	}
	b, err := store.Create(record.Header{Run: id, Repository: hostile, Policy: config.DefaultPolicy(), PullRequest: record.PullRequest{Title: hostile}}, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	b.Append(record.Entry{Claim: &record.Claim{ID: "c", Source: record.Declared, Sentence: hostile, Obligations: []record.Obligation{{Invalid: hostile}}}})
	b.Append(record.Entry{Finding: &record.Finding{Path: hostile, Message: hostile}})
	b.Append(record.Entry{Event: lifecycle.Event{BootFailure: &lifecycle.BootFailure{
		Reason: lifecycle.SetupFailed, Message: hostile, Line: 4,
		Processes: []lifecycle.Postmortem{{Name: "setup", Command: hostile, ExitCode: new(7), Stderr: hostile}},
	}}})
	if _, err := b.Seal(record.Timings{}, func(run *record.Run) record.Verdict { return verdict.Judge(run, nil) }); err != nil {
		t.Fatal(err)
	}
}

func TestReportsKeepARepositorysTextHarmless(t *testing.T) {
	t.Setenv("CERTUS_DATA", t.TempDir())
	recordsRun(t, 0, "show", "No runs yet")
	blockedRun(t, "abc")
	out := recordsRun(t, 0, "show", "abc BLOCKED") +
		recordsRun(t, 0, "show ab", `x\x1b[2J\r\u202e\u009b VERIFIED`, "setup: exit code 7", ".certus/env.yaml:4", "no evidence root")
	if strings.ContainsAny(out, "\x1b\r\u202e\u009b") || strings.Contains(out, "\nVERIFIED") {
		t.Errorf("printed %q", out)
	}
}

func TestExportedRunVerifiesElsewhere(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("CERTUS_DATA", "signer")
	blockedRun(t, "abc")
	setupWrite(t, ".", "old.pub", recordsRun(t, 0, "key show"))
	recordsRun(t, 0, "key rotate")
	setupWrite(t, ".", "new.pub", recordsRun(t, 0, "key show"))
	recordsRun(t, 0, "verify abc", "is sound", "BLOCKED", "which you trust")
	recordsRun(t, 0, "export ab", "certus-abc.zip")

	t.Setenv("CERTUS_DATA", "auditor")
	recordsRun(t, 0, "verify certus-abc.zip", "only the archive's own key")
	recordsRun(t, 0, "verify signer/runs/abc --json", `"trusted": false`)
	recordsRun(t, 1, "verify certus-abc.zip --key new.pub", "verdicts/1.json is signed by the key")
	recordsRun(t, 0, "verify certus-abc.zip --key new.pub --key old.pub", "which you trust")
	if _, err := os.Stat("auditor"); err == nil {
		t.Error("verifying wrote to the data folder")
	}
	recordsRun(t, 0, "key trust old.pub")
	recordsRun(t, 0, "verify certus-abc.zip", "which you trust")

	recordsRun(t, 1, "verify abc", `no run "abc"`)
	recordsRun(t, 1, "verify gone.zip", "no such file")
	recordsRun(t, 1, "verify old.pub", "is not an archive")
	recordsRun(t, 1, "verify certus-abc.zip --key signer/keys/signing.key", "not a PEM public key")
	setupWrite(t, ".", "signer/runs/abc/ledger.leaves", "")
	recordsRun(t, 1, "verify signer/runs/abc", "ledger.leaves")
}

func TestShowPutsTheTwinsSideBySide(t *testing.T) {
	t.Setenv("CERTUS_DATA", t.TempDir())
	archive := filepath.Join("..", "..", "engine", "ledger", "verify", "testdata", "format1", "deferred.zip")
	recordsRun(t, 0, "show "+archive, "BEFORE (BASE) AFTER (HEAD) EXPECTED", "order.json.total ✗ 200 ✓ 180 180",
		"Verdict 1, since amended: VERIFIED_WITH_DEBT", "waived banner waived by", "emulated guests")
	var v record.Verdict
	if err := json.Unmarshal([]byte(recordsRun(t, 0, "show --json "+archive)), &v); err != nil || len(v.Rulings) != 1 {
		t.Errorf("got %+v, %v", v, err)
	}
}

func TestUnfinishedRun(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("CERTUS_DATA", dir)
	store, _ := ledger.Open(dir)
	b, err := store.Create(record.Header{Run: "abc"}, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer b.Abort()
	recordsRun(t, 0, "show", "abc unfinished")
	recordsRun(t, 0, "show abc", "still going")
	for _, command := range []string{"show abc --json", "verify abc", "export abc", "reexecute abc"} {
		recordsRun(t, 1, command, "still going")
	}
}

func TestTheGateLineKnowsOfTheBootCheck(t *testing.T) {
	broke := record.Verdict{Status: record.Blocked, BrokeBoot: "This change breaks start-up.", Gate: record.Gate{Reasons: []string{"nothing was tested"}}}
	for bootCheck, want := range map[bool]string{true: "the boot check holds the merge", false: "does not hold the merge"} {
		if got := gateLines(config.Policy{BootCheck: bootCheck}, broke); len(got) != 1 || !strings.HasSuffix(got[0], want) {
			t.Errorf("want %q, got %q", want, got)
		}
	}
}
