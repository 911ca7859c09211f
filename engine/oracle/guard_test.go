package oracle_test

import (
	"fmt"
	"image"
	"net/http"
	"strings"
	"testing"

	"certus/config"
	"certus/engine/oracle"
	"certus/engine/oracle/builtin/builtintest"
	"certus/engine/oracle/model/modeltest"
	"certus/engine/record"
	"certus/engine/verdict"
)

const standingPath = ".certus/claims/old.yaml"

// standing makes every obligation of a claim a guard.
func standing(c record.Claim) record.Claim {
	c.ID, c.Source, c.Path = "old", record.Standing, standingPath
	for i := range c.Obligations {
		c.Obligations[i].Guard = true
	}
	return c
}

// provedChange returns a run that is VERIFIED so far.
func provedChange(t *testing.T, edit ...func(*record.Header)) *bench {
	b := newBench(t, edit...)
	c := b.claim(control)
	b.respond(c, before, after)
	b.assess(oracle.Options{}, c)
	b.wantStatus(record.Verified)
	return b
}

func (b *bench) wantStatus(want record.Status) {
	b.Helper()
	if v := verdict.Judge(b.Run(), nil); v.Status != want {
		b.Errorf("the run is %s, want %s: %s %+v", v.Status, want, v.Headline, v.Guards)
	}
}

func TestAGuardWithNoOracle(t *testing.T) {
	for name, c := range map[string]struct {
		obligation string
		script     []modeltest.Reply
		stops      string
	}{
		"it does not compile":    {obligation: `- {id: prose, assert: web.status == "200"}`},
		"no model is configured": {obligation: prose},
		"the model is down":      {prose, []modeltest.Reply{{Status: http.StatusServiceUnavailable}}, "could not be asked"},
		"the model fails":        {prose, script(reply{"source": "((("}), "budget ran out"},
		"no guest can be had": {
			obligation: `- {id: prose, checker: {language: python, source: 'open("a")', inputs: {a: web.body}}}`, stops: "needs a guest",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var options oracle.Options
			if c.script != nil {
				_, options.Model = modeltest.New(t, config.OpenAI, c.script...)
			}
			b := provedChange(t)
			guard := b.plan(standing(webClaim(t, c.obligation)))
			b.respond(guard, after, before)
			if b.assess(options, guard); c.stops == "" {
				b.wantStatus(record.Verified)
				return
			}
			b.want("prose", inconclusive, c.stops)
			b.wantStatus(record.Inconclusive)
		})
	}
}

func TestAChangeCannotCrowdOutAGuardsChecker(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	checker := func(c record.Claim, id string) record.Claim {
		return supply(c, id, "python", "web.json.total", pythonChecker("total", "total == 180"))
	}
	crowd := record.Claim{ID: "crowd", Source: record.Declared}
	for i := range oracle.MaxCheckers {
		crowd = checker(crowd, fmt.Sprint("own", i))
		b.Append(record.Entry{Oracle: &record.Oracle{Obligation: fmt.Sprint("own", i), Language: record.LanguagePython, Digest: "sha256:"}})
	}
	b.plan(crowd)
	mixed := checker(standing(checker(webClaim(t, control), "guard")), "extra")
	mixed.Source = record.Declared
	b.respond(b.plan(mixed), after, before)
	b.assess(oracle.Options{Guests: sandboxed{t}}, mixed)
	b.want("extra", inconclusive, "a change may have 20 checkers")
	b.want("guard", failed, "held on BASE")
}

func TestAChangeHasNoSayInAGuardsOracle(t *testing.T) {
	server, model := modeltest.New(t, config.Anthropic, script(reply{"source": "web.json.total == 180"})...)
	b := provedChange(t)
	b.Append(record.Entry{Change: &record.Change{Files: []record.ChangedFile{{Path: standingPath}}}})
	guard := standing(webClaim(t, prose))
	guard.Sentence = "Look only at the status"
	b.respond(b.plan(guard), after, `{"renamed": 200}`)
	b.assess(oracle.Options{Model: model}, guard)
	b.want("prose", failed, "held on BASE")
	if prompt := server.Prompts()[0]; !strings.Contains(prompt, "web.json.total") || strings.Contains(prompt, "renamed") || strings.Contains(prompt, guard.Sentence) {
		t.Errorf("the prompt must hold BASE's shapes and nothing of the change:\n%s", prompt)
	}
}

// The fixture is blank, so the guard only ever held through an experiment.
func TestBreakingAGuardDoesNotCancelItsExperiment(t *testing.T) {
	firstRound := func(b *bench) *record.Claim {
		guard, source := b.plan(standing(builtintest.Claim(t, cropClaim))), blank(7, 5)
		b.trial(guard, []record.Observation{b.store.Exec("crop", 0, "", "photo.png", source, "out.png", blank(2, 2))},
			[]record.Observation{b.store.Exec("crop", 1, "")})
		return b.assess(oracle.Options{}, guard)
	}
	b := provedChange(t)
	next := firstRound(b)
	if next == nil {
		t.Fatal("no experiment was granted")
	}
	b.wantStatus(record.Inconclusive)
	crop := func(area image.Rectangle) []record.Observation {
		return []record.Observation{b.store.Exec("certus_1_crop", 0, "",
			"certus_1_photo.png", builtintest.Gradient(image.Rect(0, 0, 7, 5)), "certus_1_out.png", builtintest.Gradient(area))}
	}
	b.trial(b.plan(*next), crop(image.Rect(1, 1, 3, 3)), crop(image.Rect(2, 1, 4, 3)))
	b.assess(oracle.Options{}, *next)
	b.want("exact", failed, "held on BASE")

	b = provedChange(t, func(h *record.Header) { h.Policy.Budget.Claim = 1 })
	firstRound(b)
	b.want("exact", inconclusive, "declined for budget")
}
