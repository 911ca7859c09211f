package verdict_test

import (
	"strings"
	"testing"

	"certus/engine/record"
	"certus/engine/verdict"
	"certus/sandbox/lifecycle"
)

// ails gives a claim's twins an ailment, a letter per repeat: C crashed, Q quit, F failing, - none.
func (s scene) ails(c *record.Claim, base, head string) {
	symptoms := map[byte]lifecycle.Symptom{'C': lifecycle.Crashed, 'Q': lifecycle.Quit, 'F': lifecycle.Failing}
	for i, t := range s.TrialsOf(*c) {
		for twin, letter := range map[*record.Twin]byte{&t.Base: base[i], &t.Head: head[i]} {
			if symptom, ok := symptoms[letter]; ok {
				ailment := &lifecycle.Ailment{Service: "api", Symptom: symptom, Detail: string(symptom)}
				twin.Steps = map[string]record.Entry{"s": {Observation: &record.Observation{Ailment: ailment}}}
			}
		}
	}
}

func TestHealth(t *testing.T) {
	own := func(readings, base, head string) func(scene) {
		return func(s scene) { s.ails(s.claim(record.Declared, "a "+readings), base, head) }
	}
	guard := func(readings, base, head string) func(scene) {
		return func(s scene) { s.proved(); s.ails(s.claim(record.BaseTests, "g "+readings), base, head) }
	}
	check(t, []example{
		{name: "both half-dead", build: own("RRR RRR", "FFF", "FFF"), want: "INCONCLUSIVE | the service api failing in repeat 1"},
		{name: "refuted only when half-dead", build: own("RRR SRS", "---", "-F-"), want: "INCONCLUSIVE | the service api failing in repeat 2"},
		{name: "also refuted in good health", build: own("RRR RRR", "---", "-F-"), want: "FAILED"},
		{name: "the change harms it", build: own("RRR RRR", "---", "FFF"), want: "FAILED"},
		{name: "the change drains it, as claimed", build: own("RRR SSS", "---", "FFF"), want: "VERIFIED"},
		{name: "a half-dead BASE is no control", build: own("RRR SSS", "F-F", "---"), want: "INCONCLUSIVE | on BASE, the service api"},
		{name: "the change cures it", build: own("RRR SSS", "FFF", "---"), want: "VERIFIED"},
		{name: "the change crashes it", build: own("RRR ???", "---", "CCC"), want: "FAILED | the service api crashed on HEAD in every repeat"},
		{name: "after answering well", build: own("RRR SSS", "---", "CCC"), want: "FAILED"},
		{name: "not in every repeat", build: own("RRR ?S?", "---", "C-C"), want: "INCONCLUSIVE"},
		{name: "BASE crashes too", build: own("R?R ???", "-C-", "CCC"), want: "INCONCLUSIVE"},
		{name: "a clean exit", build: own("RRR ???", "---", "QQQ"), want: "INCONCLUSIVE"},
		{name: "one repeat of three", build: own("R ?", "-", "C"), want: "INCONCLUSIVE"},
		{name: "a guard that crashes it", build: guard("SSS ???", "---", "CCC"), want: "FAILED | guard g broken"},
		{name: "a guard on half-dead twins", build: guard("SSS RRR", "FFF", "FFF"), want: "INCONCLUSIVE | guard g unread"},
		{name: "half-dead twins excuse no guard", build: guard("R R", "F", "F"), want: "INCONCLUSIVE"},
	})
}

func TestAdviceFitsTheCause(t *testing.T) {
	for want, build := range map[string]func(scene){
		"Take the clock": func(s scene) { s.claim(record.Declared, "a RRR SRS") },
		"The service api printed its ready line twice": func(s scene) {
			s.claim(record.Declared, "a RRR SRS")
			again := lifecycle.Event{Process: &lifecycle.Process{Name: "api", Health: lifecycle.ReadyAgain}}
			s.Entries = append(s.Entries, record.Entry{Scope: record.Scope{Trial: 1}, Event: again})
		},
		"Read the output of the service api": func(s scene) { s.ails(s.claim(record.Declared, "a RRR RRR"), "FFF", "FFF") },
		"Leave it out": func(s scene) {
			s.claim(record.Declared, "a S ?")
			s.Trials[0].Head.Readings["a"] = record.Reading{Outcome: record.Unreadable, Remedy: "Leave it out."}
		},
	} {
		s := newScene()
		build(s)
		if got := verdict.Judge(s.Run, nil).Next; !strings.HasPrefix(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
