package generic

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"certus/engine/lang/probe"
)

// section is what a report says of one file: whether each line it lists ran.
type section struct {
	name  string
	roots []string // that name may be relative to
	lines map[int]bool
}

func parseReport(data []byte) ([]section, error) {
	data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte(probe.ByteOrderMark)))
	if bytes.HasPrefix(data, []byte("<")) {
		return parseCobertura(data)
	}
	return parseLCOV(string(data))
}

func parseLCOV(text string) ([]section, error) {
	var sections []section
	for i, line := range strings.Split(text, "\n") {
		switch tag, value, _ := strings.Cut(strings.TrimSpace(line), ":"); tag {
		case "SF":
			sections = append(sections, section{name: value, lines: map[int]bool{}})
		case "DA":
			fields := strings.Split(value, ",")
			if len(sections) == 0 || len(fields) < 2 || !sections[len(sections)-1].count(fields[0], fields[1]) {
				return nil, fmt.Errorf("line %d is not an LCOV record of the form DA:LINE,COUNT after an SF", i+1)
			}
		}
	}
	if len(sections) == 0 {
		return nil, errors.New("it is neither LCOV nor Cobertura")
	}
	return sections, nil
}

// count notes a line. Some tools write large counts with an exponent.
func (s section) count(number, times string) bool {
	line, err := strconv.Atoi(number)
	n, countErr := strconv.ParseFloat(times, 64)
	if err != nil || countErr != nil {
		return false
	}
	s.lines[line] = s.lines[line] || n > 0
	return true
}

func parseCobertura(data []byte) ([]section, error) {
	var report struct {
		XMLName xml.Name `xml:"coverage"`
		Sources []string `xml:"sources>source"`
		Classes []struct {
			Filename string `xml:"filename,attr"`
			Lines    []struct {
				Number string `xml:"number,attr"`
				Hits   string `xml:"hits,attr"`
			} `xml:"lines>line"`
		} `xml:"packages>package>classes>class"`
	}
	decoder := xml.NewDecoder(bytes.NewReader(data))
	decoder.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil }
	if err := decoder.Decode(&report); err != nil {
		return nil, fmt.Errorf("it is not Cobertura: %w", err)
	}
	if len(report.Classes) == 0 {
		return nil, errors.New("it lists no Cobertura class")
	}
	var sections []section
	for _, class := range report.Classes {
		s := section{name: class.Filename, roots: report.Sources[:min(len(report.Sources), maxRoots)], lines: map[int]bool{}}
		for _, line := range class.Lines {
			if !s.count(line.Number, line.Hits) {
				return nil, errors.New("a line has no number or no count of hits")
			}
		}
		sections = append(sections, s)
	}
	return sections, nil
}

// maxRoots bounds the work that one name in a report can cause.
const maxRoots = 100
