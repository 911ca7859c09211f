package verdict_test

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"certus/config"
	"certus/engine/record"
	"certus/engine/verdict"
	"certus/sandbox/lifecycle"
)

// anyScene draws a run. Most are near a sound proof, where a wrong pass could hide.
func anyScene(t *rapid.T) scene {
	s := newScene()
	s.trial("", 1, lifecycle.Ready)
	sources := []record.Source{record.Declared, record.Declared, record.FromTests, record.Drafted, record.Standing, record.BaseTests, record.FromRule}
	sides := rapid.OneOf(rapid.SampledFrom([]string{"RRR SSS", "RRR SSS", "SSS SSS", "SSS RRR", "S S", "RR SS"}), rapid.StringMatching(`[RRSC?-]{3} [SSR?-]{3}`))
	for c := range rapid.IntRange(0, 3).Draw(t, "claims") {
		source := rapid.SampledFrom(sources).Draw(t, "source")
		specs := []string{fmt.Sprint("rule", c)}
		if source != record.FromRule {
			specs = nil
			for o := range rapid.IntRange(1, 2).Draw(t, "obligations") {
				specs = append(specs, fmt.Sprintf("o%d%d %s", c, o, sides.Draw(t, "sides")))
			}
		}
		claim := s.claim(source, specs...)
		switch rapid.IntRange(0, 9).Draw(t, "twist") {
		case 7:
			s.covers(claim, 0)
		case 8:
			claim.Obligations[0].Defer = &config.Deferral{Reason: "later"}
		case 9:
			claim.Obligations[0].Preserves = []string{"x.body"}
		}
	}
	return s
}

func anyRulings(t *rapid.T) []record.Ruling {
	return rapid.SliceOfN(rapid.Custom(func(t *rapid.T) record.Ruling {
		return ruling(rapid.SampledFrom([]record.RulingAction{record.Waive, record.Defer}).Draw(t, "action"),
			rapid.SampledFrom([]string{"o00", "o01", "o10", "o20", "all"}).Draw(t, "id"))
	}), 0, 3).Draw(t, "rulings")
}

func has(v record.Verdict, statuses ...record.ObligationStatus) bool {
	return slices.ContainsFunc(v.Obligations, func(j record.Judgement) bool { return slices.Contains(statuses, j.Status) })
}

func TestFoldAndGateAreAsSpecified(t *testing.T) {
	seen := map[record.Status]bool{}
	rapid.Check(t, func(t *rapid.T) {
		s := anyScene(t)
		v := verdict.Judge(s.Run, anyRulings(t))
		want := record.Inconclusive
		switch {
		case has(v, record.ObligationFailed):
			want = record.Failed
		case has(v, record.ObligationInconclusive, record.ObligationUnjudged):
		case has(v, record.ObligationDeferred):
			want = record.VerifiedWithDebt
		case has(v, record.ObligationDischarged):
			want = record.Verified
		}
		passable := want == record.Verified || want == record.VerifiedWithDebt
		if v.Status != want || v.Gate.Pass && !passable || v.Gate.Pass != (len(v.Gate.Reasons) == 0) || v.Gate.Waived && want == record.Failed {
			t.Fatalf("want %s: %s", want, outline(v))
		}
		// A stored verdict keeps only the rulings that applied, and is verified from those.
		if again := verdict.Judge(s.Run, v.Rulings); !reflect.DeepEqual(again, v) {
			t.Fatalf("judged again:\n%s\n%s", outline(v), outline(again))
		}
		seen[v.Status] = true
	})
	if len(seen) != 4 {
		t.Errorf("the generator reached only %v", seen)
	}
}

func TestWhatIsDischargedWasShown(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := anyScene(t)
		v := verdict.Judge(s.Run, anyRulings(t))
		for _, j := range v.Obligations {
			c := s.Claims[slices.IndexFunc(s.Claims, func(c record.Claim) bool { return c.ID == j.Claim })]
			if j.Status != record.ObligationDischarged {
				continue
			}
			if len(v.Unexecuted) > 0 || c.Source == record.Standing || c.Source == record.BaseTests {
				t.Fatal(outline(v))
			}
			if c.Source == record.FromRule {
				continue
			}
			ob := c.Obligations[slices.IndexFunc(c.Obligations, func(ob record.Obligation) bool { return ob.ID == j.ID })]
			shown := 0
			for _, trial := range s.TrialsOf(c) {
				controlled := slices.ContainsFunc(c.Obligations, func(ob record.Obligation) bool { return trial.Base.Readings[ob.ID].Outcome == record.Refuted })
				if trial.Head.Readings[j.ID].Outcome == record.Satisfied && trial.Base.Readings[j.ID].Grade != "" && (controlled || ob.Preserves != nil) {
					shown++
				}
			}
			if shown != 3 {
				t.Fatalf("%s was shown in %d repeats: %s", j.ID, shown, outline(v))
			}
		}
	})
}

func TestAnAllWaivedProofIsNeverVerified(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := anyScene(t)
		s.Header.Policy.Waivers.Failed = true
		rulings := waive("all")
		if rapid.Bool().Draw(t, "one by one") {
			rulings = nil
			for _, j := range verdict.Judge(s.Run, nil).Obligations {
				rulings = append(rulings, ruling(record.Waive, j.ID))
			}
		}
		if v := verdict.Judge(s.Run, rulings); v.Status != record.Inconclusive || v.Gate.Pass {
			t.Fatal(outline(v))
		}
	})
}

func TestNoLifecycleFailureGivesFailedOrVerified(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := newScene()
		s.claim(record.Declared, "a RRR SSS", "b SSS SSS")
		s.claim(record.BaseTests, "g S S")
		driven := false
		broken := rapid.SliceOfNDistinct(rapid.IntRange(0, 3), 1, 4, rapid.ID).Draw(t, "trials")
		for i, trial := range s.Trials {
			twin := trial.Side(rapid.SampledFrom(lifecycle.Sides[:]).Draw(t, "side"))
			switch how := rapid.IntRange(0, 2).Draw(t, "how"); {
			case !slices.Contains(broken, i):
			case how == 0:
				s.incident(i, lifecycle.Lost)
				clear(twin.Readings)
			case how == 1:
				s.incident(i, lifecycle.Asymmetry)
			default:
				// Readings from twins that never booted look red, and must not count.
				trial.Base.Transitions, trial.Head.Transitions = nil, nil
				twin.BootFailure = &lifecycle.BootFailure{LastState: rapid.SampledFrom(lifecycle.States[:11]).Draw(t, "state")}
				for id := range trial.Head.Readings {
					read(&trial.Head, id, 'R')
				}
				continue
			}
			driven = true
		}
		want := record.Blocked
		if driven {
			want = record.Inconclusive
		}
		if v := verdict.Judge(s.Run, nil); v.Status != want || (v.BootFailure == nil) != driven {
			t.Fatalf("want %s: %s", want, outline(v))
		}
	})
}
