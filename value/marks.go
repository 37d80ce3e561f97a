package value

import (
	"slices"
	"strings"
)

// Marks spread from a value to everything that is computed from it.
type Marks struct {
	// Sensitive means that the value holds secret material. It is never shown,
	// and is stored only encrypted.
	Sensitive bool
	// Waits makes the value unknown, and says what it waits for. An unknown
	// value is a string that stands in for it, such as "tcp://(env HOST)":
	// it may be shown, unless it is also sensitive, but decides nothing.
	Waits []Wait
}

// WaitKind is the sort of thing that an unknown value waits for.
type WaitKind string

// The things that a plan may not know.
const (
	WaitSecret    WaitKind = "secret"    // a secret that is not loaded; sensitive once known
	WaitEnv       WaitKind = "env"       // an environment variable
	WaitLocal     WaitKind = "local"     // a setting or file that is not committed
	WaitAttribute WaitKind = "attribute" // an attribute that an earlier task may set
	WaitJob       WaitKind = "job"       // a clock, a random number or a subprocess
)

// Wait is one reason why a value is unknown.
type Wait struct {
	Kind WaitKind `json:"kind"`
	// Name is the secret, variable, local or function, or for an attribute
	// the event that settles it, such as "db is configured".
	Name string `json:"name"`
}

// String returns the text that stands in for the value.
func (w Wait) String() string {
	switch w.Kind {
	case WaitAttribute:
		return "(known after " + w.Name + ")"
	case WaitJob:
		return "(" + w.Name + ", known in the job)"
	default:
		return "(" + string(w.Kind) + " " + w.Name + ")"
	}
}

// Unknown returns a value that waits for each of waits.
func Unknown(waits ...Wait) Value { return UnknownBy(Marks{Waits: waits}) }

// UnknownBy returns what stands for a result that is computed from values with
// these marks, of which at least one is unknown.
func UnknownBy(marks Marks) Value {
	marks = Marks{}.Union(marks)
	var text strings.Builder
	for _, w := range marks.Waits {
		text.WriteString(w.String())
	}
	return String(text.String()).WithMarks(marks)
}

// Unknown reports whether the marks make a value unknown.
func (m Marks) Unknown() bool { return len(m.Waits) > 0 }

// IsZero reports whether there is no mark.
func (m Marks) IsZero() bool { return !m.Sensitive && len(m.Waits) == 0 }

// Secret reports whether the value is sensitive, or will be once it is known.
func (m Marks) Secret() bool {
	return m.Sensitive || slices.ContainsFunc(m.Waits, func(w Wait) bool { return w.Kind == WaitSecret })
}

// Union returns the marks of both m and other.
func (m Marks) Union(other Marks) Marks {
	m.Sensitive = m.Sensitive || other.Sensitive
	if len(other.Waits) > 0 {
		m.Waits = appendMissing(slices.Clip(m.Waits), other.Waits)
	}
	return m
}

func appendMissing(waits, more []Wait) []Wait {
	const few = 16 // for which a search is quicker than a set
	if len(more) <= few {
		for _, w := range more {
			if !slices.Contains(waits, w) {
				waits = append(waits, w)
			}
		}
		return waits
	}
	present := make(map[Wait]bool, len(waits))
	for _, w := range waits {
		present[w] = true
	}
	for _, w := range more {
		if !present[w] {
			waits, present[w] = append(waits, w), true
		}
	}
	return waits
}

// Marks returns the marks on v itself, not those of its items or entries.
func (v Value) Marks() Marks {
	if v.extra == nil {
		return Marks{}
	}
	return v.extra.marks
}

// DeepMarks returns the marks of v and of everything in it.
func (v Value) DeepMarks() Marks {
	if kind := v.Kind(); kind != KindList && kind != KindMap {
		marks := v.Marks()
		marks.Waits = slices.Clip(marks.Waits)
		return marks
	}
	marks := gathered{Marks: v.Marks()}
	marks.Waits, marks.distinct = slices.Clip(marks.Waits), len(marks.Waits)
	marks.addParts(v)
	marks.dropRepeats()
	return marks.Marks
}

// gathered collects marks in linear time, by letting waits repeat for a while.
type gathered struct {
	Marks
	distinct int // how many of the first waits are known to differ
}

func (g *gathered) addParts(v Value) {
	for _, item := range v.Items() {
		g.add(item)
	}
	for _, e := range v.Map().Entries() {
		g.add(e.Key)
		g.add(e.Value)
	}
}

func (g *gathered) add(v Value) {
	if v.extra != nil {
		g.Sensitive = g.Sensitive || v.extra.marks.Sensitive
		if g.Waits = append(g.Waits, v.extra.marks.Waits...); len(g.Waits) > 2*g.distinct {
			g.dropRepeats()
		}
	}
	g.addParts(v)
}

func (g *gathered) dropRepeats() {
	g.Waits = appendMissing(g.Waits[:g.distinct], g.Waits[g.distinct:])
	g.distinct = len(g.Waits)
}

// WithMarks returns v with marks added to its own. No method removes a mark.
func (v Value) WithMarks(marks Marks) Value {
	if !marks.IsZero() {
		v.extra = &extra{marks: v.Marks().Union(marks), text: v.Spelling()}
	}
	return v
}

// AsSensitive returns v marked as sensitive.
func (v Value) AsSensitive() Value { return v.WithMarks(Marks{Sensitive: true}) }

// IsSensitive reports whether v itself is marked as sensitive.
func (v Value) IsSensitive() bool { return v.extra != nil && v.extra.marks.Sensitive }

// IsUnknown reports whether v itself is unknown.
func (v Value) IsUnknown() bool { return v.extra != nil && v.extra.marks.Unknown() }

// Redacted is what stands for a sensitive value that cannot be encrypted.
const Redacted = "<<REDACTED>>"

// Redact returns v with each sensitive part replaced by [Redacted], and each
// object by its plain form, so that the result is safe to show.
func (v Value) Redact() Value {
	if v.IsSensitive() {
		return String(Redacted).PlacedAs(v).WithMarks(Marks{Waits: v.Marks().Waits})
	}
	switch data := v.data.(type) {
	case []Value:
		items := make([]Value, len(data))
		for i, item := range data {
			items[i] = item.Redact()
		}
		v.data = items
	case *Map:
		m := NewMap(data.Len())
		for _, e := range data.Entries() {
			m.SetKey(e.Key.Redact(), e.Value.Redact())
		}
		v.data = m
	case Object:
		return data.Plain().WithMarks(v.Marks()).Redact()
	}
	return v
}
