package state

import (
	"io/fs"

	"github.com/tutti-ops/tutti/yamldoc"
)

// Forget returns the files that change when an ensemble's own file and log are to
// record no job. The lock stays.
func Forget(files fs.FS, ensemble string) ([]File, error) {
	f, err := openEnsemble(files, ensemble, "")
	if err != nil {
		return nil, err
	}
	var edits []yamldoc.Edit
	for _, section := range [][]string{{"spec", "discovered"}, {keyStatus}, {keyLastJob}, {keyChanges}} {
		if !f.doc.Root.Get(section...).IsNull() {
			edits = append(edits, yamldoc.Edit{Path: section, Remove: true})
		}
	}
	spliced, err := f.splice(edits)
	return append([]File{{Path: f.LogPath(ensemble), Remove: true}}, spliced...), err
}
