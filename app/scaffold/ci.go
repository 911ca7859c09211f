package scaffold

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"certus/app/scaffold/pipeline"
	"certus/config"
	"certus/config/shell"
)

// ciTest is a command that runs a project's tests, with the job around it. Either may be empty.
type ciTest struct {
	job     pipeline.Job
	command pipeline.Command
	before  []pipeline.Command
	// suite indexes the suite that was drafted from it.
	suite int
}

func (t *ciTest) found() bool { return len(t.command.Words) > 0 }

// commands lists all that runs up to and including the test.
func (t *ciTest) commands() []pipeline.Command {
	if t == nil || !t.found() {
		return nil
	}
	return append(flatten(t.before), t.command)
}

func flatten(commands []pipeline.Command) (all []pipeline.Command) {
	for _, c := range commands {
		all = append(append(all, c), flatten(c.Calls)...)
	}
	return all
}

// runs reports whether any of those commands has the word.
func (t *ciTest) runs(word string) bool {
	return slices.ContainsFunc(t.commands(), func(c pipeline.Command) bool {
		return slices.Contains(c.Words, word) || slices.Contains(c.Wrapper, word)
	})
}

// args are the test command's, if it runs in dir. From another folder they would name the wrong files.
func (t *ciTest) args(dir string) []string {
	if !t.found() || t.command.Dir != dir {
		return nil
	}
	return t.command.Words[1:]
}

func (d *draft) readCI() {
	var problems []string
	d.jobs, problems = pipeline.Read(d.repo.tree())
	for _, problem := range problems[:min(len(problems), 10)] {
		d.note("%s", problem)
	}
}

// versions are those of a tool in the test's own job, or else in another suite's or the development container.
func (d *draft) versions(test *ciTest, tool pipeline.Tool) []pipeline.Value {
	for _, t := range slices.Concat([]*ciTest{test}, d.followed, []*ciTest{{job: d.devContainer()}}) {
		if t != nil && len(t.job.Versions[tool]) > 0 {
			return t.job.Versions[tool]
		}
	}
	return nil
}

func (d *draft) devContainer() pipeline.Job {
	if i := slices.IndexFunc(d.jobs, func(j pipeline.Job) bool { return j.Name == pipeline.DevContainer }); i >= 0 {
		return d.jobs[i]
	}
	return pipeline.Job{}
}

// addSuite declares a suite. The draft then takes over the services, variables and steps around its test.
func (d *draft) addSuite(suite config.Suite, test *ciTest) {
	if suite.Env == nil {
		suite.Env = map[string]string{}
	}
	test.suite = len(d.suites)
	d.comments[suiteLine(test.suite, "")] = from(test.command.At)
	d.suites, d.followed = append(d.suites, suite), append(d.followed, test)
}

// keepFlags picks the flags that a pattern matches. Those that its group matches take a value.
func keepFlags(args []string, pattern *regexp.Regexp) (kept []string) {
	for i := 0; i < len(args); i++ {
		name, _, joined := strings.Cut(args[i], "=")
		match := pattern.FindStringSubmatch(name)
		if match == nil {
			continue
		}
		flag := args[i : i+1]
		if match[1] != "" && !joined {
			flag, i = args[i:min(i+2, len(args))], i+1
		}
		if pipeline.Known(strings.Join(flag, "")) {
			kept = append(kept, flag...)
		}
	}
	return kept
}

// words writes a command line.
func words(list []string) string {
	quoted := make([]string, len(list))
	for i, word := range list {
		quoted[i] = shell.Word(word)
	}
	return strings.Join(quoted, " ")
}

// ciOwnVariable matches what steers CI's machine and tools, and not the project.
var ciOwnVariable = regexp.MustCompile(`^(CI|PATH|HOME|TERM|TMPDIR|VIRTUAL_ENV|DEBIAN_FRONTEND|(FORCE|NO|PY)_COLORS?|TOXENV|GO(TOOLCHAIN|OS|ARCH|PATH|PROXY|FLAGS|CACHE|MODCACHE|BIN|111MODULE)|CGO_ENABLED|` +
	`RUST(C_WRAPPER|(DOC)?FLAGS|UP_\w+)|(JAVA|GRADLE_USER)_HOME|(MAVEN|GRADLE)_\w*OPTS|NODE_V8_COVERAGE|PYTHON(WARNINGS|DEVMODE|DONTWRITEBYTECODE|PYCACHEPREFIX)|` +
	`(GITHUB|GIT|RUNNER|ACTIONS|CI|DOCKER|BUILDKIT|CARGO|UV|PIP|POETRY|PDM|PIPENV|NPM|npm|YARN|COVERAGE|COVERALLS|CODECOV|CC_TEST|SONAR|XDG)_\w+|` +
	`(PYTHON|NODE|GO|JAVA|RUST|PNPM)_VERSION)$`)

// usable lists the variables that mean something in a twin.
func usable(env map[string]pipeline.Value) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(env)), func(name string) bool {
		value := env[name].Text
		return !variableName.MatchString(name) || ciOwnVariable.MatchString(name) || !pipeline.Known(value) || strings.ContainsRune(value, 0)
	})
}

// suiteOnly matches the variables that would change how setup and services run.
var suiteOnly = regexp.MustCompile(`^(PORT|PYTHON\w+|NODE_\w+)$`)

// addCIVariables gives the whole environment what a job sets for all its steps, and a suite what is set for its command.
func (d *draft) addCIVariables() {
	taken := map[string]bool{}
	for _, test := range d.followed {
		env := maps.Clone(test.job.Env)
		if test.command.Env != nil {
			env = maps.Clone(test.command.Env)
		}
		for _, name := range usable(env) {
			value, connects := d.connect(name, env[name].Text)
			if !connects || strings.HasPrefix(env[name].Text, "sqlite") {
				value, connects = escapeValue(onLoopback(env[name].Text, test.job.Services)), false
			}
			isShared := connects || test.job.Env[name] == env[name] && !namesMode.MatchString(name) && !suiteOnly.MatchString(name)
			if isShared && (!taken[name] || d.env[name] == value) {
				d.env[name], d.comments[line{"env", name}], taken[name] = value, from(env[name].At), true
				delete(d.suites[test.suite].Env, name)
			} else {
				d.suites[test.suite].Env[name], d.comments[suiteLine(test.suite, name)] = value, from(env[name].At)
			}
		}
	}
}

// onLoopback replaces a service's name where a value uses it as a host's.
func onLoopback(value string, services []pipeline.Service) string {
	for _, s := range services {
		value = strings.NewReplacer("@"+s.Name+":", "@127.0.0.1:", "@"+s.Name+"/", "@127.0.0.1/", "host="+s.Name+" ", "host=127.0.0.1 ", "tcp("+s.Name, "tcp(127.0.0.1").Replace(value)
	}
	return value
}
