package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"certus/config"
	"certus/config/shell"
	"certus/engine/lang/languages"
	"certus/engine/lang/mutation"
	"certus/engine/lang/probe"
	"certus/engine/oracle/mutants"
	"certus/engine/plan"
	"certus/engine/plan/suite"
	"certus/engine/record"
	"certus/engine/search"
	"certus/engine/verdict"
	"certus/sandbox/lifecycle"
)

// mutantStage is work on a run's mutants that needs no twin.
type mutantStage int

const (
	chooseMutants mutantStage = iota + 1
	readMutants
	concludeMutants
)

// mutants returns what is left of trying them. They come when all else is known,
// and are no use to a change that has failed.
func (p progress) mutants() (tasks []task) {
	switch {
	case p.run.Header.Policy.Mutants.Max == 0 || len(p.run.Change.Nodes) == 0 || p.run.MutantResults != nil:
		return nil
	case p.run.Mutation == nil && verdict.Judge(p.run, nil).Status == record.Failed:
		return nil
	case p.run.Mutation == nil:
		return []task{{mutants: chooseMutants}}
	case len(mutants.Unread(p.run)) > 0:
		return []task{{mutants: readMutants}}
	}
	for _, e := range mutants.NewStudy(p.run, p.blobs).Next() {
		c := p.claims[slices.IndexFunc(p.claims, func(c record.Claim) bool { return c.ID == e.Claim })]
		head := p.run.Header.Head
		// With no ID, the trial is no repeat of the claim, and has the run's budget.
		tasks = append(tasks, task{trial: &trial{
			claim: record.Claim{Plan: c.Unsplit(), Inputs: c.Inputs}, repeat: 1, twins: []checkout{{lifecycle.Head, head, head}}, mutant: &e,
		}})
	}
	if len(tasks) == 0 || p.spent[""] {
		return []task{{mutants: concludeMutants}}
	}
	return tasks
}

func (p *proof) advanceMutants(ctx context.Context, stage mutantStage, l lab) error {
	switch run := l.so.run; stage {
	case chooseMutants:
		study := mutants.NewStudy(run, p.broker)
		reach := plan.Reach{MustCatch: study.WeakControl()}
		reach.Ran, reach.Own = study.Ran()
		reach.MustCatchAll = verdict.ClaimsNothing(run) && len(verdict.Judge(run, nil).Unexecuted) == 0
		var planned record.Mutation
		planned, p.faults = p.planInput().Mutants(ctx, reach)
		p.broker.Append(record.Entry{Mutation: &planned})
	case readMutants:
		return p.assessor.ReadSwitched(ctx, p.broker)
	case concludeMutants:
		read := mutants.NewStudy(run, p.broker).Results()
		// Any survivor holds a change that claims nothing, whatever a comparison would say.
		if !verdict.ClaimsNothing(run) {
			if err := search.CompareSurvivors(l.budgets.run, l, p.searchSubject(l.so), p.mutantKit, read.Results); err != nil {
				return err
			}
		}
		p.broker.Append(record.Entry{MutantResults: &read})
	}
	return nil
}

func (t *trial) switched() *record.Switch {
	if t.mutant == nil {
		return nil
	}
	return &t.mutant.Switch
}

// switchOn makes a trial of HEAD into the experiment.
func (p *proof) switchOn(t *Trial, e mutants.Experiment) {
	position := fmt.Append(nil, e.Mutant)
	if e.Control != "" {
		position = []byte(mutation.NoneOn)
	}
	tw := &t.Twins[0]
	tw.Plan, t.Ready = p.planOf(tw.Plan, e), !e.Cold
	tw.Kit = func(at probe.Layout) probe.Kit {
		kit := p.mutantKit(at)
		if e.Cold {
			kit.Files[mutation.SwitchFile(at)] = position
		}
		return kit
	}
	if !e.Cold {
		tw.Switches = map[string][]byte{mutation.SwitchName: position}
	}
}

// planOf cuts a claim's plan down to what the experiment runs.
func (p *proof) planOf(whole []config.Step, e mutants.Experiment) (steps []config.Step) {
	for _, step := range whole {
		part, reaches := e.Parts[step.ID]
		if e.Parts != nil && !reaches {
			continue
		}
		if limit, bounded := e.Limits[step.ID]; bounded {
			// The limit was measured in these guests, and a twin will stretch it for them again.
			if p.stage == nil {
				limit /= p.provider.Slowdown().Patience(1)
			}
			step.Timeout = config.Duration(limit.Round(time.Millisecond))
		}
		if step.Tests != nil {
			step.Tests = &config.TestsStep{Suite: step.Tests.Suite, Files: step.Tests.Files, Only: step.Tests.Only, Bail: e.Bail[step.ID]}
			if files := suite.FilesOf(step.Tests.Suite, part.Units(), p.diff.Head); len(files) > 0 {
				step.Tests.Files = files
			}
			if tests := part.Tests(); len(tests) > 0 {
				step.Tests.Only = &config.Only{Tests: tests}
			}
		}
		steps = append(steps, step)
	}
	return steps
}

// mutantKit holds every mutant behind its switch, and no probe.
func (p *proof) mutantKit(at probe.Layout) probe.Kit {
	b := probe.Builder{At: at, Head: p.diff.Head, Image: p.env.Image}
	b.Kit = probe.Kit{Files: map[string][]byte{}, Trace: mutation.TraceFile(at), Unwatched: map[string]string{}}
	b.Run(": >%[1]s && chmod 666 %[1]s || exit", shell.Quote(b.Trace))
	for _, language := range languages.All() {
		var files []mutation.File
		for _, s := range p.diff.Sources {
			if s.Language == language && len(p.faults[s.Path]) > 0 {
				files = append(files, mutation.File{Source: s.Source, Faults: p.faults[s.Path]})
			}
		}
		if len(files) > 0 {
			language.(mutation.Mutator).Switch(&b, files)
		}
	}
	return b.Kit
}
