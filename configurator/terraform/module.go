package terraform

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tutti-ops/tutti/configurator"
	"github.com/tutti-ops/tutti/configurator/internal/leaf"
	"github.com/tutti-ops/tutti/diag"
	"github.com/tutti-ops/tutti/value"
	"github.com/tutti-ops/tutti/yamldoc"
)

// The files that are generated. Each may have ".json" after it.
const (
	mainFile      = "main.tmp.tf"
	variablesFile = "vars.auto.tfvars"
)

// module is a root module that is written inline, or a folder that one calls.
type module struct {
	inline value.Value // HCL, or a map for its JSON form
	folder string      // a name in the repository, or an absolute path
	// local are the folders of the repository's modules that it uses.
	local     []string
	variables value.Value // a map, or the text of a .tfvars file
	outputs   []string    // those of folder that the root passes on
}

func readModule(t *configurator.Task) (*module, error) {
	main, err := t.Input("main")
	if err != nil {
		return nil, err
	}
	m := &module{}
	if m.variables, err = readVariables(t); err != nil {
		return nil, err
	}
	main = main.Plain()
	text, isText := main.AsString()
	switch {
	case !main.Truthy():
		if err := m.useFolder(t, t.Target.Name); err != nil {
			return nil, diag.Errorf(t.Pos(), `there is no input "main", and no module in a folder %q`, t.Target.Name).
				WithHint(`give "main" as HCL, as a map or as the path of a folder`)
		}
		return m, nil
	case main.Kind() == value.KindMap || isText && (strings.ContainsAny(text, "\n{") || !main.Marks().IsZero()):
		m.inline = main
		if !isText {
			text = string(main.JSON())
		}
		return m, m.coverCalled(t, t.Target.Topology().WorkDir(t.Target), text)
	case isText:
		return m, m.useFolder(t, text)
	}
	return nil, diag.Errorf(t.RawInput("main").Pos(), `input "main" must be HCL, a map or the path of a folder, not a %s`, main.Kind())
}

// readVariables merges the arguments, the properties marked tfvar, and the
// input tfvars. The text of a .tfvars file stands alone.
func readVariables(t *configurator.Task) (value.Value, error) {
	given, err := t.Input("tfvars")
	if given = given.Plain(); err != nil || given.Kind() == value.KindString {
		return given, err
	}
	if !given.IsNull() && given.Kind() != value.KindMap {
		return value.Null, diag.Errorf(t.RawInput("tfvars").Pos(), `input "tfvars" must be a map or a string, not a %s`, given.Kind())
	}
	arguments, err := t.Input("arguments")
	if err != nil {
		return value.Null, err
	}
	marked, err := t.Marked("tfvar")
	variables := value.NewMap(0)
	for _, source := range []value.Value{arguments.Plain(), marked.Value().Plain(), given} {
		for _, name := range source.Map().Keys() {
			variables.Set(name, source.Get(name))
		}
	}
	return variables.Value(), err
}

func (m *module) useFolder(t *configurator.Task, written string) (err error) {
	if m.folder, err = t.Locate("main", written); err != nil {
		return err
	}
	m.outputs = wantedOutputs(t)
	if path.IsAbs(m.folder) {
		return nil
	}
	if !isFolder(t, m.folder) {
		return diag.Errorf(t.RawInput("main").Pos(), `input "main" names the file %q, and a module is a folder`, written)
	}
	return m.cover(t, m.folder)
}

func isFolder(t *configurator.Task, name string) bool {
	info, err := fs.Stat(t.Files(), name)
	return err == nil && info.IsDir()
}

func wantedOutputs(t *configurator.Task) []string {
	var names []string
	for _, output := range t.Definition.Outputs {
		names = append(names, output.Name)
	}
	names = append(names, t.OutputAttributes()...)
	slices.Sort(names)
	return slices.Compact(names)
}

// cover makes the digest cover a module's folder, and those that it calls.
func (m *module) cover(t *configurator.Task, folder string) error {
	if slices.Contains(m.local, folder) {
		return nil
	}
	m.local = append(m.local, folder)
	entries, err := fs.ReadDir(t.Files(), folder)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if ext := path.Ext(strings.TrimSuffix(entry.Name(), ".json")); entry.IsDir() || ext != ".tf" && ext != ".tofu" {
			continue
		}
		source, err := fs.ReadFile(t.Files(), path.Join(folder, entry.Name()))
		if err == nil {
			err = m.coverCalled(t, folder, string(source))
		}
		if err != nil {
			return err
		}
	}
	return t.Cover(folder)
}

// localSource matches the source of a module on disk, in HCL or in JSON.
var localSource = regexp.MustCompile(`\bsource"?\s*[=:]\s*"(\.{0,2}/[^"]*)"`)

func (m *module) coverCalled(t *configurator.Task, dir, source string) error {
	for _, match := range localSource.FindAllStringSubmatch(source, -1) {
		if name, ok := t.NameOf(dir, match[1]); ok && isFolder(t, name) {
			if err := m.cover(t, name); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m *module) holdsSecret() bool {
	return m.inline.DeepMarks().Secret() || m.variables.DeepMarks().Secret()
}

// text returns the module and its variables for people.
func (m *module) text() value.Value {
	shown := func(v value.Value) string {
		if v.Kind() == value.KindMap {
			return string(yamldoc.EmitRevealed(v.Redact()))
		}
		return strings.TrimRight(v.String(), "\n") + "\n"
	}
	text := "# module " + m.folder + "\n"
	if m.folder == "" {
		text = shown(m.inline)
	}
	if m.variables.Truthy() {
		text += "# variables:\n" + shown(m.variables)
	}
	return value.String(text)
}

// files returns the files of the root module, for the folder dir.
func (m *module) files(ctx context.Context, t *configurator.Task, dir string) (map[string][]byte, error) {
	files := map[string][]byte{}
	add := func(name string, v value.Value) {
		if text, ok := v.AsString(); ok {
			files[name] = []byte(text + "\n")
		} else {
			files[name+".json"] = v.JSON()
		}
	}
	if m.folder == "" {
		add(mainFile, m.inline)
		add(variablesFile, m.variables)
		return files, nil
	}
	folder, err := m.onDisk(ctx, t)
	if err != nil {
		return nil, err
	}
	// Terraform would copy a module with an absolute path, away from its siblings.
	source, err := relativePath(dir, folder)
	add(mainFile, m.caller(source))
	return files, err
}

func relativePath(from, to string) (string, error) {
	from, err := filepath.EvalSymlinks(from)
	if err != nil {
		return "", err
	}
	if to, err = filepath.EvalSymlinks(to); err != nil {
		return "", err
	}
	relative, err := filepath.Rel(from, to)
	return filepath.ToSlash(relative), err
}

// onDisk returns the path of the folder, with the modules that it calls in
// their places around it.
func (m *module) onDisk(ctx context.Context, t *configurator.Task) (string, error) {
	if path.IsAbs(m.folder) {
		return m.folder, nil
	}
	top, below := m.folder, ""
	for _, other := range m.local {
		for top != "." && !strings.HasPrefix(other+"/", top+"/") {
			top, below = path.Dir(top), path.Join(path.Base(top), below)
		}
	}
	dir, err := t.OnDisk(ctx, top)
	return filepath.Join(dir, filepath.FromSlash(below)), err
}

// caller returns a root module that calls the folder. Its name for it is
// Unfurl's, since the state has it. Every output is sensitive, as Terraform
// refuses to pass a sensitive one on otherwise.
func (m *module) caller(source string) value.Value {
	if assignments, ok := m.variables.AsString(); ok {
		var text strings.Builder
		fmt.Fprintf(&text, "module \"main\" {\nsource = %q\n%s\n}\n", source, assignments)
		for _, name := range m.outputs {
			fmt.Fprintf(&text, "output %q {\nvalue = module.main.%s\nsensitive = true\n}\n", name, name)
		}
		return value.String(text.String())
	}
	call := literalSecrets(m.variables).Map().Clone().Set("source", value.String(source))
	root := value.NewMap(2).Set("module", value.NewMap(1).Set("main", call.Value()).Value())
	outputs := value.NewMap(len(m.outputs))
	for _, name := range m.outputs {
		outputs.Set(name, value.From(map[string]any{"value": "${module.main." + name + "}", "sensitive": true}))
	}
	if outputs.Len() > 0 {
		root.Set("output", outputs.Value())
	}
	return root.Value()
}

var templateEscaper = strings.NewReplacer("${", "$${", "%{", "%%{")

// literalSecrets keeps Terraform from reading a password as a template.
func literalSecrets(v value.Value) value.Value {
	return leaf.Replace(v, func(_ string, scalar value.Value) value.Value {
		if text, ok := scalar.AsString(); ok && scalar.IsSensitive() {
			return value.String(templateEscaper.Replace(text))
		}
		return scalar
	})
}
