package change

import (
	"bytes"
	"path"
	"regexp"
	"strings"
)

// comments is how a language marks them. Any part may be empty.
type comments struct{ line, open, close string }

// commentSyntax knows the source languages that have no parser here.
func commentSyntax(name string) (syntax comments, known bool) {
	switch extension(name) {
	case "c", "h", "cc", "cpp", "cxx", "hh", "hpp", "hxx", "m", "mm", "cu", "java", "kt", "kts", "scala", "sc", "groovy",
		"cs", "rs", "swift", "dart", "php", "phtml", "zig", "d", "v", "sol", "vue", "svelte", "astro", "hx", "vala", "gleam", "res":
		return comments{"//", "/*", "*/"}, true
	case "fs", "fsx":
		return comments{line: "//"}, true
	case "rb", "rake", "ru", "sh", "bash", "zsh", "ksh", "fish", "pl", "pm", "r", "jl", "ex", "exs", "cr", "nim",
		"ps1", "psm1", "tcl", "awk", "pyx", "pxd", "coffee", "raku", "gd":
		return comments{line: "#"}, true
	case "lua", "hs", "elm", "purs", "adb", "ads":
		return comments{line: "--"}, true
	case "clj", "cljs", "cljc", "lisp", "el", "scm", "rkt":
		return comments{line: ";"}, true
	case "erl", "hrl":
		return comments{line: "%"}, true
	case "ml", "mli", "pas", "vb", "f", "f90", "f95", "cob", "s", "asm", "bat", "cmd", "wat", "ipynb", "pth":
		return comments{}, true
	}
	return comments{line: "#"}, path.Base(name) == "Rakefile"
}

// onlyStructure matches a line that closes or divides blocks and does no work.
var onlyStructure = regexp.MustCompile(`^[\s{}()\[\];,]*(end|else|fi|done|esac|then|do|try|finally|begin|ensure|<\?php)?[\s{}()\[\];,]*$`)

// outlineLines makes a node of each line of code, joining the lines of an open
// parenthesis. It drops only what is a comment beyond doubt: a line that holds
// nothing else.
func outlineLines(name string, text []byte) *outline {
	o := newOutline(text)
	syntax, known := commentSyntax(name)
	if l := languageOf(name); !known && (l == Go || l == JavaScript) {
		syntax = comments{"//", "/*", "*/"}
	}
	var (
		seq       sequence
		inComment bool
		continues bool
		at        int
	)
	for line := range bytes.Lines(text) {
		lineEnd := at + len(bytes.TrimRight(line, " \t\r\n"))
		at += len(line)
		var code string
		code, inComment = syntax.strip(strings.TrimRight(string(line), " \t\r\n"), inComment)
		start := lineEnd - len(code)
		switch {
		case code == "":
			continue
		case continues:
			seq.last.site.End = lineEnd
			o.token(start, lineEnd, seq.last)
		case onlyStructure.MatchString(code):
			o.token(start, lineEnd, nil)
			continue
		default:
			seq.append(o.add(statement, Site{Kind: Line, Start: start, End: lineEnd}, start, nil))
			o.token(start, lineEnd, seq.last)
		}
		continues = isUnfinished(text[seq.last.site.Start:lineEnd])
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
func (c comments) strip(line string, inComment bool) (code string, stillInComment bool) {
	for {
		line = strings.TrimLeft(line, " \t")
		switch {
		case inComment:
			_, rest, closed := strings.Cut(line, c.close)
			if !closed {
				return "", true
			}
			line, inComment = rest, false
		case c.open != "" && strings.HasPrefix(line, c.open):
			line, inComment = line[len(c.open):], true
		case c.line != "" && strings.HasPrefix(line, c.line) && !strings.Contains(line, "#{"):
			return "", false
		default:
			return line, false
		}
	}
}
