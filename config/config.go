// Package config defines the four file formats (env.yaml, claims, policy.yaml
// and the server's file), reads them, and words what is wrong with them.
//
// Claims and policies are stored in ledgers through their JSON tags, so those
// tags are a lasting format: add to them, never rename.
package config

import "time"

// Where a repository under test keeps its files.
const (
	Dir        = ".certus"
	EnvPath    = Dir + "/env.yaml"
	PolicyPath = Dir + "/policy.yaml"
	ClaimsDir  = Dir + "/claims"
)

// Duration is a span written like 90s, 20m or 30d. JSON holds nanoseconds.
type Duration time.Duration

// Size is a number of bytes written like 512MiB or 4GB.
type Size int64

// Boundary is where a step touches the system under test.
type Boundary string

// The boundaries.
const (
	HTTP      Boundary = "http"
	Exec      Boundary = "exec"
	SQL       Boundary = "sql"
	Tests     Boundary = "tests"
	Browser   Boundary = "browser"
	Assistant Boundary = "assistant"
)

// Grade measures how far evidence is from a claim. A is nearest.
type Grade string

// The grades.
const (
	GradeA Grade = "A"
	GradeB Grade = "B"
	GradeC Grade = "C"
)

// Below reports whether g is weaker evidence than other.
func (g Grade) Below(other Grade) bool { return g > other }

// Rung is a step of the oracle ladder.
type Rung string

// The rungs, lowest first.
const (
	RungRecipe     Rung = "recipe"
	RungPrimitives Rung = "primitives"
	RungExpression Rung = "expression"
	RungWasm       Rung = "wasm"
	RungNative     Rung = "native"
	RungExperiment Rung = "experiment"
)
