// Package review remarks on a change without running any of it. Its rules look
// at changed lines only, and stay silent when in doubt.
package review

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"certus/config"
	"certus/engine/change"
	"certus/engine/record"
)

// Limits on one review. Reaching one is itself a finding.
const (
	// MaxFileBytes is the largest file that is read.
	MaxFileBytes = 4 << 20
	// MaxTotalBytes bounds both versions of all the files read.
	MaxTotalBytes = 64 << 20
	// MaxPerRule bounds the findings of one rule, or of one SARIF file.
	MaxPerRule = 50
)

// file is a changed file with both its versions as lines.
type file struct {
	record.ChangedFile
	before, after []string
}

// name is the path in HEAD, or in BASE for a deleted file.
func (f *file) name() string { return cmp.Or(f.Path, f.OldPath) }

func numbered(text []string, ranges []record.Lines) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for _, r := range ranges {
			for n := r.First; n <= min(r.Last, len(text)); n++ {
				if !yield(n, text[n-1]) {
					return
				}
			}
		}
	}
}

func (f *file) added() iter.Seq2[int, string]   { return numbered(f.after, f.Added) }
func (f *file) removed() iter.Seq2[int, string] { return numbered(f.before, f.Removed) }

func covers(ranges []record.Lines, line int) bool {
	i, _ := slices.BinarySearchFunc(ranges, line, func(r record.Lines, line int) int { return cmp.Compare(r.Last, line) })
	return i < len(ranges) && ranges[i].First <= line
}

// lineInHead returns the line of HEAD that now stands where a line of BASE did.
func (f *file) lineInHead(line int) int {
	at := line
	for _, r := range f.Removed {
		at -= max(0, min(r.Last+1, line)-r.First)
	}
	for _, r := range f.Added {
		if r.First < at {
			at += r.Last - r.First + 1
		}
	}
	return max(1, min(at, len(f.after)))
}

// firstChange is the line of HEAD on which to remark about the whole file.
func (f *file) firstChange() int {
	switch {
	case len(f.Added) > 0:
		return f.Added[0].First
	case len(f.Removed) > 0:
		return f.lineInHead(f.Removed[0].First)
	default:
		return 1
	}
}

// reviewer holds a change and what has been found in it.
type reviewer struct {
	diff     *change.Diff
	files    []*file
	findings []record.Finding
	counts   map[string]int
}

// Review applies every rule, and returns the findings by path and line.
func Review(diff *change.Diff) []record.Finding {
	r := &reviewer{diff: diff, counts: map[string]int{}}
	r.read()
	r.secrets()
	r.tests()
	for _, f := range r.files {
		r.conflictMarkers(f)
		r.hiddenCharacters(f)
		r.destructiveMigration(f)
		r.staleLock(f)
		r.ownConfiguration(f)
	}
	slices.SortStableFunc(r.findings, func(a, b record.Finding) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Line, b.Line))
	})
	return r.findings
}

func (r *reviewer) read() {
	left := MaxTotalBytes
	for _, changed := range r.diff.Files {
		f := &file{ChangedFile: changed}
		if !f.Binary && len(f.Added)+len(f.Removed) > 0 {
			if left <= 0 {
				r.incomplete(f, fmt.Sprintf("the change passes %d MiB", MaxTotalBytes>>20))
				continue
			}
			// The side that lacks the file reads as empty, and so does a submodule.
			before, _ := r.diff.Base.Read(f.OldPath)
			after, err := r.diff.Head.Read(f.Path)
			left -= len(before) + len(after)
			if max(len(before), len(after)) > MaxFileBytes || err != nil && r.diff.Head.Has(f.Path) {
				r.incomplete(f, fmt.Sprintf("it is unreadable or larger than %d MiB", MaxFileBytes>>20))
				continue
			}
			f.before, f.after = splitLines(before), splitLines(after)
		}
		r.files = append(r.files, f)
	}
}

func splitLines(data []byte) (lines []string) {
	for line := range strings.Lines(strings.TrimPrefix(string(data), "\ufeff")) {
		lines = append(lines, strings.TrimRight(line, "\r\n"))
	}
	return lines
}

func (r *reviewer) incomplete(f *file, why string) {
	r.remark("review-incomplete", record.Notice, f, f.firstChange(), "This file was not fully reviewed: %s.", why)
}

func (r *reviewer) remark(rule string, level record.Level, f *file, line int, format string, args ...any) {
	r.counts[rule]++
	message := fmt.Sprintf(format, args...)
	switch count := r.counts[rule]; {
	case count > MaxPerRule:
		return
	case count == MaxPerRule:
		message += " Any further findings of this rule are left out."
	}
	r.findings = append(r.findings, record.Finding{Rule: rule, Level: level, Path: f.name(), Line: line, Message: message})
}

// ownConfiguration points out edits to what decides how a change is proved.
// A new claim only adds to the proof, so it draws no remark.
func (r *reviewer) ownConfiguration(f *file) {
	var message string
	switch either := func(path string) bool { return f.Path == path || f.OldPath == path }; {
	case either(config.PolicyPath):
		message = "This changes the policy. It applies once merged, and not to this pull request."
	case either(config.EnvPath):
		message = "This changes the environment in which both twins run, for this pull request too."
	case config.IsClaimFile(f.OldPath) && !config.IsClaimFile(f.Path):
		message = "This removes a standing claim, which will guard no later change."
	case config.IsClaimFile(f.OldPath):
		message = "This edits a standing claim, which is judged in its new form."
	case !config.IsClaimFile(f.Path) && (strings.HasPrefix(f.Path, config.Dir+"/") || strings.HasPrefix(f.OldPath, config.Dir+"/")):
		message = "This changes a file that claims or the environment may rely on."
	default:
		return
	}
	r.remark("certus-edited", record.Notice, f, f.firstChange(), "%s", message)
}
