package record

import (
	"slices"

	"certus/sandbox/lifecycle"
)

// Run is a ledger's entries, indexed for reading.
type Run struct {
	Entries []Entry
	Header  Header
	Change  Change
	// Claims holds each claim's last round, in the order first planned.
	Claims []Claim
	Trials []*Trial
	// Oracles holds each obligation's last oracle, by its ID.
	Oracles  map[string]Oracle
	Findings []Finding
	Tiers    []lifecycle.Tier
	// Mutation is nil if no mutants were asked for, and MutantResults until they have all been tried.
	Mutation      *Mutation
	MutantResults *MutantResults
	// BootFailure is a failure that came before any trial.
	BootFailure *lifecycle.BootFailure
	// Search is nil unless the change called for one.
	Search *Search
	// Close is nil while the run is going.
	Close *Close
}

// Trial is one pair of forks.
type Trial struct {
	Number int
	Fork
	Base, Head Twin
	// Incidents holds those of either twin, and of the pair.
	Incidents []lifecycle.Incident
}

// Twin is what one side of a trial recorded.
type Twin struct {
	Transitions  []lifecycle.Transition
	Provisioning *lifecycle.Provisioning
	BootFailure  *lifecycle.BootFailure
	// Steps holds the entry of each step's last observation, by step ID.
	Steps    map[string]Entry
	Coverage *Coverage
	Trace    *Blob
	// Readings holds the last reading of each obligation, by its ID.
	Readings map[string]Reading
}

// Side returns one twin of the trial.
func (t *Trial) Side(side lifecycle.Side) *Twin {
	if side == lifecycle.Base {
		return &t.Base
	}
	return &t.Head
}

// Reached reports whether the twin was ever in the state.
func (t *Twin) Reached(state lifecycle.State) bool {
	return slices.ContainsFunc(t.Transitions, func(tr lifecycle.Transition) bool { return tr.To == state })
}

// TrialsOf returns the trials of the claim's round, in order, without mere samples.
func (r *Run) TrialsOf(c Claim) []*Trial {
	var trials []*Trial
	for _, t := range r.Trials {
		if t.Claim == c.ID && t.Round == c.Round && !t.Sample {
			trials = append(trials, t)
		}
	}
	return trials
}

// Add indexes the ledger's next entry.
func (r *Run) Add(e Entry) {
	r.Entries = append(r.Entries, e)
	switch {
	case e.Header != nil:
		r.Header = *e.Header
	case e.Change != nil:
		r.Change = *e.Change
	case e.Claim != nil:
		r.addClaim(*e.Claim)
	case e.Oracle != nil:
		put(&r.Oracles, e.Oracle.Obligation, *e.Oracle)
	case e.Finding != nil:
		r.Findings = append(r.Findings, *e.Finding)
	case e.Tier != nil && !e.Tier.Building:
		r.Tiers = append(r.Tiers, *e.Tier)
	case e.Mutation != nil:
		r.Mutation = e.Mutation
	case e.MutantResults != nil:
		r.MutantResults = e.MutantResults
	case e.Search != nil:
		r.Search = e.Search
	case e.Close != nil:
		r.Close = e.Close
	case e.Fork != nil:
		r.Trials = append(r.Trials, &Trial{Number: len(r.Trials) + 1, Fork: *e.Fork})
	case e.Trial > 0 && e.Trial <= len(r.Trials):
		r.Trials[e.Trial-1].add(e)
	case e.BootFailure != nil:
		r.BootFailure = e.BootFailure
	}
}

func (r *Run) addClaim(c Claim) {
	if i := slices.IndexFunc(r.Claims, func(old Claim) bool { return old.ID == c.ID }); i >= 0 {
		r.Claims[i] = c
		return
	}
	r.Claims = append(r.Claims, c)
}

func (t *Trial) add(e Entry) {
	twin := t.Side(e.Side)
	switch {
	case e.Incident != nil:
		t.Incidents = append(t.Incidents, *e.Incident)
	case e.Transition != nil:
		twin.Transitions = append(twin.Transitions, *e.Transition)
	case e.Provisioning != nil:
		twin.Provisioning = e.Provisioning
	case e.BootFailure != nil:
		twin.BootFailure = e.BootFailure
	case e.Observation != nil:
		put(&twin.Steps, e.Observation.Step, e)
	case e.Coverage != nil:
		twin.Coverage = e.Coverage
	case e.Trace != nil:
		twin.Trace = e.Trace
	case e.Reading != nil:
		put(&twin.Readings, e.Reading.Obligation, *e.Reading)
	}
}

func put[V any](m *map[string]V, key string, value V) {
	if *m == nil {
		*m = map[string]V{}
	}
	(*m)[key] = value
}

// Driven reports whether the trial got as far as its plan.
func (t *Trial) Driven() bool {
	return t.Base.Reached(lifecycle.Driving) || t.Head.Reached(lifecycle.Driving)
}

// UsedGuests reports whether any guest was started, as a twin or to build a world.
func (r *Run) UsedGuests() bool {
	return slices.ContainsFunc(r.Entries, func(e Entry) bool {
		if e.Tier != nil {
			return e.Tier.Building && e.Tier.Name == "world"
		}
		return e.Transition != nil && (e.Transition.To == lifecycle.Forked || e.Transition.To == lifecycle.Driving)
	})
}
