package ledger

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/tutti-ops/tutti/internal/git"
)

// The causes of the end of a lease's context.
var (
	// ErrLost means that another runner, or Unlock, has taken the lease.
	// Nothing more can be saved under it.
	ErrLost = errors.New("the lease was taken over")
	// ErrExpired means that the lease could not be renewed in time. The outcome
	// can still be committed, unless someone has taken the lease since.
	ErrExpired = errors.New("the lease could not be renewed")
	// ErrCancelled means that someone called Cancel.
	ErrCancelled = errors.New("the job was cancelled")
)

// Lease is the right to run jobs of one ensemble. It renews itself until it is
// released, even after its context has ended, so that the outcome can be saved.
type Lease struct {
	// Recovered is the job that an earlier holder left unlanded, or nil.
	Recovered *Recovery

	ledger   *Ledger
	ensemble string
	ref      string
	holder   *Holder
	presence *presence

	ctx        context.Context
	cancel     context.CancelCauseFunc
	background context.Context // ends with the renewing
	stop       context.CancelFunc
	keepers    sync.WaitGroup
	wake       chan struct{} // asks for a checkpoint

	// turn is held for each push, and guards the three fields below it.
	turn chan struct{}
	// current is the lease as we want it, with the commit that the remote is
	// believed to have.
	current  stored
	timeouts int
	released bool

	mu      sync.Mutex
	cursor  Cursor
	journal *Journal
	renewed time.Time     // when the last push that succeeded began
	pushed  chan struct{} // closed and replaced after each such push
	expiry  *time.Timer
	lost    bool
}

func newLease(ctx context.Context, l *Ledger, from stored, holder *Holder) *Lease {
	e := &Lease{
		ledger: l, ensemble: from.Ensemble, ref: from.ref, holder: holder, presence: l.disk.announce(holder.ID),
		current: from, cursor: from.Cursor,
		wake: make(chan struct{}, 1), turn: make(chan struct{}, 1), pushed: make(chan struct{}),
	}
	e.current.Holder = holder
	e.ctx, e.cancel = context.WithCancelCause(ctx)
	e.background, e.stop = context.WithCancel(context.WithoutCancel(ctx))
	return e
}

// Context is the one to run a job under. Besides ending with Acquire's, it ends
// with the cause ErrLost, ErrExpired or ErrCancelled.
func (e *Lease) Context() context.Context { return e.ctx }

// Cursor returns the cursor as it was last saved.
func (e *Lease) Cursor() Cursor {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.cursor
}

// Save moves the cursor, and keeps the lease.
func (e *Lease) Save(ctx context.Context, cursor Cursor) error {
	return e.save(ctx, func(s *stored) []git.Edit {
		s.Cursor = cursor
		return nil
	})
}

// Release moves the cursor and frees the lease. A job that was begun but not
// committed back is first recorded from its journal, if that can be done; what
// has not landed stays for the next holder. The lease is over even on an error.
func (e *Lease) Release(ctx context.Context, cursor Cursor) error {
	var recoverErr error
	if e.openJournal() != nil {
		_, recoverErr = e.recover(ctx)
	}
	return errors.Join(recoverErr, e.free(ctx, cursor))
}

// abandon frees a lease that Acquire cannot hand out.
func (e *Lease) abandon(ctx context.Context) error {
	const lastWords = 3 * time.Second
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastWords)
	defer cancel()
	return e.free(ctx, e.Cursor())
}

func (e *Lease) free(ctx context.Context, cursor Cursor) error {
	err := e.save(ctx, func(s *stored) []git.Edit {
		s.Holder, s.Cursor = nil, cursor
		return nil
	})
	e.close()
	e.presence.leave(err == nil || errors.Is(err, ErrLost))
	return err
}

func (e *Lease) close() {
	e.stop()
	e.cancel(nil)
	e.keepers.Wait()
	if j := e.openJournal(); j != nil {
		j.closeLocal()
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.expiry != nil {
		e.expiry.Stop()
	}
}

// revision changes the record of a lease, and returns edits to its files.
type revision func(*stored) []git.Edit

// revise applies a revision, which goes out with the next push.
func (e *Lease) revise(ctx context.Context, r revision) error {
	return e.inTurn(ctx, func() error {
		next := e.current
		edits := r(&next)
		files, err := e.ledger.config.Mirror.Edit(next.files, edits...)
		if err == nil {
			next.files = files
			e.current = next
		}
		return err
	})
}

// latest returns the lease as we want it.
func (e *Lease) latest(ctx context.Context) (s stored, err error) {
	err = e.inTurn(ctx, func() error {
		s = e.current
		return nil
	})
	return s, err
}

// save applies a revision, if there is one, and pushes until the remote has it.
func (e *Lease) save(ctx context.Context, r revision) error {
	if r != nil {
		if err := e.revise(ctx, r); err != nil {
			return err
		}
	}
	return retry(ctx, func() error { return e.inTurn(ctx, func() error { return e.push(ctx) }) })
}

func (e *Lease) inTurn(ctx context.Context, do func() error) error {
	select {
	case e.turn <- struct{}{}:
		defer func() { <-e.turn }()
		return do()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// push makes one attempt to replace the remote's lease with ours, and with it
// the journal's newest checkpoint.
func (e *Lease) push(ctx context.Context) error {
	if e.isLost() {
		return ErrLost
	} else if e.released {
		return nil
	}
	checkpoint, err := e.openJournal().checkpoint()
	if err != nil {
		return err
	}
	next, err := e.ledger.successor(e.current, e.holder.ID, checkpoint.edits...)
	if err != nil {
		return err
	}
	e.current.Serial = next.Serial

	// A push that hangs must leave time for another; one that is only slow must
	// get through in the end.
	began, timeout := time.Now(), max(e.ledger.config.TTL/4, time.Second)<<min(e.timeouts, 4)
	err = e.ledger.config.pushOnce(ctx, git.Update{Ref: next.ref, Old: e.current.commit, New: next.commit}, timeout)
	switch {
	case err == nil:
		e.current, e.timeouts, e.released = next, 0, next.Holder == nil
		checkpoint.confirm()
		e.noteRenewal(began, next.Cursor)
	case errors.Is(err, git.ErrStale):
		return e.resync(ctx, err)
	case time.Since(began) >= timeout:
		e.timeouts++
	}
	return err
}

// resync finds out who has moved the ref: a push of ours that was given up
// for lost, or someone else.
func (e *Lease) resync(ctx context.Context, stale error) error {
	remote, err := e.ledger.readLease(ctx, e.ensemble)
	switch {
	case err != nil:
		return err
	case remote.Writer == e.holder.ID:
		e.current.commit = remote.commit
		return transient{stale}
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.lost = true
	e.cancel(ErrLost)
	return ErrLost
}

func (e *Lease) isLost() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.lost
}

// term is how long after a renewal began the holder may run tasks. The rest of
// the TTL is for them to be interrupted and killed in.
func (e *Lease) term() time.Duration { return e.ledger.config.TTL * 4 / 5 }

func (e *Lease) noteRenewal(began time.Time, cursor Cursor) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.expiry != nil {
		e.expiry.Stop()
	}
	e.renewed, e.cursor = began, cursor
	e.expiry = time.AfterFunc(e.term()-time.Since(began), func() { e.cancel(ErrExpired) })
	close(e.pushed)
	e.pushed = make(chan struct{})
}

// freshness reports whether the lease is certainly still ours, and returns a
// channel that the next renewal closes.
func (e *Lease) freshness() (bool, <-chan struct{}) {
	e.mu.Lock()
	defer e.mu.Unlock()
	// Only the wall clock counts the time for which a machine was suspended.
	age := max(time.Since(e.renewed), time.Since(e.renewed.Round(0)))
	return age < e.term(), e.pushed
}
