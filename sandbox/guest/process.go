package guest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"certus/sandbox/wire"
)

const (
	cgroupRoot  = "/sys/fs/cgroup"
	appGroup    = cgroupRoot + "/app"
	daemonGroup = cgroupRoot + "/daemons"
	// maxTasks stops a fork bomb while leaving room for threaded servers.
	maxTasks = "1024"
	maxFiles = 65536
)

func uid(u wire.User) int {
	switch u {
	case wire.Root:
		return 0
	case wire.Daemon:
		return 20001
	default:
		return 20000
	}
}

// limitApplication gives all of the repository's processes one share of the
// CPU between them, so that the agent keeps answering whatever they do.
func limitApplication() error {
	return cmp.Or(
		os.WriteFile(cgroupRoot+"/cgroup.subtree_control", []byte("+pids +cpu"), 0),
		os.Mkdir(appGroup, 0o755),
		os.WriteFile(appGroup+"/pids.max", []byte(maxTasks), 0),
		// A datastore will run programs for the application, if it is asked to.
		os.Mkdir(daemonGroup, 0o755),
		os.WriteFile(daemonGroup+"/pids.max", []byte(maxTasks), 0),
		syscall.Setrlimit(unix.RLIMIT_NOFILE, &syscall.Rlimit{Cur: maxFiles, Max: maxFiles}),
	)
}

// killGroup kills every process of a cgroup and waits until they are gone.
func killGroup(group string) error {
	for {
		events, err := os.ReadFile(group + "/cgroup.events")
		if err != nil || bytes.Contains(events, []byte("populated 0")) {
			return err
		}
		if err := os.WriteFile(group+"/cgroup.kill", []byte("1"), 0); err != nil {
			return err
		}
		time.Sleep(5 * time.Millisecond)
	}
}

// processes starts commands and, as the first process must, reaps every child.
type processes struct {
	count   atomic.Int64
	mu      sync.Mutex
	waiting map[int]chan<- syscall.WaitStatus
}

func newProcesses() *processes {
	p := &processes{waiting: map[int]chan<- syscall.WaitStatus{}}
	children := make(chan os.Signal, 1)
	signal.Notify(children, syscall.SIGCHLD)
	go func() {
		for range children {
			p.reap()
		}
	}()
	return p
}

func (p *processes) reap() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for {
		var status syscall.WaitStatus
		pid, _ := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		if pid <= 0 {
			return
		}
		if waiter, ok := p.waiting[pid]; ok {
			waiter <- status
			delete(p.waiting, pid)
		}
	}
}

// start runs a command in a cgroup of its own, and closes the files given.
func (p *processes) start(c wire.Command, files [3]*os.File) (string, <-chan syscall.WaitStatus, error) {
	defer func() {
		for _, f := range files {
			f.Close()
		}
	}()
	n, id := p.count.Add(1), uint32(uid(c.User))
	group, credential := fmt.Sprint(daemonGroup, "/", n), &syscall.Credential{Uid: id, Gid: id}
	if c.User == wire.App {
		group = fmt.Sprint(appGroup, "/", n)
	}
	if c.Private {
		// The kernel lets a process read another's memory or environment only
		// when their groups match too.
		credential.Gid, credential.Groups = id+100+uint32(n), []uint32{id}
		if err := appendFile("/etc/group", fmt.Sprintf("certus%d:x:%d:\n", n, credential.Gid)); err != nil {
			return "", nil, err
		}
	}
	if err := os.Mkdir(group, 0o755); err != nil {
		return "", nil, err
	}
	dir, err := os.Open(group)
	if err != nil {
		return "", nil, err
	}
	defer dir.Close()
	for _, f := range files {
		_ = f.Chown(int(id), int(id)) // So that /dev/stdout can be opened by name.
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	pid, err := syscall.ForkExec("/bin/sh", []string{"sh", "-c", c.Run}, &syscall.ProcAttr{
		Dir:   cmp.Or(c.Dir, "/"),
		Env:   c.Env,
		Files: []uintptr{files[0].Fd(), files[1].Fd(), files[2].Fd()},
		Sys: &syscall.SysProcAttr{
			Chroot: c.Root, Setsid: true, Setctty: c.Terminal, Credential: credential,
			UseCgroupFD: true, CgroupFD: int(dir.Fd()),
		},
	})
	if err != nil {
		return "", nil, fmt.Errorf("start /bin/sh in %s: %w", cmp.Or(c.Dir, "/"), err)
	}
	exited := make(chan syscall.WaitStatus, 1)
	p.waiting[pid] = exited
	return group, exited, nil
}

// run answers a Run call.
func (p *processes) run(ctx context.Context, stream io.Writer, c wire.Command) error {
	if c.Log != "" {
		if err := p.detach(c); err != nil {
			return err
		}
		return wire.Send(stream, wire.Exit{})
	}
	var mu sync.Mutex
	exit, err := p.execute(ctx, c, func(kind wire.Kind, data []byte) {
		mu.Lock()
		defer mu.Unlock()
		_ = wire.WriteFrame(stream, kind, data) // A closed stream ends ctx.
	})
	if err != nil {
		return err
	}
	return wire.Send(stream, exit)
}

func (p *processes) detach(c wire.Command) error {
	log, err := os.OpenFile(c.Log, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	_, _, err = p.start(c, [3]*os.File{log, log, log})
	return err
}

// output runs one of the agent's own commands as the application's user.
func (p *processes) output(ctx context.Context, run, stdin string) (stdout []byte, complaint string, err error) {
	var out, errs bytes.Buffer
	c := wire.Command{Run: run, Stdin: []byte(stdin), Env: []string{"PATH=/usr/bin:/bin", "HOME=/"}}
	exit, err := p.execute(ctx, c, func(kind wire.Kind, data []byte) {
		to := &out
		if kind == wire.Stderr {
			to = &errs
		}
		if to.Len() <= wire.MaxFrame {
			to.Write(data)
		}
	})
	switch {
	case err != nil:
		return nil, "", err
	case exit.Code > 125 || out.Len() > wire.MaxFrame:
		return nil, "", fmt.Errorf("%s gave no usable answer: %s", run, errs.Next(500))
	case exit.Code != 0:
		return nil, cmp.Or(strings.TrimSpace(errs.String()), "failed"), nil
	}
	return out.Bytes(), "", nil
}

// execute runs a command to its end, and then kills what it left behind.
func (p *processes) execute(ctx context.Context, c wire.Command, emit func(wire.Kind, []byte)) (wire.Exit, error) {
	ours, theirs, err := openStdio(c.Terminal)
	if err != nil {
		return wire.Exit{}, err
	}
	defer func() {
		for _, f := range ours {
			f.Close()
		}
	}()
	group, exited, err := p.start(c, theirs)
	if err != nil {
		return wire.Exit{}, err
	}
	go func() {
		_, _ = ours[0].Write(c.Stdin)
		if !c.Terminal {
			ours[0].Close()
		}
	}()
	var copies sync.WaitGroup
	copies.Go(func() { pump(ours[1], wire.Stdout, emit) })
	if !c.Terminal {
		copies.Go(func() { pump(ours[2], wire.Stderr, emit) })
	}

	var status syscall.WaitStatus
	select {
	case status = <-exited:
	case <-ctx.Done():
	}
	err = killGroup(group)
	copies.Wait()
	_ = os.Remove(group)
	if status.Signaled() {
		return wire.Exit{Code: 128 + int(status.Signal()), Signal: unix.SignalName(status.Signal())}, err
	}
	return wire.Exit{Code: status.ExitStatus()}, cmp.Or(err, ctx.Err())
}

func pump(from io.Reader, kind wire.Kind, emit func(wire.Kind, []byte)) {
	buf := make([]byte, 64<<10)
	for {
		n, err := from.Read(buf)
		if n > 0 {
			emit(kind, buf[:n])
		}
		if err != nil {
			return
		}
	}
}

func openStdio(terminal bool) (ours, theirs [3]*os.File, err error) {
	if terminal {
		master, tty, err := pty.Open()
		if err == nil {
			err = pty.Setsize(master, &pty.Winsize{Cols: wire.TerminalColumns, Rows: wire.TerminalRows})
		}
		return [3]*os.File{master, master, master}, [3]*os.File{tty, tty, tty}, err
	}
	var errs [3]error
	theirs[0], ours[0], errs[0] = os.Pipe()
	ours[1], theirs[1], errs[1] = os.Pipe()
	ours[2], theirs[2], errs[2] = os.Pipe()
	return ours, theirs, errors.Join(errs[:]...)
}
