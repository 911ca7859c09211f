package tests_test

import (
	"strings"
	"testing"
)

func TestJUnit(t *testing.T) {
	// A runner of shell functions that writes one report for each file.
	const runner = `mkdir -p out/deep; status=0
for file in tests/*.sh; do
  . ./calc.sh; . ./$file
  { echo '<?xml version="1.0" encoding="ISO-8859-1"?><testsuite name="shell">'
    for name in $(sed -n 's/^\(test_[a-z]*\)().*/\1/p' $file); do
      if $name; then echo "<testcase name='$name'/>"; else status=1; echo "<testcase name='$name'><failure message='no'/></testcase>"; fi
    done
    echo '</testsuite>'; } >out/deep/$(basename $file).xml
done
exit $status`
	const (
		fixed = "add() { echo $(($1 + $2)); }\n"
		old   = "test_add() {\n  [ $(add 1 1) = 2 ]\n}\n"
		signs = "test_signs() {\n  [ $(add -1 1) = 0 ]\n}\n"
		stale = "<testsuite><testcase name='test_signs'/></testsuite>"
	)
	const pytest = "{runner: junit, report: r.xml, run: /usr/bin/python3 -m pytest --junitxml=r.xml --continue-on-collection-errors}"
	common := files{"run.sh": runner, "calc.sh": "add() { echo $((${1#-} + $2)); }\n", "tests/a.sh": old, "tests/b.sh": "test_broken() { false; }\n"}
	play(t, "{runner: junit, run: sh run.sh, report: out/**/*.xml}", common, []scenario{{
		name: "a fix beside a test that fails on both", guards: "all",
		head: files{"calc.sh": fixed, "tests/a.sh": old + signs},
		want: readings{"tests": "refuted B shell.test_signs | satisfied B", "existing-tests": "satisfied B | satisfied B"},
	}, {
		name: "a test without its fix",
		head: files{"tests/a.sh": old + signs},
		want: readings{"tests": "refuted B … | refuted B shell.test_signs"},
	}, {
		name: "an old test breaks", guards: "all",
		head: files{"calc.sh": "add() { echo 0; }\n"},
		want: readings{"existing-tests": "satisfied B | refuted B shell.test_add"},
	}, {
		name: "a report in the checkout is not read",
		head: files{"run.sh": "true", "out/stale.xml": stale, "tests/a.sh": old + signs},
		want: readings{"tests": "inconclusive … | inconclusive the runner wrote no report (exit code 0)"},
	}, {
		name: "a broken report",
		head: files{"run.sh": "mkdir out; echo '<testsuite><testcase name=\"test_signs\"/>' >out/r.xml", "tests/a.sh": old + signs},
		want: readings{"tests": "inconclusive … | inconclusive the runner's report is malformed…"},
	}, {
		name: "a file that does not load on BASE", suite: pytest, guards: "all",
		base: files{"calc.py": pyBuggy, pyTests: pyOld},
		head: files{"calc.py": pyBuggy + "two = 2\n", pyTests: strings.Replace(pyOld, "add,", "two,", 1) + "def test_two(): assert two == 2\n"},
		want: readings{"tests": "refuted C tests.test_calc.test_two | satisfied B"},
	}, {
		name: "a file that does not load on HEAD", suite: pytest, guards: "all",
		base: files{"calc.py": pyBuggy, pyTests: "import calc\ndef test_neg(): assert calc.neg(0) == 0\n"},
		head: files{"calc.py": "def ("},
		want: readings{"existing-tests": "satisfied B | refuted B …tests.test_calc"},
	}})
}
