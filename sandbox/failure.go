package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"certus/sandbox/lifecycle"
	"certus/sandbox/wire"
)

var remedies = map[lifecycle.Reason]string{
	lifecycle.IsolationUnavailable: "Nothing in the change is at fault. The operator can see what the host lacks with `certus doctor`, or allow emulation.",
	lifecycle.InvalidEnv:           "Correct .certus/env.yaml; `certus lint` checks it without booting.",
	lifecycle.ImageFailed:          "Check the image and its packages in .certus/env.yaml. If they are right, run again.",
	lifecycle.CredentialRefused:    "Ask the operator for a credential that this registry accepts.",
	lifecycle.SetupFailed:          "Mend the setup command. It sees only the files that setup.inputs lists, and runs as an ordinary user.",
	lifecycle.SeedFailed:           "Mend the seed. Seeds are taken from BASE.",
	lifecycle.RestoreFailed:        "Run again: the snapshot will be rebuilt.",
	lifecycle.GuestLost:            "Run again. If it recurs, raise resources.memory in .certus/env.yaml.",
	lifecycle.DeltaFailed:          "Raise resources.disk in .certus/env.yaml if the checkout does not fit.",
	lifecycle.BuildFailed:          "Mend the build command, or what it builds.",
	lifecycle.RunDiskFailed:        "Run again, and tell the operator if it recurs.",
	lifecycle.DatastoreFailed:      "Check the datastore's entry in .certus/env.yaml, and that resources leave it room.",
	lifecycle.MissingVariable:      "Ask the operator to supply it (`certus run --var NAME=VALUE`), or give it a value in .certus/env.yaml.",
	lifecycle.MissingSecret:        "Ask the operator to grant it (`certus run --secret NAME`), or give it a fallback in .certus/env.yaml.",
	lifecycle.SecretWithheld:       "Give it a fallback in .certus/env.yaml, or push the change to a branch of the repository itself.",
	lifecycle.NetworkSelfTest:      "Run again, and report it as a defect in Certus if it recurs.",
	lifecycle.NoReadinessSignal:    "Give the service a `ready` signal or a `port` in .certus/env.yaml. A health endpoint is best.",
	lifecycle.ReadinessTimeout:     "Read the service's output, then mend its `ready` signal or raise its timeout.",
	lifecycle.ServiceFailed:        "Read the service's output and mend it.",
	lifecycle.CrashLoop:            "Read the service's output and mend it. One that is meant to end needs `ready: {exits: true}`.",
	lifecycle.BudgetExhausted:      "Raise the budget in .certus/policy.yaml, or make the boot quicker.",
}

// ErrBudget is the cause to give a context that ends when a policy's budget does.
var ErrBudget = errors.New("the time budget ran out")

// Blocked makes the record of a failure before any twin was forked.
func Blocked(reason lifecycle.Reason, line int, format string, args ...any) *lifecycle.BootFailure {
	return &lifecycle.BootFailure{
		LastState: lifecycle.Requested, Attempted: lifecycle.SnapshotRestored,
		Reason: reason, Retryable: reason.Retryable(), Remedy: remedies[reason],
		Line: line, Message: fmt.Sprintf(format, args...),
	}
}

// classify makes a boot failure of any error, so that no path lacks a record.
func classify(ctx context.Context, err error, otherwise lifecycle.Reason, line int) *lifecycle.BootFailure {
	if failure, ok := errors.AsType[*lifecycle.BootFailure](err); ok {
		return failure
	}
	switch {
	case errors.Is(context.Cause(ctx), ErrBudget):
		return Blocked(lifecycle.BudgetExhausted, 0, "%s", context.Cause(ctx))
	case errors.Is(err, ErrLost):
		return Blocked(lifecycle.GuestLost, 0, "%s", err)
	default:
		return Blocked(otherwise, line, "%s", err)
	}
}

// job is a command that must succeed for a boot to go on.
type job struct {
	name    string
	command wire.Command
	// shown stands for the command in reports, where that is Certus's own script.
	shown  string
	line   int
	reason lifecycle.Reason
}

// provision runs a job, reporting its output.
func (m *machine) provision(ctx context.Context, j job, report func(lifecycle.Event)) error {
	limit := patience(m.isolation, provisionTimeout)
	errSlow := fmt.Errorf("did not end in %s", limit.Round(time.Minute))
	bounded, cancel := context.WithTimeoutCause(ctx, limit, errSlow)
	defer cancel()
	shown := cmp.Or(j.shown, j.command.Run)
	report(lifecycle.Event{Process: &lifecycle.Process{Name: j.name, Health: lifecycle.Started, Detail: shown}})
	log := newProcessLog(j.name, report)
	exit, err := m.run(bounded, j.command, &log.stdout, &log.stderr)
	log.flush()
	var failure *lifecycle.BootFailure
	if err != nil {
		failure = classify(ctx, fmt.Errorf("%s: %w", j.name, err), j.reason, j.line)
		failure.Processes = append(failure.Processes, log.postmortem(j.name, shown, j.line, nil))
		return failure
	}
	report(lifecycle.Event{Process: &lifecycle.Process{Name: j.name, Health: lifecycle.Exited, Detail: describeExit(exit)}})
	if exit.Code == 0 {
		return nil
	}
	failure = Blocked(j.reason, j.line, "%s (%s) %s", j.name, shown, describeExit(exit))
	failure.Processes = append(failure.Processes, log.postmortem(j.name, shown, j.line, &exit))
	return failure
}
