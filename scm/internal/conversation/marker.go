package conversation

import (
	"fmt"
	"regexp"
	"strings"

	"certus/scm"
	"certus/scm/internal/markdown"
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

// ReplyBody returns the comment that answers a command, or nothing if one of
// Certus's own comments has done so already.
func ReplyBody(own []Comment, to scm.Command, text string) string {
	mark := "reply " + to.Comment
	if has(own, mark) {
		return ""
	}
	return marked("**Certus:** "+markdown.Text(text, 2000), mark)
}

func has(own []Comment, mark string) bool {
	for _, c := range own {
		if markOf(c.Body) == mark {
			return true
		}
	}
	return false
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
