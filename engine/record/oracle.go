package record

import (
	"bytes"
	"encoding/json"
	"slices"

	"certus/config"
)

// Oracle is the instrument built for one obligation, or the refusal to build one.
type Oracle struct {
	Obligation string      `json:"obligation"`
	Round      int         `json:"round,omitempty"`
	Rung       config.Rung `json:"rung"`
	Language   Language    `json:"language,omitempty"`
	// Model names the model that wrote Source, if one did.
	Model string `json:"model,omitempty"`
	// Source is the published program. Digest hashes it with its language, its
	// inputs and what was built from it.
	Source string `json:"source,omitempty"`
	Digest string `json:"digest,omitempty"`
	// Inputs are the observation paths that it reads.
	Inputs []string `json:"inputs,omitempty"`
	// Names gives the file name of each input, for a checker.
	Names []string `json:"names,omitempty"`
	// Module is a checker's WebAssembly, so that checking a run needs no compiler.
	Module *Blob `json:"module,omitempty"`
	// Lock holds a native checker's packages as name=version, and Signature the
	// signature of its Digest.
	Lock      []string   `json:"lock,omitempty"`
	Signature *Signature `json:"signature,omitempty"`
	Climbs    []Climb    `json:"climbs,omitempty"`
	Refusal   *Refusal   `json:"refusal,omitempty"`
}

// Language says how an oracle's source is read.
type Language string

// The languages. The first four are catalogued, and the rest bespoke.
const (
	LanguageExpect    Language = "expect"
	LanguagePreserves Language = "preserves"
	LanguageTests     Language = "tests"
	LanguageGraph     Language = "graph"
	LanguageCEL       Language = "cel"
	LanguageGo        Language = "go"
	LanguagePython    Language = "python"
)

// Signature is an Ed25519 signature with the public key that made it.
type Signature struct {
	Key   []byte `json:"key"`
	Value []byte `json:"value"`
}

// SignedByOneOf reports whether there is a signature, and it names one of the keys.
func SignedByOneOf[Key ~[]byte](s *Signature, keys []Key) bool {
	return s != nil && slices.ContainsFunc(keys, func(key Key) bool { return bytes.Equal(key, s.Key) })
}

// BundleMessage is what is signed for a native checker with this digest. Its
// prefix keeps the signature from passing for a verdict's.
func BundleMessage(digest string) []byte { return []byte("certus native checker v1\n" + digest) }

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
	Gap        Gap    `json:"gap,omitempty"`
	// Granted says that an experiment followed, to fill the gap.
	Granted bool `json:"granted,omitempty"`
	// Circumstantial says that the cause lies in this run (its limits, its model or
	// its machine) and not in the obligation as written, which another run may read.
	Circumstantial bool `json:"circumstantial,omitempty"`
}

// String words the refusal for a reader.
func (r Refusal) String() string {
	if r.WouldProve == "" {
		return r.Reason
	}
	return "Could not prove: " + r.Unproved + ". Evidence available: " + r.Available + ". What would prove it: " +
		r.WouldProve + ". This is a gap in the proof, not a failure of the change."
}

// Gap is a way in which evidence falls short of a measurement.
type Gap string

// The gaps.
const (
	GapAbsent       Gap = "observable absent"
	GapShape        Gap = "artifact lacks the shape needed"
	GapWrongCapture Gap = "wrong thing captured"
	GapComparand    Gap = "no comparand"
	GapDiagnostic   Gap = "fixture has no diagnostic property"
)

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
	Reason string `json:"reason,omitempty"`
	// Remedy says how to close it, where the oracle knows.
	Remedy       string        `json:"remedy,omitempty"`
	Gap          Gap           `json:"gap,omitempty"`
	Measurements []Measurement `json:"measurements,omitempty"`
	// Cases names the tests that refute. BASE's tests fail a run only through a
	// case that refutes in every repeat.
	Cases []string `json:"cases,omitempty"`
	// Unrun names tests that passed on BASE and that HEAD skips or lacks, where the selection takes a census.
	Unrun []string `json:"unrun,omitempty"`
	// Doubt says what other trials showed that qualifies this one. Reason words it.
	Doubt Doubt `json:"doubt,omitempty"`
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

// ExperimentPrefix starts the ID of every step that an experiment adds to a plan.
const ExperimentPrefix = "certus_"
