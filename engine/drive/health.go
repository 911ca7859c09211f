package drive

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"certus/engine/record"
	"certus/sandbox/lifecycle"
	"certus/sandbox/wire"
)

// checkHealth says why what the twin shows can no longer be held for or against
// the change. A datastore whose rows were just read needs no further probe.
func (d *Driver) checkHealth(ctx context.Context, read map[string]record.RowChanges) error {
	for name := range d.Env.Datastores {
		if rows, ok := read[name]; ok && rows.Missing == "" {
			continue
		}
		if _, err := d.Twin.Datastore(ctx, name, wire.StoreCall{Op: wire.StorePing}); err != nil {
			d.NoteLoss(err)
			return fmt.Errorf("the datastore %s stopped answering: %w", name, err)
		}
	}
	err := errors.Join(context.Cause(ctx), d.Twin.Down(), d.overLimit())
	d.NoteLoss(err)
	return err
}

// examine probes the services after a step. A probe is a request, whose logs,
// rows and calls would pass for the next step's, so within a plan it needs a cause.
func (d *Driver) examine(ctx context.Context, o record.Observation, endsPlan bool) *lifecycle.Ailment {
	unavailable := o.HTTP != nil && o.HTTP.Status >= http.StatusBadGateway && o.HTTP.Status <= http.StatusGatewayTimeout
	due := endsPlan || unavailable || o.Missing != "" || o.Tests != nil
	if d.ailing || !due {
		return nil
	}
	ailment := d.Twin.Examine(ctx)
	// An open page may hold the only connection that a small server takes.
	if ailment == nil || d.browsed && ailment.Symptom == lifecycle.Silent {
		return nil
	}
	d.ailing = true
	return ailment
}
