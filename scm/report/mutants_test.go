package report_test

import (
	"strings"
	"testing"

	"certus/engine/ledger"
	"certus/engine/replay/replaytest"
	"certus/scm/report"
)

func TestALineHasOneSurvivor(t *testing.T) {
	folder, err := ledger.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	stored := replaytest.WithMutants(t, folder)
	check := report.Verdict(attempt, stored.Run, stored.Latest())
	wantInOrder(t, check.Summary, "Would the tests notice a mistake?", "Only a sample ran", "`app.py:2`: With `>=` in place of `>`, every test still passes.", "hangs")
	var survivors []string
	for _, a := range check.Annotations {
		if a.Title == "Surviving mutant" && a.Line == 2 {
			survivors = append(survivors, a.Message)
		}
	}
	if got := strings.Join(survivors, "\n"); got != "With `>=` in place of `>`, every test still passes. (mutant-2)" {
		t.Errorf("line 2 has %q", got)
	}
}

func TestALongWitnessKeepsItsLastAnswerAsCode(t *testing.T) {
	folder, err := ledger.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	stored := replaytest.WithMutants(t, folder)
	v, long := stored.Latest(), strings.Repeat("x", 160)
	v.Mutants.Mutants[0].Message += " Yet `f(" + long + long + ")` gives `" + long + "`, and would then give `<b>@all [a](b)`."
	wantInOrder(t, report.Verdict(attempt, stored.Run, v).Summary, "and would then give `<b>@all [a](b)`.")
}
