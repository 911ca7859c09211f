package mutants

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"certus/engine/lang/mutation"
	"certus/engine/lang/result"
	"certus/engine/oracle/tests"
	"certus/engine/record"
	"certus/sandbox/lifecycle"
)

// A step hangs once it has taken hangFactor times as long as in the survey, and
// hangGrace more. A few tests of a slow suite get no more than hangOfPart at first.
const (
	hangFactor = 3
	hangGrace  = 10 * time.Second
	hangOfPart = 2 * time.Minute
)

// checker is a claim that may catch a mutant.
type checker struct {
	claim record.Claim
	blobs record.Blobs
	// suites is nil for a claim that is not of tests.
	suites *tests.Study
	isTest func(path string) bool
	// ran holds the changed nodes that its own trials ran on HEAD.
	ran map[int]bool
	// unsteady holds, by step, the tests that have failed there, and steady the obligations that always held.
	unsteady map[string]map[string]bool
	steady   []string
	// own holds the tests that are the change's.
	own map[string]bool
	// thorough lets no crash keep a later test's assertion from being tried.
	thorough bool

	trials  map[record.Switch]*record.Trial
	reports map[report]*result.Set
	traces  map[int]mutation.Trace
}

type report struct {
	trial int
	step  string
}

// newChecker returns nil for a claim that can catch nothing.
func newChecker(run *record.Run, claim record.Claim, suites *tests.Study, blobs record.Blobs) *checker {
	claim.Plan = claim.Unsplit()
	c := &checker{
		claim: claim, blobs: blobs, isTest: isTestIn(run), ran: map[int]bool{}, unsteady: map[string]map[string]bool{},
		trials: map[record.Switch]*record.Trial{}, reports: map[report]*result.Set{}, traces: map[int]mutation.Trace{},
	}
	repeats := run.TrialsOf(claim)
	switch claim.Experiment {
	case "":
		for _, ob := range claim.Obligations {
			wavers := slices.ContainsFunc(repeats, func(t *record.Trial) bool { return t.Head.Readings[ob.ID].Outcome != record.Satisfied })
			if !wavers && run.Oracles[ob.ID].Refusal == nil {
				c.steady = append(c.steady, ob.ID)
			}
		}
	case record.TryChanged, record.TryWhole, record.TrySurvey:
		c.suites = suites
	}
	if len(repeats) == 0 || len(claim.Obligations) == 0 || c.suites == nil && len(c.steady) == 0 {
		return nil
	}
	for _, part := range run.Claims {
		if part.PartOf == claim.ID {
			repeats = append(repeats, run.TrialsOf(part)...)
		}
	}
	for _, t := range repeats {
		for _, node := range cmp.Or(t.Head.Coverage, &record.Coverage{}).Ran {
			c.ran[node] = true
		}
	}
	if claim.Source == record.FromTests && c.suites != nil {
		c.own = suites.Own()
	}
	for _, step := range claim.Plan {
		if c.suites != nil {
			c.unsteady[step.ID] = suites.Unsteady(step.ID)
		}
	}
	for _, t := range run.Trials {
		if t.Switch != nil && t.Switch.Claim == claim.ID {
			c.trials[*t.Switch] = t
		}
	}
	return c
}

// answer is what one claim says of one mutant, or else the trial that it needs next.
type answer struct {
	fate       record.Fate
	how        record.Catch
	by, reason string
	// own says that an assertion of the change's own caught it.
	own    bool
	trials []int
	next   *Experiment
}

// then is a later answer, which rests on this one's trials too.
func (a answer) then(later answer) answer {
	later.trials = append(a.trials, later.trials...)
	return later
}

func (c *checker) survey() *record.Trial { return c.trials[record.Switch{Claim: c.claim.ID}] }

// try leaves out the tests that the claims in passed have already run.
func (c *checker) try(number int, passed []*checker) answer {
	survey := c.survey()
	if survey == nil {
		return answer{next: &Experiment{Switch: record.Switch{Claim: c.claim.ID}}}
	}
	a := c.trouble(survey)
	switch trace := c.trace(survey); {
	case a.fate != "":
	case trace.Has(number, mutation.Unbuilt):
		a.fate = record.MutantUnbuilt
	case trace.Has(number, mutation.Reached):
		a = c.tryReached(number, passed)
	case len(c.failures(survey)) > 0:
		a = unclear(c.failures(survey)[0])
	default:
		a.fate = record.MutantUnreached
	}
	// A ready twin has already run this site once, with the mutant off.
	if passes := a.fate == record.MutantSurvived || a.fate == record.MutantUnreached; passes && c.trace(survey).Has(number, mutation.Early) {
		e := c.experiment(number, nil)
		e.Cold = true
		a = a.then(c.attempt(e))
	}
	a.trials = append([]int{survey.Number}, a.trials...)
	return a
}

func (c *checker) tryReached(number int, passed []*checker) answer {
	e := c.experiment(number, c.parts(number))
	if e.Parts != nil {
		if e.Parts = withoutDone(e.Parts, passed); len(e.Parts) == 0 {
			return answer{fate: record.MutantUnreached}
		}
	}
	a := c.attempt(e)
	if a.fate != record.MutantUnclear || e.Parts == nil {
		return a
	}
	// These tests may need the others, or more time.
	e = c.experiment(number, nil)
	e.Wide = true
	return a.then(c.attempt(e))
}

func (c *checker) experiment(number int, parts map[string]Part) Experiment {
	e := Experiment{
		Switch: record.Switch{Claim: c.claim.ID, Mutant: number},
		Parts:  parts, Bail: map[string]bool{}, Limits: map[string]time.Duration{},
	}
	for step, entry := range c.survey().Head.Steps {
		if e.Limits[step] = hangFactor*time.Duration(entry.Observation.TookMS)*time.Millisecond + hangGrace; parts != nil {
			e.Limits[step] = min(e.Limits[step], hangOfPart)
		}
		// A test that fails anyway would hide those after it.
		e.Bail[step] = c.suites != nil && !c.thorough && len(c.unsteady[step]) == 0 && !c.report(c.survey(), step).Troubled()
	}
	return e
}

// attempt reads one trial of a mutant, and its control if anything failed.
func (c *checker) attempt(e Experiment) answer {
	t := c.trials[e.Switch]
	if t == nil {
		return answer{next: &e}
	}
	a, failures := c.trouble(t), c.failures(t)
	switch fired := c.trace(t).Has(e.Mutant, mutation.Fired); {
	case e.Cold && a.fate == record.MutantUnclear:
		// The survey is the control: the same build ran this site as it started, and came up.
		a = answer{fate: record.MutantCaught, how: record.ByCrash, by: "the application's start"}
		if t.Head.BootFailure.Reason == lifecycle.ReadinessTimeout {
			a.how = record.ByHang
			a = c.recheckHang(e, a)
		}
	case a.fate != "":
	case len(failures) == 0 && fired:
		a.fate = record.MutantSurvived
	case len(failures) == 0:
		a.fate = record.MutantUnreached
	case !fired:
		a = unclear(failures[0])
	default:
		a = c.confirm(e, failures)
	}
	a.trials = append([]int{t.Number}, a.trials...)
	return a
}

// recheckHang has a start that timed out tried once more, since a stall of the host looks the same.
// The hang stands until that trial is made: older ledgers have none.
func (c *checker) recheckHang(e Experiment, hang answer) answer {
	if e.Again {
		return hang
	}
	e.Again = true
	again := c.attempt(e)
	if hang.next = again.next; hang.next != nil {
		return hang
	}
	return again
}

// confirm counts a failure only if the same tests, in the same build, pass with no mutant on.
func (c *checker) confirm(e Experiment, failures []failure) (a answer) {
	first, controls := failures[0], []*record.Trial{c.survey()}
	if e.Parts != nil {
		// Mutants that the same tests reach share one.
		e.Switch = record.Switch{Claim: e.Claim, Control: digest(e.Parts)}
		control := c.trials[e.Switch]
		if control == nil {
			return answer{next: &e}
		}
		if a = c.trouble(control); a.fate != "" {
			return a
		}
		controls, a.trials = append(controls, control), []int{control.Number}
	}
	failures = slices.DeleteFunc(failures, func(f failure) bool {
		// Only the last control ran just what the mutant's trial did.
		return !c.clears(controls[len(controls)-1], f) || f.how != record.ByHang && !c.clears(controls[0], f)
	})
	if len(failures) == 0 {
		a.fate, a.reason = record.MutantUnclear, unclear(first).reason
		return a
	}
	asserts := func(f failure) bool { return f.how == record.ByAssertion }
	ownAsserts := func(f failure) bool { return asserts(f) && (c.own[f.key] || c.claim.Source == record.Declared) }
	f := failures[max(slices.IndexFunc(failures, asserts), slices.IndexFunc(failures, ownAsserts), 0)]
	a.fate, a.how, a.by, a.own = record.MutantCaught, f.how, f.name, ownAsserts(f)
	return a
}

func unclear(f failure) answer {
	return answer{fate: record.MutantUnclear, reason: f.name + " does not pass steadily in the mutants' build, even with none on"}
}

// repositoryFaults are the ways in which the mutants' build can fail to start, and would again.
var repositoryFaults = []lifecycle.Reason{
	lifecycle.BuildFailed, lifecycle.ReadinessTimeout, lifecycle.ServiceFailed, lifecycle.CrashLoop,
}

// trouble says why a trial shows nothing. It has no fate for one that ran its course.
func (c *checker) trouble(t *record.Trial) answer {
	lost := slices.IndexFunc(t.Incidents, func(i lifecycle.Incident) bool { return i.Kind == lifecycle.Lost })
	switch boot := t.Head.BootFailure; {
	case lost >= 0:
		return answer{fate: record.MutantInterrupted, reason: "its guest was lost: " + t.Incidents[lost].Message}
	case boot != nil && slices.Contains(repositoryFaults, boot.Reason):
		return answer{fate: record.MutantUnclear, reason: "the mutants' build did not start: " + boot.Message}
	case boot != nil:
		return answer{fate: record.MutantInterrupted, reason: "its twin did not boot: " + boot.Message}
	case t.Head.Trace == nil || len(t.Head.Steps) == 0:
		return answer{fate: record.MutantInterrupted, reason: fmt.Sprintf("trial %d was cut short", t.Number)}
	}
	return answer{}
}

func (c *checker) trace(t *record.Trial) mutation.Trace {
	if _, read := c.traces[t.Number]; !read {
		c.traces[t.Number] = mutation.TraceOf(&t.Head, c.blobs)
	}
	return c.traces[t.Number]
}

func (c *checker) report(t *record.Trial, step string) *result.Set {
	key := report{t.Number, step}
	if c.reports[key] == nil {
		c.reports[key] = c.suites.Report(step, &t.Head, c.blobs)
	}
	return c.reports[key]
}
