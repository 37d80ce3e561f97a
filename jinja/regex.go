package jinja

import (
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/dlclark/regexp2"
)

// The limits of matching, which backtracks and so is not counted in steps.
const (
	maxPattern     = 16 << 10
	maxMatchedText = 1 << 20
	maxMatchTime   = 500 * time.Millisecond // of one match; the slow ones of a render get twice that
	slowMatch      = 200 * time.Microsecond
	cachedPatterns = 256
)

// pattern is a compiled Python regular expression.
type pattern struct {
	re     *regexp2.Regexp
	groups int
	names  map[string]int
}

type patternKey struct {
	source  string
	options regexp2.RegexOptions
}

var patterns = struct {
	sync.Mutex
	compiled map[patternKey]*pattern
}{compiled: map[patternKey]*pattern{}}

func (r *renderer) compile(source string, ignoreCase, multiline bool) *pattern {
	if len(source) > maxPattern {
		panic(exceeded("has a regular expression of more than %d KiB", maxPattern>>10))
	}
	key := patternKey{source: source}
	if ignoreCase {
		key.options |= regexp2.IgnoreCase
	}
	if multiline {
		key.options |= regexp2.Multiline
	}
	patterns.Lock()
	p := patterns.compiled[key]
	patterns.Unlock()
	if p != nil {
		return p
	}
	r.step(10 * (failureSteps + len(source)))
	p = &pattern{names: map[string]int{}}
	var err error
	if p.re, err = regexp2.Compile(p.translate(source), key.options); err != nil {
		panic(failf("the regular expression is not valid: %s", strings.TrimPrefix(err.Error(), "error parsing regexp: ")))
	}
	p.re.MatchTimeout = maxMatchTime
	patterns.Lock()
	defer patterns.Unlock()
	if len(patterns.compiled) >= cachedPatterns {
		clear(patterns.compiled)
	}
	patterns.compiled[key] = p
	return p
}

// translate rewrites what Python and regexp2 spell differently. Groups lose
// their names, since regexp2 would number the named ones last.
func (p *pattern) translate(source string) string {
	var b strings.Builder
	for source != "" {
		text, length := p.translateNext(source)
		b.WriteString(text)
		source = source[length:]
	}
	return b.String()
}

func (p *pattern) translateNext(s string) (text string, length int) {
	switch {
	case strings.HasPrefix(s, `\Z`):
		return `\z`, 2
	case strings.HasPrefix(s, `\_`):
		return "_", 2
	case s[0] == '\\' && len(s) > 1:
		return s[:2], 2
	case s[0] == '[':
		return translateClass(s)
	case strings.HasPrefix(s, "{,") && strings.HasPrefix(s[2+span(s[2:], decimalDigits):], "}"):
		return "{0,", 2
	case strings.HasPrefix(s, "(?P<") && strings.Contains(s, ">"):
		name, _, _ := strings.Cut(s[4:], ">")
		p.groups++
		p.names[name] = p.groups
		return "(", len(name) + 5
	case strings.HasPrefix(s, "(?P=") && strings.Contains(s, ")"):
		name, _, _ := strings.Cut(s[4:], ")")
		return `\k<` + strconv.Itoa(p.group(name)) + ">", len(name) + 5
	case strings.HasPrefix(s, "(?(") && strings.Contains(s, ")"):
		name, _, _ := strings.Cut(s[3:], ")")
		return "(?(" + strconv.Itoa(p.group(name)) + ")", len(name) + 4
	case s[0] == '(' && !strings.HasPrefix(s, "(?"):
		p.groups++
	}
	return s[:1], 1
}

// translateClass escapes [ inside a class, where regexp2 gives it a meaning.
func translateClass(s string) (text string, length int) {
	var b strings.Builder
	first := 1 + min(1, span(s[1:], "^"))
	b.WriteString(s[:first])
	for i := first; i < len(s); i++ {
		switch {
		case s[i] == ']' && i > first:
			return b.String() + "]", i + 1
		case s[i] == '\\' && i+1 < len(s):
			if i++; s[i] != '_' {
				b.WriteByte('\\')
			}
		case s[i] == '[':
			b.WriteByte('\\')
		}
		b.WriteByte(s[i])
	}
	return b.String(), len(s)
}

// group returns the number of the group with that name or number.
func (p *pattern) group(name string) int {
	if number, ok := p.names[name]; ok {
		return number
	}
	number, err := strconv.Atoi(name)
	if err != nil || number < 0 || number > p.groups {
		panic(failf("the regular expression has no group %s", name))
	}
	return number
}

// match returns the match after previous, or the first if that is nil.
func (r *renderer) match(p *pattern, text []rune, previous *regexp2.Match) (m *regexp2.Match) {
	if len(text) > maxMatchedText {
		panic(exceeded("matches a text of more than %d characters", maxMatchedText))
	}
	r.step(formatSteps * (1 + p.groups))
	start := time.Now()
	var err error
	if previous == nil {
		m, err = p.re.FindRunesMatch(text)
	} else {
		m, err = p.re.FindNextMatch(previous)
	}
	if took := time.Since(start); took > slowMatch {
		r.regexTime += took
	} else {
		r.step(int(took / (200 * time.Nanosecond)))
	}
	// The error is a timeout, and is not shown because it quotes the text.
	if err != nil || r.regexTime > 2*maxMatchTime {
		panic(exceeded("spends more than %d ms in regular expressions", int(maxMatchTime.Milliseconds())))
	}
	return m
}
