package engine_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"certus/engine"
	"certus/engine/enginetest"
	"certus/engine/record"
)

// BenchmarkScaling proves a change at one size and at ten times that size, in
// real guests. A ratio of 10 or less is no worse than linear.
func BenchmarkScaling(b *testing.B) {
	for _, dimension := range []struct {
		name   string
		size   int
		change func(size int) scenario
	}{
		{"files", 2000, manyFiles},
		{"changed-lines", 2000, manyChangedLines},
		{"steps", 20, manySteps},
	} {
		b.Run(dimension.name, func(b *testing.B) {
			e := enginetest.Engine(b)
			scenario{env: python}.prove(b, e, record.Verified) // builds the world
			smallTime, smallBytes := cost(b, e, dimension.change(dimension.size))
			largeTime, largeBytes := cost(b, e, dimension.change(10*dimension.size))
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(smallTime, "s/1x")
			b.ReportMetric(largeTime/smallTime, "time-10x/1x")
			b.ReportMetric(smallBytes/(1<<20), "MiB/1x")
			b.ReportMetric(largeBytes/smallBytes, "bytes-10x/1x")
		})
	}
}

// cost is the time that a proof takes, and what the host's Go code allocates for it.
func cost(b *testing.B, e *engine.Engine, s scenario) (seconds, bytes float64) {
	req := s.request(b)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	r := expect(b, enginetest.Prove(b, e, req), record.Verified)
	runtime.ReadMemStats(&after)
	return float64(r.Verdict.Timings.TotalMS) / 1000, float64(after.TotalAlloc - before.TotalAlloc)
}

func manyFiles(n int) scenario {
	s := scenario{env: python, base: files{}}
	for i := range n {
		s.base[fmt.Sprintf("src/%d/%d.py", i/50, i)] = strings.Repeat(fmt.Sprintf("value = %d\n", i), 100)
	}
	return s
}

// manyChangedLines edits every other line of one program, all of which runs.
func manyChangedLines(n int) scenario {
	program := func(step int) string {
		var text strings.Builder
		for i := range n {
			fmt.Fprintf(&text, "kept = %d\ntotal = %d\n", i, i+step)
		}
		return text.String() + "print(total - kept, end='')\n"
	}
	return scenario{env: python, base: files{"count.py": program(0)}, head: files{"count.py": program(1)}, claim: `claim: The total runs ahead
plan: [{id: count, exec: {run: python3 count.py}}]
obligations: [{id: ahead, expect: [{observe: count.stdout, equals: "1"}]}]
`}
}

// manySteps gives each step an obligation of its own.
func manySteps(n int) scenario {
	var plan, obligations strings.Builder
	for i := range n {
		fmt.Fprintf(&plan, "  - {id: read%d, exec: {run: cat greeting.txt}}\n", i)
		fmt.Fprintf(&obligations, "  - {id: new%d, expect: [{observe: read%[1]d.stdout, equals: new}]}\n", i)
	}
	return scenario{env: python, claim: "claim: The greeting is new\nplan:\n" + plan.String() + "obligations:\n" + obligations.String()}
}
