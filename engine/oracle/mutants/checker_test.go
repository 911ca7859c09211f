package mutants

import (
	"testing"

	"certus/engine/lang/mutation"
	"certus/engine/record"
	"certus/sandbox/lifecycle"
)

func TestAStartThatTimesOutIsTriedAgain(t *testing.T) {
	cold := Experiment{Switch: record.Switch{Mutant: 1, Cold: true}}
	stalled := &record.Trial{Number: 1, Head: record.Twin{BootFailure: &lifecycle.BootFailure{Reason: lifecycle.ReadinessTimeout}}}
	cameUp := &record.Trial{Number: 2, Head: record.Twin{Trace: &record.Blob{}, Steps: map[string]record.Entry{"step": {Observation: &record.Observation{}}}}}
	c := &checker{trials: map[record.Switch]*record.Trial{cold.Switch: stalled}, traces: map[int]mutation.Trace{2: mutation.ParseTrace(nil)}}

	first := c.attempt(cold)
	if first.how != record.ByHang || first.next == nil {
		t.Fatalf("after one timeout: %+v", first)
	}
	for again, want := range map[*record.Trial]record.Fate{stalled: record.MutantCaught, cameUp: record.MutantUnreached} {
		c.trials[first.next.Switch] = again
		if a := c.attempt(cold); a.fate != want || a.next != nil || len(a.trials) != 2 {
			t.Errorf("got %+v, want %s", a, want)
		}
	}
}
