package engine

import (
	"fmt"
	"strings"
	"testing"

	"certus/config"
	"certus/engine/record"
	"certus/sandbox/lifecycle"
)

func spell(tasks []task) string {
	var words []string
	for _, t := range tasks {
		switch {
		case t.trial != nil:
			words = append(words, fmt.Sprint(t.trial.claim.ID, "#", t.trial.repeat))
		case t.read != nil:
			words = append(words, "read:"+t.read.ID)
		case t.draft:
			words = append(words, "draft")
		}
	}
	return strings.Join(words, " ")
}

func TestSchedule(t *testing.T) {
	own := record.Claim{ID: "own", Obligations: []record.Obligation{{}}}
	guard := record.Claim{ID: "guard", Obligations: []record.Obligation{{Obligation: config.Obligation{ID: "g"}, Guard: true}}}
	again := own
	again.Round = 1
	ran := func(claim string, head record.Outcome) *record.Trial {
		twin := func(o record.Outcome) record.Twin {
			return record.Twin{Transitions: []lifecycle.Transition{{To: lifecycle.Driving}}, Readings: map[string]record.Reading{"g": {Outcome: o}}}
		}
		return &record.Trial{Fork: record.Fork{Claim: claim}, Base: twin(record.Satisfied), Head: twin(head)}
	}
	ownRan, unbooted := ran("own", ""), &record.Trial{Fork: record.Fork{Claim: "own"}}
	type claims = []record.Claim
	type trials = []*record.Trial
	for name, c := range map[string]struct {
		so   progress
		done trials
		want string
	}{
		"no claim boots once":              {progress{}, nil, "#1 draft"},
		"and then ends":                    {progress{drafted: true}, trials{ran("", "")}, ""},
		"claims repeat, guards run once":   {progress{claims: claims{own, guard}}, nil, "own#1 own#2 own#3 read:own guard#1 read:guard draft"},
		"a plain boot may come first":      {progress{claims: claims{guard}, bootFirst: true}, nil, "#1 guard#1 read:guard draft"},
		"a first failure to boot ends all": {progress{claims: claims{own, guard}}, trials{unbooted}, ""},
		"a later one ends its claim":       {progress{claims: claims{own, guard}}, trials{ownRan, unbooted}, "read:own guard#1 read:guard draft"},
		"so does its budget":               {progress{claims: claims{own}, spent: map[string]bool{"own": true}}, trials{ownRan}, "read:own draft"},
		"a guard that held is done":        {progress{claims: claims{guard}, read: map[round]int{{"guard", 0}: 1}}, trials{ran("guard", record.Satisfied)}, "draft"},
		"one that broke repeats":           {progress{claims: claims{guard}, read: map[round]int{{"guard", 0}: 1}}, trials{ran("guard", record.Refuted)}, "guard#2 guard#3 read:guard draft"},
		"a new round starts again":         {progress{claims: claims{again}, read: map[round]int{{"own", 0}: 3}}, trials{ownRan, ownRan, ownRan}, "own#1 own#2 own#3 read:own draft"},
	} {
		c.so.run = &record.Run{Header: record.Header{Policy: config.Policy{Repeats: 3}}, Trials: c.done}
		if got := spell(schedule(c.so)); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestDebtIsPaidAgainstItsOwnCommit(t *testing.T) {
	run := &record.Run{Header: record.Header{Base: "base", Head: "head"}}
	got := schedule(progress{run: run, claims: []record.Claim{{ID: "pays", Control: "older"}}})[0].trial.twins
	if want := "[{base older head} {head head head}]"; fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
}
