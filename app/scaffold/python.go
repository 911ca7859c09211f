package scaffold

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"certus/config"
	"certus/config/shell"
)

//go:embed register.py
var registerScript string

func (d *draft) addPython(ctx context.Context, projects []*pythonProject, needsTrixie bool) {
	if len(projects) == 0 {
		return
	}
	for _, p := range projects {
		d.addPytest(p)
		if !d.Debian {
			d.addPip(p)
		} else if d.needsBuild(p) {
			d.addEditableInstall(p)
		} else {
			d.addImportPath(p)
		}
	}
	if d.Debian {
		d.chooseRelease(ctx, projects, needsTrixie)
		return
	}
	version := leading(projects[0].pinned, 2)
	for _, minor := range []int{13, 12, 11, 10, 9, 8, 14, 15} {
		if version == "" && allows(projects[0].versions, fmt.Sprintf("3.%d.99", minor)) {
			version = fmt.Sprintf("3.%d", minor)
		}
	}
	d.oci = "python:" + cmp.Or(version, "3")
}

func (d *draft) addPytest(p *pythonProject) {
	if len(p.tests) == 0 {
		return
	}
	suite := config.Suite{Runner: "pytest", Dir: p.dir, Env: map[string]string{}}
	p.requirements = append(p.requirements, parseRequirements("pytest")...)
	if settings := djangoSettings(d.repo, p); settings != "" && !d.repo.mentions(conftests(d.repo, p), configuresDjango) {
		p.requirements = append(p.requirements, parseRequirements("django", "pytest-django")...)
		if !pytestKnowsDjango.MatchString(p.settings) {
			suite.Env["DJANGO_SETTINGS_MODULE"] = settings
		}
	}
	// A script that configures Django when it is imported can serve as a plugin.
	for _, script := range []string{"runtests.py", "tests/runtests.py"} {
		if configuresOnImport.MatchString(d.repo.text(path.Join(p.dir, script))) {
			p.requirements = append(p.requirements, parseRequirements("pytest-django")...)
			suite.Run = "python3 -m pytest -p " + moduleName(".", script)
		}
	}
	if strings.Contains(p.settings, "--cov") {
		p.requirements = append(p.requirements, parseRequirements("pytest-cov")...)
	}
	d.suites = append(d.suites, suite)
}

var (
	configuresDjango   = regexp.MustCompile(`settings\.configure\(`)
	pytestKnowsDjango  = regexp.MustCompile(`(?s)\[(?:tool[.:])?pytest[^\]]*\](?:[^\n]|\n[^\[])*?(DJANGO_SETTINGS_MODULE|--ds)`)
	compiled           = regexp.MustCompile(`ext_modules|ext-modules|Cython|cythonize|mypyc`)
	generatesVersion   = regexp.MustCompile(`write_to|version[-_]file`)
	versionFromGit     = regexp.MustCompile(`setuptools[-_]scm|hatch-vcs|flit[-_]scm`)
	usesPBR            = regexp.MustCompile(`\bpbr\b`)
	configuresOnImport = regexp.MustCompile(`(?ms)^settings\.configure\(.*^if __name__`)
	readsMetadata      = regexp.MustCompile(`importlib[._]metadata|from importlib import .*metadata|pkg_resources`)
	hasEntryPoints     = regexp.MustCompile(`entry[-_]points|\.scripts\]|poetry\.plugins`)
)

func conftests(repo *Repository, p *pythonProject) []string {
	return repo.under(p.dir, func(file string) bool { return path.Base(file) == "conftest.py" })
}

// needsBuild reports whether the project only works once its build backend has run.
func (d *draft) needsBuild(p *pythonProject) bool {
	switch {
	case !p.packaged:
		return false
	case compiled.MatchString(p.settings), versionFromGit.MatchString(p.settings) && generatesVersion.MatchString(p.settings):
		return true
	default:
		return p.declared.Project.Name == "" && hasEntryPoints.MatchString(p.settings) ||
			p.declared.Project.Version == "" && d.repo.mentions(slices.Concat(p.sources, p.tests), readsMetadata)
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

// addImportPath does what an editable install would, once and not in each twin.
func (d *draft) addImportPath(p *pythonProject) {
	d.setup = append(d.setup, command{
		fmt.Sprintf(`site=$(python3 -m site --user-site) && mkdir -p "$site" && echo %s >> "$site/checkout.pth"`, shell.Word(path.Join(workspace, p.importRoot()))),
		"Import the project from the checkout.",
	})
	if p.packaged && p.declared.Project.Name != "" {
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

func (d *draft) addEditableInstall(p *pythonProject) {
	backend := p.declared.BuildSystem.Requires
	if len(backend) == 0 {
		backend = []string{"setuptools", "wheel"}
	}
	p.requirements = slices.Concat(p.requirements, parseRequirements(backend...), parseRequirements("pip"))
	if p.requires("hatchling", "pdm-backend") {
		p.requirements = append(p.requirements, parseRequirements("editables")...)
	}
	if compiled.MatchString(p.settings) {
		d.install("build-essential", "python3-dev")
	}
	d.build = append(d.build, command{
		inDir(p.dir, gitVersion(p)+"python3 -m pip install --user --break-system-packages --no-index --no-deps --no-build-isolation --editable ."),
		"The project needs what its build backend makes.",
	})
}

func (d *draft) addPip(p *pythonProject) {
	d.input(p.requirementFiles...)
	var args []string
	for _, file := range p.requirementFiles {
		args = append(args, "-r "+shell.Word(file))
	}
	for _, r := range p.requirements {
		if r.spec != "" {
			args = appendNew(args, shell.Word(r.spec))
		}
	}
	if len(args) > 0 {
		install := command{run: "python3 -m pip install --user " + strings.Join(args, " ")}
		// A file that installs the project itself needs the whole checkout.
		if d.repo.mentions(p.requirementFiles, installsLocally) {
			d.build = append(d.build, install)
		} else {
			d.setup = append(d.setup, install)
		}
	}
	if p.packaged {
		d.build = append(d.build, command{run: inDir(p.dir, gitVersion(p)+"python3 -m pip install --user --editable .")})
	} else {
		d.addImportPath(p)
	}
	if lock := d.repo.first(p.dir, "uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock"); lock != "" {
		d.note("pip does not read %s. To test its exact versions, install from it in setup.", lock)
	}
}

var installsLocally = regexp.MustCompile(`(?m)^(-e\s*|--editable[ =])?(\.|file:)|^(-c|--constraint)`)
