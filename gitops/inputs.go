package gitops

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/tutti-ops/tutti/internal/git"
	"github.com/tutti-ops/tutti/state"
	"github.com/tutti-ops/tutti/value"
	"github.com/tutti-ops/tutti/yamldoc"
)

// This file tells whether an ensemble's inputs differ between two trees, with
// or without the state that jobs write among them.

func digestOf(parts ...string) string {
	hash := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(hash, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// maxLinks bounds a chain of symbolic links.
const maxLinks = 40

// objectID identifies what reading a path gives; "" if there is nothing.
func objectID(files *git.Tree, name string) string {
	for range maxLinks {
		target, err := files.ReadLink(name)
		if err != nil {
			break
		}
		name = path.Join(path.Dir(name), target)
	}
	info, err := files.Stat(name)
	if err != nil {
		return ""
	}
	id, _ := files.ObjectID(name)
	return info.Mode().String() + id
}

// objectsDigest changes whenever any of the inputs does.
func objectsDigest(files *git.Tree, inputs []string) string {
	parts := make([]string, 0, 2*len(inputs))
	for _, input := range inputs {
		parts = append(parts, input, objectID(files, path.Clean(input)))
	}
	return digestOf(parts...)
}

// layout knows where a repository's ensembles, and so its state, lie.
type layout struct {
	mirror  *Mirror
	entries []entry
}

func (l layout) find(file string) (entry, bool) {
	i := slices.IndexFunc(l.entries, func(e entry) bool { return e.Path == file })
	if i < 0 {
		return entry{}, false
	}
	return l.entries[i], true
}

// specDigest changes when the inputs do, other than by a job of any ensemble.
func (l layout) specDigest(files *git.Tree, inputs []string) string {
	parts := make([]string, 0, 2*len(inputs))
	for _, input := range inputs {
		parts = append(parts, input, l.specID(files, path.Clean(input)))
	}
	return digestOf(parts...)
}

// inputsDigest changes when the inputs do, other than by the ensemble's own job.
func (l layout) inputsDigest(files *git.Tree, s *survey) string {
	parts := []string{l.specDigest(files, s.inputs)}
	for _, external := range s.externals {
		parts = append(parts, l.mirror.ensembleFile(files, external).state)
	}
	return digestOf(parts...)
}

func (l layout) specID(files *git.Tree, name string) string {
	if _, ok := l.find(name); ok {
		return l.mirror.ensembleFile(files, name).spec
	}
	var logs []string
	holdsState := false
	for _, e := range l.entries {
		holdsState = holdsState || name == "." || strings.HasPrefix(e.Path, name+"/")
		if path.Dir(e.Path) == name {
			logs = append(logs, l.mirror.ensembleFile(files, e.Path).jobsLog)
		}
	}
	if !holdsState {
		return objectID(files, name)
	}
	children, _ := fs.ReadDir(files, name)
	var parts []string
	for _, child := range children {
		if len(logs) == 0 || !state.IsOutput(child.Name()) && !slices.Contains(logs, child.Name()) {
			parts = append(parts, child.Name(), l.specID(files, path.Join(name, child.Name())))
		}
	}
	return digestOf(parts...)
}

// ensembleFile is an ensemble's file, split into what people write and what jobs do.
type ensembleFile struct {
	spec, state string // digests
	lastJob     string
	jobsLog     string
	// live are the instances that its status says exist.
	live []string
}

var stateKeys = []string{"status", "lock", "lastJob", "jobsLog", "changes"}

func (m *Mirror) ensembleFile(files *git.Tree, name string) ensembleFile {
	id := objectID(files, name)
	if file, ok := m.files.get(id); ok {
		return file
	}
	data, err := files.ReadFile(name)
	file := splitEnsembleFile(name, data)
	if err == nil {
		m.files.put(id, file)
	}
	return file
}

func splitEnsembleFile(name string, data []byte) ensembleFile {
	root, err := yamldoc.Parse(name, data, nil)
	if err != nil || root.Kind() != value.KindMap {
		return ensembleFile{spec: digestOf(string(data)), jobsLog: state.DefaultJobsLog}
	}
	written, recorded := sha256.New(), sha256.New()
	for key, v := range root.Map().All() {
		switch {
		case slices.Contains(stateKeys, key):
			hashValue(recorded, key, v)
		case key == "spec" && v.Map().Has("discovered"): // jobs write the templates of instances that they add
			hashValue(recorded, key, v.Get("discovered"))
			rest := v.Map().Clone()
			if rest.Delete("discovered"); rest.Len() > 0 {
				hashValue(written, key, rest.Value())
			}
		default:
			hashValue(written, key, v)
		}
	}
	lastJob, _ := root.Get("lastJob", "changeId").AsString()
	jobsLog, _ := root.Get("jobsLog").AsString()
	file := ensembleFile{
		spec: hex.EncodeToString(written.Sum(nil)), state: hex.EncodeToString(recorded.Sum(nil)),
		lastJob: lastJob, jobsLog: cmp.Or(jobsLog, state.DefaultJobsLog),
	}
	if s, err := state.Read(root); err == nil {
		for node := range s.Status.Nodes() {
			if node.Local != "" && node.Local != state.Absent && (node.Local != state.Pending || node.Created.Truthy()) {
				file.live = append(file.live, node.Name)
			}
		}
	}
	return file
}

// hashValue writes all of a value, a secret by its ciphertext.
func hashValue(w io.Writer, key string, v value.Value) {
	fmt.Fprintf(w, "%q %d(", key, v.Kind())
	switch v.Kind() {
	case value.KindMap:
		for name, item := range v.Map().All() {
			hashValue(w, name, item)
		}
	case value.KindList:
		for _, item := range v.Items() {
			hashValue(w, "", item)
		}
	default:
		fmt.Fprintf(w, "%q", cmp.Or(v.Spelling().Text, v.Text()))
	}
	fmt.Fprint(w, ")")
}

// editedByHand reports whether the state changed without a job.
func (f ensembleFile) editedByHand(before ensembleFile) bool {
	return f.state != before.state && f.lastJob == before.lastJob
}
