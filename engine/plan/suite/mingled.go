package suite

import (
	"bytes"
	"context"
	"maps"
	"slices"

	"certus/config"
	"certus/engine/change"
	"certus/engine/lang"
	"certus/engine/lang/languages"
)

// Where a language's tests may lie inside its source files, they reach the other
// twin by a graft: it keeps its own source, and gets their part of the file.

// Mingles reports whether the suite's tests may lie inside source files.
func Mingles(s config.Suite) bool {
	_, mingles := languages.MinglerOf(s.Runner)
	return mingles
}

// mayHoldTests is false for a source file that plainly has none.
func mayHoldTests(s config.Suite, tree *change.Tree, name string) bool {
	mingler, mingles := languages.MinglerOf(s.Runner)
	if !mingles {
		return true
	}
	text, err := tree.Read(name)
	return err != nil || mingler.MayHoldTests(text)
}

func sameTests(before, after change.Mingling) bool {
	return slices.EqualFunc(bytes.Fields(before.Tests), bytes.Fields(after.Tests), bytes.Equal)
}

// Carried divides what the change does to tests into the files that travel whole, and
// those that are grafted. An overlay holds the files that would travel by their names.
func Carried(diff *change.Diff, overlay []string) (whole, grafts []string) {
	changed, removed := diff.Head.Delta(diff.Base)
	stays := map[string]bool{}
	for _, name := range append(changed, removed...) {
		before, after := diff.Mingled(diff.Base, name), diff.Mingled(diff.Head, name)
		switch {
		case before.IsSource() || after.IsSource():
			if stays[name] = true; !sameTests(before, after) {
				grafts = append(grafts, name)
			}
		case before.Stranded || after.Stranded:
			stays[name] = true
		case before.Whole || after.Whole:
			overlay = append(overlay, name)
		}
	}
	return slices.DeleteFunc(overlay, func(name string) bool { return stays[name] }), grafts
}

// Grafted returns what a twin is to write over its own tree: the grafts of another
// tree's tests, and a plan's inputs, which stand for that tree's files of their names.
func Grafted(ctx context.Context, diff *change.Diff, own, other *change.Tree, grafts []string, inputs map[string][]byte) map[string][]byte {
	files := map[string][]byte{}
	for _, name := range grafts {
		files[name], _ = other.Read(name) // it was read for its tests
	}
	maps.Copy(files, inputs)
	for name, text := range files {
		mingler, mingles := diff.LanguageOf(name).(lang.Mingler)
		isGraft := slices.Contains(grafts, name)
		if !mingles || !isGraft && !other.Has(name) || own == other && own.Has(name) {
			continue
		}
		ours, err := own.Read(name)
		switch m := diff.Examine(ctx, other, name); {
		case m.Whole && !m.Stranded && !isGraft:
		case err != nil || m.Stranded || max(len(ours), len(text)) > languages.MaxParsedBytes:
			delete(files, name)
		default:
			// A file that only this tree has loses its tests, which may need helpers that were replaced.
			files[name] = mingler.Graft(ctx, ours, text)
		}
	}
	return files
}
