package oracle

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"certus/engine/oracle/admit"
	"certus/engine/oracle/cage"
	"certus/engine/oracle/difference"
	"certus/engine/record"
	"certus/sandbox/lifecycle"
)

// Recheck is the challenger for a stored run: it takes every reading again from
// the recorded oracles and evidence, and calls no model. It returns how many
// agreed, and in words what it could not run. The error names the first that differs.
func (a *Assessor) Recheck(ctx context.Context, run *record.Run, blobs record.Blobs) (checked int, skipped []string, err error) {
	for _, claim := range run.Claims {
		trials := run.TrialsOf(claim)
		if len(trials) == 0 {
			continue
		}
		if err := allAccounted(run, claim, trials); err != nil {
			return checked, skipped, err
		}
		tasks := slices.DeleteFunc(tasksOf(run, claim), func(task cage.Task) bool {
			why := a.whyNot(task.Oracle)
			if why != "" {
				skipped = append(skipped, task.Oracle.Obligation+": its native checker "+why)
			}
			return why != ""
		})
		executions, err := a.execute(ctx, a.job(run, claim, trials), tasks, blobs)
		if err != nil {
			return checked, skipped, err
		}
		for _, task := range tasks {
			n, err := compare(task.Oracle.Obligation, trials, executions[task.Oracle.Obligation])
			if checked += n; err != nil {
				return checked, skipped, err
			}
		}
	}
	if err := errors.Join(difference.Recheck(run, blobs), difference.RecheckSurvivors(run, blobs)); err != nil {
		return checked, skipped, err
	}
	n, err := a.recheckMutants(ctx, run, blobs)
	return checked + n, skipped, err
}

// whyNot says why a stored oracle is not to be executed, or "".
func (a *Assessor) whyNot(o record.Oracle) string {
	switch {
	case o.Language != record.LanguagePython:
		return ""
	case a.options.Guests == nil:
		return "needs a guest"
	case !record.SignedByOneOf(o.Signature, a.options.Signers):
		return "is signed by a key that you do not trust"
	}
	return ""
}

// allAccounted checks that an intact oracle stands behind every reading.
func allAccounted(run *record.Run, claim record.Claim, trials []*record.Trial) error {
	for _, ob := range claim.Obligations {
		o, ok := run.Oracles[ob.ID]
		switch read := slices.ContainsFunc(trials, func(t *record.Trial) bool { return t.Head.Readings[ob.ID].Outcome != "" }); {
		case !read || o.Refusal != nil:
		case !ok || o.Round != claim.Round:
			return fmt.Errorf("%s has readings and no oracle", ob.ID)
		default:
			if err := admit.Intact(o); err != nil {
				return fmt.Errorf("%s: %w", ob.ID, err)
			}
		}
	}
	return nil
}

// compare looks at what a verdict turns on. Wording may change between versions.
func compare(id string, trials []*record.Trial, e execution) (agreed int, err error) {
	if e.stopped != "" {
		return 0, fmt.Errorf("%s could not be read again: %s", id, e.stopped)
	}
	for i, t := range trials {
		for _, side := range lifecycle.Sides {
			recorded, ok := t.Side(side).Readings[id]
			again := placed(e.Readings[i], t, side, id)
			switch {
			case !ok:
			case again.Outcome != recorded.Outcome || again.Grade != recorded.Grade || again.Doubt != recorded.Doubt || !slices.Equal(again.Cases, recorded.Cases):
				return agreed, fmt.Errorf("%s, trial %d, %s: the ledger says %s, and its evidence reads as %s", id, t.Number, side, summary(recorded), summary(again))
			default:
				agreed++
			}
		}
	}
	return agreed, nil
}

func summary(r record.Reading) string {
	text := string(r.Outcome)
	if r.Grade != "" {
		text += " at grade " + string(r.Grade)
	}
	if len(r.Cases) > 0 {
		text += fmt.Sprintf(" by %q", r.Cases)
	}
	return text
}
