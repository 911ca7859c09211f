package cli

import (
	"cmp"
	"os"
	"path/filepath"
	"testing"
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
