package scaffold

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"certus/app/scaffold/pipeline"
)

// installer is the program that installs a project's libraries.
type installer string

const (
	pip    installer = "pip"
	uv     installer = "uv"
	poetry installer = "poetry"
	pdm    installer = "pdm"
	pipenv installer = "pipenv"
)

// selection is which of a project's libraries its tests get.
type selection struct {
	installer      installer
	extras, groups []string
	// lean leaves out the groups that the installer would add by itself.
	lean bool
	// files are pip's, and listed what they hold.
	files  []string
	listed requirementFiles
	// loose holds what no manifest has, such as the test runner.
	loose []requirement
	at    pipeline.Place
}

// want adds the extras and groups of these names that the project has, as extras or groups or both.
func (s *selection) want(p *pythonProject, asExtra, asGroup bool, names ...string) {
	for _, name := range names {
		if _, ok := p.extras[name]; ok && asExtra {
			s.extras = appendNew(s.extras, name)
		}
		if _, ok := p.groups[name]; ok && asGroup {
			s.groups = appendNew(s.groups, name)
		}
	}
}

var requirementTxt = regexp.MustCompile(`^(requirements|(requirements[/_.-](base|common|main|default|dev|development|local|ci|tests?|testing)|` +
	`(dev|tests?|testing)[/_-]requirements))\.txt$`)

// selectLibraries follows the project's CI, and where that is silent, the usual names.
func (d *draft) selectLibraries(p *pythonProject, test *ciTest) *selection {
	s := &selection{installer: d.lockerOf(p)}
	for _, c := range test.commands() {
		for _, words := range [][]string{c.Wrapper, c.Words} {
			if s.readInstall(d.repo, p, c.Dir, words) && s.at.File == "" {
				s.at = c.At
			}
		}
	}
	followsCI := s.at.File != ""
	if followsCI && len(s.files) > 0 && !test.runs(string(s.installer)) {
		s.installer = pip
	}
	if !followsCI {
		s.want(p, true, true, "test", "tests", "testing")
		if s.lean = len(s.extras)+len(s.groups) > 0; !s.lean {
			s.want(p, true, true, "dev", "develop")
		}
		s.loose = append(s.loose, p.groups[testsRequire]...)
	}
	if !followsCI && s.installer == pip {
		s.files = d.repo.under(p.dir, func(file string) bool { return requirementTxt.MatchString(strings.TrimPrefix(file, p.dir+"/")) })
	}
	if !s.lean && s.installer != pip {
		s.want(p, false, true, "dev")
	}
	s.want(p, true, true, d.choices.pythonGroups...)
	s.files = appendNew(s.files, slices.DeleteFunc(slices.Clone(d.choices.pythonFiles), func(file string) bool { return !within(file, p.dir) })...)
	for _, file := range s.files {
		s.listed.read(d.repo, file, true)
	}
	s.want(p, true, false, s.listed.extras...)
	p.requirements = slices.Concat(s.declared(p), s.listed.named)
	s.loose = slices.DeleteFunc(s.loose, func(r requirement) bool { return devTool.MatchString(r.name) || r.name == p.name || p.requires(r.name) })
	p.requirements = append(p.requirements, s.loose...)
	return s
}

// lockerOf is the installer whose lock or tables the project has.
func (d *draft) lockerOf(p *pythonProject) installer {
	switch has := func(name string) bool { return d.repo.has(path.Join(p.dir, name)) }; {
	case has("pyproject.toml") && has("uv.lock"):
		return uv
	case has("pyproject.toml") && has("poetry.lock"), len(p.declared.Tool.Poetry.Dependencies)+len(p.declared.Tool.Poetry.Group) > 0:
		return poetry
	case has("pyproject.toml") && has("pdm.lock"), len(p.declared.Tool.PDM.Dev) > 0:
		return pdm
	case has("Pipfile"):
		return pipenv
	}
	return pip
}

// declared is what the selection takes from the project's manifest. The project's own name[extra] stands for that extra.
func (s *selection) declared(p *pythonProject) (list []requirement) {
	pending := append(slices.Clone(p.needs), requirement{name: p.name, extras: s.extras})
	for _, name := range s.groups {
		pending = append(pending, p.groups[name]...)
	}
	seen := map[string]bool{}
	for i := 0; i < len(pending); i++ {
		if pending[i].name != p.name {
			list = append(list, pending[i])
			continue
		}
		for _, extra := range pending[i].extras {
			if !seen[extra] {
				seen[extra], pending = true, append(pending, p.extras[extra]...)
			}
		}
	}
	return list
}

var installs = regexp.MustCompile(`(?:^| )((?:uv )?pip install|uv (?:sync|run)|(?:poetry|pdm|pipenv) (?:install|sync))( .*|$)`)

// readInstall takes what a command asks for, and reports whether it installs the project's libraries.
func (s *selection) readInstall(repo *Repository, p *pythonProject, dir string, words []string) (installsProject bool) {
	program := group(installs, strings.Join(words, " "))
	if program == "" || !within(p.dir, dir) && !within(dir, p.dir) {
		return false
	}
	isPip := strings.HasSuffix(program, "pip install")
	args := words[slices.Index(words, program[strings.LastIndex(program, " ")+1:])+1:]
	for i := 0; i < len(args); i++ {
		flag, value, joined := strings.Cut(args[i], "=")
		if file, ok := strings.CutPrefix(args[i], "-r"); ok && file != "" {
			flag, value, joined = "-r", file, true
		}
		if !joined && installFlagWithValue.MatchString(flag) && i+1 < len(args) {
			value, i = args[i+1], i+1
		}
		switch flag {
		case "-r", "--requirement", "-Ur", "--with-requirements":
			if file := path.Join(dir, value); repo.has(file) && path.Base(file) != "pyproject.toml" {
				s.files = appendNew(s.files, file)
			}
			installsProject = installsProject || repo.has(path.Join(dir, value))
		case "--extra", "--extras", "-E":
			s.want(p, true, false, commaList(value)...)
		case "--group", "--only-group", "--only", "-G", "--with":
			s.want(p, program == "pdm install" || program == "pdm sync", true, commaList(value)...)
			s.lean = s.lean || strings.HasPrefix(flag, "--only")
			if flag == "--with" && program == "uv run" {
				s.loose = append(s.loose, parseRequirements(value)...)
			}
			if value == ":all" {
				s.want(p, true, true, slices.Concat(slices.Sorted(maps.Keys(p.extras)), slices.Sorted(maps.Keys(p.groups)))...)
			}
			installsProject = installsProject || len(s.groups) > 0
		case "--all-extras":
			s.want(p, true, false, slices.Sorted(maps.Keys(p.extras))...)
		case "--all-groups":
			s.want(p, false, true, slices.Sorted(maps.Keys(p.groups))...)
		case "--no-dev", "--no-default-groups":
			s.lean = true
		default:
			if folder, _, _ := strings.Cut(args[i], "["); isPip && folder != "" && path.Join(dir, folder) == p.dir {
				s.want(p, true, false, commaList(group(withExtras, args[i]))...)
				installsProject = true
			} else if isPip && !installFlagWithValue.MatchString(flag) && pipeline.Known(args[i]) {
				s.loose = append(s.loose, parseRequirements(args[i])...)
			}
		}
	}
	return installsProject || !isPip
}

var installFlagWithValue = regexp.MustCompile(`^(-[rEGcifp]|-Ur|--(requirement|with-requirements|extras?|group|only-group|no-group|only|with|without|` +
	`constraint|python|(extra-)?index-url|find-links|no-binary|only-binary|upgrade-strategy|resolution))$`)
