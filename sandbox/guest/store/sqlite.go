package store

import (
	"bytes"
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"certus/sandbox/wire"
)

// sqlite goes through the sqlite3 program, as the application's user: the file
// is the application's, and a journal owned by root would lock it out.
type sqlite struct {
	path string
	run  Runner
}

// sqliteTroubles are the machine's, not the query's.
var sqliteTroubles = regexp.MustCompile(`database is locked|disk is full|disk I/O error|out of memory|unable to open`)

func (sqlite) wake(context.Context) error { return nil }
func (sqlite) ping() string               { return "select 1" }
func (sqlite) close()                     {}

func (s sqlite) script(ctx context.Context, script string) ([]byte, string, error) {
	return s.run(ctx, "exec sqlite3 -bail -json '"+strings.ReplaceAll(s.path, "'", `'\''`)+"'", ".timeout 10000\n"+script+"\n;")
}

func (s sqlite) query(ctx context.Context, query string, args []json.RawMessage) (wire.StoreReply, error) {
	script := ".parameter init\n"
	for i, arg := range args {
		for _, sigil := range "?$" {
			script += fmt.Sprintf("insert into temp.sqlite_parameters values ('%c%d', json_extract(cast(x'%s' as text), '$'));\n",
				sigil, i+1, hex.EncodeToString(arg))
		}
	}
	out, complaint, err := s.script(ctx, script+query)
	if sqliteTroubles.MatchString(complaint) {
		return wire.StoreReply{}, errors.New(complaint)
	}
	if err != nil || complaint != "" {
		// The line number counts the script above, so it would only mislead.
		if _, reason, ok := strings.Cut(complaint, ": "); ok {
			complaint, _, _ = strings.Cut(reason, "\n")
		}
		return wire.StoreReply{Refusal: complaint}, err
	}
	var rows []row
	if err := json.NewDecoder(bytes.NewReader(out)).Decode(&rows); err != nil && err != io.EOF {
		return wire.StoreReply{}, err
	}
	return rowsReply(nil, rows)
}

const sqliteTables = `select m.name, (select json_group_array(name) from pragma_table_info(m.name) where pk > 0) as key
from sqlite_master m where type = 'table' and name not like 'sqlite\_%' escape '\' and sql not like 'create virtual%'`

func (s sqlite) tables(ctx context.Context) (map[string]table, error) {
	tables := map[string]table{}
	if _, err := os.Stat(s.path); err != nil {
		return tables, nil // Looking must not create it.
	}
	var listed []struct{ Name, Key string }
	if err := s.decode(ctx, sqliteTables, &listed); err != nil || len(listed) == 0 {
		return tables, err
	}
	// An empty result prints nothing, so each table's rows follow a count.
	script := "begin"
	for _, t := range listed {
		quoted := `"` + strings.ReplaceAll(t.Name, `"`, `""`) + `"`
		script += fmt.Sprintf(";select count(*) as n from %s; select * from %[1]s limit %d", quoted, maxRows)
	}
	results, err := s.results(ctx, script)
	if err != nil {
		return nil, err
	}
	total := 0
	for _, listing := range listed {
		var count [1]struct{ N int }
		var rows []json.RawMessage
		if err = results.Decode(&count); err == nil && count[0].N > 0 {
			err = results.Decode(&rows)
		}
		t := table{rows: encodeRows(rows)}
		if err := errors.Join(err, json.Unmarshal([]byte(listing.Key), &t.key)); err != nil {
			return nil, err
		}
		if total += count[0].N; total > maxRows {
			return nil, errTooManyRows
		}
		tables[listing.Name] = t
	}
	return tables, nil
}

func (s sqlite) results(ctx context.Context, script string) (*json.Decoder, error) {
	out, complaint, err := s.script(ctx, script)
	if complaint != "" {
		err = errors.New(complaint)
	}
	return json.NewDecoder(bytes.NewReader(out)), err
}

func (s sqlite) decode(ctx context.Context, query string, into any) error {
	results, err := s.results(ctx, query)
	if err != nil || !results.More() {
		return err
	}
	return results.Decode(into)
}
