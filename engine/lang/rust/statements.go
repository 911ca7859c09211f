package rust

import (
	"context"
	"slices"

	"certus/engine/lang/outline"
	"certus/engine/lang/syntax"
)

// place is what a probe must know of the code around it.
type place struct {
	// depth counts the modules around it in its file, and moduleEnd is where the innermost ends.
	depth, moduleEnd int
	// conditions holds the cfg attributes that it is under in that module.
	conditions string
	// runs is false where only the compiler evaluates code, and isConst says that it may.
	runs, isConst bool
}

type outliner struct {
	*outline.Outline
	ctx    context.Context
	places map[outline.Site]place
	// reparsed counts the macros' arguments that were parsed as code.
	reparsed int
}

// Statements implements lang.Language. Tests that cannot be told from source must not be credited as source.
func (Language) Statements(ctx context.Context, _ string, text []byte) *outline.Outline {
	if testMarker.Match(text) && separable(ctx, text) == nil {
		return nil
	}
	return outlineOf(ctx, text).Outline
}

func outlineOf(ctx context.Context, text []byte) *outliner {
	root, o := parse(ctx, text), &outliner{ctx: ctx, places: map[outline.Site]place{}}
	if root != nil {
		o.Outline = outline.New(text)
		o.list(root, place{moduleEnd: len(text)}, nil)
	}
	return o
}

func (o *outliner) unit(r outline.Role, site outline.Site, start int, at place, parent *outline.Unit) *outline.Unit {
	o.places[site] = at
	return o.Add(r, site, start, parent)
}

func (o *outliner) give(owner *outline.Unit, nodes ...*syntax.Node) {
	for _, t := range tokensOf(nodes...) {
		o.Token(t.Start, t.End(), owner)
	}
}

func (o *outliner) list(n *syntax.Node, at place, parent *outline.Unit) {
	var seq outline.Sequence
	for _, it := range itemsOf(n) {
		if u := o.item(it, at, parent); u != nil && u.Site.Kind == outline.Statement {
			seq.Append(u)
		}
	}
}

// item makes a unit of all that is not punctuation. Types, imports and their
// attributes decide what a program does, and count as run once it is loaded.
func (o *outliner) item(it item, at place, parent *outline.Unit) (u *outline.Unit) {
	at.conditions += conditions(it.attributes)
	acting := slices.DeleteFunc(slices.Clone(it.attributes), isInert)
	start := append(acting, it.Node)[0].Start
	switch body := it.In("body"); {
	case it.Kind == "ERROR":
		o.lines(parent, append(acting, it.Node)...)
		return nil
	case !it.Named || it.Kind == "label" || it.Kind == "inner_attribute_item" || it.Kind == "empty_statement":
		o.give(nil, it.Node)
		return nil
	case it.Kind == "function_item" && body != nil:
		modifiers := it.Child("function_modifiers")
		at.runs, at.isConst = true, modifiers != nil && modifiers.Child("const") != nil
		u = o.unit(outline.Function, outline.Site{Kind: outline.Body, Start: min(body.Start+1, body.End()), End: body.End()}, start, at, parent)
		u.Name = it.name()
	case at.runs:
		u = o.unit(outline.Step, outline.Site{Kind: outline.Statement, Start: it.from, End: it.to}, start, at, parent)
	default:
		u = o.unit(outline.Step, outline.SiteOf(it.Node, outline.Load), start, at, parent)
	}
	o.give(u, acting...)
	if it.body() == nil {
		o.walk(it.Node, at, u)
		return u
	}
	o.give(u, it.head()...)
	if at.runs = false; it.Kind == "mod_item" {
		at = place{depth: at.depth + 1, moduleEnd: it.End() - 1}
	}
	o.list(it.body(), at, parent)
	return u
}

// walk gives code to its owner, but for the blocks, arms and closures within it.
func (o *outliner) walk(n *syntax.Node, at place, owner *outline.Unit) {
	if n.Field == "length" || slices.Contains(evaluatedByCompiler, n.Kind) {
		at.runs = false
	}
	switch {
	case n.IsComment() || isInert(n):
		return
	case n.Kind == "ERROR":
		o.lines(owner, n)
		return
	case n.Kind == "block":
		o.list(n, at, owner)
		return
	case n.Kind == "macro_invocation":
		o.macro(n, at, owner)
		return
	case n.Kind == "token_tree" && n.Field == "right":
		o.lines(owner, n) // what a macro expands to
		return
	case n.Kind == "closure_expression" && n.In("body") != nil:
		at.runs, at.isConst = true, false
		owner = o.unit(outline.Function, outline.SiteOf(n.In("body"), outline.Expression), n.Start, at, owner)
	case n.Kind == "match_arm" && at.runs && n.In("value") != nil:
		at.conditions += conditions(n.Children)
		owner = o.unit(outline.Clause, outline.SiteOf(n.In("value"), outline.Expression), n.Start, at, owner)
	case n.Kind == "else_clause" && at.runs && n.Child("if_expression") != nil:
		owner = o.unit(outline.Clause, outline.SiteOf(n.Child("if_expression"), outline.ElseIf), n.Start, at, owner)
	}
	o.Descend(n, owner, func(c *syntax.Node) { o.walk(c, at, owner) })
}

var evaluatedByCompiler = []string{"const_item", "static_item", "enum_item", "const_block", "type_arguments", "type_parameters"}

// lines makes a unit of each line of code in which no probe can be put.
func (o *outliner) lines(parent *outline.Unit, nodes ...*syntax.Node) {
	var seq outline.Sequence
	owner, line := parent, int32(0)
	for _, t := range tokensOf(nodes...) {
		switch isMark := outline.Opens(t.Text) || outline.Closes(t.Text) || t.Text == "," || t.Text == ";"; {
		case t.Line == line:
		case isMark:
			owner = parent
		default:
			owner, line = o.Unparsed(t, parent), t.Line
			seq.Append(owner)
		}
		o.Token(t.Start, t.End(), owner)
	}
}
