package suite

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"certus/config"
	"certus/engine/record"
)

// stronger returns the touch that reaches further.
func stronger(a, b record.Touch) record.Touch {
	order := []record.Touch{record.Untouched, record.Affected, record.Unplaced, record.Edited}
	return order[max(slices.Index(order, a), slices.Index(order, b), 0)]
}

// touched reports whether the change reaches any test of the file.
func touched(f record.TestFileChange) bool {
	return f.Rest != record.Untouched || slices.ContainsFunc(f.Tests, func(t record.DeclaredTest) bool { return t.Touch != record.Untouched })
}

// placer matches reported tests with those that the source declares.
type placer struct {
	runner string
	byUnit map[string][]record.TestFileChange
	// unnamed holds the changed files that a JUnit report never names. Any test
	// that it gives no file may be theirs.
	unnamed []record.TestFileChange
}

func newPlacer(sel record.SuiteSelection, head *report) placer {
	p := placer{runner: sel.Runner, byUnit: map[string][]record.TestFileChange{}}
	for _, f := range sel.Files {
		unit := unitOf(sel.Runner, f.Path)
		p.byUnit[unit] = append(p.byUnit[unit], f)
		if sel.Runner == config.JUnit && head.units[unit].result == absent {
			p.unnamed = append(p.unnamed, p.amongOthers(f, head))
		}
	}
	return p
}

// amongOthers adapts a file whose tests are mixed with those of other files. If
// its text names some of them, the rest are not its own. If not, any could be.
func (p placer) amongOthers(f record.TestFileChange, head *report) record.TestFileChange {
	rest := f.Rest
	f.Rest = record.Untouched
	p.unnamed = []record.TestFileChange{f}
	named := slices.ContainsFunc(head.cases, func(c testCase) bool { return c.unit == everything && p.place(c).path != "" })
	if !named && rest != record.Untouched {
		f.Rest = record.Unplaced
	}
	return f
}

// placement is a reported test's place in the change.
type placement struct {
	touch record.Touch
	path  string
	line  int
}

// place goes by the declaration that fits best. Two that fit alike and disagree leave it unplaced.
func (p placer) place(c testCase) placement {
	files := p.byUnit[c.unit]
	if c.unit == everything {
		files = p.unnamed
	}
	var best, rest placement
	bestFit := 0
	for _, f := range files {
		touch := f.Rest
		if f.Added != "" && containsWord(f.Added, c.titles[len(c.titles)-1]) {
			touch = record.Edited
		}
		if stronger(rest.touch, touch) != rest.touch {
			rest = placement{touch, f.Path, 1}
		}
		for _, t := range f.Tests {
			switch fit := p.fit(t.Titles, c.titles); {
			case fit > bestFit:
				best, bestFit = placement{t.Touch, f.Path, t.Line}, fit
			case fit == bestFit && fit > 0 && t.Touch != best.touch:
				best.touch = record.Unplaced
			}
		}
	}
	if bestFit == 0 {
		return rest
	}
	return best
}

// fit scores a declaration against a reported test, or is 0. A deeper match
// beats a shallower one, and then the one that spells out more.
func (p placer) fit(declared, reported []string) int {
	if len(declared) == 0 || len(reported) == 0 {
		return 0
	}
	if p.runner == config.JUnit {
		return looseFit(declared, reported)
	}
	spelt := len(strings.ReplaceAll(strings.Join(declared, ""), "*", ""))
	for start := len(reported) - len(declared); start >= 0; start-- {
		end := start + len(declared)
		if (start == 0 || spelt > 0) && slices.EqualFunc(declared, reported[start:end], wildcardMatch) {
			return end<<24 + spelt<<8 + len(declared)
		}
	}
	return 0
}

// looseFit is fit for JUnit XML, where each runner decorates names in its own way.
func looseFit(declared, reported []string) int {
	title, name := declared[len(declared)-1], reported[len(reported)-1]
	if !containsWord(name, title) && (strings.Trim(title, "* ") == "" || !wildcardMatch("*"+title, name) || !strings.Contains(title, "*")) {
		return 0
	}
	fit := len(title) << 8
	for _, group := range declared[:len(declared)-1] {
		if containsWord(strings.Join(reported, " "), group) {
			fit++
		}
	}
	return fit
}

// wildcardMatch matches text against a pattern in which * is any text.
func wildcardMatch(pattern, text string) bool {
	first, pattern, wild := strings.Cut(pattern, "*")
	text, ok := strings.CutPrefix(text, first)
	if !ok || !wild {
		return ok && text == ""
	}
	for {
		var part string
		if part, pattern, wild = strings.Cut(pattern, "*"); !wild {
			return strings.HasSuffix(text, part)
		}
		if _, text, ok = strings.Cut(text, part); !ok {
			return false
		}
	}
}

// containsWord reports whether word is in text, and is not part of a longer name there.
func containsWord(text, word string) bool {
	inName := func(r rune, _ int) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }
	for from := 0; word != ""; {
		i := strings.Index(text[from:], word)
		if i < 0 {
			break
		}
		from += i
		if !inName(utf8.DecodeLastRuneInString(text[:from])) && !inName(utf8.DecodeRuneInString(text[from+len(word):])) {
			return true
		}
		from++
	}
	return false
}
