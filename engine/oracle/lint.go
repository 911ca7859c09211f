package oracle

import (
	"certus/config"
	"certus/engine/oracle/admit"
	"certus/engine/oracle/builtin"
	"certus/engine/oracle/synth"
	"certus/engine/record"
)

// Lint reports what synthesis and the gate would refuse in a claim, as far as
// that shows without running anything.
func Lint(file string, c *config.Claim) config.Problems {
	var problems config.Problems
	for _, step := range c.Plan {
		if step.Until != nil && step.Until.Assert != "" {
			if _, err := builtin.Compile(step.Until.Assert, c.Plan); err != nil {
				problems = append(problems, config.Problem{File: file, Line: step.Line, Message: "step " + step.ID + ": until: " + err.Error()})
			}
		}
	}
	claim := record.Claim{Sentence: c.Claim, Plan: c.Plan}
	for _, ob := range c.Obligations {
		if ob.Defer != nil {
			continue
		}
		unread := ob.Checker != nil && ob.Checker.Source == ""
		if unread {
			checker := *ob.Checker
			checker.Source, ob.Checker = checker.File, &checker
		}
		result, ladder := synth.Start(claim, record.Obligation{Obligation: ob}, func() []builtin.Fact { return nil })
		if unread {
			// Without its file, only a checker's inputs can be checked.
			result.Oracle.Language = ""
		}
		var why string
		switch refusal := result.Oracle.Refusal; {
		case ladder != nil, result.Request != nil:
		case refusal != nil:
			why = refusal.Reason
		default:
			if err := admit.Check(result.Oracle, c.Plan); err != nil {
				why = err.Error()
			}
		}
		if why != "" {
			problems = append(problems, config.Problem{File: file, Line: ob.Line, Message: "obligation " + ob.ID + ": " + why})
		}
	}
	return problems
}
