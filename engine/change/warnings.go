package change

import (
	"fmt"

	"certus/engine/record"
)

const maxWarnings = 20

var lackWording = map[record.SupplyKind]string{
	record.Submodule: "The submodule %s is empty in the checkout: %s. Push its commit to an https address that Certus may read, or run `git submodule update --init --recursive` before `certus run`.",
	record.LFSObject: "The Git LFS file %s is only its pointer in the checkout: %s. Upload it with `git lfs push`, or run `git lfs fetch` before `certus run`.",
	record.GitFolder: "The checkout has no %s: %s. Check the repository with `git fsck`.",
}

// Warnings names what was not supplied, and says what to do.
func Warnings(unsupplied []record.Unsupplied) []record.Finding {
	var findings []record.Finding
	for _, u := range unsupplied[:min(len(unsupplied), maxWarnings)] {
		message := fmt.Sprintf(lackWording[u.Kind], u.Path, u.Why)
		findings = append(findings, record.Finding{Rule: "not-supplied", Level: record.Warning, Path: u.Path, Message: message})
	}
	if more := len(unsupplied) - maxWarnings; more > 0 {
		findings[maxWarnings-1].Message += fmt.Sprintf(" The ledger names %d more.", more)
	}
	return findings
}
