package plan

import (
	"context"

	"certus/config"
	"certus/engine/plan/suite"
	"certus/engine/record"
)

// EverySuite returns a claim that runs all of HEAD's suites once, as the guard would, a step for each.
func (in Input) EverySuite(ctx context.Context) (record.Claim, error) {
	selections, err := suite.Select(ctx, in.Env, in.Diff)
	if err != nil {
		return record.Claim{}, err
	}
	c, read := in.experiment(record.TryPart), record.TestSelection{Role: record.AllTests, Rules: suite.Rules}
	for i, s := range in.Env.Tests {
		selections[i].Step = StepID(in.Env, i)
		c.Plan = append(c.Plan, testsStep(selections[i].Step, s, suite.GuardFiles(s, in.Diff)))
		read.Suites = append(read.Suites, selections[i].SuiteSelection)
	}
	c.Obligations = []record.Obligation{{Obligation: config.Obligation{ID: c.ID, Statement: "The tests run"}, Guard: true, Tests: &read}}
	return c, nil
}
