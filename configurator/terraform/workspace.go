package terraform

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/tutti-ops/tutti/configurator"
	"github.com/tutti-ops/tutti/state"
	"github.com/tutti-ops/tutti/value"
)

const (
	planFile = "task.tfplan"
	lockFile = ".terraform.lock.hcl"
	// maxJSON bounds a plan or a state that the program prints.
	maxJSON = 128 << 20
	// lastLook is short, as a CI runner soon kills a job that it has cancelled.
	lastLook = 3 * time.Second
)

// workspace is the folder in which one task runs the program.
type workspace struct {
	*settings
	task  *configurator.Task
	dir   string
	store *store
	// public are the outputs of a module in a folder that it does not call sensitive.
	public []string
}

func openWorkspace(t *configurator.Task, s *settings) (*workspace, error) {
	if len(s.command) == 0 {
		program, err := t.FindProgram(defaultPrograms)
		if err != nil {
			return nil, err
		}
		s.command = []string{program}
	}
	dir, err := t.WorkFolder()
	if err != nil {
		return nil, err
	}
	dir = filepath.Join(dir, s.subdir)
	return &workspace{settings: s, task: t, dir: dir, store: newStore(t, s.location, dir)}, os.MkdirAll(dir, 0o700)
}

// removeGenerated removes the files that may hold secrets or be out of date.
// The providers stay for the next task.
func (w *workspace) removeGenerated() {
	for _, name := range []string{mainFile, variablesFile, "main.unfurl.tmp.tf", planFile, lockFile} {
		_ = os.Remove(filepath.Join(w.dir, name))
		_ = os.Remove(filepath.Join(w.dir, name+".json"))
	}
}

func (w *workspace) writeModule(ctx context.Context) error {
	w.removeGenerated()
	files, err := w.module.files(ctx, w.task, w.dir)
	if err != nil {
		return err
	}
	lock, err := w.task.Kept(configurator.Artifacts, lockFile)
	if lock == nil && len(w.module.local) > 0 && w.module.folder != "" {
		lock, _ = fs.ReadFile(w.task.Files(), path.Join(w.module.folder, lockFile)) // a module need not have one
	}
	if lock != nil {
		files[lockFile] = lock
	}
	for name, data := range files {
		err = errors.Join(err, w.task.Fence().WriteFile(filepath.Join(w.dir, name), data))
	}
	return err
}

// run runs a subcommand. The output of a quiet one is data, and is not logged.
func (w *workspace) run(ctx context.Context, quiet bool, args ...string) (configurator.Output, error) {
	command := configurator.Command{
		Args: slices.Concat(w.command, args), Dir: w.dir, Quiet: quiet,
		Env: []string{"TF_IN_AUTOMATION=1", "TF_INPUT=0"},
	}
	if quiet {
		command.Limit = maxJSON
	}
	out, err := w.task.Exec(ctx, command)
	if err = cmp.Or(err, out.Err()); err != nil {
		return out, fmt.Errorf("%s %s: %w", filepath.Base(w.command[0]), args[0], err)
	}
	return out, nil
}

// initialise installs providers and modules, and keeps their lock file.
func (w *workspace) initialise(ctx context.Context) error {
	quiet := w.task.Verbosity() < 1
	out, err := w.run(ctx, quiet, "init", "-no-color")
	if err != nil && strings.Contains(out.Stderr.Text(), "-upgrade") {
		w.task.Logf("the module no longer allows the locked providers: choosing them anew")
		_, err = w.run(ctx, quiet, "init", "-no-color", "-upgrade")
	}
	if err != nil {
		return err
	}
	lock, err := readIfPresent(w.task, filepath.Join(w.dir, lockFile))
	if lock == nil || w.action == check {
		return err
	}
	return w.task.Keep(configurator.Artifacts, lockFile, lock)
}

// changes counts the resources that a plan would touch.
type changes struct{ added, others int }

// status returns what a check makes of the changes, or "" to leave it as it is.
func (c changes) status(before state.Status) state.Status {
	switch {
	case c.others > 0:
		return state.Degraded
	case c.added > 0:
		return state.Absent
	case before == state.Pending || before == state.Unknown:
		return state.OK
	}
	return ""
}

// plan makes the plan file. The program prints its differences in the log.
func (w *workspace) plan(ctx context.Context) (c changes, err error) {
	if err := w.writeModule(ctx); err != nil {
		return c, err
	}
	if err := w.initialise(ctx); err != nil {
		return c, err
	}
	args := append([]string{"plan", "-no-color", "-out=" + planFile}, w.store.options()...)
	if w.action == destroy {
		args = append(args, "-destroy")
	}
	if _, err := w.run(ctx, false, args...); err != nil {
		return c, err
	}
	out, err := w.run(ctx, true, "show", "-json", planFile)
	if err != nil {
		return c, err
	}
	var plan tfjson.Plan
	if err := json.Unmarshal([]byte(out.Stdout.Text()), &plan); err != nil {
		return c, fmt.Errorf("read the plan: %w", err)
	}
	w.public = publicOutputs(&plan, w.module)
	for _, resource := range plan.ResourceChanges {
		switch change := resource.Change; {
		case change == nil || change.Actions.NoOp() || change.Actions.Read():
		case change.Actions.Create():
			c.added++
		default:
			c.others++
		}
	}
	return c, nil
}

func publicOutputs(plan *tfjson.Plan, m *module) []string {
	if m.folder == "" || plan.Config == nil || plan.Config.RootModule == nil {
		return nil
	}
	call := plan.Config.RootModule.ModuleCalls["main"]
	if call == nil || call.Module == nil {
		return nil
	}
	var names []string
	for name, output := range call.Module.Outputs {
		if !output.Sensitive {
			names = append(names, name)
		}
	}
	return names
}

// apply carries out the plan, and keeps the state however that ends.
func (w *workspace) apply(ctx context.Context, planned changes) (configurator.Result, error) {
	result := configurator.Result{Effect: configurator.Unmodified}
	if planned != (changes{}) {
		result.Effect = configurator.Modified
	}
	w.store.unsaved = true
	args := slices.Concat([]string{"apply", "-no-color"}, w.store.options(), []string{planFile})
	out, failure := w.run(ctx, false, args...)
	current, err := w.readState(ctx)
	if err == nil {
		err = w.store.save(current)
	}
	if failure = errors.Join(failure, err); failure == nil && w.action == apply {
		result.Status = state.OK
	}
	if current.IsNull() || ctx.Err() != nil {
		return w.task.Conclude(result, failure)
	}

	result.Outputs = value.NewMap(0)
	for name, output := range current.Get("outputs").Map().All() {
		result.Outputs.Set(name, output.Get("value"))
	}
	vars := current.Map().Clone().Set("outputs", result.Outputs.Value()).Set("error", value.Null).
		Set("modified", value.Bool(result.Effect == configurator.Modified)).
		Set("cmd", value.String(strings.Join(slices.Concat(w.command, args), " ")))
	for name, v := range out.Vars().All() {
		vars.Set(name, v)
	}
	result, failure = w.task.Complete(result, failure, vars)
	result.Data = out.Vars().Value() // the state has its own file
	return result, failure
}

// readState returns the state with its secrets marked, or null if there is none.
func (w *workspace) readState(ctx context.Context) (value.Value, error) {
	data, err := readIfPresent(w.task, w.store.file)
	if w.location == remote {
		var out configurator.Output
		out, err = w.run(ctx, true, "state", "pull")
		data = []byte(strings.TrimSpace(out.Stdout.Text()))
	}
	if err != nil || len(data) == 0 {
		return value.Null, err
	}
	current, err := value.ParseJSON(data)
	if err != nil {
		return value.Null, fmt.Errorf("read the state in %s: %w", w.dir, err)
	}
	found := secrets{}
	found.addRecorded(current, w.public)
	// Only the providers know which attributes their schemas call sensitive.
	args := []string{"show", "-json"}
	if w.location != remote {
		args = append(args, stateFile)
	}
	if ctx.Err() != nil && w.location == string(configurator.Artifacts) {
		// The task is cut off, but this state is still committed, and in clear.
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), lastLook)
		defer cancel()
	}
	if out, err := w.run(ctx, true, args...); err == nil {
		shown, _ := value.ParseJSON([]byte(out.Stdout.Text())) // what the state itself marks is left
		found.addShown(shown.Get("values", "root_module"))
	}
	return found.mark(w.task, current, w.public), nil
}

func readIfPresent(t *configurator.Task, name string) ([]byte, error) {
	data, err := t.Fence().ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}
