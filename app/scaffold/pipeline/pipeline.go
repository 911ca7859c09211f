// Package pipeline reads how a repository's CI builds and tests it. Every
// file is data: scripts are parsed, and nothing is run.
package pipeline

import (
	"fmt"
	"iter"
	"path"
	"regexp"
	"slices"
	"strings"
)

// Bounds on what a hostile repository can make the reader do.
const (
	maxWork  = 200_000 // commands and expansions, in all files together
	maxDepth = 8       // scripts that call scripts
	maxText  = 16 << 10
	maxFile  = 512 << 10
	maxCells = 64
)

// unknown stands in a text for a part that only a run of the CI could tell, such as a secret.
const unknown = "\uE000"

// Known reports whether all of a word or value could be worked out.
func Known(text string) bool { return !strings.Contains(text, unknown) }

// Tree is a repository's files.
type Tree struct {
	// Names is sorted.
	Names []string
	// Text is empty for a file that is not there.
	Text func(name string) string
}

// Place is a line of a file, or with no Line the whole file.
type Place struct {
	File string
	Line int
}

func (p Place) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// Value is a text and the place that sets it.
type Value struct {
	Text string
	At   Place
}

// Tool is a runtime or package manager whose version a job may choose.
type Tool string

// The tools.
const (
	Python Tool = "python"
	Node   Tool = "node"
	Go     Tool = "go"
	Java   Tool = "java"
	Rust   Tool = "rust"
	PNPM   Tool = "pnpm"
)

// Service is a container that runs beside a job.
type Service struct {
	Name, Image string
	Env         map[string]Value
	At          Place
}

// Command is one call of a program.
type Command struct {
	// Words is the program and its arguments, and Wrapper what came before it, as in `uv run --extra test`.
	Words, Wrapper []string
	// Dir is from the repository's root.
	Dir string
	Env map[string]Value
	At  Place
	// Redirected says that the words are not all of it: it reads or writes a file or a pipe.
	Redirected bool
	// Script names the package script that it calls, and InPackage says that it is part of one.
	Script    string
	InPackage bool
	// Calls holds the commands of the script, or make's or tox's target, that it runs.
	Calls []Command
}

// Program is the name of what the command runs.
func (c Command) Program() string { return strings.TrimSuffix(path.Base(c.Words[0]), ".js") }

// Find yields each command that is wanted, within scripts too, and those that run before it.
func Find(commands []Command, wanted func(Command) bool) iter.Seq2[Command, []Command] {
	return func(yield func(Command, []Command) bool) {
		for i, c := range commands {
			if len(c.Calls) == 0 && wanted(c) && !yield(c, commands[:i]) {
				return
			}
			for found, before := range Find(c.Calls, wanted) {
				if !yield(found, slices.Concat(commands[:i], before)) {
					return
				}
			}
		}
	}
}

// DevContainer is the name of the job that stands for devcontainer.json.
const DevContainer = "the development container"

// Job is one job of the CI, for one cell of its matrix that runs on Linux.
type Job struct {
	Name string
	// Versions holds those of all the job's cells.
	Versions map[Tool][]Value
	Services []Service
	Commands []Command
	// Env is set for the whole job.
	Env map[string]Value
	// occasional says that it does not run for each change.
	occasional bool
}

var (
	versionNumber = regexp.MustCompile(`^v?(\d+(?:\.\d+){0,2})(?:$|[.-][xX*]|-[a-z]{4,})`)
	imageTools    = map[string]Tool{
		"python": Python, "node": Node, "javascript-node": Node, "typescript-node": Node, "golang": Go, "go": Go,
		"openjdk": Java, "eclipse-temurin": Java, "java": Java, "rust": Rust,
	}
	jdkOfImage = regexp.MustCompile(`(?:jdk|temurin|corretto)-?(\d+)`)
)

// choose records a version, unless it is a word such as "stable" or a prerelease.
func (j *Job) choose(tool Tool, version string, at Place) {
	match := versionNumber.FindStringSubmatch(strings.TrimSpace(version))
	if match == nil || strings.Contains(version, "alpha") || strings.Contains(version, "beta") {
		return
	}
	if !slices.ContainsFunc(j.Versions[tool], func(v Value) bool { return v.Text == match[1] }) {
		j.Versions[tool] = append(j.Versions[tool], Value{match[1], at})
	}
}

// chooseByImage records the version in a language's image, as in python:3.12-slim.
func (j *Job) chooseByImage(image string, at Place) {
	name, tag, _ := strings.Cut(path.Base(image), ":")
	if jdk := jdkOfImage.FindStringSubmatch(tag); jdk != nil {
		j.choose(Java, jdk[1], at)
	} else if tool, ok := imageTools[name]; ok {
		j.choose(tool, tag, at)
	}
}

// reader holds what the files of one repository share.
type reader struct {
	Tree
	work     int
	problems []string
	// texts, makefiles and scripts keep what each cell of a matrix would read again.
	texts     map[string]string
	makefiles map[string]*makefile
	scripts   map[string]map[string]string
}

func newReader(tree Tree) *reader {
	return &reader{Tree: tree, texts: map[string]string{}, makefiles: map[string]*makefile{}, scripts: map[string]map[string]string{}}
}

// spend reports whether there is room for more work.
func (r *reader) spend(work int) bool {
	r.work += work
	return r.work < maxWork
}

func (r *reader) text(name string) string {
	text, read := r.texts[name]
	if !read {
		if text = r.Text(name); len(text) > maxFile {
			text = ""
		}
		r.texts[name] = text
	}
	return text
}

// firstIn returns the first of some files of a folder that has any text, or "".
func (r *reader) firstIn(dir string, names ...string) string {
	for _, name := range names {
		if file := within(dir, name); r.text(file) != "" {
			return file
		}
	}
	return ""
}

func (r *reader) unreadable(file string, err error) {
	r.problems = append(r.problems, fmt.Sprintf("%s could not be read whole: %.200v.", file, err))
}

// sideline matches the names of jobs that are not the project's usual tests.
var sideline = regexp.MustCompile(`(?i)e2e|end.to.end|integration.?test|release|deploy|publish|bench|nightly|fuzz|canary|smoke|mutation|codeql|sonar`)

// Read returns the jobs, the likeliest to run the usual tests first, and says which files it could not read.
// The last job is the development container's, if there is one.
func Read(tree Tree) (jobs []Job, problems []string) {
	r := newReader(tree)
	jobs = slices.Concat(r.workflows(), r.gitLab(), r.circle(), r.travis())
	rank := func(j Job) (rank int) {
		if j.occasional {
			rank += 4
		}
		if sideline.MatchString(j.Name) {
			rank += 2
		}
		if !strings.Contains(strings.ToLower(j.Name), "test") {
			rank++
		}
		return rank
	}
	slices.SortStableFunc(jobs, func(a, b Job) int { return rank(a) - rank(b) })
	return append(jobs, r.devContainer()...), r.problems
}

// Expand returns the commands of a line, such as `make test`, that is typed in dir.
func Expand(tree Tree, dir, line string) []Command {
	return newReader(tree).run(&shell{dir: dir, env: map[string]Value{}}, line, Place{})
}
