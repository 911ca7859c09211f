package python

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	grammar "github.com/tree-sitter/tree-sitter-python/bindings/go"

	"certus/engine/lang/call"
	"certus/engine/lang/syntax"
	"certus/engine/lang/testfile"
)

// script is a test file, read for its calls.
type script struct {
	path    string
	text    []byte
	quoting call.Quoting
	frame   []call.Definition
	calls   []*call.Call
	homes   map[*call.Call]*home
	// options gives the optional parameters of the changed files' functions, by name.
	options map[string][]option
}

// home is the test that a call was cut from: what a copy needs of it to have the same fixtures.
type home struct {
	class      *class
	decorators []string
	parameters []string
	async      bool
}

// class is a class of tests, less the tests.
type class struct {
	name, head string
	members    []call.Definition
	// unittest says that it asserts through self.
	unittest bool
	// givens holds the parameters that its decorators supply.
	givens []string
}

// Scripts implements lang.Caller.
func (Language) Scripts(ctx context.Context, in call.Setting, files map[string][]byte) map[string]call.Script {
	scripts, options := map[string]call.Script{}, optionsOf(ctx, in.Sources)
	for name, text := range files {
		root := syntax.Parse(ctx, grammar.Language(), text)
		if root == nil || root.Broken {
			continue
		}
		s := &script{path: name, text: text, quoting: call.QuotingOf(text), homes: map[*call.Call]*home{}, options: options}
		s.frame = s.definitions(root, nil)
		scripts[name] = s
	}
	return scripts
}

// Calls implements call.Script.
func (s *script) Calls() []*call.Call { return s.calls }

var (
	actsUnnamed = regexp.MustCompile(`(?i)^(setup|teardown|asyncSetUp|asyncTearDown|pytestmark$|pytest_)`)
	tabulates   = regexp.MustCompile(`^@[\w.]*\b(parametrize|parameterized|expand|given|example|settings|ddt|data|unpack)\b`)
	neverPasses = regexp.MustCompile(`^@[\w.]*\b(xfail|expectedFailure|skip)\b`)
	asserts     = regexp.MustCompile(`\bassert|\braises\(`)
)

// definitions finds the calls in a module or class, and returns what else it holds.
func (s *script) definitions(block *syntax.Node, within *class) (all []call.Definition) {
	for _, n := range block.Parts() {
		subject := cmp.Or(n.In("definition"), n)
		d := call.Definition{Text: s.dedent(n), Names: testfile.Bound(subject.In("name"))}
		switch subject.Kind {
		case "function_definition":
			if s.function(n, subject, within); strings.HasPrefix(d.Names[0], "test") && !isFixture(n) {
				continue
			}
			d.Always = actsUnnamed.MatchString(d.Names[0]) || strings.Contains(n.Text[:subject.Start-n.Start], "autouse")
		case "class_definition":
			if within == nil {
				s.class(n, subject)
			}
		case "import_statement", "import_from_statement":
			d = importOf(n)
		case "expression_statement":
			first := n.Parts()[0]
			if first.Kind == "string" {
				continue
			}
			if declares(first) {
				d.Names = testfile.Bound(first.In("left"))
			}
			// A base class may read any attribute of a class.
			d.Always = len(d.Names) == 0 || within != nil || actsUnnamed.MatchString(d.Names[0])
		default:
			d.Always = !strings.Contains(n.Text, "def test") && !strings.Contains(n.Text, "__main__")
		}
		all = append(all, d)
	}
	return all
}

func (s *script) dedent(n *syntax.Node) string {
	return strings.ReplaceAll(strings.ReplaceAll(n.Text, "\r\n", "\n"), "\n"+call.IndentAt(s.text, n.Start), "\n")
}

func isFixture(whole *syntax.Node) bool {
	return slices.ContainsFunc(whole.Parts(), func(n *syntax.Node) bool { return n.Kind == "decorator" && strings.Contains(n.Text, "fixture") })
}

func importOf(n *syntax.Node) call.Definition {
	d, module := call.Definition{Text: n.Text, Always: n.Child("wildcard_import") != nil}, n.In("module_name")
	spelt := map[string][]string{}
	for _, imported := range n.Parts() {
		if imported != module {
			name, _, _ := strings.Cut(cmp.Or(imported.In("alias"), imported).Text, ".")
			d.Names, spelt[name] = append(d.Names, name), append(spelt[name], imported.Text)
		}
	}
	if d.Always {
		return d
	}
	d.Only = func(names []string) string {
		var kept []string
		for _, name := range slices.Compact(names) {
			kept = append(kept, spelt[name]...)
		}
		if module == nil {
			return "import " + strings.Join(kept, ", ")
		}
		return "from " + module.Text + " import " + strings.Join(kept, ", ")
	}
	return d
}

// decorators returns those that a copy keeps, and the parameters that the others supply.
func (s *script) decorators(whole *syntax.Node, parameters []string) (kept, givens []string) {
	for _, n := range whole.Parts() {
		switch {
		case n.Kind != "decorator":
		case !tabulates.MatchString(n.Text):
			kept = append(kept, strings.TrimSpace(s.dedent(n)))
		case strings.Contains(n.Text, "parametrize(") && n.Child("call") != nil && len(n.Child("call").In("arguments").Parts()) > 0:
			givens = append(givens, call.Words(n.Child("call").In("arguments").Parts()[0].Text)...)
		default:
			givens = append(givens, parameters...)
		}
	}
	return kept, givens
}

func (s *script) class(whole, def *syntax.Node) {
	c := &class{name: def.In("name").Text, unittest: strings.Contains(def.Text, "self.assert")}
	kept, givens := s.decorators(whole, nil)
	c.head, c.givens = strings.Join(append(kept, "class "+c.name+def.In("superclasses").Source()+":"), "\n"), givens
	c.members = s.definitions(def.In("body"), c)
}

// function finds the calls of a test, or of a helper that asserts.
func (s *script) function(whole, def *syntax.Node, within *class) {
	isTest := strings.HasPrefix(def.In("name").Text, "test")
	if isFixture(whole) || !isTest && !asserts.MatchString(def.Text) {
		return
	}
	var parameters []string
	for _, p := range def.In("parameters").Parts() {
		if names := testfile.Bound(p); len(names) > 0 && names[0] != "self" {
			parameters = append(parameters, names[0])
		}
	}
	h, givens := &home{class: within, async: def.Child("async") != nil}, parameters
	if isTest {
		h.decorators, givens = s.decorators(whole, parameters)
	}
	if within != nil {
		h.parameters, givens = []string{"self"}, slices.Concat(givens, within.givens)
	}
	h.parameters = append(h.parameters, slices.DeleteFunc(slices.Clone(parameters), func(name string) bool { return slices.Contains(givens, name) })...)
	if slices.ContainsFunc(h.decorators, neverPasses.MatchString) {
		return
	}
	// What a test does to a fixture is part of what it later asks of it.
	(&cutter{s, h}).block(def.In("body"), call.Scope{}.Giving(givens).Sharing(h.parameters))
}

// cutter finds the calls in one test.
type cutter struct {
	*script
	home *home
}

var assertion = regexp.MustCompile(`^(self\.(assert|fail|subTest|skipTest)|pytest\.|print$|assert|(\w+\.)*assert_)`)

func isAssertion(n *syntax.Node) bool {
	return n.Kind == "assert_statement" || n.Kind == "call" && assertion.MatchString(n.In("function").Text)
}

// block returns the scope that follows some statements.
func (c *cutter) block(block *syntax.Node, scope call.Scope) call.Scope {
	for _, n := range block.Parts() {
		scope = c.statement(n, scope)
	}
	return scope
}

func (c *cutter) statement(n *syntax.Node, scope call.Scope) call.Scope {
	code := c.code(n)
	switch subject := cmp.Or(n.In("definition"), n); subject.Kind {
	case "assert_statement":
		c.observe(n.Parts()[0], scope, true)
		return scope
	case "expression_statement":
		return c.expression(n.Parts()[0], code, scope)
	case "function_definition", "class_definition":
		code.Declares = testfile.Bound(subject.In("name"))
		for _, decorator := range n.Parts() {
			if decorator.Kind == "decorator" {
				code.Touches = append(code.Touches, c.code(decorator).Names()...)
			}
		}
	case "import_statement", "import_from_statement":
		code = &call.Code{Text: n.Text, Start: n.Start, Declares: importOf(n).Names}
	case "with_statement":
		head := n.Child("with_clause")
		for _, target := range find(head, "as_pattern_target") {
			scope = scope.Giving(testfile.Bound(target))
		}
		after := c.block(n.In("body"), scope)
		if strings.Contains(strings.ToLower(head.Text), "raises") {
			return scope
		}
		return after
	case "for_statement", "if_statement", "while_statement", "try_statement":
		c.branches(n, scope.Giving(testfile.Bound(n.In("left"))))
		if asserts.MatchString(n.Text) || len(find(n, "return_statement", "continue_statement", "break_statement")) > 0 {
			return scope
		}
		code.Touches = code.Names()
		for _, a := range find(n, "assignment") {
			if name := a.In("left"); name.Kind == "identifier" && !scope.Computes(name.Text) {
				code.Declares = append(code.Declares, name.Text)
			}
		}
	default:
		return scope
	}
	return scope.With(code)
}

func (c *cutter) branches(n *syntax.Node, scope call.Scope) {
	for _, part := range n.Parts() {
		if part.Kind == "block" {
			c.block(part, scope)
		} else if strings.HasSuffix(part.Kind, "_clause") {
			c.branches(part, scope)
		}
	}
}

// declares reports whether an expression gives names their values.
func declares(n *syntax.Node) bool {
	left := n.In("left")
	return n.Kind == "assignment" && n.In("right") != nil && (left.Kind == "identifier" || strings.Contains(left.Kind, "pattern"))
}

func (c *cutter) expression(n *syntax.Node, code *call.Code, scope call.Scope) call.Scope {
	left, right := n.In("left"), n.In("right")
	switch {
	case isAssertion(n):
		c.observe(n, scope, true)
		return scope
	case declares(n):
		c.observe(right, scope, false)
		value := c.code(right)
		code.Declares, code.Uses = testfile.Bound(left), value.Uses
		for _, made := range find(right, "call") {
			if callee := made.In("function"); rootOf(callee) != nil {
				code.Touches = append(code.Touches, rootOf(callee).Text)
			}
		}
	case n.Kind == "assignment", n.Kind == "augmented_assignment":
		code.Touches = c.code(left).Names()
	default:
		c.observe(n, scope, false)
		code.Touches = code.Names()
	}
	return scope.With(code)
}

// showsInternals matches the functions whose answers follow from an object's private fields.
var showsInternals = regexp.MustCompile(`^((pickle|marshal)\.dumps|vars|id|hash|sys\.getsizeof)$`)

// observe cuts out the largest expressions within n that call something, or that an assertion reads.
func (c *cutter) observe(n *syntax.Node, scope call.Scope, asserted bool) {
	calls := len(find(n, "call")) > 0
	readsLocal := asserted && slices.ContainsFunc(c.code(n).Names(), func(name string) bool { return name != "self" && scope.Computes(name) })
	switch {
	case len(c.calls) >= call.MaxCalls, !calls && !readsLocal, n.Kind == "lambda" && n.In("parameters") != nil:
	case isAssertion(n), showsInternals.MatchString(n.In("function").Source()):
		c.observe(n.In("arguments"), scope, true)
	case n.Kind == "keyword_argument":
		c.observe(n.In("value"), scope, asserted)
	case n.Kind == "comparison_operator" && !slices.Contains([]string{"==", "!=", "is", "is not", "in", "not in"}, n.In("operators").Source()),
		n.Kind == "binary_operator", strings.HasSuffix(n.Kind, "_comprehension"),
		slices.Contains([]string{"call", "await", "attribute", "subscript", "identifier"}, n.Kind):
		for _, made := range scope.CutEach(c.code(n), c.optionsFor(n)) {
			c.add(made)
		}
	case n.Kind != "generator_expression" && n.Kind != "string":
		for _, part := range n.Parts() {
			c.observe(part, scope, asserted)
		}
	}
}

func (c *cutter) add(made *call.Call) {
	made.Around = strings.Join(slices.Concat(c.home.decorators, c.home.parameters), "\n")
	if c.home.class != nil {
		made.Around += c.home.class.name
	}
	c.calls, c.homes[made] = append(c.calls, made), c.home
}
