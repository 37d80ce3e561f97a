package store

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"log/slog"
	"strings"

	"github.com/riverqueue/river/rivermigrate"
)

// A migration's version is its place in the order of names. One that has been
// released is never edited.
//
//go:embed migrations/*.sql
var migrations embed.FS

var (
	sqliteTypes   = strings.NewReplacer("{serial}", "INTEGER PRIMARY KEY AUTOINCREMENT", "{bytes}", "BLOB")
	postgresTypes = strings.NewReplacer("{serial}", "BIGSERIAL PRIMARY KEY", "{bytes}", "BYTEA")
)

// migrate brings our tables and River's up to date.
func (db *DB) migrate(ctx context.Context) error {
	if db.Shared() {
		unlock, err := db.lockSchema(ctx)
		if err != nil {
			return err
		}
		defer unlock()
	}
	names, err := fs.Glob(migrations, "migrations/*.sql")
	if err != nil {
		return err
	}
	if err := db.applyMigrations(ctx, names); err != nil {
		return err
	}
	river, err := rivermigrate.New(db.River(), &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)})
	if err == nil {
		_, err = river.Migrate(ctx, rivermigrate.DirectionUp, nil)
	}
	if err != nil {
		return fmt.Errorf("migrate the queue: %w", err)
	}
	return nil
}

// lockSchema keeps replicas that start together from migrating at once.
func (db *DB) lockSchema(ctx context.Context) (unlock func(), err error) {
	pooled, err := db.listener.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	conn := pooled.Hijack()
	unlock = func() { conn.Close(context.WithoutCancel(ctx)) }
	if _, err := conn.Exec(ctx, `SELECT pg_advisory_lock($1)`, int64(migrationLock)); err != nil {
		unlock()
		return nil, err
	}
	return unlock, nil
}

func (db *DB) applyMigrations(ctx context.Context, names []string) error {
	types := sqliteTypes
	if db.Shared() {
		types = postgresTypes
	}
	return db.Write(ctx, func(tx Tx) error {
		if _, err := tx.Exec(ctx, `CREATE TABLE IF NOT EXISTS migrations (version INTEGER PRIMARY KEY)`); err != nil {
			return err
		}
		var version int
		if err := tx.Row(ctx, `SELECT COALESCE(MAX(version), 0) FROM migrations`).Scan(&version); err != nil {
			return err
		}
		if version > len(names) {
			return fmt.Errorf("its schema has version %d, and this bot knows only %d: run a newer bot", version, len(names))
		}
		for i, name := range names[version:] {
			script, err := migrations.ReadFile(name)
			if err != nil {
				return err
			}
			if _, err := tx.Exec(ctx, types.Replace(string(script))); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			if _, err := tx.Exec(ctx, `INSERT INTO migrations VALUES ($1)`, version+i+1); err != nil {
				return err
			}
		}
		return nil
	})
}
