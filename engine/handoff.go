package engine

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/tutti-ops/tutti/configurator"
	"github.com/tutti-ops/tutti/diag"
	"github.com/tutti-ops/tutti/engine/unfurlcli"
	"github.com/tutti-ops/tutti/eval"
	"github.com/tutti-ops/tutti/internal/proc"
	"github.com/tutti-ops/tutti/plan"
	"github.com/tutti-ops/tutti/state"
	"github.com/tutti-ops/tutti/topology"
	"github.com/tutti-ops/tutti/tosca"
	"github.com/tutti-ops/tutti/value"
)

// This file loads and plans the ensembles that need Python, through Unfurl.

func (w *Workspace) handsOff(err error) bool {
	return w.config.AllowPython && !w.config.Sealed && w.config.Dir != "" && NeedsPython(err)
}

// loadForUnfurl gives an ensemble its state, and no templates: only Unfurl knows
// those. Why is the failure to load it whole.
func (e *Ensemble) loadForUnfurl(ctx context.Context, why error) (*Ensemble, error) {
	manifest := e.manifest
	e.python, e.packages = pythonReasons(why), manifest.Packages()
	var err error
	if e.state, err = state.Read(manifest.Expanded); err == nil {
		e.model, err = tosca.Load(ctx, tosca.Config{Spec: value.NewMap(0).Value(), Importer: importer{e}})
	}
	if err == nil {
		e.log, err = e.state.ReadLog(manifest.Files, manifest.Path)
	}
	if err == nil {
		e.resting, err = e.newTopology(context.WithoutCancel(ctx), topology.Config{})
	}
	if err != nil {
		return nil, &LoadError{Inputs: specInputs(manifest), Err: err}
	}
	return e, nil
}

// findKeptSecrets returns an operation that keeps secret files, if the spec has one.
func (e *Ensemble) findKeptSecrets() *configurator.Operation {
	for _, n := range e.resting.Nodes() {
		for _, def := range n.Template.Operations() {
			// One that needs Python, or fails to render, cannot be asked.
			if op, _ := e.workspace.registry.Bind(n, def, configurator.Call{}); op != nil && n.Deployable() {
				if r, _ := configurator.NewTask(op, configurator.Setting{Mode: eval.Sealed, SpecOnly: true}).Render(); r.KeepsSecrets {
					return op
				}
			}
		}
	}
	return nil
}

// pythonReasons leaves out the mistakes that may only follow from what is missing.
func pythonReasons(err error) diag.List {
	reasons := slices.DeleteFunc(slices.Clone(diag.From(err)), func(d diag.Diagnostic) bool { return !strings.Contains(d.Summary, "Python") })
	if use, ok := errors.AsType[*eval.PythonError](err); ok && len(reasons) == 0 {
		return diag.From(use)
	}
	return reasons.Sorted()
}

// unfurl returns the command, and tells c's masker of the ensemble's secrets.
func (e *Ensemble) unfurl(c RunConfig) (unfurlcli.Command, error) {
	config := e.workspace.config
	if _, err := proc.LookPath(unfurlcli.Program, config.Environ); err != nil {
		missing := diag.Errorf(diag.Pos{File: e.Path()}, "the ensemble needs Python, so the unfurl command must run it, and that is not on the PATH").
			WithHint("install Unfurl; tutti installs nothing")
		return unfurlcli.Command{}, append(diag.List{missing}, e.python...)
	}
	newSecretKeeper(c.Masker, c.OnSecret).addAllOf(e, e.resting)
	return unfurlcli.Command{
		Dir: config.Dir, Ensemble: e.Path(), Environment: e.options.Environment, Vars: e.options.Vars,
		Environ: config.Environ, Log: c.Log, Masker: c.Masker, Verbosity: c.Verbosity,
	}, nil
}

func (e *Ensemble) planWithUnfurl(ctx context.Context, o plan.Options, c Context) (*plan.Plan, error) {
	command, err := e.unfurl(RunConfig{Masker: &Masker{}})
	if err != nil {
		return nil, err
	}
	files := e.filesDigest()
	p, err := command.Plan(ctx, o)
	if err := errors.Join(err, e.ignoreByProducts()); err != nil {
		return nil, err
	}
	p.Environment, p.SpecDigest, p.Python, p.Notes = e.Environment(), e.SpecDigest(), e.python, e.Notes()
	p.Interrupted = e.CutOff()
	for _, id := range p.Interrupted {
		p.Notes.Add(diag.Warnf(diag.Pos{File: e.Path()}, "%s was interrupted, and may have run tasks that it did not record", id))
	}
	for n, task := range p.Tasks {
		p.Tasks[n].Fingerprint = fmt.Sprintf("%x", sha256.Sum256([]byte(files+" "+task.String())))
	}
	if c.Previous != nil {
		p.Edits = handEdits(c.Previous.state, e.state)
	}
	p.Digest = p.ComputeDigest()
	return p, nil
}

// filesDigest stands in for fingerprints, which need templates. It covers the
// spec, the files that are known to be read, and every Python file.
func (e *Ensemble) filesDigest() string {
	sum := sha256.New()
	fmt.Fprintln(sum, e.SpecDigest())
	files := os.DirFS(e.workspace.config.Dir) // not the manifest's, which would count them all as read
	inputs := e.Inputs()
	// What is missing or unreadable counts by its absence.
	_ = fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		isRead := func(input string) bool {
			return input == name || strings.HasSuffix(input, "/") && strings.HasPrefix(name, input)
		}
		switch {
		case err != nil || name == ".":
		case e.isNoSource(name) && entry.IsDir():
			return fs.SkipDir
		case entry.Type().IsRegular() && !e.isNoSource(name) && (path.Ext(name) == ".py" || slices.ContainsFunc(inputs, isRead)):
			data, _ := fs.ReadFile(files, name)
			fmt.Fprintf(sum, "%q %x\n", name, sha256.Sum256(data))
		}
		return nil
	})
	return hex.EncodeToString(sum.Sum(nil))
}

// isNoSource reports whether a file is hidden, private, or holds the ensemble's state.
func (e *Ensemble) isNoSource(name string) bool {
	base := path.Base(name)
	return strings.HasPrefix(base, ".") || slices.Contains([]string{"secrets", "local", "tosca_repositories"}, base) ||
		name == e.Path() || path.Dir(name) == e.manifest.Dir && state.IsOutput(base)
}
