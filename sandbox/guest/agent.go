// Package guest is the agent that runs as a guest's first process. It boots the
// guest, then does what the host asks and decides nothing itself.
package guest

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"runtime/debug"
	"sync/atomic"
	"unsafe"

	"github.com/hashicorp/yamux"
	"golang.org/x/sys/unix"

	"certus/sandbox/guest/access"
	"certus/sandbox/guest/store"
	"certus/sandbox/wire"
)

type agent struct {
	session   atomic.Pointer[yamux.Session]
	parked    atomic.Bool
	processes *processes
	kept      keptCommands
	network   *network
	stores    *store.Stores
	// installed lists what the world's setup left.
	installed []string
}

// Main boots the guest and serves the host. It returns only with an error.
func Main() error {
	if os.Getpid() != 1 {
		return errors.New("this program only runs as the first process of a Certus guest")
	}
	// Collections are costly under emulation, and the heap is small.
	debug.SetGCPercent(400)
	if err := boot(); err != nil {
		return err
	}
	a := &agent{processes: newProcesses()}
	a.stores = store.New(a.processes.output)
	var err error
	if a.network, err = startNetwork(a.openStream); err != nil {
		return err
	}
	port, err := findPort()
	if err != nil {
		return err
	}
	channel, err := os.OpenFile(port, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	for {
		if err := a.serve(channel); !a.parked.Swap(false) {
			return fmt.Errorf("the host went away: %w", err)
		}
	}
}

func (a *agent) openStream() (net.Conn, error) { return a.session.Load().Open() }

// serve answers one session's calls.
func (a *agent) serve(channel *os.File) error {
	session, err := wire.Await(channel)
	if err != nil {
		return err
	}
	// This waits for a close that is under way, which would cut the next session off.
	defer session.Close()
	a.session.Store(session)
	for {
		stream, err := session.Accept()
		if err != nil {
			return err
		}
		go a.answer(stream)
	}
}

func (a *agent) answer(stream net.Conn) {
	defer stream.Close()
	var req wire.Request
	err := wire.Receive(stream, &req)
	if err == nil {
		err = a.dispatch(stream, req)
	}
	if err != nil {
		_ = wire.WriteFrame(stream, wire.Fault, []byte(err.Error()))
	}
}

func (a *agent) dispatch(stream net.Conn, req wire.Request) error {
	var err error
	switch {
	case req.Wake != nil:
		return wake(stream, *req.Wake)
	case req.Run != nil && req.Run.Keep != "":
		a.kept.start(a.processes, *req.Run)
		return a.kept.follow(stream, req.Run.Keep)
	case req.Follow != "":
		return a.kept.follow(stream, req.Follow)
	case req.Accessed != nil:
		return as(wire.App, func() error { return wire.Send(stream, access.Take(wire.Workspace, req.Accessed.Folders)) })
	case req.Run != nil:
		return a.processes.run(untilClosed(stream), stream, *req.Run)
	case req.Collect != nil:
		return as(wire.App, func() error { return collect(stream, req.Collect.Globs) })
	case req.Dial != nil:
		return dial(stream, *req.Dial)
	case req.Store != nil:
		reply, err := a.stores.Do(untilClosed(stream), *req.Store)
		if err != nil {
			return err
		}
		return wire.Send(stream, reply)
	case req.Unpack != nil:
		err = as(req.Unpack.User, func() error { return unpack(stream, *req.Unpack) })
	case req.Uninstall != nil:
		err = as(wire.App, func() error { return removeListed(a.installed, req.Uninstall.Keep) })
	case req.Mount != nil:
		err = mountImage(*req.Mount)
	case req.Listen != nil:
		err = a.network.listen(req.Listen.Ports)
	default:
		err = a.chore(req.Do)
	}
	if err != nil {
		return err
	}
	return wire.Send(stream, struct{}{})
}

func (a *agent) chore(chore wire.Chore) error {
	switch chore {
	case wire.Ping:
		return nil
	case wire.MountRunDisk:
		return mountRunDisk()
	case wire.SelfTest:
		return a.network.selfTest()
	case wire.NoteInstalled:
		a.installed = listBelow(installRoots)
		return nil
	case wire.FillPageCache:
		fillPageCache()
		return nil
	case wire.Park:
		a.stores.Close()
		unix.Sync()
		a.kept.parks.Add(1)
		a.parked.Store(true)
		return nil
	default:
		return fmt.Errorf("unknown request %q", chore)
	}
}

// untilClosed gives a context that ends when the host closes the stream.
func untilClosed(stream io.Reader) context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		_, _ = stream.Read(make([]byte, 1))
		cancel()
	}()
	return ctx
}

// wake parts this fork from its siblings, which share the world's clock and
// the state of its random number generator.
func wake(stream io.Writer, w wire.Wake) error {
	now := unix.NsecToTimespec(w.Now.UnixNano())
	if err := unix.ClockSettime(unix.CLOCK_REALTIME, &now); err != nil {
		return fmt.Errorf("set the clock: %w", err)
	}
	random, err := os.OpenFile("/dev/urandom", os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer random.Close()
	// This is struct rand_pool_info: bits of entropy, length, bytes.
	info := binary.NativeEndian.AppendUint32(nil, uint32(8*len(w.Seed)))
	info = binary.NativeEndian.AppendUint32(info, uint32(len(w.Seed)))
	if err := ioctl(random, unix.RNDADDENTROPY, append(info, w.Seed...)); err != nil {
		return fmt.Errorf("add entropy: %w", err)
	}
	if err := unix.IoctlSetInt(int(random.Fd()), unix.RNDRESEEDCRNG, 0); err != nil {
		return fmt.Errorf("reseed: %w", err)
	}
	var name unix.Utsname
	if err := unix.Uname(&name); err != nil {
		return err
	}
	return wire.Send(stream, wire.Awake{Kernel: unix.ByteSliceToString(name.Release[:])})
}

func ioctl(f *os.File, request uintptr, arg []byte) error {
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, f.Fd(), request, uintptr(unsafe.Pointer(&arg[0]))); errno != 0 {
		return errno
	}
	return nil
}
