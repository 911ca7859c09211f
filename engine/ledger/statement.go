package ledger

import (
	"certus/engine/record"
	"certus/sandbox/lifecycle"
)

// The type URIs of a signed verdict. A change of meaning takes a new predicate type.
const (
	payloadType   = "application/vnd.in-toto+json"
	statementType = "https://in-toto.io/Statement/v1"
	predicateType = "urn:certus:verdict:v1"
)

// Statement is the in-toto statement that a verdict's signature covers.
type Statement struct {
	Type          string    `json:"_type"`
	Subject       []Subject `json:"subject"`
	PredicateType string    `json:"predicateType"`
	Predicate     Predicate `json:"predicate"`
}

// Subject names the commit that a statement is about.
type Subject struct {
	Name   string            `json:"name"`
	Digest map[string]string `json:"digest"`
}

// Predicate is a verdict and all that it was reached under.
type Predicate struct {
	Binding
	// Sequence counts a run's verdicts from 1, and Previous is the digest of
	// the payload before this one.
	Sequence int            `json:"sequence"`
	Previous string         `json:"previous,omitempty"`
	Verdict  record.Verdict `json:"verdict"`
}

// Binding is the part of a statement that the ledger alone decides.
type Binding struct {
	Run        string              `json:"run"`
	Repository string              `json:"repository"`
	Base       string              `json:"base"`
	Head       string              `json:"head"`
	Isolation  lifecycle.Isolation `json:"isolation"`
	// Manifest is the digest that names the twins' world, or empty if none was reached.
	Manifest     string        `json:"manifest"`
	PolicyDigest string        `json:"policy_digest"`
	Debt         []record.Debt `json:"debt"`
	Ledger       Root          `json:"ledger"`
}

func bind(run *record.Run, policyDigest string, root Root) Binding {
	h := run.Header
	b := Binding{
		Run: h.Run, Repository: h.Repository, Base: h.Base, Head: h.Head, Isolation: h.Isolation,
		PolicyDigest: policyDigest, Debt: append([]record.Debt{}, h.Debt...), Ledger: root,
	}
	for _, e := range run.Entries {
		if e.Provisioning != nil {
			b.Manifest = e.Provisioning.Manifest
			break
		}
	}
	return b
}

// Stamp fills in the parts of a verdict that depend on the ledger's bytes.
func (b Binding) Stamp(v record.Verdict) record.Verdict {
	v.PolicyDigest, v.EvidenceRoot = b.PolicyDigest, nil
	if v.Status != record.Blocked {
		v.EvidenceRoot = &b.Ledger.Hash
	}
	return v
}

func (b Binding) subject() []Subject {
	return []Subject{{Name: b.Repository, Digest: map[string]string{"gitCommit": b.Head}}}
}
