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
)

// pyproject is the part of pyproject.toml, or of a Pipfile, that matters here.
type pyproject struct {
	Project struct {
		Name, Version  string
		RequiresPython string              `toml:"requires-python"`
		Dependencies   []string            `toml:"dependencies"`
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
		}
		UV struct {
			Dev []string `toml:"dev-dependencies"`
		}
	}
	Packages    versionTable
	DevPackages versionTable `toml:"dev-packages"`
}

// versionTable maps names to a range, or to a table that holds one.
type versionTable map[string]any

func (t versionTable) requirements() []requirement {
	var list []requirement
	for _, name := range slices.Sorted(maps.Keys(t)) {
		versions, _ := t[name].(string)
		table, _ := t[name].(map[string]any)
		if table != nil {
			versions, _ = table["version"].(string)
		}
		if name != "python" && table["optional"] != true {
			marker, _ := table["markers"].(string)
			list = append(list, requirement{name: normalise(name), versions: versions, marker: marker, spec: name})
		}
	}
	return list
}

// pythonProject is a folder with Python manifests.
type pythonProject struct {
	dir, name string
	declared  pyproject
	// pinned is the Python version it names, and versions the range it allows.
	pinned, versions string
	// packaged says that pip can install it.
	packaged         bool
	requirements     []requirement
	requirementFiles []string
	// settings is the text of the files that configure its packaging and tests.
	settings       string
	sources, tests []string
	// manager is its script for Django's commands.
	manager string
}

func (p *pythonProject) requires(names ...string) bool {
	return slices.ContainsFunc(p.requirements, func(r requirement) bool {
		return slices.Contains(names, strings.TrimSuffix(r.name, "-binary"))
	})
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
	return projects, nil
}

var (
	pythonTest     = regexp.MustCompile(`(^|/)(test[^/]*|[^/]*_tests?)\.py$`)
	setupName      = regexp.MustCompile(`\bname\s*=\s*["']([\w.-]+)["']`)
	setupPython    = regexp.MustCompile(`python_requires\s*=\s*["']?([^"'\n]+)`)
	setupLists     = regexp.MustCompile(`(?i)(?:install_requires|tests?_requires?|["']test(?:s|ing)?["'])\s*[=:]\s*\[((?:"[^"]*"|'[^']*'|[^\]"'])*)\]`)
	stringLiteral  = regexp.MustCompile(`"([^"\n]*)"|'([^'\n]*)'`)
	requirementTxt = regexp.MustCompile(`^(requirements|(requirements[/_.-](base|common|main|default|dev|development|local|ci|tests?|testing)|` +
		`(dev|tests?|testing)[/_-]requirements))\.txt$`)
)

func isPythonTest(file string) bool { return pythonTest.MatchString(file) && !aside.MatchString(file) }

func readPythonProject(repo *Repository, dir string) (*pythonProject, error) {
	p := &pythonProject{dir: dir, pinned: repo.pinned(dir, "python", ".python-version", "runtime.txt")}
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
	p.name = normalise(cmp.Or(p.declared.Project.Name, poetry.Name, strings.TrimSpace(iniValue(setupCfg, "metadata", "name")), group(setupName, setupPy)))
	p.packaged = setupPy != "" || p.name != "" && len(p.declared.BuildSystem.Requires) > 0
	poetryPython, _ := poetry.Dependencies["python"].(string)
	p.versions = cmp.Or(p.declared.Project.RequiresPython, poetryPython, group(setupPython, setupPy+setupCfg))
	p.tests = repo.under(dir, isPythonTest)
	p.sources = repo.under(dir, func(file string) bool { return path.Ext(file) == ".py" && isSource(file) && !isTestSource(file) })
	p.manager = findManager(repo, p)

	runtime := slices.Concat(parseRequirements(p.declared.Project.Dependencies...), poetry.Dependencies.requirements(),
		p.declared.Packages.requirements(), parseRequirements(strings.Split(iniValue(setupCfg, "options", "install_requires"), "\n")...))
	for _, list := range setupLists.FindAllStringSubmatch(setupPy, -1) {
		for _, literal := range stringLiteral.FindAllStringSubmatch(list[1], -1) {
			runtime = append(runtime, parseRequirements(literal[1]+literal[2])...)
		}
	}
	forTests := slices.Concat(p.testRequirements(setupCfg), parseRequirements(strings.Split(iniValue(read("tox.ini"), "testenv", "deps"), "\n")...))
	for _, file := range repo.under(dir, func(file string) bool { return requirementTxt.MatchString(strings.TrimPrefix(file, dir+"/")) }) {
		forTests = append(forTests, p.readRequirementsFile(repo, file)...)
	}
	forTests = append(forTests, requirement{name: p.name, extras: strings.Fields(strings.ReplaceAll(iniValue(read("tox.ini"), "testenv", "extras"), ",", " "))})
	forTests = slices.DeleteFunc(p.withoutSelf(forTests, setupCfg), func(r requirement) bool { return devTool.MatchString(r.name) })
	p.requirements = append(p.withoutSelf(runtime, setupCfg), forTests...)
	return p, nil
}

// testRequirements reads the groups named for tests, or else those for development.
func (p *pythonProject) testRequirements(setupCfg string) []requirement {
	named := func(names ...string) (list []requirement) {
		for _, name := range names {
			list = slices.Concat(list, p.extra(name, setupCfg), p.group(name, map[string]bool{}), p.declared.Tool.Poetry.Group[name].Dependencies.requirements())
		}
		return list
	}
	if list := named("test", "tests", "testing"); len(list) > 0 {
		return list
	}
	return slices.Concat(named("dev", "develop"), parseRequirements(p.declared.Tool.UV.Dev...),
		p.declared.Tool.Poetry.Dev.requirements(), p.declared.DevPackages.requirements())
}

func (p *pythonProject) extra(name, setupCfg string) []requirement {
	declared := iniValue(setupCfg, "options.extras_require", name) + "\n" + iniValue(setupCfg, "extras", name)
	return parseRequirements(append(strings.Split(declared, "\n"), p.declared.Project.Extras[name]...)...)
}

func (p *pythonProject) group(name string, seen map[string]bool) (list []requirement) {
	if seen[name] {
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

// withoutSelf replaces the project's own name[extra] by what the extra holds.
func (p *pythonProject) withoutSelf(pending []requirement, setupCfg string) (list []requirement) {
	seen := map[string]bool{}
	for i := 0; i < len(pending); i++ {
		if pending[i].name != p.name {
			list = append(list, pending[i])
			continue
		}
		for _, extra := range pending[i].extras {
			if !seen[extra] {
				seen[extra] = true
				pending = append(pending, p.extra(extra, setupCfg)...)
			}
		}
	}
	return list
}

var includeLine = regexp.MustCompile(`^(?:-r|--requirement)[ =]*(\S+)`)

func (p *pythonProject) readRequirementsFile(repo *Repository, file string) (list []requirement) {
	if slices.Contains(p.requirementFiles, file) || !repo.has(file) {
		return nil
	}
	p.requirementFiles = append(p.requirementFiles, file)
	for line := range strings.Lines(repo.text(file)) {
		if included := group(includeLine, line); included != "" {
			list = append(list, p.readRequirementsFile(repo, path.Join(path.Dir(file), included))...)
		}
		for _, r := range parseRequirements(line) {
			r.spec = ""
			list = append(list, r)
		}
	}
	return list
}

// iniValue returns a key's value with its continuation lines.
func iniValue(text, section, key string) string {
	_, body, _ := strings.Cut("\n"+text, "\n["+section+"]")
	body, _, _ = strings.Cut(body, "\n[")
	return group(regexp.MustCompile(`(?m)^`+regexp.QuoteMeta(key)+`[ \t]*=(.*(?:\n[ \t#].*)*)`), body)
}

// group returns the first group of pattern's first match.
func group(pattern *regexp.Regexp, text string) string {
	if match := pattern.FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}
