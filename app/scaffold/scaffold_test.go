package scaffold

import (
	"context"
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

func indexOf(_ context.Context, release string) (*Index, error) {
	django := map[string]string{bookworm: "3:3.2.25-0+deb12u3", trixie: "3:4.2.28-0+deb13u2"}[release]
	text := "Package: python3-django\nSource: python-django\nVersion: " + django + `

Package: python3-pil.imagetk
Source: pillow (11.1.0-5)
Version: 11.1.0-5

Package: python3-pil
Source: pillow (11.1.0-5)
Version: 11.1.0-5

Package: python3-bleach
Version: 6.2.0-1
Recommends: python3-tomli (>= 1), python3-withdrawn, fonts-dejavu

Package: python3-flaskext.wtf
Provides: python3-flask-wtf (= 1.2.2)
Version: 1.2.2-1

`
	for name := range strings.FieldsSeq("pytest pytest-django psycopg2 flask flask-migrate freezegun hypothesis colorama tomli argon2 pip setuptools wheel zope.interface") {
		text += "Package: python3-" + name + "\nVersion: 2.0-1\n\n"
	}
	return ParseIndex(text), nil
}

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
	setup, build, notes string
}

func draftOf(t *testing.T, debian bool, tree files) drafted {
	t.Helper()
	result, err := attempt(t, tree, Options{Debian: debian, Index: indexOf})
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
	return drafted{env, join(env.Setup.Run), join(env.Build), strings.Join(result.Notes, "\n")}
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

var library = files{
	"pyproject.toml": `[project]
name = "my-lib"
version = "1.2.dev0"
requires-python = ">=3.10"
dependencies = ["colorama; platform_system == 'Windows'", "tomli; python_version < '3.11'", "zope.interface"]
scripts = {greet = "my_lib.cli:main"}
optional-dependencies = {images = ["Pillow>=9"], docs = ["flask"]}
[dependency-groups]
base = ["pytest", "ruff", {include-group = "tests"}]
tests = [{include-group = "base"}, "my_lib[images]", "not-in-debian"]
[build-system]
requires = ["flit_core"]`,
	"src/my_lib/__init__.py": "",
	"src/my_lib/cli.py":      "import importlib.metadata as m\ndef main(): print(m.version('my-lib'), *m.entry_points(name='greet').names)",
	"tests/test_a.py":        "import os, subprocess\nimport freezegun\nimport my_lib\nsubprocess.run(['git', 'init'])",
	"examples/x/setup.py":    "setup(install_requires=['flask'])",
}

func TestPythonLibraryFromDebian(t *testing.T) {
	d := draftOf(t, true, library)
	equal(t, d.Image.Packages, strings.Fields("git python-is-python3 python3 python3-freezegun python3-pil python3-pytest python3-zope.interface"))
	contains(t, d.notes, "does not package not-in-debian")

	dir := write(t, library)
	setup := strings.ReplaceAll(d.setup, workspace, dir)
	// A twin runs setup again, over the world's, when the version changes.
	cmd := exec.Command("sh", "-ec", setup+"sed -i s/1.2.dev0/1.3/ pyproject.toml\n"+setup+"ls -d ~/.local/lib/*/*/*-info | wc -l; cd / && greet")
	home := t.TempDir()
	cmd.Dir, cmd.Env = dir, []string{"HOME=" + home, "PATH=" + home + "/.local/bin:/usr/bin:/bin"}
	if out, err := cmd.CombinedOutput(); err != nil || string(out) != "1\n1.3 greet\n" {
		t.Errorf("after setup, the project's command gave %v: %s", err, out)
	}
}

func TestPythonLibraryFromPip(t *testing.T) {
	d := draftOf(t, false, library)
	equal(t, d.Image.OCI, "python:3.13")
	contains(t, d.setup, " zope.interface ", "'Pillow>=9'")
	contains(t, d.build, "pip install --user --editable .")
}

func TestTheVersionAskedForChoosesTheImage(t *testing.T) {
	for _, c := range []struct{ file, text, release, oci, note string }{
		{".python-version", "3.11.4\r\n", bookworm, "python:3.11", ""},
		{"setup.cfg", "[options]\npython_requires = >=3.8, <3.12\n", bookworm, "python:3.11", ""},
		{"pyproject.toml", "[project]\nrequires-python = '~=3.12'", trixie, "python:3.13", ""},
		{"runtime.txt", "python-3.9.1", trixie, "python:3.9", "asks for Python 3.9.1"},
		{"requirements.txt", "Django>=3.2,<4 \\\n  --hash=sha256:00\n", bookworm, "python:3.13", ""},
		{"package.json", `{"engines": {"node": "^18.1"}}`, bookworm, "node:18", ""},
		{"package.json", `{"engines": {"node": ">=22.12"}}`, trixie, "node:22", "asks for Node >=22.12, and Debian trixie has 20"},
		{"package.json", `{"volta": {"node": "16.1.0"}}`, bookworm, "node:16", "asks for Node 16"},
		{"go.mod", "module a\ngo 1.26.1\n", trixie, "golang:1.26", ""},
	} {
		tree := files{c.file: c.text}
		if strings.HasPrefix(c.oci, "python") {
			tree["test_a.py"] = ""
		}
		d := draftOf(t, true, tree)
		equal(t, d.Image.Debian, c.release)
		contains(t, d.notes, c.note)
		equal(t, draftOf(t, false, tree).Image.OCI, c.oci)
	}
}

func TestGeneratedVersionNeedsTheBackend(t *testing.T) {
	d := draftOf(t, true, files{
		"setup.py": "setup(name='a', use_scm_version={'write_to': 'a/_v.py'}, setup_requires=['setuptools_scm'],\n install_requires=['Flask-WTF[x]>=1', \"hypothesis\"])",
		"a/b.py":   "",
	})
	contains(t, d.build, "SETUPTOOLS_SCM_PRETEND_VERSION=", "--no-build-isolation --editable .")
	contains(t, strings.Join(d.Image.Packages, " "), "python3-flaskext.wtf", "python3-hypothesis", "python3-setuptools")
}

func TestAnExtraBringsWhatDebianRecommends(t *testing.T) {
	for requirement, want := range map[string]string{"bleach": "python3-bleach", "bleach[css]": "python3-bleach python3-tomli"} {
		d := draftOf(t, true, files{"requirements.txt": requirement, "a.py": ""})
		equal(t, d.Image.Packages, strings.Fields("python-is-python3 python3 "+want))
	}
}

func TestTheNearerMajorVersionOutweighsAMissingLibrary(t *testing.T) {
	index := func(ctx context.Context, release string) (*Index, error) {
		index, err := indexOf(ctx, release)
		if release == trixie {
			delete(index.versions, "python3-colorama")
		}
		return index, err
	}
	result, err := attempt(t, files{"requirements.txt": "django>=5.2\ncolorama", "a.py": ""}, Options{Debian: true, Index: index})
	if err != nil {
		t.Fatal(err)
	}
	contains(t, string(result.Text), "debian: trixie")
}

func TestNamesAreGuessedAloudWithoutAnIndex(t *testing.T) {
	result, err := attempt(t, library, Options{Debian: true, Index: func(context.Context, string) (*Index, error) {
		return nil, errors.New("no apt")
	}})
	if err != nil {
		t.Fatal(err)
	}
	contains(t, string(result.Text), "- python3-pytest\n", "could not be read (no apt)")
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
	contains(t, d.setup, "echo /work/site ")
	contains(t, d.notes, "search (elasticsearch)")
	contains(t, strings.Join(d.Image.Packages, " "), "python3-argon2", "python3-psycopg2", "python3-pytest-django")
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
		"tox.ini":               "[testenv]\nextras = server\n",
		"app/web/__main__.py":   `os.environ.setdefault("DJANGO_SETTINGS_MODULE", "app.web.settings")`,
		"app/tests/tests_a.py":  "",
		"sample_site/manage.py": `os.environ.setdefault("DJANGO_SETTINGS_MODULE", "sample.settings")`,
	})
	equal(t, d.Services["migrate"].Run, "python3 -m app.web.__main__ migrate --noinput")
	equal(t, d.Tests[0].Env["DJANGO_SETTINGS_MODULE"], "app.web.settings")
	contains(t, d.build, "PBR_VERSION=")
	if packages := d.Image.Packages; !slices.Contains(packages, "python3-argon2") || slices.Contains(packages, "python3-flask") {
		t.Errorf("only the extra that tox names belongs in %v", packages)
	}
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
		"c8 node --import tsx --test-reporter spec --test test/*.ts": {Runner: "node", Run: "node --import tsx --test"},
		"jest -w 2 --bail 1":                                         {Runner: "jest"},
		"vitest run --coverage -c unit.config.ts":                    {Runner: "vitest", Run: "vitest run -c unit.config.ts"},
		"node --experimental-vm-modules node_modules/jest/bin/jest.js": {
			Runner: "jest", Env: map[string]string{"NODE_OPTIONS": "--experimental-vm-modules"},
		},
		"mocha --bail -R spec test/": {
			Runner: "junit", Report: "mocha-report.xml", Run: "node_modules/.bin/mocha --reporter xunit --reporter-option output=mocha-report.xml test/",
		},
	} {
		d := draftOf(t, true, files{"package.json": `{"scripts": {"test": "` + script + `", "unit": "cross-env TZ=UTC jest --ci"}}`})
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
	contains(t, d.notes, "compose.yaml could not be read", "No Python, Node or Go project")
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
