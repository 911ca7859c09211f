package ledger_test

import (
	"archive/zip"
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"certus/config"
	"certus/engine/ledger"
	"certus/engine/record"
	"certus/engine/verdict"
	"certus/sandbox/lifecycle"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func judge(run *record.Run) record.Verdict { return verdict.Judge(run, nil) }

func start(store *ledger.Folder, id string, secrets map[string]string) *ledger.Broker {
	b := must(store.Create(record.Header{Run: id, Repository: "shop", Head: "c0ffee", Policy: config.DefaultPolicy()}, secrets, nil))
	b.Append(record.Entry{Change: &record.Change{Digest: "diff"}})
	return b
}

func sealed(store *ledger.Folder, id string) record.Verdict {
	b := start(store, id, nil)
	b.Put(record.Scope{}, "body", "text/plain", []byte("hello"))
	b.Append(record.Entry{Claim: &record.Claim{ID: "c", Source: record.Declared, Obligations: []record.Obligation{
		{Obligation: config.Obligation{ID: "a"}}, {Obligation: config.Obligation{ID: "b"}},
	}}})
	return must(b.Seal(record.Timings{}, judge))
}

func output(text string) record.Entry {
	return record.Entry{Event: lifecycle.Event{Output: &lifecycle.Output{Process: "api", Stream: "stdout", Text: text}}}
}

func waiver(id string) []record.Ruling {
	return []record.Ruling{{Action: record.Waive, Obligation: id, By: "maintainer", Reason: "agreed", Diff: "diff"}}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}

// treeHash is section 2.1 of RFC 6962, written out.
func treeHash(lines [][]byte) [32]byte {
	if len(lines) == 1 {
		return sha256.Sum256(append([]byte{0}, lines[0]...))
	}
	k := 1
	for 2*k < len(lines) {
		k *= 2
	}
	left, right := treeHash(lines[:k]), treeHash(lines[k:])
	return sha256.Sum256(append(append([]byte{1}, left[:]...), right[:]...))
}

// This follows docs/evidence.md with the standard library alone.
func TestTheBytesAreAsDocumented(t *testing.T) {
	store := must(ledger.Open(t.TempDir()))
	for extra := range 7 {
		id := fmt.Sprint("r", extra)
		b := start(store, id, nil)
		for range extra {
			b.Append(output("<line>\n"))
		}
		v := must(b.Seal(record.Timings{}, judge))
		files := os.DirFS(must(store.Dir(id)))

		var envelope struct {
			PayloadType string
			Payload     []byte
			Signatures  []struct {
				KeyID string
				Sig   []byte
			}
		}
		must(0, json.Unmarshal(must(fs.ReadFile(files, "verdicts/1.json")), &envelope))
		key := must(ledger.ParsePublicKey(must(fs.ReadFile(files, "keys/"+envelope.Signatures[0].KeyID+".pub"))))
		signed := fmt.Sprintf("DSSEv1 28 application/vnd.in-toto+json %d %s", len(envelope.Payload), envelope.Payload)
		if !ed25519.Verify(ed25519.PublicKey(key), []byte(signed), envelope.Signatures[0].Sig) {
			t.Fatal("the signature does not hold")
		}
		lines := bytes.Split(bytes.TrimSuffix(must(fs.ReadFile(files, "ledger.jsonl")), []byte("\n")), []byte("\n"))
		var first struct {
			Header struct{ Policy json.RawMessage }
		}
		must(0, json.Unmarshal(lines[0], &first))
		root := fmt.Sprintf("sha256:%x", treeHash(lines))
		for _, want := range []string{
			`{"_type":"https://in-toto.io/Statement/v1","subject":[{"name":"shop","digest":{"gitCommit":"c0ffee"}}],"predicateType":"urn:certus:verdict:v1"`,
			fmt.Sprintf(`"policy_digest":"sha256:%x","debt":[],"ledger":{"entries":%d,"root":%q}`, sha256.Sum256(first.Header.Policy), len(lines), root),
		} {
			if !bytes.Contains(envelope.Payload, []byte(want)) || *v.EvidenceRoot != root {
				t.Fatalf("want %s in %s", want, envelope.Payload)
			}
		}
	}
}

func TestBlockedRunIsSignedWithoutAnEvidenceRoot(t *testing.T) {
	store := must(ledger.Open(t.TempDir()))
	b := start(store, "r", nil)
	b.Append(record.Entry{Event: lifecycle.Event{BootFailure: &lifecycle.BootFailure{Reason: lifecycle.IsolationUnavailable}}})
	must(b.Seal(record.Timings{}, judge))
	if v := must(store.Load("r")).Verdicts[0]; v.Status != record.Blocked || v.EvidenceRoot != nil {
		t.Errorf("got %+v", v)
	}
}

func TestWhatIsJudgedIsWhatIsReadBack(t *testing.T) {
	store := must(ledger.Open(t.TempDir()))
	b := start(store, "r", nil)
	var writers sync.WaitGroup
	for i := range 8 {
		writers.Go(func() {
			b.Append(output("not UTF-8: \xff\n"))
			b.Put(record.Scope{}, "body", "text/plain", []byte{byte(i % 2)})
			b.Run()
		})
	}
	writers.Wait()
	if open := must(store.Load("r")); len(open.Run.Entries) != 18 || open.Sealed() == nil {
		t.Errorf("the open run has %d entries and %d verdicts", len(open.Run.Entries), len(open.Verdicts))
	}
	must(b.Seal(record.Timings{}, judge))
	b.Append(output("too late\n"))
	b.Abort()
	if !reflect.DeepEqual(must(store.Load("r")).Run, b.Run()) {
		t.Error("the stored run differs from the live one")
	}
}

func TestNoSecretReachesTheDisk(t *testing.T) {
	dir := t.TempDir()
	b := start(must(ledger.Open(dir)), "r", map[string]string{"KEY": "sk_live_123456"})
	for _, piece := range []string{"key sk_li", "ve_123456\n", "and then sk_live_12"} {
		b.Append(output(piece))
	}
	headers := map[string]string{"authorization": "Bearer sk_live_minted"}
	b.Append(record.Entry{Call: &record.FixtureCall{HTTPExchange: record.HTTPExchange{Request: record.Message{Headers: headers}}}})
	b.PutTruncated(record.Scope{}, "cut", "text/plain", []byte("sk_live_1234"))
	blob := b.Put(record.Scope{}, "body", "application/json", []byte(`{"k":"sk_live_123456"}`))
	if got := string(must(io.ReadAll(must(b.Open(blob))))); got != `{"k":"[redacted:KEY]"}` || headers["authorization"] != "Bearer sk_live_minted" {
		t.Errorf("stored %s, and left the caller with %v", got, headers)
	}
	must(b.Seal(record.Timings{}, judge))
	must(0, filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() && bytes.Contains(must(os.ReadFile(path)), []byte("sk_li")) {
			t.Errorf("%s holds part of the secret", path)
		}
		return err
	}))
}

func TestRunsByPrefixAndTheirLifetime(t *testing.T) {
	store := must(ledger.Open(filepath.Join(t.TempDir(), "new")))
	if runs := must(store.List()); len(runs) != 0 {
		t.Errorf("a new store lists %v", runs)
	}
	sealed(store, "abc1")
	going := start(store, "abd2", nil)
	if got := must(store.Load("abc")).Run.Header.Run; got != "abc1" {
		t.Errorf("loaded %s", got)
	}
	_, err := store.Load("ab")
	wantError(t, err, `2 runs start with "ab"`)
	for id, want := range map[string]string{"abc1": "already sealed", "abd2": "another process", "../x": "run ID"} {
		_, err = store.Create(record.Header{Run: id}, nil, nil)
		wantError(t, err, want)
	}
	if runs := must(store.List()); len(runs) != 2 || runs[0].Verdict != nil || runs[1].Verdict == nil {
		t.Errorf("listed %+v", runs)
	}
	going.Abort()
	must(0, store.Remove("abc1"))
	for _, id := range []string{"abc1", "abd2", "..", ""} {
		if _, err := store.Load(id); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%q: %v", id, err)
		}
	}
}

func TestKeyIsMadeOnceKeptPrivateAndRotates(t *testing.T) {
	dir := t.TempDir()
	var racers sync.WaitGroup
	for i := range 8 {
		racers.Go(func() { sealed(must(ledger.Open(dir)), fmt.Sprint("r", i)) })
	}
	racers.Wait()
	store := must(ledger.Open(dir))
	if keys, mode := must(store.Keys.Trusted()), must(os.Stat(filepath.Join(dir, "keys/signing.key"))).Mode(); len(keys) != 1 || mode != 0o600 {
		t.Fatalf("%d keys, mode %v", len(keys), mode)
	}
	fresh := must(store.Keys.Rotate())
	must(store.Amend("r0", waiver("a")))
	stored := must(store.Load("r0"))
	if stored.Seals[0].Key.ID() == fresh.ID() || stored.Seals[1].Key.ID() != fresh.ID() || stored.Untrusted(must(store.Keys.Trusted())) != nil {
		t.Error("want the old verdict under the old key, the new under the new, and both trusted")
	}
	must(0, os.WriteFile(filepath.Join(dir, "keys/signing.key"), nil, 0o600))
	_, err := store.Create(record.Header{}, nil, nil)
	wantError(t, err, "certus key rotate")
}

func TestAmendKeepsEveryRulingOnce(t *testing.T) {
	store := must(ledger.Open(t.TempDir()))
	first := sealed(store, "r")
	var reviewers sync.WaitGroup
	for _, id := range []string{"a", "b", "a", "unknown"} {
		reviewers.Go(func() { must(store.Amend("r", waiver(id))) })
	}
	reviewers.Wait()
	verdicts := must(store.Load("r")).Verdicts
	if len(verdicts) != 3 || !reflect.DeepEqual(verdicts[0], first) || !verdicts[2].Gate.Waived || *verdicts[2].EvidenceRoot != *first.EvidenceRoot {
		t.Errorf("got %+v", verdicts)
	}
}

func TestArchiveMovesARunWithoutItsTrust(t *testing.T) {
	from, to := must(ledger.Open(t.TempDir())), must(ledger.Open(t.TempDir()))
	move := func() error {
		var archive bytes.Buffer
		must(0, must(from.Load("r")).Export(&archive))
		return to.Import(must(ledger.Read(must(zip.NewReader(bytes.NewReader(archive.Bytes()), int64(archive.Len()))))))
	}
	sealed(from, "r")
	must(0, move())
	must(from.Amend("r", waiver("a")))
	must(0, from.DropArtifacts("r"))
	must(0, move())
	moved := must(to.Load("r"))
	if body := must(io.ReadAll(must(moved.Open(moved.Run.Entries[2].Artifact.Blob)))); len(moved.Verdicts) != 2 || string(body) != "hello" {
		t.Errorf("%d verdicts, and the body %q", len(moved.Verdicts), body)
	}
	_, err := to.Amend("r", waiver("b"))
	wantError(t, err, "is signed by the key")
	must(0, to.Keys.Trust(must(from.Keys.Current())))
	must(to.Amend("r", waiver("b")))
	must(from.Amend("r", waiver("all")))
	wantError(t, move(), "a different verdicts/3.json")
}

func TestFullDiskStopsTheRunUnsigned(t *testing.T) {
	store := must(ledger.Open(t.TempDir()))
	b := start(store, "r", nil)
	artifact := filepath.Join(must(store.Dir("r")), "artifacts", fmt.Sprintf("%x", sha256.Sum256([]byte("x"))))
	must(0, os.Symlink("/dev/full", artifact))
	b.Put(record.Scope{}, "body", "text/plain", []byte("x"))
	_, err := b.Seal(record.Timings{}, judge)
	wantError(t, err, "no space left on device; free some space")
	if left := must(store.Load("r")); len(left.Run.Entries) != 2 || len(left.Verdicts) != 0 {
		t.Errorf("left %d entries and %d verdicts", len(left.Run.Entries), len(left.Verdicts))
	}
}

// The child meets a file size limit in the middle of a line, and exits without Abort.
func TestRunWhoseWriterDiedIsReadableAndReplaceable(t *testing.T) {
	if dir := os.Getenv("LEDGER_TEST_DIR"); dir != "" {
		b := start(must(ledger.Open(dir)), "r", nil)
		for b.Err() == nil {
			b.Append(output(strings.Repeat("x", 700) + "\n"))
		}
		fmt.Println(b.Err())
		return
	}
	dir := t.TempDir()
	child := exec.Command("sh", "-c", `ulimit -f 16 && exec "$0" -test.run "$1"`, os.Args[0], t.Name())
	child.Env = append(os.Environ(), "LEDGER_TEST_DIR="+dir)
	if said, _ := child.Output(); !bytes.Contains(said, []byte("cannot record run r")) {
		t.Fatalf("the child said %s", said)
	}
	store := must(ledger.Open(dir))
	if left := must(os.ReadFile(filepath.Join(dir, "runs/r/ledger.jsonl"))); !bytes.HasSuffix(left, []byte("}\n")) || len(must(store.Load("r")).Run.Entries) < 5 {
		t.Errorf("left %s", left)
	}
	sealed(store, "r")
	if n := len(must(store.Load("r")).Run.Entries); n != 5 {
		t.Errorf("the second attempt has %d entries", n)
	}
}

func TestOversizedEntryIsRefused(t *testing.T) {
	b := start(must(ledger.Open(t.TempDir())), "r", nil)
	b.Append(output(strings.Repeat("x", ledger.MaxEntryBytes)))
	wantError(t, b.Err(), "over the limit")
}

func TestDebtIsFoundWithoutReadingOldRunsAgain(t *testing.T) {
	data := t.TempDir()
	store := must(ledger.Open(data))
	owes := func(*record.Run) record.Verdict { return record.Verdict{Debt: []record.Debt{{Feature: "f"}}} }
	want := func(ids ...string) {
		t.Helper()
		var got []string
		for _, run := range must(store.Owing()) {
			got = append(got, run.Header.Run)
		}
		if slices.Sort(got); !slices.Equal(got, ids) {
			t.Errorf("got %v, want %v", got, ids)
		}
	}
	sealed(store, "free")
	going := start(store, "owes", nil)
	want()
	must(going.Seal(record.Timings{}, owes))
	want("owes")

	// A verdict never changes, so one that was read is not looked at again, unless the cache is damaged.
	copyVerdict := func(to string) {
		t.Helper()
		if err := os.WriteFile(filepath.Join(data, "runs/free/verdicts", to), must(os.ReadFile(filepath.Join(data, "runs/owes/verdicts/1.json"))), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	copyVerdict("1.json")
	want("owes")
	if err := os.WriteFile(filepath.Join(data, "debt-free.json"), []byte(`{"free": 1, "owes"`), 0o600); err != nil {
		t.Fatal(err)
	}
	want("free", "owes")
}

func TestAFurtherVerdictIsReadForDebt(t *testing.T) {
	data := t.TempDir()
	store := must(ledger.Open(data))
	sealed(store, "run")
	must(store.Owing())
	must(store.Amend("run", waiver("a")))
	must(store.Owing())
	if known := string(must(os.ReadFile(filepath.Join(data, "debt-free.json")))); known != `{"run":2}`+"\n" {
		t.Errorf("the second verdict was not read: %s", known)
	}
}
