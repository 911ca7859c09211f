package golang

import (
	"context"
	"go/ast"
	"go/parser"
	"go/printer"
	"go/token"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"certus/engine/lang"
	"certus/engine/lang/testfile"
)

// Declares lists a file's functions, methods, types, fields and variables. Their
// types are part of their identity, since a test compiles against only one.
func (Language) Declares(_ context.Context, name string, text []byte) (found []lang.Declaration) {
	file, err := parser.ParseFile(token.NewFileSet(), "", text, parser.SkipObjectResolution)
	if err != nil {
		return nil
	}
	declare := func(scope string, kind ast.Expr, names ...*ast.Ident) {
		for _, id := range names {
			found = append(found, lang.Declaration{Name: id.Name, Identity: path.Dir(name) + " " + scope + " " + shape(kind)})
		}
	}
	scope := ""
	ast.Inspect(file, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.FuncDecl:
			declare(strings.Join(receiver(n), "."), n.Type, n.Name)
		case *ast.ValueSpec:
			declare("", n.Type, n.Names...)
		case *ast.TypeSpec:
			declare("", n.Type, n.Name)
			scope = n.Name.Name
			return true
		case *ast.Field:
			declare(scope, n.Type, n.Names...)
		case *ast.FuncType:
		default:
			return true
		}
		return false
	})
	return found
}

// shape spells a type without the names of its parameters. A struct's fields are declared one by one.
func shape(kind ast.Expr) string {
	switch kind := kind.(type) {
	case nil, *ast.StructType:
		return ""
	case *ast.FuncType:
		var out strings.Builder
		for _, list := range []*ast.FieldList{kind.Params, kind.Results} {
			for i := 0; list != nil && i < len(list.List); i++ {
				out.WriteString(strings.Repeat(spell(list.List[i].Type)+",", max(len(list.List[i].Names), 1)))
			}
			out.WriteString(";")
		}
		return out.String()
	default:
		return spell(kind)
	}
}

// spell writes an expression without its layout.
func spell(kind ast.Expr) string {
	var out strings.Builder
	_ = printer.Fprint(&out, token.NewFileSet(), kind) // it was parsed, and a builder takes anything
	return out.String()
}

// declared is one top-level declaration of a test file.
type declared struct {
	file    string
	span    lang.Edit
	binds   []string
	uses    testfile.Names
	dropped bool
}

// Without takes out each declaration that uses a missing name or one that was
// taken out, and silences the imports that only those used.
func (Language) Without(_ context.Context, files map[string][]byte, missing testfile.Names) {
	positions, missing := token.NewFileSet(), maps.Clone(missing)
	span := func(n ast.Node) lang.Edit {
		file := positions.File(n.Pos())
		return lang.Edit{Start: file.Offset(n.Pos()), End: file.Offset(n.End())}
	}
	imports := map[string][]*ast.ImportSpec{}
	var all []*declared
	for name, text := range files {
		file, err := parser.ParseFile(positions, name, text, parser.SkipObjectResolution)
		if err != nil {
			continue
		}
		imports[name] = file.Imports
		for _, decl := range file.Decls {
			if d := describe(decl); d != nil {
				d.file, d.span = name, span(decl)
				all = append(all, d)
			}
		}
	}
	for again := true; again; {
		again = false
		for _, d := range all {
			if !d.dropped && slices.ContainsFunc(slices.Collect(maps.Keys(d.uses)), func(name string) bool { return missing[name] }) {
				d.dropped, again = true, true
				for _, name := range d.binds {
					missing[name] = name != "_" && name != "init"
				}
			}
		}
	}
	for name, specs := range imports {
		var edits []lang.Edit
		kept, lost := testfile.Names{}, testfile.Names{}
		for _, d := range all {
			if d.file == name && d.dropped {
				edits = append(edits, d.span)
				maps.Copy(lost, d.uses)
			} else if d.file == name {
				maps.Copy(kept, d.uses)
			}
		}
		for _, spec := range specs {
			if edit, as := span(spec), importedAs(spec); missing[as] {
				edit.Text = `_ "testing"`
				edits = append(edits, edit)
			} else if lost[as] && !kept[as] {
				edit.Text = "_ " + spec.Path.Value
				edits = append(edits, edit)
			}
		}
		files[name] = lang.Apply(files[name], edits)
	}
}

// describe returns nil for imports.
func describe(decl ast.Decl) *declared {
	d := &declared{uses: testfile.Names{}}
	var locals []ast.Expr
	var selected []string
	for n := range ast.Preorder(decl) {
		switch n := n.(type) {
		case *ast.ImportSpec:
			return nil
		case *ast.Ident:
			d.uses[n.Name] = true
		case *ast.SelectorExpr:
			selected = append(selected, n.Sel.Name)
		case *ast.AssignStmt:
			if n.Tok == token.DEFINE {
				locals = append(locals, n.Lhs...)
			}
		}
	}
	for _, local := range locals {
		if id, ok := local.(*ast.Ident); ok && id.Name != "_" && !slices.Contains(selected, id.Name) {
			delete(d.uses, id.Name)
		}
	}
	switch decl := decl.(type) {
	case *ast.FuncDecl:
		d.binds = append(receiver(decl), decl.Name.Name)
	case *ast.GenDecl:
		for _, spec := range decl.Specs {
			p := testfile.Loose()
			bind(p, spec)
			d.binds = append(d.binds, p.Names...)
		}
	}
	return d
}

var packageName = regexp.MustCompile(`(?:go-)?(\w+)(?:-go|[./]v\d+)?"$`)

// importedAs goes by custom where the import does not name its package.
func importedAs(spec *ast.ImportSpec) string {
	if spec.Name != nil {
		return spec.Name.Name
	}
	if match := packageName.FindStringSubmatch(spec.Path.Value); match != nil {
		return match[1]
	}
	return ""
}
