package sandbox

import (
	"context"
	"net"
	"path/filepath"

	"certus/sandbox/libvirt"
)

// StateFile is where the world's devices were saved.
func (w *World) StateFile() string { return filepath.Join(w.tier.Dir, stateFile) }

// Wake does over a channel what a fork does to reach the state forked.
func (w *World) Wake(ctx context.Context, channel net.Conn) error {
	_, err := (&machine{domain: &libvirt.Domain{Channel: channel}, isolation: w.isolation}).wake(ctx)
	return err
}

// Fork takes the twin as far as the state forked.
func (t *Twin) Fork(ctx context.Context) error {
	if err := t.advance(ctx, t.stages()[0]); err != nil {
		return err
	}
	return t.advance(ctx, t.stages()[1])
}

// PID is the twin's QEMU.
func (t *Twin) PID() int { return t.m.domain.PID() }
