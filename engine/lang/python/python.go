// Package python is Python and pytest.
package python

import (
	_ "embed"
	"regexp"
	"strconv"
	"strings"

	"certus/engine/lang"
	"certus/engine/lang/outline"
)

var (
	//go:embed guest/collector.py
	collector string
	//go:embed guest/sitecustomize.py
	siteCustomize string
	//go:embed guest/certus_pytest.py
	pytestPlugin []byte
	//go:embed guest/certus_trace.py
	tracer []byte
	//go:embed guest/certus_memo.py
	memoTemplate string
	memoPlugin   = []byte(strings.NewReplacer("@LIMIT@", strconv.Itoa(lang.MaxMemo), "@GIVEN@", lang.MemoGiven, "@MADE@", lang.MemoMade).Replace(memoTemplate))
)

var traits = lang.Traits{
	Comments:  outline.Comments{Line: "#"}.For("py pyw wsgi"),
	Script:    regexp.MustCompile(`^#!.*\b(python|pypy|uv run)`),
	TestNames: []string{"**/test_*.py", "**/*_test.py"},
	Support:   []string{"**/conftest.py"},
	Settings:  []string{"**/{pytest,.pytest}.{ini,toml}"},
	Idioms: &lang.Idioms{
		Declaration: regexp.MustCompile(`^\s*(?:async )?def (test\w*)\(`),
		Assertion:   regexp.MustCompile(`^(?:await )?(?:assert\b|self\.assert\w+\(|with (?:pytest\.(?:raises|warns)|self\.assert\w+)\(|expect\()`),
		Skip:        regexp.MustCompile(`^\s*(?:@|pytestmark = )(?:(?:pytest\.)?mark\.|unittest\.)?skip(?:\(|$|[iI]f\(True\b)`),
	},
}

// Language is Python.
type Language struct{}

func (Language) Traits() lang.Traits    { return traits }
func (Language) Runners() []lang.Runner { return []lang.Runner{pytest{}} }
