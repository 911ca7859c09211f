package change_test

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"certus/engine/change"
	"certus/engine/change/changetest"
)

// answersAlike holds a twin's git to what the original's says at the same commit.
func answersAlike(t *testing.T, r *changetest.Repo, commands ...string) *changetest.Repo {
	t.Helper()
	tree := supplied(t, r.Dir, "HEAD")[0]
	same(t, "lacks", lacks(tree), []string(nil))
	twin := changetest.Checkout(t, tree)
	for _, command := range append(commands, "rev-parse HEAD", "describe --tags --always --long --dirty", "describe --always", "ls-files --stage", "status --porcelain", "log -1") {
		same(t, command, twin.Git(strings.Fields(command)...), r.Git(strings.Fields(command)...))
	}
	same(t, "top level", twin.Git("rev-parse", "--show-toplevel"), twin.Dir)
	return twin
}

func TestGitFolder(t *testing.T) {
	t.Parallel()
	r := changetest.New(t)
	r.Commit(files{"go.mod": "module shop\n\ngo 1.24\n", "main.go": "package main\n\nfunc main() {}\n", "sub/é": "1"})
	r.Git("tag", "-am", "One", "v1.0.0")
	r.Git("tag", "-am", "A tag of a tag", "again", "v1.0.0")
	r.Git("checkout", "-qb", "private")
	r.Commit(files{"private": "sesame"})
	r.Git("tag", "sesame")
	r.Git("checkout", "-q", "main")
	r.Commit(files{"b": "1"})
	r.Git("tag", "v1.1.0")
	r.Commit(files{"b": "2", ".git/hooks/post-index-change": "sesame"})
	r.Git("remote", "add", "origin", "https://user:sesame@forge.invalid/shop")

	twin := answersAlike(t, r, "rev-list --count HEAD", "rev-parse --is-shallow-repository", "describe --match v1.0*", "diff", "archive HEAD", "show HEAD:b")
	same(t, "tags", twin.Git("tag"), "again\nv1.0.0\nv1.1.0")
	same(t, "walking", fs.WalkDir(os.DirFS(twin.Dir), ".git", func(name string, file fs.DirEntry, err error) error {
		if err == nil && !file.IsDir() && (strings.Contains(content(twin, name), "sesame") || strings.Contains(content(twin, name), r.Dir)) {
			t.Errorf("%s holds something of the original", name)
		}
		return err
	}), nil)
	twin.Write(files{"b": "3"})
	same(t, "an edit", twin.Git("status", "--porcelain"), "M b")
}

func TestGoStampsABuild(t *testing.T) {
	if testing.Short() {
		t.Skip("links programs")
	}
	t.Parallel()
	goTool := must(exec.LookPath("go"))
	for _, padding := range []int{0, 17 << 20} {
		r := changetest.New(t)
		r.Commit(files{"go.mod": "module shop\n\ngo 1.24\n", "main.go": "package main\n\nfunc main() {}\n", "padding": strings.Repeat("x", padding)})
		r.Git("tag", "v1.0.0")
		commit := r.Commit(nil)
		twin := changetest.Checkout(t, supplied(t, r.Dir, "HEAD")[0])
		for path, stamped := range map[string]bool{os.Getenv("PATH"): true, t.TempDir(): false} {
			program := filepath.Join(t.TempDir(), "shop")
			build := exec.Command(goTool, "build", "-o", program)
			build.Dir, build.Env = twin.Dir, append(os.Environ(), "PATH="+path, "GOFLAGS=-buildvcs=auto")
			if out, err := build.CombinedOutput(); err != nil {
				t.Fatalf("%v: %s", err, out)
			}
			info := string(must(exec.Command(goTool, "version", "-m", program).Output()))
			same(t, info, strings.Contains(info, "vcs.revision="+commit) && strings.Contains(info, "vcs.modified=false"), stamped)
		}
	}
}

func TestALargeTreesGitFolderHasNoFiles(t *testing.T) {
	t.Parallel()
	r := changetest.New(t)
	r.Commit(files{"large": strings.Repeat("x", 17<<20), "a/b": "1\n", ".gitattributes": "* text=auto\n"})
	r.Git("tag", "v1")
	r.Commit(nil)
	twin := answersAlike(t, r, "ls-tree -r HEAD")
	if kinds := twin.Git("cat-file", "--batch-all-objects", "--batch-check"); strings.Contains(kinds, "blob") {
		t.Errorf("it holds\n%s", kinds)
	}
}

// longHistory makes n commits on main. The last also merges a branch from the second.
func longHistory(r *changetest.Repo, n int) {
	var stream strings.Builder
	commit := func(branch string, mark, time int, parents string) {
		fmt.Fprintf(&stream, "commit refs/heads/%s\nmark :%d\ncommitter test <test@example.com> %d +0000\ndata 0\n%s\n", branch, mark, 1e9+time, parents)
	}
	for i := 1; i < n; i++ {
		commit("main", i, i, "")
	}
	commit("old", n+1, 3, "from :2\nM 644 inline f\ndata 0\n")
	commit("main", n, n, fmt.Sprintf("merge :%d\n", n+1))
	r.GitWith(stream.String(), "fast-import", "--quiet")
}

func TestHistoryIsCutWhereDescribeAllows(t *testing.T) {
	t.Parallel()
	r := changetest.New(t)
	longHistory(r, 1500)
	same(t, "untagged", answersAlike(t, r).Git("rev-list", "--count", "HEAD"), "1002")
	r.Git("tag", "-am", "Recent", "v2", "HEAD~10")
	same(t, "a recent tag", answersAlike(t, r).Git("rev-parse", "--is-shallow-repository"), "true")
	r.Git("tag", "-d", "v2")
	r.Git("tag", "v1", "HEAD~1200")
	same(t, "a distant tag", answersAlike(t, r).Git("rev-list", "--count", "HEAD"), "1501")

	shallow := changetest.New(t)
	shallow.Git("pull", "-q", "--depth=3", "file://"+r.Dir, "main")
	answersAlike(t, shallow, "rev-list --count HEAD", "rev-parse --is-shallow-repository")
}

func TestGitFolderWithSHA256(t *testing.T) {
	t.Parallel()
	r := changetest.New(t)
	same(t, "removing", os.RemoveAll(filepath.Join(r.Dir, ".git")), nil)
	r.Git("init", "-q", "--template=", "--object-format=sha256")
	r.Commit(files{"a": "1"})
	answersAlike(t, r)
}

// BenchmarkSupply builds and archives the .git of this repository's own HEAD.
func BenchmarkSupply(b *testing.B) {
	repo := must(change.Open(b.Context(), "."))
	defer repo.Close()
	for b.Loop() {
		tree := must(repo.Tree(b.Context(), "HEAD"))
		must(change.NewSupplier(tree, nil).Supply(b.Context(), tree))
		r, w := io.Pipe()
		go func() { w.CloseWithError(tree.TarGit(b.Context(), w)) }()
		b.ReportMetric(float64(must(io.Copy(io.Discard, r))), "tar-bytes")
	}
}
