package triage

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

// testdata/logs.txt holds what real tools printed, without most of their stacks. Each log follows a line that lists its causes.
func TestARemarkIsNoCause(t *testing.T) {
	if causes := Causes("[INFO] Environment variable POST_PROCESS not defined"); len(causes) > 0 {
		t.Errorf("got %v", causes)
	}
}

func TestCausesInRealLogs(t *testing.T) {
	text, err := os.ReadFile("testdata/logs.txt")
	if err != nil {
		t.Fatal(err)
	}
	for _, section := range strings.Split("\n"+string(text), "\n== ")[1:] {
		want, log, _ := strings.Cut(section, "\n")
		var got []string
		for _, c := range Causes(log) {
			got = append(got, strings.TrimSuffix(fmt.Sprintf("%s: %s", c.Kind, c.Name), ": "))
			if !slices.Contains(Relevant(log, 4), c.Line) {
				t.Errorf("%q is not among the relevant lines, %q", c.Line, Relevant(log, 4))
			}
		}
		if strings.Join(got, ", ") != strings.TrimPrefix(want, "nothing") {
			t.Errorf("got %q, want %q, in:\n%s", got, want, log)
		}
	}
}

func TestRelevantLines(t *testing.T) {
	for log, want := range map[string]string{
		"a\nb\nc\n": "b|c",
		"E   assert f() == 1\nE    +  where 2 = f()\nend":                              "E   assert f() == 1",
		"start\n\x1b[31mTypeError: x\x1b[0m\n    at Error.f (a.js)\nTypeError: x\nend": "TypeError: x",
		"error 1\nerror 2\nerror 3\nend":                                               "error 1|error 3",
	} {
		if got := strings.Join(Relevant(log, 2), "|"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
