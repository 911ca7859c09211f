package tests_test

import (
	"strings"
	"testing"
)

type readings = map[string]string

const (
	pyBuggy = "def add(a, b): return abs(a) + b\ndef neg(a): return -a\n"
	pyFixed = "def add(a, b): return a + b\ndef neg(a): return -a\n"
	pyOld   = "import os, pytest\nfrom calc import add, neg\ndef test_neg(): assert neg(1) == -1\ndef test_broken(): assert False\n"
	pyNew   = "def test_signs(): assert add(-1, 1) == 0\n"
	pyCase  = "import unittest, calc\nclass Sums(unittest.TestCase):\n    def setUp(self): pass\n    def test_neg(self): assert calc.neg(0) == 0\n"
	pyTests = "tests/test_calc.py"
)

func TestPytest(t *testing.T) {
	const proved = "refuted B tests/test_calc.py::test_signs | satisfied B"
	clean := strings.Replace(pyOld, "def test_broken(): assert False\n", "", 1)
	imports := strings.Replace(clean, "add, neg", "add, neg, mul", 1)
	withMul := pyBuggy + "def mul(a, b): return a * b\n"
	play(t, "{runner: pytest, run: /usr/bin/python3 -m pytest -x}", files{"calc.py": pyBuggy, pyTests: pyOld}, []scenario{{
		name: "a fix beside a test that fails on both", guards: "all",
		head:     files{"calc.py": pyFixed, pyTests: pyOld + pyNew},
		want:     readings{"tests": proved, "existing-tests": "satisfied B | satisfied B"},
		findings: []string{"test-already-failing tests/test_calc.py tests/test_calc.py::test_broken fails on BASE too…assert False"},
	}, {
		name: "a test without its fix",
		head: files{pyTests: pyOld + pyNew},
		want: readings{"tests": "refuted B … | refuted B tests/test_calc.py::test_signs"},
	}, {
		name: "a fix that breaks its neighbour",
		head: files{"calc.py": strings.Replace(pyFixed, "-a", "a", 1), pyTests: pyOld + pyNew},
		want: readings{"tests": proved, "neighbouring-tests": "satisfied B | refuted B tests/test_calc.py::test_neg"},
	}, {
		name: "a new import proves only the new test",
		head: files{"calc.py": withMul, pyTests: imports + "def test_mul(): assert mul(2, 3) == 6\n"},
		want: readings{"tests": "refuted C tests/test_calc.py::test_mul | satisfied B"},
	}, {
		name: "a new import and a skipped test prove nothing",
		head: files{"calc.py": withMul, pyTests: imports + "@pytest.mark.skip\ndef test_mul(): assert mul(2, 3) == 6\n"},
		want: readings{"tests": "inconclusive … | inconclusive none of the tests ran…"},
	}, {
		name: "a new import does not hide that an old test was failing",
		head: files{"calc.py": withMul, pyTests: imports + "def test_broken(): assert False\ndef test_mul(): assert mul(2, 3) == 6\n"},
		want: readings{"tests": "refuted C tests/test_calc.py::test_mul | satisfied B"},
	}, {
		name: "a moved function proves nothing",
		base: files{pyTests: clean},
		head: files{"maths.py": pyBuggy, pyTests: strings.Replace(clean, "calc", "maths", 1)},
		want: readings{"tests": "satisfied B | satisfied B"},
	}, {
		name: "conftest needs the change",
		head: files{"calc.py": withMul, "tests/conftest.py": "from calc import mul\n", "tests/test_mul.py": "import calc\ndef test_mul(): assert calc.mul(2, 3) == 6\n"},
		want: readings{"tests": "refuted C tests/test_mul.py::test_mul | satisfied B"},
	}, {
		name: "a fixture fails on BASE",
		head: files{"calc.py": pyFixed, pyTests: pyOld + "@pytest.fixture\ndef zero(): assert add(-1, 1) == 0\ndef test_zero(zero): pass\n"},
		want: readings{"tests": "refuted C tests/test_calc.py::test_zero | satisfied B"},
	}, {
		name: "HEAD does not load", guards: "all",
		head: files{"calc.py": "def (", pyTests: pyOld + pyNew},
		want: readings{"tests": "… | refuted B tests/test_calc.py", "existing-tests": "satisfied B | refuted B tests/test_calc.py"},
	}, {
		name: "one file loads on neither twin",
		head: files{"calc.py": pyFixed, pyTests: pyOld + pyNew, "tests/test_other.py": "import nowhere\ndef test_it(): pass\n"},
		want: readings{"tests": "refuted B … | inconclusive tests/test_other.py loads on neither twin…nowhere…"},
	}, {
		name: "the process exits cleanly half way",
		head: files{"calc.py": pyFixed, pyTests: pyOld + pyNew + "def test_quits(): os._exit(0)\n"},
		want: readings{"tests": "inconclusive … | inconclusive the runner stopped…"},
	}, {
		name: "pytest is told to stop half way",
		base: files{pyTests: clean},
		head: files{"calc.py": pyFixed, pyTests: clean + pyNew + "def test_quits(): pytest.exit('bye', 0)\ndef test_last(): assert False\n"},
		want: readings{"tests": "inconclusive … | inconclusive the runner stopped…"},
	}, {
		name: "a crash on BASE is no control",
		base: files{"calc.py": "import os\ndef add(a, b): os.abort()\ndef neg(a): return -a\n"},
		head: files{"calc.py": pyFixed, pyTests: pyOld + pyNew},
		want: readings{"tests": "inconclusive the runner stopped… | satisfied B"},
	}, {
		name: "the exit code disagrees", suite: "{runner: pytest, run: sh run.sh}",
		base: files{"run.sh": "/usr/bin/python3 -m pytest \"$@\"\nexit 0\n", pyTests: clean},
		head: files{"calc.py": pyFixed, pyTests: clean + pyNew},
		want: readings{"tests": "inconclusive the runner exited with 0… | satisfied B"},
	}, {
		name: "a row in a table, in a folder with a space", suite: "{runner: pytest, dir: my app, run: PYTHONPATH=lib /usr/bin/python3 -m pytest}",
		base: files{"my app/lib/sums.py": pyBuggy, "my app/test_é.py": "import pytest, sums\nROWS = [1]\n@pytest.mark.parametrize('n', ROWS)\ndef test_rows(n): assert sums.add(n, 0) == n\n"},
		head: files{"my app/lib/sums.py": pyFixed, "my app/test_é.py": "import pytest, sums\nROWS = [1, -1]\n@pytest.mark.parametrize('n', ROWS)\ndef test_rows(n): assert sums.add(n, 0) == n\n"},
		want: readings{"tests": "refuted B my app/test_é.py::test_rows[-1] | satisfied B"},
	}, {
		name: "unittest with a mixin",
		head: files{"calc.py": pyFixed, "tests.py": "import unittest, calc\nclass Mixin:\n    def test_it(self):\n        with self.subTest(): self.assertEqual(calc.add(-1, 1), 0)\nclass Sums(Mixin, unittest.TestCase): pass\n"},
		want: readings{"tests": "refuted B tests.py::Sums::test_it | satisfied B"},
	}, {
		name: "only a golden file changes",
		base: files{"tests/sum.txt": "2", "tests/test_golden.py": "import calc\ndef test_sum(): assert calc.add(-1, 1) == int(open('tests/sum.txt').read())\n"},
		head: files{"calc.py": pyFixed, "tests/sum.txt": "0"},
		want: readings{"tests": "refuted B tests/test_golden.py::test_sum | satisfied B"},
	}, {
		name: "a new data file fails on both", guards: "all",
		base: files{"tests/data/a.txt": "1", "tests/test_data.py": "import os, pytest\n@pytest.mark.parametrize('name', os.listdir('tests/data'))\ndef test_file(name): assert name == 'a.txt'\n"},
		head: files{"calc.py": pyFixed, pyTests: pyOld + pyNew, "tests/data/b.txt": "2"},
		want: readings{"existing-tests": "satisfied B | refuted B tests/test_data.py::test_file[b.txt]"},
	}, {
		name: "a helper's edit breaks an old test on both",
		base: files{pyTests: clean + "def one(): return 1\ndef test_one(): assert one() == 1\n"},
		head: files{"calc.py": pyFixed, pyTests: clean + "def one(): return 2\ndef test_one(): assert one() == 1\n" + pyNew},
		want: readings{"tests": "refuted B … | refuted B tests/test_calc.py::test_one"},
	}, {
		name: "a new call in setUp proves nothing",
		base: files{"tests.py": pyCase},
		head: files{"calc.py": pyBuggy + "def reset(): pass\n", "tests.py": strings.Replace(pyCase, "pass", "calc.reset()", 1)},
		want: readings{"tests": "satisfied B | satisfied B"},
	}, {
		name: "a new test's data reaches BASE",
		head: files{"shop/fixtures/a.json": "1", "shop/test_a.py": "def test_a(): assert open('shop/fixtures/a.json').read()\n"},
		want: readings{"tests": "satisfied B | satisfied B"},
	}, {
		name: "the project ignores an edited file",
		base: files{"pytest.ini": "[pytest]\naddopts = --ignore=tests/live\n", "tests/conftest.py": "collect_ignore = ['test_old.py']\n", pyTests: clean},
		head: files{"calc.py": pyFixed, pyTests: clean + pyNew, "tests/live/test_it.py": "def test_it(): assert 0\n", "tests/test_old.py": "def test_it(): assert 0\n"},
		want: readings{"tests": proved}, findings: []string{"test-not-run tests/live/test_it.py …", "test-not-run tests/test_old.py …"},
	}, {
		name: "testpaths reaches into an ignored folder",
		base: files{"pytest.ini": "[pytest]\ntestpaths = tests tests/build/unit\naddopts = --ignore=tests/build\n", pyTests: clean},
		head: files{"calc.py": pyFixed, pyTests: clean + pyNew, "tests/build/unit/test_it.py": "def test_it(): assert 0\n"},
		want: readings{"tests": "… | refuted B tests/build/unit/test_it.py::test_it"},
	}, {
		name: "scripts among the tests do not stop the guard", guards: "all",
		base: files{"test.py": "import os\nos._exit(0)\n", "tests/smoke_tests.py": "import sys\nsys.exit(0)\n"},
		head: files{"calc.py": strings.Replace(pyBuggy, "-a", "a", 1)},
		want: readings{"existing-tests": "satisfied B | refuted B tests/test_calc.py::test_neg"},
	}, {
		name: "a new doctest fails", guards: "all",
		base: files{"pytest.ini": "[pytest]\naddopts = --doctest-modules\n"},
		head: files{"two.py": "'>>> 1 + 1\\n3'\n"},
		want: readings{"existing-tests": "satisfied B | inconclusive two.py::two fails, and BASE does not have it"},
	}, {
		name: "an old test.py breaks", guards: "all",
		base: files{"test.py": "import calc\ndef test_add(): assert calc.add(-1, 1) == 2\n"},
		head: files{"calc.py": pyFixed},
		want: readings{"existing-tests": "satisfied B | refuted B test.py::test_add"},
	}, {
		name: "another suite's test is not its support", suite: "[{runner: pytest, run: /usr/bin/python3 -m pytest}, {runner: node}]",
		base: files{"a.test.js": "require('node:test')('broken', () => { throw 1 })"},
		head: files{"calc.py": pyFixed, pyTests: pyOld + pyNew},
		want: readings{"tests": proved},
	}, {
		name: "a suite that cannot start is reported", suite: "{runner: pytest, run: 'false'}", guards: "all",
		head: files{"calc.py": pyFixed},
		want: readings{"existing-tests": "inconclusive … | inconclusive …"}, findings: []string{"suite-not-read .certus/env.yaml …wrote no report…"},
	}, {
		name: "configuration hides an old test", guards: "all",
		base:     files{pyTests: clean, "tests/test_more.py": "def test_more(): pass\n"},
		head:     files{"setup.cfg": "[tool:pytest]\naddopts = -k more\n"},
		want:     readings{"existing-tests": "satisfied B | satisfied B"},
		findings: []string{"test-no-longer-runs tests/test_calc.py …test_neg passes on BASE and is not run on HEAD."},
	}})
}
