// Package loss finds what a change takes away: checks from its tests, and
// behaviour from its source. Running HEAD cannot show either, since what is gone
// neither runs nor can be mutated. It compares code as text, and errs towards
// finding a loss. docs/unclaimed.md gives the rules.
package loss

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"certus/config/shorten"
	"certus/engine/change"
	"certus/engine/lang"
	"certus/engine/lang/languages"
	"certus/engine/lang/outline"
	"certus/engine/record"
)

const (
	maxLosses     = 50
	maxQuoteRunes = 80
)

// Find compares the two versions of each changed file. holdsSource says whether BASE's file of that name is source.
func Find(ctx context.Context, diff *change.Diff, isTest, holdsSource func(path string) bool) record.Unclaimed {
	var tests, sources []*file
	for _, f := range diff.Files {
		was, is := diff.Mingled(diff.Base, f.OldPath), diff.Mingled(diff.Head, f.Path)
		wasTest := f.OldPath != "" && isTest(f.OldPath) || was.Tests != nil
		wasSource := f.OldPath != "" && holdsSource(f.OldPath) && !was.Whole || was.IsSource() && is.Whole
		if nowTest := f.Kind == record.TestFile || is.Tests != nil; wasTest || nowTest {
			tests = append(tests, readFile(ctx, diff, f, true, wasTest, nowTest))
		}
		if wasSource || f.Kind == record.SourceFile {
			sources = append(sources, readFile(ctx, diff, f, false, wasSource, f.Kind == record.SourceFile))
		}
	}
	removed := removals{diff: diff, counted: map[corpus]map[string]int{}}
	removed.compare(sources)
	others := users{diff: diff}
	for _, f := range sources {
		removed.losses = slices.Concat(removed.losses, f.unbound(), others.leftBehind(ctx, f))
	}
	losses := append(weakenings(tests, len(sources) > 0), removed.losses...)
	return record.Unclaimed{Losses: losses[:min(len(losses), maxLosses)], Inert: inertNodes(diff, sources), Dropped: removed.dropped[:min(len(removed.dropped), maxLosses)]}
}

// file is a changed file. A version that is not of the kind being compared is empty.
type file struct {
	record.ChangedFile
	before, after version
}

type version struct {
	path  string
	lines []string
	// language is nil for data.
	language lang.Language
	root     *outline.Code
}

// readFile reads, of a source file that holds tests, either those or the rest.
func readFile(ctx context.Context, diff *change.Diff, f record.ChangedFile, tests, before, after bool) *file {
	read := func(tree *change.Tree, name string, wanted bool) version {
		if !wanted || name == "" {
			return version{root: &outline.Code{}}
		}
		text, _ := tree.Read(name) // one too large to read is compared as data
		if m := diff.Mingled(tree, name); m.IsSource() && tests {
			text = m.Tests
		} else if m.IsSource() {
			text, _ = languages.Split(ctx, diff.LanguageOf(name), text)
		}
		v := version{path: name, lines: strings.Split(string(text), "\n"), language: diff.LanguageOf(name), root: &outline.Code{}}
		if v.language == nil {
			v.language = languages.OfScript(text)
		}
		if v.language != nil {
			v.root = languages.Statements(ctx, v.language, name, text).Tree()
		}
		return v
	}
	return &file{f, read(diff.Base, f.OldPath, before), read(diff.Head, f.Path, after)}
}

// quote shows a line of the file.
func (v version) quote(line int) string {
	return record.Backticked(shorten.Words(v.lines[line-1], maxQuoteRunes))
}

// lost places a loss where a line of BASE would stand in HEAD.
func (f *file) lost(line int, format string, args ...any) record.Loss {
	if f.Path == "" {
		return record.Loss{Path: f.OldPath, Line: line, What: fmt.Sprintf(format, args...)}
	}
	at := line
	for _, span := range f.Removed {
		at -= max(min(span.Last+1, line)-span.First, 0)
	}
	for _, span := range f.Added {
		if span.First < at {
			at += span.Last - span.First + 1
		}
	}
	return f.at(max(min(at, len(f.after.lines)-1), 1), format, args...)
}

// at places a loss on a line of HEAD.
func (f *file) at(line int, format string, args ...any) record.Loss {
	return record.Loss{Path: f.Path, Line: line, What: fmt.Sprintf(format, args...)}
}
