package cage

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"
)

// killed is how bubblewrap reports the SIGKILL that ends a process's CPU time.
const killed = "exit status 137"

// runningProgram opens this process's own program, even once its file is gone.
const runningProgram = "/proc/self/exe"

// cell is new namespaces with no sockets, on an empty read-only root that has
// the system's libraries and the mounts.
type cell struct {
	// mounts are bubblewrap's arguments, and files the descriptors that they name.
	mounts []string
	files  []*os.File
	env    []string
	limit  time.Duration
}

// pass hands bubblewrap a file, and returns the number that it has there.
func (c *cell) pass(file *os.File) string {
	c.files = append(slices.Clip(c.files), file)
	return strconv.Itoa(2 + len(c.files))
}

// runSelf runs the program that is running now, whatever an upgrade has put in
// its place. A file with no name cannot be mounted, so then it is copied in.
func (c cell) runSelf(ctx context.Context) (stderr string, err error) {
	if path, ok := installed(); ok {
		mounted := c
		mounted.mounts = append([]string{"--ro-bind", path, programPath}, c.mounts...)
		stderr, err := mounted.run(ctx, programPath)
		// The upgrade may have come between the look and the mount.
		if _, ok := installed(); ok {
			return stderr, err
		}
	}
	program, err := os.Open(runningProgram)
	if err != nil {
		return "", err
	}
	defer program.Close()
	descriptor := c.pass(program)
	c.mounts = append([]string{"--perms", "0555", "--ro-bind-data", descriptor, programPath}, c.mounts...)
	return c.run(ctx, programPath)
}

// installed returns the running program's path, if that still leads to it.
func installed() (path string, ok bool) {
	path, errPath := os.Executable()
	onDisk, errDisk := os.Stat(path)
	running, errRunning := os.Stat(runningProgram)
	return path, errors.Join(errPath, errDisk, errRunning) == nil && os.SameFile(onDisk, running)
}

func (c cell) run(ctx context.Context, command ...string) (stderr string, err error) {
	filter, err := hostFilter()
	if err != nil {
		return "", err
	}
	defer filter.Close()
	args := []string{
		"--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL", "--seccomp", c.pass(filter),
		"--hostname", "cage", "--chdir", "/",
	}
	for _, dir := range []string{"/lib", "/lib64", "/usr/lib", "/usr/lib64"} {
		args = append(args, "--ro-bind-try", dir, dir)
	}
	timed, cancel := context.WithTimeout(ctx, c.limit)
	defer cancel()
	cmd := exec.CommandContext(timed, "bwrap", slices.Concat(args, c.mounts, []string{"--remount-ro", "/", "--"}, command)...)
	output := &capped{limit: 4096}
	cmd.Env, cmd.ExtraFiles, cmd.Stderr, cmd.WaitDelay = c.env, c.files, output, time.Second
	err = cmd.Run()
	stderr = output.String()
	switch _, exited := errors.AsType[*exec.ExitError](err); {
	case err == nil:
		return stderr, nil
	case ctx.Err() != nil:
		return stderr, ctx.Err()
	case timed.Err() != nil:
		return stderr, &StoppedError{killed}
	case !exited:
		return stderr, fmt.Errorf("oracles run under bubblewrap; install the package of that name: %w", err)
	case strings.HasPrefix(stderr, "bwrap: "):
		return stderr, fmt.Errorf("oracles need user namespaces, which this machine or container must allow: %s", strings.TrimSpace(stderr))
	}
	return stderr, &StoppedError{err.Error()}
}

// capped keeps the start of a stream and drops the rest.
type capped struct {
	kept  bytes.Buffer
	limit int
}

func (c *capped) Write(p []byte) (int, error) {
	c.kept.Write(p[:min(len(p), c.limit-c.kept.Len())])
	return len(p), nil
}

func (c *capped) String() string { return c.kept.String() }
