package gitops

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/tutti-ops/tutti/gitops/report"
	"github.com/tutti-ops/tutti/internal/git"
	"github.com/tutti-ops/tutti/packages"
	"github.com/tutti-ops/tutti/plan"
)

// ReviewRefs reviews head as merged into base, two revisions of the repository
// that dir is in. It needs no forge and changes nothing there. The settings are
// those of base, and packages are fetched as the user would.
func ReviewRefs(ctx context.Context, dir, base, head string) (report.Plan, error) {
	repo, err := git.Open(ctx, dir)
	if err != nil {
		return report.Plan{}, err
	}
	scratch, err := os.MkdirTemp("", "tutti-review-")
	if err != nil {
		return report.Plan{}, err
	}
	defer os.RemoveAll(scratch)
	mirror, err := OpenMirror(ctx, scratch)
	if err == nil {
		err = mirror.git.Borrow(repo)
	}
	if err != nil {
		return report.Plan{}, err
	}
	p := &proposal{
		overlay: func(t *git.Tree) (*git.Tree, error) { return t, nil },
		handOff: func(context.Context, entry) (*plan.Plan, error) {
			return nil, staleError("it needs Python, and a review runs no code. Check out the head and run tutti plan.")
		},
	}
	if p.baseCommit, err = repo.Resolve(ctx, base); err != nil {
		return report.Plan{}, fmt.Errorf("the base: %w", err)
	}
	if p.head, err = repo.Resolve(ctx, head); err != nil {
		return report.Plan{}, fmt.Errorf("the head: %w", err)
	}
	if err := p.openLocalBase(ctx, mirror, originOf(ctx, dir), base); err != nil {
		return report.Plan{}, err
	}
	err = p.plan(ctx)
	return p.report, err
}

func (p *proposal) openLocalBase(ctx context.Context, mirror *Mirror, origin, base string) error {
	root, err := mirror.git.Tree(p.baseCommit)
	if err != nil {
		return err
	}
	p.read(root)
	// Whatever the revision is called, it deploys what names no other branch.
	p.branch = strings.TrimPrefix(strings.TrimPrefix(base, "refs/heads/"), "origin/")
	p.defaultBranch = p.branch
	if p.source, err = mirror.newSource(ctx, origin, p.baseCommit, p.file.Packages, packages.Config{}); err != nil {
		return err
	}
	p.base, err = p.source.open(root)
	return err
}

// originOf returns what the relative addresses of submodules start from.
func originOf(ctx context.Context, dir string) string {
	worktree, err := git.OpenWorktree(ctx, dir)
	if err != nil {
		return dir
	}
	if origin, err := worktree.Origin(ctx); err == nil && origin.URL != "" {
		return origin.String()
	}
	return worktree.Root
}
