// Package wire is the protocol between the host and a guest's agent. One
// virtio-serial port carries a yamux session. Each stream is one call: a request
// frame, then reply frames. The guest is hostile, so every frame is bounded.
package wire

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
)

// MaxFrame bounds one frame's payload.
const MaxFrame = 16 << 20

// Kind says what a frame holds.
type Kind byte

// The kinds of frame.
const (
	Value  Kind = 'v' // JSON
	Fault  Kind = 'f' // the text of an error, ending the call
	Stdout Kind = '1'
	Stderr Kind = '2'
	Data   Kind = 'd' // a file's content
)

// RemoteError is a call that the other end answered with an error. The channel
// itself is sound.
type RemoteError string

func (e RemoteError) Error() string { return string(e) }

const maxFault = 4 << 10

// WriteFrame sends one frame in a single write.
func WriteFrame(w io.Writer, kind Kind, payload []byte) error {
	if len(payload) > MaxFrame {
		return fmt.Errorf("a message of %d bytes is over the limit of %d", len(payload), MaxFrame)
	}
	frame := binary.BigEndian.AppendUint32(append(make([]byte, 0, 5+len(payload)), byte(kind)), uint32(len(payload)))
	_, err := w.Write(append(frame, payload...))
	return err
}

// ReadFrame reads one frame. A Fault comes back as a RemoteError.
func ReadFrame(r io.Reader) (Kind, []byte, error) {
	var head [5]byte
	if _, err := io.ReadFull(r, head[:]); err != nil {
		return 0, nil, err
	}
	size := binary.BigEndian.Uint32(head[1:])
	if size > MaxFrame {
		return 0, nil, fmt.Errorf("a frame of %d bytes is over the limit of %d", size, MaxFrame)
	}
	// The buffer grows with what arrives, not with what was promised.
	var payload bytes.Buffer
	if _, err := io.CopyN(&payload, r, int64(size)); err != nil {
		return 0, nil, fmt.Errorf("a frame was cut short: %w", err)
	}
	if Kind(head[0]) == Fault {
		return 0, nil, RemoteError(payload.Next(maxFault))
	}
	return Kind(head[0]), payload.Bytes(), nil
}

// Send writes v as a Value frame.
func Send(w io.Writer, v any) error {
	payload, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return WriteFrame(w, Value, payload)
}

// Receive reads a Value frame into v.
func Receive(r io.Reader, v any) error {
	kind, payload, err := ReadFrame(r)
	if err != nil {
		return err
	}
	if kind != Value {
		return fmt.Errorf("got a frame of kind %q in place of a value", byte(kind))
	}
	return json.Unmarshal(payload, v)
}
