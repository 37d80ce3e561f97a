package gitops

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/tutti-ops/tutti/diag"
	"github.com/tutti-ops/tutti/gitops/forge"
	"github.com/tutti-ops/tutti/gitops/ledger"
	"github.com/tutti-ops/tutti/internal/git"
)

// Refresh does what is due on a schedule: it checks for drift, proposes newer
// versions of locked packages, and brings the cloud map up to date. It deploys
// nothing. Trouble with one part keeps no other from being done.
func (c *Core) Refresh(ctx context.Context) (Result, error) {
	branches, err := c.deployBranches(ctx)
	if err != nil || len(branches) == 0 {
		return Result{}, err
	}
	r := &refresh{Core: c}
	var errs []error
	var home *view
	for _, branch := range branches {
		p := c.newPass(branch)
		if err := errors.Join(p.begin(ctx), p.refresh(ctx)); err != nil {
			return r.result, errors.Join(append(errs, err)...)
		}
		if err := p.view.mistakes.Err(); err != nil {
			return r.result, r.excuse("nothing is refreshed", err)
		}
		errs = append(errs, r.checkDrift(ctx, p)) // which may commit, and then renews the view
		errs = append(errs, r.proposeLocks(ctx, p.view))
		if home == nil {
			home = p.view
		}
	}
	errs = append(errs, r.updateMap(ctx, home, true))
	return r.result, errors.Join(errs...)
}

// CatchUpAndRefresh is all that a scheduled CI job does.
func (c *Core) CatchUpAndRefresh(ctx context.Context) (Result, error) {
	result, err := c.CatchUp(ctx)
	if ctx.Err() != nil {
		return result, err
	}
	refreshed, refreshErr := c.Refresh(ctx)
	result.add(refreshed)
	return result, errors.Join(err, refreshErr)
}

// refresh is one call's upkeep.
type refresh struct {
	*Core
	result Result
}

// note tells whoever reads the log of something that was left undone.
func (r *refresh) note(format string, args ...any) {
	text := r.secrets.Mask(fmt.Sprintf(format, args...))
	r.log.Warn(text)
	r.result.Notes = append(r.result.Notes, text)
}

// excuse turns an error that only a person can mend into a note and a failure.
// Any other is returned, since it is worth trying again.
func (r *refresh) excuse(what string, err error) error {
	switch {
	case err == nil:
		return nil
	case diag.Is(err), errors.Is(err, forge.ErrForbidden), errors.Is(err, forge.ErrNotFound),
		errors.Is(err, git.ErrDenied), errors.Is(err, git.ErrNotFound), errors.As(err, new(*git.RefusedError)):
		r.note("%s: %v", what, err)
		r.result.Failed = true
		return nil
	}
	return fmt.Errorf("%s: %w", what, err)
}

// proposals are the pull requests that one of our branches has had.
type proposals struct {
	repo forge.Repo
	all  []forge.PullRequest
	// open has the number 0 if none is.
	open  forge.PullRequest
	offer ledger.Offer
}

func readProposals(ctx context.Context, repo forge.Repo, base, branch string) (*proposals, error) {
	all, err := repo.PullRequestsFrom(ctx, branch)
	p := &proposals{repo: repo, all: all, offer: ledger.Offer{Base: base, Branch: branch}}
	for _, pr := range all {
		switch pr.State {
		case forge.Open:
			p.open = pr
		case forge.Merged:
			p.offer.Merged = append(p.offer.Merged, pr.Head)
		case forge.Closed:
			p.offer.Closed = append(p.offer.Closed, pr.Head)
		}
	}
	return p, err
}

// keepOpen makes sure of one open pull request with this text, and returns its number.
func (p *proposals) keepOpen(ctx context.Context, title, body string) (int, error) {
	if p.open.Number != 0 {
		if p.open.Title == title && sameText(p.open.Body, body) {
			return p.open.Number, nil
		}
		return p.open.Number, p.repo.EditPullRequest(ctx, p.open.Number, title, body)
	}
	pr, err := p.repo.CreatePullRequest(ctx, forge.Proposal{Branch: p.offer.Branch, Base: p.offer.Base, Title: title, Body: body})
	if errors.Is(err, forge.ErrConflict) { // another runner was quicker, and reviews it
		return 0, nil
	}
	return pr.Number, err
}

// sameText allows for the white space that a forge trims.
func sameText(a, b string) bool { return strings.TrimSpace(a) == strings.TrimSpace(b) }

// reviewOwn plans a pull request of ours, for which a CI system may start no job.
func (r *refresh) reviewOwn(ctx context.Context, number int) error {
	if number == 0 {
		return nil
	}
	reviewed, err := r.Review(ctx, number)
	r.result.Reviews = append(r.result.Reviews, reviewed.Reviews...)
	return err
}

// committer returns how to commit to a repository, of which mirror is our copy.
func (c *Core) committer(repo forge.Repo, mirror *git.Mirror) ledger.Repository {
	to := ledger.Repository{Mirror: mirror, Signer: c.signer, Remote: git.Remote{
		URL: repo.Links().Clone, Isolated: true,
		Credentials: func(ctx context.Context) (user, password string, err error) {
			credentials, err := repo.Credentials(ctx)
			c.secrets.Add(credentials.Password)
			return credentials.Username, credentials.Password, err
		},
	}}
	to.Signed, _ = repo.(forge.SignedCommits)
	return to
}
