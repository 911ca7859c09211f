package verdict

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"certus/config"
	"certus/config/shorten"
	"certus/engine/record"
)

// How much one sentence names. The verdict's own fields hold the rest.
const (
	maxListed     = 5
	maxValueRunes = 120
)

// summary says what happened and what to do about it.
func (j *judge) summary(v record.Verdict) (headline, next string) {
	switch v.Status {
	case record.Blocked:
		headline = "Nothing was tested, because the environment did not boot: " + sentence(j.boot.Message)
		if j.brokeBoot != "" {
			headline = j.brokeBoot + " " + sentence(j.boot.Message)
		}
		next = j.boot.Remedy
		if next == "" && j.boot.Retryable {
			next = "Run it again."
		}
		return headline, sentence(cmp.Or(next, "Read the boot failure record, and check "+config.EnvPath))
	case record.Failed, record.Inconclusive:
		headline, next = j.trouble(v)
		next = cmp.Or(j.searchAdvice(), j.advice(j.worst(), next))
	default:
		headline, next = j.success(v)
	}
	if n := len(j.with(record.ObligationWaived)); n > 0 {
		headline += fmt.Sprintf(" %s waived.", plural(n, "obligation"))
	}
	if v.Gate.Waived {
		return "Merging without proof. " + headline, ""
	}
	return headline, next
}

func (j *judge) success(v record.Verdict) (headline, next string) {
	headline = "Nothing is proved yet."
	if proved := j.with(record.ObligationDischarged); len(proved) > 0 {
		headline = contrast(proved) + plural(len(proved), "obligation") + " proved."
	}
	if it := j.first(isUnclaimed); it != nil && it.is(record.ObligationDischarged) {
		headline = j.preservedWords(it)
	}
	if len(v.Paid) > 0 {
		headline += fmt.Sprintf(" Merging pays %s.", plural(len(v.Paid), "debt"))
	}
	if len(v.Debt) > 0 {
		var features []string
		for _, d := range v.Debt {
			features = append(features, d.Feature)
		}
		slices.Sort(features)
		headline += fmt.Sprintf(" %s still owed under %s.", plural(len(v.Debt), "statement"), list(slices.Compact(features)))
		next = "To pay the debt, prove the same statement under the same feature key in a later change."
		if len(j.owedCode) > 0 && len(j.with(record.ObligationDeferred)) == 0 {
			next = fmt.Sprintf("Nothing ran %s. To pay that debt, run or remove those statements in a later change.", Places(j.unexecuted))
		}
	}
	if !v.Gate.Pass {
		next = "The policy still holds the merge: see the gate's reasons."
	}
	return headline, next
}

// contrast says what told BASE from HEAD, or is "" if nothing had to.
func contrast(proved []*item) string {
	i := slices.IndexFunc(proved, func(it *item) bool { return it.control && it.claim.Control == "" })
	if i < 0 {
		return ""
	}
	return fmt.Sprintf("A %s fails without your change and passes with it. ", proved[i].noun())
}

// noun is what the author calls the obligation's source.
func (it *item) noun() string {
	if it.ob.Tests != nil {
		return "test"
	}
	return "claim"
}

// worst is the obligation that a reader should deal with first.
func (j *judge) worst() *item {
	it := &item{cause: none}
	for _, other := range j.items {
		if other.cause < it.cause {
			it = other
		}
	}
	return it
}

func (j *judge) trouble(v record.Verdict) (headline, next string) {
	it := j.worst()
	if headline, next = j.heldWords(it); headline != "" {
		return headline, next
	}
	about := fmt.Sprintf("%s: %s", it.ID, sentence(it.Reason))
	switch it.cause {
	case refuted:
		if it.Guard {
			return "This change breaks what used to work. " + about, "Mend the code, or update the test or claim if the new behaviour is intended."
		}
		return fmt.Sprintf("A %s fails with your change. %s", it.noun(), about), fmt.Sprintf("Mend the code, or the %s if that is what is wrong.", it.noun())
	case invalid:
		return "A claim file is invalid, so it was not run.", fmt.Sprintf("Correct %s. `certus lint` checks it without booting anything.", it.Path)
	case weakened:
		return "This change breaks an old test, and hides that. " + about,
			fmt.Sprintf("Mend the code. If the new behaviour is meant, keep the test's name and have it expect that, so that it fails on BASE. If the test was wrong, a reviewer can waive %s.", it.ID)
	case lacking:
		return "Part of the checkout is missing, which is not this change's fault. " + about, "Read the not-supplied finding, make that part available, and run again."
	case unproving:
		return "The tests that fail without your change never run it. " + about, "Add a test that calls the changed code and checks its answer. Searching the source, or checking a mock, proves nothing."
	case checksNothing:
		return "The tests would pass whatever the new code did. " + about, "Have a test check what the new code returns or does. The surviving mutants show what to check."
	case unsteady:
		if it.claim.Experiment != "" {
			return "A test gives different results from run to run. " + about, "Find what it depends on: the clock, chance, a race, or what another test leaves behind. That may be in the changed code."
		}
		return fmt.Sprintf("A %s gives different results from run to run. %s", it.noun(), about),
			"Take the clock, randomness or race out of the proof; `until` waits for an effect that comes late."
	case refused:
		return "Certus found no way to check a claim. " + about,
			sentence(cmp.Or(prefixed("This would prove it: ", j.run.Oracles[it.ID].Refusal.WouldProve), "Say what to observe with `expect` or `assert`, or defer it"))
	case missing:
		return "A test or step gave no answer. " + about, "Run it again if a guest was lost. Otherwise mend the step, or raise its timeout or the policy's budget."
	case draftRefuted:
		return "A model's guess at what the change does was wrong, or found a bug. " + about, "Read the finding, then write the claim or a test yourself."
	case vacuous:
		return fmt.Sprintf("The %s also passes without your change. %s", it.noun(), about),
			"Check something that was false before this change. If behaviour should not change, use `preserves`, a policy rule or `unclaimed: preserve`."
	case unexecuted:
		return "Some changed lines never ran. " + about, "Add a step or a test that reaches those lines."
	case lowGrade:
		return "The evidence is too indirect. " + about, "Observe the effect itself, with an http, exec or sql step."
	}
	switch {
	case j.asymmetry != "":
		return sentence("The two machines were not set up alike: " + j.asymmetry), "This is a defect in Certus. Run it again, and report it if it recurs."
	case !booted(j.run):
		return "The run ended before the application had started.", "Run it again."
	case len(v.Obligations) > 0:
		return "Nothing was proved.", "Prove an obligation, or have a reviewer waive all."
	default:
		return "Nothing was proved: the change has no test or claim of its own.",
			"Add a test that fails without the change, or a claim under " + config.ClaimsDir + ". To have a refactor or a dependency bump checked without one, set `unclaimed: preserve` in the policy."
	}
}

// proof says what a discharged obligation rests on.
func proof(it *item) string {
	switch {
	case isUnclaimed(it):
		return "no check found a change in behaviour"
	case it.ob.OverGuards:
		return "every guard that held on BASE holds on HEAD"
	case it.control && len(it.Base.Cases) > 0:
		return "passes on HEAD, and fails on BASE: " + list(it.Base.Cases)
	case it.control:
		return "holds on HEAD, and not on BASE"
	case len(it.ob.Preserves) > 0:
		return "the same on BASE and HEAD"
	default:
		return "holds on both, and BASE refutes another part of the claim"
	}
}

// refutation says what a refuting reading saw.
func refutation(r record.Reading) string {
	if len(r.Cases) > 0 {
		return list(r.Cases) + " failed on HEAD"
	}
	for _, m := range r.Measurements {
		if !m.Holds {
			return miss(m)
		}
	}
	return cmp.Or(r.Reason, "HEAD refutes it")
}

// copied starts the names of the steps and files that Certus copies, to repeat a step on an image of its own.
var copied = regexp.MustCompile(`\b` + record.ExperimentPrefix + `\d+_`)

// miss words a measurement that does not hold, in the claim's own names.
func miss(m record.Measurement) string {
	value, given := cmp.Or(string(m.Value), "absent"), ""
	if copied.MatchString(m.Name) {
		m.Name, m.Expected, given = copied.ReplaceAllString(m.Name, ""), copied.ReplaceAllString(m.Expected, ""), "given a test image in which no two pixels are alike, "
	}
	if clip(value) != value && clip(value) == clip(m.Expected) {
		return fmt.Sprintf("%s%s on HEAD is not what was expected, though its first %d characters are", given, m.Name, maxValueRunes)
	}
	return fmt.Sprintf("%s%s is %s on HEAD%s", given, m.Name, clip(value), prefixed(", expected ", clip(m.Expected)))
}

// Ranges joins nodes that follow one another.
func Ranges(nodes []record.Node) (joined []record.Node) {
	for _, n := range nodes {
		if last := len(joined) - 1; last >= 0 && joined[last].Path == n.Path && n.First >= joined[last].First && n.First <= joined[last].Last+1 {
			joined[last].Last = max(joined[last].Last, n.Last)
		} else {
			joined = append(joined, n)
		}
	}
	return joined
}

// Places names nodes by file and line: "a.py:3-5, a.py:9".
func Places(nodes []record.Node) string {
	joined := Ranges(nodes)
	places := make([]string, len(joined))
	for i, n := range joined {
		places[i] = fmt.Sprintf("%s:%d", n.Path, n.First)
		if n.Last > n.First {
			places[i] += fmt.Sprintf("-%d", n.Last)
		}
	}
	return list(places)
}

// Span writes an age in whole days, as a policy does, or exactly if under one.
func Span(d time.Duration) string {
	const day = 24 * time.Hour
	if d < day {
		return d.Round(time.Second).String()
	}
	return fmt.Sprintf("%dd", d/day)
}

func ids(items []*item) []string {
	out := make([]string, len(items))
	for i, it := range items {
		out[i] = it.ID
	}
	return out
}

func list(names []string) string {
	if len(names) > maxListed {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxListed], ", "), len(names)-maxListed)
	}
	return strings.Join(names, ", ")
}

func orNone(names []string) string { return cmp.Or(list(names), "none") }

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func prefixed(prefix, s string) string {
	if s == "" {
		return ""
	}
	return prefix + s
}

func sentence(s string) string { return strings.TrimRight(s, ". \n") + "." }

func clip(s string) string { return shorten.Runes(s, maxValueRunes) }

func short(commit string) string { return commit[:min(len(commit), 12)] }
