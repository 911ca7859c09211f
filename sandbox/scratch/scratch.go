// Package scratch makes temporary folders that do not outlast a killed process
// for long. Each is locked by its maker, and one that nobody has locked is litter.
package scratch

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
)

const prefix = "certus-scratch-"

// Dir is a private folder under the system's temporary one.
type Dir struct {
	Path string
	lock *os.File
}

var sweepOnce = sync.OnceFunc(Sweep)

// New makes a folder, which the caller closes. A process's first call sweeps.
func New() (*Dir, error) {
	sweepOnce()
	for {
		path, err := os.MkdirTemp("", prefix)
		if err != nil {
			return nil, err
		}
		// Another process's sweep may take the folder before it is locked.
		if dir, err := take(path); !errors.Is(err, os.ErrNotExist) && !errors.Is(err, syscall.EWOULDBLOCK) {
			return dir, err
		}
	}
}

// take locks a folder that this user owns and nobody holds.
func take(path string) (*Dir, error) {
	lock, err := os.OpenFile(path, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	var stat syscall.Stat_t
	if err = syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err == nil {
		err = syscall.Lstat(path, &stat)
	}
	if err == nil && int(stat.Uid) != os.Geteuid() {
		err = os.ErrPermission
	}
	if err != nil {
		lock.Close()
		return nil, &os.PathError{Op: "lock", Path: path, Err: err}
	}
	return &Dir{path, lock}, nil
}

// Close deletes the folder and all that it holds.
func (d *Dir) Close() error {
	defer d.lock.Close()
	return os.RemoveAll(d.Path)
}

// Sweep removes the folders that this user's dead processes left. What it cannot
// remove stays for the next sweep.
func Sweep() {
	entries, _ := os.ReadDir(os.TempDir())
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), prefix) {
			continue
		}
		if dir, err := take(filepath.Join(os.TempDir(), entry.Name())); err == nil {
			_ = dir.Close()
		}
	}
}
