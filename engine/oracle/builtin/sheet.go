package builtin

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"unicode/utf8"

	"certus/config"
	"certus/config/shorten"
	"certus/engine/oracle/observe"
	"certus/engine/record"
)

// maxShown bounds a measured value in the ledger; the artifact holds all of it.
const maxShown = 600

// sheet gathers the measurements of one reading.
type sheet struct {
	record.Reading
	refuted bool
}

// look reads a path, and notes the evidence and its grade.
func (s *sheet) look(e observe.Twin, path string) observe.Value {
	v := e.At(path)
	if s.Grade == "" || v.Grade.Below(s.Grade) {
		s.Grade = v.Grade
	}
	if v.Seq != 0 && !slices.Contains(s.Evidence, v.Seq) {
		s.Evidence = append(s.Evidence, v.Seq)
	}
	return v
}

// gap notes something that could not be measured. The first one is reported.
func (s *sheet) gap(why string) { s.Reason = cmp.Or(s.Reason, why) }

// note records how a value fared against what was expected of it.
func (s *sheet) note(name string, v observe.Value, expected string, t truth) {
	m := record.Measurement{Name: name, Expected: clip(expected), Holds: t == yes}
	switch {
	case v.State == observe.Missing, t == unsure && v.State != observe.Found:
		s.gap(clip(v.Why))
		return
	case t == unsure:
		s.gap(hiddenReason(name))
		return
	case v.State == observe.Found:
		m.Value = Show(v.Data)
	case v.State == observe.Broken || v.Doubtful:
		m.Expected += " (" + clip(v.Why) + ")"
	}
	s.refuted = s.refuted || t == no
	s.Measurements = append(s.Measurements, m)
}

func hiddenReason(name string) string {
	return "the answer for " + name + " turns on a part that is redacted, cut off or too large"
}

// reading settles the outcome. One refuted condition refutes, whatever else is unknown.
func (s *sheet) reading() record.Reading {
	r := s.Reading
	slices.Sort(r.Evidence)
	switch {
	case s.refuted:
		r.Outcome, r.Reason, r.Remedy, r.Gap = record.Refuted, "", "", ""
	case r.Reason != "" || len(r.Measurements) == 0:
		r.Outcome, r.Grade, r.Reason = record.Unreadable, "", cmp.Or(r.Reason, "nothing was measured")
	default:
		r.Outcome = record.Satisfied
	}
	return r
}

// Unreadable is the reading of an oracle that measured nothing.
func Unreadable(why string) record.Reading {
	return record.Reading{Outcome: record.Unreadable, Reason: clip(why)}
}

func found(data any) observe.Value {
	return observe.Value{State: observe.Found, Data: data, Grade: config.GradeA}
}

// Show spells a measured value for the ledger, shortened if it is long.
func Show(data any) json.RawMessage {
	if text, ok := data.(string); ok && !utf8.ValidString(text) {
		return observe.JSON(fmt.Sprintf("%d bytes, sha256:%x", len(text), sha256.Sum256([]byte(text))))
	}
	if whole := observe.JSON(data); len(whole) <= maxShown {
		return whole
	}
	return observe.JSON(clip(observe.Text(data)))
}

func clip(text string) string {
	if len(text) <= maxShown {
		return text
	}
	return fmt.Sprintf("%s… (%d bytes)", shorten.Prefix(text, maxShown), len(text))
}
