package web

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"certus/engine/record"
	"certus/engine/replay"
	"certus/sandbox/lifecycle"
)

const maxHosts = 20

type substrateView struct {
	Trials []trialChoice
	Rows   []substrateRow
	// Alone is the side of a trial that has one twin.
	Alone string
	// Unlike says how the twins were provisioned differently, which they never should be.
	Unlike       string
	Timeline     timeline
	BootFailures []*bootView
	Incidents    []lifecycle.Incident
	// Tiers is what the run restored or built before any fork.
	Tiers []string
}

type trialChoice struct {
	Number  int
	Label   string
	Current bool
}

// substrateRow is one fact about both twins. A side with no lines did not record it.
type substrateRow struct {
	Name    string
	Sides   [2][]string
	Differs bool
}

func (s *server) substrate(v visit, stored admittedRun) {
	run := stored.Run
	trial := focus(run)
	if asked := v.r.FormValue("trial"); asked != "" {
		n, _ := strconv.Atoi(asked)
		if n < 1 || n > len(run.Trials) {
			s.message(v, http.StatusNotFound, "No such trial", fmt.Sprintf("This run has %d.", len(run.Trials)))
			return
		}
		trial = run.Trials[n-1]
	}
	s.render(v, http.StatusOK, runPage("substrate", stored, newSubstrateView(run, trial)))
}

// focus picks the trial most worth a look. A run that forked none gets an empty one.
func focus(run *record.Run) *record.Trial {
	troubled := slices.IndexFunc(run.Trials, func(t *record.Trial) bool {
		return t.Base.BootFailure != nil || t.Head.BootFailure != nil || len(t.Incidents) > 0
	})
	switch {
	case len(run.Trials) == 0:
		return &record.Trial{}
	case run.Close == nil:
		return run.Trials[len(run.Trials)-1]
	default:
		return run.Trials[max(troubled, 0)]
	}
}

func newSubstrateView(run *record.Run, trial *record.Trial) substrateView {
	view := substrateView{Timeline: newTimeline(trial), Incidents: trial.Incidents, Tiers: tierLines(run.Tiers)}
	for i, name := range replay.TrialNames(run) {
		view.Trials = append(view.Trials, trialChoice{i + 1, name, run.Trials[i] == trial})
	}
	for _, f := range []*lifecycle.BootFailure{run.BootFailure, trial.Head.BootFailure, trial.Base.BootFailure} {
		if f != nil {
			view.BootFailures = append(view.BootFailures, &bootView{BootFailure: f})
		}
	}
	if base, head := trial.Base.Provisioning, trial.Head.Provisioning; base != nil && head != nil {
		view.Unlike = lifecycle.Difference(*base, *head)
	}
	twins, sides := observeTwins(run, trial), begun(trial)
	if len(sides) == 1 {
		view.Alone = string(sides[0])
	}
	row := func(name string, lines func(twinFacts) []string) *substrateRow {
		r := substrateRow{Name: name, Sides: [2][]string{lines(twins[0]), lines(twins[1])}}
		r.Differs = view.Alone == "" && !slices.Equal(r.Sides[0], r.Sides[1])
		view.Rows = append(view.Rows, r)
		return &view.Rows[len(view.Rows)-1]
	}
	given := func(name string, lines func(twinFacts) []string) *substrateRow {
		return row(name, func(t twinFacts) []string {
			if t.Provisioning == nil {
				return nil
			}
			return lines(t)
		})
	}
	row("Lifecycle state", twinFacts.state)
	given("Sandbox", twinFacts.sandbox).Differs = false // two sandboxes never share a name
	given("Manifest digest", func(t twinFacts) []string { return recorded(t.Provisioning.Manifest) })
	given("Trust domain", func(t twinFacts) []string { return recorded(t.Provisioning.TrustDomain) })
	given("Isolation", func(t twinFacts) []string { return recorded(string(t.Provisioning.Isolation)) })
	given("Kernel", func(t twinFacts) []string { return recorded(t.Provisioning.Kernel) })
	given("Snapshot tiers", func(t twinFacts) []string { return tierLines(t.Provisioning.Tiers) })
	given("Workspace", workspaceLines)
	given("Forked from", func(t twinFacts) []string {
		return []string{map[lifecycle.Origin]string{"": "the world", lifecycle.BuiltSide: "this commit, already built", lifecycle.ReadySide: "this commit, already started"}[t.Provisioning.Origin]}
	}).Differs = false // either may have a side to fork from first
	given("Collectors digest", func(t twinFacts) []string { return recorded(t.Provisioning.Tools) })
	given("Egress phase", twinFacts.egressPhase)
	given("Egress allowed", twinFacts.allowedHosts)
	row("Egress refused", twinFacts.refusedHosts)
	given("Services", twinFacts.services)
	given("Datastores", func(t twinFacts) []string { return orNone(t.Provisioning.Datastores) })
	given("Environment variables", variableLines)
	given("Resources", resourceLines)
	return view
}

// twinFacts is a twin, and what only its entries tell.
type twinFacts struct {
	*record.Twin
	health           map[string]lifecycle.Process
	reached, refused []string
}

func observeTwins(run *record.Run, trial *record.Trial) (twins [2]twinFacts) {
	for i, side := range lifecycle.Sides {
		t := twinFacts{Twin: trial.Side(side), health: map[string]lifecycle.Process{}}
		for j := range run.Entries {
			e := &run.Entries[j]
			if e.Trial != trial.Number || e.Side != side {
				continue
			}
			// Teardown ends every service, which says nothing of its health.
			if e.Transition != nil && e.Transition.To == lifecycle.TearingDown {
				break
			}
			if e.Process != nil {
				t.health[e.Process.Name] = *e.Process
			}
			if e.Egress != nil && e.Egress.Allowed {
				t.reached = withHost(t.reached, e.Egress.Host)
			} else if e.Egress != nil {
				t.refused = withHost(t.refused, e.Egress.Host)
			}
		}
		twins[i] = t
	}
	return twins
}

func withHost(hosts []string, host string) []string {
	if len(hosts) == maxHosts || slices.Contains(hosts, host) {
		return hosts
	}
	return append(hosts, host)
}

func (t twinFacts) state() []string {
	if len(t.Transitions) == 0 {
		return nil
	}
	lines := []string{string(t.Transitions[len(t.Transitions)-1].To)}
	for _, tr := range t.Transitions {
		if tr.To == lifecycle.TearingDown && tr.From != lifecycle.Collecting {
			lines = append(lines, "stopped at "+string(tr.From))
		}
	}
	return lines
}

func (t twinFacts) sandbox() []string { return recorded(t.Provisioning.Sandbox) }

// egressPhase is the phase that the twin got to. Its provisioning records the one
// that it was to be driven in, which begins only once its build is over.
func (t twinFacts) egressPhase() []string {
	if t.Reached(lifecycle.DeltaApplied) {
		return recorded(t.Provisioning.EgressPhase)
	}
	return []string{"provisioning"}
}

func (t twinFacts) allowedHosts() []string {
	if t.Reached(lifecycle.DeltaApplied) {
		return orNone(t.Provisioning.Allowed)
	}
	lines := []string{"The hosts on the operator's egress list, by default every public one. The list was not recorded."}
	for _, host := range slices.Sorted(slices.Values(t.reached)) {
		lines = append(lines, "reached "+host)
	}
	return lines
}

func (t twinFacts) refusedHosts() []string {
	if len(t.Transitions) == 0 {
		return nil
	}
	return orNone(slices.Sorted(slices.Values(t.refused)))
}

func (t twinFacts) services() []string {
	var lines []string
	for _, name := range t.Provisioning.Services {
		p := t.health[name]
		line := name + ": " + cmp.Or(string(p.Health), "no health was recorded")
		if p.Detail != "" {
			line += " (" + p.Detail + ")"
		}
		lines = append(lines, line)
	}
	return orNone(lines)
}

func recorded(value string) []string {
	if value == "" {
		return nil
	}
	return []string{value}
}

func orNone(lines []string) []string {
	if len(lines) == 0 {
		return []string{"none"}
	}
	return lines
}

func tierLines(tiers []lifecycle.Tier) []string {
	var lines []string
	for _, t := range tiers {
		result := "miss, built in " + millis(t.TookMS)
		if t.Hit {
			result = "hit"
		}
		lines = append(lines, fmt.Sprintf("%s %.12s: %s", t.Name, strings.TrimPrefix(t.Digest, "sha256:"), result))
	}
	return lines
}

func variableLines(t twinFacts) []string {
	var lines []string
	for _, v := range t.Provisioning.Variables {
		var notes []string
		if v.Secret {
			notes = append(notes, "secret")
		}
		if v.Required {
			notes = append(notes, "required")
		}
		if v.Source == "" {
			notes = append(notes, "not supplied")
		} else {
			notes = append(notes, "supplied by "+v.Source)
		}
		lines = append(lines, v.Name+": "+strings.Join(notes, ", "))
	}
	return orNone(lines)
}

func workspaceLines(t twinFacts) []string {
	p := t.Provisioning
	var lines []string
	if p.Layers > 0 {
		lines = append(lines, fmt.Sprint("layers written: ", p.Layers))
	}
	if p.SetupAgain {
		lines = append(lines, "setup is run again")
	}
	return lines
}

func resourceLines(t twinFacts) []string {
	p := t.Provisioning
	if p.CPUs == 0 {
		return nil
	}
	return []string{fmt.Sprintf("%d CPU, %s memory, %s disk", p.CPUs, humanize.IBytes(uint64(p.Memory)), humanize.IBytes(uint64(p.Disk)))}
}
