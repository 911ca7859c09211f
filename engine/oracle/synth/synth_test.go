package synth_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"certus/engine/oracle/builtin/builtintest"
	"certus/engine/oracle/synth"
)

func TestTheSolverFindsTheShortestComposition(t *testing.T) {
	for measure, want := range map[string]string{
		"that: ascending, of: web.body":                                                                                "lines",
		"that: ascending, of: {observe: web.body, select: price}":                                                      "parse_json json_path as_items",
		"that: at_most, of: {observe: web.body, take: width}, to: {value: 9}":                                          "decode_image width",
		"that: at_most, of: {observe: web.headers.link, pattern: 'page=(.)'}, to: {value: 9}":                          "pattern only_number",
		"that: equal, of: {observe: web.changes.db.orders.inserted, where: {paid: true}, take: count}, to: {value: 1}": "as_data where as_items count",
		"that: unique, of: {observe: web.calls.pay, select: headers.idempotency-key}":                                  "as_data json_path as_items",
	} {
		claim := builtintest.Claim(t, "claim: x\nplan: [{id: web, http: {path: /}}]\nobligations: [{id: m, measure: {"+measure+"}}]")
		g, err := synth.Solve(*claim.Obligations[0].Measure, claim.Plan)
		var got []string
		for _, node := range g.Of.Through {
			got = append(got, node.Primitive)
		}
		if err != nil || strings.Join(got, " ") != want {
			t.Errorf("%s: %q, %v", measure, got, err)
		}
	}
}

// The linter sees only direct imports.
func TestSynthesisReachesNothingThatActs(t *testing.T) {
	out, err := exec.Command("go", "list", "-deps", ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	inert := strings.Fields("config config/shorten sandbox/lifecycle engine/record engine/ledger/redact engine/oracle/observe engine/oracle/builtin engine/oracle/model/chat engine/oracle/synth")
	for _, path := range strings.Fields(string(out)) {
		if own, ok := strings.CutPrefix(path, "certus/"); ok && !slices.Contains(inert, own) || path == "os/exec" || path == "net/http" {
			t.Errorf("synthesis depends on %s", path)
		}
	}
}
