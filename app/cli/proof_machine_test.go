package cli

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
)

func TestGCTakesTheCompilersCacheAndAbandonedFolders(t *testing.T) {
	cache, temp := t.TempDir(), t.TempDir()
	t.Setenv("CERTUS_CACHE", cache)
	t.Setenv("TMPDIR", temp)
	litter := []string{filepath.Join(cache, "checkers"), filepath.Join(temp, "certus-scratch-1")}
	for _, dir := range litter {
		if err := cmp.Or(os.Mkdir(dir, 0o700), os.WriteFile(filepath.Join(dir, "file"), make([]byte, 1<<16), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	recordsRun(t, 0, "gc --max-size 0", "Removed 1 from the cache")
	for _, dir := range litter {
		if _, err := os.Stat(dir); err == nil {
			t.Errorf("%s is still there", dir)
		}
	}
}

func TestDoctorNamesWhatWithholdsNamespaces(t *testing.T) {
	for file, c := range map[string]struct{ value, want string }{
		"kernel/apparmor_restrict_unprivileged_userns": {"1\n", "kernel.apparmor_restrict_unprivileged_userns=0"},
		"user/max_user_namespaces":                     {"0\n", "user.max_user_namespaces=15000"},
		"kernel/unprivileged_userns_clone":             {"1\n", "/etc/subuid"},
	} {
		if got := namespaceRemedy(fstest.MapFS{file: {Data: []byte(c.value)}}); !strings.Contains(got, c.want) {
			t.Errorf("with %s at %s: %s", file, c.value, got)
		}
	}
}

func TestDoctorAsksNoMoreOfUnshareThanItKnows(t *testing.T) {
	for name, c := range map[string]struct{ script, want string }{
		"an old one":                    {`case "$*" in *--map-auto*) echo "unrecognized option" >&2; exit 1;; esac`, "ok"},
		"a new one, with no IDs to map": {`case "$*" in --help) echo " --map-auto";; *--map-auto*) exit 1;; esac`, "broken"},
	} {
		dir := t.TempDir()
		t.Setenv("PATH", dir)
		if err := os.WriteFile(filepath.Join(dir, "unshare"), []byte("#!/bin/sh\n"+c.script+"\n"), 0o700); err != nil {
			t.Fatal(err)
		}
		if d := diagnoseNamespaces(false); d.Status != c.want {
			t.Errorf("%s: %+v", name, d)
		}
	}
}

func TestDoctorNamesWhatUbuntuLacksToCheckDebiansPackages(t *testing.T) {
	const keyring, gpg, trusted = "usr/share/keyrings/debian-archive-keyring.gpg", "usr/bin/gpg", "etc/apt/trusted.gpg.d/debian-archive-bookworm-stable.asc"
	old, recent := &fstest.MapFile{Data: []byte("Signing Key (11/bullseye)")}, &fstest.MapFile{Data: []byte("Signing Key (12/bookworm)")}
	for want, root := range map[string]fstest.MapFS{
		"ok: ": {keyring: recent, trusted: {}},
		"broken: apt-get install debian-archive-keyring":                          {gpg: {}},
		"broken: apt-get install gpg":                                             {keyring: recent},
		"limited: install the debian-archive-keyring of Debian's current release": {keyring: old, gpg: {}},
	} {
		if d := diagnoseKeyring(root); d.Status+": "+d.Remedy != want {
			t.Errorf("got %+v, want %s", d, want)
		}
	}
}
