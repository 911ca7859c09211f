// Package builtin holds the catalogued instruments: conditions, primitives and the
// expression language. They are functions of evidence and do no I/O of their
// own. Package cage is what runs them over a run's evidence.
package builtin

import (
	"context"
	"encoding/json"
	"time"

	"certus/config"
	"certus/engine/oracle/observe"
	"certus/engine/record"
)

// Twins is the evidence of one trial.
type Twins struct{ Base, Head observe.Twin }

// Readings is what an oracle made of one trial.
type Readings struct{ Base, Head record.Reading }

// Both gives the twins the same reading.
func Both(r record.Reading) Readings { return Readings{r, r} }

// Read applies a catalogued oracle or an expression to each trial of a claim.
func Read(ctx context.Context, o record.Oracle, plan []config.Step, trials []Twins) []Readings {
	read, err := instrument(ctx, o, plan, trials)
	out := make([]Readings, len(trials))
	for i, trial := range trials {
		if err != nil {
			out[i] = Both(Unreadable("the oracle cannot be run: " + err.Error()))
		} else {
			out[i] = read(trial)
		}
	}
	return out
}

func instrument(ctx context.Context, o record.Oracle, plan []config.Step, all []Twins) (func(Twins) Readings, error) {
	each := func(measure func(*sheet, observe.Twin)) func(Twins) Readings {
		return func(t Twins) Readings {
			var base, head sheet
			measure(&base, t.Base)
			measure(&head, t.Head)
			return Readings{base.reading(), head.reading()}
		}
	}
	switch o.Language {
	case record.LanguageExpect:
		var expectations []config.Expectation
		err := json.Unmarshal([]byte(o.Source), &expectations)
		return each(func(s *sheet, e observe.Twin) {
			for _, x := range expectations {
				s.expect(x, e, plan)
			}
		}), err
	case record.LanguagePreserves:
		return preservation(o, all)
	case record.LanguageGraph:
		var g Graph
		err := json.Unmarshal([]byte(o.Source), &g)
		return g.read, err
	default:
		x, err := Compile(o.Source, plan)
		return each(func(s *sheet, e observe.Twin) { s.assertOver(ctx, x, e) }), err
	}
}

// untilLimit bounds one look at a polling condition.
const untilLimit = 2 * time.Second

// Holds reports whether a step's polling may end. It runs in the caller's
// process, and its answer is never a reading.
func Holds(until config.Until, e observe.Twin) bool {
	var s sheet
	for _, x := range until.Expect {
		s.expect(x, e, e.Plan())
	}
	if until.Assert != "" {
		x, err := Compile(until.Assert, e.Plan())
		if err != nil {
			return false
		}
		ctx, cancel := context.WithTimeout(context.Background(), untilLimit)
		defer cancel()
		s.assertOver(ctx, x, e)
	}
	return s.reading().Outcome == record.Satisfied
}
