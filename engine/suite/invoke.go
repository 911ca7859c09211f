package suite

import (
	"bytes"
	_ "embed"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"certus/config"
	"certus/config/shell"
)

var (
	//go:embed reporters/certus_pytest.py
	pytestPlugin []byte
	//go:embed reporters/reporter.cjs
	nodeReporter []byte
	//go:embed reporters/probe.cjs
	nodeProbe []byte
)

// testTimeoutMS replaces the five seconds that Jest and Vitest give a test,
// which a slow guest would pass with nothing wrong.
const testTimeoutMS = 120_000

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
func Invoke(step config.TestsStep, scratch string) Invocation {
	s := step.Suite
	c := command{suite: s, scratch: scratch, raw: path.Join(scratch, "raw"), files: map[string][]byte{}}
	for _, name := range step.Files {
		inner, _ := within(s.Dir, name)
		c.targets = append(c.targets, "./"+inner)
	}
	var run string
	switch s.Runner {
	case config.Pytest:
		run = c.pytest()
	case config.NodeTest:
		run = c.node()
	case config.Jest:
		run = c.jest()
	case config.Vitest:
		run = c.vitest()
	case config.GoTest:
		run = c.goTest()
	default:
		run = c.junit()
	}
	report := path.Join(scratch, "report")
	return Invocation{
		Run: fmt.Sprintf("mkdir -p %[1]s && : >%[2]s && (cd %[3]s && pwd -P) >%[4]s || exit 125\n(\n%[5]s\n)\nstatus=$?\ncat %[2]s >>%[4]s\nexit $status\n",
			shell.Quote(scratch), shell.Quote(c.raw), ancestors(s.Dir)[0], shell.Quote(report), run),
		Dir: s.Dir, Env: maps.Clone(s.Env), Files: c.files, Reports: []string{report},
	}
}

// command builds one runner's command line. The runner writes to raw.
type command struct {
	suite        config.Suite
	scratch, raw string
	targets      []string
	files        map[string][]byte
}

func (c command) add(name string, content []byte) string {
	name = path.Join(c.scratch, name)
	c.files[name] = content
	return name
}

var npmScript = regexp.MustCompile(`\bnpm (test|t|run|run-script)\b[^;&|\n]*$`)

// line is the suite's own command, or else the usual one, with arguments added.
func (c command) line(usual string, args ...string) string {
	run := strings.TrimSpace(c.suite.Run)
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

func (c command) pytest() string {
	c.add("certus_pytest.py", pytestPlugin)
	args := []string{"-p", "certus_pytest", "--certus-report=" + c.raw, "--continue-on-collection-errors", "--maxfail=0"}
	// A command that sets its own path must still find the plugin.
	c.suite.Run = strings.ReplaceAll(c.suite.Run, "PYTHONPATH=", "PYTHONPATH="+shell.Quote(c.scratch)+":")
	return "export PYTHONPATH=" + shell.Quote(c.scratch) + `"${PYTHONPATH:+:$PYTHONPATH}"` + "\n" +
		c.line("python3 -m pytest", append(args, c.targets...)...)
}

func (c command) node() string {
	args := []string{
		"--require=" + c.add("probe.cjs", nodeProbe),
		"--test-reporter=spec", "--test-reporter-destination=stdout",
		"--test-reporter=" + c.add("reporter.cjs", nodeReporter), "--test-reporter-destination=" + c.raw,
	}
	// The guard names the files of both twins, and Node refuses one that is missing.
	// The list goes in a file, since it may pass Linux's limit on one argument.
	var present bytes.Buffer
	for _, target := range c.targets {
		fmt.Fprintf(&present, "[ ! -f %s ] || set -- \"$@\" %[1]s\n", shell.Quote(target))
	}
	return c.localPrograms() + "set --\n. " + shell.Quote(c.add("targets.sh", present.Bytes())) + "\n" + c.line("node --test", args...) + ` "$@"`
}

func (c command) jest() string {
	args := append([]string{"--json", "--outputFile=" + c.raw, "--ci", "--bail=0", "--watchAll=false", "--watchman=false"}, c.limits("--coverage=false")...)
	if len(c.targets) > 0 {
		args = append(append(args, "--runTestsByPath"), c.targets...)
	}
	return c.localPrograms() + c.line("jest", args...)
}

func (c command) vitest() string {
	args := append([]string{"--reporter=default", "--reporter=json", "--outputFile.json=" + c.raw, "--bail=0"}, c.limits("--coverage.enabled=false")...)
	args = append(args, c.targets...)
	// Outside CI it would watch, and write the snapshots that it should be checking.
	return "export CI=true\n" + c.localPrograms() + c.line("vitest run", args...)
}

// limits lifts the limits that would fail a run for no test's fault: the time
// of a test, and a coverage threshold meant for the whole suite.
func (c command) limits(noCoverage string) []string {
	var args []string
	if !strings.Contains(c.suite.Run, "--testTimeout") {
		args = append(args, fmt.Sprintf("--testTimeout=%d", testTimeoutMS))
	}
	if len(c.suite.Coverage) == 0 && !strings.Contains(c.suite.Run, "--coverage") {
		args = append(args, noCoverage)
	}
	return args
}

// localPrograms finds installed programs as npx does, without its start-up time.
func (c command) localPrograms() string {
	search := "$PATH"
	for _, dir := range ancestors(c.suite.Dir) {
		search = "$PWD/" + dir + "/node_modules/.bin:" + search
	}
	return `export PATH="` + search + "\"\n"
}

func (c command) goTest() string {
	packages := []string{"./..."}
	if len(c.targets) > 0 {
		packages = nil
		for _, target := range c.targets {
			packages = append(packages, "./"+path.Dir(target))
		}
		packages = slices.Compact(slices.Sorted(slices.Values(packages)))
	}
	// A complaint from vet would read as code that does not compile.
	args := append([]string{"-json", "-count=1", "-vet=off", "-timeout=0"}, packages...)
	return c.line("go test", args...) + " >" + shell.Quote(c.raw)
}

// junit removes the reports first, so that one in the checkout is never read.
func (c command) junit() string {
	pattern, _ := within(c.suite.Dir, c.suite.Report)
	each := "for report in " + shellGlob(pattern) + `; do if [ -f "$report" ]; then %s; fi; done`
	return strings.Join([]string{
		"export CERTUS_TEST_FILES=" + shell.Quote(strings.Join(c.targets, "\n")),
		strings.Replace(each, "then %s;", `then rm -f "$report" || exit 125;`, 1),
		"(\n" + c.suite.Run + "\n)",
		"status=$?",
		strings.Replace(each, "then %s;", `then cat "$report";`, 1) + " >" + shell.Quote(c.raw),
		"exit $status",
	}, "\n")
}

// maxReportDepth is how many folders a ** in a report's path crosses.
const maxReportDepth = 8

// shellGlob spells a glob for a shell, which has no **.
func shellGlob(pattern string) string {
	var words []string
	before, after, deep := strings.Cut(pattern, "**/")
	for depth := 0; depth == 0 || deep && depth <= maxReportDepth; depth++ {
		parts := strings.Split("./"+before+strings.Repeat("*/", depth)+after, "*")
		for i, part := range parts {
			parts[i] = shell.Quote(part)
		}
		words = append(words, strings.Join(parts, "*"))
	}
	return strings.Join(words, " ")
}

// ancestors lists the ways from dir to each folder above it, the workspace first and itself last.
func ancestors(dir string) []string {
	ways := []string{"."}
	if dir != "" {
		for range strings.SplitSeq(dir, "/") {
			ways = slices.Insert(ways, 0, path.Join(ways[0], ".."))
		}
	}
	return ways
}
