package config

import (
	"io/fs"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
)

func TestLintReadsEveryFileAndWhatItNames(t *testing.T) {
	file := func(text string) *fstest.MapFile { return &fstest.MapFile{Data: []byte(text)} }
	report := Lint(fstest.MapFS{
		EnvPath: file(anImage + `services: {w: {run: x}}
datastores: {db: {kind: redis, seed: gone.txt}}
setup: {inputs: [go.mod, go.sum], run: x}
env: {PATH: "bin:$PATH"}`),
		"go.mod":                 file(""),
		PolicyPath:               file("repeats: 0"),
		Dir + "/policy.yml":      file(""),
		ClaimsDir + "/a/b.yml":   file(withStep("{id: a, http: {path: /}}")),
		ClaimsDir + "/link.yaml": {Mode: fs.ModeSymlink, Data: []byte("a/b.yml")},
		ClaimsDir + "/README.md": file(""),
	}, func(file string, claim *Claim) Problems { return Problems{{file, 1, "engine saw " + claim.Claim}} })
	want := `.certus/env.yaml:2: services.w: has no port and no readiness signal, so every run would be BLOCKED
.certus/env.yaml:3: datastores.db.seed: the repository has no file "gone.txt"
.certus/claims/a/b.yml:1: engine saw c
.certus/claims/a/b.yml:3: step a: needs a service with a port, and env.yaml declares none
.certus/claims/link.yaml:1: this must be a regular file; a run does not follow links
.certus/policy.yaml:1: repeats: must be from 1 to 100, not "0"
.certus/env.yaml:1: no tests are declared, so only claim files can prove a pull request
.certus/env.yaml:4: setup.inputs: "go.sum" matches no file
.certus/env.yaml:5: env.PATH: "$PATH" is passed on as it stands; no shell expands these values
.certus/policy.yml:1: Certus does not read this file; it reads .certus/env.yaml, .certus/policy.yaml and the YAML files under .certus/claims`
	if diff := cmp.Diff(want, append(report.Problems, report.Warnings...).Error()); diff != "" {
		t.Error(diff)
	}
}

func TestLintReadsMongoDBsSeedsAndCommands(t *testing.T) {
	file := func(text string) *fstest.MapFile { return &fstest.MapFile{Data: []byte(text)} }
	report := Lint(fstest.MapFS{
		EnvPath: file(anImage + `datastores:
  good: {kind: mongodb, image: mongo, seed: good.json}
  list: {kind: mongodb, image: mongo, seed: list.json}
  script: {kind: mongodb, image: mongo, seed: init.js}`),
		"good.json":           file("\uFEFF" + `{"orders": [{"total": 5}], "refunds": []}`),
		"list.json":           file(`[{"total": 5}]`),
		"init.js":             file("\ndb.orders.insertOne({})"),
		ClaimsDir + "/a.yaml": file(withStep(`{id: a, sql: {datastore: good, query: '{"find": "orders"}'}}`)),
		ClaimsDir + "/b.yaml": file(withStep(`{id: a, sql: {datastore: good, query: db.orders.find()}}`)),
	}, func(string, *Claim) Problems { return nil })
	want := `.certus/env.yaml:4: datastores.list.seed: "list.json": expected JSON such as {"orders": [{"total": 5}]}; a script needs seed.run
.certus/env.yaml:5: datastores.script.seed: "init.js": line 2: invalid character 'd' looking for beginning of value: expected JSON such as {"orders": [{"total": 5}]}; a script needs seed.run
.certus/claims/b.yaml:3: step a: MongoDB takes a command in JSON, such as {"find": "orders", "filter": {"total": "$1"}}`
	if diff := cmp.Diff(want, report.Problems.Error()); diff != "" {
		t.Error(diff)
	}
}

func TestLintOfARepositoryWithNoFiles(t *testing.T) {
	if got := Lint(fstest.MapFS{}, nil).Problems.Error(); got != ".certus/env.yaml:1: there is no such file; certus init writes one" {
		t.Error(got)
	}
}
