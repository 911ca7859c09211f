package java

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"certus/config"
	"certus/engine/lang"
	"certus/engine/lang/result"
	"certus/engine/record"
)

const (
	feeSource = "core/src/main/java/shop/Fee.java"
	feeTest   = "core/src/test/java/shop/FeeTest.java"
	slowTest  = "core/src/test/java/shop/SlowTest.java"
	twoTests  = "core/src/test/java/shop/TwoTest.java"
	newTest   = "core/src/test/java/shop/NewTest.java"
	cartTest  = "app/src/test/java/shop/app/CartTest.java"
)

// project has a module with JUnit 5, one with JUnit 4 that uses it, and one with TestNG.
var project = tree{
	feeSource: `package shop;
public class Fee {
    public static int of(int days) {
        return days * 2;
    }
    public static int half(int fee) {
        return fee / 2;
    }
    /*-*/public static int first(int[] fees) {
        /*-*/return fees[0];
    }
}
`,
	feeTest: `package shop;
import static org.junit.jupiter.api.Assertions.*;
import org.junit.jupiter.api.*;
import org.junit.jupiter.params.*;
import org.junit.jupiter.params.provider.*;
@DisplayName("Fees") class FeeTest {
    @Test @DisplayName("it passes") void passes() { System.out.println("<error at='start'/>"); Fee.first(new int[1]); }
    @Test void fails() { assertEquals(1, Fee.of(1)); }
    @Test void crashes() { Fee.first(null); }
    @Test @Disabled void off() {}
    @ParameterizedTest @ValueSource(ints = {0, 1}) void rows(int days) { assertEquals(0, Fee.of(days)); }
    @Nested class Inner { @Test void passes() {} }
    @Nested class Hooked { @BeforeEach void start() { throw new IllegalStateException(); } @Test void never() {} }
}
`,
	"core/src/test/java/shop/BootTest.java": `package shop;
import org.junit.jupiter.api.*;
class BootTest { @BeforeAll static void start() { throw new IllegalStateException("no context"); } @Test void never() {} }
`,
	twoTests: "package shop;\nclass TwoTest { @org.junit.jupiter.api.Test void one() {} }\nclass SecondTest { @org.junit.jupiter.api.Test void two() {} }\n",
	slowTest: "package shop;\nclass SlowTest { @org.junit.jupiter.api.Test void leftOut() { throw new Error(); } }\n",
	cartTest: `package shop.app;
import org.junit.*;
import org.junit.runners.*;
@org.junit.runner.RunWith(Parameterized.class) public class CartTest {
    @Parameterized.Parameters(name = "{index}: {0}") public static Object[] data() { return new Object[] {4}; }
    @Parameterized.Parameter public int fee;
    @Test public void halves() { Assert.assertEquals(2, shop.Fee.half(fee)); }
    @Test public void other() { shop.Fee.first(new int[1]); }
}
`,
	"ng/src/test/java/shop/FeeTest.java": "package shop;\npublic class FeeTest { @org.testng.annotations.Test public void plain() {} }\n",
}

func pom(name, rest string) string {
	return "<project><modelVersion>4.0.0</modelVersion><parent><groupId>shop</groupId><artifactId>all</artifactId><version>1</version></parent><artifactId>" + name + "</artifactId>" + rest + "</project>"
}

func dependencies(coordinates ...string) (xml string) {
	for _, c := range coordinates {
		parts := strings.Split(c, ":")
		xml += fmt.Sprintf("<dependency><groupId>%s</groupId><artifactId>%s</artifactId><version>%s</version></dependency>", parts[0], parts[1], parts[2])
	}
	return "<dependencies>" + xml + "</dependencies>"
}

func mavenBuild(surefire, junit string) tree {
	return tree{
		"pom.xml": `<project><modelVersion>4.0.0</modelVersion><groupId>shop</groupId><artifactId>all</artifactId><version>1</version><packaging>pom</packaging>
<modules><module>core</module><module>app</module><module>ng</module></modules>
<properties><maven.compiler.release>17</maven.compiler.release></properties>
<build><plugins><plugin><artifactId>maven-resources-plugin</artifactId><version>3.3.1</version></plugin><plugin><artifactId>maven-compiler-plugin</artifactId><version>3.13.0</version></plugin>
<plugin><artifactId>maven-surefire-plugin</artifactId><version>` + surefire + `</version>
<configuration><argLine>-XX:TieredStopAtLevel=1</argLine><excludes><exclude>**/Slow*</exclude></excludes></configuration></plugin></plugins></build></project>`,
		"core/pom.xml": pom("core", dependencies("org.junit.jupiter:junit-jupiter:"+junit)),
		"app/pom.xml":  pom("app", strings.Replace(dependencies("shop:core:1", "junit:junit:4.13.2"), "</version>", "</version><exclusions><exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion></exclusions>", 1)),
		"ng/pom.xml":   pom("ng", dependencies("org.testng:testng:7.10.2")),
	}
}

// trial is a checkout of the project, with probes on its source.
type trial struct {
	meter
	runner lang.Runner
}

// newTrial runs a command once for each build, to fetch what it needs.
func newTrial(t *testing.T, runner lang.Runner, build tree, key, fetch string) trial {
	files := maps.Clone(project)
	maps.Copy(files, build)
	m := newMeter(t, t.TempDir(), files, feeSource)
	run(t, m.At.Work, fmt.Sprintf(`exec 9>"$HOME/lock" && flock 9 && { [ -e "$HOME/%s" ] || { %s && touch "$HOME/%[1]s"; }; }`, key, fetch))
	return trial{m, runner}
}

// want runs a step, and compares a line for each test and for each unit in trouble.
func (tr trial) want(t *testing.T, step config.TestsStep, want ...string) *result.Set {
	t.Helper()
	inv := lang.Invoke(tr.runner, step, t.TempDir())
	for name, text := range inv.Files {
		write(t, name, text)
	}
	write(t, tr.At.Hits(), nil)
	out, exit := command(t, tr.At.Work, inv.Run, tr.variable()).CombinedOutput()
	r, body := result.New(result.ByExperiment), ""
	r.Root, body, _ = strings.Cut(string(must(os.ReadFile(inv.Reports[0]))), "\n")
	if err := tr.runner.Parse(r, body, record.SuiteSelection{}); err != nil {
		t.Fatalf("%v\n%s", err, tail(out))
	}
	if (exit != nil) != r.Troubled() {
		t.Errorf("the exit, %v, contradicts the report", exit)
	}
	var got []string
	for _, c := range r.Cases {
		module, _, _ := strings.Cut(c.Unit, "/src/test/")
		got = append(got, strings.TrimSpace(fmt.Sprintln(module, strings.Join(c.Titles, "/"), c.Outcome, c.Cause)))
	}
	for unit, state := range r.Units {
		if state.Outcome != result.Loaded {
			got = append(got, fmt.Sprint(filepath.Base(unit), " ", state.Outcome, " ", state.Message))
		}
	}
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		t.Errorf("got:\n%s\nwant:\n%s\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"), tail(out))
	}
	return r
}

func tail(out []byte) []byte { return out[max(len(out)-2000, 0):] }

var feeResults = []string{
	"core FeeTest/passes passed", "core FeeTest/fails failed assertion", "core FeeTest/crashes failed", "core FeeTest/off skipped",
	"core FeeTest/rows passed", "core FeeTest/rows failed assertion", "core FeeTest/Inner/passes passed", "core FeeTest/Hooked/never unstarted",
}

func (tr trial) runsWhatItIsAsked(t *testing.T) {
	t.Run("a module's failure does not stop the next", func(t *testing.T) {
		r := tr.want(t, config.TestsStep{}, append(slices.Clone(feeResults), "BootTest.java unloaded java.lang.IllegalStateException: no context",
			"app CartTest/halves passed", "app CartTest/other passed", "ng FeeTest/plain passed", "core TwoTest/one passed", "core SecondTest/two passed")...)
		for _, c := range r.Cases {
			if slices.Contains(c.Titles, "crashes") && (len(c.Frames) == 0 || c.Frames[0] != r.Root+"/"+feeSource) {
				t.Errorf("the crash has the frames %q", c.Frames)
			}
			if slices.Contains(c.Titles, "SecondTest") && c.Unit != twoTests {
				t.Errorf("a file's second class is placed in %s", c.Unit)
			}
		}
	})
	t.Run("chosen tests run alone, and reach another module", func(t *testing.T) {
		only := &config.Only{Tests: [][]string{{"FeeTest", "Inner", "passes"}, {"FeeTest", "rows"}, {"CartTest", "halves"}}}
		tr.want(t, config.TestsStep{Files: []string{feeTest, cartTest}, Only: only},
			"core FeeTest/Inner/passes passed", "core FeeTest/rows passed", "core FeeTest/rows failed assertion", "app CartTest/halves passed")
		if wrong := tr.wrong(); len(wrong) > 0 {
			t.Error(wrong)
		}
	})
	t.Run("a file that does not compile stops no other, and one that the build leaves out stays out", func(t *testing.T) {
		name := filepath.Join(tr.At.Work, newTest)
		must(0, os.Rename(filepath.Join(tr.At.Work, twoTests), name))
		write(t, name, []byte("package shop;\nclass NewTest { @org.junit.jupiter.api.Test void capped() { Fee.capped(1); } }\n"))
		tr.want(t, config.TestsStep{Files: []string{newTest, feeTest, slowTest}}, append(slices.Clone(feeResults), "NewTest.java unloaded cannot find symbol: method capped(int)")...)
		if err := os.Remove(name); err != nil {
			t.Errorf("the file was not put back: %v", err)
		}
	})
}

func mavenTrial(t *testing.T, surefire, junit string) trial {
	return newTrial(t, maven{}, mavenBuild(surefire, junit), "surefire-"+surefire+"-"+junit, "mvn -B -q test -Dmaven.test.failure.ignore")
}

func TestMaven(t *testing.T) {
	t.Parallel()
	mavenTrial(t, "3.5.2", "5.14.2").runsWhatItIsAsked(t)
}
