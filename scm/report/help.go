package report

import (
	"net/url"

	"certus/docs"
	"certus/scm"
)

// helpLink leads to an entry of the manual that the run's own server holds. It
// is empty for a run that no server made.
func helpLink(a scm.Attempt, topic string) string {
	page, err := url.Parse(a.URL)
	if err != nil || a.URL == "" {
		return ""
	}
	target, _ := page.Parse("../manual/" + docs.Address(topic)) // an entry's address is always valid
	return link("What this means", target.String())
}

// helpText is the entry itself, for a run that has no server to link to.
func helpText(a scm.Attempt, topic string) string {
	if e, ok := docs.Find(topic); ok && a.URL == "" {
		return "#### What this means\n\n" + e.Text
	}
	return ""
}
