package suite

import (
	"context"
	"maps"
	"path"
	"regexp"
	"slices"

	"certus/engine/change"
	"certus/engine/lang"
	"certus/engine/lang/languages"
	"certus/engine/lang/testfile"
	"certus/engine/record"
)

// Surface is how a change alters the names by which tests reach source.
type Surface struct {
	// Old holds what only BASE declares in that way and place, and New the same of HEAD.
	Old, New testfile.Names
	// Gone holds those of Old that HEAD has not merely moved or given another type.
	Gone testfile.Names
}

// SurfaceOf compares what the changed source files declare.
func SurfaceOf(ctx context.Context, diff *change.Diff) Surface {
	before, after := map[lang.Declaration]bool{}, map[lang.Declaration]bool{}
	for _, f := range diff.Files {
		if f.Kind == record.SourceFile || f.Kind == record.DataFile && f.Path == "" {
			declarations(ctx, diff.LanguageOf(f.OldPath), diff.Base, f.OldPath, diff.Head, before)
			declarations(ctx, diff.LanguageOf(f.Path), diff.Head, f.Path, diff.Base, after)
		}
	}
	old := onlyIn(before, after)
	surface := Surface{Old: old, New: onlyIn(after, before), Gone: maps.Clone(old)}
	maps.DeleteFunc(surface.Gone, func(name string, _ bool) bool { return surface.New[name] })
	return surface
}

// declarations adds what a file declares, and its own name if the other tree lacks it.
func declarations(ctx context.Context, language lang.Language, tree *change.Tree, name string, other *change.Tree, into map[lang.Declaration]bool) {
	text, err := tree.Read(name)
	if err != nil {
		return
	}
	linker, links := language.(lang.Linker)
	if links && len(text) <= languages.MaxParsedBytes {
		for _, d := range linker.Declares(ctx, name, text) {
			into[d] = true
		}
	}
	if other.Has(name) {
		return
	}
	if !links || !language.Runners()[0].Traits().ByFolder {
		into[lang.Declaration{Name: lang.Stem(name), Identity: name}] = true
	}
	if dir := path.Dir(name); dir != "." && !other.HasFolder(dir) {
		into[lang.Declaration{Name: path.Base(dir), Identity: dir}] = true
	}
}

var dunder = regexp.MustCompile(`^__\w+__$`)

func onlyIn(these, others map[lang.Declaration]bool) testfile.Names {
	names := testfile.Names{}
	for d := range these {
		// Python calls a name such as __init__ by itself, and _ is no name.
		if !others[d] && d.Name != "" && d.Name != "_" && !dunder.MatchString(d.Name) {
			names[d.Name] = true
		}
	}
	return names
}

// Pruned returns test files of a tree as they would load where some names are
// missing. It leaves out those that need no edit.
func Pruned(ctx context.Context, diff *change.Diff, tree *change.Tree, names []string, missing testfile.Names) map[string][]byte {
	type group struct {
		linker lang.Linker
		folder string
	}
	groups, mingled := map[group]map[string][]byte{}, map[string]change.Mingling{}
	for _, name := range names {
		linker, links := diff.LanguageOf(name).(lang.Linker)
		if text, err := tree.Read(name); links && err == nil && len(text) <= languages.MaxParsedBytes {
			g := group{linker, path.Dir(name)}
			if diff.LanguageOf(name).Traits().BuildsAsOne {
				g.folder = ""
			}
			if mingled[name] = diff.Examine(ctx, tree, name); mingled[name].Language != nil {
				text = mingled[name].Tests
			}
			if groups[g] == nil {
				groups[g] = map[string][]byte{}
			}
			groups[g][name] = text
		}
	}
	pruned := map[string][]byte{}
	for g, files := range groups {
		g.linker.Without(ctx, files, missing)
		for name, text := range files {
			was, _ := tree.Read(name)
			switch m := mingled[name]; {
			case m.IsSource() && !slices.Equal(m.Tests, text):
				pruned[name] = m.Language.Graft(ctx, was, text)
			case !m.IsSource() && !slices.Equal(was, text):
				pruned[name] = text
			}
		}
	}
	return pruned
}
