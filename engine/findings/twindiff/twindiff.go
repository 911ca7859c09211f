// Package twindiff reports what differs between BASE and HEAD that no
// obligation mentions. Its findings never alter a verdict.
package twindiff

import (
	"fmt"
	"slices"
	"strings"

	"certus/config"
	"certus/engine/oracle/builtin"
	"certus/engine/oracle/observe"
	"certus/engine/record"
)

// Rule names the findings of this package.
const Rule = "twin-diff"

// maxShown is how many of a step's differences its finding spells out.
const maxShown = 5

// maxSamples is how many trials it takes to rule out chance. A coin falls one way
// on BASE and the other on HEAD once in 32 runs of three, and once in 2,048 of six.
const maxSamples = 6

// Findings returns one finding for each step on which the twins differ.
func Findings(run *record.Run, blobs record.Blobs) []record.Finding {
	var findings []record.Finding
	for _, claim := range run.Claims {
		for i, c := range compareSteps(run, claim, blobs) {
			if len(c.differences) > 0 {
				findings = append(findings, record.Finding{Rule: Rule, Level: record.Notice, Path: claim.Path, Line: claim.Plan[i].Line, Message: message(c.differences)})
			}
		}
	}
	return findings
}

// NextSample gives the number of a further repeat of the claim that could show a
// difference to be chance, or 0 if none is worth its time.
func NextSample(run *record.Run, claim record.Claim, blobs record.Blobs) int {
	n := len(samplesOf(run, claim))
	if n < 2 || n >= maxSamples || !slices.ContainsFunc(compareSteps(run, claim, blobs), func(c comparison) bool { return c.coincidental }) {
		return 0
	}
	return n + 1
}

// samplesOf returns a claim's trials, with those that no verdict reads.
func samplesOf(run *record.Run, claim record.Claim) []*record.Trial {
	return slices.DeleteFunc(slices.Clone(run.Trials), func(t *record.Trial) bool { return t.Claim != claim.ID || t.Round != claim.Round })
}

// compareSteps gives a comparison for each step of a claim's plan.
func compareSteps(run *record.Run, claim record.Claim, blobs record.Blobs) []comparison {
	if claim.Control != "" { // its BASE twin is of another commit
		return nil
	}
	trials, mentions := samplesOf(run, claim), mentioned(run, claim)
	comparisons := make([]comparison, len(claim.Plan))
	for i, step := range claim.Plan {
		if step.Tests != nil {
			continue
		}
		c := &comparisons[i]
		c.mentions = mentions
		// Effects that the next step waits for are still coming, and it records them all.
		if i+1 < len(claim.Plan) && claim.Plan[i+1].Until != nil {
			for _, effect := range []string{"changes", "calls"} {
				c.mentions = append(slices.Clip(c.mentions), config.Path{Step: step.ID, Parts: []config.Part{{Key: effect}}})
			}
		}
		c.compare(config.Path{Step: step.ID}, observed(trials, step, blobs))
	}
	return comparisons
}

func message(differences []string) string {
	text := "The twins differ where no obligation looks: " + strings.Join(differences[:min(len(differences), maxShown)], "; ")
	if more := len(differences) - maxShown; more > 0 {
		text += fmt.Sprintf("; and %d more", more)
	}
	return text + "."
}

// observed gathers a step's results from the trials in which both twins have one.
func observed(trials []*record.Trial, step config.Step, blobs record.Blobs) samples {
	var s samples
	for _, trial := range trials {
		base, inBase := result(trial.Base, step, blobs)
		head, inHead := result(trial.Head, step, blobs)
		if inBase && inHead {
			s.base, s.head = append(s.base, base), append(s.head, head)
		}
	}
	return s
}

// result is what a twin showed at a step, less what it was asked, what it
// logged and what only restates another field.
func result(twin record.Twin, step config.Step, blobs record.Blobs) (map[string]any, bool) {
	fields, ok := observe.Steps(twin.Steps, blobs).Lookup(config.Path{Step: step.ID}).Data.(map[string]any)
	for _, name := range []string{"request", "requests", "logs", "console", "cookies", "count"} {
		delete(fields, name)
	}
	if step.Assistant != nil {
		delete(fields, "body")
		delete(fields, "json")
	}
	return fields, ok
}

// mentioned returns the paths that a claim's obligations read.
func mentioned(run *record.Run, claim record.Claim) []config.Path {
	var texts []string
	for _, ob := range claim.Obligations {
		texts = slices.Concat(texts, run.Oracles[ob.ID].Inputs, builtin.Preserved(ob.Preserves, claim.Plan))
		for _, e := range ob.Expect {
			texts = append(texts, e.Observe)
		}
	}
	var paths []config.Path
	for _, text := range texts {
		if path, err := config.ParsePath(text); err == nil {
			paths = append(paths, path)
		}
	}
	return paths
}
