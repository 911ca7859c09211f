package interact

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"

	"certus/engine/record"
	"certus/engine/redact"
)

const secret = "hunter2-hunter2"

var redactor = redact.New(map[string]string{"KEY": secret})

// memory is a Store that redacts as the broker does.
type memory map[string][]byte

func (m memory) Put(_, _ string, data []byte) record.Blob {
	data = redactor.Bytes(data)
	sum := sha256.Sum256(data)
	blob := record.Blob{SHA256: hex.EncodeToString(sum[:]), Size: int64(len(data))}
	m[blob.SHA256] = data
	return blob
}

func (m memory) PutTruncated(name, mediaType string, data []byte) record.Blob {
	blob := m.Put(name, mediaType, data)
	blob.Truncated = true
	return blob
}

func (memory) HoldsSecret(data []byte) bool { return !bytes.Equal(redactor.Bytes(data), data) }

func (m memory) text(blob record.Blob) string { return string(m[blob.SHA256]) }
