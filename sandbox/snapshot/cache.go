// Package snapshot caches tiers (kernels, images and worlds) by digest, for any
// number of processes at once.
package snapshot

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// Cache is a folder of tiers.
type Cache struct{ Dir string }

// Tier is a cached folder, held against collection until it is released.
type Tier struct {
	Dir    string
	Digest string
	// Build tells this copy from another built under the same digest, whose
	// bytes may differ. What is built on top of a tier must name it.
	Build string
	// Hit says that this caller did not have to build it.
	Hit  bool
	hold *os.File
	// sealed is the seal as Get found it, since another holder may discard the tier.
	sealed map[string]sealedFile
}

// Release lets the tier be collected.
func (t *Tier) Release() { t.hold.Close() }

// Intact reports whether the tier's files are still those that Get found.
func (t *Tier) Intact() bool { return t.Build == t.build() }

func (t *Tier) build() string {
	files, _ := stamps(t.Dir)
	return Digest([]any{t.Digest, files})
}

// Discard marks the tier as damaged, so that it is built again. It spares a copy that has taken its place.
func (t *Tier) Discard() {
	if t.Intact() {
		_ = os.Remove(filepath.Join(t.Dir, sealName))
	}
}

// Digest names a manifest.
func Digest(manifest any) string {
	data, err := json.Marshal(manifest)
	if err != nil {
		panic(err) // Manifests are plain structs.
	}
	sum := sha256.Sum256(data)
	return "sha256:" + hex.EncodeToString(sum[:])
}

// Get returns a tier, calling build on an empty folder if the tier is missing
// or damaged. Of those who ask at once, one builds and the rest wait.
func (c Cache) Get(ctx context.Context, kind, digest string, build func(dir string) error) (*Tier, error) {
	dir := filepath.Join(c.Dir, "tiers", kind+"-"+digest[len("sha256:"):][:32])
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return nil, err
	}
	hold, err := Lock(ctx, dir+".hold", unix.LOCK_SH)
	if err != nil {
		return nil, err
	}
	tier := &Tier{Dir: dir, Digest: digest, Hit: true, hold: hold}
	if !whole(dir) {
		if tier.Hit, err = buildOnce(ctx, dir, build); err != nil {
			tier.Release()
			return nil, err
		}
	}
	tier.Build = tier.build()
	tier.sealed, _ = readSeal(dir)
	now := time.Now()
	_ = os.Chtimes(dir, now, now) // Collection goes by last use.
	return tier, nil
}

// compilerDir is the one folder of the cache that changes once it is made.
const compilerDir = "checkers"

// Compiler returns the folder in which the compiler of checkers keeps its cache.
// It is collected as a tier is, and has one holder at a time.
func (c Cache) Compiler(ctx context.Context) (*Tier, error) {
	dir := filepath.Join(c.Dir, compilerDir)
	if err := os.MkdirAll(c.Dir, 0o700); err != nil {
		return nil, err
	}
	hold, err := Lock(ctx, dir+".hold", unix.LOCK_EX)
	if err != nil {
		return nil, err
	}
	now := time.Now()
	if err := cmp.Or(os.MkdirAll(dir, 0o700), os.Chtimes(dir, now, now)); err != nil {
		hold.Close()
		return nil, err
	}
	return &Tier{Dir: dir, hold: hold}, nil
}

func buildOnce(ctx context.Context, dir string, build func(string) error) (hit bool, err error) {
	building, err := Lock(ctx, dir+".build", unix.LOCK_EX)
	if err != nil {
		return false, err
	}
	defer building.Close()
	if whole(dir) {
		return true, nil
	}
	partial := dir + partialSuffix
	defer os.RemoveAll(partial)
	if err := cmp.Or(os.RemoveAll(dir), os.RemoveAll(partial), os.Mkdir(partial, 0o700)); err != nil {
		return false, err
	}
	disk, full := Cache{partial}, fmt.Errorf("build %s: %w", filepath.Base(dir), unix.ENOSPC)
	if disk.Full() {
		return false, full
	}
	if err = build(partial); err == nil {
		err = seal(partial)
	}
	// A guest cannot say why its writes failed, and there is room again once partial is gone.
	if disk.Full() {
		return false, full
	}
	if err != nil {
		return false, err
	}
	return false, os.Rename(partial, dir)
}

// TryLock takes an exclusive lock on a file, if nobody holds one. Closing the
// file releases it, and so does the death of this process.
func TryLock(path string) (*os.File, error) { return tryLock(path, unix.LOCK_EX) }

func tryLock(path string, how int) (*os.File, error) {
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(f.Fd()), how|unix.LOCK_NB); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// Lock waits for a lock on a file: unix.LOCK_SH or unix.LOCK_EX.
func Lock(ctx context.Context, path string, how int) (*os.File, error) {
	for {
		f, err := tryLock(path, how)
		if !errors.Is(err, unix.EWOULDBLOCK) {
			return f, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(100 * time.Millisecond):
		}
	}
}
