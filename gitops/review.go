package gitops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/tutti-ops/tutti/gitops/forge"
	"github.com/tutti-ops/tutti/gitops/report"
	"github.com/tutti-ops/tutti/plan"
)

// maxAttempts bounds how often a review starts over because a branch has moved.
// Whoever moved it also caused an event, which carries on from there.
const maxAttempts = 5

// Review plans an open pull request as merged into its base's tip, and makes
// its comment and the status tutti/plan true. It runs none of its code.
func (c *Core) Review(ctx context.Context, number int) (Result, error) {
	pr, err := c.repo.PullRequest(ctx, number)
	if err != nil {
		return Result{}, fmt.Errorf("read pull request %d: %w", number, err)
	}
	return (&review{Core: c, pr: pr}).run(ctx)
}

// review is one call's work on one pull request.
type review struct {
	*Core
	pr forge.PullRequest
	// also names ensembles to show even if they are not affected.
	also []string
	// unasked means that only the base has moved, so that a comment which is
	// still true has a true status too.
	unasked bool
	// view and refs, if set, are what the first attempt starts from.
	view *view
	refs map[string]string

	// latest is the last attempt's proposal, and posted says that a comment was written.
	latest *proposal
	posted bool
	// writer is whether the author has write access, once that has been asked.
	writer *bool
}

func (r *review) run(ctx context.Context) (result Result, err error) {
	done, err := r.mirror.turns.take(ctx, "review "+strconv.Itoa(r.pr.Number), true)
	if err != nil {
		return Result{}, err
	}
	defer done()
	for attempt := 1; r.pr.State == forge.Open; attempt++ {
		var current bool
		if result, current, err = r.attempt(ctx, attempt == maxAttempts); err != nil {
			r.giveUp(ctx, err)
			return result, fmt.Errorf("review pull request %d: %w", r.pr.Number, err)
		}
		if current || attempt == maxAttempts {
			break
		}
		r.view, r.refs = nil, nil
		if r.pr, err = r.repo.PullRequest(ctx, r.pr.Number); err != nil {
			return result, fmt.Errorf("read the pull request again: %w", err)
		}
	}
	return result, nil
}

// attempt plans and posts. It looks at the branches before writing and again
// after, so that of two reviews at once the one of the newest commits lasts.
func (r *review) attempt(ctx context.Context, last bool) (result Result, current bool, err error) {
	p, err := r.propose(ctx)
	if err != nil || p == nil {
		return Result{}, true, err
	}
	r.latest = p
	result = Result{Reviews: []Review{{r.pr.Number, p.report}}, Failed: p.report.Failed()}
	comment, err := r.findPlanComment(ctx, r.pr.Number)
	if err != nil {
		return result, false, r.unlessReadOnly(ctx, p, err)
	}
	if comment.outlasts(p) {
		result.Failed = len(p.report.Errors()) > 0
		return result, true, nil
	}
	if comment.shows(ctx, p) {
		return result, true, r.unlessReadOnly(ctx, nil, r.confirm(ctx, p, comment))
	}
	if moved, err := r.moved(ctx); err != nil || moved && !last {
		return result, false, err
	}
	if err := r.post(ctx, p, comment); err != nil {
		return result, true, r.unlessReadOnly(ctx, nil, err)
	}
	r.posted = true
	moved, err := r.moved(ctx)
	return result, !moved, err
}

// propose plans the pull request, or returns nil for the one that carries our state.
func (r *review) propose(ctx context.Context) (p *proposal, err error) {
	if r.view == nil {
		if r.view, err = r.look(ctx, r.pr.Base); err != nil {
			return nil, err
		}
	}
	if r.view.carriesState(r.pr) {
		if !r.unasked {
			_, err = r.view.ledger.Propose(ctx, r.repo)
		}
		return nil, err
	}
	if err := r.fetchHead(ctx); err != nil {
		return nil, err
	}
	p = r.view.propose(r.pr.Head, r.pr.Fork)
	p.also = r.also
	p.handOff = func(ctx context.Context, e entry) (*plan.Plan, error) { return r.handOff(ctx, p, e) }
	if err := p.plan(ctx); err != nil {
		return nil, err
	}
	p.report.Draft, p.report.Links = r.pr.Draft, r.repo.Links()
	if r.pr.HeadBranch != mapBranch {
		p.report.Dependents = r.view.dependents(ctx, r.Core)
	}
	return p, nil
}

func (v *view) propose(head string, fork bool) *proposal {
	return &proposal{
		rules: v.rules, base: v.tree, baseCommit: v.snapshot.Tip, head: head, overlay: v.snapshot.Overlay,
		source: v.tree.source.restricted(v.tree, v.file.Packages.Hosts, fork),
	}
}

// headRefs are the refs that may hold a pull request's head, the best first: a
// forge moves its own some time after the branch.
func headRefs(pr forge.PullRequest) []string {
	if pr.Fork || branchRef(pr.HeadBranch) == pr.HeadRef {
		return []string{pr.HeadRef}
	}
	return []string{branchRef(pr.HeadBranch), pr.HeadRef}
}

func headIn(refs map[string]string, pr forge.PullRequest) string {
	return cmp.Or(refs[headRefs(pr)[0]], refs[pr.HeadRef])
}

// fetchHead fetches the head, and believes git where the API lags behind it.
func (r *review) fetchHead(ctx context.Context) error {
	err := r.patiently(ctx, func() (done bool, err error) {
		if r.refs == nil {
			if r.refs, err = r.mirror.git.Sync(ctx, r.remote, headRefs(r.pr)...); err != nil {
				return false, err
			}
		}
		// A fork's ref may be the one that lags.
		if done = headIn(r.refs, r.pr) != "" && (!r.pr.Fork || r.mirror.git.HasCommit(r.pr.Head)); !done {
			r.refs = nil
		}
		return done, nil
	})
	if err != nil {
		return fmt.Errorf("fetch the head: %w", err)
	}
	if head := headIn(r.refs, r.pr); head != "" && head != r.pr.Head {
		r.pr.Head, r.pr.Pipeline = head, 0
	}
	return r.mirror.git.FetchCommit(ctx, r.remote, r.pr.Head)
}

// moved reports whether the head or the base is no longer what was planned.
func (r *review) moved(ctx context.Context) (bool, error) {
	now, err := r.remote.List(ctx, append(headRefs(r.pr), branchRef(r.pr.Base))...)
	if err != nil {
		return false, fmt.Errorf("look at the branches again: %w", err)
	}
	return cmp.Or(headIn(now.Refs, r.pr), r.pr.Head) != r.pr.Head || now.Refs[branchRef(r.pr.Base)] != r.view.snapshot.Tip, nil
}

// target is where the status goes. GitLab names a head's pipeline only when
// asked about one merge request, and without it would start a second.
func (r *review) target(ctx context.Context) forge.Target {
	if r.repo.Kind() == forge.GitLab && r.pr.Pipeline == 0 {
		if now, err := r.repo.PullRequest(ctx, r.pr.Number); err == nil && now.Head == r.pr.Head {
			r.pr.Pipeline = now.Pipeline
		}
	}
	return r.pr.Target()
}

// untrusted reports whether CI gives a pull request's jobs a token that only reads.
func untrusted(pr forge.PullRequest) bool {
	return pr.Fork || pr.Author == "dependabot[bot]"
}

// unlessReadOnly forgives a refusal that a fork's job must expect. If p is not
// nil, its text has not been published yet.
func (r *review) unlessReadOnly(ctx context.Context, p *proposal, err error) error {
	if !errors.Is(err, forge.ErrForbidden) || !untrusted(r.pr) {
		return err
	}
	if p != nil {
		r.publish(ctx, r.pr.Number, p.report)
	}
	r.log.Warn("this token may not comment; for the plan to count at the merge, someone with write access must comment `tutti plan`", "pull_request", r.pr.Number)
	return nil
}

// ReviewOpen reviews the open pull requests into a branch that has moved, which
// takes one request for each whose comment is still true. With "" it reviews
// all of them, and also makes sure of their statuses.
func (c *Core) ReviewOpen(ctx context.Context, branch string) error {
	unasked := branch != ""
	open, err := c.repo.OpenPullRequests(ctx)
	if err != nil {
		return fmt.Errorf("list the open pull requests: %w", err)
	}
	var reviews []*review
	var names []string
	for _, pr := range open {
		if branch == "" || pr.Base == branch {
			reviews, names = append(reviews, &review{Core: c, pr: pr, unasked: unasked}), append(names, headRefs(pr)...)
		}
	}
	if len(reviews) == 0 {
		return nil
	}
	refs, err := c.mirror.git.Sync(ctx, c.remote, names...)
	if err != nil {
		return fmt.Errorf("fetch the open pull requests: %w", err)
	}
	views := map[string]*view{}
	var errs []error
	for _, r := range reviews {
		r.view, r.refs = views[r.pr.Base], refs
		_, err := r.run(ctx)
		errs = append(errs, err)
		if r.view != nil {
			views[r.view.branch] = r.view
		}
		if ctx.Err() != nil || errors.Is(err, forge.ErrRateLimited) {
			break
		}
	}
	return errors.Join(errs...)
}

// reviewQueued plans the commit that a merge queue is about to land, and sets its status.
func (c *Core) reviewQueued(ctx context.Context, event forge.Event) (Result, error) {
	target := forge.Target{Commit: event.Commit, Branch: event.Ref}
	planned, err := c.planQueued(ctx, event)
	if err != nil {
		c.giveUpPlan(ctx, target, err)
		return Result{}, err
	}
	result := Result{Reviews: []Review{{event.Number, planned}}, Failed: planned.Failed()}
	url := c.publish(ctx, event.Number, planned)
	return result, c.ensureStatus(ctx, target, planStatus(planned, cmp.Or(url, c.cfg.URL)))
}

func (c *Core) planQueued(ctx context.Context, event forge.Event) (report.Plan, error) {
	v, err := c.look(ctx, event.Branch)
	if err != nil {
		return report.Plan{}, err
	}
	if event.Ref != "" {
		_, err = c.mirror.git.Sync(ctx, c.remote, event.Ref)
	}
	if err = errors.Join(err, c.mirror.git.FetchCommit(ctx, c.remote, event.Commit)); err != nil {
		return report.Plan{}, fmt.Errorf("fetch the merge queue's commit: %w", err)
	}
	p := v.propose(event.Commit, false)
	p.handOff = func(_ context.Context, e entry) (*plan.Plan, error) {
		return &plan.Plan{Version: plan.Version, Ensemble: e.Path}, nil // its own pull request's plan stands
	}
	err = p.plan(ctx)
	p.report.Links = c.repo.Links()
	return p.report, err
}
