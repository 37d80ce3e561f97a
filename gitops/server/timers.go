package server

import (
	"context"
	"errors"
	"time"
)

const (
	tick = 5 * time.Second
	// scheduleEvery is how late a scheduled refresh can be.
	scheduleEvery = 30 * time.Second
	// forgetEvery is how often old runs are dropped.
	forgetEvery = time.Hour
)

// every calls do at once and then after each pause, until ctx ends.
func (s *server) every(ctx context.Context, pause time.Duration, what string, do func() error) {
	for {
		if err := do(); err != nil && ctx.Err() == nil {
			s.log.Warn("cannot "+what, "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}

// keepTime queues the catching up, at once and then once in each interval for
// all replicas together, and the scheduled refreshes.
func (s *server) keepTime(ctx context.Context) {
	listings := s.listings()
	var interval time.Duration
	var scheduled time.Time
	s.every(ctx, min(tick, s.settings.CatchUp/2), "queue the work that is due", func() error {
		if err := s.queue.AddEvery(ctx, "catch up", interval, listings...); err != nil {
			return err
		}
		interval = s.settings.CatchUp
		if time.Since(scheduled) < min(scheduleEvery, interval) {
			return nil
		}
		scheduled = time.Now()
		return s.queueRefreshes(ctx)
	})
}

// queueRefreshes queues what the schedule configs say is due.
func (s *server) queueRefreshes(ctx context.Context) error {
	inForce, err := s.configsInForce(ctx)
	if err != nil {
		return err
	}
	known, err := s.db.Repositories(ctx)
	for _, repo := range known {
		if every := inForce.RefreshEvery(repo.Path); every > 0 && err == nil {
			err = s.queue.AddEvery(ctx, "refresh "+repo.Qualified(), every, task{Verb: refresh, Repository: repo}.in(choreLane, "refresh"))
		}
	}
	return err
}

// keepHouse bounds this replica's disk and memory, and the history.
func (s *server) keepHouse(ctx context.Context) {
	var forgot time.Time
	s.every(ctx, tick, "tidy up", func() error {
		closed, err := s.mirrors.Trim(ctx)
		if closed > 0 {
			s.idle.worked()
		}
		if time.Since(forgot) > forgetEvery {
			forgot = time.Now()
			err = errors.Join(err, s.db.Forget(ctx, forgot.Add(-s.settings.Retention)))
		}
		return errors.Join(err, s.db.InterruptOrphans(ctx))
	})
}
