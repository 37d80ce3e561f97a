// Package store is the bot's database, on SQLite or PostgreSQL: its schema, the
// versions of configs, and the history of runs. It holds no deployment state,
// which is in git, and no secret.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	_ "modernc.org/sqlite" // registers the driver
)

// ErrNotFound means that there is no such record.
var ErrNotFound = errors.New("not found")

// The keys of PostgreSQL's advisory locks: "tutti" and a number.
const (
	migrationLock = 0x7475747469_01
	writeLock     = 0x7475747469_02
)

const postgresConnections = 10

// DB is an open database with the newest schema. It is safe for concurrent use.
type DB struct {
	Session
	pool *sql.DB
	// listener is nil on SQLite.
	listener *pgxpool.Pool
}

// OpenSQLite opens a database file, making it if need be. Only one process may use it.
func OpenSQLite(ctx context.Context, path string) (*DB, error) {
	// SQLite would make the file readable by all.
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, fmt.Errorf("open the database: %w", err)
	}
	file.Close()
	options := url.Values{
		"_pragma": {"journal_mode(WAL)", "synchronous(FULL)", "busy_timeout(10000)", "foreign_keys(ON)"},
		"_txlock": {"immediate"},
	}
	address := url.URL{Scheme: "file", Path: path, OmitHost: true, RawQuery: options.Encode()}
	pool, err := sql.Open("sqlite", address.String())
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	pool.SetMaxOpenConns(1)
	return open(ctx, &DB{Session: Session{pool}, pool: pool}, path)
}

// OpenPostgres connects to a database that any number of replicas may share.
func OpenPostgres(ctx context.Context, address string) (*DB, error) {
	config, err := pgxpool.ParseConfig(address)
	if err != nil {
		// The library's error quotes the address, which may hold a password.
		return nil, errors.New("the database's address is not of the form postgres://USER:PASSWORD@HOST:PORT/NAME")
	}
	config.MaxConns = 2
	listener, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("connect to PostgreSQL: %w", err)
	}
	// A replica that hangs in a transaction must not keep the write lock.
	connection := config.ConnConfig.Copy()
	connection.RuntimeParams["idle_in_transaction_session_timeout"] = "20s"
	pool := stdlib.OpenDB(*connection)
	pool.SetMaxOpenConns(postgresConnections)
	pool.SetMaxIdleConns(postgresConnections)
	return open(ctx, &DB{Session: Session{pool}, pool: pool, listener: listener}, "the PostgreSQL database")
}

func open(ctx context.Context, db *DB, name string) (*DB, error) {
	if err := db.migrate(ctx); err != nil {
		db.Close()
		return nil, fmt.Errorf("open %s: %w", name, err)
	}
	return db, nil
}

// Close closes every connection.
func (db *DB) Close() {
	if db.Shared() {
		db.listener.Close()
	}
	db.pool.Close()
}

// Shared reports whether other replicas may be using the database.
func (db *DB) Shared() bool { return db.listener != nil }

// Ping checks that the database answers.
func (db *DB) Ping(ctx context.Context) error { return db.pool.PingContext(ctx) }

// River returns a driver for the queue, which then shares our transactions.
func (db *DB) River() riverdriver.Driver[*sql.Tx] {
	if db.Shared() {
		return riverdatabasesql.NewWithPgxListener(db.pool, db.listener)
	}
	return riversqlite.New(db.pool)
}

// Tx is a transaction.
type Tx struct {
	Session
	SQL *sql.Tx
}

// Write runs do in a transaction, which is on disk when Write returns. Such
// transactions take turns on PostgreSQL as they do on SQLite, so that one piece
// of code is right on both. do must use the database only through tx.
func (db *DB) Write(ctx context.Context, do func(tx Tx) error) error {
	tx, err := db.pool.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // it fails after a commit, and otherwise there is a better error
	if db.Shared() {
		if _, err := tx.ExecContext(ctx, `SELECT pg_advisory_xact_lock($1)`, int64(writeLock)); err != nil {
			return err
		}
	}
	if err := do(Tx{Session{tx}, tx}); err != nil {
		return err
	}
	return tx.Commit()
}
