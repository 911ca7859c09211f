package suite

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"certus/config"
	"certus/engine/change"
	"certus/engine/record"
	"certus/engine/suite/outline"
)

// maxAddedText bounds TestFileChange.Added.
const maxAddedText = 64 << 10

// Selection is what a change does to one suite.
type Selection struct{ record.SuiteSelection }

// Touched reports whether the change reaches any of the suite's tests.
func (s Selection) Touched() bool { return slices.ContainsFunc(s.Files, touched) }

// Select finds the tests of a suite that a change adds, edits or affects.
func Select(ctx context.Context, s config.Suite, diff *change.Diff) (Selection, error) {
	sel := Selection{SuiteSelection: record.SuiteSelection{Runner: s.Runner}}
	if s.Runner == config.GoTest {
		sel.Modules = goModules(s, diff.Head)
	}
	runs := func(name string) bool { return name != "" && holdsTests(s, name) && !inOtherModule(s, diff.Head, name) }

	var versions []outline.Versions
	var support []string
	for _, f := range diff.Files {
		if !runs(f.Path) && !runs(f.OldPath) {
			if name := cmp.Or(f.Path, f.OldPath); Owns(s, name) {
				support = append(support, name)
			}
			continue
		}
		before, errBefore := readOutline(ctx, diff.Base, f.OldPath, runs)
		after, errAfter := readOutline(ctx, diff.Head, f.Path, runs)
		if err := errors.Join(errBefore, errAfter); err != nil {
			return Selection{}, err
		}
		versions = append(versions, outline.Versions{Before: before, After: after})
	}
	for _, f := range outline.Compare(versions) {
		if s.Runner == config.JUnit {
			f.Added = addedText(diff, f.Path)
		}
		if !touched(f) {
			support = append(support, f.Path) // other files may use what changed in it
		}
		sel.Files = append(sel.Files, f)
	}
	sel.addUsers(support, slices.DeleteFunc(diff.Head.Paths(), func(name string) bool { return !runs(name) }), diff.Head)
	return sel, ctx.Err()
}

// readOutline returns nil where there is no such test file.
func readOutline(ctx context.Context, tree *change.Tree, name string, runs func(string) bool) (*outline.File, error) {
	if !runs(name) || !tree.Has(name) {
		return nil, nil
	}
	text, err := tree.Read(name)
	if err != nil && !errors.Is(err, change.ErrTooLarge) {
		return nil, err
	}
	return outline.Parse(ctx, name, text), nil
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
func (sel *Selection) addUsers(support, tests []string, head *change.Tree) {
	guess := !sel.Touched()
	var users []string
	for _, name := range support {
		found := owners(sel.Runner, name, tests)
		if len(found) == 0 && guess {
			found = likelyUsers(sel.Runner, name, tests, head)
		}
		users = append(users, found...)
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(users))) {
		i := slices.IndexFunc(sel.Files, func(f record.TestFileChange) bool { return f.Path == name })
		if i < 0 {
			i, sel.Files = len(sel.Files), append(sel.Files, record.TestFileChange{Path: name})
		}
		f := &sel.Files[i]
		f.Rest = stronger(f.Rest, record.Affected)
		for j := range f.Tests {
			f.Tests[j].Touch = stronger(f.Tests[j].Touch, record.Affected)
		}
	}
}

// owners returns the test files to which a support file belongs by its place.
func owners(runner, name string, tests []string) []string {
	dir, _, isData := strings.Cut("/"+name, "/testdata/")
	snapshot := strings.TrimSuffix(strings.Replace(name, "__snapshots__/", "", 1), ".snap")
	return slices.DeleteFunc(slices.Clone(tests), func(test string) bool {
		ownsData := runner == config.GoTest && isData && path.Dir(test) == path.Clean("."+dir)
		return !ownsData && (snapshot == name || test != snapshot)
	})
}

// maxSearchedFiles bounds the test files that are searched for a support file's name.
const maxSearchedFiles = 2000

// likelyUsers returns the test files that name a support file, or else those
// under the nearest folder above it that has any.
func likelyUsers(runner, name string, tests []string, head *change.Tree) []string {
	isTest := slices.Contains(tests, name)
	users := slices.DeleteFunc(slices.Clone(tests[:min(len(tests), maxSearchedFiles)]), func(test string) bool {
		text, _ := head.Read(test) // one too large to read names nothing
		return test == name || !containsWord(string(text), stem(name))
	})
	if isTest && runner != config.GoTest {
		return users
	}
	for dir := name; len(users) == 0 && dir != "."; {
		dir = path.Dir(dir)
		users = slices.DeleteFunc(slices.Clone(tests), func(test string) bool {
			_, under := within(dir, test)
			return !under || isTest && path.Dir(test) != dir
		})
	}
	return users
}

// goModules returns the folder of each module, by its import path.
func goModules(s config.Suite, tree *change.Tree) map[string]string {
	modules := map[string]string{}
	for _, name := range tree.Glob([]string{"**/go.mod"}) {
		_, inside := within(s.Dir, name)
		_, above := within(path.Dir(name), s.Dir)
		text, err := tree.Read(name)
		if module := modfile.ModulePath(text); err == nil && (inside || above) && modules[module] == "" {
			modules[module] = path.Dir(name)
		}
	}
	return modules
}

// inOtherModule reports whether a Go file is beyond the reach of `go test` in the suite's folder.
func inOtherModule(s config.Suite, tree *change.Tree, name string) bool {
	if s.Runner != config.GoTest || tree.Has(path.Join(s.Dir, "go.work")) {
		return false
	}
	for dir := path.Dir(name); dir != "." && dir != s.Dir; dir = path.Dir(dir) {
		if tree.Has(dir + "/go.mod") {
			return true
		}
	}
	return false
}
