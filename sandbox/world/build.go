package world

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"certus/config"
	"certus/sandbox/egress"
	"certus/sandbox/environ"
	"certus/sandbox/gauge"
	"certus/sandbox/image"
	"certus/sandbox/lifecycle"
	"certus/sandbox/machine"
	"certus/sandbox/wire"
)

// builder is a world's guest while it is being provisioned.
type builder struct {
	*World
	m    *machine.Machine
	emit func(lifecycle.Event)
}

// build boots a guest, provisions it and leaves its snapshot in dir.
func (w *World) build(ctx context.Context, dir, agent string, emit func(lifecycle.Event)) (err error) {
	stored, err := egress.NewAuthority()
	if err != nil {
		return err
	}
	authority, err := egress.LoadAuthority(stored)
	if err != nil {
		return err
	}
	spec, size := w.spec(dir), int64(w.recipe.Env.Resources.Disk)&^(1<<20-1)
	spec.Kernel, spec.Initramfs = filepath.Join(w.kernel.Dir, image.Kernel), filepath.Join(dir, "initramfs")
	defer os.Remove(spec.Initramfs)
	err = cmp.Or(
		os.WriteFile(filepath.Join(dir, authorityFile), stored, 0o600),
		image.Initramfs(spec.Initramfs, w.kernel.Dir, agent),
		image.Disk(ctx, filepath.Join(dir, diskFile), size),
		image.Disk(ctx, filepath.Join(dir, runDiskFile), size),
		image.Overlay(ctx, filepath.Join(dir, overlayFile), size),
	)
	if err != nil {
		return err
	}
	m, err := w.create(spec)
	if err != nil {
		return lifecycle.Blocked(lifecycle.IsolationUnavailable, 0, "no guest could be started: %s", err)
	}
	defer func() { err = cmp.Or(err, m.Destroy()) }()
	if err = (builder{w, m, emit}).provision(ctx, authority); err == nil {
		err = m.Domain.Save(ctx, filepath.Join(dir, stateFile))
	}
	if err != nil {
		return m.Diagnose(ctx, err, lifecycle.ImageFailed, w.recipe.Env.Image.Line)
	}
	return nil
}

func (b builder) provision(ctx context.Context, authority *egress.Authority) error {
	if err := b.m.Domain.Resume(); err != nil {
		return err
	}
	if err := b.m.AwaitIdle(ctx); err != nil {
		return err
	}
	if _, err := b.m.Wake(ctx); err != nil {
		return err
	}
	gateway := b.gateway(authority, b.emit)
	go gateway.Serve(b.m.Session)
	trust := func(ctx context.Context) error { return b.trust(ctx, authority) }
	steps := []func(context.Context) error{trust, b.install, trust, b.startDatastores(false), b.setup, b.startDatastores(true), b.seed, b.warm, b.clear}
	for i, step := range steps {
		gauge.Report(ctx, "", fmt.Sprintf("step %d of %d", i+1, len(steps)))
		if err := step(ctx); err != nil {
			if failure, ok := errors.AsType[*lifecycle.BootFailure](err); ok {
				return gateway.Explain(failure)
			}
			return err
		}
	}
	gateway.EndProvisioning()
	for _, d := range b.recipe.Daemons {
		if err := b.startDaemon(ctx, d); err != nil {
			return fmt.Errorf("start %s: %w", d.Name, err)
		}
	}
	return b.m.Park(ctx)
}

// trust gives the guest the host's roots, as any machine behind a company's
// proxy needs, and opens the way out.
func (b builder) trust(ctx context.Context, authority *egress.Authority) error {
	roots, err := os.ReadFile(cmp.Or(os.Getenv("SSL_CERT_FILE"), environ.ProvisioningRoots))
	if err != nil {
		return fmt.Errorf("read the host's certificate authorities: %w", err)
	}
	roots = slices.Concat(roots, []byte("\n"), authority.Certificate())
	files, err := javaRoots(b.recipe.Env.Tests, b.imageEnv, roots)
	if err != nil {
		return fmt.Errorf("give Java the host's certificate authorities: %w", err)
	}
	files[environ.ProvisioningRoots], files[environ.FixtureRoot] = roots, authority.Certificate()
	return cmp.Or(
		b.m.Unpack(ctx, wire.Unpack{Dir: "/", User: wire.Root}, machine.Files(files)),
		b.m.Listen(ctx, b.provider.options.Egress.Ports()),
	)
}

func (b builder) system(user wire.User, script string) wire.Command {
	return wire.Command{Run: script, User: user, Env: environ.System(b.imageEnv).List()}
}

// ProvisioningVariables is the environment of setup, seed and build commands.
func (w *World) ProvisioningVariables() environ.Variables {
	return environ.App(w.imageEnv, environ.ProvisioningRoots).With(environ.Expand(environ.Literals(w.recipe.Env), w.datastores))
}

func (b builder) repository(script string) wire.Command {
	return wire.Command{Run: script, Dir: wire.Workspace, Env: b.ProvisioningVariables().List()}
}

// install adds packages to an OCI image, whose package manager may only run in a guest.
func (b builder) install(ctx context.Context) error {
	declared, packages := b.recipe.Env.Image, strings.Join(b.packages(), " ")
	if declared.OCI == "" {
		return nil
	}
	j := machine.Job{Name: "image", Shown: "sh", Command: b.system(wire.App, "true"), Line: declared.Line, Reason: lifecycle.ImageFailed}
	if packages != "" {
		const aptInstall = "\napt-get install -y -qq --no-install-recommends "
		j.Shown, j.Command.User = "install "+packages, wire.Root
		// Fetching apt's lists is slow, and a language's image often has all that is asked for.
		skip, extensions := `dpkg-query -W -f '${db:Status-Status}\n' `+packages+` 2>&1 | grep -qvx installed || exit 0`, ""
		for _, s := range b.datastores {
			if missing := s.MissingPackages(); missing != "" {
				skip, extensions = "", extensions+aptInstall+"$("+missing+")"
			}
		}
		j.Command.Run = `set -e
if command -v apk >/dev/null; then exec apk add --no-cache ` + packages + `; fi
` + skip + `
printf '#!/bin/sh\nexit 101\n' > /usr/sbin/policy-rc.d
chmod +x /usr/sbin/policy-rc.d
export DEBIAN_FRONTEND=noninteractive
apt-get update -qq` + aptInstall + packages + extensions
	}
	return b.m.Provision(ctx, j, b.emit)
}

func (b builder) setup(ctx context.Context) error {
	if err := b.m.Unpack(ctx, wire.Unpack{Dir: wire.Workspace}, b.recipe.Setup.Archive); err != nil {
		return err
	}
	for _, c := range b.recipe.Env.Setup.Run {
		if err := b.m.Provision(ctx, machine.Job{Name: "setup", Command: b.repository(c.Run), Line: c.Line, Reason: lifecycle.SetupFailed}, b.emit); err != nil {
			return err
		}
	}
	if len(b.recipe.Setup.Objects) == 0 {
		return nil
	}
	return b.m.Chore(ctx, wire.Request{Do: wire.NoteInstalled})
}

// UndoSetup readies a fork to set up again. It must not find the first setup's work, or a
// dependency that the change drops would still be there. Download caches and SQLite files stay.
func (w *World) UndoSetup(ctx context.Context, m *machine.Machine) error {
	var uninstall wire.Uninstall
	for _, s := range w.datastores {
		if s.Kind == config.SQLite {
			uninstall.Keep = append(uninstall.Keep, s.Address().Path, path.Dir(s.Address().Path))
		}
	}
	if err := m.Chore(ctx, wire.Request{Uninstall: &uninstall}); err != nil {
		return fmt.Errorf("remove what the world installed: %w", err)
	}
	return nil
}

func (b builder) warm(ctx context.Context) error {
	b.emit(lifecycle.Event{Process: &lifecycle.Process{Name: "warm", Health: lifecycle.Started, Detail: "read the interpreters"}})
	if err := b.m.Chore(ctx, wire.Request{Do: wire.FillPageCache}); err != nil {
		return err
	}
	b.emit(lifecycle.Event{Process: &lifecycle.Process{Name: "warm", Health: lifecycle.Exited}})
	for _, script := range b.recipe.Warm {
		err := b.m.Provision(ctx, machine.Job{Name: "warm", Shown: "warm the caches", Command: b.repository(script), Reason: lifecycle.SetupFailed}, b.emit)
		if failure, ok := errors.AsType[*lifecycle.BootFailure](err); ok && failure.Reason != lifecycle.SetupFailed {
			return err
		}
	}
	return ctx.Err()
}

// clear takes the repository's files back out.
func (b builder) clear(ctx context.Context) error {
	inputs := slices.Sorted(maps.Keys(b.recipe.Setup.Objects))
	for _, seed := range b.recipe.Seeds {
		inputs = append(inputs, slices.Sorted(maps.Keys(seed.Objects))...)
	}
	return b.m.Unpack(ctx, wire.Unpack{Dir: wire.Workspace, Remove: inputs}, nil)
}

func (b builder) startDaemon(ctx context.Context, d Daemon) error {
	b.emit(lifecycle.Event{Process: &lifecycle.Process{Name: d.Name, Health: lifecycle.Started}})
	ctx, cancel := context.WithTimeout(ctx, b.Patience(2*machine.DatastoreTimeout))
	defer cancel()
	c := b.system(wire.Daemon, d.Run)
	c.Log = wire.DataDir + "/" + d.Name + ".out"
	if _, err := b.m.Exec(ctx, c, io.Discard, io.Discard); err != nil {
		return err
	}
	return d.Await(ctx, b.m.Dial)
}
