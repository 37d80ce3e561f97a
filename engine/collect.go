package engine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/tutti-ops/tutti/job"
	"github.com/tutti-ops/tutti/state"
	"github.com/tutti-ops/tutti/yamldoc"
)

// This file gathers the state that a job of the unfurl command has written.

// readOutputs returns the files that jobs write and that are committed.
func (e *Ensemble) readOutputs() (map[string][]byte, error) {
	root, err := os.OpenRoot(e.workspace.config.Dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	places := []string{e.Path(), e.state.LogPath(e.Path())}
	for _, folder := range []string{"changes", "artifacts", "active/artifacts", "active/.secrets", ".secrets"} {
		places = append(places, path.Join(e.manifest.Dir, folder))
	}
	files := map[string][]byte{}
	for _, place := range places {
		err := fs.WalkDir(root.FS(), place, func(name string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				files[name], err = root.ReadFile(name)
			}
			return ignoreMissing(err)
		})
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

// collect lists in the result all that is to be committed, and the outputs.
func (e *Ensemble) collect(ctx context.Context, result *job.Result, before map[string][]byte) error {
	secrets, secretsErr := e.newSaver(ctx, RunConfig{}).newSecrets()
	after, err := e.readOutputs()
	if err != nil {
		return fmt.Errorf("read what the unfurl command has saved: %w", err)
	}
	for _, name := range slices.Sorted(maps.Keys(after)) {
		if old, had := before[name]; name != e.Path() && (!had || !bytes.Equal(old, after[name])) {
			result.Files = append(result.Files, state.File{Path: name, Data: after[name]})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(before)) {
		if _, still := after[name]; !still {
			result.Files = append(result.Files, state.File{Path: name, Remove: true})
		}
	}
	result.Files = lastOfEach(append(result.Files, secrets...))
	if _, err := os.Stat(e.onDisk("active/secrets")); err == nil && e.manifest.Keyring.Empty() {
		result.Warnings = append(result.Warnings, "what Unfurl keeps in active/secrets is not committed, since there is no vault password")
	}
	if bytes.Equal(before[e.Path()], after[e.Path()]) {
		return secretsErr
	}
	return errors.Join(secretsErr, e.collectEnsemble(result, before[e.Path()], after[e.Path()]))
}

// collectEnsemble carries the state from the file as Unfurl has rewritten it
// into the user's own bytes.
func (e *Ensemble) collectEnsemble(result *job.Result, before, after []byte) error {
	saved, err := yamldoc.Parse(e.Path(), after, nil)
	if err != nil {
		return fmt.Errorf("read what the unfurl command has saved: %w", err)
	}
	result.Outputs = saved.Get("status", "outputs").Redact()
	var edits []yamldoc.Edit
	for name, section := range saved.Map().All() {
		if state.IsSection(name) {
			edits = append(edits, yamldoc.Edit{Path: []string{name}, Value: section})
		}
	}
	// Unfurl keeps here the templates that its operations have made.
	if discovered := saved.Get("spec", "discovered"); discovered.Truthy() {
		edits = append(edits, yamldoc.Edit{Path: []string{"spec", "discovered"}, Value: discovered})
	}
	file := state.File{Path: e.Path(), Data: after}
	if spliced, err := yamldoc.Splice(e.Path(), before, edits...); err == nil { // else Unfurl's version stands
		file.Data = spliced
	}
	result.Files = append(result.Files, file)
	return state.WriteFiles(e.workspace.config.Dir, []state.File{file})
}

// ignoreByProducts keeps out of git the folders in which Unfurl has left logs,
// rendered operations and secrets.
func (e *Ensemble) ignoreByProducts() error {
	var files []state.File
	for _, folder := range []string{"planned", "jobs", "failed", "previous", "active/tasks", "active/local", "active/secrets"} {
		_, folderErr := os.Stat(e.onDisk(folder))
		if _, err := os.Stat(e.onDisk(folder + "/.gitignore")); folderErr == nil && err != nil {
			files = append(files, state.File{Path: path.Join(e.manifest.Dir, folder, ".gitignore"), Data: []byte("*\n")})
		}
	}
	return state.WriteFiles(e.workspace.config.Dir, files)
}

// onDisk returns the path of something in the ensemble's folder.
func (e *Ensemble) onDisk(name string) string {
	return filepath.Join(e.workspace.config.Dir, filepath.FromSlash(path.Join(e.manifest.Dir, name)))
}
