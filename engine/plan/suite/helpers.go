package suite

import (
	"path"
	"slices"

	"certus/config"
	"certus/engine/change"
	"certus/engine/record"
)

// Helpers lists the changed files that lie where tests keep data and helpers,
// though so do some applications. They reach BASE with the tests, which would
// fail there for want of them, and are still held to coverage.
//
// Code that BASE has stays as it is unless tests share its folder: half of a
// refactor would fail on BASE, and so prove the whole.
func Helpers(env *config.Env, diff *change.Diff) (names []string) {
	tested := map[string]bool{}
	for _, name := range diff.Head.Paths() {
		if folders := helperFolders(name); len(folders) > 0 && HoldsTests(env, name) {
			for _, folder := range folders {
				tested[folder] = true
			}
		}
	}
	for _, f := range diff.Files {
		for _, name := range slices.Compact([]string{f.OldPath, f.Path}) {
			folders, ext := helperFolders(name), path.Ext(name)
			amongTests := slices.ContainsFunc(folders, func(folder string) bool { return tested[folder] })
			if len(folders) > 0 && ext != ".go" && (f.Kind != record.SourceFile || amongTests || f.OldPath == "" && ext != ".py") {
				names = append(names, name)
			}
		}
	}
	return names
}

// helperFolders returns the folders above a file whose names suggest tests.
func helperFolders(name string) (folders []string) {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		switch path.Base(dir) {
		case "fixtures", "test", "spec", "test_data", "test-data", "test_files", "cassettes":
			folders = append(folders, dir)
		}
	}
	return folders
}
