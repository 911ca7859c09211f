package plan

import (
	"fmt"
	"slices"
	"strings"

	"certus/config"
	"certus/engine/record"
)

// fromRules returns the claim of the first policy rule that matches, if one does.
func (in Input) fromRules() []record.Claim {
	for _, rule := range in.Policy.Rules {
		if why, ok := in.matches(rule.When); ok {
			return []record.Claim{{
				ID: "rule", Source: record.FromRule, Path: config.PolicyPath, Line: 1,
				Sentence: fmt.Sprintf("Behaviour does not change, as the policy expects when %s", strings.Join(why, " and ")),
				Obligations: []record.Obligation{{
					Obligation: config.Obligation{ID: "preserves", Statement: "The existing tests and standing claims still hold"},
					OverGuards: true,
				}},
			}}
		}
	}
	return nil
}

// matches reports whether every part of a condition holds, and words those parts.
func (in Input) matches(when config.Condition) (why []string, ok bool) {
	ok = true
	if when.Author != "" {
		why, ok = append(why, "the author is "+when.Author), strings.EqualFold(when.Author, in.PullRequest.Author)
	}
	if when.Label != "" {
		why = append(why, "the label is "+when.Label)
		ok = ok && slices.ContainsFunc(in.PullRequest.Labels, func(label string) bool { return strings.EqualFold(label, when.Label) })
	}
	if len(when.Paths) > 0 {
		why = append(why, "only "+strings.Join(when.Paths, ", ")+" changed")
		for _, name := range in.changedPaths() {
			ok = ok && config.MatchesAny(when.Paths, name)
		}
	}
	return why, ok && len(why) > 0
}
