package pipeline

import (
	"strconv"
	"strings"

	"github.com/rhysd/actionlint"
)

// contexts holds what a workflow's expressions can ask, by lower-case paths such as matrix.os.
type contexts map[string]string

// fill replaces each ${{ expression }} of a text.
func (c contexts) fill(s *actionlint.String) string {
	if s == nil || len(s.Value) > 4*maxText {
		return ""
	}
	var filled strings.Builder
	for rest := s.Value; filled.Len() < 4*maxText; {
		before, source, found := strings.Cut(rest, "${{")
		if filled.WriteString(before); !found {
			return filled.String()
		}
		lexer := actionlint.NewExprLexer(source)
		expression, err := actionlint.NewExprParser().Parse(lexer)
		if err != nil {
			break
		}
		filled.WriteString(c.evaluate(expression))
		rest = source[lexer.Offset():]
	}
	return filled.String() + unknown
}

// allows reports whether a job or step with the condition may run.
func (c contexts) allows(condition *actionlint.String) bool {
	if condition == nil {
		return true
	}
	if !strings.Contains(condition.Value, "${{") {
		condition = &actionlint.String{Value: "${{" + condition.Value + "}}"}
	}
	return truthy(strings.TrimSpace(c.fill(condition)))
}

func truthy(value string) bool { return value != "" && value != "false" && value != "0" }

// evaluate gives every value as text, which is how a workflow uses them.
func (c contexts) evaluate(node actionlint.ExprNode) string {
	switch node := node.(type) {
	case *actionlint.StringNode:
		return node.Value
	case *actionlint.NullNode:
		return ""
	case *actionlint.BoolNode, *actionlint.IntNode, *actionlint.FloatNode:
		return node.Token().Value
	case *actionlint.NotOpNode:
		return test(func(operand, _ string) bool { return !truthy(operand) }, c.evaluate(node.Operand), "")
	case *actionlint.CompareOpNode:
		if equal := node.Kind == actionlint.CompareOpNodeKindEq; equal || node.Kind == actionlint.CompareOpNodeKindNotEq {
			return test(func(a, b string) bool { return (a == b) == equal }, c.evaluate(node.Left), c.evaluate(node.Right))
		}
	case *actionlint.LogicalOpNode:
		left := c.evaluate(node.Left)
		if isAnd := node.Kind == actionlint.LogicalOpNodeKindAnd; !Known(left) || truthy(left) != isAnd {
			return left
		}
		return c.evaluate(node.Right)
	case *actionlint.FuncCallNode:
		tests := map[string]func(a, b string) bool{"contains": strings.Contains, "startswith": strings.HasPrefix, "endswith": strings.HasSuffix}
		if name := strings.ToLower(node.Callee); tests[name] != nil && len(node.Args) == 2 {
			return test(tests[name], c.evaluate(node.Args[0]), c.evaluate(node.Args[1]))
		} else if name == "failure" || name == "cancelled" {
			return "false"
		}
	default:
		name := c.path(node)
		if value, ok := c[name]; ok || strings.HasPrefix(name, "matrix.") && c["matrix"] != unknown {
			return value
		}
	}
	return unknown
}

// test compares as workflows do, whatever the case.
func test(holds func(a, b string) bool, a, b string) string {
	if !Known(a + b) {
		return unknown
	}
	return strconv.FormatBool(holds(strings.ToLower(a), strings.ToLower(b)))
}

func (c contexts) path(node actionlint.ExprNode) string {
	switch node := node.(type) {
	case *actionlint.VariableNode:
		return strings.ToLower(node.Name)
	case *actionlint.ObjectDerefNode:
		return c.path(node.Receiver) + "." + strings.ToLower(node.Property)
	case *actionlint.IndexAccessNode:
		return c.path(node.Operand) + "." + strings.ToLower(c.evaluate(node.Index))
	}
	return unknown
}
