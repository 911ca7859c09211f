package search

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"certus/config"
	"certus/engine/lang"
	"certus/engine/lang/call"
	"certus/engine/lang/languages"
	"certus/engine/lang/probe"
	"certus/engine/oracle/difference"
	"certus/engine/plan/suite"
	"certus/engine/record"
)

// Limits on what is taken from the tests.
const (
	maxFilesRead = 2000
	maxFiles     = 12
	maxSites     = 3000
	maxTargets   = 400
	maxSeeds     = 1000
)

// target is a call that is searched, with the values that the tests give it.
type target struct {
	*call.Call
	file  *testFile
	seeds [][]call.Value
	// titles names its test in its file's harness.
	titles []string
	// deaths counts the times that it hung or ended its process.
	deaths int
	// wavers holds the sides on which it disagreed with itself.
	wavers struct{ base, head bool }
}

func (t *target) isNoisy() bool { return t.wavers.base || t.wavers.head }

// testFile is a file whose calls are searched.
type testFile struct {
	call.Script
	path    string
	suite   int
	calls   []*call.Call
	harness call.Harness
}

// callerSuite is a suite whose calls can be searched, with the changed files of its language.
type callerSuite struct {
	call.Setting
	index    int
	language lang.Language
	caller   lang.Caller
}

func (c *calls) suites() (suites []callerSuite) {
	for i, s := range c.Env.Tests {
		for _, language := range languages.All() {
			caller, can := language.(lang.Caller)
			runs := slices.ContainsFunc(language.Runners(), func(r lang.Runner) bool { return r.Traits().Name == s.Runner })
			in := call.Setting{Base: c.Diff.Base, Head: c.Diff.Head, Suite: s}
			if c.ofMutants {
				in.Base = in.Head
			}
			for _, source := range c.Diff.Sources {
				if source.Language == language {
					in.Sources = append(in.Sources, source.Source)
				}
			}
			if can && runs && len(in.Sources) > 0 {
				suites = append(suites, callerSuite{in, i, language, caller})
			}
		}
	}
	return suites
}

func (s callerSuite) read(ctx context.Context, texts map[string][]byte) (files []*testFile) {
	scripts := s.caller.Scripts(ctx, s.Setting, texts)
	for _, name := range slices.Sorted(maps.Keys(scripts)) {
		files = append(files, &testFile{Script: scripts[name], path: name, suite: s.index, calls: scripts[name].Calls()})
	}
	return files
}

// readTests returns the test files that are most likely to reach the change.
func (c *calls) readTests(ctx context.Context) (files []*testFile) {
	for _, s := range c.suites() {
		c.watch.names.addCallers(ctx, c.Diff.Head, s.language, suite.IsTest(c.Env))
		texts := map[string][]byte{}
		for _, name := range c.nearest(s, s.Sources) {
			texts[name], _ = c.Diff.Head.Read(name) // It was read to be ranked.
		}
		files = append(files, s.read(ctx, texts)...)
	}
	return files
}

// nearest ranks a suite's files by how likely they are to test some sources.
func (c *calls) nearest(s callerSuite, sources []probe.Source) []string {
	names := slices.DeleteFunc(suite.Files(s.Suite, c.Diff.Head), func(name string) bool { return languages.Of(name) != s.language })
	scores := map[string]int{}
	for _, name := range names[:min(len(names), maxFilesRead)] {
		text, err := c.Diff.Head.Read(name)
		if err != nil || len(text) > languages.MaxParsedBytes {
			continue
		}
		scores[name] = c.watch.names.nearness(string(text))
		for _, source := range sources {
			stem := lang.Stem(source.Path)
			if lang.ContainsWord(string(text), stem) || path.Dir(source.Path) == path.Dir(name) {
				scores[name] += 5
			}
			if strings.Contains(path.Base(name), stem) {
				scores[name] += changedName
			}
		}
	}
	ranked := slices.SortedFunc(maps.Keys(scores), func(a, b string) int { return cmp.Or(cmp.Compare(scores[b], scores[a]), cmp.Compare(a, b)) })
	return ranked[:min(len(ranked), maxFiles)]
}

// gather cuts the calls out of the tests, learns the values that they are given, and joins those of one shape.
func (c *calls) gather(ctx context.Context, files []*testFile) ([]*target, error) {
	var sites []*target
	scores := map[*target]int{}
	for _, file := range files {
		for i, made := range file.calls {
			t := &target{Call: made, file: file}
			// Among calls that are as near, each file gets its turn.
			sites, scores[t] = append(sites, t), c.watch.names.nearness(made.Shape())*maxSites-i
		}
	}
	slices.SortStableFunc(sites, func(a, b *target) int { return cmp.Compare(scores[b], scores[a]) })
	sites = sites[:min(len(sites), maxSites)]
	var targets []*target
	joined, shapes := map[*target]*target{}, map[string]*target{}
	for i, site := range sites {
		site.ID = i + 1
		shape := site.file.path + "\n" + site.Shape()
		if shapes[shape] == nil && len(targets) < maxTargets {
			shapes[shape], targets = site, append(targets, site)
		}
		joined[site] = shapes[shape]
	}
	sites = slices.DeleteFunc(sites, func(site *target) bool { return joined[site] == nil })
	givens, err := c.record(ctx, sites)
	for _, site := range sites {
		if site.Givens() == "" {
			givens[site.ID] = [][]call.Value{nil}
		}
		for _, values := range givens[site.ID] {
			joined[site].sow(site.Holes, values)
		}
	}
	return slices.DeleteFunc(targets, func(t *target) bool { return len(t.seeds) == 0 }), err
}

// sow adds a seed: a call's literals, and the values that it was given.
func (t *target) sow(holes []call.Hole, givens []call.Value) {
	var seed []call.Value
	for _, h := range holes {
		if h.Given != "" && len(givens) == 0 {
			return
		} else if h.Given != "" {
			h.Value, givens = givens[0], givens[1:]
		}
		seed = append(seed, h.Value)
	}
	if len(t.seeds) < maxSeeds && !slices.ContainsFunc(t.seeds, func(old []call.Value) bool { return slices.EqualFunc(old, seed, call.Value.Equal) }) {
		t.seeds = append(t.seeds, seed)
	}
}

// record runs the tests on HEAD to learn what their tables and loops give to calls, by the calls' IDs.
func (c *calls) record(ctx context.Context, sites []*target) (map[int][][]call.Value, error) {
	givens, e, steps := map[int][][]call.Value{}, c.experiment(record.Recording, call.Question{}), suiteSteps{}
	for file, targets := range byFile(slices.DeleteFunc(slices.Clone(sites), func(t *target) bool { return t.Givens() == "" })) {
		maps.Copy(e.Files, file.Recorder(callsOf(targets)))
		steps.add(file.suite, file.path)
	}
	if len(steps) == 0 {
		return givens, nil
	}
	e.Sides, e.Plan = onlyHead, steps.plan(c.Env, "record", true, time.Until(c.deadline)/2)
	t, err := c.try(ctx, e)
	if err != nil {
		return givens, err
	}
	for _, line := range difference.Lines(&t.Head, c.lab) {
		givens[line.Call] = append(givens[line.Call], line.Givens)
	}
	return givens, nil
}

func byFile(targets []*target) map[*testFile][]*target {
	files := map[*testFile][]*target{}
	for _, t := range targets {
		files[t.file] = append(files[t.file], t)
	}
	return files
}

func callsOf(targets []*target) (made []*call.Call) {
	for _, t := range targets {
		made = append(made, t.Call)
	}
	return made
}

// writeHarnesses gives each file a harness for just these targets, and returns those that it could be written for.
func writeHarnesses(targets []*target) []*target {
	for file, own := range byFile(targets) {
		file.harness = file.Harness(callsOf(own))
	}
	return slices.DeleteFunc(targets, func(t *target) bool {
		t.titles = t.file.harness.Titles[t.ID]
		return t.titles == nil
	})
}

// suiteSteps holds what to run of each suite, by its index.
type suiteSteps map[int]*config.TestsStep

// add has a file run: the tests with these titles, or else all.
func (s suiteSteps) add(suite int, file string, tests ...[]string) {
	if s[suite] == nil {
		s[suite] = &config.TestsStep{}
	}
	step := s[suite]
	if !slices.Contains(step.Files, file) {
		step.Files = append(step.Files, file)
	}
	if len(tests) > 0 {
		step.Only = cmp.Or(step.Only, &config.Only{})
		step.Only.Tests = append(step.Only.Tests, tests...)
	}
}

func stepID(purpose string, suite int) string { return fmt.Sprint(purpose, "_", suite+1) }

// minStepTime is what a step gets however little of the budget is left. Its runner must start, and may have to compile.
const minStepTime = 2 * time.Minute

func (s suiteSteps) plan(env *config.Env, purpose string, answers bool, limit time.Duration) (plan []config.Step) {
	for _, i := range slices.Sorted(maps.Keys(s)) {
		step := s[i]
		slices.Sort(step.Files)
		step.Suite, step.Answers = env.Tests[i], answers
		plan = append(plan, config.Step{ID: stepID(purpose, i), Tests: step, Timeout: config.Duration(max(limit, minStepTime).Round(time.Second))})
	}
	return plan
}
