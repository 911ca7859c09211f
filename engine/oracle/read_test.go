package oracle

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"certus/engine/oracle/builtin"
	"certus/engine/oracle/cage"
	"certus/engine/record"
)

func TestWhichOraclesRunASecondTime(t *testing.T) {
	const runs = 400
	for language, bespoke := range map[record.Language]bool{
		record.LanguageExpect: false, record.LanguagePreserves: false, record.LanguageTests: false, record.LanguageGraph: false,
		record.LanguageCEL: true, record.LanguageGo: true, record.LanguagePython: true,
	} {
		tasks := []cage.Task{{Oracle: record.Oracle{Language: language, Digest: "sha256:" + string(language)}}}
		twice := 0
		for run := range runs {
			batches := schedule(fmt.Sprint(run), record.Claim{}, tasks)
			if len(batches[firstPass]) != 1 || len(batches[challenger]) != 1 {
				t.Fatalf("%s is scheduled as %+v", language, batches)
			}
			twice += len(batches[secondPass])
		}
		if sampled := twice > runs/6 && twice < runs/3; bespoke && twice != runs || !bespoke && !sampled {
			t.Errorf("%s ran twice in %d of %d runs", language, twice, runs)
		}
	}
}

func TestAnyDissentingExecutionWithdrawsAnOracle(t *testing.T) {
	reads := func(outcome record.Outcome) map[string]execution {
		return map[string]execution{"id": {TaskResult: cage.TaskResult{Readings: []builtin.Readings{builtin.Both(record.Reading{Outcome: outcome})}}}}
	}
	yes, no := reads(record.Satisfied), reads(record.Refuted)
	if why := objection("id", [...]map[string]execution{yes, nil, yes}); why != "" {
		t.Errorf("an oracle outside the sample: %s", why)
	}
	for dissenter, executions := range map[string][passes]map[string]execution{"the second": {yes, no, yes}, "the challenger": {yes, nil, no}} {
		why := objection("id", executions)
		if slices.ContainsFunc([]string{dissenter, yes["id"].digest(), no["id"].digest()}, func(part string) bool { return !strings.Contains(why, part) }) {
			t.Errorf("%s disagreed, and the objection is %q", dissenter, why)
		}
	}
}
