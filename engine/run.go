package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/tutti-ops/tutti/configurator"
	"github.com/tutti-ops/tutti/diag"
	"github.com/tutti-ops/tutti/eval"
	"github.com/tutti-ops/tutti/internal/git"
	"github.com/tutti-ops/tutti/internal/proc"
	"github.com/tutti-ops/tutti/job"
	"github.com/tutti-ops/tutti/plan"
	"github.com/tutti-ops/tutti/state"
	"github.com/tutti-ops/tutti/topology"
	"github.com/tutti-ops/tutti/value"
)

// ErrDeclined is the error of a job whose plan [RunConfig.Approve] refused.
var ErrDeclined = errors.New("the plan was not approved")

// Masker hides secrets in text. Its zero value is ready; Add gives it secrets.
type Masker = proc.Masker

// RunConfig says what a job does, and how. The zero value is a serial deploy.
type RunConfig struct {
	Options plan.Options
	Context Context
	// Approve, if set, is shown the plan before anything runs.
	Approve func(*plan.Plan) bool
	// Allow, if set, is asked before each task. One that it refuses fails unrun.
	Allow func(plan.TaskID) bool
	// Parallel is how many tasks may run at once; the default is one.
	Parallel int
	// TaskTimeout, if not zero, limits each task.
	TaskTimeout time.Duration
	// StartTime replaces the clock in the job's id and record.
	StartTime time.Time

	// Journal keeps the job's progress. By default that is a file in the
	// ensemble's folder "jobs", which [Recover] reads.
	Journal job.Journal
	// SkipSave records nothing, as a dry run does not.
	SkipSave bool
	// SaveIdle saves the lock, the outputs and new instances even if no task
	// runs, provided that they have changed.
	SaveIdle bool
	// RequireVault stops a job before it starts if it would keep secret files,
	// such as Terraform's state, and there is no password to commit them with.
	RequireVault bool

	// Log, if set, gets what tasks print, and Observer hears of their progress.
	Log      io.Writer
	Observer func(job.Event)
	// Verbosity is -1 for quiet, 0 by default, and higher for more detail.
	Verbosity int
	// Masker may hold secrets of the caller's; the ensemble's are added to it.
	Masker *Masker
	// OnSecret, if set, is told of each secret before anything can print it.
	OnSecret func(string)
}

// Run plans and runs a job, and writes its state in the repository on disk. A
// task that fails is in the result; the error says that the job could not start
// or, if there is a result too, that it could not be saved.
//
// The caller sees to it that no other job of the ensemble runs meanwhile.
func (e *Ensemble) Run(ctx context.Context, c RunConfig) (*job.Result, error) {
	if config := e.workspace.config; config.Sealed || config.Dir == "" {
		return nil, errors.New("only an ensemble that is on disk and not sealed can be run")
	}
	c.Masker = cmp.Or(c.Masker, &Masker{})
	c.SkipSave = c.SkipSave || c.Options.DryRun
	if len(e.python) > 0 {
		return e.runWithUnfurl(ctx, c)
	}
	tempDir, err := os.MkdirTemp(e.workspace.getenv("TMPDIR"), "tutti-job-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(tempDir)

	header := &state.Journal{Job: e.newRecord(ctx, c), JobsLog: e.state.JobsLog}
	secrets := newSecretKeeper(c.Masker, c.OnSecret)
	// Expressions outlive a cancellation, since the job's end evaluates outputs.
	evaluating, stop := graceAfter(ctx)
	defer stop()
	schedule, t, err := e.schedule(evaluating, c.Options, c.Context, topology.Config{
		TempDir: tempDir, OnSecret: secrets.add, Metadata: e.metadata(header.Job),
	})
	if err != nil {
		return nil, err
	}
	if err := e.prepare(ctx, c, schedule); err != nil {
		return nil, err
	}
	if header.Lock, err = e.lock(ctx); err != nil {
		return nil, err
	}
	secrets.addAllOf(e, t)
	schedule.NoteSpecDigests()

	saver := e.newSaver(ctx, c)
	defer saver.close()
	result, err := job.Run(ctx, job.Config{
		Schedule: schedule, Topology: t, History: e.log, Header: header, Journal: saver, Parallel: c.Parallel,
		TaskTimeout: c.TaskTimeout, Log: c.Log, Masker: c.Masker, Verbosity: c.Verbosity, Observer: c.Observer, Allow: c.Allow,
	})
	if err != nil {
		return result, err
	}
	return result, saver.save(result)
}

// graceAfter returns a context that ends a little after ctx does.
func graceAfter(ctx context.Context) (context.Context, context.CancelFunc) {
	later, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(proc.DefaultGrace+time.Second, cancel) })
	return later, func() {
		stop()
		cancel()
	}
}

// prepare finds what would stop the job half way, and then asks for approval.
func (e *Ensemble) prepare(ctx context.Context, c RunConfig, schedule *plan.Schedule) error {
	if err := e.checkTools(schedule, c.RequireVault && !c.SkipSave); err != nil {
		return err
	}
	if len(schedule.Steps) > 0 && !c.SkipSave {
		if err := state.Writable(e.manifest.Files, e.Path()); err != nil {
			return err
		}
	}
	if c.Approve != nil {
		p, err := e.describe(ctx, schedule, c.Context)
		if err != nil {
			return err
		}
		if !c.Approve(p) {
			return ErrDeclined
		}
	}
	if len(schedule.Steps) == 0 {
		return nil
	}
	return e.manifest.WriteSecrets(ctx)
}

func (e *Ensemble) checkTools(schedule *plan.Schedule, requireVault bool) error {
	var diags diag.List
	checked := map[string]bool{}
	for op, rendering := range schedule.Renderings() {
		what := fmt.Sprintf("%s of %q", op.Name, op.Target.Label())
		for _, program := range rendering.Programs {
			if checked[program] {
				continue
			}
			checked[program] = true
			if _, err := configurator.NewTask(op, configurator.Setting{Mode: eval.Plan}).FindProgram(program); err != nil {
				diags.Add(diag.Errorf(op.Pos(), "%s cannot run: %v", what, err).WithHint("install it; tutti installs nothing"))
			}
		}
		if rendering.KeepsSecrets && requireVault && e.manifest.Keyring.Empty() {
			diags.Add(needsVault(op))
		}
	}
	return diags.Err()
}

func needsVault(op *configurator.Operation) diag.Diagnostic {
	return diag.Errorf(op.Pos(), "%s of %q keeps state that can be committed only encrypted, and there is no vault password", op.Name, op.Target.Label()).
		WithHint("list an id under secrets.vault_secrets and set UNFURL_VAULT_<ID>_PASSWORD, or keep the state elsewhere")
}

func (e *Ensemble) newRecord(ctx context.Context, c RunConfig) *state.Job {
	now := cmp.Or(c.StartTime, time.Now())
	record := &state.Job{
		ID: state.NextJobID(now, max(e.state.LastJobID(), e.log.LastID())), PreviousID: e.state.LastJobID(), StartTime: now,
		Workflow: cmp.Or(c.Options.Workflow, plan.Deploy), Options: recordedOptions(c.Options),
		StartCommit: e.workspace.config.Origin.Commit, SpecDigest: e.SpecDigest(),
	}
	if record.StartCommit == "" {
		// An ensemble need not be in git.
		if tree, err := git.OpenWorktree(ctx, e.workspace.config.Dir); err == nil {
			record.StartCommit, _ = tree.Head(ctx)
		}
	}
	return record
}

// recordedOptions returns those that differ from the defaults, by Unfurl's names.
func recordedOptions(o plan.Options) *value.Map {
	all := value.NewMap(0).
		Set("instances", value.Strings(o.Instances)).Set("template", value.String(o.Template)).
		Set("force", value.Bool(o.Force)).Set("skip_new", value.Bool(o.SkipNew)).
		Set("repair", value.String(strings.TrimSuffix(o.Repair, "error"))).
		Set("change_detection", value.String(strings.TrimSuffix(o.ChangeDetection, "evaluate"))).
		Set("check", value.Bool(o.Check)).Set("prune", value.Bool(o.Prune)).
		Set("destroyunmanaged", value.Bool(o.DestroyUnmanaged)).Set("operation", value.String(o.Operation))
	options := value.NewMap(0)
	for name, v := range all.All() {
		if v.Truthy() {
			options.Set(name, v)
		}
	}
	return options
}

// metadata is what get_ensemble_metadata knows only in a job.
func (e *Ensemble) metadata(record *state.Job) *value.Map {
	const revisionLength = 8
	_, project, _ := strings.Cut(strings.TrimSuffix(e.workspace.config.Origin.URL, ".git"), "://")
	_, project, _ = strings.Cut(project, "/")
	return value.NewMap(3).Set("job", value.String(string(record.ID))).Set("unfurlproject", value.String(project)).
		Set("revision", value.String(record.StartCommit[:min(len(record.StartCommit), revisionLength)]))
}
