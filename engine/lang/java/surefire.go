package java

import (
	"cmp"
	"encoding/xml"
	"path"
	"slices"
	"strconv"
	"strings"

	"certus/engine/lang/result"
)

type surefireCase struct {
	Name     string            `xml:"name,attr"`
	Class    string            `xml:"classname,attr"`
	Seconds  string            `xml:"time,attr"`
	Failures []surefireFailure `xml:"failure"`
	Errors   []surefireFailure `xml:"error"`
	// The flaky ones are earlier tries of a test that then passed.
	FlakyFailures []surefireFailure `xml:"flakyFailure"`
	FlakyErrors   []surefireFailure `xml:"flakyError"`
	Skipped       *struct{}         `xml:"skipped"`
	Stdout        string            `xml:"system-out"`
	Stderr        string            `xml:"system-err"`
}

type surefireFailure struct {
	Type    string `xml:"type,attr"`
	Message string `xml:"message,attr"`
	Trace   string `xml:",chardata"`
}

// parseSurefire reads one of Surefire's files, which lies two folders below its module.
func parseSurefire(file, text string) (tests []reported, err error) {
	var suite struct {
		Cases []surefireCase `xml:"testcase"`
	}
	if err := xml.Unmarshal([]byte(strings.ToValidUTF8(text, "")), &suite); err != nil {
		return nil, err
	}
	for _, c := range suite.Cases {
		seconds, _ := strconv.ParseFloat(strings.ReplaceAll(c.Seconds, ",", ""), 64) // A time is only ever shown.
		t := reported{Module: path.Dir(path.Dir(path.Dir(file))), Class: c.Class, Name: c.Name, Outcome: result.Passed, output: c.Stdout + c.Stderr}
		t.suite = strings.TrimSuffix(strings.TrimPrefix(path.Base(file), "TEST-"), ".xml")
		if seconds > 0 && seconds < 1e6 {
			t.TookMS = 1000 * seconds
		}
		failures, flakes := slices.Concat(c.Failures, c.Errors), slices.Concat(c.FlakyFailures, c.FlakyErrors)
		switch {
		case len(failures) > 0:
			t.Outcome = result.Failed
		case len(flakes) > 0:
			t.Outcome = result.Wavered
		case c.Skipped != nil:
			t.Outcome = result.Skipped
		}
		if all := append(failures, flakes...); len(all) > 0 {
			t.Message, t.Trace = cmp.Or(strings.Trim(all[0].Type+": "+all[0].Message, ": "), all[0].Trace), all[0].Trace
		}
		tests = append(tests, t)
	}
	return tests, nil
}
