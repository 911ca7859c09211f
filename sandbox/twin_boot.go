package sandbox

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"certus/config"
	"certus/sandbox/egress"
	"certus/sandbox/lifecycle"
	"certus/sandbox/snapshot"
	"certus/sandbox/wire"
)

// stage is the work that leads to a state, and the reason to give if it fails
// without naming one.
type stage struct {
	state  lifecycle.State
	reason lifecycle.Reason
	work   func(context.Context) error
}

func (t *Twin) stages() []stage {
	return []stage{
		{lifecycle.SnapshotRestored, lifecycle.RestoreFailed, t.restore},
		{lifecycle.Forked, lifecycle.RestoreFailed, t.resume},
		{lifecycle.DeltaApplied, lifecycle.DeltaFailed, t.applyDelta},
		{lifecycle.RunDiskAttached, lifecycle.RunDiskFailed, func(ctx context.Context) error { return t.m.do(ctx, wire.MountRunDisk) }},
		{lifecycle.DatastoresReady, lifecycle.DatastoreFailed, t.wakeDatastores},
		{lifecycle.ConfigInjected, lifecycle.MissingVariable, t.injectConfig},
		{lifecycle.SecretsLeased, lifecycle.MissingSecret, t.leaseSecrets},
		{lifecycle.NetworkAttached, lifecycle.NetworkSelfTest, t.attachNetwork},
		{lifecycle.AppStarting, lifecycle.NoReadinessSignal, t.startServices},
		{lifecycle.Ready, lifecycle.ReadinessTimeout, t.awaitReady},
	}
}

// Boot takes the twin to ready. Its error is a *lifecycle.BootFailure, which it
// has also reported, unless ctx was cancelled.
func (t *Twin) Boot(ctx context.Context) error {
	for _, s := range t.stages() {
		if err := t.advance(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

func (t *Twin) advance(ctx context.Context, s stage) error {
	err := context.Cause(ctx)
	if err == nil {
		err = s.work(ctx)
	}
	switch {
	case err == nil:
		t.enter(s.state)
		return nil
	case errors.Is(context.Cause(ctx), context.Canceled):
		return ctx.Err()
	}
	failure := classify(ctx, err, s.reason, 0)
	if failure.Reason == lifecycle.CrashLoop {
		t.enter(lifecycle.CrashLooping)
	}
	if failure.Reason == lifecycle.GuestLost && t.m != nil {
		failure.Console = t.m.console.String()
	}
	failure.Side, failure.LastState, failure.Attempted = t.launch.Side, t.state, s.state
	t.launch.Report(lifecycle.Event{BootFailure: failure})
	return failure
}

func (t *Twin) restore(context.Context) (err error) {
	t.m, err = t.world.fork()
	return err
}

func (t *Twin) resume(ctx context.Context) error {
	if err := t.m.domain.Resume(); err != nil {
		return err
	}
	awake, err := t.m.wake(ctx)
	if err != nil {
		if errors.Is(err, ErrLost) {
			t.world.tier.Discard() // No code of the repository has run yet.
		}
		return err
	}
	t.gateway = t.world.gateway(t.world.authority, t.launch.Report)
	t.gateway.OnCall = t.launch.OnCall
	go t.gateway.Serve(t.m.session)
	t.launch.Report(lifecycle.Event{Provisioning: t.provisioning(awake.Kernel)})
	return nil
}

func (t *Twin) provisioning(kernel string) *lifecycle.Provisioning {
	w, env := t.world, t.world.recipe.Env
	p := &lifecycle.Provisioning{
		Sandbox: t.m.domain.Name, Manifest: w.tier.Digest, TrustDomain: w.recipe.TrustDomain, Isolation: w.isolation, Tiers: w.tiers,
		CPUs: env.Resources.CPUs, Memory: int64(env.Resources.Memory), Disk: int64(env.Resources.Disk), Kernel: kernel[:min(len(kernel), 64)],
		Datastores: sortedKeys(env.Datastores), Services: env.StartOrder(), Variables: t.launch.Grants.contract(env),
		EgressPhase: egress.Fixtures,
		Layers:      len(t.launch.Layers), SetupAgain: t.launch.Setup, Tools: snapshot.Digest([]any{t.launch.Tools.Files, t.launch.Tools.Prepare}),
	}
	for _, name := range sortedKeys(env.Fixtures) {
		p.Allowed = append(p.Allowed, env.Fixtures[name].Host)
	}
	return p
}

// applyDelta lays the checkout out and builds it. What the build leaves running,
// and its way out, are gone before any secret is leased.
func (t *Twin) applyDelta(ctx context.Context) error {
	if t.launch.Setup {
		if err := t.undoSetup(ctx); err != nil {
			return err
		}
	}
	if err := t.lay(ctx, t.launch.Layers...); err != nil {
		return err
	}
	tools, env := t.launch.Tools, t.world.recipe.Env
	if len(tools.Files) > 0 {
		if err := t.m.unpack(ctx, wire.Unpack{Dir: "/", User: wire.Root}, Files(tools.Files)); err != nil {
			return fmt.Errorf("install the collectors: %w", err)
		}
	}
	plain := t.world.provisioningVariables()
	if t.launch.Setup {
		if err := t.runAll(ctx, "setup", env.Setup.Run, plain.list(), lifecycle.SetupFailed); err != nil {
			return err
		}
	}
	if tools.Prepare != "" {
		prepare := job{name: "coverage", shown: "prepare the collectors", reason: lifecycle.DeltaFailed,
			command: wire.Command{Run: ". /dev/stdin", Stdin: []byte(tools.Prepare), Dir: wire.Workspace, Env: plain.list()}}
		if err := t.m.provision(ctx, prepare, t.launch.Report); err != nil {
			return err
		}
	}
	if err := t.build(ctx, t.environ(plain)); err != nil {
		return err
	}
	// The agent kills what each command leaves behind as the command ends.
	t.gateway.EndProvisioning()
	return nil
}

func (t *Twin) lay(ctx context.Context, layers ...Layer) error {
	for _, layer := range layers {
		if err := t.m.unpack(ctx, wire.Unpack{Dir: wire.Workspace, Remove: layer.Remove}, layer.Archive); err != nil {
			return fmt.Errorf("write the checkout: %w", err)
		}
	}
	return nil
}

func (t *Twin) build(ctx context.Context, env []string) error {
	build := func() error { return t.runAll(ctx, "build", t.world.recipe.Env.Build, env, lifecycle.BuildFailed) }
	err := build()
	i := slices.IndexFunc(t.launch.Layers, func(l Layer) bool { return l.Undo != nil })
	if failure, ok := errors.AsType[*lifecycle.BootFailure](err); !ok || failure.Reason != lifecycle.BuildFailed || i < 0 {
		return err
	}
	if err := t.lay(ctx, *t.launch.Layers[i].Undo); err != nil {
		return err
	}
	if err := build(); err != nil {
		return err
	}
	return t.lay(ctx, t.launch.Layers[i:]...)
}

// runAll runs the repository's own commands, and stops at the first that fails.
func (t *Twin) runAll(ctx context.Context, name string, commands []config.Command, env []string, reason lifecycle.Reason) error {
	start := time.Now()
	defer func() { t.spent.Add(int64(time.Since(start))) }()
	for _, c := range commands {
		j := job{name: name, command: wire.Command{Run: c.Run, Dir: wire.Workspace, Env: env}, line: c.Line, reason: reason}
		if err := t.m.provision(ctx, j, t.launch.Report); err != nil {
			return err
		}
	}
	return nil
}

func (t *Twin) undoSetup(ctx context.Context) error {
	c := wire.Command{Run: removeInstalled, Dir: wire.Workspace, Env: t.world.provisioningVariables().list(), Stdin: []byte("/\n")}
	for _, s := range t.world.stores {
		if s.Kind == config.SQLite {
			c.Run, c.Stdin = c.Run+" && "+s.Create(), fmt.Appendln(c.Stdin, s.Address().Path)
		}
	}
	return t.m.provision(ctx, job{name: "setup", shown: "remove what the world installed", command: c, reason: lifecycle.SetupFailed}, t.launch.Report)
}

func (t *Twin) wakeDatastores(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, s := range t.world.stores {
		group.Go(func() error {
			_, err := t.Store(ctx, s.Name, wire.StoreCall{Op: wire.StoreWake})
			if err != nil {
				return classify(ctx, fmt.Errorf("the datastore %s does not accept connections: %w", s.Name, err), lifecycle.DatastoreFailed, s.Line)
			}
			return nil
		})
	}
	return group.Wait()
}

func (t *Twin) injectConfig(context.Context) error {
	w := t.world
	required, err := t.launch.Grants.required(w.recipe.Env)
	t.variables = appVariables(w.imageEnv, fixtureRoot).with(Variables{"TMPDIR": wire.RunDisk}, expand(literals(w.recipe.Env), w.stores), required)
	return err
}

func (t *Twin) leaseSecrets(context.Context) (err error) {
	t.leases, err = t.launch.Grants.leases(t.world.recipe.Env)
	return err
}

// attachNetwork checks, from inside the guest, that it has no network device,
// and that a tunnel reaches the host and finds it in the fixtures phase.
func (t *Twin) attachNetwork(ctx context.Context) error {
	if len(t.world.provider.options.Egress.Ports()) > len(egress.WebPorts) {
		if err := t.m.listen(ctx, egress.WebPorts); err != nil {
			return err
		}
	}
	return t.m.do(ctx, wire.SelfTest)
}

func (t *Twin) startServices(context.Context) (err error) {
	t.services, err = supervise(t)
	return err
}

func (t *Twin) awaitReady(ctx context.Context) error {
	start := time.Now()
	defer func() { t.spent.Add(int64(time.Since(start))) }()
	return t.services.awaitReady(ctx)
}
