package syntax

import (
	"context"
	"encoding/binary"
	"time"
	"unsafe"

	sitter "github.com/tree-sitter/go-tree-sitter"

	"certus/engine/lang/capped"
)

// The processor time that a text may take. Sound code needs a small part of it.
const (
	timePerText  = time.Second
	timePerToken = 25 * time.Microsecond
)

// maxNodes bounds what is copied back, since recovery from errors can make many nodes of one token.
const maxNodes = 5 * MaxTokens

// parser takes a grammar's place and a text, and gives the tree's nodes, each before its children.
var parser = &capped.Work{Name: "parser"}

func init() { parser.Serve(parseHere) }

// landmark is where a grammar's place is counted from. Both are part of the
// program, so they lie equally far apart wherever a process has loaded it.
var landmark byte

// flatNode is a node as it passes between the processes.
type flatNode struct {
	start, end, row, children uint32
	kind, field               uint16
	named, broken             bool
}

const flatSize = int(unsafe.Sizeof(flatNode{}))

// Parse returns nil for text that it cannot make a tree of, or only at great cost.
// The grammar must be linked into the program, as those of tree-sitter's Go bindings are.
func Parse(ctx context.Context, grammar unsafe.Pointer, text []byte) *Node {
	tokens := Tokens(text)
	if tokens > MaxTokens {
		return nil
	}
	place := binary.NativeEndian.AppendUint64(nil, uint64(uintptr(grammar)-uintptr(unsafe.Pointer(&landmark))))
	reply, _ := parser.Do(ctx, append(place, text...), timePerText+time.Duration(tokens)*timePerToken)
	if len(reply) < flatSize {
		return nil
	}
	language := sitter.NewLanguage(grammar)
	b := builder{
		flat: unsafe.Slice((*flatNode)(unsafe.Pointer(&reply[0])), len(reply)/flatSize), text: string(text),
		kind: remembered(language.NodeKindForId), field: remembered(language.FieldNameForId),
	}
	return b.next()
}

func remembered(name func(id uint16) string) func(uint16) string {
	names := map[uint16]string{}
	return func(id uint16) string {
		if _, known := names[id]; !known {
			names[id] = name(id)
		}
		return names[id]
	}
}

// builder makes a tree of flat nodes.
type builder struct {
	flat        []flatNode
	text        string
	kind, field func(id uint16) string
}

func (b *builder) next() *Node {
	f := b.flat[0]
	b.flat = b.flat[1:]
	n := &Node{
		Kind: b.kind(f.kind), Field: b.field(f.field), Text: b.text[f.start:f.end], Start: int(f.start),
		Line: int32(f.row) + 1, Named: f.named, Broken: f.broken,
	}
	for range f.children {
		n.Children = append(n.Children, b.next())
	}
	return n
}

// parseHere runs in the child. Its reply is empty for a text that gives no tree.
func parseHere(request []byte) []byte {
	grammar, text := unsafe.Add(unsafe.Pointer(&landmark), int(binary.NativeEndian.Uint64(request))), request[8:]
	p := sitter.NewParser()
	defer p.Close()
	if err := p.SetLanguage(sitter.NewLanguage(grammar)); err != nil {
		return nil
	}
	const chunk = 16 << 10 // the binding copies whatever it is handed, on every call
	tree := p.ParseWithOptions(func(offset int, _ sitter.Point) []byte {
		return text[min(offset, len(text)):min(offset+chunk, len(text))]
	}, nil, nil)
	if tree == nil {
		return nil
	}
	defer tree.Close()
	cursor := tree.Walk()
	defer cursor.Close()
	flat := flatten(nil, cursor, 0)
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(flat))), len(flat)*flatSize)
}

// flatten adds the cursor's node and all beneath it, or returns nil at a limit.
func flatten(flat []flatNode, cursor *sitter.TreeCursor, depth int) []flatNode {
	if depth > MaxNesting || len(flat) == maxNodes {
		return nil
	}
	node, at := cursor.Node(), len(flat)
	start, end := node.ByteRange()
	flat = append(flat, flatNode{
		start: uint32(start), end: uint32(end), row: uint32(node.StartPosition().Row),
		kind: node.KindId(), field: cursor.FieldId(), named: node.IsNamed(), broken: node.HasError(),
	})
	if !cursor.GotoFirstChild() {
		return flat
	}
	for more := true; more; more = cursor.GotoNextSibling() {
		if flat = flatten(flat, cursor, depth+1); flat == nil {
			return nil
		}
		flat[at].children++
	}
	cursor.GotoParent()
	return flat
}
