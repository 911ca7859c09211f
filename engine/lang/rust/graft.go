package rust

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"

	"certus/engine/lang"
	"certus/engine/lang/syntax"
)

var testMarker = regexp.MustCompile(`#\[(\w+::)*(\w*test|quickcheck|parameterized)|cfg\([^\]]*\b(doc)?test\b`)

// MayHoldTests implements lang.Mingler.
func (Language) MayHoldTests(text []byte) bool { return testMarker.Match(text) }

// separable returns nil if a syntax error may hide where tests begin or end.
func separable(ctx context.Context, text []byte) *syntax.Node {
	var hides func(list *syntax.Node) bool
	hides = func(list *syntax.Node) bool {
		return slices.ContainsFunc(itemsOf(list), func(it item) bool {
			switch {
			case !it.Broken:
				return false
			case it.isForTests():
				return !endsWithItsBraces(it.Node)
			case it.body() != nil:
				return !endsWithItsBraces(it.Node) || hides(it.body())
			}
			return testMarker.MatchString(it.Text)
		})
	}
	if root := parse(ctx, text); root != nil && !hides(root) {
		return root
	}
	return nil
}

// endsWithItsBraces reports whether the first brace of an item is closed by its last token, and so takes in no other.
func endsWithItsBraces(n *syntax.Node) bool {
	depth := 0
	for _, t := range tokensOf(n) {
		switch t.Text {
		case "{":
			depth++
		case "}":
			if depth--; depth == 0 {
				return t.End() == n.End()
			}
		}
	}
	return false
}

// blank overwrites all but the line ends.
func blank(text []byte) []byte {
	for i, b := range text {
		if b != '\n' {
			text[i] = ' '
		}
	}
	return text
}

// Split implements lang.Mingler. The tests keep the heads and braces of what they lie in.
func (Language) Split(ctx context.Context, text []byte) (source, tests []byte) {
	if !testMarker.Match(text) {
		return text, nil
	}
	source, tests = bytes.Clone(text), blank(bytes.Clone(text))
	keep := func(from, to int) { copy(tests[from:to], text[from:to]) }
	var split func(list *syntax.Node) bool
	split = func(list *syntax.Node) (found bool) {
		for _, it := range itemsOf(list) {
			if it.isForTests() {
				found = true
				keep(it.from, it.to)
				blank(source[it.from:it.to])
			} else if split(it.body()) {
				found = true
				keep(append(it.attributes, it.Node)[0].Start, it.body().Start+1)
				keep(it.End()-1, it.End())
			}
		}
		return found
	}
	if !split(separable(ctx, text)) {
		return text, nil
	}
	return source, tests
}

// grafter puts one version's tests into another.
type grafter struct {
	own, other []byte
	// taken holds the names in own's source, and wanted those in the other's tests.
	taken, wanted map[string]bool
	edits         []lang.Edit
}

var word = regexp.MustCompile(`\w+`)

func wordsOf(text []byte) map[string]bool {
	words := map[string]bool{}
	for _, w := range word.FindAll(text, -1) {
		words[string(w)] = true
	}
	return words
}

// inseparable keeps a file's own tests from being taken for the other side's.
const inseparable = "\n#[cfg(test)] compile_error!(\"Certus cannot tell the tests of this file from its source\");\n"

// Graft implements lang.Mingler.
func (l Language) Graft(ctx context.Context, own, other []byte) []byte {
	if bytes.Equal(own, other) {
		return own
	}
	ours, theirs := separable(ctx, own), separable(ctx, other)
	if ours == nil || theirs == nil {
		return slices.Concat(own, []byte(inseparable))
	}
	source, _ := l.Split(ctx, own)
	_, tests := l.Split(ctx, other)
	g := grafter{own: own, other: other, taken: map[string]bool{}, wanted: wordsOf(tests)}
	for _, t := range tokensOf(parse(ctx, source)) {
		g.taken[t.Text] = true
	}
	g.insert(len(own), g.graft(ours, theirs))
	return lang.Apply(own, g.edits)
}

func (g *grafter) insert(at int, text string) {
	if text != "" {
		g.edits = append(g.edits, lang.Edit{Start: at, End: at, Text: "\n" + text})
	}
}

// key is equal for two versions of an item.
func (it item) key() string {
	if it.Kind == "impl_item" {
		return spell(it.head()...)
	}
	return it.Kind + " " + cmp.Or(it.name(), spell(it.Node))
}

// graft puts each test before the source that it came before, since a macro is
// known only after its definition. It returns those that belong at the end. Either list may be nil.
func (g *grafter) graft(ours, theirs *syntax.Node) (rest string) {
	unmatched, unconditional := map[string][]item{}, map[string]bool{}
	for _, it := range itemsOf(ours) {
		if it.isForTests() {
			g.edits = append(g.edits, lang.Edit{Start: it.from, End: it.to, Text: string(blank(bytes.Clone(g.own[it.from:it.to])))})
		} else if it.Named && it.Kind != "inner_attribute_item" {
			key := it.key()
			unmatched[key], unconditional[key] = append(unmatched[key], it), unconditional[key] || conditions(it.attributes) == ""
		}
	}
	imports, hasTests := "", false
	for _, it := range itemsOf(theirs) {
		switch key := it.key(); {
		case it.isForTests():
			// What is for tests on one side may be source on the other.
			if hasTests = true; !unconditional[key] || it.body() != nil {
				rest += string(g.other[it.from:it.to]) + "\n"
			}
		case len(unmatched[key]) > 0:
			twin := unmatched[key][0]
			g.insert(twin.from, rest)
			if rest, unmatched[key] = "", unmatched[key][1:]; twin.body() != nil {
				g.insert(twin.End()-1, g.graft(twin.body(), it.body()))
			}
		case it.Kind == "use_declaration" && len(it.attributes) == 0:
			imports += g.lend(it)
		case it.body() != nil:
			if tests := g.graft(nil, it.body()); tests != "" {
				rest += fmt.Sprintf("#[cfg(test)] %s%s {\n%s}\n", conditions(it.attributes), spell(it.head()...), tests)
			}
		}
	}
	for _, items := range unmatched {
		for _, it := range items {
			g.graft(it.body(), nil)
		}
	}
	if hasTests {
		rest += imports
	}
	return rest
}

// lend returns the imports that the other's tests may get from its source by
// `use super::*`. A trait is needed without being named.
func (g *grafter) lend(use item) (lent string) {
	for _, i := range importsOf(use.In("argument")) {
		isStandard := i.path[0] == "std" || i.path[0] == "core"
		isNeeded := g.wanted[i.name] && (isStandard || isCapital(i.name)) || isStandard && isCapital(i.name)
		if isNeeded && !g.taken[i.name] {
			lent += "#[cfg(test)] #[allow(unused_imports)] " + i.String() + "\n"
		}
	}
	return lent
}
