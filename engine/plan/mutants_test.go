package plan_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"certus/config"
	"certus/engine/change"
	"certus/engine/change/changetest"
	"certus/engine/plan"
	"certus/engine/plan/suite"
	"certus/engine/record"
)

// mutantsOf plans those of a change that edits one line of a table and adds three functions, below some other lines.
func mutantsOf(t *testing.T, above string, limit int, reach plan.Reach) record.Mutation {
	const table = "RATES = [\n    1,\n    %d,\n]\n"
	return mutantsBetween(t, limit, reach, files{"a.py": above + fmt.Sprintf(table, 2)}, files{"b.rb": "puts 1 + 2\n", "test_a.py": "def test_it(): named(1)\n", "a.py": above + fmt.Sprintf(table, 3) +
		"def inner(x):\n    return x * 2 + 1\ndef named(x):\n    return inner(x) - 4\ndef other(x):\n    return x / 5\n"})
}

func mutantsBetween(t *testing.T, limit int, reach plan.Reach, old, changed files) record.Mutation {
	repo := changetest.New(t)
	base := repo.Commit(old)
	head := repo.Commit(changed)
	r, err := change.Open(t.Context(), repo.Dir)
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	before, _ := r.Tree(t.Context(), base)
	after, _ := r.Tree(t.Context(), head)
	diff, err := change.Compare(t.Context(), before, after, change.Options{IsTest: suite.LooksLikeTest})
	if err != nil {
		t.Fatal(err)
	}
	if reach.MustCatch {
		reach.Own = map[int]bool{}
		for node := range diff.Nodes {
			reach.Own[node] = true
		}
	}
	planned, _ := plan.Input{Diff: diff, Policy: config.Policy{Mutants: config.MutantPolicy{Max: limit}}}.Mutants(t.Context(), reach)
	return planned
}

func TestASampleOfMutantsIsSpreadAndSeeded(t *testing.T) {
	sample := mutantsOf(t, "\n\n\n\n", 4, plan.Reach{})
	rebased := mutantsOf(t, "import os\n\n\n\n\n", 4, plan.Reach{})
	var lines []int
	for i, m := range sample.Mutants {
		if lines = append(lines, m.Line); rebased.Mutants[i].ID != m.ID || rebased.Mutants[i].Line != m.Line+1 {
			t.Errorf("after a rebase %+v is %+v", m, rebased.Mutants[i])
		}
	}
	if slices.Sort(lines); fmt.Sprint(lines, sample.Possible, sample.Unmutated) != "[7 10 12 14] 12 [b.rb]" {
		t.Errorf("got lines %v of %+v", lines, sample)
	}
}

func TestTestsThatMustCatchAMutantGetAPlainOne(t *testing.T) {
	if m := mutantsOf(t, "", 1, plan.Reach{MustCatch: true}).Mutants[0]; m.Now != "None" || !strings.HasPrefix(m.Was, "inner(x)") {
		t.Errorf("got %+v", m)
	}
}

func TestOnlyAChangeThatClaimsNothingGetsMutantsOfAPlatform(t *testing.T) {
	const source = "package a\n\nimport \"runtime\"\n\nfunc Run() {\n\tif runtime.GOOS == %q {\n\t\tstart()\n\t}\n}\n"
	for _, claimsNothing := range []bool{false, true} {
		planned := mutantsBetween(t, 5, plan.Reach{MustCatchAll: claimsNothing}, files{"a.go": fmt.Sprintf(source, "windows")}, files{"a.go": fmt.Sprintf(source, "darwin")})
		if (planned.Possible > 0) != claimsNothing {
			t.Errorf("claims nothing: %t, and got %+v", claimsNothing, planned)
		}
	}
}

func TestATranslationsWordsGetNoMutant(t *testing.T) {
	const table = "WORDS = {'save': 'Gardar', 'forms': 2}\n"
	for name, want := range map[string]bool{"app/i18n/gl.py": false, "app/kinds.py": true} {
		made := mutantsBetween(t, 50, plan.Reach{}, files{"a.py": ""}, files{name: table})
		if mutatesWords := made.Possible > 1; made.Possible == 0 || mutatesWords != want {
			t.Errorf("%s has %+v", name, made)
		}
	}
}
