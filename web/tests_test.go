package web

import (
	"net/http"
	"strings"
	"testing"

	"certus/engine"
	"certus/engine/change/changetest"
	"certus/engine/enginetest"
	"certus/engine/ledger"
)

// proved serves the run of a change, made with the real test runner.
func proved(t *testing.T, runner string, base, change changetest.Files) (*site, *ledger.Stored) {
	repo, e := changetest.New(t), enginetest.OnHost(t)
	base[".certus/env.yaml"], base[".certus/policy.yaml"] = "image: {debian: bookworm}\ntests: {runner: "+runner+"}\n", "repeats: 1\n"
	result := enginetest.Prove(t, e, engine.Request{Dir: repo.Dir, Target: repo.Commit(base), Head: repo.Commit(change)})
	return serve(t, e.Store(), nil), &ledger.Stored{Run: result.Run}
}

func TestABrokenGuardShowsOnlyWhatBrokeWithBothOutcomes(t *testing.T) {
	s, run := proved(t, "node", changetest.Files{
		"fee.js":      "exports.fee = (days) => days * 2;\n",
		"fee.test.js": "const test = require('node:test'), { equal } = require('node:assert'), { fee } = require('./fee.js');\ntest('free', () => equal(fee(0), 0));\ntest('late', () => equal(fee(3), 6));\n",
	}, changetest.Files{"fee.js": "exports.fee = (days) => days * 3;\n"})
	page := get(t, s.link(run, ""))
	page.expect(t, http.StatusOK, "Further experiments")
	page.lacks(t, "<h2>Guards")
	_, table, _ := strings.Cut(page.body, `<table class="measurements failed`)
	table, _, _ = strings.Cut(table, "</table>")
	if strings.Count(table, `scope="row"`) != 1 || !strings.Contains(table, `"base holds"><code>passed`) || !strings.Contains(table, "fee.test.js:3") {
		t.Errorf("the table is %s", table)
	}
}

func TestATestWhoseNameVariesHasItsTrace(t *testing.T) {
	s, run := proved(t, "pytest", changetest.Files{
		"loans.py": "def fee(days):\n    return days * 2\n",
		"test_loans.py": `import loans, pytest, uuid

@pytest.mark.parametrize("loan", [uuid.uuid4().hex])
def test_fee(loan):
    assert loans.fee(3) == 6
`}, changetest.Files{"loans.py": "def fee(days):\n    return days * 3\n"})
	get(t, s.link(run, "")).expect(t, http.StatusOK, "test_loans.py:5: AssertionError")
}

func testARunOfTests(t *testing.T, b tab) {
	s, run := proved(t, "pytest", changetest.Files{"loans.py": "def fee(days):\n    return days * 2\n"}, changetest.Files{
		"loans.py": "def fee(days):\n    return min(days * 2, 50) // (days != 30)\n",
		"test_loans.py": `import loans, pytest

@pytest.mark.parametrize("n", range(100))
def test_any(n):
    assert loans.fee(1) == 2

def test_cap():
    assert loans.fee(100) == 50

def test_month():
    print("a whole month")
    assert loans.fee(30)
`})
	b.open(s.link(run, ""))
	b.shows(".trace", "    def test_month():", "test_loans.py:12", "loans.py:2: ZeroDivisionError")
	b.play(s.link(run, "/replay"))
	b.reads(".test:nth-child(-n+2) > summary > *", "test_loans.py::test_month", "passed", "failed", "test_loans.py::test_cap", "failed", "passed")
	b.shows(".test:first-child", "loans.py:2: ZeroDivisionError", "a whole month")
	b.hides(".pane.head", "test session starts")
	b.counts(".test", 100)
	b.click("#tests .jump")
	b.counts(".test", 102)

	s, run = proved(t, "node", changetest.Files{"fee.js": "exports.fee = () => 1;\n"}, changetest.Files{
		"fee.js":      "exports.fee = (days) => days.none.more;\n",
		"fee.test.js": "require('node:test')('fee', () => require('./fee.js').fee(3));\n",
	})
	b.open(s.link(run, ""))
	b.shows(".trace", "TypeError", "fee.js:1")
}
