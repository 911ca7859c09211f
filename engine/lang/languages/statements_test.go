package languages

import (
	"strings"
	"testing"

	"certus/engine/lang/outline"
	"certus/engine/record"
)

// FuzzChangedNodes rewrites one text into another, in each language. Every node
// must lie in HEAD's file, and a text rewritten as itself must have none.
func FuzzChangedNodes(f *testing.F) {
	f.Add("def f(x):\n  if x:\n    return 1\n  y = lambda: 2\n", "@d\ndef f(x):\n  try: y = (1,\n 2)\n  except E: pass\n")
	f.Add("function f(x) {\n  if (x) return 1\n  g()\n}\n", "class A { b = () => `${c}`\n f(x) { switch (x) { case 1: g() } } }\n")
	f.Add("package a\nfunc f(x int) {\n\tif x > 0 {\n\t\tg()\n\t}\n}\n", "package a\nvar v = g()\nfunc f(x int) {\n\tif x > 0 {\n\t} else if g() {\n\t}\n}\n")
	f.Add("int f() {\n  /* a */ g();\n  h();\n}\n", "int f() {\r\n  /*\r\n  h();\r\n}")
	whole := func(text string) []record.Lines {
		if text == "" {
			return nil
		}
		return []record.Lines{{First: 1, Last: strings.Count(strings.TrimSuffix(text, "\n"), "\n") + 1}}
	}
	f.Fuzz(func(t *testing.T, before, after string) {
		for _, name := range []string{"a.py", "a.js", "a.tsx", "a.go", "a.c"} {
			rewrite := func(from, to string) ([]record.Node, []outline.Site) {
				of := func(text string) *outline.Outline { return Statements(t.Context(), Of(name), name, []byte(text)) }
				return outline.Changed(of(from), of(to), record.ChangedFile{Removed: whole(from), Added: whole(to)})
			}
			nodes, sites := rewrite(before, after)
			for i, n := range nodes {
				if s := sites[i]; n.First < 1 || n.Last < n.First || n.Last > strings.Count(after, "\n")+1 || s.Start < 0 || max(s.Start, s.End) > len(after) {
					t.Errorf("%s: the node %+v at %+v is outside the file", name, n, s)
				}
			}
			if nodes, _ := rewrite(after, after); len(nodes) > 0 {
				t.Errorf("%s: an unchanged text has the nodes %+v", name, nodes)
			}
		}
	})
}
