package tests

import (
	"slices"
	"strings"

	"certus/engine/lang"
	"certus/engine/lang/languages"
	"certus/engine/lang/result"
	"certus/engine/record"
)

// placer matches reported tests with those that the source declares.
type placer struct {
	runner lang.RunnerTraits
	byUnit map[string][]record.TestFileChange
	// unnamed holds the changed files that a JUnit report never names. Any test
	// that it gives no file may be theirs.
	unnamed []record.TestFileChange
	placed  map[string]placement
}

func newPlacer(sel record.SuiteSelection, head *result.Set) placer {
	p := placer{runner: languages.Runner(sel.Runner).Traits(), placed: map[string]placement{}, byUnit: map[string][]record.TestFileChange{}}
	for _, f := range sel.Files {
		unit := p.runner.Unit(f.Path)
		p.byUnit[unit] = append(p.byUnit[unit], f)
		if p.runner.Vague && head.Units[unit].Outcome == result.Absent {
			p.unnamed = append(p.unnamed, p.amongOthers(f, head))
		}
	}
	return p
}

// amongOthers adapts a file whose tests are mixed with those of other files. If
// its text names some of them, the rest are not its own. If not, any could be.
func (p placer) amongOthers(f record.TestFileChange, head *result.Set) record.TestFileChange {
	rest := f.Rest
	f.Rest = record.Untouched
	p.unnamed = []record.TestFileChange{f}
	named := slices.ContainsFunc(head.Cases, func(c result.Case) bool { return c.Unit == result.Everything && p.search(c).path != "" })
	if !named && rest != record.Untouched {
		f.Rest = record.Unplaced
	}
	return f
}

// placement is a reported test's place in the change.
type placement struct {
	// DeclaredTest has no titles if no declaration fits.
	record.DeclaredTest
	path string
}

// place goes by the declaration that fits best. Two that fit alike and disagree leave it unplaced.
func (p placer) place(c result.Case) placement {
	if len(p.byUnit[c.Unit]) == 0 && c.Unit != result.Everything {
		return placement{}
	}
	key := c.Unit + "\x00" + strings.Join(c.Titles, "\x00")
	if _, known := p.placed[key]; !known {
		p.placed[key] = p.search(c)
	}
	return p.placed[key]
}

func (p placer) search(c result.Case) placement {
	files := p.byUnit[c.Unit]
	if c.Unit == result.Everything {
		files = p.unnamed
	}
	var best, rest placement
	bestFit := 0
	for _, f := range files {
		touch := f.Rest
		if f.Added != "" && lang.ContainsWord(f.Added, c.Titles[len(c.Titles)-1]) {
			touch = record.Edited
		}
		if rest.Touch.Stronger(touch) != rest.Touch {
			rest = placement{record.DeclaredTest{Touch: touch, Line: 1}, f.Path}
		}
		for _, t := range f.Tests {
			switch fit := p.fit(t.Titles, c.Titles); {
			case fit > bestFit:
				best, bestFit = placement{t, f.Path}, fit
			case fit == bestFit && fit > 0 && t.Touch != best.Touch:
				best.Touch = record.Unplaced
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
	if p.runner.Vague {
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
	if !lang.ContainsWord(name, title) && (strings.Trim(title, "* ") == "" || !wildcardMatch("*"+title, name) || !strings.Contains(title, "*")) {
		return 0
	}
	fit := len(title) << 8
	for _, group := range declared[:len(declared)-1] {
		if lang.ContainsWord(strings.Join(reported, " "), group) {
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
