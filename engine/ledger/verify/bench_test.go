package verify_test

import (
	"fmt"
	"io/fs"
	"runtime"
	"slices"
	"syscall"
	"testing"
	"time"

	"certus/engine/ledger"
	"certus/engine/ledger/verify"
	"certus/engine/oracle"
	"certus/engine/record"
	"certus/sandbox/lifecycle"
)

const entriesPerClaim = 1000

// grown returns the kept run with its claim repeated until it has about this many
// entries, so that oracles, artifacts and output all grow with the ledger.
func grown(b *testing.B, entries int) fs.FS {
	original := must(ledger.Read(unzip(proof))).Run
	trials, assessor := len(original.Trials), oracle.New(oracle.Options{})
	return retell(b, func(broker *ledger.Broker, e *record.Entry) bool {
		if e.Seq != original.Entries[len(original.Entries)-2].Seq {
			return true
		}
		broker.Append(*e)
		for n := 1; n < entries/entriesPerClaim; n++ {
			c := original.Claims[0]
			c.ID, c.Obligations = fmt.Sprint(c.ID, n), slices.Clone(c.Obligations)
			for i := range c.Obligations {
				c.Obligations[i].ID += fmt.Sprint(n)
			}
			broker.Append(record.Entry{Claim: &c})
			for _, e := range original.Entries {
				if e.Fork != nil {
					e.Fork = &record.Fork{Claim: c.ID, Repeat: e.Fork.Repeat}
				}
				if e.Trial > 0 && e.Reading == nil {
					e.Trial += n * trials
					broker.Append(e)
				}
			}
			must(assessor.Assess(b.Context(), broker, c))
			for i := len(broker.Run().Entries); i < (n+1)*entriesPerClaim; i++ {
				if text := fmt.Sprintf("request %d served\n", i); i%10 == 0 {
					broker.Put(record.Scope{}, "log", "text/plain", []byte(text))
				} else {
					broker.Append(record.Entry{Event: lifecycle.Event{Output: &lifecycle.Output{Process: "shop", Stream: "stdout", Text: text}}})
				}
			}
		}
		return false
	}, nil)
}

// cpuTime counts the oracles' processes too, and not the machine's other work.
func cpuTime() time.Duration {
	var total int64
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		must(0, syscall.Getrusage(who, &usage))
		total += usage.Utime.Nano() + usage.Stime.Nano()
	}
	return time.Duration(total)
}

// BenchmarkVerifyScales reports ratios that are 10 for linear growth.
func BenchmarkVerifyScales(b *testing.B) {
	runs := [2]fs.FS{grown(b, 10_000), grown(b, 100_000)}
	var cpu, wall, allocated [2]float64
	for b.Loop() {
		for i, files := range runs {
			var before, after runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&before)
			started, spent := time.Now(), cpuTime()
			must(check(files, verify.Trust{}))
			cpu[i] += (cpuTime() - spent).Seconds()
			wall[i] += time.Since(started).Seconds()
			runtime.ReadMemStats(&after)
			allocated[i] += float64(after.TotalAlloc - before.TotalAlloc)
		}
	}
	b.ReportMetric(cpu[1]/cpu[0], "cpu-100k/10k")
	b.ReportMetric(wall[1]/wall[0], "wall-100k/10k")
	b.ReportMetric(allocated[1]/allocated[0], "alloc-100k/10k")
	b.ReportMetric(cpu[1]/float64(b.N), "cpu-s-100k")
}
