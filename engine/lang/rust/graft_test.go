package rust

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"certus/engine/lang/outline"
	"certus/engine/lang/probe"
	"certus/engine/lang/testfile"
	"certus/engine/record"
)

func oneLine(text []byte) string { return strings.Join(strings.Fields(string(text)), " ") }

func TestSplit(t *testing.T) {
	for text, want := range map[string]string{
		"fn a() {} /// Doc.\n#[cfg(test)] mod t { fn b() {} } fn c() {}":         "fn a() {} fn c() {}",
		"#[tokio::test] async fn a() {} #[rstest] fn b() {} #[attest] fn c() {}": "#[attest] fn c() {}",
		"impl A { #[cfg(all(unix, test))] fn a() {} fn b() {} }":                 "impl A { fn b() {} }",
		"mod t { #![cfg(test)] fn a() {} } #[cfg(test)] make!(b);":               "",
		"#[cfg(any(test, unix))] fn a() {} #[cfg(not(test))] fn b() {}":          "#[cfg(any(test, unix))] fn a() {} #[cfg(not(test))] fn b() {}",
		`#[cfg(feature = "test")] fn a() {}`:                                     `#[cfg(feature = "test")] fn a() {}`,
		"#[cfg(test)] mod t { fn b() { } fn a() {}":                              "#[cfg(test)] mod t { fn b() { } fn a() {}",
	} {
		if source, _ := (Language{}).Split(t.Context(), []byte(text)); oneLine(source) != want {
			t.Errorf("%s\n got: %s\nwant: %s", text, oneLine(source), want)
		}
	}
}

func TestGraft(t *testing.T) {
	for _, c := range []struct{ own, other, want string }{
		{"fn a() { 1 } #[test] fn old() {}", "fn a() { 2 } fn b() {} #[test] fn new() {}", "fn a() { 1 } #[test] fn new() {}"},
		{"#![no_std] mod a; // end", "#[cfg(test)] #[macro_use] mod m; mod a; #[test] fn t() {}", "#![no_std] #[cfg(test)] #[macro_use] mod m; mod a; // end #[test] fn t() {}"},
		{"impl A { fn a() { 1 } }", "impl A { fn a() { 2 } #[cfg(test)] fn t() {} }", "impl A { fn a() { 1 } #[cfg(test)] fn t() {} }"},
		{"mod old { #[test] fn t() {} }", "mod new { fn a() {} #[test] fn t() {} }", "mod old { } #[cfg(test)] mod new { #[test] fn t() {} }"},
		{"use a::B;", "#[cfg(test)] use a::B;", "use a::B;"},
		{"fn a() -> Result<u8, u8> {}", "use std::io::{Result, Write}; use crate::{b, C, D}; #[test] fn t() { b(C) }",
			"fn a() -> Result<u8, u8> {} #[test] fn t() { b(C) } #[cfg(test)] #[allow(unused_imports)] use std::io::Write; #[cfg(test)] #[allow(unused_imports)] use crate::C;"},
		{"fn a() {} #[test] fn t() {}", "", "fn a() {}"},
		{"#[test] fn t() {}", "#[cfg(test)] mod t { fn b() {}", "#[test] fn t() {} " + strings.TrimSpace(inseparable)},
	} {
		if got := oneLine(Language{}.Graft(t.Context(), []byte(c.own), []byte(c.other))); got != c.want {
			t.Errorf("%s\n got: %s\nwant: %s", c.other, got, c.want)
		}
	}
}

func TestFilesThatAreOnlyTests(t *testing.T) {
	files := tree{
		"Cargo.toml":  "",
		"src/lib.rs":  "mod a; mod tests; #[cfg(test)] mod mock; #[cfg(test)] mod shared; mod own; #[cfg(test)] mod deep { mod er; }",
		"src/main.rs": "mod shared;",
		"src/a.rs":    `#[cfg(test)] mod checks; #[cfg(test)] #[path = "a_spec.rs"] mod spec;`,
		"src/own.rs":  "#![cfg(test)]", "src/mock/mod.rs": "mod clock;",
	}
	restsOn := map[string]string{
		"src/a/checks.rs": "src/a.rs", "src/a_spec.rs": "src/a.rs", "src/mock/mod.rs": "src/lib.rs", "src/mock/clock.rs": "src/lib.rs", "src/own.rs": "src/lib.rs", "src/deep/er.rs": "src/lib.rs",
		"src/a.rs": "src/a.rs", "src/tests.rs": "src/tests.rs", "src/shared.rs": "src/shared.rs", "src/checks.rs": "src/checks.rs",
	}
	for name, source := range restsOn {
		only, needs := Language{}.OnlyTests(t.Context(), files, name), Language{}.RestsOn(t.Context(), files, name)
		if only != (source != name) || !slices.Equal(needs, []string{"Cargo.toml", source}) {
			t.Errorf("%s: only tests is %t, and it rests on %v", name, only, needs)
		}
	}
}

const outlined = `use super::{fee, Loan};
fn loan() -> Loan { Loan::new(1) }
mod tests {
    #[test]
    fn plain() { assert_eq!(fee(1), 2); }
    #[tokio::test]
    async fn waits() { let days = loan(); other::Thing::new(days); }
    #[rstest]
    #[case(1, 2)]
    #[case::big(9, 18)]
    fn rows(#[case] days: u8, #[case] want: u8) { assert_eq!(fee(days), want); }
    #[test]
    #[should_panic(expected = "late")]
    fn refuses() { for (n, want) in vec![(1, 2), (3, 4)] { check(n, want) } }
}
`

func outlineTests(t *testing.T, text string) *testfile.File {
	f := &testfile.File{}
	Language{}.Tests(t.Context(), f, []byte(text))
	return f
}

func TestEditsToTests(t *testing.T) {
	for _, c := range []struct{ from, to, want string }{
		{"fee(1), 2", "\n fee(1), // why\n 2,", ""},
		{"#[test]", "/// Doc.\n#[allow(unused)] #[test]", ""},
		{"{fee, Loan}", "{fee, fine, Loan}", ""},
		{"#[tokio::test]", "#[tokio::test] #[ignore]", "waits edited"},
		{`(expected = "late")`, "", "refuses edited"},
		{"Loan::new(1)", "Loan::new(2)", "waits affected"},
		{"(9, 18)", "(9, 10)", "rows edited restated"},
		{"#[case(1, 2)]", "", "rows edited dropped"},
		{", (3, 4)", "", "refuses edited dropped"},
	} {
		versions := []testfile.Versions{{Before: outlineTests(t, outlined), After: outlineTests(t, strings.ReplaceAll(outlined, c.from, c.to))}}
		originals := testfile.Originals(versions, nil)[0].Tests
		var got []string
		for i, test := range testfile.Compare(versions, nil)[0].Tests {
			if test.Touch != record.Untouched {
				got = append(got, test.Titles[1]+" "+string(test.Touch)+strings.Repeat(" restated", originals[i].Restated)+strings.Repeat(" dropped", originals[i].Dropped))
			}
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%q → %q: got %q", c.from, c.to, got)
		}
	}
}

func TestWithoutKeepsWhatNeedsNoMissingName(t *testing.T) {
	for missing, want := range map[string]string{"Loan::new": "plain rows refuses", "fee": "waits refuses", "plain": "plain waits rows refuses"} {
		files := map[string][]byte{"a.rs": []byte(outlined)}
		Language{}.Without(t.Context(), files, testfile.Names{missing: true})
		var got []string
		for _, p := range outlineTests(t, string(files["a.rs"])).Pieces {
			if p.Kind == testfile.Test {
				got = append(got, p.Title)
			}
		}
		if strings.Join(got, " ") != want || parse(t.Context(), files["a.rs"]).Broken {
			t.Errorf("without %s:\n%s", missing, files["a.rs"])
		}
	}
}

func TestTestsBringTheirDependenciesAndTargets(t *testing.T) {
	own := manifest("2021") + "[dependencies]\na = '1'\n[dev-dependencies]\nb = '1'\n[[test]]\nname = 'old'\n"
	other := manifest("2021") + "[dependencies]\na = '2'\n[dev-dependencies]\nb = '2'\nc = '1'\nd = {path = 'd'}\n"
	got := oneLine(cargo{}.Settings("x/Cargo.toml", []byte(own), []byte(other)))
	if want := "[dependencies] a = '1' [dev-dependencies] b = '1' c = '1' [package] edition = '2021' name = 'a' version = '0.1.0'"; got != want {
		t.Errorf("got %s", got)
	}
	if bumped := strings.ReplaceAll(own, "'1'", "'2'"); string(cargo{}.Settings("Cargo.toml", []byte(own), []byte(bumped))) != own {
		t.Error("a new version was carried over")
	}
}

// FuzzGraft grafts one text's tests on another. Code must stay in its place, and nothing may panic.
func FuzzGraft(f *testing.F) {
	f.Add(outlined, watched)
	f.Add(watched, "impl A { #[cfg(test)] fn a(")
	f.Add("mod a { #[test] fn a() { select! { => } } ", "use {}; use ::*; #[] #[cfg] #[path] mod a; lazy_static! { = ; }")
	f.Fuzz(func(t *testing.T, own, other string) {
		l, ctx := Language{}, t.Context()
		for _, text := range [][]byte{[]byte(own), []byte(other), l.Graft(ctx, []byte(own), []byte(other))} {
			source, tests := l.Split(ctx, text)
			if len(source) != len(text) || tests != nil && bytes.Count(tests, []byte("\n")) != bytes.Count(text, []byte("\n")) {
				t.Errorf("splitting %q moves its code", text)
			}
			if o := l.Statements(ctx, "", source); o != nil {
				_, sites := outline.Changed(outline.New(nil), o, record.ChangedFile{})
				probed(probe.Source{Text: text, Sites: sites}, "hits", 2021)
			}
			l.Tests(ctx, &testfile.File{}, text)
			l.Declares(ctx, "a.rs", text)
			l.Without(ctx, map[string][]byte{"a.rs": text}, testfile.Names{"a": true, "fee": true})
			l.OnlyTests(ctx, tree{"lib.rs": string(text)}, "a.rs")
		}
	})
}
