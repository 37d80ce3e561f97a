// Package mirrors keeps one mirror for each repository, within a disk budget.
// A mirror that is in use is never removed, so the budget can be exceeded by
// those; one that was removed is fetched again when it is needed.
package mirrors

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tutti-ops/tutti/gitops"
)

const (
	// keepOpen is how long an unused mirror's caches stay in memory.
	keepOpen = 20 * time.Second
	// tidyAfter is how many uses leave enough loose objects to be worth packing.
	tidyAfter = 200
	// removed ends the name of a folder that is being deleted.
	removed = ".removed"
)

// Pool is a folder of mirrors. It is safe for concurrent use.
type Pool struct {
	dir    string
	budget int64

	mu      sync.Mutex
	entries map[string]*entry // by folder name
}

// entry is one mirror. Its counts are guarded by Pool.mu.
type entry struct {
	dir      string
	users    int
	lastUsed time.Time
	uses     int // since it was tidied
	size     int64
	measured bool

	// mu is held to open, tidy or remove the mirror.
	mu     sync.Mutex
	mirror *gitops.Mirror
}

// Open returns the pool in a folder, with the mirrors that are there already.
func Open(dir string, budget int64) (*Pool, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("make the folder of mirrors: %w", err)
	}
	found, err := os.ReadDir(dir)
	if err != nil {
		return nil, fmt.Errorf("list the mirrors: %w", err)
	}
	p := &Pool{dir: dir, budget: budget, entries: map[string]*entry{}}
	for _, item := range found {
		path := filepath.Join(dir, item.Name())
		if strings.HasSuffix(path, removed) {
			if err := RemoveAll(path); err != nil {
				return nil, err
			}
		} else if info, err := item.Info(); err == nil && info.IsDir() {
			p.entries[item.Name()] = &entry{dir: path, lastUsed: info.ModTime()}
		}
	}
	return p, nil
}

// Use returns a repository's mirror, which stays until release is called.
func (p *Pool) Use(ctx context.Context, repository string) (mirror *gitops.Mirror, release func(), err error) {
	sum := sha256.Sum256([]byte(strings.ToLower(repository)))
	name := hex.EncodeToString(sum[:16])
	p.mu.Lock()
	e := p.entries[name]
	if e == nil {
		e = &entry{dir: filepath.Join(p.dir, name)}
		p.entries[name] = e
	}
	e.users++
	p.mu.Unlock()
	release = func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		e.users--
		e.uses++
		e.lastUsed, e.measured = time.Now(), false
	}

	e.mu.Lock()
	defer e.mu.Unlock()
	if err := e.open(ctx); err != nil {
		release()
		return nil, nil, err
	}
	return e.mirror, release, nil
}

func (e *entry) open(ctx context.Context) (err error) {
	if e.mirror == nil {
		e.mirror, err = gitops.OpenMirror(ctx, e.dir)
	}
	return err
}

// Size returns the bytes on disk, as Trim last found them.
func (p *Pool) Size() (total int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, e := range p.entries {
		total += e.size
	}
	return total
}

// Trim packs the mirrors that were used much, frees the memory of idle ones,
// and removes the least recently used until the rest fit the budget. It
// returns how many it closed. Only one call may run at a time.
func (p *Pool) Trim(ctx context.Context) (closed int, err error) {
	entries := p.oldestFirst()
	for _, e := range entries {
		p.ifUnused(e, func(seen usage) {
			if seen.uses >= tidyAfter {
				err = errors.Join(err, p.tidy(ctx, e))
			}
			if e.mirror != nil && time.Since(seen.lastUsed) > keepOpen {
				e.mirror = nil
				closed++
			}
		})
		p.measure(e)
	}
	for _, e := range entries {
		if p.Size() <= p.budget {
			break
		}
		p.ifUnused(e, func(usage) { err = errors.Join(err, p.remove(e)) })
	}
	return closed, err
}

func (p *Pool) oldestFirst() []*entry {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.SortedFunc(maps.Values(p.entries), func(a, b *entry) int { return a.lastUsed.Compare(b.lastUsed) })
}

type usage struct {
	uses     int
	lastUsed time.Time
}

// ifUnused calls do unless the mirror is in use, and keeps new users waiting meanwhile.
func (p *Pool) ifUnused(e *entry, do func(usage)) {
	e.mu.Lock()
	defer e.mu.Unlock()
	p.mu.Lock()
	unused, seen := e.users == 0, usage{e.uses, e.lastUsed}
	p.mu.Unlock()
	if unused {
		do(seen)
	}
}

func (p *Pool) tidy(ctx context.Context, e *entry) error {
	p.mu.Lock()
	e.uses, e.measured = 0, false
	p.mu.Unlock()
	if err := e.open(ctx); err != nil {
		return err
	}
	return e.mirror.Tidy(ctx)
}

func (p *Pool) measure(e *entry) {
	p.mu.Lock()
	measured := e.measured
	e.measured = true
	p.mu.Unlock()
	if measured {
		return
	}
	size := diskUse(e.dir)
	p.mu.Lock()
	defer p.mu.Unlock()
	e.size = size
}

// remove renames the folder first, so that a crash leaves no half of a mirror.
func (p *Pool) remove(e *entry) error {
	if err := os.Rename(e.dir, e.dir+removed); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("remove a mirror: %w", err)
	}
	e.mirror = nil
	p.mu.Lock()
	e.size, e.uses = 0, 0
	p.mu.Unlock()
	return RemoveAll(e.dir + removed)
}
