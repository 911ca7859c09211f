// Package store is the agent's side of datastores: it queries them and reads
// their rows without the application's help.
package store

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"certus/sandbox/wire"
)

// maxRows bounds the rows of one datastore whose changes are followed.
const maxRows = 100_000

var errTooManyRows = fmt.Errorf("the datastore holds more than %d rows", maxRows)

// client speaks to one kind of datastore.
type client interface {
	// wake checks that the datastore answers, and reseeds whatever randomness it
	// kept from the world.
	wake(ctx context.Context) error
	query(ctx context.Context, query string, args []json.RawMessage) (wire.StoreReply, error)
	// tables reads every row. It gives nil if it knows that nothing has changed.
	tables(ctx context.Context) (map[string]table, error)
	// ping is a query that a sound datastore always answers.
	ping() string
	close()
}

// broker is a datastore that can hold a queue.
type broker interface {
	watch(ctx context.Context) error
	consumed(ctx context.Context, queue string) (bool, error)
}

// Runner runs a shell command. A complaint is what it printed on failing.
type Runner func(ctx context.Context, run, stdin string) (stdout []byte, complaint string, err error)

// Stores holds the agent's connections, and the rows that it last saw.
type Stores struct {
	run  Runner
	mu   sync.Mutex
	open map[wire.Store]*connection
}

type connection struct {
	sync.Mutex
	client
	before, latest map[string]table
	// stale says that the last attempt to read the rows failed.
	stale bool
}

func (c *connection) read(ctx context.Context) error {
	now, err := c.tables(ctx)
	if c.stale = err != nil; now != nil {
		c.latest = now
	}
	return err
}

func (c *connection) changes(ctx context.Context) (reply wire.StoreReply, err error) {
	if err := c.read(ctx); err != nil {
		return reply, err
	}
	if c.before == nil {
		return reply, errors.New("the rows before this step could not be read")
	}
	reply.JSON, err = json.Marshal(compare(c.before, c.latest))
	return reply, err
}

// New returns a Stores that reaches SQLite files through run.
func New(run Runner) *Stores {
	return &Stores{run: run, open: map[wire.Store]*connection{}}
}

// Close drops every connection, so that no two forks inherit one.
func (s *Stores) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.open {
		c.close()
	}
	clear(s.open)
}

func (s *Stores) connection(store wire.Store) *connection {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open[store] == nil {
		c := &connection{}
		switch store.Kind {
		case "postgres":
			c.client = &postgres{store: store}
		case "mysql":
			c.client = newMySQL(store)
		case "redis":
			c.client = &redis{port: store.Port}
		case "mongodb":
			c.client = &mongo{mongoConn{port: store.Port}, store.Database}
		default:
			c.client = sqlite{path: store.Path, run: s.run}
		}
		s.open[store] = c
	}
	return s.open[store]
}

// Do performs one call.
func (s *Stores) Do(ctx context.Context, call wire.StoreCall) (reply wire.StoreReply, err error) {
	c := s.connection(call.Store)
	c.Lock()
	defer c.Unlock()
	switch call.Op {
	case wire.StoreWake:
		for err = c.wake(ctx); err != nil && ctx.Err() == nil; err = c.wake(ctx) {
			time.Sleep(50 * time.Millisecond)
		}
		return reply, err
	case wire.StorePing:
		if reply, err = c.query(ctx, c.ping(), nil); err == nil && reply.Refusal != "" {
			err = errors.New(reply.Refusal)
		}
		return wire.StoreReply{}, err
	case wire.StoreQuery:
		return c.query(ctx, call.Query, call.Args)
	case wire.StoreBaseline:
		err := c.read(ctx)
		c.before = c.latest
		return reply, err
	case wire.StoreChanges:
		if c.before = c.latest; c.stale {
			c.before = nil
		}
		return c.changes(ctx)
	case wire.StoreChangesAgain:
		return c.changes(ctx)
	}
	b, ok := c.client.(broker)
	if !ok {
		return reply, fmt.Errorf("%s holds no queues", call.Store.Kind)
	}
	if call.Op == wire.StoreWatch {
		return reply, b.watch(ctx)
	}
	if ok, err = b.consumed(ctx, call.Query); err == nil && !ok {
		err = errors.New("no consumer")
	}
	return reply, err
}

// text is an argument as a datastore takes it: a string bare, null as nil, and
// anything else as its JSON.
func text(arg json.RawMessage) []byte {
	var s *string
	if json.Unmarshal(arg, &s) != nil {
		return arg
	}
	if s == nil {
		return nil
	}
	return append([]byte{}, *s...)
}

// cell is a value in text form as JSON. A literal is a number or a document.
func cell(value []byte, literal bool) json.RawMessage {
	if value == nil {
		return json.RawMessage("null")
	}
	if literal && json.Valid(value) {
		return bytes.Clone(value)
	}
	quoted, _ := json.Marshal(string(value))
	return quoted
}

// row is one row, by column.
type row map[string]json.RawMessage

func rowsReply(columns []string, rows []row) (wire.StoreReply, error) {
	data, err := json.Marshal(append([]row{}, rows...))
	return wire.StoreReply{Columns: columns, JSON: data}, err
}
