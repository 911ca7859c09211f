package world

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"certus/config"
	"certus/sandbox/datastore"
	"certus/sandbox/egress"
	"certus/sandbox/environ"
	"certus/sandbox/libvirt"
	"certus/sandbox/lifecycle"
	"certus/sandbox/machine"
	"certus/sandbox/wire"
)

// spare waits for a fork that has begun to load.
type spare func() (*machine.Machine, error)

// Prepare starts loading forks for twins that are yet to be asked for, up to n at once.
func (w *World) Prepare(n int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for len(w.spares) < n {
		fork := sync.OnceValues(w.restore)
		w.spares = append(w.spares, fork)
		go func() { _, _ = fork() }() // Whoever takes the spare gets both.
	}
}

// Fork gives a paused copy of the world.
func (w *World) Fork() (*machine.Machine, error) {
	w.mu.Lock()
	fork := w.restore
	if len(w.spares) > 0 {
		fork, w.spares = w.spares[0], w.spares[1:]
	}
	w.mu.Unlock()
	return fork()
}

func (w *World) restore() (*machine.Machine, error) {
	spec := w.spec(w.tier.Dir)
	for i := range spec.Disks[1:] {
		spec.Disks[1+i].Overlay = filepath.Join(w.tier.Dir, overlayFile)
	}
	m, err := w.create(spec)
	if err != nil {
		return nil, err
	}
	ctx, cancel := machine.Within(context.Background(), w.Patience(machine.BootTimeout))
	defer cancel()
	err = m.Domain.Load(ctx, filepath.Join(w.tier.Dir, stateFile))
	if !w.tier.Intact() || !w.image.Intact() {
		// Another run found it damaged. What took its place is not this run's world.
		return nil, errors.Join(errors.New("the snapshot changed during the run"), m.Destroy())
	}
	if err != nil {
		w.tier.Discard()
		return nil, errors.Join(err, m.Destroy())
	}
	return m, nil
}

func (w *World) create(spec libvirt.Spec) (m *machine.Machine, err error) {
	m = &machine.Machine{Isolation: w.isolation, Console: &machine.Tail{}}
	m.Domain, err = w.host.Create(spec, m.Console)
	return m, err
}

// Discard has the snapshot rebuilt, because a fork of it did not wake.
func (w *World) Discard() { w.tier.Discard() }

// Env is the configuration that the world was made from.
func (w *World) Env() *config.Env { return w.recipe.Env }

// Datastores are those that run in every fork.
func (w *World) Datastores() []datastore.Instance { return w.datastores }

// EgressPorts are those on which a fork may reach out until provisioning ends.
func (w *World) EgressPorts() []int { return w.provider.options.Egress.Ports() }

// Gateway makes a fork's way out.
func (w *World) Gateway(emit func(lifecycle.Event)) *egress.Gateway {
	return w.gateway(w.authority, emit)
}

// Variables is the environment of a fork's services and plan, before any grant.
func (w *World) Variables() environ.Variables {
	return environ.App(w.imageEnv, environ.FixtureRoot).With(environ.Variables{"TMPDIR": wire.RunDisk}, environ.Expand(environ.Literals(w.recipe.Env), w.datastores))
}

// Provisioning describes what all forks have in common.
func (w *World) Provisioning() *lifecycle.Provisioning {
	env := w.recipe.Env
	return &lifecycle.Provisioning{
		Manifest: w.tier.Digest, TrustDomain: w.recipe.TrustDomain, Isolation: w.isolation, Tiers: w.tiers,
		CPUs: env.Resources.CPUs, Memory: int64(env.Resources.Memory), Disk: int64(env.Resources.Disk),
		Datastores: slices.Sorted(maps.Keys(env.Datastores)), Services: env.StartOrder(), EgressPhase: egress.Fixtures,
	}
}
