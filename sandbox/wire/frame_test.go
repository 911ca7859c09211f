package wire

import (
	"bytes"
	"errors"
	"strings"
	"testing"
)

func TestFramesAreBounded(t *testing.T) {
	if _, _, err := ReadFrame(strings.NewReader("v\xff\xff\xff\xff")); err == nil || !strings.Contains(err.Error(), "over the limit") {
		t.Errorf("an oversized frame gave %v", err)
	}
	if _, _, err := ReadFrame(strings.NewReader("v\x00\x00\x00\x05ab")); err == nil {
		t.Error("a short frame was read")
	}
	var stream bytes.Buffer
	if err := WriteFrame(&stream, Fault, bytes.Repeat([]byte("x"), 1<<20)); err != nil {
		t.Fatal(err)
	}
	_, _, err := ReadFrame(&stream)
	if fault, ok := errors.AsType[RemoteError](err); !ok || len(fault) != maxFault {
		t.Errorf("a long fault gave a %T of %d bytes", err, len(fault))
	}
}

func TestSkipPastFindsWordsAfterAFalseStart(t *testing.T) {
	r := strings.NewReader("junk" + greeting[:5] + greeting + "rest")
	if err := skipPast(r, greeting); err != nil || r.Len() != len("rest") {
		t.Errorf("%v, with %d bytes left", err, r.Len())
	}
}

// FuzzReadFrame checks that whatever a guest sends is refused, or is a frame
// that writes back as the bytes it was read from.
func FuzzReadFrame(f *testing.F) {
	f.Add([]byte("v\x00\x00\x00\x0a{\"code\":1}"))
	f.Add([]byte("f\x00\x00\x00\x02no"))
	f.Add([]byte("1\x7f\xff\xff\xff"))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, into := range []any{&Exit{}, &Tunnel{}, &StoreReply{}, &FileHeader{}, &Awake{}} {
			_ = Receive(bytes.NewReader(data), into)
		}
		kind, payload, err := ReadFrame(bytes.NewReader(data))
		if err != nil {
			return
		}
		var again bytes.Buffer
		if err := WriteFrame(&again, kind, payload); err != nil || !bytes.HasPrefix(data, again.Bytes()) {
			t.Errorf("%q came back as %q (%v)", data, again.Bytes(), err)
		}
	})
}
