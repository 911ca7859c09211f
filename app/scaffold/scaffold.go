// Package scaffold drafts a repository's env.yaml from the files it already
// has. It reads them as data and runs none of them.
package scaffold

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"certus/app/scaffold/pipeline"
	"certus/config"
)

// Options says where the draft gets its language runtimes.
type Options struct {
	// Debian drafts an environment that needs no image registry.
	Debian bool
	// OneCommit says that no later commit will use the draft, so it may leave
	// out whatever this one's tests do not load.
	OneCommit bool
	// Mends are what trying earlier drafts called for.
	Mends []Mend
}

// Result is a valid env.yaml, and what its reader should check by hand.
type Result struct {
	Text  []byte
	Notes []string
	draft *draft
}

// command is a shell line and the reason for it.
type command struct{ run, why string }

type datastore struct {
	name       string
	kind       config.DatastoreKind
	path, seed string
	// image holds a server that Debian lacks.
	image      string
	extensions []string
	// accounts and databases are those that the project expects beside Certus's own.
	accounts, databases []string
}

type service struct {
	name, run, dir string
	// port is 0 for a service that exits when it is done.
	port int
}

// draft is an env.yaml in the making.
type draft struct {
	Options
	repo *Repository
	// jobs are those of the repository's CI, and followed the runs of tests in them that the draft copies.
	jobs     []pipeline.Job
	followed []*ciTest
	choices  choices
	pythons  []*pythonProject
	nodes    []*nodeProject
	javas    []*javaProject
	// comments say where some of the lines came from.
	comments map[line]string
	// fetches are the commands of setup that fetch a runtime.
	fetches []string
	// sideInstalls are those that install Node's libraries beside another language's.
	sideInstalls []string
	// outranCI is an older image that is nearer to CI's runtime, if there is one.
	outranCI string

	releaseChosen bool
	release, oci  string
	imageWhy      string
	packages      []string
	memory, disk  string
	inputs        []string
	setup, build  []command
	datastores    []datastore
	env           map[string]string
	serviceEnv    map[string]string
	services      []service
	suites        []config.Suite
	notes         []string
}

// Draft writes an env.yaml for the repository.
func Draft(ctx context.Context, repo *Repository, options Options) (*Result, error) {
	d := &draft{Options: options, repo: repo, release: trixie, env: map[string]string{}, serviceEnv: map[string]string{}, comments: map[line]string{}}
	for _, m := range options.Mends {
		if m.choose != nil {
			m.choose(&d.choices)
		}
	}
	pythons, err := readPythonProjects(repo)
	if err != nil {
		return nil, err
	}
	nodes, err := readNodeProjects(repo)
	if err != nil {
		return nil, err
	}
	modules, err := readGoModules(repo)
	if err != nil {
		return nil, err
	}
	crates := cargoRoots(repo)
	d.javas = readJavaProjects(repo)
	if d.choices.withoutNode {
		nodes = nil
		d.note("Node's libraries could not be installed, so its projects are left out.")
	}
	if len(nodes)+len(modules)+len(crates)+len(d.javas) > 0 {
		pythons = slices.DeleteFunc(pythons, func(p *pythonProject) bool { return p.isTooling(repo) })
	}
	d.pythons, d.nodes = pythons, nodes
	d.readCI()
	compose := d.readCompose(ctx)
	// Bookworm's Go is too old to build with coverage, and it has no pgvector.
	d.releaseChosen = len(modules)+len(crates) > 0 || d.needsVector(compose)
	// Python goes first: its version is the hardest to come by, so it chooses the image.
	d.addPython(pythons)
	d.addGo(modules)
	d.addJava()
	d.addRust(crates)
	hasOtherLanguage := len(pythons)+len(modules)+len(d.javas)+len(crates) > 0
	d.addNode(nodes, hasOtherLanguage)
	d.addApplication(compose, pythons, nodes)
	d.addTestTools()
	for _, m := range options.Mends {
		if m.edit != nil {
			m.edit(d)
		}
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if len(nodes) == 0 && !hasOtherLanguage {
		d.note("No Python, Node, Go, Java or Rust project was found. Add your toolchain to image.packages.")
	}
	d.notePassedOver()
	if len(d.suites) == 0 {
		d.note("No test suite was declared. Any runner that writes JUnit XML or TAP will do: tests: {runner: junit, run: COMMAND, report: FILE}.")
	}
	text := d.render()
	if _, err := config.ParseEnv(config.EnvPath, text); err != nil {
		return nil, fmt.Errorf("the repository's files lead to an env.yaml that is not valid, so none was written:\n%w", err)
	}
	return &Result{Text: text, Notes: d.notes, draft: d}, nil
}

// notePassedOver names the projects whose tests the draft does not run.
func (d *draft) notePassedOver() {
	dirs := slices.Clone(d.repo.passedOver)
	for len(d.suites) > config.MaxSuites {
		dirs, d.suites = append(dirs, d.suites[len(d.suites)-1].Dir), d.suites[:len(d.suites)-1]
	}
	if slices.Sort(dirs); len(dirs) > 0 {
		d.note("A draft holds %d suites, up to %d folders deep. It leaves out the %d in: %.1000s.", config.MaxSuites, maxProjectDepth, len(dirs), strings.Join(dirs, ", "))
	}
}

func (d *draft) note(format string, args ...any) {
	d.notes = appendNew(d.notes, printable(fmt.Sprintf(format, args...)))
}

func (d *draft) install(packages ...string) { d.packages = appendNew(d.packages, packages...) }

func (d *draft) addFetch(c command) {
	d.setup, d.fetches = append(d.setup, c), append(d.fetches, c.run)
}

// input makes those of the files that exist inputs of setup.
func (d *draft) input(files ...string) {
	for _, file := range files {
		if d.repo.has(file) {
			d.inputs = appendNew(d.inputs, globLiteral(file))
		}
	}
}

func appendNew[T comparable](list []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// addTestTools installs the programs that tests often call and that a minimal
// image lacks.
func (d *draft) addTestTools() {
	tools := map[string]string{"git": "git", "less": "less", "make": "make", "curl": "curl", "openssl": "openssl", "ps": "procps"}
	for _, file := range d.repo.under(".", isTestSource) {
		text := d.repo.text(file)
		if !spawns.MatchString(text) {
			continue
		}
		for _, word := range quotedWord.FindAllStringSubmatch(text, -1) {
			if name, ok := tools[word[1]]; ok {
				d.install(name)
			}
		}
	}
}
