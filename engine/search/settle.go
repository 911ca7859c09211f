package search

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"certus/engine/lang"
	"certus/engine/lang/call"
	"certus/engine/lang/languages"
	"certus/engine/oracle/difference"
	"certus/engine/record"
	"certus/engine/search/vary"
)

const (
	shrinkRounds = 3
	// shrinkInputs is how many smaller inputs a round tries for each find.
	shrinkInputs = 300
	// maxAttempts is how many sets of finds are tried on fresh twins after one round.
	maxAttempts = 2
	// maxControls is how many of a call's other finds go with it, to show whether it is noisy.
	maxControls = 8
	// longPatience is how many times longer a call gets before it is said to give no answer.
	longPatience = 5
)

// finds returns the inputs on which the twins differ, most telling first.
func (c *calls) finds() []*input {
	finds := slices.DeleteFunc(slices.Clone(c.inputs), func(in *input) bool {
		return !in.Differs() || in.target.isNoisy() || c.isNew && len(c.journal.Nodes(in.Head.Ran)) == 0
	})
	sortByCost(finds, c.cost)
	return finds
}

// sortByCost works out each input's cost once, since that spells its call.
func sortByCost(inputs []*input, cost func(*input) float64) {
	costs := map[*input]float64{}
	for _, in := range inputs {
		costs[in] = cost(in)
	}
	slices.SortStableFunc(inputs, func(a, b *input) int { return cmp.Compare(costs[a], costs[b]) })
}

// cost is lower for a find that is quicker to understand, and likelier to have a test.
func (c *calls) cost(in *input) float64 {
	cost, reached := in.costOfReading(in.Base.Answer, in.Head.Answer), len(c.journal.Nodes(in.Head.Ran))
	if reached == 0 {
		cost += 1000
	} else if c.isNew {
		cost -= 100 * float64(reached) // The test should run all that it can.
	}
	return cost
}

// costOfReading is lower for a call and answers that are quicker to understand.
func (in *input) costOfReading(answers ...call.Answer) float64 {
	cost := vary.Size(in.Values) + float64(len(in.target.Expr.Fill(call.Variable)))/4 + 10*float64(len(in.target.Performed(in.Values)))
	for _, a := range answers {
		switch {
		case a.Silent(), slices.ContainsFunc(a.Results, func(r call.Result) bool { return r.View == call.Digest }):
			cost += 5000
		case isAccident(a), a.Opaque():
			cost += 40
		}
		for _, r := range a.Results {
			cost += vary.Size([]call.Value{r.Value}) / 10
		}
	}
	return cost
}

// character is equal for two finds that are likely to be one difference.
func (c *calls) character(in *input) string {
	return fmt.Sprint(c.journal.Nodes(in.Head.Ran), in.Base.Failure != nil, in.Head.Failure != nil, in.Head.Silent())
}

// leads picks the best find of each of a few characters. One that ends its process must be tried alone.
func (c *calls) leads() (leads []*input) {
	for _, in := range c.finds() {
		repeats := slices.ContainsFunc(leads, func(lead *input) bool {
			return c.character(lead) == c.character(in) || wordOf(lead.target) == wordOf(in.target) && c.failsAlike(lead, in)
		})
		if len(leads) == 0 || !repeats && !in.Head.Silent() && len(leads) < maxDifferences && len(c.journal.Nodes(in.Head.Ran)) > 0 {
			leads = append(leads, in)
		}
	}
	return leads
}

func (c *calls) failsAlike(a, b *input) bool {
	return (a.Base.Failure == nil) == (b.Base.Failure == nil) && (a.Head.Failure == nil) == (b.Head.Failure == nil)
}

// settle confirms or dismisses every find so far.
func (c *calls) settle(ctx context.Context) error {
	for range maxAttempts {
		if len(c.leads()) == 0 || len(c.result.Differences) > 0 {
			return nil
		}
		if err := c.shrink(ctx); err != nil {
			return err
		}
		if err := c.prove(ctx, c.leads()); err != nil {
			return err
		}
	}
	if left := c.finds(); len(left) > 0 {
		c.doubts = append(c.doubts, c.show(left[0])+" may differ, and was not tried again")
	}
	return nil
}

func (c *calls) show(in *input) string { return in.target.file.Show(in.target.Call, in.Values) }

// shrink tries smaller inputs while that gives better leads.
func (c *calls) shrink(ctx context.Context) error {
	var last []*input
	for round := 0; round < shrinkRounds && !c.isNew && (round == 0 || c.hasTime(ctx)); round++ {
		var inputs []*input
		leads := c.leads()
		for _, lead := range leads {
			if lead.Head.Silent() || slices.Contains(last, lead) {
				continue
			}
			for _, values := range c.varier.Shrink(lead.Values, shrinkInputs) {
				if in := c.propose(lead.target, values); in != nil {
					inputs = append(inputs, in)
				}
			}
		}
		if last = leads; len(inputs) == 0 {
			break
		}
		if _, err := c.ask(ctx, record.Exploring, inputs); err != nil {
			return err
		}
	}
	return nil
}

// prove tries leads on fresh twins, with their offers. Other finds go too: what
// differs by chance differs from one twin of a side to the next.
func (c *calls) prove(ctx context.Context, leads []*input) error {
	if len(leads) == 0 {
		return nil
	}
	asked, controls := slices.Clone(leads), map[*target]int{}
	for _, in := range c.finds() {
		if controls[in.target]++; controls[in.target] <= maxControls && !in.Head.Silent() && !leads[0].Head.Silent() && !slices.Contains(leads, in) {
			asked = append(asked, in)
		}
	}
	e, steps := c.question(record.Confirming, asked, longPatience*patience, c.patient(time.Duration(len(asked))*patience)), suiteSteps{}
	offers := map[*input]call.Test{}
	for _, lead := range leads {
		if test, ok := c.offer(lead); ok {
			offers[lead], e.Files[test.Path] = test, []byte(test.Text)
			steps.add(lead.target.file.suite, test.Path, test.Titles)
		}
	}
	e.Plan = append(e.Plan, steps.plan(c.Env, "offer", false, minStepTime)...)
	trials, err := c.confirm(ctx, e)
	if err != nil {
		return err
	}
	again := c.weigh(asked, trials)
	for _, lead := range leads {
		proof := &difference.CallProof{Input: lead.ID, Base: lead.Base.Answer, Head: lead.Head.Answer, New: c.isNew}
		var offer *record.Offer
		if test, ok := offers[lead]; ok {
			if run := c.offerRun(lead.target.file, test); everyTrial(trials, c.lab, run.TellsApart) {
				offer, proof.Offer = &record.Offer{Path: test.Path, Text: test.Text}, run
			}
		}
		if lead.target.isNoisy() || !everyTrial(trials, c.lab, proof.Shown) {
			c.dismiss(lead, again[lead], trials)
			continue
		}
		d := record.Difference{Input: c.show(lead), Base: c.spell(lead, proof.Base), Head: c.spell(lead, proof.Head), Offer: offer}
		if c.isNew {
			d.Base = record.Answer{Text: "not defined", Absent: true}
		}
		c.report(d, c.journal.Nodes(lead.Head.Ran), trials, difference.Proof{Call: proof})
	}
	return nil
}

// weigh marks the targets that disagree with themselves from one trial to another, and returns the last answers.
func (c *calls) weigh(asked []*input, trials []*record.Trial) map[*input]difference.Pair {
	last := map[*input]difference.Pair{}
	disagree := func(a, b *call.Line) bool { return a != nil && b != nil && !a.Same(b.Answer) }
	for _, t := range trials {
		pairs := c.pairs(t)
		for _, in := range asked {
			p, wavers := pairs[in.ID], &in.target.wavers
			in.target.note(p)
			wavers.base = wavers.base || disagree(p.Base, last[in].Base) || disagree(p.Base, in.Base)
			wavers.head = wavers.head || disagree(p.Head, last[in].Head)
			last[in] = p
		}
	}
	return last
}

// dismiss drops a lead that fresh twins did not bear out. It leaves a doubt, unless it was
// noise or a slow moment, or entered no changed function.
func (c *calls) dismiss(lead *input, again difference.Pair, trials []*record.Trial) {
	wasSlow := lead.Head.Silent() && again.Comparable() && !again.Head.Silent()
	cameNear := len(lead.Head.Ran) > 0 || lead.Head.Silent() || c.isBlind()
	if !lead.target.isNoisy() && !wasSlow && cameNear {
		c.doubts = append(c.doubts, c.show(lead)+" differed once, and not so on fresh twins"+colon(trouble(trials[len(trials)-1])))
	}
	lead.Pair = again
}

var (
	callee = regexp.MustCompile(`([A-Za-z]\w*)\(`)
	// wrappers only make an answer plain.
	wrappers = []string{"list", "tuple", "set", "dict", "str", "repr", "len", "sorted", "next", "bool", "int", "String", "toString"}
)

// wordOf names a target after what it calls.
func wordOf(t *target) string {
	code := t.Expr.Fill(call.Variable)
	for _, step := range slices.Backward(t.Steps) {
		code += "\n" + step.Fill(call.Variable)
	}
	for _, match := range callee.FindAllStringSubmatch(code, -1) {
		if !slices.Contains(wrappers, match[1]) {
			return match[1]
		}
	}
	return "answer"
}

// maxNumbered is how many names are tried for an offer.
const maxNumbered = 9

func (c *calls) offer(in *input) (call.Test, bool) {
	for n := 1; n <= maxNumbered && !in.Head.Silent(); n++ {
		word := wordOf(in.target)
		if n > 1 {
			word += strconv.Itoa(n)
		}
		test, ok := in.target.file.Offer(in.target.Call, in.Values, in.Base.Answer, in.Head.Answer, word)
		if key := strings.ToLower(word); ok && len(test.Text) <= maxOffer && c.isFree(test.Path) && !c.offered[key] {
			c.offered[test.Path], c.offered[key] = true, true
			return test, true
		}
	}
	return call.Test{}, false
}

func (c *calls) offerRun(file *testFile, test call.Test) *difference.OfferRun {
	s := c.Env.Tests[file.suite]
	run := &difference.OfferRun{Suite: record.SuiteSelection{Step: stepID("offer", file.suite), Runner: s.Runner}, Path: test.Path, Titles: test.Titles}
	if builder, ok := languages.Runner(s.Runner).(lang.Builder); ok {
		run.Suite.Modules = builder.Modules(s, c.Diff.Head)
	}
	return run
}

// spell words an answer for a reader.
func (c *calls) spell(in *input, a call.Answer) record.Answer {
	if f := a.Failure; f != nil {
		return record.Answer{Text: strings.Trim(f.Type+": "+strings.Join(strings.Fields(f.Message), " "), ": "), Failed: true}
	}
	if a.Silent() {
		return record.Answer{Text: "a hang or a crash", Failed: true}
	}
	var texts []string
	for _, r := range a.Results {
		switch text := in.target.file.Spell(r.Value); {
		case r.View == call.Opaque:
			texts = append(texts, "<"+r.Value.Text+">")
		case r.View == call.Digest:
			texts = append(texts, "<a long value, with the hash "+r.Value.Text+">")
		case r.View == "repr" || strings.HasPrefix(string(r.View), "%"):
			texts = append(texts, strings.Join(strings.Fields(r.Value.Text), " "))
		default:
			texts = append(texts, text)
		}
	}
	return record.Answer{Text: strings.Join(texts, ", ")}
}
