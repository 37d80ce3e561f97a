package value

import (
	"iter"
	"slices"
)

// indexFrom is the size from which a map keeps an index; smaller ones, which
// are nearly all, are searched.
const indexFrom = 12

// Entry is one key of a map and its value. The key is a scalar, most often a
// string, and has a position of its own.
type Entry struct {
	Key, Value Value
}

// Name returns the key as text, by which the entry is found.
func (e Entry) Name() string {
	if name, ok := e.Key.data.(string); ok {
		return name
	}
	return e.Key.Text()
}

// Map is a map that keeps its keys in order. A nil *Map reads as empty.
type Map struct {
	entries []Entry
	index   map[string]int
}

// NewMap returns an empty map with room for size entries.
func NewMap(size int) *Map { return &Map{entries: make([]Entry, 0, size)} }

// Value returns m as a value. The map must not change afterwards.
func (m *Map) Value() Value {
	if m == nil {
		m = &Map{}
	}
	return Value{data: m}
}

// Len returns the number of entries.
func (m *Map) Len() int { return len(m.Entries()) }

// Entries returns the entries in order. The caller must not change them.
func (m *Map) Entries() []Entry {
	if m == nil {
		return nil
	}
	return m.entries
}

// All yields each name and value in order.
func (m *Map) All() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		for _, e := range m.Entries() {
			if !yield(e.Name(), e.Value) {
				return
			}
		}
	}
}

// Keys returns the names in order.
func (m *Map) Keys() []string {
	keys := make([]string, m.Len())
	for i, e := range m.Entries() {
		keys[i] = e.Name()
	}
	return keys
}

// Entry returns the entry of that name.
func (m *Map) Entry(name string) (Entry, bool) {
	if i := m.find(name); i >= 0 {
		return m.entries[i], true
	}
	return Entry{}, false
}

// Get returns the value of that name.
func (m *Map) Get(name string) (Value, bool) {
	if i := m.find(name); i >= 0 {
		return m.entries[i].Value, true
	}
	return Null, false
}

// Has reports whether there is an entry of that name.
func (m *Map) Has(name string) bool { return m.find(name) >= 0 }

// Set adds an entry at the end, or replaces the value of one that is there.
// It returns m, so that calls can be chained.
func (m *Map) Set(name string, v Value) *Map { return m.SetKey(String(name), v) }

// SetKey is [Map.Set] for a key that has a position or is not a string.
func (m *Map) SetKey(key, v Value) *Map {
	name := key.Text()
	if i := m.find(name); i >= 0 {
		m.entries[i].Value = v
		return m
	}
	m.entries = append(m.entries, Entry{key, v})
	if m.index != nil {
		m.index[name] = len(m.entries) - 1
	} else {
		m.reindex()
	}
	return m
}

// Delete removes the entry of that name, if there is one.
func (m *Map) Delete(name string) {
	if i := m.find(name); i >= 0 {
		m.entries = slices.Delete(m.entries, i, i+1)
		m.reindex()
	}
}

// Clone returns a shallow copy that may be changed.
func (m *Map) Clone() *Map {
	clone := &Map{entries: slices.Clone(m.Entries())}
	clone.reindex()
	return clone
}

func (m *Map) find(name string) int {
	if m == nil {
		return -1
	}
	if m.index != nil {
		if i, ok := m.index[name]; ok {
			return i
		}
		return -1
	}
	for i := range m.entries {
		key := &m.entries[i].Key
		if text, isString := key.data.(string); isString && text == name || !isString && key.Text() == name {
			return i
		}
	}
	return -1
}

func (m *Map) reindex() {
	m.index = nil
	if len(m.entries) < indexFrom {
		return
	}
	m.index = make(map[string]int, cap(m.entries))
	for i, e := range m.entries {
		m.index[e.Name()] = i
	}
}
