package remote_test

import (
	"path/filepath"
	"testing"

	"certus/engine/change/changetest"
	"certus/engine/change/remote"
)

func TestClonesShareAnIdentity(t *testing.T) {
	first, stranger, beside := changetest.New(t), changetest.New(t), t.TempDir()
	first.Commit(changetest.Files{"a": "1"})
	clone, workTree := filepath.Join(beside, "clone"), filepath.Join(beside, "work tree")
	first.Git("clone", "-q", first.Dir, clone)
	first.Git("worktree", "add", "-q", "--detach", workTree)
	want := func(name string, dirs ...string) {
		t.Helper()
		for _, dir := range dirs {
			if got, err := remote.Identity(t.Context(), dir); got != name || err != nil {
				t.Errorf("%s is %q (%v), want %q", dir, got, err, name)
			}
		}
	}
	want(first.Dir, first.Dir, clone, workTree)
	want(stranger.Dir, stranger.Dir)

	first.Git("remote", "add", "origin", "https://user:token@Forge.example/acme/shop.git")
	stranger.Git("remote", "add", "origin", "git@forge.example:acme/shop")
	want("forge.example/acme/shop", first.Dir, clone, workTree, stranger.Dir)
	stranger.Git("remote", "set-url", "origin", "git@forge.example:fork/shop")
	want("forge.example/fork/shop", stranger.Dir)
}
