package config

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"

	"certus/config/shorten"
)

// Problem is one thing wrong with a file. Line counts from 1.
type Problem struct {
	File    string `json:"file"`
	Line    int    `json:"line"`
	Message string `json:"message"`
}

func (p Problem) String() string {
	return strings.Map(func(r rune) rune {
		if !strconv.IsGraphic(r) {
			return '?' // A file's name may hold a terminal's controls.
		}
		return r
	}, fmt.Sprintf("%s:%d: %s", p.File, p.Line, p.Message))
}

// Problems is everything wrong with a file, in line order. It is the only
// kind of error that the Parse functions, Decode and Check return.
type Problems []Problem

func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.String()
	}
	return strings.Join(lines, "\n")
}

// err orders the problems, and is nil when there are none.
func (ps Problems) err() error {
	if len(ps) == 0 {
		return nil
	}
	slices.SortStableFunc(ps, func(a, b Problem) int { return cmp.Compare(a.Line, b.Line) })
	return slices.Compact(ps)
}

// quote makes a user's text safe and short enough to stand in a message.
func quote(s string) string {
	const most = 80
	if len(s) > most {
		return strconv.Quote(shorten.Prefix(s, most)) + "…"
	}
	return strconv.Quote(s)
}

// nearest returns the choice that is fewest edits from word, and whether it is
// close enough to be what was meant.
func nearest(word string, choices []string) (best string, likely bool) {
	const longest = 64 // edit distance is quadratic
	word = strings.ToLower(word[:min(len(word), longest)])
	least := -1
	for _, choice := range choices {
		folded := strings.ToLower(choice[:min(len(choice), longest)])
		distance := levenshtein.ComputeDistance(word, folded)
		if min(len(word), len(folded)) >= 3 && (strings.HasPrefix(word, folded) || strings.HasPrefix(folded, word)) {
			distance = min(distance, 2)
		}
		if least < 0 || distance < least {
			best, least = choice, distance
		}
	}
	return best, least >= 0 && least <= max(2, len(word)/3) && least < len(word)
}

// unknown words the complaint that word is none of choices.
func unknown(what, word string, choices []string) string {
	complaint := fmt.Sprintf("unknown %s %s", what, quote(word))
	best, likely := nearest(word, choices)
	switch {
	case len(choices) == 0:
		return complaint + "; there is none to choose from"
	case likely:
		return fmt.Sprintf("%s; did you mean %s?", complaint, quote(best))
	case len(choices) == 1:
		return fmt.Sprintf("%s; the only one is %s", complaint, quote(best))
	case len(choices) > 20:
		return fmt.Sprintf("%s; the nearest is %s", complaint, quote(best))
	}
	var others []string
	for _, choice := range choices {
		if choice != best {
			others = append(others, label(choice))
		}
	}
	return fmt.Sprintf("%s; the nearest is %s (others: %s)", complaint, quote(best), strings.Join(others, ", "))
}

// label is a name as messages show it: bare when plain, else quoted.
func label(name string) string {
	if len(name) <= 80 && name != "" && keyLength(name) == len(name) {
		return name
	}
	return quote(name)
}
