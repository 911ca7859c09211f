// Package verify checks a stored run with nothing but its own files, and
// compares two runs of one change.
package verify

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"certus/engine/ledger"
	"certus/engine/record"
	"certus/engine/verdict"
)

// Oracles executes a run's oracles again over its artifacts. It fails if any
// stored reading differs, and names in skipped what it had no means to execute.
type Oracles interface {
	Recheck(ctx context.Context, run *record.Run, blobs record.Blobs) (checked int, skipped []string, err error)
}

// Trust says whose signatures to believe.
type Trust struct {
	Keys []ledger.PublicKey
	// Required makes any other key an error. Otherwise the result says that the
	// run's own key was all there was.
	Required bool
}

// Result describes a sound run.
type Result struct {
	Run    string        `json:"run"`
	Status record.Status `json:"status"`
	// EvidenceRoot is nil for a run in which nothing was driven.
	EvidenceRoot *string `json:"evidence_root"`
	PolicyDigest string  `json:"policy_digest"`
	Entries      int     `json:"entries"`
	Artifacts    int     `json:"artifacts"`
	Readings     int     `json:"readings"`
	Verdicts     int     `json:"verdicts"`
	// NotReexecuted names the readings that were taken as recorded.
	NotReexecuted []string `json:"not_reexecuted"`
	Keys          []string `json:"keys"`
	// Trusted is false if a verdict was signed by a key that only the run itself supplied.
	Trusted bool `json:"trusted"`
}

// Check examines what ledger.Read leaves: who signed, every artifact, every oracle's
// reading and every verdict. The error names the first object that is unsound.
func Check(ctx context.Context, stored *ledger.Stored, trust Trust, oracles Oracles) (Result, error) {
	if err := stored.Sealed(); err != nil {
		return Result{}, err
	}
	stranger := stored.Untrusted(trust.Keys)
	if stranger != nil && trust.Required {
		return Result{}, fmt.Errorf("%s is signed by the key %s, which is not one of those given", stranger.File(), stranger.Key.ID())
	}
	if err := checkShape(stored.Run); err != nil {
		return Result{}, err
	}
	// A run that anyone could have made is reported as that, whoever signed its checkers.
	if err := checkBundles(stored.Run, trust.Keys); err != nil && stranger == nil {
		return Result{}, err
	}
	artifacts, err := checkArtifacts(ctx, stored.Run, stored.Blobs)
	if err != nil {
		return Result{}, err
	}
	readings, skipped, err := oracles.Recheck(ctx, stored.Run, stored.Blobs)
	if err != nil {
		return Result{}, err
	}
	latest := stored.Latest()
	result := Result{
		Run: stored.Run.Header.Run, Status: latest.Status, EvidenceRoot: latest.EvidenceRoot, PolicyDigest: latest.PolicyDigest,
		Entries: len(stored.Run.Entries), Artifacts: artifacts, Readings: readings, Verdicts: len(stored.Verdicts),
		NotReexecuted: append([]string{}, skipped...), Trusted: stranger == nil,
	}
	for _, seal := range stored.Seals {
		signed := seal.Predicate.Verdict
		recomputed := seal.Predicate.Stamp(verdict.Judge(stored.Run, signed.Rulings))
		if found := compare(signedFacts(signed), signedFacts(recomputed)); len(found) > 0 {
			d := found[0]
			return Result{}, fmt.Errorf("%s gives %s as %s, but the evidence gives %s", seal.File(), d.Subject, d.Was, d.Now)
		}
		if id := seal.Key.ID(); !slices.Contains(result.Keys, id) {
			result.Keys = append(result.Keys, id)
		}
	}
	return result, nil
}

// checkBundles holds a native checker to the same keys as a verdict.
func checkBundles(run *record.Run, trusted []ledger.PublicKey) error {
	for i, e := range run.Entries {
		if o := e.Oracle; o != nil && o.Signature != nil && !record.SignedByOneOf(o.Signature, trusted) {
			return fmt.Errorf("ledger entry %d: the native checker of %s is signed by the key %s, which is not trusted", i, o.Obligation, ledger.PublicKey(o.Signature.Key).ID())
		}
	}
	return nil
}

// checkShape rejects a ledger that no broker would have written, since entries
// that the index passes over could hide evidence from the judge.
func checkShape(run *record.Run) error {
	trials := 0
	for i, e := range run.Entries {
		if e.Fork != nil {
			trials++
		}
		var problem error
		switch {
		case (e.Close != nil) != (i == len(run.Entries)-1):
			problem = errors.New("a sealed ledger has one closing entry, and it comes last")
		case i > 0 && e.At < run.Entries[i-1].At:
			problem = errors.New("its time is before that of the entry above")
		case e.Trial < 0 || e.Trial > trials:
			problem = fmt.Errorf("trial %d has not begun", e.Trial)
		}
		if problem != nil {
			return fmt.Errorf("ledger entry %d: %w", i, problem)
		}
	}
	return nil
}
