package web

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"certus/config"
	"certus/config/shorten"
	"certus/engine/record"
	"certus/sandbox/lifecycle"
)

// Limits on one obligation's table. The player and the ledger hold the rest.
const (
	openMeasurements = 6
	maxMeasurements  = 50
	maxValueRunes    = 400
)

type claimView struct {
	record.Claim
	Obligations []obligationView
}

type obligationView struct {
	record.Obligation
	// Status is a judgement's, a guard's result, or "pending".
	Status string
	Reason string
	// Judgement is nil for an obligation that the verdict does not fold.
	Judgement *record.Judgement
	Oracle    *record.Oracle
	// Measurements are in view, Folded a click away, and More counts the rest.
	Measurements, Folded []measurementRow
	More                 int
	// Tests says that each measurement is one test's report.
	Tests bool
	// Repeats holds each repeat's outcome, on BASE and on HEAD.
	Repeats [2][]record.Outcome
	// Evidence is the player's address, relative to the run page, at what was read.
	Evidence string
}

type measurementRow struct {
	Name, Expected string
	// Sides holds BASE and HEAD. One that took no such measurement is nil.
	Sides [2]*measured
}

type measured struct {
	Value string
	Holds bool
}

// claimViews sorts claims into those that the verdict rests on, the most
// troubled first, and guards that did nothing to it.
func claimViews(run *record.Run, verdict *record.Verdict) (claims, guards []claimView) {
	judged, guarded := map[string]*record.Judgement{}, map[string]record.GuardResult{}
	if verdict != nil {
		for i, j := range verdict.Obligations {
			judged[j.ID] = &verdict.Obligations[i]
		}
		for _, g := range verdict.Guards {
			guarded[g.ID] = g
		}
	}
	for _, c := range run.Claims {
		view, trials, counts := claimView{Claim: c}, run.TrialsOf(c), false
		for _, ob := range c.Obligations {
			o := obligationView{Obligation: ob, Status: "pending", Judgement: judged[ob.ID], Tests: slices.ContainsFunc(c.Plan, runsTests)}
			if g, ok := guarded[ob.ID]; o.Judgement != nil {
				o.Status, o.Reason = string(o.Judgement.Status), o.Judgement.Reason
			} else if ok {
				o.Status, o.Reason = g.Result, g.Reason
			} else if verdict != nil {
				o.Status = "not run"
			}
			o.read(run, trials)
			counts = counts || o.Judgement != nil || verdict == nil && !ob.Guard
			view.Obligations = append(view.Obligations, o)
		}
		slices.SortStableFunc(view.Obligations, func(a, b obligationView) int { return cmp.Compare(b.trouble(), a.trouble()) })
		if counts {
			claims = append(claims, view)
		} else {
			guards = append(guards, view)
		}
	}
	slices.SortStableFunc(claims, func(a, b claimView) int { return cmp.Compare(b.trouble(), a.trouble()) })
	return claims, guards
}

func runsTests(step config.Step) bool { return step.Tests != nil }

func (c claimView) trouble() int {
	if len(c.Obligations) == 0 {
		return 0
	}
	return c.Obligations[0].trouble()
}

func (o obligationView) trouble() int {
	worsening := []record.ObligationStatus{record.ObligationUnjudged, record.ObligationInconclusive, record.ObligationFailed}
	return 1 + slices.Index(worsening, record.ObligationStatus(o.Status))
}

// read fills in what the oracle measured. It shows the readings that the verdict
// chose, and otherwise the latest.
func (o *obligationView) read(run *record.Run, trials []*record.Trial) {
	if oracle, ok := run.Oracles[o.ID]; ok {
		o.Oracle = &oracle
	}
	var shown [2]*record.Reading
	for i, side := range lifecycle.Sides {
		for _, t := range trials {
			if r, ok := t.Side(side).Readings[o.ID]; ok {
				shown[i], o.Repeats[i] = &r, append(o.Repeats[i], r.Outcome)
			}
		}
	}
	if j := o.Judgement; j != nil {
		shown = [2]*record.Reading{cmp.Or(j.Base, shown[0]), cmp.Or(j.Head, shown[1])}
	}
	o.measure(shown)
	if e := cmp.Or(telling(run, shown[1]), telling(run, shown[0])); e != nil && run.Close != nil {
		o.Evidence = fmt.Sprintf("%s/replay#lead=%s&t=%d", run.Header.Run, cmp.Or(e.Side, lifecycle.Head), e.At)
	}
}

// telling picks, of the entries that a reading read, the first whose step has a
// measurement that does not hold, and otherwise the last.
func telling(run *record.Run, r *record.Reading) (e *record.Entry) {
	if r == nil {
		return nil
	}
	for _, seq := range r.Evidence {
		if seq < 0 || seq >= int64(len(run.Entries)) {
			continue
		}
		e = &run.Entries[seq]
		if e.Observation != nil && slices.ContainsFunc(r.Measurements, func(m record.Measurement) bool {
			return !m.Holds && strings.HasPrefix(m.Name, e.Observation.Step+".")
		}) {
			break
		}
	}
	return e
}

// measure joins the two sides' measurements by what they measure.
func (o *obligationView) measure(readings [2]*record.Reading) {
	index := map[string]int{}
	for side, r := range readings {
		if r == nil {
			continue
		}
		seen := map[string]int{}
		for _, m := range r.Measurements {
			seen[m.Name]++
			key := fmt.Sprint(seen[m.Name], " ", m.Name)
			if _, ok := index[key]; !ok {
				index[key] = len(o.Measurements)
				o.Measurements = append(o.Measurements, measurementRow{Name: shorten.Runes(m.Name, maxValueRunes)})
			}
			row := &o.Measurements[index[key]]
			row.Expected = cmp.Or(shorten.Runes(m.Expected, maxValueRunes), row.Expected)
			row.Sides[side] = &measured{shorten.Runes(legible(m.Value, o.Tests), maxValueRunes), m.Holds}
		}
	}
	// A long list of passed tests is only counted, but one that refutes BASE is among them.
	if head := readings[1]; o.Obligation.Tests != nil && head != nil && head.Outcome == record.Satisfied {
		for i, row := range o.Measurements {
			if row.Sides[1] == nil && !row.Sides[0].Holds {
				o.Measurements[i].Sides[1] = &measured{row.Expected, true}
			}
		}
	}
	if count := len(o.Measurements); count > openMeasurements {
		// What went wrong on HEAD must not be among the rows that are out of sight.
		wrong := func(row measurementRow) bool { return row.Sides[1] != nil && !row.Sides[1].Holds }
		rest := slices.DeleteFunc(slices.Clone(o.Measurements), wrong)
		rows := append(slices.DeleteFunc(o.Measurements, func(row measurementRow) bool { return !wrong(row) }), rest...)
		o.Measurements, o.Folded, o.More = rows[:openMeasurements], rows[openMeasurements:min(count, maxMeasurements)], max(count-maxMeasurements, 0)
	}
}

// Go's encoder escapes these for HTML, which the template does in its own way.
var unescapeHTML = strings.NewReplacer(`\\`, `\\`, `\u003c`, "<", `\u003e`, ">", `\u0026`, "&")

// legible keeps a value as JSON, so that "1" is told from 1, unless it is a test's report.
func legible(value json.RawMessage, report bool) string {
	var text string
	if report && json.Unmarshal(value, &text) == nil && text != "" {
		return text
	}
	return unescapeHTML.Replace(string(value))
}
