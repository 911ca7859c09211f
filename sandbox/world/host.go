package world

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"syscall"

	"certus/sandbox/libvirt"
)

// HostError is trouble that is known to be the host's: a full disk, or a damaged
// tier. What could be mended has been, so another try may go well.
type HostError struct{ Err error }

func (e *HostError) Error() string { return e.Err.Error() }
func (e *HostError) Unwrap() error { return e.Err }

// Examine looks for a *HostError behind a run that went badly.
func (w *World) Examine() error {
	if err := w.CheckDisk(); err != nil {
		return err
	}
	return w.audit()
}

// CheckDisk gives a *HostError if the cache's disk is full. Guests' writes then
// fail, so nothing that they showed can be believed.
func (w *World) CheckDisk() error {
	if w.provider.cache.Full() {
		return w.makeRoom(syscall.ENOSPC)
	}
	return nil
}

// makeRoom collects while the world still holds the tiers that its next try needs.
func (w *World) makeRoom(cause error) error {
	cache := w.provider.cache
	reapErr := libvirt.Reap(cache.Dir)
	_, err := cache.MakeRoom()
	return &HostError{errors.Join(
		fmt.Errorf("the host's disk is full, and its operator must make room under %s (CERTUS_CACHE) or %s: %w", cache.Dir, os.TempDir(), cause), reapErr, err)}
}

func (w *World) auditTiers() (first error) {
	for _, tier := range w.held() {
		if err := tier.Audit(); err != nil {
			tier.Discard()
			first = cmp.Or[error](first, &HostError{fmt.Errorf("the host's cache was damaged, and is being built again: %w", err)})
		}
	}
	return first
}
