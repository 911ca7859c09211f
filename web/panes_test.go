package web

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"certus/config"
	"certus/engine/ledger"
	"certus/engine/record"
	"certus/engine/replay/replaytest"
	"certus/sandbox/lifecycle"
)

// twinScript records one twin of an extra trial.
type twinScript struct {
	*replaytest.Recorder
	scope record.Scope
}

// pick gives this twin's value.
func pick[T any](w twinScript, base, head T) T {
	if w.scope.Side == lifecycle.Base {
		return base
	}
	return head
}

func (w twinScript) put(text string) record.Blob {
	return w.Put(w.scope, "sample", "application/json", []byte(text))
}

func (w twinScript) print(text string) {
	w.Append(record.Entry{Scope: w.scope, Event: lifecycle.Event{Output: &lifecycle.Output{Process: "api", Stream: "stdout", Text: text}}})
}

func (w twinScript) step(id string, observe func(*record.Observation)) {
	w.Append(record.Entry{Scope: w.scope, Action: &record.Action{Step: config.Step{ID: id}, Attempt: 1}})
	time.Sleep(2 * time.Millisecond) // a page's offsets must fall inside its step
	o := record.Observation{Step: id, Attempt: 1}
	observe(&o)
	w.Append(record.Entry{Scope: w.scope, Observation: &o})
}

// playScript opens a run whose last trial is the script, and returns a way to the end of a step of it.
func playScript(t *testing.T, b tab, script func(twinScript)) (show func(lane, step string)) {
	s := newSite(t, nil)
	r := replaytest.Begin(t, s.store, replaytest.Sample{Status: record.Verified})
	r.Drive()
	number := len(r.Run().Trials) + 1
	r.Append(record.Entry{Scope: record.Scope{Trial: number}, Fork: &record.Fork{Repeat: 1}})
	for _, side := range lifecycle.Sides {
		script(twinScript{r, record.Scope{Trial: number, Side: side}})
	}
	r.Finish()
	run := r.Run()
	b.play(s.link(&ledger.Stored{Run: run}, "/replay"))
	return func(lane, step string) {
		b.seek("side=twin&lead=head&lane=%s&t=%d", lane, run.Trials[number-1].Head.Steps[step].At)
	}
}

func (b tab) counts(selector string, want int) {
	b.Helper()
	if got := evaluate[int](b, fmt.Sprintf(`document.querySelectorAll(%q).length`, selector)); got != want {
		b.Errorf("%d of %s, want %d", got, selector, want)
	}
}

func testSmallDifferences(t *testing.T, b tab) {
	show := playScript(t, b, func(w twinScript) {
		query := func(id, base, head string) {
			w.step(id, func(o *record.Observation) { o.SQL = &record.SQLResult{Rows: w.put(pick(w, base, head))} })
		}
		query("types", `[{"v":{"qty":"2"}},{"v":"null"},{"v":"7"},{"v":""},{"v":"[]"},{"v":"2 of them"}]`,
			`[{"v":{"qty":2}},{"v":null},{"v":7},{},{"v":[]},{"v":"2 of them"},{"v":[1.10,12345678901234567890,true]}]`)
		query("empty", `[]`, `[{"id":1}]`)
		w.step("page", func(o *record.Observation) {
			o.Browser = &record.BrowserResult{URL: "/", Status: pick(w, 200, 500), Text: w.put("same"), Read: map[string]string{"status": "same"}}
		})
	})
	show("step", "types")
	for side, want := range map[string][]string{
		"base": {`{"qty":"2"}`, `"null"`, `"7"`, `""`, `"[]"`, `2 of them`},
		"head": {`{"qty":2}`, `null`, `7`, ``, `[]`, `2 of them`, `[1.10,12345678901234567890,true]`},
	} {
		if got := strings.Split(b.text(".pane."+side+" td"), "\n"); !slices.Equal(got, want) {
			t.Errorf("%s shows %q, want %q", side, got, want)
		}
		b.counts(".pane."+side+" .differs", len(want)-1)
	}
	show("step", "empty")
	b.counts(".pane.head tr.differs", 1)
	b.click("#modes [value=head]")
	b.await(`panes.children.length === 1 && player.ariaBusy === 'false'`)
	b.counts(".differs", 0)

	show("step", "page")
	b.counts("[data-step=page] [title=status]", 1)
	b.shows(".pane.head .line strong", "500")
}

func testLongLists(t *testing.T, b tab) {
	show := playScript(t, b, func(w twinScript) {
		for _, n := range []int{300, 600} {
			w.step(fmt.Sprint("lines", n), func(*record.Observation) {
				for i := range n {
					w.print(fmt.Sprintln("line", i))
				}
			})
		}
		w.step("burst", func(*record.Observation) { w.print(strings.Repeat("line\n", 501)) })
		for _, n := range []int{80, 510} {
			w.step(fmt.Sprint("requests", n), func(o *record.Observation) {
				o.Browser = &record.BrowserResult{RequestsCut: n > 80, ConsoleCut: n > 80}
				for i := range n {
					o.Browser.Requests = append(o.Browser.Requests, record.BrowserRequest{Offset: int64(1 + 2*i), Took: 1, Method: "GET", URL: fmt.Sprint("/", i), Status: 200})
				}
			})
		}
	})
	const lines, requests = ".log div > span", ".waterfall code"
	for _, c := range []struct {
		lane, step, selector string
		shown, notes         int
	}{
		{"step", "lines300", lines, 300, 0}, {"server", "lines300", lines, 300, 0},
		{"step", "lines600", lines, 500, 1}, {"server", "lines600", lines, 500, 1}, {"step", "burst", lines, 500, 1},
		{"network", "requests80", "button.entry", 19, 1}, {"step", "requests80", requests, 80, 0}, {"step", "requests510", requests, 500, 1},
	} {
		b.run(t, c.lane+" "+c.step, func(_ *testing.T, b tab) {
			show(c.lane, c.step)
			b.counts(".pane.head "+c.selector, c.shown)
			b.counts(".pane.head .cut", c.notes)
		})
	}
	b.shows(".pane.head", "GET /509", "more requests than were recorded", "logged more than was recorded")
}

func testFixtureCall(t *testing.T, b tab) {
	playScript(t, b, func(w twinScript) {
		w.step("pay", func(*record.Observation) {
			w.Append(record.Entry{Scope: w.scope, Call: &record.FixtureCall{Fixture: "pay", Matched: true, HTTPExchange: record.HTTPExchange{
				Method: "POST", URL: "/charge", Status: 200, Request: record.Message{Body: w.put("asked")}, Response: record.Message{Body: w.put("answered")},
			}}})
		})
	})("network", "pay")
	if got := b.text(".pane.head pre"); got != "answered\nasked" {
		t.Errorf("the bodies shown are %q", got)
	}
	b.counts("#notices .notice", 0)
}

func testInconclusiveView(t *testing.T, b tab) {
	playScript(t, b, func(w twinScript) {
		w.step("query", func(o *record.Observation) {
			o.SQL = &record.SQLResult{Rows: pick(w, w.put("[]"), record.Blob{SHA256: strings.Repeat("a", 64), Size: 1})}
		})
	})
	b.shows("#notices", "The view of HEAD is inconclusive", "which the broker did not ingest")
	b.hides("#notices", "BASE")
	b.shows(".heading .status", "VERIFIED")
}
