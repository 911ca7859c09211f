package capped

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"syscall"
	"time"
)

// errCeiling is a child that its request brought to an end.
var errCeiling = errors.New("the request met a ceiling")

// fromOutside are the signals with which an operator, or the kernel when it is short of memory, ends a process.
var fromOutside = []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP}

// child takes one request at a time. It ends with its input, and so with this process.
type child struct {
	cmd *exec.Cmd
	in  io.Writer
	out io.Reader
}

func programName(work string) string { return "certus: " + work }

// start returns a child that has said that it is ready, so that no request is blamed for one that never was.
func start(work string) (*child, error) {
	// That path leads to the running program, whatever an upgrade has put in its place.
	cmd := &exec.Cmd{Path: "/proc/self/exe", Args: []string{programName(work)}, Env: []string{"GOMAXPROCS=1"}}
	in, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return nil, errors.Join(err, in.Close())
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	c := &child{cmd, in, out}
	if _, err := receive(out); err != nil {
		_ = c.stop()
		return nil, fmt.Errorf("it ended as it started (%s)", cmd.ProcessState)
	}
	return c, nil
}

func (c *child) ask(request []byte, cpu time.Duration) ([]byte, error) {
	if err := errors.Join(binary.Write(c.in, binary.NativeEndian, cpu), send(c.in, request)); err != nil {
		return nil, err
	}
	return receive(c.out)
}

func (c *child) kill() { _ = c.cmd.Process.Kill() }

// stop ends the child, and says what did. One that has begun to exit keeps its own status.
func (c *child) stop() error {
	c.kill()
	err := c.cmd.Wait()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && !slices.Contains(fromOutside, exit.Sys().(syscall.WaitStatus).Signal()) {
		return errCeiling
	}
	return fmt.Errorf("it was ended (%s)", c.cmd.ProcessState)
}

func send(w io.Writer, message []byte) error {
	if err := binary.Write(w, binary.NativeEndian, uint32(len(message))); err != nil || len(message) == 0 {
		return err
	}
	_, err := w.Write(message)
	return err
}

func receive(r io.Reader) ([]byte, error) {
	var size uint32
	if err := binary.Read(r, binary.NativeEndian, &size); err != nil {
		return nil, err
	}
	message := make([]byte, size)
	_, err := io.ReadFull(r, message)
	return message, err
}
