package verdict

import (
	"slices"

	"certus/engine/record"
	"certus/sandbox/lifecycle"
)

// blockedBy returns the failure that kept the whole run from being driven, or
// nil, and says in words if the change brought it about.
func blockedBy(run *record.Run) (failure *lifecycle.BootFailure, brokeBoot string) {
	if slices.ContainsFunc(run.Trials, (*record.Trial).Driven) {
		return nil, ""
	}
	failure = run.BootFailure
	onlyHead := false
	for _, t := range run.Trials {
		if t.Head.BootFailure != nil && t.Base.BootFailure == nil && t.Base.Reached(lifecycle.Ready) {
			failure, onlyHead = t.Head.BootFailure, true
			break
		}
		for _, f := range [...]*lifecycle.BootFailure{t.Head.BootFailure, t.Base.BootFailure} {
			if failure == nil {
				failure = f
			}
		}
	}
	switch {
	case failure == nil || hostsFault(failure):
		return failure, ""
	case onlyHead:
		return failure, "This change breaks start-up: BASE reached ready and HEAD did not."
	case failure.Reason == lifecycle.SecretWithheld:
		return failure, "This change comes from a fork, and the application needs a secret that forks are not given."
	case run.Header.EnvEdited && failure.Reason != lifecycle.GuestLost:
		return failure, "This change edits .certus/env.yaml, and the environment does not boot with that edit."
	default:
		return failure, ""
	}
}

// hostsFault reports a failure that no change to a repository could cause.
func hostsFault(f *lifecycle.BootFailure) bool {
	switch f.Reason {
	case lifecycle.IsolationUnavailable, lifecycle.RestoreFailed, lifecycle.RunDiskFailed:
		return true
	case lifecycle.GuestLost:
		return f.LastState == lifecycle.Requested || f.LastState == lifecycle.SnapshotRestored
	default:
		return false
	}
}

// booted reports whether any pair of twins reached ready.
func booted(run *record.Run) bool {
	return slices.ContainsFunc(run.Trials, func(t *record.Trial) bool {
		return t.Base.Reached(lifecycle.Ready) && t.Head.Reached(lifecycle.Ready)
	})
}
