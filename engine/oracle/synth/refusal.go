package synth

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"certus/config"
	"certus/engine/oracle/builtin"
	"certus/engine/oracle/observe"
	"certus/engine/record"
)

// Rungs lists the ladder, lowest first.
func Rungs() []config.Rung {
	return []config.Rung{config.RungRecipe, config.RungPrimitives, config.RungExpression, config.RungWasm, config.RungNative, config.RungExperiment}
}

// Reconsider turns a gap that an oracle met in the evidence into a refusal.
func Reconsider(claim record.Claim, ob record.Obligation, o record.Oracle, r record.Reading, inventory func() []builtin.Fact) Result {
	s := &search{claim: claim, ob: ob, inventory: inventory, climbs: slices.Clone(o.Climbs)}
	if ob.Measure == nil {
		s.ob.Measure = named(ob.Statement, claim.Plan)
	}
	result, _ := s.shortOfEvidence(o.Rung, &builtin.GapError{Gap: r.Gap, Why: r.Reason})
	return result
}

// shortOfEvidence refuses, if err says that no rung could do better with this evidence.
func (s *search) shortOfEvidence(from config.Rung, err error) (Result, bool) {
	if file, ok := errors.AsType[*observe.UncapturedError](err); ok {
		if grid := s.grid(); grid != nil {
			return s.gap(from, record.GapAbsent, file.Error(), gridWording, grid), true
		}
		if m := s.ob.Measure; m != nil {
			return s.capture(from, uncaptured(operands(*m), s.claim.Plan)), true
		}
		return s.capture(from, []observe.UncapturedError{*file}), true
	}
	gap, ok := errors.AsType[*builtin.GapError](err)
	if !ok {
		return Result{}, false
	}
	if gap.Gap == record.GapDiagnostic {
		if grid := s.grid(); grid != nil {
			return s.gap(from, gap.Gap, gap.Why, gridWording, grid), true
		}
	}
	return s.gap(from, gap.Gap, gap.Why, map[record.Gap]string{
		record.GapShape:        "an observation of the shape that the measurement reads",
		record.GapWrongCapture: "a step that captures the artifact itself, not a description of it",
		record.GapComparand:    "an independent value to compare with",
		record.GapDiagnostic:   "a fixture varied enough that a wrong result would look different",
	}[gap.Gap], nil), true
}

const gridWording = "a source image in which each pixel encodes its own coordinates, the region selected, and the image that results"

func (s *search) capture(from config.Rung, files []observe.UncapturedError) Result {
	var names []string
	for _, f := range files {
		names = append(names, fmt.Sprintf("%s after the step %s", f.File, f.Step))
	}
	return s.gap(from, record.GapAbsent, files[0].Error(), "the content of "+strings.Join(names, " and "), &Request{Capture: files})
}

// gap goes to the top of the ladder: no rung can read what was not recorded.
func (s *search) gap(from config.Rung, gap record.Gap, why, wouldProve string, request *Request) Result {
	rungs := Rungs()
	for _, rung := range rungs[slices.Index(rungs, from) : len(rungs)-1] {
		s.pass(rung, NoEvidence, why)
	}
	result := s.refuse(config.RungExperiment, fmt.Sprintf("%s: %s", gap, why))
	refusal := result.Oracle.Refusal
	refusal.Gap, refusal.Available, refusal.WouldProve = gap, s.available(), strings.TrimSuffix(wouldProve, ".")
	refusal.Unproved = strings.TrimSuffix(strings.TrimSpace(cmp.Or(s.ob.Statement, s.claim.Sentence)), ".")
	result.Request, refusal.Circumstantial = request, request != nil
	return result
}

// available names the application's own values if it gave any, since every step
// has a status or an exit code.
func (s *search) available() string {
	const most = 8
	var own, all []string
	for _, fact := range s.inventory() {
		path, err := config.ParsePath(fact.Path)
		if m := s.ob.Measure; err != nil || m != nil && !strings.HasPrefix(m.Of.Observe, path.Step+".") {
			continue
		}
		if all = append(all, fact.Path); slices.Contains([]string{"json", "rows", "files", "read", "reply"}, path.Parts[0].Key) {
			own = append(own, fact.Path)
		}
	}
	if len(own) == 0 {
		own = all
	}
	switch {
	case len(own) == 0:
		return "none"
	case len(own) > most:
		return fmt.Sprintf("%s and %d more values", strings.Join(own[:most], ", "), len(own)-most)
	}
	return strings.Join(own, ", ") + " only"
}
