package javascript

import (
	"bytes"
	"embed"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"certus/config"
	"certus/config/shell"
	"certus/engine/lang"
	"certus/engine/lang/result"
	"certus/engine/record"
)

// testTimeoutMS replaces the few seconds that Jest, Vitest and Mocha give a test,
// which a slow guest would pass with nothing wrong.
const testTimeoutMS = 120_000

const (
	titleSeparator = " > "
	warmPrograms   = `PATH="$suite/node_modules/.bin:$root/node_modules/.bin:$PATH" `
)

type (
	node struct{}
	jest struct{}
	// vitest writes the report that Jest does.
	vitest struct{ jest }
)

func (node) Traits() lang.RunnerTraits {
	return lang.RunnerTraits{
		Name: config.NodeTest, Match: []string{"**/*{.,-,_}test." + script, "**/test-*." + script, "**/test." + script, "test/**/*." + script},
		Package: "nodejs", Warm: `echo 'require("node:test")("warm", () => {})' >warm.test.js && node --test`,
	}
}

// escapeGlob has no way to spell a brace or a backslash, and lets any character stand there.
var escapeGlob = strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]", "(", "[(]", "{", "?", `\`, "?")

func (node) Script(c lang.Command) string {
	args := []string{
		"--require=" + c.Add("probe.cjs", nodeProbe),
		"--test-reporter=spec", "--test-reporter-destination=stdout",
		"--test-reporter=" + c.Add("reporter.cjs", nodeReporter), "--test-reporter-destination=" + c.Raw,
	}
	if only := addPlugin(c, "node-only.cjs"); c.Only != nil {
		args = append(args, "--require="+only)
	}
	// The guard names the files of both twins, and Node refuses one that is missing.
	// The list goes in a file, since it may pass Linux's limit on one argument.
	var present bytes.Buffer
	// Since version 21, Node takes each name for a glob, and passes over one that matches nothing.
	present.WriteString("case $(node --version) in v1?.* | v20.*) globs=false ;; *) globs=true ;; esac\n")
	for _, target := range c.Targets {
		word := shell.Quote(target)
		if glob := escapeGlob.Replace(target); glob != target {
			word = fmt.Sprintf(`"$($globs && printf %%s %s || printf %%s %s)"`, shell.Quote(glob), word)
		}
		fmt.Fprintf(&present, "[ ! -f %s ] || set -- \"$@\" %s\n", shell.Quote(target), word)
	}
	return localPrograms(c) + "set --\n. " + shell.Quote(c.Add("targets.sh", present.Bytes())) + "\n" + c.Line("node --test", args...) + ` "$@"`
}

func (node) Parse(r *result.Set, report string, _ record.SuiteSelection) error {
	return r.ParseEvents(report, titleSeparator)
}

// Finds knows that Node before 22 finds no TypeScript.
func (node) Finds(s config.Suite, files []string) bool {
	return len(s.Match) == 0 && !slices.ContainsFunc(files, func(name string) bool { return !strings.HasSuffix(name, "js") })
}

func (jest) Traits() lang.RunnerTraits {
	return lang.RunnerTraits{
		Name: config.Jest, Match: []string{"**/*.{test,spec}." + script, "**/{test,spec}." + script, "**/__tests__/**/*." + script},
		Package: "nodejs", Warm: `echo '{}' >package.json && echo 'test("warm", () => {})' >warm.test.js && ` + warmPrograms + `jest --watchman=false`,
	}
}

func (jest) Script(c lang.Command) string {
	args := []string{"--reporters=default", "--reporters=" + addPlugin(c, "jest-reporter.cjs"), "--ci", "--bail=" + c.MaxFailures(), "--watchAll=false", "--watchman=false"}
	args = append(args, limits(c, "--coverage=false")...)
	if c.Only != nil {
		args = append(args, "--forceExit") // Where every test is skipped, no afterAll closes what the file opened.
	}
	if len(c.Targets) > 0 {
		args = append(append(args, "--runTestsByPath"), c.Targets...)
	}
	return localPrograms(c) + c.Line("jest", args...)
}

func (vitest) Traits() lang.RunnerTraits {
	return lang.RunnerTraits{
		Name: config.Vitest, Match: []string{"**/*.{test,spec}." + script},
		Package: "nodejs", Warm: `echo 'test("warm", () => {})' >warm.test.js && ` + warmPrograms + `vitest run --globals`,
	}
}

func (vitest) Script(c lang.Command) string {
	args := append([]string{"--reporter=default", "--reporter=" + addPlugin(c, "vitest-reporter.mjs")}, c.Targets...)
	flags := append([]string{"--bail=" + c.MaxFailures()}, limits(c, "--coverage.enabled=false")...)
	// Outside CI it would watch, and write the snapshots that it should be checking.
	return "export CI=true\n" + localPrograms(c) + "set -- " + strings.Join(flags, " ") + "\n" + dropFlagsIfEarly + c.Line("vitest run", args...) + ` "$@"`
}

// dropFlagsIfEarly is for Vitest before 0.31, which refuses them. Asking the program would take a start of Node.
const dropFlagsIfEarly = `program=$(command -v vitest) && grep -qsE '"version": "0\.([12]?[0-9]|30)\.' "${program%/*}/../vitest/package.json" && set --` + "\n"

//go:embed guest/plugins
var plugins embed.FS

// addPlugin adds the plugins and their settings, and returns the path of one.
// They go in a node_modules, where a project's compilers leave them alone.
func addPlugin(c lang.Command, name string) string {
	const from, to = "guest/plugins/", "node_modules/certus/"
	entries, _ := fs.ReadDir(plugins, path.Clean(from)) // embedded files always read
	for _, entry := range entries {
		text, _ := plugins.ReadFile(from + entry.Name())
		c.Add(to+entry.Name(), text)
	}
	c.AddJSON(to+"settings.json", struct {
		Report  string     `json:"report"`
		Chosen  [][]string `json:"chosen"`
		Bail    bool       `json:"bail"`
		List    bool       `json:"list"`
		Targets []string   `json:"targets"`
	}{c.Raw, c.Chosen(), c.Bail, c.List, c.Targets})
	return path.Join(c.Scratch, to, name)
}

// limits lifts the limits that would fail a run for no test's fault: the time
// of a test, and a coverage threshold meant for the whole suite.
func limits(c lang.Command, noCoverage string) []string {
	var args []string
	if !strings.Contains(c.Suite.Run, "--testTimeout") {
		args = append(args, fmt.Sprintf("--testTimeout=%d", testTimeoutMS))
	}
	if len(c.Suite.Coverage) == 0 && !strings.Contains(c.Suite.Run, "--coverage") {
		args = append(args, noCoverage)
	}
	return args
}

// localPrograms finds installed programs as npx does, without its start-up time.
func localPrograms(c lang.Command) string {
	search := "$PATH"
	for _, dir := range lang.Ancestors(c.Suite.Dir) {
		search = "$PWD/" + dir + "/node_modules/.bin:" + search
	}
	return `export PATH="` + search + "\"\n"
}
