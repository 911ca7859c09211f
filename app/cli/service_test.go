package cli

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"certus/app/store"
	"certus/config"
	"certus/sandbox/libvirt"
	"certus/sandbox/world"
	"certus/scm"
)

func expectService(t *testing.T, code int, text string, args ...string) string {
	t.Helper()
	var out strings.Builder
	if got := Main(args, &out, &out); got != code || !strings.Contains(out.String(), text) {
		t.Fatalf("certus %v exited %d, want %d and %q:\n%s", args, got, code, text, &out)
	}
	return out.String()
}

func TestStatusSurvivesBackupAndRestore(t *testing.T) {
	data, backup := t.TempDir(), filepath.Join(t.TempDir(), "backup.zip")
	t.Setenv("CERTUS_DATA", data)
	expectService(t, 1, "no server has run in "+data, "backup", backup)
	db, err := store.Open(t.Context(), config.SQLiteDatabase, data)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	if err := db.Update(t.Context(), func(tx *store.Tx) {
		tx.PutRun(store.Run{ID: "waiting", State: store.Queued, PullRequest: scm.PullRequest{URL: "https://example.com/pull/7"}})
		repo := scm.Repository{Platform: scm.GitLab, ID: "1", Name: "acme/shop"}
		tx.PutDelivery(store.Delivery{Event: scm.Event{Ref: scm.Ref{Repository: repo, Number: 7}}, Retry: store.Retry{Failures: 9, Refused: true, Cause: "401"}})
		tx.AddIncident(store.Incident{Kind: "teardown", Message: "disk \x1b[2J left"})
	}); err != nil {
		t.Fatal(err)
	}
	expectService(t, 0, "Wrote", "backup", backup)
	expectService(t, 1, "not empty", "restore", backup)

	t.Setenv("CERTUS_DATA", t.TempDir())
	expectService(t, 1, "not a backup", "restore", "service_test.go")
	expectService(t, 0, "Restored", "restore", backup)
	expectService(t, 0, "https://example.com/pull/7", "status")
	expectService(t, 0, `"disk \x1b[2J left"`, "status")
	expectService(t, 0, `The token is refused for "gitlab:acme"`, "status")
	expectService(t, 0, `"queued": 1`, "status", "--json")

	t.Setenv("CERTUS_DATA", data)
	if err := cmp.Or(os.MkdirAll(data+"/keys", 0o700), os.WriteFile(data+"/keys/signing.key", []byte("half a key"), 0o600)); err != nil {
		t.Fatal(err)
	}
	expectService(t, 1, "signing.key", "backup", backup)
}

func TestAServerStretchesItsTimeouts(t *testing.T) {
	usual := 5 * time.Second
	if libvirt.CheckKVM() == nil {
		usual = time.Second
	}
	for setting, want := range map[string]time.Duration{"": usual, ", slowdown: 1": time.Second, ", slowdown: 30": 30 * time.Second} {
		settings, err := config.ParseServer("server.yaml", []byte("public_url: https://example.com\ngithub: {}\nisolation: {allow_emulation: true"+setting+"}"))
		if err != nil {
			t.Fatal(err)
		}
		provider, err := world.NewProvider(t.TempDir(), serverGuests(settings))
		if got := provider.Slowdown().Patience(time.Second); err != nil || got != want {
			t.Errorf("with %q a second is %s, %v", setting, got, err)
		}
	}
}

func TestBashCompletion(t *testing.T) {
	script := expectService(t, 0, "complete", "completion", "bash")
	for line, want := range map[string]string{
		"certus backu":                   "backup",
		"certus status --j":              "--json",
		"certus status --json --c":       "--config",
		"certus completion z":            "zsh",
		"certus restore --config back":   "",
		"certus completion completion b": "bash",
	} {
		out, err := exec.Command("bash", "-c", script+`COMP_WORDS=($1); COMP_CWORD=$((${#COMP_WORDS[@]}-1)); _certus; echo "${COMPREPLY[*]: -1}"`, "-", line).CombinedOutput()
		if got := strings.TrimSpace(string(out)); err != nil || got != want {
			t.Errorf("%s: got %q, %v; want %q", line, got, err, want)
		}
	}
}
