package python

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	grammar "github.com/tree-sitter/tree-sitter-python/bindings/go"

	"certus/engine/lang/outline"
	"certus/engine/lang/syntax"
)

var (
	typeCheckingTest = regexp.MustCompile(`^(\w+\.)?TYPE_CHECKING$`)
	typeCheckingSet  = regexp.MustCompile(`\bTYPE_CHECKING\s*(:[^=\n]*)?=\s*[^F=\s]|\bas\s+TYPE_CHECKING\b`)
)

type statements struct {
	*outline.Outline
	// typeCheckingIsFalse holds unless the file binds that name itself.
	typeCheckingIsFalse bool
	// unimplemented holds the methods that are only there to be overridden.
	unimplemented map[*syntax.Node]bool
}

// Statements implements lang.Language.
func (Language) Statements(ctx context.Context, _ string, text []byte) *outline.Outline {
	root := syntax.Parse(ctx, grammar.Language(), text)
	if root == nil || root.Kind != "module" {
		return nil
	}
	p := statements{outline.New(text), !typeCheckingSet.Match(text), map[*syntax.Node]bool{}}
	p.block(root, nil)
	return p.Outline
}

func (p statements) block(s *syntax.Node, parent *outline.Unit) {
	if len(s.Children) == 0 {
		return
	}
	var seq outline.Sequence
	p.Descend(s, parent, func(c *syntax.Node) {
		switch {
		case !c.Named, p.isInert(c):
		case c.Kind == "case_clause", c.Kind == "ERROR":
			p.walk(c, parent)
		default:
			u := p.Add(outline.Step, siteOf(c), c.Start, parent)
			seq.Append(u)
			p.walk(c, u)
		}
	})
}

// siteOf places a statement where Python's own parser does: after its decorators.
func siteOf(s *syntax.Node) outline.Site {
	if definition := s.Child("definition"); definition != nil {
		s = definition
	}
	return outline.SiteOf(s, outline.Statement)
}

// entryOf is the site that shows a block was entered.
func entryOf(block *syntax.Node) (outline.Site, bool) {
	if block == nil || len(block.Parts()) == 0 {
		return outline.Site{}, false
	}
	return siteOf(block.Parts()[0]), true
}

// isInert recognises docstrings and `...`, for which Python emits no code.
func (p statements) isInert(s *syntax.Node) bool {
	parts := s.Parts()
	if s.Kind != "expression_statement" || len(parts) != 1 {
		return false
	}
	return parts[0].Kind == "ellipsis" || parts[0].Kind == "string" && parts[0].Child("interpolation") == nil
}

func (p statements) walk(s *syntax.Node, owner *outline.Unit) {
	switch s.Kind {
	case "ERROR":
		owner = p.Unparsed(s, owner)
	case "class_definition":
		p.findUnimplemented(s)
	case "block":
		p.block(s, owner)
		return
	case "lambda":
		if s.Named {
			owner = p.Add(outline.Function, outline.SiteOf(s, outline.Expression), s.Start, owner)
		}
	case "elif_clause":
		owner = p.Add(outline.Clause, outline.SiteOf(s, outline.Statement), s.Start, owner)
	case "except_clause", "except_group_clause", "case_clause":
		if site, ok := entryOf(s.Child("block")); ok {
			owner = p.Add(outline.Clause, site, s.Start, owner)
		}
	}
	p.Descend(s, owner, func(c *syntax.Node) {
		site, isBlock := outline.Site{}, false
		if c.Kind == "block" {
			site, isBlock = entryOf(c)
		}
		switch {
		case isBlock && p.unimplemented[s]:
			p.Flatten(c, owner)
		case isBlock && s.Kind == "function_definition":
			f := p.Add(outline.Function, site, s.Start, owner)
			f.Name = s.Child("name").Source()
			p.block(c, f)
		case isBlock && p.isForTypeCheckers(s):
			p.Flatten(c, owner)
		default:
			p.walk(c, owner)
		}
	})
}

var (
	protocol    = regexp.MustCompile(`\bProtocol\b`)
	abstract    = regexp.MustCompile(`^@(\w+\.)?(abstract\w+|overload)$`)
	placeholder = regexp.MustCompile(`(?s)^(pass|raise NotImplementedError(\([^()]*\))?)$`)
)

// findUnimplemented notes a class's abstract methods, or a protocol's, that have a placeholder for a body.
func (p statements) findUnimplemented(class *syntax.Node) {
	for _, member := range class.In("body").Parts() {
		method := cmp.Or(member.In("definition"), member)
		isAbstract := slices.ContainsFunc(member.Parts(), func(n *syntax.Node) bool { return abstract.MatchString(strings.TrimSpace(n.Text)) })
		works := slices.ContainsFunc(method.In("body").Parts(), func(n *syntax.Node) bool { return !p.isInert(n) && !placeholder.MatchString(n.Text) })
		if method.Kind == "function_definition" && !works && (isAbstract || protocol.MatchString(class.In("superclasses").Source())) {
			p.unimplemented[method] = true
		}
	}
}

// isForTypeCheckers recognises `if TYPE_CHECKING:`, whose block can never run.
func (p statements) isForTypeCheckers(s *syntax.Node) bool {
	condition := s.Child("condition")
	return p.typeCheckingIsFalse && slices.Contains([]string{"if_statement", "elif_clause"}, s.Kind) &&
		condition != nil && typeCheckingTest.MatchString(strings.TrimSpace(condition.Text))
}
