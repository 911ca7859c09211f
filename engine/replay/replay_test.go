package replay

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"time"

	"certus/config"
	"certus/engine/lang/result"
	"certus/engine/ledger"
	"certus/engine/ledger/redact"
	"certus/engine/record"
	"certus/engine/replay/replaytest"
	"certus/sandbox/lifecycle"
)

func sample(t testing.TB, s replaytest.Sample) *ledger.Stored {
	store, err := ledger.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return replaytest.Record(t, store, s)
}

func project(t testing.TB, run *record.Run, blobs record.Blobs) *Bundle {
	b, err := Project(run, "root", blobs, lifecycle.Head)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func (b *Bundle) items(name LaneName) (all []Item) {
	for _, segment := range b.Manifest.Lanes[slices.Index(laneNames[:], name)].Segments {
		var items []Item
		_ = json.Unmarshal(b.made[segment.SHA256], &items)
		all = append(all, items...)
	}
	return all
}

// collected has lost every artifact, and kept holds them all.
type (
	collected struct{}
	kept      struct{}
)

func (collected) Open(record.Blob) (io.ReadCloser, error) { return nil, fs.ErrNotExist }
func (kept) Open(record.Blob) (io.ReadCloser, error)      { return io.NopCloser(nil), nil }

// closed numbers entries, and ends them at 1000.
func closed(entries ...record.Entry) *record.Run {
	run := &record.Run{}
	for i, e := range slices.Concat([]record.Entry{{Header: &record.Header{Run: "r"}}}, entries, []record.Entry{{At: 1000, Close: &record.Close{}}}) {
		e.Seq = int64(i)
		run.Add(e)
	}
	return run
}

func head(trial int) record.Scope { return record.Scope{Trial: trial, Side: lifecycle.Head} }

func fork(at int64, trial int) record.Entry {
	return record.Entry{At: at, Scope: record.Scope{Trial: trial}, Fork: &record.Fork{Repeat: trial}}
}

func sent(at int64, trial int, step string) record.Entry {
	return record.Entry{At: at, Scope: head(trial), Action: &record.Action{Step: config.Step{ID: step, Exec: &config.ExecStep{Run: "true"}}}}
}

func seen(at int64, trial int, step string) record.Entry {
	return record.Entry{At: at, Scope: head(trial), Observation: &record.Observation{Step: step, Exec: &record.ExecResult{}}}
}

func TestABundleIsWholeAndHasAPreimageForEverything(t *testing.T) {
	stored := sample(t, replaytest.Sample{Status: record.Verified, Entries: 2000})
	b := project(t, stored.Run, stored)
	if len(b.Manifest.Lanes) != 8 || len(b.Manifest.Disagreements) > 0 || b.Manifest.Fidelity.Level != "full" {
		t.Fatalf("%s", b.Encoded)
	}
	for _, name := range laneNames {
		items := b.items(name)
		if len(items) == 0 || !slices.IsSortedFunc(items, func(a, b Item) int { return int(a.At - b.At) }) {
			t.Errorf("the %s lane is empty or out of order", name)
		}
		for _, it := range items {
			e := stored.Run.Entries[it.Preimage[0]]
			line, _ := json.Marshal(e)
			if e.Side == lifecycle.Base || e.Trial != it.Trial || !slices.ContainsFunc(b.Manifest.Clocks, func(c Clock) bool { return c.Source == it.Clock }) {
				t.Fatalf("%+v came from %s", it, line)
			}
			if it.Clock == brokerClock && !slices.ContainsFunc(it.Preimage, func(seq int64) bool { return stored.Run.Entries[seq].At == it.At }) {
				t.Fatalf("%+v is said to be exact, but no entry of its own has that time", it)
			}
			for _, object := range it.Objects {
				if !bytes.Contains(line, []byte(object.SHA256)) {
					t.Fatalf("%s is not in %s", object.SHA256, line)
				}
			}
		}
	}
	var all []byte
	for _, name := range append(b.Objects(), b.Digest) {
		r, err := b.Open(name)
		if err != nil {
			t.Fatal(err)
		}
		data, _ := io.ReadAll(r)
		r.Close()
		if all = append(all, data...); hash(data) != name {
			t.Errorf("%s holds other bytes", name)
		}
	}
	if bytes.Contains(all, []byte(replaytest.Secret)) || !bytes.Contains(all, []byte(redact.Marker("KEY"))) {
		t.Error("the redaction was not carried through")
	}
	if _, err := b.Open(stored.Run.Trials[0].Base.Steps["order"].Observation.HTTP.Response.Body.SHA256); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the other twin's artifact opened: %v", err)
	}
	if again := project(t, stored.Run, stored); again.Digest != b.Digest {
		t.Error("a second projection gave other bytes")
	}
	if got := FirstDifference(stored.Run); *got != (Place{1, "order"}) {
		t.Errorf("the first difference is %+v", got)
	}
}

func TestAPagesStatusAndTitleAreCompared(t *testing.T) {
	visit := func(side lifecycle.Side, page record.BrowserResult) record.Entry {
		return record.Entry{At: 20, Scope: record.Scope{Trial: 1, Side: side}, Observation: &record.Observation{Step: "a", Browser: &page}}
	}
	for page, differs := range map[*record.BrowserResult]bool{{Status: 200}: false, {Status: 500}: true, {Status: 200, Title: "Oops"}: true} {
		run := closed(fork(10, 1), visit(lifecycle.Base, record.BrowserResult{Status: 200}), visit(lifecycle.Head, *page))
		if got := FirstDifference(run); (got != nil) != differs {
			t.Errorf("against %+v, the first difference is %v", page, got)
		}
	}
}

func TestThePlayerOpensPastADifferenceThatIsChance(t *testing.T) {
	var entries []record.Entry
	for trial := 1; trial <= 2; trial++ {
		entries = append(entries, fork(10, trial))
		for _, step := range []string{"login", "order"} {
			for _, side := range lifecycle.Sides {
				e := seen(20, trial, step)
				if e.Side, e.Observation.Exec.Stdout.SHA256 = side, string(side); step == "login" {
					e.Observation.Exec.Stdout.SHA256 += fmt.Sprint(trial)
				}
				entries = append(entries, e)
			}
		}
	}
	if got := FirstDifference(closed(entries...)); *got != (Place{1, "order"}) {
		t.Errorf("it opens at %+v", got)
	}
}

func TestThePlayerOpensAtAnOldTestThatTheChangeHides(t *testing.T) {
	var entries []record.Entry
	for i, fails := range lifecycle.Sides {
		entries = append(entries, fork(10, i+1))
		for _, side := range lifecycle.Sides {
			o := &record.Observation{Step: "tests", Tests: &record.TestRun{}}
			if side == fails {
				o.Tests.ExitCode = 1
			}
			entries = append(entries, record.Entry{Scope: record.Scope{Trial: i + 1, Side: side}, Observation: o})
		}
	}
	hidden := &record.Reading{Obligation: "old-tests", Outcome: record.Unreadable, Measurements: []record.Measurement{{Name: "test_label"}}}
	if got := FirstDifference(closed(append(entries, record.Entry{Scope: head(2), Reading: hidden})...)); *got != (Place{2, "tests"}) {
		t.Errorf("it opens at %+v", got)
	}
}

func TestSeekAlwaysAnswers(t *testing.T) {
	b := project(t, closed(fork(10, 1), sent(20, 1, "a"), seen(30, 1, "a"), sent(40, 1, "b"), seen(50, 1, "b"), fork(100, 2), sent(120, 2, "a"), seen(130, 2, "a")), kept{})
	for _, c := range []struct {
		lane LaneName
		at   int64
		want Answer
		step string
	}{
		{Chapter, -5, NotStarted, ""}, {Chapter, 19, NotStarted, ""}, {Chapter, 20, Frame, "a"}, {Chapter, 30, Frame, "a"}, {Chapter, 31, Gap, ""},
		{Chapter, 45, Frame, "b"}, {Chapter, 130, Frame, "a"}, {Chapter, 131, Ended, ""}, {Chapter, 1 << 60, Ended, ""},
		{Action, 35, Frame, "a"}, {Action, 51, Gap, ""}, {Network, 35, Absent, ""}, {"other", 35, Absent, ""},
	} {
		if got, item := b.Seek(c.lane, c.at); got != c.want || item.Step != c.step {
			t.Errorf("%s at %d: got %s %q", c.lane, c.at, got, item.Step)
		}
	}
}

func TestChaptersFollowWhatRanAndNeverOverlap(t *testing.T) {
	b := project(t, closed(fork(1, 1), fork(2, 2), sent(10, 1, "polled"), seen(11, 1, "polled"), sent(12, 1, "polled"), sent(20, 2, "cut"), seen(30, 1, "polled")), kept{})
	got := b.items(Chapter)
	if len(got) != 2 || got[0].At != 10 || got[0].Until != 19 || got[0].Took != 20 || got[1].At != 20 || got[1].State != "unfinished" {
		t.Errorf("%+v", got)
	}
}

func TestNoTwoTrialsShareAName(t *testing.T) {
	run := &record.Run{}
	for _, f := range []record.Fork{{Claim: "c", Repeat: 1}, {Claim: "c", Round: 1, Repeat: 1}, {}, {}} {
		run.Add(record.Entry{Fork: &f})
	}
	if got := strings.Join(TrialNames(run), "; "); got != "c, repeat 1; c, round 2, repeat 1; Boot only; Boot only (2)" {
		t.Error(got)
	}
}

func TestAListOfTestsHasItsFailuresFirstAndKeepsToItsLimits(t *testing.T) {
	set := result.New(result.ByExperiment)
	for i := range maxTests + 1 {
		set.Add(result.Case{Name: fmt.Sprint(i), Outcome: result.Passed, Output: strings.Repeat("x", 200)})
	}
	set.Add(result.Case{Name: "last", Outcome: result.Failed, Trace: "line 3"})
	set.Mark("gone.py", result.Unloaded, "ImportError")
	list := listTests(set)
	if size := len(encode(list)); list.Tests[0].Name != "gone.py" || list.Tests[1].Trace != "line 3" || list.More != 3 || size > 2*detailsBudget {
		t.Errorf("%+v, with %d more, in %d bytes", list.Tests[:2], list.More, size)
	}
}

func TestARecordingKeepsItsOwnTime(t *testing.T) {
	image := record.Blob{SHA256: "ab", Size: 1}
	ingested := record.Entry{At: 25, Scope: head(1), Artifact: &record.Artifact{Blob: image}}
	visit := record.Entry{At: 30, Scope: head(1), Observation: &record.Observation{Step: "a", Browser: &record.BrowserResult{
		Frames: []record.Frame{{Offset: 500, Image: image}}, Sparse: "too many",
	}}}
	b := project(t, closed(fork(10, 1), sent(20, 1, "a"), ingested, visit), kept{})
	if frame := b.items(Visual)[0]; frame.At != 520 || b.Manifest.Fidelity != (Fidelity{"sparse", "too many"}) || b.Manifest.Clocks[1].Alignment != Approximate {
		t.Errorf("the frame is at %d in %s", frame.At, b.Encoded)
	}
	b = project(t, closed(fork(10, 1), ingested, visit), kept{})
	if frame := b.items(Visual)[0]; frame.At != 30 || b.Manifest.Clocks[1].Alignment != Unaligned {
		t.Errorf("with no epoch, the frame is at %d in %s", frame.At, b.Encoded)
	}
}

func TestCollectedArtifactsGiveAbsentLanes(t *testing.T) {
	b := project(t, sample(t, replaytest.Sample{Status: record.Failed}).Run, collected{})
	for _, lane := range b.Manifest.Lanes {
		if gone := lane.Name != Oracle && lane.Name != Chapter; lane.Collected != gone || strings.Contains(lane.Absent, "collected") != gone || (lane.Segments == nil) != gone {
			t.Errorf("%+v", lane)
		}
	}
	if b.Manifest.Fidelity.Level != "absent" || len(b.artifacts) > 0 {
		t.Errorf("%s", b.Encoded)
	}
}

func TestAnOpenRunHasNoBundle(t *testing.T) {
	if _, err := Project(&record.Run{}, "", kept{}, lifecycle.Head); !errors.Is(err, ErrOpen) {
		t.Error(err)
	}
}

func TestDisagreementsAreStated(t *testing.T) {
	unknown := seen(30, 1, "a")
	unknown.Observation.Exec.Stdout = record.Blob{SHA256: "ab", Size: 1}
	for want, e := range map[string]record.Entry{
		"stamped earlier": sent(5, 1, "a"),
		"was not forked":  sent(20, 9, "a"),
		"did not ingest":  unknown,
		"not come before": {At: 20, Scope: head(1), Reading: &record.Reading{Evidence: []int64{99}}},
	} {
		if got := project(t, closed(fork(10, 1), e), kept{}).Manifest.Disagreements; len(got) != 1 || !strings.Contains(got[0], want) {
			t.Errorf("want %q, got %q", want, got)
		}
	}
}

// BenchmarkProjection reports the time per entry at two sizes. Linear time gives a ratio near 1.
func BenchmarkProjection(b *testing.B) {
	small, large := sample(b, replaytest.Sample{Status: record.Verified, Entries: 10_000}), sample(b, replaytest.Sample{Status: record.Verified, Entries: 100_000})
	perEntry := func(stored *ledger.Stored) float64 {
		start := time.Now()
		project(b, stored.Run, stored)
		return float64(time.Since(start).Nanoseconds()) / float64(len(stored.Run.Entries))
	}
	var smalls, larges []float64
	for b.Loop() {
		smalls, larges = append(smalls, perEntry(small)), append(larges, perEntry(large))
	}
	b.ReportMetric(float64(len(large.Run.Entries)), "entries")
	b.ReportMetric(slices.Min(smalls), "ns/entry@10k")
	b.ReportMetric(slices.Min(larges), "ns/entry@100k")
	b.ReportMetric(slices.Min(larges)/slices.Min(smalls), "ratio")
}
