package yamldoc

import (
	"bytes"
	"slices"

	"github.com/tutti-ops/tutti/diag"
	"github.com/tutti-ops/tutti/value"
)

// Edit sets or removes one entry of a map.
type Edit struct {
	// Path is the keys that lead to the entry from the root. Maps on the way
	// are made if they are missing, and a new key goes last in its map.
	Path []string
	// Value is the new value. A secret in it that has no ciphertext is
	// redacted: see [Encrypt].
	Value  value.Value
	Remove bool
}

// Splice is [Document.Splice] for a file that has not been parsed.
func Splice(file string, data []byte, edits ...Edit) ([]byte, error) {
	doc, err := ParseDocument(file, data, nil)
	if err != nil {
		return nil, err
	}
	return doc.Splice(edits...)
}

// Splice returns the text of the document with the edits made. Only entries
// whose value changes are written again: all other bytes stay, as do the
// file's encoding, line endings and indentation, and its lack of a last line
// break. The result is parsed, and is returned only if it holds exactly the
// intended data. The document itself does not change.
func (d *Document) Splice(edits ...Edit) ([]byte, error) {
	want := d.Root
	for _, edit := range edits {
		edit.Value, _ = Encrypt(edit.Value, value.Null, nil) // cannot fail without keys
		want = edited(want, edit.Path, edit)
	}
	if same(d.Root, want, true) {
		return d.source, nil
	}
	text, err := d.editable()
	if err != nil {
		return nil, err
	}
	// The first layout nearly always holds. The others are for anchors within
	// what changes, and for literal scalars at the very end of the file.
	for _, layout := range []layout{{descend: true}, {descend: true, cautious: true}, {}, {cautious: true}} {
		result := text.encode(patch(text, layout, d.Root, want))
		if got, err := Parse(d.File, result, nil); err == nil && Same(got, want) {
			return result, nil
		}
	}
	return nil, diag.Errorf(diag.Pos{File: d.File}, "the file cannot be updated without changing the meaning of another part of it").
		WithHint("an alias may name an anchor in a section that is being rewritten; replace the alias by its value")
}

// Spliceable returns why [Document.Splice] can make no edit at all, or nil.
func (d *Document) Spliceable() error {
	_, err := d.editable()
	return err
}

func (d *Document) editable() (*text, error) {
	text, err := newText(d.File, d.source)
	if err != nil {
		return nil, err
	}
	if d.Root.IsNull() {
		return text, nil
	}
	if d.Root.Kind() != value.KindMap {
		return nil, diag.Errorf(d.Root.Pos(), "the file cannot be updated: it holds a %s, not a map", d.Root.Kind())
	}
	if bytes.HasPrefix(text.from(d.Root.Pos()), []byte("{")) || len(text.ownEntries(d.Root)) == 0 {
		return nil, diag.Errorf(d.Root.Pos(), "the file cannot be updated: it is JSON, or a YAML map in braces").
			WithHint("write its top-level keys in block style, each at the start of a line; their values may stay as they are")
	}
	return text, nil
}

func edited(v value.Value, path []string, edit Edit) value.Value {
	if len(path) == 0 {
		return edit.Value
	}
	child, present := v.Map().Get(path[0])
	if edit.Remove && !present {
		return v
	}
	m := v.Map().Clone()
	if edit.Remove && len(path) == 1 {
		m.Delete(path[0])
	} else {
		m.Set(path[0], edited(child, path[1:], edit))
	}
	return m.Value()
}

type layout struct {
	// descend keeps the text of what is unchanged within a changed entry.
	descend bool
	// cautious writes no literal scalar, and leaves the last entry last.
	cautious bool
}

// patcher writes a new value, reusing the lines of the old where it can.
type patcher struct {
	layout
	text *text
	out  []byte
}

func patch(t *text, layout layout, old, want value.Value) []byte {
	p := patcher{layout: layout, text: t, out: make([]byte, 0, t.size)}
	own := t.ownEntries(old)
	t.indent = indentOf(old)
	end := t.documentEnd(own)
	entries := want.Map().Entries()
	if layout.cautious && len(own) > 0 {
		entries = movedLast(entries, own[len(own)-1].Name())
	}
	p.entries(old.Map(), own, entries, 0, end)
	p.copy(end, len(t.lines))
	return p.out
}

func movedLast(entries []value.Entry, name string) []value.Entry {
	i := slices.IndexFunc(entries, func(e value.Entry) bool { return e.Name() == name })
	if i < 0 {
		return entries
	}
	return slices.Concat(entries[:i], entries[i+1:], entries[i:i+1])
}

// indentOf returns how far the first nested block map is indented.
func indentOf(root value.Value) int {
	for _, e := range root.Map().Entries() {
		if step := e.Value.Pos().Column - e.Key.Pos().Column; isBlockMap(e) && step > 0 {
			return step
		}
	}
	return defaultIndent
}

// isBlockMap reports whether the value of e is a map that starts with its first
// key, on a later line: not in braces, nor an alias, nor with an anchor.
func isBlockMap(e value.Entry) bool {
	entries := e.Value.Map().Entries()
	return len(entries) > 0 && entries[0].Key.Pos() == e.Value.Pos() && e.Value.Pos().Line > e.Key.Pos().Line
}

// span is the lines of an entry: comments from lead, then its own from start
// to end.
type span struct {
	value.Entry
	lead, start, end int
}

// entries writes want in place of the lines from start to end, which hold the
// entries own of the map old.
func (p *patcher) entries(old *value.Map, own, want []value.Entry, start, end int) {
	if len(own) == 0 {
		p.copy(start, end)
		for _, e := range want {
			p.fresh(e, 0)
		}
		return
	}
	column := own[0].Key.Pos().Column - 1
	spans := p.text.spans(own, column, end)
	p.copy(start, spans[0].start)
	tail := spans[len(spans)-1].end
	leads := leadsByName(spans, want)
	for _, e := range want {
		group, present := leads[e.Name()]
		if !present {
			if inherited, ok := old.Get(e.Name()); !ok || !same(inherited, e.Value, true) {
				p.fresh(e, column)
			}
			continue
		}
		for _, s := range group {
			p.copy(s.lead, s.start)
		}
		s := group[len(group)-1]
		p.entry(s, e, column)
		if s.end == tail {
			p.copy(tail, end)
			tail = end
		}
	}
	p.copy(tail, end)
}

// leadsByName gives each entry that stays its span, after those of the removed
// entries just before it, whose comments it inherits.
func leadsByName(spans []span, want []value.Entry) map[string][]span {
	stays := make(map[string]bool, len(want))
	for _, e := range want {
		stays[e.Name()] = true
	}
	groups := make(map[string][]span, len(spans))
	from := 0
	for i, s := range spans {
		if stays[s.Name()] {
			groups[s.Name()], from = spans[from:i+1], i+1
		}
	}
	return groups
}

func (p *patcher) entry(old span, want value.Entry, column int) {
	if same(old.Value, want.Value, true) {
		p.copy(old.start, old.end)
		return
	}
	if p.descend && isBlockMap(old.Entry) && want.Value.Kind() == value.KindMap && isBlock(want.Value) {
		if own := p.text.ownEntries(old.Value); len(own) == old.Value.Map().Len() && lineOf(own[len(own)-1]) < old.end {
			p.entries(old.Value.Map(), own, want.Value.Map().Entries(), old.start, old.end)
			return
		}
	}
	p.fresh(want, column)
}

func (p *patcher) copy(start, end int) {
	for _, line := range p.text.lines[start:end] {
		p.out = append(p.out, line...)
	}
}

func (p *patcher) fresh(entry value.Entry, column int) {
	e := emitter{out: p.out, indent: p.text.indent, oneLine: p.cautious}
	e.pad(column)
	e.entry(entry, column)
	if p.text.newline != "\n" {
		e.out = append(p.out, bytes.ReplaceAll(e.out[len(p.out):], []byte("\n"), []byte(p.text.newline))...)
	}
	p.out = e.out
}
