//go:build long

package scaffold_test

import (
	"testing"

	"certus/config"
	"certus/engine"
	"certus/engine/change/changetest"
	"certus/engine/enginetest"
	"certus/engine/record"
	"certus/sandbox/image/imagetest"
)

type tree = changetest.Files

func wantVerified(t *testing.T, repo *changetest.Repo, env string, base, head string) *engine.Result {
	t.Helper()
	options := enginetest.Options(t)
	options.Sandbox.Egress.Private = []string{"127.0.0.1"}
	e, err := engine.New(options)
	if err != nil {
		t.Fatal(err)
	}
	r := enginetest.Prove(t, e, engine.Request{Dir: repo.Dir, Target: base, Head: head, Env: []byte(env),
		PolicyDefaults: []byte(enginetest.NoMutants + enginetest.NoSearch + "repeats: 1\n")})
	if r.Verdict.Status != record.Verified {
		t.Fatalf("%s\n%s", env, config.JSON(r.Verdict))
	}
	return r
}

func TestAnImageWithOnlyBusyBoxAndMusl(t *testing.T) {
	repo := changetest.New(t)
	base := repo.Commit(tree{"greeting.txt": "old", "tools.txt": "one", "test/run.sh": `if [ -s site/index.html ]; then
	echo '<testsuite name="site"><testcase classname="site" name="is built"/></testsuite>' >report.xml
fi
`})
	head := repo.Commit(tree{"greeting.txt": "new", "tools.txt": "two", ".certus/claims/greeting.yaml": `claim: The site greets anew
plan:
  - {id: page, http: {path: /}}
  - {id: tool, exec: {run: "ls ~/.local/bin; ! command -v bash apt-get", terminal: true}}
  - {id: call, exec: musl-get mail.example.org}
obligations:
  - {id: new, expect: [{observe: page.body, equals: new}]}
  - {id: set_up_again, expect: [{observe: tool.stdout, equals: "two\r\n"}, {observe: tool.exit_code, equals: 0}]}
  - {id: resolved, expect: [{observe: call.stdout, contains: queued}, {observe: "call.calls.mail[0].method", equals: GET}]}
`})
	r := wantVerified(t, repo, `image: {oci: "`+imagetest.Serve(t, "alpine:3.22")+`"}
setup: {inputs: [tools.txt], run: "mkdir -p ~/.local/bin && touch ~/.local/bin/$(cat tools.txt)"}
build: mkdir site && cp greeting.txt site/index.html
fixtures:
  mail: {host: mail.example.org, routes: [{path: /, body: queued}]}
services:
  web: {run: httpd -f -p $PORT -h site, port: 8000, ready: {http: /}}
tests: {runner: junit, run: sh test/run.sh, report: report.xml, match: ["test/*.sh"]}
`, base, head)
	ranTests := false
	for _, entry := range r.Run.Entries {
		ranTests = ranTests || entry.Observation != nil && entry.Observation.Tests != nil
	}
	if !ranTests {
		t.Error("the suite was not run")
	}
}
