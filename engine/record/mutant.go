package record

import (
	"fmt"
	"strings"
)

// Mutation is the mutants that a run is to try. A run that tries none, because
// the policy says so or the change has already failed, has no such entry.
type Mutation struct {
	// Possible counts the mutants that the changed statements allow.
	Possible int `json:"possible"`
	// Mutants are numbered from 1, in this order.
	Mutants []Mutant `json:"mutants"`
	// Unmutated lists the changed source files that Certus has no way to mutate.
	Unmutated []string `json:"unmutated,omitempty"`
}

// Mutant is HEAD with one deliberate small fault in a changed statement.
type Mutant struct {
	// ID stays the same as long as the diff does. A waiver names it.
	ID string `json:"id"`
	// Node indexes Change.Nodes.
	Node int    `json:"node"`
	Path string `json:"path"`
	// Line and Column, which counts bytes from 1, are where Was starts.
	Line     int      `json:"line"`
	Column   int      `json:"column"`
	Operator Operator `json:"operator"`
	// Now stands in place of Was. It is empty for a dropped statement.
	Was string `json:"was"`
	Now string `json:"now"`
}

// IsFine reports whether the fault shows for few inputs, and perhaps for none, as one in an index may.
func (m Mutant) IsFine() bool {
	isNumber := m.Operator == ChangeConstant && strings.IndexAny(m.Was, "0123456789") == 0
	return isNumber || m.Operator == MoveBoundary || m.Operator == SwapLogic || m.Operator == SwapArithmetic
}

// Operator is a kind of fault.
type Operator string

// The operators.
const (
	NegateCondition Operator = "negate"
	MoveBoundary    Operator = "boundary"
	SwapArithmetic  Operator = "arithmetic"
	SwapLogic       Operator = "logic"
	ChangeConstant  Operator = "constant"
	ChangeReturn    Operator = "return"
	DropStatement   Operator = "drop"
)

// Switch says what a trial of the mutants' build is for. Such a trial has only a
// HEAD twin, and is no repeat of its claim.
type Switch struct {
	// Claim is the one whose plan, or part of it, is performed.
	Claim string `json:"claim"`
	// Mutant is the number of the one that is tried, or 0 for the survey, which
	// performs the whole plan with none on to see what reaches each.
	Mutant int `json:"mutant,omitempty"`
	// Control is set, and Mutant is not, for a trial that runs some tests with no
	// mutant on. It is a digest of which tests.
	Control string `json:"control,omitempty"`
	// Wide performs the whole plan, because the tests that reach the mutant fail by themselves.
	Wide bool `json:"wide,omitempty"`
	// Cold has the mutant on from the start, because the build or a service runs it before the plan does.
	Cold bool `json:"cold,omitempty"`
	// Again repeats a cold trial that never came up, since the host may have stalled.
	Again bool `json:"again,omitempty"`
}

// String names the trial for a reader.
func (s Switch) String() string {
	switch {
	case s.Control != "":
		return s.Claim + ", with no mutant on"
	case s.Mutant == 0:
		return s.Claim + ", to see what reaches each mutant"
	default:
		return fmt.Sprintf("%s, with mutant %d", s.Claim, s.Mutant)
	}
}

// MutantResults is what the trials of a run's mutants come to.
type MutantResults struct {
	// Results is in the order of Mutation.Mutants.
	Results []MutantResult `json:"results"`
	// WeakControl says that the change's tests would fail on BASE whatever they checked.
	WeakControl bool `json:"weak_control,omitempty"`
}

// MutantResult is what became of one mutant.
type MutantResult struct {
	Fate Fate `json:"fate"`
	// How, Claim and By are for one that was caught: By is the test or obligation that failed.
	How   Catch  `json:"how,omitempty"`
	Claim string `json:"claim,omitempty"`
	By    string `json:"by,omitempty"`
	// Reason says why one was neither caught nor survived.
	Reason string `json:"reason,omitempty"`
	// RunByOwn says that the change's proving tests ran it to an answer. CheckedByOwn says
	// that it was caught by an assertion of a test or claim that the change adds or edits.
	RunByOwn     bool `json:"run_by_own,omitempty"`
	CheckedByOwn bool `json:"checked_by_own,omitempty"`
	// Trials are those that the result rests on.
	Trials []int `json:"trials,omitempty"`
	// Comparison is for a fine survivor that the search could call.
	Comparison *Comparison `json:"comparison,omitempty"`
}

// Comparison is what varied inputs showed of a survivor beside HEAD. It bears on no verdict or gate.
type Comparison struct {
	// Agreed counts the inputs that ran its statement, and that it answered as HEAD does. It is 0 if any differed.
	Agreed  int      `json:"agreed"`
	Witness *Witness `json:"witness,omitempty"`
	// Head lists the trials in which HEAD answered the inputs, and Mutant is the one in which the mutant did.
	Head   []int `json:"head"`
	Mutant int   `json:"mutant"`
}

// Witness is an input that a mutant answers otherwise than HEAD.
type Witness struct {
	// Input is a call as source code, and ID its number in the trials.
	Input  string `json:"input"`
	ID     int    `json:"id"`
	Head   Answer `json:"head"`
	Mutant Answer `json:"mutant"`
	// Control is the trial in which the mutants' build, with none on, answered as HEAD does.
	Control int `json:"control"`
}

// Fate is how a mutant ended.
type Fate string

// The fates. Only the first two say anything of the tests.
const (
	// MutantCaught made something fail that is steady on HEAD.
	MutantCaught Fate = "caught"
	// MutantSurvived took effect, and all that reaches it passed.
	MutantSurvived Fate = "survived"
	// MutantUnreached took effect in no test or claim.
	MutantUnreached Fate = "unreached"
	// MutantUnbuilt does not compile.
	MutantUnbuilt Fate = "unbuilt"
	// MutantUnclear has no control: what reaches it does not pass with no mutant on.
	MutantUnclear Fate = "unclear"
	// MutantInterrupted lost its guest or ran out of budget. Another run may settle it.
	MutantInterrupted Fate = "interrupted"
)

// Catch is how a mutant was caught.
type Catch string

// The ways.
const (
	ByAssertion Catch = "assertion"
	ByCrash     Catch = "crash"
	ByHang      Catch = "hang"
)

// MutantReport is a verdict's account of the mutants.
type MutantReport struct {
	// Summary is a sentence or two for a reader.
	Summary  string `json:"summary"`
	Possible int    `json:"possible"`
	// Sampled says that mutants.max left some of those out.
	Sampled   bool           `json:"sampled"`
	Mutants   []JudgedMutant `json:"mutants"`
	Unmutated []string       `json:"unmutated,omitempty"`
}

// JudgedMutant is a mutant with its result.
type JudgedMutant struct {
	Mutant
	MutantResult
	// Message says the edit and its result in plain words.
	Message string `json:"message"`
	Waived  bool   `json:"waived,omitempty"`
	// Shown marks the few survivors that get an annotation. They come first, the most telling at the head.
	Shown bool `json:"shown,omitempty"`
}

// With returns the mutants that met a fate, and are not waived. No report has none.
func (r *MutantReport) With(fate Fate) (found []JudgedMutant) {
	if r == nil {
		return nil
	}
	for _, m := range r.Mutants {
		if m.Fate == fate && !m.Waived {
			found = append(found, m)
		}
	}
	return found
}

// Shown returns the survivors that get an annotation.
func (r *MutantReport) Shown() (shown []JudgedMutant) {
	for _, m := range r.With(MutantSurvived) {
		if m.Shown {
			shown = append(shown, m)
		}
	}
	return shown
}
