package scaffold

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"certus/app/scaffold/pipeline"
)

// maxCandidates bounds the commands that are weighed for one suite.
const maxCandidates = 32

// findTest looks for the command that tests the project in dir: in CI, and else in what some usual lines would run there.
// It passes over one that runs only a corner of the test files, such as those for a browser.
func (d *draft) findTest(dir string, tests []string, isTest func(pipeline.Command) bool, usual ...string) *ciTest {
	exactly := func(c pipeline.Command) bool { return c.Dir == dir && isTest(c) }
	nearby := func(c pipeline.Command) bool {
		return c.Dir != dir && (within(c.Dir, dir) || within(dir, c.Dir)) && isTest(c)
	}
	var candidates []*ciTest
	weighed := 0
	consider := func(job pipeline.Job, start, commands []pipeline.Command, wanted func(pipeline.Command) bool) {
		first := len(candidates)
		for c, before := range pipeline.Find(commands, wanted) {
			if weighed++; weighed > maxCandidates {
				return
			}
			if !slices.ContainsFunc(candidates[first:], func(t *ciTest) bool { return t.absorb(c, tests) }) {
				candidates = append(candidates, &ciTest{job: job, command: c, before: slices.Concat(start, before)})
			}
		}
	}
	for _, wanted := range []func(pipeline.Command) bool{exactly, nearby} {
		for _, job := range d.jobs {
			consider(job, nil, job.Commands, wanted)
		}
	}
	// With no CI to go by, a developer's container shows what is set up before the tests.
	container := d.devContainer()
	for _, line := range usual {
		consider(container, container.Commands, pipeline.Expand(d.repo.tree(), dir, line), exactly)
	}
	reaches := make([]int, len(candidates))
	for i, t := range candidates {
		reaches[i] = reach(t.command, tests)
	}
	for i, t := range candidates {
		if isCorner := 3*reaches[i] < slices.Max(reaches); !isCorner {
			return t
		}
	}
	return &ciTest{job: container, before: container.Commands}
}

// absorb takes over the files of a later command of the job that differs only in those, and reports whether it did.
func (t *ciTest) absorb(later pipeline.Command, tests []string) bool {
	ours, ourRest := namedTests(t.command, tests)
	theirs, theirRest := namedTests(later, tests)
	if len(ours) == 0 || len(theirs) == 0 || later.Dir != t.command.Dir || !slices.Equal(ourRest, theirRest) {
		return false
	}
	t.command.Words = appendNew(slices.Clone(t.command.Words), theirs...)
	return true
}

var (
	// takesPath matches the flags whose value may look like the name of some tests.
	takesPath = regexp.MustCompile(`^(-[kmprc]|--(cov|ignore|deselect|root[\w-]*|dir|exclude|require|import|file|config|\w+IgnorePatterns|(select)?[pP]rojects?))$`)
	// choosesFew matches the words that pick tests by a pattern, or that name settings for tests from end to end.
	choosesFew = regexp.MustCompile(`^--testPathPatterns?(=|$)|e2e[^/]*$`)
)

// namedTests parts a command's words into the files, folders and globs that hold some of the tests, and the rest.
func namedTests(c pipeline.Command, tests []string) (named, rest []string) {
	for i, word := range c.Words {
		isArgument := i > 0 && word != "" && !takesPath.MatchString(c.Words[i-1])
		if isArgument && slices.ContainsFunc(tests, func(file string) bool { return holds(c.Dir, word, file) }) {
			named = append(named, word)
		} else {
			rest = append(rest, word)
		}
	}
	return named, rest
}

// holds reports whether a file, folder or glob that is typed in dir takes in a file.
func holds(dir, typed, file string) bool {
	if within(file, path.Join(dir, typed)) {
		return true
	}
	return strings.Contains(typed, "*") && doublestar.MatchUnvalidated(path.Join(globLiteral(dir), typed), file)
}

// reach counts the test files that a command runs, as far as its words tell.
func reach(c pipeline.Command, tests []string) (count int) {
	named, rest := namedTests(c, tests)
	if slices.ContainsFunc(rest, choosesFew.MatchString) {
		return 0
	}
	for _, file := range tests {
		if len(named) == 0 || slices.ContainsFunc(named, func(typed string) bool { return holds(c.Dir, typed, file) }) {
			count++
		}
	}
	return count
}

// narrowedTo returns the folders of dir that a runner is given, if they leave some of the tests out.
func (d *draft) narrowedTo(dir string, c pipeline.Command, tests []string) (folders []string) {
	named, _ := namedTests(c, tests)
	for _, word := range named {
		if folder := path.Clean(word); c.Dir == dir && !strings.HasPrefix(folder, "..") && d.repo.hasFolder(path.Join(dir, folder)) {
			folders = append(folders, folder)
		}
	}
	if len(folders) < len(named) || reach(c, tests) == len(tests) {
		return nil
	}
	return folders
}
