package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// Mirror is a bare repository of our own. Several processes may share one.
type Mirror struct {
	*Repo
	turn chan struct{} // held with the lock on the folder
}

// OpenMirror opens the mirror in dir, making it if need be.
func OpenMirror(ctx context.Context, dir string) (*Mirror, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	m := &Mirror{Repo: newRepo(command{gitDir: dir, isolated: true}, dir), turn: make(chan struct{}, 1)}
	if _, err := os.Stat(filepath.Join(dir, "objects", "pack")); err == nil {
		return m, nil
	}
	return m, m.exclusively(ctx, func() error {
		// HEAD names no real branch, lest git read attributes from one.
		_, err := m.git.run(ctx, "init", "--quiet", "--bare", "--template=", "--initial-branch=tutti-mirror")
		return err
	})
}

// Dir returns the mirror's folder.
func (m *Mirror) Dir() string { return m.common }

// Borrow makes all of another repository's objects readable in m, without
// copying them, so that they can be merged without writing to that repository.
func (m *Mirror) Borrow(from *Repo) error { return shareObjects(from.common, m.common) }

func shareObjects(from, to string) error {
	if shallow, err := os.ReadFile(filepath.Join(from, "shallow")); err == nil {
		if err := os.WriteFile(filepath.Join(to, "shallow"), shallow, 0o644); err != nil {
			return err
		}
	}
	return os.WriteFile(filepath.Join(to, "objects", "info", "alternates"), []byte(filepath.Join(from, "objects")+"\n"), 0o644)
}

// exclusively runs something that changes refs, while no other user of the
// mirror does. A lock file that git then finds was left by a killed process.
func (m *Mirror) exclusively(ctx context.Context, change func() error) error {
	select {
	case m.turn <- struct{}{}:
		defer func() { <-m.turn }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	folder, err := os.Open(m.common)
	if err != nil {
		return err
	}
	defer folder.Close()
	for errors.Is(syscall.Flock(int(folder.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK) {
		select {
		case <-time.After(20 * time.Millisecond):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	defer syscall.Flock(int(folder.Fd()), syscall.LOCK_UN) //nolint:errcheck // closing unlocks too, once no forked child shares the file
	if err = change(); err != nil && m.removeStaleLocks() {
		return change()
	}
	return err
}

func (m *Mirror) removeStaleLocks() (removed bool) {
	_ = filepath.WalkDir(m.common, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && strings.HasSuffix(name, ".lock") && os.Remove(name) == nil {
			removed = true
		}
		return nil
	})
	return removed
}

// Fetch fetches refspecs such as "+refs/heads/main:refs/heads/main", or commit
// ids, with all their history.
func (m *Mirror) Fetch(ctx context.Context, from Remote, refspecs ...string) error {
	return m.FetchShallow(ctx, from, 0, refspecs...)
}

// FetchShallow is Fetch with only depth commits of history; zero means all.
func (m *Mirror) FetchShallow(ctx context.Context, from Remote, depth int, refspecs ...string) error {
	return m.exclusively(ctx, func() error { return m.fetch(ctx, from, depth, refspecs) })
}

func (m *Mirror) fetch(ctx context.Context, from Remote, depth int, refspecs []string) error {
	git, address, err := from.connect(ctx, m.git)
	if err != nil {
		return err
	}
	args := []string{"fetch", "--quiet", "--prune", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--update-shallow"}
	if depth > 0 {
		args = append(args, "--depth="+strconv.Itoa(depth))
	} else if _, err := os.Stat(filepath.Join(m.common, "shallow")); err == nil {
		args = append(args, "--unshallow")
	}
	_, err = git.run(ctx, slices.Concat(args, []string{"--", address}, refspecs)...)
	if err != nil && (strings.Contains(err.Error(), "couldn't find remote ref") || strings.Contains(err.Error(), "not our ref")) {
		return fmt.Errorf("%w: %w", ErrNotFound, err)
	}
	return err
}

// Sync makes the named refs of m what they are on the remote now, and returns
// their ids. A name may end in "*". Refs that the remote lacks are left out.
func (m *Mirror) Sync(ctx context.Context, from Remote, names ...string) (map[string]string, error) {
	refspecs := make([]string, len(names))
	for i, name := range names {
		pattern := strings.TrimSuffix(name, "*") + "*" // unlike a name, a pattern may match nothing
		refspecs[i] = "+" + pattern + ":" + pattern
	}
	var refs map[string]string
	err := m.exclusively(ctx, func() (err error) {
		if err = m.fetch(ctx, from, 0, refspecs); err == nil {
			refs, err = m.Refs(ctx, "refs/")
		}
		return err
	})
	maps.DeleteFunc(refs, func(ref, _ string) bool {
		return !slices.ContainsFunc(names, func(name string) bool {
			prefix, isPattern := strings.CutSuffix(name, "*")
			return ref == name || isPattern && strings.HasPrefix(ref, prefix)
		})
	})
	return refs, err
}

// FetchCommit fetches a commit and its history, unless it is here already.
func (m *Mirror) FetchCommit(ctx context.Context, from Remote, id string) error {
	if _, err := parseID(id); err != nil {
		return err
	}
	// A fetch that was killed can leave a commit without its trees.
	if _, err := m.git.run(ctx, "rev-list", "--quiet", "--objects", id, "--not", "--all"); err == nil {
		return nil
	}
	err := m.Fetch(ctx, from, id)
	if err == nil || !strings.Contains(err.Error(), "unadvertised object") {
		return err
	}
	// Old servers hand out only what they list.
	if err := m.Fetch(ctx, from, "+refs/heads/*:refs/searched/heads/*", "+refs/tags/*:refs/searched/tags/*"); err != nil {
		return err
	}
	_, err = m.Commit(id)
	return err
}

// Tidy packs the mirror if it has grown untidy, and drops objects that no ref
// has led to for a day.
func (m *Mirror) Tidy(ctx context.Context) error {
	git := m.git.with([2]string{"gc.auto", "2000"}, [2]string{"gc.autoDetach", "false"}, [2]string{"gc.cruftPacks", "true"})
	return m.exclusively(ctx, func() error {
		_, err := git.run(ctx, "gc", "--auto", "--quiet", "--prune=1.day.ago")
		return err
	})
}

// ConflictError is a merge that git cannot make by itself.
type ConflictError struct {
	Paths []string
}

func (e *ConflictError) Error() string { return "merge conflict in " + strings.Join(e.Paths, ", ") }

// Merge returns the tree that merging two commits gives, or a *ConflictError.
// It changes no ref.
func (m *Mirror) Merge(ctx context.Context, base, head string) (*Tree, error) {
	for _, id := range []string{base, head} {
		if _, err := m.Commit(id); err != nil {
			return nil, err
		}
	}
	out, err := m.git.run(ctx, "merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", base, head)
	parts := fields(out, 0)
	switch {
	case len(parts) > 0 && exitedWith(err, 1):
		return nil, &ConflictError{Paths: parts[1:]}
	case err != nil:
		return nil, err
	}
	return m.Tree(strings.TrimSuffix(out, "\x00"))
}
