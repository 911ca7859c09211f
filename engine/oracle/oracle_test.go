package oracle_test

import (
	"image"
	"image/color"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"certus/config"
	"certus/engine/oracle"
	"certus/engine/oracle/builtin/builtintest"
	"certus/engine/oracle/synth"
	"certus/engine/record"
)

const (
	discharged   = record.ObligationDischarged
	failed       = record.ObligationFailed
	inconclusive = record.ObligationInconclusive

	before, after = `{"total": 200}`, `{"total": 180}`
	control       = "- {id: recipe, expect: [{observe: web.json.total, equals: 180}]}\n"
)

func TestReadingsAreIncrementalAndRecheckable(t *testing.T) {
	b := newBench(t)
	c := b.claim(control + `- {id: typo, assert: web.status == "200"}
- {id: prose, statement: The total is fair}
- {id: same, preserves: [web.status]}
- {id: later, statement: Later, defer: {reason: No page yet}}
`)
	for range 2 {
		b.respond(c, before, after)
		b.assess(oracle.Options{}, c)
	}
	entries := len(b.Run().Entries)
	if b.assess(oracle.Options{}, c); len(b.Run().Entries) != entries {
		t.Error("assessing again wrote to the ledger")
	}
	b.want("recipe", discharged, "")
	b.want("same", discharged, "")
	b.want("typo", inconclusive, "does not compile")
	b.want("prose", inconclusive, "none is configured")

	run, checker := b.Run(), oracle.New(oracle.Options{})
	if n, skipped, err := checker.Recheck(t.Context(), run, b); n != 8 || skipped != nil || err != nil {
		t.Errorf("rechecked %d, skipped %q: %v", n, skipped, err)
	}
	if _, _, err := checker.Recheck(t.Context(), run, builtintest.Blobs{}); err == nil {
		t.Error("rechecked without artifacts")
	}
	run.Trials[1].Base.Readings["recipe"] = run.Trials[1].Head.Readings["recipe"]
	if _, _, err := checker.Recheck(t.Context(), run, b); err == nil || !strings.Contains(err.Error(), "recipe, trial 2, base") {
		t.Errorf("a forged reading: %v", err)
	}
	forged := run.Oracles["recipe"]
	forged.Source = strings.Replace(forged.Source, "180", "200", 1)
	run.Oracles["recipe"] = forged
	if _, _, err := checker.Recheck(t.Context(), run, b); err == nil || !strings.Contains(err.Error(), "hashes to") {
		t.Errorf("a forged oracle: %v", err)
	}
}

func TestNoiseOnBaseWithdrawsAnEarlierRefutation(t *testing.T) {
	b := newBench(t)
	c := b.claim("- {id: same, preserves: [web.json]}")
	b.respond(c, `{"id": 1}`, `{"id": 2}`)
	b.assess(oracle.Options{}, c)
	b.want("same", failed, "")
	b.respond(c, `{"id": 3}`, `{"id": 4}`)
	b.assess(oracle.Options{}, c)
	b.want("same", inconclusive, "web.json.id varies between BASE's own repeats")
}

func TestGateAndCageDefeatBadCheckers(t *testing.T) {
	for name, c := range map[string]struct {
		source, reason string
		cpu            time.Duration
	}{
		"constant":        {goChecker(`report("1", true)`), "measures the same whatever", 0},
		"constant false":  {goChecker(`report("1", false)`), "measures the same whatever", 0},
		"always holds":    {goChecker(`report(total, true)`), "satisfied by BASE, by HEAD and by altered evidence", 0},
		"no measurements": {goChecker(`os.Stdout.WriteString("{\"measurements\": []}")`), "nothing was measured", 0},
		"sets an outcome": {goChecker(`os.Stdout.WriteString("{\"outcome\": \"satisfied\"}")`), "one JSON object of measurements", 0},
		"endless loop":    {goChecker("for {\n}"), "ceiling hit: the oracle ran for more than 1s", time.Second},
		"greedy":          {goChecker(`report(total, len(append(make([]byte, 1<<30), data...)) > 0)`), "out of memory", 0},
		"unused input":    {"package main\nfunc main() {}", "never names it", 0},
		"environment":     {goChecker(`report(os.Getenv("HOME"), true)`), "may not read the environment", 0},
		"does not build":  {goChecker(`report(nothing)`), "undefined: nothing", 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBench(t)
			claim := b.plan(supply(b.claim(control), "bad", "go", "web.json.total", c.source))
			b.respond(claim, before, after)
			b.assess(oracle.Options{CPU: c.cpu}, claim)
			b.want("bad", inconclusive, c.reason)
			b.want("recipe", discharged, "")
		})
	}
}

func TestWasmCheckerSeesAFrozenWorld(t *testing.T) {
	t.Parallel()
	source := strings.Replace(goChecker(`files, _ := os.ReadDir("/")
	order := ""
	for digit := range map[string]bool{"1": true, "2": true, "3": true, "4": true, "5": true} {
		order += digit
	}
	report(total+order, total == "180" && len(files) == 1 && os.WriteFile("total", nil, 0) != nil && time.Now().Unix() == 946684800)`),
		`import "os"`, `import ("os"; "time")`, 1)
	b := newBench(t)
	c := b.plan(supply(b.claim(control), "wasm", "go", "web.json.total", source))
	b.respond(c, before, after)
	b.assess(oracle.Options{}, c)
	b.want("wasm", discharged, "")
	if n, _, err := oracle.New(oracle.Options{}).Recheck(t.Context(), b.Run(), b); n != 4 || err != nil {
		t.Errorf("with no compiler, rechecked %d: %v", n, err)
	}
}

const cropClaim = `claim: It crops
plan:
  - {id: crop, exec: {run: crop photo.png out.png my-photo.png, files: ["*.png"]}}
obligations:
  - id: exact
    measure: {that: same_pixels, of: 'crop.files["out.png"]', to: {observe: 'crop.files["photo.png"]', region: {x: 1, y: 1, width: 2, height: 2}}}
`

func blank(width, height int) string {
	return builtintest.PNG(image.Rect(0, 0, width, height), func(int, int) color.Color { return color.White })
}

// flatCrop plays a crop of a blank source, on which no mistake would show.
func flatCrop(b *bench) record.Claim {
	c, source := b.plan(builtintest.Claim(b, cropClaim)), blank(7, 5)
	b.trial(c, []record.Observation{b.store.Exec("crop", 1, "", "photo.png", source)},
		[]record.Observation{b.store.Exec("crop", 0, "", "photo.png", source, "out.png", blank(2, 2))})
	return c
}

func TestABlankFixtureGetsAGridOfItsSize(t *testing.T) {
	b := newBench(t)
	next := b.assess(oracle.Options{}, flatCrop(b))
	b.want("exact", inconclusive, string(record.GapDiagnostic))
	b.wantClimbs("exact", synth.NoRecipe, synth.NoEvidence, synth.NoEvidence, synth.NoEvidence, synth.NoEvidence)
	if next == nil || next.Round != 1 || len(next.Plan) != 2 || next.Plan[1].Exec.Run != "crop certus_1_photo.png certus_1_out.png my-photo.png" {
		t.Fatalf("the experiment is %+v", next)
	}
	grid := contents(t, b, next.Inputs["certus_1_photo.png"])
	if size, _, err := image.DecodeConfig(strings.NewReader(grid)); err != nil || size.Width != 7 || size.Height != 5 {
		t.Errorf("the grid is %+v: %v", size, err)
	}

	// A step that Certus made up may not fail the change by not working.
	b.plan(*next)
	broken := []record.Observation{b.store.Exec("certus_1_crop", 1, "", "certus_1_photo.png", grid)}
	b.trial(*next, broken, broken)
	b.assess(oracle.Options{}, *next)
	b.want("exact", inconclusive, "the experiment's step did not produce")
}

func TestThePlannerDeclines(t *testing.T) {
	for reason, edit := range map[string]func(*record.Header){
		"declined for budget":              func(h *record.Header) { h.Policy.Budget.Claim = 1 },
		"declined as outside the frontier": func(h *record.Header) { h.Policy.Frontier = []config.Boundary{config.HTTP} },
	} {
		b := newBench(t, edit)
		if next := b.assess(oracle.Options{}, flatCrop(b)); next != nil {
			t.Errorf("%s: granted", reason)
		}
		b.want("exact", inconclusive, reason)
		wording := regexp.MustCompile(`^Could not prove: It crops\. Evidence available: .*out\.png.* What would prove it: a source image`)
		if text := b.Run().Oracles["exact"].Refusal.String(); !wording.MatchString(text) {
			t.Errorf("the refusal reads %q", text)
		}
	}
}

func TestNoExperimentBuriesARefutation(t *testing.T) {
	b := newBench(t)
	c := b.plan(builtintest.Claim(t, `claim: It writes
plan: [{id: run, exec: write}]
obligations:
  - {id: quiet, expect: [{observe: run.exit_code, equals: 0}]}
  - {id: file, assert: 'run.files["a.txt"] == "a"'}`))
	crashed := []record.Observation{b.store.Exec("run", 1, "")}
	b.trial(c, crashed, crashed)
	if b.assess(oracle.Options{}, c) != nil {
		t.Error("an experiment was granted")
	}
	b.want("quiet", failed, "")
}

func TestLint(t *testing.T) {
	claim, err := config.ParseClaim("a.yaml", []byte(`claim: It works
plan:
  - {id: run, exec: run, until: {assert: run.stdout > 1}}
obligations:
  - {id: typo, assert: run.sdtout == ""}
  - {id: unknown, measure: {that: prettier, of: run.stdout}}
  - {id: input, checker: {language: go, file: a.go, inputs: {a: ran.stdout}}}
  - {id: file, checker: {language: go, file: a.go, inputs: {a: run.stdout}}}
  - {id: prose, statement: It is quick}
  - {id: experiment, assert: 'run.files["a"] == "a"'}`))
	if err != nil {
		t.Fatal(err)
	}
	var lines []int
	for _, problem := range oracle.Lint("a.yaml", claim) {
		lines = append(lines, problem.Line)
	}
	if !slices.Equal(lines, []int{3, 5, 6, 7}) {
		t.Errorf("got %v", oracle.Lint("a.yaml", claim))
	}
}
