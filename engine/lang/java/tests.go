package java

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"

	"certus/engine/lang/syntax"
	"certus/engine/lang/testfile"
)

var (
	// marksTest takes in a project's own annotations, which are mostly named after the one that they wrap.
	marksTest  = regexp.MustCompile(`(Test|TestFactory|TestTemplate)$|^(Theory|Property|Example)$`)
	marksHook  = regexp.MustCompile(`^(Before|After)`)
	overrides  = regexp.MustCompile(`^Override$`)
	marksGroup = regexp.MustCompile(`^(Nested|Suite)$`)
	// marksClass is how TestNG makes a test of each public method.
	marksClass    = regexp.MustCompile(`^Test$`)
	marksRows     = regexp.MustCompile(`^(Parameters|DataPoints?)$`)
	marksProvider = regexp.MustCompile(`^DataProvider$`)
	anyAnnotation = regexp.MustCompile(``)
	namedAsTest   = regexp.MustCompile(`(Tests?|TestCase)$`)
)

// Tests implements lang.Language. An abstract class has none: they run in the classes
// that extend it. A class may inherit tests, so no outline is complete.
func (Language) Tests(ctx context.Context, f *testfile.File, text []byte) bool {
	root := parse(ctx, text)
	for _, n := range root.Parts() {
		if n.Kind != "package_declaration" {
			addMember(f, n, nil)
		}
	}
	return root != nil
}

func addMember(f *testfile.File, n *syntax.Node, scope []string) {
	if holdsTests(n) {
		addClass(f, n, append(slices.Clip(scope), nameOf(n)))
		return
	}
	kind := testfile.Definition
	if len(scope) > 0 && setsUp(n) {
		kind = testfile.Setup
	}
	p := f.Add(kind, scope, int(n.Line))
	p.Names = declaredNames(n)
	p.Take(n)
	if kind == testfile.Definition && isField(n) {
		if p.Rows = rowsIn(n); len(p.Rows) > 0 {
			p.Kind = testfile.Table
		}
	}
}

// setsUp reports whether a member may act on tests that do not name it.
func setsUp(n *syntax.Node) bool {
	return isKind(n, "constructor_declaration", "block", "static_initializer") || annotation(n, marksHook) != nil || annotation(n, overrides) != nil ||
		isField(n) && annotation(n, anyAnnotation) != nil || nameOf(n) == "setUp" || nameOf(n) == "tearDown"
}

func holdsTests(n *syntax.Node) bool {
	if !isKind(n, "class_declaration", "record_declaration") {
		return false
	}
	members := membersOf(n)
	if hasModifier(n, "abstract") {
		return slices.ContainsFunc(members, func(m *syntax.Node) bool { return hasModifier(m, "static") && holdsTests(m) })
	}
	supertypes := n.In("superclass").Source() + n.In("interfaces").Source()
	inherits := supertypes != "" && (namedAsTest.MatchString(nameOf(n)) || strings.Contains(supertypes, "Test"))
	return inherits || annotation(n, marksGroup) != nil || slices.ContainsFunc(members, func(m *syntax.Node) bool { return isTest(m, n) || holdsTests(m) })
}

func isTest(m, class *syntax.Node) bool {
	if m.Kind != "method_declaration" || annotation(m, marksHook) != nil {
		return false
	}
	isPlain := hasModifier(m, "public") && !hasModifier(m, "static") && isKind(m.In("type"), "void_type")
	isJUnit3 := strings.HasPrefix(nameOf(m), "test") && class.In("superclass") != nil
	return annotation(m, marksTest) != nil || isPlain && (isJUnit3 || annotation(class, marksClass) != nil)
}

func addClass(f *testfile.File, class *syntax.Node, scope []string) {
	head := f.Add(testfile.Setup, scope, int(class.Line))
	takeAllBut(head, class, "name", "body")
	members := membersOf(class)
	providers := providersIn(members)
	for _, m := range members {
		if !isTest(m, class) {
			addMember(f, m, scope)
			continue
		}
		p := f.Add(testfile.Test, scope, int(m.In("name").Line))
		p.Title, p.Rows = nameOf(m), rowsIn(m)
		takeAllBut(p, m, "name")
		// A test's cases are part of it, wherever they are listed.
		for _, name := range providersOf(m) {
			for _, provider := range providers[name] {
				p.Absorb(provider())
			}
		}
	}
}

func takeAllBut(p *testfile.Piece, n *syntax.Node, fields ...string) {
	for _, part := range n.Code() {
		if !slices.Contains(fields, part.Field) {
			p.Take(part)
		}
	}
}

// everyTest stands for the name of a provider whose rows all of a class's tests get.
const everyTest = ""

// providersIn returns the members that may list a test's cases, by the names that tests may give them.
func providersIn(members []*syntax.Node) map[string][]func() *testfile.Piece {
	providers := map[string][]func() *testfile.Piece{}
	for _, m := range members {
		if isType(m) || annotation(m, marksTest) != nil {
			continue
		}
		names := append(declaredNames(m), stringsIn(annotation(m, marksProvider))...)
		if annotation(m, marksRows) != nil {
			names = []string{everyTest}
		}
		piece := sync.OnceValue(func() *testfile.Piece {
			p := testfile.Loose()
			takeAllBut(p, m, "name")
			p.Rows = rowsIn(m)
			return p
		})
		for _, name := range slices.Compact(names) {
			providers[name] = append(providers[name], piece)
		}
	}
	return providers
}

func providersOf(test *syntax.Node) []string {
	names := []string{everyTest}
	for _, a := range test.Child("modifiers").Parts() {
		switch simpleName(nameOf(a)) {
		case "MethodSource", "FieldSource", "Test":
			given := stringsIn(a)
			if len(given) == 0 && simpleName(nameOf(a)) != "Test" {
				given = []string{nameOf(test)}
			}
			names = append(names, given...)
		}
	}
	return names
}

func stringsIn(n *syntax.Node) (values []string) {
	walk(n, func(part *syntax.Node) {
		if part.Kind == "string_fragment" {
			values = append(values, part.Text)
		}
	})
	return values
}
