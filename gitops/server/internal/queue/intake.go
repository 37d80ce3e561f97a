package queue

import (
	"context"
	"database/sql"
	"errors"
	"sync"
	"time"

	"github.com/tutti-ops/tutti/gitops/server/internal/store"
)

// writeTimeout bounds a write that must not end with its caller's context.
const writeTimeout = 30 * time.Second

// intake commits in groups: what arrives during one commit shares the next.
type intake struct {
	mu         sync.Mutex
	next       *batch
	committing bool
}

type batch struct {
	tasks []Task
	done  chan struct{}
	err   error
}

// Add returns once the tasks are on disk. After an error they may be there or not.
func (q *Queue) Add(ctx context.Context, tasks ...Task) error {
	in := &q.intake
	in.mu.Lock()
	if in.next == nil {
		in.next = &batch{done: make(chan struct{})}
	}
	b := in.next
	b.tasks = append(b.tasks, tasks...)
	if !in.committing {
		in.committing = true
		go q.commitBatches()
	}
	in.mu.Unlock()

	select {
	case <-b.done:
		return b.err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (q *Queue) commitBatches() {
	for b := q.intake.take(); b != nil; b = q.intake.take() {
		ctx, cancel := context.WithTimeout(context.Background(), writeTimeout)
		b.err = q.db.Write(ctx, func(tx store.Tx) error { return q.insert(ctx, tx, b.tasks) })
		cancel()
		close(b.done)
	}
}

// take returns the batch that is waiting, or nil, which ends the committer's turn.
func (in *intake) take() *batch {
	in.mu.Lock()
	defer in.mu.Unlock()
	b := in.next
	in.next, in.committing = nil, b != nil
	return b
}

// AddEvery adds the tasks unless a replica has done so under this name within
// the interval.
func (q *Queue) AddEvery(ctx context.Context, name string, interval time.Duration, tasks ...Task) error {
	return q.db.Write(ctx, func(tx store.Tx) error {
		now := time.Now()
		fired, err := tx.Exec(ctx, `
			INSERT INTO timers VALUES ($1, $2)
			ON CONFLICT (name) DO UPDATE SET fired = excluded.fired WHERE timers.fired <= $3`,
			name, now.UnixMilli(), now.Add(-interval).UnixMilli())
		if fired == 0 || err != nil {
			return err
		}
		return q.insert(ctx, tx, tasks)
	})
}

// insert stores tasks, and gives a turn to each subject that has none. A task
// that is replaced keeps its place.
func (q *Queue) insert(ctx context.Context, tx store.Tx, tasks []Task) error {
	now := time.Now().UnixMicro()
	seen := map[turn]bool{}
	var waiting []turn
	for i, task := range tasks {
		if _, err := tx.Exec(ctx, `
			INSERT INTO tasks VALUES ($1, $2, $3, $4, 1, 0, $5)
			ON CONFLICT (lane, subject, key) DO UPDATE SET
				payload = excluded.payload, version = tasks.version + 1, attempts = 0,
				due = CASE WHEN tasks.due < excluded.due THEN tasks.due ELSE excluded.due END`,
			task.Lane, task.Subject, task.Key, task.Payload, now-int64(len(tasks)-i)); err != nil {
			return err
		}
		t := turn{Lane: task.Lane, Subject: task.Subject}
		if seen[t] {
			continue
		}
		seen[t] = true
		err := tx.Row(ctx, `SELECT job FROM turns WHERE lane = $1 AND subject = $2`, t.Lane, t.Subject).Scan(new(int64))
		if errors.Is(err, sql.ErrNoRows) {
			waiting = append(waiting, t)
		} else if err != nil {
			return err
		}
	}
	return q.giveTurns(ctx, tx, waiting)
}
