package java

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"certus/engine/lang"
	"certus/engine/lang/outline"
	"certus/engine/lang/testfile"
	"certus/engine/record"
)

// edit replaces from by to in a file.
type edit struct{ from, to, want string }

func (e edit) apply(t *testing.T, text string) []byte {
	t.Helper()
	if !strings.Contains(text, e.from) {
		t.Fatalf("%q is not in the file", e.from)
	}
	return []byte(strings.Replace(text, e.from, e.to, 1))
}

func (e edit) check(t *testing.T, got []string) {
	t.Helper()
	if all := strings.Join(got, " "); all != e.want {
		t.Errorf("%q → %q\n got: %s\nwant: %s", e.from, e.to, all, e.want)
	}
}

func TestChangedStatements(t *testing.T) {
	const text = `package shop;
import java.util.Date;
@Entity
class Loan {
    @NotNull
    private String title;
    /** The fine. */
    @Transactional
    int fine(int days) {
        audit(days);
        int late;
        if (days > 7) {
            return days * 2; // two a day
        }
        return 0;
    }
    interface Store {
        @Query("""
            select a
            """)
        Loan find();
    }
}
`
	all := func(o *outline.Outline) []record.Lines {
		return []record.Lines{{First: 1, Last: strings.Count(string(o.Text), "\n")}}
	}
	for _, e := range []edit{
		{"two a day", "more", ""},
		{"The fine.", "Other.", ""},
		{"days * 2", "days*2", ""},
		{"days * 2", "days * 3", "13"},
		{"days > 7", "days >= 7", "12"},
		{"        audit(days);\n", "", "11"},
		{"int late", "long late", "8"},
		{"    @Transactional\n", "", "8"},
		{"    @NotNull\n", "", "5(load)"},
		{"@Entity\n", "", "3(load)"},
		{"java.util", "java.sql", "2(load)"},
		{"select a", "select b", "18(load)"},
	} {
		before, after := Language{}.Statements(t.Context(), "Loan.java", []byte(text)), Language{}.Statements(t.Context(), "Loan.java", e.apply(t, text))
		nodes, _ := outline.Changed(before, after, record.ChangedFile{Removed: all(before), Added: all(after)})
		var got []string
		for _, n := range nodes {
			got = append(got, fmt.Sprint(n.First, map[bool]string{true: "(load)"}[n.AtLoad]))
		}
		e.check(t, got)
	}
	if (Language{}).Statements(t.Context(), "Loan.java", []byte("class Loan { int f( }")) != nil {
		t.Error("a file with a syntax error has an outline")
	}
}

const loanTest = `package shop;
import org.junit.jupiter.api.*;
import shop.fees.Fee;
class LoanTest {
    private Loan loan;
    @BeforeEach void lend() { loan = new Loan(1); }
    int overdue() { return 9; }
    @Test
    void fines() { assertEquals(18, loan.fine(overdue())); }
    @ParameterizedTest
    @CsvSource({"1, 0", "8, 16"})
    void rows(int days, int fine) { int total = days; assertEquals(fine, loan.fine(total, true)); }
    static Stream<Arguments> cases() { return Stream.of(arguments(1, 0), arguments(8, 16)); }
    @ParameterizedTest @MethodSource("cases")
    void provided(int days, int fine) { assertEquals(fine, Fee.of(days)); }
    @Nested class Late {
        @BeforeEach void wait9() { loan.age(9); }
        @Test void isLate() { assertTrue(loan.late()); }
    }
    //end
}
`

func outlineOf(t *testing.T, text []byte) *testfile.File {
	t.Helper()
	f := &testfile.File{Path: "LoanTest.java"}
	if !(Language{}).Tests(t.Context(), f, text) {
		t.Fatalf("this does not parse:\n%s", text)
	}
	return f
}

func checkTouches(t *testing.T, text string, edits []edit) {
	t.Helper()
	for _, e := range edits {
		var got []string
		for _, test := range testfile.Compare([]testfile.Versions{{Before: outlineOf(t, []byte(text)), After: outlineOf(t, e.apply(t, text))}}, nil)[0].Tests {
			if test.Touch != record.Untouched {
				got = append(got, strings.Join(test.Titles[1:], "/")+":"+string(test.Touch))
			}
		}
		e.check(t, got)
	}
}

func TestJUnit5(t *testing.T) {
	checkTouches(t, loanTest, []edit{
		{"//end", "/* a comment */", ""},
		{"//end", "void unused() {}", ""},
		{"import shop", "import java.util.List;\nimport shop", ""},
		{"//end", "@Test void more() {}", "more:edited"},
		{"//end", "@org.junit.jupiter.api.RepeatedTest(2) void more() {}", "more:edited"},
		{"(18,", "(19,", "fines:edited"},
		{"    @Test\n", "    @Test @Disabled\n", "fines:edited"},
		{"return 9", "return 8", "fines:affected"},
		{`"8, 16"`, `"8, 16", "9, 18"`, "rows:edited"},
		{"arguments(8, 16)", "arguments(8, 17)", "provided:edited"},
		{"shop.fees", "shop.costs", "provided:affected"},
		{"age(9)", "age(8)", "Late/isLate:affected"},
		{"Loan(1)", "Loan(2)", "fines:affected rows:affected provided:affected Late/isLate:affected"},
		{"class LoanTest", "abstract class LoanTest", ""},
	})
}

func TestOtherFrameworks(t *testing.T) {
	checkTouches(t, `@RunWith(Parameterized.class) public class FeeTest {
    @Parameters public static Object[][] data() { return new Object[][] {{1, 0}}; }
    @Test(expected = Late.class) public void fails() {}
}`, []edit{{"{1, 0}", "{1, 0}, {2, 0}", "fails:edited"}, {"Late.class", "Exception.class", "fails:edited"}})
	checkTouches(t, `@Test public class FeeTest {
    @DataProvider(name = "days") Object[][] data() { return new Object[][] {{1, 0}}; }
    @Test(dataProvider = "days") public void rows(int days, int fee) {}
    @BeforeMethod public void start() { reset(); }
    public void plain() { check(1); }
}`, []edit{{"{1, 0}", "{1, 1}", "rows:edited"}, {"check(1)", "check(2)", "plain:edited"}, {"reset()", "clear()", "rows:affected plain:affected"}})
	checkTouches(t, "public class FeeTest extends TestCase { public void testOne() { check(1); } }", []edit{{"(1)", "(2)", "testOne:edited"}})
}

func TestRowsThatAreRestatedOrDropped(t *testing.T) {
	for _, e := range []edit{
		{`"8, 16"`, `"8, 17"`, "rows:1/0"},
		{`, "8, 16"`, ``, "rows:0/1"},
		{`"1, 0"`, `"0, 0", "1,   0"`, ""},
		{"arguments(8, 16)", "arguments(8, 17)", "provided:1/0"},
		{"arguments(8, 16)", "arguments(7, 0)", "provided:0/1"},
	} {
		var got []string
		for _, test := range testfile.Originals([]testfile.Versions{{Before: outlineOf(t, []byte(loanTest)), After: outlineOf(t, e.apply(t, loanTest))}}, nil)[0].Tests {
			if test.Restated+test.Dropped > 0 {
				got = append(got, fmt.Sprintf("%s:%d/%d", test.Titles[1], test.Restated, test.Dropped))
			}
		}
		e.check(t, got)
	}
}

// The tests that are left where a change's new names are missing must be all that need none.
func TestTestsThatNeedANewName(t *testing.T) {
	const source = "package shop;\nclass Loan {\n  Loan(int id) {}\n  int fine(int days) { return 0; }\n  //end\n}\n"
	for _, e := range []edit{
		{"//end", "int fine(int days, boolean capped) { return 0; }", "fines provided isLate"},
		{"//end", "int total() { return 0; } int api;", "fines rows provided isLate"},
		{"//end", "private boolean late() { return true; }", "fines rows provided isLate"},
		{"//end", "boolean late() { return true; }", "fines rows provided"},
		{"int days", "long days", "rows provided isLate"},
		{"//end", "} class Fee {", "fines rows isLate"},
	} {
		missing, old := testfile.Names{}, Language{}.Declares(t.Context(), "", []byte(source))
		for _, d := range slices.DeleteFunc(Language{}.Declares(t.Context(), "", e.apply(t, source)), func(d lang.Declaration) bool { return slices.Contains(old, d) }) {
			missing[d.Name] = true
		}
		files := map[string][]byte{"LoanTest.java": []byte(loanTest)}
		Language{}.Without(t.Context(), files, maps.Clone(missing))
		var got []string
		for _, p := range outlineOf(t, files["LoanTest.java"]).Pieces {
			if p.Kind == testfile.Test {
				got = append(got, p.Title)
			}
		}
		e.check(t, got)
	}
}

// FuzzSource gives all that reads Java the same text.
func FuzzSource(f *testing.F) {
	f.Add(loanTest)
	f.Add("switch (a) { case 1: default: break; } while (b) { int c; } void f() { l: switch (a) { case 1: break; } }")
	f.Add("record A(int... b) { A {} enum C { D { void e() {} }; } @interface F { int g() default 1; } }")
	f.Fuzz(func(t *testing.T, text string) {
		if s := read(t.Context(), "A.java", []byte(text)); s != nil {
			sites := map[outline.Site]bool{}
			for _, u := range s.units {
				if s.signs(u); sites[u.Site] {
					t.Errorf("two units have the site %+v", u.Site)
				}
				sites[u.Site] = true
			}
			s.Tree()
		}
		Language{}.Tests(t.Context(), &testfile.File{}, []byte(text))
		missing := testfile.Names{}
		for _, d := range (Language{}).Declares(t.Context(), "", []byte(text)) {
			missing[d.Name] = true
		}
		Language{}.Without(t.Context(), map[string][]byte{"A.java": []byte(text)}, missing)
	})
}
