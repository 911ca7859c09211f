package outline

import (
	"bytes"
	"regexp"
	"strings"
)

// Comments is how a language marks them. Any part may be empty.
type Comments struct{ Line, Open, Close string }

// Slashes is how C and its heirs mark comments.
var Slashes = Comments{"//", "/*", "*/"}

// For gives each of some extensions these comments.
func (c Comments) For(extensions string) map[string]Comments {
	all := map[string]Comments{}
	for extension := range strings.FieldsSeq(extensions) {
		all[extension] = c
	}
	return all
}

// onlyStructure matches a line that closes or divides blocks and does no work.
var onlyStructure = regexp.MustCompile(`^[\s{}()\[\];,]*(end|else|fi|done|esac|then|do|try|finally|begin|ensure|<\?php)?[\s{}()\[\];,]*$`)

// Lines makes a node of each line of code, joining the lines of an open
// parenthesis. It drops only what is a comment beyond doubt: a line that holds
// nothing else.
func Lines(text []byte, comments Comments) *Outline {
	o := New(text)
	var (
		seq       Sequence
		inComment bool
		continues bool
		at        int
	)
	for line := range bytes.Lines(text) {
		lineEnd := at + len(bytes.TrimRight(line, " \t\r\n"))
		at += len(line)
		var code string
		code, inComment = comments.strip(strings.TrimRight(string(line), " \t\r\n"), inComment)
		start := lineEnd - len(code)
		switch {
		case code == "":
			continue
		case continues:
			seq.last.Site.End = lineEnd
			o.Token(start, lineEnd, seq.last)
		case onlyStructure.MatchString(code):
			o.Token(start, lineEnd, nil)
			continue
		default:
			seq.Append(o.Add(Step, Site{Kind: Line, Start: start, End: lineEnd}, start, nil))
			o.Token(start, lineEnd, seq.last)
		}
		continues = isUnfinished(text[seq.last.Site.Start:lineEnd])
	}
	return o
}

// maxJoinedBytes stops a stray bracket from swallowing a file into one node.
const maxJoinedBytes = 2000

// isUnfinished reports whether code stops inside parentheses or brackets, at a
// place where an operand must follow. A block within them starts new statements.
func isUnfinished(code []byte) bool {
	if len(code) > maxJoinedBytes {
		return false
	}
	count := func(s string) int { return bytes.Count(code, []byte(s)) }
	return count("(")+count("[") > count(")")+count("]") && strings.IndexByte(",([+-*&", code[len(code)-1]) >= 0
}

// strip removes the space and comments that a line starts with.
func (c Comments) strip(line string, inComment bool) (code string, stillInComment bool) {
	for {
		line = strings.TrimLeft(line, " \t")
		switch {
		case inComment:
			_, rest, closed := strings.Cut(line, c.Close)
			if !closed {
				return "", true
			}
			line, inComment = rest, false
		case c.Open != "" && strings.HasPrefix(line, c.Open):
			line, inComment = line[len(c.Open):], true
		case c.Line != "" && strings.HasPrefix(line, c.Line) && !strings.Contains(line, "#{"):
			return "", false
		default:
			return line, false
		}
	}
}
