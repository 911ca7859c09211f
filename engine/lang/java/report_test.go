package java

import (
	"strings"
	"testing"

	"certus/engine/lang/result"
	"certus/engine/record"
)

func parsed(body string, sel record.SuiteSelection) (*result.Set, error) {
	r := result.New(result.ByExperiment)
	r.Root = "/w"
	return r, parseReport(r, strings.ReplaceAll(body, "§", "\x1e"), sel)
}

func TestALibraryThatBaseLacksProvesNothing(t *testing.T) {
	const file = "src/test/java/org/shop/FeeTest.java"
	for _, c := range []struct {
		pkg, needs string
		want       result.Outcome
	}{
		{"org.mockito", "", result.Crashed},
		{"org.mockito", "capped", result.Unloaded},
		{"org.shop.fees", "", result.Unloaded},
		{"Fee", "", result.Unloaded},
	} {
		sel := record.SuiteSelection{Files: []record.TestFileChange{{Path: file, Tests: []record.DeclaredTest{{Needs: c.needs}}}}}
		r := must(parsed("§unloaded /w/"+file+"\n[ERROR] /w/"+file+":[3,19] package "+c.pkg+" does not exist\n§end\n", sel))
		if got := r.Unit(file); got.Outcome != c.want || !strings.Contains(got.Message, c.pkg) {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}

func TestReportsThatAreNotTheWholeStory(t *testing.T) {
	for body, want := range map[string]string{
		"§sources\n": "stopped before",
		"§failed\n[ERROR] Cannot access central in offline mode\n":                 "`setup` must fetch",
		"§xml /w/target/surefire-reports/TEST-A.xml\n<testsuite><testcase\n§end\n": "malformed",
		"§json\n{\"outcome\":\"listed\"}\n§end\n":                                  "unknown outcome",
	} {
		if _, err := parsed(body, record.SuiteSelection{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", body, err, want)
		}
	}
}

func TestATestThatNeedsDockerGivesNoAnswer(t *testing.T) {
	r := must(parsed(`§sources
/w/src/test/java/a/ATest.java
/w/src/test/java/a/BTest.java
§xml /w/target/surefire-reports/TEST-a.ATest.xml
<testsuite><testcase classname="a.ATest" name="first"><error>Caused by: Could not find a valid Docker environment.</error></testcase>
<testcase classname="a.BTest" name="next"><error>ApplicationContext failure threshold (1) exceeded</error></testcase>
<testcase classname="a.CTest" name="wrong"><failure>expected 1</failure></testcase></testsuite>
§end
`, record.SuiteSelection{}))
	if len(r.Cases) != 1 || r.Unit("src/test/java/a/ATest.java").Outcome != result.Crashed || r.Unit("src/test/java/a/BTest.java").Outcome != result.Crashed {
		t.Errorf("got %+v and %+v", r.Cases, r.Units)
	}
}

func TestSurefiresOddities(t *testing.T) {
	r := must(parsed(`§sources
/w/src/test/java/a/ATest.java
/w/src/test/java/a/OffTest.java
§xml /w/target/surefire-reports/TEST-a.ATest.xml
<testsuite><testcase classname="A phrase" name="retried" time="1,000.5"><flakyFailure message="once"/></testcase></testsuite>
§xml /w/target/surefire-reports/TEST-a.OffTest.xml
<testsuite><testcase classname="a.OffTest" name=""><skipped/></testcase></testsuite>
§end
`, record.SuiteSelection{}))
	if r.Outcome("a.ATest.retried") != result.Wavered || len(r.Cases) != 1 {
		t.Errorf("got %+v", r.Cases)
	}
	// The guard takes a file that is absent for one that was silenced.
	if state := r.Unit("src/test/java/a/OffTest.java"); state.Outcome != result.Absent {
		t.Errorf("a class that was skipped whole is %s", state.Outcome)
	}
}
