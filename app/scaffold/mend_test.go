package scaffold

import (
	"strings"
	"testing"
)

func TestMends(t *testing.T) {
	python := with(library, files{".gitignore": "/data/\n", "local.example.ini": "", "alembic.ini": "", "dev/requirements-more.txt": "PyYAML", "README.md": "", ".env.example": "REGION=north"})
	node := files{"package.json": `{"scripts": {"test": "jest", "build": "tsc", "db:migrate": "knex"}}`, "package-lock.json": "{}"}
	golang := files{
		"go.mod": "module a", "a_test.go": "package a", "compose.yaml": "services: {db: {image: postgres}}", "web/package.json": `{"scripts": {"build": "vite build"}}`,
		"migrations/1.up.sql": "", "migrations/1.down.sql": "", "migrations/2.up.sql": "",
		".gitlab-ci.yml": "a: {script: [docker compose up -d, apt install gone, mkdir made, go test]}",
	}
	maven := files{"pom.xml": "<project/>", "mvnw": "", ".mvn/wrapper/maven-wrapper.properties": "", "src/test/java/ATest.java": ""}
	for _, c := range []struct {
		tree    files
		trouble Trouble
		// gains and loses are parts of the draft.
		gains, loses string
	}{
		{python, Trouble{InSetup, "", "a.c:1:10: fatal error: ffi.h: No such file or directory"}, "No such file or directory - libffi-dev", ""},
		{python, Trouble{InSetup, "", "OSError: [Errno 2] No such file or directory: '/work/README.md'"}, "- README.md run:", ""},
		{python, Trouble{InSetup, "", "No module named 'distutils'"}, "debian: bookworm", ""},
		{python, Trouble{InSetup, "", "  ERROR: Failed building wheel for greenlet"}, "debian: bookworm", ""},
		{with(python, files{".gitlab-ci.yml": "a: {image: 'python:3.13', script: [pytest]}"}), Trouble{InSetup, "", "ERROR: Failed building wheel for psycopg2"}, "", ""},
		{python, Trouble{InSuite, "", "KeyError: 'REGION_NAME'"}, "REGION_NAME: placeholder", "\nenv:"},
		{python, Trouble{InBuild, "", "KeyError: 'API_URL'"}, "'API_URL' API_URL: http://localhost:8000", ""},
		{python, Trouble{InSuite, "", "no such table: a"}, "migrate: run: python3 -m alembic upgrade head", ""},
		{python, Trouble{InSuite, "", "unable to open database file"}, "- mkdir -p ./data", ""},
		{python, Trouble{InSuite, "", "No such file or directory: '/work/logs/a.log'"}, "- mkdir -p ./logs", ""},
		{python, Trouble{InSuite, "", "No such file or directory: 'local.ini'"}, "- cp ./local.example.ini ./local.ini", ""},
		{python, Trouble{InSuite, "", "No module named 'flask'"}, "--extra docs", ""},
		{python, Trouble{InSuite, "", "No module named 'yaml'"}, "-r dev/requirements-more.txt", ""},
		{python, Trouble{InSuite, "", "No module named 'my_lib._version'"}, "--no-deps --editable .", "END"},
		{python, Trouble{InSuite, "", "E fixture 'mocker' not found"}, "--group tests pytest-mock", ""},
		{python, Trouble{InSuite, "", "Error 111 connecting to localhost:6379."}, "kind: redis", ""},
		{with(python, files{".python-version": "3.12"}), Trouble{InSetup, fetchPython("3.12"), ""}, "uses Python 3.12, and Debian trixie has 3.13", "--seed"},
		{node, Trouble{InSuite, "", "Cannot find module './dist/a'"}, "- npm run build", ""},
		{with(node, files{".env.example": ""}), Trouble{InSuite, "", "node: .env: not found"}, "- cp ./.env.example ./.env", ""},
		{files{"package.json": `{"scripts": {"test": "jest"}, "dependencies": {"ioredis": "5", "pg": "8"}}`, "a.test.js": "redis.get()"}, Trouble{InSuite, "", "exit code 1"}, "kind: redis", "postgres"},
		{node, Trouble{InSuite, "", "no such table: a"}, "run: npm run db:migrate", ""},
		{node, Trouble{InSetup, "", "npm error code ERESOLVE"}, "npm ci --legacy-peer-deps", ""},
		{node, Trouble{InSuite, "", "Error: Could not locate the bindings file. Tried:"}, "npm rebuild", ""},
		{node, Trouble{InSuite, "", "JavaScript heap out of memory"}, "memory: 4GiB", ""},
		{golang, Trouble{InImage, "", "E: Unable to locate package gone"}, "no package gone", "- gone"},
		{golang, Trouble{InBuild, "mkdir -p made", "?"}, "left out of the build", "- mkdir"},
		{golang, Trouble{InSuite, "", "a.go:3:12: pattern web/dist: no matching files found"}, "- cd ./web && npm run build", ""},
		{golang, Trouble{InSuite, "", `pq: database "shop" does not exist`}, `create database "shop"`, ""},
		{golang, Trouble{InSuite, "", `pq: relation "a" does not exist`}, "ls -v ./migrations/*.sql", ""},
		{with(node, files{".env.example": "COOKIE_SECRET=\nOTHER_KEY="}), Trouble{InSuite, "", "Error: env must have property 'COOKIE_SECRET' and NO_SUCH"}, "COOKIE_SECRET: only-for-tests", "OTHER_KEY"},
		{with(golang, files{"a_test.go": "package a // testing.Short()"}), Trouble{InSuite, "", `exec: "docker": executable file not found in $PATH`}, "run: go test -short", ""},
		{with(golang, files{"web/package.json": `{"scripts": {"test": "jest"}}`}), Trouble{InSetup, "cd ./web && npm install --no-package-lock --ignore-scripts --no-audit --no-fund", "?"}, "its projects are left out", "jest"},
		{maven, Trouble{InSuite, "", "Cannot access central in offline mode and the artifact a:b:jar:1 has not been downloaded"}, "-ntp test-compile", ""},
		{maven, Trouble{InSetup, "", "curl: Failed to fetch https://example.org/apache-maven-3.9.9-bin.zip"}, "mvn -B", "./mvnw"},
		// No library is guessed from a module's name, and nothing is made outside the checkout.
		{python, Trouble{InSuite, "", "No module named 'stranger'"}, "", ""},
		{python, Trouble{InSuite, "", "No such file or directory: '/etc/shop/a.ini'\nNo such file or directory: '../a/b'\nNo such file or directory: 'a/$(b)/c'"}, "", ""},
		{python, Trouble{InSetup, "pip install uv", "?"}, "", ""},
	} {
		t.Run(c.trouble.Log, func(t *testing.T) {
			first := draftOf(t, true, c.tree)
			mends := first.Mends([]Trouble{c.trouble, c.trouble})
			equal(t, len(mends), min(1, len(c.gains)))
			if c.gains == "" {
				return
			}
			mended := draftWith(t, c.tree, Options{Debian: true, Mends: mends})
			flat := func(d drafted) string {
				return strings.Join(strings.Fields(strings.ReplaceAll(string(d.Text), "#", "")), " ")
			}
			lacks(t, flat(first), c.gains)
			contains(t, flat(mended), c.gains)
			if c.loses != "" {
				lacks(t, string(mended.Text), c.loses)
			}
			for _, again := range mended.Mends([]Trouble{c.trouble}) {
				if again.Edit == mends[0].Edit {
					t.Errorf("%q is offered twice", again.Edit)
				}
			}
		})
	}
}

func TestAnOldRuntimeIsTriedOnlyAfterASupportedOne(t *testing.T) {
	tree := files{"package.json": `{"scripts": {"test": "mocha"}, "devDependencies": {"eslint": "4"}}`, ".travis.yml": "language: node_js\nnode_js: [8, 10]\nscript: npm test"}
	first := draftOf(t, false, tree)
	mended := draftWith(t, tree, Options{Mends: first.Mends([]Trouble{{InSuite, "", "TypeError"}})})
	equal(t, []string{first.Image.OCI, mended.Image.OCI}, []string{"node:18", "node:14"})
	contains(t, first.setup, "npm pkg")
	lacks(t, mended.setup, "npm pkg")
}
