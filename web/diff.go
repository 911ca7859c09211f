package web

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"certus/engine/ledger"
	"certus/engine/record"
	"certus/engine/verdict"
)

const maxNotRun = 8

// reach is how far the proof got with a changed node. A line takes the worst of its nodes.
type reach int

const (
	noNode reach = iota
	ran
	uncounted
	unmeasured
	notRun
)

func (r reach) String() string {
	return [...]string{"", "ran", "ran, not counted", "not measured", "not run"}[r]
}

// Class names the reach in CSS.
func (r reach) Class() string { return [...]string{"", "ran", "uncounted", "unmeasured", "not-run"}[r] }

type diffView struct {
	Files []*fileView
	tally
	// Missing says why some or all of the lines are not shown.
	Missing string
	// NotRun holds the first statements that never ran, and MoreNotRun counts the rest.
	NotRun     []excerpt
	MoreNotRun int
	// Uncovered says why statements do not count, if some of them ran.
	Uncovered string
}

// excerpt is a line of Files[File].
type excerpt struct {
	File, Line int
	Path, Text string
}

// tally counts changed nodes, those whose coverage was measured, those that ran on HEAD, and those of them that do not count.
type tally struct{ Nodes, Measured, Ran, Uncounted int }

func (t *tally) count(r reach) {
	t.Nodes++
	if r != unmeasured {
		t.Measured++
	}
	if r == ran || r == uncounted {
		t.Ran++
	}
	if r == uncounted {
		t.Uncounted++
	}
}

type fileView struct {
	record.ChangedFile
	tally
	Name string
	// Unmeasured says why the file's coverage could not be read.
	Unmeasured string
	Lines      []lineView
	// Cut counts the lines that the page has no room for.
	Cut int
	// These are by HEAD's line.
	mutants  map[int][]record.JudgedMutant
	findings map[int][]record.Finding
	reaches  map[int]reach
	// notable holds the need of each line that is near something to see.
	notable map[int]need
	// notRun holds the first line of each statement that never ran.
	notRun []int
}

type lineView struct {
	// Kind is hunk, added, removed or context. Old and New are line numbers, or 0.
	Kind     string
	Old, New int
	Text     string
	Reach    reach
	Findings []record.Finding
	Mutants  []record.JudgedMutant
}

func newDiffView(stored *ledger.Stored, v *record.Verdict, findings []record.Finding) diffView {
	change := stored.Run.Change
	view, files := diffView{}, map[string]*fileView{}
	for _, changed := range change.Files {
		f := &fileView{
			ChangedFile: changed, Name: cmp.Or(changed.Path, changed.OldPath),
			mutants: map[int][]record.JudgedMutant{}, findings: map[int][]record.Finding{}, reaches: map[int]reach{}, notable: map[int]need{},
		}
		view.Files, files[f.Name] = append(view.Files, f), f
	}
	view.cover(stored.Run, v, files)
	if v != nil && v.Mutants != nil {
		for _, m := range v.Mutants.Mutants {
			if f := files[m.Path]; f != nil {
				if f.mutants[m.Line] = append(f.mutants[m.Line], m); m.Fate == record.MutantSurvived {
					f.note(m.Line, needRemarked)
				}
			}
		}
	}
	for _, finding := range findings {
		if f := files[finding.Path]; f != nil {
			f.findings[finding.Line] = append(f.findings[finding.Line], finding)
			f.note(finding.Line, needRemarked)
		}
	}
	slices.SortStableFunc(view.Files, func(a, b *fileView) int { return cmp.Compare(b.need(), a.need()) })
	view.addLines(stored, change.Patch, files)
	view.listNotRun()
	return view
}

// listNotRun names a statement even if its text cannot be shown.
func (view *diffView) listNotRun() {
	for i, f := range view.Files {
		for _, number := range slices.Compact(f.notRun) {
			if len(view.NotRun) == maxNotRun {
				view.MoreNotRun++
				continue
			}
			e := excerpt{File: i, Line: number, Path: f.Name}
			if at := slices.IndexFunc(f.Lines, func(l lineView) bool { return l.New == number }); at >= 0 {
				e.Text = strings.TrimSpace(f.Lines[at].Text)
			}
			view.NotRun = append(view.NotRun, e)
		}
	}
}

// cover says of each changed node whether a test or claim ran it on HEAD. The search is neither.
func (view *diffView) cover(run *record.Run, v *record.Verdict, files map[string]*fileView) {
	hit, measured := map[int]bool{}, false
	for _, t := range run.Trials {
		if c := t.Head.Coverage; c != nil && t.Search == "" {
			measured = true
			for _, node := range c.Ran {
				hit[node] = true
			}
			for path, why := range c.Unmeasured {
				if f := files[path]; f != nil {
					f.Unmeasured = why
				}
			}
		}
	}
	discounted := map[record.Node]bool{}
	if v != nil {
		for _, node := range v.Unexecuted {
			discounted[node] = true
		}
	}
	by := map[reach][]record.Node{}
	for i, node := range run.Change.Nodes {
		f, r := files[node.Path], notRun
		switch {
		case f == nil:
			continue
		case hit[i] && discounted[node]:
			r = uncounted
		case hit[i]:
			r = ran
		case !measured || f.Unmeasured != "":
			r = unmeasured
		}
		f.cover(node.Lines, r)
		view.count(r)
		by[r] = append(by[r], node)
	}
	if len(by[uncounted]) > 0 {
		view.Uncovered = fmt.Sprintf("%s ran only under a plan that failed or proves nothing, which does not count.", verdict.Places(by[uncounted]))
		if never := slices.Concat(by[notRun], by[unmeasured]); len(never) > 0 {
			view.Uncovered += fmt.Sprintf(" Nothing was seen to run %s.", verdict.Places(never))
		}
	}
}

func (f *fileView) cover(node record.Lines, r reach) {
	f.count(r)
	for line := node.First; line <= node.Last; line++ {
		f.reaches[line] = max(f.reaches[line], r)
	}
	if r == notRun {
		f.notRun = append(f.notRun, node.First)
		f.note(node.First, needNotRun)
	}
}
