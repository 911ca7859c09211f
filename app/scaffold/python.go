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
	imports            = regexp.MustCompile(`(?m)^(?:import|from) ([a-z]\w*)`)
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
		return p.manifest.Project.Name == "" && hasEntryPoints.MatchString(p.settings) ||
			p.manifest.Project.Version == "" && d.repo.mentions(slices.Concat(p.sources, p.tests), readsMetadata)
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
		fmt.Sprintf(`site=$(python3 -m site --user-site) && mkdir -p "$site" && echo %s >> "$site/checkout.pth"`, shellWord(path.Join(workspace, p.importRoot()))),
		"Import the project from the checkout.",
	})
	if p.packaged && p.manifest.Project.Name != "" {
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
	backend := p.manifest.BuildSystem.Requires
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
		args = append(args, "-r "+shellWord(file))
	}
	for _, r := range p.requirements {
		if r.spec != "" {
			args = appendNew(args, shellWord(r.spec))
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

// fit is how well one Debian release serves the projects.
type fit struct {
	release                       string
	wrongPython                   bool
	packages, missing, mismatched []string
}

func (f fit) faults() int {
	faults := 2*len(f.missing) + len(f.mismatched)
	if f.wrongPython {
		faults += 1000
	}
	return faults
}

func (d *draft) chooseRelease(ctx context.Context, projects []*pythonProject, needsTrixie bool) {
	best := d.fit(ctx, trixie, projects)
	if best.faults() > 0 && !needsTrixie {
		if older := d.fit(ctx, bookworm, projects); older.faults() < best.faults() {
			best = older
		}
	}
	python := leading(runtimesOf(best.release).python, 2)
	d.release = best.release
	d.imageWhy = fmt.Sprintf("Python %s and its libraries come from Debian, so a change to a pinned version is not tested.", python)
	d.install("python3", "python-is-python3")
	d.install(best.packages...)
	if best.wrongPython {
		d.note("The project asks for Python %s, and Debian %s has %s. An oci image gives the exact version.",
			cmp.Or(projects[0].pinned, projects[0].versions), best.release, python)
	}
	if len(best.missing) > 0 {
		d.note("Debian %s does not package %s. Code that imports them will not load.", best.release, strings.Join(best.missing, ", "))
	}
	if len(best.mismatched) > 0 {
		d.note("Debian %s has other versions than the project asks for: %s.", best.release, strings.Join(best.mismatched, ", "))
	}
}

func (d *draft) fit(ctx context.Context, release string, projects []*pythonProject) fit {
	f, python := fit{release: release}, runtimesOf(release).python
	var wanted []requirement
	own := func(name string) bool {
		return slices.ContainsFunc(projects, func(p *pythonProject) bool { return p.name == name })
	}
	for _, p := range projects {
		f.wrongPython = f.wrongPython || !allows(p.versions, python) || !allows(leading(p.pinned, 2), python)
		for _, r := range p.requirements {
			// The zone database is the system's on Debian, and no Python library.
			if r.name == "tzdata" {
				f.packages = append(f.packages, "tzdata")
			} else if r.appliesTo(python) && !own(r.name) {
				wanted = append(wanted, r)
			}
		}
	}
	index, err := d.Index(ctx, release)
	if err != nil {
		d.note("Debian's package list could not be read (%v), so the python3- names are guesses. One that Debian lacks stops the image's build.", err)
		for _, r := range wanted {
			f.packages = append(f.packages, cmp.Or(irregularPackage(r.name), "python3-"+strings.TrimSuffix(strings.TrimPrefix(r.name, "python-"), "-binary")))
		}
		return f
	}
	for _, r := range wanted {
		name := index.find(r.name)
		if name == "" {
			f.missing = appendNew(f.missing, r.name)
			continue
		}
		f.packages = append(f.packages, name)
		if !r.suits(index.versions[name]) {
			f.mismatched = appendNew(f.mismatched, fmt.Sprintf("%s %s (not %s)", r.name, index.versions[name], r.versions))
		}
		// An extra is most often named for the library that it adds.
		for _, extra := range r.extras {
			if name := index.find(extraLibrary(extra)); name != "" {
				f.packages = append(f.packages, name)
			}
		}
	}
	for _, module := range d.testImports(projects) {
		if name := "python3-" + normalise(module); index.versions[name] != "" && !own(normalise(module)) {
			f.packages = append(f.packages, name)
		}
	}
	return f
}

func extraLibrary(extra string) string {
	if extra == "crypto" {
		return "cryptography"
	}
	return normalise(extra)
}

// testImports lists the top-level modules that tests import and the repository
// does not hold. They show the test dependencies that no manifest declares.
func (d *draft) testImports(projects []*pythonProject) (modules []string) {
	// Debian has packages by these names, which are also the standard library's.
	local := map[string]bool{"venv": true, "dbm": true, "test": true, "distutils": true, "doc": true, "dev": true}
	for _, file := range d.repo.files {
		if stem, ok := strings.CutSuffix(file, ".py"); ok {
			local[path.Base(stem)], local[path.Base(path.Dir(file))] = true, true
		}
	}
	for _, p := range projects {
		for _, file := range slices.Concat(p.tests, conftests(d.repo, p)) {
			for _, match := range imports.FindAllStringSubmatch(d.repo.text(file), -1) {
				if !local[match[1]] {
					modules = appendNew(modules, match[1])
				}
			}
		}
	}
	return modules
}
