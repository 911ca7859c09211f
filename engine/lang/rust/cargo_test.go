package rust

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"certus/config"
	"certus/engine/lang"
	"certus/engine/lang/probe"
	"certus/engine/lang/result"
	"certus/engine/record"
)

// runCargo spells what a step's report says of each test and of each unit in trouble.
func runCargo(t *testing.T, at probe.Layout, step config.TestsStep) (string, *result.Set) {
	t.Helper()
	inv := lang.Invoke(cargo{}, step, t.TempDir())
	for name, text := range inv.Files {
		write(t, name, text)
	}
	cmd := exec.CommandContext(t.Context(), "/bin/sh", "-c", inv.Run)
	cmd.Dir = at.Work + "/" + inv.Dir
	output, failure := cmd.CombinedOutput()
	report, _ := os.ReadFile(inv.Reports[0])
	r := result.New(result.ByExperiment)
	var body string
	r.Root, body, _ = strings.Cut(string(report), "\n")
	r.Listing = step.List
	if err := (cargo{}).Parse(r, body, record.SuiteSelection{}); err != nil || r.Troubled() != (failure != nil) {
		t.Fatalf("%v, %v\n%s\n%s", err, failure, body, output)
	}
	var lines []string
	for _, c := range r.Cases {
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s in %s %s %s", c.Name, c.Unit, c.Outcome, c.Message)))
	}
	for unit, state := range r.Units {
		if state.Outcome != result.Loaded {
			lines = append(lines, fmt.Sprintf("%q %s %s", unit, state.Outcome, state.Message))
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n"), r
}

func wantReport(t *testing.T, at probe.Layout, step config.TestsStep, want ...string) {
	t.Helper()
	if got, _ := runCargo(t, at, step); got != strings.Join(want, "\n") {
		t.Errorf("got:\n%s\nwant:\n%s", got, strings.Join(want, "\n"))
	}
}

func TestCargo(t *testing.T) {
	at := tree{
		"w/Cargo.toml":   "[workspace]\nmembers = [\"a\"]\nresolver = \"2\"\n",
		"w/a/Cargo.toml": manifest("2021") + "[[test]]\nname = \"custom\"\nharness = false\n",
		"w/a/src/lib.rs": `/// ` + "```\n/// assert_eq!(a::f(), 1);\n/// ```" + `
pub fn f() -> u8 { 1 }
#[cfg(test)] #[path = "../checks/more.rs"] mod more;
#[test] fn passes() { std::process::Command::new("printf").arg("no line end").status().unwrap(); assert!(std::path::Path::new("src").exists()); }
#[test] #[ignore] fn ignored() {}
`,
		"w/a/checks/more.rs": `#[test] fn fails() { assert_eq!(1, 2); }
#[test] #[should_panic] fn panics() { panic!() }
#[test] #[should_panic] fn calm() {}
`,
		"w/a/tests/broken/main.rs": "mod part;\n",
		"w/a/tests/broken/part.rs": "#[test] fn t() { a::g(); }\n",
		"w/a/tests/aborts.rs":      "#[test] fn t() { std::process::abort() }\n",
		"w/a/tests/custom.rs":      "fn main() {}\n",
	}.checkOut(t)
	suite := config.Suite{Dir: "w"}
	const complaint = " unloaded a/tests/broken/part.rs:1: cannot find function `g` in crate `a`"
	got, r := runCargo(t, at, config.TestsStep{Suite: suite})
	for _, want := range []string{
		`"w/a/tests/aborts.rs" crashed`, `"w/a/tests/broken/main.rs"` + complaint, `"w/a/tests/broken/part.rs"` + complaint,
		"the doctest of a/src/lib.rs - f in doctests passed",
		"w/a/src/lib.rs::ignored in w/a/src/lib.rs skipped", "w/a/src/lib.rs::passes in w/a/src/lib.rs passed",
		"::more::calm in w/a/checks/more.rs failed test did not panic as expected", "::more::panics in w/a/checks/more.rs passed",
		"::more::fails in w/a/checks/more.rs failed assertion `left == right` failed left: 1 right: 2\n",
		"w/a/tests/custom.rs::main in w/a/tests/custom.rs passed",
	} {
		if !strings.Contains(got, want) || len(r.Cases) != 7 {
			t.Fatalf("%s is not in:\n%s", want, got)
		}
	}
	if listed, _ := runCargo(t, at, config.TestsStep{Suite: suite, List: true}); strings.Count(listed, " listed") != 8 || !strings.Contains(listed, complaint) {
		t.Errorf("the listing is:\n%s", listed)
	}
	wantReport(t, at, config.TestsStep{Suite: config.Suite{Dir: "w/a", Run: "cargo test -- --skip passes --include-ignored"}, Files: []string{"w/a/src/lib.rs"}},
		"w/a/src/lib.rs::ignored in w/a/src/lib.rs passed")
	wantReport(t, at, config.TestsStep{Suite: suite, Files: []string{"w/a/checks/more.rs"}, Only: &config.Only{Tests: [][]string{{"more", "pan*"}, {"passes"}}}},
		"w/a/src/lib.rs::more::panics in w/a/checks/more.rs passed")
	wantReport(t, at, config.TestsStep{Suite: suite, Files: []string{"w/a/checks/more.rs"}, Only: &config.Only{}})
	write(t, at.Work+"/w/a/src/lib.rs", []byte("pub fn f() -> u8 { g() }\n"))
	if got, r := runCargo(t, at, config.TestsStep{Suite: suite}); r.Unit("w/a/tests/aborts.rs").Outcome != result.Unloaded {
		t.Errorf("with a library that does not compile, got:\n%s", got)
	}
}

func TestWhyTestsDoNotCompile(t *testing.T) {
	causes := map[string]result.Cause{
		"fn t() { HashMap::new(); }":                  result.Transplant,
		"fn t() { std::io::stdout().flush(); }":       result.Transplant,
		"#![deny(warnings)] use std::fmt;":            result.Transplant,
		"fn t() {} fn t() {}":                         result.Transplant,
		"fn t() { a::Loan::default(); }":              result.Crash,
		"fn t() { let _ = \"\".parse::<a::Loan>(); }": result.Crash,
	}
	files, units := tree{"Cargo.toml": manifest("2021"), "src/lib.rs": "pub struct Loan;"}, map[string]string{}
	for text := range causes {
		units[text] = fmt.Sprintf("tests/t%d.rs", len(units))
		files[units[text]] = text
	}
	got, r := runCargo(t, files.checkOut(t), config.TestsStep{})
	for text, want := range causes {
		if state := r.Units[units[text]]; state.Outcome != result.Unloaded || state.Cause != want {
			t.Errorf("%s: got %+v in:\n%s", text, state, got)
		}
	}
}

func TestACrateThatDoesNotParseIsNeverSilent(t *testing.T) {
	at := tree{"Cargo.toml": manifest("2021"), "tests/a/main.rs": "mod part; fn", "tests/a/part.rs": "#[test] fn t() {}"}.checkOut(t)
	if got, r := runCargo(t, at, config.TestsStep{Files: []string{"tests/a/part.rs"}}); r.Unit("tests/a/part.rs").Outcome != result.Unloaded {
		t.Errorf("got:\n%s", got)
	}
}
