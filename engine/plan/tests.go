package plan

import (
	"context"
	"fmt"
	"slices"

	"certus/config"
	"certus/engine/lang/languages"
	"certus/engine/plan/suite"
	"certus/engine/record"
)

// fromTests returns the claim of the tests that the change adds or edits, and the guards of BASE's own.
func (in Input) fromTests(ctx context.Context) ([]record.Claim, []record.Finding, error) {
	own, guard := in.experiment(record.TryChanged), in.experiment(record.TryWhole)
	own.Source = record.FromTests
	changed := record.TestSelection{Role: record.ChangedTests, Rules: suite.Rules, Unguarded: in.Policy.Guards == "claims"}
	run := map[string]bool{}
	selections, err := suite.Select(ctx, in.Env, in.Diff)
	if err != nil {
		return nil, nil, err
	}
	for i, s := range in.Env.Tests {
		selections[i].Step = StepID(in.Env, i)
		sel, id := selections[i], guard.ID
		if len(in.Env.Tests) > 1 {
			id = fmt.Sprintf("%s-%d", id, i+1)
		}
		var files []string
		for _, f := range sel.Files {
			files, run[f.Path] = append(files, f.Path), true
		}
		if sel.Touched() {
			own.Plan = append(own.Plan, testsStep(sel.Step, s, files))
			changed.Suites = append(changed.Suites, sel.SuiteSelection)
		}
		if in.baseHas(s) {
			guard.Plan = append(guard.Plan, testsStep(sel.Step, s, suite.GuardFiles(s, in.Diff)))
			guard.Obligations = append(guard.Obligations, record.Obligation{
				Obligation: config.Obligation{ID: id, Statement: fmt.Sprintf("The %s tests that pass on BASE still pass", s.Runner), Line: s.Line},
				Guard:      true,
				Tests:      &record.TestSelection{Role: record.AllTests, Rules: suite.Rules, Census: in.mayClaimNothing(), Suites: []record.SuiteSelection{sel.SuiteSelection}},
			})
		}
	}

	var claims []record.Claim
	if len(own.Plan) > 0 {
		claims = append(claims, in.finishTests(own, changed))
	}
	// The guard has no overlay: BASE shows what held, and HEAD runs each test in its new form.
	if len(guard.Plan) > 0 && !changed.Unguarded && slices.Contains(in.Policy.Frontier, config.Tests) {
		guard.Shared = in.shared(guard)
		claims = append(claims, in.survey(ctx, guard)...)
	}
	if old := in.oldTests(selections); len(old.Plan) > 0 && slices.Contains(in.Policy.Frontier, config.Tests) {
		claims = append(claims, old)
	}
	return claims, in.unrunTests(run), nil
}

func testsStep(id string, s config.Suite, files []string) config.Step {
	return config.Step{ID: id, Tests: &config.TestsStep{Suite: s, Files: files}, Timeout: s.Timeout}
}

// finishTests gives the claim of the change's tests its obligations and its place.
func (in Input) finishTests(c record.Claim, changed record.TestSelection) record.Claim {
	c.Path, c.Line = firstEdited(changed)
	ob := record.Obligation{Obligation: config.Obligation{ID: "tests", Statement: "The added and edited tests pass"}, Tests: &changed}
	if !slices.Contains(in.Policy.Frontier, config.Tests) {
		ob.Defer = outside(config.Tests, "running them")
		c.Plan, c.Overlay, c.Grafts, c.Obligations = nil, nil, nil, []record.Obligation{ob}
		return c
	}
	c.Obligations = []record.Obligation{ob}
	if changed.Unguarded && hasNeighbours(changed) {
		// They run anyway, and a regression that was seen must not pass.
		c.Obligations = append(c.Obligations, record.Obligation{
			Obligation: config.Obligation{ID: "neighbouring-tests", Statement: "The other tests that run with them still pass"},
			Guard:      true,
			Tests:      &record.TestSelection{Role: record.NeighbourTests, Rules: suite.Rules, Suites: changed.Suites},
		})
	}
	return c
}

// firstEdited returns where to annotate the claim.
func firstEdited(changed record.TestSelection) (path string, line int) {
	for _, s := range changed.Suites {
		for _, f := range s.Files {
			if i := slices.IndexFunc(f.Tests, func(t record.DeclaredTest) bool { return t.Touch == record.Edited }); i >= 0 {
				return f.Path, f.Tests[i].Line
			}
		}
	}
	return changed.Suites[0].Files[0].Path, 1
}

// hasNeighbours reports whether tests that the change leaves alone may run with its own.
func hasNeighbours(changed record.TestSelection) bool {
	for _, s := range changed.Suites {
		for _, f := range s.Files {
			if runner := languages.Runner(s.Runner).Traits(); runner.ByFolder || runner.Vague || f.Rest == record.Untouched ||
				slices.ContainsFunc(f.Tests, func(t record.DeclaredTest) bool { return t.Touch == record.Untouched }) {
				return true
			}
		}
	}
	return false
}

// unrunTests explains a change whose test files no suite takes up.
func (in Input) unrunTests(run map[string]bool) []record.Finding {
	for _, f := range in.Diff.Files {
		if f.Path != "" && !run[f.Path] && suite.LooksLikeTest(f.Path) {
			return []record.Finding{{Rule: "test-not-run", Level: record.Notice, Path: f.Path, Line: 1,
				Message: "No suite runs this file, so it proves nothing. Declare its runner, or widen `match`, under `tests` in " + config.EnvPath + "."}}
		}
	}
	return nil
}
