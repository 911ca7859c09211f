package redact

import (
	"bytes"
	"encoding/base64"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// A derived form that is shorter than these would match innocent text.
const (
	minEncoded = 6
	minLine    = 16
)

// pattern is one form of a secret. Each of its characters may appear plain,
// URL-escaped or JSON-escaped, since no two encoders escape the same set.
type pattern struct {
	marker string
	text   string
	// wraps allows a line break between characters, as base64 tools insert.
	wraps bool
}

func patternsOf(name, secret string) []pattern {
	marker := Marker(name)
	// A secret read from a file ends in a newline that programs strip.
	core := strings.TrimSpace(secret)
	if core == "" {
		return nil
	}
	patterns := []pattern{{marker: marker, text: core}}
	add := func(p pattern) {
		if !slices.Contains(patterns, p) {
			patterns = append(patterns, p)
		}
	}
	// Loggers prefix each line of a key, and terminals change its line ends.
	for line := range strings.Lines(core) {
		if line = strings.TrimSpace(line); len(line) >= minLine {
			add(pattern{marker: marker, text: line})
		}
	}
	for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		for offset := range 3 {
			// Keep the characters that the secret's bits alone decide.
			encoded := encoding.EncodeToString(append(make([]byte, offset), core...))
			first, end := (offset*8+5)/6, (offset+len(core))*8/6
			if end-first >= minEncoded {
				add(pattern{marker: marker, text: encoded[first:end], wraps: true})
			}
		}
	}
	return patterns
}

// ruledOut is a quick test, for data that starts with p's first byte or an
// escape, that the second byte already ends every spelling.
func (p pattern) ruledOut(data []byte) bool {
	if len(data) < 2 || len(p.text) < 2 || data[0] == '%' || data[0] == '\\' {
		return false
	}
	switch data[1] {
	case p.text[1], '%', '\\', '+', '\r', '\n':
		return false
	default:
		return true
	}
}

// match returns the length of the longest spelling of p that starts data, or 0,
// and whether more data could give a longer one.
func (p pattern) match(data []byte) (length int, partial bool) {
	// A backslash or percent sign is both itself and the start of an escape,
	// so several offsets can be live at once.
	var buffers [2][8]int
	live, next := append(buffers[0][:0], 0), buffers[1][:0]
	for i := 0; i < len(p.text); {
		_, size := utf8.DecodeRuneInString(p.text[i:])
		next = next[:0]
		for _, at := range live {
			if p.wraps && i > 0 {
				skip, cut := lineBreak(data[at:])
				at, partial = at+skip, partial || cut
			}
			plain, escaped, cut := spell(data[at:], p.text[i:i+size])
			partial = partial || cut
			for _, n := range [2]int{plain, escaped} {
				if n > 0 && !slices.Contains(next, at+n) {
					next = append(next, at+n)
				}
			}
		}
		if len(next) == 0 {
			return 0, partial
		}
		live, next, i = next, live, i+size
	}
	return slices.Max(live), partial
}

// lineBreak measures a line break, plain or JSON-escaped, at the start of data.
func lineBreak(data []byte) (length int, cut bool) {
	for _, form := range [...]string{"\n", "\r\n", `\n`, `\r\n`} {
		n, short := prefix(data, form)
		length, cut = max(length, n), cut || short
	}
	return length, cut
}

// spell measures char at the start of data, as itself and as an escape. Cut
// says that data ended inside a possible spelling.
func spell(data []byte, char string) (plain, escaped int, cut bool) {
	plain, cut = prefix(data, char)
	if len(data) == 0 {
		return 0, 0, true
	}
	var short bool
	r, _ := utf8.DecodeRuneInString(char)
	switch data[0] {
	case '+':
		if char == " " {
			escaped = 1
		}
	case '%':
		var form []byte
		for _, b := range []byte(char) {
			form = appendHex(append(form, '%'), uint64(b), 2)
		}
		escaped, short = prefixFold(data, form)
	case '\\':
		var form []byte
		for _, unit := range utf16.AppendRune(nil, r) {
			form = appendHex(append(form, `\u`...), uint64(unit), 4)
		}
		escaped, short = prefixFold(data, form)
		if i := strings.IndexRune("\"\\/\b\f\n\r\t", r); i >= 0 && len(data) > 1 && data[1] == `"\/bfnrt`[i] {
			escaped = 2
		}
	}
	return plain, escaped, cut || short
}

func appendHex(dst []byte, value uint64, width int) []byte {
	// A leading 1 keeps the zeros, and is then dropped.
	return slices.Delete(strconv.AppendUint(dst, value|1<<(4*width), 16), len(dst), len(dst)+1)
}

func prefix(data []byte, form string) (length int, cut bool) {
	if len(data) < len(form) {
		return 0, string(data) == form[:len(data)]
	}
	if string(data[:len(form)]) == form {
		return len(form), false
	}
	return 0, false
}

func prefixFold(data, form []byte) (length int, cut bool) {
	if len(data) < len(form) {
		return 0, bytes.EqualFold(data, form[:len(data)])
	}
	if bytes.EqualFold(data[:len(form)], form) {
		return len(form), false
	}
	return 0, false
}
