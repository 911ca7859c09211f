package oracle

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"certus/engine/oracle/builtin"
	"certus/engine/oracle/cage"
	"certus/engine/oracle/synth"
	"certus/engine/record"
	"certus/sandbox/lifecycle"
)

// sampleEvery is how many catalogued oracles there are for each that runs twice.
const sampleEvery = 4

func isChecker(o record.Oracle) bool {
	return o.Language == record.LanguageGo || o.Language == record.LanguagePython
}

// An oracle's executions, which share nothing.
const (
	firstPass = iota
	secondPass
	challenger
	passes
)

// schedule gives each execution its tasks. The second has every bespoke program,
// and a sample of the rest that differs from run to run.
func schedule(run string, claim record.Claim, tasks []cage.Task) (batches [passes][]cage.Task) {
	batches[challenger] = tasks
	for _, task := range tasks {
		o := task.Oracle
		if isChecker(o) || o.Language == record.LanguageCEL || sha256.Sum256([]byte(run + o.Digest))[0]%sampleEvery == 0 {
			batches[secondPass] = append(batches[secondPass], task)
		}
		task.Probe = isChecker(o) || o.Model != "" || claim.ModelOnly
		batches[firstPass] = append(batches[firstPass], task)
	}
	return batches
}

// tasksOf lists the claim's admitted oracles, as the ledger holds them.
func tasksOf(run *record.Run, claim record.Claim) []cage.Task {
	var tasks []cage.Task
	for _, ob := range claim.Obligations {
		if o, ok := run.Oracles[ob.ID]; ok && o.Round == claim.Round && o.Refusal == nil {
			tasks = append(tasks, cage.Task{Oracle: o, Obligation: ob})
		}
	}
	return tasks
}

// read takes the readings that the claim's trials lack.
func (s *assessment) read(ctx context.Context) error {
	tasks := tasksOf(s.broker.Run(), s.claim)
	trials := slices.DeleteFunc(slices.Clone(s.trials), func(t *record.Trial) bool {
		return !slices.ContainsFunc(tasks, func(task cage.Task) bool { return t.Head.Readings[task.Oracle.Obligation].Outcome == "" })
	})
	if len(trials) == 0 {
		return nil
	}
	// A new repeat can show that an earlier difference was only noise.
	if slices.ContainsFunc(tasks, func(t cage.Task) bool { return t.Oracle.Language == record.LanguagePreserves }) {
		trials = s.trials
	}
	job := s.job(s.run, s.claim, trials)
	var executions [passes]map[string]execution
	group, ctx := errgroup.WithContext(ctx)
	for i, batch := range schedule(s.run.Header.Run, s.claim, tasks) {
		group.Go(func() (err error) {
			executions[i], err = s.execute(ctx, job, batch, s.broker)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	tasks = slices.DeleteFunc(tasks, func(task cage.Task) bool { return !s.settle(task, trials, executions) })
	read := s.broker.Run().TrialsOf(s.claim)
	for _, task := range tasks {
		s.reconsider(task, read)
	}
	return nil
}

// execution is one run of one oracle over some trials.
type execution struct {
	cage.TaskResult
	// stopped says why it measured nothing.
	stopped string
}

func (e execution) digest() string { return digestOf(e.Readings) }

func digestOf(v any) string {
	data, _ := json.Marshal(v) // it was read from JSON
	return fmt.Sprintf("sha256:%x", sha256.Sum256(data))
}

// execute runs the catalogued tasks in one process, and each checker in its own.
// If the shared process is stopped, its tasks are run apart, so that one oracle's
// ceiling takes no other with it.
func (a *Assessor) execute(ctx context.Context, job cage.Job, tasks []cage.Task, blobs record.Blobs) (map[string]execution, error) {
	var batches [][]cage.Task
	var shared []cage.Task
	for _, task := range tasks {
		if isChecker(task.Oracle) {
			batches = append(batches, []cage.Task{task})
		} else {
			shared = append(shared, task)
		}
	}
	if len(shared) > 0 {
		batches = append(batches, shared)
	}
	done := map[string]execution{}
	for ; len(batches) > 0; batches = batches[1:] {
		job.Tasks = batches[0]
		var result cage.Result
		var err error
		if job.Tasks[0].Oracle.Language == record.LanguagePython {
			result, err = cage.RunNative(ctx, a.options.Guests, job, blobs)
		} else {
			result, err = cage.Run(ctx, job, blobs)
		}
		switch stopped, ok := errors.AsType[*cage.StoppedError](err); {
		case ok && len(job.Tasks) > 1:
			batches = slices.AppendSeq(batches, slices.Chunk(job.Tasks, 1))
		case ok:
			done[job.Tasks[0].Oracle.Obligation] = execution{stopped: stopped.Why}
		case err != nil:
			return nil, err
		default:
			for i, task := range job.Tasks {
				done[task.Oracle.Obligation] = execution{TaskResult: result.Tasks[i]}
			}
		}
	}
	return done, nil
}

// objection says why an oracle's executions measured nothing, or "".
func objection(id string, executions [passes]map[string]execution) string {
	first := executions[firstPass][id]
	for i, all := range executions {
		switch e, ok := all[id]; {
		case !ok:
		case e.stopped != "":
			return e.stopped
		case e.digest() != first.digest():
			return fmt.Sprintf("determinism divergence: the first execution gave %s, and %s gave %s",
				first.digest(), []string{secondPass: "the second", challenger: "the challenger"}[i], e.digest())
		}
	}
	return first.Objection
}

// settle records an oracle's readings, or withdraws it and reports false.
func (s *assessment) settle(task cage.Task, trials []*record.Trial, executions [passes]map[string]execution) bool {
	o := task.Oracle
	if why := objection(o.Obligation, executions); why != "" {
		o.Refusal = &record.Refusal{Reason: why}
		s.record(synth.Result{Oracle: o})
		return false
	}
	readings := executions[firstPass][o.Obligation].Readings
	for i, t := range trials {
		for _, side := range lifecycle.Sides {
			r := placed(readings[i], t, side, o.Obligation)
			if digestOf(r) != digestOf(t.Side(side).Readings[o.Obligation]) {
				s.broker.Append(record.Entry{Scope: record.Scope{Trial: t.Number, Side: side}, Reading: &r})
			}
		}
	}
	return true
}

// reconsider withdraws an oracle that met a gap in its evidence, unless that
// evidence also refutes.
func (s *assessment) reconsider(task cage.Task, trials []*record.Trial) {
	side := witness(task.Obligation)
	var gaps []record.Reading
	for _, t := range trials {
		switch r := t.Side(side).Readings[task.Obligation.ID]; {
		case r.Outcome == record.Refuted:
			return
		case r.Gap != "":
			gaps = append(gaps, r)
		}
	}
	if len(gaps) > 0 {
		s.record(synth.Reconsider(s.claim, task.Obligation, task.Oracle, gaps[0], s.inventories[side]))
	}
}

// placed returns one twin's reading as the ledger holds it.
func placed(readings builtin.Readings, t *record.Trial, side lifecycle.Side, id string) record.Reading {
	r := readings.Head
	if side == lifecycle.Base {
		r = readings.Base
	}
	if !t.Side(side).Reached(lifecycle.Driving) {
		r = record.Reading{Outcome: record.NotReached, Reason: "the twin was never driven"}
	}
	r.Obligation = id
	return r
}
