package verdict

import (
	"fmt"
	"slices"

	"certus/engine/record"
	"certus/sandbox/lifecycle"
)

// Unproved returns the changed nodes that the run's claims, so far, say nothing about.
func Unproved(run *record.Run) []record.Node {
	j := judgeAll(run, nil)
	if slices.ContainsFunc(j.items, func(it *item) bool {
		return it.is(record.ObligationDischarged) || it.cause == unexecuted || it.cause == lowGrade
	}) {
		return j.unexecuted
	}
	// Guards may have run every node, but they prove none.
	return run.Change.Nodes
}

// checkCoverage applies the row on changed nodes.
func (j *judge) checkCoverage() {
	counted, anywhere, ranOwed := map[int]bool{}, map[int]bool{}, map[int]bool{}
	unmeasured := map[string]string{}
	claims := map[string]record.Claim{}
	for _, c := range j.run.Claims {
		claims[c.ID] = c
	}
	for _, t := range j.run.Trials {
		c := claims[t.Claim]
		// What a part of a guard ran counts as that guard's own trial does.
		if guard := claims[c.PartOf]; c.PartOf != "" && len(j.run.TrialsOf(guard)) > 0 {
			whole := *j.run.TrialsOf(guard)[0]
			whole.Head.Coverage = t.Head.Coverage
			c, t = guard, &whole
		}
		onlyAnswers := c.Experiment != "" && (len(c.Obligations) == 0 || c.Experiment == record.TryOld)
		if t.Head.Coverage == nil || onlyAnswers {
			continue
		}
		counts := t.Head.Reached(lifecycle.Ready) && (t.Claim == "" || t.Round == c.Round && j.heldOnHead(c, t))
		for _, node := range t.Head.Coverage.Ran {
			anywhere[node], counted[node] = true, counted[node] || counts
		}
		for _, watched := range t.Head.Coverage.Owed {
			ranOwed[watched] = ranOwed[watched] || counts
		}
		for path, why := range t.Head.Coverage.Unmeasured {
			unmeasured[path] = why
		}
	}

	note := ""
	for i, node := range j.run.Change.Nodes {
		if counted[i] {
			continue
		}
		j.unexecuted = append(j.unexecuted, node)
		if why, ok := unmeasured[node.Path]; ok && !anywhere[i] {
			note = fmt.Sprintf(" (coverage of %s could not be measured: %s)", node.Path, why)
		} else if anywhere[i] && note == "" {
			note = " (what ran in a refuted or waived plan does not count)"
		}
	}
	j.payCode(ranOwed)
	owed, overLimit := j.oweUnexecuted(counted)
	j.coverageNote = note + overLimit
	for _, it := range j.items {
		if len(j.unexecuted) > 0 && !owed && it.is(record.ObligationDischarged) {
			it.inconclusive(unexecuted, record.TermUnexecuted.With(Places(j.unexecuted)+j.coverageNote))
		}
	}
}

// heldOnHead reports whether HEAD refuted nothing of the claim in this trial, and
// satisfied something that is not waived.
func (j *judge) heldOnHead(c record.Claim, t *record.Trial) bool {
	held := false
	for _, ob := range c.Obligations {
		r, ok := reading(&t.Head, ob.ID)
		if ok && r.Outcome == record.Refuted {
			return false
		}
		held = held || ok && !j.waived[ob.ID] && j.run.Oracles[ob.ID].Refusal == nil
	}
	return held
}

// dataFiles lists the changed files that no coverage tool can speak for.
func dataFiles(change record.Change) []string {
	var paths []string
	for _, f := range change.Files {
		if f.Kind == record.DataFile && f.Path != "" {
			paths = append(paths, f.Path)
		}
	}
	return paths
}
