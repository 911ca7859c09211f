package datastore

import (
	"os"
	"os/exec"
	"strings"
	"testing"
	"testing/fstest"

	"certus/config"
)

func TestOnlyExtensionsThatTheServerLacksAreMissing(t *testing.T) {
	usr := t.TempDir()
	err := os.CopyFS(usr, fstest.MapFS{
		"lib/postgresql/9.6/bin/postgres": {}, "share/postgresql/9.6/extension/vector.control": {},
		"lib/postgresql/17/bin/postgres": {}, "share/postgresql/17/extension/postgis.control": {},
	})
	if err != nil {
		t.Fatal(err)
	}
	s := Place(map[string]config.Datastore{"db": {Kind: config.Postgres, Extensions: []string{"citext", "vector", "postgis", "pg_cron"}}})[0]
	out, err := exec.Command("sh", "-ec", strings.ReplaceAll(s.MissingPackages(), "/usr/", usr+"/")).CombinedOutput()
	if want := "postgresql-17-pgvector\npostgresql-17-cron\n"; err != nil || string(out) != want {
		t.Errorf("got %q, %v; want %q", out, err, want)
	}
}
