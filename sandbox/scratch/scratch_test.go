package scratch

import (
	"cmp"
	"os"
	"path/filepath"
	"testing"
)

func TestASweepTakesOnlyWhatWasAbandoned(t *testing.T) {
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	held, errHeld := New()
	abandoned, errAbandoned := New()
	if err := cmp.Or(errHeld, errAbandoned); err != nil {
		t.Fatal(err)
	}
	defer held.Close()
	other, link := filepath.Join(temp, "other"), filepath.Join(temp, prefix+"link")
	// Closing the lock is what the death of its process does.
	if err := cmp.Or(os.WriteFile(filepath.Join(abandoned.Path, "file"), nil, 0o400), abandoned.lock.Close(), os.Mkdir(other, 0o700), os.Symlink(other, link)); err != nil {
		t.Fatal(err)
	}
	Sweep()
	for path, stays := range map[string]bool{held.Path: true, abandoned.Path: false, other: true, link: true} {
		if _, err := os.Lstat(path); (err == nil) != stays {
			t.Errorf("%s: %v", path, err)
		}
	}
}
