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
	tapPoint = regexp.MustCompile(`^(not )?ok\b(?: \d+)?(?: -)? ?(.*?)(?:\s*#\s*(?i:(skip|todo)|time=).*)?$`)
	tapPlan  = regexp.MustCompile(`^1\.\.(\d+)`)
)

// parseTAP takes each point for a test, under the subtests that hold it. A report with no plan, or short of it, is unfinished.
func parseTAP(r *result.Set, body string, sel record.SuiteSelection) error {
	var groups []string
	planned, points := -1, 0
	for lines := strings.Split(body, "\n"); len(lines) > 0; lines = lines[1:] {
		line := strings.TrimSpace(lines[0])
		depth := strings.Index(lines[0], line) / 4
		if title, ok := strings.CutPrefix(line, "# Subtest: "); ok {
			groups = append(groups[:min(depth, len(groups))], title)
		} else if plan := tapPlan.FindStringSubmatch(line); plan != nil && depth == 0 {
			planned, _ = strconv.Atoi(plan[1])
		} else if strings.HasPrefix(line, "Bail out!") {
			return result.ErrUnfinished
		} else if point := tapPoint.FindStringSubmatch(line); point != nil {
			if depth == 0 {
				points++
			}
			detail := diagnosis(lines[1:])
			lines = lines[len(detail):]
			c := junitCase{Name: point[2], Class: strings.Join(groups[:min(depth, len(groups))], ".")}
			if point[3] != "" {
				c.Skipped = &junitDetail{}
			} else if point[1] != "" {
				c.Failures = []junitDetail{{Text: cmp.Or(strings.Join(detail, "\n"), line)}}
			}
			r.Add(c.asCase(sel.Files))
		}
	}
	if planned != points {
		return result.ErrUnfinished
	}
	return nil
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
