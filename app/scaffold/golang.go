package scaffold

import (
	"errors"
	"go/parser"
	"go/token"
	"go/version"
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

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
	newest := debianGo
	for _, m := range modules {
		if m.file.Go != nil && version.Compare("go"+m.file.Go.Version, "go"+newest) > 0 {
			newest = m.file.Go.Version
		}
	}
	d.memory, d.disk = "2GiB", "8GiB"
	if !d.Debian && d.oci == "" {
		d.oci = "golang:" + leading(versionNumber.FindString(newest), 2)
	} else {
		d.install("golang-go")
	}
	d.setup = append(d.setup, command{"go env -w GOTOOLCHAIN=auto", "Go fetches a newer toolchain itself when go.mod asks for one."})
	// A replace directive or a workspace may point at any module of the repository.
	d.inputs = append(d.inputs, "**/go.{mod,sum}")
	d.input("go.work", "go.work.sum")
	for _, m := range modules {
		sources := d.repo.under(m.dir, func(file string) bool {
			return path.Ext(file) == ".go" && !aside.MatchString(file) && owner(modules, file) == m.dir
		})
		external, cgo := d.goImports(m, sources, modules)
		if cgo {
			d.install("gcc", "libc6-dev")
		}
		if d.repo.has(path.Join(m.dir, "vendor/modules.txt")) {
			external = nil
		}
		d.setup = append(d.setup, command{run: inDir(m.dir, "go mod download")})
		if len(external) > 0 {
			d.setup = append(d.setup, command{
				inDir(m.dir, "go build "+strings.Join(external, " ")+" || true"),
				"Compile the dependencies once. This only saves time, so a stale list does no harm.",
			})
		}
		if slices.ContainsFunc(sources, func(file string) bool { return strings.HasSuffix(file, "_test.go") }) {
			d.suites = append(d.suites, config.Suite{Runner: "go", Dir: m.dir})
		}
	}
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
	for _, source := range sources {
		file, err := parser.ParseFile(token.NewFileSet(), "", d.repo.text(source), parser.ImportsOnly)
		if err != nil {
			continue
		}
		for _, spec := range file.Imports {
			name := strings.Trim(spec.Path.Value, "\"`")
			cgo = cgo || name == "C" || name == "github.com/mattn/go-sqlite3"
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
