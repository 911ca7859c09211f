package scaffold

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"certus/app/scaffold/pipeline"
	"certus/config"
)

// nodeProject is a folder with a package.json.
type nodeProject struct {
	dir string
	// test is how CI or its scripts run its tests, and manager the program that installs it, once setup does.
	test    *ciTest
	manager string

	Main, PackageManager          string
	Exports, Workspaces           json.RawMessage
	Scripts                       map[string]string
	Dependencies, DevDependencies map[string]string
	Engines, Volta                struct{ Node string }
}

func (p *nodeProject) requires(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return p.Dependencies[name]+p.DevDependencies[name] != "" })
}

func readNodeProjects(repo *Repository) ([]*nodeProject, error) {
	var projects []*nodeProject
	for _, dir := range repo.projectDirs("package.json") {
		project, file := &nodeProject{dir: dir}, path.Join(dir, "package.json")
		text := repo.text(file)
		// npm tolerates fields of the wrong type, so only bad syntax is an error.
		if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text), project)); ok {
			return nil, fmt.Errorf("%s:%d: %w", printable(file), 1+strings.Count(text[:syntax.Offset], "\n"), syntax)
		}
		projects = append(projects, project)
	}
	if len(projects) == 0 && slices.ContainsFunc(repo.files, func(file string) bool {
		return isJavaScript(file) && isTestSource(file) && strings.Contains(repo.text(file), "node:test")
	}) {
		projects = []*nodeProject{{dir: "."}}
	}
	return projects, nil
}

// addNode sets up the projects. Beside another language, a package.json with
// neither tests nor a server is taken for tooling and left out.
func (d *draft) addNode(projects []*nodeProject, secondary bool) {
	var roots []*nodeProject
	for _, p := range projects {
		root := p
		if i := slices.IndexFunc(projects, func(outer *nodeProject) bool { return d.isWorkspace(outer) && within(p.dir, outer.dir) }); i >= 0 {
			root = projects[i]
		}
		// A workspace whose root runs the tests runs those of its members too.
		tested := (root == p || !d.hasNodeSuite(root.dir)) && d.addNodeSuite(p)
		if tested || !secondary && p == projects[0] || p.dir == "." && p.server() != "" || d.ciBuilds(p) || slices.Contains(d.choices.nodeDirs, p.dir) {
			roots = appendNew(roots, root)
		}
	}
	if len(roots) == 0 {
		return
	}
	d.memory, d.disk = "2GiB", "8GiB"
	d.addNodeRuntime(roots[0])
	start := len(d.setup)
	for _, root := range roots {
		d.addNodeInstall(root)
	}
	if secondary {
		for _, c := range d.setup[start:] {
			d.sideInstalls = append(d.sideInstalls, c.run)
		}
	}
}

func (d *draft) isWorkspace(p *nodeProject) bool {
	return len(p.Workspaces) > 0 || strings.Contains(d.repo.text(path.Join(p.dir, "pnpm-workspace.yaml")), "packages:")
}

// server is the command that starts the project's web server, if it has one.
func (p *nodeProject) server() string {
	if !slices.ContainsFunc([]string{"express", "fastify", "koa", "hono", "@hapi/hapi", "@nestjs/core", "next"},
		func(name string) bool { return p.Dependencies[name] != "" }) {
		return ""
	}
	return p.Scripts["start"]
}

// rebuild compiles against the headers that came with Node, which node-gyp would otherwise download.
const rebuild = `npm_config_nodedir=$(node -p 'path.resolve(process.execPath, "../..")') npm rebuild `

const userInstall = "npm install --global --prefix ~/.local --no-audit --no-fund "

func (d *draft) addNodeRuntime(p *nodeProject) {
	r := runtime{tool: pipeline.Node, pinned: d.repo.pinned(p.dir, "nodejs", ".nvmrc", ".node-version"), allowed: p.Engines.Node, tested: d.versions(p.test, pipeline.Node)}
	if r.pinned.Text == "" {
		r.pinned = pipeline.Value{Text: versionNumber.FindString(p.Volta.Node), At: pipeline.Place{File: path.Join(p.dir, "package.json")}}
	}
	if !d.Debian && d.oci == "" {
		d.useImageOf(r)
		if d.releaseChosen {
			d.oci += "-" + d.release // The plain tag may be built on an older one.
		}
		return
	}
	d.install("nodejs", "npm")
	// Another language's image is built on the newest release.
	d.releaseChosen = d.releaseChosen || d.oci != ""
	if series := d.mustFetch(r); series != "" {
		d.install("curl", "xz-utils")
		d.addFetch(command{"N_PREFIX=~/.local npx --yes n " + series, fmt.Sprintf("Debian %s has no Node %s, so n fetches it. %s", d.release, series, from(r.best().At))})
	}
}

var (
	packageManager = regexp.MustCompile(`^(?:pnpm|yarn)@(\d+\.\d+\.\d+)`)
	pnpmLockFormat = regexp.MustCompile(`^lockfileVersion: '?(\d+)`)
	// pnpmByLock gives the last pnpm that reads an old lock.
	pnpmByLock = map[string]string{"5": "7", "6": "8"}
	// addon matches the usual packages that have no use until their install script has run.
	addon    = regexp.MustCompile(`^(better-sqlite3|sqlite3|bcrypt|argon2|canvas|node-pty|re2|libxmljs2?)$`)
	gitHooks = regexp.MustCompile(`husky|simple-git-hooks|lefthook|git config|patch-package`)
)

func (d *draft) addNodeInstall(p *nodeProject) {
	if !d.repo.has(path.Join(p.dir, "package.json")) {
		return
	}
	for _, name := range []string{"package.json", "package-lock.json", "npm-shrinkwrap.json", "yarn.lock", ".yarnrc.yml", "pnpm-lock.yaml", "pnpm-workspace.yaml", ".npmrc"} {
		d.input(path.Join(p.dir, name))
	}
	if d.isWorkspace(p) {
		d.inputs = appendNew(d.inputs, path.Join(globLiteral(p.dir), "**/package.json"))
	}
	for _, folder := range []string{"patches", ".yarn"} {
		if folder = path.Join(p.dir, folder); len(d.repo.under(folder, func(string) bool { return true })) > 0 {
			d.inputs = append(d.inputs, globLiteral(folder)+"/**")
		}
	}
	builds := d.nodeBuild(p)
	manager, install := d.nodeInstaller(p, len(builds) > 0 || d.ciBuilds(p) || slices.Contains(d.choices.nodeDirs, p.dir))
	p.manager = manager
	d.setup = append(d.setup, command{run: inDir(p.dir, install)})

	var addons []string
	for _, dependencies := range []map[string]string{p.Dependencies, p.DevDependencies} {
		for name := range dependencies {
			if addon.MatchString(name) {
				addons = appendNew(addons, name)
			}
		}
	}
	if slices.Sort(addons); len(addons) > 0 {
		d.install("build-essential", "python3")
		d.setup = append(d.setup, command{inDir(p.dir, rebuild+strings.Join(addons, " ")), "These have native code."})
	}
	if p.requires("patch-package") {
		d.setup = append(d.setup, command{run: inDir(p.dir, "node_modules/.bin/patch-package")})
	}
	// Its client is made by an install script, from a schema that setup does not have.
	if p.requires("prisma") && len(d.repo.under(p.dir, func(file string) bool { return path.Ext(file) == ".prisma" })) > 0 {
		d.install("openssl")
		d.addBuild(inDir(p.dir, "npx --no-install prisma generate"), "")
	}
	for _, script := range builds {
		d.addBuild(inDir(p.dir, manager+" run "+script), "")
	}
}

// nodeInstaller leaves install scripts out: the project's own need sources
// that setup does not have, and most others download browsers or git hooks.
func (d *draft) nodeInstaller(p *nodeProject, builds bool) (manager, install string) {
	version := group(packageManager, p.PackageManager)
	switch lock := d.repo.first(p.dir, "package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock"); {
	case path.Base(lock) == "pnpm-lock.yaml":
		version = cmp.Or(version, pnpmByLock[group(pnpmLockFormat, d.repo.text(lock))])
		for _, tested := range d.versions(p.test, pipeline.PNPM) {
			version = cmp.Or(version, tested.Text)
		}
		d.setup = appendNew(d.setup, command{run: userInstall + "pnpm@" + cmp.Or(version, "10")})
		return "pnpm", "pnpm install --frozen-lockfile --ignore-scripts"
	case path.Base(lock) == "yarn.lock" && strings.Contains(d.repo.text(lock), "\n__metadata:"):
		d.setup = appendNew(d.setup, command{run: userInstall + "@yarnpkg/cli-dist@" + cmp.Or(version, "4")})
		return "yarn", "YARN_NODE_LINKER=node-modules yarn install --immutable --mode=skip-build"
	case path.Base(lock) == "yarn.lock":
		d.setup = appendNew(d.setup, command{run: userInstall + "yarn@1"})
		return "yarn", "yarn install --frozen-lockfile --ignore-scripts --ignore-engines"
	case lock == "":
		install = "npm install --no-package-lock"
	case d.choices.staleNodeLock:
		install = "npm install --no-save"
	default:
		install = "npm ci"
	}
	if d.choices.loosePeers || p.test.runs("--legacy-peer-deps") {
		install += " --legacy-peer-deps"
	}
	lacksNPMPkg := strings.HasPrefix(d.oci, "node:") && allows("<16", versionNumber.FindString(d.oci))
	if tools := d.unusedTools(p); len(tools) > 0 && !builds && !lacksNPMPkg {
		d.setup = append(d.setup, command{inDir(p.dir, "npm pkg delete "+strings.Join(tools, " ")), "No test loads these, and they are slow to install. Take out any that a test comes to need."})
	}
	return "npm", install + " --ignore-scripts --no-audit --no-fund"
}

var lintTool = regexp.MustCompile(`^(@?(typescript-)?eslint[\w/-]*|@?commitlint[\w/-]*|@biomejs/biome|(neo)?standard|xo|prettier[\w-]*|` +
	`husky|pre-commit|lint-staged|tsd|tstyche|typedoc[\w-]*|@?semantic-release[\w/-]*|release-it|@changesets/cli)$`)

// unusedTools names, as npm pkg does, the linters and release tools that no source
// or test names. Other development dependencies stay for a later test, or for a
// runner that loads plugins unnamed, as all but a bare node --test do.
func (d *draft) unusedTools(p *nodeProject) (keys []string) {
	bare := d.OneCommit && p.server() == "" && !d.isWorkspace(p) && slices.ContainsFunc(d.suites, func(s config.Suite) bool {
		return s.Dir == p.dir && s.Runner == config.NodeTest && s.Run == "" && len(s.Env) == 0
	})
	loaded := map[string]bool{"patch-package": true}
	for _, file := range d.repo.under(p.dir, func(file string) bool {
		return isJavaScript(file) && (isSource(file) || testSource.MatchString(file)) && !toolConfig.MatchString(file)
	}) {
		for _, match := range packageName.FindAllStringSubmatch(d.repo.text(file), -1) {
			loaded[match[1]] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.DevDependencies)) {
		if (lintTool.MatchString(name) || bare && plainName.MatchString(name)) && !loaded[name] {
			keys = append(keys, "devDependencies."+name)
		}
	}
	return keys
}

var (
	packageName = regexp.MustCompile(`["']((?:@[\w-]+/)?[\w-]+)["'/]`)
	plainName   = regexp.MustCompile(`^(@[\w-]+/)?[\w-]+$`)
	// toolConfig matches files, such as eslint.config.js, that no test loads.
	toolConfig = regexp.MustCompile(`(\.config|rc|\.d|\.test-d)\.\w+$`)
	builtPath  = regexp.MustCompile(`(?:^|[\s"'/])((?:dist|build|lib|out)/)`)
)

// nodeBuild lists the scripts that must run before the project can be used.
func (d *draft) nodeBuild(p *nodeProject) (scripts []string) {
	if script := p.Scripts["postinstall"]; script != "" && !gitHooks.MatchString(script) {
		scripts = append(scripts, "postinstall")
	}
	if p.Scripts["build"] == "" {
		return scripts
	}
	needed := strings.HasPrefix(p.server(), "next ") || d.isWorkspace(p)
	// Tests and the server need a build only if they name its output.
	users := []string{p.server(), p.Scripts["test"]}
	for _, file := range d.repo.under(p.dir, func(file string) bool { return isJavaScript(file) && isTestSource(file) }) {
		for _, match := range relativeImport.FindAllStringSubmatch(d.repo.text(file), -1) {
			if target := path.Join(path.Dir(file), match[1]); target == p.dir {
				users = appendNew(users, p.Main+" "+string(p.Exports))
			} else {
				users = appendNew(users, strings.TrimPrefix(target, p.dir+"/")+"/")
			}
		}
	}
	for _, text := range users {
		if folder := group(builtPath, text); folder != "" && !strings.Contains(text, "src/"+folder) {
			needed = needed || len(d.repo.under(path.Join(p.dir, folder), func(string) bool { return true })) == 0
		}
	}
	if needed {
		scripts = append(scripts, "build")
	}
	return scripts
}

var relativeImport = regexp.MustCompile(`(?:from |require\(|import\()["'](\.\.[^"']*)["']`)
