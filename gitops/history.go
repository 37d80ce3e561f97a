package gitops

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tutti-ops/tutti/gitops/forge"
	"github.com/tutti-ops/tutti/gitops/gate"
	"github.com/tutti-ops/tutti/internal/git"
)

// How far back a deploy looks for reviews. What lies further counts as unreviewed.
const (
	maxHistory      = 2000
	maxFirstHistory = 200 // for an ensemble that has no cursor
	maxChanges      = 50
	maxRebased      = 100
)

// history finds out how commits came to be on a branch. It asks the forge about
// each thing once, however many ensembles want to know.
type history struct {
	*Core
	branch  string
	pulls   map[string]*forge.PullRequest // by commit; nil for none
	reviews map[int]gate.Review
	unread  map[int]error // why a review has no approvals
	writers map[string]bool
}

func newHistory(c *Core, branch string) *history {
	return &history{
		Core: c, branch: branch,
		pulls: map[string]*forge.PullRequest{}, reviews: map[int]gate.Review{}, unread: map[int]error{}, writers: map[string]bool{},
	}
}

// change is a pull request, or a commit without one, that changed an ensemble.
type change struct {
	// commit is the one that gets the status.
	commit string
	pr     *forge.PullRequest
	// receipt is set if the pull request has one that counts.
	receipt *gate.Receipt
}

// scope says which part of the history to search, and for what.
type scope struct {
	layout     layout
	file       string
	inputs     []string
	since, tip string
}

// changes lists, oldest first, what changed an ensemble. With no commit to
// start from, it starts at the last one that recorded a job.
func (h *history) changes(ctx context.Context, s scope) ([]change, error) {
	limit := maxHistory
	if !h.mirror.git.HasCommit(s.since) {
		s.since, limit = "", maxFirstHistory
	}
	commits, err := h.mirror.git.Log(ctx, s.since, s.tip, limit)
	if err != nil {
		return nil, err
	}
	var changes []change
	for i, commit := range commits {
		changed, job, err := h.effect(s, commit)
		if err != nil {
			return nil, err
		}
		if changed {
			c := change{commit: commit.ID}
			if c.pr, err = h.pullOf(ctx, commits[:i+1]); err != nil {
				return nil, fmt.Errorf("find the pull request of %.7s: %w", commit.ID, err)
			}
			// GitLab names the head until it knows of the merge commit.
			if c.pr != nil && c.pr.MergeCommit != "" && !slices.Contains(commit.Parents, c.pr.MergeCommit) {
				c.commit = c.pr.MergeCommit
			}
			if !slices.ContainsFunc(changes, func(other change) bool { return other.commit == c.commit }) {
				changes = append(changes, c)
			}
		}
		if job && s.since == "" || len(changes) == maxChanges {
			break
		}
	}
	slices.Reverse(changes)
	return changes, nil
}

// effect reports whether a commit changed an ensemble by hand, and whether it
// recorded a job of it. What the commit says of itself does not count.
func (h *history) effect(s scope, commit git.Commit) (changed, job bool, err error) {
	after, err := h.mirror.git.Tree(commit.ID)
	if err != nil {
		return false, false, err
	}
	if len(commit.Parents) == 0 {
		return objectID(after, s.file) != "", false, nil
	}
	before, err := h.mirror.git.Tree(commit.Parents[0])
	if err != nil || objectsDigest(before, s.inputs) == objectsDigest(after, s.inputs) {
		return false, false, err
	}
	was, is := h.mirror.ensembleFile(before, s.file), h.mirror.ensembleFile(after, s.file)
	changed = s.layout.specDigest(before, s.inputs) != s.layout.specDigest(after, s.inputs) ||
		is.editedByHand(was) && commit.Author.Email != git.DefaultAuthor.Email
	return changed, is.lastJob != was.lastJob, nil
}

// recordsJob reports whether a commit brings state, and so deserves no status.
func (h *history) recordsJob(l layout, id string) bool {
	commit, err := h.mirror.git.Commit(id)
	if err != nil || len(commit.Parents) == 0 {
		return false
	}
	before, errBefore := h.mirror.git.Tree(commit.Parents[0])
	after, errAfter := h.mirror.git.Tree(id)
	return errors.Join(errBefore, errAfter) == nil && slices.ContainsFunc(l.entries, func(e entry) bool {
		if objectID(before, e.Path) == objectID(after, e.Path) {
			return false
		}
		was, is := h.mirror.ensembleFile(before, e.Path), h.mirror.ensembleFile(after, e.Path)
		return was.spec == is.spec && was.state != is.state
	})
}

// pullOf returns the pull request of the last of commits, which run from the tip back.
func (h *history) pullOf(ctx context.Context, commits []git.Commit) (*forge.PullRequest, error) {
	commit := commits[len(commits)-1]
	if pr, known := h.pulls[commit.ID]; known || len(commit.Parents) == 0 {
		return pr, nil
	}
	var pr *forge.PullRequest
	settled := false
	err := h.patiently(ctx, func() (done bool, err error) {
		if pr, err = h.askForge(ctx, commits); pr != nil || err != nil || settled {
			return true, err
		}
		// A forge can be slow to name a commit's pull request, or even to close
		// it. Only one that looks like the commit is worth waiting for.
		var lagging bool
		pr, lagging, err = h.guess(ctx, commit)
		settled = !lagging
		return pr != nil, err
	})
	if err == nil {
		h.pulls[commit.ID] = pr
	}
	return pr, err
}

// askForge also asks about the commits that follow, since of a rebase or a
// fast-forward some forges know only the last.
func (h *history) askForge(ctx context.Context, commits []git.Commit) (*forge.PullRequest, error) {
	commit := commits[len(commits)-1]
	for _, later := range slices.Backward(last(commits, maxRebased)) {
		pr, known := h.pulls[later.ID]
		if !known {
			found, err := h.repo.MergedPullRequests(ctx, later.ID)
			if err != nil && !errors.Is(err, forge.ErrNotFound) {
				return nil, err
			}
			if i := slices.IndexFunc(found, func(pr forge.PullRequest) bool { return pr.Base == h.branch }); i >= 0 {
				pr = &found[i]
			}
		}
		switch {
		case pr != nil && (later.ID == commit.ID || h.brought(ctx, *pr, commit)):
			return pr, nil
		case pr != nil, known, len(later.Parents) > 1, later.Author.Email == git.DefaultAuthor.Email:
			return nil, nil
		}
	}
	return nil, nil
}

// clockSlack allows for a commit's time being by another clock than the forge's.
const clockSlack = time.Hour

// guess looks among the recent pull requests for one that made the commit. If
// the forge still calls that one open, it is lagging.
func (h *history) guess(ctx context.Context, commit git.Commit) (merged *forge.PullRequest, lagging bool, err error) {
	// Open ones first: one that closes between the two lists is then in both.
	open, err := h.repo.OpenPullRequests(ctx)
	if err != nil {
		return nil, false, err
	}
	recent, err := h.repo.MergedSince(ctx, h.branch, commit.Committer.When.Add(-clockSlack))
	if err != nil {
		return nil, false, err
	}
	made := slices.IndexFunc(recent, func(pr forge.PullRequest) bool { return pr.MergeCommit == commit.ID })
	if made < 0 {
		// The commit that the forge names may be none yet, the head, or the last of a rebase.
		made = slices.IndexFunc(recent, func(pr forge.PullRequest) bool {
			return !h.mirror.contains(ctx, commit.Parents[0], pr.MergeCommit) && h.brought(ctx, pr, commit)
		})
	}
	if made >= 0 {
		return &recent[made], false, nil
	}
	return nil, slices.ContainsFunc(open, func(pr forge.PullRequest) bool { return pr.Base == h.branch && h.brought(ctx, pr, commit) }), nil
}

// brought reports whether a commit is a pull request's merge or squash, or one
// of its commits, rebased or not.
func (h *history) brought(ctx context.Context, pr forge.PullRequest, commit git.Commit) bool {
	if h.fetchMergedHead(ctx, pr) != nil {
		return false
	}
	own, err := h.mirror.git.Log(ctx, commit.Parents[0], pr.Head, maxRebased)
	if err != nil || len(own) == 0 {
		return false
	}
	rebased := func(c git.Commit) bool {
		return c.Author.When.Equal(commit.Author.When) && c.Author.Email == commit.Author.Email && subject(c) == subject(commit)
	}
	if slices.Contains(commit.Parents, pr.Head) || slices.ContainsFunc(own, rebased) {
		return true
	}
	merged, err := h.mirror.git.Merge(ctx, commit.Parents[0], pr.Head)
	return err == nil && merged.ID() == commit.Tree
}

func subject(c git.Commit) string {
	line, _, _ := strings.Cut(c.Message, "\n")
	return line
}

// fetchMergedHead fetches a pull request's head, whose branch may be gone.
func (h *history) fetchMergedHead(ctx context.Context, pr forge.PullRequest) error {
	if h.mirror.git.HasCommit(pr.Head) {
		return nil
	}
	if _, err := h.mirror.git.Sync(ctx, h.remote, pr.HeadRef); err != nil {
		return err
	}
	return h.mirror.git.FetchCommit(ctx, h.remote, pr.Head)
}

// reviewOf gathers how a merged pull request was reviewed. Approvals that cannot
// be read are an error only if some are required.
func (h *history) reviewOf(ctx context.Context, pr forge.PullRequest, tip string, required int) (gate.Review, error) {
	review, known := h.reviews[pr.Number]
	if !known {
		comment, err := h.findPlanComment(ctx, pr.Number)
		if err != nil {
			return gate.Review{}, err
		}
		review = gate.Review{Latest: comment.receipt, Head: pr.Head, MergedAt: pr.MergedAt}
		review.Approvals, h.unread[pr.Number] = h.approvalsOf(ctx, pr)
		h.reviews[pr.Number] = review
	}
	if err := h.unread[pr.Number]; err != nil && required > 0 {
		return gate.Review{}, fmt.Errorf("read the approvals of pull request %d: %w", pr.Number, err)
	}
	review.OnBranch = func(commit string) bool { return h.mirror.contains(ctx, tip, commit) }
	return review, nil
}

func (h *history) approvalsOf(ctx context.Context, pr forge.PullRequest) ([]gate.Approval, error) {
	all, err := h.repo.Approvals(ctx, pr)
	if err != nil {
		return nil, err
	}
	var approvals []gate.Approval
	for _, a := range all {
		writer, known := h.writers[a.User]
		if !known {
			if writer, err = h.repo.CanWrite(ctx, a.User); err != nil {
				return nil, err
			}
			h.writers[a.User] = writer
		}
		if writer {
			approvals = append(approvals, gate.Approval{User: a.User, At: a.At, Commit: a.Commit})
		}
	}
	return approvals, nil
}
