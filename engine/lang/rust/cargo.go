package rust

import (
	"cmp"
	_ "embed"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"certus/config"
	"certus/config/shell"
	"certus/engine/lang"
	"certus/engine/lang/probe"
)

// Cargo runs the tests, so that they get their folders and variables. It is
// given these in place of the compiler, of each test program and of rustdoc.
var (
	//go:embed guest/compile.sh
	compileScript string
	//go:embed guest/run.sh
	runScript string
	//go:embed guest/document.sh
	documentScript string
	//go:embed guest/choose.awk
	chooseProgram string
	//go:embed guest/cargo.sh
	cargoScript string
)

type cargo struct{}

var (
	_ lang.Primer = cargo{}
	_ lang.Tenant = cargo{}
)

func (cargo) Traits() lang.RunnerTraits {
	return lang.RunnerTraits{
		Name: config.Cargo, Match: []string{"**/*.rs"}, FixedTitles: maxModuleDepth,
		Support: []string{"**/benches/**", "**/snapshots/**/*.snap", "**/proptest-regressions/**"},
		Package: "cargo", Rivals: []string{"rustup", "cargo-web"},
		Warm: `echo '#[test] fn warm() {}' >warm.rs && rustc --test warm.rs && rustdoc --test warm.rs`,
	}
}

var harnessArguments = regexp.MustCompile(`\s--(\s.*)?$`)

// line is the suite's command with more arguments for Cargo, which go before those for the tests.
func line(c lang.Command, args ...string) string {
	run := cmp.Or(strings.TrimSpace(c.Suite.Run), "cargo test --workspace")
	rest := harnessArguments.FindString(run)
	return lang.Command{}.Line(strings.TrimSuffix(run, rest), args...) + rest
}

// Prime implements lang.Primer.
func (cargo) Prime(c lang.Command) string { return line(c, "--offline", "--no-run") }

func (cargo) Script(c lang.Command) string {
	c.Add("choose.awk", []byte(chooseProgram))
	settings := map[bool]string{true: "--list"}[c.List] + "\n" + pattern(c) + "\n"
	c.Add("settings", []byte(settings))
	c.Add("targets", []byte(strings.Join(c.Targets, "\n")))
	// A doctest lies in a comment on source, so it cannot be tried on the other side's.
	isDoctest := func(titles []string) bool { return len(titles) > 0 && titles[0] == doctests }
	if len(c.Targets) == 0 && (c.List || c.Only == nil || slices.ContainsFunc(c.Only.Tests, isDoctest)) {
		c.Add(doctests, nil)
	}
	set := func(key, name, script string) string {
		return fmt.Sprintf("--config=%s=%s", key, probe.Literal(c.Add(name, []byte(script))))
	}
	command := line(c, "--offline", "--no-fail-fast",
		set("build.rustc-wrapper", "compile", compileScript), set("target.'cfg(all())'.runner", "run", runScript), set("build.rustdoc", "document", documentScript))
	return strings.NewReplacer("@HERE@", shell.Quote(c.Scratch), "@COMMAND@", command).Replace(cargoScript)
}

var notInName = regexp.MustCompile(`[^\w*[:^ascii:]]`)

// pattern matches the names of the chosen tests and of their cases, as awk reads it.
func pattern(c lang.Command) string {
	if c.Only == nil || c.List {
		return "."
	}
	names := []string{"^$"}
	for _, titles := range c.Only.Tests {
		name := notInName.ReplaceAllString(strings.Join(titles, "::"), ".")
		names = append(names, "^"+strings.ReplaceAll(name, "*", ".*")+"(::|$)")
	}
	return strings.Join(names, "|")
}
