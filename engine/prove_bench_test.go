package engine_test

import (
	"path/filepath"
	"testing"
	"time"

	"certus/engine"
	"certus/engine/enginetest"
	"certus/engine/record"
	"certus/sandbox/lifecycle"
)

// BenchmarkWarmProof proves each example twice. The first run builds a world in
// a trust domain of its own; its world and first HEAD twin are what ordinary CI
// does, one cold guest that boots, sets up and runs the plan once. The second
// run is a whole warm proof: both twins, three repeats.
func BenchmarkWarmProof(b *testing.B) {
	for _, example := range []string{"shop", "checkout"} {
		b.Run(example, func(b *testing.B) {
			e, dir := enginetest.Engine(b), enginetest.Example(b, example, filepath.Join(b.TempDir(), example))
			req := engine.Request{Dir: dir, Repository: dir, Head: "verified", PolicyDefaults: []byte("repeats: 1")}
			cold := coldTime(enginetest.Prove(b, e, req).Run)
			req.PolicyDefaults = nil
			v := enginetest.Prove(b, e, req).Verdict
			if v.Status != record.Verified {
				b.Fatal(v.Headline)
			}
			total, guest := float64(v.Timings.TotalMS)/1000, float64(v.Timings.GuestMS)/1000
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(total, "s/total")
			b.ReportMetric(total-guest, "s/overhead")
			b.ReportMetric(cold.Seconds(), "s/cold")
			b.ReportMetric(total/guest, "total/guest")
			b.ReportMetric(total/cold.Seconds(), "total/cold")
		})
	}
}

// coldTime leaves out what only Certus needs: warming caches, and forking.
func coldTime(run *record.Run) time.Duration {
	var began, warming, forked, driven int64
	for _, e := range run.Entries {
		switch {
		case e.Tier != nil && e.Tier.Name == "world" && e.Tier.Building:
			began = e.At
		case e.Process != nil && e.Process.Name == "warm" && warming == 0:
			warming = e.At
		case e.Side == lifecycle.Head && e.Transition != nil && e.Transition.To == lifecycle.Forked:
			forked = e.At
		case e.Side == lifecycle.Head && e.Transition != nil && e.Transition.To == lifecycle.Collecting:
			driven = e.At
		}
	}
	return time.Duration(warming-began+driven-forked) * time.Microsecond
}
