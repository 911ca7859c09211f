package config

import "encoding/json"

// Env is .certus/env.yaml, validated and with its defaults filled in.
// Every Line is the line of that file which declares the value.
type Env struct {
	Image      Image                `json:"image" config:"required"`
	Resources  Resources            `json:"resources"`
	Setup      Setup                `json:"setup"`
	Build      []Command            `json:"build,omitempty"`
	Datastores map[string]Datastore `json:"datastores,omitempty"`
	Env        map[string]Variable  `json:"env,omitempty"`
	Secrets    map[string]Secret    `json:"secrets,omitempty"`
	Fixtures   map[string]Fixture   `json:"fixtures,omitempty"`
	Services   map[string]Service   `json:"services,omitempty"`
	Tests      []Suite              `json:"tests,omitempty"`
	Linters    []Linter             `json:"linters,omitempty"`
}

// Image names the root filesystem: a Debian release or an OCI reference.
type Image struct {
	Debian   string   `json:"debian,omitempty" enum:"bullseye,bookworm,trixie,forky,sid"`
	OCI      string   `json:"oci,omitempty"`
	Packages []string `json:"packages,omitempty"`
	Line     int      `json:"-"`
}

// Resources is what each twin is given.
type Resources struct {
	CPUs   int  `json:"cpus" range:"1,64"`
	Memory Size `json:"memory"`
	Disk   Size `json:"disk"`
}

// Setup runs once per world, with only the files that Inputs match present.
type Setup struct {
	Inputs []string  `json:"inputs,omitempty"`
	Run    []Command `json:"run,omitempty"`
}

// Command is a line for /bin/sh, written in YAML as a plain string.
type Command struct {
	Run  string `json:"run" config:"required,short"`
	Line int    `json:"-"`
}

// DatastoreKind names a datastore's engine.
type DatastoreKind string

// The datastore engines.
const (
	Postgres DatastoreKind = "postgres"
	MySQL    DatastoreKind = "mysql"
	Redis    DatastoreKind = "redis"
	SQLite   DatastoreKind = "sqlite"
	MongoDB  DatastoreKind = "mongodb"
)

// Datastore is a server, or an SQLite file, that is seeded in the world.
// Variables may use ${datastores.NAME.FIELD}, where FIELD is url, host, port,
// user, password, database or path.
type Datastore struct {
	Kind       DatastoreKind `json:"kind" config:"required" enum:"postgres,mysql,redis,sqlite,mongodb"`
	Version    string        `json:"version,omitempty"`
	Extensions []string      `json:"extensions,omitempty"`
	// Image is an OCI image that holds MongoDB's server, which Debian lacks.
	Image string `json:"image,omitempty"`
	// Path is an SQLite file, relative to the repository's root.
	Path string `json:"path,omitempty"`
	Seed Seed   `json:"seed,omitzero"`
	Line int    `json:"-"`
}

// Seed fills a datastore from a file (`seed: db/seed.sql`; Redis commands for
// Redis, and JSON for MongoDB) or by a command (`seed: {run: ..., inputs: [...]}`).
type Seed struct {
	File   string   `json:"file,omitempty" config:"short"`
	Run    string   `json:"run,omitempty"`
	Inputs []string `json:"inputs,omitempty"`
}

// Variable is a literal, or `{required: true}` for one the operator supplies.
type Variable struct {
	Value    string `json:"value,omitempty" config:"short"`
	Required bool   `json:"required,omitempty"`
	Line     int    `json:"-"`
}

// Secret is leased to the named services only. The names `exec` and `tests`
// stand for those steps' commands.
type Secret struct {
	Services []string `json:"services" config:"required"`
	Fallback *string  `json:"fallback,omitempty"`
	Line     int      `json:"-"`
}

// Fixture stands in for a third-party host, over HTTP and HTTPS.
type Fixture struct {
	Host   string  `json:"host" config:"required"`
	Routes []Route `json:"routes,omitempty"`
	Line   int     `json:"-"`
}

// Route is one canned answer. Path is a glob, and an empty Method matches any.
type Route struct {
	Method  string            `json:"method,omitempty"`
	Path    string            `json:"path" config:"required"`
	Status  int               `json:"status" range:"200,599"`
	Headers map[string]string `json:"headers,omitempty"`
	JSON    json.RawMessage   `json:"json,omitempty"`
	Body    string            `json:"body,omitempty"`
}

// Service is one process of the application.
type Service struct {
	Run       string            `json:"run" config:"required"`
	Dir       string            `json:"dir,omitempty"`
	Port      int               `json:"port,omitempty" range:"1,65535"`
	Env       map[string]string `json:"env,omitempty"`
	DependsOn []string          `json:"depends_on,omitempty"`
	Ready     Ready             `json:"ready,omitzero"`
	// Optional lets tests run without the service when neither twin can start it.
	Optional bool `json:"optional,omitempty"`
	Line     int  `json:"-"`
}

// Ready lists a service's readiness signals, strongest first.
type Ready struct {
	HTTP    string   `json:"http,omitempty"`
	Exits   bool     `json:"exits,omitempty"`
	Queue   *Queue   `json:"queue,omitempty"`
	Port    int      `json:"port,omitempty" range:"1,65535"`
	Log     string   `json:"log,omitempty"`
	Timeout Duration `json:"timeout,omitempty"`
	Line    int      `json:"-"`
}

// Queue is a Redis list or stream, or a PostgreSQL channel, that the service
// consumes.
type Queue struct {
	Datastore string `json:"datastore"`
	Name      string `json:"name" config:"required,short"`
}

// Suite is one test runner of the repository.
type Suite struct {
	Runner  string            `json:"runner" config:"required,short" enum:"pytest,node,jest,vitest,mocha,go,maven,gradle,cargo,junit"`
	Dir     string            `json:"dir,omitempty"`
	Run     string            `json:"run,omitempty"`
	Report  string            `json:"report,omitempty"`
	Match   []string          `json:"match,omitempty"`
	Support []string          `json:"support,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	Timeout Duration          `json:"timeout,omitempty"`
	// Coverage globs the LCOV or Cobertura files that the runner writes.
	Coverage []string `json:"coverage,omitempty"`
	Line     int      `json:"-"`
}

// Linter is a command that leaves a SARIF file.
type Linter struct {
	Run   string `json:"run" config:"required"`
	SARIF string `json:"sarif" config:"required"`
	Line  int    `json:"-"`
}
