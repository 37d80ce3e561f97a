package engine

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/tutti-ops/tutti/plan"
)

// editedFiles lists the files of the record, such as Terraform's state, that
// differ from the previous ensemble's. It shows their digests, not their text.
func (e *Ensemble) editedFiles(previous *Ensemble) []plan.Edit {
	before, after := previous.recordFiles(), e.recordFiles()
	names := maps.Clone(before)
	maps.Copy(names, after)
	var edits []plan.Edit
	for _, name := range slices.Sorted(maps.Keys(names)) {
		if old, now := before[name], after[name]; old == nil || now == nil || *old != *now {
			edits = append(edits, plan.Edit{Diff: plan.Diff{Name: name, Old: old, New: now}})
		}
	}
	return edits
}

// recordFiles returns the digests of the log and of the kept files, by their
// paths from the ensemble's folder.
func (e *Ensemble) recordFiles() map[string]*string {
	files, digests := e.workspace.files.FS(), map[string]*string{}
	for _, place := range []string{e.state.JobsLog, "active/artifacts", "active/.secrets"} {
		_ = fs.WalkDir(files, path.Join(e.manifest.Dir, place), func(name string, _ fs.DirEntry, _ error) error {
			if data, err := fs.ReadFile(files, name); err == nil {
				digests[strings.TrimPrefix(name, e.manifest.Dir+"/")] = new(fmt.Sprintf("a file with the digest %.6x", sha256.Sum256(data)))
			}
			return nil
		})
	}
	return digests
}
