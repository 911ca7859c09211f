package ledger

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"github.com/transparency-dev/merkle/compact"
	"github.com/transparency-dev/merkle/rfc6962"
)

// Root commits to every line of a ledger, and through them to every artifact.
type Root struct {
	Entries int64 `json:"entries"`
	// Hash is the Merkle Tree Hash of RFC 6962 section 2.1, as sha256:HEX.
	Hash string `json:"root"`
}

// leaves is the leaf hash of each line, end to end. A root can only say that a
// ledger changed; leaves that match the root say where.
type leaves []byte

// with adds a line, given without its newline.
func (l leaves) with(line []byte) leaves {
	h := sha256.New()
	h.Write([]byte{rfc6962.RFC6962LeafHashPrefix})
	h.Write(line)
	return h.Sum(l)
}

// hashChildren is rfc6962's, whose hasher costs more to allocate than to run.
func hashChildren(left, right []byte) []byte {
	node := append(make([]byte, 0, 1+2*sha256.Size), rfc6962.RFC6962NodeHashPrefix)
	sum := sha256.Sum256(append(append(node, left...), right...))
	return sum[:]
}

func (l leaves) root() Root {
	factory := compact.RangeFactory{Hash: hashChildren}
	// A range that starts at 0 and grows by single leaves gives no errors.
	tree := factory.NewEmptyRange(0)
	for leaf := range slices.Chunk(l, sha256.Size) {
		_ = tree.Append(leaf, nil)
	}
	hash, _ := tree.GetRootHash(nil)
	return Root{Entries: int64(tree.End()), Hash: "sha256:" + hex.EncodeToString(hash)}
}

// firstDifference returns the index of the first leaf that the two do not share.
func (l leaves) firstDifference(other leaves) int {
	i := 0
	for i+sha256.Size <= min(len(l), len(other)) && bytes.Equal(l[i:i+sha256.Size], other[i:i+sha256.Size]) {
		i += sha256.Size
	}
	return i / sha256.Size
}
