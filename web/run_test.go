package web

import (
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"certus/config"
	"certus/engine/change"
	"certus/engine/change/changetest"
	"certus/engine/ledger"
	"certus/engine/oracle/builtin"
	"certus/engine/oracle/observe"
	"certus/engine/record"
	"certus/engine/replay/replaytest"
	"certus/engine/verdict"
	"certus/sandbox/lifecycle"
)

// expecting is a claim with one obligation, that the body of the step get equals a text.
func expecting(id, want string) record.Claim {
	expect := []config.Expectation{{Observe: "get.body", Equals: config.JSON(want)}}
	return record.Claim{ID: "extra", Source: record.Declared, Obligations: []record.Obligation{{Obligation: config.Obligation{ID: id, Expect: expect}}}}
}

// answer performs that claim's step, and reads it.
func (w twinScript) answer(id, body, want string) {
	w.get("get", body)
	outcome := map[bool]record.Outcome{true: record.Satisfied, false: record.Refuted}[body == want]
	w.Append(record.Entry{Scope: w.scope, Reading: &record.Reading{
		Obligation: id, Outcome: outcome, Grade: config.GradeA, Evidence: []int64{int64(len(w.Run().Entries) - 1)},
		Measurements: []record.Measurement{{Name: "get.body", Value: builtin.Show(body), Expected: fmt.Sprintf("%.600s", config.JSON(want)), Holds: body == want}},
	}})
}

// wavering records a run in which only BASE's second repeat disagrees.
func (s *site) wavering(t *testing.T) *ledger.Stored {
	return s.script(t, record.Inconclusive, expecting("red", "<red>"), 3, func(w twinScript) {
		body := "<red>"
		if w.repeat == 2 {
			body = pick(w, "blue", body)
		}
		w.answer("red", body, "<red>")
	})
}

func (a answer) lacks(t *testing.T, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if strings.Contains(a.body, text) {
			t.Errorf("the page says %q", text)
		}
	}
}

func longBody(total int) string {
	return fmt.Sprintf(`{"note":%q,"rows":[{"total":%d}]}`, strings.Repeat("x", 900), total)
}

// longValue records a failure in which only the end of a body differs.
func (s *site) longValue(t *testing.T) *ledger.Stored {
	return s.script(t, record.Failed, expecting("long", longBody(180)), 3, func(w twinScript) { w.answer("long", longBody(pick(w, 200, 190)), longBody(180)) })
}

func TestALongValueShowsWhereItDiffers(t *testing.T) {
	s := newSite(t, nil)
	stored := s.longValue(t)
	page := get(t, s.link(stored, ""))
	page.expect(t, http.StatusOK, ".rows[0].total", "<mark>180</mark>", "<mark>190</mark>", "<mark>200</mark>", "The whole expected value")
	link := regexp.MustCompile(`href="([^"]*side=head[^"]*)">whole value`).FindStringSubmatch(page.body)[1]
	whole := get(t, s.URL+"/runs/"+html.UnescapeString(link)+"&token="+s.token.Secret)
	if whole.body != longBody(190) || whole.header.Get("Content-Security-Policy") != objectPolicy || !strings.HasPrefix(whole.header.Get("Content-Type"), "text/plain") {
		t.Errorf("the whole value is %+v", whole)
	}
	get(t, s.link(stored, "/value")+"&trial=99&side=head&path=get.body").expect(t, http.StatusNotFound, "no such twin")
}

func TestAContrastFollowsStructure(t *testing.T) {
	long := strings.Repeat("é ", 300)
	for _, c := range []struct{ a, b, want string }{
		{`[1,2,3]`, `[1,9,2,3]`, `[1]: - | «9»;`},
		{`{"a":{"b":"1"},"c":null}`, `{"a":{"b":1}}`, `.a.b: «"1"» | «1»;.c: «null» | -;`},
		{`"one\ntwo 2\nthree"`, `"one\ntwo 3\nthree"`, `line 2: "two «2»\n" | "two «3»\n";`},
		{`"{\"a\":1}"`, `"{\"a\": 1}"`, `: "{\"a\":«1»}" | "{\"a\":« 1»}";`},
		{`"` + long + `cat"`, `"` + long + `cut"`, fmt.Sprintf(`: …%[1]s«cat»" | …%[1]s«cut»";`, long[:60])},
	} {
		a, _ := observe.Decode(c.a)
		b, _ := observe.Decode(c.b)
		got := ""
		for _, p := range newContrast([2]string{}, a, b).Places {
			sides := [2]string{"-", "-"}
			for i, m := range p.Sides {
				if m != nil {
					sides[i] = m.Before + "«" + m.Differs + "»" + m.After
				}
			}
			got += fmt.Sprintf("%s: %s | %s;", p.Path, sides[0], sides[1])
		}
		if got != c.want {
			t.Errorf("got  %s\nwant %s", got, c.want)
		}
	}
	if c := newContrast([2]string{}, make([]any, 100), []any{json.Number("1")}); len(c.Places) != maxPlaces || !c.More {
		t.Errorf("of 100 places, %d are shown", len(c.Places))
	}
}

func TestWhatNeedsAttentionIsNeverCrowdedOutOfTheDiff(t *testing.T) {
	s := newSite(t, nil)
	diff := changetest.Diff(t, changetest.Files{"README": "x"}, changetest.Files{
		"a.lock": strings.Repeat("pinned\n", maxDiffLines-1), "z.py": strings.Repeat("# said\n", maxDiffLines+1) + "untested()\n",
	}, change.Options{})
	broker, err := s.store.Create(record.Header{}, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer broker.Abort()
	diff.Patch = broker.Put(record.Scope{}, "patch", "text/x-diff", diff.Text)
	broker.Append(record.Entry{Change: &diff.Change})
	broker.Append(record.Entry{Scope: record.Scope{Trial: 1}, Fork: &record.Fork{}})
	broker.Append(record.Entry{Scope: record.Scope{Trial: 1, Side: lifecycle.Head}, Coverage: &record.Coverage{}})
	stored, err := s.store.Load(broker.Run().Header.Run)
	if err != nil {
		t.Fatal(err)
	}
	view := newDiffView(stored, nil, nil)
	if len(view.NotRun) != 1 || view.NotRun[0] != (excerpt{0, maxDiffLines + 2, "z.py", "untested()"}) || view.Files[0].Cut != 2 || view.Files[1].Cut != maxDiffLines-1 {
		t.Errorf("%+v never ran, and %d and %d lines are cut", view.NotRun, view.Files[0].Cut, view.Files[1].Cut)
	}
}

func TestTheGateIsWordedAsItsChecksArePosted(t *testing.T) {
	broke := record.Verdict{Status: record.Blocked, BrokeBoot: "This change breaks start-up."}
	waived := broke
	waived.Gate.Waived = true
	for _, c := range []struct {
		verdict   record.Verdict
		bootCheck bool
		want      string
	}{
		{broke, true, "`certus/boot` check holds"}, {broke, false, "neither passes nor holds"},
		{waived, true, "let this merge"}, {record.Verdict{Status: record.Blocked}, true, "neither passes nor holds"},
	} {
		h := runHeading{Header: record.Header{Policy: config.Policy{BootCheck: c.bootCheck}}, Verdict: &c.verdict}
		if got := h.Gate(); !strings.Contains(got, c.want) {
			t.Errorf("want %q, got %q", c.want, got)
		}
	}
}

func TestPagesSayNothingThatTheLedgerContradicts(t *testing.T) {
	s := newSite(t, nil)
	page := get(t, s.link(s.record(t, record.Blocked), "/substrate"))
	page.expect(t, http.StatusOK, "This change breaks start-up")
	page.lacks(t, "Neither is a failure")

	failed := s.script(t, record.Failed, expecting("fine", "new"), 3, func(w twinScript) { w.answer("fine", pick(w, "old", "new"), "new") })
	page = get(t, s.link(failed, ""))
	page.expect(t, http.StatusOK, "app.py:2-4 ran only under a plan that failed", "3 of 3 changed statements ran on HEAD, but none counts")
	page.lacks(t, "not executed")

	broker, err := s.store.Create(record.Header{Isolation: lifecycle.Emulated}, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	broker.Append(record.Entry{Event: lifecycle.Event{BootFailure: lifecycle.Blocked(lifecycle.InvalidEnv, 1, "no image")}})
	if _, err := broker.Seal(record.Timings{}, func(run *record.Run) record.Verdict { return verdict.Judge(run, nil) }); err != nil {
		t.Fatal(err)
	}
	page = get(t, s.link(&ledger.Stored{Run: broker.Run()}, ""))
	page.expect(t, http.StatusOK, "None was read", "No guest was started")
	page.lacks(t, "makes no claim", "emulat")
}

func TestALineThatOnlyTheSearchRanIsShownAsNeverRun(t *testing.T) {
	s := newSite(t, nil)
	r := replaytest.Begin(t, s.store, replaytest.Sample{Status: record.Inconclusive})
	r.Drive()
	r.Append(record.Entry{Scope: record.Scope{Trial: 4}, Fork: &record.Fork{Search: record.Confirming}})
	r.Append(record.Entry{Scope: record.Scope{Trial: 4, Side: lifecycle.Head}, Coverage: &record.Coverage{Ran: []int{0, 1, 2}}})
	r.Append(record.Entry{Search: &record.Search{Outcome: record.DifferenceFound, Differences: []record.Difference{{
		Input: "log(1)", Base: record.Answer{Text: "not defined", Absent: true}, Head: record.Answer{Text: "None"},
	}}}})
	r.Finish()
	page := get(t, s.link(&ledger.Stored{Run: r.Run()}, ""))
	page.expect(t, http.StatusOK, "Changed lines that never ran", "2 of 3 changed statements", "has no such function", "<code>None</code>")
	page.lacks(t, "not counted", "not defined")
}

func TestATrialOfOneTwinIsComparedWithNothing(t *testing.T) {
	s := newSite(t, nil)
	r := replaytest.Begin(t, s.store, replaytest.Sample{})
	r.Append(record.Entry{Scope: record.Scope{Trial: 1}, Fork: &record.Fork{Switch: &record.Switch{Claim: "discount", Mutant: 1}}})
	r.Append(record.Entry{Scope: record.Scope{Trial: 1, Side: lifecycle.Head}, Event: lifecycle.Event{Transition: &lifecycle.Transition{To: lifecycle.Driving}}})
	run := &ledger.Stored{Run: r.Run()}
	get(t, s.link(run, "")).expect(t, http.StatusOK, "with mutant 1. HEAD is being tested.<")
	page := get(t, s.link(run, "/substrate"))
	page.expect(t, http.StatusOK, "only a HEAD twin")
	page.lacks(t, "differs")
}

func TestARunPageUsesPlainWordsAndLeadsToItsEntry(t *testing.T) {
	s := newSite(t, nil)
	page := get(t, s.link(s.record(t, record.Inconclusive), ""))
	page.expect(t, http.StatusOK, "some changed lines never ran (changed nodes not executed)", "Repeat 1: passes", `href="/manual/checks.md`)
	page.lacks(t, "nothing was established for")
	get(t, s.link(s.record(t, record.Verified), "")).expect(t, http.StatusOK, ">proved<", `href="/manual/checks.md#verified"`)
	get(t, s.URL+"/manual/checks.md").expect(t, http.StatusOK, `id="verified"`)
}

func TestAMissingGrantNamesTheServersFile(t *testing.T) {
	for _, reason := range []lifecycle.Reason{lifecycle.MissingSecret, lifecycle.MissingVariable} {
		if remedy := lifecycle.Blocked(reason, 1, "lacking").Remedy; !strings.Contains(remedy, "server's file") {
			t.Error(remedy)
		}
	}
}

func TestSurvivorsComeBeforeClaims(t *testing.T) {
	s := newSite(t, nil)
	top, _, _ := strings.Cut(get(t, s.link(replaytest.WithMutants(t, s.store), "")).body, "<h2>Claims")
	if !strings.Contains(top, "mutant-2") {
		t.Errorf("above the claims is %s", top)
	}
}
