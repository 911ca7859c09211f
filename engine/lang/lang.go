// Package lang says what Certus needs of a programming language and of a test
// runner. Each language is a folder below it, and languages lists them.
package lang

import (
	"context"
	"path"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"certus/config"
	"certus/engine/lang/outline"
	"certus/engine/lang/probe"
	"certus/engine/lang/result"
	"certus/engine/lang/testfile"
	"certus/engine/record"
)

// Language reads and instruments one family of source files. Its text is hostile.
type Language interface {
	Traits() Traits
	// Statements outlines a source file, or returns nil if it cannot.
	Statements(ctx context.Context, name string, text []byte) *outline.Outline
	// Tests adds a test file's pieces to f, and reports whether it could parse them.
	Tests(ctx context.Context, f *testfile.File, text []byte) bool
	// Probe adds to a kit what watches the sources run.
	Probe(kit *probe.Builder, sources []probe.Source)
	Runners() []Runner
}

// Traits is what can be said of a language as data.
type Traits struct {
	// Comments has a key for each of its extensions, in lower case.
	Comments map[string]outline.Comments
	// Script matches the start of a program whose name does not give it away.
	Script *regexp.Regexp
	// Tooling matches the names of programs that only a linter or formatter runs.
	Tooling *regexp.Regexp
	// TestNames and Support glob its tests, and what they lean on, whichever runners are declared.
	TestNames, Support []string
	// Settings globs the support that holds only a runner's settings.
	Settings []string
	// Idioms is nil if the static review cannot read its tests.
	Idioms *Idioms
	// NeedsRunner says that it is read as this language only in a suite of one of its
	// own runners. Elsewhere it has lines and their coverage reports, like any other.
	NeedsRunner bool
	// BuildsAsOne says that a Linker is to be given the test files of all folders together.
	BuildsAsOne bool
}

// Idioms match single lines of a test file, so that they work on one that does not parse.
type Idioms struct {
	// Declaration captures a test's name. Skip is for skips with no condition. Focus may be nil.
	Declaration, Assertion, Skip, Focus *regexp.Regexp
}

// Runner runs a suite of tests and reads what became of them.
type Runner interface {
	Traits() RunnerTraits
	// Script returns the shell commands that leave the runner's report in c.Raw.
	Script(c Command) string
	// Parse adds a report's tests to r.
	Parse(r *result.Set, report string, sel record.SuiteSelection) error
}

// RunnerTraits is what can be said of a runner as data.
type RunnerTraits struct {
	// Name is how env.yaml names it.
	Name string
	// Match globs the files that hold its tests, and Support what those alone lean on.
	Match, Support []string
	// Package is the Debian package that it needs. Warm runs one empty test in an
	// empty folder, with the workspace in $root and the suite's folder in $suite.
	Package, Warm string
	// Rivals are the packages that do in place of that one.
	Rivals []string
	// ByFolder says that it loads a folder's files as one.
	ByFolder bool
	// FixedTitles is how many of a test's titles are spelt in its source, and so never vary.
	FixedTitles int
	// Vague says that its report may not say which file a test is in.
	Vague bool
	// CannotList says that it names its tests only by running them.
	CannotList bool
	// KeepsSettings says that a build file chooses its tests, in a way that cannot travel with them.
	KeepsSettings bool
	// KeepsMemo says that it can pass what it compiles on to later twins.
	KeepsMemo bool
}

// Unit names what the runner loads as one with a file.
func (t RunnerTraits) Unit(file string) string {
	if t.ByFolder {
		return path.Dir(file)
	}
	return file
}

// Builder is a Runner that reaches only part of a tree.
type Builder interface {
	// Modules gives the folder of each module, by the name that reports use.
	Modules(s config.Suite, tree probe.Tree) map[string]string
	// Reaches reports whether a file is in one of the suite's modules, and Builds whether its package is built.
	Reaches(s config.Suite, tree probe.Tree, file string) bool
	Builds(env *config.Env, s config.Suite, tree probe.Tree, file string) bool
	// Compiles reports whether the whole suite takes a file by its name, be it a test or not.
	Compiles(s config.Suite, file string) bool
}

// Primer is a Runner that can compile tests into a cache without running any of them.
type Primer interface {
	// Prime returns the shell command for that, or "".
	Prime(c Command) string
}

// Cacher is a Language that may load a compiled copy of a file, and never read the file.
type Cacher interface {
	// CacheFolder is where a file's copy lies, and SourceOf the file of a copy, or "".
	CacheFolder(name string) string
	SourceOf(name string) string
}

// Tracer is a Language whose runners say which functions ran.
type Tracer interface {
	// Bodies returns those of the outermost functions, in order, or none if the text does not parse.
	Bodies(ctx context.Context, text []byte) []Body
}

// Body is the bytes of a function that do nothing until it is called.
type Body struct {
	Function   record.Lines
	Start, End int
	// Lazy says that even a call may not run it, as with a generator.
	Lazy bool
}

// Finder is a Runner that may not find every file of a suite by itself.
type Finder interface {
	Finds(s config.Suite, files []string) bool
}

// Tenant is a Runner that keeps settings in files which other tools share.
type Tenant interface {
	SharedFiles() []string
	// Settings returns one version of such a file, with the settings of another.
	Settings(name string, own, other []byte) []byte
}

// Linker is a Language that knows the names by which its tests reach its source.
type Linker interface {
	Declares(ctx context.Context, name string, text []byte) []Declaration
	// Without edits the test files of one folder so that they load where some names are missing.
	Without(ctx context.Context, files map[string][]byte, missing testfile.Names)
}

// Mingler is a Language whose tests may lie inside its source files.
type Mingler interface {
	// MayHoldTests is a quick look at a file.
	MayHoldTests(text []byte) bool
	// OnlyTests reports whether a whole file is built only for tests, whatever its name.
	OnlyTests(ctx context.Context, tree probe.Tree, name string) bool
	// RestsOn lists the source and the manifests without which a file's tests are no part of any build.
	RestsOn(ctx context.Context, tree probe.Tree, name string) []string
	// Split returns a source file with its tests blanked, and with all else blanked, or nil if it has none.
	Split(ctx context.Context, text []byte) (source, tests []byte)
	// Graft returns one version of a source file, with the tests of another in place of its own.
	Graft(ctx context.Context, own, other []byte) []byte
}

// Declaration is a name in source. Identity tells it from others that are spelt alike.
type Declaration struct{ Name, Identity string }

// Extension is a file's extension, in lower case and without its dot.
func Extension(name string) string {
	return strings.ToLower(strings.TrimPrefix(path.Ext(name), "."))
}

// Within returns name as seen from dir, and whether it lies there.
func Within(dir, name string) (string, bool) {
	if dir == "" || dir == "." {
		return name, true
	}
	return strings.CutPrefix(name, dir+"/")
}

// Stem is a file's name up to its first dot.
func Stem(file string) string {
	name, _, _ := strings.Cut(strings.TrimPrefix(path.Base(file), "."), ".")
	return name
}

// ContainsWord reports whether word is in text, and is not part of a longer name there.
func ContainsWord(text, word string) bool {
	inName := func(r rune, _ int) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }
	for from := 0; word != ""; {
		i := strings.Index(text[from:], word)
		if i < 0 {
			break
		}
		from += i
		if !inName(utf8.DecodeLastRuneInString(text[:from])) && !inName(utf8.DecodeRuneInString(text[from+len(word):])) {
			return true
		}
		from++
	}
	return false
}
