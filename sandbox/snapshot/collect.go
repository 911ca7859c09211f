package snapshot

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

const partialSuffix = ".partial"

// Collection is what Collect did, in bytes of disk.
type Collection struct {
	Removed int   `json:"removed"`
	Freed   int64 `json:"freed"`
	Kept    int64 `json:"kept"`
}

// Collect removes abandoned builds, and the least recently used tiers until the
// rest fit in limit and a disk that was full has room. Tiers in use stay, whatever their size.
func (c Cache) Collect(limit int64) (Collection, error) {
	if c.Full() {
		return c.collect(limit, roomWanted-c.free())
	}
	return c.collect(limit, 0)
}

// collect goes on past the limit until it has freed what is wanted.
func (c Cache) collect(limit, wanted int64) (Collection, error) {
	c.forgetNotes()
	type tier struct {
		dir  string
		size int64
		used time.Time
	}
	var result Collection
	var tiers []tier
	entries, err := os.ReadDir(filepath.Join(c.Dir, "tiers"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return result, err
	}
	dirs := []string{filepath.Join(c.Dir, compilerDir)}
	for _, entry := range entries {
		dirs = append(dirs, filepath.Join(c.Dir, "tiers", entry.Name()))
	}
	for _, dir := range dirs {
		if info, err := os.Lstat(dir); err == nil && info.IsDir() {
			tiers = append(tiers, tier{dir, diskUsage(dir), info.ModTime()})
			result.Kept += tiers[len(tiers)-1].size
		}
	}
	slices.SortFunc(tiers, func(a, b tier) int { return a.used.Compare(b.used) })
	for _, t := range tiers {
		final, partial := strings.CutSuffix(t.dir, partialSuffix)
		if !partial && result.Kept <= limit && result.Freed >= wanted {
			continue
		}
		hold, err := TryLock(final + ".hold")
		if err != nil {
			continue
		}
		err = os.RemoveAll(t.dir)
		hold.Close()
		if err != nil {
			return result, err
		}
		result.Removed++
		result.Freed += t.size
		result.Kept -= t.size
	}
	return result, nil
}

// diskUsage counts blocks, since disks and memory files are sparse.
func diskUsage(dir string) (size int64) {
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		var stat syscall.Stat_t
		if syscall.Lstat(path, &stat) == nil {
			size += stat.Blocks * 512
		}
		return nil
	})
	return size
}
