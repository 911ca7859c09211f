package generic

import (
	"errors"
	"maps"
	"strings"
	"testing"

	"certus/engine/lang/result"
	"certus/engine/record"
)

const tapReport = `TAP version 14
# Subtest: sums
    # Subtest: adds
        ok 1 - should be equal
        1..1
    ok 1 - adds
    # Subtest: subtracts
    not ok 2 - subtracts
      ---
      message: |
        ok 9 - quoted
        ...
      ...
    1..2
not ok 1 - sums # time=3ms
# before hook
not ok 2 - links to #todos
ok 3 - later # SKIP no database
not ok 4 - planned # TODO
1..4
TAP version 13
# fines
ok 1 should be equal
not ok 2 should be equal
# loans
ok 3 should be equal
1..3
`

func TestTAPIsReadLikeJUnitXML(t *testing.T) {
	r := result.New(result.ByExperiment)
	if err := (JUnit{}).Parse(r, tapReport, record.SuiteSelection{}); err != nil {
		t.Fatal(err)
	}
	got := map[string]result.Outcome{}
	for _, c := range r.Cases {
		got[c.Name] = c.Outcome
	}
	want := map[string]result.Outcome{
		"sums.adds": result.Passed, "sums.subtracts": result.Failed, "sums": result.Failed,
		"links to #todos": result.Failed, "fines": result.Failed, "loans": result.Passed, "later": result.Skipped, "planned": result.Skipped,
	}
	if !maps.Equal(got, want) || !strings.Contains(r.Cases[1].Message, "quoted") {
		t.Errorf("got %+v", r.Cases)
	}
}

func TestTAPThatStopsEarlyIsUnfinished(t *testing.T) {
	for _, end := range []string{"", "1..5", "Bail out!\n1..4"} {
		err := JUnit{}.Parse(result.New(result.ByExperiment), strings.Replace(tapReport, "1..4", end, 1), record.SuiteSelection{})
		if !errors.Is(err, result.ErrUnfinished) {
			t.Errorf("ending with %q gives %v", end, err)
		}
	}
}
