package e2e_test

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"certus/app/server/servertest"
	"certus/sandbox/sandboxtest"
	"certus/scm/github/githubtest"
	"certus/scm/scmtest"
)

const smallDisk = 16 << 20

// onSmallDisk is a launcher that mounts a small disk at dir, for its program alone.
func onSmallDisk(dir string, size int) []string {
	launcher := []string{"/usr/bin/unshare", "--mount"}
	if os.Geteuid() != 0 {
		launcher = append(launcher, "--map-current-user", "--keep-caps")
	}
	script := fmt.Sprintf(`mount -t tmpfs -o size=%d none "$0" && exec setpriv --inh-caps=-all --ambient-caps=-all "$@"`, size)
	return append(launcher, "sh", "-c", script, dir)
}

func TestAFullDiskIsNamedAndCorruptsNothing(t *testing.T) {
	sandboxtest.Slow(t)
	// Only an ordinary process can build an image.
	proveShop(t, t.TempDir(), shopRepo(t), "failed").wantExit(t, 2)
	forge := githubtest.New(t)
	in := install(t, forge, "policy: {repeats: 2, mutants: {max: 0}}\nworker: {lost_after: 10s}")
	in.launcher = onSmallDisk(in.data, smallDisk)
	in.start()
	in.data = fmt.Sprintf("/proc/%d/root%s", in.server.Process.Pid, in.data)

	interrupted := in.open("verified")
	servertest.Await(t, "both twins", proofTime, func() bool { return len(in.server.guests()) >= 2 })
	filler := filepath.Join(in.data, "filler")
	if err := os.WriteFile(filler, make([]byte, smallDisk), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("filling the disk: %v", err)
	}
	refused, hook := forge.Open(scmtest.Proposal{Branch: "failed"})
	if status := hook.Post(t, in.hookURL()); status != http.StatusServiceUnavailable {
		t.Errorf("a webhook that could not be stored got %d", status)
	}
	servertest.Await(t, "the run to stop", time.Minute, func() bool { return len(in.server.guests()) == 0 })
	if log := in.server.logged(); !strings.Contains(log, "disk is full") {
		t.Error("the log does not name the cause")
	}

	if err := os.Remove(filler); err != nil {
		t.Fatal(err)
	}
	in.send(hook)
	in.await(refused, "a verdict", ended)
	in.await(interrupted, "its check to end", ended)
	if shown := forge.Shown(interrupted); strings.HasPrefix(shown.Title, "VERIFIED:") {
		invoke(t, in.data, "verify", path.Base(shown.URL)).wantExit(t, 0)
	} else if !strings.HasPrefix(shown.Title, "NO VERDICT") || !strings.Contains(shown.Summary, "no space left") {
		t.Errorf("the interrupted run shows %s\n%s", shown.Title, shown.Summary)
	}
	in.expect(refused, "failure", "FAILED")
	in.stop()
}

func TestAFullCacheIsTrimmedAndThenNamed(t *testing.T) {
	cache := t.TempDir()
	run := invoke(t, t.TempDir(), "run", "--repo", shopRepo(t), "--base", "main", "--head", "verified", "--allow-emulation")
	// What is not Certus's leaves too little room, even without the old tier.
	fill := `cd "$CERTUS_CACHE" && mkdir -p tiers/world-old && head -c 12M /dev/zero >filler && head -c 1M /dev/zero >tiers/world-old/disk
"$@"; code=$?; ls tiers; exit $code`
	run.Args = slices.Concat(onSmallDisk(cache, smallDisk), []string{"sh", "-c", fill, "sh"}, run.Args)
	run.Path, run.Env = run.Args[0], append(run.Env, "CERTUS_CACHE="+cache)
	run.wantExit(t, 1)
	if said := run.stderr.String(); !strings.Contains(said, "must make room under "+cache) || strings.Contains(said, "env.yaml") {
		t.Errorf("it said:\n%s", said)
	}
	if left := strings.Fields(run.stdout.String()); slices.Contains(left, "world-old") {
		t.Errorf("the cache still holds %q", left)
	}
}
