package lifecycle

import "testing"

func TestOnlyTeardownLeavesACrashLoop(t *testing.T) {
	for _, next := range States {
		if CrashLooping.Allows(next) != (next == TearingDown) || Destroyed.Allows(next) {
			t.Errorf("wrong answer for %s", next)
		}
	}
}

func TestDrivingIsOnlyReachedFromReady(t *testing.T) {
	for _, from := range States {
		if from.Allows(Driving) != (from == Ready) {
			t.Errorf("wrong answer for %s", from)
		}
	}
}

func TestDifference(t *testing.T) {
	base := Provisioning{Sandbox: "a", CPUs: 1, Services: []string{"api"}}
	head := base
	head.Sandbox = "b"
	if got := Difference(base, head); got != "" {
		t.Errorf("twins that differ only in name: %s", got)
	}
	head.CPUs = 2
	if got := Difference(base, head); got != "cpus is 1 on BASE and 2 on HEAD" {
		t.Errorf("got %q", got)
	}
}
