package engine

import (
	"slices"

	"certus/engine/record"
	"certus/engine/verdict"
	"certus/sandbox/lifecycle"
)

// progress is the run so far.
type progress struct {
	run *record.Run
	// claims holds the latest round of each that has a plan, with nothing redacted.
	claims []record.Claim
	// bootFirst asks that the twins start once with no claim's overlay.
	bootFirst bool
	// read counts the trials of each round that its oracles have seen.
	read map[round]int
	// spent holds the claims whose budget ran out.
	spent   map[string]bool
	drafted bool
}

// round is one version of a claim.
type round struct {
	claim  string
	number int
}

// task is a thing to do. One of its fields is set.
type task struct {
	trial *trial
	// read has a claim's oracles read its trials.
	read *record.Claim
	// draft has a model draft claims for what is still unproved.
	draft bool
}

// trial is one performance of a claim's plan, on the twins that it names.
type trial struct {
	claim  record.Claim
	repeat int
	twins  []checkout
}

// checkout is what one twin gets: a commit's tree, with the claim's overlay as another commit has it.
type checkout struct {
	side              lifecycle.Side
	tree, overlayFrom string
}

// schedule returns what is known to be left, in order. Doing the first task may
// change the rest, so the caller asks again after each.
func schedule(p progress) []task {
	anyDriven := slices.ContainsFunc(p.run.Trials, (*record.Trial).Driven)
	if len(p.run.Trials) > 0 && !anyDriven {
		return nil
	}
	var tasks []task
	// With nothing to drive, whether the change still boots is worth knowing.
	if !anyDriven && (len(p.claims) == 0 || p.bootFirst) {
		tasks = append(tasks, p.trial(record.Claim{}, 1))
	}
	for _, c := range p.claims {
		tasks = append(tasks, p.repeats(c)...)
	}
	if !p.drafted {
		tasks = append(tasks, task{draft: true})
	}
	return tasks
}

// repeats returns what is left of one claim. A claim of guards alone runs once,
// and again only if its twins then differ.
func (p progress) repeats(c record.Claim) (tasks []task) {
	done, wanted := p.run.TrialsOf(c), p.run.Header.Policy.Repeats
	read := p.read[round{c.ID, c.Round}]
	onlyGuards := !slices.ContainsFunc(c.Obligations, func(ob record.Obligation) bool { return !ob.Guard })
	switch {
	case len(done) > 0 && (p.spent[c.ID] || !done[len(done)-1].Driven()):
		wanted = len(done)
	case onlyGuards && (read == 0 || !verdict.TwinsDiffer(c, done[0])):
		wanted = 1
	}
	for repeat := len(done) + 1; repeat <= max(wanted, 1); repeat++ {
		tasks = append(tasks, p.trial(c, repeat))
	}
	if len(tasks) > 0 || read < len(done) {
		tasks = append(tasks, task{read: &c})
	}
	return tasks
}

func (p progress) trial(c record.Claim, repeat int) task {
	base, head := p.run.Header.Base, p.run.Header.Head
	if c.Control != "" {
		base = c.Control
	}
	return task{trial: &trial{c, repeat, []checkout{{lifecycle.Base, base, head}, {lifecycle.Head, head, head}}}}
}
