package languages

import (
	"testing"
	"unicode/utf8"

	"certus/engine/lang/result"
	"certus/engine/record"
)

// FuzzReport gives every runner's parser the same text. No test may hide behind
// another's name, since the twins are compared by name.
func FuzzReport(f *testing.F) {
	f.Add(`{"event":"failed","file":"/w/a.py","titles":["a"],"message":"\u001b[1mno"}` + "\n" + `{"event":"end"}`)
	f.Add(`{"testResults":[{"name":"/w/a.js","status":"failed","assertionResults":[{"ancestorTitles":[""],"title":"a","status":"passed"}]}]}`)
	f.Add(`{"Action":"run","Package":"m/a","Test":"A"}` + "\n" + `{"Action":"pass","Package":"m/a","Test":"A"}` + "\nFAIL m/b [build failed]\n")
	f.Add(`<testsuite><testcase name="a #2"><failure message="no"/></testcase><testcase name="a"/><testcase name="a"/></testsuite>`)
	f.Add("TAP version 13\n# Subtest: a\n    not ok 1 - b\n      ---\n      ...\nok 1 - a # SKIP\n1..1\n")
	f.Fuzz(func(t *testing.T, body string) {
		sel := record.SuiteSelection{Modules: map[string]string{"m": "."}, Files: []record.TestFileChange{{Path: "a.sh"}}}
		for _, runner := range []string{"pytest", "jest", "go", "junit"} {
			r := result.New(result.StrictRules)
			if r.Root = "/w"; Runner(runner).Parse(r, body, sel) != nil {
				continue
			}
			for i, c := range r.Cases {
				if r.ByName[c.Name] != i || r.Unit(c.Unit).Outcome == result.Absent {
					t.Errorf("%+v cannot be found again", c)
				}
				if len(c.Message) > 200+len("…") || !utf8.ValidString(c.Message) {
					t.Errorf("the message %q is unfit to show", c.Message)
				}
			}
		}
	})
}

func TestStoredRunsKeepTheNamesThatTheirRulesGave(t *testing.T) {
	for rules, want := range []string{"a #2", "a #2 #2"} {
		r := result.New(rules)
		for _, name := range []string{"a", "a", "a #2"} {
			r.Add(result.Case{Name: name, Outcome: result.Passed})
		}
		if got := r.Cases[2].Name; got != want {
			t.Errorf("rules %d: got %q, want %q", rules, got, want)
		}
	}
}
