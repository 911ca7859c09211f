//go:build long

package coverage_test

import (
	"fmt"
	"strings"
	"testing"

	"certus/engine"
	"certus/engine/change/changetest"
	"certus/engine/enginetest"
	"certus/engine/record"
)

// TestInGuests proves, for each language, a server that handles no signal. Its
// change holds one statement that the plan reaches and one that it does not.
func TestInGuests(t *testing.T) {
	const claim = "claim: It greets\nplan: [{id: get, http: {path: /}}]\nobligations: [{id: greets, expect: [{observe: get.body, equals: hello}]}]\n"
	for _, c := range []struct{ name, image, build, run, file, source, change string }{
		{"Python", "{debian: bookworm, packages: [python3]}", "", "PYTHONPATH=. python3 app.py", "app.py", `from http.server import *
class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        text = "old"
        CHANGE
        self.send_response(200); self.end_headers(); self.wfile.write(text.encode())
HTTPServer(("127.0.0.1", 8000), Handler).serve_forever()
`, "text = 'hello'\n        if self.path == '/x': text = 'never'"},
		{"Node", "{debian: trixie, packages: [nodejs, npm]}", "", "NODE_OPTIONS=--no-warnings node app.js", "app.js", `const http = require('http');
// Every request gets the same answer.
http.createServer((request, response) => {
  let text = 'old';
  CHANGE
  response.end(text);
}).listen(8000, '127.0.0.1');
`, "text = 'hello';\n  if (request.url === '/x') text = 'never';"},
		{"Go", "{debian: bookworm, packages: [golang-go]}", "go build -o app .", "./app", "app.go", `package main
import "net/http"
func serve(w http.ResponseWriter, r *http.Request) {
	text := "old"
	CHANGE
	w.Write([]byte(text))
}
func main() { http.ListenAndServe("127.0.0.1:8000", http.HandlerFunc(serve)) }
`, "text = \"hello\"\n\tif r.URL.Path == \"/x\" { text = \"never\" }"},
	} {
		t.Run(c.name, func(t *testing.T) {
			e := enginetest.Engine(t)
			repo := changetest.New(t)
			repo.Commit(changetest.Files{
				".certus/env.yaml": fmt.Sprintf("image: %s\nbuild: [%s]\nservices: {api: {run: %s, port: 8000, ready: {port: 8000}}}\n",
					c.image, c.build, c.run),
				".certus/policy.yaml": "repeats: 1\n",
				"go.mod":              "module app\n\ngo 1.19\n",
				c.file:                strings.Replace(c.source, "CHANGE", "", 1),
			})
			repo.Git("checkout", "-qb", "greet")
			repo.Commit(changetest.Files{".certus/claims/greet.yaml": claim, c.file: strings.Replace(c.source, "CHANGE", c.change, 1)})

			result := enginetest.Prove(t, e, engine.Request{Dir: repo.Dir, Head: "greet"})
			want := []record.Node{{Path: c.file, Lines: record.Lines{First: 6, Last: 6}}}
			if v := result.Verdict; v.Status != record.Inconclusive || len(result.Run.Change.Nodes) != 3 || fmt.Sprint(v.Unexecuted) != fmt.Sprint(want) {
				t.Errorf("%s: %s\nnodes %v, unexecuted %v, want %v\n%+v", v.Status, v.Headline, result.Run.Change.Nodes, v.Unexecuted, want, v.BootFailure)
			}
		})
	}
}
