package gitops

import (
	"context"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tutti-ops/tutti/gitops/forge"
	"github.com/tutti-ops/tutti/gitops/ledger"
	"github.com/tutti-ops/tutti/gitops/report"
	"github.com/tutti-ops/tutti/internal/git"
	"github.com/tutti-ops/tutti/packages"
	"github.com/tutti-ops/tutti/yamldoc"
)

const lockBranches = "tutti/lock/"

// lockMove is a newer version of a package in one ensemble's lock.
type lockMove struct {
	entry
	packages.Update
}

// proposeLocks keeps one pull request for each package that has a newer version.
func (r *refresh) proposeLocks(ctx context.Context, v *view) error {
	moves, complete := r.findLockMoves(ctx, v)
	var errs []error
	wanted := map[string]bool{}
	for _, id := range slices.Sorted(maps.Keys(moves)) {
		wanted[lockBranch(v, id)] = true
		errs = append(errs, r.excuse("the update of "+id, r.proposeLock(ctx, v, id, moves[id])))
	}
	if complete {
		errs = append(errs, r.excuse("old lock updates", r.withdrawLocks(ctx, v, wanted)))
	}
	return errors.Join(errs...)
}

// findLockMoves returns the moves by package, and whether every lock and package could be read.
func (r *refresh) findLockMoves(ctx context.Context, v *view) (moves map[string][]lockMove, complete bool) {
	entries, err := v.tree.entries(ctx)
	moves, complete = map[string][]lockMove{}, err == nil
	for _, e := range entries {
		if !v.deploys(e) || !v.of(e.Ensemble).LockUpdates {
			continue
		}
		if slices.Contains(v.snapshot.Pending, e.Path) {
			r.note("the lock of %s gets no updates until %s is merged", e.Name, v.ledger.StateBranch())
			complete = false
			continue
		}
		_, updates, err := lockUpdates(ctx, v, v.tree.files, e)
		if err != nil {
			r.note("the lock of %s: %v", e.Name, err)
			complete = false
		}
		for _, u := range updates {
			moves[u.ID] = append(moves[u.ID], lockMove{e, u})
		}
	}
	return moves, complete
}

func lockUpdates(ctx context.Context, v *view, files *git.Tree, e entry) (*yamldoc.Document, []packages.Update, error) {
	data, err := files.ReadFile(e.Path)
	if err != nil {
		return nil, nil, err
	}
	doc, err := yamldoc.ParseDocument(e.Path, data, nil)
	if err != nil {
		return nil, nil, err
	}
	updates, err := v.tree.source.packages.Updates(ctx, doc.Root.Get("lock"))
	return doc, updates, err
}

var notInBranchName = regexp.MustCompile(`[^A-Za-z0-9_]+`)

// lockBranch names a package's branch. The digest tells apart what the rest does not.
func lockBranch(v *view, id string) string {
	_, path, _ := strings.Cut(id, "/")
	name := strings.Trim(notInBranchName.ReplaceAllString(path, "-"), "-")
	return lockBranches + name[max(0, len(name)-60):] + "-" + digestOf(v.branch, id)[:8]
}

func (r *refresh) proposeLock(ctx context.Context, v *view, id string, moves []lockMove) error {
	earlier, err := readProposals(ctx, r.repo, v.branch, lockBranch(v, id))
	if err != nil {
		return err
	}
	moves = slices.DeleteFunc(moves, func(m lockMove) bool { return earlier.declined(m.To) })
	if len(moves) == 0 {
		return nil
	}
	update := report.LockUpdate{Package: id}
	for _, m := range moves {
		update.Moves = append(update.Moves, report.LockMove{Ensemble: m.Name, From: m.From, To: m.To})
	}
	offer := earlier.offer
	offer.Message = update.Title()
	offer.Edit = func(tip *git.Tree) ([]git.Edit, error) { return lockEdits(ctx, v, tip, moves) }
	commit, err := r.committer(r.repo, r.mirror.git).Offer(ctx, offer)
	if errors.Is(err, ledger.ErrForeign) {
		r.note("the branch %s has a person's commit, so it is not moved to %s; delete it to start afresh", offer.Branch, strings.Join(update.Versions(), ", "))
		return nil
	} else if err != nil || commit == "" {
		return err
	}
	page := r.page("", report.KindLock, strings.Join(update.Versions(), ","))
	number, err := earlier.keepOpen(ctx, update.Title(), update.Markdown(page))
	if err != nil {
		return err
	}
	return r.reviewOwn(ctx, number)
}

// declined reports whether someone has closed a pull request for a version.
func (p *proposals) declined(version string) bool {
	return slices.ContainsFunc(p.all, func(pr forge.PullRequest) bool {
		_, titled, _ := strings.Cut(pr.Title, " to ")
		versions := slices.Concat(strings.Split(report.MarkerOf(pr.Body).Data, ","), strings.Split(titled, ", "))
		return pr.State == forge.Closed && slices.Contains(versions, version)
	})
}

// lockEdits makes the moves in a tree that may be newer than the one they were found in.
func lockEdits(ctx context.Context, v *view, tip *git.Tree, moves []lockMove) ([]git.Edit, error) {
	var edits []git.Edit
	for _, m := range moves {
		doc, updates, _ := lockUpdates(ctx, v, tip, m.entry) // what cannot be read has no updates, and is noted
		updates = slices.DeleteFunc(updates, func(u packages.Update) bool { return u.ID != m.ID || u.To != m.To })
		if len(updates) == 0 {
			continue
		}
		data, err := doc.Splice(yamldoc.Edit{Path: []string{"lock"}, Value: packages.Updated(doc.Root.Get("lock"), updates)})
		if err != nil {
			return nil, err
		}
		edits = append(edits, git.Edit{Path: m.Path, Data: data})
	}
	return edits, nil
}

// withdrawLocks closes our pull requests that no lock needs any more.
func (r *refresh) withdrawLocks(ctx context.Context, v *view, wanted map[string]bool) error {
	open, err := r.repo.OpenPullRequests(ctx)
	errs := []error{err}
	for _, pr := range open {
		if !pr.Fork && pr.Base == v.branch && strings.HasPrefix(pr.HeadBranch, lockBranches) && !wanted[pr.HeadBranch] {
			errs = append(errs, r.withdrawLock(ctx, pr))
		}
	}
	return errors.Join(errs...)
}

func (r *refresh) withdrawLock(ctx context.Context, pr forge.PullRequest) error {
	nothing := ledger.Offer{Base: pr.Base, Branch: pr.HeadBranch, Edit: func(*git.Tree) ([]git.Edit, error) { return nil, nil }}
	if _, err := r.committer(r.repo, r.mirror.git).Offer(ctx, nothing); errors.Is(err, ledger.ErrForeign) {
		return nil // it is a person's now
	} else if err != nil {
		return err
	}
	// Without its versions, it does not count as declined.
	if err := r.repo.EditPullRequest(ctx, pr.Number, "Withdrawn lock update", "No lock needs this update any more."); err != nil {
		return err
	}
	return r.repo.ClosePullRequest(ctx, pr.Number)
}
