package change_test

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"certus/engine/change"
	"certus/engine/change/changetest"
	"certus/engine/record"
)

type files = changetest.Files

func same(t *testing.T, what string, got, want any) {
	t.Helper()
	if d := cmp.Diff(want, got); d != "" {
		t.Errorf("%s (-want +got):\n%s", what, d)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestErrorsNameTheCause(t *testing.T) {
	ctx := t.Context()
	for _, dir := range []string{t.TempDir(), filepath.Join(t.TempDir(), "absent")} {
		if _, err := change.Open(ctx, dir); !errors.Is(err, change.ErrNotRepository) || !strings.Contains(err.Error(), dir) {
			t.Errorf("Open(%s) = %v", dir, err)
		}
	}

	r := changetest.New(t)
	r.Commit(files{"a": "1"})
	r.Git("checkout", "-qb", "topic")
	r.Commit(files{"b": "1"})
	r.Git("checkout", "-q", "main")
	r.Commit(files{"a": "2"})
	r.Git("checkout", "-q", "--orphan", "stranger")
	r.Commit(files{"c": "1"})
	repo := r.Open()
	for _, rev := range []string{"nope", "", "--all", "^main", "main..topic", "main:a", strings.Repeat("a", 40)} {
		if sha, err := repo.Resolve(ctx, rev); !errors.Is(err, change.ErrUnknownRevision) {
			t.Errorf("Resolve(%q) = %q, %v", rev, sha, err)
		}
	}
	if _, err := repo.MergeBase(ctx, "main", "stranger"); !errors.Is(err, change.ErrNoMergeBase) || errors.Is(err, change.ErrShallow) {
		t.Errorf("unrelated histories: %v", err)
	}

	clone := t.TempDir()
	r.Git("clone", "-q", "--depth=1", "--no-single-branch", "file://"+r.Dir, clone)
	shallow := must(change.Open(ctx, clone))
	defer shallow.Close()
	if _, err := shallow.MergeBase(ctx, "origin/main", "origin/topic"); !errors.Is(err, change.ErrShallow) {
		t.Errorf("shallow clone: %v", err)
	}

	partial := t.TempDir()
	r.Git("config", "uploadpack.allowFilter", "true")
	r.Git("clone", "-q", "--bare", "--filter=blob:none", "file://"+r.Dir, partial)
	blobless := must(change.Open(ctx, partial))
	defer blobless.Close()
	if _, err := blobless.Tree(ctx, "main"); err == nil || !strings.Contains(err.Error(), "--filter") {
		t.Errorf("partial clone: %v", err)
	}
}

func TestTargetThatMovedOn(t *testing.T) {
	r := changetest.New(t)
	fork := r.Commit(files{"a.py": "a = 1\nb = 2\nc = 3\nd = 4\n"})
	r.Git("checkout", "-qb", "topic")
	r.Commit(files{"a.py": "a = 1\nb = 2\nc = 3\nd = 5\n"})
	r.Git("checkout", "-q", "main")
	moved := r.Commit(files{"a.py": "z = 0\na = 9\nb = 2\nc = 3\nd = 4\n", "other.py": "x = 1\n"})

	base := must(r.Open().MergeBase(t.Context(), "main", "topic"))
	same(t, "merge base", base, fork)
	before := r.Compare(base, "topic", change.Options{})
	same(t, "nodes", before.Nodes, []record.Node{{Path: "a.py", Lines: record.Lines{First: 4, Last: 4}, AtLoad: true}})

	r.Git("rebase", "-q", "main", "topic")
	same(t, "digest after a rebase", r.Compare(moved, "topic", change.Options{}).Digest, before.Digest)
	r.Commit(files{"a.py": "z = 0\na = 9\nb = 2\nc = 3\nd = 6\n"})
	if r.Compare(moved, "topic", change.Options{}).Digest == before.Digest {
		t.Error("another edit has the same digest")
	}
	same(t, "first parents", must(r.Open().FirstParents(t.Context(), "main", 5)), []string{moved, fork})
}

func TestRepositoryCannotSteerGit(t *testing.T) {
	r := changetest.New(t)
	base := r.Commit(files{"a.py": "x = 1\n"})
	head := r.Commit(files{"a.py": "x = 2 # $Id$\n", ".gitattributes": "*.py -diff filter=spy ident export-ignore\n"})
	want := r.Compare(base, head, change.Options{})

	witness := filepath.Join(t.TempDir(), "ran")
	for _, key := range []string{"diff.external", "diff.spy.textconv", "filter.spy.smudge", "core.fsmonitor", "core.pager"} {
		r.Git("config", key, "touch "+witness)
	}
	r.Git("config", "diff.noprefix", "true")
	r.Git("config", "core.bigFileThreshold", "1")
	r.Git("replace", r.Git("rev-parse", head+":a.py"), r.Git("rev-parse", base+":a.py"))
	r.Write(files{".git/info/attributes": "* diff=spy\n", ".git/info/grafts": head + "\n"})
	t.Setenv("GIT_DIFF_OPTS", "-u0")

	same(t, "parent", must(r.Open().Resolve(t.Context(), "HEAD^")), base)
	got := r.Compare(base, head, change.Options{})
	same(t, "change", got.Change, want.Change)
	same(t, "patch", string(got.Text), string(want.Text))
	same(t, "nodes", len(got.Nodes), 1)
	same(t, "content", string(must(got.Head.Read("a.py"))), "x = 2 # $Id$\n")
	if _, err := os.Stat(witness); err == nil {
		t.Error("a configured command ran")
	}
}

func TestTree(t *testing.T) {
	r := changetest.New(t)
	r.Commit(files{"gone": "x", "run": "#!/bin/sh\n", "src/é b.py": "x = 1\n"})
	if err := errors.Join(os.Chmod(filepath.Join(r.Dir, "run"), 0o755), os.Symlink("run", filepath.Join(r.Dir, "link"))); err != nil {
		t.Fatal(err)
	}
	r.Commit(files{"gone": changetest.Deleted})
	repo := r.Open()
	base, head := must(repo.Tree(t.Context(), "HEAD^")), must(repo.Tree(t.Context(), "HEAD"))

	var archive bytes.Buffer
	if err := head.Tar(t.Context(), &archive, head.Paths()); err != nil {
		t.Fatal(err)
	}
	var got []string
	for entries := tar.NewReader(&archive); ; {
		h, err := entries.Next()
		if err != nil {
			break
		}
		got = append(got, fmt.Sprintf("%s %o %s%s", h.Name, h.Mode, h.Linkname, must(io.ReadAll(entries))))
	}
	same(t, "archive", got, []string{"link 777 run", "run 755 #!/bin/sh\n", "src/é b.py 644 x = 1\n"})
	same(t, "glob", head.Glob([]string{"**/*.py"}), []string{"src/é b.py"})
	changed, removed := head.Delta(base)
	same(t, "delta", [][]string{changed, removed}, [][]string{{"link", "run"}, {"gone"}})
	if _, err := head.Read("gone"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("reading an absent file: %v", err)
	}
	commit := must(repo.Commit(t.Context(), "HEAD"))
	same(t, "commit", []any{commit.Subject, commit.Body, commit.Parents}, []any{"Change", "", []string{base.Commit}})
}

// commitTree commits entries that git's index would refuse or be slow to take.
func commitTree(r *changetest.Repo, listing string) string {
	return r.Git("commit-tree", "-m", "Change", r.GitWith(listing, "mktree"))
}

func TestTreesThatEscapeAreRefused(t *testing.T) {
	r := changetest.New(t)
	blob := r.GitWith("x", "hash-object", "-w", "--stdin")
	folder := r.GitWith("100644 blob "+blob+"\tf\n", "mktree")
	for _, listing := range []string{
		"040000 tree " + folder + "\t..\n",
		"040000 tree " + folder + "\t.Git\n",
		"120000 blob " + blob + "\td\n040000 tree " + folder + "\td\n",
	} {
		if _, err := r.Open().Tree(t.Context(), commitTree(r, listing)); err == nil || !strings.Contains(err.Error(), "refuse") {
			t.Errorf("%q: %v", listing, err)
		}
	}
}

func TestLimits(t *testing.T) {
	r := changetest.New(t)
	copies := func(n int, content string) string {
		blob := r.GitWith(content, "hash-object", "-w", "--stdin")
		var listing strings.Builder
		for i := range n {
			fmt.Fprintf(&listing, "100644 blob %s\t%d\n", blob, i)
		}
		return commitTree(r, listing.String())
	}
	repo := r.Open()
	if _, err := repo.Tree(t.Context(), copies(change.MaxTreeBytes>>20+1, strings.Repeat("x", 1<<20))); !errors.Is(err, change.ErrTooLarge) {
		t.Errorf("a large tree: %v", err)
	}
	empty := must(repo.Tree(t.Context(), copies(0, "")))
	for name, commit := range map[string]string{
		"many files": copies(change.MaxChangedFiles+1, "x"),
		"long patch": copies(change.MaxPatchBytes>>20+1, strings.Repeat("x", 1<<20)),
	} {
		if _, err := change.Compare(t.Context(), empty, must(repo.Tree(t.Context(), commit)), change.Options{}); !errors.Is(err, change.ErrTooLarge) {
			t.Errorf("%s: %v", name, err)
		}
	}
}
