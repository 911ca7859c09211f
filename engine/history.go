package engine

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"certus/config"
	"certus/engine/oracle/tests"
	"certus/engine/plan"
	"certus/engine/plan/reach"
	"certus/engine/plan/suite"
	"certus/sandbox/snapshot"
)

// historyFile lies in the cache: losing it costs time, and changes no verdict.
func (p *proof) historyFile(s config.Suite) string {
	digest := snapshot.Digest([]any{p.req.trustDomain(), s.Runner, s.Dir, s.Run, s.Match, s.Env})
	return snapshot.Cache{Dir: p.cache}.Note(snapshot.Suites, strings.TrimPrefix(digest, "sha256:")+".json")
}

// recall returns what earlier runs showed of each suite, by its step.
func (p *proof) recall() map[string]reach.History {
	histories := map[string]reach.History{}
	for i, s := range p.env.Tests {
		var h reach.History
		if text, err := os.ReadFile(p.historyFile(s)); err == nil && json.Unmarshal(text, &h) == nil {
			histories[plan.StepID(p.env, i)] = h
		}
	}
	return histories
}

// remember adds this run to the histories. One that tried other settings has nothing to teach.
func (p *proof) remember() {
	if p.env == nil || p.planInput().Reconfigures() {
		return
	}
	run, histories := p.broker.Run(), p.recall()
	experiences := tests.Experiences(run, p.broker)
	for i, s := range p.env.Tests {
		step := plan.StepID(p.env, i)
		if experience, surveyed := experiences[step]; surveyed {
			h := histories[step]
			h.Learn(run.Header.Run, experience, p.diff.Base, reach.NewTree(p.env, p.envText, p.diff.Head), suite.UnitsOf(p.env, s, p.diff.Base).Names())
			_ = writeHistory(p.historyFile(s), h) // A full disk is reported by what needs it.
		}
	}
}

// writeHistory replaces the file at once. Of two runs that end together, the later stands.
func writeHistory(name string, h reach.History) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	f, err := os.CreateTemp(filepath.Dir(name), "partial-")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	if err := errors.Join(json.NewEncoder(f).Encode(h), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), name)
}
