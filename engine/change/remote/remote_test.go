package remote_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"certus/engine/change"
	"certus/engine/change/changetest"
	"certus/engine/change/remote"
	"certus/sandbox/egress"
)

type files = changetest.Files

const lfsAttributes = "*.csv filter=lfs\n"

// scene is a private repository, shop, whose clone holds nothing but its commits.
type scene struct {
	*forge
	shop    *hosted
	options remote.Options
	modules []string
}

func newScene(t *testing.T) *scene {
	t.Parallel()
	s := &scene{forge: newForge(t)}
	s.shop = s.host("shop", true)
	s.shop.Commit(files{".gitattributes": lfsAttributes})
	s.options = remote.Options{Cache: filepath.Join(t.TempDir(), "supplies"), Bytes: 1 << 20, Time: time.Minute}
	s.options.Origin = func(context.Context) (remote.Origin, error) {
		return remote.Origin{Address: s.address("shop"), Username: username, Password: password}, nil
	}
	return s
}

// pin commits a submodule that is not checked out.
func pin(r *changetest.Repo, gitModules, at, commit string) string {
	check(os.MkdirAll(filepath.Join(r.Dir, at), 0o755))
	r.Git("update-index", "--add", "--cacheinfo", "160000,"+commit+","+at)
	return r.Commit(files{".gitmodules": gitModules})
}

func (s *scene) pin(at, address, commit string) string {
	s.modules = append(s.modules, at, address)
	return pin(s.shop.Repo, changetest.GitModules(s.modules...), at, commit)
}

func (s *scene) allow(other *forge) {
	s.options.Egress = egress.Policy{Allow: []string{other.Listener.Addr().String()}, Private: []string{"127.0.0.1"}}
}

// run supplies HEAD. It gives each file's content, or why it was not supplied.
func (s *scene) run(target string) result {
	ctx, fetcher := s.t.Context(), remote.New(s.options)
	defer fetcher.Close()
	repo := s.shop.Open()
	head := must(repo.Tree(ctx, "HEAD"))
	r := result{s.t, files{}, files{}}
	for _, u := range must(change.NewSupplier(must(repo.Tree(ctx, target)), fetcher).Supply(ctx, head)) {
		r.why[u.Path] = u.Why
	}
	for _, name := range head.Whole().Paths() {
		r.content[name] = string(must(head.Whole().Read(name)))
	}
	return r
}

type result struct {
	t            *testing.T
	content, why files
}

func (r result) has(name, want string) result {
	r.t.Helper()
	if r.content[name] != want {
		r.t.Errorf("%s holds %q, want %q; not supplied: %v", name, r.content[name], want, r.why)
	}
	return r
}

func (r result) lacks(name, why string) result {
	r.t.Helper()
	if !strings.Contains(r.why[name], why) || strings.Contains(r.why[name], password) || strings.Contains(r.why[name], "signature") {
		r.t.Errorf("%s was not supplied because %q, want %q", name, r.why[name], why)
	}
	return r
}

func TestSubmodulesThatTheTargetNamesAreFetchedOnce(t *testing.T) {
	s := newScene(t)
	deep, words := s.host("deep", true), s.host("words", true)
	words.Commit(files{".gitattributes": lfsAttributes, "all.csv": words.upload("Ada,Grace")})
	first := pin(words.Repo, changetest.GitModules("deep", "../deep.git"), "deep", deep.Commit(files{"a": "nested"}))
	target := s.pin("words", "git@127.0.0.1:team/words.git", first)
	pin(s.shop.Repo, changetest.GitModules(s.modules...), "words", words.Commit(files{"b": "bumped"}))
	words.Commit(files{"b": "later"})
	for range 2 {
		s.run(target).has("words/b", "bumped").has("words/deep/a", "nested").has("words/all.csv", "Ada,Grace")
		s.first = func(w http.ResponseWriter, _ *http.Request) bool { w.WriteHeader(http.StatusBadGateway); return true }
	}

	s.first, s.credited, s.options.Fork = nil, nil, true
	s.run(target).lacks("words", "never for a fork").has("words/b", "")
	if s.gotCredential("") {
		t.Errorf("a fork sent the credential to %v", s.credited)
	}
}

func TestWhatIsDamagedInTheCacheIsFetchedAgain(t *testing.T) {
	s := newScene(t)
	text := strings.Repeat(rand.Text(), 2)
	s.pin("words", "../words.git", s.host("words", false).Commit(files{"a": text}))
	s.shop.Commit(files{"a.csv": s.shop.upload(text)})
	s.run("HEAD")
	// A pack ends with its files, and then a checksum that reading passes over.
	for glob, fromEnd := range map[string]int{"*/*/config": 30, "*/*/HEAD": 22, "*/*/objects/pack/*.pack": 30, "*/??/??/*": 30} {
		found := must(filepath.Glob(filepath.Join(s.options.Cache, glob)))
		if len(found) != 1 {
			t.Fatalf("%s matches %v", glob, found)
		}
		data := must(os.ReadFile(found[0]))
		clear(data[max(0, len(data)-fromEnd):][:8])
		check(os.Chmod(found[0], 0o600))
		check(os.WriteFile(found[0], data, 0o600))
		s.run("HEAD").has("words/a", text).has("a.csv", text)
	}
}

// fullDisk is a fetcher that has no room for any object.
type fullDisk struct{ change.Fetcher }

func (fullDisk) Objects(_ context.Context, _ change.Remote, wanted []change.Pointer) []change.Fetched {
	return slices.Repeat([]change.Fetched{{Err: &os.PathError{Op: "write", Path: "new", Err: syscall.ENOSPC}}}, len(wanted))
}

func TestAFullDiskIsAnErrorAndNotALack(t *testing.T) {
	s := newScene(t)
	s.shop.Commit(files{"a.csv": s.shop.upload("1")})
	head := must(s.shop.Open().Tree(t.Context(), "HEAD"))
	if lacks, err := change.NewSupplier(head, fullDisk{}).Supply(t.Context(), head); err == nil || !strings.Contains(err.Error(), "disk is full, so a.csv") {
		t.Errorf("got %v, %v", lacks, err)
	}
}

func TestAnAddressThatOnlyTheChangeNamesGetsNoCredential(t *testing.T) {
	s := newScene(t)
	target := s.shop.Git("rev-parse", "HEAD")
	secrets, public := s.host("secrets", true), s.host("public", false)
	secret := secrets.Commit(files{"key": "x"})
	s.pin("secrets", "../secrets.git", secret)
	s.pin("public", "../public.git", pin(public.Repo, changetest.GitModules("nested", "../secrets.git"), "nested", secret))
	s.shop.Commit(files{".lfsconfig": "[lfs]\nurl = " + s.address("secrets") + "/info/lfs\n", "key.csv": secrets.upload("y")})
	s.run("HEAD").has("secrets/key", "x").has("key.csv", "y") // which fills the cache

	s.credited = nil
	s.run(target).lacks("secrets", "401").lacks("public/nested", "401").lacks("key.csv", "the target branch names").
		has("public/.gitmodules", changetest.GitModules("nested", "../secrets.git"))
	if s.gotCredential("") {
		t.Errorf("the credential went to %v", s.credited)
	}
}

func TestOtherHostsObeyTheEgressPolicy(t *testing.T) {
	s, other := newScene(t), newForge(t)
	words := other.host("words", false)
	commit := words.Commit(files{"a": "1"})
	s.pin("words", other.address("words"), commit)
	s.pin("plain", strings.Replace(other.address("words"), "https://", "http://me:"+password+"@", 1), commit)
	s.pin("local", words.Dir, commit)
	s.pin("file", "file://"+words.Dir, commit)
	s.shop.Commit(files{".lfsconfig": "[lfs]\nurl = " + other.address("words") + "/info/lfs\n", "a.csv": words.upload("2")})

	for _, policy := range []egress.Policy{{Private: []string{"127.0.0.1"}}, {Allow: []string{other.Listener.Addr().String()}}} {
		s.options.Egress = policy
		s.run("HEAD").lacks("words", "egress policy").lacks("a.csv", "egress policy").
			lacks("plain", "not https").lacks("local", "not https").lacks("file", "not https")
	}
	if n := other.connections.Load(); n > 0 {
		t.Errorf("%d connections were made", n)
	}
	s.allow(other)
	s.run("HEAD").has("words/a", "1").has("a.csv", "2")
	if other.gotCredential("") {
		t.Errorf("the credential went to %v", other.credited)
	}
}

func redirect(from, to string) func(http.ResponseWriter, *http.Request) bool {
	return func(w http.ResponseWriter, r *http.Request) bool {
		rest, matches := strings.CutPrefix(r.RequestURI, from)
		if matches {
			http.Redirect(w, r, to+rest, http.StatusTemporaryRedirect)
		}
		return matches
	}
}

func TestRedirectsAreFollowedWithoutTheCredential(t *testing.T) {
	s, other := newScene(t), newForge(t)
	s.pin("words", "../words.git", s.host("renamed", false).Commit(files{"a": "1"}))
	s.first = redirect("/team/words.git", s.address("renamed"))
	s.run("HEAD").has("words/a", "1")

	s.pin("moved", "../moved.git", other.host("moved", false).Commit(files{"b": "2"}))
	s.first = redirect("/team/moved.git", other.address("moved"))
	s.run("HEAD").lacks("moved", "egress policy")
	s.allow(other)
	s.run("HEAD").has("moved/b", "2")
	if s.gotCredential("renamed") || other.gotCredential("") || !s.gotCredential("moved") {
		t.Errorf("the credential went to %v and %v", s.credited, other.credited)
	}

	// Another host cannot use the forge's exemption from the policy.
	s.pin("back", other.address("back"), s.repos["renamed"].Commit(nil))
	other.first = redirect("/team/back.git", s.address("renamed"))
	s.run("HEAD").lacks("back", "egress policy")
}

func TestAServerThatGivesOnlyItsRefs(t *testing.T) {
	s := newScene(t)
	words := s.host("words", false)
	s.pin("words", "../words.git", words.Commit(files{"a": "1"}))
	s.pin("unpushed", "../words.git", strings.Repeat("1", 40))
	words.Commit(files{"a": "2"})
	for _, old := range []bool{false, true} {
		s.options.Cache = t.TempDir() + "/supplies"
		s.first = func(_ http.ResponseWriter, r *http.Request) bool {
			if old {
				r.Header.Del("Git-Protocol")
			}
			return false
		}
		s.run("HEAD").has("words/a", "1").lacks("unpushed", "does not have the commit")
	}
}

func TestLFSObjectsAreFetchedAndChecked(t *testing.T) {
	s := newScene(t)
	tables := files{"absent.csv": changetest.Pointer("absent"), "corrupt.csv": s.shop.upload("right"), "long.csv": s.shop.upload("short")}
	s.shop.objects[changetest.OID("right")], s.shop.objects[changetest.OID("short")] = "wrong", "short and more"
	for i := range 101 {
		tables[fmt.Sprint(i, ".csv")] = s.shop.upload(fmt.Sprint(i))
	}
	fork := s.host("fork", true)
	tables["new.csv"] = fork.upload("new")
	s.shop.Commit(tables)
	s.options.Fork, s.options.Origin = true, func(context.Context) (remote.Origin, error) {
		return remote.Origin{Address: s.address("shop"), Head: s.address("fork"), Username: username, Password: password}, nil
	}
	r := s.run("HEAD^").has("new.csv", "new").lacks("absent.csv", "does not have the object").lacks("corrupt.csv", "hash").lacks("long.csv", "size")
	for i := range 101 {
		r.has(fmt.Sprint(i, ".csv"), fmt.Sprint(i))
	}
}

func TestLFSStorageGetsNoCredential(t *testing.T) {
	s := newScene(t)
	s.storage = newForge(t)
	s.shop.Commit(files{"a.csv": s.storage.host("shop", false).upload("1")})
	s.run("HEAD").lacks("a.csv", "egress policy")
	s.allow(s.storage)
	s.run("HEAD").has("a.csv", "1")
	if s.storage.gotCredential("") {
		t.Errorf("the credential went to %v", s.storage.credited)
	}
}

func TestSizeAndTimeAreBounded(t *testing.T) {
	s := newScene(t)
	var noise strings.Builder
	for range 2000 {
		noise.WriteString(rand.Text())
	}
	s.pin("words", "../words.git", s.host("words", false).Commit(files{"noise": noise.String()}))
	s.shop.Commit(files{"a.csv": s.shop.upload(noise.String())})
	s.options.Bytes = 10_000
	s.run("HEAD").lacks("words", "limit on size").lacks("a.csv", "limit on size")

	s.options.Bytes, s.options.Time = 1<<20, 200*time.Millisecond
	s.first = func(_ http.ResponseWriter, r *http.Request) bool { <-r.Context().Done(); return true }
	s.run("HEAD").lacks("words", "limit of 200ms").lacks("a.csv", "limit of 200ms")
}

func TestAFullCacheIsEmptiedOnceNoRunHoldsIt(t *testing.T) {
	s := newScene(t)
	s.options.Bytes = 1500
	var runs []*remote.Fetcher
	var fetched []change.Fetched
	for _, content := range []string{strings.Repeat("a", 1000), strings.Repeat("b", 1000)} {
		s.shop.upload(content)
		run := remote.New(s.options)
		runs, fetched = append(runs, run), append(fetched, run.Objects(t.Context(), change.Remote{}, []change.Pointer{{OID: changetest.OID(content), Size: 1000}})...)
	}
	for i, run := range runs {
		run.Close()
		gone := slices.ContainsFunc(fetched, func(f change.Fetched) bool { _, err := os.Stat(f.File); return err != nil })
		if gone != (i == 1) {
			t.Errorf("after %d of 2 runs, gone is %t: %v", i+1, gone, fetched)
		}
	}
}

func TestAClonesOriginLendsNoCredential(t *testing.T) {
	s := newScene(t)
	s.options.Origin = remote.OriginOf(s.shop.Dir)
	s.pin("words", "../words.git", s.host("words", false).Commit(files{"a": "1"}))
	s.shop.Commit(files{"a.csv": s.shop.upload("2")})
	s.run("HEAD").lacks("words", "no https or ssh origin").lacks("a.csv", "no https or ssh origin")
	s.shop.Git("remote", "add", "origin", strings.Replace(s.address("shop"), "//", "//"+username+":"+password+"@", 1))
	s.run("HEAD").has("words/a", "1").lacks("a.csv", "401")
}
