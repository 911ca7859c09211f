package java

import (
	"context"
	"path"
	"slices"
	"strings"

	"certus/engine/lang/outline"
	"certus/engine/lang/syntax"
)

// unit is a unit of the outline, with what decides which lines can show that it ran.
type unit struct {
	*outline.Unit
	node     *syntax.Node
	parent   *unit
	children []*unit
	// class is the body of the class that its code is compiled into, and inLambda says that this is a lambda's method.
	class    *syntax.Node
	inLambda bool
	// lines holds those on which its own tokens may have instructions.
	lines []int
	// leads says that it is the first thing that its function does.
	leads bool
}

// sequence is the statements of one block.
type sequence struct {
	outline.Sequence
	last *unit
}

// mark is a token that a compiler may give instructions on its line.
type mark struct {
	// owner has run if they have. It is nil if that shows nothing.
	owner             *unit
	class             *syntax.Node
	inLambda, isBrace bool
}

// source is an outline, with the marks of each line.
type source struct {
	*outline.Outline
	root  *syntax.Node
	units []*unit
	marks map[int][]mark
}

// Statements implements lang.Language.
func (Language) Statements(ctx context.Context, name string, text []byte) *outline.Outline {
	if s := read(ctx, name, text); s != nil {
		return s.Outline
	}
	return nil
}

func read(ctx context.Context, name string, text []byte) *source {
	root := parse(ctx, text)
	if root == nil {
		return nil
	}
	s := &source{Outline: outline.New(text), root: root, marks: map[int][]mark{}}
	// These two describe other code, and no test loads them.
	if base := path.Base(name); base != "module-info.java" && base != "package-info.java" {
		s.members(root, &unit{})
	}
	return s
}

func (s *source) add(role outline.Role, kind outline.SiteKind, n *syntax.Node, parent *unit) *unit {
	u := &unit{Unit: s.Add(role, outline.SiteOf(n, kind), n.Start, parent.Unit), node: n, parent: parent, class: parent.class, inLambda: parent.inLambda}
	s.units, parent.children = append(s.units, u), append(parent.children, u)
	return u
}

// members outlines a file, or the body of a type. Every declaration is a unit, since
// a framework acts on annotations, fields and the bare methods of an interface.
func (s *source) members(body *syntax.Node, parent *unit) {
	for _, n := range body.Code() {
		switch {
		case !n.Named:
			s.Flatten(n, nil)
			continue
		case n.Kind == "enum_body_declarations":
			s.members(n, parent)
			continue
		}
		role, kind := outline.Step, outline.Load
		switch {
		case onlyForbidsInstances(n):
		case isKind(n.In("body"), "block", "constructor_body"):
			role, kind = outline.Function, outline.Body
		case isField(n) && isInitialised(n) && !mayBeInlined(n), isKind(n, "block", "static_initializer") && holds(n, "expression_statement"):
			kind = outline.Statement
		}
		u := s.add(role, kind, n, parent)
		u.class, u.inLambda = body, false
		if !isField(n) {
			u.Name = nameOf(n)
		}
		if isType(n) {
			u.class = n.In("body")
		}
		if onlyForbidsInstances(n) {
			s.Flatten(n, u.Unit)
		} else {
			s.code(n, u)
		}
	}
}

// onlyForbidsInstances recognises the private constructor of a class of static members, which nothing calls.
func onlyForbidsInstances(n *syntax.Node) bool {
	return n.Kind == "constructor_declaration" && hasModifier(n, "private") && len(n.In("parameters").Parts()) == 0 &&
		!slices.ContainsFunc(n.In("body").Parts(), func(s *syntax.Node) bool { return s.Kind != "throw_statement" })
}

func isInitialised(declaration *syntax.Node) bool {
	return slices.ContainsFunc(declaration.Parts(), func(d *syntax.Node) bool { return d.Kind == "variable_declarator" && d.In("value") != nil })
}

// mayBeInlined recognises a constant, whose value the compiler copies to where it is used.
func mayBeInlined(field *syntax.Node) bool {
	kind := field.In("type")
	isPlain := isKind(kind, "integral_type", "floating_point_type", "boolean_type") || kind.Source() == "String"
	isFixed := field.Kind == "constant_declaration" || hasModifier(field, "static") && hasModifier(field, "final")
	return isPlain && isFixed && !holds(field, "method_invocation", "object_creation_expression", "switch_expression")
}

// code gives u the tokens of n, and outlines what is nested in them.
func (s *source) code(n *syntax.Node, u *unit) {
	switch n.Kind {
	case "block", "constructor_body":
		s.block(n, u, u)
	case "class_body", "interface_body", "enum_body", "annotation_type_body":
		s.members(n, u)
	case "switch_block":
		s.cases(n, u)
	case "lambda_expression":
		lambda := s.add(outline.Function, outline.Expression, n, u)
		lambda.inLambda = true
		s.parts(n, lambda)
	case "catch_clause", "finally_clause":
		clause := s.add(outline.Clause, outline.Statement, n, u)
		for _, part := range n.Code() {
			if part.Kind == "block" {
				s.block(part, clause, u) // The jump out of the try block lies on this block's last line.
			} else {
				s.code(part, clause)
			}
		}
	case "method_reference":
		s.mark(n, mark{class: u.class, inLambda: true}) // Some are compiled as lambdas.
		s.parts(n, u)
	case "else":
		s.Flatten(n, u.Unit)
	default:
		if n.Kind != "string_literal" && len(n.Children) > 0 {
			s.parts(n, u)
			return
		}
		s.Token(n.Start, n.End(), u.Unit)
		s.mark(n, mark{owner: u, class: u.class, inLambda: u.inLambda})
		u.addLine(n)
	}
}

func (u *unit) addLine(n *syntax.Node) {
	if line := int(n.Line); len(u.lines) == 0 || u.lines[len(u.lines)-1] != line {
		u.lines = append(u.lines, line)
	}
}

func (s *source) mark(n *syntax.Node, m mark) {
	if marks := s.marks[int(n.Line)]; len(marks) == 0 || marks[len(marks)-1] != m {
		s.marks[int(n.Line)] = append(marks, m)
	}
}

func (s *source) parts(n *syntax.Node, u *unit) {
	s.Descend(n, u.Unit, func(part *syntax.Node) {
		isBranch := strings.HasSuffix(n.Kind, "_statement") && slices.Contains([]string{"consequence", "alternative", "body"}, part.Field)
		switch {
		case !isBranch:
			s.code(part, u)
		case part.Field == "alternative" && part.Kind == "if_statement":
			s.code(part, s.add(outline.Clause, outline.ElseIf, part, u))
		default:
			s.statement(part, u, &sequence{})
		}
	})
}

// block outlines statements within parent. What a compiler puts on the closing brace is closer's.
func (s *source) block(n *syntax.Node, parent, closer *unit) {
	var seq sequence
	for _, part := range n.Code() {
		switch part.Kind {
		case "}":
			s.mark(part, mark{owner: closer, class: closer.class, inLambda: closer.inLambda, isBrace: true})
			if closer.Role == outline.Function {
				closer.addLine(part)
			}
			s.Flatten(part, nil)
		case "{":
			s.Flatten(part, nil)
		default:
			s.statement(part, parent, &seq)
		}
	}
}

// statement leaves to its parent one that compiles to no instruction.
func (s *source) statement(n *syntax.Node, parent *unit, seq *sequence) {
	switch {
	case n.Kind == ";":
		s.Flatten(n, nil)
	case n.Kind == "block", isType(n):
		s.code(n, parent)
	case n.Kind == "local_variable_declaration" && !isInitialised(n), isLastBreak(n, parent):
		s.Flatten(n, parent.Unit)
	case isJump(n) && seq.last != nil && branches(seq.last.node):
		s.flattenAll([]*syntax.Node{n}, seq.last)
	default:
		u := s.add(outline.Step, outline.Statement, n, parent)
		u.leads = parent.Role == outline.Function && len(parent.children) == 1
		seq.Append(u.Unit)
		seq.last = u
		s.code(n, u)
	}
}

func isJump(n *syntax.Node) bool { return isKind(n, "break_statement", "continue_statement") }

// branches reports whether the compiler may send a statement's branches straight to the target of a jump after it.
func branches(n *syntax.Node) bool {
	return isKind(n, "if_statement", "for_statement", "enhanced_for_statement", "while_statement", "switch_expression", "try_statement", "try_with_resources_statement")
}

// isLastBreak recognises the break with which a switch ends.
func isLastBreak(n *syntax.Node, clause *unit) bool {
	if n.Kind != "break_statement" || len(n.Parts()) > 0 || clause.node.Kind != "switch_block_statement_group" {
		return false
	}
	body := clause.parent.node.In("body")
	return isKind(body, "switch_block") && lastStatement(body) == n
}

func lastStatement(n *syntax.Node) *syntax.Node {
	for parts := n.Parts(); isKind(n, "switch_block", "switch_block_statement_group", "block") && len(parts) > 0; parts = n.Parts() {
		n = parts[len(parts)-1]
	}
	return n
}

// cases makes a clause of each run of labels with the statements that they share.
// Labels that lead to no instruction are left to the switch.
func (s *source) cases(body *syntax.Node, owner *unit) {
	var waiting []*syntax.Node
	for _, group := range body.Code() {
		if !group.Named {
			continue
		}
		waiting = append(waiting, group)
		steps := slices.DeleteFunc(group.Parts(), func(n *syntax.Node) bool { return n.Kind == "switch_label" })
		if len(steps) == 0 {
			continue
		}
		onlyEnds := len(steps) == 1 && steps[0].Text == "break;" && lastStatement(body) == steps[0]
		if onlyEnds || group.Kind == "switch_rule" && steps[0].Kind == "block" && len(steps[0].Parts()) == 0 {
			s.flattenAll(waiting, owner)
		} else {
			s.clause(waiting, owner)
		}
		waiting = nil
	}
	s.flattenAll(waiting, owner)
	s.mark(body.Children[len(body.Children)-1], mark{owner: owner, class: owner.class, inLambda: owner.inLambda, isBrace: true})
}

func (s *source) flattenAll(nodes []*syntax.Node, owner *unit) {
	for _, n := range nodes {
		s.Flatten(n, owner.Unit)
		s.mark(n, mark{owner: owner, class: owner.class, inLambda: owner.inLambda})
	}
}

func (s *source) clause(groups []*syntax.Node, owner *unit) {
	u := s.add(outline.Clause, outline.Statement, groups[0], owner)
	var seq sequence
	for _, group := range groups {
		for _, part := range group.Code() {
			if part.Named && part.Kind != "switch_label" {
				s.statement(part, u, &seq)
				continue
			}
			// A pattern is tried whether or not its case is taken.
			if s.Flatten(part, u.Unit); holds(part, "pattern", "guard") {
				s.mark(part, mark{owner: owner, class: u.class, inLambda: u.inLambda})
			}
		}
	}
}
