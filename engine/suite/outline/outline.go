// Package outline finds the tests in a source file without running it, and
// works out which of them differ between two versions. Comments, layout and the
// style of quotes are not differences.
package outline

import (
	"context"
	"crypto/sha256"
	"hash"
	"path"
	"strings"
)

// MaxBytes is the size of the largest file that is parsed.
const MaxBytes = 2 << 20

// File is the outline of one version of a test file.
type File struct {
	path   string
	pieces []*piece
	// opaque says that it could not be parsed, and is one piece.
	opaque bool
	// complete says that a runner reports no test which pieces lacks.
	complete bool
}

type kind int

const (
	// test is a test, with the decorators, loops and tables around it.
	test kind = iota
	// definition binds names, and matters to the tests that use them.
	definition
	// table is a definition whose value is a collection: the cases of the tests that use it.
	table
	// setup is any other code, and may matter to every test in its scope.
	setup
)

// piece is a stretch of code that changes as one.
type piece struct {
	kind kind
	// scope holds the titles of the classes or groups around it.
	scope []string
	title string
	names []string
	line  int
	uses  map[string]bool
	code  hash.Hash
}

func (f *File) add(k kind, scope []string, line int) *piece {
	p := &piece{kind: k, scope: scope, line: line, uses: map[string]bool{}, code: sha256.New()}
	f.pieces = append(f.pieces, p)
	return p
}

func (p *piece) write(token string) { p.code.Write(append([]byte(token), 0)) }

func (p *piece) sum() string { return string(p.code.Sum(nil)) }

// absorb makes other's code part of p's.
func (p *piece) absorb(other *piece) {
	p.write(other.sum())
	for name := range other.uses {
		p.uses[name] = true
	}
}

// Parse outlines a file. One that cannot be parsed gives an outline with no tests.
func Parse(ctx context.Context, name string, text []byte) *File {
	f := &File{path: name}
	ok := len(text) <= MaxBytes
	switch extension := path.Ext(name); {
	case !ok:
	case extension == ".go":
		ok = f.parseGo(text)
	case extension == ".py":
		ok = f.parsePython(ctx, text)
	case strings.Contains(" .js .cjs .mjs .jsx .ts .cts .mts .tsx ", " "+extension+" "):
		ok = f.parseScript(ctx, extension, text)
	default:
		f.parseText(string(text))
	}
	if !ok {
		f = &File{path: name, opaque: true}
		f.add(setup, nil, 1).write(string(text))
	}
	return f
}
