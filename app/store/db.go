// Package store keeps the server's state, in SQLite or PostgreSQL, and its runs'
// evidence, in the data folder or an S3 bucket.
//
// The tables say what is to be done, and River's jobs only wake a worker to do
// it. Whatever a worker holds is a lease that runs out, so a job may be lost or
// repeated, and a worker killed, at any moment.
package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/riverqueue/river/rivermigrate"
	_ "modernc.org/sqlite" // registers the driver

	"certus/config"
)

// SQLiteFile is the database's name in the data folder.
const SQLiteFile = "certus.db"

// PostgreSQL's advisory locks.
const (
	writeLock   = 0x6365727475730001
	migrateLock = 0x6365727475730002
)

const postgresConnections = 10

//go:embed migrations/*.sql
var migrations embed.FS

// DB is the server's database. Any number of processes may share one.
type DB struct {
	sql      *sql.DB
	postgres bool
	driver   riverdriver.Driver[*sql.Tx]
	jobs     *river.Client[*sql.Tx]
	arrivals arrivals
	// line admits fewer transactions than there are connections, or one to SQLite's
	// only one. Webhooks skip it, and so never wait behind a crowd of workers.
	line chan struct{}
}

// Open connects to a postgres:// URL, or to SQLite in dataDir, and brings the
// schema up to date.
func Open(ctx context.Context, database, dataDir string) (*DB, error) {
	db, err := connect(database, dataDir)
	if err != nil {
		return nil, fmt.Errorf("open the database: %w", err)
	}
	if err = db.migrate(ctx, dataDir); err == nil {
		db.jobs, err = river.NewClient(db.driver, &river.Config{Logger: slog.New(slog.DiscardHandler)})
	}
	if err != nil {
		db.Close()
		return nil, fmt.Errorf("open the database: %w", err)
	}
	return db, nil
}

func connect(database, dataDir string) (*DB, error) {
	if database != config.SQLiteDatabase {
		settings, err := pgx.ParseConfig(database)
		if err != nil {
			return nil, errors.New("its URL cannot be read") // the cause may quote the password
		}
		if settings.ConnectTimeout == 0 {
			settings.ConnectTimeout = 5 * time.Second
		}
		// A host that freezes while it writes must not keep the others waiting.
		settings.RuntimeParams["idle_in_transaction_session_timeout"] = "20s"
		pool := stdlib.OpenDB(*settings)
		pool.SetMaxOpenConns(postgresConnections)
		pool.SetMaxIdleConns(postgresConnections)
		return &DB{sql: pool, postgres: true, driver: riverdatabasesql.New(pool), line: make(chan struct{}, postgresConnections/2)}, nil
	}
	if err := os.MkdirAll(dataDir, 0o700); err != nil {
		return nil, err
	}
	// SQLite would make the file readable by all, and it may hold the GitHub App's key.
	path := filepath.Join(dataDir, SQLiteFile)
	if file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		file.Close()
	} else if !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	name := url.URL{Scheme: "file", OmitHost: true, Path: path,
		RawQuery: "_txlock=immediate&_pragma=busy_timeout(8000)&_pragma=journal_mode(wal)&_pragma=synchronous(full)"}
	pool, err := sql.Open("sqlite", name.String())
	if err != nil {
		return nil, err
	}
	pool.SetMaxOpenConns(1)
	return &DB{sql: pool, driver: riversqlite.New(pool), line: make(chan struct{}, 1)}, nil
}

func (db *DB) migrate(ctx context.Context, dataDir string) error {
	unlock, err := db.lockSchema(ctx, dataDir)
	if err != nil {
		return err
	}
	defer unlock()
	dialect := goose.DialectSQLite3
	if db.postgres {
		dialect = goose.DialectPostgres
	}
	files, _ := fs.Sub(migrations, "migrations")
	own, err := goose.NewProvider(dialect, db.sql, files)
	if err != nil {
		return err
	}
	if current, known, err := own.GetVersions(ctx); err != nil {
		return err
	} else if current > known {
		return fmt.Errorf("its schema is version %d, and this Certus knows only %d: upgrade Certus", current, known)
	}
	if _, err := own.Up(ctx); err != nil {
		return err
	}
	rivers, err := rivermigrate.New(db.driver, &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)})
	if err == nil {
		_, err = rivers.Migrate(ctx, rivermigrate.DirectionUp, nil)
	}
	return err
}

// lockSchema lets one of the processes that start together migrate first.
func (db *DB) lockSchema(ctx context.Context, dataDir string) (unlock func(), err error) {
	if !db.postgres {
		dir, err := os.Open(dataDir)
		if err != nil {
			return nil, err
		}
		if err := syscall.Flock(int(dir.Fd()), syscall.LOCK_EX); err != nil {
			dir.Close()
			return nil, err
		}
		return func() { dir.Close() }, nil
	}
	conn, err := db.sql.Conn(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := conn.ExecContext(ctx, "SELECT pg_advisory_lock($1)", migrateLock); err != nil {
		conn.Close()
		return nil, err
	}
	return func() {
		// If this fails the session is gone, and its lock with it.
		_, _ = conn.ExecContext(context.WithoutCancel(ctx), "SELECT pg_advisory_unlock($1)", migrateLock)
		conn.Close()
	}, nil
}

// Close ends the connections.
func (db *DB) Close() error { return db.sql.Close() }
