package difference

import (
	"fmt"
	"maps"

	"certus/engine/record"
)

// BesideHead pairs each line of a trial of the mutants' build, as Head, with what
// HEAD itself answered in earlier trials, as Base.
func (e Evidence) BesideHead(head []int, built int) map[int]Pair {
	own := map[int]Pair{}
	for _, number := range head {
		maps.Copy(own, Pairs(e.trial(number), e))
	}
	pairs := Pairs(e.trial(built), e)
	for id, p := range pairs {
		pairs[id] = Pair{own[id].Head, p.Head}
	}
	return pairs
}

// CountAgreed counts the pairs that agree, or none if any differ.
func CountAgreed(pairs map[int]Pair) (n int) {
	for _, p := range pairs {
		if p.Differs() {
			return 0
		} else if p.Agrees() {
			n++
		}
	}
	return n
}

// IsControl reports whether the mutants' build, with none on, answered as HEAD does.
func (p Pair) IsControl() bool { return p.Comparable() && !p.Differs() }

// RecheckSurvivors fails if a stored run's evidence does not bear out what it says of a survivor's answers.
func RecheckSurvivors(run *record.Run, blobs record.Blobs) error {
	if run.MutantResults == nil {
		return nil
	}
	e := Evidence{run.Trials, blobs}
	for i, r := range run.MutantResults.Results {
		c := r.Comparison
		if c == nil {
			continue
		}
		pairs := e.BesideHead(c.Head, c.Mutant)
		if agreed := CountAgreed(pairs); agreed != c.Agreed {
			return fmt.Errorf("mutant %d is said to agree with HEAD on %d inputs, and its evidence gives %d", i+1, c.Agreed, agreed)
		}
		if w := c.Witness; w != nil && (!pairs[w.ID].Differs() || !e.BesideHead(c.Head, w.Control)[w.ID].IsControl()) {
			return fmt.Errorf("mutant %d is said to differ from HEAD at %s, and its evidence does not show that", i+1, w.Input)
		}
	}
	return nil
}
