package lang

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"certus/config"
	"certus/config/shell"
)

// Invocation is how to run a tests step.
type Invocation struct {
	// Run is a script for /bin/sh, and Dir its folder within the workspace.
	Run, Dir string
	Env      map[string]string
	// Files are to be written first, and Reports collected afterwards. Both are absolute.
	Files   map[string][]byte
	Reports []string
}

// Invoke says how to run a step so that it leaves a structured report. scratch
// is an absolute folder, outside the workspace, that the command may write to.
//
// The report's first line is the workspace's real path, against which the
// runner's file names are resolved. The rest is the runner's own format.
func Invoke(runner Runner, step config.TestsStep, scratch string) Invocation {
	s := step.Suite
	c := commandOf(step, scratch)
	report := path.Join(scratch, "report")
	invocation := Invocation{
		Run: fmt.Sprintf("mkdir -p %[1]s && : >%[2]s && (cd %[3]s && pwd -P) >%[4]s || exit 125\n(\n%[5]s\n)\nstatus=$?\ncat %[2]s >>%[4]s\nexit $status\n",
			shell.Quote(scratch), shell.Quote(c.Raw), Ancestors(s.Dir)[0], shell.Quote(report), runner.Script(c)),
		Dir: s.Dir, Env: maps.Clone(s.Env), Files: c.files, Reports: []string{report},
	}
	if step.Answers {
		answers := path.Join(scratch, AnswersFile)
		invocation.Run = "export CERTUS_ANSWERS=" + shell.Quote(answers) + "\n" + invocation.Run
		invocation.Reports = append(invocation.Reports, answers+".*")
	}
	return invocation
}

// Prime returns the command that compiles a step's tests and runs none, or "".
func Prime(runner Runner, step config.TestsStep) string {
	if primer, ok := runner.(Primer); ok {
		return primer.Prime(commandOf(step, ""))
	}
	return ""
}

func commandOf(step config.TestsStep, scratch string) Command {
	c := Command{Suite: step.Suite, Scratch: scratch, Raw: path.Join(scratch, "raw"), Only: step.Only, Bail: step.Bail, Answers: step.Answers, List: step.List, Trace: step.Trace, files: map[string][]byte{}}
	if c.List {
		c.Only = &config.Only{}
	}
	for _, name := range step.Files {
		inner, _ := Within(step.Suite.Dir, name)
		c.Targets = append(c.Targets, "./"+inner)
	}
	return c
}

// FunctionsFile holds JSON: by the absolute path of each source that was only
// imported, the first lines of the functions that ran.
const FunctionsFile = "functions.json"

// A runner that keeps a memo leaves what it has compiled in Scratch, in files whose names start with
// MemoMade. It finds what earlier twins left in those that start with MemoGiven, up to MaxMemo bytes.
const (
	MemoMade  = "memo-made-"
	MemoGiven = "memo-given-"
	MaxMemo   = 8 << 20
)

// Command builds one runner's command line. The runner writes to Raw.
type Command struct {
	Suite        config.Suite
	Scratch, Raw string
	// Targets are the files to run, from the suite's folder, or none for all.
	Targets []string
	// Only is nil unless some of their tests are chosen.
	Only *config.Only
	// Bail stops the run at its first failure.
	Bail bool
	// List has the runner name the tests that Only then leaves out, which is all of them.
	List bool
	// Trace has a Tracer's runner leave FunctionsFile in Scratch.
	Trace bool
	// Answers says that the tests are a search's harnesses.
	Answers bool
	files   map[string][]byte
}

// Add has a file written before the command runs, and returns its path.
func (c Command) Add(name string, content []byte) string {
	name = path.Join(c.Scratch, name)
	c.files[name] = content
	return name
}

// MaxFailures is the value of a runner's flag that stops it after so many failures, with 0 for never.
func (c Command) MaxFailures() string {
	if c.Bail {
		return "1"
	}
	return "0"
}

// Chosen gives each title of each chosen test as an unanchored regular
// expression, which Go, Python and JavaScript read alike. It is nil without Only.
func (c Command) Chosen() [][]string {
	if c.Only == nil {
		return nil
	}
	tests := [][]string{}
	for _, titles := range c.Only.Tests {
		patterns := []string{}
		for _, title := range titles {
			patterns = append(patterns, titleSyntax.ReplaceAllStringFunc(title, func(text string) string {
				if text[0] == '*' {
					return `[\s\S]*`
				}
				return fmt.Sprintf(`\x%02x`, text[0])
			}))
		}
		tests = append(tests, patterns)
	}
	return tests
}

// titleSyntax matches a wildcard, or a character that some runner might not take as itself.
var titleSyntax = regexp.MustCompile(`\*+|[^\w[:^ascii:]]`)

// AddJSON is Add for a value made of strings, which always encodes.
func (c Command) AddJSON(name string, value any) string {
	text, _ := json.Marshal(value)
	return c.Add(name, text)
}

var npmScript = regexp.MustCompile(`\bnpm (test|t|run|run-script)\b[^;&|\n]*$`)

// Line is the suite's own command, or else the usual one, with arguments added.
func (c Command) Line(usual string, args ...string) string {
	run := strings.TrimSpace(c.Suite.Run)
	if run == "" {
		run = usual
	} else if npm := npmScript.FindString(run); npm != "" && !slices.Contains(strings.Fields(npm), "--") {
		run += " --"
	}
	for _, arg := range args {
		run += " " + shell.Quote(arg)
	}
	return run
}

// Ancestors lists the ways from dir to each folder above it, the workspace first and itself last.
func Ancestors(dir string) []string {
	ways := []string{"."}
	if dir != "" {
		for range strings.SplitSeq(dir, "/") {
			ways = slices.Insert(ways, 0, path.Join(ways[0], ".."))
		}
	}
	return ways
}
