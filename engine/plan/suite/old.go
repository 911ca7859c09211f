package suite

import (
	"path"
	"slices"
	"strings"

	"certus/config"
	"certus/engine/change"
	"certus/engine/lang"
	"certus/engine/lang/languages"
	"certus/engine/record"
)

// maxNear bounds the old test files that are repeated in search of a flake.
const maxNear = 10

// addOld finds the tests of BASE that the change may have rewritten, and some that lie near its source.
func (sel *Selection) addOld(s config.Suite, diff *change.Diff) {
	tests := slices.DeleteFunc(diff.Base.Paths(), func(name string) bool { return !runsFile(s, diff.Base, name) })
	byFolder := traits(s).ByFolder
	sel.Rewritten = map[string]bool{}
	var rewritten, sources, folders []string
	for _, f := range sel.Originals {
		rewritten = append(rewritten, f.Path)
	}
	for _, f := range sel.Files {
		if slices.Contains(tests, f.Path) {
			rewritten = append(rewritten, f.Path)
		}
	}
	for _, name := range sel.support {
		owning := owners(byFolder, name, tests)
		rewritten = append(rewritten, owning...)
		// New data can hide nothing, but new code or settings can.
		canHide := diff.Base.Has(name) || languages.Of(name) != nil || config.MatchesAny(ownSettings(), name)
		sel.SupportChanged = sel.SupportChanged || canHide && len(owning) == 0 && !holdsTests(s, name)
	}
	for _, source := range diff.Sources {
		sources, folders = append(sources, lang.Stem(source.Path)), append(folders, path.Dir(source.Path))
	}
	texts := map[string]string{}
	for _, name := range tests[:min(len(tests), maxSearchedFiles)] {
		text, _ := diff.Base.Read(name) // one too large to read names nothing
		texts[name] = string(text)
		names := func(word string) bool { return lang.ContainsWord(texts[name], word) }
		isNear := slices.ContainsFunc(sources, names) || byFolder && slices.Contains(folders, path.Dir(name))
		if unit := traits(s).Unit(name); isNear && diff.Head.Has(name) && len(sel.Near) < maxNear && !slices.Contains(sel.Near, unit) {
			sel.Near = append(sel.Near, unit)
		}
	}
	if !byFolder {
		rewritten = append(rewritten, leaningOn(sel.Originals, texts)...)
	}
	// A new file can set up all the tests that are built with it.
	for _, f := range diff.Files {
		if byFolder && f.OldPath == "" && f.Kind == record.TestFile && holdsTests(s, f.Path) {
			rewritten = append(rewritten, FilesOf(s, []string{path.Dir(f.Path)}, diff.Base)...)
		}
	}
	for _, name := range rewritten {
		sel.Rewritten[name] = true
	}
}

// leaningOn returns the test files that name one of some others, or a file that does.
// One may hold another's helpers, or the class that it extends.
func leaningOn(files []record.TestFileChange, texts map[string]string) (found []string) {
	var next []string
	for _, f := range files {
		next = append(next, f.Path)
	}
	for ; len(next) > 0; next = next[1:] {
		module := strings.TrimSuffix(path.Base(next[0]), path.Ext(next[0]))
		for name, text := range texts {
			if lang.ContainsWord(text, module) {
				delete(texts, name)
				found, next = append(found, name), append(next, name)
			}
		}
	}
	return found
}

// FilesOf lists the test files of some units. It lists none unless every tree has each unit.
func FilesOf(s config.Suite, units []string, trees ...*change.Tree) (files []string) {
	runner := traits(s)
	for _, tree := range trees {
		found := map[string]bool{}
		for _, name := range tree.Paths() {
			if unit := runner.Unit(name); slices.Contains(units, unit) && runsFile(s, tree, name) {
				found[unit], files = true, append(files, name)
			}
		}
		if len(found) < len(units) {
			return nil
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(files)))
}
