package record

import (
	"fmt"
	"strings"
)

// Search is what came of looking for an input that BASE and HEAD answer
// differently. A run has one if its change claims nothing and edits a statement.
type Search struct {
	Outcome SearchOutcome `json:"outcome"`
	// Why says what kept the search from being made, if it was not.
	Why string `json:"why,omitempty"`
	// Seed decides which inputs are tried.
	Seed uint32 `json:"seed"`
	// Inputs counts the varied inputs that reached changed code, and that both
	// twins answered steadily. The tests' and claims' own inputs are not among them.
	Inputs int `json:"inputs"`
	// Reached indexes the changed nodes that those inputs ran on HEAD. One that runs
	// as its file loads is reached when they run a statement there that uses what it defines.
	Reached []int `json:"reached"`
	// Unsteady counts the calls and requests that were left out because one twin disagreed with itself.
	Unsteady    int          `json:"unsteady,omitempty"`
	Differences []Difference `json:"differences,omitempty"`
	// Journal says what each of its trials was asked, so that their answers can be read again.
	Journal Blob `json:"journal,omitzero"`
}

// SearchOutcome is how a search ended.
type SearchOutcome string

// The outcomes.
const (
	// DifferenceFound has at least one difference, confirmed on fresh twins.
	DifferenceFound SearchOutcome = "found"
	// NoneFound has at least one input and one node reached, and left no lead unfollowed.
	// It says nothing of the nodes that were not reached.
	NoneFound SearchOutcome = "none"
	// NotSearched says why. Whatever it counts shows nothing.
	NotSearched SearchOutcome = "unable"
)

// Difference is an input for which BASE and HEAD steadily answer differently.
type Difference struct {
	// Input is a call as source code, or a request.
	Input string `json:"input"`
	// At names the part of a response that differs.
	At   string `json:"at,omitempty"`
	Base Answer `json:"base"`
	Head Answer `json:"head"`
	// Path and Line place a changed statement that the input reached.
	Path string `json:"path"`
	Line int    `json:"line"`
	// Trials confirmed it, each on fresh twins.
	Trials []int `json:"trials"`
	// Offer is nil if no test could be written that tells the twins apart.
	Offer *Offer `json:"offer,omitempty"`
}

// Answer is what one twin made of an input, spelt for a reader.
type Answer struct {
	Text string `json:"text"`
	// Failed says that Text is an exception, an error or a panic.
	Failed bool `json:"failed,omitempty"`
	// Absent says that the twin has no such function.
	Absent bool `json:"absent,omitempty"`
}

// Offer is a new test file or claim file. In each of the trials that confirmed
// its difference, it failed on BASE and passed on HEAD.
type Offer struct {
	// Path is in neither commit.
	Path string `json:"path"`
	Text string `json:"text"`
}

// SearchStage says what a trial does for the search. No claim owns such a trial, and no oracle reads it.
type SearchStage string

// The stages.
const (
	// Recording learns what the tests and claims send, and what that reaches.
	Recording SearchStage = "record"
	// Exploring tries varied inputs.
	Exploring SearchStage = "explore"
	// Confirming tries a find again on fresh twins, with its offer.
	Confirming SearchStage = "confirm"
	// Comparing is any trial that looks for an input on which a surviving mutant differs from HEAD.
	Comparing SearchStage = "compare"
)

// String names a trial for a reader.
func (s SearchStage) String() string {
	return map[SearchStage]string{
		Recording:  "Search: learning what reaches the change",
		Exploring:  "Search: trying varied inputs",
		Confirming: "Search: confirming a difference",
		Comparing:  "Search: comparing a surviving mutant with HEAD",
	}[s]
}

// Summary says how far a search with no difference got, for a change with so many nodes.
func (s *Search) Summary(nodes int) string {
	if s.Outcome != NoneFound {
		return "No search for a difference could be made: " + s.Why + "."
	}
	return fmt.Sprintf("The search found no difference. Varied inputs compared: %d. Changed statements that they reached: %d of %d.", s.Inputs, len(s.Reached), nodes)
}

// Offers returns the tests of the differences that have one.
func (s *Search) Offers() (offers []Offer) {
	for _, d := range s.Differences {
		if d.Offer != nil {
			offers = append(offers, *d.Offer)
		}
	}
	return offers
}

// Backticked marks text as code in a plain sentence. A backtick of its own would end the mark.
func Backticked(text string) string { return "`" + strings.ReplaceAll(text, "`", "'") + "`" }

// Sentence says what differs. quote marks the run's own text as code.
func (d Difference) Sentence(quote func(string) string) string {
	if d.Base.Absent {
		return quote(d.Input) + " is new, and gives " + quote(d.Head.Text) + "."
	}
	subject, was, now := quote(d.Input), " was ", " and is now "
	if d.At != "" {
		subject = "For " + subject + ", " + quote(d.At)
	}
	if d.Base.Failed {
		was = " failed with "
	}
	if d.Head.Failed {
		now = " and now fails with "
	}
	return subject + was + quote(d.Base.Text) + now + quote(d.Head.Text) + "."
}
