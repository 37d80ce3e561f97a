package proc

import (
	"bytes"
	"cmp"
	"io"
	"slices"
	"strings"
	"sync"
)

// Redacted stands in for a secret, as it does in Unfurl.
const Redacted = "<<REDACTED>>"

// shortestSecret keeps a secret such as "1", or the line "}" of a longer one,
// from garbling all text and thereby giving itself away.
const shortestSecret = 3

// Masker hides secrets in text. The zero value is ready, a nil Masker hides
// nothing, and all methods are safe for concurrent use.
type Masker struct {
	mu      sync.RWMutex
	known   map[string]bool
	secrets [][]byte // only ever appended to
}

// Add makes m hide each secret from now on, whole and line by line. Those under
// three bytes long are not hidden.
func (m *Masker) Add(secrets ...string) {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, secret := range secrets {
		m.add(secret)
		for line := range strings.Lines(secret) {
			m.add(line)
		}
	}
}

func (m *Masker) add(secret string) {
	secret = strings.TrimSpace(secret)
	if len(secret) < shortestSecret || m.known[secret] {
		return
	}
	if m.known == nil {
		m.known = map[string]bool{}
	}
	m.known[secret] = true
	m.secrets = append(m.secrets, []byte(secret))
}

func (m *Masker) snapshot() [][]byte {
	if m == nil {
		return nil
	}
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.secrets
}

// Mask returns text with each secret replaced by Redacted.
func (m *Masker) Mask(text string) string {
	secrets := m.snapshot()
	if len(secrets) == 0 {
		return text
	}
	var out strings.Builder
	w := maskWriter{out: &out, pending: []byte(text)}
	_ = w.emit(secrets, len(text)) // a Builder does not fail
	return out.String()
}

// Writer returns a writer that masks what it passes to out, however the text is
// divided among writes. It holds back an ending that could begin a secret until
// more comes, or until Close, which leaves out open.
func (m *Masker) Writer(out io.Writer) io.WriteCloser {
	return &maskWriter{masker: m, out: out}
}

type maskWriter struct {
	masker *Masker
	out    io.Writer

	mu      sync.Mutex
	pending []byte
	hidden  int // leading bytes of pending that the last Redacted stands for
}

func (w *maskWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	secrets := w.masker.snapshot()
	w.pending = append(w.pending, p...)
	if err := w.emit(secrets, undecidedFrom(w.pending, secrets)); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (w *maskWriter) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.emit(w.masker.snapshot(), len(w.pending))
}

// emit writes pending[:end], masked. Secrets that overlap become one Redacted.
func (w *maskWriter) emit(secrets [][]byte, end int) error {
	var out []byte
	done := w.hidden
	for _, s := range occurrences(w.pending, secrets) {
		if s.start >= end {
			break
		}
		if s.start >= done {
			out = append(append(out, w.pending[done:s.start]...), Redacted...)
		}
		done = max(done, s.end)
	}
	if done < end {
		out = append(out, w.pending[done:end]...)
	}
	w.hidden = max(0, done-end)
	w.pending = w.pending[:copy(w.pending, w.pending[end:])]
	if len(out) == 0 {
		return nil
	}
	_, err := w.out.Write(out)
	return err
}

type span struct{ start, end int }

// occurrences finds every secret in text, in order of their starts.
func occurrences(text []byte, secrets [][]byte) []span {
	var spans []span
	for _, secret := range secrets {
		for from := 0; ; from++ {
			i := bytes.Index(text[from:], secret)
			if i < 0 {
				break
			}
			from += i
			spans = append(spans, span{from, from + len(secret)})
		}
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	return spans
}

// undecidedFrom returns where the longest ending of text begins that more text
// could turn into a secret.
func undecidedFrom(text []byte, secrets [][]byte) int {
	from := len(text)
	for _, secret := range secrets {
		for i := max(0, len(text)-len(secret)+1); i < from; i++ {
			if bytes.HasPrefix(secret, text[i:]) {
				from = i
			}
		}
	}
	return from
}
