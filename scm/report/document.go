package report

import (
	"fmt"
	"strings"

	"certus/scm"
	"certus/scm/internal/markdown"
)

// How much the report shows. The run's page has the rest.
const (
	maxProseBytes   = 500
	maxValueBytes   = 100
	maxRows         = 15
	maxSectionBytes = 5000
	// footerBytes is kept free for the evidence root and the link.
	footerBytes = 2000
)

// document is Markdown that is shortened by whole rows and blocks. A cut inside
// one could leave a code span open, and hostile text outside it.
type document struct {
	blocks []string
	size   int
	full   bool
}

func (d *document) add(block string) {
	switch {
	case block == "" || d.full:
	case d.size+len(block) > scm.MaxSummaryBytes-footerBytes:
		d.full = true
		d.blocks = append(d.blocks, "The report stops here. The run's page has the rest.")
	default:
		d.blocks = append(d.blocks, block)
		d.size += len(block) + len("\n\n")
	}
}

// section adds a heading and rows, under a table's header if there is one.
func (d *document) section(heading, header string, rows []string) {
	if len(rows) == 0 {
		return
	}
	shown, size := 0, 0
	for shown < min(len(rows), maxRows) && size < maxSectionBytes {
		size += len(rows[shown])
		shown++
	}
	block := "#### " + heading + "\n\n" + header + strings.Join(rows[:shown], "\n")
	if shown < len(rows) {
		block += fmt.Sprintf("\n\n%d more on the run's page.", len(rows)-shown)
	}
	d.add(block)
}

func (d *document) String() string { return strings.Join(d.blocks, "\n\n") }

func prose(s string) string { return markdown.Text(s, maxProseBytes) }
func value(s string) string { return markdown.Code(s, maxValueBytes) }

func link(text, url string) string {
	return fmt.Sprintf("[%s](%s)", text, strings.NewReplacer("(", "%28", ")", "%29", " ", "%20").Replace(url))
}

func place(path string, lines ...int) string {
	text := markdown.Cut(path, maxProseBytes/2)
	if lines[0] > 0 {
		text += fmt.Sprintf(":%d", lines[0])
	}
	if last := lines[len(lines)-1]; last > lines[0] {
		text += fmt.Sprintf("-%d", last)
	}
	return markdown.Code(text, maxProseBytes)
}
