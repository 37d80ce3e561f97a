package gitops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tutti-ops/tutti/diag"
	"github.com/tutti-ops/tutti/engine"
	"github.com/tutti-ops/tutti/gitops/config"
	"github.com/tutti-ops/tutti/gitops/gate"
	"github.com/tutti-ops/tutti/gitops/report"
	"github.com/tutti-ops/tutti/internal/git"
	"github.com/tutti-ops/tutti/packages"
	"github.com/tutti-ops/tutti/plan"
)

// proposal works out what merging a head into a branch would do. It reads git
// alone, and writes nothing.
type proposal struct {
	rules
	base             *tree
	baseCommit, head string
	// source is what the merge result may fetch from.
	source *source
	// overlay lays the newest state over the merge result.
	overlay func(*git.Tree) (*git.Tree, error)
	// handOff plans an ensemble that needs Python, or returns a staleError.
	handOff func(ctx context.Context, e entry) (*plan.Plan, error)
	// also names ensembles to show even if they are not affected.
	also []string

	merged        *tree
	before, after layout
	// changing are the ensembles so far in the order whose plans do something.
	changing []string
	shown    []entry
	report   report.Plan
	receipt  gate.Receipt
	// unplanned has the digests of the ensembles that are stale.
	unplanned map[string]string
}

// staleError says why an ensemble that needs Python cannot be planned here.
type staleError string

func (e staleError) Error() string { return string(e) }

// plan fills in the report and the receipt.
func (p *proposal) plan(ctx context.Context) error {
	p.report = report.Plan{Head: p.head, Base: p.baseCommit, Branch: p.branch}
	p.receipt = gate.Receipt{Base: p.baseCommit, Head: p.head, Ensembles: map[string]gate.Planned{}}
	p.unplanned = map[string]string{}
	root, err := p.source.mirror.git.Merge(ctx, p.baseCommit, p.head)
	if conflict, ok := errors.AsType[*git.ConflictError](err); ok {
		p.report.Conflicts = conflict.Paths
		return nil
	}
	if err == nil {
		root, err = p.overlay(root)
	}
	if err == nil {
		p.merged, err = p.source.open(root)
	}
	if err != nil {
		return fmt.Errorf("merge %.7s into %s: %w", p.head, p.branch, err)
	}
	p.planEnsembles(ctx)
	return context.Cause(ctx)
}

func (p *proposal) planEnsembles(ctx context.Context) {
	entries, err := p.merged.entries(ctx)
	if err != nil {
		p.report.Diagnostics = diag.From(err)
		return
	}
	before, _ := p.base.entries(ctx) // the pull request may be what mends the base
	p.before, p.after = layout{p.source.mirror, before}, layout{p.source.mirror, entries}
	for _, e := range entries {
		// These will be planned, so their surveys need not load them apart.
		if p.deploys(e) && objectID(p.base.files, e.Path) != objectID(p.merged.files, e.Path) {
			_, _ = p.merged.load(ctx, e.Path)
		}
	}
	renamed := p.renames()
	p.also, _ = namesOf(entries, p.also) // whoever asked is told of a wrong name
	for _, s := range p.inOrder(ctx, p.merged, entries) {
		was, existed := p.before.find(cmp.Or(renamed[s.Path], s.Path))
		survey := p.merged.survey(ctx, s.entry)
		if !existed || was != s.entry || slices.Contains(p.also, s.Name) || survey.objects != objectsDigest(p.base.files, survey.inputs) {
			p.planEnsemble(ctx, s, was, survey)
		}
	}
	p.addRemoved(renamed)
	p.checkSettings()
}

// renames maps each ensemble that has moved to where it was. It is known by its
// last job or, if it never had one, by its spec.
func (p *proposal) renames() map[string]string {
	identity := func(t *tree, e entry) string {
		file := p.source.mirror.ensembleFile(t.files, e.Path)
		return cmp.Or(file.lastJob, file.spec)
	}
	gone, renamed := map[string]string{}, map[string]string{}
	for _, e := range p.before.entries {
		if _, stays := p.after.find(e.Path); !stays {
			gone[identity(p.base, e)] = e.Path
		}
	}
	for _, e := range p.after.entries {
		if _, existed := p.before.find(e.Path); !existed && gone[identity(p.merged, e)] != "" {
			renamed[e.Path] = gone[identity(p.merged, e)]
			delete(gone, identity(p.merged, e))
		}
	}
	return renamed
}

func (p *proposal) addRemoved(renamed map[string]string) {
	moved := map[string]bool{}
	for _, from := range renamed {
		moved[from] = true
	}
	for _, e := range p.before.entries {
		if _, stays := p.after.find(e.Path); !stays && !moved[e.Path] && p.deploys(e) {
			live := p.source.mirror.ensembleFile(p.base.files, e.Path).live
			p.report.Ensembles = append(p.report.Ensembles, report.Ensemble{Name: e.Name, Environment: e.Environment, Removed: true, Live: live})
		}
	}
}

// checkSettings reports on the settings as they will be after the merge.
func (p *proposal) checkSettings() {
	file, mistakes := p.file, p.mistakes
	changed := objectID(p.base.files, config.FileName) != objectID(p.merged.files, config.FileName)
	if changed {
		var err error
		file, err = config.Load(p.merged.files)
		mistakes = diag.From(err)
		p.report.Diagnostics.Add(diag.Notef(diag.Pos{File: config.FileName}, "the changed settings apply only once they are on %s", p.defaultBranch))
	}
	p.report.Diagnostics.Add(mistakes...)
	if len(mistakes) == 0 && (changed || len(p.report.Ensembles) > 0) {
		var ensembles []config.Ensemble
		for _, e := range p.after.entries {
			ensembles = append(ensembles, e.Ensemble)
		}
		p.report.Diagnostics.Add(file.Unmatched(ensembles)...)
	}
}

// planEnsemble adds an ensemble whose inputs differ. was is zero for a new one.
func (p *proposal) planEnsemble(ctx context.Context, s step, was entry, survey *survey) {
	settings := p.of(s.Ensemble, was.Ensemble)
	e := report.Ensemble{Name: s.Name, Environment: s.Environment, Manual: settings.Manual, Approvals: settings.Approvals}
	if was.Path != "" && was.Path != s.Path {
		e.RenamedFrom = was.Name
	}
	for _, earlier := range s.after {
		if slices.Contains(p.changing, earlier.Path) {
			e.After = append(e.After, earlier.Name)
		}
	}
	var previous *engine.Ensemble
	if was.Path != "" {
		previous, _ = p.base.load(ctx, was.Path) // without it there are only no old values
	}
	var pins map[string]string
	var err error
	switch {
	case s.cycle != nil:
		err = s.cycle
	case survey.python:
		e.Plan, err = p.planPython(ctx, s.entry, survey)
	default:
		e.Plan, pins, err = p.planNative(ctx, s.entry, settings, previous)
	}
	if stale, ok := errors.AsType[staleError](err); ok {
		e.Stale, err = string(stale), nil
	}
	e.Diagnostics = diag.From(err)
	if e.Plan != nil {
		p.receipt.Ensembles[s.Path] = gate.Planned{Digest: e.Plan.Digest[:receiptDigestSize], Packages: pins}
		if report.Changes(e.Plan) {
			p.changing = append(p.changing, s.Path)
		} else if was == s.entry && !slices.Contains(p.also, s.Name) && sameSpec(ctx, e.Plan, previous) {
			return
		}
		e.Waiting = alreadyWaiting(ctx, e.Plan, previous, settings)
		for _, reason := range gate.Forbidden(gateTasks(e.Plan), settings.Limits) {
			e.Diagnostics.Add(diag.Errorf(diag.Pos{File: s.Path}, "%s", reason))
		}
	}
	p.report.Ensembles, p.shown = append(p.report.Ensembles, e), append(p.shown, s.entry)
}

// receiptDigestSize is how much of a digest a receipt keeps: 128 bits.
const receiptDigestSize = 32

func (p *proposal) planNative(ctx context.Context, e entry, settings config.Settings, previous *engine.Ensemble) (*plan.Plan, map[string]string, error) {
	ensemble, err := p.merged.load(ctx, e.Path)
	if err != nil {
		return nil, nil, err
	}
	pending := slices.DeleteFunc(slices.Clone(ensemble.Externals()), func(external string) bool { return !slices.Contains(p.changing, external) })
	planned, err := ensemble.Plan(ctx, planOptions(settings), engine.Context{
		Previous: previous, Pending: pending, Deployed: p.base.source.deployedAt(p.baseCommit, e.Path),
	})
	if err != nil {
		return nil, nil, err
	}
	return planned, packages.Pins(ensemble.Manifest().Packages()), nil
}

// planPython shows what Unfurl would do, under the digest that the gate will use.
func (p *proposal) planPython(ctx context.Context, e entry, survey *survey) (*plan.Plan, error) {
	digest := pythonPlan(e, p.after.specDigest(p.merged.files, survey.inputs), false).Digest
	planned, err := p.handOff(ctx, e)
	if err != nil {
		p.unplanned[e.Path] = digest[:receiptDigestSize]
		return nil, err
	}
	planned.Digest = digest
	return planned, nil
}

// sameSpec reports whether a plan that does nothing also has nothing new to say.
func sameSpec(ctx context.Context, planned *plan.Plan, previous *engine.Ensemble) bool {
	if previous == nil || previous.SpecDigest() != planned.SpecDigest {
		return false
	}
	before, err := previous.Plan(ctx, plan.Options{HoldInterrupted: true}, engine.Context{})
	return err == nil && len(before.Notes) >= len(planned.Notes)
}

// alreadyWaiting returns the instances whose tasks the base would run as well.
func alreadyWaiting(ctx context.Context, planned *plan.Plan, previous *engine.Ensemble, settings config.Settings) []string {
	unchanged := func(t plan.Task) bool {
		return !t.OnUnknown && cmp.Or(t.OldFingerprint, t.Fingerprint) == t.Fingerprint
	}
	if previous == nil || !slices.ContainsFunc(planned.Tasks, unchanged) {
		return nil
	}
	before, err := previous.Plan(ctx, planOptions(settings), engine.Context{})
	if err != nil {
		return nil
	}
	due, proposed := map[string]bool{}, map[string]bool{}
	for _, t := range before.Tasks {
		due[t.Fingerprint] = !t.OnUnknown
	}
	for _, t := range planned.Tasks {
		proposed[t.Instance] = proposed[t.Instance] || !due[t.Fingerprint]
	}
	var waiting []string
	for _, c := range planned.Changes {
		if isProposed, hasTasks := proposed[c.Instance]; hasTasks && !isProposed {
			waiting = append(waiting, c.Instance)
		}
	}
	return waiting
}
