package plan

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"certus/config"
	"certus/engine/lang/languages"
	"certus/engine/plan/reach"
	"certus/engine/plan/suite"
	"certus/engine/record"
)

// survey turns the guard into one that runs on HEAD and is only listed on BASE. It
// returns that, and the further parts of a suite that is split.
func (in Input) survey(ctx context.Context, guard record.Claim) []record.Claim {
	cannotList := func(step config.Step) bool {
		runner := languages.Runner(step.Tests.Suite.Runner).Traits()
		return runner.Vague || runner.CannotList
	}
	if slices.ContainsFunc(guard.Plan, cannotList) {
		return []record.Claim{guard}
	}
	wholes := guard.Plan
	guard.Experiment, guard.Plan = record.TrySurvey, nil
	claims := []record.Claim{guard}
	for i, whole := range wholes {
		selection := guard.Obligations[i].Tests
		d := in.divide(ctx, whole, selection.Suites[0])
		selection.Survey = &d.Survey
		claims[0].Listing = append(claims[0].Listing, d.listing)
		for k, steps := range d.parts {
			if k == len(claims) {
				claims = append(claims, in.experiment(record.TryPart))
				claims[k].ID, claims[k].PartOf = fmt.Sprintf("%s-part-%d", guard.ID, k+1), guard.ID
			}
			claims[k].Plan = append(claims[k].Plan, steps...)
		}
	}
	return claims
}

// division is how one suite is surveyed.
type division struct {
	record.Survey
	listing config.Step
	// parts holds the steps of each of HEAD's twins.
	parts [][]config.Step
}

func (in Input) divide(ctx context.Context, whole config.Step, sel record.SuiteSelection) division {
	s := whole.Tests.Suite
	history, onHead := in.Histories[whole.ID], suite.UnitsOf(in.Env, s, in.Diff.Head)
	var own []string
	for _, f := range sel.Files {
		if unit := languages.Runner(s.Runner).Traits().Unit(f.Path); onHead[unit] != nil {
			own = append(own, unit)
		}
	}
	units := slices.DeleteFunc(onHead.Names(), func(unit string) bool { return history.IsIdle(in.Diff.Head, unit) && !slices.Contains(own, unit) })
	d := division{
		Survey:  record.Survey{Ran: len(units), Total: len(units), Parts: 1, Failing: history.Failing},
		listing: testsStep(whole.ID, s, whole.Tests.Files), parts: [][]config.Step{{whole}},
	}
	d.listing.Tests.List = true
	obstacle := in.keepsWhole(s, history, units)
	if in.Policy.Guards == "affected" {
		if d.Why = cmp.Or(obstacle, in.hidesReach()); d.Why == "" {
			in.narrow(ctx, &d, history, onHead, units)
			return d
		}
	}
	if shares := history.Split(units, in.Seats); obstacle == "" && len(shares) > 1 {
		d.parts, d.Parts = nil, len(shares)
		for i, share := range shares {
			// The change's own tests meet every other, as they would in the whole suite.
			d.parts = append(d.parts, []config.Step{piece(whole, i, onHead.Files(slices.Concat(share, own)))})
		}
	}
	return d
}

// keepsWhole says why a suite cannot be run by naming its files, or is empty.
func (in Input) keepsWhole(s config.Suite, history reach.History, units []string) string {
	switch needy := history.NeedyIn(in.Diff.Base); {
	case suite.Mingles(s):
		return "they are built together with the source"
	case in.Reconfigures():
		return "the change edits how they are run"
	case len(history.Strays) > 0:
		return fmt.Sprintf("the runner finds tests that `match` does not, as in %s", history.Strays[0])
	case needy != "":
		return fmt.Sprintf("a test in %s passes only in the whole suite", needy)
	case len(units) == 0:
		return "`match` finds none of them"
	}
	return ""
}

// Reconfigures reports whether the change edits how tests are run.
func (in Input) Reconfigures() bool {
	settings, _ := suite.ChangedSettings(in.Env, in.Diff)
	return len(settings) > 0 || in.EnvEdited
}

// hidesReach says why no map could show what the tests reach, or is empty.
func (in Input) hidesReach() string {
	for _, name := range in.Env.StartOrder() {
		if !in.Env.Services[name].Ready.Exits {
			return "any of them may reach the change through the service " + name
		}
	}
	return ""
}

// narrow keeps the units that the change can reach, and has them traced.
func (in Input) narrow(ctx context.Context, d *division, history reach.History, onHead suite.Units, units []string) {
	whole := d.parts[0][0]
	base, head := reach.NewTree(in.Env, in.EnvText, in.Diff.Base), reach.NewTree(in.Env, in.EnvText, in.Diff.Head)
	onBase := suite.UnitsOf(in.Env, whole.Tests.Suite, in.Diff.Base)
	choice := history.Affected(ctx, base, head, units, onBase.Names())
	// A test may ask whether any file exists, without reading it.
	_, removed := in.Diff.Head.Delta(in.Diff.Base)
	if len(removed) > 0 {
		choice = reach.Choice{Units: units}
	}
	d.Ran, d.Runs = len(choice.Units), choice.Runs
	switch {
	case base.Basis != head.Basis, len(removed) > 0:
		d.Why = "the change adds or removes a file, or edits what setup or a seed takes"
	case choice.Unmapped == d.Total:
		d.Why = "no earlier run has mapped what they reach on BASE"
	case !d.Partial():
		d.Why = "the change may reach each of them"
	default:
		d.Why = "earlier runs show that the others neither execute nor read anything that it changes"
		d.listing.Tests.Files = onBase.Files(choice.Units)
	}
	shares, number := history.Share(history.Pieces(choice.Units), in.Seats), 0
	d.parts, d.Parts = make([][]config.Step, len(shares)), len(shares)
	for i, share := range shares {
		for _, together := range share {
			step := piece(whole, number, onHead.Files(together))
			step.Tests.Trace = true
			d.parts[i], number = append(d.parts[i], step), number+1
		}
	}
}

// piece returns a step that runs some of a suite. The first keeps the suite's ID.
func piece(whole config.Step, index int, files []string) config.Step {
	id := whole.ID
	if index > 0 {
		id = fmt.Sprint(id, record.PieceSeparator, index+1)
	}
	return testsStep(id, whole.Tests.Suite, files)
}
