package verdict

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"certus/config"
	"certus/engine/record"
	"certus/sandbox/lifecycle"
)

// describeBoot says which services started on HEAD, and reports whether any did.
func (p *preserving) describeBoot() (serves bool) {
	started := map[string]bool{}
	for _, e := range p.run.Entries {
		if e.Process != nil && e.Side == lifecycle.Head && (e.Process.Health == lifecycle.Healthy || e.Process.Health == lifecycle.Absent) {
			started[e.Process.Name] = started[e.Process.Name] || e.Process.Health == lifecycle.Healthy
		}
	}
	var up []string
	for _, name := range slices.Sorted(maps.Keys(started)) {
		if started[name] {
			up = append(up, name)
		} else {
			p.unchecked("The optional service %s starts on neither twin", name)
		}
	}
	if len(up) > 0 {
		p.checked("The application boots: %s", list(up))
	} else if len(started) == 0 {
		p.unchecked("No service was started, since %s declares none", config.EnvPath)
	}
	return len(up) > 0
}

func (p *preserving) describeGuard(g guard) {
	switch {
	case g.ob.Tests == nil:
		p.checked("The standing claim's obligation %s holds", g.ID)
	case g.ob.Tests.Role == record.ChangedTests:
		p.checked("The tests that the change adds or edits pass on both twins, in %s%s", plural(len(p.run.TrialsOf(g.claim)), "repeat"), testsPassed(g.Head))
	case g.ob.Tests.Role != record.OldTests:
		p.checked("%s%s", g.ob.Statement, testsPassed(g.Head))
	}
	if g.ob.Tests != nil && g.ob.Tests.Survey != nil && g.ob.Tests.Survey.Partial() {
		p.unchecked("Of %s, %s", g.ID, scopeOf(p.run, g.item))
	}
	if g.result == record.GuardFlaky {
		p.unchecked("A test was flaky before the change: %s", g.why)
	}
}

func testsPassed(r *record.Reading) string {
	if i := slices.IndexFunc(r.Measurements, func(m record.Measurement) bool { return m.Name == "tests passed" }); i >= 0 {
		return fmt.Sprintf(" (%s passed)", r.Measurements[i].Value)
	}
	return ""
}

// describeSuite says which tests had no say.
func (p *preserving) describeSuite() {
	if p.run.Header.Policy.Guards == "claims" {
		p.unchecked("The rest of the test suite was not run, since the policy says `guards: claims`")
	}
	if p.hasSilentTests() {
		p.unchecked("Some tests are skipped, are not run, or fail on both twins. The findings name them")
	}
}

func (j *judge) hasSilentTests() bool {
	silent := []string{"test-already-failing", "test-skipped-on-head", "test-not-run", "guard-not-loaded"}
	return slices.ContainsFunc(j.run.Findings, func(f record.Finding) bool { return slices.Contains(silent, f.Rule) })
}

// exempt lists the changed files in which the policy has Certus look for no statement.
func (j *judge) exempt() (names []string) {
	for _, f := range j.run.Change.Files {
		name := cmp.Or(f.Path, f.OldPath)
		if f.Kind == record.OtherFile && config.MatchesAny(j.run.Header.Policy.Coverage.Ignore, name) {
			names = append(names, name)
		}
	}
	return names
}

// describeFiles says what became of the changed files that hold neither changed statements nor tests.
func (p *preserving) describeFiles() {
	read, known := p.filesRead()
	withNodes := map[string]bool{}
	for _, n := range p.run.Change.Nodes {
		withNodes[n.Path] = true
	}
	var removed, unknown, declaring []string
	for _, f := range p.run.Change.Files {
		switch {
		case f.Kind == record.TestFile || withNodes[f.Path]:
		case f.Path == "":
			removed = append(removed, f.OldPath)
		case !known:
			unknown = append(unknown, f.Path)
		case read[f.Path]:
			p.Read = append(p.Read, f.Path)
		default:
			p.Unread = append(p.Unread, f.Path)
		}
		if f.Kind == record.SourceFile && f.Path != "" && !withNodes[f.Path] {
			declaring = append(declaring, f.Path)
		}
	}
	say := func(to func(string, ...any), format string, names []string) {
		if len(names) > 0 {
			to(format, list(names))
		}
	}
	say(p.checked, "Changed, and read during the run: %s", p.Read)
	say(p.unchecked, "Changed, and never read during the run: %s", p.Unread)
	say(p.unchecked, "Changed, with no record of whether anything read it: %s", unknown)
	say(p.unchecked, "The policy's coverage.ignore exempts %s", p.exempt())
	say(p.unchecked, "Removed, so nothing is known of what else needs it: %s", removed)
	say(p.unchecked, "The edits to %s hold no statement that could be run or mutated", declaring)
	say(p.unchecked, "Code outside the repository may use what the change removes: %s", p.Dropped)
}

// filesRead returns the changed files that a HEAD twin read, and whether any kept count.
func (p *preserving) filesRead() (read map[string]bool, known bool) {
	read = map[string]bool{}
	for _, t := range p.run.Trials {
		if c := t.Head.Coverage; c != nil {
			known = true
			for _, name := range c.Read {
				read[name] = true
			}
		}
	}
	return read, known
}

// preservedWords is the headline of a change that passes as preserving. It says what was checked, and no more.
func (j *judge) preservedWords(it *item) string {
	p, change := j.preservation, j.run.Change
	held := "what passed before still passes"
	if len(j.guards) == 0 {
		held = "the application boots"
	} else if slices.ContainsFunc(j.guards, func(g guard) bool { return g.result != record.GuardHeld }) {
		held = "nothing that passed before broke"
	}
	found := []string{held}
	if slices.ContainsFunc(j.guards, func(g guard) bool {
		return g.claim.Source == record.FromTests && g.ob.Tests.Role == record.ChangedTests
	}) {
		tests := "its tests pass in every repeat"
		if j.hasSilentTests() {
			tests = "no test of its own newly fails"
		}
		found = append(found, tests, "none was loosened")
	}
	switch {
	case len(change.Nodes) == 0:
		found = slices.Insert(found, 0, "it has no changed statement")
	case len(change.Nodes) == len(it.ob.Unclaimed.Inert):
		found = append(found, "every changed statement ran")
	default:
		mutants := "no mutant could be made"
		if slices.ContainsFunc(j.mutants.Mutants, func(m record.JudgedMutant) bool { return m.Waived }) {
			mutants = "every deliberate fault (mutant) is caught or waived"
		} else if len(j.mutants.With(record.MutantCaught)) > 0 {
			mutants = "every deliberate fault (mutant) is caught"
		}
		found = append(found, "every changed statement ran", mutants, "the search found no difference")
	}
	last := len(found) - 1
	headline := fmt.Sprintf("The change claims nothing: %s, and %s.", strings.Join(found[:last], ", "), found[last])
	if exempt := j.exempt(); len(exempt) > 0 {
		headline += fmt.Sprintf(" That leaves out %s, which the policy ignores.", list(exempt))
	} else if len(p.Unread) > 0 {
		headline += fmt.Sprintf(" Nothing read %s.", list(p.Unread))
	}
	return headline
}

// heldWords says why a change that claims nothing does not pass, and what to do.
func (j *judge) heldWords(it *item) (headline, next string) {
	waive := fmt.Sprintf("a reviewer can waive %s.", it.ID)
	words := map[cause][2]string{
		differs:      {"This change alters behaviour, and has no test that says so.", "If you meant that, commit the test that `certus suggest` prints. If not, mend the code."},
		reconfigures: {"A change to " + config.Dir + " needs a reviewer.", "If the edit is right, " + waive},
		loosened:     {"This change may weaken a test.", "Keep the old check, and add the new one beside it. If the test asks as much as it did, or was wrong, " + waive},
		unexecuted:   {"The change has no test of its own, and the old ones miss part of it.", "Add a test that reaches those lines."},
		survives:     {"The change has no test of its own, and the old ones would not notice a mistake in it.", "Add a test that catches the mutant. If it does no harm, a reviewer can waive it by its ID."},
		removes:      {"This change takes something away that no test misses.", "If behaviour is meant to change, add a test or a claim that shows it. If nothing needs it, " + waive},
		unmutated:    {"The change has no test of its own, and not every deliberate fault (mutant) could be tried in it.", "Add a test that fails without the change, split it, or raise the policy's mutants.max_unclaimed or budget.run."},
		unsearched:   {"The change has no test of its own, and the old and new code could not be compared on new inputs.", "Add a test that calls the changed code with plain values, or that fails without the change. Otherwise " + waive},
		unguarded:    {"The change has no test of its own, and no old one vouches for it.", "Declare tests that pass in " + config.EnvPath + ", or add a claim under " + config.ClaimsDir + ". Otherwise " + waive},
	}[it.cause]
	if words[0] == "" || !isUnclaimed(it) {
		return "", ""
	}
	if it.cause == differs && !slices.ContainsFunc(j.run.Search.Differences, func(d record.Difference) bool { return d.Offer != nil }) {
		words[1] = "If you meant that, add a test that expects it. If not, mend the code."
	}
	return words[0] + " " + it.Reason, words[1]
}
