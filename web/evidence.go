package web

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"certus/config"
	"certus/config/shorten"
	"certus/engine/lang/result"
	"certus/engine/ledger"
	"certus/engine/oracle/builtin"
	"certus/engine/oracle/observe"
	"certus/engine/oracle/tests"
	"certus/engine/record"
	"certus/engine/replay"
	"certus/sandbox/lifecycle"
)

// Limits on what one page reads from artifacts.
const (
	maxLookups    = 40
	maxTraceBytes = 16 << 10
)

// evidence finds in a run's artifacts what its readings only summarise.
type evidence struct {
	*ledger.Stored
	lookups int
	reports map[int64]*result.Set
}

func newEvidence(stored *ledger.Stored) *evidence {
	return &evidence{Stored: stored, reports: map[int64]*result.Set{}}
}

// source is a reading, and the twin that it is of.
type source struct {
	*record.Reading
	trial *record.Trial
	side  lifecycle.Side
}

// entries returns those that were read of the twin itself.
func (e *evidence) entries(s source) (read []*record.Entry) {
	for _, seq := range s.Evidence {
		if seq >= 0 && seq < int64(len(e.Run.Entries)) && e.Run.Entries[seq].Side == s.side {
			read = append(read, &e.Run.Entries[seq])
		}
	}
	return read
}

// moment is the player's address, relative to the run page, at the first step that was
// read and has a measurement that does not hold, and otherwise at the last.
func (e *evidence) moment(s source) string {
	if s.Reading == nil || e.Run.Close == nil {
		return ""
	}
	address := ""
	for _, entry := range e.entries(s) {
		address = fmt.Sprintf("%s/replay#lead=%s&t=%d&trial=%d", e.Run.Header.Run, s.side, entry.At, entry.Trial)
		if o := entry.Observation; o != nil && slices.ContainsFunc(s.Measurements, func(m record.Measurement) bool {
			return !m.Holds && (strings.HasPrefix(m.Name, o.Step+".") || o.Tests != nil && o.Tests.ExitCode != 0)
		}) {
			break
		}
	}
	return address
}

// whole returns all of a measured value, and its address relative to the run page. That is empty if there is none.
func (e *evidence) whole(s source, m record.Measurement) (data any, address string) {
	if e.lookups++; e.lookups > maxLookups || s.trial == nil {
		return nil, ""
	}
	v := observe.Steps(s.trial.Side(s.side).Steps, e).At(m.Name)
	// A measurement may be named for a path and hold something worked out from it.
	if v.State != observe.Found || replay.Legible(builtin.Show(v.Data)) != replay.Legible(m.Value) {
		return nil, ""
	}
	return v.Data, e.Run.Header.Run + "/value?" + url.Values{"trial": {strconv.Itoa(s.trial.Number)}, "side": {string(s.side)}, "path": {m.Name}}.Encode()
}

// report is nil for an entry that holds no tests, and once the page has read its fill.
func (e *evidence) report(entry *record.Entry) *result.Set {
	set, known := e.reports[entry.Seq]
	if !known && len(e.reports) < maxLookups {
		set = tests.Reported(e.Run, entry.Observation, e)
		e.reports[entry.Seq] = set
	}
	return set
}

// outcome is what became of a test on a reading's twin. Where that only listed it, another
// trial of the same side with the same version of the tests may have run it.
func (e *evidence) outcome(s source, test string) result.Outcome {
	if s.trial == nil {
		return result.Absent
	}
	experiments := map[string]record.Experiment{}
	for _, c := range e.Run.Claims {
		experiments[c.ID] = c.Experiment
	}
	for _, t := range slices.Concat([]*record.Trial{s.trial}, e.Run.Trials) {
		alike := experiments[t.Claim] != "" && experiments[t.Claim].TestsOn(s.side) == experiments[s.trial.Claim].TestsOn(s.side)
		if t != s.trial && !alike {
			continue
		}
		steps := t.Side(s.side).Steps
		for _, step := range slices.Sorted(maps.Keys(steps)) {
			if set := e.report(new(steps[step])); set != nil && set.Outcome(test) != result.Absent && set.Outcome(test) != result.Listed {
				return set.Outcome(test)
			}
		}
	}
	return result.Absent
}

// trace is the runner's account of a test's failure, or failing that what the test printed.
func (e *evidence) trace(s source, m record.Measurement) string {
	for _, entry := range e.entries(s) {
		if set := e.report(entry); set != nil {
			if c, ok := failureIn(set, m); ok {
				return shorten.Bytes(strings.Trim(result.Plain(cmp.Or(c.Trace, c.Output)), "\n"), maxTraceBytes)
			}
		}
	}
	return ""
}

// failureIn finds the failure that a measurement reports. A test whose name varies is measured
// under the name of its first run, so it is known by being the only one in its file with that message.
func failureIn(set *result.Set, m record.Measurement) (result.Case, bool) {
	if i, named := set.ByName[m.Name]; named {
		return set.Cases[i], set.Cases[i].Outcome.Failing()
	}
	said := legible(m.Value, true)
	alike := slices.DeleteFunc(slices.Clone(set.Cases), func(c result.Case) bool {
		return !c.Outcome.Failing() || !strings.HasPrefix(m.Name, c.Unit) || !strings.HasSuffix(said, ": "+c.Message)
	})
	if len(alike) != 1 {
		return result.Case{}, false
	}
	return alike[0], true
}

// wanted returns the whole value that an obligation expects a measurement to equal.
func wanted(ob config.Obligation, m record.Measurement) (data any, ok bool) {
	start, _, _ := strings.Cut(m.Expected, shorten.Ellipsis)
	for _, x := range ob.Expect {
		if x.Observe == m.Name && x.Equals != nil && strings.HasPrefix(replay.Legible(x.Equals), replay.Legible([]byte(start))) {
			data, err := observe.Decode(string(x.Equals))
			return data, err == nil
		}
	}
	return nil, false
}

// value serves a whole recorded value as text.
func (s *server) value(v visit, stored admittedRun) {
	n, _ := strconv.Atoi(v.r.FormValue("trial"))
	side, found := lifecycle.Side(v.r.FormValue("side")), observe.Value{Why: "the run has no such twin"}
	if n >= 1 && n <= len(stored.Run.Trials) && slices.Contains(lifecycle.Sides[:], side) {
		found = observe.Steps(stored.Run.Trials[n-1].Side(side).Steps, stored).At(v.r.FormValue("path"))
	}
	if found.State != observe.Found {
		s.message(v, http.StatusNotFound, "No such value", "It cannot be shown: "+found.Why+".")
		return
	}
	v.w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	v.w.Header().Set("Content-Security-Policy", objectPolicy)
	_, _ = io.WriteString(v.w, spell(found.Data)) // the visitor left
}

// spell gives a text as it is, and lays other data out.
func spell(data any) string {
	var laidOut bytes.Buffer
	if text := observe.Text(data); !structured(data) || json.Indent(&laidOut, []byte(text), "", "  ") != nil {
		return text
	}
	return laidOut.String()
}
