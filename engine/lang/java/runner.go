package java

import (
	_ "embed"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"

	"certus/config/shell"
	"certus/engine/lang"
)

//go:embed guest/run.sh
var runScript string

// runnerTraits returns what Maven and Gradle have in common.
func runnerTraits(name, packages string) lang.RunnerTraits {
	return lang.RunnerTraits{
		Name: name, Package: packages, Warm: install(), FixedTitles: math.MaxInt, CannotList: true, KeepsSettings: true,
		Match: []string{"**/src/test/{java,kotlin,groovy}/**/*.{java,kt,groovy}"}, Support: []string{"**/src/{test,testFixtures,it,*Test}/**"},
	}
}

// script joins run.sh with the functions that one build tool gives it.
func script(c lang.Command, functions string) string {
	// Loading a class of tests runs nothing, so it is not worth starting a JVM for.
	if c.Only != nil && len(c.Only.Tests) == 0 {
		return `printf '\036end\n' >` + shell.Quote(c.Raw)
	}
	var targets []byte
	for _, target := range c.Targets {
		targets = fmt.Appendln(targets, target)
	}
	return fmt.Sprintf("scratch=%s raw=%s targets=%s\n%s\n%s", shell.Quote(c.Scratch), shell.Quote(c.Raw), shell.Quote(c.Add("targets", targets)), functions, runScript)
}

// classOf names the class of a file. Outside the usual folders its package is unknown, and left out.
func classOf(file string) string {
	if root := sourceRoot.FindString(file); root != "" {
		return strings.ReplaceAll(strings.TrimSuffix(file[len(root):], path.Ext(file)), "/", ".")
	}
	return lang.Stem(file)
}

func classesOf(c lang.Command) (classes []string) {
	for _, target := range c.Targets {
		classes = append(classes, classOf(target))
	}
	return classes
}

// method is a test as a build tool is told of it.
type method struct{ class, name string }

// chosenMethods leaves out a test whose name a tool might read as several.
func chosenMethods(c lang.Command) (methods []method) {
	for _, titles := range c.Only.Tests {
		if len(titles) < 2 || slices.ContainsFunc(titles, func(title string) bool { return identifier.FindString(title) != title }) {
			continue
		}
		classes := slices.DeleteFunc(classesOf(c), func(class string) bool { return simpleName(class) != titles[0] })
		if len(classes) == 0 {
			classes = titles[:1]
		}
		for _, class := range classes {
			methods = append(methods, method{strings.Join(slices.Concat([]string{class}, titles[1:len(titles)-1]), "$"), titles[len(titles)-1]})
		}
	}
	return methods
}
