package verdict

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"certus/config"
	"certus/config/shorten"
	"certus/engine/record"
)

const (
	// maxShown bounds the survivors that get an annotation.
	maxShown     = 5
	maxEditRunes = 60
	// enoughAgreed is how many inputs must fail to show a fine fault before it is taken to change nothing.
	enoughAgreed = 100
)

// byTelling orders the operators by how much a survivor says. A test that misses
// a blunt fault is further from checking the line than one that misses a fine one.
var byTelling = []record.Operator{
	record.NegateCondition, record.ChangeReturn, record.DropStatement, record.SwapArithmetic, record.SwapLogic, record.MoveBoundary, record.ChangeConstant,
}

// reportMutants joins each mutant with its result and any waiver. It returns nil for a run that asked for none.
func (j *judge) reportMutants() *record.MutantReport {
	planned := j.run.Mutation
	if planned == nil {
		return nil
	}
	report := &record.MutantReport{Possible: planned.Possible, Sampled: planned.Possible > len(planned.Mutants), Mutants: []record.JudgedMutant{}, Unmutated: planned.Unmutated}
	for i, m := range planned.Mutants {
		judged := record.JudgedMutant{Mutant: m, MutantResult: record.MutantResult{Fate: record.MutantInterrupted, Reason: "the run ended first"}}
		if read := j.run.MutantResults; read != nil && i < len(read.Results) {
			judged.MutantResult = read.Results[i]
		}
		judged.Message = mutantMessage(judged)
		judged.Waived = mutantIsOpen(judged) && (j.ruling(record.Waive, m.ID) != nil || j.waiveAll != nil)
		report.Mutants = append(report.Mutants, judged)
	}
	showSurvivors(report.Mutants, j.run.Header.Policy.Mutants.Holds())
	report.Summary = mutantSummary(report)
	if j.run.Header.Policy.Guards == "claims" && len(report.Shown()) > 0 {
		report.Summary += " Only the tests beside the change's own were tried (guards: claims)."
	}
	return report
}

// mutantIsOpen reports whether a mutant may hold a merge, and so can be waived.
func mutantIsOpen(m record.JudgedMutant) bool {
	return m.Fate != record.MutantCaught && m.Fate != record.MutantUnbuilt
}

// seemsHarmless reports whether a survivor may well change nothing, so that no test could catch it.
// A blunt fault that shows in no answer is likelier to have changed an effect.
func seemsHarmless(m record.JudgedMutant) bool {
	return m.IsFine() && m.Comparison != nil && m.Comparison.Witness == nil && m.Comparison.Agreed >= enoughAgreed
}

// showSurvivors marks the most telling survivor of a few lines, and moves those to the front.
// One that seems harmless is shown only if it holds the merge.
func showSurvivors(mutants []record.JudgedMutant, hold bool) {
	telling := func(m record.JudgedMutant) int {
		switch place := slices.Index(byTelling, m.Operator); {
		case m.Comparison != nil && m.Comparison.Witness != nil:
			return place - len(byTelling)
		case seemsHarmless(m):
			return place + len(byTelling)
		default:
			return place
		}
	}
	slices.SortStableFunc(mutants, func(a, b record.JudgedMutant) int { return cmp.Compare(telling(a), telling(b)) })
	lines := map[string]bool{}
	for i, m := range mutants {
		line := fmt.Sprint(m.Line, " ", m.Path)
		if m.Fate == record.MutantSurvived && !m.Waived && (hold || !seemsHarmless(m)) && !lines[line] && len(lines) < maxShown {
			mutants[i].Shown, lines[line] = true, true
		}
	}
	slices.SortStableFunc(mutants, func(a, b record.JudgedMutant) int {
		switch {
		case a.Shown && b.Shown:
			return 0
		case a.Shown:
			return -1
		case b.Shown:
			return 1
		}
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
	})
}

func mutantMessage(m record.JudgedMutant) string {
	var result string
	switch {
	case m.Fate == record.MutantSurvived:
		result = "every test still passes"
	case m.Fate == record.MutantUnbuilt:
		result = "the mutant could not be compiled"
	case m.Fate != record.MutantCaught:
		result = "there is no answer: " + m.Reason
	case m.How == record.ByHang:
		result = m.By + " hangs"
	case m.How == record.ByCrash:
		result = m.By + " crashes"
	default:
		result = m.By + " fails"
	}
	return sentence(mutantEdit(m.Mutant)+", "+result) + comparisonMessage(m)
}

func comparisonMessage(m record.JudgedMutant) string {
	gives := func(a record.Answer, verb, failing string) string {
		if a.Failed {
			verb = failing
		}
		return verb + " " + record.Backticked(a.Text)
	}
	switch {
	case seemsHarmless(m):
		return fmt.Sprintf(" It may change nothing: %d varied inputs got the same answers with it.", m.Comparison.Agreed)
	case m.Comparison == nil || m.Comparison.Witness == nil:
		return ""
	}
	w := m.Comparison.Witness
	return fmt.Sprintf(" Yet %s %s, and would then %s.", record.Backticked(w.Input), gives(w.Head, "gives", "fails with"), gives(w.Mutant, "give", "fail with"))
}

func mutantEdit(m record.Mutant) string {
	switch m.Operator {
	case record.DropStatement:
		return "Without " + asCode(m.Was)
	case record.NegateCondition:
		return "With the opposite of " + asCode(m.Was)
	case record.ChangeReturn:
		return fmt.Sprintf("With %s returned in place of %s", asCode(m.Now), asCode(m.Was))
	default:
		return fmt.Sprintf("With %s in place of %s", asCode(m.Now), asCode(m.Was))
	}
}

// asCode quotes source on one short line.
func asCode(source string) string {
	return record.Backticked(shorten.Runes(strings.Join(strings.Fields(source), " "), maxEditRunes))
}

func mutantSummary(r *record.MutantReport) string {
	if len(r.Mutants) == 0 {
		return "No mutant could be made of the changed statements."
	}
	fates, hung, waived, harmless := map[record.Fate]int{}, 0, 0, 0
	for _, m := range r.Mutants {
		fates[m.Fate]++
		if m.How == record.ByHang {
			hung++
		}
		if m.Waived {
			waived++
		}
		if seemsHarmless(m) {
			harmless++
		}
	}
	var parts []string
	say := func(n int, what string) {
		if n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", what))
		}
	}
	caught := "caught"
	if hung > 0 {
		caught += fmt.Sprintf(" (%d by a hang)", hung)
	}
	survived := "survived"
	if harmless > 0 {
		survived += fmt.Sprintf(" (%d may change nothing)", harmless)
	}
	say(fates[record.MutantCaught], caught)
	say(fates[record.MutantSurvived], survived)
	say(fates[record.MutantUnreached], "not reached")
	say(fates[record.MutantUnbuilt], "dropped for not compiling")
	say(fates[record.MutantUnclear]+fates[record.MutantInterrupted], "with no answer")
	summary := fmt.Sprintf("%s: %s.", plural(len(r.Mutants), "mutant"), strings.Join(parts, ", "))
	if waived > 0 {
		summary += fmt.Sprintf(" %d waived.", waived)
	}
	if r.Sampled {
		summary += fmt.Sprintf(" Only a sample ran, of %d that are possible (mutants.max).", r.Possible)
	}
	return summary
}

// checkAssertions applies the row on tests that check nothing. Tests that fail on
// BASE only for want of a name have shown that they can fail, but not that they
// can fail for a wrong answer.
func (j *judge) checkAssertions() {
	it := j.first(func(it *item) bool { return it.claim.Source == record.FromTests && it.is(record.ObligationDischarged) })
	if it == nil || j.mutants == nil || j.run.MutantResults == nil || !j.run.MutantResults.WeakControl || j.first(isStrongClaim) != nil {
		return
	}
	var tried, interrupted, unclear, owed []record.JudgedMutant
	for _, m := range j.mutants.Mutants {
		switch {
		case m.CheckedByOwn:
			return
		case m.RunByOwn:
			tried = append(tried, m)
		case m.Fate == record.MutantInterrupted:
			interrupted = append(interrupted, m)
		case m.Fate == record.MutantUnclear:
			unclear = append(unclear, m)
		case m.Fate == record.MutantUnreached && len(j.owedCode) > 0:
			owed = append(owed, m)
		}
	}
	switch {
	case len(interrupted) > 0:
		it.inconclusive(missing, record.TermMissing.With("the tests have caught no mutant yet, and one could not be tried: "+interrupted[0].Reason))
	case len(tried) > 0:
		it.inconclusive(checksNothing, fmt.Sprintf("the tests run this code but check nothing of it: they fail on BASE before they check anything, "+
			"and none of their assertions caught a mutant (%d tried, such as at %s:%d)", len(tried), tried[0].Path, tried[0].Line))
	case len(unclear) > 0:
		it.inconclusive(missing, record.TermMissing.With("the tests must catch a mutant, and none could be tried (mutants.max: 0 does without them): "+unclear[0].Reason))
	case len(owed) > 0:
		// Debt is for the rest of a change that is proved, and not for all that could be checked of it.
		it.inconclusive(checksNothing, fmt.Sprintf("the tests check nothing of this code: they fail on BASE before they check anything, "+
			"and reach none of its mutants, such as at %s:%d", owed[0].Path, owed[0].Line))
	}
}

// isStrongClaim reports whether BASE refutes a written obligation by more than the lack of something to drive.
func isStrongClaim(it *item) bool {
	return it.claim.Source == record.Declared && it.control && !it.is(record.ObligationWaived) && it.Base.Grade != "" && it.Base.Grade != config.GradeC
}

// survivors gives the gate's reasons under `mutants.survivors: hold`.
func (j *judge) survivors() (reasons []string) {
	if !j.run.Header.Policy.Mutants.Holds() {
		return nil
	}
	name := func(mutants []record.JudgedMutant) string {
		var names []string
		for _, m := range mutants {
			names = append(names, fmt.Sprintf("%s at %s:%d", m.ID, m.Path, m.Line))
		}
		return list(names)
	}
	if alive := j.mutants.With(record.MutantSurvived); len(alive) > 0 {
		reasons = append(reasons, fmt.Sprintf("%s (%s): add a test that catches each, or have a reviewer waive it", record.TermSurvivors, name(alive)))
	}
	if untried := j.mutants.With(record.MutantInterrupted); len(untried) > 0 {
		reasons = append(reasons, fmt.Sprintf("mutants not tried (%s): run again, raise budget.run, or have a reviewer waive each", name(untried)))
	}
	return reasons
}

// refuseOnMutant is Refuse for a ruling that names a mutant.
func (j *judge) refuseOnMutant(r record.Ruling) (named bool, err error) {
	if j.mutants == nil {
		return false, nil
	}
	switch i := slices.IndexFunc(j.mutants.Mutants, func(m record.JudgedMutant) bool { return m.ID == r.Obligation }); {
	case i < 0:
		return false, nil
	case r.Action != record.Waive:
		return true, fmt.Errorf("%s is a mutant, which can be waived but not deferred", r.Obligation)
	case !mutantIsOpen(j.mutants.Mutants[i]):
		return true, fmt.Errorf("%s is %s, so there is nothing to waive", r.Obligation, j.mutants.Mutants[i].Fate)
	}
	return true, nil
}
