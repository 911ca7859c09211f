package web

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"certus/engine/ledger"
	"certus/engine/record"
	"certus/engine/replay"
	"certus/engine/replay/replaytest"
	"certus/sandbox/lifecycle"
	"certus/web/access"
)

var statuses = []record.Status{record.Verified, record.VerifiedWithDebt, record.Failed, record.Inconclusive, record.Blocked}

// site serves a fresh store to whoever has its token.
type site struct {
	store *ledger.Folder
	token *access.Token
	*httptest.Server
}

func newSite(t testing.TB, wrap func(http.Handler) http.Handler) *site {
	store, err := ledger.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return serve(t, store, wrap)
}

func serve(t testing.TB, store *ledger.Folder, wrap func(http.Handler) http.Handler) *site {
	s := &site{store: store, token: access.NewToken()}
	handler := New(Options{Runs: Local(store), Access: s.token, Log: slog.New(slog.DiscardHandler)})
	if wrap != nil {
		handler = wrap(handler)
	}
	s.Server = httptest.NewServer(handler)
	t.Cleanup(s.Close)
	return s
}

func (s *site) record(t testing.TB, status record.Status) *ledger.Stored {
	return replaytest.Record(t, s.store, replaytest.Sample{Status: status})
}

// link is the address of a run's page, with the token.
func (s *site) link(stored *ledger.Stored, page string) string {
	return s.URL + "/runs/" + stored.Run.Header.Run + page + "?token=" + s.token.Secret
}

func (s *site) file(stored *ledger.Stored, name string) string {
	dir, _ := s.store.Dir(stored.Run.Header.Run)
	return filepath.Join(dir, name)
}

type answer struct {
	status int
	header http.Header
	body   string
}

func get(t testing.TB, address string) answer {
	response, err := http.Get(address)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return answer{response.StatusCode, response.Header, string(body)}
}

func (a answer) expect(t *testing.T, status int, texts ...string) {
	t.Helper()
	for _, text := range append(texts, "") {
		if a.status != status || !strings.Contains(a.body, text) {
			t.Fatalf("want %d with %q, got %d: %s", status, text, a.status, a.body)
		}
	}
}

func orderBody(stored *ledger.Stored, side lifecycle.Side) string {
	return stored.Run.Trials[0].Side(side).Steps["order"].Observation.HTTP.Response.Body.SHA256
}

func TestAStrangerLearnsNothing(t *testing.T) {
	s := newSite(t, nil)
	id := s.record(t, record.Verified).Run.Header.Run
	for _, page := range []string{"", "/substrate", "/replay", "/bundles/head", "/bundles/head/export", "/export", "/value?trial=1&side=head&path=order", "?token=wrong"} {
		private, unknown := get(t, s.URL+"/runs/"+id+page), get(t, s.URL+"/runs/nonesuch"+page)
		if private.expect(t, http.StatusUnauthorized); private.body != unknown.body {
			t.Errorf("%s tells a private run from none", page)
		}
	}
	if list := get(t, s.URL); strings.Contains(list.body, id) || strings.Contains(list.body, "acme") {
		t.Error("the list shows the run")
	}
	get(t, s.URL+"/runs/"+id[:6]+"?token="+s.token.Secret).expect(t, http.StatusNotFound)
}

func TestObjectsNeedAGrantForTheirBundle(t *testing.T) {
	s := newSite(t, nil)
	run, other := s.record(t, record.Verified), s.record(t, record.Failed)
	var bundle struct{ Grant string }
	if err := json.Unmarshal([]byte(get(t, s.link(run, "/bundles/head")).body), &bundle); err != nil {
		t.Fatal(err)
	}
	object := func(stored *ledger.Stored, side, sha256, grant string) answer {
		return get(t, s.URL+"/runs/"+stored.Run.Header.Run+"/bundles/"+side+"/objects/"+sha256+"?grant="+grant)
	}
	body := orderBody(run, lifecycle.Head)
	served := object(run, "head", body, bundle.Grant)
	if served.expect(t, http.StatusOK, `"total":180`); served.header.Get("Content-Type") != "application/octet-stream" {
		t.Errorf("recorded content is served as %v", served.header)
	}
	object(run, "head", body, "").expect(t, http.StatusForbidden)
	object(run, "head", body, "9"+bundle.Grant).expect(t, http.StatusForbidden)
	object(run, "base", orderBody(run, lifecycle.Base), bundle.Grant).expect(t, http.StatusForbidden)
	object(other, "head", orderBody(other, lifecycle.Head), bundle.Grant).expect(t, http.StatusForbidden)
	object(run, "head", orderBody(run, lifecycle.Base), bundle.Grant).expect(t, http.StatusNotFound)
	object(run, "head", "..%2fledger.jsonl", bundle.Grant).expect(t, http.StatusNotFound)

	batch := func(query string) answer {
		return get(t, s.URL+"/runs/"+run.Run.Header.Run+"/bundles/head/objects?"+query)
	}
	both := "sha256=" + orderBody(run, lifecycle.Base) + "&sha256=" + body
	batch(both+"&grant="+bundle.Grant).expect(t, http.StatusOK, "404 42\nno such object; it may have been collected200 39\n"+served.body)
	batch(both).expect(t, http.StatusForbidden)
	batch(strings.Repeat(both+"&", maxBatch)+"grant="+bundle.Grant).expect(t, http.StatusBadRequest)

	g, now := grants{[]byte("key")}, time.Now()
	if err := g.check(g.mint("r", lifecycle.Head, now), "r", lifecycle.Head, now.Add(GrantLife)); !errors.Is(err, errGrantExpired) {
		t.Errorf("an old grant gave %v", err)
	}
}

func TestPagesSayWhatWasRecorded(t *testing.T) {
	s := newSite(t, nil)
	failed, unsure, blocked := s.record(t, record.Failed), s.record(t, record.Inconclusive), s.record(t, record.Blocked)
	get(t, s.link(failed, "")).expect(t, http.StatusOK, "<code>190</code>", "equals 180", "order.json.total == 180", "ran, not counted", "debug-output")
	get(t, s.link(unsure, "")).expect(t, http.StatusOK, "2 of 3 changed statements", `<td class="number">4</td><td class="reach">not run</td>`,
		"Changed lines that never ran", `<a href="#file-0">app.py:4</a>`)
	get(t, s.link(s.record(t, record.VerifiedWithDebt), "")).expect(t, http.StatusOK, "<h2>Debt</h2>", "The page ships later")
	get(t, s.link(blocked, "")).expect(t, http.StatusOK, "Boot failure on HEAD", "NameError", "exit code 1", ".certus/env.yaml:9", "There is none", "no coverage was recorded")
	get(t, s.link(blocked, "/substrate")).expect(t, http.StatusOK, "stopped at crash_looping", "api: exited", "Not recorded", "REGION: required, supplied by operator")
	get(t, s.link(failed, "/substrate")+"&trial=4").expect(t, http.StatusNotFound)

	list := get(t, s.URL+"/?status=BLOCKED&q=ACME&page=-3&token="+s.token.Secret)
	if list.expect(t, http.StatusOK, blocked.Run.Header.Run); strings.Contains(list.body, failed.Run.Header.Run) {
		t.Error("the filter let a FAILED run through")
	}
}

func TestWhatHeadMissedIsNeverFoldedAway(t *testing.T) {
	var head record.Reading
	for i := range 60 {
		head.Measurements = append(head.Measurements, record.Measurement{Name: fmt.Sprint(i), Value: json.RawMessage(`"a \"b\" \u003c"`), Holds: i != 59})
	}
	for tests, value := range map[bool]string{true: `a "b" <`, false: `"a \"b\" <"`} {
		o := obligationView{Tests: tests}
		o.measure([2]*record.Reading{nil, &head})
		if first := o.Measurements[0]; first.Name != "59" || first.Sides[1].Text != value || len(o.Measurements)+len(o.Folded) != maxMeasurements || o.More != 10 {
			t.Errorf("%s is first, as %s, with %d folded and %d more", first.Name, first.Sides[1].Text, len(o.Folded), o.More)
		}
	}
}

func TestAProvingTestShowsAsPassedOnHeadAmongMany(t *testing.T) {
	base := record.Reading{Outcome: record.Refuted, Measurements: []record.Measurement{{Name: "test_a", Expected: "passed"}}}
	for outcome, shown := range map[record.Outcome]bool{record.Satisfied: true, record.Unreadable: false} {
		o := obligationView{Obligation: record.Obligation{Tests: &record.TestSelection{}}}
		o.measure([2]*record.Reading{&base, {Outcome: outcome}})
		if head := o.Measurements[0].Sides[1]; (head != nil && head.Text == "passed" && head.Holds) != shown {
			t.Errorf("with HEAD %s, the test shows %+v", outcome, head)
		}
	}
}

func TestABootFailureIsBothTwinsOnlyIfTheyStoppedAlike(t *testing.T) {
	head := &lifecycle.BootFailure{Reason: lifecycle.CrashLoop, Message: "api keeps exiting"}
	for base, both := range map[*lifecycle.BootFailure]bool{nil: false, new(*head): true, {Reason: lifecycle.CrashLoop, Message: "worker keeps exiting"}: false} {
		if newBootView(head, &record.Trial{Base: record.Twin{BootFailure: base}, Head: record.Twin{BootFailure: head}}).Both != both {
			t.Errorf("with %+v on BASE, want %t", base, both)
		}
	}
}

func TestTheTimelineIsToScale(t *testing.T) {
	line := newTimeline(&record.Trial{
		Base: record.Twin{Transitions: []lifecycle.Transition{{To: lifecycle.Requested, TookMS: 100}, {To: lifecycle.SnapshotRestored, TookMS: 200}}},
		Head: record.Twin{Transitions: []lifecycle.Transition{{To: lifecycle.Requested, TookMS: 400}}},
	})
	if got := line.Rows[1].Sides; got[0].Bars[0] != (bar{"25.00%", "50.00%"}) || got[1].Bars != nil {
		t.Errorf("the bars are %+v", got)
	}
}

func TestTimeSpentFailingToBootIsNotTeardowns(t *testing.T) {
	line := newTimeline(&record.Trial{Head: record.Twin{
		Transitions: []lifecycle.Transition{{To: lifecycle.AppStarting}, {From: lifecycle.AppStarting, To: lifecycle.TearingDown, TookMS: 60_000}},
		BootFailure: &lifecycle.BootFailure{LastState: lifecycle.AppStarting, Attempted: lifecycle.Ready},
	}})
	head := map[lifecycle.State]stateTimes{}
	for _, row := range line.Rows {
		head[row.State] = row.Sides[1]
	}
	if ready, down := head[lifecycle.Ready], head[lifecycle.TearingDown]; !ready.GaveUp || ready.TookMS != 60_000 || down.TookMS != 0 || down.Bars == nil {
		t.Errorf("ready is %+v, and tearing_down %+v", ready, down)
	}
	line = newTimeline(&record.Trial{Head: record.Twin{
		Transitions: []lifecycle.Transition{{To: lifecycle.CrashLooping, TookMS: 5800}, {From: lifecycle.CrashLooping, To: lifecycle.TearingDown}},
		BootFailure: &lifecycle.BootFailure{LastState: lifecycle.CrashLooping, Attempted: lifecycle.Ready},
	}})
	for _, row := range line.Rows {
		if head := row.Sides[1]; head.GaveUp != (head.TookMS == 5800) {
			t.Errorf("in a crash loop, %s is %+v", row.State, head)
		}
	}
}

func TestRunsThatCannotBeShownSayWhy(t *testing.T) {
	s := newSite(t, nil)
	open := &ledger.Stored{Run: replaytest.Begin(t, s.store, replaytest.Sample{}).Run()}
	get(t, s.link(open, "/replay")).expect(t, http.StatusOK, "replay will appear here")
	get(t, s.link(open, "/bundles/head")).expect(t, http.StatusConflict)
	get(t, s.link(open, "/substrate")).expect(t, http.StatusOK, "No twins have been forked yet")

	old := s.record(t, record.Verified)
	if err := os.RemoveAll(s.file(old, "artifacts")); err != nil {
		t.Fatal(err)
	}
	get(t, s.link(old, "")).expect(t, http.StatusOK, "the patch has been collected")

	entries, _ := os.ReadFile(s.file(old, "ledger.jsonl"))
	if err := os.WriteFile(s.file(old, "ledger.jsonl"), bytes.Replace(entries, []byte("equals 180"), []byte("equals 181"), 1), 0o600); err != nil {
		t.Fatal(err)
	}
	get(t, s.link(old, "")).expect(t, http.StatusInternalServerError, "cannot be shown", "ledger.jsonl")

	waiting := httptest.NewServer(New(Options{Runs: queued{Local(s.store)}, Access: s.token, PublicURL: "https://ci.example/certus/"}))
	defer waiting.Close()
	get(t, waiting.URL+"/runs/soon?token="+s.token.Secret).expect(t, http.StatusAccepted, "data-live", `href="/certus/assets/`)
	get(t, waiting.URL+"/runs/soon").expect(t, http.StatusUnauthorized)
}

// queued knows of a run that has no ledger yet.
type queued struct{ Runs }

func (queued) Find(context.Context, string) (Standing, error) { return Standing{}, nil }

func (queued) Load(context.Context, string) (*ledger.Stored, error) { return nil, fs.ErrNotExist }

func TestAnExportIsTheSameEveryTimeAndNeverHoldsAlteredBytes(t *testing.T) {
	s := newSite(t, nil)
	stored := s.record(t, record.Verified)
	bundle, err := Project(stored, lifecycle.Head)
	if err != nil {
		t.Fatal(err)
	}
	export := Export{Bundles: []*replay.Bundle{bundle}}
	var first, second bytes.Buffer
	if err := errors.Join(export.Zip(&first), export.Zip(&second)); err != nil || !bytes.Equal(first.Bytes(), second.Bytes()) {
		t.Fatalf("two exports differ: %v", err)
	}
	archive, err := zip.NewReader(bytes.NewReader(first.Bytes()), int64(first.Len()))
	if err != nil || len(archive.File) != len(bundle.Objects())+2 {
		t.Fatalf("the archive lacks objects: %v", err)
	}
	if err := os.WriteFile(s.file(stored, "artifacts/"+orderBody(stored, lifecycle.Head)), []byte("other"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := export.Page(io.Discard); !errors.Is(err, ledger.ErrAltered) {
		t.Errorf("got %v", err)
	}
	get(t, s.link(stored, "/bundles/head/export")).expect(t, http.StatusUnprocessableEntity)
}
