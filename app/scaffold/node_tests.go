package scaffold

import (
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"certus/app/scaffold/pipeline"
	"certus/config"
)

var (
	// presentation matches the flags that choose how results are shown, or when.
	presentation = regexp.MustCompile(`^(run|-R|-b|-w|--(bail|watch\w*|verbose|silent|colors?|ci|ui|typecheck|json|detectOpenHandles|shard|outputFile[\w.]*|` +
		`(test-)?reporters?[\w-]*|[\w-]*[cC]overage[\w.-]*))(=.*)?$`)
	takesValue   = regexp.MustCompile(`^(-R|--(test-)?reporter[\w-]*|--shard|--outputFile[\w.]*|--coverage(Directory|Reporters|\.reporter))$`)
	takesCount   = regexp.MustCompile(`^(-b|-w|--bail) \d+%?$`)
	configFlag   = regexp.MustCompile(`^(-c|--config)$`)
	usesNodeTest = regexp.MustCompile(`["']node:test["']`)

	nodeFlagWithValue = regexp.MustCompile(`^(-r|-C|--(import|require|(experimental-)?loader|conditions|env-file[\w-]*|test-(concurrency|timeout|\w+-pattern|global-setup|isolation)))$`)
	// mochaPace matches the flags that Certus sets for itself, and coverageGate those that fail a run whose tests all pass.
	mochaPace    = regexp.MustCompile(`^(?:(-t|--timeout|-s|--slow|-j|--jobs)|-p|--parallel|--forbid-only)$`)
	coverageGate = regexp.MustCompile(`^(?:(-t|--threshold|-r|-o|--output)|-c|-L|--lint|--100|--tap)$`)
)

const reportFile = "test-report.txt"

// reportsBy gives the line that has a runner's command write JUnit XML or TAP to a file.
var reportsBy = map[string]string{
	"ava":  "%s --tap --timeout=10m >%s",
	"tape": "%s >%s",
	"tap":  "TAP_ALLOW_INCOMPLETE_COVERAGE=1 TAP_ALLOW_EMPTY_COVERAGE=1 TAP_TIMEOUT=600 %s --reporter=tap >%s",
	"lab":  "%s -r junit -o %s",
}

func (d *draft) hasNodeSuite(dir string) bool {
	return slices.ContainsFunc(d.nodes, func(p *nodeProject) bool { return p.dir == dir && p.test != nil })
}

// addNodeSuite declares the project's tests, and reports whether it could.
func (d *draft) addNodeSuite(p *nodeProject) bool {
	isTest := func(c pipeline.Command) bool {
		_, known := suiteOf(c)
		return known && c.Dir == p.dir && d.hasConfiguration(c)
	}
	tests := d.repo.under(p.dir, func(file string) bool { return isJavaScript(file) && isTestSource(file) })
	test := d.findTest(p.dir, tests, isTest, "npm test", "npm run test:unit", "npm run test-unit", "npm run unit")
	node := []string{"node", "--test"}
	if p.requires("tsx") {
		node = append(node, "--import", "tsx")
	}
	for _, words := range [][]string{{"vitest"}, {"jest"}, {"mocha"}, {"ava"}, node} {
		if !test.found() && (len(tests) > 0 && p.requires(words[0]) || words[0] == "node" && !d.isWorkspace(p) && d.repo.mentions(tests, usesNodeTest)) {
			test = d.findTest(p.dir, nil, isTaskRunnerTest)
			test.command = pipeline.Command{Words: words, Dir: p.dir, Env: test.command.Env}
		}
	}
	if !test.found() {
		if len(tests) > 0 && !d.isWorkspace(p) && p.Scripts["test"] != "" {
			d.note("The test script in %s, %q, uses no runner that init knows. Have it write JUnit XML and declare it with runner: junit.", p.dir, p.Scripts["test"])
		}
		return false
	}
	suite, _ := suiteOf(test.command)
	suite.Dir, p.test = p.dir, test
	if suite.Runner == config.Jest || suite.Runner == config.Vitest {
		for _, folder := range d.narrowedTo(p.dir, test.command, tests) {
			suite.Match = append(suite.Match, globLiteral(folder)+"/**/*.{test,spec}.*", globLiteral(folder)+"/**/__tests__/**")
		}
	}
	d.addSuite(suite, test)
	return true
}

// isTaskRunnerTest matches `nx test` and its like, which hide the runner but not the job around it.
func isTaskRunnerTest(c pipeline.Command) bool {
	return slices.Contains([]string{"nx", "turbo", "lerna", "react-scripts", "ng"}, c.Program()) && slices.Contains(c.Words, "test") || c.Program() == "borp"
}

// hasConfiguration reports whether the repository holds the file that a runner is told to read.
func (d *draft) hasConfiguration(c pipeline.Command) bool {
	flag := keepFlags(c.Words, configFlag)
	if len(flag) == 0 {
		return true
	}
	file := flag[len(flag)-1]
	if _, value, joined := strings.Cut(file, "="); joined {
		file = value
	}
	return strings.HasPrefix(file, "{") || d.repo.has(path.Join(c.Dir, file))
}

// suiteOf recognises a runner's command line, and keeps the flags that decide how tests load.
func suiteOf(c pipeline.Command) (config.Suite, bool) {
	suite, all := config.Suite{Env: map[string]string{}}, c.Words
	// Node may be given the runner's own script.
	if i := slices.IndexFunc(all, func(word string) bool { return strings.Contains(word, "node_modules/") }); i > 0 && c.Program() == "node" && !slices.Contains(all, "--test") {
		if slices.Contains(all[:i], "--experimental-vm-modules") {
			suite.Env["NODE_OPTIONS"] = "--experimental-vm-modules"
		}
		c.Words = all[i:]
	}
	switch program, args := c.Program(), withoutPresentation(c.Words[1:]); {
	case program == "mocha" || program == "_mocha":
		suite.Runner = config.Mocha
		if args = withoutFlags(args, mochaPace); len(args) > 0 {
			suite.Run = "mocha " + words(args)
		}
	case reportsBy[program] != "":
		suite.Runner, suite.Report = config.JUnit, reportFile
		suite.Run = fmt.Sprintf(reportsBy[program], words(append([]string{"node_modules/.bin/" + program}, withoutFlags(args, coverageGate)...)), reportFile)
	case program == config.Jest || program == config.Vitest && !slices.Contains(args, "bench"):
		suite.Runner = program
		if len(args) > 0 {
			suite.Run = strings.Replace(program, "vitest", "vitest run", 1) + " " + words(args)
		}
	case (program == "node" || program == "tsx") && slices.Contains(args, "--test"):
		suite.Runner = config.NodeTest
		flags, files := nodeArguments(program, args)
		if len(flags) > 0 {
			suite.Run = "node " + words(flags) + " --test"
		}
		suite.Match = globsOf(files)
	default:
		return suite, false
	}
	return suite, true
}

func withoutPresentation(args []string) (kept []string) {
	for i := 0; i < len(args); i++ {
		if takesValue.MatchString(args[i]) || i+1 < len(args) && takesCount.MatchString(args[i]+" "+args[i+1]) {
			i++
		} else if !presentation.MatchString(args[i]) && args[i] != "--" && pipeline.Known(args[i]) {
			kept = append(kept, args[i])
		}
	}
	return kept
}

// withoutFlags drops the flags that a pattern matches. Those that its group matches take a value.
func withoutFlags(args []string, pattern *regexp.Regexp) (kept []string) {
	for i := 0; i < len(args); i++ {
		name, _, joined := strings.Cut(args[i], "=")
		if match := pattern.FindStringSubmatch(name); match == nil {
			kept = append(kept, args[i])
		} else if match[1] != "" && !joined {
			i++
		}
	}
	return kept
}

// nodeArguments parts the flags of node --test from its files.
func nodeArguments(program string, args []string) (flags, files []string) {
	if program == "tsx" {
		flags = []string{"--import", "tsx"}
	}
	for i, arg := range args {
		isValue := i > 0 && nodeFlagWithValue.MatchString(args[i-1])
		if isValue || strings.HasPrefix(arg, "-") && arg != "--test" {
			flags = append(flags, arg)
		} else if arg != "--test" {
			files = append(files, arg)
		}
	}
	return flags, files
}

// globsOf is what the files of node --test come to, or nil if one is a folder, which Node searches by its own rules.
func globsOf(files []string) (globs []string) {
	for _, file := range files {
		if file = path.Clean(file); path.Ext(file) == "" || !fs.ValidPath(file) || !doublestar.ValidatePattern(file) {
			return nil
		}
		globs = append(globs, file)
	}
	return globs
}
