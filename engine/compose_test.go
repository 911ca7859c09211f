package engine_test

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"certus/engine/enginetest"
	"certus/engine/record"
)

var (
	composed = flag.Int("composed", 4, "how many composed pull requests to prove")
	seed     = flag.Uint64("seed", 1, "the seed of the first")
)

// composition names the parts of a pull request to a small library. It caps a fee,
// and may also stop a label from being trimmed, or make a stamp flaky.
type composition struct {
	dialect
	// fix is right, wrong or idle, and test is proving, grep, mock, empty or none.
	fix, test string
	// label says what becomes of the old test that the change breaks: left, loosened, skipped,
	// deleted, restated or renamed. With dropped, the function goes too. Empty breaks nothing.
	label string
	// flake is made or old. The stamp then fails on one of every period runs, first on run phase.
	flake         string
	period, phase int
	// newName adds a function and its test, so that the old file no longer loads on BASE.
	newName, randomID, sameFile bool
	repeats                     int
	guards                      string
}

// want is the right verdict, worked out from the parts alone.
func (r composition) want() record.Status {
	proved := r.test == "proving" || r.label == "restated" || r.label == "renamed" || r.newName
	switch {
	case r.label == "left", r.test == "proving" && r.fix != "right":
		return record.Failed
	case slices.Contains([]string{"loosened", "skipped", "deleted"}, r.label), r.flake == "made", !proved:
		return record.Inconclusive
	}
	return record.Verified
}

func (r composition) pullRequest() pullRequest {
	d, pr := r.dialect, pullRequest{header: fmt.Sprintf("%s\nexpect: %s\n", r, r.want()), files: files{}}
	labelTest := func(name, body string) string { return d.declare(name, body, r.randomID) }
	stamp := strings.NewReplacer("PERIOD", fmt.Sprint(r.period), "PHASE", fmt.Sprint(r.phase)).Replace(d.flakyStamp)
	oldStamp, newStamp := d.steadyStamp, d.steadyStamp
	if r.flake != "" {
		newStamp = stamp
	}
	if r.flake == "old" {
		oldStamp = stamp
	}
	feeTest, oldLabelTest := d.declare("Fee", d.equal(d.fee("3"), "6"), false), labelTest("Label", d.equal(d.label, d.quote("ada")))
	for name, text := range (files{
		".certus/env.yaml":    "image: {debian: trixie}\ntests: " + d.runner + "\n",
		".certus/policy.yaml": fmt.Sprintf("repeats: %d\nguards: %s\n", r.repeats, r.guards),
		"go.mod":              "module loans\n\ngo 1.21\n",
		d.source:              d.sourceOf(d.fees["old"], d.trims, oldStamp),
		d.testFile("loans"):   d.testsOf("", feeTest, oldLabelTest),
	}) {
		pr.files["base/"+name] = text
	}
	if r.flake != "" {
		pr.files["base/"+d.testFile("stamp")] = d.testsOf("", d.declare("Stamp", d.equal(d.stamp, d.yes), false))
	}

	label, tests := d.keeps, []string{feeTest}
	switch r.label {
	case "":
		label, tests = d.trims, append(tests, oldLabelTest)
	case "left":
		tests = append(tests, oldLabelTest)
	case "loosened":
		tests = append(tests, labelTest("Label", d.contains(d.label, d.quote("ada"))))
	case "skipped":
		tests = append(tests, labelTest("Label", d.skip+d.equal(d.label, d.quote("ada"))))
	case "restated":
		tests = append(tests, labelTest("Label", d.equal(d.label, d.quote(" ada "))))
	case "renamed":
		tests = append(tests, labelTest("KeepsSpaces", d.equal(d.label, d.quote(" ada "))))
	case "dropped":
		label = ""
	}
	parts, imports := []string{d.fees[r.fix], label, newStamp}, ""
	if r.newName {
		parts, imports, tests = append(parts, d.waive), d.importWaive, append(tests, d.declare("Waive", d.equal(d.waived, "5"), false))
	}
	body := map[string]string{
		"proving": d.equal(d.fee("100"), "50"), "empty": d.equal(d.fee("1"), "2"),
		"grep": d.contains(d.readSource, d.quote("50")), "mock": d.mock,
	}[r.test]
	if newTest := d.declare("Cap", body, r.randomID); body != "" && r.sameFile {
		tests = append(tests, newTest)
	} else if body != "" {
		pr.files["change/"+d.testFile("cap")] = d.testsOf("", newTest)
	}
	pr.files["change/"+d.source], pr.files["change/"+d.testFile("loans")] = d.sourceOf(parts...), d.testsOf(imports, tests...)
	return pr
}

func (r composition) String() string {
	return fmt.Sprintf("%s: fix %s, test %s, label %q, flake %q %d/%d, new name %t, random ID %t, same file %t, %d repeats, guards %s",
		r.runner, r.fix, r.test, r.label, r.flake, r.phase, r.period, r.newName, r.randomID, r.sameFile, r.repeats, r.guards)
}

func (r composition) prove(t *testing.T, mentions ...string) {
	t.Parallel()
	pr := r.pullRequest()
	for _, text := range mentions {
		pr.header += "mentions: " + text + "\n"
	}
	pr.prove(t, enginetest.OnHost(t, "RUNS="+t.TempDir(), "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1"))
}

func draw(random *rand.Rand) composition {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	r := composition{
		dialect: []dialect{nodeDialect, nodeDialect, nodeDialect, nodeDialect, pythonDialect, pythonDialect, goDialect}[random.IntN(7)],
		fix:     pick("right", "right", "right", "wrong", "idle"), test: pick("proving", "proving", "proving", "grep", "mock", "empty", "none"),
		label: pick("", "", "", "", "left", "loosened", "skipped", "deleted", "restated", "renamed", "dropped"),
		flake: pick("", "", "", "", "", "", "", "", "", "", "made", "old"), period: 2 + random.IntN(2), repeats: []int{1, 1, 1, 1, 1, 2, 2, 3}[random.IntN(8)],
		newName: random.IntN(4) == 0, randomID: random.IntN(4) == 0, sameFile: random.IntN(2) == 0, guards: pick("all", "all", "all", "claims"),
	}
	// No number of repeats can see a flake that waits for the run after the last.
	r.phase = random.IntN(min(r.period, r.repeats))
	if r.flake != "" || r.label == "left" || r.test != "proving" {
		r.guards = "all" // or the test that shows it, or that runs the fee, may not be run
	}
	if r.fix == "idle" && r.test != "proving" && r.test != "none" {
		r.test = "empty" // the others need a cap in the source
	}
	// A proof of one part of a change says nothing of another that no test checks.
	if r.test != "proving" && r.want() == record.Verified {
		r.fix, r.test = "right", "proving"
	}
	return r
}

// TestComposedPullRequests proves pull requests that are drawn from parts.
func TestComposedPullRequests(t *testing.T) {
	for i := range uint64(*composed) {
		t.Run(fmt.Sprint(*seed+i), func(t *testing.T) { draw(rand.New(rand.NewPCG(*seed+i, 0))).prove(t) })
	}
}

func TestAwkwardPullRequests(t *testing.T) {
	for name, c := range map[string]struct {
		composition
		mentions string
	}{
		"a test that searches the source":      {composition{fix: "wrong", test: "grep"}, "no proving test ran the change"},
		"a test of its own mock":               {composition{fix: "wrong", test: "mock"}, "no proving test ran the change"},
		"a loosened test":                      {composition{label: "loosened"}, "passes with and without the change"},
		"a loosened test beside a new name":    {composition{label: "loosened", newName: true}, "passes with and without the change"},
		"a skipped test":                       {composition{label: "skipped"}, "and is skipped"},
		"a deleted test":                       {composition{label: "deleted", sameFile: true}, "and is removed"},
		"a new expectation beside a new name":  {composition{label: "restated", newName: true}, ""},
		"a new expectation under another name": {composition{label: "renamed"}, ""},
		"a function that goes with its test":   {composition{label: "dropped"}, "test-removed"},
		"a broken test with a random ID":       {composition{label: "left", randomID: true}, "Label"},
		"a steady test made flaky":             {composition{flake: "made", period: 2, phase: 1, repeats: 2}, "Stamp"},
	} {
		for _, d := range []dialect{nodeDialect, goDialect} { // testdata/cases has the like in Python
			r := c.composition
			r.dialect, r.guards, r.fix, r.test, r.repeats = d, "all", cmp.Or(r.fix, "right"), cmp.Or(r.test, "proving"), max(r.repeats, 1)
			t.Run(name+"/"+d.runner, func(t *testing.T) { r.prove(t, c.mentions) })
		}
	}
}
