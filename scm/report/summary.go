package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"certus/config"
	"certus/engine/findings/twindiff"
	"certus/engine/record"
	"certus/engine/verdict"
	"certus/sandbox/lifecycle"
	"certus/scm"
	"certus/scm/internal/markdown"
)

const (
	maxProcesses    = 3
	maxLogLines     = 15
	maxLogLineBytes = 160
)

func summary(a scm.Attempt, word string, run *record.Run, v record.Verdict) string {
	var doc document
	whose, action := move(v)
	doc.add(firstLine(word, whose, action))
	headline := prose(v.Headline)
	if v.BrokeBoot != "" && v.BootFailure != nil && !v.Gate.Waived {
		// The first line has said the rest of the headline.
		headline = "Cause: " + prose(v.BootFailure.Message)
	}
	doc.add(strings.TrimSpace(headline + " " + helpLink(a, verdict.Topic(v))))
	if verdict.Verified(v) && !v.Gate.Pass {
		doc.section("What holds the merge", "", bullets(verdict.GateReasons(v), prose))
	}
	if v.BootFailure != nil {
		bootFailure(&doc, v.BootFailure)
	}
	if v.Status != record.Blocked {
		search(&doc, run, v)
		claims(&doc, run, v)
		gaps(&doc, run, v)
		unclaimed(&doc, v)
		doc.section("Changed lines that no passing plan or test ran", "", bullets(unexecuted(v), func(n record.Node) string {
			return place(n.Path, n.First, n.Last)
		}))
		if v.Unclaimed == nil {
			doc.section("Changed files that coverage cannot measure", "", bullets(v.Unmeasured, prose))
		}
		mutants(&doc, v.Mutants)
		guards(&doc, v)
	}
	differences, review := splitFindings(v.Findings)
	doc.section("Other differences before and after the change", "", bullets(differences, func(f record.Finding) string { return prose(f.Message) }))
	doc.section("Debt after this merges", "", bullets(v.Debt, debt))
	doc.section("Debt that this pays", "", bullets(v.Paid, debt))
	doc.section("Reviewers' waivers and deferrals", "", bullets(v.Rulings, func(r record.Ruling) string {
		return fmt.Sprintf("%s by %s: %s", value(string(r.Action)+" "+r.Obligation), value(r.By), prose(r.Reason))
	}))
	doc.section("Review findings, which do not affect the verdict", "", bullets(review, finding))
	drafts(&doc, review)
	if state(v) != scm.Passed {
		doc.add(helpText(a, verdict.Topic(v)))
	}
	return doc.String() + "\n\n" + footer(a, run, v)
}

func bullets[T any](items []T, render func(T) string) []string {
	rows := make([]string, len(items))
	for i, item := range items {
		rows[i] = "- " + render(item)
	}
	return rows
}

// guards lists those that ran in part, or say nothing of the change.
func guards(doc *document, v record.Verdict) {
	scoped := slices.DeleteFunc(slices.Clone(v.Guards), func(g record.GuardResult) bool { return g.Scope == "" })
	doc.section("Which tests ran", "", bullets(scoped, func(g record.GuardResult) string { return fmt.Sprintf("%s: %s.", value(g.ID), prose(g.Scope)) }))
	doc.section("Existing tests and claims that could not be relied on", "", bullets(verdict.DoubtfulGuards(v), prose))
}

// unexecuted joins nodes that follow one another into ranges. It gives none for
// FAILED, where a refuted plan may well have run them.
func unexecuted(v record.Verdict) []record.Node {
	if v.Status == record.Blocked || v.Status == record.Failed {
		return nil
	}
	return verdict.Ranges(v.Unexecuted)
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
		if output := tail(tail(p.Stdout) + "\n" + tail(p.Stderr)); strings.TrimSpace(output) != "" {
			text += " Its output ends:\n\n" + markdown.Block(output)
		}
		doc.add(text)
	}
}

func tail(log string) string {
	lines := strings.Split(strings.Trim(strings.ReplaceAll(log, "\r\n", "\n"), "\n"), "\n")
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
	remark, _ := splitDraft(f)
	text := fmt.Sprintf("%s (%s)", prose(remark), value(f.Rule))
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
	// A run that no server made has no address, and nobody hears comments on it.
	served := a.URL != ""
	facts := []string{"Run " + value(a.ID)}
	if served {
		facts[0] = link("Open the run", a.URL)
	}
	if h := run.Header; h.Base != "" {
		facts = append(facts, fmt.Sprintf("BASE %s, HEAD %s", value(fmt.Sprintf("%.7s", h.Base)), value(fmt.Sprintf("%.7s", h.Head))))
	}
	if run.Header.Uncommitted != nil {
		facts = append(facts, "HEAD was uncommitted work")
	}
	if v.Isolation != nil && run.UsedGuests() {
		facts = append(facts, "isolation: "+string(*v.Isolation))
	}
	facts = append(facts, (time.Duration(v.Timings.TotalMS) * time.Millisecond).Round(time.Second).String())
	root := "There is no evidence root, because nothing was tested."
	if v.EvidenceRoot != nil {
		root = "Evidence root: " + value(*v.EvidenceRoot)
	}
	text := strings.Join(facts, " · ") + "\n\n" + root
	if served && state(v) != scm.Passed {
		text += "\n\nWith write access, comment `/certus rerun`, `/certus waive OBLIGATION REASON` or `/certus defer OBLIGATION REASON`."
	}
	return text
}
