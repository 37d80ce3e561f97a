package store

import (
	"context"
	"crypto/rand"
)

// Work names something that the bot may be asked to do again and again.
type Work struct{ Subject, Name string }

const ofDeadReplicas = `replica NOT IN (SELECT id FROM replicas)`

// Deaths returns how many replicas have died in a work since it last came to an end.
func (db *DB) Deaths(ctx context.Context, w Work) (deaths int, err error) {
	err = db.Row(ctx, `SELECT COUNT(DISTINCT replica) FROM attempts WHERE subject = $1 AND work = $2 AND `+ofDeadReplicas,
		w.Subject, w.Name).Scan(&deaths)
	return deaths, err
}

// BeginAttempt records that a replica is on a work, and returns an id for [DB.EndAttempt].
func (db *DB) BeginAttempt(ctx context.Context, w Work, replica string) (string, error) {
	id := rand.Text()
	_, err := db.Exec(ctx, `INSERT INTO attempts (id, subject, work, replica) VALUES ($1, $2, $3, $4)`, id, w.Subject, w.Name, replica)
	return id, err
}

// EndAttempt records that the replica has lived through an attempt. If the work
// was not interrupted, earlier deaths in it are forgotten too.
func (db *DB) EndAttempt(ctx context.Context, w Work, id string, interrupted bool) error {
	_, err := db.Exec(ctx, `DELETE FROM attempts WHERE subject = $1 AND work = $2 AND (id = $3 OR NOT $4 AND `+ofDeadReplicas+`)`,
		w.Subject, w.Name, id, interrupted)
	return err
}

// TellDeaths reports whether anyone has yet to be told of the deaths in a work.
func (db *DB) TellDeaths(ctx context.Context, w Work) (bool, error) {
	n, err := db.Exec(ctx, `UPDATE attempts SET told = TRUE WHERE subject = $1 AND work = $2 AND NOT told`, w.Subject, w.Name)
	return n > 0, err
}

// ForgetDeaths gives all the work of a subject a new start.
func (db *DB) ForgetDeaths(ctx context.Context, subject string) error {
	_, err := db.Exec(ctx, `DELETE FROM attempts WHERE subject = $1 AND `+ofDeadReplicas, subject)
	return err
}
