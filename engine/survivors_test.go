package engine_test

import (
	"slices"
	"strings"
	"testing"

	"certus/engine/enginetest"
	"certus/engine/oracle/difference"
	"certus/engine/record"
	"certus/engine/verdict"
	"certus/sandbox/sandboxtest"
)

// In each, `>=` for the first `>` is a fault that the test misses, and for the second it changes nothing.
var fines = map[string]struct {
	runner, source, before, after, test, tests string
}{
	"python": {"pytest", "loans.py",
		"def fine(days):\n    return 0\n",
		"def fine(days):\n    if days > 7:\n        return 50\n    if days > 0:\n        return days * 2\n    return 0\n",
		"test_loans.py", "from loans import fine\ndef test_fine():\n    assert fine(8) == 50\n    assert fine(1) == 2\n    assert fine(-1) == 0\n"},
	"javascript": {"node", "loans.js",
		"exports.fine = (days) => {\n  return 0\n}\n",
		"exports.fine = (days) => {\n  if (days > 7) return 50\n  if (days > 0) return days * 2\n  return 0\n}\n",
		"loans.test.js", "const { test } = require('node:test')\nconst assert = require('node:assert')\nconst { fine } = require('./loans.js')\n" +
			"test('fine', () => {\n  assert.equal(fine(8), 50)\n  assert.equal(fine(1), 2)\n  assert.equal(fine(-1), 0)\n})\n"},
	"go": {"go", "loans.go",
		"package loans\n\nfunc Fine(days int) int {\n\treturn 0\n}\n",
		"package loans\n\nfunc Fine(days int) int {\n\tif days > 7 {\n\t\treturn 50\n\t}\n\tif days > 0 {\n\t\treturn days * 2\n\t}\n\treturn 0\n}\n",
		"loans_test.go", "package loans\n\nimport \"testing\"\n\nfunc TestFine(t *testing.T) {\n\tif Fine(8) != 50 || Fine(1) != 2 || Fine(-1) != 0 {\n\t\tt.Error(\"wrong\")\n\t}\n}\n"},
}

func TestASurvivorIsShownWithAnInputThatTellsItFromHead(t *testing.T) {
	for language, c := range fines {
		t.Run(language, func(t *testing.T) {
			if language != "python" {
				sandboxtest.Slow(t)
			}
			t.Parallel()
			e := enginetest.OnHost(t)
			r := pullRequest{"expect: VERIFIED\nmentions: 2 survived (1 may change nothing)\nmutants: on\n", files{
				"base/.certus/env.yaml": python + "tests: {runner: " + c.runner + "}\n", "base/.certus/policy.yaml": "repeats: 1\nguards: claims",
				"base/go.mod": "module loans\n", "base/" + c.source: c.before, "change/" + c.source: c.after, "change/" + c.test: c.tests,
			}}.prove(t, e)
			shown := r.Verdict.Mutants.Shown()
			if len(shown) != 1 || !strings.EqualFold(shown[0].Message, "With `>=` in place of `>`, every test still passes. Yet `fine(7)` gives `14`, and would then give `50`.") {
				t.Fatalf("shown: %+v", shown)
			}

			stored := must(e.Store().Load(r.Verdict.Run))
			stored.Run.Header.Policy.Mutants.Survivors = "hold"
			if held := verdict.Judge(stored.Run, nil).Mutants.Shown(); len(held) != 2 || !strings.Contains(held[1].Message, "It may change nothing") {
				t.Errorf("where survivors hold the merge, these are shown: %+v", held)
			}
			if err := difference.RecheckSurvivors(stored.Run, stored.Blobs); err != nil {
				t.Error(err)
			}
			results := stored.Run.MutantResults.Results
			told := results[slices.IndexFunc(results, func(m record.MutantResult) bool { return m.Comparison != nil && m.Comparison.Witness != nil })].Comparison
			if told.Witness.Control = told.Mutant; difference.RecheckSurvivors(stored.Run, stored.Blobs) == nil {
				t.Error("a witness with no control passes")
			}
			if told.Witness, told.Agreed = nil, 500; difference.RecheckSurvivors(stored.Run, stored.Blobs) == nil {
				t.Error("a mutant that differs passes as agreeing")
			}
		})
	}
}
