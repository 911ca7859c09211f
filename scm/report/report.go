// Package report turns runs and verdicts into checks. It is pure.
package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"certus/config"
	"certus/docs"
	"certus/engine/record"
	"certus/engine/verdict"
	"certus/sandbox/lifecycle"
	"certus/scm"
	"certus/scm/internal/markdown"
)

// These start the title of a check that ends with no verdict, in a status's place.
const (
	SkippedWord = "SKIPPED"
	BrokenWord  = "NO VERDICT"
)

// Queued is the check of a run that waits for a worker.
func Queued(a scm.Attempt) scm.Check {
	return notice(a, scm.Queued, "QUEUED", "Certus's move", "Waiting for a free worker.")
}

// Running is the check of a run in progress, given its entries so far.
func Running(a scm.Attempt, run *record.Run) scm.Check {
	check := notice(a, scm.Running, "RUNNING", "Certus's move", activity(run))
	var doc document
	doc.add(check.Summary)
	var rows []string
	for _, c := range run.Claims {
		if len(c.Plan) == 0 || c.Removed {
			continue
		}
		progress := "waiting"
		if trials := run.TrialsOf(c); len(trials) > 0 {
			progress = "run"
			if last := run.Trials[len(run.Trials)-1]; last.Claim == c.ID {
				progress = fmt.Sprintf("repeat %d", len(trials))
			}
		}
		rows = append(rows, fmt.Sprintf("- %s (%s)", prose(c.Sentence), progress))
	}
	doc.section("Claims", "", rows)
	doc.add(link("Watch the run", a.URL))
	check.Summary = doc.String()
	return check
}

// activity says coarsely what the run is doing, since each change costs a request.
func activity(run *record.Run) string {
	for _, e := range slices.Backward(run.Entries) {
		switch {
		case e.Fork != nil && (e.Fork.Switch != nil || e.Fork.Search == record.Comparing):
			return "Putting deliberate faults (mutants) in the changed lines, to see whether the tests notice."
		case e.Fork != nil && e.Fork.Search != "":
			return "Searching for an input that BASE and HEAD answer differently."
		case e.Fork != nil && e.Fork.Claim == "":
			return "Starting the application before and after the change."
		case e.Fork != nil:
			return fmt.Sprintf("Proving %s on BASE and HEAD, repeat %d.", e.Fork.Claim, len(run.TrialsOf(record.Claim{ID: e.Fork.Claim, Round: e.Fork.Round})))
		case e.Tier != nil && e.Tier.Building:
			return fmt.Sprintf("Building the %s, which later runs will reuse.", e.Tier.Name)
		}
	}
	return "Reading the change and preparing its environment."
}

// Skipped is the check of a change that touches only what the policy skips.
func Skipped(a scm.Attempt, bootCheck bool) scm.Check {
	check := notice(a, scm.Skipped, SkippedWord, "Reviewer's move", "The policy skips every changed file, so there is nothing to prove.")
	if bootCheck {
		check.Boot = &scm.BootCheck{State: scm.Skipped, Title: check.Title}
	}
	return check
}

// NoEnv closes a check that was opened for a repository that has no env.yaml.
func NoEnv(a scm.Attempt) scm.Check {
	return notice(a, scm.Skipped, SkippedWord, "Maintainer's move",
		"Neither this branch nor its target has "+config.EnvPath+". To get proofs, write one with `certus init`.")
}

// Canceled is the check of a run that was stopped, for the reason given.
func Canceled(a scm.Attempt, why string) scm.Check {
	return notice(a, scm.Canceled, "CANCELED", "Nothing to do", why)
}

// Broken is the check of a run that Certus itself could not finish. It holds
// the merge, since hostile code may be what stopped the run.
func Broken(a scm.Attempt, why string) scm.Check {
	check := notice(a, scm.Held, BrokenWord, "Operator's move", "Certus could not finish. Comment `/certus rerun`, and read the server's log if it happens again.")
	check.Summary += "\n\n" + prose(why)
	return check
}

func notice(a scm.Attempt, state scm.State, word, whose, text string) scm.Check {
	check := scm.Check{Attempt: a, State: state, Title: title(word, text), Summary: firstLine(word, whose, text)}
	if topic, ended := map[scm.State]string{scm.Skipped: docs.Skipped, scm.Canceled: docs.Canceled, scm.Held: docs.NoVerdict}[state]; ended {
		check.Summary = strings.TrimSpace(check.Summary + "\n\n" + helpLink(a, topic))
	}
	return check
}

func title(word, text string) string {
	return word + ": " + markdown.Line(strings.ReplaceAll(text, "`", ""), maxProseBytes)
}

func firstLine(word, whose, text string) string {
	return fmt.Sprintf("**%s** · %s: %s", word, whose, prose(text))
}

// Verdict is the check of a finished run.
func Verdict(a scm.Attempt, run *record.Run, v record.Verdict) scm.Check {
	word := string(v.Status)
	switch {
	case v.Gate.Waived:
		word += " (waived)"
	case verdict.Verified(v) && !v.Gate.Pass:
		word += " (gate not met)"
	}
	headline := v.Headline
	if v.Isolation != nil && *v.Isolation == lifecycle.Emulated && run.UsedGuests() {
		headline += " (emulated)"
	}
	check := scm.Check{
		Attempt: a, State: state(v), Title: title(word, headline),
		Summary: summary(a, word, run, v), Annotations: annotations(run, v),
	}
	if run.Header.Policy.BootCheck {
		check.Boot = bootCheck(v)
	}
	return check
}

func state(v record.Verdict) scm.State {
	switch effect := verdict.GateEffect(v); {
	case effect == verdict.Passes, effect == verdict.Waived:
		return scm.Passed
	case effect == verdict.Abstains:
		return scm.Blocked
	case v.Status == record.Failed:
		return scm.Failed
	default:
		return scm.Held
	}
}

func bootCheck(v record.Verdict) *scm.BootCheck {
	switch verdict.BootEffect(v) {
	case verdict.Waived:
		return &scm.BootCheck{State: scm.Passed, Title: title("WAIVED", v.BrokeBoot)}
	case verdict.Holds:
		return &scm.BootCheck{State: scm.Held, Title: title("HELD", v.BrokeBoot)}
	case verdict.Abstains:
		return &scm.BootCheck{State: scm.Skipped, Title: title("SKIPPED", "The application did not start, and this change is not the cause.")}
	default:
		return &scm.BootCheck{State: scm.Passed, Title: title("PASSED", "This change does not keep the application from starting.")}
	}
}

// move says who acts next, and how.
func move(v record.Verdict) (whose, action string) {
	switch {
	case v.Gate.Waived:
		return "Reviewer's move", "A waiver lets this merge without proof."
	case verdict.Verified(v) && v.Gate.Pass:
		return "Reviewer's move", "Review and merge."
	case verdict.Verified(v) && len(v.Gate.Reasons) > 0:
		return "Author's move", verdict.Plainly(v.Gate.Reasons[0])
	}
	action = cmp.Or(v.Next, "Read the run's page.")
	if v.Status != record.Blocked || v.BootFailure == nil {
		return "Author's move", action
	}
	switch reason := v.BootFailure.Reason; {
	case reason == lifecycle.SecretWithheld:
		whose = "Maintainer's move"
	case v.BrokeBoot != "":
		whose = "Author's move"
	case slices.Contains([]lifecycle.Reason{
		lifecycle.IsolationUnavailable, lifecycle.CredentialRefused, lifecycle.RestoreFailed, lifecycle.GuestLost,
		lifecycle.RunDiskFailed, lifecycle.MissingVariable, lifecycle.MissingSecret, lifecycle.NetworkSelfTest,
	}, reason):
		whose = "Operator's move"
	default:
		whose = "Maintainer's move"
	}
	return whose, strings.TrimSpace(v.BrokeBoot + " " + action)
}
