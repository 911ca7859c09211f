package rust

import (
	"context"
	"regexp"
	"slices"
	"strings"

	grammar "github.com/tree-sitter/tree-sitter-rust/bindings/go"

	"certus/engine/lang/syntax"
)

// parse returns nil for text in which no item can be told from the next.
func parse(ctx context.Context, text []byte) *syntax.Node {
	root := syntax.Parse(ctx, grammar.Language(), text)
	if root == nil || root.Kind != "source_file" {
		return nil
	}
	simplify(root)
	return root
}

// simplify gives comments the kind that they have in other grammars, and makes one token of each literal.
func simplify(n *syntax.Node) {
	switch n.Kind {
	case "line_comment", "block_comment", "shebang":
		n.Kind, n.Children = "comment", nil
	case "string_literal", "raw_string_literal", "lifetime", "label":
		n.Children = nil
	}
	for _, c := range n.Children {
		simplify(c)
	}
}

// tokensOf leaves out comments, and the attributes that change nothing which a program does.
func tokensOf(nodes ...*syntax.Node) (tokens []*syntax.Node) {
	var visit func(n *syntax.Node)
	visit = func(n *syntax.Node) {
		switch {
		case n == nil || n.IsComment() || isInert(n):
		case len(n.Children) == 0:
			tokens = append(tokens, n)
		default:
			for _, c := range n.Children {
				visit(c)
			}
		}
	}
	for _, n := range nodes {
		visit(n)
	}
	return tokens
}

// spell writes code on one line, without its layout.
func spell(nodes ...*syntax.Node) string {
	var words []string
	for _, t := range tokensOf(nodes...) {
		words = append(words, t.Text)
	}
	return strings.Join(words, " ")
}

// item is an item, a statement or a mark of punctuation, with the attributes before it.
type item struct {
	*syntax.Node
	attributes []*syntax.Node
	// from and to take in its documentation, its attributes and a macro's semicolon.
	from, to int
}

// itemsOf lists what a file, a block or the braces of a module hold.
func itemsOf(list *syntax.Node) (items []item) {
	if list == nil {
		return nil
	}
	next := item{from: -1}
	for _, c := range list.Children {
		isDocumentation := strings.HasPrefix(c.Text, "///") || strings.HasPrefix(c.Text, "/**")
		if c.IsComment() && !isDocumentation {
			continue
		}
		if next.from < 0 {
			next.from = c.Start
		}
		switch {
		case c.IsComment():
		case c.Kind == "attribute_item":
			next.attributes = append(next.attributes, c)
		case c.Kind == "empty_statement" && next.from == c.Start && len(items) > 0:
			items[len(items)-1].to, next.from = c.End(), -1
		default:
			next.Node, next.to = c, c.End()
			items, next = append(items, next), item{from: -1}
		}
	}
	return items
}

func (it item) tokens() []*syntax.Node {
	return tokensOf(append(slices.Clip(it.attributes), it.Node)...)
}

func (it item) name() string { return it.In("name").Source() }

// body returns the braces of a module, an impl or a trait, or else nil.
func (it item) body() *syntax.Node { return it.Child("declaration_list") }

// head returns what comes before an item's body.
func (it item) head() []*syntax.Node {
	return slices.DeleteFunc(it.Code(), func(c *syntax.Node) bool { return c.Field == "body" })
}

// invocation returns the macro that an item consists of, or nil.
func (it item) invocation() *syntax.Node {
	if it.Kind == "macro_invocation" {
		return it.Node
	}
	if it.Kind == "expression_statement" {
		return it.Child("macro_invocation")
	}
	return nil
}

// lastSegment is the name at the end of a path.
func lastSegment(path string) string {
	return strings.TrimSpace(path[strings.LastIndexByte(path, ':')+1:])
}

// attribute returns an attribute's path and its arguments, which may be nil.
func attribute(n *syntax.Node) (path string, arguments *syntax.Node) {
	a := n.Child("attribute")
	if a == nil || len(a.Children) == 0 {
		return "", nil
	}
	return a.Children[0].Text, a.In("arguments")
}

var inertAttribute = regexp.MustCompile(`^#!?\[\s*(allow|warn|deny|forbid|expect|doc|inline|cold|must_use|deprecated|rustfmt|clippy|cfg_attr\(docsrs)\b`)

func isInert(n *syntax.Node) bool {
	return strings.HasSuffix(n.Kind, "attribute_item") && inertAttribute.MatchString(n.Text)
}

// conditions spells the cfg attributes among some nodes.
func conditions(nodes []*syntax.Node) (spelt string) {
	for _, n := range nodes {
		if path, _ := attribute(n); n.Kind == "attribute_item" && path == "cfg" {
			spelt += spell(n) + " "
		}
	}
	return spelt
}

var testAttribute = regexp.MustCompile(`^(test|rstest|test_case|test_matrix|quickcheck|proptest|parameterized|\w+_test)$`)

func (it item) isTest() bool {
	return it.Kind == "function_item" && slices.ContainsFunc(it.attributes, func(a *syntax.Node) bool {
		path, _ := attribute(a)
		return testAttribute.MatchString(lastSegment(path))
	})
}

// isForTests reports whether only a build of the tests has the item.
func (it item) isForTests() bool {
	return it.isTest() || slices.ContainsFunc(it.attributes, asksForTests) || isAllForTests(it.body())
}

// isAllForTests reports whether a file or a module says so of itself.
func isAllForTests(list *syntax.Node) bool {
	return slices.ContainsFunc(list.Code(), func(c *syntax.Node) bool { return c.Kind == "inner_attribute_item" && asksForTests(c) })
}

func asksForTests(a *syntax.Node) bool {
	path, arguments := attribute(a)
	return path == "cfg" && arguments != nil && needsTests("all", arguments)
}

// needsTests reports whether a condition holds only in a build of the tests.
func needsTests(operator string, operands *syntax.Node) bool {
	var needs []bool
	for _, operand := range separated(operands, ",") {
		isFlag := len(operand) == 1 && (operand[0].Text == "test" || operand[0].Text == "doctest")
		needs = append(needs, isFlag || len(operand) == 2 && needsTests(operand[0].Text, operand[1]))
	}
	return slices.Contains(needs, true) && (operator == "all" || operator == "any" && !slices.Contains(needs, false))
}

// inner returns what lies between a node's brackets.
func inner(n *syntax.Node) []*syntax.Node {
	if code := n.Code(); len(code) >= 2 {
		return code[1 : len(code)-1]
	}
	return nil
}

// separated parts what lies between a node's brackets at some marks.
func separated(n *syntax.Node, marks ...string) (parts [][]*syntax.Node) {
	var part []*syntax.Node
	for _, c := range append(inner(n), nil) {
		if c != nil && !slices.Contains(marks, c.Text) {
			part = append(part, c)
		} else if part != nil {
			parts, part = append(parts, part), nil
		}
	}
	return parts
}

// imported is one name of a use declaration. The name of a glob is *.
type imported struct {
	path []string
	name string
}

// importsOf takes apart the argument of a use declaration.
func importsOf(clause *syntax.Node, prefix ...string) (all []imported) {
	extended := func(path *syntax.Node) []string {
		if path == nil || path.Text == "self" && len(prefix) > 0 {
			return prefix
		}
		return append(slices.Clip(prefix), strings.Split(strings.ReplaceAll(spell(path), " ", ""), "::")...)
	}
	switch {
	case clause == nil:
	case clause.Kind == "use_list":
		for _, part := range clause.Parts() {
			all = append(all, importsOf(part, prefix...)...)
		}
	case clause.Kind == "scoped_use_list":
		all = importsOf(clause.In("list"), extended(clause.In("path"))...)
	case clause.Kind == "use_as_clause" && clause.In("path") != nil:
		all = []imported{{extended(clause.In("path")), clause.In("alias").Source()}}
	default:
		path := extended(clause)
		all = []imported{{path, path[len(path)-1]}}
	}
	return all
}

// String is a declaration of it alone.
func (i imported) String() string {
	if i.name == i.path[len(i.path)-1] {
		return "use " + strings.Join(i.path, "::") + ";"
	}
	return "use " + strings.Join(i.path, "::") + " as " + i.name + ";"
}

func isName(token *syntax.Node) bool { return strings.HasSuffix(token.Kind, "identifier") }

func isCapital(name string) bool { return name != "" && 'A' <= name[0] && name[0] <= 'Z' }
