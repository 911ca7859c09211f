package java

import (
	_ "embed"
	"fmt"
	"regexp"
	"strings"

	"certus/config"
	"certus/engine/lang"
	"certus/engine/lang/result"
	"certus/engine/record"
)

//go:embed guest/maven.sh
var mavenFunctions string

type maven struct{}

func (maven) Traits() lang.RunnerTraits {
	return runnerTraits(config.Maven, "maven default-jdk-headless")
}

// choosesProjects matches a command that says for itself which modules to build.
var choosesProjects = regexp.MustCompile(`\s(-pl|--projects|-f|--file)\b`)

func (maven) Script(c lang.Command) string {
	// A module's failing test must not keep those of the modules after it from running.
	args := []string{
		"--batch-mode", "--offline", "--fail-at-end", "-Dmaven.test.failure.ignore=true", "-Dsurefire.skipAfterFailureCount=0",
		"-DfailIfNoTests=false", "-Dsurefire.failIfNoSpecifiedTests=false", "-DtrimStackTrace=false", "-Dmaven.build.cache.enabled=false",
		"-Dit.failIfNoSpecifiedTests=false", "-Dfailsafe.failIfNoSpecifiedTests=false", "-Dstyle.color=never",
	}
	args = append(args, config.MavenWithoutChecks...)
	if c.Only != nil {
		patterns := []string{"NoSuchClass"}
		for _, m := range chosenMethods(c) {
			// JUnit 4 puts a row's index in the method's name.
			patterns = append(patterns, fmt.Sprintf("%s#%s+%[2]s[*]", strings.ReplaceAll(m.class, ".", "/"), m.name))
		}
		args = append(args, "-Dtest="+strings.Join(patterns, ","), "-Dit.test="+strings.Join(patterns, ","))
	}
	return script(c, fmt.Sprintf("narrow=%t by_method=%t\ntool() {\n%s \"$@\"\n}\n%s", !choosesProjects.MatchString(c.Suite.Run), c.Only != nil, c.Line("mvn test", args...), mavenFunctions))
}

func (maven) Parse(r *result.Set, body string, sel record.SuiteSelection) error {
	return parseReport(r, body, sel)
}
