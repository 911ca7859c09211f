package store_test

import (
	"archive/zip"
	"bytes"
	"os"
	"strings"
	"testing"
	"time"

	"certus/app/store"
	"certus/config"
	"certus/engine/record"
)

// testReleasedBackup restores a row of every table, as schema 1 wrote them.
// Those files are never written again.
func testReleasedBackup(t *testing.T, f fixture) {
	var backup bytes.Buffer
	archive := zip.NewWriter(&backup)
	must(t, archive.AddFS(os.DirFS("testdata/backup1")))
	must(t, archive.Close())
	_, err := f.evidence(config.LocalArtifacts, f.dir).Restore(t.Context(), bytes.NewReader(backup.Bytes()), int64(backup.Len()))
	must(t, err)

	pr := pull("r", 1)
	f.update(func(tx *store.Tx) {
		same(t, "pull request", tx.Pull(pr.Key()), store.Pull{PullRequest: pr, Run: "a1"})
		same(t, "debt", tx.Debt(), map[string][]record.Debt{"host/acme/shop": {{Feature: "f", Statement: "owed"}}})
		same(t, "setting", store.Setting[string](tx, "name"), "value")
		same(t, "backlog", tx.Backlog(), store.Backlog{Deliveries: 1, Queued: 1, Checks: 1})
		if got := tx.Incidents(9); len(got) != 1 || got[0].Kind != "teardown" {
			t.Errorf("incidents: %+v", got)
		}
		if got := tx.Inbox(pr.Key()); len(got) != 1 || got[0].Event.Ref != pr.Ref {
			t.Errorf("inbox: %+v", got)
		}
		if got := tx.Outbox(pr.Key()); len(got) != 1 || got[0].Check.ID != "a1" {
			t.Errorf("outbox: %+v", got)
		}
		if run := tx.Claim("w", time.Hour); run == nil || run.ID != "a1" || tx.TakeTurn(pr.Key(), time.Hour) == nil {
			t.Error("the work that was waiting is not due")
		}
	})
}

func TestANewerBackupIsRefused(t *testing.T) {
	var backup bytes.Buffer
	archive := zip.NewWriter(&backup)
	manifest, err := archive.Create("backup.json")
	must(t, err)
	_, err = manifest.Write([]byte(`{"schema": 999}`))
	must(t, err)
	must(t, archive.Close())
	f := open(t, config.SQLiteDatabase)
	_, err = f.evidence(config.LocalArtifacts, f.dir).Restore(t.Context(), bytes.NewReader(backup.Bytes()), int64(backup.Len()))
	if err == nil || !strings.Contains(err.Error(), "upgrade Certus") {
		t.Errorf("got %v", err)
	}
}
