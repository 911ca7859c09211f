package drive

import (
	"context"
	"time"

	"certus/engine/record"
	"certus/sandbox/machine"
)

// A server may go on working after it has replied. Coverage is final once it has
// held still for one pause, which is multiplied under emulation.
const (
	coveragePause     = 100 * time.Millisecond
	maxCoveragePauses = 20
)

// Collector is a twin whose plan has ended.
type Collector interface {
	ReadFiles(ctx context.Context, globs []string) ([]machine.File, error)
	Serving() bool
	Patience(time.Duration) time.Duration
}

// SettledCoverage reads the files that globs match until all of a change's nodes
// have run, or no more are running.
func SettledCoverage(ctx context.Context, from Collector, globs []string, nodes int, read func(files map[string][]byte) record.Coverage) (record.Coverage, error) {
	var last record.Coverage
	for pauses := 0; ; pauses++ {
		files, err := from.ReadFiles(ctx, globs)
		if err != nil {
			return last, err
		}
		contents := map[string][]byte{}
		for _, f := range files {
			contents[f.Path] = f.Data
		}
		now := read(contents)
		still := pauses > 0 && len(now.Ran) == len(last.Ran)
		if still || len(now.Ran) == nodes || pauses == maxCoveragePauses || !from.Serving() {
			return now, nil
		}
		last = now
		select {
		case <-ctx.Done():
			return last, nil
		case <-time.After(from.Patience(coveragePause)):
		}
	}
}
