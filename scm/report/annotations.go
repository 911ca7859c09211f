package report

import (
	"cmp"
	"fmt"
	"slices"

	"certus/config"
	"certus/engine/record"
	"certus/engine/verdict"
	"certus/scm"
	"certus/scm/internal/markdown"
)

const (
	// MaxAnnotations bounds a check's annotations. The most serious are kept.
	MaxAnnotations  = 1000
	maxMessageBytes = 4000
)

func annotations(run *record.Run, v record.Verdict) []scm.Annotation {
	var list []scm.Annotation
	add := func(level scm.Level, path string, first, last int, title, message string) {
		if path != "" {
			first = max(first, 1)
			list = append(list, scm.Annotation{
				Path: path, Line: first, EndLine: max(first, last), Level: level,
				Title: markdown.Line(title, maxProseBytes), Message: markdown.Cut(message, maxMessageBytes),
			})
		}
	}
	if f := v.BootFailure; f != nil && f.Line > 0 {
		add(scm.Warning, config.EnvPath, f.Line, 0, "BLOCKED: "+string(f.Reason), f.Message+"\n"+f.Remedy)
	}
	for _, j := range v.Obligations {
		switch {
		case v.Status == record.Blocked:
			// BLOCKED judges nothing, and never shows the failure colour.
		case j.Status == record.ObligationFailed:
			add(scm.Failure, j.Path, j.Line, 0, j.ID+" failed", j.Reason)
		case j.Status == record.ObligationInconclusive, j.Status == record.ObligationUnjudged:
			add(scm.Warning, j.Path, j.Line, 0, fmt.Sprintf("%s is %s", j.ID, j.Status), verdict.Plainly(j.Reason))
		}
	}
	for _, o := range v.Unclaimed.Further() {
		add(scm.Warning, o.Path, o.Line, 0, "May not keep behaviour", o.Message)
	}
	// Where a difference holds the merge, it is among the objections.
	if v.Search != nil && v.Unclaimed == nil {
		for _, d := range v.Search.Differences {
			add(scm.Warning, d.Path, d.Line, 0, "Changed behaviour", d.Sentence(record.Backticked))
		}
	}
	for _, n := range unexecuted(v) {
		add(scm.Warning, n.Path, n.First, n.Last, "Changed code not executed", "No plan or test that held on HEAD ran this.")
	}
	for _, m := range v.Mutants.Shown() {
		add(scm.Warning, m.Path, m.Line, 0, "Surviving mutant", fmt.Sprintf("%s (%s)", m.Message, m.ID))
	}
	for _, f := range v.Findings {
		add(level(f), f.Path, f.Line, 0, f.Rule, f.Message)
	}
	slices.SortStableFunc(list, func(a, b scm.Annotation) int { return cmp.Compare(rank(a.Level), rank(b.Level)) })
	list = list[:min(len(list), MaxAnnotations)]
	locate(list, run.Change)
	return list
}

// locate says where each annotation stands in the diff.
func locate(list []scm.Annotation, change record.Change) {
	files := make(map[string]record.ChangedFile, len(change.Files))
	for _, f := range change.Files {
		files[f.Path] = f
	}
	for i := range list {
		a := &list[i]
		file := files[a.Path]
		a.Added = slices.ContainsFunc(file.Added, func(l record.Lines) bool { return l.First <= a.Line && a.Line <= l.Last })
		if file.OldPath != a.Path {
			a.OldPath = file.OldPath
		}
	}
}

func level(f record.Finding) scm.Level {
	if f.Level == record.Warning {
		return scm.Warning
	}
	return scm.Notice
}

func rank(l scm.Level) int { return slices.Index([]scm.Level{scm.Failure, scm.Warning, scm.Notice}, l) }
