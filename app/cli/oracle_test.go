package cli

import (
	"strings"
	"testing"

	"certus/config"
	"certus/engine/record"
)

func TestAnOracleIsPrintedWithItsClimbsAndNoEscapes(t *testing.T) {
	var out strings.Builder
	printOracle(&out, record.Oracle{
		Obligation: "exact", Rung: config.RungWasm, Source: "package main\n\x1b[2J",
		Climbs:  []record.Climb{{Rung: config.RungRecipe, Reason: "no matching recipe"}},
		Refusal: &record.Refusal{Reason: "observable absent", Unproved: "It crops", Available: "none", WouldProve: "the image"},
	})
	for _, want := range []string{"exact: wasm rung, attempt 1\n", "recipe: no matching recipe\n", "Could not prove: It crops.", "  | package main\n  | \\x1b[2J\n"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("%q is not in:\n%s", want, &out)
		}
	}
}
