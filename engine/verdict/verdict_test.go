package verdict_test

import (
	"testing"

	"certus/config"
	"certus/engine/record"
	"certus/engine/verdict"
	"certus/sandbox/lifecycle"
)

func declared(specs ...string) func(scene) {
	return func(s scene) { s.claim(record.Declared, specs...) }
}

func TestJudgingTable(t *testing.T) {
	check(t, []example{
		{name: "discharged", build: declared("a RRR SSS"), want: "VERIFIED pass | a discharged"},
		{name: "a sibling is the control", build: declared("a RRR SSS", "b SSS SSS"), want: "VERIFIED pass | b discharged"},
		{name: "refuted", build: declared("a RRR RRR"), want: "FAILED held | a failed"},
		{name: "HEAD disagrees", build: declared("a RRR SRR"), want: "INCONCLUSIVE | a inconclusive: determinism 2/3;"},
		{name: "BASE disagrees before HEAD refutes", build: declared("a SRR RRR"), want: "INCONCLUSIVE | determinism 2/3"},
		{name: "the less steady side counts", build: declared("a RRRRRRRRRS SRSRSRSRSS"), want: "INCONCLUSIVE | determinism 6/10"},
		{name: "a gap agrees with nothing", build: declared("a RRR SR?"), want: "INCONCLUSIVE | determinism 1/3"},
		{name: "vacuous", build: declared("a SSS SSS"), want: "INCONCLUSIVE | plan does not exercise the change; | negative control not demonstrated"},
		{name: "another claim is no control", want: "INCONCLUSIVE | b inconclusive: plan does not",
			build: func(s scene) { s.proved(); s.claim(record.Declared, "b SSS SSS") }},
		{name: "too few repeats", build: declared("a RR SS"), want: "INCONCLUSIVE | only 2 of 3 repeats ran"},
		{name: "BASE unread", build: declared("a RR- SSS"), want: "INCONCLUSIVE | evidence missing: on BASE, no oracle read it"},
		{name: "HEAD unreadable", build: declared("a RRR S?S"), want: "INCONCLUSIVE | evidence missing: on HEAD, no report"},
		{name: "never run", build: func(s scene) { s.proved(); s.claim(record.Declared, "b") }, want: "INCONCLUSIVE | b unjudged"},
		{name: "empty", build: func(s scene) { s.trial("", 1, lifecycle.Ready) }, want: "INCONCLUSIVE held | nothing was proved"},
		{name: "a refutation outlives a lost guest", want: "FAILED",
			build: func(s scene) { s.claim(record.Declared, "a R-- R--"); s.incident(1, lifecycle.Lost) }},
		{name: "lost while collecting", want: "INCONCLUSIVE | a guest was lost in repeat 3",
			build: func(s scene) { s.proved(); s.incident(2, lifecycle.Lost) }},
		{name: "teardown trouble", want: "VERIFIED pass", build: func(s scene) { s.proved(); s.incident(2, lifecycle.Teardown) }},
		{name: "unlike twins in a guard's trial", want: "INCONCLUSIVE | ok inconclusive: twins provisioned differently",
			build: func(s scene) { s.proved(); s.claim(record.Standing, "g S S"); s.incident(3, lifecycle.Asymmetry) }},
		{name: "refusal voids readings", want: "INCONCLUSIVE | synthesis refused: too vague", build: func(s scene) {
			s.claim(record.Declared, "a RRR RRR")
			s.Oracles["a"] = record.Oracle{Refusal: &record.Refusal{Reason: "too vague"}}
		}},
		{name: "invalid file", want: "INCONCLUSIVE | a unjudged: line 3",
			build: func(s scene) { s.proved(); s.claim(record.Declared, "a").Obligations[0].Invalid = "line 3" }},
		{name: "only the last round counts", want: "INCONCLUSIVE | ok unjudged", build: func(s scene) { s.proved().Round = 1 }},
		{name: "grade", want: "INCONCLUSIVE | grade C is below | minimum grade not met by a",
			build: func(s scene) { s.claim(record.Declared, "a RCR SSS"); s.Header.Policy.MinGrade = config.GradeB }},
		{name: "preserves", want: "VERIFIED held | a discharged | negative control not demonstrated",
			build: func(s scene) { s.claim(record.Declared, "a SSS SSS").Obligations[0].Preserves = []string{"x.body"} }},
		{name: "preserves with no control required", want: "VERIFIED pass", build: func(s scene) {
			s.claim(record.Declared, "a SSS SSS").Obligations[0].Preserves = []string{"x.body"}
			s.Header.Policy.RequireNegativeControl = false
		}},
		{name: "refuted draft", want: "INCONCLUSIVE | a inconclusive | finding draft-refuted", build: func(s scene) { s.claim(record.Drafted, "a RRR RRR") }},
		{name: "model only", want: "VERIFIED held | model-only claim", build: func(s scene) { s.claim(record.Drafted, "a RRR SSS").ModelOnly = true }},
		{name: "model only, allowed", want: "VERIFIED pass", build: func(s scene) {
			s.claim(record.Drafted, "a RRR SSS").ModelOnly = true
			s.Header.Policy.ModelOnlyClaims = "allow"
		}},
		{name: "removed standing claim", want: "VERIFIED held | standing claim removed",
			build: func(s scene) { s.proved(); s.claim(record.Standing, "g").Removed = true }},
	})
}

func TestCoverage(t *testing.T) {
	half := func(s scene) { s.covers(s.proved(), 0) }
	check(t, []example{
		{name: "a node never ran", build: half, want: "INCONCLUSIVE | changed nodes not executed: app.py:7;"},
		{name: "none recorded", want: "INCONCLUSIVE | changed nodes not executed: app.py:3, app.py:7", build: func(s scene) {
			for _, t := range s.TrialsOf(*s.proved()) {
				t.Base.Coverage, t.Head.Coverage = t.Head.Coverage, nil
			}
		}},
		{name: "unmeasurable", want: "INCONCLUSIVE | coverage of app.py could not be measured: no tool", build: func(s scene) {
			half(s)
			s.Trials[0].Head.Coverage.Unmeasured = map[string]string{"app.py": "no tool"}
		}},
		{name: "a held guard counts", build: func(s scene) { half(s); s.claim(record.BaseTests, "g S S") }, want: "VERIFIED pass"},
		{name: "a stale guard does not", build: func(s scene) { half(s); s.claim(record.Standing, "g R R") }, want: "INCONCLUSIVE | changed nodes not"},
		{name: "a waived plan does not", rulings: []record.Ruling{ruling(record.Waive, "b")}, want: "INCONCLUSIVE | ok inconclusive: changed nodes not",
			build: func(s scene) { half(s); s.claim(record.Declared, "b SSS SSS") }},
	})
}

func TestGuards(t *testing.T) {
	with := func(spec string, cases ...string) func(scene) {
		return func(s scene) {
			s.proved()
			if c := s.claim(record.BaseTests, spec); cases != nil {
				s.cases(c, cases...)
			}
		}
	}
	check(t, []example{
		{name: "held", build: with("g S S"), want: "VERIFIED pass | guard g held"},
		{name: "never proves", build: func(s scene) { s.claim(record.BaseTests, "g S S") }, want: "INCONCLUSIVE"},
		{name: "broken", build: with("g SSS RRR", "t1 t2", "t1", "t3 t1"), want: "FAILED | g failed: held on BASE, but t1 failed on HEAD"},
		{name: "flaky", build: with("g SSS RSR"), want: "VERIFIED pass | guard g flaky | finding flaky-guard"},
		{name: "flaky on BASE", build: with("g SRS RRR"), want: "VERIFIED pass | guard g flaky"},
		{name: "a different test each time", build: with("g SSS RRR", "t1", "t2", "t1"), want: "VERIFIED pass | guard g flaky"},
		{name: "refuted once and not repeated", build: with("g S R"), want: "INCONCLUSIVE | could not be confirmed"},
		{name: "already broken", build: with("g R R"), want: "VERIFIED pass | guard g stale"},
		{name: "HEAD silences it", build: with("g SSS ???"), want: "INCONCLUSIVE | g inconclusive: evidence missing: on HEAD"},
		{name: "never run", build: with("g"), want: "INCONCLUSIVE | g inconclusive"},
		{name: "never read", build: with("g - -"), want: "INCONCLUSIVE | g inconclusive"},
		{name: "unreadable on both", build: with("g ? ?"), want: "VERIFIED pass | guard g unread"},
		{name: "out of time on both", want: "INCONCLUSIVE | g inconclusive", build: func(s scene) {
			with("g ? ?")(s)
			s.Trials[3].Head.Steps = map[string]record.Entry{"t": {Observation: &record.Observation{Missing: "timed out"}}}
		}},
		{name: "edited tests beside a claim", want: "VERIFIED pass | guard t held",
			build: func(s scene) { s.proved(); s.claim(record.FromTests, "t SSS SSS") }},
		{name: "edited tests alone", want: "INCONCLUSIVE | t inconclusive: plan does not", build: func(s scene) { s.claim(record.FromTests, "t SSS SSS") }},
		{name: "edited tests that fail", want: "FAILED", build: func(s scene) { s.proved(); s.claim(record.FromTests, "t SSS RRR") }},
	})
}

func TestPolicyRule(t *testing.T) {
	over := func(guards ...string) func(scene) {
		return func(s scene) {
			s.claim(record.FromRule, "rule")
			s.trial("", 1, lifecycle.Ready)
			for _, g := range guards {
				s.claim(record.Standing, g)
			}
		}
	}
	check(t, []example{
		{name: "held", build: over("g S S", "old R R"), want: "VERIFIED pass | rule discharged"},
		{name: "broken", build: over("g SSS RRR"), want: "FAILED | rule failed"},
		{name: "flaky", build: over("g S S", "h SSS RSS"), want: "INCONCLUSIVE | determinism 2/3, in the guard h"},
		{name: "one unread", build: over("g S S", "h ? ?"), want: "INCONCLUSIVE | the guard h was not read"},
		{name: "no guards", build: over(), want: "INCONCLUSIVE | no test or standing claim holds"},
		{name: "only stale guards", build: over("g R R"), want: "INCONCLUSIVE | no test or standing claim holds"},
		{name: "edited tests are its guards", want: "VERIFIED pass", build: func(s scene) { over()(s); s.claim(record.FromTests, "t SSS SSS") }},
		{name: "coverage still applies", want: "INCONCLUSIVE | changed nodes not executed",
			build: func(s scene) { over()(s); s.covers(s.claim(record.Standing, "g S S"), 1) }},
	})
}

func TestBootFailures(t *testing.T) {
	failure := func(reason lifecycle.Reason) *lifecycle.BootFailure {
		return &lifecycle.BootFailure{Reason: reason, Message: "api exited"}
	}
	early := func(reason lifecycle.Reason, edited bool) func(scene) {
		return func(s scene) {
			s.claim(record.Declared, "a")
			s.BootFailure, s.Header.EnvEdited = failure(reason), edited
		}
	}
	check(t, []example{
		{name: "before any trial", build: early(lifecycle.SetupFailed, false), want: "BLOCKED held | a unjudged | ; Nothing was tested"},
		{name: "the change's env.yaml", build: early(lifecycle.InvalidEnv, true), want: "BLOCKED | ; This change edits .certus/env.yaml"},
		{name: "no KVM is not the edit's doing", build: early(lifecycle.IsolationUnavailable, true), want: "BLOCKED | ; Nothing was tested"},
		{name: "a fork's secret", build: early(lifecycle.SecretWithheld, false), want: "BLOCKED | ; This change comes from a fork"},
		{name: "only HEAD", want: "BLOCKED | ; This change breaks start-up", build: func(s scene) {
			t := s.trial(s.claim(record.Declared, "a").ID, 1, lifecycle.Ready)
			t.Head = record.Twin{BootFailure: failure(lifecycle.CrashLoop), Readings: t.Head.Readings}
			read(&t.Head, "a", 'R')
		}},
		{name: "after driving began", want: "INCONCLUSIVE | HEAD did not boot in repeat 2: api exited", build: func(s scene) {
			s.trial(s.claim(record.Declared, "a R S").ID, 2).Head.BootFailure = failure(lifecycle.CrashLoop)
		}},
	})
}

func TestTwinsDiffer(t *testing.T) {
	for spec, want := range map[string]bool{"g S S": false, "g S R": true, "g S ?": true, "g R R": false, "g R S": false, "g ? ?": false} {
		s := newScene()
		if c := s.claim(record.Standing, spec); verdict.TwinsDiffer(*c, s.Trials[0]) != want {
			t.Errorf("%s: want %v", spec, want)
		}
	}
}

func TestUnproved(t *testing.T) {
	s := newScene()
	s.claim(record.BaseTests, "g S S")
	if got := verdict.Places(verdict.Unproved(s.Run)); got != "app.py:3, app.py:7" {
		t.Errorf("with only guards: %q", got)
	}
	s = newScene()
	s.covers(s.proved(), 0)
	if got := verdict.Places(verdict.Unproved(s.Run)); got != "app.py:7" {
		t.Errorf("with half a proof: %q", got)
	}
}
