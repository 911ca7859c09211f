package golang

import (
	"context"
	"go/ast"
	"go/parser"
	"go/token"
	"regexp"
	"slices"
	"strings"

	"certus/engine/lang"
	"certus/engine/lang/mutation"
	"certus/engine/record"
)

// mutator finds a file's faults. It knows no types, so some may not compile.
type mutator struct {
	mutation.Faults
	file *token.File
	text []byte
	// stack holds the node that is being visited, after its ancestors.
	stack []ast.Node
}

// Faults implements mutation.Mutator.
func (Language) Faults(_ context.Context, _ string, text []byte) ([]mutation.Fault, bool) {
	files := token.NewFileSet()
	tree, err := parser.ParseFile(files, "", text, parser.SkipObjectResolution)
	if err != nil || tooDeep(tree) {
		return nil, false
	}
	m := &mutator{file: files.File(tree.Pos()), text: text}
	ast.PreorderStack(tree, nil, func(n ast.Node, ancestors []ast.Node) bool {
		if m.stack = append(ancestors, n); m.isArid(n) || m.isIncidental(n) {
			return false
		}
		m.mutate(n)
		return true
	})
	return m.All, true
}

func (m *mutator) source(n ast.Node) string {
	return string(m.text[m.file.Offset(n.Pos()):m.file.Offset(n.End())])
}

func (m *mutator) parent() ast.Node { return m.stack[max(len(m.stack)-2, 0)] }

// isArid also recognises a block, or a choice, that holds nothing else.
func (m *mutator) isArid(n ast.Node) bool {
	switch n := n.(type) {
	case *ast.FuncDecl:
		return n.Recv != nil && (n.Name.Name == "Error" || n.Name.Name == "GoString")
	case *ast.GenDecl:
		return n.Tok != token.VAR
	case *ast.ArrayType:
		return true
	case *ast.CallExpr:
		return mutation.IsAridCall(m.source(n.Fun))
	case *ast.ExprStmt:
		return m.isArid(n.X)
	case *ast.KeyValueExpr:
		return mutation.IsAridName(m.source(n.Key)) && !holdsFunction(n)
	case *ast.AssignStmt:
		return mutation.IsAridName(m.source(n.Lhs[0])) && !holdsFunction(n)
	case *ast.BlockStmt:
		return len(n.List) > 0 && !slices.ContainsFunc(n.List, func(s ast.Stmt) bool { return !m.isArid(s) })
	case *ast.IfStmt:
		return m.isArid(n.Body) && (n.Else == nil || m.isArid(n.Else))
	}
	return false
}

// isIncidental recognises what its parent makes arid: a message's parts, a capacity, the test for a cached answer.
func (m *mutator) isIncidental(n ast.Node) bool {
	switch parent := m.parent().(type) {
	case *ast.CallExpr:
		name := m.source(parent.Fun)
		if name == "make" && len(parent.Args) > 1 {
			_, isSlice := parent.Args[0].(*ast.ArrayType)
			return !isSlice || n != parent.Args[1]
		}
		return mutation.TakesMessage(name)
	case *ast.IfStmt:
		return n == parent.Cond && (mutation.IsCaching(m.source(n)) || parent.Init != nil && mutation.IsCaching(m.source(parent.Init)))
	}
	return false
}

func holdsFunction(root ast.Node) bool {
	for n := range ast.Preorder(root) {
		if _, is := n.(*ast.FuncLit); is {
			return true
		}
	}
	return false
}

func (m *mutator) mutate(n ast.Node) {
	if parent, inIf := m.parent().(*ast.IfStmt); inIf && n == parent.Cond {
		m.NoteCondition(m.source(n), m.file.Offset(n.Pos()))
		m.negate(parent.Cond)
	}
	switch n := n.(type) {
	case *ast.BinaryExpr:
		m.swapOperator(n)
	case *ast.BasicLit:
		if n.Kind == token.INT || n.Kind == token.FLOAT || n.Kind == token.STRING && m.isComparedOrBound(n) {
			m.changeConstant(n)
		}
	case *ast.Ident:
		m.changeConstant(n)
	case *ast.ReturnStmt:
		m.changeReturn(n)
	case ast.Stmt:
		if m.hasEffect(n) && !mutation.IsCaching(m.source(n)) {
			m.replace(record.DropStatement, n.Pos(), n.End(), "")
		}
	}
}

// errorCheck is so common, and so surely run, that its opposite would crowd out better mutants.
var errorCheck = regexp.MustCompile(`^\w*[eE]rr != nil$`)

func (m *mutator) negate(e ast.Expr) {
	if text := m.source(e); !errorCheck.MatchString(text) {
		m.replace(record.NegateCondition, e.Pos(), e.End(), "!("+text+")")
	}
}

func (m *mutator) changeConstant(e ast.Expr) {
	text := m.source(e)
	if other := mutation.OtherConstant(text); other != "" && text != "True" && text != "False" {
		m.replace(record.ChangeConstant, e.Pos(), e.End(), other)
	}
}

func (m *mutator) isComparedOrBound(e ast.Expr) bool {
	switch parent := m.parent().(type) {
	case *ast.BinaryExpr:
		return parent.Op == token.EQL || parent.Op == token.NEQ
	case *ast.KeyValueExpr:
		return parent.Value == e
	case *ast.AssignStmt:
		return true
	}
	return false
}

func (m *mutator) swapOperator(e *ast.BinaryExpr) {
	if e.Op == token.EQL || e.Op == token.NEQ {
		m.negate(e)
	}
	swap, mutated := mutation.SwapOf(e.Op.String())
	choice, isCondition := m.parent().(*ast.IfStmt)
	clamps := isCondition && swap.Operator == record.MoveBoundary && mutation.Clamps(m.source(e.X), m.source(e.Y), m.source(choice.Body))
	if mutated && !clamps && (swap.Operator != record.SwapArithmetic || !joinsText(e)) {
		m.replace(swap.Operator, e.OpPos, e.OpPos+token.Pos(len(e.Op.String())), swap.To)
	}
}

func joinsText(e ast.Expr) bool {
	switch e := ast.Unparen(e).(type) {
	case *ast.BinaryExpr:
		return joinsText(e.X) || joinsText(e.Y)
	case *ast.BasicLit:
		return e.Kind == token.STRING
	}
	return false
}

// hasEffect leaves out a panic, without which a function may lack its return,
// and the clearing of a variable, which is seldom read again.
func (m *mutator) hasEffect(s ast.Stmt) bool {
	switch s := s.(type) {
	case *ast.ExprStmt:
		call, isCall := s.X.(*ast.CallExpr)
		return isCall && m.source(call.Fun) != "panic" && !mutation.IsTidying(m.source(call.Fun))
	case *ast.AssignStmt:
		_, isVariable := s.Lhs[0].(*ast.Ident)
		discards := len(s.Lhs) == 1 && (m.source(s.Lhs[0]) == "_" || isVariable && m.source(s.Rhs[0]) == "nil")
		return s.Tok != token.DEFINE && !discards
	case *ast.IncDecStmt, *ast.SendStmt:
		return true
	}
	return false
}

var (
	numeric = regexp.MustCompile(`^(u?int\d*|float\d+|byte|rune|uintptr|time\.Duration)$`)
	nilable = regexp.MustCompile(`^(error$|any$|\*|\[\]|(map|chan|func|interface)\b|<-)`)
	// settled matches a value that is empty already, or that changeConstant takes.
	settled = regexp.MustCompile(`^(nil|""|true|false|-?[\d.]+|[\w.\[\]]+\{\})$`)
)

func (m *mutator) changeReturn(s *ast.ReturnStmt) {
	types := m.resultTypes()
	if len(types) != len(s.Results) || len(types) == 0 {
		return
	}
	last := len(types) - 1
	fails := types[last] == "error" && m.source(s.Results[last]) != "nil"
	for i, value := range s.Results {
		zero := "*new(" + types[i] + ")"
		switch {
		case settled.MatchString(m.source(value)), fails && i < last:
			continue
		case types[i] == "bool":
			m.negate(value)
			continue
		case types[i] == "string":
			zero = `""`
		case numeric.MatchString(types[i]):
			zero = "0"
		case nilable.MatchString(types[i]):
			zero = "nil"
		}
		m.replace(record.ChangeReturn, value.Pos(), value.End(), zero)
	}
}

// resultTypes spells those of the innermost function.
func (m *mutator) resultTypes() (types []string) {
	var signature *ast.FuncType
	for _, n := range m.stack {
		switch n := n.(type) {
		case *ast.FuncDecl:
			signature = n.Type
		case *ast.FuncLit:
			signature = n.Type
		}
	}
	if signature.Results != nil {
		for _, field := range signature.Results.List {
			types = append(types, slices.Repeat([]string{m.source(field.Type)}, max(len(field.Names), 1))...)
		}
	}
	return types
}

// replace adds a fault in the node that is being visited, if something around it can be switched.
func (m *mutator) replace(operator record.Operator, from, to token.Pos, text string) {
	n, form := m.site(operator)
	if n == nil || holdsFunction(n) {
		return
	}
	edit := lang.Edit{Start: m.file.Offset(from), End: m.file.Offset(to), Text: text}
	site := mutation.Site{Form: form, Start: m.file.Offset(n.Pos()), End: m.file.Offset(n.End())}
	site.Variant = string(m.text[site.Start:edit.Start]) + text + string(m.text[edit.End:site.End])
	if form == mutation.Declaration {
		site.Variant = strings.Replace(site.Variant, ":=", "=", 1)
	}
	m.Add(mutation.Fault{Operator: operator, Edit: edit, Site: site})
}

// site returns the innermost node whose type need not be known to switch it: a truth value or a statement.
func (m *mutator) site(operator record.Operator) (ast.Node, mutation.Form) {
	for i := len(m.stack) - 1; i > 0; i-- {
		n, parent := m.stack[i], m.stack[i-1]
		if s, isStatement := n.(ast.Stmt); isStatement {
			if site, form := statementSite(s, parent); site != nil || operator != record.ChangeConstant {
				return site, form
			}
			return m.argumentSite()
		}
		// A new logical operator binds otherwise, so the whole chain must be read again.
		if isTruth(n, parent) && (operator != record.SwapLogic || !isLogic(parent)) {
			return n, mutation.Expression
		}
	}
	return nil, 0
}

var wholeOrTruth = regexp.MustCompile(`^(\d+|true|false)$`)

// argumentSite serves where the statement cannot be switched, as in `n, err := parse(text, 10)`.
func (m *mutator) argumentSite() (ast.Node, mutation.Form) {
	literal := m.stack[len(m.stack)-1]
	if _, isArgument := m.parent().(*ast.CallExpr); isArgument && wholeOrTruth.MatchString(m.source(literal)) {
		return literal, mutation.Argument
	}
	return nil, 0
}

func isLogic(n ast.Node) bool {
	e, isBinary := n.(*ast.BinaryExpr)
	return isBinary && (e.Op == token.LAND || e.Op == token.LOR)
}

func isTruth(n, parent ast.Node) bool {
	e, isBinary := n.(*ast.BinaryExpr)
	choice, inIf := parent.(*ast.IfStmt)
	return isLogic(n) || isBinary && e.Op.Precedence() == token.EQL.Precedence() || inIf && n == choice.Cond
}

func statementSite(s ast.Stmt, parent ast.Node) (ast.Node, mutation.Form) {
	var list []ast.Stmt
	switch parent := parent.(type) {
	case *ast.BlockStmt:
		list = parent.List
	case *ast.CaseClause:
		list = parent.Body
	case *ast.CommClause:
		list = parent.Body
	}
	if !slices.Contains(list, s) {
		return nil, 0
	}
	switch s := s.(type) {
	case *ast.AssignStmt:
		if s.Tok != token.DEFINE {
			return s, mutation.Statement
		} else if isRepeatable(s) {
			return s, mutation.Declaration
		}
	case *ast.ExprStmt, *ast.IncDecStmt, *ast.SendStmt, *ast.ReturnStmt:
		return s, mutation.Statement
	}
	return nil, 0
}

// isRepeatable reports whether a declaration's values can be worked out again after it, to no other effect.
func isRepeatable(s *ast.AssignStmt) bool {
	declares := func(name string) bool {
		return slices.ContainsFunc(s.Lhs, func(e ast.Expr) bool { id, is := e.(*ast.Ident); return is && id.Name == name })
	}
	for _, value := range s.Rhs {
		for n := range ast.Preorder(value) {
			switch n := n.(type) {
			case *ast.CallExpr:
				id, is := n.Fun.(*ast.Ident)
				if !is || !numeric.MatchString(id.Name) && !slices.Contains([]string{"len", "cap", "min", "max", "string"}, id.Name) {
					return false
				}
			case *ast.UnaryExpr:
				if n.Op == token.ARROW {
					return false
				}
			case *ast.Ident:
				if declares(n.Name) {
					return false
				}
			}
		}
	}
	return true
}
