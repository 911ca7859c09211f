package generic

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"certus/engine/lang/result"
	"certus/engine/record"
)

// tapStart begins a report in the Test Anything Protocol, from its version 13.
const tapStart = "TAP version "

var (
	tapPoint = regexp.MustCompile(`^(not )?ok\b(?: \d+)?( -)? ?(.*?)(?: # (?i:(skip|todo)\b|time=).*)?$`)
	tapPlan  = regexp.MustCompile(`^1\.\.(\d+)`)
)

// tapReader gathers tests. An assertion is none, since most share a name, and the twins' tests are paired by name.
type tapReader struct {
	cases []junitCase
	// subtests holds the open ones, outermost first.
	subtests []string
	// heading is the comment by which tape begins a test, and begun says that the last case is that test.
	heading string
	begun   bool
}

// parseTAP reads any number of reports, one after another. One that is short of its plan is unfinished.
func parseTAP(r *result.Set, body string, sel record.SuiteSelection) error {
	var reader tapReader
	reports, plans, planned, points := 0, 0, 0, 0
	for lines := strings.Split(body, "\n"); len(lines) > 0; lines = lines[1:] {
		line := strings.TrimSpace(lines[0])
		depth := strings.Index(lines[0], line) / 4
		switch plan, point := tapPlan.FindStringSubmatch(lines[0]), tapPoint.FindStringSubmatch(line); {
		case strings.HasPrefix(lines[0], tapStart):
			reports++
		case strings.HasPrefix(line, "Bail out!"):
			return result.ErrUnfinished
		case strings.HasPrefix(line, "# Subtest: "):
			reader.subtests = append(reader.subtests[:min(depth, len(reader.subtests))], strings.TrimPrefix(line, "# Subtest: "))
		case strings.HasPrefix(lines[0], "# "):
			reader.heading, reader.begun = line[min(2, len(line)):], false
		case plan != nil:
			count, _ := strconv.Atoi(plan[1])
			plans, planned = plans+1, planned+count
		case point != nil:
			if depth == 0 {
				points++
			}
			detail := diagnosis(lines[1:])
			lines = lines[len(detail):]
			reader.add(depth, point, cmp.Or(strings.Join(detail, "\n"), line))
		}
	}
	for _, c := range reader.cases {
		r.Add(c.asCase(sel.Files))
	}
	if plans != reports || planned != points {
		return result.ErrUnfinished
	}
	return nil
}

func (t *tapReader) add(depth int, point []string, detail string) {
	failed, hasDash, title, isSkipped := point[1] != "", point[2] != "", point[3], point[4] != ""
	c := junitCase{Name: title, Class: strings.Join(t.subtests[:min(depth, len(t.subtests))], ".")}
	if isSkipped {
		c.Skipped = &junitDetail{}
	} else if failed {
		c.Failures = []junitDetail{{Text: detail}}
	}
	switch endsSubtest := len(t.subtests) > depth; {
	case endsSubtest:
		t.subtests = t.subtests[:depth]
	case depth > 0:
		return // Its subtest's own point sums it up.
	case !hasDash && t.begun:
		last := &t.cases[len(t.cases)-1]
		last.Failures, last.Skipped = append(last.Failures, c.Failures...), cmp.Or(last.Skipped, c.Skipped)
		return
	case !hasDash && t.heading != "":
		c.Name, t.begun = t.heading, true
	}
	t.cases = append(t.cases, c)
}

// diagnosis returns the block of YAML with which some lines start, if they do.
func diagnosis(lines []string) []string {
	if len(lines) == 0 || strings.TrimSpace(lines[0]) != "---" {
		return nil
	}
	end := strings.Replace(lines[0], "---", "...", 1)
	if i := slices.Index(lines, end); i >= 0 {
		return lines[:i+1]
	}
	return lines
}
