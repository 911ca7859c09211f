package twin

import (
	"context"
)

// Fork takes the twin as far as the state forked.
func (t *Twin) Fork(ctx context.Context) error {
	if err := t.advance(ctx, t.stages()[0]); err != nil {
		return err
	}
	return t.advance(ctx, t.stages()[1])
}

// PID is the twin's QEMU.
func (t *Twin) PID() int { return t.m.Domain.PID() }
