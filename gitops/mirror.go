package gitops

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/tutti-ops/tutti/internal/git"
)

// Mirror is what is worth keeping of a repository between events: a bare copy,
// its packages, and what has been learned about its objects. Deleting it loses
// nothing. It is safe for concurrent use.
type Mirror struct {
	git *git.Mirror
	dir string

	// These are keyed by git object ids, or checked against them at each use.
	entries cache[[]entry]
	initial cache[string]
	files   cache[ensembleFile]
	surveys cache[*survey]

	turns turns
}

// OpenMirror opens the mirror in a folder of its own, making it if need be.
func OpenMirror(ctx context.Context, dir string) (*Mirror, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, fmt.Errorf("open the mirror: %w", err)
	}
	repo, err := git.OpenMirror(ctx, filepath.Join(dir, "repository.git"))
	if err != nil {
		return nil, fmt.Errorf("open the mirror: %w", err)
	}
	return &Mirror{git: repo, dir: dir}, nil
}

// Tidy packs the mirror and drops what it no longer needs, with the checkouts
// that a dead process left. No job may be using the mirror.
func (m *Mirror) Tidy(ctx context.Context) error {
	if err := os.RemoveAll(m.workDir()); err != nil {
		return fmt.Errorf("tidy the mirror: %w", err)
	}
	return m.git.Tidy(ctx)
}

// contains reports whether a commit, which may be any text, is in the history of tip.
func (m *Mirror) contains(ctx context.Context, tip, commit string) bool {
	if commit == tip || !m.git.HasCommit(commit) {
		return commit == tip
	}
	contained, err := m.git.IsAncestor(ctx, commit, tip)
	return err == nil && contained
}

func (m *Mirror) workDir() string     { return filepath.Join(m.dir, "work") }
func (m *Mirror) packagesDir() string { return filepath.Join(m.dir, "packages") }

// cacheSize is how many entries each of a cache's two generations holds.
const cacheSize = 2048

// cache is a map that forgets what has not been used for a while.
type cache[V any] struct {
	mu         sync.Mutex
	young, old map[string]V
}

func (c *cache[V]) get(key string) (V, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	v, ok := c.young[key]
	if !ok {
		if v, ok = c.old[key]; ok {
			c.store(key, v)
		}
	}
	return v, ok
}

func (c *cache[V]) put(key string, v V) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.store(key, v)
}

func (c *cache[V]) store(key string, v V) {
	if c.young == nil || len(c.young) >= cacheSize {
		c.young, c.old = map[string]V{}, c.young
	}
	c.young[key] = v
}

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
