// Package docs gives the program its own manual, so that a check can point to it with no other host.
package docs

import (
	"embed"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// Files holds the manual. Its pages link only to one another and to these files.
//
//go:embed *.md images schemas/*.json
var Files embed.FS

// ChecksPage has an entry for everything that a check can say.
const ChecksPage = "checks.md"

// The entries for a check that ends with no verdict. verdict.Topic names the others.
const (
	Skipped   = "skipped"
	Canceled  = "canceled"
	NoVerdict = "no_verdict"
)

// Entry is a third-level section of ChecksPage whose last line gives its name.
type Entry struct {
	Name, Title string
	// Example is the quotation that it may open with. Beside a real verdict that would mislead.
	Example string
	// Text is the rest, as Markdown with no link, since it is read away from the other pages.
	Text string
}

// Address is the entry's place, from the manual's folder.
func (e Entry) Address() string { return ChecksPage + "#" + Anchor(e.Title) }

var (
	heading = regexp.MustCompile(`(?m)^##+ `)
	entry   = regexp.MustCompile("(?s)^([^\n]+)\n\n(?:> ([^\n]+)\n\n)?(.+)\n\nName: `(\\w+)`\n+$")
	link    = regexp.MustCompile(`\[([^\]]+)\]\([^)]+\)`)
)

// Entries returns them in the page's order.
var Entries = sync.OnceValue(func() (entries []Entry) {
	page, _ := Files.ReadFile(ChecksPage) // it is embedded
	for _, section := range heading.Split(string(page), -1) {
		if m := entry.FindStringSubmatch(section); m != nil {
			entries = append(entries, Entry{Name: m[4], Title: m[1], Example: m[2], Text: link.ReplaceAllString(m[3], "$1")})
		}
	}
	return entries
})

// Find returns the entry of a name.
func Find(name string) (Entry, bool) {
	i := slices.IndexFunc(Entries(), func(e Entry) bool { return e.Name == name })
	if i < 0 {
		return Entry{}, false
	}
	return Entries()[i], true
}

// Address is the place of a name's entry, or of the whole page if it has none.
func Address(name string) string {
	if e, ok := Find(name); ok {
		return e.Address()
	}
	return ChecksPage
}

// Anchor names a heading as GitHub does, so that a link works there and on a server alike.
func Anchor(title string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == ' ':
			return '-'
		case r == '-', r == '_', unicode.IsLetter(r), unicode.IsDigit(r):
			return unicode.ToLower(r)
		default:
			return -1
		}
	}, title)
}
