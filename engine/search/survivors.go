package search

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"certus/config/shorten"
	"certus/engine/lang/mutation"
	"certus/engine/lang/probe"
	"certus/engine/oracle/difference"
	"certus/engine/record"
)

const (
	// survivorRounds is how many trials look for inputs that run the survivors' statements.
	survivorRounds = 2
	// maxWitnessRunes keeps a witness to the size of an annotation.
	maxWitnessRunes = 160
)

// survivors is the search for inputs that tell surviving mutants from HEAD.
type survivors struct {
	*calls
	// built is the kit that has every mutant behind its switch.
	built func(probe.Layout) probe.Kit
	// head lists the trials in which HEAD answered.
	head []int
}

// lead is an input that a survivor answered otherwise than HEAD, once.
type lead struct {
	*input
	answers difference.Pair
	of      *record.Comparison
}

// CompareSurvivors gives a comparison to each fine survivor that varied calls reach.
// No test can catch a fault that changes nothing, and only a fine one is likely to be such.
func CompareSurvivors(ctx context.Context, lab Lab, subject Subject, built func(probe.Layout) probe.Kit, results []record.MutantResult) error {
	nodes := map[int]int{} // by the mutant's number
	for i, m := range subject.Run.Mutation.Mutants {
		if results[i].Fate == record.MutantSurvived && m.IsFine() {
			nodes[i+1] = m.Node
		}
	}
	s := &survivors{calls: &calls{searcher: newSearcher(lab, subject), seen: map[string]bool{}, ofMutants: true}, built: built}
	if len(nodes) == 0 || s.Policy.Budget.Inputs == 0 || !s.hasTests() {
		return nil
	}
	s.deadline = time.Now().Add(time.Duration(s.Policy.Budget.Search))
	s.aim(ctx, func(node int) bool { return slices.Contains(slices.Collect(maps.Values(nodes)), node) })
	if err := s.askHead(ctx); err != nil {
		return err
	}
	var leads []lead
	for _, number := range slices.Sorted(maps.Keys(nodes)) {
		found, err := s.compare(ctx, number, nodes[number])
		if err != nil {
			return err
		}
		if results[number-1].Comparison = found.of; found.input != nil {
			leads = append(leads, found)
		}
	}
	return s.control(ctx, leads)
}

// askHead learns HEAD's answers to the tests' own inputs, and to varied ones.
func (s *survivors) askHead(ctx context.Context) error {
	targets, err := s.gather(ctx, s.readTests(ctx))
	if targets = writeHarnesses(targets); err != nil || len(targets) == 0 {
		return err
	}
	if err := s.sow(ctx, targets); err != nil {
		return err
	}
	writeHarnesses(s.learn())
	for range survivorRounds {
		inputs := s.breed(max(s.Policy.Budget.Inputs/rounds, 1))
		if len(inputs) == 0 || !s.hasTime(ctx) {
			break
		}
		if _, err := s.ask(ctx, record.Exploring, inputs); err != nil {
			return err
		}
	}
	for _, t := range s.evidence.Trials {
		s.head = append(s.head, t.Number)
	}
	return nil
}

// askBuilt has the mutants' build answer some inputs, with its switch in a position.
func (s *survivors) askBuilt(ctx context.Context, position string, inputs []*input) (*record.Trial, error) {
	e := s.question(record.Confirming, inputs, patience, s.share())
	e.Kit, e.Switches[mutation.SwitchName] = s.built, []byte(position)
	return s.try(ctx, e)
}

// compare asks a mutant the inputs that ran its statement, and returns the plainest that it answers otherwise.
// An input that HEAD itself stumbles on is junk, and no test should pin its answer.
func (s *survivors) compare(ctx context.Context, number, node int) (best lead, err error) {
	inputs := slices.DeleteFunc(slices.Clone(s.inputs), func(in *input) bool {
		return !in.isUsable() || isAccident(in.Head.Answer) || !slices.Contains(s.journal.Nodes(in.Head.Ran), node)
	})
	if len(inputs) == 0 || !s.hasTime(ctx) {
		return best, nil
	}
	// The plainest come first, since time may run out, and a mutant that hangs ends its process.
	sortByCost(inputs, func(in *input) float64 { return in.costOfReading() })
	t, err := s.askBuilt(ctx, strconv.Itoa(number), inputs)
	if err != nil || !mutation.TraceOf(&t.Head, s.lab).Has(number, mutation.Fired) {
		return best, err
	}
	pairs := s.evidence.BesideHead(s.head, t.Number)
	best.of = &record.Comparison{Agreed: difference.CountAgreed(pairs), Head: s.head, Mutant: t.Number}
	cost := func(l lead) float64 { return l.costOfReading(l.answers.Base.Answer, l.answers.Head.Answer) }
	for _, in := range inputs {
		if l := (lead{in, pairs[in.ID], best.of}); l.answers.Differs() && (best.input == nil || cost(l) < cost(best)) {
			best = l
		}
	}
	return best, nil
}

// control makes a witness of each lead whose difference goes when the mutant is off.
func (s *survivors) control(ctx context.Context, leads []lead) error {
	var inputs []*input
	for _, l := range leads {
		if !slices.Contains(inputs, l.input) {
			inputs = append(inputs, l.input)
		}
	}
	if len(inputs) == 0 {
		return nil
	}
	t, err := s.askBuilt(ctx, mutation.NoneOn, inputs)
	if err != nil {
		return err
	}
	pairs := s.evidence.BesideHead(s.head, t.Number)
	for _, l := range leads {
		if !pairs[l.ID].IsControl() {
			continue
		}
		w := &record.Witness{
			Input: shorten.Runes(s.show(l.input), 2*maxWitnessRunes), ID: l.ID, Control: t.Number,
			Head: s.spell(l.input, l.answers.Base.Answer), Mutant: s.spell(l.input, l.answers.Head.Answer),
		}
		w.Head.Text, w.Mutant.Text = excerpts(w.Head.Text, w.Mutant.Text, maxWitnessRunes)
		l.of.Witness = w
	}
	return nil
}
