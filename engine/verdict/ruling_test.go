package verdict_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"certus/config"
	"certus/engine/record"
	"certus/engine/verdict"
	"certus/engine/verdict/debt"
	"certus/sandbox/lifecycle"
)

func waive(ids ...string) []record.Ruling {
	var rulings []record.Ruling
	for _, id := range ids {
		rulings = append(rulings, ruling(record.Waive, id))
	}
	return rulings
}

func TestRulings(t *testing.T) {
	mixed := func(s scene) { s.proved(); s.claim(record.Declared, "b SSS SSS") }
	removal := func(s scene) { s.claim(record.Declared, "a SSS SSS"); s.claim(record.Standing, "g").Removed = true }
	deferB := []record.Ruling{ruling(record.Defer, "b")}
	check(t, []example{
		{name: "one", build: mixed, rulings: waive("b"), want: "VERIFIED pass | b waived: waived by maintainer: agreed | 1 obligation waived"},
		{name: "all", build: mixed, rulings: waive("all"), want: "INCONCLUSIVE waived | Merging without proof | 2 obligations waived"},
		{name: "each", build: mixed, rulings: waive("ok", "b"), want: "INCONCLUSIVE waived"},
		{name: "all of nothing", build: func(s scene) { s.trial("", 1, lifecycle.Ready) }, rulings: waive("all"), want: "INCONCLUSIVE waived"},
		{name: "all covers gate reasons", build: removal, rulings: waive("all"), want: "INCONCLUSIVE waived"},
		{name: "each does not", build: removal, rulings: waive("a"), want: "INCONCLUSIVE held"},
		{name: "failed", build: declared("a RRR RRR"), rulings: waive("a", "all"), want: "FAILED held"},
		{name: "failed, where allowed", rulings: waive("a"), want: "INCONCLUSIVE waived | (it failed",
			build: func(s scene) { s.claim(record.Declared, "a RRR RRR"); s.Header.Policy.Waivers.Failed = true }},
		{name: "a waived control", build: declared("a RRR S?S", "b SSS SSS"), rulings: waive("a"), want: "INCONCLUSIVE held | b inconclusive: plan does not"},
		{name: "another diff", build: func(s scene) { mixed(s); s.Change.Digest = "new" }, rulings: waive("b"), want: "INCONCLUSIVE held"},
		{name: "another user", build: func(s scene) { mixed(s); s.Header.Policy.Waivers.Users = []string{"owner"} }, rulings: waive("b"), want: "INCONCLUSIVE held"},
		{name: "a listed user", build: func(s scene) { mixed(s); s.Header.Policy.Waivers.Users = []string{"Maintainer"} }, rulings: waive("b"), want: "VERIFIED"},
		{name: "defer", build: mixed, rulings: deferB, want: "VERIFIED_WITH_DEBT pass | b deferred: deferred by maintainer | owed under shop"},
		{name: "defer a failure", build: declared("b RRR RRR"), rulings: deferB, want: "FAILED"},
	})
}

func TestRefuse(t *testing.T) {
	s := newScene()
	s.claim(record.Declared, "bad RRR RRR")
	s.claim(record.Declared, "weak SSS SSS")
	s.claim(record.Standing, "g S R")
	silent := ruling(record.Waive, "weak")
	silent.Reason = " "
	for r, want := range map[record.Ruling]string{
		ruling(record.Waive, "weak"): "<nil>",
		ruling(record.Defer, "weak"): "<nil>",
		ruling(record.Waive, "nope"): `no obligation "nope"; it has bad, weak, g`,
		ruling(record.Waive, "bad"):  "waivers.failed",
		ruling(record.Waive, "all"):  "waivers.failed",
		ruling(record.Defer, "bad"):  "only an inconclusive obligation",
		ruling(record.Defer, "g"):    "is a guard",
		silent:                       "must give a reason",
	} {
		if got := fmt.Sprint(verdict.Refuse(s.Run, nil, r)); !strings.Contains(got, want) {
			t.Errorf("%s %s: got %q, want %q", r.Action, r.Obligation, got, want)
		}
	}
}

const banner = "The cart shows the saving"

func (s scene) owes(statement string, age time.Duration) {
	s.Header.Debt = append(s.Header.Debt, record.Debt{
		Feature: "shop", Statement: statement, Digest: debt.Digest(statement), Base: "old", Run: "earlier", Since: s.Header.Started.Add(-age),
	})
}

// pays adds a claim that proves the banner against the commit on which it fell due.
func (s scene) pays(source record.Source, sides string) *record.Claim {
	c := s.claim(source, "banner "+sides)
	c.Control, c.Obligations[0].Statement, c.Obligations[0].Guard = "old", banner, false
	return c
}

func (s scene) defers() {
	ob := &s.claim(record.Declared, "banner").Obligations[0]
	ob.Statement, ob.Defer = banner, &config.Deferral{Frontier: config.Browser, Reason: "later"}
}

func TestDebt(t *testing.T) {
	const day = 24 * time.Hour
	owing := func(build func(scene)) func(scene) { return func(s scene) { s.owes(banner, day); build(s) } }
	check(t, []example{
		{name: "deferred", build: func(s scene) { s.proved(); s.defers() }, want: "VERIFIED_WITH_DEBT pass | waits for the browser frontier: later"},
		{name: "all deferred", build: func(s scene) { s.defers(); s.trial("", 1, lifecycle.Ready) }, want: "VERIFIED_WITH_DEBT held | negative control not"},
		{name: "all deferred, never booted", build: scene.defers, want: "INCONCLUSIVE"},
		{name: "open under the key", build: owing(func(s scene) { s.proved() }), want: "VERIFIED_WITH_DEBT pass"},
		{name: "open under another key", build: owing(func(s scene) { s.proved().Feature = "other" }), want: "VERIFIED pass"},
		{name: "paid", build: owing(func(s scene) { s.pays(record.Declared, "RRR SSS") }), want: "VERIFIED pass | Merging pays 1 debt"},
		{name: "not by the wrong control", build: owing(func(s scene) { s.pays(record.Declared, "RRR SSS").Control = "" }), want: "VERIFIED_WITH_DEBT"},
		{name: "an old control proves nothing else", want: "INCONCLUSIVE | pays no debt",
			build: owing(func(s scene) { s.pays(record.Declared, "RRR SSS").Obligations[0].Statement = "Something easier" })},
		{name: "reopened and paid", want: "VERIFIED pass | guard banner paid", build: owing(func(s scene) { s.proved(); s.pays(record.Standing, "RRR SSS") })},
		{name: "reopened, it proves no other change", want: "INCONCLUSIVE | guard banner paid", build: owing(func(s scene) { s.pays(record.Standing, "RRR SSS") })},
		{name: "reopened, it fails no other change", want: "VERIFIED_WITH_DEBT pass | guard banner owed | finding debt-refuted",
			build: owing(func(s scene) { s.proved(); s.pays(record.Standing, "RRR RRR") })},
		{name: "reopened by its fixture", want: "VERIFIED pass | banner discharged", build: owing(func(s scene) {
			s.pays(record.Standing, "RRR SSS")
			s.Header.EnvEdited, s.Change = true, record.Change{Files: []record.ChangedFile{{Path: config.EnvPath}}}
		})},
		{name: "too much", want: "VERIFIED_WITH_DEBT held | too much debt (2 open, and debt.max_open is 1)",
			build: func(s scene) { s.owes("x", day); s.proved(); s.defers(); s.Header.Policy.Debt.MaxOpen = 1 }},
		{name: "too old", want: "VERIFIED held | debt too old (31d, and debt.max_age is 30d)",
			build: func(s scene) { s.owes("x", 31*day); s.proved().Feature = "other" }},
		{name: "paying down is always allowed", want: "VERIFIED_WITH_DEBT pass",
			build: owing(func(s scene) { s.owes("x", 31*day); s.pays(record.Declared, "RRR SSS") })},
	})
}

func TestOnlyANamedWaiverForgivesDebt(t *testing.T) {
	s := newScene()
	s.proved()
	s.defers()
	for id, want := range map[string]int{"all": 1, "banner": 0} {
		if open := debt.Settle(nil, s.Run, verdict.Judge(s.Run, waive(id)), time.Time{}); len(open) != want {
			t.Errorf("waive %s: %d open, want %d", id, len(open), want)
		}
	}
}

func TestSettleDatesDebtByItsFirstMerge(t *testing.T) {
	s := newScene()
	s.proved()
	s.defers()
	v, merged := verdict.Judge(s.Run, nil), s.Header.Started.Add(time.Hour)
	open := debt.Settle(debt.Settle(nil, s.Run, v, merged), s.Run, v, merged.Add(time.Hour))
	if len(open) != 1 || !open[0].Since.Equal(merged) || open[0].Base != "base" || open[0].Digest != debt.Digest("The cart\n  shows the saving") {
		t.Errorf("got %+v", open)
	}
}

func TestWaivingAllKeepsAReviewersDeferral(t *testing.T) {
	s := newScene()
	s.claim(record.Declared, "b SSS SSS")
	v := verdict.Judge(s.Run, []record.Ruling{ruling(record.Defer, "b"), ruling(record.Waive, "all")})
	if !v.Gate.Waived || len(debt.Settle(nil, s.Run, v, time.Time{})) != 1 {
		t.Errorf("got %+v", v)
	}
}

func TestAWithdrawnOracleDoesNotSilenceItsGuard(t *testing.T) {
	check(t, []example{{name: "held on BASE", want: "INCONCLUSIVE held | its oracle was withdrawn", build: func(s scene) {
		s.proved()
		s.claim(record.Standing, "g S ?")
		s.Oracles["g"] = record.Oracle{Refusal: &record.Refusal{Reason: "the list is empty"}}
	}}})
}

func TestAnEditThatReachesBaseDoesNotSilenceAGuard(t *testing.T) {
	with := func(spec string) func(scene) {
		return func(s scene) {
			s.proved()
			s.claim(record.Standing, spec).Shared = []string{".certus/env.yaml"}
		}
	}
	check(t, []example{
		{name: "refuted on both", build: with("g R R"), want: "INCONCLUSIVE held | both have the change's .certus/env.yaml"},
		{name: "unreadable on both", build: with("g ? ?"), want: "INCONCLUSIVE held | both have the change's .certus/env.yaml"},
		{name: "holds on HEAD", build: with("g R S"), want: "VERIFIED pass | guard g stale"},
		{name: "broken", build: with("g SSS RRR"), want: "FAILED"},
	})
}
