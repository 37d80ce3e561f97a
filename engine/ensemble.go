package engine

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/tutti-ops/tutti/configurator"
	"github.com/tutti-ops/tutti/diag"
	"github.com/tutti-ops/tutti/eval"
	"github.com/tutti-ops/tutti/internal/budget"
	"github.com/tutti-ops/tutti/internal/conceal"
	"github.com/tutti-ops/tutti/packages"
	"github.com/tutti-ops/tutti/plan"
	"github.com/tutti-ops/tutti/project"
	"github.com/tutti-ops/tutti/state"
	"github.com/tutti-ops/tutti/topology"
	"github.com/tutti-ops/tutti/tosca"
	"github.com/tutti-ops/tutti/value"
)

// Ensemble is a loaded ensemble: its spec and its state as they were then. Load
// it again after a job. It is safe for concurrent use.
type Ensemble struct {
	workspace *Workspace
	options   project.Options
	manifest  *project.Manifest
	model     *tosca.Model
	state     *state.State
	log       *state.Log
	externals []external
	imported  []project.Document
	packages  []packages.Package
	python    diag.List
	// keepsSecrets, for an ensemble that is handed off, is an operation that is
	// known to need a vault password.
	keepsSecrets *configurator.Operation
	// resting is a topology that no plan or job changes.
	resting *topology.Topology
	meter   *budget.Meter

	specOnce, digestOnce sync.Once
	specification        *plan.Spec
	digest               string
	privateOnce          sync.Once
	privateVariables     *conceal.Variables
}

type external struct {
	declared project.External
	ensemble *Ensemble
}

// Path returns that of the ensemble's file, from the root of the repository.
func (e *Ensemble) Path() string { return e.manifest.Path }

// Environment returns the name of the environment that it runs in, or "".
func (e *Ensemble) Environment() string { return e.manifest.Environment.Name }

// Manifest returns the ensemble's documents and surroundings.
func (e *Ensemble) Manifest() *project.Manifest { return e.manifest }

// State returns what its file records.
func (e *Ensemble) State() *state.State { return e.state }

// Python says why the ensemble is handed to the unfurl command, if it is.
func (e *Ensemble) Python() diag.List { return e.python }

// Notes returns the warnings and remarks of loading it.
func (e *Ensemble) Notes() diag.List {
	return slices.Concat(e.manifest.Notes(), e.model.Warnings).Sorted()
}

// Inputs returns the paths of the repository that have been read for it so far,
// missing ones too, less what its own jobs write beside its file. A folder ends
// in "/". After [Ensemble.Fingerprints] they include what operations read.
func (e *Ensemble) Inputs() []string { return specInputs(e.manifest) }

func specInputs(m *project.Manifest) []string {
	log, _ := m.Expanded.Get("jobsLog").AsString()
	return slices.DeleteFunc(m.Files.Inputs(), func(name string) bool {
		within, ok := strings.CutPrefix(name, m.Dir+"/")
		first, _, _ := strings.Cut(within, "/")
		return (ok || m.Dir == ".") && state.IsOutput(first) || log != "" && name == path.Join(m.Dir, log)
	})
}

// Externals returns the paths of the ensembles whose instances it can read.
func (e *Ensemble) Externals() []string {
	var paths []string
	for _, x := range e.externals {
		paths = append(paths, x.ensemble.Path())
	}
	return paths
}

// Live returns the names of the instances that may exist in the world.
func (e *Ensemble) Live() []string {
	var names []string
	for _, n := range e.resting.Nodes() {
		if n.Live() {
			names = append(names, n.NestedName())
		}
	}
	for _, o := range e.resting.Orphans() {
		if o.Live() {
			names = append(names, o.Name())
		}
	}
	return names
}

// Fingerprint returns the SHA-256 of what the spec says a task is, whatever the
// status. It is false if the spec has no such task.
func (e *Ensemble) Fingerprint(ctx context.Context, id plan.TaskID) (string, bool) {
	whole, _ := askSpec(ctx, e, func(s *plan.Spec) string { whole, _ := s.Fingerprint(id); return whole })
	return whole, whole != ""
}

// Fingerprints returns the fingerprint of every operation of every instance,
// or nil if that is over a plan's budget.
func (e *Ensemble) Fingerprints(ctx context.Context) map[plan.TaskID]string {
	all, _ := askSpec(ctx, e, (*plan.Spec).Fingerprints)
	return all
}

// Graph returns the nodes, with their requirements and the attributes that
// their operations read.
func (e *Ensemble) Graph(ctx context.Context) (plan.Graph, error) {
	if len(e.python) > 0 {
		return plan.Graph{}, errors.New("an ensemble that is handed to the unfurl command has no graph")
	}
	return askSpec(ctx, e, (*plan.Spec).Graph)
}

func (e *Ensemble) spec(ctx context.Context) *plan.Spec {
	e.specOnce.Do(func() {
		source := e
		if twin := e.sealedTwin(ctx); twin != nil {
			source = twin
		}
		e.specification = plan.NewSpec(source.resting, e.workspace.registry, source.packages)
	})
	return e.specification
}

// sealedTwin loads the ensemble as a sealed plan sees it, if that may differ,
// so that a job records the fingerprints that pull requests compute.
func (e *Ensemble) sealedTwin(ctx context.Context) *Ensemble {
	config := e.workspace.config
	isPrivate := func(name string) bool {
		_, private := e.manifest.Files.Private(name)
		return private
	}
	if config.Sealed || !slices.ContainsFunc(e.manifest.Files.Inputs(), isPrivate) {
		return nil
	}
	config.Sealed = true
	w, err := e.workspace.child(config)
	if err != nil {
		return nil
	}
	twin, _ := w.Load(context.WithoutCancel(ctx), e.Path(), e.options) // without one, the ensemble itself will do
	return twin
}

func (e *Ensemble) mode() eval.Mode {
	if e.workspace.config.Sealed {
		return eval.Sealed
	}
	return eval.Plan
}

// newTopology completes c, and makes the instances of the ensemble and of its
// externals anew.
func (e *Ensemble) newTopology(ctx context.Context, c topology.Config) (*topology.Topology, error) {
	c.Externals, c.Private = nil, cmp.Or(c.Private, e.private())
	for _, x := range e.externals {
		other, err := x.ensemble.newTopology(ctx, topology.Config{TempDir: c.TempDir, OnSecret: c.OnSecret, Private: c.Private})
		if err != nil {
			return nil, err
		}
		c.Externals = append(c.Externals, topology.External{External: x.declared, Topology: other})
	}
	if c.Status == nil {
		c.Status = e.state.Status
	}
	w := e.workspace
	c.Manifest, c.Model, c.Dir, c.Environ, c.Historic = e.manifest, e.model, w.config.Dir, w.config.Environ, w.historic
	return topology.New(ctx, c)
}

// Query evaluates an expression over the ensemble as it was loaded. It runs
// nothing, so what would need a program is unknown.
func (e *Ensemble) Query(ctx context.Context, expression value.Value) (value.Value, error) {
	if len(e.python) > 0 {
		return value.Null, e.python
	}
	t, err := e.newTopology(ctx, topology.Config{})
	if err != nil {
		return value.Null, err
	}
	if expression.Kind() == value.KindString {
		expression = value.NewMap(1).Set("eval", expression).Value()
	}
	v, err := t.NewReader(topology.ReaderConfig{Mode: e.mode()}).Scope(t.Root).Resolve(expression)
	return v.Plain(), err
}
