package sealed

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tutti-ops/tutti/internal/git"
	"github.com/tutti-ops/tutti/state"
)

// prose matches the names of files that are written for people alone.
var prose = regexp.MustCompile(`(?i)\.(md|markdown|rst|adoc)$|^(readme|licen[cs]e|copying|notice|authors|changelog|contributing)(\.txt)?$`)

// IsProse reports whether a file is for people alone: by its name, and by being
// neither executable nor a link. One that is missing goes by its name.
func IsProse(files *git.Tree, name string) bool {
	info, err := files.Lstat(name)
	return prose.MatchString(path.Base(name)) && (err != nil || info.Mode().IsRegular() && info.Mode()&0o111 == 0)
}

// IsSecret reports whether a file lies in a folder of secrets.
func IsSecret(name string) bool {
	return slices.ContainsFunc(strings.Split(path.Dir(name), "/"), func(folder string) bool { return folder == "secrets" || folder == ".secrets" })
}

// Writers returns the ensembles whose jobs may write a file, other than their own.
func (l Layout) Writers(files *git.Tree, name string) []Entry {
	if IsSecret(name) {
		return l.Entries
	}
	var writers []Entry
	for _, e := range l.Entries {
		folder, _ := path.Split(e.Path)
		inside, ok := strings.CutPrefix(name, folder)
		first, _, _ := strings.Cut(inside, "/")
		if ok && (state.IsOutput(first) || first == "artifacts" || inside == l.Mirror.EnsembleFile(files, e.Path).jobsLog) {
			writers = append(writers, e)
		}
	}
	return writers
}
