package suite

import (
	"bytes"
	"go/build"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"certus/config"
	"certus/engine/change"
)

// goModules returns the folder of each module, by its import path.
func goModules(s config.Suite, tree *change.Tree) map[string]string {
	modules := map[string]string{}
	for _, name := range tree.Glob([]string{"**/go.mod"}) {
		_, inside := within(s.Dir, name)
		_, above := within(path.Dir(name), s.Dir)
		text, err := tree.Read(name)
		if module := modfile.ModulePath(text); err == nil && (inside || above) && modules[module] == "" {
			modules[module] = path.Dir(name)
		}
	}
	return modules
}

// inOtherModule reports whether a Go file is beyond the reach of `go test` in the suite's folder.
func inOtherModule(s config.Suite, tree *change.Tree, name string) bool {
	if s.Runner != config.GoTest || tree.Has(path.Join(s.Dir, "go.work")) {
		return false
	}
	for dir := path.Dir(name); dir != "." && dir != s.Dir; dir = path.Dir(dir) {
		if tree.Has(dir + "/go.mod") {
			return true
		}
	}
	return false
}

// plainGoTest matches a command whose flags can be read without a shell, and choose no tags.
var plainGoTest = regexp.MustCompile(`^(go test( +-(v|short|failfast|cover|(p|parallel|count|timeout)[= ]\w+))*)?$`)

// inUnbuiltPackage reports whether build constraints exclude every file of a Go
// file's package. `go test ./...` passes over such a package, and refuses it by name.
//
// Where the command or a variable may choose tags, the package is named all the
// same: a refusal is inconclusive, but a failing test left out would pass.
func inUnbuiltPackage(env *config.Env, s config.Suite, tree *change.Tree, name string) bool {
	if s.Runner != config.GoTest || !tree.Has(name) || !plainGoTest.MatchString(strings.TrimSpace(s.Run)) {
		return false
	}
	for _, variable := range []string{"GOFLAGS", "GOEXPERIMENT", "GOOS", "GOARCH", "CGO_ENABLED"} {
		if v, set := env.Env[variable]; set && (v.Required || choosesTags(variable, v.Value)) || choosesTags(variable, s.Env[variable]) {
			return false
		}
	}
	guest := build.Default
	guest.GOOS, guest.GOARCH, guest.CgoEnabled = "linux", "amd64", true
	guest.OpenFile = func(file string) (io.ReadCloser, error) {
		text, err := tree.Read(file)
		return io.NopCloser(bytes.NewReader(text)), err
	}
	builds := func(file string) bool {
		built, err := guest.MatchFile(path.Split(file))
		return built || err != nil
	}
	return !builds(name) && !slices.ContainsFunc(tree.Paths(), func(file string) bool {
		return path.Dir(file) == path.Dir(name) && path.Ext(file) == ".go" && builds(file)
	})
}

var tagFlag = regexp.MustCompile(`-(tags|race|[am]san)|\$`)

func choosesTags(variable, value string) bool {
	return value != "" && (variable != "GOFLAGS" || tagFlag.MatchString(value))
}
