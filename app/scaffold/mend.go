package scaffold

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"certus/app/scaffold/triage"
	"certus/config/shell"
)

// Stage is the part of a draft that went wrong.
type Stage int

// The stages.
const (
	InImage Stage = iota
	InSetup
	InBuild
	InService
	InSuite
)

// Trouble is something that went wrong when a draft was tried.
type Trouble struct {
	Stage Stage
	// Command is the one of setup or build that failed.
	Command string
	Log     string
}

// Mend is one edit of a draft. It is made by drafting again with Options.Mends.
type Mend struct {
	// Edit says what it does, and Because quotes the log.
	Edit, Because string
	choose        func(*choices)
	edit          func(*draft)
}

// choices are the mends that change how a draft is made, and not one line of it.
type choices struct {
	// imageRuntimes does without fetching a pinned runtime.
	imageRuntimes bool
	// python is a range for a project that pins none.
	python                                 string
	buildPython                            bool
	pythonGroups, pythonFiles, pythonTools []string
	// nodeDirs are the Node projects to install though they have no tests.
	nodeDirs                               []string
	loosePeers, staleNodeLock, withoutNode bool
	// oldRuntimes follows CI to a version whose support has ended.
	oldRuntimes                bool
	mavenInTwins, shortGoTests bool
}

// Mends returns the edits that may cure the troubles, but for those that the draft has had already.
func (r *Result) Mends(troubles []Trouble) (mends []Mend) {
	d := r.draft
	add := func(m Mend, because string) (added bool) {
		same := func(other Mend) bool { return other.Edit == m.Edit }
		if added = m.Edit != "" && !slices.ContainsFunc(d.Mends, same); added && !slices.ContainsFunc(mends, same) {
			m.Edit, m.Because = printable(m.Edit), printable(fmt.Sprintf("%.200s", because))
			mends = append(mends, m)
		}
		return added
	}
	for _, t := range troubles {
		mended := false
		for _, cause := range append(triage.Causes(t.Log), triage.Naming(t.Log, d.unsetVariables())...) {
			mended = add(d.mendFor(cause, t), cause.Line) || mended
		}
		if !mended {
			add(d.lastResort(t), strings.Join(triage.Relevant(t.Log, 1), ""))
		}
	}
	return mends
}

// because is the comment on a line that a mend adds.
func because(c triage.Cause) string { return fmt.Sprintf("A try without it gave: %.200s", c.Line) }

func choice(edit string, choose func(*choices)) Mend { return Mend{Edit: edit, choose: choose} }

var (
	useImageRuntimes = choice("use the image's own tools, since the pinned ones could not be fetched", func(c *choices) { c.imageRuntimes = true })
	shortGoTest      = regexp.MustCompile(`testing\.Short\(\)`)
)

func (d *draft) mendFor(c triage.Cause, t Trouble) Mend {
	switch c.Kind {
	case triage.SystemPackage:
		return d.mendPackages(c)
	case triage.UnknownPackage:
		if slices.Contains(d.packages, c.Name) {
			return Mend{Edit: "leave out the package " + c.Name, edit: func(d *draft) {
				d.packages = slices.DeleteFunc(d.packages, func(name string) bool { return name == c.Name })
				d.note("Debian has no package %s, so it is left out.", c.Name)
			}}
		}
	case triage.Variable:
		return d.mendVariable(c, t.Stage)
	case triage.Datastore, triage.Socket, triage.Account, triage.Database:
		return d.mendDatastore(c)
	case triage.Migration:
		if run := d.guessMigration(); run != "" {
			return Mend{Edit: "migrate the database with: " + run, edit: func(d *draft) { d.setMigration([]string{run}, because(c)) }}
		}
	case triage.Path:
		return d.mendPath(c, t.Stage)
	case triage.StaticFiles, triage.Metadata, triage.PythonModule, triage.PythonTool, triage.NewPython:
		return d.mendPython(c)
	case triage.InstallScript:
		if i := slices.IndexFunc(d.nodes, func(p *nodeProject) bool { return p.manager != "" }); i >= 0 {
			// With no names, npm would run the project's own scripts too, which need its sources.
			run := inDir(d.nodes[i].dir, rebuild+"$(cd node_modules && ls -d [!@]* @*/* 2>/dev/null)")
			return Mend{Edit: "run the install scripts of Node's libraries", edit: func(d *draft) {
				d.install("build-essential", "python3")
				d.setup = append(d.setup, command{run, because(c)})
			}}
		}
	case triage.Offline:
		return choice("let Maven fetch the rest as it compiles in each twin", func(c *choices) { c.mavenInTwins = true })
	case triage.Wrapper:
		return useImageRuntimes
	case triage.Docker:
		if d.repo.mentions(d.repo.under(".", isTestSource), shortGoTest) {
			return choice("run Go's tests with -short, since a twin has no Docker", func(c *choices) { c.shortGoTests = true })
		}
	case triage.Peers:
		return choice("install with --legacy-peer-deps", func(c *choices) { c.loosePeers = true })
	case triage.StaleLock:
		return choice("use npm install, since the lock is behind package.json", func(c *choices) { c.staleNodeLock = true })
	case triage.Memory:
		if size := doubled(d.memory, 1<<30, 8<<30); size != "" {
			return Mend{Edit: "raise the memory to " + size, edit: func(d *draft) { d.memory = size }}
		}
	case triage.Disk:
		if size := doubled(d.disk, 4<<30, 32<<30); size != "" {
			return Mend{Edit: "raise the disk to " + size, edit: func(d *draft) { d.disk = size }}
		}
	}
	return Mend{}
}

// doubled is twice a size, which may be unset, or "" if that passes a limit.
func doubled(size string, unset, limit uint64) string {
	bytes, err := humanize.ParseBytes(size)
	if err != nil {
		bytes = unset
	}
	if 2*bytes > limit {
		return ""
	}
	return fmt.Sprintf("%dGiB", (2*bytes+1<<30-1)>>30)
}

// lastResort answers a failure that has no known reason.
func (d *draft) lastResort(t Trouble) Mend {
	if t.Stage == InSuite {
		if m := d.mendSilentDatastore(); m.Edit != "" {
			return m
		}
	}
	switch {
	case t.Stage == InSetup && slices.Contains(d.fetches, t.Command):
		return useImageRuntimes
	case (t.Stage == InSetup || t.Stage == InSuite) && d.outranCI != "":
		return choice("use "+d.outranCI+", which is nearer to CI's", func(c *choices) { c.oldRuntimes = true })
	case t.Stage == InSetup && slices.Contains(d.sideInstalls, t.Command):
		return choice("leave out the Node projects, which could not be installed", func(c *choices) { c.withoutNode = true })
	case t.Stage == InBuild && t.Command != "":
		return Mend{Edit: "leave out of the build: " + t.Command, edit: func(d *draft) {
			d.build = slices.DeleteFunc(d.build, func(c command) bool { return c.run == t.Command })
			d.note("This failed, and is left out of the build: %s", t.Command)
		}}
	}
	return Mend{}
}

func (d *draft) mendPackages(c triage.Cause) Mend {
	wanted := strings.Fields(c.Name)
	// Whatever needs a compiler for Python will next need its headers.
	if c.Name == "build-essential" && len(d.pythons) > 0 && d.oci == "" {
		wanted = append(wanted, "python3-dev")
	}
	if wanted = slices.DeleteFunc(wanted, func(name string) bool { return slices.Contains(d.packages, name) }); len(wanted) == 0 {
		return Mend{}
	}
	return Mend{Edit: "install " + strings.Join(wanted, " and "), edit: func(d *draft) {
		d.install(wanted...)
		d.comments[line{"packages", wanted[0]}] = because(c)
	}}
}

func (d *draft) mendPython(c triage.Cause) Mend {
	module := normalise(strings.Split(c.Name, ".")[0])
	// A library is nearly always named for its module.
	provides := func(r requirement) bool {
		return slices.Contains([]string{module, "py" + module, "python-" + module, "django-" + module, module + "-binary", module + "-py"}, r.name)
	}
	for _, p := range d.pythons {
		switch {
		case c.Kind == triage.PythonTool:
			return choice("install "+c.Name, func(o *choices) { o.pythonTools = append(o.pythonTools, c.Name) })
		case c.Kind == triage.NewPython && d.mayUseOlderPython(p.runtime):
			return choice("use Python 3.11", func(o *choices) { o.python = "3.11" })
		case c.Kind == triage.StaticFiles && p.site() != "":
			return d.buildMend(inDir(p.site(), "python3 manage.py collectstatic --noinput"), c)
		case c.Kind != triage.PythonModule && c.Kind != triage.Metadata:
			continue
		case p.packaged && !p.built && (module == p.name || normalise(c.Name) == p.name):
			return choice("install the project with its build backend", func(o *choices) { o.buildPython = true })
		}
		for _, lists := range []map[string][]requirement{p.groups, p.extras} {
			for _, name := range slices.Sorted(maps.Keys(lists)) {
				if slices.ContainsFunc(lists[name], provides) && !slices.ContainsFunc(p.requirements, provides) {
					return choice("install the libraries under "+name, func(o *choices) { o.pythonGroups = append(o.pythonGroups, name) })
				}
			}
		}
		for _, file := range d.repo.under(p.dir, func(file string) bool { return path.Ext(file) == ".txt" && strings.Contains(file, "requirements") }) {
			if slices.ContainsFunc(parseRequirements(strings.Split(d.repo.text(file), "\n")...), provides) && !slices.ContainsFunc(p.requirements, provides) {
				return choice("install "+file, func(o *choices) { o.pythonFiles = append(o.pythonFiles, file) })
			}
		}
	}
	return Mend{}
}

// mayUseOlderPython reports whether the draft has a newer Python than 3.11 by its own guess.
func (d *draft) mayUseOlderPython(r runtime) bool {
	older, has := shipped(r.tool, bookworm), r.best().Text
	if d.Debian {
		has = shipped(r.tool, d.release)
	}
	_, isTested := r.tests(has)
	return r.pin() == "" && !isTested && allows(r.allowed, older) && allows(">"+r.series(older), has)
}

func (d *draft) buildMend(run string, c triage.Cause) Mend {
	if slices.ContainsFunc(d.build, func(c command) bool { return c.run == run }) {
		return Mend{}
	}
	return Mend{Edit: "add to the build: " + run, edit: func(d *draft) { d.addBuild(run, because(c)) }}
}

var (
	builtFolder = regexp.MustCompile(`(^|/)(dist|build|out|lib|\.next|generated|bundles?)(/|$)|webpack-stats|manifest\.json$`)
	dataFolder  = regexp.MustCompile(`(?m)^/?((?:[\w-]+/)*(?:data|db|database|instance|storage|te?mp|var))/?\*?$`)
	plainPath   = regexp.MustCompile(`^[\w.@-]+(/[\w.@-]+)*$`)
)

// mendPath supplies what the repository leaves out: a build's output, a copy of an example, or an empty folder.
func (d *draft) mendPath(c triage.Cause, stage Stage) Mend {
	if c.Name == "" {
		var folders []string
		for _, match := range dataFolder.FindAllStringSubmatch(d.repo.text(".gitignore"), 8) {
			if !d.repo.hasFolder(match[1]) && !d.repo.has(match[1]) {
				folders = append(folders, "./"+match[1])
			}
		}
		if len(folders) == 0 {
			return Mend{}
		}
		return d.buildMend("mkdir -p "+words(folders), c)
	}
	name := path.Clean(strings.TrimPrefix(strings.TrimPrefix(c.Name, "all:"), workspace+"/"))
	if stage == InSetup {
		return d.mendInput(name, c)
	}
	if builtFolder.MatchString(name) && !path.IsAbs(name) && !strings.Contains(name, "node_modules") {
		return d.mendNodeBuild(name, c)
	}
	if !plainPath.MatchString(name) || strings.HasPrefix(name, "..") || d.repo.has(name) {
		return Mend{}
	}
	stem, extension := strings.TrimSuffix(name, path.Ext(name)), path.Ext(name)
	for _, mark := range []string{".example", ".sample", ".dist", ".template", "-example", "_example", "-sample"} {
		if example := d.repo.first(".", name+mark, stem+mark+extension); example != "" {
			return d.buildMend("cp "+words([]string{"./" + example, "./" + name}), c)
		}
	}
	if extension != "" {
		name = path.Dir(name)
	}
	// A bare word may as well be a program, and code is no folder.
	isFolder := strings.Contains(c.Name, "/") && !strings.Contains(c.Line, "module") && !strings.Contains(c.Line, "import") || strings.Contains(c.Line, "Directory '")
	if !isFolder || d.repo.hasFolder(name) {
		return Mend{}
	}
	return d.buildMend("mkdir -p "+shell.Word("./"+name), c)
}

// mendInput shows setup a file of the repository that it asks for.
func (d *draft) mendInput(name string, c triage.Cause) Mend {
	if !d.repo.has(name) || slices.Contains(d.inputs, globLiteral(name)) {
		return Mend{}
	}
	return Mend{Edit: "give setup the file " + name, edit: func(d *draft) {
		d.input(name)
		d.comments[line{"inputs", globLiteral(name)}] = because(c)
	}}
}

// mendNodeBuild runs the build script of the project that is nearest to a missing file, or else of any.
func (d *draft) mendNodeBuild(name string, c triage.Cause) Mend {
	var nearest *nodeProject
	for _, p := range d.nodes {
		if p.Scripts["build"] != "" && (nearest == nil || within(name, p.dir)) {
			nearest = p
		}
	}
	if nearest == nil || slices.ContainsFunc(d.build, func(c command) bool { return c.run == inDir(nearest.dir, d.managerOf(nearest.dir)+" run build") }) {
		return Mend{}
	}
	return Mend{
		Edit:   "run the build script of " + path.Join(nearest.dir, "package.json"),
		choose: func(o *choices) { o.nodeDirs = append(o.nodeDirs, nearest.dir) },
		edit:   func(d *draft) { d.addBuild(inDir(nearest.dir, d.managerOf(nearest.dir)+" run build"), because(c)) },
	}
}
