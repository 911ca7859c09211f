package engine_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"certus/engine"
	"certus/engine/enginetest"
	"certus/engine/lang/capped"
	"certus/engine/record"
	"certus/sandbox/libvirt"
	. "certus/sandbox/lifecycle"
	"certus/sandbox/sandboxtest"
	"certus/sandbox/world"
)

type stageFunc func(engine.Trial) error

func (f stageFunc) Perform(_ context.Context, t engine.Trial) error { return f(t) }

func earlierTries(r *engine.Result) (messages []string) {
	for _, f := range r.Verdict.Findings {
		if f.Rule == engine.HostFaultRule {
			messages = append(messages, f.Message)
		}
	}
	return messages
}

func TestWhatIsTriedAgain(t *testing.T) {
	full := &world.HostError{Err: syscall.ENOSPC}
	for name, c := range map[string]struct {
		base, head Reason
		err        error
		handBack   bool
		unattended bool
		faults     []string
		tries      int
		verdict    bool
	}{
		"a lost guest":                              {head: GuestLost, tries: engine.MaxTries, verdict: true},
		"a lost BASE beside a broken HEAD":          {base: GuestLost, head: CrashLoop, tries: engine.MaxTries, verdict: true},
		"not the repository's own commands":         {head: ReadinessTimeout, tries: 1, verdict: true},
		"a full disk, which never blocks":           {err: full, tries: engine.MaxTries},
		"not here, if it is handed back":            {head: GuestLost, handBack: true, tries: 1},
		"a server's setup, which needs the network": {head: SetupFailed, handBack: true, tries: 1},
		"a server's slow BASE":                      {base: ReadinessTimeout, head: ReadinessTimeout, handBack: true, tries: 1},
		"a server's build of BASE":                  {base: BuildFailed, handBack: true, tries: 1},
		"but only once":                             {head: SetupFailed, handBack: true, faults: []string{"setup_failed"}, tries: 1, verdict: true},
		"a stall that uses up the budget":           {base: BudgetExhausted, head: BudgetExhausted, handBack: true, tries: 1},
		"a stall once BASE is ready":                {head: ReadinessTimeout, handBack: true, tries: 1},
		"a stall during a migration":                {head: ServiceFailed, handBack: true, tries: 1},
		"a lapse during HEAD's build":               {head: BuildFailed, handBack: true, tries: 1},
		"a lapse during a seed":                     {base: SeedFailed, handBack: true, tries: 1},
		"a worker that is too small":                {base: InvalidEnv, handBack: true, tries: 1},
		"a stall in CI":                             {head: BudgetExhausted, unattended: true, tries: 2, verdict: true},
		"not a crash loop":                          {head: CrashLoop, handBack: true, tries: 1, verdict: true},
		"not a missing variable":                    {head: MissingVariable, handBack: true, tries: 1, verdict: true},
		"not setup at a terminal":                   {head: SetupFailed, tries: 1, verdict: true},
	} {
		t.Run(name, func(t *testing.T) {
			tries := 0
			e := must(engine.New(engine.Options{Data: t.TempDir(), Cache: t.TempDir(), Stage: func(s engine.Setting) engine.Stage {
				tries++
				return stageFunc(func(trial engine.Trial) error {
					for side, reason := range map[Side]Reason{Base: c.base, Head: c.head} {
						if failure := Blocked(reason, 0, "it stopped"); reason != "" {
							failure.Side = side
							s.Broker.Append(record.Entry{Scope: record.Scope{Trial: trial.Number, Side: side}, Event: Event{BootFailure: failure}})
						}
					}
					return c.err
				})
			}}))
			r, err := e.Prove(t.Context(), scenario{env: python, req: engine.Request{HandBack: c.handBack, Unattended: c.unattended, Faults: c.faults}}.request(t))
			_, fault := errors.AsType[*engine.HostFault](err)
			if tries != c.tries || fault == c.verdict || (len(must(e.Store().List())) == 1) != c.verdict {
				t.Fatalf("%d tries ended in %v", tries, err)
			}
			if c.verdict && (r.Verdict.Status != record.Blocked || len(earlierTries(r)) != len(c.faults)+tries-1) {
				t.Errorf("%s after %q", r.Verdict.Status, earlierTries(r))
			}
		})
	}
}

func TestAnEnvThatCannotBeReadBlocksAtOnce(t *testing.T) {
	e := must(engine.New(engine.Options{Data: t.TempDir(), Cache: t.TempDir()}))
	scenario{env: "imag: {}", req: engine.Request{HandBack: true}}.prove(t, e, record.Blocked)
}

func TestACrashLoopIsTriedAgainIfTheCheckoutLackedSomething(t *testing.T) {
	e := must(engine.New(engine.Options{Data: t.TempDir(), Cache: t.TempDir(), Stage: func(s engine.Setting) engine.Stage {
		return stageFunc(func(trial engine.Trial) error {
			s.Broker.Append(record.Entry{Scope: record.Scope{Trial: trial.Number, Side: Head}, Event: Event{BootFailure: Blocked(CrashLoop, 0, "it stopped")}})
			return nil
		})
	}}))
	s := scenario{env: python, req: engine.Request{HandBack: true}, base: files{
		".gitattributes": "*.bin filter=lfs\n",
		"model.bin":      "version https://git-lfs.github.com/spec/v1\noid sha256:" + strings.Repeat("a", 64) + "\nsize 3\n",
	}}
	if _, err := e.Prove(t.Context(), s.request(t)); !errors.As(err, new(*engine.HostFault)) {
		t.Errorf("it ended in %v", err)
	}
}

// examinedStage drives twins that show nothing, from a world that may be damaged.
type examinedStage struct {
	engine.Setting
	damage error
}

func (s examinedStage) Examine() error { return s.damage }

func (s examinedStage) Perform(_ context.Context, t engine.Trial) error {
	for _, tw := range t.Twins {
		for _, state := range []State{Ready, Driving} {
			s.Broker.Append(record.Entry{Scope: record.Scope{Trial: t.Number, Side: tw.Side}, Event: Event{Transition: &Transition{To: state}}})
		}
	}
	return nil
}

func TestDamageThatStillBootsIsNotHeldAgainstTheChange(t *testing.T) {
	var damage error = &world.HostError{Err: errors.New("a wrong checksum")}
	e := must(engine.New(engine.Options{Data: t.TempDir(), Cache: t.TempDir(), Stage: func(s engine.Setting) engine.Stage {
		defer func() { damage = nil }()
		return examinedStage{s, damage}
	}}))
	if tries := earlierTries(scenario{env: python}.prove(t, e, record.Inconclusive)); len(tries) != 1 {
		t.Errorf("the earlier tries were %q", tries)
	}
}

// doomedWork has its child killed, as one is when the host is short of memory.
var doomedWork = &capped.Work{Name: "doomed parser"}

func init() {
	doomedWork.Serve(func([]byte) []byte {
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		return nil
	})
}

type parsingStage struct{ tries *int }

func (s parsingStage) Perform(ctx context.Context, _ engine.Trial) error {
	*s.tries++
	doomedWork.Do(ctx, nil, time.Second)
	return nil
}

func TestSourceThatTheHostCouldNotParseIsNotJudged(t *testing.T) {
	tries := 0
	e := must(engine.New(engine.Options{Data: t.TempDir(), Cache: t.TempDir(), Stage: func(engine.Setting) engine.Stage { return parsingStage{&tries} }}))
	_, err := e.Prove(t.Context(), scenario{env: python}.request(t))
	if !errors.As(err, new(*engine.HostFault)) || !strings.Contains(err.Error(), "doomed parser") || tries != engine.MaxTries || len(must(e.Store().List())) > 0 {
		t.Errorf("%d tries ended in %v", tries, err)
	}
}

func TestAPolicyMayDemandKVM(t *testing.T) {
	if libvirt.CheckKVM() == nil {
		t.Skip("this host has KVM")
	}
	e := must(engine.New(engine.Options{Data: t.TempDir(), Cache: t.TempDir(), Sandbox: world.Options{AllowEmulation: true}}))
	s := scenario{env: python, policy: "isolation: kvm\n"}
	r := s.prove(t, e, record.Blocked)
	if wantText(t, "the headline", r.Verdict.Headline, "demands KVM"); r.Verdict.Isolation != nil || len(earlierTries(r)) > 0 {
		t.Errorf("isolation %v, after %q", r.Verdict.Isolation, earlierTries(r))
	}
	s.req.HandBack = true
	if _, err := e.Prove(t.Context(), s.request(t)); !errors.As(err, new(*engine.HostFault)) {
		t.Errorf("it was not left to another host: %v", err)
	}
}

func TestOneFaultOfTheHostDoesNotBlock(t *testing.T) {
	e := enginetest.Engine(t)
	// The world is damaged here, so no other test shares it.
	s := scenario{env: python + "resources: {memory: 448MiB}\n", req: at(DeltaApplied, sync.OnceFunc(sandboxtest.KillGuests))}
	s.req.Faults = nil
	r := s.prove(t, e, record.Verified)
	wantText(t, "the earlier try", strings.Join(earlierTries(r), "\n"), "guest_lost")
	wantNothingLeft(t)

	digest := r.Run.Tiers[slices.IndexFunc(r.Run.Tiers, func(tier Tier) bool { return tier.Name == "world" })].Digest
	state := filepath.Join(sandboxtest.Cache(t), "tiers", "world-"+strings.TrimPrefix(digest, "sha256:")[:32], "state")
	info := must(os.Stat(state))
	if err := errors.Join(os.WriteFile(state, make([]byte, info.Size()), 0o600), os.Chtimes(state, time.Time{}, info.ModTime())); err != nil {
		t.Fatal(err)
	}
	s.req = engine.Request{}
	if tries := earlierTries(s.prove(t, e, record.Verified)); len(tries) != 1 {
		t.Errorf("with a damaged snapshot, the earlier tries were %q", tries)
	}
}
