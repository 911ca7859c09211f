//go:build s3

package store_test

import (
	"errors"
	"io/fs"
	"strings"
	"testing"
	"time"

	"math/rand/v2"

	"certus/app/store"
	"certus/app/store/storetest"
	"certus/config"
	"certus/engine/record"
)

func TestHostsShareRunsThroughTheBucket(t *testing.T) {
	f, bucket := open(t, config.SQLiteDatabase), storetest.NewBucket(t)
	lost, worker := f.evidence(bucket, t.TempDir()), f.evidence(bucket, t.TempDir())
	must(t, worker.Check(t.Context()))
	if err := f.evidence(strings.Replace(bucket, "certus", "absent", 1), t.TempDir()).Check(t.Context()); err == nil {
		t.Error("a bucket that does not exist passed the check")
	}

	run := &store.Run{ID: "run", PullRequest: pull("r", 1), State: store.Finished, Claims: 2}
	seal(t, worker, "run", "the successor's")
	f.keep(worker, run)
	seal(t, lost, "run", "the lost worker's")
	_, err := lost.Keep(t.Context(), store.Run{ID: "run", Claims: 1})
	must(t, err)
	expectRun(t, lost, "the successor's", 1)

	_, err = lost.Local.Amend("run", []record.Ruling{{Action: record.Waive, Obligation: record.WaiveAll, By: "writer", Reason: "why", Diff: "diff"}})
	must(t, err)
	f.keep(lost, run)
	expectRun(t, worker, "the successor's", 2)

	must(t, worker.Tidy(t.Context(), time.Now()))
	if _, err := worker.Local.Load("run"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the host's copy is still there: %v", err)
	}
	must(t, worker.Expire(t.Context(), *run))
	expectRun(t, f.evidence(bucket, t.TempDir()), "gone", 2)

	f.update(func(tx *store.Tx) { tx.PutSetting("signers", nil) })
	if _, err := f.evidence(bucket, t.TempDir()).Load(t.Context(), "run"); err == nil || !strings.Contains(err.Error(), "no host's") {
		t.Errorf("a run under an unknown key: %v", err)
	}
}

func TestALargeRunIsKeptUnderAPrefix(t *testing.T) {
	f, bucket := open(t, config.SQLiteDatabase), storetest.NewBucket(t)
	worker := f.evidence(bucket+"&prefix=team/", t.TempDir())
	must(t, worker.Check(t.Context()))
	noise := make([]byte, 20<<20) // past the size at which an upload goes in parts
	_, err := rand.NewChaCha8([32]byte{}).Read(noise)
	must(t, err)
	seal(t, worker, "run", string(noise))
	f.keep(worker, &store.Run{ID: "run", PullRequest: pull("r", 1), State: store.Finished})
	if text, _ := contents(t, f.evidence(bucket+"&prefix=team/", t.TempDir()), "run"); text != string(noise) {
		t.Errorf("another host read %d other bytes", len(text))
	}
	if _, err := f.evidence(bucket, t.TempDir()).Load(t.Context(), "run"); err == nil {
		t.Error("the run is outside its prefix")
	}
}
