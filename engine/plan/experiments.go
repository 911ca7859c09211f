package plan

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"certus/config"
	"certus/engine/change"
	"certus/engine/lang/languages"
	"certus/engine/plan/suite"
	"certus/engine/record"
	"certus/sandbox/lifecycle"
)

var purposes = map[record.Experiment]struct{ id, sentence string }{
	record.TryChanged:   {"tests", "The tests that this change adds or edits pass with it, and not without"},
	record.TryWhole:     {"existing-tests", "The tests that pass on BASE still pass"},
	record.TryPart:      {"existing-tests-part", "The tests that pass on BASE still pass"},
	record.TryRepeat:    {"tests-repeated", "The tests that passed on HEAD pass again"},
	record.TryChosen:    {"tests-on-base", "The tests that do not pass on HEAD did not on BASE"},
	record.TryOld:       {"old-tests", "No test that this change breaks is loosened, skipped or removed"},
	record.TryProving:   {"proving-tests", "The tests that fail on BASE themselves run the change"},
	record.TryAgain:     {"tests-again", "The tests give the same answer each time"},
	record.TryNewForms:  {"rewritten-tests", "The rewritten tests fail on BASE"},
	record.TryOldPruned: {"old-tests-pruned", "The old tests that need nothing which this change removes still pass"},
	record.TryNewPruned: {"rewritten-tests-pruned", "The rewritten tests that need nothing which this change adds fail on BASE"},
}

// experiment returns a claim with no plan yet, whose twins get the tests that the experiment calls for.
func (in Input) experiment(e record.Experiment) record.Claim {
	c := record.Claim{ID: purposes[e].id, Sentence: purposes[e].sentence, Source: record.BaseTests, Experiment: e, Path: config.EnvPath}
	if e.TestsOn(lifecycle.Base) != e.TestsOn(lifecycle.Head) {
		return c
	}
	settings, named := suite.ChangedSettings(in.Env, in.Diff)
	c.Settings, c.Overlay = settings, slices.Concat(in.overlay(in.changedPaths()), suite.Helpers(in.Env, in.Diff), named)
	if e.TestsOn(lifecycle.Head) == lifecycle.Base {
		// HEAD's code keeps the files that it adds and may need.
		isTest := suite.IsTest(in.Env)
		c.Overlay = slices.DeleteFunc(c.Overlay, func(name string) bool { return !isTest(name) && !in.Diff.Base.Has(name) })
	}
	c.Overlay, c.Grafts = suite.Carried(in.Diff, c.Overlay)
	c.Overlay = slices.Compact(slices.Sorted(slices.Values(c.Overlay)))
	return c
}

func (in Input) tree(side lifecycle.Side) *change.Tree {
	if side == lifecycle.Base {
		return in.Diff.Base
	}
	return in.Diff.Head
}

// Answer plans the experiment that a question calls for. It has no obligations:
// those of the planned tests read it. The files are to be its inputs.
func (in Input) Answer(ctx context.Context, q record.Question, planned []record.Claim) (record.Claim, map[string][]byte) {
	c, taken := in.experiment(q.Experiment), map[string]bool{}
	for _, other := range planned {
		taken[other.ID] = true
	}
	if q.Experiment == record.TryWhole {
		c.ID, c.Sentence = "whole-suite", "The tests do the same in the whole suite as by themselves"
	}
	if i := slices.IndexFunc(planned, func(c record.Claim) bool { return c.Experiment == record.TrySurvey }); i >= 0 && q.Experiment == record.TryWhole {
		c.PartOf = planned[i].ID
	}
	c.ID, c.Runs = unused(taken, c.ID), q.Runs
	s := in.Env.Tests[0]
	for i, other := range in.Env.Tests {
		if StepID(in.Env, i) == q.Step {
			s = other
		}
	}
	onBase, onHead := in.tree(q.Experiment.TestsOn(lifecycle.Base)), in.tree(q.Experiment.TestsOn(lifecycle.Head))
	trees := []*change.Tree{onBase, onHead}
	if twin := q.Experiment.OnlyOn(); twin != "" {
		trees = []*change.Tree{in.tree(q.Experiment.TestsOn(twin))}
	}
	files := suite.FilesOf(s, q.Units, trees...)
	if len(files) == 0 {
		files = suite.GuardFiles(s, in.Diff)
	}
	c.Plan = []config.Step{testsStep(q.Step, s, files)}
	prunable := func() []string {
		if suite.Mingles(s) {
			return slices.Concat(suite.Files(s, onBase), c.Overlay) // files that are built together fail together
		}
		return slices.Concat(suite.FilesOf(s, q.Units, onBase), c.Overlay)
	}
	switch q.Experiment {
	case record.TryChosen:
		c.Plan[0].Tests.Only = &config.Only{Tests: q.Tests}
	case record.TryProving:
		c.Plan = []config.Step{testsStep(q.Step+record.LoadSuffix, s, files), c.Plan[0]}
		c.Plan[0].Tests.Only, c.Plan[1].Tests.Only = &config.Only{}, &config.Only{Tests: q.Tests}
	case record.TryOldPruned:
		return c, suite.Pruned(ctx, in.Diff, onBase, prunable(), suite.SurfaceOf(ctx, in.Diff).Old)
	case record.TryNewPruned:
		return c, suite.Pruned(ctx, in.Diff, onBase, prunable(), suite.SurfaceOf(ctx, in.Diff).New)
	}
	return c, nil
}

// StepID names the step that runs one of the environment's suites.
func StepID(env *config.Env, suite int) string {
	if len(env.Tests) == 1 {
		return "tests"
	}
	return fmt.Sprintf("tests_%d", suite+1)
}

// oldTests returns the claim that runs BASE's tests on HEAD's code. It has no plan
// where the change leaves them as they were, since the guard then does just that.
func (in Input) oldTests(selections []suite.Selection) record.Claim {
	c := in.experiment(record.TryOld)
	read := record.TestSelection{Role: record.OldTests, Rules: suite.Rules, Census: in.mayClaimNothing()}
	for i, sel := range selections {
		s, files := in.Env.Tests[i], maps.Clone(sel.Rewritten)
		reconfigured := len(c.Settings) > 0
		if old, differs := in.oldSuite(i); differs {
			s, reconfigured = old, true
		}
		step := testsStep(sel.Step, s, slices.Sorted(maps.Keys(files)))
		wholeHeld := in.Policy.Guards != "claims" && in.baseHas(s)
		if wholeHeld && (reconfigured || sel.SupportChanged) {
			step.Tests.Files = suite.GuardFiles(s, in.Diff)
		} else if len(files) == 0 {
			continue
		}
		c.Plan, read.Suites = append(c.Plan, step), append(read.Suites, sel.SuiteSelection)
	}
	c.Obligations = []record.Obligation{{Obligation: config.Obligation{ID: c.ID, Statement: c.Sentence}, Guard: true, Tests: &read}}
	if i := slices.IndexFunc(read.Suites, func(s record.SuiteSelection) bool {
		return len(s.Originals) > 0 && in.Diff.Head.Has(s.Originals[0].Path)
	}); i >= 0 {
		c.Path, c.Line = read.Suites[i].Originals[0].Path, 1
	}
	return c
}

// oldSuite returns BASE's way of running a suite, if the change edits that. A new command may leave tests out.
func (in Input) oldSuite(i int) (old config.Suite, differs bool) {
	text, _ := in.Diff.Base.Read(config.EnvPath)
	env, err := config.ParseEnv(config.EnvPath, text)
	if err != nil || !in.EnvEdited || i >= len(env.Tests) {
		return old, false
	}
	old, now := env.Tests[i], in.Env.Tests[i]
	return old, old.Runner == now.Runner && old.Dir == now.Dir && (old.Run != now.Run || !maps.Equal(old.Env, now.Env) || !slices.Equal(old.Match, now.Match))
}

// baseHas reports whether BASE may have tests of the suite.
func (in Input) baseHas(s config.Suite) bool {
	return languages.Runner(s.Runner).Traits().Vague || slices.ContainsFunc(in.Diff.Base.Paths(), func(name string) bool { return suite.Concerns(s, name) })
}
