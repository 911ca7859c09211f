package oracle

import (
	"context"
	"fmt"
	"slices"

	"certus/config"
	"certus/engine/change"
	"certus/engine/oracle/draft"
	"certus/engine/record"
)

// DraftType is the media type of the artifact that holds a drafted claim file.
const DraftType = "application/vnd.certus.claim+yaml"

// Draft has the model draft claims for the changed nodes that nothing proved. The
// caller appends and runs them as it does any other. A model that fails is a
// finding, not an error, and with none configured there are no drafts.
func (a *Assessor) Draft(ctx context.Context, broker Broker, diff *change.Diff, env *config.Env, unproved []record.Node) ([]record.Claim, error) {
	model := a.model(broker)
	if model == nil || len(unproved) == 0 {
		return nil, nil
	}
	remark := func(message string) {
		broker.Append(record.Entry{Finding: &record.Finding{
			Rule: "drafted-claim", Level: record.Notice, Path: unproved[0].Path, Line: unproved[0].First, Message: message,
		}})
	}
	header := broker.Run().Header
	// The world was built before any draft, and may hold no browser.
	header.Policy.Frontier = slices.DeleteFunc(slices.Clone(header.Policy.Frontier), func(b config.Boundary) bool { return b == config.Browser })
	drafts, err := draft.Write(ctx, model, draft.Input{
		// Redacted before it is cut to length, which could split a secret.
		Diff:        broker.Redactor().String(string(diff.Text)),
		PullRequest: header.PullRequest, Unproved: unproved, Env: env, Policy: header.Policy, Lint: Lint,
	})
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		remark(fmt.Sprintf("No claim could be drafted for this code: %.500s", err))
	}
	var claims []record.Claim
	for _, d := range drafts {
		broker.Put(record.Scope{}, d.File, DraftType, []byte(d.Text))
		remark(fmt.Sprintf("A model drafted this claim. If it says what you mean, commit it as %s:\n\n%s", d.File, d.Text))
		claims = append(claims, d.Claim)
	}
	return claims, nil
}
