package machine

import (
	"context"
	"fmt"
	"time"

	"certus/sandbox/lifecycle"
)

// EmulationSlowdown multiplies every timeout under emulation, so that one
// env.yaml serves both kinds of isolation.
const EmulationSlowdown = 5

// Limits on Certus's own operations in a guest, before any slowdown.
const (
	BootTimeout      = 30 * time.Second
	callTimeout      = 30 * time.Second
	transferTimeout  = 5 * time.Minute
	DatastoreTimeout = time.Minute
	provisionTimeout = 30 * time.Minute
)

// Patience scales a timeout to an isolation.
func Patience(isolation lifecycle.Isolation, d time.Duration) time.Duration {
	if isolation == lifecycle.Emulated {
		return d * EmulationSlowdown
	}
	return d
}

// Within bounds one of Certus's own operations. A guest that overruns it is lost.
func Within(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, limit, fmt.Errorf("%w: its agent did not answer in %s", ErrLost, limit))
}
