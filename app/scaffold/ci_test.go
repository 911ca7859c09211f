package scaffold

import (
	"strings"
	"testing"

	"certus/config"
)

const (
	workflow    = ".github/workflows/ci.yml"
	webWorkflow = `on: pull_request
defaults: {run: {working-directory: api}}
jobs:
  test:
    strategy: {matrix: {db: [postgres, mysql]}}
    services:
      pg: {image: "postgres:16", env: {POSTGRES_USER: shop, POSTGRES_DB: shop_test}}
      my: {image: mariadb}
    env:
      DATABASE_URL: ${{ matrix.db }}://shop@localhost:5433/shop_test?sslmode=disable
      REGION: north
      TOKEN: ${{ secrets.TOKEN }}
      PIP_NO_INPUT: 1
    steps:
      - run: sudo apt-get install -y libzbar0 postgresql-16
      - run: |
          pip install -r ci.txt flake8 freezegun
          flake8
          cp settings.example settings.ini
          python manage.py makemigrations --check
          python manage.py migrate
      - run: npm ci && npm run build
        working-directory: web
      - run: coverage run -m pytest -x -m 'not slow' --cov=shop tests/unit
        env: {TZ: UTC}
`
)

var webApplication = files{
	workflow: webWorkflow, "api/requirements.txt": "stale", "api/ci.txt": "pytest", "api/shop.py": "",
	"api/tests/unit/test_a.py": "", "api/tests/browser/test_b.py": "", "web/package.json": `{"scripts": {"build": "vite build"}}`,
}

func TestTheDraftFollowsCIAndSaysWhere(t *testing.T) {
	d := draftOf(t, true, webApplication)
	contains(t, d.setup, "pip install -r api/ci.txt freezegun\n", "cd ./web && npm install")
	equal(t, d.build, "cd ./api && cp settings.example settings.ini\ncd ./web && npm run build\n")
	equal(t, d.Services["migrate"].Run, "cd ./api && python3 manage.py migrate")
	equal(t, len(d.Datastores), 1)
	contains(t, d.Datastores["pg"].Seed.Run, `create role "shop"`, `create database "shop_test"`)
	equal(t, d.Env.Env["DATABASE_URL"].Value, "${datastores.pg.url}?sslmode=disable")
	equal(t, d.Tests[0].Run, "python3 -m pytest -m 'not slow' -o testpaths=tests/unit")
	equal(t, d.Tests[0].Env, map[string]string{"TZ": "UTC"})
	lacks(t, string(d.Text), "TOKEN", "PIP_NO", "flake8", "postgresql-16", "requirements.txt")

	text := strings.Join(strings.Fields(string(d.Text)), " ")
	for line, next := range map[string]string{
		"7": "pg:", "11": "REGION: north", "15": "- libzbar0", "17": "- pip install", "19": "- cd ./api && cp", "21": "migrate:", "24": "- runner: pytest", "25": "TZ: UTC",
	} {
		contains(t, text, "# From "+workflow+":"+line+". "+next)
	}
}

func TestInstallersGetTheExtrasAndGroupsOfCI(t *testing.T) {
	for command, want := range map[string]string{
		"uv run --extra docs pytest":                       "--compile-bytecode --extra docs\n",
		"uv sync --all-extras --only-group base && pytest": "--no-default-groups --extra docs --extra images --group base\n",
		"pip install -e '.[images,gone]' && pytest":        "--compile-bytecode --extra images\n",
	} {
		contains(t, draftOf(t, true, with(library, files{"uv.lock": "", ".gitlab-ci.yml": "test:\n  script: " + command})).setup, want)
	}
}

func TestACellThatUsesSQLiteGetsNoServer(t *testing.T) {
	d := draftOf(t, true, files{"test_a.py": "", ".gitlab-ci.yml": "a: {services: [postgres, redis], script: ['URL=sqlite:// pytest']}"})
	equal(t, len(d.Datastores), 1)
	equal(t, d.Datastores["redis"].Kind, config.Redis)
}

func TestGoKeepsOnlyTheFlagsThatChooseTests(t *testing.T) {
	d := draftOf(t, true, files{"go.mod": "module a", "a_test.go": "package a", "Makefile": "TAGS = json\ntest:\n\tgo test -race -p 1 -tags=$(TAGS) -run X ./..."})
	equal(t, d.Tests[0].Run, "go test -p 1 -tags=json")
}

func TestATypeCheckIsNoBuildStep(t *testing.T) {
	d := draftOf(t, true, files{"package.json": `{"scripts": {"pretest": "npm run compile", "compile": "tsc", "test": "npm run test:tsc && jest", "test:tsc": "tsc"}}`})
	equal(t, d.build, "npm run compile\n")
}

func TestTheTextOfCIStaysText(t *testing.T) {
	d := draftOf(t, true, files{"test_a.py": "", ".github/workflows/a\nbuild: evil #.yml": `on: push
jobs:
  a:
    services: {"x: {}\ny": {image: postgres, env: {POSTGRES_DB: "a'; drop"}}}
    env: {A: "${secrets.KEY}\nbuild: evil", "B: c": d, "null": e}
    steps: [{run: "apt-get install 'a: b'; mkdir '$(evil)'; pytest -k '; evil'"}]`})
	equal(t, d.build, "mkdir -p '$(evil)'\n")
	equal(t, d.Tests[0].Run, "python3 -m pytest -k '; evil'")
	equal(t, d.Env.Env["A"].Value, "$${secrets.KEY}\nbuild: evil")
	equal(t, len(d.Env.Env), 2)
	equal(t, d.Datastores["x-y"].Seed.Run, "")
}

func TestACommandThatRunsACornerOfTheTestsIsPassedOver(t *testing.T) {
	tree := files{"package.json": `{"scripts": {"test": "jest"}}`, "test/setup.js": "", "test/browser/a.js": ""}
	for _, name := range strings.Fields("a b c") {
		tree["test/unit/"+name+".js"], tree["test/api/"+name+".js"] = "", ""
	}
	for script, want := range map[string]string{
		"[mocha 'test/browser/*.js', mocha -r test/setup.js test/unit]": "mocha -r test/setup.js test/unit",
		"[mocha --recursive test/unit, mocha --recursive test/api]":     "mocha --recursive test/unit test/api",
		"[mocha test/unit, mocha -r test/setup.js test/api]":            "mocha test/unit",
		"[jest --testPathPatterns=generated]":                           "",
	} {
		equal(t, draftOf(t, true, with(tree, files{".gitlab-ci.yml": "test: {script: " + script + "}"})).Tests[0].Run, want)
	}
}

func TestAServerThatNeitherCINorAServiceUsesIsLeftOut(t *testing.T) {
	tree := files{"go.mod": "module a", "a_test.go": "package a", "compose.yaml": "services: {db: {image: postgres}}"}
	for ci, want := range map[string]int{"": 1, "a: {script: [docker compose up -d, go test]}": 1, "a: {script: [go test]}": 0} {
		equal(t, len(draftOf(t, true, with(tree, files{".gitlab-ci.yml": ci})).Datastores), want)
	}
}

func TestTheDatabaseIsCreatedAndSeededAsInCI(t *testing.T) {
	d := draftOf(t, true, files{
		"package.json":   `{"scripts": {"test": "jest", "db:create": "node a", "db:migrate": "node b", "db:seed": "node c"}}`,
		".env.example":   "GREETING=good day # shown first\nMODE=live\nPOSTGRES_URL=localhost:5432",
		".env.test":      "MODE=fake",
		".gitlab-ci.yml": "a: {services: [postgres], script: [npm run db:create, npm run db:migrate, npm run db:seed, npm test]}",
	})
	equal(t, d.Services["migrate"].Run, "(npm run db:create || true) && (npm run db:migrate) && (npm run db:seed)")
	for name, want := range map[string]string{"GREETING": "good day", "MODE": "fake", "POSTGRES_URL": "${datastores.postgres.host}:${datastores.postgres.port}"} {
		equal(t, d.Env.Env[name].Value, want)
	}
}

func TestGoCompilesItsDependenciesWithTheTagsOfItsTests(t *testing.T) {
	d := draftOf(t, true, files{
		"go.mod": "module a\nrequire example.org/b v1.0.0", "a_test.go": `package a; import "example.org/b"`,
		".gitlab-ci.yml": "a: {script: [go test -race -tags 'x y' ./...]}",
	})
	contains(t, d.setup, "go build -tags 'x y' example.org/b")
}

func TestThePlainestWorkflowAndItsServerAreFollowed(t *testing.T) {
	job := func(rest string) string { return "on: push\njobs:\n  test:\n    steps: [{run: make check}]\n" + rest }
	d := draftOf(t, true, files{
		".github/workflows/tests-cluster.yml": job("    env: {CLUSTER: three}"),
		".github/workflows/tests.yml":         job("    services: {pg: {image: postgres}}"),
		"compose.yaml":                        "services: {db: {image: mysql}, queue: {image: redis}}",
		".env.example":                        "DB_PORT=3306\nJOBS_HOST=queue\nJOBS_PORT=1\nSEED=0",
		"makefile":                            "check:\n\tSEED=1 DB_PORT=2 ./migrate\n\tgo test -tags a",
		"go.mod":                              "module a", "a_test.go": "package a", "Procfile": "web: a",
		"scripts/requirements.txt": "numpy", "scripts/plot.py": "",
	})
	equal(t, d.Tests[0].Run, "go test -tags a")
	equal(t, d.Services["migrate"].Run, "SEED=1 ./migrate")
	contains(t, string(d.Text), "DB_PORT: ${datastores.pg.port}", "JOBS_HOST: ${datastores.queue.host}", "JOBS_PORT: ${datastores.queue.port}")
	lacks(t, string(d.Text), "CLUSTER", "mysql", "python")
}

func TestADjangoProjectKeepsItsOwnRunnerAndDefaults(t *testing.T) {
	d := draftOf(t, true, files{
		"requirements.txt": "django", "manage.py": "execute_from_command_line()", "shop/tests.py": "",
		"shop/settings.py":         "env = Env(\n    RETRIES=(int, 3))\nRETRIES = env('RETRIES')\nPORT = env('MAIL_PORT')\nTEST_RUNNER = 'shop.Runner'",
		"shop/settings/hosting.py": "BUCKET = os.environ['BUCKET']",
	})
	equal(t, d.Tests[0].Run, "python3 -m pytest -p django_runner")
	equal(t, d.Tests[0].Env["DJANGO_SETTINGS_MODULE"], "shop.settings")
	contains(t, string(d.Text), "MAIL_PORT: 8000", "django_runner.py")
	lacks(t, string(d.Text), "RETRIES", "BUCKET")
}

func TestVendoredModulesAreNotFetched(t *testing.T) {
	tree := files{"go.mod": "module a", "a_test.go": "package a"}
	contains(t, draftOf(t, false, tree).setup, "go mod download")
	lacks(t, draftOf(t, false, with(tree, files{"vendor/modules.txt": ""})).setup, "go mod download")
}
