// Package interact drives the two boundaries that hold a session: a browser and
// a chat endpoint. Both run in the guest, so all that is read from them is bounded.
//
// A driver returns an Observation with only its own result, Unsent and Missing
// filled in. Its offsets count from the moment that it was called.
package interact

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	"certus/engine/record"
)

// Store keeps one twin's artifacts, redacted.
type Store interface {
	Put(name, mediaType string, data []byte) record.Blob
	// PutTruncated is for data that was cut off at a limit.
	PutTruncated(name, mediaType string, data []byte) record.Blob
}

const plainText = "text/plain; charset=utf-8"

// put stores data, and reports whether the store took a secret out of it.
func put(store Store, name, mediaType string, data []byte, truncated bool) (blob record.Blob, redacted bool) {
	if truncated {
		blob = store.PutTruncated(name, mediaType, data)
	} else {
		blob = store.Put(name, mediaType, data)
	}
	sum := sha256.Sum256(data)
	return blob, blob.SHA256 != hex.EncodeToString(sum[:])
}

// onService returns the address of a path, which may have been carried from a
// response, and refuses one that leads anywhere else.
func onService(origin, path string) (string, error) {
	if path = strings.TrimPrefix(path, origin); !strings.HasPrefix(path, "/") {
		return "", fmt.Errorf("%.100q is not a path on the service", path)
	}
	return origin + path, nil
}
