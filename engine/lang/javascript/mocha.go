package javascript

import (
	"regexp"
	"strconv"

	"certus/config"
	"certus/engine/lang"
	"certus/engine/lang/result"
	"certus/engine/record"
)

// mocha is given no files: its command and settings say which it loads, and the plugin which of them run.
type mocha struct{}

func (mocha) Traits() lang.RunnerTraits {
	return lang.RunnerTraits{
		Name: config.Mocha, Match: []string{"**/*.{test,spec}." + script, "test/**/*." + script},
		Package: "nodejs", Warm: `echo 'it("warm", () => {})' >warm.js && ` + warmPrograms + `mocha warm.js`,
	}
}

var mochaTimeout = regexp.MustCompile(` (-t|--(no-)?timeouts?)\b`)

func (mocha) Script(c lang.Command) string {
	args := []string{"--require", addPlugin(c, "mocha.cjs")}
	if !mochaTimeout.MatchString(c.Suite.Run) {
		args = append(args, "--timeout", strconv.Itoa(testTimeoutMS))
	}
	return localPrograms(c) + c.Line("mocha", args...)
}

func (mocha) Parse(r *result.Set, report string, _ record.SuiteSelection) error {
	return r.ParseEvents(report, titleSeparator)
}
