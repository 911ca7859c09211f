package golang

import (
	"bytes"
	"context"
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"strings"

	"certus/engine/lang/outline"
	"certus/engine/lang/syntax"
)

// painter paints each byte with the innermost unit that holds it.
type painter struct {
	*outline.Outline
	file   *token.File
	owners []*outline.Unit
}

// Statements implements lang.Language.
func (Language) Statements(_ context.Context, _ string, text []byte) *outline.Outline {
	files := token.NewFileSet()
	tree, err := parser.ParseFile(files, "", text, parser.ParseComments|parser.SkipObjectResolution)
	if err != nil || tooDeep(tree) {
		return nil
	}
	g := painter{outline.New(text), files.File(tree.Pos()), make([]*outline.Unit, len(text)+1)}
	for _, decl := range tree.Decls {
		g.declaration(decl)
	}
	g.tokens()
	return g.Outline
}

// tooDeep guards painting, whose cost is a file's size times its nesting.
func tooDeep(tree *ast.File) bool {
	deep := false
	ast.PreorderStack(tree, nil, func(n ast.Node, stack []ast.Node) bool {
		_, isStatement := n.(ast.Stmt)
		deep = deep || isStatement && len(stack) > syntax.MaxNesting
		return !deep
	})
	return deep
}

func (g painter) site(kind outline.SiteKind, from, to token.Pos) outline.Site {
	return outline.Site{Kind: kind, Start: g.file.Offset(from), End: g.file.Offset(to)}
}

func (g painter) paint(from, to token.Pos, owner *outline.Unit) {
	for i, end := g.file.Offset(from), g.file.Offset(to); i < end; i++ {
		g.owners[i] = owner
	}
}

func (g painter) cover(n ast.Node, r outline.Role, site outline.Site, parent *outline.Unit) *outline.Unit {
	u := g.Add(r, site, g.file.Offset(n.Pos()), parent)
	g.paint(n.Pos(), n.End(), u)
	return u
}

func (g painter) declaration(decl ast.Decl) {
	switch decl := decl.(type) {
	case *ast.FuncDecl:
		if decl.Body != nil {
			g.function(decl, decl.Body, nil).Name = decl.Name.Name
		}
	case *ast.GenDecl:
		for _, spec := range decl.Specs {
			switch spec := spec.(type) {
			case *ast.ValueSpec:
				g.inside(spec, g.cover(spec, outline.Step, g.site(outline.Load, spec.Pos(), spec.End()), nil))
			case *ast.ImportSpec:
				// The comment on `import "C"` is a C program.
				for _, doc := range []*ast.CommentGroup{decl.Doc, spec.Doc} {
					if doc != nil && spec.Path.Value == `"C"` {
						g.cover(doc, outline.Step, g.site(outline.Line, doc.Pos(), doc.End()), nil)
					}
				}
			}
		}
	}
}

func (g painter) function(n ast.Node, body *ast.BlockStmt, parent *outline.Unit) *outline.Unit {
	u := g.cover(n, outline.Function, g.site(outline.Body, body.Lbrace+1, body.End()), parent)
	g.block(body, u)
	return u
}

func (g painter) block(b *ast.BlockStmt, parent *outline.Unit) {
	g.paint(b.Pos(), b.End(), nil)
	g.statements(b.List, parent)
}

func (g painter) statements(list []ast.Stmt, parent *outline.Unit) {
	var seq outline.Sequence
	for _, s := range list {
		s = pastLabels(s)
		switch s := s.(type) {
		case *ast.EmptyStmt:
		case *ast.BlockStmt:
			g.block(s, parent)
		case *ast.CaseClause:
			g.clause(s, s.Colon, s.Body, parent)
		case *ast.CommClause:
			g.clause(s, s.Colon, s.Body, parent)
		default:
			u := g.cover(s, outline.Step, g.site(outline.Statement, s.Pos(), s.End()), parent)
			seq.Append(u)
			g.inside(s, u)
		}
	}
}

// pastLabels returns the statement that a goto lands on. A loop, switch or
// select keeps its label, which break and continue need directly before it.
func pastLabels(s ast.Stmt) ast.Stmt {
	labeled, ok := s.(*ast.LabeledStmt)
	if !ok {
		return s
	}
	switch labeled.Stmt.(type) {
	case *ast.ForStmt, *ast.RangeStmt, *ast.SwitchStmt, *ast.TypeSwitchStmt, *ast.SelectStmt:
		return s
	}
	return pastLabels(labeled.Stmt)
}

func (g painter) clause(s ast.Stmt, colon token.Pos, body []ast.Stmt, parent *outline.Unit) {
	u := g.cover(s, outline.Clause, g.site(outline.Statement, colon+1, s.End()), parent)
	ast.Inspect(s, func(n ast.Node) bool {
		if literal, ok := n.(*ast.FuncLit); ok && n.Pos() < colon {
			g.function(literal, literal.Body, u)
			return false
		}
		return n != nil && n.Pos() < colon
	})
	g.paint(colon+1, s.End(), nil)
	g.statements(body, u)
}

// inside outlines the blocks and function literals within a unit.
func (g painter) inside(root ast.Node, owner *outline.Unit) {
	var elseIf ast.Stmt
	if s, ok := root.(*ast.IfStmt); ok {
		elseIf = s.Else
	}
	ast.Inspect(root, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.FuncLit:
			g.function(n, n.Body, owner)
			return false
		case *ast.BlockStmt:
			g.block(n, owner)
			return false
		case *ast.IfStmt:
			if n == elseIf {
				u := g.cover(n, outline.Clause, g.site(outline.ElseIf, n.Pos(), n.End()), owner)
				g.inside(n, u)
				return false
			}
		}
		return true
	})
}

func (g painter) tokens() {
	var s scanner.Scanner
	file := token.NewFileSet().AddFile("", -1, len(g.Text))
	s.Init(file, g.Text, nil, scanner.ScanComments)
	for {
		pos, tok, literal := s.Scan()
		if tok == token.EOF {
			return
		}
		start := file.Offset(pos)
		owner := g.owners[start]
		end := start + len(literal)
		switch {
		case tok == token.SEMICOLON:
			continue
		case literal == "":
			end = start + len(tok.String())
		case literal[0] == '`': // the scanner drops carriage returns from these two
			end = start + 2 + bytes.IndexByte(g.Text[start+1:], '`')
		case tok == token.COMMENT && literal[1] == '*':
			end = start + 4 + bytes.Index(g.Text[start+2:], []byte("*/"))
		}
		if tok == token.COMMENT && (owner == nil || owner.Site.Kind != outline.Line) {
			if !strings.HasPrefix(literal, "//go:build") && !strings.HasPrefix(literal, "//go:embed") && !strings.HasPrefix(literal, "//go:linkname") {
				continue
			}
			owner = g.Add(outline.Step, outline.Site{Kind: outline.Load, Start: start, End: end}, start, nil)
		}
		g.Token(start, end, owner)
	}
}
