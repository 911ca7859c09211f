package change_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"certus/engine/change"
	"certus/engine/change/changetest"
	"certus/engine/record"
)

const lfsAttributes = "*.csv filter=lfs diff=lfs merge=lfs -text\n"

// supplied returns revisions of the clone at dir, with what the clone holds.
func supplied(t *testing.T, dir string, revisions ...string) (trees []*change.Tree) {
	t.Helper()
	repo := must(change.Open(t.Context(), dir))
	t.Cleanup(func() { same(t, "closing", repo.Close(), nil) })
	for _, rev := range revisions {
		trees = append(trees, must(repo.Tree(t.Context(), rev)))
	}
	must(change.NewSupplier(trees[0], nil).Supply(t.Context(), trees...))
	return trees
}

func content(r *changetest.Repo, name string) string {
	return string(must(os.ReadFile(filepath.Join(r.Dir, name))))
}

func lacks(tree *change.Tree) (paths []string) {
	for _, u := range tree.Unsupplied() {
		paths = append(paths, string(u.Kind)+" "+u.Path)
	}
	return paths
}

func TestSubmodulesReachTheCheckoutAndNothingElse(t *testing.T) {
	t.Parallel()
	r := changetest.New(t)
	words := r.Submodule("vendor/words", files{"names.py": "Ada", "go.mod": "module words", "old": "x", ".gitattributes": lfsAttributes})
	words.Submodule("deep", files{"a": "nested"})
	words.Commit(files{"all.csv": words.StoreLFS("Ada,Grace")})
	r.Commit(files{".gitmodules": changetest.GitModules("vendor/words", "../words")})
	bumped := words.Commit(files{"names.py": "Grace", "old": changetest.Deleted})
	r.Commit(nil)

	trees := supplied(t, r.Dir, "HEAD^", "HEAD")
	base, head := trees[0], trees[1]
	same(t, "lacks", lacks(head), []string(nil))
	same(t, "own paths", head.Paths(), []string{".gitmodules"})
	same(t, "setup inputs", head.Whole().Glob([]string{"**/go.mod"}), []string{"vendor/words/go.mod"})
	changed, removed := head.Whole().Delta(base.Whole())
	same(t, "delta", [][]string{changed, removed}, [][]string{{"vendor/words/names.py"}, {"vendor/words/old"}})
	same(t, "BASE's pin", string(must(base.Whole().Read("vendor/words/names.py"))), "Ada")

	twin := changetest.Checkout(t, head)
	same(t, "nested", content(twin, "vendor/words/deep/a"), "nested")
	same(t, "LFS in a submodule", content(twin, "vendor/words/all.csv"), "Ada,Grace")
	same(t, "its own HEAD", twin.Git("-C", "vendor/words", "rev-parse", "HEAD"), bumped)
	same(t, "status", twin.Git("status", "--porcelain"), "")
}

func TestSubmodulesAreFoundFromALinkedWorkTree(t *testing.T) {
	t.Parallel()
	r := changetest.New(t)
	r.Submodule("absorbed", files{"a": "1"})
	r.Commit(files{".gitmodules": changetest.GitModules("absorbed", "../a", "in-place", "../b")})
	r.Git("submodule", "absorbgitdirs")
	r.Submodule("in-place", files{"b": "2"})
	r.Commit(nil)
	same(t, "removing", os.RemoveAll(filepath.Join(r.Dir, "absorbed")), nil)
	linked := filepath.Join(t.TempDir(), "linked")
	r.Git("worktree", "add", "-q", "--detach", linked)
	same(t, "paths", supplied(t, linked, "HEAD")[0].Whole().Paths(), []string{".gitmodules", "absorbed/a", "in-place/b"})
}

func TestASubmoduleCannotNameAFolderOutsideTheClone(t *testing.T) {
	t.Parallel()
	other, r := changetest.New(t), changetest.New(t)
	secret := other.Commit(files{"secret": "x"})
	escape := must(filepath.Rel(filepath.Join(r.Dir, ".git/modules"), filepath.Join(other.Dir, ".git")))
	r.Write(files{".git/modules/keep": ""})
	r.Commit(files{".gitmodules": fmt.Sprintf("[submodule %q]\npath = by-name\n", escape) + changetest.GitModules("by-address", other.Dir, "by-link", "../x")})
	same(t, "linking", os.Symlink(other.Dir, filepath.Join(r.Dir, "by-link")), nil)
	for _, at := range []string{"by-address", "by-link", "by-name"} {
		r.Git("update-index", "--add", "--cacheinfo", "160000,"+secret+","+at)
	}
	tree := supplied(t, r.Dir, r.Git("commit-tree", "-m", "Change", r.Git("write-tree")))[0]
	same(t, "paths", tree.Whole().Paths(), []string{".gitmodules"})
	same(t, "lacks", lacks(tree), []string{"submodule by-address", "submodule by-link", "submodule by-name"})
	same(t, "status", changetest.Checkout(t, tree).Git("status", "--porcelain"), "")

	link := r.GitWith("/", "hash-object", "-w", "--stdin")
	for _, listing := range []string{"160000 commit " + secret + "\t..\n", "120000 blob " + link + "\td\n160000 commit " + secret + "\td\n"} {
		if _, err := r.Open().Tree(t.Context(), commitTree(r, listing)); err == nil || !strings.Contains(err.Error(), "refuse") {
			t.Errorf("%q: %v", listing, err)
		}
	}
}

func TestSuppliesAreBounded(t *testing.T) {
	t.Parallel()
	r := changetest.New(t)
	var pins strings.Builder
	for i := range change.MaxSubmodules + 1 {
		fmt.Fprintf(&pins, "160000 commit %s\t%03d\n", strings.Repeat("1", 40), i)
	}
	many := supplied(t, r.Dir, commitTree(r, pins.String()))[0].Unsupplied()
	same(t, "past the count", many[change.MaxSubmodules].Why, "the limits are 256 submodules, nested 8 deep")
	warnings := change.Warnings(many)
	if len(warnings) != 20 || !strings.HasSuffix(warnings[19].Message, "237 more.") || warnings[0].Level != record.Warning {
		t.Errorf("%d warnings, ending %+v", len(warnings), warnings[len(warnings)-1])
	}

	var nest func(parent *changetest.Repo, depth int)
	nest = func(parent *changetest.Repo, depth int) {
		if depth > 0 {
			nest(parent.Submodule("s", nil), depth-1)
		}
		parent.Commit(nil)
	}
	nest(r, change.MaxSubmoduleDepth+1)
	same(t, "past the depth", lacks(supplied(t, r.Dir, "HEAD")[0]), []string{"submodule s/s/s/s/s/s/s/s/s"})

	r = changetest.New(t)
	r.Commit(files{".gitattributes": lfsAttributes, "huge.csv": strings.Replace(changetest.Pointer("x"), "size 1", "size 999999999999999999", 1)})
	if why := supplied(t, r.Dir, "HEAD")[0].Unsupplied()[0].Why; !strings.Contains(why, "too large") {
		t.Errorf("a huge object: %s", why)
	}
}

func TestLFS(t *testing.T) {
	t.Parallel()
	r := changetest.New(t)
	pointer, corrupt := r.StoreLFS("days,fee\n"), r.StoreLFS("right")
	oid := changetest.OID("right")
	r.Commit(files{
		".gitattributes": lfsAttributes, "fees.csv": pointer, "plain.csv": "no pointer", "pointer.txt": pointer,
		"testdata/.gitattributes": "*.csv -filter\n", "testdata/pointer.csv": pointer,
		"absent.csv": changetest.Pointer("absent"), "corrupt.csv": corrupt,
		"encoded.csv": strings.Replace(pointer, "oid", "ext-0-gzip sha256:"+oid+"\noid", 1),
		".git/lfs/objects/" + oid[:2] + "/" + oid[2:4] + "/" + oid: "wrong",
	})
	tree := supplied(t, r.Dir, "HEAD")[0]
	twin := changetest.Checkout(t, tree)
	for name, want := range (files{"fees.csv": "days,fee\n", "plain.csv": "no pointer", "pointer.txt": pointer, "testdata/pointer.csv": pointer, "corrupt.csv": corrupt}) {
		same(t, name, content(twin, name), want)
	}
	same(t, "lacks", lacks(tree), []string{"lfs encoded.csv", "lfs absent.csv", "lfs corrupt.csv"})
	same(t, "as committed", string(must(tree.Read("fees.csv"))), pointer)
	same(t, "status", twin.Git("status", "--porcelain"), "")
	if tree.Whole().Object("fees.csv") == tree.Object("fees.csv") {
		t.Error("a world set up with the pointer would be taken for one with the object")
	}
}

func TestAControlMustHaveWhatHeadHas(t *testing.T) {
	t.Parallel()
	r := changetest.New(t)
	lacking := r.Commit(files{".gitattributes": lfsAttributes, "a.csv": changetest.Pointer("lost"), "b.csv": changetest.Pointer("lost too")})
	alike := r.Commit(files{"a.csv": r.StoreLFS("kept")})
	r.Commit(nil)
	head := supplied(t, r.Dir, "HEAD")[0]
	supplier := change.NewSupplier(head, nil)
	same(t, "object", string(must(must(supplier.Complete(t.Context(), alike, head)).Whole().Read("a.csv"))), "kept")
	if _, err := supplier.Complete(t.Context(), lacking, head); err == nil || !strings.Contains(err.Error(), "a.csv") {
		t.Errorf("a control that lacks an object: %v", err)
	}
}
