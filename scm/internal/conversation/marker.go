package conversation

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"certus/scm"
)

// A marker is the last line of each comment that Certus writes. It is a link
// definition, which no platform draws; Bitbucket would show an HTML comment.
// Comments outlive releases, so the form is versioned.
var marker = regexp.MustCompile(`\n\[//\]: # \(certus/1 ([^()\n]+)\)\s*$`)

func marked(body, mark string) string { return fmt.Sprintf("%s\n\n[//]: # (certus/1 %s)", body, mark) }

func markOf(body string) string {
	if m := marker.FindStringSubmatch(body); m != nil {
		return m[1]
	}
	return ""
}

func has(own []Comment, mark string) bool {
	return slices.ContainsFunc(own, func(c Comment) bool { return markOf(c.Body) == mark })
}

// summary is what the summary comment records of the check that it shows.
type summary struct {
	Comment
	head           string
	started        int64
	final, permits bool
}

const summaryMark = "summary %s %d %t %t"

func summaryBody(head string, shown, own scm.Check) string {
	// A run that was cancelled has no claim on a commit that it shares.
	permits := own.Permits() || own.State == scm.Canceled
	return marked(strings.TrimSpace(shown.Summary), fmt.Sprintf(summaryMark, head, own.Started.UnixMicro(), own.State.Final(), permits))
}

func findSummary(own []Comment) (summary, bool) {
	for _, c := range own {
		s := summary{Comment: c}
		if _, err := fmt.Sscanf(markOf(c.Body), summaryMark, &s.head, &s.started, &s.final, &s.permits); err == nil {
			return s, true
		}
	}
	return summary{}, false
}
