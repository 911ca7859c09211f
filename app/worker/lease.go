package worker

import (
	"context"
	"errors"
	"sync"
	"time"

	"certus/app/store"
)

var errLeaseLost = errors.New("the lease was lost")

// hold renews a lease until release is called. Its context ends when renew says
// that the lease is gone, or the database has been out of reach for so long that
// another worker may have taken it.
func (w *Worker) hold(ctx context.Context, renew func(*store.Tx) bool) (held context.Context, release func()) {
	held, cancel := context.WithCancelCause(ctx)
	expiry := time.AfterFunc(w.lease, func() { cancel(errLeaseLost) })
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for sleep(held, w.lease/5) {
			asked, kept := time.Now(), false
			if w.DB.Update(held, func(tx *store.Tx) { kept = renew(tx) }) != nil {
				continue
			}
			if !kept {
				cancel(errLeaseLost)
			}
			expiry.Reset(w.lease - time.Since(asked))
		}
	})
	return held, func() {
		cancel(nil)
		renewing.Wait()
		expiry.Stop()
	}
}

// letGo makes the last write under a lease, even in a worker that is stopping.
// If that fails the lease runs out, and the work is done again.
func (w *Worker) letGo(ctx context.Context, change func(*store.Tx)) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), w.lease)
	defer cancel()
	if err := w.DB.Update(ctx, change); err != nil {
		w.Log.Error("work could not be recorded, and will be repeated", "error", err)
	}
}
