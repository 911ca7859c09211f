package rust

import (
	"regexp"
	"slices"
	"strings"

	"certus/engine/lang/outline"
	"certus/engine/lang/syntax"
)

// A macro may do anything with its tokens, so probes go only into those that are known.
var (
	// quoting matches the macros whose tokens are data.
	quoting = regexp.MustCompile(`^((parse_)?quote(_spanned)?|stringify)$`)
	// evaluating matches those that take a list of expressions. `assert` would print its probes.
	evaluating = regexp.MustCompile(`^(vec|format(_args)?|e?print(ln)?|write(ln)?|(debug_)?assert_(eq|ne)|panic|unreachable|` +
		`anyhow|bail|trace|debug|info|warn|error|(try_)?join|pin|ready)$`)
	// deferring gives, for those that evaluate an expression later or never, the marks before and after it.
	deferring = map[string][2]string{"select": {"=>", ","}, "select_biased": {"=>", ","}, "lazy_static": {"=", ";"}, "thread_local": {"=", ";"}}
	// branching holds the tokens after which braces may never run.
	branching = []string{"fn", "if", "else", "match", "for", "while", "loop", "async", "|", "||", "=>"}
)

// maxReparsed bounds the macros of one file that are parsed again as code.
const maxReparsed = 500

func macroName(invocation *syntax.Node) string { return lastSegment(invocation.In("macro").Source()) }

func (o *outliner) macro(n *syntax.Node, at place, owner *outline.Unit) {
	name := macroName(n)
	o.Descend(n, owner, func(c *syntax.Node) {
		if c.Kind != "token_tree" || quoting.MatchString(name) {
			o.give(owner, c)
			return
		}
		var list []*syntax.Node
		if evaluating.MatchString(name) && slices.ContainsFunc(tokensOf(c), func(t *syntax.Node) bool { return slices.Contains(branching, t.Text) }) {
			list = o.expressions(inner(c))
		}
		if list == nil {
			o.tokenTree(c, deferring[name], at, owner)
			return
		}
		o.give(owner, c.Children[0])
		for _, part := range list {
			o.walk(part, at, owner)
		}
		o.give(owner, c.Children[len(c.Children)-1])
	})
}

// tokenTree gives a macro's tokens to their statement, but for those that may not run with it.
func (o *outliner) tokenTree(tree *syntax.Node, defers [2]string, at place, owner *outline.Unit) {
	tokens, branches := tree.Code(), false
	for i := 0; i < len(tokens); i++ {
		switch t := tokens[i]; {
		case t.Kind == "token_tree" && branches && strings.HasPrefix(t.Text, "{"):
			o.lines(owner, t)
		case t.Kind == "token_tree":
			o.tokenTree(t, [2]string{}, at, owner)
		case t.Text == defers[0] && i+2 < len(tokens) && tokens[i+1].Text != "const":
			o.give(owner, t)
			rest := tokens[i+1 : len(tokens)-1]
			length := slices.IndexFunc(rest, func(t *syntax.Node) bool { return t.Text == defers[1] })
			if strings.HasPrefix(rest[0].Text, "{") {
				length = 1
			} else if length < 0 {
				length = len(rest)
			}
			o.deferred(rest[:length], at, owner)
			i += length
		default:
			o.give(owner, t)
			branches = branches && t.Text != ";" || slices.Contains(branching, t.Text)
		}
	}
}

func (o *outliner) deferred(tokens []*syntax.Node, at place, parent *outline.Unit) {
	list := o.expressions(tokens)
	if len(list) != 1 {
		o.lines(parent, tokens...)
		return
	}
	role := outline.Clause
	if !at.runs {
		role, at.runs, at.isConst = outline.Function, true, false
	}
	o.walk(list[0], at, o.unit(role, outline.SiteOf(list[0], outline.Expression), list[0].Start, at, parent))
}

// expressions parses tokens as the elements of an array, or returns nil.
func (o *outliner) expressions(tokens []*syntax.Node) []*syntax.Node {
	if o.reparsed++; o.reparsed > maxReparsed || len(tokens) == 0 {
		return nil
	}
	first := tokens[0]
	root := parse(o.ctx, slices.Concat([]byte("["), o.Text[first.Start:tokens[len(tokens)-1].End()], []byte("];")))
	if root == nil || root.Broken || len(root.Children) != 1 {
		return nil
	}
	var shift func(n *syntax.Node)
	shift = func(n *syntax.Node) {
		n.Start, n.Line = n.Start+first.Start-1, n.Line+first.Line-1
		for _, c := range n.Children {
			shift(c)
		}
	}
	shift(root)
	return inner(root.Children[0].Child("array_expression"))
}
