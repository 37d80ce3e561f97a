package project

import (
	"bytes"
	"errors"
	"fmt"
	"hash/maphash"
	"io/fs"
	"path"
	"strconv"
	"strings"
	"sync"

	"github.com/tutti-ops/tutti/diag"
	"github.com/tutti-ops/tutti/eval"
	"github.com/tutti-ops/tutti/packages"
	"github.com/tutti-ops/tutti/value"
	"github.com/tutti-ops/tutti/vault"
	"github.com/tutti-ops/tutti/yamldoc"
)

// cacheBudget bounds, in bytes of source, what a workspace keeps parsed.
const cacheBudget = 32 << 20

// parsedFile is a YAML file with its vault values still closed, so that it
// serves every keyring.
type parsedFile struct {
	*yamldoc.Document
	source  []byte
	private bool // encrypted, or not committed
}

// documentCache holds parsed files by path and contents.
type documentCache struct {
	mu    sync.Mutex
	files map[string]parsedFile
	size  int
}

var contentSeed = maphash.MakeSeed()

func (c *documentCache) get(key string) (parsedFile, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	file, ok := c.files[key]
	return file, ok
}

func (c *documentCache) put(key string, file parsedFile) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.size += len(file.source); c.files == nil || c.size > cacheBudget {
		c.files, c.size = map[string]parsedFile{}, len(file.source)
	}
	c.files[key] = file
}

// parse reads a YAML file. One that is shared is kept for other ensembles.
func (f *Files) parse(name string, shared bool) (parsedFile, error) {
	s, err := f.locate("open", name, "")
	if err != nil {
		return parsedFile{}, err
	}
	cache, key := &f.workspace.documents, ""
	if tree, ok := s.fsys.(packages.Tree); ok && !s.private {
		if id, err := tree.ObjectID(s.rel); err == nil {
			key = name + " " + id
		}
	}
	if file, ok := cache.get(key); ok {
		return file, nil
	}
	data, err := f.readLimited(s, name)
	if err != nil {
		return parsedFile{}, err
	}
	if wait, _ := f.private(s.place); s.private || vault.IsEncrypted(data) {
		return f.parsePrivate(name, data, s.encrypted || s.private && wait.Kind == value.WaitSecret)
	}
	if key == "" {
		key = name + " " + strconv.FormatUint(maphash.Bytes(contentSeed, data), 16)
	}
	if file, ok := cache.get(key); ok {
		return file, nil
	}
	doc, err := yamldoc.ParseDocument(name, data, nil)
	file := parsedFile{Document: doc, source: data}
	if err == nil && shared {
		cache.put(key, file)
	}
	return file, err
}

func (f *Files) readLimited(s source, name string) ([]byte, error) {
	if info, err := fs.Stat(s.fsys, s.rel); err == nil && info.Size() > yamldoc.MaxFileSize {
		return nil, diag.Errorf(diag.Pos{File: name}, "the file is over the limit of %d MiB", yamldoc.MaxFileSize>>20)
	}
	data, err := f.read(s)
	return data, renamed(err, name)
}

func (f *Files) parsePrivate(name string, data []byte, secret bool) (_ parsedFile, err error) {
	if vault.IsEncrypted(data) {
		if f.workspace.config.Sealed {
			return parsedFile{}, &fs.PathError{Op: "open", Path: name, Err: ErrSealed}
		}
		if data, err = f.keys.Decrypt(data); err != nil {
			return parsedFile{}, fmt.Errorf("cannot decrypt %s: %w", name, err)
		}
		secret = true
	}
	doc, err := yamldoc.ParseDocument(name, data, nil)
	if err != nil && secret { // the parser's message may quote the file
		return parsedFile{}, diag.Errorf(diag.From(err)[0].Pos, "this secret file is not valid YAML")
	} else if err != nil {
		return parsedFile{}, err
	}
	if secret {
		doc.Rewrite(markSensitive)
	}
	return parsedFile{Document: doc, source: data, private: true}, nil
}

// markSensitive marks each scalar, and not the maps around them, which merge
// with those of other files. Merge directives and vault ids are no secret.
func markSensitive(v value.Value) value.Value {
	switch {
	case v.IsNull():
		return v
	case eval.IsExpression(v):
	case v.Kind() == value.KindList:
		items := make([]value.Value, len(v.Items()))
		for i, item := range v.Items() {
			items[i] = markSensitive(item)
		}
		return value.List(items...).PlacedAs(v)
	case v.Kind() == value.KindMap:
		marked := value.NewMap(v.Map().Len())
		for _, e := range v.Map().Entries() {
			if !isDirective(e.Name()) {
				e.Value = markSensitive(e.Value)
			}
			marked.SetKey(e.Key, e.Value)
		}
		return marked.Value().PlacedAs(v)
	}
	return asSecret(v)
}

// asSecret marks a value that is not evaluated yet. A sensitive string is never
// rendered, so a template gets its mark when it is.
func asSecret(raw value.Value) value.Value {
	if eval.IsConstant(raw) {
		return raw.AsSensitive()
	}
	call := value.NewMap(1).Set("sensitive", raw).Value().PlacedAs(raw)
	return value.NewMap(1).Set("eval", call).Value().PlacedAs(raw)
}

func isDirective(key string) bool {
	return key == strategyKey || strings.HasPrefix(key, "+include") || strings.HasPrefix(key, "+?include")
}

// pythonError is a file that only Unfurl's Python can read.
type pythonError struct {
	diagnostic diag.Diagnostic
	file       string
}

func (e *pythonError) Error() string { return e.diagnostic.Error() }

func (e *pythonError) Unwrap() []error {
	return []error{e.diagnostic, &eval.PythonError{Pos: e.diagnostic.Pos, Function: e.file}}
}

// parseNamed reads the file that an include or import at pos names. A Python
// file that holds only comments is an empty document.
func (f *Files) parseNamed(name string, pos diag.Pos) (parsedFile, error) {
	if path.Ext(name) != ".py" {
		file, err := f.parse(name, true)
		stem, isYAML := strings.CutSuffix(name, ".yaml")
		if !isYAML || !errors.Is(err, fs.ErrNotExist) || !f.isFile(stem+".py") {
			return file, err
		}
		name = stem + ".py" // Unfurl would generate the YAML from it
	}
	s, err := f.locate("open", name, "")
	if err != nil {
		return parsedFile{}, err
	}
	data, err := f.readLimited(s, name)
	if err != nil {
		return parsedFile{}, err
	}
	for i, line := range bytes.Split(bytes.TrimPrefix(data, []byte("\ufeff")), []byte("\n")) {
		if line = bytes.TrimSpace(line); len(line) > 0 && line[0] != '#' && !f.skipPython {
			return parsedFile{}, &pythonError{diag.Errorf(pos, "%s needs Python: it has code on line %d", name, i+1), name}
		}
	}
	doc, err := yamldoc.ParseDocument(name, nil, nil)
	return parsedFile{Document: doc}, err
}
