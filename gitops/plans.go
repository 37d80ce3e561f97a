package gitops

import (
	"context"
	"fmt"

	"github.com/tutti-ops/tutti/engine"
	"github.com/tutti-ops/tutti/gitops/config"
	"github.com/tutti-ops/tutti/gitops/gate"
	"github.com/tutti-ops/tutti/plan"
)

// This file has what reviews and deploys must do alike for their plans to compare.

func planOptions(s config.Settings) plan.Options {
	return plan.Options{Prune: s.Prune, ReconfigureOnSecret: s.ReconfigureOnSecret, HoldInterrupted: true}
}

// deployedAt lets a prune load an ensemble as an earlier job had it. The commit
// comes from recorded state, which a pull request can edit, so it must be one
// that the branch has been at.
func (s *source) deployedAt(tip, file string) func(context.Context, string) (*engine.Ensemble, error) {
	return func(ctx context.Context, commit string) (*engine.Ensemble, error) {
		if !s.mirror.contains(ctx, tip, commit) {
			return nil, fmt.Errorf("commit %.7s, which last deployed it, is not on this branch", commit)
		}
		t, err := s.openCommit(commit)
		if err != nil {
			return nil, err
		}
		return t.load(ctx, file)
	}
}

// pythonConfigurator marks the one task of a pythonPlan.
const pythonConfigurator = "Python"

// pythonPlan stands in for the plan of an ensemble that needs Python, which
// cannot be had without running its code. Its fingerprint is that of the files.
func pythonPlan(e entry, files string, prune bool) *plan.Plan {
	p := &plan.Plan{Version: plan.Version, Ensemble: e.Path, Environment: e.Environment, Workflow: plan.Deploy, Sealed: true, SpecDigest: files}
	p.Tasks = []plan.Task{{
		TaskID:       plan.TaskID{Instance: "unfurl", Operation: plan.Deploy},
		Configurator: pythonConfigurator, Reason: "files changed", Fingerprint: files, Deletes: prune,
	}}
	p.Digest = p.ComputeDigest()
	return p
}

// removal is the fingerprint of deleting an instance. The task's own occurs in
// the spec last deployed, which would let any removal pass unreviewed; this one
// occurs in every spec that lacks the instance.
func removal(instance string) string { return "without " + instance }

func gateTasks(p *plan.Plan) []gate.Task {
	tasks := make([]gate.Task, len(p.Tasks))
	for i, t := range p.Tasks {
		tasks[i] = gate.Task{
			Name: t.String(), Fingerprint: t.Fingerprint, Configurator: t.Configurator,
			Deletes: t.Deletes, Opaque: t.Configurator == pythonConfigurator || len(p.Python) > 0,
		}
		if t.Deletes && !tasks[i].Opaque {
			tasks[i].Fingerprint = removal(t.Instance)
		}
	}
	return tasks
}

// gateSpec returns what one version of an ensemble vouches for in a plan.
func gateSpec(ctx context.Context, version *engine.Ensemble, p *plan.Plan) gate.Spec {
	spec, defined := gate.Spec{}, map[string]bool{}
	for id, fingerprint := range version.Fingerprints(ctx) {
		spec[fingerprint], defined[id.Instance] = true, true
	}
	for _, t := range p.Tasks {
		if t.Deletes && !defined[t.Instance] {
			spec[removal(t.Instance)] = true
		} else if fingerprint, ok := version.Fingerprint(ctx, t.TaskID); ok {
			spec[fingerprint] = true
		}
	}
	return spec
}
