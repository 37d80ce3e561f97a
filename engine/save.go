package engine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/tutti-ops/tutti/job"
	"github.com/tutti-ops/tutti/state"
	"github.com/tutti-ops/tutti/yamldoc"
)

// saver is a job's journal, and at its end writes the state files.
type saver struct {
	ctx      context.Context // not cancelled: state is saved whatever else happens
	ensemble *Ensemble
	config   RunConfig
	dir      string
	// file is the journal on disk, unless the caller keeps one.
	file *state.JournalFile
	// first is the folder "artifacts" as the job found it, and latest as its last step left it.
	first, latest artifacts
	// files are the encrypted secrets and the artifacts that tasks have written.
	files []state.File
	// running are the secrets that were encrypted for a checkpoint, and are in no step yet.
	running []state.File
}

func (e *Ensemble) newSaver(ctx context.Context, c RunConfig) *saver {
	return &saver{ctx: context.WithoutCancel(ctx), ensemble: e, config: c, dir: e.workspace.config.Dir}
}

// Begin implements [job.Journal].
func (s *saver) Begin(ctx context.Context, header *state.Journal) (err error) {
	if s.config.SkipSave {
		return nil
	}
	if s.first, err = s.readArtifacts(nil); err != nil {
		return err
	}
	s.latest = s.first
	if s.config.Journal != nil {
		return s.config.Journal.Begin(ctx, header)
	}
	s.file, err = state.CreateJournal(journalPath(s.dir, s.ensemble.Path()), header)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("an earlier job is still running, or died and has not been recovered: %w", err)
	}
	return err
}

// Start implements [job.Journal].
func (s *saver) Start(ctx context.Context, task state.Start, upcoming []state.Start) error {
	switch {
	case s.config.SkipSave:
		return nil
	case s.file != nil:
		return s.file.Start(task)
	}
	return s.config.Journal.Start(ctx, task, upcoming)
}

// Keep implements [job.Journal]. In a checkout that lasts, the files are safe already.
func (s *saver) Keep(files []state.File) error {
	if s.config.SkipSave || s.file != nil {
		return nil
	}
	secrets, err := s.newSecrets()
	s.running = lastOfEach(append(s.running, secrets...))
	return errors.Join(err, s.config.Journal.Keep(slices.Concat(files, secrets)))
}

// Finish implements [job.Journal]. A task that kept secrets has them encrypted
// at once, so that its step holds them if the job dies.
func (s *saver) Finish(step state.Step) error {
	if s.config.SkipSave {
		return nil
	}
	var secrets []state.File
	var err error
	if step.Task != nil {
		secrets, err = s.newSecrets()
		secrets, s.running = lastOfEach(append(s.running, secrets...)), nil
	}
	s.files = slices.Concat(s.files, secrets, step.Files)
	step.Files = slices.Concat(secrets, step.Files)
	if s.file != nil {
		return errors.Join(err, s.file.Finish(step))
	}
	if step.Task != nil {
		step.Files = append(step.Files, s.newArtifacts()...)
	}
	return errors.Join(err, s.config.Journal.Finish(step))
}

// newArtifacts returns what has changed in the folder "artifacts" since the last
// step. The job's end warns of whatever is left out.
func (s *saver) newArtifacts() []state.File {
	now, _ := s.readArtifacts(s.latest)
	changed := now.since(s.latest)
	s.latest = now
	return s.withoutSecrets(changed, &job.Result{})
}

func (s *saver) close() {
	if s.file != nil {
		_ = s.file.Close() // what it holds was synced as it was written
	}
}

func (s *saver) newSecrets() ([]state.File, error) {
	names, err := s.ensemble.manifest.EncryptSecrets(s.ctx)
	if len(names) == 0 {
		return nil, err
	}
	root, openErr := os.OpenRoot(s.dir)
	if openErr != nil {
		return nil, errors.Join(err, openErr)
	}
	defer root.Close()
	var files []state.File
	for _, name := range names {
		data, readErr := root.ReadFile(name)
		if err = errors.Join(err, readErr); readErr == nil {
			files = append(files, state.File{Path: name, Data: data})
		}
	}
	return files, err
}

// withoutSecrets leaves out the files that show a secret, and warns of each.
func (s *saver) withoutSecrets(files []state.File, result *job.Result) []state.File {
	return s.ensemble.concealFiles(slices.DeleteFunc(files, func(file state.File) bool {
		shows := s.config.Masker.HoldsSecret(string(file.Data))
		if shows {
			result.Warnings = append(result.Warnings, s.config.Masker.Mask(file.Path)+" holds a secret, so it is not committed; write it to the folder secrets")
		}
		return shows
	}))
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// save writes the state files, and lists in the result all that is to be committed.
func (s *saver) save(result *job.Result) error {
	e, journal := s.ensemble, result.Journal
	if s.config.SkipSave || len(journal.Started) == 0 && !result.Failed() && !s.isWorthSavingIdle(journal) {
		result.Journal = nil
		return s.removeJournal()
	}
	// An operation or an output may have been the first to read a package.
	if lock, err := e.lock(s.ctx); err == nil {
		journal.Lock = lock
	}
	if s.file != nil {
		if err := s.file.End(*journal.End); err != nil {
			result.Warnings = append(result.Warnings, "the journal cannot be written: "+err.Error())
		}
	}
	var artifacts []state.File
	if s.first != nil {
		now, err := s.readArtifacts(nil)
		if err != nil {
			result.Warnings = append(result.Warnings, "the folder artifacts cannot be read: "+err.Error())
		}
		artifacts = s.withoutSecrets(now.since(s.first), result)
	}
	files, err := applyOnDisk(s.dir, func(repository fs.FS) ([]state.File, error) {
		return state.Apply(repository, e.Path(), journal, e.manifest.Keyring)
	})
	if err != nil {
		return fmt.Errorf("save the state of job %s: %w", result.ID, err)
	}
	result.Files = lastOfEach(slices.Concat(s.files, artifacts, files))
	if len(journal.Started) > 0 {
		s.writeLocalRecord(result)
	}
	return s.removeJournal()
}

// isWorthSavingIdle reports whether a job that ran nothing has anything to record.
func (s *saver) isWorthSavingIdle(journal *state.Journal) bool {
	e := s.ensemble
	if slices.ContainsFunc(journal.Steps, func(step state.Step) bool { return len(step.Nodes) > 0 }) {
		return true // a workflow has set a state
	}
	if !s.config.SaveIdle {
		return false
	}
	status := journal.End.Status
	return len(lockChanges(e.state.Lock, e.manifest.Packages())) > 0 ||
		status.Outputs.Map().Len() > 0 && !yamldoc.Same(e.state.Status.Outputs, status.Outputs)
}

func (s *saver) writeLocalRecord(result *job.Result) {
	record, err := result.Journal.LocalRecord(s.ensemble.Path())
	if err == nil {
		ignore := state.File{Path: path.Join(path.Dir(record.Path), ".gitignore"), Data: []byte("*\n")}
		err = state.WriteFiles(s.dir, []state.File{ignore, record})
	}
	if err != nil {
		result.Warnings = append(result.Warnings, "the job's full record cannot be written: "+err.Error())
	}
}

func (s *saver) removeJournal() error {
	file := s.file
	if s.file = nil; file == nil {
		return nil
	}
	return file.Remove()
}

// lastOfEach keeps the last version of each file.
func lastOfEach(files []state.File) []state.File {
	seen := map[string]bool{}
	slices.Reverse(files)
	files = slices.DeleteFunc(files, func(f state.File) bool {
		repeated := seen[f.Path]
		seen[f.Path] = true
		return repeated
	})
	slices.Reverse(files)
	return files
}

// applyOnDisk writes the files that change computes from the repository as it is now.
func applyOnDisk(dir string, change func(fs.FS) ([]state.File, error)) ([]state.File, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	files, err := change(root.FS())
	if err != nil {
		return nil, err
	}
	return files, state.WriteFiles(dir, files)
}

func journalPath(dir, ensemble string) string {
	return filepath.Join(dir, filepath.FromSlash(state.JournalPath(ensemble)))
}

// Recover records what a job that died had done, from the journal that it left
// in the repository at dir. It returns that journal, whose
// [state.Journal.Unfinished] tasks are now marked as interrupted, and the files
// that it wrote; or nothing, if no job died. Call it before loading the
// ensemble, and only while no job of it runs.
func Recover(dir, ensemble string) (*state.Journal, []state.File, error) {
	name := journalPath(dir, ensemble)
	journal, err := state.ReadJournal(name)
	if err != nil {
		return nil, nil, ignoreMissing(err)
	}
	files, err := applyOnDisk(dir, func(repository fs.FS) ([]state.File, error) {
		return state.Recover(repository, ensemble, journal)
	})
	if err != nil {
		return nil, nil, fmt.Errorf("recover the job in %s: %w", name, err)
	}
	return journal, files, os.Remove(name)
}
