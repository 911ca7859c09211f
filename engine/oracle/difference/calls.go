package difference

import (
	"bytes"
	"maps"
	"path"
	"slices"
	"strings"

	"certus/config"
	"certus/engine/lang"
	"certus/engine/lang/call"
	"certus/engine/lang/languages"
	"certus/engine/lang/result"
	"certus/engine/ledger/redact"
	"certus/engine/record"
)

// Round is a trial of varied inputs.
type Round struct {
	Trial int `json:"trial"`
	// Inputs holds the IDs of each call's, by its own.
	Inputs map[int][]int `json:"inputs"`
}

// Lines returns what the harnesses or recorders of one twin wrote.
func Lines(twin *record.Twin, blobs record.Blobs) (lines []call.Line) {
	for _, id := range slices.Sorted(maps.Keys(twin.Steps)) {
		o := twin.Steps[id].Observation
		if o.Tests == nil || o.Missing != "" {
			continue
		}
		for _, name := range slices.Sorted(maps.Keys(o.Tests.Reports)) {
			if blob := o.Tests.Reports[name]; strings.HasPrefix(path.Base(name), lang.AnswersFile) && !blob.Truncated {
				text, _ := record.ReadBlob(blobs, blob) // What cannot be read answers nothing.
				lines = append(lines, call.ReadLines(text)...)
			}
		}
	}
	return lines
}

// Pair is both twins' lines for one input. One that a twin never came to is nil.
type Pair struct{ Base, Head *call.Line }

// Pairs returns a trial's, by the ID of their input.
func Pairs(t *record.Trial, blobs record.Blobs) map[int]Pair {
	pairs := map[int]Pair{}
	for _, line := range Lines(&t.Base, blobs) {
		pairs[line.Input] = Pair{Base: &line}
	}
	for _, line := range Lines(&t.Head, blobs) {
		pairs[line.Input] = Pair{pairs[line.Input].Base, &line}
	}
	return pairs
}

// Comparable reports whether both twins made the call, each agreed with itself, and BASE answered.
func (p Pair) Comparable() bool {
	steady := func(l *call.Line) bool { return l != nil && !l.Void && !l.Unsteady }
	return steady(p.Base) && steady(p.Head) && !p.Base.Silent()
}

// Differs reports whether the twins answered differently.
func (p Pair) Differs() bool { return p.Comparable() && !p.Base.Same(p.Head.Answer) }

// Agrees reports whether the twins gave one answer, and it has something in it to compare.
func (p Pair) Agrees() bool {
	// A policy's pattern gives different answers the same marker.
	if !p.Comparable() || p.Differs() || bytes.Contains(config.JSON(p.Head.Answer), []byte(redact.RulePrefix)) {
		return false
	}
	if p.Head.Failure != nil {
		return !p.Head.Failure.Accident
	}
	return hasValue(p.Head)
}

func hasValue(l *call.Line) bool {
	return slices.ContainsFunc(l.Results, func(r call.Result) bool {
		return r.View != call.Opaque && r.Value.Kind != call.Null && r.Value.Kind != call.Undefined
	})
}

// OfNew gives BASE a line for a function that it lacks. The pair differs only where HEAD returned a value.
func (p Pair) OfNew() Pair {
	if p.Head == nil || !hasValue(p.Head) {
		return Pair{p.Head, p.Head}
	}
	return Pair{&call.Line{Answer: call.Answer{Failure: &call.Failure{Accident: true}}}, p.Head}
}

// Nodes returns the changed nodes that some probes speak for.
func (j Journal) Nodes(probes []int) (nodes []int) {
	for _, probe := range probes {
		if probe >= 0 && probe < len(j.Probes) {
			nodes = append(nodes, j.Probes[probe]...)
		}
	}
	slices.Sort(nodes)
	return slices.Compact(nodes)
}

func (e Evidence) tallyRound(j Journal, r Round, reached map[int]bool) (inputs int) {
	pairs := Pairs(e.trial(r.Trial), e)
	for number, ids := range r.Inputs {
		for _, id := range ids {
			if p := pairs[id]; p.Agrees() && !slices.Contains(j.Noisy, number) {
				nodes := j.Nodes(p.Head.Ran)
				inputs += min(len(nodes), 1)
				for _, node := range nodes {
					reached[node] = true
				}
			}
		}
	}
	return inputs
}

// CallProof is a call's input, and both answers.
type CallProof struct {
	Input int         `json:"input"`
	Base  call.Answer `json:"base"`
	Head  call.Answer `json:"head"`
	Offer *OfferRun   `json:"offer,omitempty"`
	// New says that BASE lacks the function. Only the offer, by failing there, can show that.
	New bool `json:"new,omitempty"`
}

// Shown reports whether a trial has those answers.
func (c CallProof) Shown(t *record.Trial, blobs record.Blobs) bool {
	p := Pairs(t, blobs)[c.Input]
	if c.New && !c.Offer.TellsApart(t, blobs) {
		return false
	} else if c.New {
		p = p.OfNew()
	}
	return p.Differs() && p.Base.Same(c.Base) && p.Head.Same(c.Head)
}

// OfferRun says where a trial ran an offered test.
type OfferRun struct {
	Suite  record.SuiteSelection `json:"suite"`
	Path   string                `json:"path"`
	Titles []string              `json:"titles"`
}

// TellsApart reports whether the test failed on BASE and passed on HEAD.
func (o *OfferRun) TellsApart(t *record.Trial, blobs record.Blobs) bool {
	if o == nil {
		return false
	}
	base, head := o.outcomes(&t.Base, blobs), o.outcomes(&t.Head, blobs)
	fails := slices.Contains(base, result.Failed) || slices.Contains(base, result.Unloaded)
	return fails && slices.Equal(slices.Compact(head), []result.Outcome{result.Passed})
}

// outcomes gives that of each variant of the test, and any trouble of its file.
func (o *OfferRun) outcomes(twin *record.Twin, blobs record.Blobs) (outcomes []result.Outcome) {
	ob := twin.Steps[o.Suite.Step].Observation
	if ob == nil || ob.Tests == nil || ob.Missing != "" {
		return nil
	}
	set, runner := result.New(result.ByExperiment), languages.Runner(o.Suite.Runner)
	for _, blob := range ob.Tests.Reports {
		text, err := record.ReadBlob(blobs, blob)
		var body string
		if set.Root, body, _ = strings.Cut(string(text), "\n"); err != nil || runner.Parse(set, body, o.Suite) != nil {
			return nil
		}
	}
	unit := runner.Traits().Unit(o.Path)
	for _, c := range set.Cases {
		if c.Unit == unit && slices.Equal(c.Titles, o.Titles) {
			outcomes = append(outcomes, c.Outcome)
		}
	}
	// A test that imports a new name does not load on BASE, and so fails there.
	if state := set.Units[unit].Outcome; state == result.Unloaded && len(outcomes) == 0 {
		outcomes = append(outcomes, state)
	}
	return outcomes
}
