package queue

import (
	"context"
	"database/sql"
	"time"

	"github.com/tutti-ops/tutti/gitops/server/internal/store"
)

// Time is counted in our own successful sweeps, so no two clocks are compared,
// and an outage of the database makes nobody look dead.
const (
	// silentSweeps without a beat make a replica dead.
	silentSweeps = 10
	// idleSweeps make a turn lost that River has handed out and nobody works.
	idleSweeps = 3
)

// join lists this replica, and takes over from the one that was here before.
func (q *Queue) join(ctx context.Context) error {
	err := q.db.Write(ctx, func(tx store.Tx) error {
		if _, err := tx.Exec(ctx, `DELETE FROM replicas WHERE home = $1 OR NOT $2`, q.cfg.Home, q.db.Shared()); err != nil {
			return err
		}
		return q.beat(ctx, tx.Session)
	})
	if err != nil {
		return err
	}
	return (&sweeper{Queue: q}).sweep(ctx)
}

func (q *Queue) beat(ctx context.Context, s store.Session) error {
	_, err := s.Exec(ctx, `INSERT INTO replicas VALUES ($1, $2, 0) ON CONFLICT (id) DO UPDATE SET beats = replicas.beats + 1`,
		q.replica, q.cfg.Home)
	return err
}

// sweeper finds the work that would otherwise wait for ever. River's own rescue
// goes by a job's age, which says nothing about a deploy.
type sweeper struct {
	*Queue
	silent streaks[heartbeat]
	idle   streaks[int64]
}

type heartbeat struct {
	replica string
	beats   int64
}

// streaks counts in how many sweeps in a row each thing was seen.
type streaks[K comparable] map[K]int

func (s *streaks[K]) see(things []K) {
	next := make(streaks[K], len(things))
	for _, thing := range things {
		next[thing] = (*s)[thing] + 1
	}
	*s = next
}

func (s *sweeper) run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(s.cfg.Beat):
		}
		// Cancelling a statement would cost SQLite its one connection.
		sweeping, cancel := context.WithTimeout(context.WithoutCancel(ctx), writeTimeout)
		if err := s.sweep(sweeping); err != nil {
			s.cfg.Logger.Warn("cannot sweep the queue", "error", err)
		}
		cancel()
	}
}

func (s *sweeper) sweep(ctx context.Context) error {
	if s.db.Shared() {
		if err := s.buryDead(ctx); err != nil {
			return err
		}
	}
	return s.db.Write(ctx, func(tx store.Tx) error {
		lost, err := s.lostTurns(ctx, tx)
		if err != nil {
			return err
		}
		scan := func(rows *sql.Rows, t *turn) error { return rows.Scan(&t.Lane, &t.Subject) }
		due, err := store.List(ctx, tx.Session, scan, `
			SELECT DISTINCT lane, subject FROM tasks t
			WHERE due <= $1 AND NOT EXISTS (SELECT 1 FROM turns WHERE lane = t.lane AND subject = t.subject)`,
			time.Now().UnixMicro())
		if err != nil {
			return err
		}
		return s.giveTurns(ctx, tx, append(lost, due...))
	})
}

// buryDead beats, and strikes off the replicas that have stopped doing so.
func (s *sweeper) buryDead(ctx context.Context) error {
	if err := s.beat(ctx, s.db.Session); err != nil {
		return err
	}
	scan := func(rows *sql.Rows, h *heartbeat) error { return rows.Scan(&h.replica, &h.beats) }
	others, err := store.List(ctx, s.db.Session, scan, `SELECT id, beats FROM replicas WHERE id <> $1`, s.replica)
	if err != nil {
		return err
	}
	s.silent.see(others)
	for other, sweeps := range s.silent {
		if sweeps <= silentSweeps {
			continue
		}
		s.cfg.Logger.Warn("a replica has gone silent; its work is taken over", "replica", other.replica)
		if _, err := s.db.Exec(ctx, `DELETE FROM replicas WHERE id = $1 AND beats = $2`, other.replica, other.beats); err != nil {
			return err
		}
	}
	return nil
}

// handedOut is a turn that no longer waits in River.
type handedOut struct {
	turn
	job     int64
	replica string
	alive   bool
}

// lostTurns returns the turns that nobody is working, and drops their jobs.
func (s *sweeper) lostTurns(ctx context.Context, tx store.Tx) (lost []turn, err error) {
	scan := func(rows *sql.Rows, t *handedOut) error {
		return rows.Scan(&t.Lane, &t.Subject, &t.job, &t.replica, &t.alive)
	}
	turns, err := store.List(ctx, tx.Session, scan, `
		SELECT lane, subject, job, replica, replica IN (SELECT id FROM replicas) FROM turns
		WHERE NOT EXISTS (SELECT 1 FROM river_job WHERE id = turns.job AND state = 'available')`)
	if err != nil {
		return nil, err
	}
	var idle []int64
	for _, t := range turns {
		if _, working := s.working.Load(t.job); !working && (t.replica == "" || t.replica == s.replica) {
			idle = append(idle, t.job)
		}
	}
	s.idle.see(idle)
	for _, t := range turns {
		if died := t.replica != "" && !t.alive; !died && s.idle[t.job] <= idleSweeps {
			continue
		}
		s.cfg.Logger.Info("picking up work that was cut off", "repository", t.Subject, "lane", t.Lane)
		if _, err := tx.Exec(ctx, `DELETE FROM river_job WHERE id = $1`, t.job); err != nil {
			return nil, err
		}
		lost = append(lost, t.turn)
	}
	return lost, nil
}
