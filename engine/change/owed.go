package change

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strings"

	"certus/config/shorten"
	"certus/engine/lang/outline"
	"certus/engine/lang/probe"
	"certus/engine/record"
)

const maxShownRunes = 60

// marked is a statement of a commit, with what finds it again.
type marked struct {
	record.Mark
	lines record.Lines
	site  outline.Site
}

// marksOf marks each statement of a file, or none if it is not source.
func (diff *Diff) marksOf(ctx context.Context, tree *Tree, name string) (marks []marked, v version) {
	v, err := classify(tree, name, Options{Suites: diff.suites})
	if err != nil || v.kind != record.SourceFile {
		return nil, v
	}
	digest := func(tokens []string) string {
		return fmt.Sprintf("%.8x", sha256.Sum256([]byte(strings.Join(tokens, "\x00"))))
	}
	lines := strings.Split(string(v.text), "\n")
	// A minified file has all its statements on one line.
	shown := func(line int) string {
		return shorten.Words(shorten.Prefix(lines[line-1], 20*maxShownRunes), maxShownRunes)
	}
	var previous *outline.Code
	for c := range v.outline(ctx).Tree().All() {
		if c.Unit == nil {
			continue
		}
		// A function's head is left out, so that renaming it loses nothing.
		var leading []string
		if previous != nil && !previous.IsFunction() && previous.Function() == c.Function() {
			leading = previous.Own()
		}
		mark := record.Mark{Path: name, Function: c.Function(), Text: digest(c.Own()), After: digest(leading), Shown: shown(c.Lines.First)}
		marks, previous = append(marks, marked{mark, c.Lines, c.Unit.Site}), c
	}
	return marks, v
}

// MarkNodes gives each changed node its mark, so that a run of it can be owed.
func (diff *Diff) MarkNodes(ctx context.Context) {
	diff.Marks = make([]record.Mark, len(diff.Nodes))
	for _, s := range diff.Sources {
		type place struct {
			lines record.Lines
			site  outline.Site
		}
		marks, _ := diff.marksOf(ctx, diff.Head, s.Path)
		at := map[place]record.Mark{}
		for _, m := range marks {
			at[place{m.lines, m.site}] = m.Mark
		}
		for i, site := range s.Sites {
			diff.Marks[s.FirstNode+i] = at[place{diff.Nodes[s.FirstNode+i].Lines, site}]
		}
	}
}

// Watch finds, in HEAD, the statements whose run is owed. A debt whose statement
// is not there is gone, unless the change merely began before the target branch got it.
func (diff *Diff) Watch(ctx context.Context, open []record.Debt, target *Tree) {
	head, base, onTarget := diff.finder(diff.Head), diff.finder(diff.Base), diff.finder(target)
	byFile := map[string][]record.Watched{}
	sites := map[string][]outline.Site{}
	var names []string
	for _, d := range open {
		if d.Code.Path == "" {
			continue
		}
		found := head.find(ctx, d.Code)
		if len(found) == 0 && (len(base.find(ctx, d.Code)) > 0 || len(onTarget.find(ctx, d.Code)) == 0) {
			diff.Gone = append(diff.Gone, d.Digest)
		}
		for _, m := range found {
			if byFile[m.Path] == nil {
				names = append(names, m.Path)
			}
			byFile[m.Path] = append(byFile[m.Path], record.Watched{Debt: d.Digest, Node: record.Node{Path: m.Path, Lines: m.lines}})
			sites[m.Path] = append(sites[m.Path], m.site)
		}
	}
	for _, name := range names {
		v := head.versions[name]
		diff.Owed = append(diff.Owed, Source{probe.Source{Path: name, Text: v.text, Sites: sites[name], FirstNode: len(diff.Watched)}, v.language})
		diff.Watched = append(diff.Watched, byFile[name]...)
	}
}

// finder looks for marked statements in one tree.
type finder struct {
	diff     *Diff
	tree     *Tree
	marks    map[string][]marked
	versions map[string]version
}

func (diff *Diff) finder(tree *Tree) finder {
	return finder{diff, tree, map[string][]marked{}, map[string]version{}}
}

func (f finder) in(ctx context.Context, name string) []marked {
	if _, read := f.marks[name]; !read {
		f.marks[name], f.versions[name] = f.diff.marksOf(ctx, f.tree, name)
	}
	return f.marks[name]
}

// find returns the statements that may be the marked one. It follows a function
// that was renamed, and a file that was.
func (f finder) find(ctx context.Context, want record.Mark) (found []marked) {
	keep := func(marks []marked, match func(marked) bool) []marked {
		return slices.DeleteFunc(slices.Clone(marks), func(m marked) bool { return !match(m) })
	}
	isSame := func(m marked) bool { return m.Text == want.Text && m.After == want.After }
	var marks []marked
	for _, name := range f.homes(want) {
		marks = append(marks, f.in(ctx, name)...)
	}
	beside := keep(marks, func(m marked) bool { return m.Function == want.Function })
	if found = keep(beside, isSame); len(found) > 0 {
		return found
	}
	if len(beside) == 0 || !f.tree.Has(want.Path) {
		return keep(marks, isSame)
	}
	return keep(beside, func(m marked) bool { return m.Text == want.Text })
}

// maxSearchedFiles bounds the files in which a moved statement is looked for.
const maxSearchedFiles = 5000

// homes returns a marked statement's file or, if that is gone, those of its language that hold its first line.
func (f finder) homes(want record.Mark) (names []string) {
	if f.tree.Has(want.Path) {
		return []string{want.Path}
	}
	alike := slices.DeleteFunc(f.tree.Paths(), func(name string) bool { return path.Ext(name) != path.Ext(want.Path) })
	return slices.DeleteFunc(alike[:min(len(alike), maxSearchedFiles)], func(name string) bool {
		text, _ := f.tree.Read(name) // one too large to read holds no statement
		return !strings.Contains(shorten.Words(string(text), len(text)), strings.TrimSuffix(want.Shown, shorten.Ellipsis))
	})
}
