package guest

import (
	"archive/tar"
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/sys/unix"

	"certus/sandbox/wire"
)

// as does file operations with a user's rights, so that a link planted by the
// application leads nowhere it could not go itself.
func as(u wire.User, work func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := cmp.Or(unix.Setfsgid(uid(u)), unix.Setfsuid(uid(u))); err != nil {
		return err
	}
	err := work()
	return cmp.Or(err, unix.Setfsuid(0), unix.Setfsgid(0))
}

func unpack(stream io.Reader, u wire.Unpack) error {
	for _, name := range u.Remove {
		path := filepath.Join(u.Dir, name)
		if err := os.RemoveAll(path); err != nil && !errors.Is(err, syscall.ENOTDIR) {
			return err
		}
		// Git keeps no empty folders, and to Python one is still a package.
		for dir := filepath.Dir(path); len(dir) > len(u.Dir) && syscall.Rmdir(dir) == nil; {
			dir = filepath.Dir(dir)
		}
	}
	archive, buf, made := tar.NewReader(bufio.NewReaderSize(stream, 256<<10)), make([]byte, 128<<10), ""
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if !filepath.IsLocal(header.Name) {
			return fmt.Errorf("%q leaves %s", header.Name, u.Dir)
		}
		path := filepath.Join(u.Dir, header.Name)
		if dir := filepath.Dir(path); dir != made {
			if err := os.MkdirAll(dir, 0o755); err != nil {
				return err
			}
			made = dir
		}
		err = create(path, header, archive, buf)
		if errors.Is(err, fs.ErrExist) {
			if err = os.RemoveAll(path); err == nil {
				err = create(path, header, archive, buf)
			}
		}
		if err != nil {
			return err
		}
	}
}

func create(path string, header *tar.Header, content io.Reader, buf []byte) error {
	switch header.Typeflag {
	case tar.TypeDir:
		return os.MkdirAll(path, 0o755)
	case tar.TypeSymlink:
		return os.Symlink(header.Linkname, path)
	}
	// Opening by hand spares each file a futile registration with the poller.
	fd, err := syscall.Open(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL|syscall.O_CLOEXEC, uint32(header.Mode&0o777))
	if err != nil {
		return &fs.PathError{Op: "create", Path: path, Err: err}
	}
	f := os.NewFile(uintptr(fd), path)
	_, err = io.CopyBuffer(struct{ io.Writer }{f}, content, buf)
	return cmp.Or(err, f.Close())
}

func collect(stream io.Writer, globs []string) error {
	for _, glob := range globs {
		paths, err := doublestar.FilepathGlob(glob, doublestar.WithFilesOnly(), doublestar.WithNoFollow())
		if err != nil {
			return fmt.Errorf("%s: %w", glob, err)
		}
		for _, path := range paths {
			data, ok := readRegular(path)
			if !ok {
				continue
			}
			header := wire.FileHeader{Path: path, Truncated: len(data) > wire.MaxFrame}
			if err := cmp.Or(wire.Send(stream, header), wire.WriteFrame(stream, wire.Data, data[:min(len(data), wire.MaxFrame)])); err != nil {
				return err
			}
		}
	}
	return wire.Send(stream, wire.FileHeader{})
}

// readRegular reads one byte more than a frame holds, and never waits on a pipe.
func readRegular(path string) ([]byte, bool) {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, false
	}
	defer f.Close()
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, false
	}
	data, err := io.ReadAll(io.LimitReader(f, wire.MaxFrame+1))
	return data, err == nil
}
