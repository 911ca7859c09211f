package drive

import (
	"context"
	"testing"
	"time"

	"certus/engine/record"
	"certus/sandbox/machine"
)

// lateHits is a twin that has run so many nodes at each reading.
type lateHits struct {
	hits    []int
	reads   int
	serving bool
}

func (l *lateHits) ReadFiles(context.Context, []string) ([]machine.File, error) {
	l.reads++
	return []machine.File{{Path: "hits", Data: make([]byte, l.hits[l.reads-1])}}, nil
}

func (l *lateHits) Serving() bool                        { return l.serving }
func (l *lateHits) Patience(time.Duration) time.Duration { return 0 }

func TestCoverageIsReadUntilItHoldsStill(t *testing.T) {
	const nodes = 100
	endless := make([]int, maxCoveragePauses+1)
	for i := range endless {
		endless[i] = i
	}
	for name, twin := range map[string]*lateHits{
		"all ran at once": {hits: []int{nodes}, serving: true},
		"no service":      {hits: []int{1}},
		"all run late":    {hits: []int{1, 2, nodes}, serving: true},
		"some never run":  {hits: []int{1, 2, 2}, serving: true},
		"never still":     {hits: endless, serving: true},
	} {
		got, err := SettledCoverage(t.Context(), twin, nil, nodes, func(files map[string][]byte) record.Coverage {
			return record.Coverage{Ran: make([]int, len(files["hits"]))}
		})
		if err != nil || twin.reads != len(twin.hits) || len(got.Ran) != twin.hits[len(twin.hits)-1] {
			t.Errorf("%s: %d nodes after %d reads, %v", name, len(got.Ran), twin.reads, err)
		}
	}
}
