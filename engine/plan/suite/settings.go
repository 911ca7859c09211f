package suite

import (
	"bytes"
	"path"
	"slices"

	"certus/config"
	"certus/engine/change"
	"certus/engine/lang"
	"certus/engine/lang/languages"
)

// Settings returns a file of one tree with the test runners' settings as another
// tree has them. They are test support, though they share a file with much that is not.
func Settings(env *config.Env, name string, own, other *change.Tree) []byte {
	text, _ := own.Read(name) // a missing file has no settings
	theirs, _ := other.Read(name)
	for _, s := range env.Tests {
		runner, shares := languages.Runner(s.Runner).(lang.Tenant)
		_, inside := lang.Within(s.Dir, name)
		_, above := lang.Within(path.Dir(name), s.Dir)
		if shares && (inside || above) {
			text = runner.Settings(name, text, theirs)
		}
	}
	return text
}

// ChangedSettings lists the shared files in which the change edits a runner's
// settings, and the new files that those settings name, such as a plugin.
func ChangedSettings(env *config.Env, diff *change.Diff) (shared, named []string) {
	changed, removed := diff.Head.Delta(diff.Base)
	var settings []byte
	for _, name := range append(changed, removed...) {
		isTenant := func(s config.Suite) bool {
			runner, shares := languages.Runner(s.Runner).(lang.Tenant)
			return shares && config.MatchesAny(runner.SharedFiles(), name)
		}
		if !slices.ContainsFunc(env.Tests, isTenant) {
			continue
		}
		was, _ := diff.Base.Read(name)
		is, _ := diff.Head.Read(name)
		// A runner may add to a file's settings, and never take from them.
		if now := Settings(env, name, diff.Base, diff.Head); !bytes.Equal(was, now) || is != nil && !bytes.Equal(is, Settings(env, name, diff.Head, diff.Base)) {
			shared, settings = append(shared, name), append(settings, now...)
		}
	}
	isTest := IsTest(env)
	for _, name := range changed {
		if isTest(name) && config.MatchesAny(ownSettings(), name) {
			text, _ := diff.Head.Read(name)
			settings = append(settings, text...)
		}
	}
	for _, name := range changed {
		isNamed := lang.ContainsWord(string(settings), path.Base(name)) || lang.ContainsWord(string(settings), "-p "+lang.Stem(name))
		if isNamed && !diff.Base.Has(name) && languages.Of(name) != nil {
			named = append(named, name)
		}
	}
	return shared, named
}

// ownSettings globs the files that hold a runner's settings and nothing else.
func ownSettings() (globs []string) {
	for _, l := range languages.All() {
		globs = append(globs, l.Traits().Settings...)
	}
	return globs
}
