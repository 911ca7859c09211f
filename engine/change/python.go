package change

import (
	"context"
	"regexp"
	"slices"
	"strings"

	grammar "github.com/tree-sitter/tree-sitter-python/bindings/go"
)

var (
	typeCheckingTest = regexp.MustCompile(`^(\w+\.)?TYPE_CHECKING$`)
	typeCheckingSet  = regexp.MustCompile(`\bTYPE_CHECKING\s*(:[^=\n]*)?=\s*[^F=\s]|\bas\s+TYPE_CHECKING\b`)
)

type pythonOutline struct {
	*outline
	// typeCheckingIsFalse holds unless the file binds that name itself.
	typeCheckingIsFalse bool
}

func outlinePython(ctx context.Context, text []byte) *outline {
	root := parseSyntax(ctx, grammar.Language(), text)
	if root == nil || root.kind != "module" {
		return nil
	}
	p := pythonOutline{newOutline(text), !typeCheckingSet.Match(text)}
	p.block(root, nil)
	return p.outline
}

func (p pythonOutline) block(s *syntax, parent *unit) {
	if len(s.children) == 0 {
		return
	}
	var seq sequence
	p.descend(s, parent, func(c *syntax) {
		switch {
		case !c.named, p.isInert(c):
		case c.kind == "case_clause", c.kind == "ERROR":
			p.walk(c, parent)
		default:
			u := p.add(statement, pythonSite(c), c.start, parent)
			seq.append(u)
			p.walk(c, u)
		}
	})
}

// pythonSite places a statement where Python's own parser does: after its decorators.
func pythonSite(s *syntax) Site {
	if definition := s.child("definition"); definition != nil {
		s = definition
	}
	return s.site(Statement)
}

// entryOf is the site that shows a block was entered.
func entryOf(block *syntax) (Site, bool) {
	if block == nil || len(block.parts()) == 0 {
		return Site{}, false
	}
	return pythonSite(block.parts()[0]), true
}

// isInert recognises docstrings and `...`, for which Python emits no code.
func (p pythonOutline) isInert(s *syntax) bool {
	parts := s.parts()
	if s.kind != "expression_statement" || len(parts) != 1 {
		return false
	}
	return parts[0].kind == "ellipsis" || parts[0].kind == "string" && parts[0].child("interpolation") == nil
}

func (p pythonOutline) walk(s *syntax, owner *unit) {
	switch s.kind {
	case "ERROR":
		owner = p.unparsed(s, owner)
	case "block":
		p.block(s, owner)
		return
	case "lambda":
		if s.named {
			owner = p.add(function, s.site(Expression), s.start, owner)
		}
	case "elif_clause":
		owner = p.add(clause, s.site(Statement), s.start, owner)
	case "except_clause", "except_group_clause", "case_clause":
		if site, ok := entryOf(s.child("block")); ok {
			owner = p.add(clause, site, s.start, owner)
		}
	}
	p.descend(s, owner, func(c *syntax) {
		site, isBlock := Site{}, false
		if c.kind == "block" {
			site, isBlock = entryOf(c)
		}
		switch {
		case isBlock && s.kind == "function_definition":
			f := p.add(function, site, s.start, owner)
			f.name = p.source(s.child("name"))
			p.block(c, f)
		case isBlock && p.isForTypeCheckers(s):
			p.flatten(c, owner)
		default:
			p.walk(c, owner)
		}
	})
}

// isForTypeCheckers recognises `if TYPE_CHECKING:`, whose block can never run.
func (p pythonOutline) isForTypeCheckers(s *syntax) bool {
	condition := s.child("condition")
	return p.typeCheckingIsFalse && slices.Contains([]string{"if_statement", "elif_clause"}, s.kind) &&
		condition != nil && typeCheckingTest.MatchString(strings.TrimSpace(p.source(condition)))
}
