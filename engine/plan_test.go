package engine_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"certus/engine"
	"certus/engine/change/changetest"
	"certus/engine/enginetest"
	"certus/engine/record"
	"certus/sandbox/lifecycle"
)

const echoServer = `import json
from http.server import BaseHTTPRequestHandler, HTTPServer

class Echo(BaseHTTPRequestHandler):
    count = 0
    def do_GET(self):
        Echo.count += self.path == "/count"
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        self.send_response(303 if self.path == "/login" else 200)
        if self.path == "/login":
            self.send_header("Set-Cookie", "who=" + sent)
            self.send_header("Location", "http://shop.example/home?a=1")
        self.end_headers()
        self.wfile.write(json.dumps({"path": self.path, "sent": sent, "cookie": self.headers.get("Cookie", ""),
            "token": self.headers.get("X-Token"), "count": Echo.count, "odd": "a b'; touch hacked #"}).encode())
    do_POST = do_GET

HTTPServer(("127.0.0.1", 8000), Echo).serve_forever()
`

func TestAPlanCarriesValuesAndCookies(t *testing.T) {
	s := scenario{
		env:  python + "services:\n  echo: {run: python3 echo.py, port: 8000}\n",
		base: files{"echo.py": echoServer},
		claim: `claim: Steps build on each other
plan:
  - {id: read, exec: {run: cat greeting.txt}}
  - {id: login, http: {method: POST, path: /login, as: first, form: {name: one}}}
  - {id: home, http: {path: "${login.headers.location}", as: first, headers: {X-Token: "t-${login.status}"}}}
  - {id: stranger, http: {path: "/find/${home.json.odd}", as: second}}
  - {id: typed, http: {method: POST, path: /, json: {z: "${login.status}", a: "is ${login.status}"}}}
  - {id: polled, http: {path: /count}, until: {assert: polled.json.count >= 3, every: 10ms}}
  - {id: shell, exec: {run: "printf '%s|' ${home.json.odd} '${home.json.odd}' \"${home.json.odd}\"; ls hacked"}}
  - {id: tty, exec: {run: "test -t 1 && echo terminal", terminal: true}}
obligations:
  - {id: new, expect: [{observe: read.stdout, equals: new}]}
  - id: carried
    expect:
      - {observe: login.status, equals: 303}
      - {observe: home.json.path, equals: "/home?a=1"}
      - {observe: home.json.cookie, equals: who=name=one}
      - {observe: home.json.token, equals: t-303}
      - {observe: stranger.json.cookie, equals: ""}
      - {observe: stranger.json.path, equals: "/find/a%20b%27%3B%20touch%20hacked%20%23"}
      - {observe: typed.json.sent, equals: '{"z":303,"a":"is 303"}'}
      - {observe: polled.json.count, equals: 3}
      - {observe: shell.stdout, equals: "a b'; touch hacked #|a b'; touch hacked #|a b'; touch hacked #|"}
      - {observe: shell.stderr, contains: No such file}
      - {observe: tty.stdout, contains: terminal}
`}
	e := enginetest.Engine(t)
	r := s.prove(t, e, record.Verified)
	wantText(t, "the cast", artifact(t, e, r, *r.Run.Trials[0].Head.Steps["tty"].Observation.Exec.Cast), `"o","terminal`)
}

func TestAStepThatLacksItsValueRefutes(t *testing.T) {
	s := scenario{env: python, claim: `claim: The order can be fetched
plan:
  - {id: order, exec: {run: "echo '{}'"}}
  - {id: fetch, exec: {run: "echo ${order.json.id}"}}
obligations: [{id: fetched, expect: [{observe: fetch.exit_code, equals: 0}]}]
`}
	r := s.prove(t, enginetest.Engine(t), record.Failed)
	wantText(t, "the reason", r.Verdict.Obligations[0].Reason, "order.json.id")
}

func TestSetupRunsOncePerWorldUnlessItsInputsChange(t *testing.T) {
	e := enginetest.Engine(t)
	s := scenario{
		env:  python + "setup: {inputs: [deps.txt], run: [\"ls >> $HOME/seen; mkdir -p installed; touch installed/$(cat deps.txt)\"]}\n",
		base: files{"deps.txt": "v1"},
		claim: `claim: Setup has run
plan: [{id: read, exec: {run: cat greeting.txt}}, {id: seen, exec: {run: cat ~/seen}}, {id: installed, exec: {run: ls installed}}]
obligations: [{id: new, expect: [{observe: read.stdout, equals: new}]}]
`}
	printed := func(r *engine.Result, side lifecycle.Side, step string) string {
		return artifact(t, e, r, r.Run.Trials[0].Side(side).Steps[step].Observation.Exec.Stdout)
	}
	if seen := printed(s.prove(t, e, record.Verified), lifecycle.Head, "seen"); seen != "deps.txt\n" {
		t.Errorf("setup saw %q", seen)
	}
	s.head = files{"deps.txt": "v2"}
	r := s.prove(t, e, record.Verified)
	if base, head := printed(r, lifecycle.Base, "installed"), printed(r, lifecycle.Head, "installed"); base != "v1\n" || head != "v2\n" {
		t.Errorf("BASE has %q and HEAD %q", base, head)
	}
	wantText(t, "what BASE's second setup saw", printed(r, lifecycle.Base, "seen"), "greeting.txt")
}

func TestChangesThatNeedNoGuest(t *testing.T) {
	e, err := engine.New(engine.Options{Data: t.TempDir(), Cache: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}

	t.Run("an invalid env.yaml blocks, and the review is still there", func(t *testing.T) {
		s := scenario{env: python + "servics: {}\n", head: files{"a.py": "<<<<<<< HEAD\nx = 1\n=======\nx = 2\n>>>>>>> other\n"}}
		v := s.prove(t, e, record.Blocked).Verdict
		if f := v.BootFailure; f.Reason != lifecycle.InvalidEnv || f.Line != 2 {
			t.Errorf("got %+v", *f)
		}
		wantText(t, "the message", v.BootFailure.Message, "services")
		if !slices.ContainsFunc(v.Findings, func(f record.Finding) bool { return f.Path == "a.py" }) {
			t.Errorf("findings: %v", v.Findings)
		}
	})
	t.Run("source cannot be declared a test by the change itself", func(t *testing.T) {
		s := scenario{env: python + "tests: {runner: pytest}\n", head: files{
			".certus/env.yaml": python + "tests: {runner: pytest, support: [pay.py]}\n", "pay.py": "x = 1\n", "test_pay.py": "y = 1\n",
		}}
		// This engine has no agent to boot, and the change is recorded all the same.
		if nodes := s.prove(t, e, record.Blocked).Run.Change.Nodes; len(nodes) != 1 || nodes[0].Path != "pay.py" {
			t.Errorf("changed nodes: %v", nodes)
		}
	})
	for name, c := range map[string]struct {
		base, head files
		want       error
	}{
		"no env.yaml": {files{"a.txt": "1"}, files{"a.txt": "2"}, engine.ErrNoEnv},
		"only docs":   {files{".certus/env.yaml": python}, files{"docs/a.txt": "2", "README.md": "3"}, engine.ErrSkipped},
	} {
		t.Run(name, func(t *testing.T) {
			repo := changetest.New(t)
			if _, err := e.Prove(t.Context(), engine.Request{Dir: repo.Dir, Target: repo.Commit(c.base), Head: repo.Commit(c.head)}); !errors.Is(err, c.want) {
				t.Errorf("got %v, want %v", err, c.want)
			}
		})
	}
}

func TestAServiceThatDiesInTheLastStepProvesNothing(t *testing.T) {
	s := scenario{env: python + "services:\n  worker: {run: \"echo $$ > pid; echo up; exec sleep 999\", ready: {log: up}}\n", claim: `claim: The greeting is new
plan: [{id: read, exec: {run: "cat greeting.txt; kill $(cat pid); sleep 2"}}]
obligations: [{id: new, expect: [{observe: read.stdout, equals: new}]}]
`}
	r := s.prove(t, enginetest.Engine(t), record.Inconclusive)
	wantText(t, "the reason", r.Verdict.Obligations[0].Reason, "worker was killed by SIGTERM")
}

func TestLintersReportOnChangedLines(t *testing.T) {
	const log = `{"version": "2.1.0", "runs": [{"tool": {"driver": {"name": "style"}}, "results": [{"ruleId": "S1", "message": {"text": "too terse"},
		"locations": [{"physicalLocation": {"artifactLocation": {"uri": "greeting.txt"}, "region": {"startLine": 1}}}]}]}]}`
	s := scenario{
		env:  python + "linters:\n  - {run: cp canned.json out.sarif, sarif: out.sarif}\n  - {run: \"true\", sarif: none.sarif}\n",
		base: files{"canned.json": log},
	}
	found := fmt.Sprint(s.prove(t, enginetest.Engine(t), record.Verified).Verdict.Findings)
	wantText(t, "the findings", found, "too terse")
	wantText(t, "the findings", found, "it left no none.sarif")
}
