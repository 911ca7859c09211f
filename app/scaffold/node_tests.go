package scaffold

import (
	"regexp"
	"slices"
	"strings"

	"certus/config"
)

var (
	runsScript = regexp.MustCompile(`\b(?:npm run(?:-script)?|pnpm(?: run)?|yarn(?: run)?) ([\w:.-]+)`)
	shellToken = regexp.MustCompile(`&&|\|\||;|(?:"[^"]*"|'[^']*'|[^\s"';&|])+`)
	assignment = regexp.MustCompile(`^([A-Za-z_]\w*)=["']?([^$]*?)["']?$`)
	// presentation matches the flags that choose how results are shown, or when.
	presentation = regexp.MustCompile(`^(run|-R|-b|-w|--(bail|watch\w*|verbose|silent|colors?|ci|ui|typecheck|(test-)?reporters?[\w-]*|[\w-]*[cC]overage[\w.-]*))(=.*)?$`)
	takesValue   = regexp.MustCompile(`^(-R|--(test-)?reporter[\w-]*)$`)
	takesCount   = regexp.MustCompile(`^(-b|-w|--bail) \d+%?$`)
)

func (d *draft) hasNodeSuite(dir string) bool {
	return slices.ContainsFunc(d.suites, func(s config.Suite) bool { return s.Dir == dir && s.Runner != "pytest" && s.Runner != "go" })
}

// testCommands splits the test script into commands, following the scripts it runs.
func (p *nodeProject) testCommands() (commands [][]string) {
	script := p.Scripts["test"]
	for range 3 {
		if len(script) < 4096 {
			script = runsScript.ReplaceAllStringFunc(script, func(call string) string {
				if inner, ok := p.Scripts[group(runsScript, call)]; ok {
					return inner
				}
				return call
			})
		}
	}
	var words []string
	for _, token := range append(shellToken.FindAllString(script, -1), ";") {
		if token == "&&" || token == "||" || token == ";" {
			commands, words = append(commands, words), nil
		} else {
			words = append(words, token)
		}
	}
	return commands
}

// addNodeSuite declares the project's tests, and reports whether it could.
func (d *draft) addNodeSuite(p *nodeProject) bool {
	for _, words := range p.testCommands() {
		if suite, ok := suiteOf(words); ok {
			suite.Dir = p.dir
			d.suites = append(d.suites, suite)
			return true
		}
	}
	tests := d.repo.under(p.dir, func(file string) bool { return isJavaScript(file) && isTestSource(file) })
	for _, words := range [][]string{{"vitest"}, {"jest"}, {"mocha"}, {"node", "--test"}} {
		if len(tests) > 0 && p.requires(words[0]) || words[0] == "node" && !d.isWorkspace(p) && d.repo.mentions(tests, usesNodeTest) {
			suite, _ := suiteOf(words)
			suite.Dir = p.dir
			d.suites = append(d.suites, suite)
			return true
		}
	}
	if len(tests) > 0 && !d.isWorkspace(p) && p.Scripts["test"] != "" {
		d.note("The test script in %s, %q, uses no runner that init knows. Have it write JUnit XML and declare it with runner: junit.", p.dir, p.Scripts["test"])
	}
	return false
}

var usesNodeTest = regexp.MustCompile(`["']node:test["']`)

// suiteOf recognises a runner's command line. It keeps the variables and flags
// that decide how tests load, and drops wrappers such as cross-env and c8.
func suiteOf(words []string) (config.Suite, bool) {
	suite := config.Suite{Env: map[string]string{}}
	for i, word := range words {
		program := strings.TrimSuffix(word[strings.LastIndex(word, "/")+1:], ".js")
		if match := assignment.FindStringSubmatch(word); match != nil {
			suite.Env[match[1]] = match[2]
			continue
		}
		args := withoutPresentation(words[i+1:])
		switch {
		case word == "--experimental-vm-modules":
			suite.Env["NODE_OPTIONS"] = word
			continue
		case program == "mocha" || program == "_mocha":
			suite.Runner, suite.Report = "junit", "mocha-report.xml"
			suite.Run = strings.Join(append([]string{"node_modules/.bin/mocha --reporter xunit --reporter-option output=" + suite.Report}, args...), " ")
		case program == "jest" || program == "vitest":
			suite.Runner = program
			if len(args) > 0 {
				suite.Run = strings.Replace(program, "vitest", "vitest run", 1) + " " + strings.Join(args, " ")
			}
		case (program == "node" || program == "tsx") && slices.Contains(args, "--test"):
			suite.Runner = "node"
			if flags := nodeFlags(program, args); len(flags) > 0 {
				suite.Run = "node " + strings.Join(flags, " ") + " --test"
			}
		default:
			continue
		}
		return suite, true
	}
	return suite, false
}

func withoutPresentation(args []string) (kept []string) {
	for i := 0; i < len(args); i++ {
		if takesValue.MatchString(args[i]) || i+1 < len(args) && takesCount.MatchString(args[i]+" "+args[i+1]) {
			i++
		} else if !presentation.MatchString(args[i]) && args[i] != "--" {
			kept = append(kept, args[i])
		}
	}
	return kept
}

// nodeFlags drops the file names from the arguments of node --test.
func nodeFlags(program string, args []string) (flags []string) {
	if program == "tsx" {
		flags = []string{"--import", "tsx"}
	}
	for i, arg := range args {
		isValue := i > 0 && slices.Contains([]string{"--import", "--require", "-r", "--loader", "--conditions", "--env-file"}, args[i-1])
		if isValue || strings.HasPrefix(arg, "-") && arg != "--test" {
			flags = append(flags, arg)
		}
	}
	return flags
}
