package gitops

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/tutti-ops/tutti/diag"
	"github.com/tutti-ops/tutti/gitops/config"
	"github.com/tutti-ops/tutti/gitops/forge"
	"github.com/tutti-ops/tutti/gitops/ledger"
	"github.com/tutti-ops/tutti/gitops/report"
	"github.com/tutti-ops/tutti/internal/git"
)

// rules is the settings and the policy that govern one branch.
type rules struct {
	file *config.File
	// mistakes are those in the settings, which are then the defaults.
	mistakes              diag.List
	policy                config.Policy
	repository            string
	branch, defaultBranch string
}

func (r *rules) read(files *git.Tree) {
	var err error
	if r.file, err = config.Load(files); err != nil {
		r.file, r.mistakes = &config.File{}, diag.From(err)
	}
}

// of returns an ensemble's settings, tightened by the policy. It also keeps the
// limits of what the ensemble was before, so that moving it sheds none.
func (r rules) of(e config.Ensemble, before ...config.Ensemble) config.Settings {
	s := r.file.For(e)
	imposed := r.policy.For(r.repository, e.Environment)
	for _, was := range before {
		if was != e && was.Name != "" {
			s.Limits = s.Tighten(r.file.For(was).Limits)
			imposed = imposed.Tighten(r.policy.For(r.repository, was.Environment))
		}
	}
	s.Limits = s.Tighten(imposed)
	s.DirectPushes = s.DirectPushes && imposed.Approvals == 0
	return s
}

// deploys reports whether the branch deploys an ensemble.
func (r rules) deploys(e entry) bool {
	s := r.file.For(e.Ensemble)
	return !s.Ignore && cmp.Or(s.Branch, r.defaultBranch) == r.branch
}

// view is a branch at one moment: its tip with the newest state, its leases
// and its rules.
type view struct {
	rules
	ledger   *ledger.Ledger
	snapshot *ledger.Snapshot
	tree     *tree
	// users are the repository's dependents, once they have been looked up.
	users *[]report.Dependent
}

// readDefaultBranch asks the forge once.
func (c *Core) readDefaultBranch(ctx context.Context) (string, error) {
	if c.defaultBranch == "" {
		info, err := c.repo.Info(ctx)
		if unavailable(err) {
			// A GitLab job's token can clone what it may not ask about.
			if listing, byGit := c.remote.List(ctx, "HEAD"); byGit == nil && listing.Head != "" {
				info.DefaultBranch, err = strings.TrimPrefix(listing.Head, branchRef("")), nil
			}
		}
		if err != nil {
			return "", fmt.Errorf("read the repository: %w", err)
		}
		c.defaultBranch = info.DefaultBranch
	}
	return c.defaultBranch, nil
}

// look reads a branch as it is now; "" is the default branch.
func (c *Core) look(ctx context.Context, branch string) (*view, error) {
	defaultBranch, err := c.readDefaultBranch(ctx)
	if err != nil {
		return nil, err
	}
	branch = cmp.Or(branch, defaultBranch)
	v := &view{
		rules:  rules{policy: c.cfg.Policy, repository: c.repo.Path(), branch: branch, defaultBranch: defaultBranch},
		ledger: c.newLedger(branch),
	}
	if v.snapshot, err = v.ledger.Read(ctx); err != nil {
		return nil, fmt.Errorf("read branch %s: %w", branch, err)
	}
	settings := v.snapshot.Tree
	if branch != defaultBranch {
		if settings, err = c.fetchTree(ctx, defaultBranch); err != nil {
			return nil, err
		}
	}
	v.read(settings)
	source, err := c.trustedSource(ctx, v.snapshot.Tip, v.file.Packages)
	if err != nil {
		return nil, err
	}
	v.tree, err = source.open(v.snapshot.Tree)
	return v, err
}

func branchRef(branch string) string { return "refs/heads/" + branch }

func (c *Core) fetchTree(ctx context.Context, branch string) (*git.Tree, error) {
	refs, err := c.mirror.git.Sync(ctx, c.remote, branchRef(branch))
	if err != nil {
		return nil, fmt.Errorf("read branch %s: %w", branch, err)
	}
	return c.mirror.git.Tree(refs[branchRef(branch)])
}

func (c *Core) newLedger(branch string) *ledger.Ledger {
	cfg := ledger.Config{
		Repository: ledger.Repository{Mirror: c.mirror.git, Remote: c.remote, Signer: c.signer},
		Branch:     branch, Holder: cmp.Or(c.cfg.Holder, "tutti"), TTL: c.cfg.LeaseTTL,
		Dir: cmp.Or(c.cfg.JournalDir, filepath.Join(c.mirror.dir, "journals")), Log: c.log,
	}
	if signed, ok := c.repo.(forge.SignedCommits); ok && c.signer == nil {
		cfg.Signed = signed
	}
	if branch != c.defaultBranch {
		cfg.Namespace = branch
	}
	return ledger.New(cfg)
}

// carriesState reports whether a pull request is the ledger's own, with nothing
// in it but state.
func (v *view) carriesState(pr forge.PullRequest) bool {
	return !pr.Fork && pr.HeadBranch == v.ledger.StateBranch() && !v.snapshot.Foreign
}

// diagnose turns any error into diagnostics that are safe to show.
func (c *Core) diagnose(err error) diag.List {
	var list diag.List
	for _, d := range diag.From(err) {
		d.Summary, d.Hint = c.secrets.Mask(d.Summary), c.secrets.Mask(d.Hint)
		list.Add(d)
	}
	return list
}
