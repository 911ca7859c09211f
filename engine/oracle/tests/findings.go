package tests

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"certus/config"
	"certus/engine/lang/result"
	"certus/engine/record"
)

// maxFindings bounds the findings of one rule.
const maxFindings = 20

// remarks holds findings by their rule and their subject.
type remarks map[string]map[string]record.Finding

func (r remarks) add(subject string, f record.Finding) {
	if r[f.Rule] == nil {
		r[f.Rule] = map[string]record.Finding{}
	}
	f.Path, f.Line = cmp.Or(f.Path, config.EnvPath), max(f.Line, 1)
	r[f.Rule][subject] = cmp.Or(r[f.Rule][subject], f)
}

// Findings reports what the tests showed that decides nothing.
func Findings(run *record.Run, blobs record.Blobs) (findings []record.Finding) {
	material, found := MaterialOf(run), remarks{}
	if material == nil {
		return nil
	}
	for _, s := range NewStudy(material, blobs).suites {
		s.remarkOnOwn(found)
		s.remarkOnGuards(found)
	}
	remarkOnUnmutated(found, run)
	for _, rule := range slices.Sorted(maps.Keys(found)) {
		subjects := slices.Sorted(maps.Keys(found[rule]))
		for _, subject := range subjects[:min(len(subjects), maxFindings)] {
			findings = append(findings, found[rule][subject])
		}
		if more := len(subjects) - maxFindings; more > 0 {
			findings[len(findings)-1].Message += fmt.Sprintf(" The same goes for %d more.", more)
		}
	}
	return findings
}

// remarkOnUnmutated says where tests had to catch a mutant, and none could be made.
func remarkOnUnmutated(found remarks, run *record.Run) {
	if run.MutantResults == nil || !run.MutantResults.WeakControl {
		return
	}
	for _, name := range run.Mutation.Unmutated {
		found.add(name, record.Finding{Rule: "not-mutated", Level: record.Warning, Path: name,
			Message: "The new tests fail on BASE before they check anything, and Certus cannot make mutants of this file. See for yourself that they check its results."})
	}
}

func (s *suite) remark(found remarks, c result.Case, rule string, level record.Level, what string) {
	at := s.place(c)
	if at.path == "" && !s.runner.ByFolder {
		at.path = c.Unit
	}
	found.add(c.Name, record.Finding{Rule: rule, Level: level, Path: at.path, Line: at.Line, Message: c.Name + " " + what})
}

func (s *suite) remarkOnOwn(found remarks) {
	for _, a := range s.of(record.TryChanged) {
		for _, f := range s.Files {
			if a.head.Gap == "" && !s.runner.Vague && f.Touched() && len(f.Tests) > 0 && a.head.Unit(s.runner.Unit(f.Path)).Outcome == result.Absent {
				found.add(f.Path, record.Finding{Rule: "test-not-run", Level: record.Notice, Path: f.Path,
					Message: "The project's " + s.Runner + " settings leave this file out, so it proves nothing."})
			}
		}
		for _, c := range a.head.Cases {
			if c.Outcome.Failing() && s.failsAsBefore(c) {
				s.remarkOnOldFailure(found, c)
			}
			if c.Outcome == result.Skipped && s.reach(c) == record.Edited {
				s.remark(found, c, "test-skipped-on-head", record.Warning, "is new or edited, and was skipped on HEAD, so it checks nothing.")
			}
		}
	}
	for _, c := range s.casualties() {
		if c.removedWith != "" {
			s.remark(found, c.Case, "test-removed", record.Notice, "is removed along with "+c.removedWith+", which it needs.")
		} else if c.restated {
			s.remark(found, c.Case, "test-restated", record.Notice, "held on BASE, and is rewritten for this change's behaviour. Check that it asks as much as it did.")
		}
	}
}

func (s *suite) remarkOnGuards(found remarks) {
	for _, c := range s.suspects() {
		switch d, st := s.judge(c); {
		case d == failedBefore && c.Titles == nil:
			s.remark(found, c, "guard-not-loaded", record.Warning, "loads on neither twin, so its tests guard nothing. It "+describe(result.Unloaded, st.base.failure.Message))
		case d == failedBefore:
			s.remarkOnOldFailure(found, st.base.failure)
		}
	}
	first, ran := s.guardRun()
	if !ran || !slices.Contains(s.Guarded, s.Step) {
		return
	}
	if gap := first.base.Gap; gap != "" {
		found.add(s.Step, record.Finding{Rule: "suite-not-read", Level: record.Warning, Message: fmt.Sprintf("The %s tests of BASE guard nothing: %s.", s.Runner, gap)})
	}
	for _, c := range first.base.Cases {
		finished := first.head.Gap == "" && !slices.Contains([]result.Outcome{result.Unloaded, result.Crashed}, first.head.Unit(c.Unit).Outcome)
		switch after := first.head.Outcome(c.Name); {
		case c.Outcome != result.Passed || !finished:
		case after == result.Skipped:
			s.remark(found, c, "test-no-longer-runs", record.Warning, "passes on BASE and is skipped on HEAD.")
		// The static review reports the tests that an edit deletes, and tells them from renamed ones.
		case after == result.Absent && len(s.originals.byUnit[c.Unit]) == 0:
			s.remark(found, c, "test-no-longer-runs", record.Warning, "passes on BASE and is not run on HEAD.")
		}
	}
}

func (s *suite) remarkOnOldFailure(found remarks, c result.Case) {
	s.remark(found, c, "test-already-failing", record.Notice, "fails on BASE too, so it was not held against this change. It "+describe(c.Outcome, c.Message))
}
