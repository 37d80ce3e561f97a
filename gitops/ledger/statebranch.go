package ledger

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/tutti-ops/tutti/internal/git"
	"github.com/tutti-ops/tutti/state"
)

// sealTrailer ends the message of our commits on the state branch, with a
// digest of the commit. One that is amended no longer matches it.
const sealTrailer = "\n\nTutti-Seal: "

func seal(message, tree string, parents ...string) string {
	message = strings.TrimSpace(message)
	sum := sha256.Sum256([]byte(strings.Join(append([]string{message, tree}, parents...), "\n")))
	return message + sealTrailer + hex.EncodeToString(sum[:16])
}

func isSealed(c git.Commit) bool {
	i := strings.LastIndex(c.Message, sealTrailer)
	return i >= 0 && strings.TrimSpace(c.Message) == seal(c.Message[:i], c.Tree, c.Parents...)
}

// stateBranch is what the state branch has that the deployed branch has not.
type stateBranch struct {
	// head and backup are the commits of the branch and of the ref that follows
	// it. Either may be missing.
	head, backup string
	// fork is the last commit of the deployed branch that it contains.
	fork    string
	foreign bool
	changes []proposal
}

// proposal is an ensemble's state on the state branch.
type proposal struct {
	change
	// baseJob and job are its last job where the branch forked, and now.
	baseJob, job state.ChangeID
}

// laterThan also holds for a change by a job that left no record, such as one
// that only wrote the lock, as long as no other job has been recorded.
func (p proposal) laterThan(job state.ChangeID) bool {
	return p.job > job || p.job == job && p.job == p.baseJob
}

func (l *Ledger) readStateBranch(ctx context.Context, tip, head, backup string) (stateBranch, error) {
	b, mirror := stateBranch{head: head, backup: backup}, l.config.Mirror
	newest := cmp.Or(head, backup)
	if newest == "" {
		return b, nil
	}
	commits, err := mirror.Log(ctx, tip, newest, 0)
	if len(commits) == 0 {
		return b, err
	}
	if b.fork, err = mirror.MergeBase(ctx, tip, newest); err != nil {
		return b, err
	}
	written := map[string]bool{}
	for _, commit := range commits {
		if !isSealed(commit) {
			b.foreign = head != ""
		} else if err := l.notePaths(commit, written); err != nil {
			return b, err
		}
	}
	b.changes, err = l.proposals(cmp.Or(b.fork, tip), newest, written)
	return b, err
}

// notePaths adds the paths that one of our job commits changed.
func (l *Ledger) notePaths(commit git.Commit, paths map[string]bool) error {
	if len(commit.Parents) != 1 {
		return nil
	}
	_, _, changed, err := l.compare(commit.Parents[0], commit.ID)
	for _, name := range changed {
		paths[name] = true
	}
	return err
}

func (l *Ledger) compare(from, to string) (before, after *git.Tree, changed []string, err error) {
	if before, err = l.config.Mirror.Tree(from); err != nil {
		return nil, nil, nil, err
	}
	if after, err = l.config.Mirror.Tree(to); err != nil {
		return nil, nil, nil, err
	}
	changed, err = git.ChangedPaths(before, after)
	return before, after, changed, err
}

// proposals sorts what differs between two commits by ensemble. Of a person's
// changes it keeps only those to state, as nobody has reviewed the others.
func (l *Ledger) proposals(fork, head string, written map[string]bool) ([]proposal, error) {
	base, tree, changed, err := l.compare(fork, head)
	if err != nil {
		return nil, err
	}
	states := map[string]*state.State{}
	var ensembles []string
	for _, name := range changed {
		if !mayBeEnsemble(tree, name) {
			continue
		}
		if states[name] = readState(tree, name); states[name] != nil && (states[name].LastJob != nil || written[name]) {
			ensembles = append(ensembles, name)
		}
	}
	proposals := make([]proposal, len(ensembles))
	for i, ensemble := range ensembles {
		paths := slices.DeleteFunc(slices.Clone(changed), func(name string) bool {
			if name == ensemble || name == states[ensemble].LogPath(ensemble) {
				return false
			}
			isState := written[name] || isKept(within(name, ensemble))
			return !isState || slices.Contains(ensembles, name) || !belongsTo(ensemble, name, ensembles)
		})
		files, err := ReadFiles(tree, paths)
		if err != nil {
			return nil, err
		}
		proposals[i] = proposal{change{ensemble, base, files}, lastJob(base, ensemble), states[ensemble].LastJobID()}
	}
	return proposals, nil
}

func belongsTo(ensemble, name string, ensembles []string) bool {
	nearest := owners(name, ensembles)
	return len(nearest) == 0 || slices.Contains(nearest, ensemble)
}

// mayBeEnsemble saves parsing job records and artifacts.
func mayBeEnsemble(tree *git.Tree, name string) bool {
	if !slices.Contains([]string{".yaml", ".yml", ".json"}, path.Ext(name)) {
		return false
	}
	data, _ := tree.ReadFile(name)
	return bytes.Contains(data, []byte("lastJob")) || bytes.Contains(data, []byte("\nstatus:"))
}

// isKept reports whether a path in an ensemble's folder is one that jobs write.
func isKept(name string) bool {
	folder, _, nested := strings.Cut(name, "/")
	return nested && (folder == "changes" || folder == "active")
}

// propose commits want, which is the tip with all its newest state, to the
// state branch, and returns the commit.
//
// A branch that has only our commits is rebuilt on the tip whenever that has
// moved, so that it can be merged by any method. Any other is only added to.
func (l *Ledger) propose(ctx context.Context, s *Snapshot, want *git.Tree, message string) (commit string, err error) {
	side := s.side
	switch {
	case side.head != "" && side.fork == s.Tip && !side.foreign:
		commit, err = l.commitState(ctx, s, side.head, want, message)
	case side.head == "" || !side.foreign && s.carriesAll():
		if commit, err = l.commitState(ctx, s, s.Tip, want, message); !isRefusal(err) || side.head == "" {
			break
		}
		fallthrough // the branch may not be rewritten
	default:
		commit, err = l.extend(ctx, s, want, message)
	}
	if err != nil {
		return "", err
	}
	l.backUp(ctx, side.backup, commit)
	return commit, nil
}

// carriesAll reports whether Tree has all of the state branch's state, which it
// does not for an ensemble that is missing or broken on the tip.
func (s *Snapshot) carriesAll() bool {
	return !slices.ContainsFunc(s.side.changes, func(p proposal) bool {
		c, err := s.ledger.follow(p.change, s.tipTree)
		return err != nil || readState(s.tipTree, c.ensemble) == nil
	})
}

func (l *Ledger) commitState(ctx context.Context, s *Snapshot, parent string, tree *git.Tree, message string) (string, error) {
	return l.config.advance(ctx, move{
		branch: l.StateBranch(), from: s.side.head, parent: parent, tree: tree, message: seal(message, tree.ID(), parent),
	})
}

// extend adds to the state branch without undoing anything on it.
func (l *Ledger) extend(ctx context.Context, s *Snapshot, want *git.Tree, message string) (string, error) {
	parent, tree, err := l.mergeTip(ctx, s)
	if err != nil {
		return "", err
	}
	newest, err := l.config.create(want, message, s.Tip) // only to be compared; never pushed
	if err != nil {
		return "", err
	}
	_, _, changed, err := l.compare(s.Tip, newest)
	if err != nil {
		return "", err
	}
	written := map[string]bool{}
	for _, name := range changed {
		written[name] = true
	}
	proposals, err := l.proposals(s.Tip, newest, written)
	if err != nil {
		return "", err
	}
	for _, p := range proposals {
		if readState(tree, p.ensemble) == nil {
			tree, err = l.write(tree, p.files)
		} else {
			tree, err = l.impose(p.change, tree)
		}
		if err != nil {
			return "", err
		}
	}
	return l.commitState(ctx, s, parent, tree, message)
}

// mergeTip returns a commit that merges the tip into the state branch. If that
// needs a person, or a signature that we cannot make, it returns the branch's own.
func (l *Ledger) mergeTip(ctx context.Context, s *Snapshot) (string, *git.Tree, error) {
	mirror, head := l.config.Mirror, s.side.head
	if s.side.fork != s.Tip && s.side.fork != "" && !l.config.forgeSigns() {
		tree, err := mirror.Merge(ctx, head, s.Tip)
		if err == nil {
			commit, err := l.config.create(tree, seal("Merge "+l.config.Branch, tree.ID(), head, s.Tip), head, s.Tip)
			return commit, tree, err
		} else if !errors.As(err, new(*git.ConflictError)) {
			return "", nil, err
		}
	}
	tree, err := mirror.Tree(head)
	return head, tree, err
}

// backUp moves the backup to the state branch's new commit. It is a second
// copy, so a forge that refuses it does not fail the job.
func (l *Ledger) backUp(ctx context.Context, old, commit string) {
	branch, backup := heads+l.StateBranch(), l.stateBackup()
	err := retry(ctx, func() error {
		if err := l.config.Mirror.FetchCommit(ctx, l.config.Remote, commit); err != nil {
			return transient{err}
		}
		err := l.config.push(ctx, git.Update{Ref: backup, Old: old, New: commit})
		if !errors.Is(err, git.ErrStale) {
			return err
		}
		refs, syncErr := l.config.sync(ctx, branch, backup)
		old, commit = refs[backup], cmp.Or(refs[branch], commit)
		return cmp.Or[error](syncErr, transient{err})
	})
	if err != nil {
		l.config.Log.Debug("the state branch has no backup", "error", err)
	}
}
