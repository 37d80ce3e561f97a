package store

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"time"
)

// SaveText stores a text, and returns an id that depends on nothing else.
func (db *DB) SaveText(ctx context.Context, body string) (id string, err error) {
	sum := sha256.Sum256([]byte(body))
	id = hex.EncodeToString(sum[:16])
	_, err = db.Exec(ctx, `INSERT INTO texts VALUES ($1, $2, $3) ON CONFLICT (id) DO UPDATE SET written = excluded.written`,
		id, time.Now().UnixMilli(), body)
	return id, err
}

// Text returns what SaveText stored.
func (db *DB) Text(ctx context.Context, id string) (body string, err error) {
	err = db.Row(ctx, `SELECT body FROM texts WHERE id = $1`, id).Scan(&body)
	return body, notFound(err)
}
