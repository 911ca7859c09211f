package golang

import (
	"context"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"strconv"
	"strings"

	"certus/engine/lang/call"
	"certus/engine/lang/probe"
)

// Functions implements lang.Caller. It leaves out one that takes more than plain values.
func (Language) Functions(_ context.Context, source probe.Source) (functions []call.Function) {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, "", source.Text, parser.SkipObjectResolution)
	if err != nil || tooDeep(file) {
		return nil
	}
	for _, decl := range file.Decls {
		d, ok := decl.(*ast.FuncDecl)
		if !ok || d.Recv != nil || !d.Name.IsExported() {
			continue
		}
		var arguments []call.Argument
		for _, field := range d.Type.Params.List {
			for range max(len(field.Names), 1) {
				arguments = append(arguments, call.Argument{Value: exampleOf(types.ExprString(field.Type))})
			}
		}
		f := call.Function{Name: d.Name.Name, Start: files.Position(d.Pos()).Offset, End: files.Position(d.End()).Offset}
		if f.CallWith(arguments); !f.Guessed {
			functions = append(functions, f)
		}
	}
	return functions
}

func exampleOf(typ string) string {
	switch typ = strings.TrimPrefix(typ, "..."); {
	case typ == "string":
		return strconv.Quote(call.ExampleText)
	case typ == "bool":
		return "true"
	case numeric.MatchString(typ):
		return "3"
	case strings.HasPrefix(typ, "[]") && exampleOf(typ[2:]) != "":
		return typ + "{" + exampleOf(typ[2:]) + "}"
	}
	return ""
}

// Start implements lang.Caller. The test lies in the functions' own package, whatever tests that has.
func (Language) Start(in call.Setting, s call.Start) (string, []byte) {
	text, _ := in.Head.Read(s.Source)
	file, err := parser.ParseFile(token.NewFileSet(), "", text, parser.PackageClauseOnly)
	if err != nil {
		return s.Path, s.Text
	}
	return strings.TrimSuffix(s.Source, ".go") + "_test.go",
		fmt.Appendf(nil, "package %s\n\nfunc certusStart() {\n%s\n}\n", file.Name.Name, strings.Join(s.Calls, "\n"))
}
