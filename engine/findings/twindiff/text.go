package twindiff

import (
	"regexp"
	"slices"
	"strings"

	"certus/config"
	"certus/engine/oracle/observe"
)

// maxTemplates bounds the masked lines that each other line is tried against.
const maxTemplates = 100

// changedLines returns the lines that one twin always has and the other never
// does, with varying words masked. It gives none if a twin's lines still vary.
func changedLines(s samples) (lost, gained []string) {
	base, head := maskedLines(s.base), maskedLines(s.head)
	inAnyOrder := func(lines []string) string { return strings.Join(slices.Sorted(slices.Values(lines)), "\n") }
	if !steady(apply(base, inAnyOrder)) || !steady(apply(head, inAnyOrder)) {
		return nil, nil
	}
	lost, gained = withoutFits(onlyIn(base[0], head[0]), onlyIn(head[0], base[0]))
	gained, lost = withoutFits(gained, lost)
	return lost, gained
}

// withoutFits drops each template along with a line that fits it: a word that
// varies on one twin may by chance hold still on the other.
func withoutFits(templates, lines []string) ([]string, []string) {
	tried := 0
	templates = slices.DeleteFunc(templates, func(template string) bool {
		if !strings.Contains(template, observe.Masked) || tried == maxTemplates {
			return false
		}
		tried++
		i := slices.IndexFunc(lines, func(line string) bool { return fits(template, line) })
		if i >= 0 {
			lines = slices.Delete(lines, i, i+1)
		}
		return i >= 0
	})
	return templates, lines
}

var wordOrMask = regexp.MustCompile(observe.Word.String() + "|" + observe.Masked)

// fits reports whether line is template with words in place of its masks.
func fits(template, line string) bool {
	return slices.Equal(wordOrMask.Split(template, -1), wordOrMask.Split(line, -1)) &&
		slices.EqualFunc(wordOrMask.FindAllString(template, -1), wordOrMask.FindAllString(line, -1),
			func(want, got string) bool { return want == observe.Masked || want == got })
}

// maskedLines splits each repeat's text into lines, masking the words that some repeat lacks.
func maskedLines(texts []any) [][]string {
	words := apply(texts, func(text any) []string { return observe.Word.FindAllString(text.(string), -1) })
	repeatsWith := countHolders(words)
	return apply(texts, func(text any) []string {
		masked := observe.Word.ReplaceAllStringFunc(text.(string), func(w string) string {
			if repeatsWith[w] < len(texts) {
				return observe.Masked
			}
			return w
		})
		return apply(slices.Collect(strings.Lines(masked)), func(line string) string { return strings.TrimRight(line, "\r\n") })
	})
}

// countHolders counts, for each string, the lists that hold it.
func countHolders(lists [][]string) map[string]int {
	counts := map[string]int{}
	for _, list := range lists {
		seen := map[string]bool{}
		for _, item := range list {
			if !seen[item] {
				seen[item] = true
				counts[item]++
			}
		}
	}
	return counts
}

// onlyIn returns the lines of ours that theirs lacks.
func onlyIn(ours, theirs []string) []string {
	inTheirs := countHolders([][]string{theirs})
	return slices.DeleteFunc(slices.Clone(ours), func(line string) bool { return inTheirs[line] > 0 })
}

func (c *comparison) reportLines(at config.Path, lost, gained []string) {
	switch {
	case len(lost) == 0:
		c.report(at, "has %s only on HEAD", clip(spell(gained[0])))
	case len(gained) == 0:
		c.report(at, "has %s only on BASE", clip(spell(lost[0])))
	default:
		before, after := fromFirstDifference(lost[0], gained[0])
		c.report(at, "has %s on BASE and %s on HEAD", clip(spell(before)), clip(spell(after)))
	}
}

// fromFirstDifference drops a long common start, which would fill the quotation.
func fromFirstDifference(a, b string) (string, string) {
	x, y := []rune(a), []rune(b)
	same := 0
	for same < min(len(x), len(y)) && x[same] == y[same] {
		same++
	}
	if drop := same - maxQuoted/2; drop > 0 {
		return "…" + string(x[drop:]), "…" + string(y[drop:])
	}
	return a, b
}
