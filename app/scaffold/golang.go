package scaffold

import (
	"errors"
	"go/parser"
	"go/token"
	"go/version"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"certus/app/scaffold/pipeline"
	"certus/config"
	"certus/config/shell"
)

// debianGo is the Go of trixie. Bookworm's is too old to build with coverage.
const debianGo = "1.24"

type goModule struct {
	dir  string
	file *modfile.File
}

func readGoModules(repo *Repository) ([]goModule, error) {
	var modules []goModule
	for _, dir := range repo.projectDirs("go.mod") {
		name := path.Join(dir, "go.mod")
		file, err := modfile.ParseLax(name, []byte(repo.text(name)), nil)
		if err != nil {
			return nil, errors.New(printable(err.Error()))
		}
		modules = append(modules, goModule{dir, file})
	}
	return modules, nil
}

func (d *draft) addGo(modules []goModule) {
	if len(modules) == 0 {
		return
	}
	newest, tests := pipeline.Value{Text: debianGo}, make([]*ciTest, len(modules))
	consider := func(v pipeline.Value) {
		if version.Compare("go"+v.Text, "go"+newest.Text) > 0 {
			newest = v
		}
	}
	for i, m := range modules {
		file := path.Join(m.dir, "go.mod")
		for _, match := range goVersionLine.FindAllStringSubmatch(d.repo.text(file), 2) {
			consider(pipeline.Value{Text: match[1], At: pipeline.Place{File: file}})
		}
		tests[i] = d.findTest(m.dir, nil, isGoTest, "make test")
		for _, v := range d.versions(tests[i], pipeline.Go) {
			consider(v)
		}
	}
	d.memory, d.disk = "2GiB", "8GiB"
	const fetches = "Go fetches a newer toolchain itself when go.mod asks for one."
	if !d.Debian && d.oci == "" {
		d.useImage("golang", pipeline.Value{Text: leading(newest.Text, 2), At: newest.At})
		// The image sets this variable, which outweighs go env.
		d.env["GOTOOLCHAIN"], d.comments[line{"env", "GOTOOLCHAIN"}] = "auto", fetches
	} else {
		d.install("golang-go")
		d.setup = append(d.setup, command{
			inDir(modules[0].dir, `go env -w GOTOOLCHAIN=auto && go env -w GOTOOLCHAIN="$(go env GOVERSION)+auto"`),
			fetches + " Using it in every folder has its library compiled once.",
		})
	}
	// A replace directive or a workspace may point at any module of the repository.
	d.inputs = append(d.inputs, "**/go.{mod,sum}")
	d.input("go.work", "go.work.sum")
	for i, m := range modules {
		sources := d.repo.under(m.dir, func(file string) bool {
			return path.Ext(file) == ".go" && !aside.MatchString(file) && owner(modules, file) == m.dir
		})
		external, cgo := d.goImports(m, sources, modules)
		if cgo {
			d.install("gcc", "libc6-dev")
		}
		if d.repo.has(path.Join(m.dir, "vendor/modules.txt")) {
			external = nil
		} else {
			d.setup = append(d.setup, command{run: inDir(m.dir, "go mod download")})
		}
		hasTests := slices.ContainsFunc(sources, func(file string) bool { return strings.HasSuffix(file, "_test.go") })
		if len(external) > 0 && (hasTests || i == 0) {
			// With other tags than the tests', some packages would be compiled again.
			build := words(append([]string{"go", "build"}, keepFlags(tests[i].args(m.dir), goTagsFlag)...))
			d.setup = append(d.setup, command{
				inDir(m.dir, build+" "+strings.Join(external, " ")+" || true"),
				"Compile the dependencies once. This only saves time, so a stale list does no harm.",
			})
		}
		if hasTests {
			suite := config.Suite{Runner: config.GoTest, Dir: m.dir}
			flags := keepFlags(tests[i].args(m.dir), goTestFlag)
			if d.choices.shortGoTests {
				flags = appendNew(flags, "-short")
			}
			if len(flags) > 0 {
				suite.Run = words(append([]string{"go", "test"}, flags...))
			}
			d.addSuite(suite, tests[i])
		}
	}
}

var (
	goVersionLine = regexp.MustCompile(`(?m)^(?:go |toolchain go)(\d+\.\d+(?:\.\d+)?)`)
	// goTestFlag matches the flags that decide which tests there are, and whether packages may share a database.
	goTestFlag = regexp.MustCompile(`^--?(?:(tags|p|skip)|short)$`)
	goTagsFlag = regexp.MustCompile(`^--?(tags)$`)
)

func isGoTest(c pipeline.Command) bool {
	onlyMeasures := slices.ContainsFunc(c.Words, func(word string) bool { return strings.HasPrefix(word, "-bench") || strings.HasPrefix(word, "-fuzz") })
	return !onlyMeasures && (c.Program() == "gotestsum" || c.Program() == "go" && len(c.Words) > 1 && c.Words[1] == "test")
}

// owner returns the folder of the innermost module that holds a file.
func owner(modules []goModule, file string) (dir string) {
	for _, m := range modules {
		if within(file, m.dir) {
			dir = m.dir
		}
	}
	return dir
}

// goImports lists the packages of other repositories that the sources import.
func (d *draft) goImports(m goModule, sources []string, modules []goModule) (external []string, cgo bool) {
	cgo = slices.ContainsFunc(m.file.Require, func(r *modfile.Require) bool { return r.Mod.Path == "github.com/mattn/go-sqlite3" })
	for _, source := range sources {
		file, err := parser.ParseFile(token.NewFileSet(), "", d.repo.text(source), parser.ImportsOnly)
		if err != nil {
			continue
		}
		for _, spec := range file.Imports {
			name := strings.Trim(spec.Path.Value, "\"`")
			cgo = cgo || name == "C"
			required := slices.ContainsFunc(m.file.Require, func(r *modfile.Require) bool { return within(name, r.Mod.Path) })
			local := slices.ContainsFunc(modules, func(m goModule) bool { return m.file.Module != nil && within(name, m.file.Module.Mod.Path) })
			if required && !local && !strings.Contains(name, "/windows") {
				external = appendNew(external, shell.Word(name))
			}
		}
	}
	slices.Sort(external)
	return external, cgo
}
