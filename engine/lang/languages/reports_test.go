package languages

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"certus/config"
	"certus/engine/lang"
	"certus/engine/lang/result"
	"certus/engine/record"
)

// These tests run the real runners, in temporary folders, on code that is written here.

type sources map[string]string

// toolchain is one version of a runner.
type toolchain struct {
	runner string
	// bin goes first on PATH, and modules is the project's node_modules.
	bin, modules string
}

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// installed returns the folder in the user's cache into which a script has installed
// some packages. The script runs in that folder, and has them as its arguments.
func installed(t *testing.T, script string, packages ...string) string {
	t.Helper()
	cache, err := os.UserCacheDir()
	noError(t, err)
	dir := filepath.Join(cache, "certus-test", "runners", strings.Join(packages, "+"))
	noError(t, os.MkdirAll(dir, 0o755))
	cmd := exec.Command("flock", append([]string{dir, "sh", "-c", "[ -e done ] || { " + script + " && touch done; }", "sh"}, packages...)...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("installing %s: %v\n%s", packages, err, out)
	}
	return dir
}

func newestPytest(t *testing.T) toolchain {
	dir := installed(t, `python3 -m venv . && bin/pip install "$@"`, "pytest==9.2.0", "pytest-rerunfailures", "pytest-xdist")
	return toolchain{runner: config.Pytest, bin: filepath.Join(dir, "bin")}
}

func fromNPM(t *testing.T, runner string, packages ...string) toolchain {
	modules := filepath.Join(installed(t, `npm install --prefix . --no-audit --no-fund "$@"`, packages...), "node_modules")
	return toolchain{runner: runner, bin: filepath.Join(modules, ".bin"), modules: modules}
}

// ran is what one run left behind.
type ran struct {
	*result.Set
	// notes holds the lines that the tests wrote to the file $NOTES, sorted.
	notes  []string
	exit   int
	output []byte
}

func (tc toolchain) run(t *testing.T, files sources, step config.TestsStep) ran {
	t.Helper()
	root := t.TempDir()
	work, notes := filepath.Join(root, "work"), filepath.Join(root, "notes")
	write := func(name string, text []byte) {
		noError(t, errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, text, 0o644)))
	}
	write(notes, nil)
	for name, text := range files {
		write(filepath.Join(work, name), []byte(text))
	}
	if tc.modules != "" {
		write(filepath.Join(work, "package.json"), []byte("{}"))
		noError(t, os.Symlink(tc.modules, filepath.Join(work, "node_modules")))
	}
	inv := lang.Invoke(Runner(tc.runner), step, filepath.Join(root, "scratch"))
	for name, text := range inv.Files {
		write(name, text)
	}
	cmd := exec.CommandContext(t.Context(), "/bin/sh", "-c", inv.Run)
	cmd.Dir, cmd.Env = work, append(os.Environ(), "GOFLAGS=", "NOTES="+notes)
	if tc.bin != "" {
		cmd.Env = append(cmd.Env, "PATH="+tc.bin+":"+os.Getenv("PATH"))
	}
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		t.Fatal(err)
	}
	r := ran{Set: result.New(result.ByExperiment), exit: cmd.ProcessState.ExitCode(), output: output}
	read := func(name string) string {
		text, err := os.ReadFile(name)
		noError(t, err)
		return string(text)
	}
	r.notes = slices.Sorted(slices.Values(strings.Fields(read(notes))))
	var body string
	r.Root, body, _ = strings.Cut(read(inv.Reports[0]), "\n")
	if err := Runner(tc.runner).Parse(r.Set, body, record.SuiteSelection{Modules: map[string]string{"m": "."}}); err != nil {
		t.Fatalf("%v\n%s\n%s", err, body, output)
	}
	return r
}

func (r ran) wantNotes(t *testing.T, want string) {
	t.Helper()
	if got := strings.Join(r.notes, " "); got != want || r.Troubled() {
		t.Errorf("ran %q, want %q\n%s", got, want, r.output)
	}
}

// wantOutcomes wants each test to be reported once, with the outcome that ends its title,
// and each file to be in the state that starts its name.
func (r ran) wantOutcomes(t *testing.T, tests int) {
	t.Helper()
	for _, c := range r.Cases {
		if !strings.HasSuffix(c.Name, string(c.Outcome)) || c.Outcome.Failing() && !strings.Contains(c.Message, "boom") {
			t.Errorf("%s is %s: %s", c.Name, c.Outcome, c.Message)
		}
	}
	for name, unit := range r.Units {
		if !strings.HasPrefix(strings.TrimPrefix(name, "test_"), string(unit.Outcome)) {
			t.Errorf("%s is %s: %s", name, unit.Outcome, unit.Message)
		}
	}
	if len(r.Cases) != tests || r.Troubled() != (r.exit != 0) {
		t.Errorf("%d tests, want %d; exit code %d\n%s", len(r.Cases), tests, r.exit, r.output)
	}
}

func TestReports(t *testing.T) {
	js := []string{"jest@29.7.0", "vitest@2.1.9"}
	testToolchains(t, map[string]toolchain{
		// Debian's Python is the one that has Debian's plugins.
		"pytest":   {runner: config.Pytest, bin: "/usr/bin"},
		"node":     {runner: config.NodeTest},
		"go":       {runner: config.GoTest},
		"jest":     fromNPM(t, config.Jest, js...),
		"vitest":   fromNPM(t, config.Vitest, js...),
		"mocha":    fromNPM(t, config.Mocha, "mocha@11.7.5"),
		"mocha 4":  fromNPM(t, config.Mocha, "mocha@4.1.0"),
		"mocha 12": fromNPM(t, config.Mocha, "mocha@12"),
	})
}

func testToolchains(t *testing.T, toolchains map[string]toolchain) {
	for name, tc := range toolchains {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			t.Run("only", tc.testOnly)
			switch tc.runner {
			case config.Pytest:
				t.Run("reruns", func(t *testing.T) { tc.testReruns(t, "") })
			case config.Jest, config.Vitest:
				t.Run("hooks", tc.testHooks)
				t.Run("retries", tc.testRetries)
			case config.Mocha:
				t.Run("outcomes", tc.testMochaOutcomes)
				t.Run("files", tc.testMochaFiles)
			case config.NodeTest:
				t.Run("outcomes", tc.testNodeOutcomes)
			}
		})
	}
}

// awkward holds the syntax of regular expressions and of the shell.
const awkward = "a.b (c|d) [e {2}+? ^$ \\d 'f' \"$(g)\" `h`\né😀"

// choice is a project whose tests note that they ran, and some of them to choose.
type choice struct {
	files sources
	// run has a filter of its own, which takes every test.
	run    string
	chosen [][]string
	want   string
}

func (tc toolchain) choice() choice {
	quoted, _ := json.Marshal(awkward)
	switch tc.runner {
	case config.Pytest:
		return choice{
			files: sources{"test_a.py": `import os, pytest
def note(text):
    with open(os.environ["NOTES"], "a") as out: print(text, file=out)
note("loaded")
def test_add(): note("add")
def test_add_more(): note("longer")
def test_Add(): note("capital")
@pytest.mark.parametrize("n", ["1", "a::b]"])
def test_each(n): note("each")
def test_row_é(): note("row")
class TestGroup:
    def test_add(self): note("namesake")
    def test_inner(self): note("inner")
class TestOther:
    def setup_class(cls): note("hook")
    def test_inner(self): note("other")
`},
			run:    "python3 -m pytest -k test",
			chosen: [][]string{{"test_add"}, {"test_each"}, {"test_row_*"}, {"TestGroup", "test_inner"}, {awkward}},
			want:   "add each each inner loaded row",
		}
	case config.GoTest:
		return choice{
			files: sources{"go.mod": "module m\n", "a_test.go": `package m
import ("os"; "testing")
func note(text string) {
	out, _ := os.OpenFile(os.Getenv("NOTES"), os.O_APPEND|os.O_WRONLY, 0)
	out.WriteString(text + "\n")
}
func init() { note("loaded") }
func TestAdd(*testing.T) { note("add") }
func TestAddMore(*testing.T) { note("longer") }
func BenchmarkAdd(*testing.B) { note("benchmark") }
func TestGroup(t *testing.T) {
	note("parent")
	for title, text := range map[string]string{"inner": "inner", "Inner": "capital", "row 7": "row", "x/y": "slash", "x/z": "sibling", ` + string(quoted) + `: "awkward"} {
		t.Run(title, func(*testing.T) { note(text) })
	}
}
func TestOther(t *testing.T) { t.Run("inner", func(*testing.T) { note("other") }) }
`},
			run: "go test -run Test -bench . -benchtime 1x",
			chosen: [][]string{
				{"TestAdd"}, {"TestGroup", "inner"}, {"TestGroup", "row_*"}, {"TestGroup", "x", "y"},
				{"TestGroup", strings.NewReplacer(" ", "_", "\n", "_").Replace(awkward)},
			},
			want: "add awkward inner loaded parent row slash",
		}
	}
	c := choice{
		chosen: [][]string{{"add"}, {"group", "inner"}, {"row *"}, {awkward}},
		want:   "add awkward each each each each inner loaded row",
	}
	tests := `const note = (text) => appendFileSync(process.env.NOTES, text + '\n');
const noting = (title, text) => test(title, () => note(text));
note('loaded');
beforeEach(() => note('each'));
noting('add', 'add');
noting('add more', 'longer');
noting('Add', 'capital');
noting('row ' + Math.random() + '\n', 'row');
noting(` + string(quoted) + `, 'awkward');
describe('group', () => { noting('inner', 'inner'); noting('add', 'namesake') });
describe('other', () => { beforeAll(() => note('hook')); noting('inner', 'other') });
`
	switch tc.runner {
	case config.Jest:
		c.run, c.files = "jest -t .", sources{"a.test.js": "const { appendFileSync } = require('fs');\n" + tests}
	case config.Mocha:
		c.run, c.files = "mocha -g . a.test.js", sources{"a.test.js": "const { appendFileSync } = require('fs');\nconst [test, beforeAll] = [it, before];\n" + tests}
	case config.Vitest:
		c.run, c.files = "vitest run --globals -t .", sources{"a.test.js": "import { appendFileSync } from 'fs';\n" + tests}
	default:
		c.run, c.files = "node --test --test-name-pattern=.", sources{"a.test.mjs": "import { appendFileSync } from 'fs';\n" +
			"import test, { describe, beforeEach, before as beforeAll } from 'node:test';\n" + tests,
			"[id]/b+(c){d,e}.test.cjs": `const note = (text) => require('fs').appendFileSync(process.env.NOTES, text + '\n');
require('node:test')('parent', async (t) => {
  await t.test(function sub(t) { return t.test('deep', () => note('sub')) });
  await t.test('sibling', () => note('sibling'));
});
`}
		c.chosen, c.want = append(c.chosen, []string{"parent", "sub"}), c.want+" sub"
	}
	return c
}

func (tc toolchain) testOnly(t *testing.T) {
	c := tc.choice()
	for i := range 200 {
		c.chosen = append(c.chosen, []string{fmt.Sprint("a test that is not there, number ", i)})
	}
	step := config.TestsStep{Suite: config.Suite{Run: c.run}, Only: &config.Only{Tests: c.chosen}}
	for name := range c.files {
		if strings.Contains(name, "test") {
			step.Files = append(step.Files, name)
		}
	}
	tc.run(t, c.files, step).wantNotes(t, c.want)
	step.Only.Tests = nil
	tc.run(t, c.files, step).wantNotes(t, "loaded")
}

func (tc toolchain) testReruns(t *testing.T, options string) {
	const start = `import itertools, pytest
def fail_once(tries):
    assert next(tries), "boom"
def test_passed(): pass
def test_wavered(tries=itertools.count()): fail_once(tries)
`
	tc.run(t, sources{"pytest.ini": "[pytest]\naddopts = --reruns 1 " + options, "test_loaded.py": start}, config.TestsStep{}).wantOutcomes(t, 2)
	tc.run(t, sources{"pytest.ini": "[pytest]\naddopts = " + options, "test_loaded.py": start + `
pytestmark = pytest.mark.flaky(reruns=2)
@pytest.fixture
def late(tries=itertools.count()): fail_once(tries)
@pytest.fixture
def untidy(tries=itertools.count()):
    yield
    fail_once(tries)
@pytest.fixture
def broken(): raise OSError("boom")
def test_setup_wavered(late): pass
def test_teardown_wavered(untidy): pass
def test_unstarted(broken): pass
def test_failed(): assert False, "boom"
def test_skipped(): pytest.skip()
@pytest.mark.xfail
def test_expected_skipped(): assert False
`}, config.TestsStep{}).wantOutcomes(t, 8)
}

// project gives Jest or Vitest some files, and settings of its own that must survive.
func (tc toolchain) project(files sources) sources {
	files["setup.js"] = `
globalThis.deep = (n = 50) => { if (n) deep(n - 1); else throw new Error('boom') };
globalThis.late = async () => { await new Promise((resolve) => setTimeout(resolve)); deep() };
`
	if tc.runner == config.Vitest {
		files["vitest.config.mjs"] = "export default { test: { globals: true, setupFiles: ['./setup.js'], reporters: ['dot'] } };"
		return files
	}
	files["jest.config.js"] = "module.exports = { projects: [{ setupFilesAfterEnv: ['./setup.js'], testEnvironment: './env.js' }], maxWorkers: 2 };"
	files["env.js"] = `module.exports = class extends require('jest-environment-node').TestEnvironment {
  async handleTestEvent({ name }) { if (name === 'test_start') this.global.handled = true }
};`
	files["setup.js"] += "beforeEach(() => { expect(handled).toBe(true) });"
	return files
}

func (tc toolchain) testHooks(t *testing.T) {
	tc.run(t, tc.project(sources{
		"loaded.test.js": `
for (const [name, hook] of Object.entries({ beforeAll, beforeEach, afterEach, afterAll })) {
  for (const fail of [deep, late]) {
    describe(name + (fail === late ? ' async' : ''), () => {
      hook(() => fail());
      test('unstarted', () => {});
      test.skip('skipped', () => {});
      describe('inner', () => { beforeEach(() => {}); afterEach(() => {}); test('unstarted', () => {}) });
    });
  }
  describe(name + ' that works', () => { hook(() => {}); test('failed', () => late()); test('passed', () => {}) });
}
describe('first afterEach', () => { afterEach(() => deep()); test('failed', () => deep()) });
describe('first afterAll', () => { afterAll(() => deep()); test('failed', () => deep()) });
`,
		"loaded-before.test.js": "beforeAll(() => late()); test('unstarted', () => {});",
		"loaded-after.test.js":  "afterAll(() => late()); test('unstarted', () => {});",
		"unloaded.test.js":      "deep(); test('absent', () => {});",
	}), config.TestsStep{}).wantOutcomes(t, 4*(2*3+2)+2+2)
}

func (tc toolchain) testRetries(t *testing.T) {
	start := "jest.retryTimes(2); const fails = test.failing;"
	step := config.TestsStep{}
	if tc.runner == config.Vitest {
		start, step.Suite.Run = "const fails = test.fails;", "vitest run --retry=2"
	}
	start += `
const failOnce = (tries = 0) => () => { if (!tries++) deep() };
test('passed', () => {});
test('wavered', failOnce());
fails('meant to fail, and so skipped', () => deep());
describe('hook', () => { beforeEach(failOnce()); test('wavered', () => {}) });
`
	tc.run(t, tc.project(sources{"loaded.test.js": start}), step).wantOutcomes(t, 4)
	tc.run(t, tc.project(sources{"loaded.test.js": start + `
test('failed', () => deep());
describe('mended hook', () => { beforeEach(failOnce()); test('failed', () => deep()) });
describe('broken hook', () => { afterEach(() => deep()); test('unstarted', () => {}) });
`}), step).wantOutcomes(t, 7)
}

func (tc toolchain) testNodeOutcomes(t *testing.T) {
	const start = "const { test, describe, beforeEach } = require('node:test');\nconst boom = () => { throw new Error('boom') };\n"
	r := tc.run(t, sources{
		"loaded.test.js": start + `test('passed', (t) => t.test('inner passed', () => {}));
test('failed', boom);
test.skip('skipped', boom);
describe('hook', () => { beforeEach(boom); test('unstarted', () => {}) });
`,
		"unloaded.test.js": start + "boom();",
		"crashed.test.js":  start + "test('absent', () => process.exit(3));",
	}, config.TestsStep{})
	if r.wantOutcomes(t, 5); len(r.Units) != 3 {
		t.Errorf("the files are %v", r.Units)
	}
}

func TestStoredJestReportsReadAsBefore(t *testing.T) {
	const report = `{"testResults":[{"name":"/w/a.js","status":"failed","assertionResults":[
{"title":"retried","status":"passed","invocations":2},
{"title":"hook","status":"failed","failureMessages":["boom\n    at _callCircusHook (run.js)"]}]}]}`
	for rules, hook := range []result.Outcome{result.Failed, result.Unstarted} {
		r := result.New(rules)
		r.Root = "/w"
		noError(t, Runner(config.Jest).Parse(r, report, record.SuiteSelection{}))
		if r.Outcome("a.js > retried") != result.Passed || r.Outcome("a.js > hook") != hook {
			t.Errorf("rules %d: %+v", rules, r.Cases)
		}
	}
}
