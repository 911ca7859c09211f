package engine_test

import (
	"strings"
	"testing"

	"certus/engine/enginetest"
	"certus/engine/record"
)

// fragile serves greeting.txt, having first done what harm.txt says.
const (
	fragileEnv = python + "services: {api: {run: exec python3 api.py, port: 8000, ready: {http: /health}}}\n"
	fragile    = `import os
from http.server import BaseHTTPRequestHandler, HTTPServer

class API(BaseHTTPRequestHandler):
    status = 200
    def do_GET(self):
        harm = open("harm.txt").read() if self.path == "/" else ""
        if harm == "crash":
            os._exit(3)
        if harm == "sicken":
            API.status = 500
        self.send_response(API.status)
        self.end_headers()
        self.wfile.write(open("greeting.txt", "rb").read() if API.status == 200 else b"")
        self.connection.shutdown(1)
        if self.path == "/":
            pass  # replied

HTTPServer(("127.0.0.1", 8000), API).serve_forever()
`
	servedGreeting = `claim: The greeting is new
plan: [{id: read, http: {path: /}}]
obligations: [{id: new, expect: [{observe: read.body, equals: new}]}]
`
)

func TestARefutationNeedsAHealthyTwin(t *testing.T) {
	e := enginetest.Engine(t)
	asksTheService := strings.Replace(greets, "grep -q new greeting.txt",
		`python3 -c "import urllib.request as r; print(r.urlopen('http://localhost:8000').read())" | grep -q new`, 1)
	for name, c := range map[string]struct {
		base, head string
		byTest     bool
		want       record.Status
		says       string
	}{
		"half-dead":            {base: "sicken", head: "sicken", want: record.Inconclusive, says: "the service api failed its readiness probe (status 500)"},
		"half-dead under test": {base: "sicken", head: "sicken", byTest: true, want: record.Inconclusive, says: "the service api failed its readiness probe"},
		"crashed":              {head: "crash", want: record.Failed, says: "the service api exited with code 3 on HEAD in every repeat"},
		"crashed under test":   {head: "crash", byTest: true, want: record.Failed, says: "the service api exited with code 3 on HEAD in every repeat"},
	} {
		t.Run(name, func(t *testing.T) {
			s := scenario{env: fragileEnv, claim: servedGreeting, base: files{"api.py": fragile, "harm.txt": c.base}, head: files{"harm.txt": c.head}}
			if c.byTest {
				s.env, s.claim, s.head["test.sh"] = s.env+shellSuite, "", asksTheService
			}
			wantText(t, "the headline", s.prove(t, e, c.want).Verdict.Headline, c.says)
		})
	}
}

func TestWhatRunsJustAfterTheReplyIsCovered(t *testing.T) {
	late := strings.Replace(fragile, "pass  # replied", `__import__("threading").Timer(0.05, later).start()`, 1)
	late = strings.Replace(late, "class API", "def later():\n    print(\"sent\")\n\nclass API", 1)
	s := scenario{env: fragileEnv, claim: servedGreeting, base: files{"api.py": fragile, "harm.txt": ""}, head: files{"api.py": late}}
	s.prove(t, enginetest.Engine(t), record.Verified)
}
