package tests

import (
	"slices"
	"sync"

	"certus/engine/lang/result"
	"certus/engine/lang/testfile"
	"certus/engine/record"
	"certus/sandbox/lifecycle"
)

// Material is all that a run's tests showed, and what is needed to read it.
type Material struct {
	Suites []record.SuiteSelection
	Trials []Trial
	// Guarded holds the steps of the suites whose every test is a guard.
	Guarded []string
	// Surveys holds, by step, those of them that BASE only lists at first.
	Surveys    map[string]record.Survey
	Nodes      []record.Node
	Changed    []record.ChangedFile
	Unsupplied []record.Unsupplied
	Repeats    int
}

// Trial is one trial of an experiment.
type Trial struct {
	Claim      string
	Experiment record.Experiment
	// Whole says, for each of its steps, whether that runs a whole suite.
	Whole map[string]bool
	// Named holds the files that each step of a survey names.
	Named      map[string][]string
	Base, Head map[string]record.Entry
	// Ran indexes the changed nodes that ran on HEAD.
	Ran []int
}

// MaterialOf gathers a run's experiments. It returns nil if there are none, as
// in a run that was judged by earlier rules.
func MaterialOf(run *record.Run) *Material {
	m := &Material{Nodes: run.Change.Nodes, Changed: run.Change.Files, Unsupplied: run.Change.Unsupplied, Repeats: max(run.Header.Policy.Repeats, 1)}
	m.Surveys = map[string]record.Survey{}
	claims, wholeSize := map[string]record.Claim{}, map[string]int{}
	for _, c := range run.Claims {
		claims[c.ID] = c
		for _, ob := range c.Obligations {
			if ob.Tests != nil && c.Experiment != "" {
				m.addSuites(*ob.Tests)
			}
		}
		for _, step := range c.Plan {
			if c.Experiment == record.TryWhole {
				wholeSize[step.ID] = len(step.Tests.Files)
			}
		}
		for _, step := range c.Listing {
			if !m.Surveys[step.ID].Partial() {
				wholeSize[step.ID] = len(step.Tests.Files)
			}
		}
	}
	if len(m.Suites) == 0 {
		return nil
	}
	for _, t := range run.Trials {
		c := claims[t.Claim]
		if c.Experiment == "" {
			continue
		}
		trial := Trial{Claim: c.ID, Experiment: c.Experiment, Whole: map[string]bool{}, Named: map[string][]string{}, Base: t.Base.Steps, Head: t.Head.Steps}
		for _, step := range c.Plan {
			trial.Whole[step.ID] = len(step.Tests.Files) == 0 || len(step.Tests.Files) == wholeSize[step.ID]
			if c.Experiment == record.TrySurvey || c.Experiment == record.TryPart {
				trial.Named[step.ID] = step.Tests.Files
			}
		}
		if t.Head.Coverage != nil {
			trial.Ran = t.Head.Coverage.Ran
		}
		m.Trials = append(m.Trials, trial)
	}
	return m
}

func (m *Material) addSuites(selection record.TestSelection) {
	for _, sel := range selection.Suites {
		if !slices.ContainsFunc(m.Suites, func(s record.SuiteSelection) bool { return s.Step == sel.Step }) {
			m.Suites = append(m.Suites, sel)
		}
		if selection.Role == record.AllTests {
			m.Guarded = append(m.Guarded, sel.Step)
		}
		if selection.Survey != nil {
			m.Surveys[sel.Step] = *selection.Survey
		}
	}
}

// Study reads each test across all the experiments of a run.
type Study struct {
	*Material
	suites []*suite
}

// suite is one suite's part of a study.
type suite struct {
	*Material
	record.SuiteSelection
	// placer places the tests that HEAD's files declare, and originals those of BASE's.
	placer
	originals placer
	attempts  []attempt
	identities
	suspects   func() []result.Case
	casualties func() []casualty
	// unsound holds the units in which BASE fails a test.
	unsound map[string]bool

	// These are filled in while the casualties are found.
	gone          testfile.Names
	brokenRows    map[string]int
	passingOnHead map[string]result.Case
	kin           map[string][]result.Case
}

// attempt is what one trial showed of one suite.
type attempt struct {
	Trial
	pair
	// index is the trial's place in the material.
	index int
	whole bool
}

// NewStudy parses every report.
func NewStudy(m *Material, blobs record.Blobs) *Study {
	study := &Study{Material: m}
	for _, sel := range m.Suites {
		s := &suite{Material: m, SuiteSelection: sel, identities: newIdentities()}
		for i, t := range m.Trials {
			if whole, planned := t.Whole[sel.Step]; planned && t.Experiment != record.TryPart {
				twins := &record.Trial{Base: record.Twin{Steps: t.Base}, Head: record.Twin{Steps: t.Head}}
				s.attempts = append(s.attempts, attempt{t, readPair(sel, int(record.ByExperiment), twins, blobs), i, whole})
				s.attempts[len(s.attempts)-1].strand(twins, blobs)
				if t.Experiment == record.TrySurvey {
					s.joinPieces(&s.attempts[len(s.attempts)-1], blobs)
				}
			}
		}
		before := sel
		before.Files = sel.Originals
		s.placer = newPlacer(sel, s.firstOf(lifecycle.Head))
		s.originals = newPlacer(before, s.firstOf(lifecycle.Base))
		s.identify()
		s.suspects, s.casualties, s.unsound = sync.OnceValue(s.findSuspects), sync.OnceValue(s.findCasualties), s.unsoundOnBase()
		study.suites = append(study.suites, s)
	}
	return study
}

// strand takes the tests that could not be given to the other side as not loading there.
func (a *attempt) strand(twins *record.Trial, blobs record.Blobs) {
	twin, set, files := lifecycle.Base, a.base, a.Files
	if a.Experiment.TestsOn(twin) == twin {
		twin, set, files = lifecycle.Head, a.head, a.Originals
	}
	files = slices.DeleteFunc(slices.Clone(files), func(f record.TestFileChange) bool { return !f.Stranded })
	if a.Experiment.TestsOn(twin) == twin || len(files) == 0 {
		return
	}
	// They may have been all that it was to run.
	*set = *readRun(a.SuiteSelection, a.rules, twins.Side(twin).Steps[a.Step].Observation, blobs, true)
	for _, f := range files {
		set.MarkAs(f.Path, result.UnitState{Outcome: result.Unloaded, Cause: result.Transplant, Message: "this side does not have the source that its tests lie in"})
	}
}

// firstOf returns the first run of one side's tests on its own code.
func (s *suite) firstOf(side lifecycle.Side) *result.Set {
	for _, a := range s.attempts {
		if a.Experiment.TestsOn(side) == side {
			return a.on(side)
		}
	}
	return result.New(0)
}

func (a attempt) on(twin lifecycle.Side) *result.Set {
	if twin == lifecycle.Base {
		return a.base
	}
	return a.head
}

// of returns the attempts at some experiments.
func (s *suite) of(experiments ...record.Experiment) []attempt {
	return slices.DeleteFunc(slices.Clone(s.attempts), func(a attempt) bool { return !slices.Contains(experiments, a.Experiment) })
}

// Read reads an obligation in each trial of its claim.
func (study *Study) Read(claim string, ob record.Obligation) (base, head []record.Reading) {
	for i, t := range study.Trials {
		if t.Claim != claim {
			continue
		}
		var onBase, onHead tally
		for _, s := range study.suites {
			at := slices.IndexFunc(s.attempts, func(a attempt) bool { return a.index == i })
			if at < 0 || !slices.ContainsFunc(ob.Tests.Suites, func(sel record.SuiteSelection) bool { return sel.Step == s.Step }) {
				continue
			}
			switch a := s.attempts[at]; ob.Tests.Role {
			case record.ChangedTests:
				s.readOwn(a, &onBase, &onHead)
			case record.OldTests:
				s.readOld(a, &onBase, &onHead)
			default:
				s.readGuards(s.inPlaceOf(a), ob.Tests.Role, &onBase, &onHead)
			}
			if ob.Tests.Census {
				onHead.unrun = append(onHead.unrun, s.unrun(s.inPlaceOf(s.attempts[at]))...)
			}
			onBase.cite(t.Base[s.Step])
			onHead.cite(t.Head[s.Step])
		}
		if ob.Tests.Role == record.ChangedTests {
			study.checkControl(&onBase, &onHead)
		}
		base, head = append(base, onBase.reading(ob.ID)), append(head, onHead.reading(ob.ID))
	}
	return base, head
}

// Questions returns the experiments that are still called for, the most pressing first.
func (study *Study) Questions() (questions []record.Question) {
	asks := []func(*suite) []record.Question{(*suite).askOfOwn, (*suite).askOfSurvey, (*suite).askOfGuards, (*suite).askOfOld, (*suite).askOfProof}
	// Once something is known to be broken, a flake would not change the verdict.
	if !slices.ContainsFunc(study.suites, (*suite).breaks) {
		asks = append(asks, (*suite).askOfFlakes)
	}
	for _, ask := range asks {
		for _, s := range study.suites {
			questions = append(questions, ask(s)...)
		}
	}
	return questions
}

// ask words a question about some of the suite's units, or with none about all of it.
func (s *suite) ask(e record.Experiment, units ...string) record.Question {
	if s.runner.Vague || slices.Contains(units, result.Everything) {
		units = nil
	}
	return record.Question{Experiment: e, Step: s.Step, Units: slices.Compact(slices.Sorted(slices.Values(units)))}
}
