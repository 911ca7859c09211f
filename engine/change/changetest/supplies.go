package changetest

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"testing"

	"certus/engine/change"
)

// Submodule commits files in a repository of its own at a path of the work tree,
// which it makes if need be, and returns that repository. The next Commit pins it.
// Writing .gitmodules is left to the caller.
func (r *Repo) Submodule(at string, files Files) *Repo {
	r.t.Helper()
	sub := &Repo{Dir: filepath.Join(r.Dir, at), t: r.t}
	r.check(os.MkdirAll(sub.Dir, 0o755))
	sub.Git("init", "-q", "--template=", "-b", "main")
	sub.Commit(files)
	return sub
}

// GitModules returns a .gitmodules for pairs of a path and an address.
func GitModules(pairs ...string) (text string) {
	for ; len(pairs) > 1; pairs = pairs[2:] {
		text += fmt.Sprintf("[submodule %[1]q]\n\tpath = %[1]q\n\turl = %[2]q\n", pairs[0], pairs[1])
	}
	return text
}

// StoreLFS puts an object in the repository's LFS store, and returns its pointer.
func (r *Repo) StoreLFS(content string) string {
	r.t.Helper()
	oid := OID(content)
	r.Write(Files{path.Join(".git/lfs/objects", oid[:2], oid[2:4], oid): content})
	return Pointer(content)
}

// OID returns the name of an LFS object.
func OID(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }

// Pointer returns the file that git holds in place of an LFS object.
func Pointer(content string) string {
	return fmt.Sprintf("version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %d\n", OID(content), len(content))
}

// Checkout unpacks a supplied tree as a twin gets it, .git included.
func Checkout(t testing.TB, tree *change.Tree) *Repo {
	t.Helper()
	r := &Repo{Dir: t.TempDir(), t: t}
	var files, git bytes.Buffer
	r.check(tree.Tar(t.Context(), &files, tree.Whole().Paths()))
	r.check(tree.TarGit(t.Context(), &git))
	for _, archive := range []*bytes.Buffer{&files, &git} {
		unpack := exec.Command("tar", "-x", "-C", r.Dir)
		unpack.Stdin = archive
		r.check(unpack.Run())
	}
	return r
}
