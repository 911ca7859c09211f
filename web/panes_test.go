package web

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"certus/config"
	"certus/engine/ledger"
	"certus/engine/record"
	"certus/engine/replay/replaytest"
	"certus/sandbox/lifecycle"
)

// twinScript records one twin of an extra trial.
type twinScript struct {
	*replaytest.Recorder
	scope  record.Scope
	repeat int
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

func (w twinScript) step(id string, observe func(*record.Observation)) { w.attempt(id, 1, observe) }

func (w twinScript) attempt(id string, n int, observe func(*record.Observation)) {
	w.Append(record.Entry{Scope: w.scope, Action: &record.Action{Step: config.Step{ID: id}, Attempt: n}})
	time.Sleep(2 * time.Millisecond) // a page's offsets must fall inside its step
	o := record.Observation{Step: id, Attempt: n}
	observe(&o)
	w.Append(record.Entry{Scope: w.scope, Observation: &o})
}

func (w twinScript) call(url, body string) {
	w.Append(record.Entry{Scope: w.scope, Call: &record.FixtureCall{Fixture: "pay", Matched: true, HTTPExchange: record.HTTPExchange{
		Method: "POST", URL: url, Status: 200, Response: record.Message{Body: w.put(body)},
	}}})
}

func (w twinScript) get(id, body string) {
	w.step(id, func(o *record.Observation) {
		o.HTTP = &record.HTTPExchange{Method: "GET", URL: "/" + id, Status: 200, Response: record.Message{Body: w.put(body)}}
	})
}

func (w twinScript) changes(tables string) map[string]record.RowChanges {
	return map[string]record.RowChanges{"db": {Tables: w.put(tables)}}
}

// script records a sample, and then a claim's repeats, which are all forked at once.
func (s *site) script(t *testing.T, status record.Status, claim record.Claim, repeats int, script func(twinScript)) *ledger.Stored {
	r := replaytest.Begin(t, s.store, replaytest.Sample{Status: status})
	r.Drive()
	r.Append(record.Entry{Claim: &claim})
	before := len(r.Run().Trials)
	for repeat := 1; repeat <= repeats; repeat++ {
		r.Append(record.Entry{Scope: record.Scope{Trial: before + repeat}, Fork: &record.Fork{Claim: claim.ID, Repeat: repeat}})
	}
	for _, side := range lifecycle.Sides {
		for repeat := 1; repeat <= repeats; repeat++ {
			scope := record.Scope{Trial: before + repeat, Side: side}
			r.Append(record.Entry{Scope: scope, Event: lifecycle.Event{Transition: &lifecycle.Transition{To: lifecycle.Driving}}})
			script(twinScript{r, scope, repeat})
		}
	}
	stored, err := s.store.Load(r.Finish())
	if err != nil {
		t.Fatal(err)
	}
	return stored
}

// playRepeats opens a run that ends with the script's repeats, and returns a way to the end of a step of the first.
func playRepeats(t *testing.T, b tab, repeats int, script func(twinScript)) (show func(lane, step string)) {
	s := newSite(t, nil)
	stored := s.script(t, record.Verified, record.Claim{ID: "extra"}, repeats, script)
	b.play(s.link(stored, "/replay"))
	return func(lane, step string) {
		b.seek("side=twin&lead=head&lane=%s&t=%d", lane, stored.Run.Trials[len(stored.Run.Trials)-repeats].Head.Steps[step].At)
	}
}

func playScript(t *testing.T, b tab, script func(twinScript)) (show func(lane, step string)) {
	return playRepeats(t, b, 1, script)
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
		{"step", "lines300", lines, 300, 0}, {"server", "lines300", lines, 301, 0},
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

func testFieldsAreMarkedAndNoiseMuted(t *testing.T, b tab) {
	show := playRepeats(t, b, 3, func(w twinScript) {
		id, total := fmt.Sprint(w.scope.Side, "-", w.repeat), pick(w, 200, 180)
		row := fmt.Sprintf(`{"id":%q,"name":"Ada","total":%d,"colour":%q}`, id, total, pick(w, "red", fmt.Sprint("blue", w.repeat)))
		w.get("json", row)
		w.get("both", fmt.Sprintf(`{"id":%q,"total":%d}`, id, total))
		w.get("long", fmt.Sprintf("%s\n%s%d", id, strings.Repeat("a", 64<<10), total))
		w.get("id", fmt.Sprintf(`{"id":%q}`, id))
		w.step("rows", func(o *record.Observation) { o.SQL = &record.SQLResult{Rows: w.put("[" + row + "]")} })
		w.get("text", fmt.Sprintf("%sorder %s costs %d today\nserved by %s\n", pick(w, "", "new line\nsame\n")+"same too\n", id, total, id))
	})
	for _, step := range []string{"json", "rows"} {
		show("step", step)
		// The colour wavers on HEAD alone, which is the change's doing.
		b.reads(".pane.head .changed", "180", "blue1")
		b.reads(".pane.base .changed", "200", "red")
		b.reads(".pane .varies", "base-1", "head-1")
	}
	show("step", "text")
	b.reads(".pane.head .differs", "new line", "same", "order head-1 costs 180 today")
	b.reads(".pane.head .changed", "180")

	// Badges are checked in order, and only an ID alone is no difference.
	b.shows("[data-step=id] .status", "varies")
	b.reads("[data-step=both] .status, [data-step=long] .status", "differs", "differs")
}

func testChangedRows(t *testing.T, b tab) {
	playScript(t, b, func(w twinScript) {
		w.step("edit", func(o *record.Observation) {
			o.Changes = w.changes(fmt.Sprintf(`{"orders":{"updated":[{"before":{"id":1,"state":"new"},"after":{"id":1,"state":%q}}],"deleted":%s}}`,
				pick(w, "paid", "lost"), pick(w, `[]`, `[{"id":2,"state":"old"}]`)))
		})
	})("step", "edit")
	b.reads(".pane.head .caption", "updated in orders, before", "updated in orders, after", "deleted from orders")
	b.reads(".pane.head td", "1", "new", "1", "lost", "2", "old")
	b.reads(".pane .changed", "paid", "lost")
	b.reads(".only", "only on HEAD")
}

func testLimitsOfAPane(t *testing.T, b tab) {
	show := playScript(t, b, func(w twinScript) {
		w.get("text", strings.Repeat("a", 64<<10)+"tail")
		w.get("binary", "a\x00b")
		w.step("files", func(o *record.Observation) {
			cut := w.put("start")
			cut.Truncated = true
			o.Exec = &record.ExecResult{Stdout: cut, Files: map[string]record.Blob{"out/huge.csv": w.put(strings.Repeat("a", 8<<20+1))}}
		})
		w.step("rows", func(o *record.Observation) {
			o.SQL = &record.SQLResult{Rows: w.put("[" + strings.Repeat(`{"n":1},`, 102) + `{"n":2}]`)}
		})
		w.step("calls", func(*record.Observation) {
			for range 21 {
				w.call("/charge", "ok")
			}
		})
		for n := 1; n <= 12; n++ {
			w.attempt("poll", n, func(*record.Observation) {})
		}
	})
	for step, texts := range map[string][]string{
		"text": {"Only the start is shown"}, "binary": {"Not text"}, "files": {"Too large to show", "cut at a limit"},
		"rows": {"3 more rows"}, "calls": {"Earlier messages are not shown"}, "poll": {"Earlier attempts are not shown"},
	} {
		show("step", step)
		b.shows(".pane.head", texts...)
		b.hides(".pane.head", "tail")
	}
	show("step", "files")
	evaluate[any](b, `void (window.saved = [], HTMLAnchorElement.prototype.click = function () { saved.push(this.download); })`)
	evaluate[any](b, `document.querySelectorAll('.pane.head .caption button').forEach((button) => button.click())`)
	b.await(`saved.sort().join() === 'files-stdout.json,huge.csv'`)
}

func testLikeBesideLike(t *testing.T, b tab) {
	show := playScript(t, b, func(w twinScript) {
		w.step("pay", func(o *record.Observation) {
			for _, url := range pick(w, []string{"/charge/17", "/stock"}, []string{"/stock", "/mail", "/charge/42"}) {
				w.call(url, url)
			}
			o.Changes = pick(w, nil, w.changes(`{"orders":{"inserted":[{"id":1}]}}`))
		})
	})
	show("network", "pay")
	b.reads(".pane pre", "/charge/17", "/charge/42")
	b.press(kb.ArrowLeft + kb.ArrowLeft)
	b.shows(".pane.base", "BASE has nothing like this")
	b.settle()
	b.counts(".differs", 0)
	b.press(kb.ArrowLeft)
	b.shows(".pane.base pre", "/stock")
	for _, lane := range []string{"database", "step"} {
		show(lane, "pay")
		b.counts("tr.differs", 0)
	}
	b.reads(".only", "only on HEAD", "only on HEAD")
}

func testPolling(t *testing.T, b tab) {
	playScript(t, b, func(w twinScript) {
		for i, state := range []string{"new", "held", "paid"} {
			w.attempt("poll", i+1, func(o *record.Observation) {
				o.SQL, o.Changes = &record.SQLResult{Rows: w.put(`[{"state":"` + state + `"}]`)}, w.changes(`{"charges":{"inserted":[{"id":7}]}}`)
			})
		}
	})("step", "poll")
	b.shows(".pane.head", "This is attempt 3")
	b.reads(".pane.head .body > section td", "paid", "7")
	b.reads(".pane.head summary", "Earlier: attempt 2", "Earlier: attempt 1")
	b.click(".pane.head summary")
	b.shows(".pane.head .folded td", "held")
	b.counts(".pane.head td", 4)
}
