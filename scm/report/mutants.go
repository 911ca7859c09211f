package report

import (
	"fmt"

	"certus/engine/record"
	"certus/scm/internal/markdown"
)

// maxMutantBytes leaves room for a survivor's edit, an input and both answers.
const maxMutantBytes = 1000

// mutants gives their count, the survivors that are shown, and any that hung.
func mutants(doc *document, r *record.MutantReport) {
	if r == nil || len(r.Mutants) == 0 {
		return
	}
	listed := r.Shown()
	for _, m := range r.With(record.MutantCaught) {
		if m.How == record.ByHang {
			listed = append(listed, m)
		}
	}
	rows := []string{prose(r.Summary)}
	if len(listed) > 0 {
		rows = append(rows, "")
	}
	doc.section("Would the tests notice a mistake?", "", append(rows, bullets(listed, func(m record.JudgedMutant) string {
		return fmt.Sprintf("%s: %s (%s)", place(m.Path, m.Line), markdown.Text(m.Message, maxMutantBytes), value(m.ID))
	})...))
}
