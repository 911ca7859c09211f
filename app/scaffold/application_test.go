package scaffold

import (
	"fmt"
	"testing"

	"certus/config"
)

func TestEveryProjectIsDraftedOrNamed(t *testing.T) {
	modules := func(n int) files {
		tree := files{"a/b/c/deep/go.mod": "module deep\n"}
		for i := range n {
			dir := fmt.Sprintf("m%02d", i)
			tree[dir+"/go.mod"], tree[dir+"/m_test.go"] = "module "+dir+"\n", "package m\n"
		}
		return tree
	}
	twenty := draftOf(t, true, modules(20))
	equal(t, len(twenty.Tests), 20)
	contains(t, twenty.notes, "leaves out the 1 in: a/b/c/deep.")

	tree := modules(config.MaxSuites + 1)
	tree["test_it.py"] = "def test_it(): pass\n"
	contains(t, draftOf(t, true, tree).notes, "leaves out the 3 in: a/b/c/deep, m63, m64.")
}

const expressApplication = `{"scripts": {"start": "node app.js", "test": "jest"}, "dependencies": {"express": "5"}}`

func TestTheDevelopmentModeIsNotGivenToTests(t *testing.T) {
	d := draftOf(t, false, files{"package.json": expressApplication, ".env.example": "NODE_ENV=development\nTITLE=Shop\n"})
	equal(t, d.Env.Env["NODE_ENV"].Value, "")
	equal(t, d.Env.Env["TITLE"].Value, "Shop")
	equal(t, d.Services["web"].Env["NODE_ENV"], "development")
}

func TestAServersSettingsAreGivenToTestsOnlyIfTheyAskForThem(t *testing.T) {
	tree := files{"package.json": expressApplication, "compose.yaml": "services: {web: {build: ., environment: [NO_SSL=yes]}}"}
	d := draftOf(t, false, tree)
	equal(t, d.Env.Env["NO_SSL"].Value+d.Tests[0].Env["NO_SSL"], "")
	equal(t, d.Services["web"].Env["NO_SSL"], "yes")
	mended := draftWith(t, tree, Options{Mends: d.Mends([]Trouble{{Stage: InSuite, Log: "NO_SSL is not set"}})})
	equal(t, mended.Tests[0].Env["NO_SSL"], "yes")
}

func TestComposeFilesAreFoundByPurposeInAnyFolder(t *testing.T) {
	const postgres, redis = "services: {db: {image: postgres}}", "services: {cache: {image: redis}, tests: {build: ., command: jest, ports: ['9:9'], environment: [TITLE=Test]}}"
	for _, name := range []string{"docker-compose.test.yml", "deploy/local/compose.yaml", ".devcontainer/docker-compose.yml"} {
		equal(t, draftOf(t, false, files{"package.json": expressApplication, name: postgres}).Datastores["db"].Kind, config.Postgres)
	}
	for _, name := range []string{"docker-compose.prod.yml", "examples/blog/compose.yaml"} {
		equal(t, len(draftOf(t, false, files{"package.json": expressApplication, name: postgres}).Datastores), 0)
	}
	both := draftOf(t, false, files{"compose.yaml": postgres, "docker-compose.test.yml": redis})
	equal(t, len(both.Datastores), 2)
	equal(t, len(both.Services), 0)
	equal(t, both.Env.Env["TITLE"].Value, "Test")
}

func TestComposeFilesAreReadWithTheExampleVariables(t *testing.T) {
	d := draftOf(t, false, files{"package.json": expressApplication, ".env.example": "ACCOUNT=shop\nSECRET=example\n", "compose.yaml": `services:
  db: {image: postgres, environment: ["POSTGRES_USER=${ACCOUNT}", "POSTGRES_PASSWORD=${PASSWORD:?not set}"]}
  web: {build: ., environment: ["SECRET=${SECRET}", "ADMIN=${ADMIN?}"]}
`})
	contains(t, d.Datastores["db"].Seed.Run, `create role "shop"`)
	equal(t, d.Env.Env["SECRET"].Value, "example")
	equal(t, d.Env.Env["ADMIN"].Value, "")
}

func TestAWorkspacesRootDoesNotRunItsMembersTestsAgain(t *testing.T) {
	d := draftOf(t, false, files{
		"pyproject.toml":         "[tool.uv.workspace]\nmembers = ['backend']\n",
		"backend/pyproject.toml": "[project]\nname = 'shop'\n[build-system]\nrequires = ['hatchling']\n",
		"backend/shop.py":        "", "backend/tests/test_shop.py": "",
	})
	equal(t, len(d.Tests), 1)
	equal(t, d.Tests[0].Dir, "backend")
}

func TestDjangosDatabaseIsNotTheQueuesFile(t *testing.T) {
	d := draftOf(t, false, files{
		"manage.py":        `os.environ.setdefault("DJANGO_SETTINGS_MODULE", "shop.settings")`,
		"shop/settings.py": `HUEY = {"filename": "tasks.sqlite3"}` + "\n" + `DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "shop.sqlite3"}}`,
	})
	equal(t, d.Datastores["db"].Path, "shop.sqlite3")
}

func TestTheTestsComposeFileMayOnlyAddToTheUsualOne(t *testing.T) {
	d := draftOf(t, false, files{
		"package.json":     expressApplication,
		"compose.yaml":     "services: {db: {image: postgres}, web: {build: ., environment: [LEVEL=info]}}",
		"compose.test.yml": "services: {db: {environment: [POSTGRES_DB=shop_test]}, web: {environment: [DB_NAME=shop_test, LEVEL=silent]}}",
	})
	equal(t, d.Env.Env["DB_NAME"].Value, "${datastores.db.database}")
	equal(t, d.Env.Env["LEVEL"].Value, "silent")
	contains(t, d.Datastores["db"].Seed.Run, `create database "shop_test"`)
}
