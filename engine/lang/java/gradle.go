package java

import (
	_ "embed"
	"fmt"

	"certus/config"
	"certus/engine/lang"
	"certus/engine/lang/result"
	"certus/engine/record"
)

var (
	//go:embed guest/gradle.sh
	gradleFunctions string
	//go:embed guest/tests.gradle
	initScript []byte
)

type gradle struct{}

// Traits names no package of Gradle, since Debian's is too old for most builds.
func (gradle) Traits() lang.RunnerTraits { return runnerTraits(config.Gradle, "default-jdk-headless") }

func (gradle) Script(c lang.Command) string {
	var methods, classes []byte
	if c.Only != nil {
		methods = []byte("NoSuchClass\n")
		for _, m := range chosenMethods(c) {
			// JUnit 4 puts a row's index in the method's name.
			methods = fmt.Appendf(methods, "%s.%s\n%[1]s.%[2]s[*\n", m.class, m.name)
		}
	} else {
		for _, class := range classesOf(c) {
			classes = fmt.Appendf(classes, "%s\n%[1]s$*\n", class)
		}
	}
	c.Add("methods", methods)
	c.Add("classes", classes)
	line := c.Line("gradle test", "--offline", "--no-daemon", "--continue", "--console=plain", "-Dorg.gradle.configuration-cache=false",
		"-Dorg.gradle.unsafe.isolated-projects=false", "--init-script", c.Add("tests.gradle", initScript))
	return script(c, "tool() {\n"+line+"\n}\n"+gradleFunctions)
}

func (gradle) Parse(r *result.Set, body string, sel record.SuiteSelection) error {
	return parseReport(r, body, sel)
}
