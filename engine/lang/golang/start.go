package golang

import (
	"context"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"certus/engine/lang"
	"certus/engine/lang/call"
	"certus/engine/lang/probe"
)

// Functions implements lang.Caller. It leaves out one that takes more than plain values and one type of its package.
func (Language) Functions(_ context.Context, source probe.Source) (functions []call.Function) {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, "", source.Text, parser.SkipObjectResolution)
	if err != nil || tooDeep(file) {
		return nil
	}
	for _, decl := range file.Decls {
		if d, ok := decl.(*ast.FuncDecl); ok && d.Name.IsExported() {
			if f := functionOf(d); !f.Guessed {
				f.Start, f.End = files.Position(d.Pos()).Offset, files.Position(d.End()).Offset
				functions = append(functions, f)
			}
		}
	}
	return functions
}

var ownType = regexp.MustCompile(`^\*?[A-Z]\w*$`)

func functionOf(d *ast.FuncDecl) call.Function {
	f := call.Function{Name: d.Name.Name}
	if d.Recv.NumFields() > 0 {
		f.Owner = strings.TrimPrefix(types.ExprString(d.Recv.List[0].Type), "*")
		f.From = []string{f.Owner, "*" + f.Owner}
	}
	var arguments []call.Argument
	for _, field := range d.Type.Params.List {
		typ := types.ExprString(field.Type)
		value := exampleOf(typ)
		if ownType.MatchString(typ) && (f.From == nil || slices.Contains(f.From, typ)) {
			value, f.From = call.Object, []string{typ}
		}
		for range max(len(field.Names), 1) {
			arguments = append(arguments, call.Argument{Value: value})
		}
	}
	f.CallWith(arguments)
	return f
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

// Extend implements lang.Caller. Only a test in the source's folder is extended.
func (l Language) Extend(ctx context.Context, in call.Setting, source, test string, functions []call.Function) []byte {
	text, _ := in.Head.Read(test)
	if path.Dir(source) != path.Dir(test) {
		return text
	}
	s, ok := l.Scripts(ctx, in, map[string][]byte{test: text})[test].(*script)
	if !ok {
		return text
	}
	var edits []lang.Edit
	for n := range ast.Preorder(s.file) {
		block, ok := n.(*ast.BlockStmt)
		if !ok {
			continue
		}
		for _, statement := range block.List {
			if calls := s.callsAfter(statement, functions); calls != "" && len(edits) < call.MaxObjects {
				edits = append(edits, lang.Edit{Start: s.offset(statement.End()), End: s.offset(statement.End()), Text: calls})
			}
		}
	}
	return lang.Apply(text, edits)
}

// callsAfter calls the functions that can take what a statement declares, or its first element.
func (s *script) callsAfter(statement ast.Stmt, functions []call.Function) (calls string) {
	declaration, ok := statement.(*ast.AssignStmt)
	if !ok || declaration.Tok != token.DEFINE || len(namesOf(declaration.Lhs[0])) == 0 || s.info.TypeOf(declaration.Lhs[0]) == nil {
		return ""
	}
	own, isOutside := strings.CutSuffix(s.pkg.Name(), "_test")
	use := func(object string, t types.Type, exists string) {
		spelt := types.TypeString(t, func(p *types.Package) string { return strings.TrimPrefix(p.Name(), own) })
		if strings.HasPrefix(spelt, "*") {
			exists += " && " + object + " != nil"
		}
		for _, f := range functions {
			if slices.Contains(f.From, spelt) && (f.Owner != "" || !isOutside) {
				calls += fmt.Sprintf("; if %s { %s }", exists, strings.Join(f.On(object), "; "))
			}
		}
	}
	name, t := namesOf(declaration.Lhs[0])[0], s.info.TypeOf(declaration.Lhs[0])
	if list, ok := t.Underlying().(*types.Slice); ok {
		use(name+"[0]", list.Elem(), "len("+name+") > 0")
	}
	use(name, t, "true")
	return calls
}
