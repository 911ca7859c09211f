// Package search looks for an input that BASE and HEAD answer differently. It
// varies the calls that tests make and the requests that claims send, and needs
// no model. docs/search.md is its manual.
package search

import (
	"cmp"
	"context"
	"encoding/json"
	"hash/crc32"
	"slices"
	"strings"
	"time"

	"certus/config"
	"certus/config/shorten"
	"certus/engine/change"
	"certus/engine/lang/call"
	"certus/engine/lang/probe"
	"certus/engine/oracle/difference"
	"certus/engine/record"
	"certus/engine/search/vary"
	"certus/sandbox/lifecycle"
)

// Lab performs the search's trials, and keeps its artifacts.
type Lab interface {
	// Try returns the trial as the ledger has it. Trouble with a twin is no error.
	Try(ctx context.Context, e Experiment) (*record.Trial, error)
	Put(scope record.Scope, name, mediaType string, data []byte) record.Blob
	record.Blobs
}

// Experiment is one trial.
type Experiment struct {
	Stage record.SearchStage
	Sides []lifecycle.Side
	// Fresh asks for twins whose processes start anew, and so have other random seeds.
	Fresh bool
	Plan  []config.Step
	// Files are added to each workspace.
	Files map[string][]byte
	// Kit and Switches are as a twin's of any trial. The search's probes are the usual kit.
	Kit      func(probe.Layout) probe.Kit
	Switches map[string][]byte
}

// Subject is what is searched.
type Subject struct {
	Diff   *change.Diff
	Env    *config.Env
	Policy config.Policy
	// Run is the run so far, and Claims its claims with nothing redacted.
	Run    *record.Run
	Claims []record.Claim
}

// Limits on what is reported.
const (
	maxDifferences = 3
	maxShown       = 400
	maxOffer       = 16 << 10
)

// slowness is how many times longer everything may take under emulation.
const slowness = 5

var (
	both     = lifecycle.Sides[:]
	onlyBase = []lifecycle.Side{lifecycle.Base}
	onlyHead = []lifecycle.Side{lifecycle.Head}
)

// searcher is one search while it is going.
type searcher struct {
	Subject
	lab      Lab
	varier   *vary.Varier
	watch    *watch
	evidence difference.Evidence
	journal  difference.Journal
	result   record.Search
	// gaps say why some way of searching came to nothing, and doubts what was seen and not settled.
	gaps, doubts []string
	// offered holds the paths and words that offers have taken.
	offered map[string]bool
	// ran holds the changed nodes that some input has run.
	ran map[int]bool
	// deadline ends the exploring of the present way.
	deadline time.Time
}

func newSearcher(lab Lab, subject Subject) *searcher {
	return &searcher{
		Subject: subject, lab: lab, evidence: difference.Evidence{Blobs: lab}, offered: map[string]bool{}, ran: map[int]bool{},
		result: record.Search{Seed: crc32.ChecksumIEEE([]byte(subject.Diff.Digest)), Reached: []int{}},
	}
}

// aim readies the search for some of the changed nodes.
func (s *searcher) aim(ctx context.Context, isWanted func(node int) bool) {
	s.varier, s.watch = vary.New(s.result.Seed, wordsOf(s.Diff)), newWatch(ctx, s.Diff, isWanted)
	s.journal.Probes = s.watch.nodes
}

func (s *searcher) hasTests() bool {
	return len(s.Env.Tests) > 0 && slices.Contains(s.Policy.Frontier, config.Tests)
}

// Run searches. An error means that the run cannot go on.
func Run(ctx context.Context, lab Lab, subject Subject) (record.Search, error) {
	s := newSearcher(lab, subject)
	if s.Policy.Budget.Inputs == 0 {
		s.result.Outcome, s.result.Why = record.NotSearched, "the policy's budget.inputs is 0"
		return s.result, nil
	}
	s.aim(ctx, func(int) bool { return true })
	var ways []func(context.Context) error
	if s.hasTests() {
		ways = append(ways, s.searchCalls)
	}
	if len(s.servers()) > 0 && slices.Contains(s.Policy.Frontier, config.HTTP) {
		ways = append(ways, s.searchRequests)
	}
	end := time.Now().Add(time.Duration(s.Policy.Budget.Search))
	for i, way := range ways {
		if len(s.result.Differences) > 0 {
			break
		}
		s.deadline = time.Now().Add(time.Until(end) / time.Duration(len(ways)-i))
		if err := way(ctx); err != nil {
			return s.result, err
		}
	}
	if s.deadline = end; s.hasTests() {
		if err := s.searchUncalled(ctx); err != nil {
			return s.result, err
		}
	}
	if ctx.Err() != nil {
		s.doubts = slices.Insert(s.doubts, 0, context.Cause(ctx).Error())
	}
	return s.conclude(), nil
}

func (s *searcher) conclude() record.Search {
	r := s.result
	r.Inputs, r.Reached = s.evidence.Tally(s.journal)
	switch {
	case len(r.Differences) > 0:
		r.Outcome = record.DifferenceFound
	case len(s.doubts) > 0:
		r.Outcome, r.Why = record.NotSearched, s.doubts[0]
	case len(r.Reached) > 0:
		r.Outcome = record.NoneFound
	default:
		r.Outcome = record.NotSearched
		r.Why = cmp.Or(strings.Join(s.gaps, ", and "), "there is no test or request to start from")
	}
	if len(s.evidence.Trials) > 0 {
		text, _ := json.Marshal(s.journal) // It holds only numbers, strings and valid JSON.
		r.Journal = s.lab.Put(record.Scope{}, "search.json", "application/json", text)
	}
	return r
}

// patient stretches a time for guests that are emulated.
func (s *searcher) patient(d time.Duration) time.Duration {
	if s.Run.Header.Isolation == lifecycle.Emulated {
		return slowness * d
	}
	return d
}

func (s *searcher) hasTime(ctx context.Context) bool {
	return ctx.Err() == nil && time.Now().Before(s.deadline)
}

// try performs an experiment. Twins that were unlike show nothing.
func (s *searcher) try(ctx context.Context, e Experiment) (*record.Trial, error) {
	if ctx.Err() != nil {
		return &record.Trial{}, nil
	}
	kit := e.Kit
	if kit == nil {
		kit = s.watch.kit(s.Env)
	}
	e.Kit = withQuestion(kit)
	t, err := s.lab.Try(ctx, e)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(t.Incidents, func(i lifecycle.Incident) bool { return i.Kind == lifecycle.Asymmetry }); i >= 0 {
		s.doubts = append(s.doubts, "its twins were provisioned differently: "+t.Incidents[i].Message)
		return &record.Trial{}, nil
	}
	s.evidence.Trials = append(s.evidence.Trials, t)
	return t, nil
}

// withQuestion has a kit tell each harness where its question lies.
func withQuestion(kit func(probe.Layout) probe.Kit) func(probe.Layout) probe.Kit {
	return func(at probe.Layout) probe.Kit {
		b := probe.Builder{Kit: kit(at)}
		b.Set(call.FolderVariable, at.Scratch, ":")
		return b.Kit
	}
}

// confirm performs an experiment on as many fresh pairs as a difference needs.
func (s *searcher) confirm(ctx context.Context, e Experiment) (trials []*record.Trial, err error) {
	e.Stage, e.Sides, e.Fresh = record.Confirming, both, true
	for range difference.Confirmations {
		t, err := s.try(ctx, e)
		if err != nil {
			return nil, err
		}
		trials = append(trials, t)
	}
	return trials, nil
}

// report adds a confirmed difference, placed at the first of the nodes that it reached.
func (s *searcher) report(d record.Difference, nodes []int, trials []*record.Trial, proof difference.Proof) {
	node := s.Diff.Nodes[0]
	if len(nodes) > 0 && nodes[0] >= 0 && nodes[0] < len(s.Diff.Nodes) {
		node = s.Diff.Nodes[nodes[0]]
	}
	d.Path, d.Line, d.Input = node.Path, node.First, shorten.Runes(d.Input, 2*maxShown)
	d.Base.Text, d.Head.Text = excerpts(d.Base.Text, d.Head.Text, maxShown)
	for _, t := range trials {
		d.Trials = append(d.Trials, t.Number)
	}
	s.result.Differences, s.journal.Proofs = append(s.result.Differences, d), append(s.journal.Proofs, proof)
}

// excerpts shortens two texts to the part in which they first differ.
func excerpts(a, b string, limit int) (string, string) {
	const lead = 40
	x, y, same := []rune(a), []rune(b), 0
	for same < min(len(x), len(y)) && x[same] == y[same] {
		same++
	}
	if same > limit-lead && max(len(x), len(y)) > limit {
		a, b = "…"+string(x[same-lead:]), "…"+string(y[same-lead:])
	}
	return shorten.Runes(a, limit), shorten.Runes(b, limit)
}

// isFree reports whether an offer can have a path.
func (s *searcher) isFree(name string) bool {
	return !s.offered[name] && !s.Diff.Head.Has(name) && !s.Diff.Base.Has(name)
}

// everyTrial reports whether all the trials show something.
func everyTrial(trials []*record.Trial, blobs record.Blobs, shows func(*record.Trial, record.Blobs) bool) bool {
	return !slices.ContainsFunc(trials, func(t *record.Trial) bool { return !shows(t, blobs) })
}

// trouble says why a twin recorded less than it was asked to, or is empty.
func trouble(t *record.Trial) string {
	for _, side := range lifecycle.Sides {
		twin := t.Side(side)
		if twin.BootFailure != nil {
			return twin.BootFailure.Message
		}
		var first record.Entry
		for _, e := range twin.Steps {
			if e.Observation.Missing != "" && (first.Observation == nil || e.Seq < first.Seq) {
				first = e
			}
		}
		if first.Observation != nil {
			return first.Observation.Missing
		}
	}
	return ""
}

// aroundChange is how many lines on either side of a change lend their constants.
const aroundChange = 12

func wordsOf(diff *change.Diff) *vary.Words {
	var removed, added, around strings.Builder
	take := func(out *strings.Builder, tree *change.Tree, name string, spans []record.Lines, margin int) {
		text, _ := tree.Read(name) // A file that is not there has no constants.
		lines := strings.SplitAfter(string(text), "\n")
		for _, span := range spans {
			out.WriteString(strings.Join(lines[min(max(span.First-1-margin, 0), len(lines)):min(span.Last+margin, len(lines))], ""))
		}
	}
	for _, f := range diff.Files {
		if f.Kind == record.SourceFile {
			take(&removed, diff.Base, f.OldPath, f.Removed, 0)
			take(&added, diff.Head, f.Path, f.Added, 0)
			take(&around, diff.Head, f.Path, f.Added, aroundChange)
		}
	}
	return vary.NewWords(removed.String(), added.String(), around.String())
}
