// Package loss finds what a change takes away: checks from its tests, and
// behaviour from its source. Running HEAD cannot show either, since what is gone
// neither runs nor can be mutated. It compares code as text, and errs towards
// finding a loss. docs/unclaimed.md gives the rules.
package loss

import (
	"context"
	"fmt"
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
		wasTest, wasSource := f.OldPath != "" && isTest(f.OldPath), f.OldPath != "" && holdsSource(f.OldPath)
		if wasTest || f.Kind == record.TestFile {
			tests = append(tests, readFile(ctx, diff, f, wasTest, f.Kind == record.TestFile))
		}
		if wasSource || f.Kind == record.SourceFile {
			sources = append(sources, readFile(ctx, diff, f, wasSource, f.Kind == record.SourceFile))
		}
	}
	removed := removals{diff: diff, counted: map[corpus]map[string]int{}}
	removed.compare(sources)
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

func readFile(ctx context.Context, diff *change.Diff, f record.ChangedFile, before, after bool) *file {
	read := func(tree *change.Tree, name string, wanted bool) version {
		if !wanted || name == "" {
			return version{root: &outline.Code{}}
		}
		text, _ := tree.Read(name) // one too large to read is compared as data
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
