package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"certus/config"
	"certus/engine/record"
	"certus/engine/twindiff"
	"certus/sandbox/lifecycle"
	"certus/scm"
	"certus/scm/internal/markdown"
)

const (
	maxClaims       = 8
	maxMeasurements = 3
	maxProcesses    = 3
	maxLogLines     = 15
	maxLogLineBytes = 160
)

func summary(a scm.Attempt, word string, run *record.Run, v record.Verdict) string {
	var doc document
	whose, action := move(v)
	doc.add(firstLine(word, whose, action))
	doc.add(prose(strings.TrimPrefix(v.Headline, v.BrokeBoot)))
	if verified(v) && !v.Gate.Pass {
		doc.section("What holds the merge", "", bullets(v.Gate.Reasons, prose))
	}
	if v.BootFailure != nil {
		bootFailure(&doc, v.BootFailure)
	}
	if v.Status != record.Blocked {
		claims(&doc, run, v)
		doc.section("Changed lines that never ran", "", bullets(unexecuted(v), func(n record.Node) string {
			return place(n.Path, n.First, n.Last)
		}))
		doc.section("Changed files that coverage cannot measure", "", bullets(v.Unmeasured, prose))
		guards(&doc, v.Guards)
	}
	differences, review := splitFindings(v.Findings)
	doc.section("Other differences between the twins", "", bullets(differences, func(f record.Finding) string { return prose(f.Message) }))
	doc.section("Debt after this merges", "", bullets(v.Debt, debt))
	doc.section("Debt that this pays", "", bullets(v.Paid, debt))
	doc.section("Rulings", "", bullets(v.Rulings, func(r record.Ruling) string {
		return fmt.Sprintf("%s by %s: %s", value(string(r.Action)+" "+r.Obligation), value(r.By), prose(r.Reason))
	}))
	doc.section("Review findings, which do not affect the verdict", "", bullets(review, finding))
	return doc.String() + "\n\n" + footer(a, run, v)
}

func bullets[T any](items []T, render func(T) string) []string {
	rows := make([]string, len(items))
	for i, item := range items {
		rows[i] = "- " + render(item)
	}
	return rows
}

// claims shows a table for each claim, those in trouble first.
func claims(doc *document, run *record.Run, v record.Verdict) {
	judgements := slices.Clone(v.Obligations)
	slices.SortStableFunc(judgements, func(a, b record.Judgement) int { return cmp.Compare(urgency(a.Status), urgency(b.Status)) })
	var order []string
	rows := map[string][]string{}
	for _, j := range judgements {
		if rows[j.Claim] == nil {
			order = append(order, j.Claim)
		}
		cells := []string{value(j.ID), status(j), reading(j.Base, false), reading(j.Head, true)}
		for i := range cells {
			cells[i] = markdown.Cell(cells[i])
		}
		rows[j.Claim] = append(rows[j.Claim], "| "+strings.Join(cells, " | ")+" |")
	}
	for _, id := range order[:min(len(order), maxClaims)] {
		doc.section(claimHeading(run, id), "| Obligation | Status | BASE | HEAD |\n|---|---|---|---|\n", rows[id])
	}
	if more := len(order) - maxClaims; more > 0 {
		doc.add(fmt.Sprintf("%d more claims on the run's page.", more))
	}
}

func urgency(s record.ObligationStatus) int {
	return -slices.Index([]record.ObligationStatus{
		record.ObligationWaived, record.ObligationDeferred, record.ObligationUnjudged, record.ObligationInconclusive, record.ObligationFailed,
	}, s)
}

func claimHeading(run *record.Run, id string) string {
	i := slices.IndexFunc(run.Claims, func(c record.Claim) bool { return c.ID == id })
	if i < 0 {
		return "Claim: " + value(id)
	}
	kind := "Claim"
	switch run.Claims[i].Source {
	case record.Standing, record.BaseTests:
		kind = "Guard"
	case record.Drafted:
		kind = "Claim drafted by a model"
	}
	return kind + ": " + prose(cmp.Or(run.Claims[i].Sentence, id))
}

func status(j record.Judgement) string {
	if j.Status == record.ObligationDischarged && j.Grade != nil {
		return fmt.Sprintf("discharged, grade %s", *j.Grade)
	}
	// What refutes a failed obligation stands in the HEAD column.
	if j.Reason == "" || j.Status == record.ObligationFailed && j.Head != nil {
		return fmt.Sprintf("**%s**", j.Status)
	}
	return fmt.Sprintf("**%s**: %s", j.Status, markdown.Text(j.Reason, maxProseBytes/2))
}

func reading(r *record.Reading, withExpected bool) string {
	if r == nil {
		return "not read"
	}
	measurements := slices.Clone(r.Measurements)
	// Where only some fit, those that refute matter most.
	if len(measurements) > maxMeasurements && r.Outcome == record.Refuted {
		measurements = slices.DeleteFunc(measurements, func(m record.Measurement) bool { return m.Holds })
	}
	var parts []string
	for _, name := range r.Cases {
		parts = append(parts, value(name)+" failed")
	}
	if len(parts) == 0 {
		for _, m := range measurements {
			part := value(m.Name) + " is " + cmp.Or(value(string(m.Value)), "absent")
			if withExpected && !m.Holds && m.Expected != "" {
				part += ", expected " + value(m.Expected)
			}
			parts = append(parts, part)
		}
	}
	if more := len(parts) - maxMeasurements; more > 0 {
		parts = append(parts[:maxMeasurements], fmt.Sprintf("%d more", more))
	}
	if detail := cmp.Or(strings.Join(parts, "; "), markdown.Text(r.Reason, maxProseBytes/2)); detail != "" {
		return fmt.Sprintf("%s: %s", r.Outcome, detail)
	}
	return string(r.Outcome)
}

// guards lists those that say nothing of the change. Broken ones are among the claims.
func guards(doc *document, results []record.GuardResult) {
	doubtful := slices.DeleteFunc(slices.Clone(results), func(g record.GuardResult) bool {
		return g.Result != record.GuardFlaky && g.Result != record.GuardUnread && g.Result != record.GuardStale
	})
	doc.section("Guards that could not be relied on", "", bullets(doubtful, func(g record.GuardResult) string {
		return fmt.Sprintf("%s is %s: %s", value(g.ID), g.Result, prose(g.Reason))
	}))
}

// unexecuted joins nodes that follow one another into ranges.
func unexecuted(v record.Verdict) []record.Node {
	if v.Status == record.Blocked {
		return nil
	}
	var ranges []record.Node
	for _, n := range v.Unexecuted {
		if i := len(ranges) - 1; i >= 0 && ranges[i].Path == n.Path && n.First >= ranges[i].First && n.First <= ranges[i].Last+1 {
			ranges[i].Last = max(ranges[i].Last, n.Last)
		} else {
			ranges = append(ranges, n)
		}
	}
	return ranges
}

func bootFailure(doc *document, f *lifecycle.BootFailure) {
	rows := []string{"- Reason: " + value(string(f.Reason))}
	if f.Attempted != "" {
		twin := cmp.Or(strings.ToUpper(string(f.Side)), "The environment")
		rows = append(rows, fmt.Sprintf("- %s got as far as %s, and did not reach %s", twin,
			value(string(cmp.Or(f.LastState, lifecycle.Requested))), value(string(f.Attempted))))
	}
	if f.Line > 0 {
		rows = append(rows, "- Declared at "+place(config.EnvPath, f.Line))
	}
	doc.section("Boot failure", "", rows)
	for _, p := range f.Processes[:min(len(f.Processes), maxProcesses)] {
		fate := "was still running"
		if p.ExitCode != nil {
			fate = fmt.Sprintf("exited with code %d", *p.ExitCode)
		} else if p.Signal != "" {
			fate = "was killed by " + value(p.Signal)
		}
		text := fmt.Sprintf("Process %s (%s) %s.", value(p.Name), place(config.EnvPath, p.Line), fate)
		if n := len(p.Readiness); n > 0 {
			text += " Its last probe saw " + value(p.Readiness[n-1]) + "."
		}
		if output := strings.TrimSpace(tail(p.Stdout) + "\n" + tail(p.Stderr)); output != "" {
			text += " Its output ends:\n\n" + markdown.Block(tail(output))
		}
		doc.add(text)
	}
}

func tail(log string) string {
	lines := strings.Split(strings.TrimSpace(strings.ReplaceAll(log, "\r\n", "\n")), "\n")
	lines = lines[max(len(lines)-maxLogLines, 0):]
	for i := range lines {
		lines[i] = markdown.Cut(markdown.Visible(lines[i]), maxLogLineBytes)
	}
	return strings.Join(lines, "\n")
}

// splitFindings parts the twin diff from the review, and puts warnings first.
func splitFindings(findings []record.Finding) (differences, review []record.Finding) {
	for _, f := range findings {
		if f.Rule == twindiff.Rule {
			differences = append(differences, f)
		} else {
			review = append(review, f)
		}
	}
	slices.SortStableFunc(review, func(a, b record.Finding) int { return cmp.Compare(rank(level(a)), rank(level(b))) })
	return differences, review
}

func finding(f record.Finding) string {
	text := fmt.Sprintf("%s (%s)", prose(f.Message), value(f.Rule))
	if f.Path == "" {
		return text
	}
	return place(f.Path, f.Line) + ": " + text
}

func debt(d record.Debt) string {
	text := value(d.Feature) + ": " + prose(d.Statement)
	if d.Frontier != "" {
		text += ", waiting for " + value(string(d.Frontier))
	}
	if d.Reason != "" {
		text += " (" + prose(d.Reason) + ")"
	}
	return text
}

func footer(a scm.Attempt, run *record.Run, v record.Verdict) string {
	facts := []string{link("Open the run", a.URL)}
	if h := run.Header; h.Base != "" {
		facts = append(facts, fmt.Sprintf("BASE %s, HEAD %s", value(fmt.Sprintf("%.7s", h.Base)), value(fmt.Sprintf("%.7s", h.Head))))
	}
	if v.Isolation != nil {
		facts = append(facts, "isolation: "+string(*v.Isolation))
	}
	facts = append(facts, (time.Duration(v.Timings.TotalMS) * time.Millisecond).Round(time.Second).String())
	root := "There is no evidence root, because nothing was driven."
	if v.EvidenceRoot != nil {
		root = "Evidence root: " + value(*v.EvidenceRoot)
	}
	text := strings.Join(facts, " · ") + "\n\n" + root
	if state(v) != scm.Passed {
		text += "\n\nWith write access, comment `/certus rerun`, `/certus waive OBLIGATION REASON` or `/certus defer OBLIGATION REASON`."
	}
	return text
}
