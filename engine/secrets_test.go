package engine_test

import (
	"encoding/base64"
	"slices"
	"testing"

	"certus/engine"
	"certus/engine/enginetest"
	"certus/engine/record"
	"certus/sandbox/lifecycle"
)

const leased = python + `env:
  REGION: {required: true}
secrets:
  KEY: {services: [holder], fallback: stand-in}
services:
  holder:
    run: echo "key $KEY"; echo $$ > holder.pid; printf %s "$KEY" > key; exec sleep 999
    ready: {log: ^key}
`

func TestSecretsAreLeasedAndRedacted(t *testing.T) {
	const secret = "sk-live/9f8e7d6c5b4a"
	options := enginetest.Options(t)
	e, err := engine.New(options)
	if err != nil {
		t.Fatal(err)
	}
	s := scenario{
		env: leased,
		req: engine.Request{Variables: map[string]string{"REGION": "eu"}, Secrets: map[string]string{"KEY": secret}},
		claim: `claim: Only the holder has the key
plan:
  - {id: read, exec: {run: cat greeting.txt}}
  - {id: own, exec: {run: 'printf %s "$REGION:$KEY"'}}
  - {id: peek, exec: {run: "cat /proc/$(cat holder.pid)/environ"}}
  - {id: leak, exec: {run: "cat key"}}
  - {id: encoded, exec: {run: "base64 key"}}
  - {id: carried, exec: {run: "printf %s ${leak.stdout} | cmp - key"}}
obligations:
  - {id: new, expect: [{observe: read.stdout, equals: new}]}
  - id: leased
    expect:
      - {observe: own.stdout, equals: "eu:"}
      - {observe: peek.stderr, contains: Permission denied}
      - {observe: carried.exit_code, equals: 0}
`}
	r := s.prove(t, e, record.Verified)
	wantText(t, "the leak", artifact(t, e, r, r.Run.Trials[0].Head.Steps["leak"].Observation.Exec.Stdout), "[redacted:KEY]")
	wantNowhere(t, options.Data, secret)
	wantNowhere(t, options.Data, base64.StdEncoding.EncodeToString([]byte(secret))[:20])

	t.Run("a fork gets the fallback, in a world of its own", func(t *testing.T) {
		s.req.Fork = "someone/shop"
		fork := s.prove(t, e, record.Verified)
		head := fork.Run.Trials[0].Head
		wantText(t, "the key", artifact(t, e, fork, head.Steps["leak"].Observation.Exec.Stdout), "stand-in")
		if head.Provisioning.Manifest == r.Run.Trials[0].Head.Provisioning.Manifest {
			t.Error("the fork shares the repository's world")
		}
	})

	t.Run("a fork with no fallback is blocked", func(t *testing.T) {
		s.env = python + "secrets:\n  KEY: {services: [exec]}\n"
		if v := s.prove(t, e, record.Blocked).Verdict; v.BootFailure.Reason != lifecycle.SecretWithheld || v.BrokeBoot == "" {
			t.Errorf("got %+v, %q", *v.BootFailure, v.BrokeBoot)
		}
	})
}

func TestOnlyFixturesAnswer(t *testing.T) {
	s := scenario{
		env: python + `fixtures:
  payments:
    host: pay.example.com
    routes: [{method: POST, path: /charges, status: 201, json: {id: ch_1}}]
`,
		base: files{"call.py": `import http.client as h
for c, method in (h.HTTPSConnection("pay.example.com"), "POST"), (h.HTTPConnection("pay.example.com"), "GET"), (h.HTTPConnection("other.example.com"), "GET"):
    try:
        c.request(method, "/charges", '{"amount": 5}', {"Authorization": "Bearer hunter22"})
        print(c.getresponse().status)
    except OSError:
        print("refused")
`},
		claim: `claim: It charges
plan: [{id: read, exec: {run: cat greeting.txt}}, {id: call, exec: {run: python3 call.py}}]
obligations:
  - {id: new, expect: [{observe: read.stdout, equals: new}]}
  - id: called
    expect:
      - {observe: call.stdout, equals: "201\n501\nrefused\n"}
      - {observe: "call.calls.payments[0].json.amount", equals: 5}
      - {observe: read.calls.payments, equals: []}
`}
	r := s.prove(t, enginetest.Engine(t), record.Verified)
	wantText(t, "the header", r.Run.Trials[0].Head.Steps["call"].Observation.Calls["payments"][0].Request.Headers["authorization"], "Bearer [redacted")
	if !slices.ContainsFunc(r.Run.Entries, func(e record.Entry) bool {
		return e.Egress != nil && e.Egress.Host == "other.example.com:80" && !e.Egress.Allowed
	}) {
		t.Error("the refusal was not recorded")
	}
}
