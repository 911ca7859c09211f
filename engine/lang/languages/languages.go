// Package languages is the one list of the languages that Certus knows.
package languages

import (
	"bytes"
	"context"
	"path"
	"slices"

	"certus/config"
	"certus/engine/lang"
	"certus/engine/lang/generic"
	"certus/engine/lang/golang"
	"certus/engine/lang/java"
	"certus/engine/lang/javascript"
	"certus/engine/lang/outline"
	"certus/engine/lang/python"
	"certus/engine/lang/rust"
	"certus/engine/lang/testfile"
)

const (
	// MaxParsedBytes is the size of the largest file that is parsed.
	MaxParsedBytes = 2 << 20
	// MaxLines is the length of the longest that is outlined at all.
	MaxLines = 500_000
)

// All lists the languages. The last takes the programs that no other does.
func All() []lang.Language {
	return []lang.Language{python.Language{}, javascript.Language{}, golang.Language{}, java.Language{}, rust.Language{}, Other()}
}

// Other is the language of source that has no parser here.
func Other() lang.Language { return generic.Language{} }

func first(match func(lang.Traits) bool) lang.Language {
	all := All()
	if i := slices.IndexFunc(all, func(l lang.Language) bool { return match(l.Traits()) }); i >= 0 {
		return all[i]
	}
	return nil
}

// Of returns the language that a file's name shows, or nil.
func Of(name string) lang.Language {
	if path.Base(name) == "Rakefile" {
		return Other()
	}
	return first(func(t lang.Traits) bool { _, ok := t.Comments[lang.Extension(name)]; return ok })
}

// Among is Of in a repository that declares these suites.
func Among(suites []config.Suite, name string) lang.Language {
	l := Of(name)
	runsIt := func(s config.Suite) bool {
		_, inside := lang.Within(s.Dir, name)
		return inside && slices.ContainsFunc(l.Runners(), func(r lang.Runner) bool { return r.Traits().Name == s.Runner })
	}
	if l != nil && l.Traits().NeedsRunner && !slices.ContainsFunc(suites, runsIt) {
		return Other()
	}
	return l
}

// OfScript returns the language that a file's start shows, or nil.
func OfScript(text []byte) lang.Language {
	return first(func(t lang.Traits) bool { return t.Script != nil && t.Script.Match(text) })
}

// IsTooling reports whether only a linter or formatter ever runs the file.
func IsTooling(name string) bool {
	return first(func(t lang.Traits) bool { return t.Tooling != nil && t.Tooling.MatchString(path.Base(name)) }) != nil
}

// Runner returns the runner that env.yaml names.
func Runner(name string) lang.Runner {
	for _, l := range All() {
		for _, r := range l.Runners() {
			if r.Traits().Name == name {
				return r
			}
		}
	}
	return generic.JUnit{}
}

// Statements outlines a source file. One that its parser cannot read has a node
// on every line, so that nothing hides behind a syntax error. One past MaxLines
// has none, so no change to it may be accepted.
func Statements(ctx context.Context, l lang.Language, name string, text []byte) *outline.Outline {
	if bytes.Count(text, []byte("\n")) > MaxLines {
		return outline.New(nil)
	}
	if len(text) <= MaxParsedBytes {
		if o := l.Statements(ctx, name, text); o != nil {
			return o
		}
	}
	comments, known := l.Traits().Comments[lang.Extension(name)]
	if !known {
		comments.Line = "#"
	}
	return outline.Lines(text, comments)
}

// Tests outlines a test file. One that cannot be parsed has no tests.
func Tests(ctx context.Context, name string, text []byte) *testfile.File {
	return TestsAs(ctx, Of(name), name, text)
}

// TestsAs is Tests for a file of a given language, which may be nil.
func TestsAs(ctx context.Context, l lang.Language, name string, text []byte) *testfile.File {
	f := &testfile.File{Path: name}
	if l == nil {
		l = Other()
	}
	if len(text) > MaxParsedBytes || !l.Tests(ctx, f, text) {
		return testfile.Opaque(name, text)
	}
	return f
}
