package scaffold

import (
	_ "embed"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"

	"certus/config/shell"
)

//go:embed register.py
var registerScript string

//go:embed django_runner.py
var djangoRunnerPlugin string

func (d *draft) addPython(projects []*pythonProject) {
	if len(projects) == 0 {
		return
	}
	selections := make([]*selection, len(projects))
	needsLibraries := false
	for i, p := range projects {
		test := d.pythonTest(p)
		p.runtime.tested = d.versions(test, p.runtime.tool)
		selections[i] = d.selectLibraries(p, test)
		d.addPytest(p, selections[i], test)
		needsLibraries = needsLibraries || d.needsBuild(p) || p.scripted || slices.ContainsFunc(p.requirements, func(r requirement) bool { return r.spec != "pytest" })
	}
	if !d.addPythonRuntime(projects[0].runtime, needsLibraries) {
		selections = nil
	}
	for i, s := range selections {
		isMember := slices.ContainsFunc(projects[:i], func(outer *pythonProject) bool {
			return within(projects[i].dir, outer.dir) && len(outer.declared.Tool.UV.Workspace.Members) > 0 && d.lockerOf(outer) == uv
		})
		if !isMember {
			d.installLibraries(projects[i], s)
		}
	}
	for _, p := range projects {
		if d.needsBuild(p) && !p.built {
			d.installEditable(p, "--no-deps ", nil, "The project needs what its build backend makes.")
		}
	}
	for _, p := range projects {
		d.addImportPath(p)
	}
}

// addPythonRuntime chooses the Python, and reports whether it gets a virtual environment.
// Debian's own, with Debian's pytest, does for a project that has no libraries.
func (d *draft) addPythonRuntime(r runtime, needsLibraries bool) bool {
	if d.choices.python != "" && r.pin() == "" {
		r.allowed, r.tested = d.choices.python, nil
	}
	if !d.Debian {
		d.useImageOf(r)
		d.setup = append(d.setup, command{run: makeVenv})
		return true
	}
	d.install("python3", "python-is-python3")
	switch series := d.mustFetch(r); {
	case series != "":
		d.addFetch(command{fetchPython(series), fmt.Sprintf("Debian %s has no Python %s, so uv fetches it. %s", d.release, series, from(r.best().At))})
	case needsLibraries:
		d.setup = append(d.setup, command{run: makeVenv})
	default:
		return false
	}
	d.install("python3-venv")
	return true
}

var (
	compiled         = regexp.MustCompile(`ext_modules|ext-modules|Cython|cythonize|mypyc|maturin|scikit[-_]build|mesonpy`)
	buildHook        = regexp.MustCompile(`hatch\.build\.(targets\.wheel\.)?hooks`)
	generatesVersion = regexp.MustCompile(`write_to|version[-_]file`)
	versionFromGit   = regexp.MustCompile(`setuptools[-_]scm|hatch-vcs|flit[-_]scm`)
	usesPBR          = regexp.MustCompile(`\bpbr\b`)
	readsVersion     = regexp.MustCompile(`(importlib[._]metadata|from importlib import .*metadata|pkg_resources)(?s:.*)\b(version as |(version|\w*distribution|metadata|require)\()`)
	hasEntryPoints   = regexp.MustCompile(`entry[-_]points|\.scripts\]|poetry\.plugins`)
)

func conftests(repo *Repository, p *pythonProject) []string {
	return repo.under(p.dir, func(file string) bool { return path.Base(file) == "conftest.py" })
}

// needsBuild reports whether the project only works once its build backend has run.
func (d *draft) needsBuild(p *pythonProject) bool {
	switch {
	case !p.packaged:
		return false
	case d.choices.buildPython, compiled.MatchString(p.settings), buildHook.MatchString(p.settings),
		versionFromGit.MatchString(p.settings) && generatesVersion.MatchString(p.settings):
		return true
	default:
		return p.declared.Project.Name == "" && hasEntryPoints.MatchString(p.settings) ||
			p.declared.Project.Version == "" && d.repo.mentions(slices.Concat(p.sources, p.tests), readsVersion)
	}
}

// importRoot is the folder that holds the project's top-level modules.
func (p *pythonProject) importRoot() string {
	if p.site() != "" && !p.packaged {
		return p.site()
	}
	for _, layout := range []string{"src", "lib"} {
		root := path.Join(p.dir, layout)
		if slices.ContainsFunc(p.sources, func(file string) bool { return within(file, root) }) && !slices.Contains(p.sources, root+"/__init__.py") {
			return root
		}
	}
	return p.dir
}

// addImportPath does what an editable install would, once and not in each twin. The checkout
// comes first, so that no copy of the project which a library brought in can stand in for it.
func (d *draft) addImportPath(p *pythonProject) {
	if p.name != "" && slices.Contains(d.setup, command{run: installUV}) {
		d.setup = append(d.setup, command{"uv pip uninstall --python ~/.local -- " + shell.Word(p.name), "A library may have brought in a release of the project itself."})
	}
	line := "import sys; sys.path.insert(0, " + strconv.QuoteToASCII(path.Join(workspace, p.importRoot())) + ")"
	d.setup = append(d.setup, command{
		fmt.Sprintf(`site=$(python3 -c 'import site; print(site.getusersitepackages())') && mkdir -p "$site" && printf '%%s\n' %s >> "$site/checkout.pth"`, shell.Quote(line)),
		"Import the project from the checkout.",
	})
	if p.hasDjangoRunner {
		d.setup = appendNew(d.setup, command{
			`cat >"$(python3 -c 'import site; print(site.getusersitepackages())')/django_runner.py" <<'END'` + "\n" + djangoRunnerPlugin + "END",
			"Have pytest set the tests up as manage.py test does.",
		})
	}
	if p.packaged && p.declared.Project.Name != "" && !p.built {
		d.input(path.Join(p.dir, "pyproject.toml"))
		d.setup = append(d.setup, command{
			inDir(p.dir, "python3 - <<'END'\n"+registerScript+"END"),
			"Register its version, entry points and commands, as installing it would.",
		})
	}
}

// gitVersion stands in for the version that the guest has no git history to work out.
func gitVersion(p *pythonProject) string {
	switch {
	case versionFromGit.MatchString(p.settings):
		return "SETUPTOOLS_SCM_PRETEND_VERSION=999.0.0 "
	case usesPBR.MatchString(p.settings):
		return "PBR_VERSION=999.0.0 "
	default:
		return ""
	}
}
