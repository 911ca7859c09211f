//go:build long

package scaffold_test

import (
	"maps"
	"os"
	"runtime"
	"strings"
	"testing"

	"certus/app/scaffold"
	"certus/config"
	"certus/engine/change/changetest"
	"certus/sandbox/image/imagetest"
)

// Each draft is as init writes it, but for the registry that its image is in.
func TestOCIDraftsProveAFix(t *testing.T) {
	goVersion := strings.Join(strings.Split(strings.TrimPrefix(runtime.Version(), "go"), ".")[:2], ".")
	const pytest = "import argparse\nimport os\n\nfrom price import total\n\n\ndef test_one():\n    assert total(1) == 5\n"
	const pytestFix = "\n\ndef test_two():\n    assert os.path.exists(argparse.__cached__)\n    assert total(2) == 10\n"
	const nodeTest = "const test = require('node:test');\nconst assert = require('node:assert');\nconst total = require('./price');\n\n" +
		"test('one', () => assert.equal(total(1), 5));\n"
	const goTest = "package price\n\nimport \"testing\"\n\nfunc TestOne(t *testing.T) {\n\tif Total(1) != 5 {\n\t\tt.Fail()\n\t}\n}\n"
	for _, project := range []struct {
		name, image, source string
		base, tests         tree
	}{
		{"Python", "python:3.13", "price.py", tree{
			".python-version": "3.13\n", "price.py": "def total(n):\n    return 5\n", "test_price.py": pytest,
			"pyproject.toml": "[project]\nname = 'price'\nversion = '1'\ndependencies = ['six']\n\n[dependency-groups]\ndev = ['pytest']\n",
		}, tree{"test_price.py": pytest + pytestFix}},
		{"Node", "node:22", "price.js", tree{
			".nvmrc": "22\n", "package.json": `{"name": "price", "scripts": {"test": "node --test"}, "dependencies": {"ms": "2.1.3"}}`,
			"price.js": "require('ms');\n\nmodule.exports = function total(n) {\n  return 5;\n};\n", "price.test.js": nodeTest,
		}, tree{"price.test.js": nodeTest + "test('two', () => assert.equal(total(2), 10));\n"}},
		{"Go", "golang:" + goVersion, "price.go", tree{
			"go.mod": "module price\n\ngo " + goVersion + "\n", "price.go": "package price\n\nfunc Total(n int) int {\n\treturn 5\n}\n", "price_test.go": goTest,
		}, tree{"price_test.go": goTest + "\nfunc TestTwo(t *testing.T) {\n\tif Total(2) != 10 {\n\t\tt.Fail()\n\t}\n}\n"}},
	} {
		t.Run(project.name, func(t *testing.T) {
			repo := changetest.New(t)
			base := repo.Commit(project.base)
			opened, err := scaffold.Open(t.Context(), repo.Dir, os.DirFS(repo.Dir))
			if err != nil {
				t.Fatal(err)
			}
			draft, err := scaffold.Draft(t.Context(), opened, scaffold.Options{})
			if err != nil {
				t.Fatal(err)
			}
			if env, err := config.ParseEnv(config.EnvPath, draft.Text); err != nil || env.Image.OCI != project.image {
				t.Fatalf("%v: want the image %s in\n%s", err, project.image, draft.Text)
			}
			fix := tree{project.source: strings.Replace(project.base[project.source], "return 5", "return 5 * n", 1)}
			maps.Copy(fix, project.tests)
			wantVerified(t, repo, strings.ReplaceAll(string(draft.Text), project.image, imagetest.Serve(t, project.image)), base, repo.Commit(fix))
		})
	}
}
