// Package interact drives the two boundaries that hold a session: a browser and
// a chat endpoint. Both run in the guest, so all that is read from them is bounded.
//
// A driver returns an Observation with only its own result, Unsent and Missing
// filled in. Its offsets count from the moment that it was called.
package interact

import (
	"fmt"
	"strings"

	"certus/engine/record"
)

// Store keeps one twin's artifacts, redacted.
type Store interface {
	Put(name, mediaType string, data []byte) record.Blob
	// PutTruncated is for data that was cut off at a limit.
	PutTruncated(name, mediaType string, data []byte) record.Blob
	// HoldsSecret reports whether storing data would take a secret out of it.
	HoldsSecret(data []byte) bool
}

const plainText = "text/plain; charset=utf-8"

// onService returns the address of a path, which may have been carried from a
// response, and refuses one that leads anywhere else.
func onService(origin, path string) (string, error) {
	if path = strings.TrimPrefix(path, origin); !strings.HasPrefix(path, "/") {
		return "", fmt.Errorf("%.100q is not a path on the service", path)
	}
	return origin + path, nil
}
