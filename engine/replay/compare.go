package replay

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"certus/engine/record"
)

// Place names a step of a trial.
type Place struct {
	Trial int    `json:"trial"`
	Step  string `json:"step"`
}

// FirstDifference returns the first step at which the twins showed different
// things, or which only one of them reached. It is nil if there is none. Tests
// that fail on HEAD come before any other difference, and one that may be chance comes last.
func FirstDifference(run *record.Run) *Place {
	var first, chance *Place
	for i := range run.Entries {
		e := &run.Entries[i]
		if e.Observation == nil || e.Trial < 1 || e.Trial > len(run.Trials) || run.Trials[e.Trial-1].Switch != nil || run.Trials[e.Trial-1].Search != "" {
			continue
		}
		trial, step := run.Trials[e.Trial-1], e.Observation.Step
		base, head := trial.Base.Steps[step].Observation, trial.Head.Steps[step].Observation
		if head != nil && head.Tests != nil && fallsShort(&trial.Head) && head.Tests.ExitCode != 0 {
			return &Place{e.Trial, step}
		}
		paired := len(trial.Base.Steps) > 0 && len(trial.Head.Steps) > 0
		switch {
		case first != nil || !paired || base != nil && head != nil && slices.Equal(outcome(base), outcome(head)):
		case byChance(run, trial, step):
			chance = cmp.Or(chance, &Place{e.Trial, step})
		default:
			first = &Place{e.Trial, step}
		}
	}
	return cmp.Or(first, chance)
}

// byChance reports whether all that the twins differ in at a step also differs, on both, in another repeat.
func byChance(run *record.Run, trial *record.Trial, step string) bool {
	i := slices.IndexFunc(run.Trials, func(t *record.Trial) bool { return t != trial && t.Claim == trial.Claim && t.Round == trial.Round })
	if i < 0 {
		return false
	}
	var seen [4][]Field
	for n, twin := range []*record.Twin{&trial.Base, &trial.Head, &run.Trials[i].Base, &run.Trials[i].Head} {
		o := twin.Steps[step].Observation
		if o == nil {
			return false
		}
		if seen[n] = outcome(o); len(seen[n]) != len(seen[0]) {
			return false
		}
	}
	for n, base := range seen[0] {
		if head := seen[1][n]; base != head && (base == seen[2][n] || head == seen[3][n]) {
			return false
		}
	}
	return true
}

// fallsShort reports whether an oracle saw the twin fail. An old test that the change breaks and loosens refutes nothing.
func fallsShort(twin *record.Twin) bool {
	for _, r := range twin.Readings {
		misses := slices.ContainsFunc(r.Measurements, func(m record.Measurement) bool { return !m.Holds })
		if r.Outcome == record.Refuted || r.Outcome != record.Satisfied && misses {
			return true
		}
	}
	return false
}

// outcome is what twins are compared by, with contents as their hashes. It
// leaves out what differs by chance: headers, logs, pixels and a test runner's
// timings.
func outcome(o *record.Observation) []Field {
	state, _ := ending(o)
	list := []Field{{"result", state}}
	switch {
	case o.HTTP != nil:
		list = append(list, Field{"body", o.HTTP.Response.Body.SHA256})
	case o.Exec != nil:
		list = append(list, Field{"stdout", o.Exec.Stdout.SHA256}, Field{"stderr", o.Exec.Stderr.SHA256})
		for _, name := range slices.Sorted(maps.Keys(o.Exec.Files)) {
			list = append(list, Field{"file " + name, o.Exec.Files[name].SHA256})
		}
	case o.SQL != nil:
		list = append(list, Field{"rows", o.SQL.Rows.SHA256})
	case o.Browser != nil:
		page := o.Browser
		list = append(list, Field{"status", strconv.Itoa(page.Status)}, Field{"url", page.URL}, Field{"title", page.Title}, Field{"text", page.Text.SHA256})
		// The player compares by name, and a plan may well read an element as "status".
		for _, name := range slices.Sorted(maps.Keys(page.Read)) {
			list = append(list, Field{"read " + name, page.Read[name]})
		}
	case o.Assistant != nil && o.Assistant.Reply != nil:
		list = append(list, Field{"reply", o.Assistant.Reply.SHA256})
	}
	for _, name := range slices.Sorted(maps.Keys(o.Changes)) {
		list = append(list, Field{"changes in " + name, o.Changes[name].Tables.SHA256})
	}
	return list
}
