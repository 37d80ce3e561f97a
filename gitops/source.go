package gitops

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/tutti-ops/tutti/gitops/config"
	"github.com/tutti-ops/tutti/gitops/forge"
	"github.com/tutti-ops/tutti/internal/git"
	"github.com/tutti-ops/tutti/packages"
	"github.com/tutti-ops/tutti/project"
)

// source says where a tree's packages and submodules come from.
type source struct {
	mirror   *Mirror
	origin   project.Origin
	settings packages.Config
	packages *packages.Client
	// rules are the settings' package rules, which change what is loaded.
	rules string
}

// trustedSource is for what has been merged, which may fetch from anywhere.
// Our token still goes to the forge alone.
func (c *Core) trustedSource(ctx context.Context, tip string, settings config.Packages) (*source, error) {
	user, token, err := c.credentials(ctx)
	if err != nil {
		return nil, err
	}
	cfg := packages.Config{CacheDir: c.mirror.packagesDir(), Isolated: c.repo.Kind() != forge.Local}
	if u, err := url.Parse(c.remote.URL); err == nil && token != "" {
		cfg.Credentials = map[string]packages.Credential{u.Scheme + "://" + u.Host: {User: user, Token: token}}
	}
	return c.mirror.newSource(ctx, c.remote.URL, tip, settings, cfg)
}

func (m *Mirror) newSource(ctx context.Context, address, tip string, settings config.Packages, cfg packages.Config) (*source, error) {
	initial, ok := m.initial.get(tip)
	if !ok {
		var err error
		if initial, err = m.git.FirstCommit(ctx, tip); err != nil {
			return nil, err
		}
		m.initial.put(tip, initial)
	}
	cfg.CheckUpstream = settings.CheckUpstream
	for _, r := range settings.Rules {
		rule, _ := packages.NewRule(r.Package, r.Use, "") // checked with the settings
		cfg.Rules = append(cfg.Rules, rule)
	}
	return &source{
		mirror: m, origin: project.Origin{URL: address, Initial: initial},
		settings: cfg, packages: packages.NewClient(cfg), rules: fmt.Sprint(settings.Rules),
	}, nil
}

// pinned returns a source that takes packages at the given commits.
func (s *source) pinned(pins map[string]string) *source {
	pinned := *s
	if len(pins) > 0 {
		pinned.packages = s.packages.WithPins(pins)
	}
	return &pinned
}

// restricted returns a source for what has not been merged. It fetches from the
// forge, from the hosts given and from those that base uses; and for a fork,
// no private repository that base does not use.
func (s *source) restricted(base *tree, hosts []string, fork bool) *source {
	forgeHost := hostOf(s.origin.URL)
	restricted := *s
	restricted.settings.Allow = func(ctx context.Context, r packages.Remote) error {
		host := hostOf(r.URL)
		if host == forgeHost && !fork || host != forgeHost && slices.Contains(hosts, host) {
			return nil
		}
		used := base.repositories(ctx)
		switch {
		case slices.ContainsFunc(used, func(address string) bool { return sameRepository(address, r.URL) }):
		case host == forgeHost:
			if _, err := (git.Remote{URL: r.URL, Isolated: true}).List(ctx, "HEAD"); err != nil {
				return fmt.Errorf("a fork's plan may not read %s, which is not public and which the base branch does not use", r.URL)
			}
		case !slices.ContainsFunc(used, func(address string) bool { return hostOf(address) == host }):
			return fmt.Errorf("a plan may not fetch from %s; add it to packages.hosts in the default branch's %s", host, config.FileName)
		}
		return nil
	}
	restricted.packages = packages.NewClient(restricted.settings)
	return &restricted
}

// repositories returns the addresses of the tree's packages and submodules.
func (t *tree) repositories(ctx context.Context) []string {
	var addresses []string
	entries, _ := t.entries(ctx) // a base that cannot be listed allows nothing more
	for _, e := range entries {
		addresses = append(addresses, t.survey(ctx, e).repositories...)
	}
	submodules, _ := t.files.Submodules()
	for _, submodule := range submodules {
		if remote, err := (git.Remote{URL: t.source.origin.URL}).Submodule(submodule.URL); err == nil {
			addresses = append(addresses, remote.String())
		}
	}
	return addresses
}

// hostOf returns the host and port of a clone address, or "" for a folder.
func hostOf(address string) string {
	if u, err := url.Parse(address); err == nil {
		return strings.ToLower(u.Host)
	}
	host, _, _ := strings.Cut(address[strings.Index(address, "@")+1:], ":") // git@host:path
	return strings.ToLower(host)
}

func sameRepository(a, b string) bool {
	return strings.EqualFold(strings.TrimSuffix(a, ".git"), strings.TrimSuffix(b, ".git"))
}
