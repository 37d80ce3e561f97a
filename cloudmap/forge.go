package cloudmap

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/tutti-ops/tutti/gitops/forge"
	"github.com/tutti-ops/tutti/internal/git"
	"github.com/tutti-ops/tutti/packages"
)

const (
	heads = "refs/heads/"
	tags  = "refs/tags/"
)

// Forge is a GitHub, GitLab or Gitea server as a host.
type Forge struct {
	API forge.Host
	// Name is what clones call it as a remote.
	Name string
	// Owners are the organisations, users and groups whose repositories belong
	// in the map. With none, they are all that the token is a member of, or if
	// [Options.Keys] are given, those.
	Owners []string
	// Private lets private repositories into the map.
	Private bool
	// CanonicalURL, if set, is the address under which the map lists this
	// server's repositories, so that several servers can share entries.
	CanonicalURL string
	// SaveInternal records ids and avatars, which hold only on this server.
	SaveInternal bool
	// CloneRoot, if set, is where an import keeps clones, and an export finds them.
	CloneRoot string
	// Allows, if not nil, hides the repositories for whose path it is false.
	Allows func(path string) bool
}

// address returns that of the server, with a slash at its end.
func (f *Forge) address() string {
	return strings.TrimSuffix(f.API.Repo("o/r").Links().Clone, "o/r.git")
}

// canonical returns one of the server's addresses as the map has it.
func (f *Forge) canonical(address string) string {
	if rest, ok := strings.CutPrefix(address, f.address()); ok && f.CanonicalURL != "" {
		return strings.TrimRight(f.CanonicalURL, "/") + "/" + rest
	}
	return address
}

// Key returns the key of the repository at a path such as "acme/ops".
func (f *Forge) Key(path string) string { return KeyOf(f.canonical(f.API.Repo(path).Links().Clone)) }

// pathOf is the inverse of [Forge.Key]; ok is false for what is not this host's.
func (f *Forge) pathOf(key string) (path string, ok bool) {
	path, ok = strings.CutPrefix(key, strings.TrimSuffix(f.Key("o/r"), "o/r"))
	if plain, err := url.PathUnescape(path); err == nil {
		path = plain
	}
	owned := len(f.Owners) == 0 || slices.ContainsFunc(f.Owners, func(owner string) bool { return within(owner, path) })
	return path, ok && owned && strings.Contains(path, "/") && (f.Allows == nil || f.Allows(path))
}

func (f *Forge) remote(path string) git.Remote {
	repo := f.API.Repo(path)
	return git.Remote{URL: repo.Links().Clone, Isolated: true, Credentials: func(ctx context.Context) (string, string, error) {
		credentials, err := repo.Credentials(ctx)
		return credentials.Username, credentials.Password, err
	}}
}

// Import implements [Host]. It asks each repository for its refs, and fetches
// only those whose default branch has moved.
func (f *Forge) Import(ctx context.Context, m *Map, o Options) (Report, error) {
	listed, err := f.list(ctx, o)
	if err != nil {
		return Report{}, err
	}
	var sources []source
	var gone []string
	var doubts Report
	seen := map[string]bool{}
	for _, info := range listed {
		key := f.Key(info.Path)
		if _, ours := f.pathOf(key); !ours || !o.wants(key) || seen[key] {
			continue
		}
		seen[key] = true
		if old, known := m.Repository(key); !info.Private || f.Private {
			sources = append(sources, &hosted{f, info, o.DryRun})
		} else if known && !old.Private { // it has become private, and nobody asked for that
			gone = append(gone, key)
		}
	}
	for _, key := range m.Keys() {
		if path, ours := f.pathOf(key); ours && o.wants(key) && !seen[key] && !o.KeepMissing {
			old, _ := m.Repository(key)
			isGone, err := f.isGone(ctx, path, old)
			if doubts.problem(key, err); isGone {
				gone = append(gone, key)
			}
		}
	}
	report, err := importer{o, []*packages.Client{packages.NewClient(o.Packages)}}.run(ctx, m, sources, gone)
	report.Problems = append(report.Problems, doubts.Problems...)
	return report, err
}

// list returns the repositories to look at, and perhaps some more.
func (f *Forge) list(ctx context.Context, o Options) (all []forge.RepoInfo, err error) {
	for _, key := range o.Keys {
		if path, ours := f.pathOf(key); ours {
			info, err := f.API.Repo(path).Info(ctx)
			if err == nil {
				all = append(all, info)
			} else if !errors.Is(err, forge.ErrNotFound) {
				return nil, fmt.Errorf("read the repository %s: %w", path, err)
			}
		}
	}
	if len(o.Keys) > 0 {
		return all, nil
	}
	if len(f.Owners) == 0 {
		if all, err = f.API.Reachable(ctx); err != nil {
			return nil, fmt.Errorf("list the repositories at %s: %w", f.address(), err)
		}
	}
	for _, owner := range f.Owners {
		some, err := f.API.Repos(ctx, owner)
		if err != nil {
			return nil, fmt.Errorf("list the repositories of %s%s: %w", f.address(), owner, err)
		}
		all = append(all, some...)
	}
	return all, nil
}

// isGone asks after a repository that a listing lacks, since a listing shows
// only what the token may see.
func (f *Forge) isGone(ctx context.Context, path string, old Repository) (bool, error) {
	remote := f.remote(path)
	if _, token, _ := remote.Credentials(ctx); old.Private && (!f.Private || token == "") {
		return false, nil
	}
	if f.CanonicalURL != "" && locationOf(f.CanonicalURL) != locationOf(f.address()) {
		return false, nil // the entry may be another server's
	}
	info, err := f.API.Repo(path).Info(ctx)
	if !errors.Is(err, forge.ErrNotFound) {
		return err == nil && info.Path != path, err // it has been renamed
	}
	remote.Credentials = nil
	_, err = remote.Poll(ctx)
	return err != nil && (errors.Is(err, git.ErrDenied) || !git.IsTransient(err)) && ctx.Err() == nil, nil
}

// hosted is a repository on a forge.
type hosted struct {
	*Forge
	info   forge.RepoInfo
	dryRun bool
}

func (h *hosted) key() string { return h.Key(h.info.Path) }

func (h *hosted) observe(ctx context.Context, old Repository) (sighting, error) {
	listing, err := h.remote(h.info.Path).Poll(ctx)
	if err != nil {
		return sighting{}, err
	}
	s := sighting{Repository: h.described(old)}
	s.Branches, s.Tags = refsBelow(heads, listing.Refs), refsBelow(tags, listing.Refs)
	if s.Branches[s.DefaultBranch] == "" { // the forge has not caught up with the first push
		s.DefaultBranch = strings.TrimPrefix(listing.Head, heads)
	}
	s.branch, s.commit = s.DefaultBranch, s.Branches[s.DefaultBranch]
	if h.CloneRoot != "" && !h.dryRun && s.commit != "" {
		s.warning = h.keepClone(ctx, s.Repository)
	}
	return s, nil
}

// described returns an entry with the forge's metadata. What the forge does not
// keep stays as people wrote it.
func (h *hosted) described(r Repository) Repository {
	info, about := h.info, &r.Metadata
	address := h.canonical(h.API.Repo(info.Path).Links().Clone)
	r.Key, r.Git, r.Path, r.Name = h.key(), locationOf(address), info.Path, info.Name
	r.Protocols = []string{protocolOf(address)}
	if info.SSHURL != "" {
		r.Protocols = append(r.Protocols, "ssh")
	}
	r.ProjectURL, r.Private, r.DefaultBranch = h.canonical(info.WebURL), info.Private, info.DefaultBranch
	if info.ForkOf != "" {
		r.ForkOf = h.Key(info.ForkOf)
	}
	about.Description, about.Topics, about.IssuesURL = info.Description, info.Topics, h.canonical(info.IssuesURL)
	about.HomepageURL, about.License = cmp.Or(info.HomepageURL, r.ProjectURL), cmp.Or(about.License, info.License)
	if h.SaveInternal {
		r.InternalID, about.AvatarURL = info.ID, info.AvatarURL
	}
	return r
}

func (h *hosted) open(ctx context.Context, s sighting) (*git.Repo, func(), error) {
	if dir, err := h.cloneDir(s.Path); err == nil && isClone(dir) {
		if repo, err := git.Open(ctx, dir); err == nil && repo.HasCommit(s.commit) {
			return repo, func() {}, nil
		}
	}
	mirror, release, err := scratchMirror(ctx)
	if err != nil {
		return nil, nil, err
	}
	depth := 0
	if s.InitialRevision != "" {
		depth = 1
	}
	remote := h.remote(s.Path)
	if err = mirror.FetchShallow(ctx, remote, depth, "+"+heads+s.branch+":"+heads+s.branch); err == nil && !mirror.HasCommit(s.commit) {
		err = mirror.FetchCommit(ctx, remote, s.commit) // the branch has moved on
	}
	if err != nil {
		release()
		return nil, nil, err
	}
	return mirror.Repo, release, nil
}

func scratchMirror(ctx context.Context) (mirror *git.Mirror, release func(), err error) {
	dir, err := os.MkdirTemp("", "tutti-cloudmap-")
	if err != nil {
		return nil, nil, err
	}
	release = func() { _ = os.RemoveAll(dir) } // it is among the temporary files
	if mirror, err = git.OpenMirror(ctx, dir); err != nil {
		release()
	}
	return mirror, release, err
}
