package outline

import (
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"regexp"
	"strings"
)

var goTestName = regexp.MustCompile(`^(Test|Fuzz|Example)($|[^\p{Ll}])`)

func (f *File) parseGo(text []byte) bool {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, "", text, parser.SkipObjectResolution)
	if err != nil {
		return false
	}
	f.complete = true
	add := func(k kind, from, to token.Pos, mode scanner.Mode) *piece {
		start := files.PositionFor(from, false)
		p := f.add(k, nil, start.Line)
		p.scanGo(text[start.Offset:files.PositionFor(to, false).Offset], mode)
		return p
	}
	for _, decl := range file.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			switch name := decl.Name.Name; {
			case name == "init" || name == "TestMain":
				add(setup, decl.Pos(), decl.End(), 0)
			case goTestName.MatchString(name):
				var mode scanner.Mode
				if strings.HasPrefix(name, "Example") {
					mode = scanner.ScanComments // its expected output is one
				}
				add(test, decl.Name.End(), decl.End(), mode).title = name
			default:
				add(definition, decl.Pos(), decl.End(), 0).names = append(receiver(decl), name)
			}
		case *ast.GenDecl:
			for _, spec := range decl.Specs {
				add(definition, spec.Pos(), spec.End(), 0).bindGo(spec)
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

func (p *piece) bindGo(spec ast.Spec) {
	switch spec := spec.(type) {
	case *ast.TypeSpec:
		p.names = []string{spec.Name.Name}
	case *ast.ValueSpec:
		for _, name := range spec.Names {
			p.names = append(p.names, name.Name)
		}
		if len(spec.Values) != 1 {
			return
		}
		if _, isCall := spec.Values[0].(*ast.CallExpr); isCall && p.names[0] == "_" {
			p.kind = setup
		} else if _, isLiteral := spec.Values[0].(*ast.CompositeLit); isLiteral {
			p.kind = table
		}
		if p.names[0] == "_" {
			p.names = nil
		}
	}
}

func (p *piece) scanGo(text []byte, mode scanner.Mode) {
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", -1, len(text)), text, nil, mode)
	for {
		switch _, tok, literal := s.Scan(); tok {
		case token.EOF:
			return
		case token.SEMICOLON, token.COMMA:
		case token.IDENT:
			p.uses[literal] = true
			p.write(literal)
		default:
			p.write(tok.String() + literal)
		}
	}
}
