package scaffold

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"certus/app/scaffold/pipeline"
	"certus/config"
)

var (
	configuresDjango   = regexp.MustCompile(`settings\.configure\(`)
	pytestKnowsDjango  = regexp.MustCompile(`(?s)\[(?:tool[.:])?pytest[^\]]*\](?:[^\n]|\n[^\[])*?(DJANGO_SETTINGS_MODULE|--ds)`)
	configuresOnImport = regexp.MustCompile(`(?ms)^settings\.configure\(.*^if __name__`)
	startsWorkers      = regexp.MustCompile(`--numprocesses|addopts[^\]\n]*[ "']-n\b`)
	// pytestFlag matches the flags that decide which tests there are and how they load.
	pytestFlag   = regexp.MustCompile(`^(?:(-[pmkco]|--ignore|--ignore-glob|--deselect|--ds|--import-mode|--asyncio-mode|--rootdir)|--no-?migrations)$`)
	djangoRunner = regexp.MustCompile(`(?m)^\s*TEST_RUNNER\b|["']test["'].*sys\.argv|sys\.argv.*["']test["']`)
	settingsFlag = regexp.MustCompile(`--settings[= ]([\w.]+)`)
)

func isPytest(c pipeline.Command) bool { return c.Program() == "pytest" || c.Program() == "py.test" }

// isPythonTestCommand matches the runners whose tests pytest can run too.
func isPythonTestCommand(c pipeline.Command) bool {
	isDjango := slices.Contains([]string{"manage.py", "django", "django-admin"}, c.Program()) && len(c.Words) > 1 && c.Words[1] == "test"
	return isPytest(c) || isDjango || slices.Contains([]string{"unittest", "nosetests", "nose2", "runtests.py"}, c.Program())
}

func (d *draft) pythonTest(p *pythonProject) *ciTest {
	return d.findTest(p.dir, p.tests, isPythonTestCommand, "tox", "make test")
}

func (d *draft) addPytest(p *pythonProject, s *selection, test *ciTest) {
	if len(p.tests) == 0 {
		return
	}
	need := func(libraries ...string) {
		for _, r := range parseRequirements(libraries...) {
			// What only each twin installs comes too late for the world to warm it.
			if !slices.Contains(names(p.requirements), r.name) || p.scripted && !slices.Contains(names(s.listed.named), r.name) {
				s.loose, p.requirements = append(s.loose, r), append(p.requirements, r)
			}
		}
	}
	need("pytest")
	need(d.choices.pythonTools...)
	suite := config.Suite{Runner: config.Pytest, Dir: p.dir, Env: map[string]string{}}
	var flags []string
	if args := test.args(p.dir); len(args) > 0 && isPytest(test.command) {
		flags = keepFlags(args, pytestFlag)
		if folders := d.narrowedTo(p.dir, test.command, p.tests); len(folders) > 0 && !strings.Contains(p.settings, "testpaths") {
			flags = append(flags, "-o", "testpaths="+words(folders))
			for _, folder := range folders {
				suite.Match = append(suite.Match, globLiteral(folder)+"/**/{test_*,tests_*,*_test,*_tests,tests}.py")
			}
		}
	}
	if settings := djangoSettings(d.repo, p); settings != "" && !d.repo.mentions(conftests(d.repo, p), configuresDjango) {
		ownsPytestDjango := p.requires("pytest-django")
		need("django", "pytest-django")
		if chosen := group(settingsFlag, strings.Join(test.command.Words, " ")); chosen != "" {
			suite.Env["DJANGO_SETTINGS_MODULE"] = chosen
		} else if !pytestKnowsDjango.MatchString(p.settings) {
			suite.Env["DJANGO_SETTINGS_MODULE"] = settings
		}
		if p.hasDjangoRunner = !ownsPytestDjango && d.repo.mentions(p.sources, djangoRunner); p.hasDjangoRunner {
			flags = append(flags, "-p", "django_runner")
		}
	}
	// A script that configures Django when it is imported can serve as a plugin.
	for _, script := range []string{"runtests.py", "tests/runtests.py"} {
		if configuresOnImport.MatchString(d.repo.text(path.Join(p.dir, script))) {
			need("pytest-django")
			flags = append(flags, "-p", moduleName(".", script))
		}
	}
	if addsCoverage.MatchString(p.settings) {
		need("pytest-cov")
	}
	// A twin has one processor, so a worker would only import everything again.
	if startsWorkers.MatchString(p.settings) && p.requires("pytest-xdist") {
		flags = append(flags, "--numprocesses=0")
	}
	if len(flags) > 0 {
		suite.Run = "python3 -m pytest " + words(flags)
	}
	d.addSuite(suite, test)
}

var addsCoverage = regexp.MustCompile(`addopts\s*=(?:\s*\[[^\]]*|(?:.|\n[ \t])*)--cov`)
