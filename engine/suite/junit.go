package suite

import (
	"cmp"
	"encoding/xml"
	"errors"
	"io"
	"slices"
	"strings"

	"golang.org/x/net/html/charset"

	"certus/engine/record"
)

type junitCase struct {
	Name     string        `xml:"name,attr"`
	Class    string        `xml:"classname,attr"`
	File     string        `xml:"file,attr"`
	Status   string        `xml:"status,attr"`
	Failures []junitDetail `xml:"failure"`
	Errors   []junitDetail `xml:"error"`
	Skipped  *junitDetail  `xml:"skipped"`
}

type junitDetail struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// parseJUnit reads any number of documents, one after another. A test's unit is
// the changed file that its file, class or suite names, if there is one.
func (r *report) parseJUnit(body string, files []record.TestFileChange) error {
	decoder := xml.NewDecoder(strings.NewReader(body))
	decoder.CharsetReader = charset.NewReaderLabel
	var suite junitCase
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return malformed(err)
		}
		start, _ := token.(xml.StartElement)
		switch start.Name.Local {
		case "testsuite":
			suite = junitCase{Name: attribute(start, "name"), File: attribute(start, "file")}
		case "failure", "error":
			r.mark(everything, crashed, attribute(start, "message"))
		case "testcase":
			var c junitCase
			if err := decoder.DecodeElement(&c, &start); err != nil {
				return malformed(err)
			}
			c.Class, c.File = cmp.Or(c.Class, suite.Name), r.relative(cmp.Or(c.File, suite.File))
			r.add(c.asCase(files))
		}
	}
}

func attribute(element xml.StartElement, name string) string {
	if i := slices.IndexFunc(element.Attr, func(a xml.Attr) bool { return a.Name.Local == name }); i >= 0 {
		return element.Attr[i].Value
	}
	return ""
}

func (c junitCase) asCase(files []record.TestFileChange) testCase {
	out := testCase{name: c.Name, titles: []string{c.Class, c.Name}, result: passed}
	if c.Class != "" && c.Class != c.Name {
		out.name = c.Class + "." + c.Name
	}
	switch details := slices.Concat(c.Failures, c.Errors); {
	case len(details) > 0:
		out.result, out.message = failed, cmp.Or(details[0].Message, details[0].Text)
	case c.Status == "fail" || c.Status == "failed":
		out.result = failed
	case c.Skipped != nil || slices.Contains([]string{"notrun", "skipped", "disabled"}, c.Status):
		out.result = skipped
	}
	file := "/" + strings.TrimPrefix(c.File, "./")
	for _, f := range files {
		if strings.HasSuffix("/"+f.Path, file) || c.File == "" && containsWord(c.Class, stem(f.Path)) {
			out.unit = f.Path
		}
	}
	if out.unit == "" {
		out.unit = c.File
	}
	return out
}
