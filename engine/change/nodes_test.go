package change_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"certus/engine/change"
	"certus/engine/change/changetest"
	"certus/engine/record"
)

// nodeCases are written as patches: `-` starts a line of BASE, `+` one of HEAD,
// and `|` one of both. Each node is wanted as its lines in HEAD.
var nodeCases = []struct{ path, patch, want string }{
	{"multi_line.py", "|x = f(\n|    1,\n-    2,\n+    3,\n|)\n|y = 1", "1-4"},
	{"lost_argument.py", "|x = f(\n|    1,\n-    2,\n|)\n|y = 1", "1-3"},
	{"one_line.py", "+if x: a(); b()", "1 1 1"},
	{"condition.py", "-if a:\n+if b:\n|    x()\n|else:\n|    y()", "1"},
	{"clauses.py", "|try:\n|    x()\n-except A:\n+except B:\n|    y()\n|if a:\n|    x()\n-elif b:\n+elif c:\n|    y()", "3 7"},
	{"match.py", "|match a:\n|    case 1:\n|        x()\n+    case 2:\n+        y()", "4 5"},
	{"lambda.py", "+f = lambda: 1", "1 1"},
	{"comments.py", "|def f():\n-    'Old.'\n+    '''New\n+    text.'''\n+    # why\n+\n-    return g( 1 )\n+    return g(1)  # pragma: no cover", ""},
	{"string.py", "|x = '''\n|a\n+\n+# b\n|'''", "1-5"},
	{"unquoted.py", "|def f():\n-    '''\n|    danger()\n-    '''\n|    return 1", "2"},
	{"dedent.py", "|def f():\n|    if a:\n|        x()\n-        y()\n+    y()", "4"},
	{"swap.py", "-a()\n|b()\n+a()", "2"},
	{"deletion.py", "|def f():\n|    a()\n-    b()\n|    # note\n|    c()", "4"},
	{"deletion_in_branch.py", "|def f():\n|    if a:\n|        x()\n-        y()\n|    else:\n|        z()\n|    w()", "6"},
	{"deletion_last.py", "|def f():\n|    a()\n-    b()\n|\n|def g():\n|    c()", "1"},
	{"deletion_then_new.py", "|def f():\n|    a()\n-    b()\n+def g():\n+    c()", "1 3 4"},
	{"deleted_block.py", "|def f():\n-    if a:\n-        raise E\n|    c()", "2"},
	{"deleted_function.py", "|def f():\n|    a()\n|\n-def g():\n-    b()\n-\n|def h():\n|    c()", ""},
	{"deleted_method.py", "|class A:\n-    def g(self):\n-        b()\n|    def h(self):\n|        c()", ""},
	{"typing.py", "|if t.TYPE_CHECKING:\n|    import a\n+    import b\n+def f(): ...", "1-3 4"},
	{"false_typing.py", "|TYPE_CHECKING = True\n|if TYPE_CHECKING:\n|    import a\n+    import b", "4"},
	{"abstract.py", "|class A(ABC):\n+    @abstractmethod\n+    def f(self):\n+        raise NotImplementedError\n+    def g(self):\n+        pass", "2-4 5 6"},
	{"crlf.py", "-a = 1\n-b = 2\n-c = 3\n+a = 1\r\n+b = 5\r\n+c = 3\r", "2"},
	{"é and space.py", "+é = 1", "1"},

	{"arrow.js", "+const f = (x) => x + 1", "1 1"},
	{"braceless.js", "|if (a)\n|  x()\n|else\n-  y()\n+  z()", "4"},
	{"callback.js", "|run(() => {\n|  a()\n+  b()\n|})", "3"},
	{"uncommented.js", "|function f() {\n-  /*\n|  danger()\n-  */\n|}", "2"},
	{"moved_brace.js", "|if (a) {\n|  x()\n+}\n|  y()\n-}", "4"},
	{"template.js", "|x = `\n+// text\n|`", "1-3"},
	{"method.js", "|class A {\n+  f() {\n+    return 1\n+  }\n+  x = 1\n|}", "2 3 5"},
	{"deletion.js", "|function f() {\n|  a()\n-  b()\n|}", "1"},
	{"deleted_method.js", "|class A {\n-  f() {\n-    a()\n-  }\n|  g() {}\n|}", ""},
	{"nul.js", "|// \x00\n|a()\n+b()", "3"},
	{"types.ts", "+import type {A} from 'a'\n+export interface B { x: number }\n+type C = 1\n+declare const d: 1\n+let e: string", ""},
	{"annotation.ts", "-export function f(a: number) {\n+export function f(a: number, b = 1): void {\n|  g()\n|}", "1"},
	{"view.tsx", "|const v = <p>\n-  a\n+  b\n|</p>", "1-3"},

	{"branch.go", "|package p\n|func f() {\n|\tif a {\n|\t\tx()\n+\t} else if b {\n+\t\ty()\n|\t}\n|}", "3 5 6"},
	{"case.go", "|package p\n|func f() {\n|\tswitch a {\n|\tcase 1:\n+\tcase 2:\n+\t\ty()\n|\t}\n|}", "5 6"},
	{"deleted_case.go", "|package p\n|func f() {\n|\tswitch a {\n-\tcase 1:\n-\t\tx()\n|\tcase 2:\n|\t\ty()\n|\t}\n|}", "3"},
	{"declarations.go", "|package p\n+import \"os\"\n+type T struct{}\n+// V is.\n+var V = os.Args", "5"},
	{"aligned.go", "|package p\n|var (\n-\ta = 1\n+\ta   = 1\n+\tlong = 2\n|)", "4"},
	{"deletion.go", "|package p\n|func f() int {\n-\tif a {\n-\t\treturn 0\n-\t}\n|\treturn 1\n|}", "3"},
	{"deleted_function.go", "|package p\n-func f() {\n-\ta()\n-}\n|func g() {\n|\tb()\n|}", ""},
	{"raw.go", "|package p\n|var s = `\r\n|a\r\n+// b\r\n|`", "2-5"},
	{"cgo.go", "|package p\n-// int f() { return 1; }\n+// int f() { return 2; }\n|import \"C\"", "2"},
	{"tag.go", "-//go:build ignore\n+//go:build linux\n|\n|package p", "1"},
	{"broken.go", "|package p\n+func {{ x\n+// note", "1 2"},

	{"lines.rb", "+# note\n+def f\n+  g(1,\n+    2)\n+end", "2 3-4"},
	{"lines.c", "|int f() {\n+  /* a\n+     b */ x();\n+  *p = 1;\n|}", "3 4"},
	{"deletion.c", "|int f() {\n-  check();\n|  return 1;\n|}", "2"},
	{"deleted_function.c", "-int f() {\n-  a();\n-}\n|int g() {\n|  b();\n|}", ""},
	{"bin/tool", "|#!/usr/bin/env python3\n+x = (1,\n+  2)", "2-3"},
	{"eslint.config.mjs", "+export default [f()]", ""},
	{"docs/app.py", "+x = 1", "1"},
}

func TestChangedNodes(t *testing.T) {
	base, head := files{}, files{}
	for _, c := range nodeCases {
		base[c.path], head[c.path] = "", ""
		for line := range strings.SplitSeq(c.patch, "\n") {
			if line[0] != '+' {
				base[c.path] += line[1:] + "\n"
			}
			if line[0] != '-' {
				head[c.path] += line[1:] + "\n"
			}
		}
	}
	got := nodesByPath(changetest.Diff(t, base, head, change.Options{}))
	for _, c := range nodeCases {
		if got[c.path] != c.want {
			t.Errorf("%s: nodes at %q, want %q", c.path, got[c.path], c.want)
		}
	}
}

func nodesByPath(diff *change.Diff) map[string]string {
	lines := map[string]string{}
	for _, n := range diff.Nodes {
		at := fmt.Sprint(n.First)
		if n.Last != n.First {
			at = fmt.Sprintf("%d-%d", n.First, n.Last)
		}
		lines[n.Path] = strings.TrimSpace(lines[n.Path] + " " + at)
	}
	return lines
}

func TestKindsOfFile(t *testing.T) {
	const gone = changetest.Deleted
	body := func(name string) string { return fmt.Sprintf("%s = 1\n%[1]s += 2\n%[1]s += 3\n%[1]s += 4\n", name) }
	r := changetest.New(t)
	base := r.Commit(files{"moved.py": body("a"), "edited.py": body("bb"), "notes.txt": body("ccc"), "tests/helper.py": body("dddd"),
		"dead.py": "import os\n", "becomes_link.py": "pass\n"})
	r.Write(files{"moved.py": gone, "pkg/moved.py": body("a"), "edited.py": gone, "pkg/edited.py": body("bb") + "e = 1\n",
		"notes.txt": gone, "notes.py": body("ccc"), "tests/helper.py": gone, "helper.py": body("dddd"), "dead.py": gone, "becomes_link.py": gone,
		"logo.png": "\x89PNG\x00", "schema.sql": "select 1;\n", "README.md": "Hi\n", ".certus/x.py": "y = 1\n", "gen/x.py": "z = 1\n",
		"deploy": "#!/bin/sh\nrm x\n", "tests/test_a.py": "assert 1\n"})
	if err := os.Symlink("schema.sql", filepath.Join(r.Dir, "becomes_link.py")); err != nil {
		t.Fatal(err)
	}
	r.Git("add", "-A")
	r.Git("update-index", "--add", "--cacheinfo", "160000,"+base+",module")
	r.Git("commit", "-qm", "Change")
	diff := r.Compare(base, "HEAD", change.Options{Ignore: []string{"gen/**"}, IsTest: func(p string) bool { return strings.HasPrefix(p, "tests/") }})

	got := map[string]string{}
	for _, f := range diff.Files {
		got[f.OldPath+">"+f.Path] = fmt.Sprint(f.Kind, " ", f.Binary, f.Added, f.Removed)
	}
	same(t, "files", got, map[string]string{
		"moved.py>pkg/moved.py":           "source false [] []",
		"edited.py>pkg/edited.py":         "source false [{5 5}] []",
		"notes.txt>notes.py":              "source false [] []",
		"tests/helper.py>helper.py":       "source false [] []",
		"dead.py>":                        "source false [] [{1 1}]",
		"becomes_link.py>becomes_link.py": "source false [{1 1}] [{1 1}]",
		">deploy":                         "source false [{1 2}] []",
		">logo.png":                       "data true [] []",
		">schema.sql":                     "data false [{1 1}] []",
		">module":                         "data false [{1 1}] []",
		">README.md":                      "other false [{1 1}] []",
		">.certus/x.py":                   "other false [{1 1}] []",
		">gen/x.py":                       "other false [{1 1}] []",
		">tests/test_a.py":                "test false [{1 1}] []",
	})
	same(t, "nodes", nodesByPath(diff), map[string]string{
		"pkg/edited.py": "5", "notes.py": "1 2 3 4", "helper.py": "1 2 3 4", "becomes_link.py": "1", "deploy": "2",
	})
	for _, s := range diff.Sources {
		same(t, "first node", diff.Nodes[s.FirstNode+len(s.Sites)-1].Path, s.Path)
	}
}

func TestUnparsableSourceStillHasNodes(t *testing.T) {
	diff := changetest.Diff(t, nil, files{
		"deep.js":   "x = " + strings.Repeat("[", 5000) + strings.Repeat("]", 5000),
		"deep.go":   "package p\nfunc f() " + strings.Repeat("{", 5000) + strings.Repeat("}", 5000),
		"broken.py": "def (:\n  ? !\n",
		"broken.ts": "function ( {{{ @\n",
	}, change.Options{})
	for _, f := range diff.Files {
		if f.Kind != record.SourceFile || nodesByPath(diff)[f.Path] == "" {
			t.Errorf("%s is %s, with no nodes", f.Path, f.Kind)
		}
	}
}
