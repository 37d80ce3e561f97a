// Package terraform is the configurator that runs Terraform or OpenTofu. It
// keeps their state with the ensemble's, in the place and form that Unfurl does.
package terraform

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/tutti-ops/tutti/configurator"
	"github.com/tutti-ops/tutti/diag"
	"github.com/tutti-ops/tutti/value"
)

const (
	defaultPrograms = "terraform|tofu"
	// remote is the stateLocation that leaves the state to a backend.
	remote = "remote"
)

// Configurator applies the module of the input "main", destroys it in an
// undeploy, and plans it in a check or a dry run.
type Configurator struct{}

// Traits ties attributes with the metadata "tfoutput" to the module's outputs.
func (Configurator) Traits() configurator.Traits {
	return configurator.Traits{Undigested: []string{"cwd", "echo"}, OutputKey: "tfoutput"}
}

// action is what a task does with its module.
type action int

const (
	apply action = iota
	destroy
	check
)

// settings are a task's inputs, checked.
type settings struct {
	module   *module
	action   action
	command  []string // empty for the default
	location string
	subdir   string // of the work folder
	// planOnly is set in a dry run, which gives mockOutputs as the outputs.
	planOnly    bool
	mockOutputs value.Value
}

// Render implements [configurator.Configurator].
func (Configurator) Render(t *configurator.Task) (configurator.Rendering, error) {
	s, err := readSettings(t)
	if err != nil {
		return configurator.Rendering{}, err
	}
	if s.module, err = readModule(t); err != nil {
		return configurator.Rendering{}, err
	}
	if s.action == apply && s.location != remote {
		if err := checkOwnState(t); err != nil {
			return configurator.Rendering{}, err
		}
	}
	r := configurator.Rendering{Text: s.module.text(), Data: s, CanDryRun: true}
	if len(s.command) == 0 {
		r.Programs = []string{defaultPrograms}
	} else if !strings.ContainsAny(s.command[0], "/(") {
		r.Programs = s.command[:1]
	}
	r.KeepsSecrets = s.action != check && (s.location == string(configurator.Secrets) ||
		s.location == string(configurator.Artifacts) && s.module.holdsSecret())
	return r, nil
}

func readSettings(t *configurator.Task) (*settings, error) {
	inputs, err := t.Inputs("workdir", "command", "stateLocation")
	if err != nil {
		return nil, err
	}
	inputs = inputs.Plain()
	s := &settings{command: words(inputs.Get("command"))}
	var diags diag.List
	choose := func(name string, v value.Value, allowed ...string) string {
		if !v.Truthy() || v.IsUnknown() {
			return allowed[0]
		}
		if !slices.Contains(allowed, v.Text()) {
			diags.Add(diag.Errorf(t.RawInput(name).Pos(), "input %q must be one of %s, not %q", name, diag.Quoted(allowed), v))
		}
		return v.Text()
	}
	s.location = choose("stateLocation", inputs.Get("stateLocation"), string(configurator.Secrets), string(configurator.Artifacts), remote)
	switch choose("workdir", inputs.Get("workdir"), "tasks", "operation", "workflow", "local", "artifacts", "secrets") {
	case "operation":
		s.subdir = t.Name
	case "workflow":
		s.subdir = t.Workflow()
	}
	if t.DryRun() {
		dryRun, err := t.Inputs("dryrun_mode", "dryrun_outputs")
		diags.AddError(t.Pos(), err)
		s.planOnly = choose("dryrun_mode", dryRun.Get("dryrun_mode"), "plan", "real") == "plan"
		s.mockOutputs = dryRun.Get("dryrun_outputs").Plain()
	}
	s.action, err = actionOf(t)
	diags.AddError(t.Pos(), err)
	return s, diags.Err()
}

func actionOf(t *configurator.Task) (action, error) {
	switch {
	case t.Name == "check" || t.Workflow() == "discover":
		return check, nil
	case t.Name == "delete" || t.Undeploying():
		return destroy, nil
	case t.Workflow() == "stop":
		return apply, errors.New("a Terraform module can be applied, checked or destroyed, but not stopped")
	}
	return apply, nil
}

func words(command value.Value) []string {
	if text, ok := command.AsString(); ok {
		return strings.Fields(text)
	}
	var list []string
	for _, word := range command.Items() {
		list = append(list, word.Text())
	}
	return list
}

// Run implements [configurator.Configurator].
func (Configurator) Run(ctx context.Context, t *configurator.Task, r configurator.Rendering) (configurator.Result, error) {
	untouched := configurator.Result{Effect: configurator.Unmodified}
	s, ok := r.Data.(*settings)
	if !ok {
		return untouched, errors.New("the task was not rendered as a module")
	}
	w, err := openWorkspace(t, s)
	if err != nil {
		return untouched, err
	}
	defer w.removeGenerated()
	if err := w.store.restore(); err != nil {
		return untouched, err
	}
	defer w.store.release()
	planned, err := w.plan(ctx)
	switch {
	case err != nil:
		return t.Conclude(untouched, err)
	case s.action == check:
		untouched.Status = planned.status(t.Condition().Local)
		return t.Conclude(untouched, nil)
	case s.planOnly:
		return pretend(t, s)
	}
	return w.apply(ctx, planned)
}

// pretend ends a dry run, with the outputs that the operation gives for one.
func pretend(t *configurator.Task, s *settings) (configurator.Result, error) {
	result := configurator.Result{Effect: configurator.Unmodified}
	if s.mockOutputs.IsNull() {
		return t.Conclude(result, nil)
	}
	result, err := configurator.ApplyDone(result, nil, value.NewMap(1).Set("outputs", s.mockOutputs).Value())
	return t.Complete(result, err, value.NewMap(2).Set("outputs", s.mockOutputs).Set("modified", value.Bool(false)))
}
