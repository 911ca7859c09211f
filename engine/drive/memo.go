package drive

import (
	"context"
	"fmt"
	"path"
	"sync"

	"certus/engine/lang"
)

// Memo carries what a runner has compiled from one twin to later ones. The code under
// test can write it, so it is no evidence, and never outlives its run. It is safe for
// concurrent use, and a nil one keeps nothing.
type Memo struct {
	mu     sync.Mutex
	pieces [][]byte
	size   int
}

// give adds the memo to the files that are written before a runner starts.
func (m *Memo) give(files map[string][]byte, scratch string) {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for i, piece := range m.pieces {
		files[path.Join(scratch, fmt.Sprint(lang.MemoGiven, i))] = piece
	}
}

// maxPieces bounds the files that a memo is kept in.
const maxPieces = 64

// take keeps what a runner has left, as far as there is room.
func (m *Memo) take(ctx context.Context, shell Shell, scratch string) {
	if m == nil {
		return
	}
	files, _ := shell.ReadFiles(ctx, []string{path.Join(scratch, lang.MemoMade+"*")}) // Doing without only costs time.
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, f := range files {
		if len(m.pieces) < maxPieces && m.size+len(f.Data) <= lang.MaxMemo {
			m.pieces, m.size = append(m.pieces, f.Data), m.size+len(f.Data)
		}
	}
}
