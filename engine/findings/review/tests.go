package review

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"certus/engine/lang"
	"certus/engine/record"
)

var testPath = regexp.MustCompile(`(^|/)(tests?|__tests__|spec)/|(^|/)test[^/]*\.py$|[._-](test|spec)\.\w+$`)

// idioms returns nil for a file whose tests cannot be read.
func (r *reviewer) idioms(f *file) *lang.Idioms {
	if l := r.diff.LanguageOf(f.name()); l != nil {
		return l.Traits().Idioms
	}
	return nil
}

// testsIn returns a file as a test file, with any source blanked, or nil if it holds no tests.
func (r *reviewer) testsIn(f *file) *file {
	was, is := r.diff.Mingled(r.diff.Base, f.OldPath), r.diff.Mingled(r.diff.Head, f.Path)
	switch {
	case was.Tests != nil || is.Tests != nil:
		return &file{f.ChangedFile, splitLines(was.Tests), splitLines(is.Tests)}
	case f.isTest():
		return f
	}
	return nil
}

func (f *file) isTest() bool { return f.Kind == record.TestFile || testPath.MatchString(f.name()) }

// test is one test function, found by its layout: the lines indented under a
// declaration. That needs no parser, and so works on files that do not parse.
type test struct {
	name string
	line int
	body []statement
}

func (t test) assertions() (count int) {
	for _, s := range t.body {
		if s.asserts {
			count++
		}
	}
	return count
}

type statement struct {
	line    int
	text    string
	asserts bool
}

func indentation(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }

func isComment(text string) bool {
	return strings.HasPrefix(text, "#") || strings.HasPrefix(text, "//")
}

// code is a line without what a formatter may change.
func code(line string) string {
	return strings.TrimRight(strings.ReplaceAll(strings.TrimSpace(line), "'", `"`), ";,")
}

func findTests(idioms *lang.Idioms, lines []string) (tests []test) {
	depth := -1 // of the open test's declaration
	for i, line := range lines {
		text := code(line)
		if match := idioms.Declaration.FindStringSubmatch(line); match != nil {
			tests, depth = append(tests, test{name: cmp.Or(match[1:]...), line: i + 1}), indentation(line)
			continue
		}
		switch {
		case depth < 0 || text == "" || isComment(text):
		case indentation(line) > depth:
			last := &tests[len(tests)-1]
			last.body = append(last.body, statement{i + 1, text, idioms.Assertion.MatchString(text)})
		case !strings.HasPrefix(text, ")"): // which ends a signature of several lines
			depth = -1
		}
	}
	return tests
}

// movement is what the change adds to and takes from all its test files, by
// which moved code is told from lost code.
type movement struct {
	added, removed map[string]int
	// arrived counts the test names that a file gained.
	arrived map[string]int
	// words holds every name, number and word of the added lines.
	words map[string]bool
}

var word = regexp.MustCompile(`\w+`)

// reworked reports whether nearly all the words of some removed code come back
// in added code, as they do when tests are merged or put in a table.
func (m movement) reworked(removed []statement) bool {
	seen, found := map[string]bool{}, 0
	for _, s := range removed {
		for _, w := range word.FindAllString(s.text, -1) {
			if !seen[w] && m.words[w] {
				found++
			}
			seen[w] = true
		}
	}
	return found > 0 && 5*found >= 4*len(seen)
}

func countNames(tests []test) map[string]int {
	names := map[string]int{}
	for _, t := range tests {
		names[t.name]++
	}
	return names
}

func (r *reviewer) tests() {
	type versions struct {
		*file
		old, new []test
	}
	var files []versions
	moved := movement{map[string]int{}, map[string]int{}, map[string]int{}, map[string]bool{}}
	for _, f := range r.files {
		if f = r.testsIn(f); f == nil || r.idioms(f) == nil || strings.Contains("/"+f.name(), "/testdata/") {
			continue
		}
		v := versions{f, findTests(r.idioms(f), f.before), findTests(r.idioms(f), f.after)}
		files = append(files, v)
		for _, line := range f.added() {
			if text := code(line); !isComment(text) {
				moved.added[text]++
				for _, w := range word.FindAllString(text, -1) {
					moved.words[w] = true
				}
			}
		}
		for _, line := range f.removed() {
			moved.removed[code(line)]++
		}
		had := countNames(v.old)
		for name, count := range countNames(v.new) {
			moved.arrived[name] += max(0, count-had[name])
		}
	}
	for _, v := range files {
		r.disabledTests(v.file, moved)
		r.deletedTests(v.file, v.old, v.new, moved)
		r.removedAssertions(v.file, v.old, v.new, moved)
	}
}

func (r *reviewer) disabledTests(f *file, moved movement) {
	idioms := r.idioms(f)
	for n, line := range f.added() {
		switch skips := idioms.Skip.MatchString(line); {
		case !skips && (idioms.Focus == nil || !idioms.Focus.MatchString(line)):
		case moved.removed[code(line)] > 0:
			moved.removed[code(line)]--
		case skips:
			r.remark("test-skipped", record.Warning, f, n, "This skips a test unconditionally, so it checks nothing.")
		default:
			r.remark("test-focused", record.Warning, f, n, "This focuses a test, which can stop the others from running.")
		}
	}
}

// deletedTests reports a file that has fewer tests, naming those that were
// neither moved, renamed nor folded into another.
func (r *reviewer) deletedTests(f *file, before, after []test, moved movement) {
	if len(after) >= len(before) {
		return
	}
	kept := countNames(after)
	var gone []test
	for _, t := range before {
		survives := 0
		for _, s := range t.body {
			if !covers(f.Removed, s.line) || moved.added[s.text] > 0 {
				survives++
			}
		}
		switch {
		case !covers(f.Removed, t.line):
		case kept[t.name] > 0, moved.arrived[t.name] > 0, moved.reworked(t.body):
		case 2*survives <= len(t.body):
			gone = append(gone, t)
		}
	}
	if len(gone) == 0 || absorbed(f, gone, after, moved) {
		return
	}
	var names []string
	for _, t := range gone[:min(len(gone), 3)] {
		names = append(names, fmt.Sprintf("%.80q", t.name))
	}
	list := strings.Join(names, ", ")
	if more := len(gone) - len(names); more > 0 {
		list += fmt.Sprintf(" and %d more", more)
	}
	r.remark("test-deleted", record.Warning, f, f.lineInHead(gone[0].line), "This deletes tests from %s: %s.", path.Base(f.name()), list)
}

// absorbed reports whether the tests that a file keeps gained as many
// assertions as its deleted tests had.
func absorbed(f *file, gone, after []test, moved movement) bool {
	lost, gained := 0, 0
	for _, t := range gone {
		lost += t.assertions()
	}
	for _, t := range after {
		for _, s := range t.body {
			if !covers(f.Added, t.line) && covers(f.Added, s.line) && moved.removed[s.text] == 0 && s.asserts {
				gained++
			}
		}
	}
	return gained >= max(lost, 1)
}

// removedAssertions reports a test that lost assertions and gained no code. One
// that was rewritten may well check the same thing in another way.
func (r *reviewer) removedAssertions(f *file, before, after []test, moved movement) {
	current, namesakes := map[string]test{}, countNames(slices.Concat(before, after))
	for _, t := range after {
		current[t.name] = t
	}
	for _, old := range before {
		now, exists := current[old.name]
		if !exists || namesakes[old.name] != 2 || now.assertions() >= old.assertions() || slices.ContainsFunc(now.body, func(s statement) bool {
			return covers(f.Added, s.line) && moved.removed[s.text] == 0 && s.text != "pass"
		}) {
			continue
		}
		lost := slices.DeleteFunc(slices.Clone(old.body), func(s statement) bool {
			return !covers(f.Removed, s.line) || moved.added[s.text] > 0 || !s.asserts
		})
		removed := slices.DeleteFunc(slices.Clone(old.body), func(s statement) bool { return !covers(f.Removed, s.line) })
		if len(lost) > 0 && !moved.reworked(removed) && r.counts["assertion-removed"] < MaxPerRule {
			r.remark("assertion-removed", record.Warning, f, f.lineInHead(lost[0].line),
				"The test %.80q loses %d of its assertions and gains nothing in their place.", old.name, len(lost))
		}
	}
}
