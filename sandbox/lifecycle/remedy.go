package lifecycle

import (
	"errors"
	"fmt"
)

var remedies = map[Reason]string{
	IsolationUnavailable: "Nothing in the change is at fault. The operator can see what the host lacks with `certus doctor`, or allow emulation with `--allow-emulation`, or `isolation.allow_emulation` on a server.",
	InvalidEnv:           "Correct .certus/env.yaml; `certus lint` checks it without booting.",
	ImageFailed:          "Check the image and its packages in .certus/env.yaml. If they are right, run again.",
	CredentialRefused:    "Ask the operator for a credential that this registry accepts.",
	SetupFailed:          "Mend the setup command. It sees only the files that setup.inputs lists, and runs as an ordinary user.",
	SeedFailed:           "Mend the seed. Seeds are taken from BASE.",
	RestoreFailed:        "Run again. If it recurs, the operator can see what the host lacks with `certus doctor`.",
	GuestLost:            "Run again. If it recurs, raise resources.memory in .certus/env.yaml.",
	DeltaFailed:          "Raise resources.disk in .certus/env.yaml if the checkout does not fit.",
	BuildFailed:          "Mend the build command, or what it builds.",
	RunDiskFailed:        "Run again, and tell the operator if it recurs.",
	DatastoreFailed:      "Check the datastore's entry in .certus/env.yaml, and that resources leave it room.",
	MissingVariable:      "Ask the operator to supply it (`repositories[].variables` in a server's file, or `--var NAME=VALUE` for `certus run`), or give it a value in .certus/env.yaml.",
	MissingSecret:        "Ask the operator to grant it (`repositories[].secrets` in a server's file, or `--secret NAME` for `certus run`), or give it a fallback in .certus/env.yaml.",
	SecretWithheld:       "Give it a fallback in .certus/env.yaml, or push the change to a branch of the repository itself.",
	NetworkSelfTest:      "Run again, and report it as a defect in Certus if it recurs.",
	NoReadinessSignal:    "Give the service a `ready` signal or a `port` in .certus/env.yaml. A health endpoint is best.",
	ReadinessTimeout:     "Read the service's output, then mend its `ready` signal or raise its timeout.",
	ServiceFailed:        "Read the service's output and mend it.",
	CrashLoop:            "Read the service's output and mend it. One that is meant to end needs `ready: {exits: true}`.",
	BudgetExhausted:      "Raise the budget in .certus/policy.yaml, or make the boot quicker.",
}

// ErrBudget is the cause to give a context that ends when a policy's budget does.
var ErrBudget = errors.New("the time budget ran out")

// Blocked makes the record of a failure before any twin was forked.
func Blocked(reason Reason, line int, format string, args ...any) *BootFailure {
	return &BootFailure{
		LastState: Requested, Attempted: SnapshotRestored,
		Reason: reason, Retryable: reason.Retryable(), Remedy: remedies[reason],
		Line: line, Message: fmt.Sprintf(format, args...),
	}
}
