package verify_test

import (
	"archive/zip"
	"context"
	"flag"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"certus/engine/ledger"
	"certus/engine/ledger/verify"
	"certus/engine/oracle"
	"certus/engine/record"
	"certus/engine/verdict"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	os.Exit(m.Run())
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// proof is the kept run that the other tests alter. Its second verdict, a waiver, is signed with a rotated key.
const proof = "format1/deferred"

// unzip returns a copy of a kept run that a test may alter.
func unzip(name string) fstest.MapFS {
	archive := must(zip.OpenReader(filepath.Join("testdata", name+".zip")))
	defer archive.Close()
	files := fstest.MapFS{}
	for _, f := range archive.File {
		files[f.Name] = &fstest.MapFile{Data: must(fs.ReadFile(archive, f.Name))}
	}
	return files
}

func signer() verify.Trust {
	trust := verify.Trust{Required: true}
	for _, name := range must(filepath.Glob("testdata/*/*.pub")) {
		trust.Keys = append(trust.Keys, must(ledger.ParsePublicKey(must(os.ReadFile(name)))))
	}
	return trust
}

func check(files fs.FS, trust verify.Trust) (verify.Result, error) {
	stored, err := ledger.Read(files)
	if err != nil {
		return verify.Result{}, err
	}
	return verify.Check(context.Background(), stored, trust, oracle.New(oracle.Options{}))
}

// These are real runs, as the first release stored them. Never regenerate one:
// if this fails, the change has orphaned users' runs.
func TestKeptRunsStillVerify(t *testing.T) {
	for name, want := range map[string]record.Status{
		proof:             record.Verified,
		"format1/in-debt": record.VerifiedWithDebt,
		"format1/paid":    record.Verified,
	} {
		report, err := check(unzip(name), signer())
		if err != nil || report.Status != want || !report.Trusted || len(report.NotReexecuted) > 0 || report.Readings == 0 {
			t.Errorf("%s: %+v, %v", name, report, err)
		}
	}
}

// retell records a kept run again under a new key, as a dishonest or broken host
// might. Edit may change each entry, and drops it by returning false.
func retell(t testing.TB, edit func(*ledger.Broker, *record.Entry) bool, judge func(*record.Verdict)) fs.FS {
	t.Helper()
	original := must(ledger.Read(unzip(proof)))
	store := must(ledger.Open(t.TempDir()))
	b := must(store.Create(original.Run.Header, nil, nil))
	for _, e := range original.Run.Entries[1 : len(original.Run.Entries)-1] {
		switch {
		case edit != nil && !edit(b, &e):
		case e.Artifact != nil:
			b.Put(e.Scope, e.Artifact.Name, e.Artifact.MediaType, must(io.ReadAll(must(original.Open(e.Artifact.Blob)))))
		default:
			b.Append(e)
		}
	}
	must(b.Seal(record.Timings{}, func(run *record.Run) record.Verdict {
		v := verdict.Judge(run, nil)
		if judge != nil {
			judge(&v)
		}
		return v
	}))
	return os.DirFS(must(store.Dir(original.Run.Header.Run)))
}

type fataler interface {
	Helper()
	Fatalf(string, ...any)
}

func wantRejected(t fataler, files fs.FS, trust verify.Trust, naming string) {
	t.Helper()
	if _, err := check(files, trust); err == nil || !strings.Contains(err.Error(), naming) {
		t.Fatalf("got %v, want an error naming %q", err, naming)
	}
}
