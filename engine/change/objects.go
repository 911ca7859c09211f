package change

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os/exec"
	"sync"
)

// objectReader reads blobs through one `git cat-file --batch`, started on first use.
type objectReader struct {
	git git

	mu     sync.Mutex
	closed bool
	cmd    *exec.Cmd
	in     io.Writer
	out    *bufio.Reader
}

// copy writes the blob to w.
func (o *objectReader) copy(w io.Writer, id string) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed {
		return fs.ErrClosed
	}
	if o.cmd == nil {
		if err := o.start(); err != nil {
			return fmt.Errorf("starting git: %w", err)
		}
	}
	err := o.exchange(w, id)
	if err != nil {
		o.stop() // the stream may be in the middle of an object
	}
	return err
}

func (o *objectReader) start() error {
	cmd := o.git.command(context.Background(), "cat-file", "--batch=%(objectsize)")
	in, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	o.cmd, o.in, o.out = cmd, in, bufio.NewReaderSize(out, 64<<10)
	return nil
}

func (o *objectReader) exchange(w io.Writer, id string) error {
	if _, err := fmt.Fprintln(o.in, id); err != nil {
		return err
	}
	header, err := o.out.ReadString('\n')
	if err != nil {
		return err
	}
	var size int64
	if _, err := fmt.Sscanf(header, "%d\n", &size); err != nil {
		return fmt.Errorf("object %s is missing", id)
	}
	if _, err := io.CopyN(w, o.out, size); err != nil {
		return err
	}
	_, err = o.out.Discard(1)
	return err
}

func (o *objectReader) stop() {
	if o.cmd != nil {
		_ = o.cmd.Process.Kill()
		_ = o.cmd.Wait()
		o.cmd = nil
	}
}

func (o *objectReader) close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closed = true
	o.stop()
}

// objectReaders holds one reader for each repository.
type objectReaders map[*Repo]*objectReader

func (all objectReaders) of(r *Repo) *objectReader {
	if all[r] == nil {
		all[r] = &objectReader{git: r.ours}
	}
	return all[r]
}

func (all objectReaders) close() {
	for _, o := range all {
		o.close()
	}
}
