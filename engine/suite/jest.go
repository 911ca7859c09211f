package suite

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

// jestReport is the JSON that both Jest and Vitest write.
type jestReport struct {
	WasInterrupted bool       `json:"wasInterrupted"`
	TestResults    []jestFile `json:"testResults"`
}

type jestFile struct {
	Name       string `json:"name"`
	Status     string `json:"status"`
	Message    string `json:"message"`
	Assertions []struct {
		Ancestors []string `json:"ancestorTitles"`
		Title     string   `json:"title"`
		Status    string   `json:"status"`
		Failures  []string `json:"failureMessages"`
	} `json:"assertionResults"`
}

func (r *report) parseJest(body string) error {
	var whole jestReport
	if err := json.Unmarshal([]byte(body), &whole); err != nil {
		return malformed(err)
	}
	for _, file := range whole.TestResults {
		r.addJestFile(file)
	}
	if whole.WasInterrupted {
		return errUnfinished
	}
	return nil
}

// hookFrame is the only sign, in either runner's report, that a hook failed and not its test.
var hookFrame = regexp.MustCompile(`\n    at (async )?(_callCircusHook|callSuiteHook) `)

func (r *report) addJestFile(file jestFile) {
	unit, results := r.relative(file.Name), map[result]bool{}
	for _, a := range file.Assertions {
		// Vitest before version 2 starts with a nameless group.
		titles := append(slices.DeleteFunc(a.Ancestors, func(title string) bool { return title == "" }), a.Title)
		c := testCase{name: unit + titleSeparator + strings.Join(titles, titleSeparator), unit: unit, titles: titles, result: skipped}
		if a.Status == string(passed) || a.Status == string(failed) {
			c.result = result(a.Status)
			c.message, _, _ = strings.Cut(strings.Join(a.Failures, "\n"), "\n    at ")
			if r.rules >= strictRules && len(a.Failures) > 0 && hookFrame.MatchString(a.Failures[0]) {
				c.result = unstarted
			}
		}
		results[c.result] = true
		r.add(c)
	}
	switch {
	case file.Status != string(failed) || results[failed] || results[unstarted]:
		r.mark(unit, loaded, "")
	// Jest reports the death of a worker as it does a file that does not load.
	case results[passed] || strings.Contains(strings.ToLower(file.Message), "jest worker"):
		r.mark(unit, crashed, file.Message)
	default:
		r.mark(unit, unloaded, file.Message)
	}
}
