package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tutti-ops/tutti/gitops"
	"github.com/tutti-ops/tutti/gitops/server/configs"
	"github.com/tutti-ops/tutti/gitops/server/internal/mirrors"
	"github.com/tutti-ops/tutti/gitops/server/internal/settings"
	"github.com/tutti-ops/tutti/internal/fence"
	"github.com/tutti-ops/tutti/internal/sandbox"
)

// Where platforms and people keep credentials; the second are in the bot's home.
var (
	secretPlaces = []string{"/run/secrets", "/var/run/secrets", "/run/credentials"}
	homeSecrets  = []string{
		".ssh", ".netrc", ".git-credentials", ".pgpass", ".postgresql", ".aws", ".azure", ".kube", ".docker",
		".config/gcloud", ".config/gh", ".unfurl_home",
	}
)

// inherited are the only variables of the bot's that every job gets.
var inherited = []string{"PATH", "LANG", "LC_ALL", "TZ", "SSL_CERT_FILE", "SSL_CERT_DIR"}

// grants is what the bot has that a job may be given.
type grants struct {
	environment    map[string]string
	secretsDir     string
	settingsFiles  []string
	temporary      string
	hidden, shared []string
}

func newGrants(s *settings.Settings, data *folder, environment map[string]string) *grants {
	hidden := slices.Concat(s.Files, s.SandboxHide, secretPlaces, []string{data.path, s.Secrets, environment["PGPASSFILE"]})
	if home := environment["HOME"]; home != "" {
		for _, name := range homeSecrets {
			hidden = append(hidden, filepath.Join(home, name))
		}
	}
	return &grants{
		environment: environment, secretsDir: s.Secrets, settingsFiles: s.Files, temporary: data.temporary(),
		hidden: hidden, shared: s.SandboxWrite,
	}
}

// existing resolves the paths that are there.
func existing(paths ...string) (resolved []string) {
	for _, path := range paths {
		if _, err := os.Stat(path); err == nil {
			resolved = append(resolved, fence.Resolve(path))
		}
	}
	return resolved
}

// secret reads a secret's value, anew for each job.
func (g *grants) secret(ref configs.Reference) (string, error) {
	if ref.Env != "" {
		text, ok := g.environment[ref.Env]
		if !ok {
			return "", fmt.Errorf("the bot has no variable %s", ref.Env)
		}
		return text, nil
	}
	if g.secretsDir == "" {
		return "", errors.New("the bot was started without --secrets")
	}
	root, err := os.OpenRoot(g.secretsDir)
	if err != nil {
		return "", err
	}
	defer root.Close()
	if info, err := root.Stat(ref.File); err == nil && g.holdsASetting(info) {
		return "", fmt.Errorf("%s holds a setting of the bot, which no job may have", ref.File)
	}
	data, err := root.ReadFile(ref.File)
	return strings.TrimRight(string(data), "\r\n"), err
}

func (g *grants) holdsASetting(file os.FileInfo) bool {
	return slices.ContainsFunc(g.settingsFiles, func(path string) bool {
		info, err := os.Stat(path)
		return err == nil && os.SameFile(info, file)
	})
}

// jobs prepares the jobs of one visit.
type jobs struct {
	*grants
	configs *configs.Set
	homes   []string
}

// runtime gives a job what the runtime configs grant it.
func (j *jobs) runtime(_ context.Context, target gitops.Target) (gitops.Runtime, error) {
	return j.prepare(target, j.configs.Grant(target.Repository, target.Environment))
}

// handOff lets a review run an author's Python with no grants at all, and only
// where the sandbox keeps it from everyone's secrets.
func (j *jobs) handOff() func(context.Context, gitops.Target) (gitops.Runtime, error) {
	if sandbox.Check() != nil {
		return nil
	}
	return func(_ context.Context, target gitops.Target) (gitops.Runtime, error) {
		return j.prepare(target, configs.Grant{})
	}
}

func (j *jobs) prepare(target gitops.Target, grant configs.Grant) (runtime gitops.Runtime, err error) {
	home, err := os.MkdirTemp(j.temporary, "")
	if err != nil {
		return runtime, err
	}
	j.homes = append(j.homes, home)
	variables := map[string]string{"HOME": home, "TMPDIR": home}
	for _, name := range inherited {
		if text, ok := j.environment[name]; ok {
			variables[name] = text
		}
	}
	variables["PATH"] = cmp.Or(variables["PATH"], "/usr/local/bin:/usr/bin:/bin")
	maps.Copy(variables, grant.Variables)
	for name, ref := range grant.Secrets {
		if variables[name], err = j.secret(ref); err != nil {
			return runtime, fmt.Errorf("the secret %s: %w", name, err)
		}
		runtime.Secrets = append(runtime.Secrets, variables[name])
	}
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		runtime.Environ = append(runtime.Environ, name+"="+variables[name])
	}
	limits := &fence.Fence{Hidden: existing(j.hidden...), Shared: existing(j.shared...), Own: []string{target.Dir, home}, Lent: target.Reads}
	runtime.Confine = func(ctx context.Context) context.Context { return sandbox.Confine(ctx, limits) }
	return runtime, nil
}

func (j *jobs) cleanUp(log *slog.Logger) {
	for _, home := range j.homes {
		if err := mirrors.RemoveAll(home); err != nil {
			log.Warn("cannot remove a job's home", "error", err)
		}
	}
}
