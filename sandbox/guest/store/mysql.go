package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	driver "github.com/go-sql-driver/mysql"

	"certus/sandbox/wire"
)

type mysql struct{ app, admin *sql.DB }

// mysqlTroubles are the server's own, not the query's: disk, memory,
// connections, shutdown, locks and being killed.
var mysqlTroubles = []uint16{1021, 1030, 1037, 1038, 1040, 1041, 1053, 1114, 1135, 1203, 1205, 1213, 1317, 1927}

func newMySQL(store wire.Store) mysql {
	open := func(user string) *sql.DB {
		c := driver.NewConfig()
		c.User, c.Passwd, c.DBName = user, wire.StorePassword, store.Database
		c.Net, c.Addr = "tcp", fmt.Sprint("127.0.0.1:", store.Port)
		c.InterpolateParams, c.Logger = true, &driver.NopLogger{}
		connector, _ := driver.NewConnector(c) // It only rejects TLS settings.
		return sql.OpenDB(connector)
	}
	return mysql{open(wire.StoreUser), open("certus")}
}

// wake reseeds RAND(), which each connection would otherwise draw from a
// generator that the world's server started.
func (m mysql) wake(ctx context.Context) error {
	_, err := m.admin.ExecContext(ctx, "set global init_connect = ?", fmt.Sprintf(
		"set rand_seed1 = crc32(md5(concat('%s', connection_id()))), rand_seed2 = crc32(md5(concat('%s', connection_id())))",
		rand.Text(), rand.Text()))
	return err
}

func (mysql) ping() string { return "select 1" }

func (m mysql) close() {
	m.app.Close()
	m.admin.Close()
}

func (m mysql) query(ctx context.Context, query string, args []json.RawMessage) (wire.StoreReply, error) {
	params := make([]any, len(args))
	for i, arg := range args {
		var whole int64
		var truth bool
		switch value := text(arg); {
		case value == nil:
		case json.Unmarshal(arg, &whole) == nil:
			params[i] = whole
		case json.Unmarshal(arg, &truth) == nil:
			params[i] = truth
		default:
			params[i] = string(value)
		}
	}
	columns, rows, err := m.read(ctx, query, params...)
	if refusal, ok := errors.AsType[*driver.MySQLError](err); ok && !slices.Contains(mysqlTroubles, refusal.Number) {
		return wire.StoreReply{Refusal: refusal.Message}, nil
	}
	if err != nil {
		return wire.StoreReply{}, err
	}
	return rowsReply(columns, rows)
}

func (m mysql) read(ctx context.Context, query string, args ...any) (columns []string, rows []row, err error) {
	result, err := m.app.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, nil, err
	}
	defer result.Close()
	types, err := result.ColumnTypes()
	if err != nil {
		return nil, nil, err
	}
	values, into := make([][]byte, len(types)), make([]any, len(types))
	for i, t := range types {
		columns, into[i] = append(columns, t.Name()), &values[i]
	}
	for result.Next() {
		if err := result.Scan(into...); err != nil {
			return nil, nil, err
		}
		r := row{}
		for i, t := range types {
			name := t.DatabaseTypeName()
			r[t.Name()] = cell(values[i], strings.HasSuffix(name, "INT") || name == "DECIMAL" || name == "FLOAT" || name == "DOUBLE")
		}
		if rows = append(rows, r); len(rows) > maxRows {
			return nil, nil, errTooManyRows
		}
	}
	return columns, rows, result.Err()
}

func (m mysql) tables(ctx context.Context) (map[string]table, error) {
	_, listed, err := m.read(ctx, "show full tables where table_type = 'BASE TABLE'")
	if err != nil {
		return nil, err
	}
	tables, total := map[string]table{}, 0
	for _, listing := range listed {
		delete(listing, "Table_type")
		for _, encoded := range listing {
			name := string(text(encoded))
			if tables[name], err = m.table(ctx, "`"+strings.ReplaceAll(name, "`", "``")+"`"); err != nil {
				return nil, err
			}
			if total += len(tables[name].rows); total > maxRows {
				return nil, errTooManyRows
			}
		}
	}
	return tables, nil
}

func (m mysql) table(ctx context.Context, quoted string) (table, error) {
	_, keys, err := m.read(ctx, "show keys from "+quoted+" where key_name = 'PRIMARY'")
	if err != nil {
		return table{}, err
	}
	_, rows, err := m.read(ctx, "select * from "+quoted)
	t := table{rows: encodeRows(rows)}
	for _, key := range keys {
		t.key = append(t.key, string(text(key["Column_name"])))
	}
	return t, err
}
