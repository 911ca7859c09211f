package machine

import (
	"bytes"
	"errors"
	"io"
	"net"
	"testing"

	"github.com/hashicorp/yamux"

	"certus/sandbox/libvirt"
	"certus/sandbox/wire"
)

// answering returns a machine whose agent sends the same bytes in answer to every call.
func answering(t *testing.T, reply []byte) *Machine {
	settings := yamux.DefaultConfig()
	settings.LogOutput = io.Discard
	near, far := net.Pipe()
	host, hostErr := yamux.Client(near, settings)
	guest, guestErr := yamux.Server(far, settings)
	if err := errors.Join(hostErr, guestErr); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { host.Close(); guest.Close() })
	go func() {
		for {
			call, err := guest.Accept()
			if err != nil {
				return
			}
			if wire.Receive(call, &wire.Request{}) == nil {
				_, _ = call.Write(reply) // the host may hang up first
			}
			call.Close()
		}
	}()
	return &Machine{Domain: &libvirt.Domain{Channel: near}, Session: host}
}

// FuzzAgentReplies checks that every call ends, whatever a guest answers: with
// no more than was sent, with the agent's own error, or with the guest lost.
func FuzzAgentReplies(f *testing.F) {
	for _, reply := range []string{
		"1\x00\x00\x00\x02hi2\x00\x00\x00\x02nov\x00\x00\x00\x0a{\"code\":1}",
		"v\x00\x00\x00\x0c{\"path\":\"a\"}d\x00\x00\x00\x02hiv\x00\x00\x00\x02{}",
		"v\x00\x00\x00\x1c{\"columns\":[\"a\"],\"json\":[1]}",
		"f\x00\x00\x00\x02no",
		"1\x00\xff\xff\xff",
	} {
		f.Add([]byte(reply))
	}
	f.Fuzz(func(t *testing.T, reply []byte) {
		m, ctx := answering(t, reply), t.Context()
		var printed bytes.Buffer
		_, execErr := m.Exec(ctx, wire.Command{}, &printed, &printed)
		files, collectErr := m.Collect(ctx, nil)
		rows, datastoreErr := m.Datastore(ctx, wire.StoreCall{})
		for i, err := range []error{execErr, collectErr, datastoreErr, m.AwaitPort(ctx, 1), m.Do(ctx, wire.Ping)} {
			if _, reported := errors.AsType[wire.RemoteError](err); err != nil && !reported && !errors.Is(err, ErrLost) {
				t.Errorf("call %d: %v", i, err)
			}
		}
		collected := 0
		for _, file := range files {
			collected += len(file.Data)
		}
		if kept := max(printed.Len(), collected, len(rows.JSON)); kept > len(reply) {
			t.Errorf("kept %d bytes of %d", kept, len(reply))
		}
	})
}
