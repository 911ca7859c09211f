package web

import (
	"cmp"
	"slices"

	"certus/config"
	"certus/engine/record"
	"certus/engine/verdict"
	"certus/sandbox/lifecycle"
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
	Repeats [2][]repeatMark
	// Evidence is the player's address, relative to the run page, at what was read.
	Evidence string
}

type repeatMark struct {
	Number   int
	Outcome  record.Outcome
	Evidence string
	// Shown says that the repeats disagree, and the measurements are this one's.
	Shown bool
}

// claimViews sorts claims into those that the verdict rests on, the most troubled first,
// guards that did nothing to it, and experiments. Uncovered is the diff's.
func claimViews(e *evidence, v *record.Verdict, uncovered string) (claims, guards, experiments []claimView) {
	judged, guarded := map[string]*record.Judgement{}, map[string]record.GuardResult{}
	if v != nil {
		for i, j := range v.Obligations {
			judged[j.ID] = &v.Obligations[i]
		}
		for _, g := range v.Guards {
			guarded[g.ID] = g
		}
	}
	for _, c := range e.Run.Claims {
		view, counts := claimView{Claim: c}, false
		for _, ob := range c.Obligations {
			o := obligationView{Obligation: ob, Status: "pending", Judgement: judged[ob.ID], Tests: slices.ContainsFunc(c.Plan, runsTests)}
			if g, ok := guarded[ob.ID]; o.Judgement != nil {
				o.Status, o.Reason = string(o.Judgement.Status), o.Judgement.Reason
			} else if ok {
				o.Status, o.Reason = g.Result, g.Reason
			} else if v != nil {
				o.Status = "not run"
			}
			if record.TermUnexecuted.Opens(o.Reason) {
				o.Reason = cmp.Or(uncovered, o.Reason)
			}
			o.Reason = verdict.Plainly(o.Reason)
			if o.Statement == c.Sentence || ob.Unclaimed != nil {
				o.Statement = ""
			}
			counts = counts || o.Judgement != nil || v == nil && !ob.Guard
			view.Obligations = append(view.Obligations, o)
		}
		slices.SortStableFunc(view.Obligations, func(a, b obligationView) int { return cmp.Compare(b.trouble(), a.trouble()) })
		switch {
		case counts:
			claims = append(claims, view)
		case c.Experiment != "" && len(c.Obligations) == 0:
			experiments = append(experiments, view)
		default:
			guards = append(guards, view)
		}
	}
	slices.SortStableFunc(claims, func(a, b claimView) int { return cmp.Compare(b.trouble(), a.trouble()) })
	// In this order, so that the page's lookups go to what is most troubled.
	for _, c := range slices.Concat(claims, guards) {
		trials := e.Run.TrialsOf(c.Claim)
		for i := range c.Obligations {
			c.Obligations[i].read(e, trials)
		}
	}
	return claims, guards, experiments
}

func runsTests(step config.Step) bool { return step.Tests != nil }

func (c claimView) trouble() int {
	if len(c.Obligations) == 0 {
		return 0
	}
	return c.Obligations[0].trouble()
}

func (o obligationView) trouble() int { return record.ObligationStatus(o.Status).Trouble() }

// read fills in what the oracle measured. Where repeats disagree, it shows the odd one
// out. Otherwise it shows the readings that the verdict chose, or the latest.
func (o *obligationView) read(e *evidence, trials []*record.Trial) {
	if oracle, ok := e.Run.Oracles[o.ID]; ok {
		o.Oracle = &oracle
	}
	var all [2][]source
	var shown [2]source
	j := cmp.Or(o.Judgement, &record.Judgement{})
	for i, side := range lifecycle.Sides {
		for _, t := range trials {
			if r, ok := t.Side(side).Readings[o.ID]; ok {
				all[i] = append(all[i], source{&r, t, side})
			}
		}
		shown[i] = chosen(all[i], side, []*record.Reading{j.Base, j.Head}[i])
	}
	odd := cmp.Or(oddOneOut(all[1]), oddOneOut(all[0]))
	for i := range all {
		for _, s := range all[i] {
			if s.trial == odd.trial {
				shown[i] = s
			}
			o.Repeats[i] = append(o.Repeats[i], repeatMark{s.trial.Repeat, s.Outcome, e.moment(s), s.trial == odd.trial})
		}
	}
	o.Evidence = cmp.Or(e.moment(odd), e.moment(shown[1]), e.moment(shown[0]))
	o.measure([2]*record.Reading{shown[0].Reading, shown[1].Reading})
	for i := range o.Measurements {
		o.Measurements[i].deepen(e, o, shown)
	}
	for i := range o.Folded {
		o.Folded[i].deepen(e, o, shown)
	}
}

// chosen finds the trial of the verdict's reading, which is the first with its outcome.
func chosen(all []source, side lifecycle.Side, judged *record.Reading) source {
	found := source{Reading: judged, side: side}
	for _, s := range all {
		if judged == nil {
			found = s
		} else if s.Outcome == judged.Outcome {
			return source{judged, s.trial, side}
		}
	}
	return found
}

// oddOneOut returns the first reading with the rarer outcome, and of two as rare the refuted. It is zero if all agree.
func oddOneOut(all []source) source {
	by := map[record.Outcome][]source{}
	for _, s := range all {
		by[s.Outcome] = append(by[s.Outcome], s)
	}
	switch refuted, satisfied := by[record.Refuted], by[record.Satisfied]; {
	case len(refuted) == 0 || len(satisfied) == 0:
		return source{}
	case len(satisfied) < len(refuted):
		return satisfied[0]
	default:
		return refuted[0]
	}
}
