package engine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/tutti-ops/tutti/engine/unfurlcli"
	"github.com/tutti-ops/tutti/job"
	"github.com/tutti-ops/tutti/plan"
	"github.com/tutti-ops/tutti/state"
	"github.com/tutti-ops/tutti/yamldoc"
)

// This file runs the jobs of the ensembles that need Python, through Unfurl.

func (e *Ensemble) runWithUnfurl(ctx context.Context, c RunConfig) (*job.Result, error) {
	command, err := e.unfurl(c)
	if err != nil {
		return nil, err
	}
	if c.Allow != nil {
		return nil, errors.New("the ensemble needs Python, and the unfurl command cannot be kept to some of its tasks")
	}
	if cut := e.CutOff(); len(cut) > 0 && c.Options.HoldInterrupted && !c.Options.Force {
		return nil, fmt.Errorf("%s was interrupted, and the unfurl command cannot be kept from repeating its tasks", cut[0])
	}
	if c.Approve != nil {
		p, err := e.planWithUnfurl(ctx, c.Options, c.Context)
		if err != nil {
			return nil, err
		}
		if !c.Approve(p) {
			return nil, ErrDeclined
		}
	}
	if c.Disposable && !c.SkipSave && e.manifest.Keyring.Empty() && e.keepsSecrets != nil {
		return nil, needsVault(e.keepsSecrets)
	}
	if err := e.manifest.WriteSecrets(ctx); err != nil {
		return nil, err
	}
	return e.handOff(ctx, command, c)
}

// handOff journals the whole job as one task, since Unfurl records nothing
// before its end.
func (e *Ensemble) handOff(ctx context.Context, command unfurlcli.Command, c RunConfig) (*job.Result, error) {
	before, err := e.readOutputs()
	if err != nil {
		return nil, err
	}
	journal := &state.Journal{Job: e.newRecord(ctx, c), JobsLog: e.state.JobsLog}
	whole := state.Start{ID: "1", Target: unfurlcli.Program, Operation: journal.Job.Workflow}
	saver := e.newSaver(ctx, c)
	defer saver.close()
	if err := saver.Begin(ctx, journal); err != nil {
		return nil, fmt.Errorf("begin the journal: %w", err)
	}
	var result *job.Result
	if err = saver.Start(ctx, whole, nil); err == nil {
		result, err = command.Run(ctx, c.Options, unfurlcli.JobOptions{SkipSave: c.SkipSave, StartTime: c.StartTime})
	}
	if err != nil {
		// Unfurl has not started, so this takes back its name.
		return nil, errors.Join(err, saver.withdraw(whole))
	}
	for n, task := range result.Tasks {
		if c.Observer != nil {
			c.Observer(job.Event{Task: task, Done: n + 1, Total: len(result.Tasks)})
		}
	}
	err = errors.Join(e.collect(context.WithoutCancel(ctx), result, before), e.ignoreByProducts())
	if err != nil || c.SkipSave {
		return result, err
	}
	journal.Started = []state.Start{whole}
	files, err := applyOnDisk(saver.dir, func(repository fs.FS) ([]state.File, error) {
		return e.settleHandOff(repository, journal, result)
	})
	if err != nil {
		return result, fmt.Errorf("save the state of job %s: %w", result.ID, err)
	}
	result.Files = lastOfEach(append(result.Files, files...))
	return result, saver.removeJournal()
}

// withdraw ends a journal whose only task did not start after all.
func (s *saver) withdraw(task state.Start) error {
	if s.file != nil || s.config.SkipSave {
		return s.removeJournal()
	}
	return s.config.Journal.Finish(state.Step{ID: task.ID})
}

// settleHandOff returns the files that record a job as cut off, or else that an
// earlier one has now been made up for.
func (e *Ensemble) settleHandOff(repository fs.FS, journal *state.Journal, result *job.Result) ([]state.File, error) {
	if slices.ContainsFunc(result.Tasks, func(t job.TaskResult) bool { return t.Outcome == job.Interrupted }) {
		// The record must sort after any that Unfurl has saved of a part.
		record := *journal.Job
		record.ID = state.NextJobID(time.Now(), max(record.ID, result.ID))
		result.ID = record.ID
		return state.Recover(repository, e.Path(), &state.Journal{Job: &record, JobsLog: journal.JobsLog, Started: journal.Started})
	}
	if result.Failed() || len(e.CutOff()) == 0 {
		return nil, nil
	}
	// Unfurl leaves the last job's record as it is if it finds nothing to do.
	data, err := fs.ReadFile(repository, e.Path())
	if err != nil {
		return nil, err
	}
	data, err = yamldoc.Splice(e.Path(), data, yamldoc.Edit{Path: []string{"lastJob", state.KeyInterrupted}, Remove: true})
	return []state.File{{Path: e.Path(), Data: data}}, err
}

// CutOff returns the interrupted tasks of the last job, if the ensemble needs
// Python. Unfurl does not know of them, and its next job may repeat any.
func (e *Ensemble) CutOff() []plan.TaskID {
	if len(e.python) == 0 {
		return nil
	}
	var tasks []plan.TaskID
	for _, task := range e.state.LastJob.Interrupted() {
		tasks = append(tasks, plan.TaskID{Instance: strings.TrimPrefix(task.Target, "::"), Operation: task.Operation})
	}
	return tasks
}
