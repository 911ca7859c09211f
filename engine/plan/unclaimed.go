package plan

import (
	"context"
	"slices"
	"strings"

	"certus/config"
	"certus/engine/lang/languages"
	"certus/engine/plan/loss"
	"certus/engine/plan/suite"
	"certus/engine/record"
)

// mayClaimNothing reports whether the change could come to be judged as keeping behaviour.
func (in Input) mayClaimNothing() bool {
	return in.Policy.Preserves() || slices.ContainsFunc(in.Debt, func(d record.Debt) bool { return d.Code.Path != "" })
}

// Unclaimed returns the claim of a change that has turned out to make none: that it keeps behaviour.
func (in Input) Unclaimed(ctx context.Context, planned []record.Claim) record.Claim {
	isTest := suite.IsTest(in.Env)
	found := loss.Find(ctx, in.Diff, func(name string) bool { return isTest(name) && !isCertus(name) }, func(name string) bool {
		return !isTest(name) && in.wasSource(name)
	})
	taken := map[string]bool{}
	for _, c := range planned {
		taken[c.ID] = true
		for _, ob := range c.Obligations {
			taken[ob.ID] = true
		}
	}
	id := unused(taken, "unclaimed")
	return record.Claim{
		ID: id, Source: record.ClaimsNothing, Sentence: "The change claims nothing, so it is taken to claim that it keeps behaviour",
		Obligations: []record.Obligation{{
			Obligation: config.Obligation{ID: id, Statement: "No check finds that behaviour has changed"},
			OverGuards: true, Unclaimed: &found,
		}},
	}
}

// wasSource reports whether a changed file that is no test is source on BASE. The
// diff gives a renamed file the kind that it has on HEAD.
func (in Input) wasSource(name string) bool {
	f := in.Diff.Files[slices.IndexFunc(in.Diff.Files, func(f record.ChangedFile) bool { return f.OldPath == name })]
	if f.Path == "" || f.Path == name && f.Kind != record.DataFile {
		return f.Kind == record.SourceFile
	}
	return languages.Of(name) != nil && !languages.IsTooling(name) && !isCertus(name) && !config.MatchesAny(in.Policy.Coverage.Ignore, name)
}

func isCertus(name string) bool { return strings.HasPrefix(name, config.Dir+"/") }
