package change

import (
	"context"
	"slices"

	"certus/config"
	"certus/engine/lang"
	"certus/engine/lang/languages"
)

// Mingling is what one tree's file is to tests that may lie inside source.
type Mingling struct {
	// Language is nil unless the file's own tests may lie so.
	Language lang.Mingler
	// Whole says that it holds nothing but tests and their helpers.
	Whole bool
	// Tests is its text with all else blanked, or nil if it has none.
	Tests []byte
	// Stranded says that the other tree lacks the source or the manifest that it is built with.
	Stranded bool
}

// IsSource reports whether the file is source, which may have tests inside it.
func (m Mingling) IsSource() bool { return m.Language != nil && !m.Whole }

type located struct {
	tree *Tree
	name string
}

// Mingled is Examine for a file that the change writes or removes. It says nothing of others.
func (diff *Diff) Mingled(tree *Tree, name string) Mingling { return diff.mingled[located{tree, name}] }

// Examine reads a file of BASE or of HEAD.
func (diff *Diff) Examine(ctx context.Context, tree *Tree, name string) (m Mingling) {
	if !tree.Has(name) {
		return m
	}
	other := diff.Base
	if tree == diff.Base {
		other = diff.Head
	}
	travels := func(name string) bool { return diff.isTest != nil && diff.isTest(name) }
	language := diff.LanguageOf(name)
	m.Language, _ = language.(lang.Mingler)
	// Another language's tests travel wherever they lie.
	m.Stranded = (language == nil || m.Language != nil) && slices.ContainsFunc(diff.suites, func(s config.Suite) bool {
		mingler, mingles := languages.MinglerOf(s.Runner)
		_, inside := lang.Within(s.Dir, name)
		return mingles && inside && slices.ContainsFunc(mingler.RestsOn(ctx, tree, name), func(needed string) bool { return !other.Has(needed) && !travels(needed) })
	})
	if m.Language == nil {
		return m
	}
	text, _ := tree.Read(name) // one too large to read shows no tests
	if m.Whole = travels(name) || m.Language.OnlyTests(ctx, tree, name); m.Whole {
		m.Tests = text
	} else {
		_, m.Tests = languages.Split(ctx, language, text)
	}
	return m
}
