package machine

import (
	"bytes"
	"fmt"
	"strings"
	"sync"

	"certus/sandbox/lifecycle"
	"certus/sandbox/wire"
)

const (
	// MaxLog bounds what is recorded of each stream of a service or a
	// provisioning command. Past it, only the tail is kept.
	MaxLog   = 1 << 20
	tailSize = 4 << 10
	// maxPieces bounds the ledger entries that one stream may take.
	maxPieces = 5000
)

// Tail keeps the end of a stream.
type Tail struct {
	mu   sync.Mutex
	data []byte
	cut  bool
}

func (t *Tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.data = append(t.data, p[max(0, len(p)-tailSize-1):]...)
	if extra := len(t.data) - tailSize; extra > 0 {
		t.data, t.cut = t.data[extra:], true
	}
	return len(p), nil
}

// String leaves out a line that lost its start, which could be half a secret.
func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	data := t.data
	if t.cut {
		_, data, _ = bytes.Cut(data, []byte("\n"))
	}
	return strings.ToValidUTF8(string(data), "\uFFFD")
}

// logStream emits one stream of a process in whole lines.
type logStream struct {
	Tail
	emit func(text string)
	// partial is the last line so far. One goroutine at a time writes.
	partial      []byte
	size, pieces int
}

func (l *logStream) Write(p []byte) (int, error) {
	l.partial = append(l.partial, p...)
	end := bytes.LastIndexByte(l.partial, '\n') + 1
	if len(l.partial) > 64<<10 {
		end = len(l.partial)
	}
	l.release(end)
	return l.Tail.Write(p)
}

func (l *logStream) release(n int) {
	full := func() bool { return l.size >= MaxLog || l.pieces >= maxPieces }
	if n > 0 && !full() {
		l.emit(strings.ToValidUTF8(string(l.partial[:n]), "\uFFFD"))
		if l.size, l.pieces = l.size+n, l.pieces+1; full() {
			l.emit(LogCut)
		}
	}
	l.partial = append(l.partial[:0], l.partial[n:]...)
}

// LogCut is the last Output of a stream that went past its limit.
const LogCut = "\n[certus: the rest of this output was not recorded]\n"

// Log is both streams of a process.
type Log struct{ Stdout, Stderr logStream }

func NewLog(name string, emit func(lifecycle.Event)) *Log {
	to := func(stream string) func(string) {
		return func(text string) {
			emit(lifecycle.Event{Output: &lifecycle.Output{Process: name, Stream: stream, Text: text}})
		}
	}
	return &Log{logStream{emit: to("stdout")}, logStream{emit: to("stderr")}}
}

func (l *Log) Flush() {
	l.Stdout.release(len(l.Stdout.partial))
	l.Stderr.release(len(l.Stderr.partial))
}

// Postmortem describes a process. Its exit is nil while it runs.
func (l *Log) Postmortem(name, command string, line int, exit *wire.Exit) lifecycle.Postmortem {
	p := lifecycle.Postmortem{Name: name, Command: command, Line: line, Stdout: l.Stdout.String(), Stderr: l.Stderr.String()}
	if exit != nil {
		if p.Signal = exit.Signal; exit.Signal == "" {
			p.ExitCode = &exit.Code
		}
	}
	return p
}

func DescribeExit(exit wire.Exit) string {
	if exit.Signal != "" {
		return "was killed by " + exit.Signal
	}
	return fmt.Sprint("exited with code ", exit.Code)
}
