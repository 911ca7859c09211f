package worker

import (
	"fmt"
	"slices"
	"strings"

	"certus/app/store"
	"certus/scm"
)

// decision is what to do about a pull request's run.
type decision struct {
	// drop says why the run no longer speaks for the pull request, if it does not.
	drop  string
	start bool
}

// decide compares a pull request as it is now with its run, which may be nil.
func decide(run *store.Run, now scm.PullRequest, rerun, drafts bool) decision {
	switch {
	case now.Phase == scm.Merged && run != nil && run.State == store.Running && run.PullRequest.Head == now.Head:
		return decision{} // its verdict says what debt was merged
	case now.Phase != scm.Open:
		return decision{drop: outdated(scm.PullRequest{}, now)}
	case rerun:
		return decision{drop: "A new run was asked for.", start: true}
	}
	wanted := drafts || !now.Draft
	if run == nil || run.State == store.Canceled {
		return decision{drop: "It was canceled before.", start: wanted}
	}
	why := outdated(run.PullRequest, now)
	if why == "" && relabelled(run, now) {
		why = "A label that the policy reads has changed."
	}
	return decision{drop: why, start: why != "" && wanted}
}

// outdated says why a proof of the pull request as it was is of no use now.
func outdated(was, now scm.PullRequest) string {
	switch {
	case now.Phase != scm.Open && now.Group != nil:
		return "The group left the merge queue."
	case now.Phase != scm.Open:
		return fmt.Sprintf("The pull request was %s.", now.Phase)
	case now.Head != was.Head:
		return fmt.Sprintf("The pull request has moved on to %.12s.", now.Head)
	case now.Target != was.Target:
		return "The target branch changed."
	default:
		return ""
	}
}

// relabelled is false until a run knows its policy, since it reads the labels only then.
func relabelled(run *store.Run, now scm.PullRequest) bool {
	return slices.ContainsFunc(run.Labels, func(label string) bool {
		return hasLabel(run.PullRequest, label) != hasLabel(now, label)
	})
}

func hasLabel(pr scm.PullRequest, label string) bool {
	return slices.ContainsFunc(pr.Labels, func(own string) bool { return strings.EqualFold(own, label) })
}
