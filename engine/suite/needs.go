package suite

import (
	"slices"

	"certus/config"
	"certus/config/shell"
)

// Needs returns the Debian packages that the environment's suites need, and
// shell commands to run once in the world, after setup. The commands only fill
// caches with what no checkout changes, and never fail.
func Needs(env *config.Env) (packages, warm []string) {
	for _, s := range env.Tests {
		pkg, command := needs(s)
		if pkg != "" && env.Image.Debian != "" && !slices.Contains(packages, pkg) {
			packages = append(packages, pkg)
		}
		command = `(root=$PWD && trial=$(mktemp -d) && trap 'rm -rf "$trial"' EXIT && cd "$trial" && ` + command + ") >/dev/null 2>&1 || true"
		if pkg != "" && !slices.Contains(warm, command) {
			warm = append(warm, command)
		}
	}
	return packages, warm
}

// needs returns a suite's package, and a command that runs one empty test in an empty folder.
func needs(s config.Suite) (pkg, warm string) {
	dir := `"$root"/` + shell.Quote(s.Dir)
	programs := `PATH=` + dir + `/node_modules/.bin:"$root/node_modules/.bin:$PATH" `
	switch s.Runner {
	case config.Pytest:
		return "python3-pytest", `echo 'def test_warm(): pass' >test_warm.py && python3 -m pytest`
	case config.NodeTest:
		return "nodejs", `echo 'require("node:test")("warm", () => {})' >warm.test.js && node --test`
	case config.Jest:
		return "nodejs", `echo '{}' >package.json && echo 'test("warm", () => {})' >warm.test.js && ` + programs + `jest --watchman=false`
	case config.Vitest:
		return "nodejs", `echo 'test("warm", () => {})' >warm.test.js && ` + programs + `vitest run --globals`
	case config.GoTest:
		// Since Go 1.20 the standard library is compiled on first use, as the module's dependencies always were.
		return "golang-go", `printf 'package warm\nimport (_ "encoding/csv"; _ "encoding/json"; _ "net"; _ "os/exec"; _ "text/template"; "testing")\nfunc TestWarm(*testing.T) {}\n' >warm_test.go && ` +
			`go test -json -vet=off warm_test.go; cd ` + dir + ` && ` +
			`for module in $(go list -m -f '{{if not (or .Main .Indirect)}}{{.Path}}{{end}}' all); do go build "$module"; done`
	}
	return "", ""
}
