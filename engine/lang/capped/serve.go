package capped

import (
	"encoding/binary"
	"os"
	"runtime/debug"
	"syscall"
	"time"
)

// MaxMemory is the ceiling on a child's memory.
const MaxMemory = 1 << 30

// Serve returns at once, unless this process is one of the Work's children. Called
// from an init function, it lets any program that can start a child be one.
func (w *Work) Serve(answer func(request []byte) []byte) {
	if os.Args[0] != programName(w.Name) {
		return
	}
	debug.SetMemoryLimit(MaxMemory / 2)
	ready := lower(syscall.RLIMIT_DATA, MaxMemory) == nil && lower(syscall.RLIMIT_CORE, 0) == nil && send(os.Stdout, nil) == nil
	for ready {
		ready = serveOne(answer) == nil
	}
	syscall.Exit(0)
}

func serveOne(answer func([]byte) []byte) error {
	var cpu time.Duration
	if err := binary.Read(os.Stdin, binary.NativeEndian, &cpu); err != nil {
		return err
	}
	request, err := receive(os.Stdin)
	if err != nil {
		return err
	}
	done := make(chan struct{})
	go exitAt(used()+cpu, done)
	reply := answer(request)
	done <- struct{}{}
	return send(os.Stdout, reply)
}

// exitAt stands in for the kernel's limit on processor time, which covers a process's whole life.
func exitAt(ceiling time.Duration, done <-chan struct{}) {
	for {
		select {
		case <-done:
			return
		case <-time.After(50 * time.Millisecond):
			if used() > ceiling {
				syscall.Exit(1)
			}
		}
	}
}

func used() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only for bad arguments.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// lower keeps a limit that is lower already.
func lower(resource int, to uint64) error {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(resource, &limit); err != nil {
		return err
	}
	to = min(to, limit.Cur)
	return syscall.Setrlimit(resource, &syscall.Rlimit{Cur: to, Max: to})
}
