package engine_test

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"certus/engine"
	"certus/engine/enginetest"
	"certus/engine/record"
	"certus/sandbox/sandboxtest"
	"certus/sandbox/snapshot"
)

var (
	samples      = flag.Int("samples", 5, "how many times a benchmark of whole proofs measures each figure")
	repositories = flag.String("repositories", "", "a folder of git repositories, each with NAME.yaml beside it as its env.yaml")
)

// figures holds a benchmark's samples, in seconds.
type figures map[string][]float64

func (f figures) add(name string, seconds float64) { f[name] = append(f[name], seconds) }

func (f figures) median(name string) float64 {
	return slices.Sorted(slices.Values(f[name]))[len(f[name])/2]
}

// compare reports the medians of ordinary CI, and of a warm proof under each choice of guards.
// The first choice takes turns with CI, and knows nothing that a later one learns.
func compare(b *testing.B, req engine.Request, names ...string) {
	e, f := enginetest.Engine(b), figures{}
	if err := os.RemoveAll(filepath.Join(sandboxtest.Cache(b), string(snapshot.Suites))); err != nil {
		b.Fatal(err)
	}
	for _, name := range names {
		prove := func(policy string) *engine.Result {
			req.PolicyDefaults = []byte(enginetest.NoMutants + enginetest.NoSearch + policy + "guards: " + name)
			return expect(b, enginetest.Prove(b, e, req), record.Verified)
		}
		prove("repeats: 1\n") // to build the world, and to time and map the suite
		for range *samples {
			if name == names[0] {
				cold := must(e.Cold(b.Context(), req))
				f.add("cold", cold.Wall.Seconds())
				f.add("cold-cpu", cold.CPU.Seconds())
				f.add("bare", cold.Steps.Seconds())
				b.Log(cold)
			}
			r := prove("")
			f.add(name, float64(r.Verdict.Timings.TotalMS)/1000)
			f.add(name+"-cpu", float64(r.Verdict.Timings.CPUMS)/1000)
			f.add(name+"-own", ownSeconds(r.Run))
			b.Log(name, r.Verdict.Timings, ownSeconds(r.Run), r.Verdict.Guards, costs(r.Run))
		}
	}
	b.ReportMetric(0, "ns/op")
	for name := range f {
		b.ReportMetric(f.median(name), "s/"+name)
	}
	for _, name := range names {
		b.ReportMetric(f.median(name)/f.median("cold"), name+"/cold")
		b.ReportMetric(f.median(name)/f.median("bare"), name+"/bare")
		b.ReportMetric(f.median(name+"-own")/f.median("cold"), name+"-own/cold")
		b.ReportMetric(f.median(name+"-cpu")/f.median("cold-cpu"), name+"/cold-cpu")
	}
}

// ownSeconds is how long a run took to finish the repeats of its first claim. No choice of guards can shorten that.
func ownSeconds(run *record.Run) float64 {
	var ended int64
	for _, e := range run.Entries {
		if e.Observation != nil && run.Trials[e.Trial-1].Claim == run.Claims[0].ID {
			ended = e.At
		}
	}
	return float64(ended) / 1e6
}

// costs sums the milliseconds that a run's twins spent in the steps of each claim.
func costs(run *record.Run) map[string]int64 {
	ms := map[string]int64{}
	for _, e := range run.Entries {
		if e.Observation != nil {
			ms[run.Trials[e.Trial-1].Claim] += e.Observation.TookMS
		}
	}
	return ms
}

// BenchmarkWarmProof proves each example with both twins and three repeats.
func BenchmarkWarmProof(b *testing.B) {
	for _, example := range []string{"shop", "checkout"} {
		b.Run(example, func(b *testing.B) {
			dir := enginetest.Example(b, example, filepath.Join(b.TempDir(), example))
			compare(b, engine.Request{Dir: dir, Target: "main", Head: "verified"}, "all")
		})
	}
}

// BenchmarkRealSuite proves the last commit of each of the repositories.
func BenchmarkRealSuite(b *testing.B) {
	eachRepository(b, func(name string, req engine.Request) {
		b.Run(name, func(b *testing.B) {
			compare(b, req, "all", "affected")
		})
	})
}

func eachRepository(t testing.TB, do func(name string, req engine.Request)) {
	if *repositories == "" {
		t.Skip("needs -repositories")
	}
	for _, env := range must(filepath.Glob(filepath.Join(*repositories, "*.yaml"))) {
		dir := strings.TrimSuffix(env, ".yaml")
		do(filepath.Base(dir), engine.Request{Dir: dir, Repository: dir, Env: must(os.ReadFile(env)), Target: "HEAD~", Head: "HEAD"})
	}
}
