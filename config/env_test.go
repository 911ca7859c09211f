package config

import (
	"encoding/json"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func sampleEnv(t *testing.T) *Env {
	t.Helper()
	env, err := ParseEnv("f", sample(t, "env.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	return env
}

func TestEnvIsReadWithDefaultsAndLines(t *testing.T) {
	minute, fallback := Duration(time.Minute), "not-a-key"
	want := &Env{
		Image:     Image{Debian: "bookworm", Packages: []string{"python3", "python3-psycopg2"}, Line: 1},
		Resources: Resources{CPUs: 1, Memory: 2 << 30, Disk: 4 << 30},
		Setup:     Setup{Inputs: []string{"package.json", "vendor/**"}, Run: []Command{{"npm ci", 7}}},
		Build:     []Command{{"make", 8}},
		Datastores: map[string]Datastore{
			"db":   {Kind: Postgres, Version: "15", Seed: Seed{File: "db/seed.sql"}, Line: 10},
			"jobs": {Kind: Redis, Line: 11},
		},
		Env: map[string]Variable{
			"DATABASE_URL": {Value: "${datastores.db.url}", Line: 13},
			"GREETING":     {Value: "Grüß dich", Line: 14},
			"RATE":         {Value: "1.10", Line: 15},
			"REGION":       {Required: true, Line: 16},
		},
		Secrets: map[string]Secret{"MAIL_KEY": {Services: []string{"web", "tests"}, Fallback: &fallback, Line: 18}},
		Fixtures: map[string]Fixture{"mail": {Host: "mail.example.org", Line: 20, Routes: []Route{
			{Method: "POST", Path: "/v1/*", Status: 200, JSON: json.RawMessage(`{"queued":true}`)},
		}}},
		Services: map[string]Service{
			"web": {
				Run: "python3 web.py", Port: 8000, DependsOn: []string{"migrate"}, Line: 24,
				Ready: Ready{HTTP: "/health", Timeout: Duration(90 * time.Second), Line: 28},
			},
			"worker":  {Run: "python3 worker.py", Line: 29, Ready: Ready{Queue: &Queue{"jobs", "outbox"}, Timeout: minute, Line: 31}},
			"migrate": {Run: "python3 migrate.py", Line: 32, Ready: Ready{Exits: true, Timeout: minute, Line: 32}},
		},
		Tests: []Suite{{Runner: "pytest", Line: 33}},
	}
	env := sampleEnv(t)
	if diff := cmp.Diff(want, env); diff != "" {
		t.Error(diff)
	}
	if order := env.StartOrder(); !slices.Equal(order, []string{"migrate", "web", "worker"}) {
		t.Errorf("start order %v", order)
	}
}

func TestAServiceWithNoSignalIsLeftToTheSandbox(t *testing.T) {
	if err := parseEnv([]byte(anImage + "services: {w: {run: x}}")); err != nil {
		t.Error(err)
	}
}

func TestEnvRefusals(t *testing.T) {
	checkRefusals(t, parseEnv, []refusal{
		{
			"imag: {debian: trixie}\nservices:\n  a: {rn: x, depends_on: b, port: http}\n  b: {run: y, depends_on: [a, c]}",
			`1: unknown key "imag"; did you mean "image"?
3: services.a: unknown key "rn"; did you mean "run"?
3: services.a.port: expected a number, not the text "http"
3: services.a.depends_on: these services wait for each other: a → b → a
4: services.b.depends_on[1]: unknown service "c"`,
		},
		{"image: {}", "1: image: needs one of debian, oci"},
		{"image: {debian: trixie, oci: a}", "1: image: debian and oci cannot be combined"},
		{"image: {debian: bookwrom}", `1: image.debian: unknown value "bookwrom"; did you mean "bookworm"?`},
		{"image: {oci: '-x y'}", "1: image.oci: expected an image reference"},
		{"image: {debian: trixie, packages: [--hook=x, 'a b']}", "1: image.packages[0]\n1: image.packages[1]"},
		{anImage + "isolation: none", `2: unknown key "isolation"; the nearest is`},
		{anImage + "resources: {cpus: 0, memory: 512, disk: 1MiB}", "2: resources.cpus: must be from 1 to 64\n2: resources.memory: expected a size\n2: resources.disk: a guest needs"},
		{anImage + "resources: {cpus: 1.5}", "2: resources.cpus: expected a whole number"},
		{anImage + "setup: {inputs: [../x, '[', '!a', /etc/x]}", "2: setup.inputs[0]\n2: setup.inputs[1]\n2: setup.inputs[2]\n2: setup.inputs[3]"},
		{anImage + "datastores: {d: {kind: postgresql}}", `2: datastores.d.kind: unknown value "postgresql"; did you mean "postgres"?`},
		{anImage + "datastores: {d: {kind: sqlite}}", "2: datastores.d.path: an sqlite datastore needs"},
		{"image: {debian: bookworm}\ndatastores: {d: {kind: postgres, extensions: [citext, vector]}}", "2: datastores.d.extensions[1]: Debian bookworm has no pgvector"},
		{anImage + "datastores: {d: {kind: redis, extensions: [x]}}", "2: datastores.d.extensions: only a postgres"},
		{anImage + "datastores: {d: {kind: mongodb}}", "2: datastores.d: Debian has no MongoDB server; add an image"},
		{anImage + "datastores: {d: {kind: mongodb, image: '-x y'}}", "2: datastores.d.image: expected an image reference such as mongo:8.0"},
		{anImage + "datastores: {d: {kind: redis, image: redis}}", "2: datastores.d.image: only a mongodb datastore"},
		{anImage + "datastores: {d: {kind: mongodb, image: mongo}}\nservices: {a: {run: x, ready: {queue: jobs}}}", "3: services.a.ready.queue.datastore: needs a Redis or PostgreSQL datastore"},
		{anImage + "datastores: {../d: {kind: redis}}", `2: datastores."../d": the name`},
		{anImage + "datastores: {d: {kind: redis, seed: a/../../b}}", "2: datastores.d.seed.file: "},
		{anImage + "env:\n  A: ${datastores.db.url}", `3: env.A: unknown datastore "db"`},
		{anImage + "datastores: {d: {kind: redis}}\nenv:\n  A: ${datastores.d.uri}", `4: env.A: unknown datastore field "uri"; did you mean "url"?`},
		{anImage + "env: {A: '${secrets.B}'}", "2: env.A: expected ${datastores.NAME.FIELD}"},
		{anImage + "env: {A=B: c}", `2: env."A=B": a variable's name`},
		{anImage + "env: [A=b]", "2: env: expected a mapping of names to values, not a list"},
		{anImage + "env: {A: {required: true, value: x}}", "2: env.A: the operator supplies"},
		{anImage + "env: {A: x}\nsecrets: {A: {services: [api]}}", "3: secrets.A: is also declared\n3: secrets.A.services[0]: unknown service"},
		{anImage + "secrets: {A: {services: []}}", "2: secrets.A.services: must not be empty"},
		{anImage + "fixtures: {a: {host: 'https://a.example'}}", "2: fixtures.a.host: expected a third party's host name"},
		{anImage + "fixtures: {a: {host: a.example}, b: {host: A.example}}", `2: fixtures.b.host: the fixture "a" has the same host`},
		{anImage + "fixtures: {a: {host: a.example, routes: [{path: x, headers: {A: \"b\\nc\"}}]}}", "2: fixtures.a.routes[0].path\n2: fixtures.a.routes[0].headers.A"},
		{anImage + "services: {a: {run: x, depends_on: a}}", "2: services.a.depends_on: these services wait for each other: a → a"},
		{anImage + "services: {a: {run: x, port: 80}, b: {run: y, port: 80}}", `2: services.b.port: the service "a" also listens`},
		{anImage + "services: {a: {run: x, ready: {http: /}}}", "2: services.a.ready.http: needs the service's port"},
		{anImage + "services: {a: {run: x, ready: {log: '('}}}", "2: services.a.ready.log: invalid regular expression"},
		{anImage + "services: {a: {run: x, ready: {queue: jobs}}}", "2: services.a.ready.queue.datastore: needs a Redis or PostgreSQL datastore"},
		{anImage + "services: {a: {run: x, ready: {exits: yes, timeout: 60}}}", "2: services.a.ready.exits: expected true or false\n2: services.a.ready.timeout: expected a duration"},
		{anImage + "services: {tests: {run: x}}", "2: services.tests: secrets use the name"},
		{anImage + "services: {a: }", `2: services.a: the key "run" is required`},
		{anImage + "tests: junit", "2: tests.run: the junit runner needs\n2: tests.report: the junit runner needs"},
	})
}
