package remote

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"certus/sandbox/snapshot"
)

// holdCache keeps the cache from being emptied, and sets how much this run may
// add. Runs that overlap may leave it no moment to be emptied in, so it may grow
// to twice the limit.
func (f *Fetcher) holdCache(ctx context.Context) (err error) {
	if f.lock != nil {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(f.options.Cache), 0o700); err != nil {
		return err
	}
	if f.lock, err = snapshot.Lock(ctx, f.options.Cache+".use", syscall.LOCK_SH); err != nil {
		return err
	}
	_ = os.Chtimes(f.lock.Name(), time.Time{}, time.Now()) // at worst it is fetched anew
	f.bytes.Store(min(f.options.Bytes, 2*f.options.Bytes-f.cacheSize()))
	return nil
}

// releaseCache empties a cache that is over the limit, if no other run holds it.
func (f *Fetcher) releaseCache() {
	if f.lock == nil {
		return
	}
	if f.cacheSize() > f.options.Bytes && syscall.Flock(int(f.lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil {
		_ = os.RemoveAll(f.options.Cache) // the next run tries again
	}
	f.lock.Close()
	f.lock = nil
}

// cacheSize passes over errors, since other runs make and remove files meanwhile.
func (f *Fetcher) cacheSize() (total int64) {
	_ = filepath.WalkDir(f.options.Cache, func(_ string, file fs.DirEntry, err error) error {
		if err == nil && !file.IsDir() {
			if info, err := file.Info(); err == nil {
				total += info.Size()
			}
		}
		return nil
	})
	return total
}

// shelf is the route's part of the cache. What took the credential to fetch is
// thus never found by a run that would not have been lent it.
func (r route) shelf() string {
	return filepath.Join(r.options.Cache, fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%t %s", r.lent, r.address))))
}

// store fills a file or folder out of sight, and then moves it into place.
func (f *Fetcher) store(name string, fill func(temporary string) error) error {
	if err := os.MkdirAll(f.options.Cache, 0o700); err != nil {
		return err
	}
	dir, err := os.MkdirTemp(f.options.Cache, "fetching-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	temporary := filepath.Join(dir, "new")
	if err := fill(temporary); err != nil {
		// Git's words are dropped, and there is room again once its folder is gone.
		if (snapshot.Cache{Dir: dir}).Full() {
			return fmt.Errorf("write under %s: %w", f.options.Cache, syscall.ENOSPC)
		}
		return err
	}
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	if err := os.Rename(temporary, name); err != nil && !os.IsExist(err) { // another run was first
		return err
	}
	return nil
}
