package oracle

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"maps"
	"regexp"
	"slices"
	"time"

	"certus/config"
	"certus/engine/oracle/synth"
	"certus/engine/record"
)

// MaxAttempts bounds synthesis for one obligation in one run, so there is at most
// one experiment fewer.
const MaxAttempts = 3

// plan answers each request, and returns the claim's next round if it granted any.
// claim is the caller's copy, in which nothing is redacted.
func (s *assessment) plan(claim record.Claim) *record.Claim {
	var next *record.Claim
	for _, gap := range s.gaps {
		refusal := gap.Oracle.Refusal
		if err := s.decline(gap); err != nil {
			refusal.Reason += "; the experiment was declined " + err.Error()
		} else {
			refusal.Granted = true
			next = new(s.apply(*cmp.Or(next, &claim), gap))
			next.Round = claim.Round + 1
		}
		s.broker.Append(record.Entry{Oracle: &gap.Oracle})
	}
	return next
}

func (s *assessment) decline(gap synth.Result) error {
	run := s.broker.Run()
	policy := run.Header.Policy
	attempts := 1 + count(run, func(e record.Entry) bool {
		return e.Oracle != nil && e.Oracle.Obligation == gap.Oracle.Obligation && e.Oracle.Refusal != nil && e.Oracle.Refusal.Granted
	})
	if attempts >= MaxAttempts {
		return fmt.Errorf("after %d attempts at synthesis", attempts)
	}
	// Only the last round is judged, so a new one would bury the refutation.
	for _, t := range run.TrialsOf(s.claim) {
		for _, ob := range s.claim.Obligations {
			// Refuting a guard says nothing unless it held on BASE.
			if t.Head.Readings[ob.ID].Outcome == record.Refuted && (!ob.Guard || t.Base.Readings[ob.ID].Outcome == record.Satisfied) {
				return errors.New("since HEAD already refutes the claim")
			}
		}
	}
	for _, step := range gap.Request.Steps {
		if !slices.Contains(policy.Frontier, step.Boundary()) {
			return fmt.Errorf("as outside the frontier, which would have to include %s", step.Boundary())
		}
		if step.Browser != nil && !slices.ContainsFunc(s.claim.Plan, func(old config.Step) bool { return old.Browser != nil }) {
			return errors.New("since the twins have a browser only when the plan has a browser step")
		}
	}
	if err := s.checkSteps(run, gap.Request.Steps); err != nil {
		return fmt.Errorf("as unrunnable: %w", err)
	}
	spent, trials := timeSpent(run, s.claim.ID)
	estimate := spent / time.Duration(trials) * time.Duration(max(policy.Repeats, 1))
	elapsed := time.Duration(run.Entries[len(run.Entries)-1].At) * time.Microsecond
	if left := min(time.Duration(policy.Budget.Claim)-spent, time.Duration(policy.Budget.Run)-elapsed); estimate > left {
		return fmt.Errorf("for budget: it would take about %s, and %s is left", estimate.Round(time.Second), max(left, 0).Round(time.Second))
	}
	return nil
}

// checkSteps holds new steps against the run's environment, and fills in a sole
// service or datastore.
func (s *assessment) checkSteps(run *record.Run, steps []config.Step) error {
	if !slices.ContainsFunc(steps, func(step config.Step) bool { return step.Exec == nil }) {
		return nil
	}
	data, err := record.ReadBlob(s.broker, run.Header.Env)
	if err != nil {
		return err
	}
	env, err := config.ParseEnv(config.EnvPath, data)
	if err != nil {
		return err
	}
	return (&config.Claim{Plan: steps}).Check("the request", env)
}

// timeSpent sums the claim's trials, of every round, from fork to last transition.
func timeSpent(run *record.Run, claim string) (spent time.Duration, trials int) {
	first, last := map[int]int64{}, map[int]int64{}
	for _, e := range run.Entries {
		if e.Trial < 1 || e.Trial > len(run.Trials) || run.Trials[e.Trial-1].Claim != claim || e.Reading != nil {
			continue
		}
		if _, ok := first[e.Trial]; !ok {
			first[e.Trial] = e.At
		}
		last[e.Trial] = e.At
	}
	for number, began := range first {
		spent += time.Duration(last[number]-began) * time.Microsecond
	}
	return spent, max(len(first), 1)
}

var globSyntax = regexp.MustCompile(`[*?\[\]{}\\]`)

// apply returns the claim with a request added, and shares nothing that it changes.
func (s *assessment) apply(claim record.Claim, gap synth.Result) record.Claim {
	request := gap.Request
	claim.Plan = slices.Clone(claim.Plan)
	for _, step := range request.Steps {
		if !slices.ContainsFunc(claim.Plan, func(old config.Step) bool { return old.ID == step.ID }) {
			claim.Plan = append(claim.Plan, step)
		}
	}
	for _, file := range request.Capture {
		step := &claim.Plan[slices.IndexFunc(claim.Plan, func(step config.Step) bool { return step.ID == file.Step })]
		exec := *step.Exec
		exec.Files = append(slices.Clone(exec.Files), globSyntax.ReplaceAllString(file.File, `\$0`))
		step.Exec = &exec
	}
	if grid := request.Grid; grid != nil {
		inputs := map[string]record.Blob{grid.Path: s.broker.Put(record.Scope{}, grid.Path, "image/png", coordinateGrid(grid.Size))}
		maps.Copy(inputs, claim.Inputs)
		claim.Inputs = inputs
	}
	if request.Measure != nil {
		claim.Obligations = slices.Clone(claim.Obligations)
		i := slices.IndexFunc(claim.Obligations, func(ob record.Obligation) bool { return ob.ID == gap.Oracle.Obligation })
		claim.Obligations[i].Measure = request.Measure
	}
	return claim
}

// coordinateGrid draws a PNG whose pixels spell their own position. The odd
// multiplier keeps neighbours far apart in colour, past any sensible tolerance.
func coordinateGrid(size image.Point) []byte {
	const stride = 101
	grid := image.NewNRGBA(image.Rectangle{Max: size})
	for y := range size.Y {
		for x := range size.X {
			grid.SetNRGBA(x, y, color.NRGBA{R: uint8(x * stride), G: uint8(y * stride), B: uint8(x>>8<<4 | y>>8&15), A: 255})
		}
	}
	var out bytes.Buffer
	_ = png.Encode(&out, grid) // a buffer takes any image with an area
	return out.Bytes()
}
