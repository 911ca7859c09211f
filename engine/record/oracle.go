package record

import (
	"encoding/json"

	"certus/config"
)

// Oracle is the instrument built for one obligation, or the refusal to build one.
type Oracle struct {
	Obligation string      `json:"obligation"`
	Round      int         `json:"round,omitempty"`
	Rung       config.Rung `json:"rung"`
	// Source is the published program, and Digest its hash.
	Source string `json:"source,omitempty"`
	Digest string `json:"digest,omitempty"`
	// Inputs are the observation paths that it reads.
	Inputs  []string `json:"inputs,omitempty"`
	Climbs  []Climb  `json:"climbs,omitempty"`
	Refusal *Refusal `json:"refusal,omitempty"`
}

// Climb is a rung that synthesis passed over, with the reason that it checked.
type Climb struct {
	Rung   config.Rung `json:"rung"`
	Reason string      `json:"reason"`
	Detail string      `json:"detail,omitempty"`
}

// Refusal is a gap in the proof. It makes its obligation inconclusive.
type Refusal struct {
	// Reason is one line, and the other three fill in the specified wording.
	Reason     string `json:"reason"`
	Unproved   string `json:"unproved,omitempty"`
	Available  string `json:"available,omitempty"`
	WouldProve string `json:"would_prove,omitempty"`
}

// Outcome is what an oracle read.
type Outcome string

// The outcomes. The first two always carry measurements.
const (
	Satisfied  Outcome = "satisfied"
	Refuted    Outcome = "refuted"
	Unreadable Outcome = "inconclusive"
	NotReached Outcome = "blocked"
)

// Reading is one oracle's outcome on one twin of one trial. An obligation that
// compares the twins is satisfied on BASE and read on HEAD.
type Reading struct {
	Obligation string       `json:"obligation"`
	Outcome    Outcome      `json:"outcome"`
	Grade      config.Grade `json:"grade,omitempty"`
	// Reason names the gap, for an outcome that is neither satisfied nor refuted.
	Reason       string        `json:"reason,omitempty"`
	Measurements []Measurement `json:"measurements,omitempty"`
	// Cases names the tests that refute. BASE's tests fail a run only through a
	// case that refutes in every repeat.
	Cases []string `json:"cases,omitempty"`
	// Evidence holds the Seq of each entry that was read.
	Evidence []int64 `json:"evidence,omitempty"`
}

// Measurement is one value that an oracle took.
type Measurement struct {
	Name string `json:"name"`
	// Value is omitted where the observation lacked it.
	Value    json.RawMessage `json:"value,omitempty"`
	Expected string          `json:"expected,omitempty"`
	Holds    bool            `json:"holds"`
}

// Exchange is one prompt to a model and its reply.
type Exchange struct {
	Purpose string `json:"purpose"`
	Model   string `json:"model"`
	Prompt  Blob   `json:"prompt"`
	Reply   Blob   `json:"reply"`
}
