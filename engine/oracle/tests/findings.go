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

// Findings reports what the tests showed that decides nothing: those that fail
// on both twins, and those that pass on BASE and no longer run.
func Findings(run *record.Run, blobs record.Blobs) []record.Finding {
	found := map[string]map[string]record.Finding{}
	for _, claim := range run.Claims {
		trials := run.TrialsOf(claim)
		for _, ob := range claim.Obligations {
			if ob.Tests == nil || ob.Tests.Role == record.NeighbourTests || len(trials) == 0 {
				continue
			}
			for _, sel := range ob.Tests.Suites {
				readPair(sel, ob.Tests.Rules, trials[0], blobs).remarks(ob.Tests.Role, run.Change, func(name string, f record.Finding) {
					if found[f.Rule] == nil {
						found[f.Rule] = map[string]record.Finding{}
					}
					found[f.Rule][name] = cmp.Or(found[f.Rule][name], f)
				})
			}
		}
	}
	var findings []record.Finding
	for _, rule := range slices.Sorted(maps.Keys(found)) {
		var ofRule []record.Finding
		for _, name := range slices.Sorted(maps.Keys(found[rule])) {
			ofRule = append(ofRule, found[rule][name])
		}
		findings = append(findings, capped(ofRule)...)
	}
	return findings
}

// capped cuts one rule's findings short, and says so in the last.
func capped(findings []record.Finding) []record.Finding {
	if more := len(findings) - maxFindings; more > 0 {
		findings = findings[:maxFindings]
		findings[maxFindings-1].Message += fmt.Sprintf(" The same goes for %d more.", more)
	}
	return findings
}

func (p pair) remarks(role record.TestRole, change record.Change, found func(name string, f record.Finding)) {
	if role == record.AllTests && p.base.Gap != "" {
		found(p.Step, record.Finding{Rule: "suite-not-read", Level: record.Warning, Path: config.EnvPath, Line: 1,
			Message: fmt.Sprintf("The %s tests of BASE guard nothing: %s.", p.Runner, p.base.Gap)})
	}
	if p.base.Gap != "" || p.head.Gap != "" {
		return
	}
	for _, f := range p.Files {
		if role == record.ChangedTests && p.Runner == config.Pytest && f.Touched() && len(f.Tests) > 0 && p.head.Unit(f.Path).Outcome == result.Absent {
			found(f.Path, record.Finding{Rule: "test-not-run", Level: record.Notice, Path: f.Path, Line: 1,
				Message: "The project's pytest settings leave this file out, so it proves nothing."})
		}
	}
	// The static review reports the tests that an edit deletes, and tells them from renamed ones.
	edited := map[string]bool{}
	for _, f := range change.Files {
		if f.OldPath != "" && f.Kind == record.TestFile && !p.runner.Vague {
			edited[p.runner.Unit(f.OldPath)] = true
		}
	}
	for _, c := range p.base.Cases {
		after := p.head.Outcome(c.Name)
		remark := func(rule string, level record.Level, what string) {
			at := p.place(c)
			if at.path == "" && !p.runner.ByFolder {
				at.path = c.Unit
			}
			found(c.Name, record.Finding{Rule: rule, Level: level, Path: cmp.Or(at.path, config.EnvPath), Line: max(at.line, 1), Message: c.Name + " " + what})
		}
		switch state := p.head.Unit(c.Unit).Outcome; {
		case c.Outcome.Failing() && after.Failing() && p.place(c).touch != record.Edited:
			remark("test-already-failing", record.Notice, "fails on BASE too, so it was not held against this change. It "+describe(c.Outcome, c.Message))
		case role != record.AllTests || c.Outcome != result.Passed || state == result.Unloaded || state == result.Crashed:
		case after == result.Skipped:
			remark("test-no-longer-runs", record.Warning, "passes on BASE and is skipped on HEAD.")
		case after == result.Absent && !edited[c.Unit]:
			remark("test-no-longer-runs", record.Warning, "passes on BASE and is not run on HEAD.")
		}
	}
}
