package plan

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"certus/config"
)

// cutPlan is a plan less the steps that the policy's frontier keeps from running.
type cutPlan struct {
	whole, kept []config.Step
	// waits gives, for each dropped step, the boundary that it waits for.
	waits map[string]config.Boundary
}

// cut drops the steps outside the frontier and those that carry a value from
// one. After a dropped step that may change state it drops all the rest, which
// would otherwise refute a claim for want of that step.
func cut(plan []config.Step, frontier []config.Boundary) cutPlan {
	p := cutPlan{whole: plan, waits: map[string]config.Boundary{}}
	var stalled config.Boundary
	for i, step := range plan {
		waits := stalled
		for _, earlier := range plan[:i] {
			if p.waits[earlier.ID] != "" && carries(step, earlier.ID) {
				waits = p.waits[earlier.ID]
			}
		}
		if !slices.Contains(frontier, step.Boundary()) {
			waits = step.Boundary()
		}
		if waits == "" {
			p.kept = append(p.kept, step)
			continue
		}
		p.waits[step.ID] = waits
		if stalled == "" && !onlyLooks(step) {
			stalled = waits
		}
	}
	return p
}

func carries(step config.Step, from string) bool {
	return strings.Contains(text(step), "${"+from+".") ||
		step.Until != nil && names(config.Obligation{Expect: step.Until.Expect, Assert: step.Until.Assert})[from]
}

var readingQuery = regexp.MustCompile(`(?i)^\s*(select|show|get|hgetall|lrange|smembers|\{\s*"(find|count|distinct))\b`)

func onlyLooks(step config.Step) bool {
	return step.HTTP != nil && slices.Contains([]string{"GET", "HEAD", "OPTIONS"}, step.HTTP.Method) ||
		step.SQL != nil && readingQuery.MatchString(step.SQL.Query)
}

// deferral returns what an obligation waits for, or nil if its steps all run.
func (p cutPlan) deferral(ob config.Obligation) *config.Deferral {
	for _, step := range reads(p.whole, ob) {
		if waits := p.waits[step.ID]; waits != "" {
			return outside(waits, "the step "+step.ID)
		}
	}
	return nil
}

func outside(boundary config.Boundary, what string) *config.Deferral {
	return &config.Deferral{Frontier: boundary, Reason: fmt.Sprintf("%s needs %s, which the policy's frontier leaves out", what, boundary)}
}

// reads returns the steps that an obligation observes. One that names none may read any.
func reads(plan []config.Step, ob config.Obligation) []config.Step {
	named := names(ob)
	steps := slices.DeleteFunc(slices.Clone(plan), func(step config.Step) bool { return !named[step.ID] })
	if len(steps) == 0 {
		return plan
	}
	return steps
}

// lastRead returns the index of the last step that an obligation observes, or -1.
func lastRead(plan []config.Step, ob config.Obligation) int {
	steps := reads(plan, ob)
	return slices.IndexFunc(plan, func(step config.Step) bool { return step.ID == steps[len(steps)-1].ID })
}

// pathStart finds the first name of each path in an expression.
var pathStart = regexp.MustCompile(`(?:^|[^\w.])([A-Za-z_]\w*)`)

// names returns the words of an obligation's checks that could be a step's ID.
func names(ob config.Obligation) map[string]bool {
	sources := append([]string{ob.Assert, text(ob.Measure)}, ob.Preserves...)
	if ob.Checker != nil {
		sources = slices.AppendSeq(sources, maps.Values(ob.Checker.Inputs))
	}
	for _, e := range ob.Expect {
		sources = append(sources, e.Observe)
	}
	found := map[string]bool{}
	for _, match := range pathStart.FindAllStringSubmatch(strings.Join(sources, " "), -1) {
		found[match[1]] = true
	}
	return found
}
