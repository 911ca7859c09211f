package golang

import (
	"cmp"
	"context"
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"regexp"
	"strings"

	"certus/engine/lang/testfile"
)

var goTestName = regexp.MustCompile(`^(Test|Fuzz|Example)($|[^\p{Ll}])`)

// Tests implements lang.Language.
func (Language) Tests(_ context.Context, f *testfile.File, text []byte) bool {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, "", text, parser.SkipObjectResolution)
	if err != nil {
		return false
	}
	f.Complete = true
	add := func(k testfile.Kind, from, to token.Pos, mode scanner.Mode) *testfile.Piece {
		start := files.PositionFor(from, false)
		p := f.Add(k, nil, start.Line)
		scan(p, text[start.Offset:files.PositionFor(to, false).Offset], mode)
		return p
	}
	for _, decl := range file.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			switch name := decl.Name.Name; {
			case name == "init" || name == "TestMain":
				add(testfile.Setup, decl.Pos(), decl.End(), 0)
			case goTestName.MatchString(name):
				var mode scanner.Mode
				if strings.HasPrefix(name, "Example") {
					mode = scanner.ScanComments // its expected output is one
				}
				p := add(testfile.Test, decl.Name.End(), decl.End(), mode)
				p.Title, p.Rows = name, rowsIn(decl)
			default:
				add(testfile.Definition, decl.Pos(), decl.End(), 0).Names = append(receiver(decl), name)
			}
		case *ast.GenDecl:
			for _, spec := range decl.Specs {
				bind(add(testfile.Definition, spec.Pos(), spec.End(), 0), spec)
			}
		}
	}
	return true
}

// receiver returns the name of a method's type, whose users the method matters to.
func receiver(decl *ast.FuncDecl) []string {
	var names []string
	if decl.Recv != nil && len(decl.Recv.List) > 0 {
		for n := range ast.Preorder(decl.Recv.List[0].Type) {
			if id, ok := n.(*ast.Ident); ok {
				names = append(names, id.Name)
			}
		}
	}
	return names
}

func bind(p *testfile.Piece, spec ast.Spec) {
	switch spec := spec.(type) {
	case *ast.TypeSpec:
		p.Names = []string{spec.Name.Name}
	case *ast.ValueSpec:
		for _, name := range spec.Names {
			p.Names = append(p.Names, name.Name)
		}
		if len(spec.Values) != 1 {
			return
		}
		if _, isCall := spec.Values[0].(*ast.CallExpr); isCall && p.Names[0] == "_" {
			p.Kind = testfile.Setup
		} else if _, isLiteral := spec.Values[0].(*ast.CompositeLit); isLiteral {
			p.Kind, p.Rows = testfile.Table, rowsIn(spec)
		}
		if p.Names[0] == "_" {
			p.Names = nil
		}
	}
}

func scan(p *testfile.Piece, text []byte, mode scanner.Mode) {
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", -1, len(text)), text, nil, mode)
	for {
		switch _, tok, literal := s.Scan(); tok {
		case token.EOF:
			return
		case token.SEMICOLON, token.COMMA:
		case token.IDENT:
			p.Use(literal)
		default:
			p.Write(cmp.Or(literal, tok.String()))
		}
	}
}
