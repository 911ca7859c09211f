package drive

import (
	"context"
	"sync"

	"certus/config"
	"certus/engine/record"
	"certus/sandbox/wire"
)

func (d *Driver) query(ctx context.Context, id string, s config.SQLStep) (*record.SQLResult, error) {
	reply, err := d.Twin.Datastore(ctx, s.Datastore, wire.StoreCall{Op: wire.StoreQuery, Query: s.Query, Args: s.Args})
	if err != nil {
		return nil, err
	}
	if reply.Refusal != "" {
		reply.JSON = []byte("[]")
	}
	return &record.SQLResult{Columns: reply.Columns, Rows: d.Put(id+" rows", "application/json", reply.JSON), Error: reply.Refusal}, nil
}

// readRows asks every datastore at once what has changed in it.
func (d *Driver) readRows(ctx context.Context, op wire.StoreOp) map[string]record.RowChanges {
	var mu sync.Mutex
	var reads sync.WaitGroup
	changes := map[string]record.RowChanges{}
	for name := range d.Env.Datastores {
		reads.Go(func() {
			var c record.RowChanges
			if reply, err := d.Twin.Datastore(ctx, name, wire.StoreCall{Op: op}); err != nil {
				d.NoteLoss(err)
				c.Missing = err.Error()
			} else if op != wire.StoreBaseline {
				c.Tables = d.Put(name+" changes", "application/json", reply.JSON)
			}
			mu.Lock()
			defer mu.Unlock()
			changes[name] = c
		})
	}
	reads.Wait()
	return changes
}
