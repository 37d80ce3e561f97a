package gitops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tutti-ops/tutti/cloudmap"
	"github.com/tutti-ops/tutti/diag"
	"github.com/tutti-ops/tutti/gitops/config"
	"github.com/tutti-ops/tutti/gitops/forge"
	"github.com/tutti-ops/tutti/gitops/ledger"
	"github.com/tutti-ops/tutti/gitops/report"
	"github.com/tutti-ops/tutti/internal/git"
	"github.com/tutti-ops/tutti/project"
	"github.com/tutti-ops/tutti/tosca"
)

// mapSite is where a repository's cloud map is, with every default filled in.
type mapSite struct {
	config.CloudMap
	repo forge.Repo
	to   ledger.Repository
	// own means that it is in the repository itself.
	own bool
}

// catalog returns the forge as a host of maps.
func (c *Core) catalog() *cloudmap.Forge {
	return &cloudmap.Forge{API: c.cfg.Host, Allows: c.cfg.Allows}
}

// findMap returns nil if the repository has no map. The view may be of any branch.
func (c *Core) findMap(ctx context.Context, v *view) (*mapSite, error) {
	if c.cfg.Host == nil || v.file.CloudMap.Ignore || len(v.mistakes) > 0 {
		return nil, nil
	}
	files, err := v.snapshot.Tree, error(nil)
	if v.branch != v.defaultBranch {
		if files, err = c.fetchTree(ctx, v.defaultBranch); err != nil {
			return nil, err
		}
	}
	s := &mapSite{CloudMap: v.file.CloudMap, repo: c.repo}
	c.addUnfurlSettings(ctx, v, files, &s.CloudMap)
	asked := s.Repository+s.Branch+s.File != "" || len(v.file.CloudMap.Owners) > 0 || s.Deployments
	s.File, s.own = cmp.Or(s.File, cloudmap.FileName), s.Repository == "" || strings.EqualFold(s.Repository, c.repo.Path())
	if s.own {
		if !asked && objectID(files, s.File) == "" {
			return nil, nil
		}
		s.Branch, s.to = cmp.Or(s.Branch, v.defaultBranch), c.committer(c.repo, c.mirror.git)
		return s, nil
	}
	return s, c.reachMap(ctx, s)
}

// addUnfurlSettings fills in what unfurl.yaml says of a map and of hosts on this
// forge. Its mistakes are for a plan to report.
func (c *Core) addUnfurlSettings(ctx context.Context, v *view, files *git.Tree, s *config.CloudMap) {
	workspace, err := project.Open(project.Config{
		FS: files, Sealed: true, Packages: v.tree.source.packages, Builtin: tosca.Builtin(), Origin: v.tree.source.origin,
	})
	if err != nil {
		return
	}
	defer workspace.Close()
	settings, _ := cloudmap.ReadSettings(ctx, workspace, "", ".")
	everywhere := cloudmap.Forge{API: c.cfg.Host}
	if at, _, err := settings.Map(cloudmap.DefaultName); err == nil && at.URL != cloudmap.PublicURL && s.Repository+s.File == "" {
		if path, here := everywhere.Path(cloudmap.KeyOf(at.URL)); here {
			s.Repository, s.Branch, s.File = path, cmp.Or(s.Branch, at.Branch), at.File
		}
	}
	if len(s.Owners) > 0 {
		return
	}
	private := true
	for _, name := range settings.HostNames() {
		h, err := settings.Host(name)
		if path, here := everywhere.Path(cloudmap.KeyOf(h.URL + "/" + h.Namespace + "/x")); here && err == nil && h.Namespace != "" && h.CanonicalURL == "" {
			s.Owners, private = append(s.Owners, strings.TrimSuffix(path, "/x")), private && h.Private
		}
	}
	s.Private = s.Private || private && len(s.Owners) > 0
}

// reachMap opens the other repository that holds a map.
func (c *Core) reachMap(ctx context.Context, s *mapSite) error {
	if c.cfg.Allows != nil && !c.cfg.Allows(s.Repository) {
		return diag.Errorf(diag.Pos{File: config.FileName}, "its repository %s is not one that this bot serves", s.Repository)
	}
	s.repo = c.cfg.Host.Repo(s.Repository)
	info, err := s.repo.Info(ctx)
	if err != nil {
		return fmt.Errorf("read its repository %s: %w", s.Repository, err)
	}
	mirror, err := git.OpenMirror(ctx, filepath.Join(c.mirror.dir, "cloudmap.git"))
	s.Branch, s.to = cmp.Or(s.Branch, info.DefaultBranch), c.committer(s.repo, mirror)
	return err
}

// parse returns the map in a tree. Another repository agrees to hold a map by
// having the file, so only one of our own is started from nothing.
func (s *mapSite) parse(files *git.Tree) (*cloudmap.Map, error) {
	data, err := files.ReadFile(s.File)
	switch {
	case errors.Is(err, fs.ErrNotExist) && !s.own:
		return nil, diag.Errorf(diag.Pos{}, "%s has no %s on %s", s.Repository, s.File, s.Branch).WithHint("commit one there; it may be empty")
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return nil, diag.Errorf(diag.Pos{File: s.File}, "%v", err)
	}
	return cloudmap.Parse(s.File, data)
}

// CloudMap returns the map that lists the repository, or nil if there is none.
func (c *Core) CloudMap(ctx context.Context) (*cloudmap.Map, error) {
	v, err := c.look(ctx, "")
	if err != nil {
		return nil, err
	}
	return c.readMap(ctx, v)
}

func (c *Core) readMap(ctx context.Context, v *view) (*cloudmap.Map, error) {
	s, err := c.findMap(ctx, v)
	if s == nil || err != nil {
		return nil, err
	}
	if s.own && s.Branch == v.branch {
		return s.parse(v.snapshot.Tree)
	}
	refs, err := s.to.Mirror.Sync(ctx, s.to.Remote, branchRef(s.Branch))
	if err != nil {
		return nil, err
	}
	files, err := s.to.Mirror.Tree(refs[branchRef(s.Branch)])
	if err != nil {
		return nil, fmt.Errorf("the map's branch %s: %w", s.Branch, err)
	}
	return s.parse(files)
}

// dependents returns the repositories in the map that use this one.
func (v *view) dependents(ctx context.Context, c *Core) []report.Dependent {
	if v.users == nil {
		v.users = new(c.findDependents(ctx, v))
	}
	return *v.users
}

// findDependents finds none in a map that cannot be read, which holds up no plan.
func (c *Core) findDependents(ctx context.Context, v *view) []report.Dependent {
	m, err := c.readMap(ctx, v)
	if err != nil {
		c.log.Warn("cannot read the cloud map", "error", c.secrets.Mask(err.Error()))
	}
	if m == nil {
		return nil
	}
	matches := m.Dependents(c.catalog().Key(c.repo.Path()))
	showPrivate := false
	if slices.ContainsFunc(matches, func(m cloudmap.Match) bool { return m.Repository.Private }) {
		info, err := c.repo.Info(ctx)
		showPrivate = err == nil && info.Private
	}
	var dependents []report.Dependent
	for i, match := range matches {
		if i == 0 || matches[i-1].Repository.Key != match.Repository.Key {
			dependents = append(dependents, report.Dependent{})
		}
		if d, r := &dependents[len(dependents)-1], match.Repository; showPrivate || !r.Private {
			d.Name, d.Files = cmp.Or(r.Path, r.Key), append(d.Files, match.Notable.File())
			if path, here := c.catalog().Path(r.Key); here {
				d.URL = c.cfg.Host.Repo(path).Links().Web
			}
		}
	}
	return dependents
}
