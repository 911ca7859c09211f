package builtin_test

import (
	"strings"
	"testing"

	"certus/engine/oracle/builtin"
	"certus/engine/record"
)

// bodies makes a trial of each "BASE | HEAD".
func bodies(pairs ...string) (trials []builtin.Twins) {
	for _, pair := range pairs {
		base, head, _ := strings.Cut(pair, " | ")
		trials = append(trials, builtin.Twins{Base: evidence(store.HTTP(200, base)), Head: evidence(store.HTTP(200, head))})
	}
	return trials
}

func TestPreservesTellsChanceFromChange(t *testing.T) {
	for name, c := range map[string]struct {
		except string
		trials []string
		want   record.Outcome
		says   string
	}{
		"a clock that agrees in some trials": {trials: []string{`{"t":1} | {"t":1}`, `{"t":2} | {"t":3}`, `{"t":4} | {"t":4}`},
			want: unreadable, says: `web.json.t varies between BASE's own repeats, so it cannot show that the twins differ Leave it out with ` + "`" + `except: {fields: ["web.json.t"]}`},
		"a clock that agrees in all":            {trials: []string{`{"t":1} | {"t":1}`, `{"t":2} | {"t":2}`}, want: satisfied},
		"a minute that turns in the last trial": {trials: []string{`{"m":1,"s":57} | {"m":1,"s":58}`, `{"m":1,"s":59} | {"m":2,"s":0}`}, want: unreadable, says: "web.json.s"},
		"a clock that holds still on BASE":      {trials: []string{"at 12:00:01 | at 12:00:00", "at 12:00:01 | at 12:00:02"}, want: unreadable, says: "text: [PATTERN]"},
		"in each item":                          {trials: []string{`[{"id":1}] | [{"id":2}]`, `[{"id":3}] | [{"id":4}]`}, want: unreadable, says: `["web.json.id"]`},
		"a change beside a clock":               {trials: []string{`{"t":1,"n":5} | {"t":1,"n":6}`, `{"t":2,"n":5} | {"t":3,"n":6}`}, want: refuted},
		"a token that becomes null":             {trials: []string{`{"t":1} | {"t":null}`, `{"t":2} | {"t":null}`}, want: refuted},
		"a token that goes":                     {trials: []string{`{"t":1} | {}`, `{"t":2} | {}`}, want: refuted},
		"an error page":                         {trials: []string{`{"t":1} | oops`, `{"t":2} | oops`}, want: refuted},
		"a steady time that changes":            {trials: []string{"12:00:00 | 13:00:00", "12:00:00 | 13:00:00"}, want: refuted},
		"spacing":                               {trials: []string{`{"a":1} | {"a": 1}`}, want: refuted},
		"a token, once":                         {trials: []string{`{"t":"tok_1798370720"} | {"t":"tok_1798370721"}`}, want: unreadable, says: "too few repeats"},
		"a change beside a token, once":         {trials: []string{"1798370720 costs 200 | 1798370721 costs 180"}, want: refuted},
		"a field left out":                      {except: "{fields: [web.json.items.id]}", trials: []string{`{"items":[{"id":1},{"id":2}]} | {"items":[{"id":3},{"id":4}]}`}, want: satisfied},
		"one item left out":                     {except: `{fields: ["web.json[0]"]}`, trials: []string{`[1,2] | [3,4]`}, want: refuted},
		"a field left out must be there":        {except: "{fields: [web.json.t]}", trials: []string{`{"t":1} | {}`}, want: refuted},
		"text left out":                         {except: `{text: ['t=\d+']}`, trials: []string{"t=1 n=5 | t=2 n=5"}, want: satisfied},
		"a change beside it":                    {except: `{text: ['t=\d+']}`, trials: []string{"t=1 n=5 | t=2 n=6"}, want: refuted},
		"a secret stays unknown":                {except: "{text: [redacted]}", trials: []string{"[redacted:A] | [redacted:A]"}, want: unreadable},
	} {
		check := "preserves: [web]"
		if c.except != "" {
			check += "\n    except: " + c.except
		}
		// Whichever trial comes first, the answer is the same.
		for i := range c.trials {
			r := read(t, check, append(bodies(c.trials[i:]...), bodies(c.trials[:i]...)...)...)
			if r.Outcome != c.want || !strings.Contains(r.Reason+" "+r.Remedy, c.says) {
				t.Errorf("%s, from trial %d: %+v, want %s, %q", name, i, r, c.want, c.says)
			}
		}
	}
}

func TestAStoredPreservesOracleKeepsItsReadings(t *testing.T) {
	stored := record.Oracle{Language: record.LanguagePreserves, Source: "[\n  \"web.body\"\n]", Inputs: []string{"web.body"}}
	for _, c := range []struct {
		trials []string
		want   []record.Outcome
	}{
		{[]string{"1798370720 | 1798370721"}, []record.Outcome{refuted}},
		{[]string{"1 | 1", "2 | 3"}, []record.Outcome{satisfied, unreadable}},
	} {
		for i, r := range builtin.Read(t.Context(), stored, nil, bodies(c.trials...)) {
			if r.Head.Outcome != c.want[i] {
				t.Errorf("%q, trial %d: %+v", c.trials, i, r.Head)
			}
		}
	}
}
