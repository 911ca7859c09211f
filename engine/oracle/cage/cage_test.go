package cage

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"certus/config"
	"certus/engine/oracle/admit"
	"certus/engine/oracle/builtin/builtintest"
	"certus/engine/record"
)

func TestTheCageHoldsOnlyWhatItIsGiven(t *testing.T) {
	t.Setenv("CERTUS_TEST_OUTSIDE", "1")
	const look = `import os, socket, sys
try:
    made = socket.socket()
except OSError as error:
    made = error.strerror
print(sorted(set(os.listdir("/")) - {"lib", "lib64"}), made, sorted(set(os.environ) - {"PWD"}), os.access("/", os.W_OK), file=sys.stderr)`
	python := cell{mounts: []string{"--ro-bind", "/usr/bin", "/usr/bin"}, env: admit.Environment(), limit: time.Minute}
	seen, err := python.run(t.Context(), "/usr/bin/python3", "-c", look)
	if want := "['usr'] Operation not permitted ['LC_ALL', 'PYTHONHASHSEED', 'TZ'] False\n"; err != nil || seen != want {
		t.Errorf("saw %q: %v", seen, err)
	}
}

// The test runs a copy of itself, which then does to its own file what a package manager would.
func TestTheCageOutlivesAnUpgrade(t *testing.T) {
	const marker = "CERTUS_TEST_UPGRADE"
	if installed := os.Getenv(marker); installed != "" {
		if err := cmp.Or(os.WriteFile(installed+".new", []byte("another version"), 0o700), os.Rename(installed+".new", installed), Check(t.Context())); err != nil {
			t.Fatalf("once replaced: %v", err)
		}
		if err := cmp.Or(os.Remove(installed), Check(t.Context())); err != nil {
			t.Fatalf("once removed: %v", err)
		}
		return
	}
	installed := filepath.Join(t.TempDir(), "certus")
	program, err := os.ReadFile(runningProgram)
	if err := cmp.Or(err, os.WriteFile(installed, program, 0o700)); err != nil {
		t.Fatal(err)
	}
	copied := exec.CommandContext(t.Context(), installed, "-test.run", "^"+t.Name()+"$")
	copied.Env = append(os.Environ(), marker+"="+installed)
	out, err := copied.CombinedOutput()
	if _, gone := os.Stat(installed); err != nil || gone == nil {
		t.Errorf("%v: %s", err, out)
	}
}

func TestWithoutBubblewrapNothingIsRead(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	err := Check(t.Context())
	if _, stopped := errors.AsType[*StoppedError](err); err == nil || stopped || !strings.Contains(err.Error(), "install") {
		t.Errorf("got %v", err)
	}
}

func TestEvidenceThatDecodesTooLargeHitsTheCeiling(t *testing.T) {
	store := builtintest.Blobs{}
	steps := map[string]record.Entry{"web": {Observation: new(store.HTTP(200, "["+strings.Repeat(`{"":0},`, 4<<20)+"0]"))}}
	o := record.Oracle{Language: record.LanguagePreserves, Inputs: []string{"web.json"}}
	o.Digest = admit.Digest(o)
	_, err := Run(t.Context(), Job{
		Plan: []config.Step{{ID: "web", HTTP: &config.HTTPStep{}}}, Trials: []Trial{{steps, steps}}, Tasks: []Task{{Oracle: o}},
	}, store)
	if stopped, ok := errors.AsType[*StoppedError](err); !ok || !strings.Contains(stopped.Why, "MiB of memory") {
		t.Errorf("got %v", err)
	}
}
