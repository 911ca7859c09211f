package verdict

import (
	"cmp"
	"fmt"
	"slices"

	"certus/config"
	"certus/engine/record"
	"certus/sandbox/lifecycle"
)

// advice replaces what is usually said of an obligation's trouble when the
// ledger shows a more particular cause.
func (j *judge) advice(it *item, usual string) string {
	if it.cause != refuted && it.cause != unsteady && it.cause != missing {
		return usual
	}
	if it.cause == missing && it.Head != nil && it.Head.Remedy != "" {
		return it.Head.Remedy
	}
	trials := j.run.TrialsOf(it.claim)
	if service := j.readyTwice(trials); service != "" {
		early := fmt.Sprintf("The service %s printed its ready line twice, so the plan may have begun before it was ready. "+
			"Give it a `ready` signal in %s that only holds once it serves, such as a health endpoint.", service, config.EnvPath)
		if it.cause == refuted {
			return usual + " " + early
		}
		return early
	}
	for _, t := range trials {
		if found := cmp.Or(ailment(&t.Head), ailment(&t.Base)); found != nil && it.cause != refuted {
			return fmt.Sprintf("Read the output of the service %s, and keep it healthy until the plan ends. If it was still starting, mend its `ready` signal in %s.",
				found.Service, config.EnvPath)
		}
	}
	return usual
}

// readyTwice names a service that repeated its ready line in one of the trials, or is "".
func (j *judge) readyTwice(trials []*record.Trial) string {
	for _, e := range j.run.Entries {
		again := e.Process != nil && e.Process.Health == lifecycle.ReadyAgain
		if again && slices.ContainsFunc(trials, func(t *record.Trial) bool { return t.Number == e.Trial }) {
			return e.Process.Name
		}
	}
	return ""
}
