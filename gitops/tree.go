package gitops

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/tutti-ops/tutti/engine"
	"github.com/tutti-ops/tutti/gitops/config"
	"github.com/tutti-ops/tutti/internal/git"
	"github.com/tutti-ops/tutti/project"
)

// entry is an ensemble in a tree.
type entry struct {
	// Path is that of its file, and Name that of its folder.
	Path string
	config.Ensemble
}

// tree is one version of the repository, whose ensembles load sealed.
type tree struct {
	source    *source
	files     *git.Tree
	workspace *engine.Workspace
	loaded    map[string]loaded
}

type loaded struct {
	ensemble *engine.Ensemble
	err      error
}

func (s *source) open(files *git.Tree) (*tree, error) {
	workspace, err := engine.Open(engine.Config{FS: files, Sealed: true, Packages: s.packages, Origin: s.origin})
	if err != nil {
		return nil, err
	}
	return &tree{source: s, files: files, workspace: workspace, loaded: map[string]loaded{}}, nil
}

func (s *source) openCommit(commit string) (*tree, error) {
	root, err := s.mirror.git.Tree(commit)
	if err != nil {
		return nil, err
	}
	return s.open(root)
}

// entries lists the tree's ensembles.
func (t *tree) entries(ctx context.Context) ([]entry, error) {
	if entries, ok := t.source.mirror.entries.get(t.files.ID()); ok {
		return entries, nil
	}
	found, err := t.workspace.Ensembles(ctx)
	if err != nil {
		return nil, err
	}
	inFolder := map[string]int{}
	for _, e := range found {
		inFolder[path.Dir(e.Path)]++
	}
	entries := make([]entry, len(found))
	for i, e := range found {
		name := path.Dir(e.Path)
		if name == "." || inFolder[name] > 1 {
			name = e.Path
		}
		entries[i] = entry{e.Path, config.Ensemble{Name: name, Environment: e.Environment}}
	}
	t.source.mirror.entries.put(t.files.ID(), entries)
	return entries, nil
}

// load returns an ensemble, and keeps it for the next caller.
func (t *tree) load(ctx context.Context, file string) (*engine.Ensemble, error) {
	l := t.peek(ctx, file)
	t.loaded[file] = l
	return l.ensemble, l.err
}

// peek is load without the keeping, for a look at each of many ensembles.
func (t *tree) peek(ctx context.Context, file string) loaded {
	l, ok := t.loaded[file]
	if !ok {
		l.ensemble, l.err = t.workspace.Load(ctx, file, project.Options{})
	}
	return l
}

// survey is what an ensemble reads. Loading is a function of those files, so a
// survey is true of every tree in which they are the same objects.
type survey struct {
	inputs    []string
	objects   string // the digest of the inputs' ids
	externals []string
	// repositories are the packages' clone addresses.
	repositories []string
	python       bool
}

// survey finds out what an ensemble reads, without loading it if it can.
func (t *tree) survey(ctx context.Context, e entry) *survey {
	// The file's own id is in the key so that open pull requests, which differ
	// there most often, do not push out each other's surveys.
	key := e.Path + "\x00" + e.Environment + "\x00" + t.source.rules + "\x00" + objectID(t.files, e.Path)
	if s, ok := t.source.mirror.surveys.get(key); ok && s.objects == objectsDigest(t.files, s.inputs) {
		return s
	}
	l := t.peek(ctx, e.Path)
	s := &survey{inputs: []string{e.Path}, python: engine.NeedsPython(l.err)}
	if l.err != nil {
		s.inputs = append(s.inputs, t.guessInputs(e, l.err)...)
	} else {
		l.ensemble.Fingerprints(ctx)
		s.inputs, s.externals = append(s.inputs, l.ensemble.Inputs()...), l.ensemble.Externals()
		for _, p := range l.ensemble.Manifest().Packages() {
			s.repositories = append(s.repositories, p.URL)
		}
	}
	slices.Sort(s.inputs)
	s.inputs = slices.Compact(s.inputs)
	s.objects = objectsDigest(t.files, s.inputs)
	if l.err == nil && ctx.Err() == nil {
		t.source.mirror.surveys.put(key, s)
	}
	return s
}

// guessInputs errs on the side of too much for an ensemble that did not load
// to its end: what it had read, its folder, and for Python all Python files.
func (t *tree) guessInputs(e entry, err error) []string {
	inputs := []string{path.Dir(e.Path) + "/"}
	if failure, ok := errors.AsType[*engine.LoadError](err); ok {
		inputs = append(inputs, failure.Inputs...)
	}
	if engine.NeedsPython(err) {
		_ = fs.WalkDir(t.files, ".", func(name string, _ fs.DirEntry, _ error) error {
			if strings.HasSuffix(name, ".py") {
				inputs = append(inputs, name)
			}
			return nil
		})
	}
	return inputs
}
