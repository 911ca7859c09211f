package mutation

import (
	"slices"
	"strings"

	"certus/engine/lang"
	"certus/engine/lang/syntax"
	"certus/engine/record"
)

// Grammar says what the nodes of a tree-sitter language are to a mutator. Its
// functions that return nodes return nil for a node of another kind.
type Grammar struct {
	// Not spells the opposite of an expression, and Nothing is the value that stands for none.
	Not     func(expression string) string
	Nothing string

	// These list kinds of node. Text is what `+` joins, and Multiline what cannot be put on one line.
	Binary, Literal, String, Text, Multiline []string

	// Opaque recognises what is never mutated, nor anything in it.
	Opaque func(n *syntax.Node) bool
	// Branching gives the condition of an `if` or the like, and what it chooses between.
	Branching func(n *syntax.Node) (condition *syntax.Node, branches []*syntax.Node)
	// Callee gives what a call calls, or a statement that is only a call.
	Callee func(n *syntax.Node) *syntax.Node
	// Binding gives the two sides of an assignment, a named argument or a field.
	Binding func(n *syntax.Node) (name, value *syntax.Node)
	// Returned gives the value of a return.
	Returned func(n *syntax.Node) *syntax.Node
	// Droppable recognises a statement that has an effect and can be left out.
	Droppable func(n *syntax.Node, ancestors []*syntax.Node) bool
	// Switchable reports whether an expression can be put in parentheses. It may be nil.
	Switchable func(n *syntax.Node, ancestors []*syntax.Node) bool
}

type walker struct {
	Grammar
	Faults
	// ancestors are those of the node that is being visited, outermost first.
	ancestors []*syntax.Node
}

// Faults lists those of a whole file.
func (g Grammar) Faults(root *syntax.Node) []Fault {
	w := &walker{Grammar: g}
	w.visit(root)
	return w.All
}

func (w *walker) visit(n *syntax.Node) {
	if n.Kind == "ERROR" || w.Opaque(n) || w.isArid(n) {
		return
	}
	if !n.Broken {
		w.mutate(n)
	}
	if callee := w.Callee(n); callee != nil && TakesMessage(callee.Text) || slices.Contains(w.String, n.Kind) {
		return
	}
	condition, _ := w.Branching(n)
	w.ancestors = append(w.ancestors, n)
	for _, child := range n.Parts() {
		if child != condition || !IsCaching(child.Text) {
			w.visit(child)
		}
	}
	w.ancestors = w.ancestors[:len(w.ancestors)-1]
}

// isArid also recognises a block, or a choice, that holds nothing else.
func (w *walker) isArid(n *syntax.Node) bool {
	allArid := func(nodes []*syntax.Node) bool {
		return len(nodes) > 0 && !slices.ContainsFunc(nodes, func(part *syntax.Node) bool { return !w.isArid(part) })
	}
	if callee := w.Callee(n); callee != nil {
		return IsAridCall(callee.Text)
	}
	if name, value := w.Binding(n); name != nil && value != nil {
		return IsAridName(name.Text) && !w.holds(value, isBlock)
	}
	if condition, branches := w.Branching(n); condition != nil {
		return allArid(branches)
	}
	return (isBlock(n) || n.Kind == "else_clause" || n.Kind == "expression_statement") && allArid(n.Parts())
}

func isBlock(n *syntax.Node) bool { return strings.HasSuffix(n.Kind, "block") }

func (w *walker) holds(n *syntax.Node, match func(*syntax.Node) bool) bool {
	return match(n) || slices.ContainsFunc(n.Children, func(child *syntax.Node) bool { return w.holds(child, match) })
}

func (w *walker) mutate(n *syntax.Node) {
	if condition, _ := w.Branching(n); condition != nil && !IsCaching(condition.Text) {
		w.NoteCondition(condition.Text, condition.Start)
		w.negate(condition)
	}
	if value := w.Returned(n); value != nil {
		w.changeReturn(value)
	}
	switch {
	case slices.Contains(w.Binary, n.Kind):
		w.swapOperators(n)
	case slices.Contains(w.Literal, n.Kind), slices.Contains(w.String, n.Kind) && w.isComparedOrBound(n):
		if other := OtherConstant(n.Text); other != "" && n.Field != "key" {
			w.replace(record.ChangeConstant, n, n, other)
		}
	case len(n.Text) <= maxSiteBytes && w.Droppable(n, w.ancestors) && !w.holds(n, isBlock):
		callee := w.Callee(n)
		if !IsCaching(n.Text) && (callee == nil || !IsTidying(callee.Text)) {
			w.Add(Fault{Operator: record.DropStatement, Edit: lang.Edit{Start: n.Start, End: n.End()}, Site: Site{Form: Statement, Start: n.Start, End: n.End()}})
		}
	}
}

func (w *walker) parent() *syntax.Node { return w.ancestors[len(w.ancestors)-1] }

func (w *walker) isComparedOrBound(n *syntax.Node) bool {
	_, value := w.Binding(w.parent())
	return value == n || w.has(w.parent(), isEquality)
}

// has reports whether n is a binary expression with such an operator.
func (w *walker) has(n *syntax.Node, match func(operator string) bool) bool {
	return slices.Contains(w.Binary, n.Kind) && slices.ContainsFunc(n.Code(), func(c *syntax.Node) bool { return !c.Named && match(c.Kind) })
}

func isEquality(operator string) bool {
	return slices.Contains([]string{"==", "!=", "===", "!==", "in", "not in", "is", "is not", "instanceof"}, operator)
}

func isLogic(operator string) bool    { return swaps[operator].Operator == record.SwapLogic }
func isOrdering(operator string) bool { return swaps[operator].Operator == record.MoveBoundary }

func unwrap(n *syntax.Node) *syntax.Node {
	for n.Kind == "parenthesized_expression" && len(n.Parts()) == 1 {
		n = n.Parts()[0]
	}
	return n
}

func (w *walker) negate(n *syntax.Node) {
	n = unwrap(n)
	if text, ok := w.oneLine(n, nil, ""); ok && !slices.Contains(w.Literal, n.Kind) {
		w.replace(record.NegateCondition, n, n, w.Not(text))
	}
}

func (w *walker) changeReturn(value *syntax.Node) {
	switch value = unwrap(value); {
	case w.has(value, isEquality), w.has(value, isOrdering):
		w.negate(value)
	case slices.Contains(w.Literal, value.Kind), slices.Contains([]string{w.Nothing, "null"}, value.Text), w.isArid(value), w.holds(value, isBlock):
	default:
		w.replace(record.ChangeReturn, value, value, w.Nothing)
	}
}

func (w *walker) swapOperators(n *syntax.Node) {
	if w.has(n, isEquality) {
		w.negate(n)
	}
	for _, operator := range n.Code() {
		swap, mutated := swaps[operator.Kind]
		site := n
		switch {
		case !mutated || operator.Named:
			continue
		case swap.Operator == record.SwapArithmetic && w.joinsText(n), swap.Operator == record.MoveBoundary && w.clamps(n):
			continue
		case swap.Operator == record.SwapLogic:
			// The new operator binds otherwise, so the whole chain must be read again.
			for i := len(w.ancestors) - 1; i >= 0 && w.has(w.ancestors[i], isLogic); i-- {
				site = w.ancestors[i]
			}
		}
		w.replace(swap.Operator, site, operator, swap.To)
	}
}

func (w *walker) joinsText(n *syntax.Node) bool {
	n = unwrap(n)
	return slices.Contains(w.Text, n.Kind) || slices.Contains(w.Binary, n.Kind) && slices.ContainsFunc(n.Parts(), w.joinsText)
}

func (w *walker) clamps(comparison *syntax.Node) bool {
	sides := comparison.Parts()
	for _, ancestor := range w.ancestors[max(len(w.ancestors)-2, 0):] {
		if condition, branches := w.Branching(ancestor); condition != nil && unwrap(condition) == comparison {
			return slices.ContainsFunc(branches, func(b *syntax.Node) bool { return Clamps(sides[0].Text, sides[1].Text, b.Text) })
		}
	}
	return false
}

// replace adds the fault that puts text in place of old, switched at the expression site.
func (w *walker) replace(operator record.Operator, site, old *syntax.Node, text string) {
	variant, ok := w.oneLine(site, old, text)
	if ok && (w.Switchable == nil || w.Switchable(site, w.ancestors)) {
		w.Add(Fault{Operator: operator, Edit: lang.Edit{Start: old.Start, End: old.End(), Text: text}, Site: Site{Expression, site.Start, site.End(), variant}})
	}
}

// oneLine spells a site with text in place of old, so that a copy of it moves no line of its file.
func (w *walker) oneLine(site, old *syntax.Node, text string) (line string, ok bool) {
	if len(site.Text) > maxSiteBytes {
		return "", false
	}
	var edits []lang.Edit
	var visit func(n *syntax.Node) bool
	visit = func(n *syntax.Node) bool {
		edit := lang.Edit{Start: n.Start - site.Start, End: n.End() - site.Start, Text: " "}
		switch {
		case n == old:
			edit.Text = text
			edits = append(edits, edit)
		case n.IsComment():
			edits = append(edits, edit)
		case slices.Contains(w.Multiline, n.Kind):
			return !strings.ContainsAny(n.Text, "\r\n")
		default:
			return !slices.ContainsFunc(n.Children, func(child *syntax.Node) bool { return !visit(child) })
		}
		return true
	}
	if !visit(site) {
		return "", false
	}
	return lineBreaks.Replace(string(lang.Apply([]byte(site.Text), edits))), true
}

var lineBreaks = strings.NewReplacer("\\\r\n", " ", "\\\n", " ", "\r", " ", "\n", " ")
