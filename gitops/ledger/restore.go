package ledger

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/tutti-ops/tutti/internal/git"
	"github.com/tutti-ops/tutti/state"
	"github.com/tutti-ops/tutti/yamldoc"
)

// This file keeps a copy of the record in the lease, and puts it back where a
// branch has gone back to an older one.

// Loss is a job that a tree lacked.
type Loss struct {
	Job state.ChangeID
	// Err is nil if the lease had the job's files, which are then laid over the
	// tree. Otherwise it says why the ensemble must not be planned.
	Err error
}

// Losses are those of a tree, by ensemble.
type Losses map[string]Loss

// restore lays over a tree each lease's record that it lacks.
func (s *Snapshot) restore(tree *git.Tree) (*git.Tree, Losses, error) {
	losses := Losses{}
	for ensemble, entry := range s.Entries {
		job := *entry.stored.Last
		if job.ID == "" || job.Objects == objectsOf(tree, ensemble, job.Log) {
			continue
		}
		standing := job.standingIn(tree, ensemble)
		if standing == current || hasMoved(tree, ensemble, job) {
			continue
		}
		if standing == diverged || job.Objects == "" {
			losses[ensemble] = Loss{job.ID, job.lacking(ensemble)}
			continue
		}
		var err error
		if tree, err = s.ledger.putBack(entry.stored, tree); err != nil {
			return nil, nil, fmt.Errorf("restoring job %s of %s from %s: %w", job.ID, ensemble, entry.stored.ref, err)
		}
		losses[ensemble] = Loss{Job: job.ID}
	}
	return tree, losses, nil
}

// Disagrees reports whether [Lease.Reconcile] has work to do for an ensemble.
func (s *Snapshot) Disagrees(ensemble string) bool {
	if loss, lost := s.Losses[ensemble]; lost {
		return loss.Err == nil
	}
	job := s.Entries[ensemble].stored.Last
	if job == nil || job.Objects == objectsOf(s.Tree, ensemble, job.Log) {
		return false
	}
	recorded := readState(s.Tree, ensemble)
	return recorded != nil && (job.Objects == "" || recorded.LastJobID() != job.ID)
}

func objectsOf(tree *git.Tree, ensemble, log string) string {
	file, _ := tree.ObjectID(ensemble) // what is missing has no id
	lines, _ := tree.ObjectID(log)
	return file + " " + lines
}

// hasMoved reports whether a job's record lives on in another folder, so that
// the ensemble in its old place is a new one.
func hasMoved(tree *git.Tree, ensemble string, job knownJob) (moved bool) {
	_ = fs.WalkDir(tree, ".", func(name string, _ fs.DirEntry, _ error) error { // the walk fails on nothing
		if path.Base(name) == path.Base(job.Log) && name != job.Log {
			log, _ := tree.ReadFile(name)
			there := path.Join(path.Dir(name), path.Base(ensemble))
			// A copy that has had no job of its own is not where the record lives.
			moved = moved || hasLine(log, job.ID) && (lastJob(tree, there) > job.ID || lastJob(tree, ensemble) == "" && exists(tree, there))
		}
		return nil
	})
	return moved
}

// putBack returns tree with a lease's record. The spec stays as it is, and so
// does the lock, which a rollback takes back with the spec.
func (l *Ledger) putBack(lease stored, tree *git.Tree) (*git.Tree, error) {
	files, err := copyIn(lease)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(files, func(f state.File) bool { return f.Path == lease.Ensemble })
	if i < 0 {
		return nil, fs.ErrNotExist
	}
	own, recorded := files[i], readState(tree, lease.Ensemble)
	if recorded.LastJobID() != lease.Last.ID {
		if !recorded.Lock.IsNull() {
			if own.Data, err = yamldoc.Splice(own.Path, own.Data, yamldoc.Edit{Path: []string{"lock"}, Value: recorded.Lock}); err != nil {
				return nil, err
			}
		}
		// With a log that has the job, a merge would take the state for landed.
		if tree, err = l.write(tree, []state.File{{Path: recorded.LogPath(own.Path), Remove: true}}); err != nil {
			return nil, err
		}
		if tree, err = l.impose(change{ensemble: own.Path, files: []state.File{own}}, tree); err != nil {
			return nil, err
		}
	}
	return l.write(tree, slices.Delete(files, i, i+1))
}

// copyIn returns the files of a lease's record, and those that jobs have removed.
func copyIn(lease stored) ([]state.File, error) {
	var files []state.File
	for _, name := range filesBelow(lease.files, copyFolder) {
		data, err := lease.files.ReadFile(name)
		if err != nil {
			return nil, err
		}
		files = append(files, state.File{Path: strings.TrimPrefix(name, copyFolder+"/"), Data: data})
	}
	for _, name := range filesBelow(lease.files, removedFolder) {
		files = append(files, state.File{Path: strings.TrimPrefix(name, removedFolder+"/"), Remove: true})
	}
	return files, nil
}

func filesBelow(tree *git.Tree, folder string) []string {
	var names []string
	_ = fs.WalkDir(tree, folder, func(name string, entry fs.DirEntry, err error) error { // it need not exist
		if err == nil && entry.Type().IsRegular() {
			names = append(names, name)
		}
		return nil
	})
	return names
}

// remember copies the ensemble's record in tree to the lease, with its next push.
// written are files of a job, which may lie anywhere.
func (e *Lease) remember(ctx context.Context, tree *git.Tree, written []state.File) error {
	job := jobIn(tree, e.ensemble)
	job.Objects = objectsOf(tree, e.ensemble, job.Log)
	return e.revise(ctx, func(s *stored) []git.Edit {
		if s.Last = &job; job.ID == "" {
			return []git.Edit{{Path: path.Dir(copyFolder), Delete: true}}
		}
		return copyEdits(s.files, tree, recordPaths(s.files, tree, e.ensemble, job.Log, written))
	})
}

// recordPaths lists the files that an ensemble's jobs have written or removed.
func recordPaths(lease, tree *git.Tree, ensemble, log string, written []state.File) []string {
	paths := []string{ensemble}
	if log != "" {
		paths = append(paths, log)
	}
	for _, file := range written {
		paths = append(paths, file.Path)
	}
	for _, folder := range []string{copyFolder, removedFolder} {
		for _, name := range filesBelow(lease, folder) {
			paths = append(paths, strings.TrimPrefix(name, folder+"/"))
		}
	}
	// Jobs that ran by hand have written here too. Of a shared folder, only those
	// files are known to be ours that our own jobs have named.
	if !sharesFolder(tree, ensemble) {
		dir := path.Dir(ensemble)
		paths = slices.Concat(paths, filesBelow(tree, path.Join(dir, "active")), filesBelow(tree, path.Join(dir, "changes")))
	}
	return slices.Compact(slices.Sorted(slices.Values(paths)))
}

func sharesFolder(tree *git.Tree, ensemble string) bool {
	entries, _ := tree.ReadDir(path.Dir(ensemble)) // the ensemble has been read from it
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		name := path.Join(path.Dir(ensemble), entry.Name())
		return name != ensemble && mayBeEnsemble(tree, name) && lastJob(tree, name) != ""
	})
}

// copyEdits brings a lease's copies of some paths in line with tree.
func copyEdits(lease, tree *git.Tree, paths []string) []git.Edit {
	var edits []git.Edit
	for _, name := range paths {
		copied, removed := path.Join(copyFolder, name), path.Join(removedFolder, name)
		id, _ := tree.ObjectID(name) // what is missing has no id
		if had, _ := lease.ObjectID(copied); had == id && id != "" {
			continue
		}
		data, err := tree.ReadFile(name)
		edits = append(edits, git.Edit{Path: copied, Data: data, Delete: err != nil}, git.Edit{Path: removed, Delete: err == nil})
	}
	return edits
}

// Reconcile makes the branch and the lease agree on the record, given a snapshot
// that was read under the lease. It lands again what the branch has lost, and
// otherwise copies the branch's record to the lease.
func (e *Lease) Reconcile(ctx context.Context, s *Snapshot) (Landing, error) {
	loss, lost := s.Losses[e.ensemble]
	switch {
	case loss.Err != nil, readState(s.Tree, e.ensemble) == nil:
		return Landing{}, nil
	case !lost:
		return Landing{}, e.remember(ctx, s.Tree, nil)
	}
	var landing Landing
	message := fmt.Sprintf("Restore job %s of %s\n\nThe branch had gone back to an older state.", loss.Job, e.ensemble)
	err := retry(ctx, func() error {
		s, err := e.readAsHolder(ctx)
		if err != nil || s.Losses[e.ensemble].Job == "" {
			return err
		}
		return redoIfMoved(e.ledger.publish(ctx, s, s.Tree, message, &landing))
	})
	if err != nil {
		return Landing{}, fmt.Errorf("restoring job %s of %s: %w", loss.Job, e.ensemble, err)
	}
	return landing, nil
}

// GiveUp lets an ensemble be planned without the job whose files its lease lacks.
// The lease goes back to the last job whose files it has.
func (l *Ledger) GiveUp(ctx context.Context, ensemble string, job state.ChangeID) error {
	return retry(ctx, func() error {
		s, err := l.readLease(ctx, ensemble)
		if err != nil || s.Last.ID != job {
			return err
		}
		copies, err := fs.Sub(s.files, copyFolder)
		if err != nil {
			return err
		}
		earlier := jobIn(copies, ensemble)
		if earlier.Objects = objectsOf(s.files, path.Join(copyFolder, ensemble), path.Join(copyFolder, earlier.Log)); earlier.ID == job {
			earlier = knownJob{}
		}
		s.Holder, s.Last = nil, &earlier
		return redoIfMoved(l.replace(ctx, s))
	})
}
