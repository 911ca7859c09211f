package wire

import (
	"bufio"
	"bytes"
	"cmp"
	"io"
	"net"
	"os"
	"time"

	"github.com/hashicorp/yamux"
)

// The agent says idle whenever it has no session, and the host opens one by
// saying greeting. Each end skips what precedes the other's words, which is at
// most the tail of the session before.
const (
	idle     = "\x00certus is idle\n"
	greeting = "\x00certus session 1\n"
)

func sessionConfig() *yamux.Config {
	c := yamux.DefaultConfig()
	c.LogOutput = io.Discard
	// Calls carry their own deadlines, and an emulated guest can be very slow.
	c.EnableKeepAlive = false
	c.ConnectionWriteTimeout = 5 * time.Minute
	c.StreamOpenTimeout = 0
	c.MaxStreamWindowSize = 1 << 20
	c.AcceptBacklog = 128
	return c
}

// AwaitIdle returns once the agent has booted, or has parked.
func AwaitIdle(conn net.Conn) error { return skipPast(bufio.NewReader(conn), idle) }

// Greet starts the host's end of a session with an idle agent. Closing the
// session leaves conn open.
func Greet(conn net.Conn) (*yamux.Session, error) {
	if _, err := io.WriteString(conn, greeting); err != nil {
		return nil, err
	}
	return yamux.Client(lent{conn, conn}, sessionConfig())
}

// Hangup ends the agent's session from outside it, with a frame header that
// yamux rejects. The host has stopped reading by then, so it misses nothing.
func Hangup(conn net.Conn) error {
	_, err := conn.Write(bytes.Repeat([]byte{0xff}, 24))
	return err
}

// Await says that the agent is idle, waits for the host's greeting and starts
// the guest's end of a session. Closing the session leaves port open.
func Await(port *os.File) (*yamux.Session, error) {
	r := bufio.NewReaderSize(port, 64<<10)
	err := port.SetReadDeadline(time.Time{})
	_, writeErr := port.WriteString(idle)
	if err := cmp.Or(err, writeErr); err != nil {
		return nil, err
	}
	if err := skipPast(r, greeting); err != nil {
		return nil, err
	}
	return yamux.Server(lent{r, port}, sessionConfig())
}

// lent is a channel that outlives its session: Close only stops the reader.
type lent struct {
	io.Reader
	channel interface {
		io.Writer
		SetReadDeadline(time.Time) error
	}
}

func (l lent) Write(p []byte) (int, error) { return l.channel.Write(p) }
func (l lent) Close() error                { return l.channel.SetReadDeadline(time.Now()) }

// skipPast reads up to and including words, whose first byte is not repeated in them.
func skipPast(r io.ByteReader, words string) error {
	for matched := 0; matched < len(words); {
		b, err := r.ReadByte()
		switch {
		case err != nil:
			return err
		case b == words[matched]:
			matched++
		case b == words[0]:
			matched = 1
		default:
			matched = 0
		}
	}
	return nil
}

// Splice copies both ways until both ends are done, then closes them.
func Splice(a, b net.Conn) {
	done := make(chan struct{})
	go func() { forward(a, b); close(done) }()
	forward(b, a)
	<-done
	a.Close()
	b.Close()
}

func forward(to, from net.Conn) {
	_, err := io.Copy(to, from)
	if err != nil {
		// Nothing more can pass, so the other direction must not wait either.
		_ = to.SetReadDeadline(time.Now())
	}
	if tcp, ok := to.(*net.TCPConn); ok && err == nil {
		_ = tcp.CloseWrite()
		return
	}
	to.Close() // A yamux stream's Close only ends its sending half.
}
