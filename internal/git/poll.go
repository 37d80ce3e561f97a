package git

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	gogit "github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/transport"
	"github.com/go-git/go-git/v5/plumbing/transport/http"
)

// pollTimeout leaves a connection that has gone silent to the git command.
const pollTimeout = 30 * time.Second

// Poll is [Remote.List] for one who asks hundreds of remotes: over HTTP it makes
// one request and starts no process, unless that request fails.
func (r Remote) Poll(ctx context.Context) (Listing, error) {
	if r.web() != nil {
		if listing, err := r.listOverHTTP(ctx); err == nil {
			return listing, nil
		}
	}
	return r.List(ctx)
}

func (r Remote) listOverHTTP(ctx context.Context) (Listing, error) {
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	endpoint, err := transport.NewEndpoint(r.String())
	if err != nil {
		return Listing{}, err
	}
	var auth transport.AuthMethod
	if l, err := r.login(ctx); err != nil {
		return Listing{}, err
	} else if l != nil {
		auth = &http.BasicAuth{Username: l.user, Password: l.password}
	}
	session, err := http.DefaultClient.NewUploadPackSession(endpoint, auth)
	if err != nil {
		return Listing{}, err
	}
	defer session.Close()
	advertised, err := session.AdvertisedReferencesContext(ctx)
	if err != nil {
		return Listing{}, err
	}
	listing := Listing{Refs: map[string]string{}, Annotated: map[string]bool{}}
	for name, id := range advertised.References {
		listing.Refs[name] = id.String()
	}
	for name, id := range advertised.Peeled {
		listing.Refs[name], listing.Annotated[name] = id.String(), true
	}
	if advertised.Head != nil {
		listing.Refs["HEAD"] = advertised.Head.String()
	}
	for _, symref := range advertised.Capabilities.Get("symref") {
		if target, ok := strings.CutPrefix(symref, "HEAD:"); ok {
			listing.Head = target
		}
	}
	return listing, nil
}

// Clone is what a checkout has, and knows of its remotes.
type Clone struct {
	// Listing has its own refs. Head is the branch that it is on.
	Listing
	// Symbolic maps refs such as refs/remotes/origin/HEAD to their targets.
	Symbolic map[string]string
	// Remotes maps names to URLs, which may hold credentials.
	Remotes map[string]string
}

// Inspect reads the checkout whose top folder is dir, and starts no process.
func Inspect(dir string) (Clone, error) {
	repo, err := gogit.PlainOpenWithOptions(dir, &gogit.PlainOpenOptions{EnableDotGitCommonDir: true})
	if err != nil {
		return Clone{}, fmt.Errorf("open %s: %w", dir, err)
	}
	config, configErr := repo.Config()
	refs, refsErr := repo.References()
	if err := errors.Join(configErr, refsErr); err != nil {
		return Clone{}, fmt.Errorf("read %s: %w", dir, err)
	}
	c := Clone{Listing{Refs: map[string]string{}, Annotated: map[string]bool{}}, map[string]string{}, map[string]string{}}
	for _, remote := range config.Raw.Section("remote").Subsections {
		if address := remote.Option("url"); address != "" {
			c.Remotes[remote.Name] = address
		}
	}
	err = refs.ForEach(func(ref *plumbing.Reference) error {
		name, id := ref.Name().String(), ref.Hash()
		if ref.Type() == plumbing.SymbolicReference {
			c.Symbolic[name] = ref.Target().String()
			return nil
		}
		for ref.Name().IsTag() {
			tag, err := repo.TagObject(id)
			if err != nil {
				break // it is a commit
			}
			id, c.Annotated[name] = tag.Target, true
		}
		c.Refs[name] = id.String()
		return nil
	})
	if c.Head = c.Symbolic["HEAD"]; c.Refs[c.Head] != "" {
		c.Refs["HEAD"] = c.Refs[c.Head]
	}
	return c, err
}
