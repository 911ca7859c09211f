package sandbox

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

// tail keeps the end of a stream.
type tail struct {
	mu   sync.Mutex
	data []byte
	cut  bool
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.data = append(t.data, p[max(0, len(p)-tailSize-1):]...)
	if extra := len(t.data) - tailSize; extra > 0 {
		t.data, t.cut = t.data[extra:], true
	}
	return len(p), nil
}

// String leaves out a line that lost its start, which could be half a secret.
func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	data := t.data
	if t.cut {
		_, data, _ = bytes.Cut(data, []byte("\n"))
	}
	return strings.ToValidUTF8(string(data), "\uFFFD")
}

// logStream reports one stream of a process in whole lines.
type logStream struct {
	tail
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
	l.report(end)
	return l.tail.Write(p)
}

func (l *logStream) report(n int) {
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

// processLog is both streams of a process.
type processLog struct{ stdout, stderr logStream }

func newProcessLog(name string, report func(lifecycle.Event)) *processLog {
	to := func(stream string) func(string) {
		return func(text string) {
			report(lifecycle.Event{Output: &lifecycle.Output{Process: name, Stream: stream, Text: text}})
		}
	}
	return &processLog{logStream{emit: to("stdout")}, logStream{emit: to("stderr")}}
}

func (l *processLog) flush() {
	l.stdout.report(len(l.stdout.partial))
	l.stderr.report(len(l.stderr.partial))
}

// postmortem describes a process. Its exit is nil while it runs.
func (l *processLog) postmortem(name, command string, line int, exit *wire.Exit) lifecycle.Postmortem {
	p := lifecycle.Postmortem{Name: name, Command: command, Line: line, Stdout: l.stdout.String(), Stderr: l.stderr.String()}
	if exit != nil {
		if p.Signal = exit.Signal; exit.Signal == "" {
			p.ExitCode = &exit.Code
		}
	}
	return p
}

func describeExit(exit wire.Exit) string {
	if exit.Signal != "" {
		return "was killed by " + exit.Signal
	}
	return fmt.Sprint("exited with code ", exit.Code)
}
