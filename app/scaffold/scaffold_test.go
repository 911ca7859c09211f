package scaffold

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"certus/config"
)

type files map[string]string

func attempt(t *testing.T, tree files, options Options) (*Result, error) {
	t.Helper()
	mapped := fstest.MapFS{}
	for name, text := range tree {
		mapped[name] = &fstest.MapFile{Data: []byte(text)}
	}
	repo, err := walk(mapped)
	if err != nil {
		t.Fatal(err)
	}
	return Draft(t.Context(), repo, options)
}

// drafted is a draft as the parser reads it.
type drafted struct {
	*config.Env
	*Result
	setup, build, notes string
}

func draftOf(t *testing.T, debian bool, tree files) drafted {
	t.Helper()
	return draftWith(t, tree, Options{Debian: debian})
}

func draftWith(t *testing.T, tree files, options Options) drafted {
	t.Helper()
	result, err := attempt(t, tree, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Log(string(result.Text))
	env, err := config.ParseEnv("draft", result.Text)
	if err != nil {
		t.Fatal(err)
	}
	join := func(commands []config.Command) (script string) {
		for _, c := range commands {
			script += c.Run + "\n"
		}
		return script
	}
	return drafted{env, result, join(env.Setup.Run), join(env.Build), strings.Join(result.Notes, "\n")}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func write(t *testing.T, tree files) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range tree {
		file := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, []byte(text), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q should not be in:\n%s", part, text)
		}
	}
}

func TestTheVersionAskedForChoosesTheImage(t *testing.T) {
	const python, node = "steps: [{uses: actions/setup-python@v5, with: {python-version: '${{ matrix.v }}'}}, {run: pytest}]",
		"steps: [{uses: actions/setup-node@v4, with: {node-version: '${{ matrix.v }}'}}, {run: npm test}]"
	ci := func(versions, steps string) string {
		return "on: push\njobs: {a: {strategy: {matrix: {v: [" + versions + "]}}, " + steps + "}}"
	}
	for _, c := range []struct{ file, text, release, oci, fetch string }{
		{".python-version", "3.11.4\r\n", bookworm, "python:3.11", ""},
		{"setup.cfg", "[options]\npython_requires = >=3.8, <3.12\n", bookworm, "python:3.11", ""},
		{"pyproject.toml", "[project]\nrequires-python = '~=3.12'", trixie, "python:3.13", ""},
		{"runtime.txt", "python-3.12.1", trixie, "python:3.12", "uv venv --allow-existing --seed --python 3.12 "},
		{workflow, ci("3.9, '3.10', 3.11, 3.12", python), bookworm, "python:3.12", ""},
		{workflow, ci("3.14, 3.15-dev, pypy3", python), trixie, "python:3.14", "--python 3.14 "},
		{workflow, ci("12", node), bookworm, "node:18", ""},
		{workflow, ci("24.x", node), trixie, "node:24", ""},
		{"package.json", `{"engines": {"node": "^18.1"}}`, bookworm, "node:18", ""},
		{"package.json", `{"engines": {"node": ">=22.12"}}`, trixie, "node:22", "npx --yes n 22"},
		{"package.json", `{"volta": {"node": "16.1.0"}}`, bookworm, "node:16", "npx --yes n 16"},
		{"go.mod", "module a\ngo 1.22\ntoolchain go1.26.1\n", trixie, "golang:1.26", ""},
	} {
		tree := files{c.file: c.text}
		if strings.HasPrefix(c.oci, "python") {
			tree["test_a.py"] = ""
		} else if c.file == workflow {
			tree["package.json"] = `{"scripts": {"test": "jest"}}`
		}
		d := draftOf(t, true, tree)
		equal(t, d.Image.Debian, c.release)
		equal(t, len(d.draft.fetches) > 0, c.fetch != "")
		contains(t, d.setup, c.fetch)
		equal(t, draftOf(t, false, tree).Image.OCI, c.oci)
	}
}

func TestTheReleaseIsChosenBeforeItsRuntime(t *testing.T) {
	d := draftOf(t, true, files{".python-version": "3.11", "test_a.py": "", "compose.yaml": "services: {db: {image: pgvector/pgvector}}"})
	equal(t, d.Image.Debian, trixie)
	contains(t, d.setup, "--python 3.11 ")
	d = draftOf(t, false, files{"package.json": "{}", ".nvmrc": "22", "compose.yaml": "services: {db: {image: pgvector/pgvector}}"})
	equal(t, d.Image.OCI, "node:22-trixie")
}

func TestGoMayFetchItsToolchainInEitherImage(t *testing.T) {
	tree := files{"go.mod": "module a\ngo 1.26\n"}
	equal(t, draftOf(t, false, tree).Env.Env["GOTOOLCHAIN"].Value, "auto")
	contains(t, draftOf(t, true, tree).setup, `GOTOOLCHAIN="$(go env GOVERSION)+auto"`)
}

func TestDjangoWithCompose(t *testing.T) {
	t.Setenv("DB_PASSWORD", "the user's own")
	d := draftOf(t, true, files{
		"requirements.txt":      "-r requirements/base.txt\n-r requirements.txt",
		"requirements/base.txt": "Django[argon2]==4.2.1\npsycopg2-binary",
		"site/manage.py":        `os.environ.setdefault("DJANGO_SETTINGS_MODULE", "shop.settings")`,
		"site/shop/settings.py": "SECRET_KEY = os.environ['SECRET_KEY']\nREGION = os.environ['REGION']\nE = 'django.db.backends.postgresql'\nH = os.getenv('DB_HOST')",
		"site/shop/tests.py":    "",
		"db/init.sql":           "",
		".env":                  "LEAK=real",
		".env.example":          "export MODE=\"a b\" # comment\n",
		"docker-compose.yml": `version: "3"
services:
  pg: {image: "postgis/postgis:16-3.4", volumes: ["./db:/docker-entrypoint-initdb.d"]}
  search: {image: elasticsearch}
  web:
    build: .
    env_file: .env
    environment: ["REPORTS=postgresql+psycopg://u:p@pg/x", "OWN=$DB_PASSWORD", "DB_PASSWORD"]`,
	})
	equal(t, d.StartOrder(), []string{"migrate", "web"})
	equal(t, d.Services["web"].Dir, "site")
	equal(t, d.Datastores["pg"].Seed.File, "db/init.sql")
	equal(t, d.Tests[0].Env["DJANGO_SETTINGS_MODULE"], "shop.settings")
	values := map[string]string{}
	for name, v := range d.Env.Env {
		values[name] = strings.ReplaceAll(v.Value, "datastores.pg.", "")
	}
	equal(t, values, map[string]string{
		"DB_HOST": "${host}", "MODE": "a b", "REGION": "placeholder", "SECRET_KEY": testKey,
		"REPORTS": "postgresql+psycopg://${user}:${password}@${host}:${port}/${database}",
	})
	contains(t, d.setup, `insert(0, "/work/site")`, "pip install -r requirements.txt -r requirements/base.txt pytest pytest-django\n")
	contains(t, d.notes, "search (elasticsearch)")
}

func TestDjangoWithSQLite(t *testing.T) {
	d := draftOf(t, true, files{
		"manage.py":     `os.environ.setdefault('DJANGO_SETTINGS_MODULE', 'a.settings')`,
		"a/settings.py": `D = {"ENGINE": "django.db.backends.sqlite3", "NAME": BASE_DIR / "db.sqlite3"}`,
		"b/settings.py": `STATICFILES_STORAGE = "whitenoise.storage.CompressedManifestStaticFilesStorage"`,
	})
	equal(t, d.StartOrder(), []string{"migrate", "static", "web"})
	equal(t, d.Services["web"].Optional, true)
	equal(t, d.Datastores["db"].Path, "db.sqlite3")
}

func TestDjangoApplicationThatIsAPackage(t *testing.T) {
	d := draftOf(t, true, files{
		"setup.py":              "setup(pbr=True)",
		"setup.cfg":             "[metadata]\nname = app\n[entry_points]\nconsole_scripts = a = app:main\n[extras]\nserver=\n  argon2\nother=\n  flask\n",
		"tox.ini":               "[testenv]\nextras = server\ncommands = pytest {posargs}\n",
		"app/web/__main__.py":   `os.environ.setdefault("DJANGO_SETTINGS_MODULE", "app.web.settings")`,
		"app/tests/tests_a.py":  "",
		"sample_site/manage.py": `os.environ.setdefault("DJANGO_SETTINGS_MODULE", "sample.settings")`,
	})
	equal(t, d.Services["migrate"].Run, "python3 -m app.web.__main__ migrate --noinput")
	equal(t, d.Tests[0].Env["DJANGO_SETTINGS_MODULE"], "app.web.settings")
	contains(t, d.build, "PBR_VERSION=", "--editable '.[server]'")
}

func TestProcfileOverridesTheFramework(t *testing.T) {
	tree := files{
		"requirements.txt":  "Flask\nFlask-Migrate\npsycopg2",
		"blog/__init__.py":  "def create_app(config=None):\n  os.environ.get('DATABASE_URL')",
		"migrations/env.py": "",
	}
	d := draftOf(t, true, tree)
	equal(t, d.Services["web"].Run, "python3 -m flask --app blog run --no-reload --port 8000")
	equal(t, d.Env.Env["DATABASE_URL"].Value, "${datastores.db.url}")

	tree["Procfile"] = "web: gunicorn -b :5000 'blog:create_app()' # a: b\r\nworker: rq worker\r\n"
	d = draftOf(t, true, tree)
	equal(t, d.Services["web"].Run, "gunicorn -b :5000 'blog:create_app()' # a: b")
	equal(t, d.Services["web"].Port, 5000)
	equal(t, d.StartOrder(), []string{"migrate", "web"})
	contains(t, d.notes, "worker (rq worker) is left out")
}

func TestNodeRunners(t *testing.T) {
	for script, want := range map[string]config.Suite{
		"eslint . && npm run unit":                                   {Runner: "jest", Env: map[string]string{"TZ": "UTC"}},
		"c8 node --import tsx --test-reporter spec --test test/*.ts": {Runner: "node", Run: "node --import tsx --test", Match: []string{"test/*.ts"}},
		"jest -w 2 --bail 1":                                         {Runner: "jest"},
		"vitest run --coverage -c unit.config.ts":                    {Runner: "vitest", Run: "vitest run -c unit.config.ts"},
		"node --experimental-vm-modules node_modules/jest/bin/jest.js": {
			Runner: "jest", Env: map[string]string{"NODE_OPTIONS": "--experimental-vm-modules"},
		},
		"mocha --bail -R spec --timeout 5000 -r ./setup.js test/": {Runner: "mocha", Run: "mocha -r ./setup.js test/"},
		"c8 ava --tap": {Runner: "junit", Report: "test-report.txt", Run: "node_modules/.bin/ava --tap --timeout=10m >test-report.txt"},
		"tsx --test-concurrency 1 --test './test/**/*.spec.ts'": {Runner: "node", Run: "node --import tsx --test-concurrency 1 --test", Match: []string{"test/**/*.spec.ts"}},
	} {
		d := draftOf(t, true, files{"unit.config.ts": "", "package.json": `{"scripts": {"test": "` + script + `", "unit": "cross-env TZ=UTC jest --ci"}}`})
		want.Line = d.Tests[0].Line
		equal(t, d.Tests, []config.Suite{want})
	}
}

func TestNodeInstallsWhatTheTestsNeed(t *testing.T) {
	tree := files{
		"package.json": `{"main": "dist/a.js",
			"scripts": {"test": "node --test", "build": "tsc"}, "devDependencies": {"sinon": "1", "eslint": "9", "lodash.merge": "4"}}`,
		"package-lock.json":  "{}",
		"test/fixtures/b.js": "require('sinon')",
		"eslint.config.js":   "import 'eslint'",
		"test/a.js":          "import a from '../src/a.js'",
	}
	d := draftOf(t, true, tree)
	equal(t, d.setup, "npm pkg delete devDependencies.eslint\nnpm ci --ignore-scripts --no-audit --no-fund\n")
	equal(t, d.build, "")

	tree["test/a.js"] = "require('eslint/use-at-your-own-risk')"
	equal(t, draftOf(t, true, tree).setup, "npm ci --ignore-scripts --no-audit --no-fund\n")

	// A later test may load sinon, and Jest may do so without naming it.
	delete(tree, "test/fixtures/b.js")
	dropsSinon := func(options Options) bool {
		result, err := attempt(t, tree, options)
		if err != nil {
			t.Fatal(err)
		}
		return strings.Contains(string(result.Text), "devDependencies.sinon")
	}
	equal(t, dropsSinon(Options{}), false)
	equal(t, dropsSinon(Options{OneCommit: true}), true)
	tree["package.json"] = strings.Replace(tree["package.json"], "node --test", "jest", 1)
	equal(t, dropsSinon(Options{OneCommit: true}), false)

	tree["test/a.js"] = "const a = require('..')"
	d = draftOf(t, true, tree)
	equal(t, d.build, "npm run build\n")
}

func TestATestScriptWhoseConfigurationIsGoneIsPassedOver(t *testing.T) {
	d := draftOf(t, true, files{
		"package.json": `{"scripts": {"test": "jest --config gone.js js/", "test-unit": "jest --config js/unit.js js/unit/"}}`,
		"js/unit.js":   "", "js/unit/a.test.js": "", "js/browser/b.test.js": "",
	})
	equal(t, d.Tests[0].Run, "jest --config js/unit.js js/unit/")
	equal(t, d.Tests[0].Match[0], "js/unit/**/*.{test,spec}.*")
}

func TestMonorepo(t *testing.T) {
	d := draftOf(t, false, files{
		"api/go.mod":                       "module example.org/api\ngo 1.22\nrequire example.org/dep v1.0.0",
		"api/a_test.go":                    "package a\nimport (\n\"fmt\"\n\"example.org/dep/sub\"\n\"example.org/api/b\"\n)",
		"api/testdata/go.mod":              "not a module",
		"it's [web]/package.json":          `{"devDependencies": {"vitest": "3"}, "scripts": {"test": "vitest"}}`,
		"it's [web]/pnpm-lock.yaml":        "lockfileVersion: '9.0'",
		"node_modules/x/package.json":      "not JSON",
		"tools/formatting/package.json":    "{}",
		"examples/greeting/pyproject.toml": "not TOML",
	})
	equal(t, d.Image.OCI, "golang:1.24")
	equal(t, []string{d.Tests[0].Dir, d.Tests[1].Dir}, []string{"api", "it's [web]"})
	contains(t, d.setup, "go build example.org/dep/sub ||", `cd './it'\''s [web]' && pnpm install`)
	contains(t, strings.Join(d.Setup.Inputs, " "), `it's \[web\]/pnpm-lock.yaml`)
}

func TestBadManifestsAreNamedWithTheirLine(t *testing.T) {
	for name, text := range map[string]string{"package.json": "{\n,}", "pyproject.toml": "\n[project", "go.mod": "\nrequire a"} {
		if _, err := attempt(t, files{name: text}, Options{}); err == nil || !strings.HasPrefix(err.Error(), name+":2:") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestRepositoryTextStaysText(t *testing.T) {
	d := draftOf(t, true, files{
		"Procfile":     "web: x\u2028build: evil \x1b[2J\nother: y\rbuild: evil",
		".env.example": "A=${secrets.KEY}\nB='*x: #'",
		"compose.yaml": "services: [",
	})
	equal(t, d.build, "")
	equal(t, d.Services["web"].Run, "x\u2028build: evil \x1b[2J")
	equal(t, []string{d.Env.Env["A"].Value, d.Env.Env["B"].Value}, []string{"$${secrets.KEY}", "*x: #"})
	contains(t, d.notes, "compose.yaml could not be read", "project was found")
}

func TestIgnoredFilesAreNotPartOfTheRepository(t *testing.T) {
	dir := write(t, files{".gitignore": "package-lock.json", "package.json": "{}", "package-lock.json": "{}"})
	if out, err := exec.Command("git", "init", "-q", dir).CombinedOutput(); err != nil {
		t.Fatal(err, string(out))
	}
	repo, err := Open(t.Context(), dir, os.DirFS(dir))
	if err != nil || !slices.Equal(repo.files, []string{".gitignore", "package.json"}) {
		t.Errorf("got %v, %v", repo, err)
	}
}
