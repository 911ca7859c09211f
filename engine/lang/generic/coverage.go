package generic

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"bytes"

	"certus/config"
	"certus/engine/lang/probe"
	"certus/engine/record"
)

// LineCounts is the sum of the LCOV and Cobertura files of one twin.
type LineCounts struct {
	configured bool
	problem    string // with a file that could not be used
	counts     map[string]map[int]bool
}

func (r *LineCounts) add(name string, lines map[int]bool) {
	if r.counts[name] == nil {
		r.counts[name] = map[int]bool{}
	}
	for line, ran := range lines {
		r.counts[name][line] = r.counts[name][line] || ran
	}
}

// WhyNone says why no report lists a file, which may be of a language that has a parser.
func (r *LineCounts) WhyNone(hasParser bool) string {
	switch {
	case r.problem != "":
		return "no coverage report lists it; " + r.problem
	case r.configured:
		return "no report that tests.coverage names lists it"
	case hasParser:
		return "Certus could not parse part of it: have the tests write LCOV or Cobertura and name it in tests.coverage"
	}
	return "its language needs an LCOV or Cobertura report: name one in tests.coverage, or list the file under coverage.ignore"
}

// hidesLines matches what makes a tool leave code out of its report.
var hidesLines = regexp.MustCompile(`(?im)_excl_|:nocov:|simplecov:|no ?cover|coverage[:(]\s*(ignore|off|disable)|code_?coverage_?(ignore|\])|` +
	`ExcludeFromCodeCoverage|(istanbul|c8|v8) ignore|coveralls-ignore|luacov: disable|uncoverable|tarpaulin|@Generated|^\s*#\s*(if\s+\S|ifdef|else)|#\[cfg\((?:[^t]|t[^e])`)

// FileLines is what the reports say of one file.
type FileLines struct {
	counts map[int]bool
	listed []int
	// complete holds when a line that is not listed cannot be excluded code.
	complete bool
}

// Of returns nil for a file that no report lists.
func (r *LineCounts) Of(s probe.Source) *FileLines {
	counts := r.counts[s.Path]
	if len(counts) == 0 {
		return nil
	}
	return &FileLines{counts, slices.Sorted(maps.Keys(counts)), !hidesLines.Match(s.Text)}
}

// Ran reports whether a node's first listed line ran. A node with no listed line
// is a signature, an import or the like, and goes with the next line that is
// listed, or with the last.
func (f *FileLines) Ran(node record.Lines) bool {
	i, _ := slices.BinarySearch(f.listed, node.First)
	if i < len(f.listed) && f.listed[i] <= node.Last {
		return f.counts[f.listed[i]]
	}
	return f.complete && f.counts[f.listed[min(i, len(f.listed)-1)]]
}

// locator finds the file of HEAD that a report means.
type locator struct {
	head   probe.Tree
	work   string
	roots  []string
	byBase map[string][]string
}

func newLocator(head probe.Tree, env *config.Env, at probe.Layout) *locator {
	l := &locator{head: head, work: at.Work, byBase: map[string][]string{}}
	for _, suite := range env.Tests {
		if len(suite.Coverage) > 0 {
			l.roots = append(l.roots, path.Join(at.Work, suite.Dir))
		}
	}
	for _, name := range head.Paths() {
		l.byBase[path.Base(name)] = append(l.byBase[path.Base(name)], name)
	}
	return l
}

// locate returns "" for a name that fits no file, or more than one.
func (l *locator) locate(s section, report string) string {
	if path.IsAbs(s.name) {
		return l.only([]string{""}, s.name)
	}
	// The suites that hold the report are the ones that may have written it.
	suites := slices.DeleteFunc(slices.Clone(l.roots), func(root string) bool { return !strings.HasPrefix(report, root+"/") })
	for _, roots := range [][]string{s.roots, suites} {
		if name := l.only(roots, s.name); name != "" {
			return name
		}
	}
	// Java's tools name a file from its package's root.
	var matches []string
	for _, name := range l.byBase[path.Base(s.name)] {
		if strings.HasSuffix("/"+name, "/"+path.Clean(s.name)) {
			matches = append(matches, name)
		}
	}
	if len(matches) != 1 {
		return ""
	}
	return matches[0]
}

func (l *locator) only(roots []string, name string) string {
	found := ""
	for _, root := range roots {
		candidate, inside := strings.CutPrefix(path.Join(strings.TrimSpace(root), name), l.work+"/")
		if !inside || !l.head.Has(candidate) {
			continue
		}
		if found != "" && found != candidate {
			return ""
		}
		found = candidate
	}
	return found
}

// ReportGlobs globs the reports that the suites write.
func ReportGlobs(env *config.Env, at probe.Layout) []string {
	var globs []string
	for _, suite := range env.Tests {
		for _, glob := range suite.Coverage {
			globs = append(globs, path.Join(at.Work, suite.Dir, glob))
		}
	}
	return globs
}

// ReadReports reads the files that were collected from a twin.
func ReadReports(head probe.Tree, env *config.Env, files map[string][]byte, at probe.Layout) *LineCounts {
	r := &LineCounts{configured: len(ReportGlobs(env, at)) > 0, counts: map[string]map[int]bool{}}
	var places *locator
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if name == at.Hits() {
			continue
		}
		relative := strings.TrimPrefix(name, at.Work+"/")
		if committed, err := head.Read(relative); err == nil && bytes.Equal(committed, files[name]) {
			r.problem = relative + " is the committed copy, not one that this run wrote"
			continue
		}
		sections, err := parseReport(files[name])
		if err != nil {
			r.problem = relative + ": " + err.Error()
			continue
		}
		if places == nil {
			places = newLocator(head, env, at)
		}
		for _, s := range sections {
			r.add(places.locate(s, name), s.lines)
		}
	}
	return r
}
