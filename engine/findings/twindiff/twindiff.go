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

// Findings returns one finding for each step on which the twins differ.
func Findings(run *record.Run, blobs record.Blobs) []record.Finding {
	var findings []record.Finding
	for _, claim := range run.Claims {
		if claim.Control != "" { // its BASE twin is of another commit
			continue
		}
		mentions := mentioned(run, claim)
		for _, step := range claim.Plan {
			if step.Tests != nil {
				continue
			}
			c := comparison{mentions: mentions}
			c.compare(config.Path{Step: step.ID}, observed(run.TrialsOf(claim), step, blobs))
			if len(c.differences) > 0 {
				findings = append(findings, record.Finding{Rule: Rule, Level: record.Notice, Path: claim.Path, Line: step.Line, Message: message(c.differences)})
			}
		}
	}
	return findings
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
