package engine

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"github.com/tutti-ops/tutti/configurator"
	"github.com/tutti-ops/tutti/internal/proc"
	"github.com/tutti-ops/tutti/internal/scratch"
	"github.com/tutti-ops/tutti/job"
	"github.com/tutti-ops/tutti/plan"
	"github.com/tutti-ops/tutti/state"
	"github.com/tutti-ops/tutti/topology"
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
	// Consent is asked before a task deletes or replaces resources, which no plan
	// could show. Without it, or if it refuses, the task is held. Several tasks may
	// ask at once.
	Consent func(ctx context.Context, task plan.TaskID, doomed []configurator.Resource) bool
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
	// SaveIdle saves the state even if no task runs, provided that the lock or the
	// outputs have changed.
	SaveIdle bool
	// Disposable says that the checkout is thrown away after the job. The job then
	// refuses to keep what it cannot commit, such as secrets without a vault password.
	Disposable bool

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
	if err := e.checkOwnRecord(ctx, c.Context); err != nil {
		return nil, err
	}
	c.Masker = cmp.Or(c.Masker, &Masker{})
	c.SkipSave = c.SkipSave || c.Options.DryRun
	return e.withPrivateFiles(c, func() (*job.Result, error) { return e.run(ctx, c) })
}

func (e *Ensemble) run(ctx context.Context, c RunConfig) (*job.Result, error) {
	if len(e.python) > 0 {
		return e.runWithUnfurl(ctx, c)
	}
	tempDir, err := scratch.Make(e.workspace.getenv("TMPDIR"))
	if err != nil {
		return nil, err
	}
	defer func() { _ = tempDir.Remove() }() // what stays is removed by the next job

	header := &state.Journal{Job: e.newRecord(ctx, c), JobsLog: e.state.JobsLog}
	secrets := newSecretKeeper(c.Masker, c.OnSecret)
	// Expressions outlive a cancellation, since the job's end evaluates outputs.
	evaluating, stop := graceAfter(ctx)
	defer stop()
	schedule, t, err := e.schedule(evaluating, c.Options, c.Context, topology.Config{
		TempDir: tempDir.Path, OnSecret: secrets.add, Private: e.private(), Metadata: e.metadata(header.Job),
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
		Consent: c.Consent, Disposable: c.Disposable,
		StateOwner: func(lineage, within, key string) string { return e.stateOwner(evaluating, lineage, within, key) },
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
	if err := e.checkTools(schedule, c.Disposable && !c.SkipSave); err != nil {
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
