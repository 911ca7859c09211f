package python

import (
	"math"
	"strings"

	"certus/config"
	"certus/config/shell"
	"certus/engine/lang"
	"certus/engine/lang/result"
	"certus/engine/record"
)

type pytest struct{}

func (pytest) Traits() lang.RunnerTraits {
	return lang.RunnerTraits{
		Name: config.Pytest, Match: []string{"**/{test,tests}_*.py", "**/*_{test,tests}.py", "**/tests.py", "test.py"},
		FixedTitles: math.MaxInt, KeepsMemo: true, Package: "python3-pytest", Warm: `echo 'def test_warm(): pass' >test_warm.py && python3 -m pytest`,
	}
}

func (pytest) Script(c lang.Command) string {
	c.Add("certus_pytest.py", pytestPlugin)
	args := []string{"-p", "certus_pytest", "--certus-report=" + c.Raw, "--continue-on-collection-errors", "--maxfail=" + c.MaxFailures()}
	if c.Trace {
		c.Add("certus_trace.py", tracer)
		args = append([]string{"-p", "certus_trace"}, args...)
	}
	c.Add("certus_memo.py", memoPlugin)
	args = append([]string{"-p", "certus_memo"}, args...)
	if c.Answers {
		c.Add("certus_search.py", searchRuntime)
	}
	if c.List {
		// Rewriting assertions is most of what collecting takes.
		args = append(args, "--collect-only", "-qq", "--assert=plain")
	} else if c.Only != nil {
		args = append(args, "--certus-chosen="+c.AddJSON("chosen.json", c.Chosen()))
	}
	// A command that sets its own path must still find the plugin.
	c.Suite.Run = strings.ReplaceAll(c.Suite.Run, "PYTHONPATH=", "PYTHONPATH="+shell.Quote(c.Scratch)+":")
	return "export PYTHONPATH=" + shell.Quote(c.Scratch) + `"${PYTHONPATH:+:$PYTHONPATH}"` + "\n" +
		c.Line("python3 -m pytest", append(args, c.Targets...)...)
}

func (pytest) Parse(r *result.Set, report string, _ record.SuiteSelection) error {
	return r.ParseEvents(report, "::")
}
