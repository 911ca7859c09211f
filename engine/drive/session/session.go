// Package session holds what the drivers of a browser and of a chat endpoint
// share. Both ends run in the guest, so all that is read from them is bounded.
//
// A driver returns an Observation with only its own result, Unsent and Missing
// filled in. Its offsets count from the moment that it was called.
package session

import (
	"fmt"
	"strings"

	"certus/engine/record"
)

// Artifacts keeps one twin's artifacts, redacted.
type Artifacts interface {
	Put(name, mediaType string, data []byte) record.Blob
	// PutTruncated is for data that was cut off at a limit.
	PutTruncated(name, mediaType string, data []byte) record.Blob
	// HoldsSecret reports whether storing data would take a secret out of it.
	HoldsSecret(data []byte) bool
}

// PlainText is the media type of a page's text and of a reply.
const PlainText = "text/plain; charset=utf-8"

// OnService returns the address of a path, which may have been carried from a
// response, and refuses one that leads anywhere else.
func OnService(origin, path string) (string, error) {
	if path = strings.TrimPrefix(path, origin); !strings.HasPrefix(path, "/") {
		return "", fmt.Errorf("%.100q is not a path on the service", path)
	}
	return origin + path, nil
}

// Relative drops the service's origin, which a claim has no need to know.
func Relative(address, origin string) string {
	if strings.HasPrefix(address, origin+"/") {
		return address[len(origin):]
	}
	return address
}
