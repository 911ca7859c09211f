package scaffold

import (
	"maps"
	"os/exec"
	"strings"
	"testing"
)

var library = files{
	"pyproject.toml": `[project]
name = "my-lib"
version = "1.2.dev0"
requires-python = ">=3.10"
dependencies = ["colorama; platform_system == 'Windows'", "zope.interface"]
scripts = {greet = "my_lib.cli:main"}
optional-dependencies = {images = ["Pillow>=9"], docs = ["flask"]}
[dependency-groups]
base = ["pytest", "ruff", {include-group = "tests"}]
tests = [{include-group = "base"}, "my_lib[images]", "psycopg2"]
[build-system]
requires = ["flit_core"]`,
	"src/my_lib/__init__.py": "",
	"src/my_lib/cli.py":      "import importlib.metadata as m\ndef main(): print(m.version('my-lib'), *m.entry_points(name='greet').names)",
	"tests/test_a.py":        "import os, subprocess\nimport my_lib\nsubprocess.run(['git', 'init'])",
	"examples/x/setup.py":    "setup(install_requires=['flask'])",
}

func with(tree, more files) files {
	tree = maps.Clone(tree)
	maps.Copy(tree, more)
	return tree
}

func TestEachInstallerReadsItsOwnFilesInEitherImage(t *testing.T) {
	const poetryProject = "[tool.poetry]\nname = 'a'\ndependencies = {python = '^3.11', Pillow = '*'}\ngroup.test.dependencies = {pytest = '*'}"
	for _, c := range []struct {
		tree            files
		install, inputs string
	}{
		{library, "uv pip install --python ~/.local --compile-bytecode -r pyproject.toml --group tests\n", "pyproject.toml"},
		{with(library, files{"uv.lock": ""}), " --no-install-local --compile-bytecode --no-default-groups --group tests\n", "pyproject.toml uv.lock"},
		{with(library, files{"pdm.lock": ""}), "pdm install --no-self --frozen-lockfile --group tests\n", "pyproject.toml pdm.lock"},
		{files{"pyproject.toml": poetryProject, "poetry.lock": ""}, " --no-root --no-directory --compile --only main --only test\n", "pyproject.toml poetry.lock"},
		{files{"Pipfile": "[packages]\nPillow = '*'", "Pipfile.lock": ""}, "pipenv install --dev\n", "Pipfile Pipfile.lock"},
		{files{"requirements.txt": "-c pins.txt\nPillow\n-e .", "pins.txt": "pytest==8"}, "/d' ./requirements.txt\npip install -r requirements.txt pytest\n", "requirements.txt pins.txt"},
	} {
		for _, debian := range []bool{true, false} {
			d := draftOf(t, debian, with(c.tree, files{"test_b.py": ""}))
			contains(t, d.setup, makeVenv, c.install)
			equal(t, strings.Join(d.Setup.Inputs, " "), c.inputs)
			equal(t, d.build, "")
			lacks(t, strings.ToLower(string(d.Text)), "pillow", "zope")
		}
	}
}

func TestOnlyALibraryWithNoWheelBringsSystemPackages(t *testing.T) {
	equal(t, strings.Join(draftOf(t, true, library).Image.Packages, " "), "build-essential git libpq-dev python-is-python3 python3 python3-dev python3-venv")
}

func TestAProjectWithNoLibrariesNeedsNoPackageIndex(t *testing.T) {
	lacks(t, draftOf(t, true, files{"test_a.py": ""}).setup, "pip", "venv")
}

func TestTheProjectIsImportedFromTheCheckout(t *testing.T) {
	tree := with(library, files{"pyproject.toml": "[project]\nname = 'my-lib'\nversion = '1.2'\nscripts = {greet = 'my_lib.cli:main'}\n[build-system]\nrequires = ['flit_core']"})
	dir := write(t, tree)
	setup := strings.ReplaceAll(draftOf(t, true, tree).setup, workspace, dir)
	const installACopy = `mkdir "$site/my_lib" && echo 'exit(3)' >"$site/my_lib/__init__.py"` + "\n"
	// A twin runs setup again when the version changes.
	cmd := exec.Command("sh", "-ec", setup+installACopy+"sed -i s/1.2/1.3/ pyproject.toml\n"+setup+"ls -d ~/.local/lib/*/*/*-info | wc -l; cd / && greet")
	home := t.TempDir()
	cmd.Dir, cmd.Env = dir, []string{"HOME=" + home, "PATH=" + home + "/.local/bin:/usr/bin:/bin"}
	if out, err := cmd.CombinedOutput(); err != nil || string(out) != "1\n1.3 greet\n" {
		t.Errorf("after setup, the project's command gave %v: %s", err, out)
	}
}

func TestWhatOnlyTheBackendKnowsIsLeftToEachTwin(t *testing.T) {
	d := draftOf(t, true, files{
		"setup.py": "setup(name='a', use_scm_version={'write_to': 'a/_v.py'}, setup_requires=['setuptools_scm'],\n" +
			"install_requires=['Flask-WTF[x]>=1'], extras_require={'test': ['pytest', 'hypothesis']})",
		"a/b.py": "", "test_b.py": "",
	})
	equal(t, d.build, "SETUPTOOLS_SCM_PRETEND_VERSION=999.0.0 uv pip install --python ~/.local --compile-bytecode --editable '.[test]'\n")
	contains(t, d.setup, "pip install pytest\n")
	lacks(t, string(d.Text), "Flask", "hypothesis")
}

func TestOnlyAProjectThatReadsItsUnstatedVersionIsBuilt(t *testing.T) {
	unstated := strings.Replace(library["pyproject.toml"], `version = "1.2.dev0"`, `dynamic = ["version"]`, 1)
	for source, built := range map[string]bool{
		library["src/my_lib/cli.py"]:                                true,
		"from importlib.metadata import version as v\nv('my-lib')":  true,
		"import pkg_resources\npkg_resources.get_distribution('a')": true,
		"from importlib import metadata\nmetadata.entry_points()":   false,
	} {
		d := draftOf(t, true, with(library, files{"pyproject.toml": unstated, "src/my_lib/cli.py": source}))
		if (d.build != "") != built {
			t.Errorf("%q gives the build %q", source, d.build)
		}
	}
}
