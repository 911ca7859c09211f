package search_test

import (
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"testing"

	"certus/engine/lang"
	"certus/engine/lang/call"
	"certus/engine/lang/languages"
	"certus/engine/lang/probe"
)

// texts is a probe.Tree in memory.
type texts map[string]string

func (t texts) Paths() []string           { return slices.Sorted(maps.Keys(t)) }
func (t texts) Has(name string) bool      { _, has := t[name]; return has }
func (t texts) Object(name string) string { return t[name] }

func (t texts) Read(name string) ([]byte, error) {
	if !t.Has(name) {
		return nil, fs.ErrNotExist
	}
	return []byte(t[name]), nil
}

// damaged returns a text less each of its tokens in turn, and cut short at each.
func damaged(text string) (forms []string) {
	for _, at := range regexp.MustCompile(`\w+|\S`).FindAllStringIndex(text, -1) {
		forms = append(forms, text[:at[0]]+text[at[1]:], text[:at[0]])
	}
	return forms
}

func TestOddFilesAreExtendedWithoutAPanic(t *testing.T) {
	for _, c := range []struct{ source, sourceText, test, testText string }{
		{
			"m.py", "@d\nclass L[T](B):\n    x: int\n    def a(self, /, n: int, *, k, **o): ...\n    @p.property\n    def b(s): pass\ndef f(*a, (b, c)): return L(1)\n",
			"test_m.py", "\ufeffa = b = L()\r\nc: L\nclass T:\n    d: L = m.L(); e = 1\ndef test():\n    if (g := L()): h, i = L(), (\n1)\n    j = yield\n    k = L()  # é",
		},
		{
			"m.ts", "export default class {}\nexport class L<T> { a(n: number, ...r) {} ['b']() {} 'c'() {} }\nexport const { x } = y, f = n => 1\nexport * from 'a'\nmodule.exports = g\n",
			"m.test.ts", "for (let a = new L(); ; ) {}\nexport const b = new L, c = 1\nlet d\nvar { e } = new L()\nit('é', () => { if (x) var f = new L<A>() })",
		},
		{
			"m.go", "package m\ntype L struct{}\nfunc (l *L) A(n ...int) {}\nfunc () B() {}\nfunc C[T any](L)\n",
			"m_test.go", "package m\n//line x.go:9\nfunc TestA(t *T) {\n_, a := 1, &L{}\nb, c := []*L{}, x.Y()\nd := nil\nz: e := L{}\nf.g := h\n}",
		},
	} {
		t.Run(c.source, func(t *testing.T) {
			t.Parallel()
			caller := languages.Of(c.source).(lang.Caller)
			extend := func(source, test string) bool {
				tree := texts{"go.mod": "module m\n", c.source: source, c.test: test}
				in := call.Setting{Base: tree, Head: tree, Sources: []probe.Source{{Path: c.source, Text: []byte(source)}}}
				functions := caller.Functions(t.Context(), in.Sources[0])
				extended := caller.Extend(t.Context(), in, c.source, c.test, functions)
				name, started := caller.Start(in, call.Start{Source: c.source, Path: c.test, Text: extended, Names: []string{"f"}, Calls: []string{"f(1)"}})
				tree[c.test], tree[name] = string(extended), string(started)
				caller.Scripts(t.Context(), in, map[string][]byte{name: started})
				return len(extended) > len(test)
			}
			if !extend(c.sourceText, c.testText) {
				t.Error("the whole file gained no call")
			}
			for _, source := range damaged(c.sourceText) {
				extend(source, c.testText)
			}
			for _, test := range damaged(c.testText) {
				extend(c.sourceText, test)
			}
		})
	}
}
