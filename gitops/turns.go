package gitops

import (
	"context"
	"sync"
)

// turns lets one caller at a time in this process work on each thing.
type turns struct {
	mu    sync.Mutex
	taken map[string]chan struct{}
}

// take waits for the key's turn, or returns ErrBusy if it may not wait.
func (t *turns) take(ctx context.Context, key string, wait bool) (done func(), err error) {
	for {
		t.mu.Lock()
		over, taken := t.taken[key]
		if !taken {
			over = make(chan struct{})
			if t.taken == nil {
				t.taken = map[string]chan struct{}{}
			}
			t.taken[key] = over
		}
		t.mu.Unlock()
		if !taken {
			return func() { t.end(key) }, nil
		}
		if !wait {
			return nil, ErrBusy
		}
		select {
		case <-over:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func (t *turns) end(key string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	close(t.taken[key])
	delete(t.taken, key)
}
