package store

import (
	"archive/zip"
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"certus/engine/ledger"
)

// A backup is a zip archive:
//
//	backup.json        {"schema": N}, the last migration applied
//	tables/NAME.jsonl  one JSON object a row
//	keys/*             the data folder's keys
//	runs/ID.zip        each sealed run in the data folder
//
// Rows are restored into today's schema, so a migration must keep testdata/backup1 loading.
const (
	headerFile = "backup.json"
	keysDir    = "keys"
)

type backupHeader struct {
	Schema int `json:"schema"`
}

func tables() []string {
	return []string{"deliveries", "turns", "repositories", "pulls", "runs", "checks", "incidents", "settings"}
}

// Backup writes the database, the keys and the data folder's sealed runs, and
// returns how many runs, and why it left out any that are damaged. The server may
// be running.
func (l *Ledgers) Backup(ctx context.Context, w io.Writer) (runs int, damaged []error, err error) {
	archive := zip.NewWriter(w)
	// The database goes first, so that every run it names is already sealed.
	if err := l.db.View(ctx, func(tx *Tx) { tx.dump(archive) }); err != nil {
		return 0, nil, err
	}
	folder := os.DirFS(l.dataDir)
	keys, err := fs.Glob(folder, keysDir+"/[^.]*")
	if err != nil {
		return 0, nil, err
	}
	for _, name := range keys {
		data, err := fs.ReadFile(folder, name)
		if err == nil {
			err = addMember(archive, name, zip.Deflate, contentOf(data))
		}
		if err != nil {
			return 0, nil, err
		}
	}
	all, err := l.Local.List()
	if err != nil {
		return 0, nil, err
	}
	for _, run := range all {
		if run.Verdict == nil && run.Err == nil {
			continue
		}
		stored, err := l.Local.Load(run.Header.Run)
		if err != nil {
			damaged = append(damaged, err)
			continue
		}
		if err := addMember(archive, "runs/"+run.Header.Run+".zip", zip.Store, stored.Export); err != nil {
			return 0, nil, fmt.Errorf("back up run %s: %w", run.Header.Run, err)
		}
		runs++
	}
	return runs, damaged, archive.Close()
}

func contentOf(data []byte) func(io.Writer) error {
	return func(w io.Writer) error { _, err := w.Write(data); return err }
}

func addMember(archive *zip.Writer, name string, method uint16, write func(io.Writer) error) error {
	w, err := archive.CreateHeader(&zip.FileHeader{Name: name, Method: method})
	if err != nil {
		return err
	}
	return write(w)
}

func (tx *Tx) dump(archive *zip.Writer) {
	tx.fail(addMember(archive, headerFile, zip.Deflate, func(w io.Writer) error { return json.NewEncoder(w).Encode(backupHeader{tx.schema()}) }))
	for _, table := range tables() {
		tx.fail(addMember(archive, "tables/"+table+".jsonl", zip.Deflate, func(w io.Writer) error {
			tx.each(func(rows *sql.Rows) error { return dumpRow(w, rows) }, "SELECT * FROM "+table)
			return nil
		}))
	}
}

// dumpRow writes every value as text, which both databases read back as the column's type.
func dumpRow(w io.Writer, rows *sql.Rows) error {
	names, err := rows.Columns()
	if err != nil {
		return err
	}
	targets := make([]any, len(names))
	for i := range targets {
		targets[i] = new(string)
	}
	if err := rows.Scan(targets...); err != nil {
		return err
	}
	row := map[string]any{}
	for i, name := range names {
		row[name] = targets[i]
	}
	return json.NewEncoder(w).Encode(row)
}

// Restore fills an empty database, of either kind, and the data folder from a
// backup, and returns how many runs it held. Each run is checked against its
// signature on the way in.
func (l *Ledgers) Restore(ctx context.Context, backup io.ReaderAt, size int64) (runs int, err error) {
	archive, err := zip.NewReader(backup, size)
	if err != nil {
		return 0, fmt.Errorf("not a backup: %w", err)
	}
	if err := l.checkRestorable(ctx, archive); err != nil {
		return 0, err
	}
	for _, member := range archive.File {
		switch path.Dir(member.Name) {
		case keysDir:
			err = l.restoreKey(archive, member.Name)
		case "runs":
			err = l.restoreRun(backup, member)
			runs++
		}
		if err != nil {
			return 0, fmt.Errorf("%s: %w", member.Name, err)
		}
	}
	// The database goes last and all at once, so a failed restore can be repeated.
	return runs, l.db.Update(ctx, func(tx *Tx) {
		for _, table := range tables() {
			tx.fail(tx.load(archive, table))
		}
	})
}

func (l *Ledgers) checkRestorable(ctx context.Context, archive fs.FS) error {
	var header backupHeader
	data, err := fs.ReadFile(archive, headerFile)
	if err == nil {
		err = json.Unmarshal(data, &header)
	}
	if err != nil {
		return fmt.Errorf("not a backup: %w", err)
	}
	var refusal error
	err = l.db.View(ctx, func(tx *Tx) {
		if own := tx.schema(); header.Schema > own {
			refusal = fmt.Errorf("the backup has schema %d, and this Certus knows only %d: upgrade Certus", header.Schema, own)
		}
		if slices.ContainsFunc(tables(), func(table string) bool { return len(column[int](tx, "SELECT 1 FROM "+table+" LIMIT 1")) > 0 }) {
			refusal = errors.New("the database is not empty: restore into a new one, before any server has started on it")
		}
	})
	return errors.Join(err, refusal)
}

func (l *Ledgers) restoreKey(archive fs.FS, name string) error {
	data, err := fs.ReadFile(archive, name)
	if err != nil {
		return err
	}
	target := filepath.Join(l.dataDir, name)
	if own, err := os.ReadFile(target); err == nil && !bytes.Equal(own, data) {
		return fmt.Errorf("%s holds another key: move it away first", target)
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
		return err
	}
	// Half a key would be taken for another one when the restore is tried again.
	return ledger.ReplaceFile(target, contentOf(data))
}

func (l *Ledgers) restoreRun(backup io.ReaderAt, member *zip.File) error {
	offset, err := member.DataOffset()
	if err != nil {
		return err
	}
	size := int64(member.CompressedSize64)
	stored, err := readArchive(io.NewSectionReader(backup, offset, size), size)
	if err != nil {
		return err
	}
	return l.Local.Import(stored)
}

func (tx *Tx) load(archive fs.FS, table string) error {
	file, err := archive.Open("tables/" + table + ".jsonl")
	if err != nil {
		return err
	}
	defer file.Close()
	for lines := json.NewDecoder(file); tx.err == nil; {
		var row map[string]string
		if err := lines.Decode(&row); err == io.EOF {
			break
		} else if err != nil {
			return fmt.Errorf("table %s: %w", table, err)
		}
		var names []string
		var values []any
		for _, name := range slices.Sorted(maps.Keys(row)) {
			names, values = append(names, `"`+strings.ReplaceAll(name, `"`, `""`)+`"`), append(values, row[name])
		}
		tx.exec(insert(table, names), values...)
	}
	return nil
}
