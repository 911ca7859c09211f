package config

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestClaimSurvivesStorage(t *testing.T) {
	claim, err := ParseClaim("f", sample(t, "claim.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	if err := claim.Check("f", sampleEnv(t)); err != nil {
		t.Fatal(err)
	}
	want := &HTTPStep{Service: "web", Method: "POST", Path: "/members", JSON: json.RawMessage(`{"name":"Zoë","credit":12345678901234567890.10}`)}
	if diff := cmp.Diff(want, claim.Plan[0].HTTP); diff != "" {
		t.Error(diff)
	}
	if got := claim.Obligations[0].Expect[1]; string(got.Equals) != "null" || got.Line != 16 {
		t.Errorf("equals: null was read as %+v", got)
	}
	stored, _ := json.Marshal(claim)
	var loaded *Claim
	if err := json.Unmarshal(stored, &loaded); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(claim, loaded); diff != "" {
		t.Error(diff)
	}
}

// withObligation puts an obligation on line 3, and withStep a step.
func withObligation(text string) string {
	return "claim: c\nplan: [{id: a, http: {path: /}}]\nobligations: [" + text + "]"
}

func withStep(text string) string {
	return "claim: c\nobligations: [{id: o, statement: s}]\nplan: [" + text + "]"
}

func TestVacuousClaimsAreRefused(t *testing.T) {
	expect := func(text string) string { return withObligation("{id: o, expect: [{" + text + "}]}") }
	const here = "3: obligations[0].expect[0]"
	checkRefusals(t, parseClaim, []refusal{
		{withObligation(""), "3: obligations: must not be empty"},
		{withObligation("{id: o}"), "3: obligations[0]: has nothing to check"},
		{withObligation("{id: o, defer: {reason: later}}"), "3: obligations[0]: has nothing to check"},
		{withObligation("{id: o, statement: s, expect: []}"), "3: obligations[0].expect: is empty"},
		{withObligation("{id: o, statement: s, assert: }"), "3: obligations[0].assert: is empty"},
		{withObligation("{id: o, expct: []}"), `3: obligations[0]: unknown key "expct"; did you mean "expect"?`},
		{withObligation("{id: o, assert: true}"), "3: obligations[0].assert: reads no step"},
		{withObligation(`{id: o, assert: "'a' == 'a' // a"}`), "3: obligations[0].assert: reads no step"},
		{withObligation("{id: o, assert: a.status == 1, preserves: a.body}"), "3: obligations[0]: assert and preserves cannot be combined"},
		{withObligation("{id: o, assert: a.status == 1, except: {text: [x]}}"), "3: obligations[0].except: only preserves takes exceptions"},
		{withObligation("{id: o, preserves: a.json.x, except: {fields: [a.json.x]}}"), `3: obligations[0].except.fields[0]: "a.json.x" is not a part of anything`},
		{withObligation("{id: o, preserves: a, except: {text: ['.*']}}"), `3: obligations[0].except.text[0]: ".*" matches any text`},
		{withObligation("{id: o, preserves: [b.body]}"), `3: obligations[0].preserves[0]: unknown step "b"`},
		{withObligation("{id: o, statement: s}, {id: o, statement: t}"), `3: obligations[1].id: the id "o" is already used`},
		{expect("observe: a.status"), here + ": has no condition"},
		{expect("observe: a.status, equal: 1"), here + `: unknown key "equal"; did you mean "equals"?`},
		{expect("observe: a.status, equals: "), here + ".equals: the value is missing"},
		{expect("observe: a.status, gt: "), here + ".gt: is empty"},
		{expect("observe: a.status, gt: '1'"), here + ".gt: expected a number"},
		{expect("observe: a.status, equals: 0755"), here + `.equals: "0755" could be octal`},
		{expect("observe: a.status, equals: .nan"), here + `.equals: ".nan" is not a number that JSON can hold`},
		{expect("observe: a.body, contains: ''"), here + ".contains: everything contains"},
		{expect("observe: a.body, matches: '(x|.*)y?'"), here + `.matches: "(x|.*)y?" matches any text`},
		{expect("observe: a.body, matches: '(?=x)'"), here + ".matches: invalid regular expression"},
		{expect("observe: a.body, matches: " + strings.Repeat("a", MaxPattern+1)), here + ".matches: the regular expression is longer"},
		{expect("observe: a.body, present: false"), here + ".present: write absent: true"},
		{expect("observe: a.body, absent: false"), here + ".absent: write present: true"},
		{expect("observe: a.body, absent: true, equals: 1"), here + ": a value that is absent"},
		{expect("observe: a.jsno.x, absent: true"), here + `.observe: unknown http observation "jsno"; did you mean "json"?`},
		{expect("observe: a.json, equals: {id: '${a.status}'}"), here + `.equals.id: "${a.status}" is not filled in here`},
		{expect("observe: a, present: true"), here + ".observe: names a whole step"},
		{expect("observe: a..b, present: true"), here + ".observe: in the path"},
	})
	if err := parseClaim([]byte(expect("observe: a.body, matches: '^x*$'"))); err != nil {
		t.Errorf("an anchored pattern can fail, yet: %v", err)
	}
}

func TestPlanRefusals(t *testing.T) {
	checkRefusals(t, parseClaim, []refusal{
		{withStep("{id: a}"), "3: plan[0]: needs one of http, exec"},
		{withStep("{id: a, exec: x, sql: y}"), "3: plan[0]: exec and sql cannot be combined"},
		{withStep("{id: a, exec: x, tests: {}}"), `3: plan[0]: unknown key "tests"`},
		{withStep("{id: a, exec: x, line: 9}"), `3: plan[0]: unknown key "line"`},
		{withStep("{id: a.b, exec: x}"), `3: plan[0].id: "a.b" cannot be named in an expression`},
		{withStep("{id: in, exec: x}"), `3: plan[0].id: "in" is a reserved word`},
		{withStep("{id: a, exec: x}, {id: a, exec: y}"), `3: plan[1].id: the id "a" is already used`},
		{withStep("{id: a, exec: 'x ${b.stdout}'}, {id: b, exec: y}"), `3: plan[0].exec.run: the step "b" has not run`},
		{withStep("{id: a, http: {path: /, json: {k: ['${a.status}']}}}"), `3: plan[0].http.json.k[0]: the step "a" has not run`},
		{withStep("{id: a, http: {path: 'http://other.example/'}}"), "3: plan[0].http.path: expected a path"},
		{withStep("{id: a, http: {path: /, json: {}, body: x}}"), "3: plan[0].http: json and body cannot be combined"},
		{withStep("{id: a, exec: x}, {id: b, sql: 'select ${a.stdout}'}"), `3: plan[1].sql.query: "${a.stdout}" is not filled in here; pass it under args`},
		{withStep("{id: a, exec: {run: x, dir: ..}}"), "3: plan[0].exec.dir: "},
		{withStep("{id: a, exec: x, until: {timeout: 5s}}"), "3: plan[0].until: needs one of expect, assert"},
		{withStep("{id: a, exec: x, until: {assert: a.exit_code == 0, timeout: 2h}}"), "3: plan[0].until.timeout: "},
		{withStep("{id: a, exec: x, until: {assert: b.exit_code == 0}}, {id: b, exec: y}"), "3: plan[0].until.assert: reads no step that has run"},
	})
}

func TestClaimIsHeldAgainstTheEnvironment(t *testing.T) {
	env := sampleEnv(t)
	checkRefusals(t, func(data []byte) error {
		claim, err := ParseClaim("unexpected", data)
		if err != nil {
			return err
		}
		return claim.Check("f", env)
	}, []refusal{
		{withStep("{id: a, sql: select 1}"), `3: step a: say which datastore is meant: "db, jobs"`},
		{withStep("{id: a, exec: {run: x, env: {A: '${datastores.db.url}', B: '${datastores.job.url}'}}}"), `3: step a: unknown datastore "job"`},
		{withStep("{id: a, http: {service: worker, path: /}}"), `3: step a: unknown service with a port "worker"; the only one is "web"`},
		{withObligation("{id: o, expect: {observe: a.calls.mial, absent: true}}"), `3: "a.calls.mial": unknown fixture "mial"; did you mean "mail"?`},
		{withObligation("{id: o, preserves: a.changes.bd}"), `3: "a.changes.bd": unknown datastore`},
	})
}

func TestTheManualsExamplesAreValid(t *testing.T) {
	example := func(page string) []byte {
		text, err := os.ReadFile("../docs/" + page)
		if err != nil {
			t.Fatal(err)
		}
		_, text, _ = bytes.Cut(text, []byte("```yaml\n"))
		text, _, _ = bytes.Cut(text, []byte("```"))
		return text
	}
	env, err := ParseEnv("configuration.md", example("configuration.md"))
	if err != nil {
		t.Fatal(err)
	}
	claim, err := ParseClaim("claims.md", example("claims.md"))
	if err != nil {
		t.Fatal(err)
	}
	if err := claim.Check("claims.md", env); err != nil {
		t.Error(err)
	}
}
