package web

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"certus/docs"
	"certus/engine/record"
	"certus/engine/replay"
	"certus/engine/verdict"
	"certus/sandbox/lifecycle"
)

// runHeading tops each page of a run.
type runHeading struct {
	record.Header
	Title string
	// Verdict is the latest, and nil for a run that is going or has stopped.
	Verdict *record.Verdict
	// Stopped says why a run will never have a verdict.
	Stopped string
	Phase   Phase
	// UsedGuests says that a guest was started.
	UsedGuests bool
}

func newRunHeading(header record.Header, standing Standing) *runHeading {
	return &runHeading{Header: header, Title: cmp.Or(header.PullRequest.Title, "Run "+header.Run), Stopped: standing.Ended, Phase: standing.Phase}
}

// State is the verdict, or where a run without one stands.
func (h *runHeading) State() string {
	return state(cmp.Or(h.Verdict, &record.Verdict{}).Status, h.Phase)
}

// Help is the place in the manual that explains how the run ended.
func (h *runHeading) Help() string {
	if h.Verdict != nil {
		return docs.Address(verdict.Topic(*h.Verdict))
	}
	return docs.Address(map[Phase]string{Skipped: docs.Skipped, Canceled: docs.Canceled, Unfinished: docs.NoVerdict}[h.Phase])
}

// Gate says what the run's checks do to the merge.
func (h *runHeading) Gate() string {
	gate := map[verdict.Effect]string{
		verdict.Passes: "The gate passes.", verdict.Holds: "The gate holds the merge.",
		verdict.Waived: "A reviewer let this merge without proof.", verdict.Abstains: "This verdict neither passes nor holds the merge.",
	}[verdict.GateEffect(*h.Verdict)]
	switch {
	case verdict.BootEffect(*h.Verdict) != verdict.Holds:
		return gate
	case h.Policy.BootCheck:
		return "The `certus/boot` check holds the merge, because this change is the cause."
	default:
		return gate + " With `boot_check: true` in the policy, `certus/boot` would hold it."
	}
}

func runPage(name string, stored admittedRun, body any) page {
	h := newRunHeading(stored.Run.Header, stored.standing)
	if n := len(stored.Verdicts); n > 0 {
		h.Verdict, h.Stopped = &stored.Verdicts[n-1], ""
	}
	h.UsedGuests = stored.Run.UsedGuests()
	return page{Name: name, Title: h.Title, Live: h.Verdict == nil && h.Phase.live(), Run: h, Body: body}
}

type runView struct {
	Claims []claimView
	Guards []claimView
	// Experiments are the further trials of tests, which have no obligation of their own.
	Experiments []claimView
	Diff        diffView
	Findings    []record.Finding
	Boot        *bootView
	// Unread says that no claim could be read.
	Unread bool
	// Nodes counts the changed statements.
	Nodes int
	// Progress and Heard are for a run with no verdict: what it was last doing,
	// and when it last wrote.
	Progress string
	Heard    time.Time
	// Key is the ID of the key that signed the verdict, and Amended how many came before it.
	Key     string
	Amended int
}

func (s *server) run(v visit, stored admittedRun) {
	run, view := stored.Run, &runView{Findings: stored.Run.Findings, Nodes: len(stored.Run.Change.Nodes)}
	p := runPage("run", stored, view)
	judged := p.Run.Verdict
	if judged != nil {
		view.Findings, view.Amended = judged.Findings, len(stored.Seals)-1
		view.Boot = newBootView(judged.BootFailure, focus(run))
		view.Key = stored.Seals[view.Amended].Key.ID()
	} else {
		view.Progress = progress(run)
		view.Heard = run.Header.Started.Add(time.Duration(run.Entries[len(run.Entries)-1].At) * time.Microsecond)
	}
	view.Unread = run.BootFailure != nil && run.BootFailure.Reason == lifecycle.InvalidEnv
	view.Diff = newDiffView(stored.Stored, judged, view.Findings)
	view.Claims, view.Guards, view.Experiments = claimViews(newEvidence(stored.Stored), judged, view.Diff.Uncovered)
	s.render(v, http.StatusOK, p)
	s.bundles.prepare(stored.Stored)
}

// progress says what an open run is doing.
func progress(run *record.Run) string {
	if len(run.Trials) == 0 {
		for _, e := range slices.Backward(run.Entries) {
			if e.Tier != nil && e.Tier.Building {
				return fmt.Sprintf("Building the %s, which later runs will reuse.", e.Tier.Name)
			} else if e.Tier != nil {
				return "Forking the twins."
			}
		}
		return "Reading the change."
	}
	t := run.Trials[len(run.Trials)-1]
	text := replay.TrialNames(run)[t.Number-1] + "."
	for _, side := range begun(t) {
		text += fmt.Sprintf(" %s is %s.", strings.ToUpper(string(side)), doing(t.Side(side)))
	}
	return text
}

// begun lists the twins that a trial has so far. One of mutants never has BASE's.
func begun(t *record.Trial) []lifecycle.Side {
	return slices.DeleteFunc(slices.Clone(lifecycle.Sides[:]), func(side lifecycle.Side) bool { return len(t.Side(side).Transitions) == 0 })
}

func doing(twin *record.Twin) string {
	switch {
	case twin.Reached(lifecycle.Collecting), twin.Reached(lifecycle.TearingDown):
		return "done"
	case twin.Reached(lifecycle.Driving):
		return "being tested"
	default:
		return fmt.Sprintf("starting (%s)", twin.Transitions[len(twin.Transitions)-1].To)
	}
}
