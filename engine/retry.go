package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"certus/engine/lang/capped"
	"certus/engine/record"
	"certus/engine/verdict"
	"certus/sandbox/lifecycle"
	"certus/sandbox/world"
)

// MaxTries is how often a run is begun, where its host keeps failing it.
const MaxTries = 3

// HostFaultRule names the finding that tells of an earlier try.
const HostFaultRule = "host-fault"

// HostFault is a try that its host may have spoiled. It leaves no run behind.
type HostFault struct{ Err error }

func (f *HostFault) Error() string { return f.Err.Error() }
func (f *HostFault) Unwrap() error { return f.Err }

// Prove runs a change to its verdict. An error means that there is no verdict,
// and leaves no run behind.
//
// BLOCKED holds no merge, so a run that the host may have blocked is begun again.
// On the last try that is a verdict, unless the fault is known to be the host's.
func (e *Engine) Prove(ctx context.Context, req Request) (*Result, error) {
	for {
		result, err := e.watchedAttempt(ctx, req)
		fault, spoiled := errors.AsType[*HostFault](err)
		if !spoiled || req.HandBack || IsLastTry(len(req.Faults)) {
			return result, err
		}
		req.Faults = append(slices.Clip(req.Faults), fault.Error())
	}
}

// watchedAttempt ends a try at which the host could not parse. Source that was not
// read would otherwise be judged as source that cannot be.
func (e *Engine) watchedAttempt(ctx context.Context, req Request) (*Result, error) {
	ctx, spoil := context.WithCancelCause(ctx)
	defer spoil(nil)
	result, err := e.attempt(capped.OnFault(ctx, func(err error) { spoil(&HostFault{err}) }), req)
	if fault, spoiled := errors.AsType[*HostFault](context.Cause(ctx)); spoiled && err != nil {
		return nil, fault
	}
	return result, err
}

// IsLastTry reports whether the try that follows so many faults is a run's last.
func IsLastTry(faults int) bool { return faults+1 >= MaxTries }

// blameHost takes how a try ended, and gives a *HostFault if there should be another.
func (p *proof) blameHost(err error) error {
	if _, known := errors.AsType[*world.HostError](err); known {
		return &HostFault{err}
	}
	if err != nil || IsLastTry(len(p.req.Faults)) {
		return err
	}
	failure := p.suspectFailure()
	if failure == nil {
		return nil
	}
	if _, lack := p.isolation(); lack != nil && failure.Reason == lifecycle.IsolationUnavailable && !p.req.HandBack {
		return nil // Only another host could do better.
	}
	return &HostFault{failure}
}

// suspectFailure finds a failure that the host may have caused, in a run that drove
// nothing. Once there is evidence it stands: to try until it improves would hide a flake.
//
// A stall, or a lapse of the host's network, looks like the repository's own failure,
// so one try alone never blocks. Someone at a terminal would sooner hear at once.
func (p *proof) suspectFailure() *lifecycle.BootFailure {
	run := p.broker.Run()
	if slices.ContainsFunc(run.Trials, (*record.Trial).Driven) {
		return nil
	}
	confirms := (p.req.HandBack || p.req.Unattended) && len(p.req.Faults) == 0
	for _, e := range run.Entries {
		if f := e.BootFailure; f != nil && (f.Reason.MayBeHosts() || confirms && !p.mustRecur(f)) {
			return f
		}
	}
	return nil
}

// mustRecur reports a failure that no passing fault explains.
func (p *proof) mustRecur(f *lifecycle.BootFailure) bool {
	switch f.Reason {
	case lifecycle.CredentialRefused, lifecycle.MissingVariable, lifecycle.MissingSecret, lifecycle.SecretWithheld, lifecycle.NoReadinessSignal:
		return true
	case lifecycle.InvalidEnv:
		return p.env == nil // Resources that one host lacks, another may have.
	case lifecycle.CrashLoop:
		return len(p.diff.Unsupplied) == 0 // It was started again already, but on the same checkout.
	default:
		return false
	}
}

// examiner is a Stage that can look for damage to what its twins were made from.
type examiner interface{ Examine() error }

// examine keeps damage that still boots from being held against the change. It
// reads the whole world, which a run that has its proof is spared.
func (p *proof) examine(stage Stage) error {
	if e, ok := stage.(examiner); ok && !verdict.Proved(p.broker.Run()) {
		return e.Examine()
	}
	return nil
}

func (p *proof) noteFaults() {
	for i, fault := range p.req.Faults {
		p.remark([]record.Finding{{Rule: HostFaultRule, Level: record.Notice, Message: fmt.Sprintf("The run was begun again, since try %d ended early: %s", i+1, fault)}})
	}
}

// isolation says what the twins would run under, or why there can be none.
func (p *proof) isolation() (lifecycle.Isolation, error) {
	isolation, err := p.provider.Isolation()
	if isolation == lifecycle.Emulated && p.policy.DemandsKVM() {
		return "", errEmulated
	}
	return isolation, err
}

var errEmulated = errors.New("the policy demands KVM, and this host can only emulate")

func blockedByPolicy() *lifecycle.BootFailure {
	failure := lifecycle.Blocked(lifecycle.IsolationUnavailable, 0, "%s", errEmulated)
	failure.Remedy = "Nothing in the change is at fault. Run it on a host with KVM: `certus doctor` says what this one lacks."
	return failure
}
