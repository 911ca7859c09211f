package oracle_test

import (
	"path/filepath"
	"testing"

	"certus/engine"
	"certus/engine/enginetest"
	"certus/engine/record"
)

// BenchmarkCageOverhead reports what the cage and the challenger add to the demo's
// warm run. Both times come from one run's ledger.
func BenchmarkCageOverhead(b *testing.B) {
	const mostPercent = 5
	e := enginetest.Engine(b)
	request := engine.Request{Dir: enginetest.Example(b, "shop", filepath.Join(b.TempDir(), "shop")), Head: "verified"}
	enginetest.Prove(b, e, request)
	var assessing, total int64
	for b.Loop() {
		result := enginetest.Prove(b, e, request)
		if result.Verdict.Status != record.Verified {
			b.Fatal(result.Verdict.Headline)
		}
		entries := result.Run.Entries
		assessing, total = assessing+timeAssessing(entries), total+entries[len(entries)-1].At
	}
	added := 100 * float64(assessing) / float64(total-assessing)
	if b.ReportMetric(added, "%added"); added > mostPercent {
		b.Errorf("they added %.1f%%, and may add %d%%", added, mostPercent)
	}
}

// timeAssessing sums, in microseconds, each span from a trial's last evidence to
// the last reading that follows it. That includes synthesis and the gate, and
// leaves out the trials between one claim's readings and the next's.
func timeAssessing(entries []record.Entry) (sum int64) {
	var since int64
	for _, e := range entries {
		switch {
		case e.Observation != nil, e.Coverage != nil:
			since = e.At
		case e.Reading != nil:
			sum, since = sum+e.At-since, e.At
		}
	}
	return sum
}
