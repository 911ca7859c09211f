package config

import "encoding/json"

// Claim is one file of .certus/claims.
type Claim struct {
	Claim       string       `json:"claim" config:"required"`
	Feature     string       `json:"feature,omitempty"`
	Plan        []Step       `json:"plan,omitempty"`
	Obligations []Obligation `json:"obligations" config:"required"`
	// Standing is nil for true.
	Standing *bool `json:"standing,omitempty"`
	Line     int   `json:"line,omitempty"`
}

// Stands reports whether the claim guards later changes once it has merged.
func (c Claim) Stands() bool { return c.Standing == nil || *c.Standing }

// Step is one action of a plan. Exactly one boundary is set. Its strings may
// carry values from earlier steps as ${step.path}.
type Step struct {
	ID        string         `json:"id" config:"required"`
	HTTP      *HTTPStep      `json:"http,omitempty"`
	Exec      *ExecStep      `json:"exec,omitempty"`
	SQL       *SQLStep       `json:"sql,omitempty"`
	Browser   *BrowserStep   `json:"browser,omitempty"`
	Assistant *AssistantStep `json:"assistant,omitempty"`
	// Tests is only ever planned by Certus; a claim file cannot write it.
	Tests   *TestsStep `json:"tests,omitempty" config:"-"`
	Until   *Until     `json:"until,omitempty"`
	Timeout Duration   `json:"timeout,omitempty"`
	// Watch records which probes the step fires. Only Certus sets it.
	Watch bool `json:"watch,omitempty" config:"-"`
	Line  int  `json:"line,omitempty"`
}

// Boundary says where the step touches the system.
func (s Step) Boundary() Boundary {
	switch {
	case s.HTTP != nil:
		return HTTP
	case s.Exec != nil:
		return Exec
	case s.SQL != nil:
		return SQL
	case s.Browser != nil:
		return Browser
	case s.Assistant != nil:
		return Assistant
	default:
		return Tests
	}
}

// HTTPStep sends one request to a service. Redirects are not followed.
type HTTPStep struct {
	Service string            `json:"service,omitempty"`
	Method  string            `json:"method"`
	Path    string            `json:"path" config:"required"`
	Headers map[string]string `json:"headers,omitempty"`
	JSON    json.RawMessage   `json:"json,omitempty"`
	Form    map[string]string `json:"form,omitempty"`
	Body    string            `json:"body,omitempty"`
	// BodyFile sends a plan input, or a file of HEAD's tree, as the body.
	BodyFile string `json:"body_file,omitempty"`
	// As names the actor whose cookie jar the request uses.
	As string `json:"as,omitempty"`
}

// ExecStep runs a shell command in the workspace.
type ExecStep struct {
	Run   string            `json:"run" config:"required,short"`
	Dir   string            `json:"dir,omitempty"`
	Env   map[string]string `json:"env,omitempty"`
	Stdin string            `json:"stdin,omitempty"`
	// Terminal runs the command on a pseudo-terminal and records an asciicast.
	Terminal bool `json:"terminal,omitempty"`
	// Files globs the workspace files to capture once the command has ended.
	Files []string `json:"files,omitempty"`
}

// SQLStep queries a datastore without the application's help. For Redis,
// Query is a command and Args are appended to it. For MongoDB it is a command
// in Extended JSON, whose strings "$1", "$2" and so on stand for Args.
type SQLStep struct {
	Datastore string            `json:"datastore,omitempty"`
	Query     string            `json:"query" config:"required,short"`
	Args      []json.RawMessage `json:"args,omitempty"`
}

// Until repeats a step until its conditions hold or Timeout passes. The last
// attempt is the observation.
type Until struct {
	Expect  []Expectation `json:"expect,omitempty"`
	Assert  string        `json:"assert,omitempty"`
	Timeout Duration      `json:"timeout"`
	Every   Duration      `json:"every"`
}

// Obligation is one checkable part of a claim.
type Obligation struct {
	ID        string        `json:"id" config:"required"`
	Statement string        `json:"statement,omitempty"`
	Expect    []Expectation `json:"expect,omitempty"`
	Assert    string        `json:"assert,omitempty"`
	Preserves []string      `json:"preserves,omitempty"`
	Except    *Except       `json:"except,omitempty"`
	Measure   *Measure      `json:"measure,omitempty"`
	Checker   *Checker      `json:"checker,omitempty"`
	Defer     *Deferral     `json:"defer,omitempty"`
	Line      int           `json:"line,omitempty"`
}

// Except is what `preserves` leaves out of its comparison.
type Except struct {
	// Fields are paths. A key after a list stands for that key in each item.
	Fields []string `json:"fields,omitempty"`
	// Text holds regular expressions.
	Text []string `json:"text,omitempty"`
}

// Expectation is a recipe: every condition set on Observe must hold.
type Expectation struct {
	Observe  string          `json:"observe" config:"required"`
	Equals   json.RawMessage `json:"equals,omitempty"`
	Contains json.RawMessage `json:"contains,omitempty"`
	Matches  string          `json:"matches,omitempty"`
	Present  bool            `json:"present,omitempty"`
	Absent   bool            `json:"absent,omitempty"`
	Above    json.Number     `json:"gt,omitempty"`
	AtLeast  json.Number     `json:"gte,omitempty"`
	Below    json.Number     `json:"lt,omitempty"`
	AtMost   json.Number     `json:"lte,omitempty"`
	Line     int             `json:"line,omitempty"`
}

// Deferral carries an obligation as debt until a frontier arrives.
type Deferral struct {
	Frontier Boundary `json:"frontier,omitempty" enum:"http,exec,sql,tests,browser,assistant"`
	Reason   string   `json:"reason" config:"required"`
}
