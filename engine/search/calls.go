package search

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"certus/engine/lang/call"
	"certus/engine/oracle/difference"
	"certus/engine/record"
)

const (
	// rounds is how many trials share the budget's inputs. Each learns from those before.
	rounds = 4
	// maxSeedInputs bounds the tests' own inputs that are tried.
	maxSeedInputs = 4000
	// patience is how long one call may take.
	patience = time.Second
	// maxDeaths is how often a call may hang or end its process before it is left alone.
	maxDeaths = 2
)

// calls is the search through the calls that tests make.
type calls struct {
	*searcher
	// inputs holds all that were asked, and seen a key for each.
	inputs []*input
	seen   map[string]bool
	// isNew says that BASE lacks the functions that are called.
	isNew bool
	// ofMutants says that HEAD is to be compared with its mutants, and so stands for both twins.
	ofMutants bool
}

// input is one set of values for a target, and what the twins made of it.
type input struct {
	call.Input
	target *target
	isSeed bool
	difference.Pair
}

func (in *input) isAnswered() bool { return in.Base != nil && in.Head != nil }

func (in *input) stopsOneTwin() bool {
	return in.isAnswered() && in.Base.Void != in.Head.Void && !in.target.isNoisy()
}

func (s *searcher) searchCalls(ctx context.Context) error {
	c := &calls{searcher: s, seen: map[string]bool{}}
	return c.search(ctx, c.readTests(ctx))
}

func (c *calls) search(ctx context.Context, files []*testFile) error {
	targets, err := c.gather(ctx, files)
	if targets = writeHarnesses(targets); err != nil || len(targets) == 0 {
		c.gaps = append(c.gaps, "no test of the changed code makes a call with plain values")
		return err
	}
	if err := c.sow(ctx, targets); err != nil {
		return err
	}
	if err := c.explore(ctx); err != nil {
		return err
	}
	if i := slices.IndexFunc(c.inputs, (*input).stopsOneTwin); i >= 0 {
		c.doubts = append(c.doubts, c.show(c.inputs[i])+" stops the test or its process on only one twin")
	}
	for _, t := range targets {
		if t.isNoisy() {
			c.journal.Noisy = append(c.journal.Noisy, t.ID)
			c.result.Unsteady++
		}
		if t.wavers.head && !t.wavers.base {
			c.doubts = append(c.doubts, fmt.Sprintf("the answer to %s varies on HEAD, and not on BASE", t.file.Show(t.Call, t.seeds[0])))
		}
	}
	return nil
}

func (c *calls) experiment(stage record.SearchStage, q call.Question) Experiment {
	text, _ := json.Marshal(q) // It holds only numbers and strings.
	e := Experiment{Stage: stage, Sides: both, Files: map[string][]byte{}, Switches: map[string][]byte{call.QuestionFile: text}}
	if c.isNew || c.ofMutants {
		e.Sides = onlyHead
	}
	if c.ofMutants {
		e.Stage = record.Comparing
	}
	return e
}

// pairs returns both twins' lines in a trial, by the ID of their input.
func (c *calls) pairs(t *record.Trial) map[int]difference.Pair {
	pairs := difference.Pairs(t, c.lab)
	for id, p := range pairs {
		if p.Head != nil {
			c.noteRan(c.journal.Nodes(p.Head.Ran))
		}
		if c.isNew {
			pairs[id] = p.OfNew()
		} else if c.ofMutants {
			pairs[id] = difference.Pair{Base: p.Head, Head: p.Head}
		}
	}
	return pairs
}

// propose returns a new input, or nil for one that was already made.
func (c *calls) propose(t *target, values []call.Value) *input {
	key := fmt.Sprintf("%d %q", t.ID, values)
	if c.seen[key] {
		return nil
	}
	in := &input{Input: call.Input{ID: len(c.inputs) + 1, Values: append([]call.Value{}, values...)}, target: t}
	c.seen[key], c.inputs = true, append(c.inputs, in)
	return in
}

// question makes an experiment that asks some inputs, and takes about so long.
func (c *calls) question(stage record.SearchStage, inputs []*input, each, all time.Duration) Experiment {
	q, steps, files := call.Question{PatienceMS: c.patient(each).Milliseconds(), Inputs: map[int][]call.Input{}}, suiteSteps{}, map[string][]byte{}
	for _, in := range inputs {
		t := in.target
		if q.Inputs[t.ID] = append(q.Inputs[t.ID], in.Input); len(q.Inputs[t.ID]) == 1 {
			steps.add(t.file.suite, t.file.harness.Path, t.titles)
			maps.Copy(files, t.file.harness.Files)
		}
	}
	// Probes slow only HEAD, which must not be what makes it seem to hang.
	q.Watched = stage != record.Confirming
	q.ShareMS = all.Milliseconds() / int64(max(len(q.Inputs), 1))
	e := c.experiment(stage, q)
	e.Files, e.Plan = files, steps.plan(c.Env, "answer", true, 2*all+minStepTime)
	return e
}

// share is the time for one trial's inputs.
func (c *calls) share() time.Duration { return time.Duration(c.Policy.Budget.Search) / (2 * rounds) }

// ask has both twins answer some inputs.
func (c *calls) ask(ctx context.Context, stage record.SearchStage, inputs []*input) (*record.Trial, error) {
	t, err := c.try(ctx, c.question(stage, inputs, patience, c.share()))
	if err != nil {
		return nil, err
	}
	pairs := c.pairs(t)
	for _, in := range inputs {
		in.Pair = pairs[in.ID]
		in.target.note(in.Pair)
	}
	return t, nil
}

// note takes in what an input showed of its target.
func (t *target) note(p difference.Pair) {
	died := func(l *call.Line) bool { return l != nil && !l.Void && l.Silent() }
	t.wavers.base = t.wavers.base || p.Base != nil && p.Base.Unsteady
	t.wavers.head = t.wavers.head || p.Head != nil && p.Head.Unsteady
	if died(p.Base) || died(p.Head) {
		t.deaths++
	}
}

// sow asks the tests' own inputs, to learn which calls reach the change. Those
// that ran out of time, or waited behind a call which ended its process, are asked again.
func (c *calls) sow(ctx context.Context, targets []*target) error {
	var waiting []*input
	for i := 0; i < maxSeeds; i++ {
		for _, t := range targets {
			if i < len(t.seeds) && len(waiting) < maxSeedInputs {
				if in := c.propose(t, t.seeds[i]); in != nil {
					in.isSeed, waiting = true, append(waiting, in)
				}
			}
		}
	}
	for tries := 0; len(waiting) > 0 && tries < rounds && (tries == 0 || c.hasTime(ctx)); tries++ {
		t, err := c.ask(ctx, record.Recording, waiting)
		if err != nil {
			return err
		}
		answered, someDied := map[*target]bool{}, false
		for _, in := range waiting {
			if someDied = someDied || in.target.deaths > 0; in.isAnswered() {
				answered[in.target] = true
			}
		}
		if tries == 0 && len(answered) == 0 {
			c.gaps = append(c.gaps, "the tests' calls could not be made on both twins"+colon(trouble(t)))
		}
		waiting = slices.DeleteFunc(waiting, func(in *input) bool {
			wasCutShort := someDied || answered[in.target]
			return in.isAnswered() || in.target.deaths > 0 || !wasCutShort
		})
	}
	return nil
}

func colon(detail string) string {
	if detail == "" {
		return ""
	}
	return ": " + detail
}

// learn teaches the varier the seeds that are worth varying, and returns their targets.
func (c *calls) learn() (live []*target) {
	for _, in := range slices.Concat(c.families()...) {
		if in.isSeed {
			c.varier.Learn(in.Values)
		}
		if !slices.Contains(live, in.target) {
			live = append(live, in.target)
		}
	}
	return live
}

// explore varies inputs in rounds, until it has a difference or has spent its budget.
func (c *calls) explore(ctx context.Context) error {
	live := c.learn()
	if len(live) == 0 && len(c.gaps) == 0 {
		c.gaps = append(c.gaps, "no call of a test reaches the change with plain values and a steady answer")
	}
	for round := 0; ; round++ {
		if err := c.settle(ctx); err != nil || len(c.result.Differences) > 0 {
			return err
		}
		if round == rounds || ctx.Err() != nil || round > 0 && !c.hasTime(ctx) {
			break
		}
		inputs := c.breed(max(c.Policy.Budget.Inputs/rounds, 1))
		if len(inputs) == 0 {
			break
		}
		if round == 0 {
			writeHarnesses(slices.Clone(live)) // They are quicker to load without the rest.
		}
		t, err := c.ask(ctx, record.Exploring, inputs)
		if err != nil {
			return err
		}
		if why := trouble(t); why != "" {
			c.doubts = append(c.doubts, "a round of inputs did not end: "+why)
		}
		asked := difference.Round{Trial: t.Number, Inputs: map[int][]int{}}
		for _, in := range inputs {
			asked.Inputs[in.target.ID] = append(asked.Inputs[in.target.ID], in.ID)
		}
		c.journal.Rounds = append(c.journal.Rounds, asked)
	}
	if len(live) > 0 {
		c.gaps = append(c.gaps, "no varied call both reached the change and gave an answer that can be compared")
	}
	return nil
}

// families groups the inputs that are worth varying by the way that they took through the probes.
func (c *calls) families() (families [][]*input) {
	index, blind := map[string]int{}, c.isBlind()
	for _, in := range c.inputs {
		if !in.isUsable() || len(in.Head.Ran) == 0 && !blind || isAccident(in.Head.Answer) && !in.isSeed {
			continue
		}
		key := fmt.Sprint(slices.Sorted(slices.Values(in.Head.Ran)), in.Head.Failure != nil)
		if _, known := index[key]; !known {
			index[key], families = len(families), append(families, nil)
		}
		families[index[key]] = append(families[index[key]], in)
	}
	return families
}

func (in *input) isUsable() bool {
	return in.Comparable() && !in.Head.Silent() && !in.target.isNoisy() && in.target.deaths < maxDeaths && len(in.Values) > 0
}

// isBlind reports whether no probe has seen a use of some changed definition. It may be used where none can be, as in another file.
func (c *calls) isBlind() bool {
	reached := map[int]bool{}
	for _, in := range c.inputs {
		if in.isUsable() {
			for _, node := range c.journal.Nodes(in.Head.Ran) {
				reached[node] = true
			}
		}
	}
	return slices.ContainsFunc(slices.Concat(c.watch.nodes...), func(node int) bool { return c.Diff.Nodes[node].AtLoad && !reached[node] })
}

func isAccident(a call.Answer) bool { return a.Failure != nil && a.Failure.Accident }

// breed makes up to n new inputs. Each family has an equal chance, so a rare way
// through the change gets as many as a common one. One that only comes near has less.
func (c *calls) breed(n int) (inputs []*input) {
	var lots [][]*input
	for _, family := range c.families() {
		seeds := slices.DeleteFunc(slices.Clone(family), func(in *input) bool { return !in.isSeed })
		if len(seeds) == 0 {
			seeds = family[:1]
		}
		if lots = append(lots, family, seeds); len(c.journal.Nodes(family[0].Head.Ran)) > 0 {
			lots = append(lots, family, seeds, family, seeds)
		}
	}
	for tries := 0; len(lots) > 0 && len(inputs) < n && tries < 10*n; tries++ {
		lot := lots[c.varier.IntN(len(lots))]
		parent := lot[c.varier.IntN(len(lot))]
		if in := c.propose(parent.target, c.varier.Vary(parent.Values, parent.target.seeds)); in != nil {
			inputs = append(inputs, in)
		}
	}
	return inputs
}
