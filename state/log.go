package state

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/tutti-ops/tutti/diag"
	"github.com/tutti-ops/tutti/value"
)

// Log is an index of jobs.tsv. Lines are parsed only when they are asked for.
type Log struct {
	last   map[operationKey]string
	jobs   map[ChangeID]string
	lastID ChangeID
}

type operationKey struct{ target, operation string }

// field is one "key=text" of a line.
type field struct{ key, text string }

// LogPath returns the path of the log of the ensemble whose file is ensemble.
func (s *State) LogPath(ensemble string) string { return path.Join(path.Dir(ensemble), s.JobsLog) }

// ReadLog indexes the log of the ensemble whose file is ensemble, and the
// records that s holds itself. A log that is missing reads as empty.
func (s *State) ReadLog(files fs.FS, ensemble string) (*Log, error) {
	data, err := readOptional(files, s.LogPath(ensemble))
	if err != nil {
		return nil, err
	}
	log, err := ParseLog(s.LogPath(ensemble), data)
	if err != nil {
		return nil, err
	}
	for _, t := range s.Changes {
		if t.ID.Valid() && t.Status != "" {
			log.add(strings.TrimSuffix(string(appendTaskLine(nil, t)), "\n"))
		}
	}
	return log, nil
}

// readOptional returns nil for a file that does not exist.
func readOptional(files fs.FS, name string) ([]byte, error) {
	data, err := fs.ReadFile(files, name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("reading %s: %w", name, err)
	}
	return data, nil
}

// ParseLog indexes the text of a log. Diagnostics name file.
func ParseLog(file string, data []byte) (*Log, error) {
	log := &Log{last: map[operationKey]string{}, jobs: map[ChangeID]string{}}
	text := strings.TrimPrefix(string(data), "\ufeff")
	number := 0
	for line := range strings.Lines(strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")) {
		number++
		line = strings.TrimSpace(line)
		switch {
		case line == "" || line[0] == '#':
		case lineID(line).Valid():
			log.add(line)
		case strings.HasPrefix(line, "<<<<<<<"):
			return nil, diag.Errorf(diag.Pos{File: file, Line: number}, "the log holds a merge conflict").
				WithHint("keep the lines of both sides, and delete the three marker lines")
		case log.Empty():
			return nil, diag.Errorf(diag.Pos{File: file, Line: number}, "this is not a log of jobs: the line does not start with a change id and a tab").
				WithHint("the log must be tab-separated UTF-8; restore it from git")
		} // any other line is the rest of a text in which Unfurl wrote a line break
	}
	return log, nil
}

func lineID(line string) ChangeID {
	id, _, _ := strings.Cut(line, "\t")
	return ChangeID(id)
}

func (l *Log) add(line string) {
	id := lineID(line)
	l.lastID = max(l.lastID, id)
	key := operationKey{fieldOf(line, "\ttarget="), fieldOf(line, "\toperation=")}
	if key.target == "" {
		l.jobs[id] = line
	} else if id >= lineID(l.last[key]) {
		l.last[key] = line
	}
}

func fieldOf(line, prefix string) string {
	_, rest, _ := strings.Cut(line, prefix)
	text, _, _ := strings.Cut(rest, "\t")
	return text
}

// Empty reports whether there is no record at all.
func (l *Log) Empty() bool { return l.lastID == "" }

// LastID returns the greatest id in the log, or "".
func (l *Log) LastID() ChangeID { return l.lastID }

// HasJob reports whether the job is in the log.
func (l *Log) HasJob(id ChangeID) bool { return l.jobs[id] != "" }

// Commits returns the commits that jobs started from, newest first, each once.
func (l *Log) Commits() []string {
	var commits []string
	seen := map[string]bool{"": true}
	for _, id := range slices.Backward(slices.Sorted(maps.Keys(l.jobs))) {
		if commit := fieldOf(l.jobs[id], "\tstartCommit="); !seen[commit] {
			commits, seen[commit] = append(commits, commit), true
		}
	}
	return commits
}

// Last returns what the log says of the latest task with that target and
// operation, failed or not, or nil if there was none.
func (l *Log) Last(target, operation string) *Task {
	line, ok := l.last[operationKey{oneLine.Replace(target), oneLine.Replace(operation)}]
	if !ok {
		return nil
	}
	t := &Task{ID: lineID(line), Target: target, Operation: operation}
	for term := range strings.SplitSeq(line, "\t") {
		switch key, text, _ := strings.Cut(term, "="); key {
		case "previousId":
			t.PreviousID = ChangeID(text)
		case "status":
			t.Status = Status(text)
		case "changed":
			t.Changed = text == "True"
		case "summary":
			t.Summary = text
		default:
			t.setDigest(key, text)
		}
	}
	return t
}

// oneLine keeps a text in its field. The format has no escapes, so these stay
// as they are when read.
var oneLine = strings.NewReplacer("\t", `\t`, "\n", `\n`, "\r", `\r`)

func appendLine(log []byte, id ChangeID, fields []field) []byte {
	log = append(log, id...)
	for _, f := range fields {
		log = append(append(log, '\t'), strings.ToValidUTF8(oneLine.Replace(f.key+"="+f.text), "\ufffd")...)
	}
	return append(log, '\n')
}

// appendJobLine always writes startCommit, by which Unfurl tells a job's line.
func appendJobLine(log []byte, j *Job, changelog string) []byte {
	var fields []field
	if j.PreviousID != "" {
		fields = append(fields, field{"previousId", string(j.PreviousID)})
	}
	return appendLine(log, j.ID, append(fields,
		field{"status", string(cmp.Or(j.Status, OK))},
		field{"startTime", formatTime(j.StartTime)},
		field{"specDigest", j.SpecDigest},
		field{"startCommit", j.StartCommit},
		field{"summary", j.Summary},
		field{"changelog", changelog},
	))
}

func appendTaskLine(log []byte, t *Task) []byte {
	return appendLine(log, t.ID, slices.Concat([]field{
		{"previousId", string(t.PreviousID)},
		{"status", string(t.Status)},
		{"target", t.Target},
		{"operation", t.Operation},
		{"changed", value.Bool(t.Changed).Text()},
	}, t.digests(), []field{{"summary", t.Summary}}))
}

// extendLog returns log with lines added, in the line ending that it has.
func extendLog(log, lines []byte) []byte {
	if len(log) > 0 && !bytes.HasSuffix(log, []byte("\n")) {
		lines = slices.Concat([]byte("\n"), lines)
	}
	if first, _, _ := bytes.Cut(log, []byte("\n")); bytes.HasSuffix(first, []byte("\r")) {
		lines = bytes.ReplaceAll(lines, []byte("\n"), []byte("\r\n"))
	}
	return slices.Concat(log, lines)
}

// linesNotIn returns the lines of log that other lacks.
func linesNotIn(log, other []byte) []byte {
	if bytes.HasPrefix(log, other) && bytes.HasSuffix(other, []byte("\n")) {
		log, other = log[len(other):], nil
	}
	known := map[string]bool{"": true}
	for line := range strings.Lines(string(other)) {
		known[strings.TrimRight(line, "\r\n")] = true
	}
	var added []byte
	for line := range strings.Lines(string(log)) {
		if line = strings.TrimRight(line, "\r\n"); !known[line] {
			added = append(append(added, line...), '\n')
		}
	}
	return added
}
