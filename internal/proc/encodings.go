package proc

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode/utf16"
)

// shortestBase64 keeps the encoding of a short secret from matching by chance.
const shortestBase64 = 8

// Spellings returns a secret and the ways in which programs usually write it:
// line by line, quoted for JSON, YAML or a shell, in a URL, and in base64. For a
// URL they include its password.
func Spellings(secret string) []string {
	trimmed := strings.TrimSpace(secret)
	if len(trimmed) < shortestSecret {
		return nil
	}
	all := slices.Concat(quotings(trimmed), inBase64(trimmed), inBase64(secret))
	if strings.Contains(trimmed, "\n") {
		for line := range strings.Lines(trimmed) {
			all = append(all, quotings(strings.TrimSpace(line))...)
		}
	}
	if address, err := url.Parse(trimmed); err == nil {
		password, _ := address.User.Password()
		all = append(all, Spellings(password)...)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// The characters that printf %q escapes, and those that each URL encoder leaves.
const shellSpecials = " !\"#$&'()*,;<>?[\\]^`{|}"

var urlSafeSets = []string{"-_.~", "-_.~/", "-_.*", "-_.~!*'()", "-_.~$&+=:@", "-_.~$&+,;=", "-_.~!*'();/?:@&=+$,#"}

func quotings(text string) []string {
	if len(text) < shortestSecret {
		return nil
	}
	escaped, _ := json.Marshal(text) // a string always encodes
	forHTML := string(escaped[1 : len(escaped)-1])
	plain := inJSON(text)
	all := []string{
		backslashed(text, shellSpecials), backslashed(text, strings.ReplaceAll(shellSpecials, "#", "")), backslashed(text, "\"$\\`"), backslashed(text, `'\`),
	}
	// JSON is often a string within other JSON, YAML or a command.
	for _, inner := range []string{text, plain, forHTML, inASCII(plain), strings.ReplaceAll(inASCII(plain), "/", `\/`)} {
		all = append(all, inner, inJSON(inner),
			strings.ReplaceAll(inner, "'", `'\''`), strings.ReplaceAll(inner, "'", `'"'"'`), strings.ReplaceAll(inner, "'", "''"))
	}
	for _, safe := range urlSafeSets {
		for _, format := range []string{"%%%02X", "%%%02x"} {
			encoded := percentEncoded(text, safe, format)
			all = append(all, encoded, strings.ReplaceAll(encoded, "%20", "+"))
		}
	}
	return all
}

func inJSON(text string) string {
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes
	return b.String()[len(`"`) : b.Len()-len("\"\n")]
}

// inASCII escapes JSON further, as Python does by default.
func inASCII(text string) string {
	var b strings.Builder
	for _, unit := range utf16.Encode([]rune(text)) {
		if unit < 0x80 {
			b.WriteByte(byte(unit))
		} else {
			fmt.Fprintf(&b, `\u%04x`, unit)
		}
	}
	return b.String()
}

func backslashed(text, specials string) string {
	var b strings.Builder
	for _, c := range []byte(text) {
		if strings.IndexByte(specials, c) >= 0 {
			b.WriteByte('\\')
		}
		b.WriteByte(c)
	}
	return b.String()
}

func percentEncoded(text, safe, format string) string {
	var b strings.Builder
	for _, c := range []byte(text) {
		if 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || strings.IndexByte(safe, c) >= 0 {
			b.WriteByte(c)
		} else {
			fmt.Fprintf(&b, format, c)
		}
	}
	return b.String()
}

// inBase64 also covers a secret within longer data, such as "user:secret". There
// it starts at one of three offsets, and shares a character with each neighbour.
func inBase64(text string) []string {
	var all []string
	for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
		all = append(all, encoding.EncodeToString([]byte(text)), encoding.EncodeToString([]byte(text+"\n")))
		for offset := range 3 {
			data := append(make([]byte, offset), text...)
			own := encoding.EncodeToString(data)[(offset*8+5)/6 : len(data)*8/6]
			all = append(all, own)
			if offset == 0 {
				all = slices.Concat(all, wrapped(own, 64), wrapped(own, 76)) // as openssl and base64 print it
			}
		}
	}
	return slices.DeleteFunc(all, func(encoded string) bool { return len(encoded) < shortestBase64 })
}

func wrapped(text string, width int) (lines []string) {
	for line := range slices.Chunk([]byte(text), width) {
		lines = append(lines, string(line))
	}
	return lines
}
