package languages

import (
	"strings"
	"testing"

	"certus/engine/lang/testfile"
	"certus/engine/record"
)

// spell lists the tests that a change reaches.
func spell(changes []record.TestFileChange) string {
	var words []string
	for _, f := range changes {
		for _, t := range f.Tests {
			if t.Touch != record.Untouched {
				words = append(words, strings.Join(t.Titles, "/")+":"+string(t.Touch))
			}
		}
	}
	return strings.Join(words, " ")
}

// edit replaces from by to in a file, and names the tests that this reaches.
type edit struct{ from, to, want string }

func check(t *testing.T, name, text string, edits []edit) {
	t.Helper()
	for _, e := range edits {
		if !strings.Contains(text, e.from) {
			t.Fatalf("%q is not in the file", e.from)
		}
		after := Tests(t.Context(), name, []byte(strings.ReplaceAll(text, e.from, e.to)))
		if got := spell(testfile.Compare([]testfile.Versions{{Before: Tests(t.Context(), name, []byte(text)), After: after}}, nil)); got != e.want || len(after.Pieces) == 1 {
			t.Errorf("%q → %q\n got: %s\nwant: %s", e.from, e.to, got, e.want)
		}
	}
}

func TestPython(t *testing.T) {
	check(t, "test_a.py", `import pytest
from calc import add
ROWS = [1, 2]
def helper(): return 'x'
@pytest.fixture
def value(): return helper()
def test_plain():
    """Doc."""
    for n in range(2):
        first = add(n, 1)
    assert first
@pytest.mark.parametrize("n", ROWS)
def test_rows(n): pass
def test_fixture(value): pass
class Mixin:
    def test_shared(self): assert self.one
class TestA(Mixin):
    def setup_method(self): self.one = 1
    def test_own(self): pass
#end
`, []edit{
		{"\n", "\r\n", ""},
		{"#end", "# a comment", ""},
		{"Doc.", "Better doc.", ""},
		{"'x'", `"x"`, ""},
		{"add(n, 1)", "add(\n n,\n 1,\n)", ""},
		{"import add", "import add, sub", ""},
		{"#end", "def unused(): pass", ""},
		{"def test_fixture(value): pass\n", "", ""},
		{"#end", "async def test_new(): pass", "test_new:edited"},
		{"#end", "if True:\n    def test_new(): pass", "test_new:edited"},
		{"    assert first", "        assert first", "test_plain:edited"},
		{"    assert first\n", "", "test_plain:edited"},
		{"def test_plain", "@pytest.mark.skip\ndef test_plain", "test_plain:edited"},
		{"[1, 2]", "[1, 2, 3]", "test_rows:edited"},
		{"'x'", "'y'", "test_fixture:affected"},
		{"from calc", "from maths", "test_plain:affected"},
		{"self.one = 1", "self.one = 2", "TestA/test_own:affected TestA/test_shared:affected"},
		{"assert self.one", "assert self.one > 0", "Mixin/test_shared:edited TestA/test_shared:edited"},
		{"class TestA", "class TestB", "TestB/test_own:affected TestB/test_shared:affected"},
		{"#end", "class TestB(Mixin): one = 0", "TestB/test_shared:edited"},
	})
}

func TestScript(t *testing.T) {
	check(t, "a.test.ts", `import { add } from './calc';
const rows = [1, 2];
function check(name: string) { it(name, () => {}); }
describe('calc', () => {
  beforeEach(() => reset(1));
  it('adds', () => { expect(add(1, 1)).toBe(2); });
  it.each(rows)('keeps %i', (n) => {});
});
describe.each(['a'])('in $name', () => { test("isn't empty", async (t) => { await t.test('inner', () => {}); }); });
[7].forEach((n) => { test('loop ' + n, () => {}); });
//end
`, []edit{
		{"'adds'", `"adds"`, ""},
		{"toBe(2);", "toBe(2)", ""},
		{"{ add }", "{ add, sub }", ""},
		{"//end", "test.skip('new', () => {})", "new:edited"},
		{"toBe(2)", "toBe(3)", "calc/adds:edited"},
		{"[1, 2]", "[1, 2, 3]", "calc/keeps *:edited"},
		{"['a']", "['a', 'b']", "in */isn't empty:edited"},
		{"'inner'", "'other'", "in */isn't empty:edited"},
		{"[7]", "[7, 8]", "loop *:edited"},
		{"reset(1)", "reset(2)", "calc/adds:affected calc/keeps *:unplaced"},
		{"'./calc'", "'./maths'", "calc/adds:affected"},
		{"describe('calc'", "describe('sums'", "sums/adds:affected sums/keeps *:unplaced"},
	})
}

func TestGo(t *testing.T) {
	check(t, "a_test.go", `package a
import "testing"
var rows = []int{1}
type fake struct{}
func (fake) Get() int { return 1 }
func TestRows(t *testing.T) { t.Log(rows) }
func TestFake(t *testing.T) { use(fake{}) }
func Example() {
	print()
	// Output: 1
}
//end
`, []edit{
		{"//end", "func Testify() {}\nfunc BenchmarkIt(b *testing.B) {}", ""},
		{"{ t.Log(rows) }", "{\n// why\nt.Log(rows)\n}", ""},
		{"[]int{1}", "[]int{1, 2}", "TestRows:edited"},
		{"return 1", "return 2", "TestFake:affected"},
		{"Output: 1", "Output: 2", "Example:edited"},
		{"//end", "func (s *Suite) TestMore() {}", "TestMore:edited"},
		{"//end", "func TestMain(m *testing.M) {}", "TestRows:affected TestFake:affected Example:affected"},
	})
}

func TestOtherLanguages(t *testing.T) {
	check(t, "CalcTest.groovy", `import a.B;
class CalcTest {
    @Test
    public void adds() {
        assertEquals(2, add(1, 1));
    }
    @ValueSource(ints = {1})
    void keeps(int n) { check(n); }
    //end
}
`, []edit{
		{"a.B;", "a.B;\nimport a.C;", ""},
		{"(2,", "(3,", "adds:edited"},
		{"{1}", "{1, 2}", "keeps:edited"},
		{"//end", "@Test void more() {\n    }", "more:edited"},
	})
	check(t, "calc_spec.rb", "describe Calc do\n  it 'adds up' do\n    expect(1).to eq 1\n  end\n  it \"stays\" do\n  end\nend\n",
		[]edit{{"eq 1", "eq 2", "adds up:edited"}})
}

func TestAMovedTestIsNotNew(t *testing.T) {
	parse := func(name, text string) *testfile.File { return Tests(t.Context(), name, []byte(text)) }
	const moved = "def test_moved(): assert 1\n"
	got := spell(testfile.Compare([]testfile.Versions{{Before: parse("test_a.py", moved)}, {After: parse("test_b.py", moved+"def test_new(): pass\n")}}, nil))
	if want := "test_moved:affected test_new:edited"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestWhatCannotBeParsedIsUnplaced(t *testing.T) {
	before := Tests(t.Context(), "test_a.py", []byte("def test_a(): pass\n"))
	for name, text := range map[string]string{
		"syntax error": "def test_a(: pass",
		"too deep":     "x = " + strings.Repeat("[", 5000) + strings.Repeat("]", 5000),
		"too large":    strings.Repeat("\n", MaxParsedBytes+1),
	} {
		if f := testfile.Compare([]testfile.Versions{{Before: before, After: Tests(t.Context(), "test_a.py", []byte(text))}}, nil)[0]; f.Rest != record.Unplaced || f.Tests != nil {
			t.Errorf("%s: got %+v", name, f)
		}
	}
}

// FuzzCompare checks that no edit upsets the comparison, and that a file which
// is the same in both versions reaches no test.
func FuzzCompare(f *testing.F) {
	f.Add("class TestA:\n  def test_a(self): assert f(CASES)\n", "CASES = [1]\n@mark('x', CASES)\ndef test_b(x): pass\n")
	f.Add("describe('a', () => { it.each([1])('b', () => f()) })\n", "for (const c of cases) test(`a ${c}`, async t => { t.test('b') })\n")
	f.Add("package a\nfunc TestA(t *testing.T) { t.Run(\"b\", f) }\n", "package a\nvar cases = []int{1}\nfunc ExampleA() {}\n")
	f.Fuzz(func(t *testing.T, before, after string) {
		for _, name := range []string{"test_a.py", "a.test.ts", "a_test.go", "a.sh"} {
			of := func(text string) *testfile.File { return Tests(t.Context(), name, []byte(text)) }
			testfile.Compare([]testfile.Versions{{Before: of(before), After: of(after)}}, nil)
			if reached := spell(testfile.Compare([]testfile.Versions{{Before: of(after), After: of(after)}}, nil)); reached != "" {
				t.Errorf("%s: no change reaches %s", name, reached)
			}
		}
	})
}

func TestAnOldTestIsKnownUnderANewName(t *testing.T) {
	for _, c := range []struct{ before, after, becomes, needs string }{
		{"assert fee(3) == 6", "assert fee(3) == 9", "test_b", ""},
		{"with raises(E): fee(-1)", "assert fee(-1) == 0", "test_b", ""},
		{"assert fee(days) == 6", "assert fee(days) == 9", "test_b", ""},
		{"assert fee(3) == 6", "assert fee(100) == 50", "", ""},
		{"assert label(user('a')) == 'A'", "assert fee(user('a')) == 0", "", ""},
		{"days = 3; assert fee(days) == 6", "days = 100; assert fee(days) == 50", "", ""},
		{"days = 100; assert fee(days) == days * 2", "days = 100; assert fee(days) == 50", "test_b", ""},
		{"assert legacy(1)", "pass", "", "legacy"},
		{"assert note() == 'a legacy fee'", "pass", "", ""},
		{"assert note() == 'OLD_RATE is set'", "pass", "", "OLD_RATE"},
	} {
		of := func(name, body string) *testfile.File {
			return Tests(t.Context(), "test_a.py", []byte("def "+name+"():\n    "+body+"\n"))
		}
		versions := []testfile.Versions{{Before: of("test_a", c.before), After: of("test_b", c.after)}}
		got := testfile.Originals(versions, testfile.Names{"legacy": true, "OLD_RATE": true})[0].Tests[0]
		if strings.Join(got.Becomes, "") != c.becomes || got.Needs != c.needs {
			t.Errorf("%q, then %q: got %+v", c.before, c.after, got)
		}
	}
}

func TestRowsAreKnownByTheirInputs(t *testing.T) {
	files := map[string]string{
		"test_a.py": "@pytest.mark.parametrize('d, f', [(3, 6), (ROW)])\ndef test_a(d, f): assert fee(d) == f\n",
		"test_b.py": "CASES = [(3, 6), (ROW)]\ndef test_a():\n    for d, f in CASES: assert fee(d) == f\n",
		"a.test.js": "test.each([[3, 6], [ROW]])('fee %i', (d, f) => expect(fee(d)).toBe(f));",
		"b.test.js": "for (const [d, f] of [[3, 6], [ROW]]) { test(`fee ${d}`, () => assert.equal(fee(d), f)); }",
		"a_test.go": "package a\nfunc TestA(t *testing.T) { for _, c := range []struct{ name string; d, f int }{{\"x\", 3, 6}, {\"ROW\", ROW}} { check(c) } }",
	}
	for name, text := range files {
		for row, want := range map[string][2]int{"100, 200": {0, 0}, "100, 50": {1, 0}, "7, 200": {0, 1}, "100, 1, 50": {1, 0}} {
			of := func(row string) *testfile.File {
				return Tests(t.Context(), name, []byte(strings.ReplaceAll(text, "ROW", row)))
			}
			got := testfile.Originals([]testfile.Versions{{Before: of("100, 200"), After: of(row)}}, nil)[0].Tests[0]
			if [2]int{got.Restated, got.Dropped} != want {
				t.Errorf("%s with (%s): %d restated and %d dropped, want %v", name, row, got.Restated, got.Dropped, want)
			}
		}
	}
}
