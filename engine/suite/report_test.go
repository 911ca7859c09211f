package suite

import (
	"testing"
	"unicode/utf8"

	"certus/engine/record"
)

// FuzzReport gives every runner's parser the same text. No test may hide behind
// another's name, since the twins are compared by name.
func FuzzReport(f *testing.F) {
	f.Add(`{"event":"failed","file":"/w/a.py","titles":["a"],"message":"\u001b[1mno"}` + "\n" + `{"event":"end"}`)
	f.Add(`{"testResults":[{"name":"/w/a.js","status":"failed","assertionResults":[{"ancestorTitles":[""],"title":"a","status":"passed"}]}]}`)
	f.Add(`{"Action":"run","Package":"m/a","Test":"A"}` + "\n" + `{"Action":"pass","Package":"m/a","Test":"A"}` + "\nFAIL m/b [build failed]\n")
	f.Add(`<testsuite><testcase name="a #2"><failure message="no"/></testcase><testcase name="a"/><testcase name="a"/></testsuite>`)
	f.Fuzz(func(t *testing.T, body string) {
		for _, parse := range []func(*report) error{
			func(r *report) error { return r.parseEvents(body, "::") },
			func(r *report) error { return r.parseJest(body) },
			func(r *report) error { return r.parseGo(body, map[string]string{"m": "."}) },
			func(r *report) error { return r.parseJUnit(body, []record.TestFileChange{{Path: "a.sh"}}) },
		} {
			r := newReport(Rules)
			if r.root = "/w"; parse(r) != nil {
				continue
			}
			for i, c := range r.cases {
				if r.byName[c.name] != i || r.unit(c.unit).result == absent {
					t.Errorf("%+v cannot be found again", c)
				}
				if len(c.message) > maxMessage+len("…") || !utf8.ValidString(c.message) {
					t.Errorf("the message %q is unfit to show", c.message)
				}
			}
		}
	})
}

func TestStoredRunsKeepTheNamesThatTheirRulesGave(t *testing.T) {
	for rules, want := range []string{"a #2", "a #2 #2"} {
		r := newReport(rules)
		for _, name := range []string{"a", "a", "a #2"} {
			r.add(testCase{name: name, result: passed})
		}
		if got := r.cases[2].name; got != want {
			t.Errorf("rules %d: got %q, want %q", rules, got, want)
		}
	}
}
