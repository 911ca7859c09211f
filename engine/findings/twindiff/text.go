package twindiff

import (
	"regexp"
	"slices"
	"strings"

	"certus/config"
)

// word keeps an id, a number or a timestamp in one piece.
var word = regexp.MustCompile(`[\pL\pN_]+(?:[-:.+][\pL\pN_]+)*`)

// varying stands for a word that is not the same in every repeat.
const varying = "…"

// maxTemplates bounds the lines of BASE that each new line is tried against.
const maxTemplates = 100

// changedLines returns the lines that one twin always has and the other never
// does, with varying words masked.
func changedLines(s samples) (lost, gained []string) {
	base, head := maskedLines(s.base), maskedLines(s.head)
	lost, gained = onlyIn(base, head), onlyIn(head, base)
	// A word that varies on BASE may by chance hold still on HEAD.
	for _, line := range slices.Clone(lost[:min(len(lost), maxTemplates)]) {
		if !strings.Contains(line, varying) {
			continue
		}
		if i := slices.IndexFunc(gained, func(other string) bool { return fits(line, other) }); i >= 0 {
			gained = slices.Delete(gained, i, i+1)
			lost = slices.DeleteFunc(lost, func(other string) bool { return other == line })
		}
	}
	return lost, gained
}

var wordOrMask = regexp.MustCompile(word.String() + "|" + varying)

// fits reports whether line is template with words in place of its masks.
func fits(template, line string) bool {
	return slices.Equal(wordOrMask.Split(template, -1), wordOrMask.Split(line, -1)) &&
		slices.EqualFunc(wordOrMask.FindAllString(template, -1), wordOrMask.FindAllString(line, -1),
			func(want, got string) bool { return want == varying || want == got })
}

// maskedLines splits each repeat's text into lines, masking the words that some repeat lacks.
func maskedLines(texts []any) [][]string {
	words := apply(texts, func(text any) []string { return word.FindAllString(text.(string), -1) })
	repeatsWith := countHolders(words)
	return apply(texts, func(text any) []string {
		masked := word.ReplaceAllStringFunc(text.(string), func(w string) string {
			if repeatsWith[w] < len(texts) {
				return varying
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

// onlyIn returns the lines that are in all of ours and none of theirs.
func onlyIn(ours, theirs [][]string) []string {
	inOurs, inTheirs := countHolders(ours), countHolders(theirs)
	return slices.DeleteFunc(slices.Clone(ours[0]), func(line string) bool { return inOurs[line] < len(ours) || inTheirs[line] > 0 })
}

func (c *comparison) reportLines(at config.Path, lost, gained []string) {
	switch {
	case len(lost) == 0:
		c.report(at, "has %s only on HEAD", shorten(spell(gained[0])))
	case len(gained) == 0:
		c.report(at, "has %s only on BASE", shorten(spell(lost[0])))
	default:
		before, after := fromFirstDifference(lost[0], gained[0])
		c.report(at, "has %s on BASE and %s on HEAD", shorten(spell(before)), shorten(spell(after)))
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
