package ledger

import (
	"encoding/hex"

	"github.com/transparency-dev/merkle/compact"
	"github.com/transparency-dev/merkle/rfc6962"
)

// Root commits to every line of a ledger, and through them to every artifact.
type Root struct {
	Entries int64 `json:"entries"`
	// Hash is the Merkle Tree Hash of RFC 6962 section 2.1, as sha256:HEX.
	Hash string `json:"root"`
}

// tree hashes lines as they come, in memory logarithmic in their number.
type tree struct{ leaves *compact.Range }

func newTree() tree {
	factory := &compact.RangeFactory{Hash: rfc6962.DefaultHasher.HashChildren}
	return tree{factory.NewEmptyRange(0)}
}

// add takes a line without its newline. A range that starts at 0 and grows by
// single leaves gives no errors, here or in root.
func (t tree) add(line []byte) { _ = t.leaves.Append(rfc6962.DefaultHasher.HashLeaf(line), nil) }

func (t tree) root() Root {
	hash, _ := t.leaves.GetRootHash(nil)
	return Root{Entries: int64(t.leaves.End()), Hash: "sha256:" + hex.EncodeToString(hash)}
}
