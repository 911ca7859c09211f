package suite

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"certus/config"
	"certus/engine/change"
	"certus/engine/lang"
	"certus/engine/lang/languages"
	"certus/engine/lang/result"
	"certus/engine/lang/testfile"
	"certus/engine/record"
)

// Rules is the edition of the rules by which new runs read reports.
const Rules = result.ByExperiment

// maxAddedText bounds TestFileChange.Added.
const maxAddedText = 64 << 10

// maxGone bounds SuiteSelection.Gone.
const maxGone = 1000

// Selection is what a change does to one suite.
type Selection struct {
	record.SuiteSelection
	// Rewritten holds BASE's test files that the change edits or removes, or whose
	// own data or helpers it does. SupportChanged says that any other may be reached too.
	Rewritten      map[string]bool
	SupportChanged bool
	// support holds the changed files that its tests may use.
	support []string
}

// Touched reports whether the change reaches any of the suite's tests.
func (s Selection) Touched() bool { return slices.ContainsFunc(s.Files, record.TestFileChange.Touched) }

// Select finds the tests of each suite that a change adds, edits or affects.
func Select(ctx context.Context, env *config.Env, diff *change.Diff) ([]Selection, error) {
	surface := SurfaceOf(ctx, diff)
	selections := make([]Selection, len(env.Tests))
	for i, s := range env.Tests {
		var err error
		if selections[i], err = selectEdited(ctx, env, s, diff, surface); err != nil {
			return nil, err
		}
	}
	guess := !slices.ContainsFunc(selections, Selection.Touched)
	for i, s := range env.Tests {
		tests := slices.DeleteFunc(diff.Head.Paths(), func(name string) bool { return !runsFile(s, diff.Head, name) })
		selections[i].addUsers(tests, diff.Head, guess)
		selections[i].addOld(s, diff)
	}
	return selections, ctx.Err()
}

// GuardFiles lists the files of a whole suite if its runner would not find them all by itself.
func GuardFiles(s config.Suite, diff *change.Diff) []string {
	files := slices.DeleteFunc(slices.Concat(diff.Base.Paths(), diff.Head.Paths()), func(name string) bool { return !holdsTests(s, name) })
	if finder, ok := languages.Runner(s.Runner).(lang.Finder); !ok || finder.Finds(s, files) {
		return nil
	}
	return slices.Compact(slices.Sorted(slices.Values(files)))
}

func runsFile(s config.Suite, tree *change.Tree, name string) bool {
	return reaches(s, tree, name) && mayHoldTests(s, tree, name)
}

func reaches(s config.Suite, head *change.Tree, name string) bool {
	builder, builds := languages.Runner(s.Runner).(lang.Builder)
	return name != "" && holdsTests(s, name) && (!builds || builder.Reaches(s, head, name))
}

// selectEdited compares the suite's changed test files, and notes its changed support.
func selectEdited(ctx context.Context, env *config.Env, s config.Suite, diff *change.Diff, surface Surface) (Selection, error) {
	sel := Selection{SuiteSelection: record.SuiteSelection{Runner: s.Runner}}
	builder, builds := languages.Runner(s.Runner).(lang.Builder)
	if builds {
		sel.Modules = builder.Modules(s, diff.Head)
	}
	runs := func(name string) bool {
		return reaches(s, diff.Head, name) && (!builds || builder.Builds(env, s, diff.Head, name))
	}
	isTest := func(name string) bool {
		return slices.ContainsFunc(env.Tests, func(other config.Suite) bool { return !traits(other).Vague && holdsTests(other, name) })
	}

	var versions []testfile.Versions
	for _, f := range diff.Files {
		was, is := diff.Mingled(diff.Base, f.OldPath), diff.Mingled(diff.Head, f.Path)
		if !runs(f.Path) && !runs(f.OldPath) {
			sel.SupportChanged = sel.SupportChanged || Mingles(s) && !sameTests(was, is)
			if name := cmp.Or(f.Path, f.OldPath); Owns(s, name) && !isTest(name) {
				sel.support = append(sel.support, name)
			}
			continue
		}
		before, errBefore := readOutline(ctx, diff, diff.Base, f.OldPath, runs)
		after, errAfter := readOutline(ctx, diff, diff.Head, f.Path, runs)
		if err := errors.Join(errBefore, errAfter); err != nil {
			return Selection{}, err
		}
		v := testfile.Versions{Before: before, After: after}
		switch {
		case !Mingles(s):
			versions = append(versions, v)
		case f.OldPath != f.Path: // a test's name holds its file's
			versions = append(versions, testfile.Versions{Before: before}, testfile.Versions{After: after})
		case !sameTests(was, is):
			versions = append(versions, v)
		}
		// There, any test may use another file's helper without naming the file.
		sel.SupportChanged = sel.SupportChanged || Mingles(s) && f.OldPath != "" && v.AltersSupport()
	}
	for _, f := range testfile.Compare(versions, surface.New) {
		if traits(s).Vague {
			f.Added = addedText(diff, f.Path)
		}
		m := diff.Mingled(diff.Head, f.Path)
		if f.Stranded = m.Stranded; !f.Touched() && !m.IsSource() {
			sel.support = append(sel.support, f.Path) // other files may use what changed in it
		}
		sel.Files = append(sel.Files, f)
	}
	sel.Originals = testfile.Originals(versions, surface.Gone)
	for i, f := range sel.Originals {
		sel.Originals[i].Stranded = diff.Mingled(diff.Base, f.Path).Stranded
	}
	gone := slices.Sorted(maps.Keys(surface.Gone))
	sel.Gone = gone[:min(len(gone), maxGone)]
	return sel, nil
}

// readOutline returns nil where there is no such test file.
func readOutline(ctx context.Context, diff *change.Diff, tree *change.Tree, name string, runs func(string) bool) (*testfile.File, error) {
	if !runs(name) || !tree.Has(name) {
		return nil, nil
	}
	text, err := tree.Read(name)
	if err != nil && !errors.Is(err, change.ErrTooLarge) {
		return nil, err
	}
	if m := diff.Mingled(tree, name); m.IsSource() {
		if text = m.Tests; text == nil {
			return nil, nil
		}
	}
	return languages.TestsAs(ctx, diff.LanguageOf(name), name, text), nil
}

func addedText(diff *change.Diff, name string) string {
	text, _ := diff.Head.Read(name) // it was read for its outline
	lines := strings.SplitAfter(string(text), "\n")
	var added strings.Builder
	file := diff.Files[slices.IndexFunc(diff.Files, func(f record.ChangedFile) bool { return f.Path == name })]
	for _, span := range file.Added {
		added.WriteString(strings.Join(lines[min(span.First-1, len(lines)):min(span.Last, len(lines))], ""))
	}
	return strings.ToValidUTF8(added.String()[:min(added.Len(), maxAddedText)], "")
}

// addUsers marks the tests that use changed support files. A snapshot or
// testdata folder names its tests. Other files are traced only when the change
// touches no test itself, since a shared fixture can select the whole suite.
func (sel *Selection) addUsers(tests []string, head *change.Tree, guess bool) {
	var users []string
	byFolder := languages.Runner(sel.Runner).Traits().ByFolder
	for _, name := range sel.support {
		found := owners(byFolder, name, tests)
		if len(found) == 0 && guess {
			found = likelyUsers(byFolder, name, tests, head)
		}
		users = append(users, found...)
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(users))) {
		i := slices.IndexFunc(sel.Files, func(f record.TestFileChange) bool { return f.Path == name })
		if i < 0 {
			i, sel.Files = len(sel.Files), append(sel.Files, record.TestFileChange{Path: name})
		}
		f := &sel.Files[i]
		f.Rest = f.Rest.Stronger(record.Affected)
		for j := range f.Tests {
			f.Tests[j].Touch = f.Tests[j].Touch.Stronger(record.Affected)
		}
	}
}

// owners returns the test files to which a support file belongs by its place.
func owners(byFolder bool, name string, tests []string) []string {
	dir, _, isData := strings.Cut("/"+name, "/testdata/")
	snapshot := strings.TrimSuffix(strings.Replace(name, "__snapshots__/", "", 1), ".snap")
	return slices.DeleteFunc(slices.Clone(tests), func(test string) bool {
		ownsData := byFolder && isData && path.Dir(test) == path.Clean("."+dir)
		return !ownsData && (snapshot == name || test != snapshot)
	})
}

// maxSearchedFiles bounds the test files that are searched for a support file's name.
const maxSearchedFiles = 2000

// likelyUsers returns the test files that name a support file, or else those
// under the nearest folder above it that has any.
func likelyUsers(byFolder bool, name string, tests []string, head *change.Tree) []string {
	isTest := slices.Contains(tests, name)
	users := slices.DeleteFunc(slices.Clone(tests[:min(len(tests), maxSearchedFiles)]), func(test string) bool {
		text, _ := head.Read(test) // one too large to read names nothing
		return test == name || !lang.ContainsWord(string(text), lang.Stem(name))
	})
	if isTest && !byFolder {
		return users
	}
	for dir := name; len(users) == 0 && dir != "."; {
		dir = path.Dir(dir)
		users = slices.DeleteFunc(slices.Clone(tests), func(test string) bool {
			_, under := lang.Within(dir, test)
			return !under || isTest && path.Dir(test) != dir
		})
	}
	return users
}
