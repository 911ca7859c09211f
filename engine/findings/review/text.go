package review

import (
	"path"
	"regexp"
	"strings"
	"unicode"

	"certus/engine/record"
)

var (
	conflictMarker = regexp.MustCompile(`^(<{7}|>{7})( \S|$)`)
	// quotesConflicts matches the files in which markers are usually the subject.
	quotesConflicts = regexp.MustCompile(`\.(patch|diff|snap|golden)$|(^|/)(testdata|fixtures)/`)
	translation     = regexp.MustCompile(`\.(po|pot|arb|xliff?|xlf|strings|resx|ftl)$|(^|/)(locales?|i18n|l10n|translations|lang|values-\w+)/.*\.(json|ya?ml|xml|properties)$`)
)

func (r *reviewer) conflictMarkers(f *file) {
	if quotesConflicts.MatchString(f.Path) {
		return
	}
	markdown, fenced, open := path.Ext(f.Path) == ".md", false, false
	for i, line := range f.after {
		if markdown && strings.HasPrefix(line, "```") {
			fenced = !fenced
		}
		if fenced || !conflictMarker.MatchString(line) || !covers(f.Added, i+1) {
			continue
		}
		if line[0] == '<' || !open {
			r.remark("conflict-marker", record.Warning, f, i+1, "A merge conflict marker was left here. Resolve the conflict and remove it.")
		}
		open = line[0] == '<'
	}
}

// hiddenCharacters finds the controls that make text display in another order
// than it is parsed. The plain direction marks reorder too little to hide code.
func (r *reviewer) hiddenCharacters(f *file) {
	if translation.MatchString(f.Path) {
		return
	}
	for n, line := range f.added() {
		for _, c := range line {
			if c >= '\u202a' && unicode.Is(unicode.Bidi_Control, c) {
				r.remark("hidden-character", record.Warning, f, n,
					"This line holds the invisible character %U, which can make it read differently from how it runs. Remove it or write it as an escape.", c)
				break
			}
		}
	}
}
