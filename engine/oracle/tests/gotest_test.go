package tests_test

import (
	"strings"
	"testing"
)

func TestGo(t *testing.T) {
	const (
		buggy  = "package calc\nfunc Add(a, b int) int { if a < 0 { a = -a }; return a + b }\nfunc Neg(a int) int { return -a }\n"
		fixed  = "package calc\nfunc Add(a, b int) int { return a + b }\nfunc Neg(a int) int { return -a }\n"
		old    = "package calc\nimport \"testing\"\nfunc TestNeg(t *testing.T) { if Neg(1) != -1 { t.Fatal() } }\n"
		tagged = "//go:build e2e\n\npackage e2e\nimport \"testing\"\nfunc TestFails(t *testing.T) { t.Fail() }\n"
		signs  = "func TestSigns(t *testing.T) { t.Run(\"minus one\", func(t *testing.T) { if Add(-1, 1) != 0 { t.Fatal(\"wrong\") } }) }\n"
	)
	play(t, "go", files{"go.mod": "module example.com/m\ngo 1.19\n", "calc/calc.go": buggy, "calc/calc_test.go": old}, []scenario{{
		name:     "a fix beside a test that fails on both",
		base:     files{"calc/a_test.go": "package calc\nimport \"testing\"\nfunc TestBroken(t *testing.T) { t.Fatal(\"as ever\") }\n"},
		head:     files{"calc/calc.go": fixed, "calc/calc_test.go": old + signs},
		want:     readings{"tests": "refuted B calc.TestSigns, calc.TestSigns/minus_one | satisfied B", "neighbouring-tests": "satisfied B | satisfied B"},
		findings: []string{"test-already-failing …calc.TestBroken…as ever"},
	}, {
		name: "a new function and a new package",
		head: files{
			"calc/calc.go": buggy + "func Two() int { return 2 }\n", "calc/calc_test.go": old + "func TestTwo(t *testing.T) { Two() }\n",
			"one/one.go": "package one\nconst One = 1\n", "m_test.go": "package m\nimport (\"testing\"; \"example.com/m/one\")\nfunc TestOne(t *testing.T) { t.Log(one.One) }\n",
		},
		want: readings{"tests": "refuted C TestOne, calc.TestTwo | satisfied B"},
	}, {
		name: "a package that build tags leave out",
		head: files{"calc/calc.go": fixed, "calc/calc_test.go": old + signs, "e2e/a_test.go": "//go:build e2e\n\n" + old},
		want: readings{"tests": "refuted B calc.TestSigns… | satisfied B"},
	}, {
		name: "a package that the command's tags take in", suite: `{runner: go, run: 'go test -tags "unit e2e"'}`,
		head: files{"calc/calc.go": fixed, "calc/calc_test.go": old + signs, "e2e/a_test.go": tagged},
		want: readings{"tests": "… | refuted B e2e.TestFails"},
	}, {
		name: "a package that a variable's tags take in", suite: "{runner: go, env: {GOFLAGS: -tags=e2e}}",
		head: files{"calc/calc.go": fixed, "calc/calc_test.go": old + signs, "e2e/a_test.go": tagged},
		want: readings{"tests": "… | refuted B e2e.TestFails"},
	}, {
		name: "BASE panics inside the test",
		base: files{"calc/calc.go": strings.Replace(buggy, "a = -a", "panic(a)", 1)},
		head: files{"calc/calc.go": fixed, "calc/calc_test.go": old + signs},
		want: readings{"tests": "refuted B calc.TestSigns… | satisfied B"},
	}, {
		name: "HEAD exits inside an old test", guards: "all",
		head: files{"calc/calc.go": "package calc\nimport \"syscall\"\nfunc Neg(a int) int { syscall.Exit(0); return a }\n"},
		want: readings{"existing-tests": "satisfied B | inconclusive …"},
	}, {
		name: "HEAD does not compile", guards: "all",
		head: files{"calc/calc.go": "package calc\n"},
		want: readings{"existing-tests": "satisfied B | refuted B package calc"},
	}})
}
