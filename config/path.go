package config

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Path names a value that a step observed, as in saved.rows[0].total or
// report.files["out/a.txt"].
type Path struct {
	Step  string
	Parts []Part
}

// Part selects a key of a mapping or, when IsIndex is set, an item of a list.
type Part struct {
	Key     string
	Index   int
	IsIndex bool
}

// ParsePath reads a step's id followed by any number of .key, ["key"] and [index].
func ParsePath(text string) (Path, error) {
	n := keyLength(text)
	if n == 0 {
		return Path{}, fmt.Errorf("the path %s must start with a step's id", quote(text))
	}
	path := Path{Step: text[:n]}
	for rest := text[n:]; rest != ""; rest = rest[n:] {
		var part Part
		if part, n = readPart(rest); n == 0 {
			return Path{}, fmt.Errorf(`in the path %s, expected .key, ["key"] or [0] at %s`, quote(text), quote(rest))
		}
		if path.Parts = append(path.Parts, part); len(path.Parts) > MaxDepth {
			return Path{}, fmt.Errorf("the path %s has more than %d parts", quote(text), MaxDepth)
		}
	}
	return path, nil
}

var subscript = regexp.MustCompile(`^\[(?:(\d{1,9})|("(?:[^"\\]|\\.)*")|'([^']*)')\]`)

// readPart returns the first part of s and its length, which is 0 if there is none.
func readPart(s string) (Part, int) {
	if s[0] == '.' {
		if n := keyLength(s[1:]); n > 0 {
			return Part{Key: s[1 : 1+n]}, 1 + n
		}
	}
	switch match := subscript.FindStringSubmatch(s); {
	case match == nil:
	case match[1] != "":
		index, _ := strconv.Atoi(match[1])
		return Part{Index: index, IsIndex: true}, len(match[0])
	case match[2] == "":
		return Part{Key: match[3]}, len(match[0])
	default:
		if key, err := strconv.Unquote(match[2]); err == nil {
			return Part{Key: key}, len(match[0])
		}
	}
	return Part{}, 0
}

// keyLength measures the start of s that can stand as a key without quotes.
func keyLength(s string) int {
	return len(s) - len(strings.TrimLeftFunc(s, func(r rune) bool {
		return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("_-$@", r)
	}))
}

// String spells the path so that ParsePath reads it back.
func (p Path) String() string {
	var out strings.Builder
	out.WriteString(p.Step)
	for _, part := range p.Parts {
		switch {
		case part.IsIndex:
			fmt.Fprintf(&out, "[%d]", part.Index)
		case part.Key != "" && keyLength(part.Key) == len(part.Key):
			out.WriteString("." + part.Key)
		default:
			fmt.Fprintf(&out, "[%q]", part.Key)
		}
	}
	return out.String()
}

var reference = regexp.MustCompile(`\$\$\{|\$\{([A-Za-z_](?:[\w-]*\w)?\.[^}]*)(\}?)`)

// Expand replaces each ${name.path} in s by what resolve gives for "name.path",
// and $${ by ${. What has no dot after its first name, such as the shell's
// ${HOME}, is left alone. Replacements are not expanded again.
func Expand(s string, resolve func(ref string) (string, error)) (string, error) {
	var out strings.Builder
	for {
		match := reference.FindStringSubmatchIndex(s)
		if match == nil {
			return out.String() + s, nil
		}
		out.WriteString(s[:match[0]])
		switch {
		case match[2] < 0:
			out.WriteString("${")
		case match[4] == match[5]:
			return "", fmt.Errorf("%s lacks its closing brace", quote(s[match[0]:]))
		default:
			value, err := resolve(s[match[2]:match[3]])
			if err != nil {
				return "", err
			}
			out.WriteString(value)
		}
		s = s[match[1]:]
	}
}

// SoleReference returns "name.path" when s is one ${name.path} and nothing
// else. In JSON and SQL arguments such a string takes the value's own type.
func SoleReference(s string) (ref string, ok bool) {
	match := reference.FindStringSubmatch(s)
	if match == nil || match[0] != s || match[2] == "" {
		return "", false
	}
	return match[1], true
}

// Child returns the path one part further in.
func (p Path) Child(part Part) Path {
	return Path{Step: p.Step, Parts: append(slices.Clip(p.Parts), part)}
}
