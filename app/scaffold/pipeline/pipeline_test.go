package pipeline

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

type files map[string]string

func (f files) tree() Tree {
	return Tree{Names: slices.Sorted(maps.Keys(f)), Text: func(name string) string { return f[name] }}
}

// leaves words the commands that run programs, as "PLACE DIR: VARIABLES WORDS", with ? for what is not known.
func leaves(commands []Command) (lines []string) {
	for _, c := range commands {
		if len(c.Calls) > 0 {
			lines = append(lines, leaves(c.Calls)...)
			continue
		}
		line := fmt.Sprintf("%s %s:", c.At, c.Dir)
		for _, name := range slices.Sorted(maps.Keys(c.Env)) {
			line += " " + name + "=" + c.Env[name].Text
		}
		lines = append(lines, strings.ReplaceAll(line+" "+strings.Join(c.Words, " "), unknown, "?"))
	}
	return lines
}

func describe(j Job) (lines []string) {
	for _, tool := range slices.Sorted(maps.Keys(j.Versions)) {
		for _, v := range j.Versions[tool] {
			lines = append(lines, string(tool)+" "+v.Text)
		}
	}
	for _, s := range j.Services {
		lines = append(lines, fmt.Sprintf("%s service %s", s.At, s.Image))
	}
	return append(lines, leaves(j.Commands)...)
}

func check(t *testing.T, got []string, want string) {
	t.Helper()
	if diff := cmp.Diff(strings.Split(want, "\n"), got); diff != "" {
		t.Error(diff)
	}
}

const ci = ".github/workflows/ci.yml"

func TestTheFirstJob(t *testing.T) {
	for name, c := range map[string]struct {
		files files
		want  string
	}{
		"matrix": {files{ci: `on: [push]
jobs:
  lint: {steps: [{run: ruff}]}
  test:
    runs-on: ${{ matrix.os }}
    strategy:
      matrix:
        os: [windows-latest, ubuntu-latest]
        py: [3.9, "3.10", 3.12]
        exclude: [{py: 3.9}]
        include: [{py: "3.10", db: pg}, {py: 3.13, os: macos-14}, {py: 3.14, os: ubuntu-latest}]
    steps:
      - {uses: actions/setup-python@v5, with: {python-version: "${{ matrix.py }}"}}
      - {run: brew install x, if: runner.os == 'macOS'}
      - {run: old, if: "${{ matrix.oldest }}"}
      - run: |
          echo "KEPT=1" >> "$GITHUB_ENV"
          cd a
      - run: pytest ${{ secrets.X }}
        env:
          URL: ${{ matrix.db == 'PG' && 'postgres' || 'sqlite' }}`}, `python 3.10
python 3.12
python 3.14
.github/workflows/ci.yml:17 .: echo KEPT=1
.github/workflows/ci.yml:19 .: KEPT=1 URL=postgres pytest ?`},

		"called workflow and action": {files{
			".github/workflows/a.yml": "on: schedule\njobs: {test: {steps: [{run: nightly}]}}",
			".github/workflows/b.yml": "on: workflow_call\njobs: {a: {steps: [{uses: ./up, with: {v: '${{ inputs.go }}'}}]}}",
			ci:                        "on: pull_request\njobs: {a: {uses: ./.github/workflows/b.yml, with: {go: 1.25.x}}}",
			"up/action.yml": `inputs: {dir: {default: api}}
runs:
  using: composite
  steps:
    - {uses: actions/setup-go@v5, with: {go-version: "${{ inputs.v }}"}}
    - uses: supercharge/redis-github-action@1
    - {run: go test, working-directory: "${{ inputs.dir }}"}`,
		}, "go 1.25\nup/action.yml:6 service redis\nup/action.yml:7 api: go test"},

		"gitlab": {files{".gitlab-ci.yml": `include: [{local: /ci/base.yml}]
variables: {A: "1"}
.db: &db {services: [{name: "postgres:16"}]}
test:
  <<: *db
  extends: .base
  parallel: {matrix: [{V: ["3.11", "3.12"]}]}
  script:
    - !reference [.base, prepare]
    - pytest`, "ci/base.yml": `.base:
  image: python:$V-slim
  variables: {B: "$A-$CI_JOB_ID"}
  before_script: [cd api]
  prepare: [export C=3]`}, `python 3.11
python 3.12
.gitlab-ci.yml:3 service postgres:16
.gitlab-ci.yml:10 api: A=1 B=1-? C=3 V=3.11 pytest`},

		"circle": {files{".circleci/config.yml": `executors: {e: {docker: [{image: "cimg/node:20.6.1"}, {image: redis}]}}
jobs: {a: {executor: e, steps: [checkout, {run: {command: jest << parameters.x >>, environment: {A: b}}}]}}`},
			"node 20.6.1\n.circleci/config.yml:1 service redis\n.circleci/config.yml:2 .: A=b jest ?"},

		"travis": {files{".travis.yml": "go: [1.21.x, tip]\nservices: redis-server\nenv: [A=1 B=2, A=3]\nscript: go test"},
			"go 1.21\n.travis.yml:2 service redis\n.travis.yml:4 .: A=1 B=2 go test"},

		"development container": {files{".devcontainer/devcontainer.json": `{
	// A comment, and a last comma.
	"image": "example.org/devcontainers/python:1-3.12-bookworm",
	"features": {"example.org/features/java:1": {"version": "21-oracle"}},
	"remoteEnv": {"A": "${containerWorkspaceFolder}/a", "B": "${localEnv:B}"},
	"postCreateCommand": {"one": ["cp", "a b", "c"]},
}`}, "java 21\npython 3.12\n.devcontainer/devcontainer.json:6 .: A=/work/a B=?localEnv:B} cp a b c"},
	} {
		t.Run(name, func(t *testing.T) {
			jobs, problems := Read(c.files.tree())
			if len(jobs) == 0 || len(problems) > 0 {
				t.Fatalf("%d jobs: %v", len(jobs), problems)
			}
			check(t, describe(jobs[0]), c.want)
		})
	}
}

func TestScriptsAreFollowed(t *testing.T) {
	tree := files{
		"Makefile":         "GO ?= go\nexport TZ = UTC\ntest: tools # comment\n\t@$(GO) test $(FLAGS) \\\n\t  $(shell ls)\ntools:\n\t$(MAKE) -C web\n",
		"web/Makefile":     "all:\n\tyarn tsc\n",
		"web/package.json": "{\"scripts\": {\n\"pretest\": \"run-s gen:*\",\n\"gen:a\": \"a\",\n\"test\": \"cross-env A=1 c8 -r lcov jest\"}}",
		"bin/check":        "#!/bin/bash\nflags=(-a)\nflags+=(-b)\nif x; then flags+=(-c); fi\nfor f in *; do no; done\nrun \"${flags[@]}\" \"$@\" ${D:-e} || no",
		"new/pyproject.toml": `[tool.tox.env_run_base]
deps = ["c>=1"]
set_env = {A = "b"}
commands = [["ruff"]]
[tool.tox.env.py]
extras = ["d"]
commands = [["pytest", "-m", "not slow", {replace = "posargs", default = ["tests"], extend = true}]]`,
		"tox.ini": "[testenv]\nsetenv =\n  A = {toxinidir}/a\ndeps =\n  -rr.txt\n  b>=1\n  py38: c\ncommands = python -m pytest {posargs:tests}\n[testenv:lint]\ncommands = ruff",
	}.tree()
	for line, want := range map[string]string{
		"make test FLAGS=-v":                          "web/Makefile:2 web: TZ=UTC tsc\nMakefile:4 .: TZ=UTC go test -v ?",
		"npm --prefix web test -- --x":                "web/package.json:3 web: a\nweb/package.json:4 web: A=1 jest --x",
		"./bin/check d":                               "bin/check:6 .: run -a -b d e",
		"cd new && tox -e py":                         "new/pyproject.toml new: A=b pip install c>=1 .[d]\nnew/pyproject.toml new: A=b pytest -m not slow tests",
		"c8 --lines 90 glob -c 'tsx --test' 'a/*.ts'": " .: tsx --test a/*.ts",
		"uv run tox -e py":                            "tox.ini .: A=./a pip install -rr.txt b>=1\ntox.ini .: A=./a pytest tests",
		"cd .. && ls":                                 " ?: ls",
	} {
		check(t, leaves(Expand(tree, ".", line)), want)
	}
}

func TestAFileThatCannotBeReadIsNamed(t *testing.T) {
	for _, name := range []string{ci, ".gitlab-ci.yml", ".devcontainer.json"} {
		if _, problems := Read(files{name: "a: ["}.tree()); len(problems) != 1 || !strings.HasPrefix(problems[0], name) {
			t.Errorf("%s: %q", name, problems)
		}
	}
}

// Each of these would take for ever, or all memory, if it were followed to its end.
func TestWorkIsBounded(t *testing.T) {
	calls := func(line string) files {
		return files{".travis.yml": "script: " + line}
	}
	matrix := "on: push\njobs:\n a:\n  steps: [{run: x}]\n  strategy:\n   matrix:\n"
	for i := range 40 {
		matrix += fmt.Sprintf("    k%d: [a, b, c]\n", i)
	}
	for name, tree := range map[string]files{
		"package.json":   {"package.json": `{"scripts": {"a": "` + strings.Repeat("npm run a; ", 50) + `"}}`},
		"Makefile":       {"Makefile": "A = " + strings.Repeat("$(A)", 50) + "\na: a\n\t$(A)\n" + strings.Repeat("\tmake a\n", 50)},
		"shell":          {"a": "A=b\nB=(b)\n" + strings.Repeat("A=$A$A\nB+=(\"${B[@]}\")\n", 100) + "sh a; sh a"},
		"matrix":         {ci: matrix},
		"workflow":       {ci: "on: push\njobs: {a: {uses: ./" + ci + "}, b: {steps: [{uses: ./a}]}}", "a/action.yml": "runs:\n steps: [{uses: ./a}]"},
		".gitlab-ci.yml": {".gitlab-ci.yml": "include: .gitlab-ci.yml\na: &a {<<: *a, extends: [a, a], script: &s [*s, *s, *s, *s, *s, *s, !reference [a, script]]}"},
	} {
		maps.Copy(tree, calls("npm run a; make a; sh a"))
		jobs, _ := Read(tree.tree())
		if n := len(leaves(jobs[len(jobs)-1].Commands)); len(jobs) > maxCells+1 || n > maxWork {
			t.Errorf("%s: %d jobs, %d commands", name, len(jobs), n)
		}
	}
}
