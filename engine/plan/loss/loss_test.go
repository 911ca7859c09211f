package loss_test

import (
	"fmt"
	"strings"
	"testing"

	"certus/config"
	"certus/engine/change"
	"certus/engine/change/changetest"
	"certus/engine/plan/loss"
	"certus/engine/plan/suite"
	"certus/engine/record"
)

type files = changetest.Files

// edit replaces text in a file, and says how the loss that comes of it reads, or "" for none.
type edit struct{ name, from, to, want string }

func find(t *testing.T, base, head files) record.Unclaimed {
	t.Helper()
	repo := changetest.New(t)
	before, after := repo.Commit(base), repo.Commit(head)
	opened := repo.Open()
	trees := make([]*change.Tree, 2)
	for i, commit := range []string{before, after} {
		var err error
		if trees[i], err = opened.Tree(t.Context(), commit); err != nil {
			t.Fatal(err)
		}
	}
	isTest := func(name string) bool { return suite.LooksLikeTest(name) || strings.HasPrefix(name, "tests/") }
	diff, err := change.Compare(t.Context(), trees[0], trees[1], change.Options{IsTest: isTest, Suites: []config.Suite{{Runner: config.Maven}}})
	if err != nil {
		t.Fatal(err)
	}
	return loss.Find(t.Context(), diff, isTest, func(name string) bool { return !isTest(name) })
}

func check(t *testing.T, name, text string, edits []edit) {
	t.Helper()
	for _, e := range edits {
		if !strings.Contains(text, e.from) {
			t.Fatalf("%s: there is no %q", e.name, e.from)
		}
		var got []string
		for _, l := range find(t, files{name: text, "signals.py": ""}, files{name: strings.Replace(text, e.from, e.to, 1)}).Losses {
			got = append(got, fmt.Sprintf("%d: %s", l.Line, l.What))
		}
		if all := strings.Join(got, "\n"); (e.want == "") != (all == "") || !strings.Contains(all, e.want) {
			t.Errorf("%s: got %q, want %q", e.name, all, e.want)
		}
	}
}

func TestPythonTests(t *testing.T) {
	t.Parallel()
	const old = "def test_cap():\n    days = 100\n    assert fee(days) == 50\n    assert fee(1) > 0\n"
	check(t, "test_loans.py", `import pytest
from loans import fee

CASES = [(1, 2)]

def near(a, b):
    assert abs(a - b) < 0.01

`+old+`
@pytest.mark.parametrize("days, want", [(2, 4)])
def test_rows(days, want):
    near(fee(days), want)

class TestLoop:
    def test_cases(self):
        for days, want in CASES:
            assert fee(days) == want
`, []edit{
		{"new test", old, old + "\ndef test_zero():\n    assert fee(0) == 0\n", ""},
		{"renamed", "test_cap", "test_ceiling", ""},
		{"restyled", `("days, want", [(2, 4)])`, "(\n    'days, want',\n    [(2, 4),],\n)", ""},
		{"further steps", "fee(1) > 0\n", "fee(1) > 0\n    days = 3\n    reset()\n", ""},
		{"check between", "    assert fee(1)", "    two = fee(2)\n    assert two == 4\n    assert fee(1)", ""},
		{"new row", "[(2, 4)]", "[(2, 4), (3, 6)]", ""},
		{"new case", "[(1, 2)]", "[(0, 0), (1, 2)]", ""},
		{"new import", "import fee", "import due, fee", ""},
		{"pinned", "fee(1) > 0", "fee(1) == 2", ""},
		{"loosened", "== 50", "<= 50", "11: removes or rewrites `assert fee(days) == 50` in the test test_cap"},
		{"or true", "== 50", "== 50 or True", "test_cap"},
		{"pinned to itself", "fee(1) > 0", "fee(1) == fee(1)", "test_cap"},
		{"other input", "days = 100", "days = 25", "`days = 100`"},
		{"early return", "    assert fee(1)", "    return\n    assert fee(1)", "12: adds `return`"},
		{"reassigned", "    assert fee(days)", "    days = 25\n    assert fee(days)", "adds `days = 25`"},
		{"swallowed", "    assert fee(days) == 50", "    try:\n        assert fee(days) == 50\n    except AssertionError:\n        pass", "test_cap"},
		{"marked", "def test_cap", "@pytest.mark.xfail\ndef test_cap", "test_cap"},
		{"deleted", old, "", "removes or rewrites the test test_cap"},
		{"shadowed", "class TestLoop", "def test_cap():\n    pass\n\nclass TestLoop", "may override"},
		{"helper", "0.01", "100", "in the tests' support"},
		{"row swapped", "[(1, 2)]", "[(0, 0)]", "CASES"},
		{"loop left", "            assert fee(days) == want\n", "            assert fee(days) == want\n            break\n", "adds `break`"},
		{"fake", "from loans", "from fakes", "from another place"},
		{"import replaced", "CASES = ", "def fee(days):\n    return 50\nCASES = ", "may override"},
		{"fixture for all", "CASES = ", "@pytest.fixture(autouse=True)\ndef fake():\n    pass\nCASES = ", "may override"},
	})
}

func TestJavaScriptTests(t *testing.T) {
	t.Parallel()
	check(t, "loans.test.js", `const { fee } = require('./loans');
describe('fee', () => {
  it('is capped', () => {
    assert.equal(fee(100), 50);
    assert.ok(fee(1) > 0);
  });
  it('follows the table', () => {
    for (const [days, want] of [[1, 2]]) {
      expect(fee(days)).toBe(want);
    }
  });
});
`, []edit{
		{"new test", "  it('follows", "  it('is free', () => { assert.equal(fee(0), 0); });\n  it('follows", ""},
		{"renamed", "'is capped'", `"stops at 50"`, ""},
		{"new row", "[[1, 2]]", "[[1, 2], [2, 4]]", ""},
		{"new import", "{ fee }", "{ fee, due }", ""},
		{"pinned", "assert.ok(fee(1) > 0)", "assert.equal(fee(1), 2)", ""},
		{"loosened", "assert.equal(fee(100), 50)", "assert.ok(fee(100))", "4: removes or rewrites `assert.equal(fee(100), 50);` in the test is capped"},
		{"matcher", "toBe(want)", "toBeDefined()", "follows the table"},
		{"skipped", "it('is capped'", "it.skip('is capped'", "is capped"},
		{"mocked", "describe(", "jest.mock('./loans');\ndescribe(", "may override"},
	})
}

func TestGoTests(t *testing.T) {
	t.Parallel()
	check(t, "loans_test.go", `package loans

func TestFee(t *testing.T) {
	cases := []struct{ days, want int }{
		{1, 2},
	}
	for _, c := range cases {
		if got := Fee(c.days); got != c.want {
			t.Errorf("got %d", got)
		}
	}
	if got := Fee(100); got <= 0 {
		t.Fatal(got)
	}
}
`, []edit{
		{"new row", "{1, 2},", "{1, 2},\n\t\t{2, 4},", ""},
		{"reworded", `t.Errorf("got %d", got)`, `t.Fatalf("Fee is %d", got)`, ""},
		{"parallel", "\tcases :=", "\tt.Parallel()\n\tcases :=", ""},
		{"check between", "\tfor _", "\tif got := Fee(0); got != 0 {\n\t\tt.Error(got)\n\t}\n\tfor _", ""},
		{"pinned", "got <= 0", "got != 50", ""},
		{"loosened", "got != c.want", "got > c.want", "8: removes or rewrites"},
		{"only logged", "t.Errorf", "t.Logf", "9: removes or rewrites"},
		{"row dropped", "\t\t{1, 2},\n", "", "TestFee"},
		{"skipped", "\tfor _", "\tif testing.Short() {\n\t\tt.Skip()\n\t}\n\tfor _", "adds `if testing.Short() {`"},
	})
}

func TestJava(t *testing.T) {
	t.Parallel()
	check(t, "tests/FeeTest.java", `class FeeTest {
    @Test
    void late() {
        assertEquals(200, Fee.of(100));
        verify(store).save(any());
    }
    @Test(expected = Late.class)
    public void fails() { Fee.of(-1); }
    //end
}
`, []edit{
		{"added", "//end", "@Test void more() { assertTrue(Fee.of(1) > 0); }", ""},
		{"loosened", "assertEquals(200, ", "assertNotNull(", "assertEquals"},
		{"unverified", "        verify(store).save(any());\n", "", "verify"},
		{"left early", "late() {\n", "late() {\n        if (true) return;\n", "return"},
		{"any error", "Late.class", "Exception.class", "Late.class"},
	})
	check(t, "Fee.java", "class Fee {\n    private int rate = 2;\n    private void readObject() {}\n}\nclass Other {}\n", []edit{
		{"reflected", "    private void readObject() {}\n", "", "readObject"},
		{"class", "class Other {}\n", "", "Other"},
	})
}

func TestTestData(t *testing.T) {
	t.Parallel()
	check(t, "tests/cases.json", "[\n[1, 2],\n[2, 4]\n]\n", []edit{
		{"new case", "[2, 4]", "[2, 4],\n[3, 6]", ""},
		{"case dropped", "[1, 2],\n", "", "`[1, 2],`"},
	})
}

func TestATestMayMove(t *testing.T) {
	const stays, moves = "def test_a():\n    assert a() == 1\n", "def test_b():\n    assert b() == 2\n"
	if got := find(t, files{"test_a.py": stays + moves}, files{"test_a.py": stays, "test_b.py": moves}).Losses; len(got) > 0 {
		t.Errorf("got %+v", got)
	}
}

func TestDeepNestingIsComparedQuickly(t *testing.T) {
	nested := func(check string) files {
		return files{"a_test.go": "package a\nfunc TestA(t *testing.T) {\n" + strings.Repeat("if a {\n", 200) + check + strings.Repeat("\n}", 201)}
	}
	if got := find(t, nested("check(1)"), nested("check(2)")).Losses; len(got) != 1 || got[0].Line != 203 {
		t.Errorf("got %+v", got)
	}
}

func TestPythonSource(t *testing.T) {
	t.Parallel()
	check(t, "app.py", `import os
import signals
SECURE = True
app.use(auth)

def _unused():
    return 1

def double(x):
    return 2 * x

@login_required
def pay(amount, limit=10):
    log.info("paying")
    audit(amount)
    return double(amount)

def size(x):
    if x < 0:
        raise ValueError
    return abs(x)

def copy(xs):
    out = []
    for x in xs:
        out.append(x)
    return out

__all__ = ["pay", "size"]

class Form(Base):
    def clean_email(self):
        return check(self)
`, []edit{
		{"unused import", "import os\n", "", ""},
		{"dead private function", "def _unused():\n    return 1\n", "", ""},
		{"inlined", "def double(x):\n    return 2 * x\n\n@login_required\ndef pay(amount, limit=10):\n    log.info(\"paying\")\n    audit(amount)\n    return double(amount)",
			"@login_required\ndef pay(amount, limit=10):\n    log.info(\"paying\")\n    audit(amount)\n    return 2 * amount", ""},
		{"logging", "    log.info(\"paying\")\n", "", ""},
		{"annotated", "amount, limit=10)", "amount: int, limit: int = 10) -> int", ""},
		{"edited", "app.use(auth)", "app.use(auth, 1)", ""},
		{"loaded module", "import signals\n", "", "an import that may matter"},
		{"setting", "SECURE = True\n", "", "3: removes `SECURE = True`"},
		{"call", "app.use(auth)\n", "", "removes `app.use(auth)`"},
		{"still used", "def double(x):\n    return 2 * x\n", "", "removes `def double(x):`"},
		{"decorator", "@login_required\n", "", "decorators, bases or default arguments of pay"},
		{"default", "limit=10", "limit=20", "of pay"},
		{"base", "(Base)", "(Other)", "of Form"},
		{"step", "    audit(amount)\n", "", "removes `audit(amount)` and puts nothing like it in its place"},
		{"step lost in a rewrite", "    audit(amount)\n    return double(amount)", "    return double(+amount)", "removes `audit(amount)`"},
		{"check lost in a rewrite", "    if x < 0:\n        raise ValueError\n    return abs(x)", "    return x", "removes `raise ValueError`"},
		{"step extracted", "    audit(amount)\n    return double(amount)\n", "    return _pay(amount)\n\ndef _pay(n):\n    audit(n)\n    return double(n)\n", ""},
		{"loop rewritten", "    out = []\n    for x in xs:\n        out.append(x)\n    return out", "    return list(xs)", ""},
		{"export", `"pay", `, "", "exports"},
		{"hook renamed", "clean_email", "clean_mail", "removes `def clean_email(self):`"},
	})
}

func TestOtherSource(t *testing.T) {
	t.Parallel()
	check(t, "app.js", "import './polyfill.js';\napp.use(auth);\napp.use(json);\napp.get('/', (req) => {\n  audit(req);\n  return 1;\n});\nfunction dead() {}\nexport function offered() {}\n", []edit{
		{"dead function", "function dead() {}\n", "", ""},
		{"export", "export function offered() {}\n", "", "offered"},
		{"made private", "export function offered", "function offered", "offered out of the module's exports"},
		{"exported otherwise", "export function offered() {}", "function offered() {}\nexport { offered }", ""},
		{"middleware", "app.use(auth);\n", "", "removes `app.use(auth);`"},
		{"loaded file", "import './polyfill.js';\n", "", "an import that may matter"},
		{"step", "  audit(req);\n", "", "`audit(req);`"},
	})
	check(t, "app.go", "package app\nimport \"html/template\"\nimport _ \"time/tzdata\"\ntype T struct {\n\tA int `json:\"a\"`\n}\nfunc (t T) String() string { return \"\" }\nfunc dead() {}\nfunc init() { start() }\n", []edit{
		{"dead function", "func dead() {}\n", "", ""},
		{"new field", "\tA int", "\tB int `json:\"b\"`\n\tA int", ""},
		{"method", "func (t T) String() string { return \"\" }\n", "", "String"},
		{"init", "func init() { start() }\n", "", "init"},
		{"tag", `json:"a"`, `json:"b"`, "A int"},
		{"type", "A int", "A int8", "A int"},
		{"package", "html/template", "text/template", "in place of"},
		{"blank import", "import _ \"time/tzdata\"\n", "", "tzdata"},
	})
}

func TestDisplacedEffects(t *testing.T) {
	t.Parallel()
	check(t, "desk.go", `package app

var last int

func (d *Desk) Fee(days int) int {
	defer d.release()
	d.notify(days)
	last = days
	var fee int
	fee = last * 2
	return fee
}
`, []edit{
		{"value receiver", "d *Desk", "d Desk", "works on a copy"},
		{"not deferred", "defer d.", "d.", "alters when"},
		{"in a goroutine", "d.notify", "go d.notify", "alters when"},
		{"shadowed", "last = days", "last := days", "the package's last"},
		{"deferred", "d.notify", "defer d.notify", ""},
		{"declared with its value", "var fee int\n\tfee =", "fee :=", ""},
	})
}

func TestNamesThatStayInUse(t *testing.T) {
	t.Parallel()
	check(t, "app.py", `import json, os, re
from time import sleep

def export(loan, limit: int):
    total = loan.days
    if os.environ.get("AUDIT"):
        print(total, int(loan))
    if loan.late:
        return limit
    return json.dumps(loan)

def send(re):
    return post(sleep=re.sleep)
`, []edit{
		{"import", "json, ", "", "10: removes or renames json, which `return json.dumps(loan)` still uses"},
		{"variable", "total = ", "amount = ", "7: removes or renames total"},
		{"parameter", "limit: int", "most: int", "9: removes or renames limit"},
		{"shadowed import", ", re\n", "\n", ""},
		{"only a field and an argument", "from time import sleep\n", "", ""},
		{"annotation", "limit: int", "limit", ""},
		{"bound otherwise", "total = loan.days", "total, _ = loan.days, 0", ""},
	})
	check(t, "app.js", "import { join, sep } from 'path'\nlet count = 0\nexport function f(a) {\n  return join(a, count, { sep: a.sep })\n}\n", []edit{
		{"import", "join, ", "", "4: removes or renames join"},
		{"only a key", ", sep }", " }", ""},
	})
}

func TestUsersInOtherFiles(t *testing.T) {
	t.Parallel()
	const (
		fee, due = "def fee(days):\n    return days\n", "def due():\n    return 1\n"
		script   = "export function fee(days) {\n  return days\n}\n"
	)
	renamed, split := files{"app/loans.py": changetest.Deleted, "app/fees.py": fee + due}, files{"app/loans.py": due, "app/fees.py": fee}
	for _, c := range []struct {
		user, text string
		change     files
		want       string
	}{
		{"cli.py", "from app.loans import fee\n", renamed, "moves or removes app/loans.py"},
		{"cli.py", "import app.loans\n", renamed, "moves or removes app/loans.py"},
		{"app/cli.py", "from . import loans\n", renamed, "moves or removes app/loans.py"},
		{"cli.py", "from bank.loans import fee\n", renamed, ""},
		{"app/cli.py", "from .loans import fee as f\n", split, "moves or removes fee of app/loans.py"},
		{"cli.py", "import app.loans as l\nl.fee(1)\n", split, "moves or removes fee of app/loans.py"},
		{"cli.py", "from app.loans import due\n", split, ""},
		{"cli.py", "from app.loans import fee\n", files{"app/loans.py": "from .fees import fee\n" + due, "app/fees.py": fee}, ""},
		{"cli.py", "from app.loans import fee\n", files{"app/loans.py": changetest.Deleted, "app/loans/__init__.py": fee + due}, ""},
		{"cli.py", "fee(days=3)\n", files{"app/loans.py": strings.ReplaceAll(fee, "days", "late") + due}, "the parameter days of fee"},
		{"cli.py", "fee(span(days=3))\n", files{"app/loans.py": strings.ReplaceAll(fee, "days", "late") + due}, ""},
		{"web/cli.js", "import { fee } from './fine.js'\n", files{"web/fine.js": changetest.Deleted, "web/fees.js": script}, "web/fine.js"},
		{"web/cli.js", "const f = require('./fine')\nf.fee(1)\n", files{"web/fine.js": "", "web/fees.js": script}, "fee of web/fine.js"},
		{"web/cli.js", "import { fee } from './fine.js'\n", files{"web/fine.js": changetest.Deleted, "web/fine.ts": script}, ""},
	} {
		got := find(t, files{"app/loans.py": fee + due, "web/fine.js": script, c.user: c.text}, c.change).Losses
		if c.want == "" && len(got) > 0 || c.want != "" && (len(got) != 1 || got[0].Path != c.user || !strings.Contains(got[0].What, c.want)) {
			t.Errorf("%q: got %+v, want %q", c.text, got, c.want)
		}
	}
}

func TestGuardsLostInARewrite(t *testing.T) {
	t.Parallel()
	const handled = "    try:\n        return read(a)\n    except OSError:\n        return None\n"
	check(t, "app.py", "def f(a):\n"+handled+"def g(a):\n    with db.atomic():\n        return save(a)\ndef h(a):\n    with open(a) as f:\n        return f.read()\n", []edit{
		{"handler", handled, "    return load(a)\n", "except OSError"},
		{"handler rewritten", handled, "    with suppress(OSError):\n        return load(a)\n", ""},
		{"transaction", "    with db.atomic():\n        return save(a)", "    return store(a)", "db.atomic()"},
		{"file", "    with open(a) as f:\n        return f.read()", "    return a.read_text()", ""},
	})
	check(t, "app.js", "export function f(a) {\n  try {\n    return read(a)\n  } catch {\n    return null\n  }\n}\n", []edit{
		{"handler", "  try {\n    return read(a)\n  } catch {\n    return null\n  }\n", "  return load(a)\n", "catch"},
	})
}

func TestInertNodes(t *testing.T) {
	const text = "import a\nfrom b import f\n__version__ = '1.2'\nTLS_VERSION = '1.2'\nf(a)\n"
	head := "from c import f\nimport a, z\n__version__ = '1.3'\nTLS_VERSION = '1.0'\nf(a, z)\n"
	if got := find(t, files{"m.py": text}, files{"m.py": head}).Inert; fmt.Sprint(got) != "[1 2]" {
		t.Errorf("got %v", got)
	}
}
