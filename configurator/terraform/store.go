package terraform

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"

	"github.com/tutti-ops/tutti/configurator"
	"github.com/tutti-ops/tutti/configurator/internal/leaf"
	"github.com/tutti-ops/tutti/diag"
	"github.com/tutti-ops/tutti/topology"
	"github.com/tutti-ops/tutti/value"
	"github.com/tutti-ops/tutti/vault"
	"github.com/tutti-ops/tutti/yamldoc"
)

const (
	stateFile = "terraform.tfstate"
	keptFile  = stateFile + ".yaml"
)

// store moves the state between the folder that keeps it and the program's file.
type store struct {
	task     *configurator.Task
	keys     *vault.Keyring
	location string
	file     string
	// previous is what the location held, whose ciphertexts are used again.
	previous value.Value
	// unsaved is set while only the program's file has the newest state.
	unsaved bool
}

func newStore(t *configurator.Task, location, dir string) *store {
	return &store{task: t, keys: t.Target.Topology().Manifest.Keyring, location: location, file: filepath.Join(dir, stateFile)}
}

// checkOwnState refuses a node whose state would be another's too, as it goes by
// the name of the template. Each would destroy what the other has made.
func checkOwnState(t *configurator.Task) error {
	var namesakes []*topology.Instance
	t.Inspect(func() { namesakes = t.Target.Namesakes() })
	for _, other := range namesakes {
		// One that cannot be bound is reported in its own turn.
		if op, _ := t.Subtask(other, configurator.Call{Operation: t.Interface + "." + t.Name}); op != nil && op.Class == t.Class {
			return diag.Errorf(t.Pos(), "%q and %q would share one Terraform state, since both templates are named %q",
				t.Target.NestedName(), other.NestedName(), other.Template.Name).
				WithHint(`give each a template with a name of its own, or set "stateLocation: remote" and give each its own backend`)
		}
	}
	return nil
}

// options returns those that make the program use the file.
func (s *store) options() []string {
	if s.location == remote {
		return nil
	}
	return []string{"-state=" + stateFile}
}

// restore writes the newest state that there is to the program's file. It may
// be in another folder, if stateLocation has changed, or in that file already,
// if a job died.
func (s *store) restore() error {
	if s.location == remote {
		return nil
	}
	s.unsaved = true // until the file is known to hold nothing of its own
	newest, err := s.load(configurator.Folder(s.location))
	if err != nil {
		return err
	}
	s.previous = newest
	for _, folder := range []configurator.Folder{configurator.Local, configurator.Secrets, configurator.Artifacts} {
		// One that cannot be read is not the state that the operation names.
		if other, err := s.load(folder); err == nil && supersedes(other, newest) {
			newest = other
		}
	}
	data, err := readIfPresent(s.task, s.file)
	if err != nil {
		return err
	}
	if left, err := value.ParseJSON(data); err == nil && supersedes(left, newest) {
		s.task.Logf("using the state that an earlier task left in %s", s.file)
		return nil
	}
	s.unsaved = false
	if newest.IsNull() {
		if s.task.Condition().LastConfigChange != "" {
			s.task.Logf("warning: no Terraform state is kept for this instance, so what exists of it is not known")
		}
		return os.RemoveAll(s.file)
	}
	if newest = withoutRedactedOutputs(newest); isRedacted(newest) {
		s.task.Logf("warning: secrets are missing from the Terraform state, since it was saved without a vault password")
	}
	return s.task.Fence().WriteFile(s.file, leaf.Replace(newest, exactNumber).JSON())
}

// exactNumber gives a number that a float would round as text, which Terraform
// converts by the attribute's type.
func exactNumber(_ string, v value.Value) value.Value {
	if spelled := v.Spelling(); v.Kind() == value.KindFloat && spelled.Tag == "" && spelled.Text != "" {
		return value.String(spelled.Text)
	}
	return v
}

func (s *store) load(folder configurator.Folder) (value.Value, error) {
	data, err := s.task.Kept(folder, keptFile)
	if err != nil || data == nil {
		return value.Null, err
	}
	kept, err := yamldoc.Parse(keptFile, data, s.keys)
	switch {
	case err != nil:
		return value.Null, fmt.Errorf("the Terraform state in the folder %s cannot be read: %w", folder, err)
	case kept.DeepMarks().Unknown():
		return value.Null, fmt.Errorf("%s in the folder %s is encrypted, and there is no vault password", keptFile, folder)
	case !kept.Map().Has("lineage") && !kept.Map().Has("encrypted_data"):
		return value.Null, fmt.Errorf("%s in the folder %s is not a Terraform state", keptFile, folder)
	}
	return kept, nil
}

// supersedes reports whether a is a later version of the state b, or a fuller one.
func supersedes(a, b value.Value) bool {
	if a.IsNull() || b.IsNull() {
		return !a.IsNull()
	}
	serialA, _ := a.Get("serial").AsInt()
	serialB, _ := b.Get("serial").AsInt()
	return value.Equal(a.Get("lineage"), b.Get("lineage")) &&
		(serialA > serialB || serialA == serialB && isRedacted(b) && !isRedacted(a))
}

func isRedacted(v value.Value) bool {
	return bytes.Contains(v.JSON(), value.String(value.Redacted).JSON())
}

// withoutRedactedOutputs drops what may not fit its type. A plan computes it again.
func withoutRedactedOutputs(kept value.Value) value.Value {
	outputs := kept.Get("outputs").Map().Clone()
	for _, name := range outputs.Keys() {
		if isRedacted(kept.Get("outputs", name)) {
			outputs.Delete(name)
		}
	}
	if outputs.Len() == kept.Get("outputs").Map().Len() {
		return kept
	}
	return kept.Map().Clone().Set("outputs", outputs.Value()).Value()
}

// save keeps a state. After a dry run that was real, it stays in the program's
// file, where the next job finds it.
func (s *store) save(current value.Value) error {
	if s.location == remote || current.IsNull() || s.task.DryRun() {
		return nil
	}
	var err error
	if folder := configurator.Folder(s.location); folder == configurator.Secrets {
		err = s.task.Keep(folder, keptFile, yamldoc.EmitRevealed(current))
	} else {
		err = s.saveInClear(current)
	}
	if err != nil {
		return fmt.Errorf("keep the state, which stays in %s: %w", s.file, err)
	}
	s.unsaved = false
	return nil
}

// saveInClear keeps the state among the artifacts, with its secrets encrypted.
// With no password they are left out, and only this checkout keeps them.
func (s *store) saveInClear(current value.Value) error {
	if s.keys.Empty() && current.DeepMarks().Sensitive {
		if err := s.task.Keep(configurator.Local, keptFile, yamldoc.EmitRevealed(current)); err != nil {
			return err
		}
	}
	stored, err := yamldoc.Encrypt(current, s.previous, s.keys)
	if err != nil {
		return err
	}
	data, err := yamldoc.Emit(stored, s.keys)
	if err != nil {
		return err
	}
	return s.task.Keep(configurator.Artifacts, keptFile, data)
}

// release removes the program's copies of a state that is kept.
func (s *store) release() {
	if s.location != remote && !s.unsaved {
		_ = os.Remove(s.file)
		_ = os.Remove(s.file + ".backup")
	}
}
