package cage

import (
	"errors"
	"strings"
	"testing"
	"time"

	"certus/config"
	"certus/engine/admit"
	"certus/engine/oracle/oracletest"
	"certus/engine/record"
)

func TestTheCageHoldsOnlyWhatItIsGiven(t *testing.T) {
	t.Setenv("CERTUS_TEST_OUTSIDE", "1")
	const look = `import os, socket, sys
print(sorted(set(os.listdir("/")) - {"lib", "lib64"}), socket.if_nameindex(), sorted(set(os.environ) - {"PWD"}), os.access("/", os.W_OK), file=sys.stderr)`
	seen, err := confine(t.Context(), time.Minute, []string{"--ro-bind", "/usr/bin", "/usr/bin"}, admit.Environment(), "/usr/bin/python3", "-c", look)
	if want := "['usr'] [(1, 'lo')] ['LC_ALL', 'PYTHONHASHSEED', 'TZ'] False\n"; err != nil || seen != want {
		t.Errorf("saw %q: %v", seen, err)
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
	store := oracletest.Store{}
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
