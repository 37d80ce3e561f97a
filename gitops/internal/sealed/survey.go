package sealed

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/tutti-ops/tutti/engine"
)

// Survey is what an ensemble reads. Loading is a function of those files, so a
// survey is true of every tree in which they are the same objects.
type Survey struct {
	Inputs    []string
	Objects   string // the digest of the inputs' ids
	Externals []string
	// repositories are the packages' clone addresses.
	repositories []string
	Python       bool
}

// Survey finds out what an ensemble reads, without loading it if it can.
func (t *Tree) Survey(ctx context.Context, e Entry) *Survey {
	// The file's own id is in the key so that open pull requests, which differ
	// there most often, do not push out each other's surveys.
	key := e.Path + "\x00" + e.Environment + "\x00" + t.Source.rules + "\x00" + ObjectID(t.Files, e.Path)
	if s, ok := t.Source.Mirror.surveys.get(key); ok && s.Objects == ObjectsDigest(t.Files, s.Inputs) {
		return s
	}
	l := t.peek(ctx, e.Path)
	s := &Survey{Inputs: []string{e.Path}, Python: engine.NeedsPython(l.err)}
	if l.err != nil {
		s.Inputs = append(s.Inputs, t.guessInputs(e, l.err)...)
	} else {
		l.ensemble.Fingerprints(ctx)
		s.Inputs, s.Externals = append(s.Inputs, l.ensemble.Inputs()...), l.ensemble.Externals()
		for _, p := range l.ensemble.Manifest().Packages() {
			s.repositories = append(s.repositories, p.URL)
		}
	}
	slices.Sort(s.Inputs)
	s.Inputs = slices.Compact(s.Inputs)
	s.Objects = ObjectsDigest(t.Files, s.Inputs)
	if l.err == nil && ctx.Err() == nil {
		t.Source.Mirror.surveys.put(key, s)
	}
	return s
}

// guessInputs errs on the side of too much for an ensemble that did not load
// to its end: what it had read, its folder, and for Python all Python files.
func (t *Tree) guessInputs(e Entry, err error) []string {
	inputs := []string{path.Dir(e.Path) + "/"}
	if failure, ok := errors.AsType[*engine.LoadError](err); ok {
		inputs = append(inputs, failure.Inputs...)
	}
	if engine.NeedsPython(err) {
		_ = fs.WalkDir(t.Files, ".", func(name string, _ fs.DirEntry, _ error) error {
			if strings.HasSuffix(name, ".py") {
				inputs = append(inputs, name)
			}
			return nil
		})
	}
	return inputs
}
