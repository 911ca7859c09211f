package verdict

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"certus/config"
	"certus/engine/record"
	"certus/sandbox/lifecycle"
)

// reading returns a twin's reading if it decided something. One from a twin that
// was never driven decides nothing, however red it looks.
func reading(twin *record.Twin, id string) (record.Reading, bool) {
	r := twin.Readings[id]
	return r, twin.Reached(lifecycle.Driving) && (r.Outcome == record.Satisfied || r.Outcome == record.Refuted)
}

// tally is one obligation's decided readings on one side, over its repeats.
type tally struct{ satisfied, refuted []record.Reading }

func count(trials []*record.Trial, side lifecycle.Side, id string) tally {
	var t tally
	for _, trial := range trials {
		switch r, ok := reading(trial.Side(side), id); {
		case !ok:
		case r.Outcome == record.Satisfied:
			t.satisfied = append(t.satisfied, r)
		default:
			t.refuted = append(t.refuted, r)
		}
	}
	return t
}

func (t tally) differs() bool { return len(t.satisfied) > 0 && len(t.refuted) > 0 }

// agreeing counts the repeats with the commonest outcome, on the less steady of
// the sides that differ. It is 0 when none differs.
func agreeing(sides ...tally) int {
	n := 0
	for _, t := range sides {
		if commonest := max(len(t.satisfied), len(t.refuted)); t.differs() && (n == 0 || commonest < n) {
			n = commonest
		}
	}
	return n
}

// telling returns the reading that best explains a side: a refutation, else a gap, else any.
func telling(trials []*record.Trial, side lifecycle.Side, id string) *record.Reading {
	order := []record.Outcome{record.Satisfied, record.NotReached, record.Unreadable, record.Refuted}
	var best *record.Reading
	for _, trial := range trials {
		r, ok := trial.Side(side).Readings[id]
		if ok && (best == nil || slices.Index(order, r.Outcome) > slices.Index(order, best.Outcome)) {
			best = &r
		}
	}
	return best
}

// lowestGrade returns the weakest evidence read, or nil if nothing was. A
// reading with no grade is no stronger than C.
func lowestGrade(sides ...tally) *config.Grade {
	var lowest *config.Grade
	for _, t := range sides {
		for _, r := range slices.Concat(t.satisfied, t.refuted) {
			lowest = lower(lowest, new(cmp.Or(r.Grade, config.GradeC)))
		}
	}
	return lowest
}

func lower(a, b *config.Grade) *config.Grade {
	if a == nil || b != nil && b.Below(*a) {
		return b
	}
	return a
}

func incident(trials []*record.Trial, kind lifecycle.IncidentKind) (string, bool) {
	for _, t := range trials {
		for _, i := range t.Incidents {
			if i.Kind == kind {
				return i.Message, true
			}
		}
	}
	return "", false
}

// mishap says what kept a trial from running its course, or "".
func mishap(t *record.Trial) string {
	if message, ok := incident([]*record.Trial{t}, lifecycle.Lost); ok {
		return fmt.Sprintf("a guest was lost in repeat %d: %s", t.Repeat, message)
	}
	for _, side := range lifecycle.Sides {
		if f := t.Side(side).BootFailure; f != nil {
			return fmt.Sprintf("%s did not boot in repeat %d: %s", name(side), t.Repeat, f.Message)
		}
	}
	if !t.Base.Reached(lifecycle.Driving) || !t.Head.Reached(lifecycle.Driving) {
		return fmt.Sprintf("repeat %d was never driven", t.Repeat)
	}
	return ""
}

// gap says what evidence of an obligation a trial lacks, or "".
func gap(t *record.Trial, id string) string {
	if why := mishap(t); why != "" {
		return why
	}
	for _, side := range [...]lifecycle.Side{lifecycle.Head, lifecycle.Base} {
		if r, ok := reading(t.Side(side), id); !ok {
			return fmt.Sprintf("on %s, %s", name(side), cmp.Or(r.Reason, "no oracle read it"))
		}
	}
	return ""
}

func name(side lifecycle.Side) string { return strings.ToUpper(string(side)) }
