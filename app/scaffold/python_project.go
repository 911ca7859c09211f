package scaffold

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"certus/app/scaffold/pipeline"
)

// pyproject is the part of pyproject.toml, or of a Pipfile, that matters here.
type pyproject struct {
	Project struct {
		Name, Version  string
		RequiresPython string `toml:"requires-python"`
		Dynamic        []string
		Dependencies   []string
		Extras         map[string][]string `toml:"optional-dependencies"`
	}
	// A group's item is a requirement or {include-group = NAME}.
	Groups      map[string][]any            `toml:"dependency-groups"`
	BuildSystem struct{ Requires []string } `toml:"build-system"`
	Tool        struct {
		Poetry struct {
			Name         string
			Dependencies versionTable
			Dev          versionTable `toml:"dev-dependencies"`
			Group        map[string]struct{ Dependencies versionTable }
			Extras       map[string][]string
		}
		UV struct {
			Dev       []string `toml:"dev-dependencies"`
			Workspace struct{ Members []string }
		}
		PDM struct {
			Dev map[string][]string `toml:"dev-dependencies"`
		}
	}
	Packages    versionTable
	DevPackages versionTable `toml:"dev-packages"`
	Requires    struct {
		Python string `toml:"python_version"`
	}
}

// versionTable maps names to a range, or to a table that holds one.
type versionTable map[string]any

func (t versionTable) requirements() []requirement {
	return parseRequirements(slices.DeleteFunc(slices.Sorted(maps.Keys(t)), func(name string) bool { return name == "python" })...)
}

// pythonProject is a folder with Python manifests.
type pythonProject struct {
	dir, name string
	declared  pyproject
	runtime   runtime
	// packaged says that pip can install it, and scripted that only building it tells what it depends on.
	packaged, scripted bool
	// needs is what its manifests always ask for. Extras and groups hold the rest, by name.
	needs          []requirement
	extras, groups map[string][]requirement
	// requirements is all that the draft installs.
	requirements []requirement
	// settings is the text of the files that configure its packaging and tests.
	settings       string
	sources, tests []string
	// built says that each twin runs its build backend.
	built bool
	// manager is its script for Django's commands.
	manager string
	// hasDjangoRunner says that its tests expect what manage.py test sets up, and pytest does not.
	hasDjangoRunner bool
}

func (p *pythonProject) requires(names ...string) bool {
	return slices.ContainsFunc(p.requirements, func(r requirement) bool {
		return slices.Contains(names, strings.TrimSuffix(r.name, "-binary"))
	})
}

var webFramework = regexp.MustCompile(`(?i)\b(django|flask|fastapi)\b`)

// isTooling reports whether the project has neither tests nor an application. Beside another language, it is then only that one's scripts.
func (p *pythonProject) isTooling(repo *Repository) bool {
	return len(repo.under(p.dir, isPythonTest)) == 0 && !repo.mentions(p.sources, webFramework)
}

func readPythonProjects(repo *Repository) ([]*pythonProject, error) {
	dirs := repo.projectDirs("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "Pipfile", "manage.py")
	if len(dirs) == 0 && slices.ContainsFunc(repo.files, isPythonTest) {
		dirs = []string{"."}
	}
	var projects []*pythonProject
	for _, dir := range dirs {
		project, err := readPythonProject(repo, dir)
		if err != nil {
			return nil, err
		}
		// An inner folder is a project of its own only if it can be installed.
		inner := slices.ContainsFunc(projects, func(outer *pythonProject) bool { return within(dir, outer.dir) })
		if len(project.sources)+len(project.tests) > 0 && (!inner || project.packaged) {
			projects = append(projects, project)
		}
	}
	// A workspace's root has no tests but its members', which would otherwise run twice.
	for i, outer := range projects {
		isOwn := func(file string) bool {
			return !slices.ContainsFunc(projects[i+1:], func(inner *pythonProject) bool { return within(file, inner.dir) })
		}
		if !slices.ContainsFunc(outer.tests, isOwn) {
			outer.tests = nil
		}
	}
	return projects, nil
}

var (
	pythonTest    = regexp.MustCompile(`(^|/)(test[^/]*|[^/]*_tests?)\.py$`)
	setupName     = regexp.MustCompile(`\bname\s*=\s*["']([\w.-]+)["']`)
	setupPython   = regexp.MustCompile(`python_requires\s*=\s*["']?([^"'\n]+)`)
	setupDepends  = regexp.MustCompile(`install[_-]requires|extras[_-]require|(?m)^\[extras\]`)
	setupList     = regexp.MustCompile(`(?i)(?:(install_requires|tests?_requires?)["']?|["']([\w-]+)["'])\s*[=:]\s*\[((?:"[^"]*"|'[^']*'|[^\]"'])*)\]`)
	setupExtras   = regexp.MustCompile(`\n\[(options\.extras_require|extras)\]((?:\n[^\[\n].*|\n)*)`)
	iniKey        = regexp.MustCompile(`(?m)^([\w-]+)\s*=`)
	stringLiteral = regexp.MustCompile(`"([^"\n]*)"|'([^'\n]*)'`)
)

func isPythonTest(file string) bool { return pythonTest.MatchString(file) && !aside.MatchString(file) }

func readPythonProject(repo *Repository, dir string) (*pythonProject, error) {
	p := &pythonProject{dir: dir, extras: map[string][]requirement{}, groups: map[string][]requirement{}}
	read := func(name string) string { return repo.text(path.Join(dir, name)) }
	for _, name := range []string{"pyproject.toml", "Pipfile"} {
		err := toml.Unmarshal([]byte(read(name)), &p.declared)
		if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := syntax.Position()
			return nil, fmt.Errorf("%s:%d: %s", printable(path.Join(dir, name)), line, printable(err.Error()))
		} else if err != nil {
			return nil, fmt.Errorf("%s: %s", printable(path.Join(dir, name)), printable(err.Error()))
		}
	}
	setupPy, setupCfg, poetry := read("setup.py"), read("setup.cfg"), p.declared.Tool.Poetry
	p.settings = strings.Join([]string{read("pyproject.toml"), setupPy, setupCfg, read("tox.ini"), read("pytest.ini")}, "\n")
	p.name = normalise(cmp.Or(p.declared.Project.Name, poetry.Name, strings.TrimSpace(pipeline.INI(setupCfg, "metadata", "name")), group(setupName, setupPy)))
	p.packaged = setupPy != "" || p.name != "" && len(p.declared.BuildSystem.Requires) > 0
	poetryPython, _ := poetry.Dependencies["python"].(string)
	p.runtime = runtime{
		tool: pipeline.Python, pinned: repo.pinned(dir, "python", ".python-version", "runtime.txt"),
		allowed: cmp.Or(p.declared.Project.RequiresPython, poetryPython, p.declared.Requires.Python, group(setupPython, setupPy+setupCfg)),
	}
	p.tests = repo.under(dir, isPythonTest)
	p.sources = repo.under(dir, func(file string) bool { return path.Ext(file) == ".py" && isSource(file) && !isTestSource(file) })
	p.manager = findManager(repo, p)
	p.readTables()
	p.scripted = slices.ContainsFunc(p.declared.Project.Dynamic, func(key string) bool { return strings.HasSuffix(key, "dependencies") }) ||
		p.declared.Project.Name == "" && p.packaged && setupDepends.MatchString(setupPy+setupCfg)
	if p.scripted {
		p.readSetuptools(setupPy, setupCfg)
	}
	return p, nil
}

func (p *pythonProject) readTables() {
	project, tool := p.declared.Project, p.declared.Tool
	p.needs = slices.Concat(parseRequirements(project.Dependencies...), tool.Poetry.Dependencies.requirements(), p.declared.Packages.requirements())
	for _, extras := range []map[string][]string{project.Extras, tool.Poetry.Extras} {
		for name, list := range extras {
			p.extras[name] = parseRequirements(list...)
		}
	}
	add := func(name string, list []requirement) {
		if len(list) > 0 {
			p.groups[name] = append(p.groups[name], list...)
		}
	}
	for name := range p.declared.Groups {
		add(name, p.group(name, map[string]bool{}))
	}
	for name, group := range tool.Poetry.Group {
		add(name, group.Dependencies.requirements())
	}
	for name, list := range tool.PDM.Dev {
		add(name, parseRequirements(list...))
	}
	add("dev", slices.Concat(parseRequirements(tool.UV.Dev...), tool.Poetry.Dev.requirements(), p.declared.DevPackages.requirements()))
}

func (p *pythonProject) group(name string, seen map[string]bool) (list []requirement) {
	if seen[name] || len(seen) > maxProjects {
		return nil
	}
	seen[name] = true
	for _, item := range p.declared.Groups[name] {
		switch item := item.(type) {
		case string:
			list = append(list, parseRequirements(item)...)
		case map[string]any:
			included, _ := item["include-group"].(string)
			list = append(list, p.group(included, seen)...)
		}
	}
	return list
}

// testsRequire is the group that stands for setup.py's list of that name, which no installer reads.
const testsRequire = "tests_require"

// readSetuptools finds the lists that setup.py and setup.cfg spell out.
func (p *pythonProject) readSetuptools(setupPy, setupCfg string) {
	p.needs = append(p.needs, parseRequirements(strings.Split(pipeline.INI(setupCfg, "options", "install_requires"), "\n")...)...)
	for _, section := range setupExtras.FindAllStringSubmatch("\n"+setupCfg, 2) {
		for _, key := range iniKey.FindAllStringSubmatch(section[2], maxProjects) {
			p.extras[key[1]] = parseRequirements(strings.Split(pipeline.INI(setupCfg, section[1], key[1]), "\n")...)
		}
	}
	for _, match := range setupList.FindAllStringSubmatch(setupPy, -1) {
		var list []requirement
		for _, literal := range stringLiteral.FindAllStringSubmatch(match[3], -1) {
			list = append(list, parseRequirements(literal[1]+literal[2])...)
		}
		switch {
		case strings.EqualFold(match[1], "install_requires"):
			p.needs = append(p.needs, list...)
		case match[1] != "":
			p.groups[testsRequire] = list
		case strings.Contains(setupPy, "extras_require") && !strings.HasSuffix(match[2], "_scripts"):
			p.extras[match[2]] = list
		}
	}
}

// requirementFiles is what some of pip's files ask for, with those that they include.
type requirementFiles struct {
	all   []string
	named []requirement
	// local holds the files with a line that installs a folder of the repository, and extras what such lines ask of it.
	local, extras []string
}

var (
	includeLine = regexp.MustCompile(`^\s*(-r|--requirement|-c|--constraint)[ =]*(\S+)`)
	// localLine is also given to sed.
	localLine  = regexp.MustCompile(`^ *(-e *|--editable[ =])?(\.|file:)`)
	withExtras = regexp.MustCompile(`\[([^\]]*)\]`)
)

func (f *requirementFiles) read(repo *Repository, file string, installs bool) {
	if slices.Contains(f.all, file) || !repo.has(file) {
		return
	}
	f.all = append(f.all, file)
	for line := range strings.Lines(repo.text(file)) {
		if match := includeLine.FindStringSubmatch(line); match != nil {
			f.read(repo, path.Join(path.Dir(file), match[2]), installs && strings.Contains(match[1][:min(3, len(match[1]))], "r"))
		} else if localLine.MatchString(line) {
			f.local, f.extras = appendNew(f.local, file), append(f.extras, commaList(group(withExtras, line))...)
		} else if installs {
			f.named = append(f.named, parseRequirements(line)...)
		}
	}
}

// group returns the first group of pattern's first match.
func group(pattern *regexp.Regexp, text string) string {
	if match := pattern.FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}
