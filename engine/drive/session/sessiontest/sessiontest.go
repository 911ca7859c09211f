// Package sessiontest keeps a driver's artifacts in memory.
package sessiontest

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"

	"certus/engine/ledger/redact"
	"certus/engine/record"
)

// Secret is what Memory redacts.
const Secret = "hunter2-hunter2"

var redactor = redact.New(map[string]string{"KEY": Secret})

// Memory keeps artifacts, and redacts as the broker does.
type Memory map[string][]byte

func (m Memory) Put(_, _ string, data []byte) record.Blob {
	data = redactor.Bytes(data)
	sum := sha256.Sum256(data)
	blob := record.Blob{SHA256: hex.EncodeToString(sum[:]), Size: int64(len(data))}
	m[blob.SHA256] = data
	return blob
}

func (m Memory) PutTruncated(name, mediaType string, data []byte) record.Blob {
	blob := m.Put(name, mediaType, data)
	blob.Truncated = true
	return blob
}

func (Memory) HoldsSecret(data []byte) bool { return !bytes.Equal(redactor.Bytes(data), data) }

func (m Memory) Text(blob record.Blob) string { return string(m[blob.SHA256]) }
