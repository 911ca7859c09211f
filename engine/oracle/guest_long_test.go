//go:build long

package oracle_test

import (
	"testing"

	"certus/config"
	"certus/engine/oracle"
	"certus/engine/oracle/builtin/builtintest"
	"certus/engine/oracle/model/modeltest"
	"certus/engine/oracle/synth"
	"certus/engine/oracle/throwaway"
	"certus/engine/record"
	"certus/sandbox/sandboxtest"
	"certus/sandbox/world"
)

// The native checker takes four more guests: one to freeze its lock, and three to run.
func TestEveryRungGivesOneObservableTheSameGrade(t *testing.T) {
	result, blobs := proveCrop(t, "verified")
	run := result.Run
	provider, err := world.NewProvider(sandboxtest.Cache(t), sandboxtest.Options(t))
	if err != nil {
		t.Fatal(err)
	}
	b := newBench(t)
	claim := builtintest.Claim(t, `claim: The crop is 16 wide
plan: [{id: crop, exec: crop}]
obligations:
  - {id: recipe, expect: [{observe: crop.json.width, equals: 16}]}
  - {id: primitives, measure: {that: equal, of: crop.json.width, to: {value: 16}}}
  - {id: expression, statement: The result is as wide as the region}
  - {id: native, statement: The result has sixteen columns}`)
	claim = b.plan(supply(claim, "wasm", "go", "crop.json.width", goChecker(`report(total, total == "16")`)))
	base, head := *run.Trials[0].Base.Steps["crop"].Observation, *run.Trials[0].Head.Steps["crop"].Observation
	for _, blob := range []record.Blob{base.Exec.Stdout, base.Exec.Stderr, head.Exec.Stdout, head.Exec.Stderr} {
		b.store.Put(contents(t, blobs, blob))
	}
	b.trial(claim, []record.Observation{base}, []record.Observation{head})
	_, model := modeltest.New(t, config.OpenAI, script(
		reply{"source": "crop.json.width == 16"},
		reply{"reason": synth.NoExpression, "source": "columns(crop.json.width) == 16"},
		reply{"reason": synth.NoToolchain, "language": "python"},
		reply{"language": "python", "source": pythonChecker("total", "total == 16 and hermetic()"), "inputs": []reply{{"name": "total", "path": "crop.json.width"}}},
	)...)
	b.assess(oracle.Options{Model: model, Guests: throwaway.Guests{Provider: provider}}, claim)
	for _, ob := range claim.Obligations {
		if j := b.want(ob.ID, discharged, ""); j.Rung == nil || string(*j.Rung) != ob.ID || j.Grade == nil || *j.Grade != config.GradeA {
			t.Errorf("%s: %+v", ob.ID, j)
		}
	}
	b.wantClimbs("native", synth.NoRecipe, synth.NoPrimitives, synth.NoExpression, synth.NoToolchain)
}
