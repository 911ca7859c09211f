package difference_test

import (
	"testing"

	"certus/engine/lang/call"
	"certus/engine/ledger/redact"
	"certus/engine/oracle/difference"
)

func TestAnswersThatAPatternHidDoNotAgree(t *testing.T) {
	for text, want := range map[string]bool{"sess_1": true, redact.RulePrefix + "session]": false} {
		line := &call.Line{Answer: call.Answer{Results: []call.Result{{Value: call.Value{Kind: call.String, Text: text}}}}}
		if pair := (difference.Pair{Base: line, Head: line}); pair.Agrees() != want || pair.Differs() {
			t.Errorf("%s on both twins: agrees %t, differs %t", text, pair.Agrees(), pair.Differs())
		}
	}
}

func TestALineThatMovedIsNoDifference(t *testing.T) {
	for _, c := range []struct {
		base, head string
		differs    bool
	}{
		{`File "/work/a.py", line 30, in f`, `File "/work/a.py", line 26, in f`, false},
		{"at f (/work/a.ts:3:14)", "at f (/work/a.ts:5:2)", false},
		{"/work/a.go:3: empty", "/work/a.go:4: missing", true},
		{"bad token, line 3", "bad token, line 4", true},
	} {
		for name, answer := range map[string]func(string) call.Answer{
			"failure": func(text string) call.Answer { return call.Answer{Failure: &call.Failure{Message: text}} },
			"result": func(text string) call.Answer {
				return call.Answer{Results: []call.Result{{Value: call.Value{Kind: call.List, Items: []call.Value{{Kind: call.String, Text: text}}}}}}
			},
		} {
			if pair := (difference.Pair{Base: &call.Line{Answer: answer(c.base)}, Head: &call.Line{Answer: answer(c.head)}}); pair.Differs() != c.differs {
				t.Errorf("as a %s, %q and %q: differs is %t", name, c.base, c.head, pair.Differs())
			}
		}
	}
}
