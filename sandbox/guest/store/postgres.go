package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"certus/sandbox/wire"
)

type postgres struct {
	store wire.Store
	conn  *pgconn.PgConn
	// snapshot names the transactions that had ended when the rows were last read.
	snapshot string
}

// wake has nothing to reseed: each backend seeds itself from the kernel.
func (p *postgres) wake(ctx context.Context) (err error) {
	if p.conn == nil || p.conn.IsClosed() {
		p.conn, err = pgconn.Connect(ctx, fmt.Sprintf("host=127.0.0.1 port=%d user=%s dbname=%s sslmode=disable application_name=certus",
			p.store.Port, wire.StoreUser, p.store.Database))
	}
	return err
}

func (*postgres) ping() string { return "select 1" }

func (p *postgres) close() {
	if p.conn != nil {
		_ = p.conn.Close(context.Background())
	}
}

func (p *postgres) query(ctx context.Context, query string, args []json.RawMessage) (wire.StoreReply, error) {
	if err := p.wake(ctx); err != nil {
		return wire.StoreReply{}, err
	}
	params := make([][]byte, len(args))
	for i, arg := range args {
		params[i] = text(arg)
	}
	result := p.conn.ExecParams(ctx, query, params, nil, nil, nil)
	var columns []string
	for _, field := range result.FieldDescriptions() {
		columns = append(columns, field.Name)
	}
	var rows []row
	for len(rows) <= maxRows && result.NextRow() {
		r := row{}
		for i, field := range result.FieldDescriptions() {
			r[field.Name] = postgresCell(result.Values()[i], field.DataTypeOID)
		}
		rows = append(rows, r)
	}
	_, err := result.Close()
	// Classes 53, 57 and 58 are the server's own troubles, not the query's.
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && !strings.Contains("53 57 58", refusal.Code[:2]) {
		return wire.StoreReply{Refusal: refusal.Message}, nil
	}
	if err != nil {
		return wire.StoreReply{}, err
	}
	if len(rows) > maxRows {
		return wire.StoreReply{}, errTooManyRows
	}
	return rowsReply(columns, rows)
}

func postgresCell(value []byte, oid uint32) json.RawMessage {
	const boolean, int8, int2, int4, jsonText, float4, float8, numeric, jsonb = 16, 20, 21, 23, 114, 700, 701, 1700, 3802
	switch oid {
	case boolean:
		if value != nil {
			return json.RawMessage(fmt.Sprint(string(value) == "t"))
		}
	case int2, int4, int8, float4, float8, numeric, jsonText, jsonb:
		return cell(value, true)
	}
	return cell(value, false)
}

const postgresTables = `select c.oid::regclass, array_to_string(array(
	select attname from pg_index i join pg_attribute on attrelid = c.oid and attnum = any(i.indkey)
	where i.indrelid = c.oid and i.indisprimary), ',')
from pg_class c where relkind in ('r', 'p') and relpersistence <> 't' and not relispartition and c.oid >= 16384`

func (p *postgres) tables(ctx context.Context) (map[string]table, error) {
	if err := p.wake(ctx); err != nil {
		return nil, err
	}
	now, err := p.conn.Exec(ctx, "select txid_current_snapshot()").ReadAll()
	if err != nil {
		return nil, err
	}
	snapshot := string(now[0].Rows[0][0])
	if snapshot == p.snapshot {
		return nil, nil
	}
	listed, err := p.conn.Exec(ctx, postgresTables).ReadAll()
	if err != nil {
		return nil, err
	}
	// Statements sent together are one transaction.
	script := "set transaction isolation level repeatable read; set local lock_timeout = '10s'"
	for _, t := range listed[0].Rows {
		script += fmt.Sprintf("; select row_to_json(t.*) from %s t limit %d", t[0], maxRows+1)
	}
	results, err := p.conn.Exec(ctx, script).ReadAll()
	if err != nil {
		return nil, err
	}
	tables, total := map[string]table{}, 0
	for i, listing := range listed[0].Rows {
		t := table{key: strings.FieldsFunc(string(listing[1]), func(r rune) bool { return r == ',' })}
		for _, r := range results[2+i].Rows {
			t.rows = append(t.rows, string(r[0]))
		}
		if total += len(t.rows); total > maxRows {
			return nil, errTooManyRows
		}
		tables[strings.ReplaceAll(string(listing[0]), `"`, "")] = t
	}
	p.snapshot = snapshot
	return tables, nil
}

func (p *postgres) watch(context.Context) error { return nil }

// consumed looks for a session whose last statement was LISTEN, which is all
// that PostgreSQL shows of another session's channels.
func (p *postgres) consumed(ctx context.Context, queue string) (bool, error) {
	if err := p.wake(ctx); err != nil {
		return false, err
	}
	result := p.conn.ExecParams(ctx, `select 1 from pg_stat_activity
		where lower($1) = lower(substring(query from '(?i)^\s*listen\s+"?([^";\s]+)'))`,
		[][]byte{[]byte(queue)}, nil, nil, nil).Read()
	return len(result.Rows) > 0, result.Err
}
