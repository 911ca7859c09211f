// Package markdown keeps hostile text inert in the Markdown of all four
// platforms. Their escapes differ, and they look for mentions and links after
// undoing them, but all leave code alone. So whatever is not a plain word is
// set as code.
package markdown

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"certus/config/shorten"
)

var (
	plainWord  = regexp.MustCompile(`^[("']?([\pL\pM\pN]+([-'’/][\pL\pM\pN]+)*|\d+([.,]\d+)*%?)[)"']?[.,;:!?]*$`)
	listMarker = regexp.MustCompile(`^\d+[.)]`)
	// token is a span that the writer set as code, or else a word.
	token     = regexp.MustCompile("`[^`]+`[.,;:]?( |$)|[^ ]+")
	backticks = regexp.MustCompile("`+")
	// Azure and Bitbucket mention by ID, as @<id> and @{id}, perhaps even in code.
	mentionsByID = strings.NewReplacer("@<", "@\u200b<", "@{", "@\u200b{")
)

// Cut shortens s to at most limit bytes, on a character boundary.
func Cut(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return shorten.Bytes(s, limit-len(shorten.Ellipsis))
}

// Visible spells out control and direction characters, other than newline and tab.
func Visible(s string) string {
	var out strings.Builder
	for _, r := range s {
		if r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// Line makes s one line of plain text, of at most limit bytes.
func Line(s string, limit int) string {
	return Cut(Visible(strings.Join(strings.Fields(s), " ")), limit)
}

// Code sets at most limit bytes of s as a code span. Spaces are kept, since in
// a measured value they may be the whole difference.
func Code(s string, limit int) string {
	s = mentionsByID.Replace(Cut(strings.ReplaceAll(Visible(s), "\n", `\n`), limit))
	if s == "" {
		return ""
	}
	fence := "`"
	for _, run := range backticks.FindAllString(s, -1) {
		if len(run) >= len(fence) {
			fence = run + "`"
		}
	}
	if len(fence) > 1 {
		s = " " + s + " "
	}
	return fence + s + fence
}

// Text sets at most limit bytes of s as one line of prose.
func Text(s string, limit int) string {
	var parts, code []string
	flush := func() {
		if span := strings.Join(code, " "); span != "" {
			// The sentence's own punctuation reads better outside the span.
			if last := len(span) - 1; last > 0 && strings.ContainsAny(span[last:], ".,;:") {
				parts = append(parts, Code(span[:last], len(span))+span[last:])
			} else {
				parts = append(parts, Code(span, len(span)))
			}
		}
		code = nil
	}
	for i, word := range token.FindAllString(Line(s, limit), -1) {
		word = strings.TrimSuffix(word, " ")
		if plainWord.MatchString(word) && (i > 0 || !listMarker.MatchString(word)) {
			flush()
			parts = append(parts, word)
			continue
		}
		if word[0] == '`' && strings.Count(word, "`") == 2 {
			word = strings.ReplaceAll(word, "`", "")
		}
		code = append(code, word)
		if strings.HasSuffix(word, ",") {
			flush()
		}
	}
	flush()
	return strings.Join(parts, " ")
}

// Cell makes inline Markdown fit for a table. The platforms disagree on how a
// pipe is escaped inside code, so it becomes a box-drawing line.
func Cell(inline string) string { return strings.ReplaceAll(inline, "|", "│") }

// Block sets s as an indented code block, which must follow a paragraph. There
// is no fence to break out of, and no line starts with a quick action's slash.
func Block(s string) string {
	return "    " + strings.ReplaceAll(mentionsByID.Replace(Visible(strings.TrimRight(s, "\n"))), "\n", "\n    ")
}
