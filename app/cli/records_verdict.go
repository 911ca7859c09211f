package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"certus/config"
	"certus/engine/record"
	"certus/engine/verdict"
	"certus/sandbox/lifecycle"
	"certus/scm/ci"
)

// How much of a long list is shown at the end of a run.
const (
	briefFindings = 10
	briefLogLines = 12
)

// harmless makes a repository's text safe to print on one line: nothing in it can
// move the cursor, recolour the screen, reorder the text, fake a line of ours or
// command a CI runner.
func harmless(s string) string {
	var out strings.Builder
	for _, r := range s {
		switch {
		case r == '\n' || r == '\t':
			out.WriteByte(' ')
		case unicode.IsGraphic(r):
			out.WriteRune(r)
		default:
			out.WriteString(strings.Trim(fmt.Sprintf("%+q", r), "'"))
		}
	}
	return ci.Inert(out.String())
}

// row prints one line, whose cells a tabwriter aligns.
func row(w io.Writer, cells ...string) {
	safe := make([]string, len(cells))
	for i, cell := range cells {
		safe[i] = harmless(cell)
	}
	fmt.Fprintln(w, strings.TrimRight(strings.Join(safe, "\t"), "\t "))
}

func rowf(w io.Writer, format string, args ...any) { row(w, fmt.Sprintf(format, args...)) }

func newTable(w io.Writer) *tabwriter.Writer { return tabwriter.NewWriter(w, 0, 0, 2, ' ', 0) }

// printVerdict writes the verdict, why, and what to do next.
func printVerdict(w io.Writer, run *record.Run, v record.Verdict, maxFindings int) {
	printOutcome(w, run, v)
	printAccount(w, run, v, maxFindings, false)
}

// printOutcome writes the verdict, what to do, and the obligations, those in trouble first.
func printOutcome(w io.Writer, run *record.Run, v record.Verdict) {
	rowf(w, "%s  %s", v.Status, v.Headline)
	if v.Next != "" {
		rowf(w, "Next: %s", v.Next)
	}
	if topic := verdict.Topic(v); topic != "" && v.Next != "" {
		rowf(w, "What this means: certus explain %s", topic)
	}
	if v.BootFailure != nil {
		printBootFailure(w, v.BootFailure)
	}
	printObligations(w, run, v)
}

// printAccount writes the rest of a verdict.
func printAccount(w io.Writer, run *record.Run, v record.Verdict, maxFindings int, everyMutant bool) {
	printFindings(w, v.Findings, maxFindings)

	fmt.Fprintln(w)
	table := newTable(w)
	defer table.Flush()
	labelled := func(label string, lines ...string) {
		for _, line := range lines {
			if line != "" {
				row(table, label, line)
				label = ""
			}
		}
	}
	if u := v.Unclaimed; u != nil && v.Status != record.Failed {
		labelled("Also held for", objectionLines(u.Further())...)
		labelled("Checked", u.Checked...)
		labelled("Not checked", u.Unchecked...)
	}
	labelled("Guards", guardLines(v)...)
	labelled("Coverage", coverageLines(run, v)...)
	labelled("Mutants", mutantLines(v.Mutants, everyMutant)...)
	labelled("Search", searchLines(run, v)...)
	labelled("Debt", debtLines(v)...)
	labelled("Gate", gateLines(run.Header.Policy, v)...)
	labelled("Evidence", evidenceLine(v.EvidenceRoot))
	labelled("Run", runLine(run, v))
}

// urgency ranks a claim by its worst obligation: above 0 it is in trouble, and a failure ranks highest.
func urgency(v record.Verdict, c record.Claim) (worst int) {
	for _, j := range v.Obligations {
		if j.Claim == c.ID {
			worst = max(worst, j.Status.Trouble())
		}
	}
	return worst
}

func mostUrgentFirst(run *record.Run, v record.Verdict) []record.Claim {
	return slices.SortedStableFunc(slices.Values(run.Claims), func(a, b record.Claim) int { return urgency(v, b) - urgency(v, a) })
}

func printObligations(w io.Writer, run *record.Run, v record.Verdict) {
	table := newTable(w)
	defer table.Flush()
	for _, c := range mostUrgentFirst(run, v) {
		own := slices.DeleteFunc(slices.Clone(v.Obligations), func(j record.Judgement) bool { return j.Claim != c.ID })
		if len(own) == 0 {
			continue
		}
		fmt.Fprintln(table)
		row(table, claimTitle(c))
		for _, j := range own {
			grade := ""
			if j.Grade != nil {
				grade = "grade " + string(*j.Grade)
			}
			// A refusal, or an invalid file's problems, takes several lines.
			reason := verdict.Under(v.Headline, j.Reason)
			if refusal := run.Oracles[j.ID].Refusal; refusal != nil && j.Status == record.ObligationInconclusive {
				reason = refusal.String()
			}
			first, rest, _ := strings.Cut(reason, "\n")
			row(table, "  "+verdict.Word(j.Status), j.ID, grade, first)
			for line := range strings.Lines(rest) {
				row(table, "", "", "", line)
			}
		}
	}
}

func claimTitle(c record.Claim) string {
	origin := c.Path
	if c.Source == record.Drafted {
		origin = "drafted by a model"
	}
	if origin == "" || c.Sentence == "" {
		return cmp.Or(c.Sentence, origin, c.ID)
	}
	return fmt.Sprintf("%s (%s)", c.Sentence, origin)
}

func printBootFailure(w io.Writer, f *lifecycle.BootFailure) {
	fmt.Fprintln(w)
	who := cmp.Or(strings.ToUpper(string(f.Side)), "The environment")
	rowf(w, "%s stopped between %s and %s: %s%s", who, cmp.Or(f.LastState, "the start"), f.Attempted, f.Reason, envLine(f.Line))
	for _, p := range f.Processes {
		ended := "still running"
		switch {
		case p.Signal != "":
			ended = "killed by " + p.Signal
		case p.ExitCode != nil:
			ended = fmt.Sprintf("exit code %d", *p.ExitCode)
		}
		if p.Restarts > 0 {
			ended += fmt.Sprintf(", restarts: %d", p.Restarts)
		}
		rowf(w, "  %s: %s%s", p.Name, ended, envLine(p.Line))
		rowf(w, "    $ %s", p.Command)
		if p.Awaited != "" {
			rowf(w, "    awaited: %s", p.Awaited)
		}
		if len(p.Readiness) > 0 {
			rowf(w, "    last probe: %s", p.Readiness[len(p.Readiness)-1])
		}
		printTail(w, "stdout", p.Stdout)
		printTail(w, "stderr", p.Stderr)
	}
	if len(f.Processes) == 0 {
		printTail(w, "console", f.Console)
	}
}

func envLine(line int) string {
	if line == 0 {
		return ""
	}
	return fmt.Sprintf(" (%s:%d)", config.EnvPath, line)
}

func printTail(w io.Writer, stream, text string) {
	lines := slices.Collect(strings.Lines(strings.TrimRight(text, "\r\n")))
	for _, line := range lines[max(len(lines)-briefLogLines, 0):] {
		rowf(w, "    %s | %s", stream, strings.TrimRight(line, "\r\n"))
	}
}

func printFindings(w io.Writer, findings []record.Finding, limit int) {
	if len(findings) == 0 {
		return
	}
	fmt.Fprintln(w, "\nFindings, which do not affect the verdict")
	for _, f := range findings[:min(len(findings), limit)] {
		printFinding(w, f)
	}
	if more := len(findings) - limit; more > 0 {
		rowf(w, "  and %d more, which `certus show` lists", more)
	}
}

func printFinding(w io.Writer, f record.Finding) {
	place := f.Path
	if f.Line > 0 {
		place += fmt.Sprintf(":%d", f.Line)
	}
	if place != "" {
		place += ": "
	}
	rowf(w, "  %s%s [%s]", place, f.Message, f.Rule)
}

func objectionLines(objections []record.Objection) (lines []string) {
	for _, o := range objections {
		lines = append(lines, o.String())
	}
	return lines
}

func guardLines(v record.Verdict) (lines []string) {
	held := 0
	for _, g := range v.Guards {
		switch g.Result {
		case record.GuardHeld:
			held++
		case record.GuardOwed:
			lines = append(lines, fmt.Sprintf("%s is still owed: %s", g.ID, g.Reason))
		}
	}
	if held > 0 {
		lines = slices.Insert(lines, 0, fmt.Sprintf("%d passed before and after the change", held))
	}
	return append(lines, verdict.DoubtfulGuards(v)...)
}

func coverageLines(run *record.Run, v record.Verdict) []string {
	// A refuted plan's coverage does not count, so here the figure would mislead.
	if v.Status == record.Blocked || v.Status == record.Failed {
		return nil
	}
	var lines []string
	if total := len(run.Change.Nodes); total > 0 {
		lines = append(lines, fmt.Sprintf("%d of %d changed statements ran", total-len(v.Unexecuted), total))
	}
	if len(v.Unexecuted) > 0 {
		lines = append(lines, "never ran: "+verdict.Places(v.Unexecuted))
	}
	if len(v.Unmeasured) > 0 && v.Unclaimed == nil {
		lines = append(lines, "cannot be measured: "+strings.Join(v.Unmeasured, ", "))
	}
	return lines
}

// mutantLines lists the survivors that are shown, or else every mutant.
func mutantLines(r *record.MutantReport, all bool) []string {
	if r == nil {
		return nil
	}
	lines := []string{r.Summary}
	for _, m := range r.Mutants {
		if all || m.Shown {
			lines = append(lines, fmt.Sprintf("%s:%d: %s [%s]", m.Path, m.Line, m.Message, m.ID))
		}
	}
	return lines
}

func debtLines(v record.Verdict) []string {
	var lines []string
	for _, d := range v.Paid {
		lines = append(lines, fmt.Sprintf("paid under %s: %s", d.Feature, d.Statement))
	}
	for _, d := range v.Debt {
		lines = append(lines, fmt.Sprintf("owed under %s: %s", d.Feature, d.Statement))
	}
	return lines
}

func gateLines(policy config.Policy, v record.Verdict) []string {
	first := "does not pass"
	switch effect := verdict.GateEffect(v); {
	case effect == verdict.Passes:
		first = "passes"
	case effect == verdict.Waived:
		first += ", but is waived"
	case policy.BootCheck && verdict.BootEffect(v) == verdict.Holds:
		first += ", and the boot check holds the merge"
	case effect == verdict.Abstains:
		first += ", and does not hold the merge"
	}
	return append([]string{first}, verdict.GateReasons(v)...)
}

func evidenceLine(root *string) string {
	if root == nil {
		return "no evidence root, because nothing was tested"
	}
	return *root + ", signed"
}

func runLine(run *record.Run, v record.Verdict) string {
	took := (time.Duration(v.Timings.TotalMS) * time.Millisecond).Round(100 * time.Millisecond)
	line := fmt.Sprintf("%s, %s", v.Run, took)
	if v.Isolation != nil && run.UsedGuests() {
		line += fmt.Sprintf(", %s guests", *v.Isolation)
	}
	return line
}
