package java

import (
	"slices"
	"strings"

	"certus/engine/lang/outline"
	"certus/engine/lang/syntax"
)

// sign is something that JaCoCo can say of a line, and that holds only if a unit has run.
type sign struct {
	kind signKind
	line int
	// inLambda says that it is read from the methods of lambdas, and otherwise from all the others.
	inLambda bool
}

type signKind string

const (
	// entered is for a line whose code is all the unit's.
	entered signKind = "entered"
	// branched is for an `else if` whose line starts with the end of the block before it.
	branched signKind = "branched"
	// whole is for a line that the unit shares: every instruction on it must have run.
	whole signKind = "whole"
	// jumped is whole for a break or continue, which the compiler may merge with its condition.
	jumped signKind = "jumped"
	// loaded is for a declaration, and has no line.
	loaded signKind = "loaded"
)

// Limits on the signs of one unit. The first few nearly always decide.
const (
	maxOwnLines = 20
	maxSigns    = 60
)

// signs returns those of which any one shows that u has run.
func (s *source) signs(u *unit) []sign {
	if u.Site.Kind == outline.Load {
		return []sign{{kind: loaded}}
	}
	var found []sign
	for next := []*unit{u}; len(next) > 0 && len(found) < maxSigns; next = next[1:] {
		if inner := next[0]; inner.Site.Kind != outline.Load {
			found, next = append(found, s.ownSigns(inner)...), append(next, inner.children...)
		}
	}
	return found
}

func (s *source) ownSigns(u *unit) (found []sign) {
	witness := u
	if u.leads {
		witness = u.parent
	}
	for _, line := range u.lines[:min(len(u.lines), maxOwnLines)] {
		marks := slices.DeleteFunc(slices.Clone(s.marks[line]), func(m mark) bool { return m.inLambda != u.inLambda })
		foreign := slices.DeleteFunc(slices.Clone(marks), func(m mark) bool { return m.owner.isWithin(witness) })
		oneClass := !slices.ContainsFunc(marks, func(m mark) bool { return m.class != u.class })
		switch {
		case len(foreign) == 0:
			found = append(found, sign{entered, line, u.inLambda})
		case u.Site.Kind == outline.ElseIf && len(foreign) == 1 && foreign[0].isBrace && foreign[0].owner == u.parent:
			found = append(found, sign{branched, line, u.inLambda})
		case !oneClass || len(u.lines) > 1 || !u.hasInstructions():
		case isJump(u.node):
			found = append(found, sign{jumped, line, u.inLambda})
		default:
			found = append(found, sign{whole, line, u.inLambda})
		}
	}
	return found
}

func (u *unit) isWithin(outer *unit) bool {
	for ; u != nil; u = u.parent {
		if u == outer {
			return true
		}
	}
	return false
}

// hasInstructions is false where the compiler may leave out all of the unit's own code.
func (u *unit) hasInstructions() bool {
	if isKind(u.node, "try_statement", "finally_clause", "labeled_statement") {
		return false
	}
	for ; u.node != nil; u = u.parent {
		if u.node.Kind == "if_statement" && mayBeConstant(u.node.In("condition")) {
			return false
		}
	}
	return true
}

// mayBeConstant goes by the custom that constants are named in capitals.
func mayBeConstant(e *syntax.Node) bool {
	switch e.Kind {
	case "parenthesized_expression", "unary_expression":
		return slices.ContainsFunc(e.Parts(), mayBeConstant)
	case "binary_expression":
		left, right := mayBeConstant(e.In("left")), mayBeConstant(e.In("right"))
		return left && right || (left || right) && isKind(e.In("operator"), "&&", "||")
	case "identifier", "field_access":
		return strings.ToUpper(simpleName(e.Text)) == simpleName(e.Text)
	}
	return isKind(e, "true", "false") || strings.HasSuffix(e.Kind, "_literal")
}
