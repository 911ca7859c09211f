// Package debt keeps account of obligations that were merged unproved. It is
// pure: the caller stores each repository's open items.
package debt

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"

	"certus/engine/record"
)

// Digest binds a statement. Rewrapping the text does not change it.
func Digest(statement string) string {
	sum := sha256.Sum256([]byte(strings.Join(strings.Fields(statement), " ")))
	return "sha256:" + hex.EncodeToString(sum[:])
}

// Feature is the key that a claim's debt goes under: its own, or else the name of its file.
func Feature(c record.Claim) string {
	file := c.Path[strings.LastIndexByte(c.Path, '/')+1:]
	return cmp.Or(c.Feature, strings.TrimSuffix(strings.TrimSuffix(file, ".yaml"), ".yml"), c.ID)
}

// Statement is what an obligation promises, in the words that its debt is bound to.
func Statement(c record.Claim, ob record.Obligation) string {
	// An ID that collides in one run is qualified by its claim, and may not be in the next.
	id := ob.ID[strings.LastIndexAny(ob.ID, "/:")+1:]
	return cmp.Or(ob.Statement, fmt.Sprintf("%s (%s)", c.Sentence, id))
}

// Find returns the open item that a proof of the obligation would pay. Only
// claim files pay debt.
func Find(open []record.Debt, c record.Claim, ob record.Obligation) (record.Debt, bool) {
	wanted := record.Debt{Feature: Feature(c), Digest: Digest(Statement(c, ob))}
	i := slices.IndexFunc(open, wanted.Same)
	if i < 0 || c.Source != record.Declared && c.Source != record.Standing {
		return record.Debt{}, false
	}
	return open[i], true
}

// Settle returns a repository's open debt once a run's change has merged: less
// what its verdict paid, and with what it deferred, dated at. A statement that is
// deferred again keeps its first date and BASE.
func Settle(open []record.Debt, merged *record.Run, v record.Verdict, at time.Time) []record.Debt {
	open = Without(open, v.Paid)
	for _, d := range v.Debt {
		if d.Run == merged.Header.Run && !slices.ContainsFunc(open, d.Same) {
			d.Since = at.UTC()
			open = append(open, d)
		}
	}
	return open
}

// Without returns a copy of open that lacks the paid items.
func Without(open, paid []record.Debt) []record.Debt {
	return slices.DeleteFunc(slices.Clone(open), func(d record.Debt) bool { return slices.ContainsFunc(paid, d.Same) })
}
