package cage

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// architecture is how seccomp knows a processor, and its number for socket(2).
type architecture struct{ audit, socket uint32 }

var (
	// Guests are amd64 whatever the host is.
	amd64 = architecture{unix.AUDIT_ARCH_X86_64, 41}
	arm64 = architecture{unix.AUDIT_ARCH_AARCH64, 198}
)

// refuseSockets compiles a seccomp filter under which no socket can be opened.
// Linux gives every network namespace a loopback device, and this puts it out of reach.
func (a architecture) refuseSockets() []byte {
	const (
		load    = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS
		ifEqual = unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K
		ifAbove = unix.BPF_JMP | unix.BPF_JGE | unix.BPF_K
		give    = unix.BPF_RET | unix.BPF_K

		// Offsets in struct seccomp_data.
		callAt, architectureAt = 0, 4
		// Calls of the x32 ABI and io_uring would each be another way to a socket.
		firstX32, ioURingSetup = 1 << 30, 425
	)
	// A jump counts the instructions to skip, and each lands on the last.
	filter, _ := binary.Append(nil, binary.LittleEndian, []unix.SockFilter{ // its fields have fixed sizes
		{Code: load, K: architectureAt},
		{Code: ifEqual, K: a.audit, Jf: 5},
		{Code: load, K: callAt},
		{Code: ifAbove, K: firstX32, Jt: 3},
		{Code: ifEqual, K: a.socket, Jt: 2},
		{Code: ifEqual, K: ioURingSetup, Jt: 1},
		{Code: give, K: unix.SECCOMP_RET_ALLOW},
		{Code: give, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)},
	})
	return filter
}

// hostFilter returns this machine's filter, for bubblewrap to read.
func hostFilter() (*os.File, error) {
	host, ok := map[string]architecture{"amd64": amd64, "arm64": arm64}[runtime.GOARCH]
	if !ok {
		return nil, fmt.Errorf("oracles cannot be caged on %s", runtime.GOARCH)
	}
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	_, err = w.Write(host.refuseSockets())
	if err = errors.Join(err, w.Close()); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}
