// Package testfile finds the tests in a source file without running it, and
// works out which of them differ between two versions. Comments, layout and the
// style of quotes are not differences.
package testfile

import (
	"crypto/sha256"
	"hash"
)

// File is the outline of one version of a test file.
type File struct {
	Path   string
	Pieces []*Piece
	// opaque says that it could not be parsed, and is one piece.
	opaque bool
	// Complete says that a runner reports no test which Pieces lacks.
	Complete bool
}

// Kind is what a piece is to the tests.
type Kind int

// The kinds.
const (
	// Test is a test, with the decorators, loops and tables around it.
	Test Kind = iota
	// Definition binds names, and matters to the tests that use them.
	Definition
	// Table is a definition whose value is a collection: the cases of the tests that use it.
	Table
	// Setup is any other code, and may matter to every test in its scope.
	Setup
)

// Piece is a stretch of code that changes as one.
type Piece struct {
	Kind Kind
	// Scope holds the titles of the classes or groups around it.
	Scope []string
	Title string
	Names []string
	Line  int
	Uses  map[string]bool
	// Rows holds the cases that it lists, if it is a table or has one.
	Rows   []Row
	digest hash.Hash
	// tokens is its own code, and parts what it absorbed.
	tokens []token
	parts  []*Piece
}

type token struct {
	text   string
	isName bool
}

// Add appends an empty piece.
func (f *File) Add(k Kind, scope []string, line int) *Piece {
	p := &Piece{Kind: k, Scope: scope, Line: line, Uses: map[string]bool{}, digest: sha256.New()}
	f.Pieces = append(f.Pieces, p)
	return p
}

// Write adds a token to the piece's code.
func (p *Piece) Write(text string) { p.write(token{text: text}) }

// Use adds a token that is a name.
func (p *Piece) Use(name string) {
	p.Uses[name] = true
	p.write(token{name, true})
}

func (p *Piece) write(t token) {
	p.digest.Write(append([]byte(t.text), 0))
	p.tokens = append(p.tokens, t)
}

func (p *Piece) sum() string { return string(p.digest.Sum(nil)) }

// Absorb makes other's code part of p's.
func (p *Piece) Absorb(other *Piece) {
	p.digest.Write([]byte(other.sum()))
	p.parts = append(p.parts, other)
	for name := range other.Uses {
		p.Uses[name] = true
	}
}

// Loose returns a piece that is in no file, for others to absorb.
func Loose() *Piece { return new(File).Add(Setup, nil, 0) }

// Opaque is the outline of a file that cannot be parsed.
func Opaque(name string, text []byte) *File {
	f := &File{Path: name, opaque: true}
	f.Add(Setup, nil, 1).Write(string(text))
	return f
}
