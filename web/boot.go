package web

import (
	"certus/engine/record"
	"certus/sandbox/lifecycle"
)

// bootView is a boot failure, with what its reader asks first: whether BASE had it too.
type bootView struct {
	*lifecycle.BootFailure
	// Both says that the other twin stopped in the same way.
	Both bool
}

// newBootView gives nil for no failure. Trial is where to look for the other twin's.
func newBootView(failure *lifecycle.BootFailure, trial *record.Trial) *bootView {
	if failure == nil {
		return nil
	}
	same := func(f *lifecycle.BootFailure) bool {
		return f != nil && f.Reason == failure.Reason && f.Message == failure.Message
	}
	return &bootView{failure, same(trial.Base.BootFailure) && same(trial.Head.BootFailure)}
}
