package gitops

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tutti-ops/tutti/engine"
	"github.com/tutti-ops/tutti/gitops/config"
	"github.com/tutti-ops/tutti/gitops/gate"
	"github.com/tutti-ops/tutti/gitops/internal/planning"
	"github.com/tutti-ops/tutti/gitops/internal/sealed"
	"github.com/tutti-ops/tutti/gitops/report"
	"github.com/tutti-ops/tutti/internal/git"
	"github.com/tutti-ops/tutti/plan"
)

// This file has the only two ways in which code runs before it is merged. Both
// are closed to forks, and to authors without write access.

// trusted reports whether a pull request's author could run code here anyway.
func (r *review) trusted(ctx context.Context) (bool, error) {
	if untrusted(r.pr) {
		return false, nil
	}
	if r.writer == nil {
		writer, err := r.repo.CanWrite(ctx, r.pr.Author)
		if err != nil {
			return false, fmt.Errorf("find out what %s may do: %w", r.pr.Author, err)
		}
		r.writer = &writer
	}
	return *r.writer, nil
}

// checkOutProposal puts a merge result on disk.
func (r *review) checkOutProposal(ctx context.Context, p *planning.Proposal, spec checkoutSpec) (*checkout, error) {
	spec.source = p.Source
	spec.fill = func(dir string) error {
		commit, err := r.mirror.Git.CreateCommit(git.NewCommit{
			Tree: p.Merged.Files, Parents: []string{p.BaseCommit, p.Head}, Message: "Merge for a plan", Author: git.DefaultAuthor,
		})
		if err != nil {
			return err
		}
		return r.checkOutCommit(ctx, dir, commit)
	}
	return r.checkOut(ctx, spec)
}

// handOff has the unfurl command plan an ensemble that needs Python.
func (r *review) handOff(ctx context.Context, p *planning.Proposal, e sealed.Entry) (*plan.Plan, error) {
	const accept = " If it is merged as it is, the deploy is held until someone accepts it."
	if r.cfg.HandOff == nil && !untrusted(r.pr) {
		return nil, planning.StaleError("it needs Python, which never runs in a job that holds deploy secrets. Run the pull request's own job again." + accept)
	}
	if trusted, err := r.trusted(ctx); err != nil {
		return nil, err
	} else if !trusted {
		return nil, planning.StaleError("it needs Python, which runs only for authors with write access, and never for a fork." + accept)
	}
	co, err := r.checkOutProposal(ctx, p, checkoutSpec{Entry: e, runtime: r.cfg.HandOff, python: true})
	defer r.remove(co)
	var planned *plan.Plan
	if err == nil {
		planned, err = co.ensemble.Plan(co.confine(ctx), planning.Options(p.Of(e.Ensemble)), engine.Context{})
	}
	return planned, r.diagnose(err).Err()
}

// planLive obeys `tutti plan --live`.
func (r *review) planLive(ctx context.Context, command Command) (Result, error) {
	if answered, err := r.answered(ctx, command); answered || err != nil {
		return Result{}, err
	}
	if trusted, err := r.trusted(ctx); err != nil {
		return Result{}, err
	} else if !trusted {
		return r.refuse(ctx, command, "A live plan runs code with credentials, so there is none for a fork, or for an author without write access.")
	}
	p := r.latest
	names, _ := sealed.NamesOf(p.After.Entries, command.Ensembles) // replan has checked them
	live, failed := report.Live{Head: p.Head}, false
	for i, e := range p.Shown {
		if len(names) > 0 && !slices.Contains(names, e.Name) {
			continue
		}
		tasks, err := r.dryRun(ctx, p, e, p.Report.Ensembles[i].Plan)
		failed = failed || err != nil || slices.ContainsFunc(tasks, func(t report.Task) bool { return t.Failed })
		live.DryRuns = append(live.DryRuns, report.DryRun{Name: e.Name, Tasks: tasks, Diagnostics: r.diagnose(err)})
	}
	if len(live.DryRuns) == 0 {
		return r.reply(ctx, command, answer("No ensemble is affected, so there is nothing to run."))
	}
	return Result{Failed: failed}, r.postOnce(ctx, command, live, r.publish(ctx, r.pr.Number, live))
}

func (r *review) dryRun(ctx context.Context, p *planning.Proposal, e sealed.Entry, sealed *plan.Plan) ([]report.Task, error) {
	// The environment, and so the credentials, are the base's choice.
	settings := p.Of(e.Ensemble)
	if was, existed := p.Before.Find(e.Path); !existed || was != e || settings.LivePlans == config.LiveNever {
		return nil, errors.New("live plans are off: they need live_plans: true in the default branch's .tutti.yaml, and an ensemble that the base has in the same environment")
	}
	if sealed == nil || len(sealed.Python) > 0 || len(gate.Forbidden(planning.GateTasks(sealed), settings.Limits)) > 0 {
		return nil, errors.New("a live plan needs a sealed plan without errors, and an ensemble without Python")
	}
	co, err := r.checkOutProposal(ctx, p, checkoutSpec{Entry: e, runtime: r.cfg.Runtime, local: true})
	defer r.remove(co)
	if err != nil {
		return nil, err
	}
	if settings.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, settings.Timeout)
		defer cancel()
	}
	result, err := co.ensemble.Run(co.confine(ctx), engine.RunConfig{
		Options: plan.Options{DryRun: true}, Parallel: settings.Parallel, TaskTimeout: settings.TaskTimeout, Masker: r.secrets,
	})
	if result == nil {
		return nil, err
	}
	return taskReports(result.Tasks, true), err
}
