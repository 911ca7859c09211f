package github

import (
	"crypto/sha256"
	"fmt"

	"certus/scm"
)

// tag is a check run's external_id. It is all that Publish remembers, and it
// outlives releases, so its form is versioned.
type tag struct {
	run string
	// number is the pull request's, or zero for a merge group.
	number  int
	started int64
	// permits says that this pull request, taken alone, does not hold its commit.
	permits bool
	// digest identifies what the check run shows.
	digest string
}

const tagFormat = "certus/1 %q %d %d %t %s"

func newTag(pr scm.PullRequest, own, shown scm.Check) tag {
	return tag{
		run: own.ID, number: pr.Number, started: own.Started.UnixMicro(),
		permits: own.Permits() || own.State == scm.Canceled,
		digest:  fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, shown.State, shown.Title, shown.Summary, shown.Annotations))),
	}
}

func (t tag) String() string {
	return fmt.Sprintf(tagFormat, t.run, t.number, t.started, t.permits, t.digest)
}

func parseTag(s string) (tag, bool) {
	var t tag
	if _, err := fmt.Sscanf(s, tagFormat, &t.run, &t.number, &t.started, &t.permits, &t.digest); err != nil {
		return tag{}, false
	}
	return t, true
}
