package golang

import (
	"context"
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"certus/engine/lang/call"
)

// script is a test file, read for its calls.
type script struct {
	path       string
	text       []byte
	file       *ast.File
	base, head *checker
	pkg        *types.Package
	info       *types.Info
	// importNames gives the name of each package that the file imports, by its path.
	importNames map[string]string

	calls []*call.Call
	sites map[*call.Call]site
	// assignments holds the steps whose code is only their right-hand side.
	assignments map[*call.Code]assignment
}

// site is where a call was cut from.
type site struct {
	// before is the offset of the statement that holds it.
	before  int
	results []types.Type
}

// assignment is the left-hand side of a call. A copy stops if the last result is an error.
type assignment struct {
	names   []string
	define  bool
	isError bool
}

// Scripts implements lang.Caller.
func (Language) Scripts(ctx context.Context, in call.Setting, files map[string][]byte) map[string]call.Script {
	scripts := map[string]call.Script{}
	if r := newReading(in.Base, in.Head, slices.Sorted(maps.Keys(files))); r.isAffordable(ctx) {
		for _, s := range r.scripts(ctx) {
			scripts[s.path] = s
		}
	}
	return scripts
}

func (r reading) scripts(ctx context.Context) (scripts []*script) {
	packages, modules := map[string]*script{}, map[string][2]*checker{}
	for _, name := range r.Tests {
		module, _ := goModule(r.Head, name)
		if modules[module][0] == nil {
			modules[module] = [2]*checker{newChecker(r.Base, name), newChecker(r.Head, name)}
		}
		s := &script{path: name, text: r.Head[name], base: modules[module][0], head: modules[module][1], sites: map[*call.Call]site{}, assignments: map[*call.Code]assignment{}}
		s.head.sources(path.Dir(name), true)
		if s.file = s.head.parsed[name]; s.file == nil || ctx.Err() != nil {
			continue
		}
		key := path.Join(path.Dir(name), s.file.Name.Name)
		if packages[key] == nil {
			s.pkg, s.info, _ = s.head.checkTests(path.Dir(name), s.file.Name.Name)
			packages[key] = s
		}
		s.pkg, s.info = packages[key].pkg, packages[key].info
		s.read()
		scripts = append(scripts, s)
	}
	return scripts
}

// Calls implements call.Script.
func (s *script) Calls() []*call.Call { return s.calls }

func (s *script) read() {
	s.importNames = map[string]string{}
	for _, spec := range s.file.Imports {
		importPath, _ := strconv.Unquote(spec.Path.Value) // it parsed
		imported, _ := s.head.Import(importPath)
		if s.importNames[importPath] = imported.Name(); spec.Name != nil {
			s.importNames[importPath] = strings.TrimPrefix(spec.Name.Name, ".")
		}
	}
	for _, decl := range s.file.Decls {
		if f, ok := decl.(*ast.FuncDecl); ok && f.Body != nil && f.Recv == nil && !strings.HasPrefix(f.Name.Name, "Benchmark") {
			s.function(f.Type, f.Body, nil)
		}
	}
}

func (s *script) function(signature *ast.FuncType, body *ast.BlockStmt, scope call.Scope) {
	for _, field := range signature.Params.List {
		for _, name := range field.Names {
			if name.Name != "t" || types.ExprString(field.Type) != "*testing.T" {
				scope = scope.Giving([]string{name.Name})
			}
		}
	}
	s.block(body.List, scope)
}

var asserts = regexp.MustCompile(`\b(t\.[A-Z]|assert\.|require\.)`)

func (s *script) block(list []ast.Stmt, scope call.Scope) {
	for _, statement := range list {
		scope = s.statement(statement, s.offset(statement.Pos()), scope)
	}
}

// statement returns the scope that follows. before is where a statement can be put ahead of it.
func (s *script) statement(statement ast.Stmt, before int, scope call.Scope) call.Scope {
	switch n := statement.(type) {
	case *ast.AssignStmt:
		for _, value := range n.Rhs {
			s.observe(value, before, scope, false)
		}
		return scope.With(s.assign(n))
	case *ast.DeclStmt:
		code := s.code(n)
		for part := range ast.Preorder(n) {
			if name, ok := part.(*ast.Ident); ok && s.info.Defs[name] != nil && s.info.Defs[name].Parent() != nil && name.Name != "_" {
				code.Declares = append(code.Declares, name.Name)
			}
		}
		if n.Decl.(*ast.GenDecl).Tok != token.VAR {
			code.Literals = nil
		}
		return scope.With(code)
	case *ast.ExprStmt:
		code := s.code(n)
		isAssertion := asserts.MatchString(code.Text)
		if s.observe(n.X, before, scope, isAssertion); isAssertion {
			return scope
		}
		code.Touches = code.Names()
		return scope.With(code)
	case *ast.IfStmt:
		return s.condition(n, before, scope)
	case *ast.RangeStmt:
		s.block(n.Body.List, scope.Giving(namesOf(n.Key, n.Value)))
	case *ast.ForStmt:
		var names []string
		if init, ok := n.Init.(*ast.AssignStmt); ok {
			names = namesOf(init.Lhs...)
		}
		s.block(n.Body.List, scope.Giving(names))
	case *ast.SwitchStmt:
		for _, clause := range n.Body.List {
			s.block(clause.(*ast.CaseClause).Body, scope)
		}
	case *ast.BlockStmt:
		s.block(n.List, scope)
	}
	return scope
}

func (s *script) condition(n *ast.IfStmt, before int, scope call.Scope) call.Scope {
	inner := scope
	if n.Init != nil {
		inner = s.statement(n.Init, before, scope)
	}
	s.observe(n.Cond, before, inner, true)
	if otherwise, ok := n.Else.(*ast.IfStmt); ok {
		s.condition(otherwise, before, inner)
	} else if otherwise, ok := n.Else.(*ast.BlockStmt); ok {
		s.block(otherwise.List, inner)
	}
	s.block(n.Body.List, inner)
	// `if err := f(); err != nil` has done something, and declared nothing that lasts.
	if _, assigns := n.Init.(*ast.AssignStmt); assigns && len(inner[len(inner)-1].Declares) == 0 {
		return inner
	}
	return scope
}

func namesOf(exprs ...ast.Expr) (names []string) {
	for _, e := range exprs {
		if name, ok := e.(*ast.Ident); ok && name.Name != "_" {
			names = append(names, name.Name)
		}
	}
	return names
}

func isError(t types.Type) bool {
	return t != nil && types.Identical(t, types.Universe.Lookup("error").Type())
}

func (s *script) assign(n *ast.AssignStmt) *call.Code {
	made, isCall := n.Rhs[0].(*ast.CallExpr)
	if !isCall || len(n.Rhs) > 1 || n.Tok != token.DEFINE && n.Tok != token.ASSIGN || slices.ContainsFunc(n.Lhs, func(e ast.Expr) bool { _, ok := e.(*ast.Ident); return !ok }) {
		code := s.code(n)
		if n.Tok == token.DEFINE {
			code.Declares = namesOf(n.Lhs...)
		} else {
			code.Touches = s.code(n.Lhs[0]).Names()
		}
		return code
	}
	code, a := s.code(made), assignment{define: n.Tok == token.DEFINE}
	for _, e := range n.Lhs {
		a.names = append(a.names, e.(*ast.Ident).Name)
	}
	last := n.Lhs[len(n.Lhs)-1]
	a.isError = a.names[len(a.names)-1] == "err" || len(namesOf(last)) > 0 && isError(s.info.TypeOf(last))
	values := n.Lhs
	if a.isError {
		values = values[:len(values)-1]
	}
	code.Touches = s.code(made.Fun).Names()
	if a.define {
		code.Declares = namesOf(values...)
	} else {
		code.Touches = append(code.Touches, namesOf(values...)...)
		for _, name := range namesOf(values...) {
			code.Uses = append(code.Uses, call.Use{Name: name})
		}
	}
	if len(namesOf(values...)) == 0 {
		code.Touches = code.Names()
	}
	s.assignments[code] = a
	return code
}

// observe cuts out the largest calls of the module's own functions, and what an assertion reads of the test's variables.
func (s *script) observe(whole ast.Expr, before int, scope call.Scope, asserted bool) {
	ast.Inspect(whole, func(n ast.Node) bool {
		e, _ := n.(ast.Expr)
		switch e := e.(type) {
		case *ast.FuncLit:
			if asserts.Match(s.text[s.offset(e.Pos()):s.offset(e.End())]) {
				s.function(e.Type, e.Body, scope)
			}
			return false
		case *ast.CallExpr:
			signature, known := s.info.Types[e.Fun].Type.(*types.Signature)
			if !known || !s.info.Types[e.Fun].IsValue() || asserts.MatchString(s.code(e).Text) || slices.Contains(s.code(e).Names(), "t") {
				return true
			}
			var results []types.Type
			for result := range signature.Results().Variables() {
				results = append(results, result.Type())
			}
			s.cut(e, site{before, results}, scope)
			return false
		case *ast.StarExpr, *ast.SelectorExpr, *ast.IndexExpr, *ast.Ident:
			code, t := s.code(e), s.info.TypeOf(e)
			if asserted && t != nil && isPlain(t) && slices.ContainsFunc(code.Names(), scope.Computes) {
				s.cut(e, site{before, []types.Type{t}}, scope)
				return false
			}
		}
		return true
	})
}

func (s *script) cut(e ast.Expr, at site, scope call.Scope) {
	if len(s.calls) >= call.MaxCalls {
		return
	}
	made := scope.Cut(s.code(e))
	if made != nil && !slices.ContainsFunc(made.Holes, func(h call.Hole) bool { return h.Given != "" && h.Type == "" }) {
		s.calls, s.sites[made] = append(s.calls, made), at
	}
}
