package generic

import (
	"cmp"
	"encoding/xml"
	"errors"
	"io"
	"slices"
	"strings"

	"golang.org/x/net/html/charset"

	"certus/config"
	"certus/config/shell"
	"certus/engine/lang"
	"certus/engine/lang/result"
	"certus/engine/record"
)

// JUnit runs any command that writes JUnit XML or TAP.
type JUnit struct{}

// Traits implements lang.Runner.
func (JUnit) Traits() lang.RunnerTraits {
	return lang.RunnerTraits{Name: config.JUnit, Vague: true, FixedTitles: 1, Match: []string{"{test,spec}/**", "**/tests/**", "**/src/test/**", "**/*_{test,spec}.*", "**/*.bats"}}
}

// Script removes the reports first, so that one in the checkout is never read.
func (JUnit) Script(c lang.Command) string {
	pattern, _ := lang.Within(c.Suite.Dir, c.Suite.Report)
	each := "for report in " + shellGlob(pattern) + `; do if [ -f "$report" ]; then %s; fi; done`
	return strings.Join([]string{
		"export CERTUS_TEST_FILES=" + shell.Quote(strings.Join(c.Targets, "\n")),
		strings.Replace(each, "then %s;", `then rm -f "$report" || exit 125;`, 1),
		"(\n" + c.Suite.Run + "\n)",
		"status=$?",
		strings.Replace(each, "then %s;", `then cat "$report";`, 1) + " >" + shell.Quote(c.Raw),
		"exit $status",
	}, "\n")
}

// maxReportDepth is how many folders a ** in a report's path crosses.
const maxReportDepth = 8

// shellGlob spells a glob for a shell, which has no **.
func shellGlob(pattern string) string {
	var words []string
	before, after, deep := strings.Cut(pattern, "**/")
	for depth := 0; depth == 0 || deep && depth <= maxReportDepth; depth++ {
		parts := strings.Split("./"+before+strings.Repeat("*/", depth)+after, "*")
		for i, part := range parts {
			parts[i] = shell.Quote(part)
		}
		words = append(words, strings.Join(parts, "*"))
	}
	return strings.Join(words, " ")
}

type junitCase struct {
	Name     string        `xml:"name,attr"`
	Class    string        `xml:"classname,attr"`
	File     string        `xml:"file,attr"`
	Status   string        `xml:"status,attr"`
	Failures []junitDetail `xml:"failure"`
	Errors   []junitDetail `xml:"error"`
	Skipped  *junitDetail  `xml:"skipped"`
	Stdout   string        `xml:"system-out"`
	Stderr   string        `xml:"system-err"`
}

type junitDetail struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// Parse reads any number of documents, one after another. A test's unit is
// the changed file that its file, class or suite names, if there is one.
func (JUnit) Parse(r *result.Set, body string, sel record.SuiteSelection) error {
	if strings.HasPrefix(body, tapStart) {
		return parseTAP(r, body, sel)
	}
	decoder := xml.NewDecoder(strings.NewReader(body))
	decoder.CharsetReader = charset.NewReaderLabel
	var suite junitCase
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return result.Malformed(err)
		}
		start, _ := token.(xml.StartElement)
		switch start.Name.Local {
		case "testsuite":
			suite = junitCase{Name: attribute(start, "name"), File: attribute(start, "file")}
		case "failure", "error":
			r.Mark(result.Everything, result.Crashed, attribute(start, "message"))
		case "testcase":
			var c junitCase
			if err := decoder.DecodeElement(&c, &start); err != nil {
				return result.Malformed(err)
			}
			c.Class, c.File = cmp.Or(c.Class, suite.Name), r.Relative(cmp.Or(c.File, suite.File))
			r.Add(c.asCase(sel.Files))
		}
	}
}

func attribute(element xml.StartElement, name string) string {
	if i := slices.IndexFunc(element.Attr, func(a xml.Attr) bool { return a.Name.Local == name }); i >= 0 {
		return element.Attr[i].Value
	}
	return ""
}

func (c junitCase) asCase(files []record.TestFileChange) result.Case {
	out := result.Case{Name: c.Name, Titles: []string{c.Class, c.Name}, Outcome: result.Passed, Output: c.Stdout + c.Stderr}
	if c.Class != "" && c.Class != c.Name {
		out.Name = c.Class + "." + c.Name
	}
	switch details := slices.Concat(c.Failures, c.Errors); {
	case len(details) > 0:
		out.Outcome, out.Message, out.Trace = result.Failed, cmp.Or(details[0].Message, details[0].Text), details[0].Text
	case c.Status == "fail" || c.Status == "failed":
		out.Outcome = result.Failed
	case c.Skipped != nil || slices.Contains([]string{"notrun", "skipped", "disabled"}, c.Status):
		out.Outcome = result.Skipped
	}
	file := "/" + strings.TrimPrefix(c.File, "./")
	for _, f := range files {
		if strings.HasSuffix("/"+f.Path, file) || c.File == "" && lang.ContainsWord(c.Class, lang.Stem(f.Path)) {
			out.Unit = f.Path
		}
	}
	if out.Unit == "" {
		out.Unit = c.File
	}
	return out
}
