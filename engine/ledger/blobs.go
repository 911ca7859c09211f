package ledger

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"regexp"
	"strings"

	"certus/engine/record"
)

var sha256Text = regexp.MustCompile(`^[0-9a-f]{64}$`)

// ErrAltered marks an artifact whose bytes are not those that the ledger names.
var ErrAltered = errors.New("its bytes do not match its hash")

// blobs serves the artifacts of one run.
type blobs struct{ files fs.FS }

// Open streams an artifact. The zero Blob is empty.
func (b blobs) Open(blob record.Blob) (io.ReadCloser, error) {
	if blob.SHA256 == "" && blob.Size == 0 {
		return io.NopCloser(strings.NewReader("")), nil
	}
	if !sha256Text.MatchString(blob.SHA256) {
		return nil, fmt.Errorf("artifact %q: not a SHA-256", blob.SHA256)
	}
	f, err := b.files.Open(artifactsDir + "/" + blob.SHA256)
	if err != nil {
		return nil, err
	}
	return &checkedReader{file: f, want: blob, hash: sha256.New()}, nil
}

// Hashes names the artifacts that are held, or some of them if the folder cannot be read.
func (b blobs) Hashes() []string {
	files, _ := fs.ReadDir(b.files, artifactsDir)
	hashes := make([]string, len(files))
	for i, file := range files {
		hashes[i] = file.Name()
	}
	return hashes
}

// checkedReader withholds the last bytes of an artifact that does not match, so
// that a reader which stops at the stated size still gets the error.
type checkedReader struct {
	file fs.File
	want record.Blob
	hash hash.Hash
	read int64
}

func (r *checkedReader) Read(p []byte) (int, error) {
	n, err := r.file.Read(p)
	r.hash.Write(p[:n])
	r.read += int64(n)
	if r.read >= r.want.Size || errors.Is(err, io.EOF) {
		if r.read != r.want.Size || hex.EncodeToString(r.hash.Sum(nil)) != r.want.SHA256 {
			return 0, fmt.Errorf("%s/%s: %w", artifactsDir, r.want.SHA256, ErrAltered)
		}
	}
	return n, err
}

func (r *checkedReader) Close() error { return r.file.Close() }
