package web

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"certus/config/shorten"
	"certus/engine/lang/result"
	"certus/engine/oracle/observe"
	"certus/engine/record"
	"certus/engine/replay"
)

// Limits on one obligation's table. The player and the ledger hold the rest.
const (
	openMeasurements = 6
	maxMeasurements  = 50
	maxValueRunes    = 400
	// longValueRunes is the most that a reader can compare by eye.
	longValueRunes = 80
)

type measurementRow struct {
	Name, Expected string
	// Sides holds BASE and HEAD. One that took no such measurement is nil.
	Sides [2]*measured
	// Contrasts and Wanted, which is all that was expected, are for long values.
	Contrasts []*contrast
	Wanted    string
	// Trace is for a test that failed on HEAD.
	Trace string
}

type measured struct {
	record.Measurement
	Text string
	// Whole is the address of a long value.
	Whole string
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
			row.Sides[side] = &measured{Measurement: m, Text: shorten.Runes(legible(m.Value, o.Tests), maxValueRunes)}
		}
	}
	if o.Obligation.Tests != nil {
		o.keepFailures(readings[1])
	}
	if count := len(o.Measurements); count > openMeasurements {
		// What went wrong on HEAD must not be among the rows that are out of sight.
		rest := slices.DeleteFunc(slices.Clone(o.Measurements), measurementRow.wrong)
		rows := append(slices.DeleteFunc(o.Measurements, func(row measurementRow) bool { return !row.wrong() }), rest...)
		o.Measurements, o.Folded, o.More = rows[:openMeasurements], rows[openMeasurements:min(count, maxMeasurements)], max(count-maxMeasurements, 0)
	}
}

// keepFailures leaves only the tests that fail on either twin, if any do. A reading
// that has a failure lists nothing else, so the other rows would be half empty.
func (o *obligationView) keepFailures(head *record.Reading) {
	failures := slices.DeleteFunc(slices.Clone(o.Measurements), func(row measurementRow) bool { return !row.fails() })
	if len(failures) == 0 {
		return
	}
	o.Measurements = failures
	// A long list of passed tests is only counted, but one that refutes BASE is among them.
	for i, row := range failures {
		if row.Sides[1] == nil && head != nil && head.Outcome == record.Satisfied {
			failures[i].Sides[1] = reported(result.Passed)
		}
	}
}

func reported(outcome result.Outcome) *measured {
	return &measured{Measurement: record.Measurement{Holds: outcome == result.Passed}, Text: string(outcome)}
}

func (row measurementRow) fails() bool {
	return row.wrong() || row.Sides[0] != nil && !row.Sides[0].Holds
}

func (row measurementRow) wrong() bool { return row.Sides[1] != nil && !row.Sides[1].Holds }

// deepen adds what the row's cells have no room for.
func (row *measurementRow) deepen(e *evidence, o *obligationView, from [2]source) {
	if o.Tests {
		if row.wrong() {
			row.Trace = e.trace(from[1], row.Sides[1].Measurement)
		}
		// A reading leaves out a test that fails only on the other twin.
		if i := slices.Index(row.Sides[:], nil); i >= 0 && row.fails() {
			if outcome := e.outcome(from[i], row.Sides[1-i].Name); outcome != result.Absent {
				row.Sides[i] = reported(outcome)
			}
		}
		return
	}
	long := func(m *measured) bool { return m != nil && shorten.Runes(m.Text, longValueRunes) != m.Text }
	if !slices.ContainsFunc(row.Sides[:], long) {
		return
	}
	values := [2]any{absent{}, absent{}}
	for i, m := range row.Sides {
		if m == nil || m.Value == nil {
			continue
		}
		if values[i], m.Whole = e.whole(from[i], m.Measurement); m.Whole != "" {
			m.Text = shorten.Runes(m.Text, longValueRunes)
		} else {
			values[i], _ = observe.Decode(string(m.Value)) // the ledger's start of it
		}
	}
	add := func(label string, value any) {
		if c := newContrast([2]string{label, "HEAD"}, value, values[1]); c != nil && value != (absent{}) && values[1] != (absent{}) {
			row.Contrasts, row.Expected = append(row.Contrasts, c), shorten.Runes(row.Expected, longValueRunes)
		}
	}
	// The start of a value would seem to differ from the whole of what was expected.
	if row.wrong() && row.Sides[1].Whole != "" {
		if want, ok := wanted(o.Obligation.Obligation, row.Sides[1].Measurement); ok {
			row.Wanted = spell(want)
			add("Expected", want)
		}
	}
	add("BASE", values[0])
}

// legible keeps a value as JSON, so that "1" is told from 1, unless it is a test's report.
func legible(value json.RawMessage, report bool) string {
	var text string
	if report && json.Unmarshal(value, &text) == nil && text != "" {
		return text
	}
	return replay.Legible(value)
}
