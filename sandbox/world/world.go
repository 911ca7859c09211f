package world

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"certus/config"
	"certus/sandbox/datastore"
	"certus/sandbox/egress"
	"certus/sandbox/environ"
	"certus/sandbox/image"
	"certus/sandbox/libvirt"
	"certus/sandbox/lifecycle"
	"certus/sandbox/machine"
	"certus/sandbox/snapshot"
)

// Recipe is everything that a world is made from. It holds no checkout.
type Recipe struct {
	Env *config.Env
	// TrustDomain names whose code the world may run.
	TrustDomain string
	// Fork withholds the operator's registry credentials.
	Fork bool
	// Setup holds the setup commands' inputs, and Seeds each datastore's.
	Setup Inputs
	Seeds []Inputs
	// Packages, Warm and Daemons are what Certus's own tools need. Warm commands
	// take work off each twin, and may fail.
	Packages []string
	Warm     []string
	Daemons  []Daemon
}

// Inputs are files of the repository.
type Inputs struct {
	// Objects identifies each file's content, by path.
	Objects map[string]string
	Archive machine.Archive `json:"-"`
}

// Daemon is a program that is already running in every twin.
type Daemon struct {
	Name, Run string
	// Await returns once the program is fit to be snapshotted.
	Await func(ctx context.Context, dial func(ctx context.Context, port int) (net.Conn, error)) error `json:"-"`
}

// worldFormat changes whenever the same manifest would give a different world.
const worldFormat = 1

// manifest is what a world's digest covers. A snapshot is only good for the
// QEMU, processor and agent that made it.
type manifest struct {
	Format               int
	TrustDomain          string
	Kernel, Image, Agent string
	QEMU                 string
	Ports                []int
	Isolation            lifecycle.Isolation
	Processor            string
	Packages             []string
	Resources            config.Resources
	Setup                []config.Command
	Datastores           map[string]config.Datastore
	Variables            map[string]string
	Inputs               Inputs
	Seeds                []Inputs
	Warm                 []string
	Daemons              []Daemon
	Servers              []string `json:",omitempty"`
}

// A world tier's files.
const (
	memoryFile    = "memory"
	stateFile     = "state"
	diskFile      = "disk"
	runDiskFile   = "run-disk"
	overlayFile   = "empty.qcow2"
	authorityFile = "authority.pem"
)

// World is a snapshot of a guest that is booted, set up and seeded.
type World struct {
	*Snapshot
	// StaleImages are cached images that may no longer be the ones that are named.
	StaleImages []StaleImage

	provider   *Provider
	host       *libvirt.Host
	recipe     Recipe
	isolation  lifecycle.Isolation
	slowdown   machine.Slowdown
	datastores []datastore.Instance
	imageEnv   []string
	authority  *egress.Authority

	kernel, image, tier *snapshot.Tier
	// servers are the datastores' own images, in the order of their disks.
	servers []serverImage
	tiers   []lifecycle.Tier
	// audit reads the tiers for damage, once.
	audit func() error

	// drafted holds the snapshots that this run has begun.
	mu      sync.Mutex
	drafted []*Snapshot
}

// World builds or reuses a recipe's world, which the caller must Close. Its
// error is a *lifecycle.BootFailure or a *HostError, unless ctx was cancelled.
func (p *Provider) World(ctx context.Context, recipe Recipe, emit func(lifecycle.Event)) (*World, error) {
	w := &World{provider: p, recipe: recipe, slowdown: p.Slowdown(), datastores: datastore.Place(recipe.Env.Datastores)}
	w.Snapshot, w.audit = &Snapshot{world: w}, sync.OnceValue(w.auditTiers)
	if err := w.open(ctx, emit); err != nil {
		defer w.Close()
		if errors.Is(context.Cause(ctx), context.Canceled) {
			return nil, ctx.Err()
		}
		if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
			return nil, w.makeRoom(err)
		}
		if err := w.Examine(); err != nil {
			return nil, err
		}
		return nil, w.classify(ctx, err)
	}
	return w, nil
}

func (w *World) open(ctx context.Context, emit func(lifecycle.Event)) (err error) {
	p, env := w.provider, w.recipe.Env
	var agent string
	if w.isolation, err = p.Isolation(); err == nil {
		if agent, err = p.Agent(); err == nil {
			w.host, err = p.Hypervisor()
		}
	}
	if err != nil {
		return lifecycle.Blocked(lifecycle.IsolationUnavailable, 0, "%s", err)
	}
	if err := checkResources(env.Resources); err != nil {
		return err
	}
	w.kernel, err = w.get(ctx, "kernel", []any{image.KernelRelease, slices.Sorted(slices.Values(image.Modules))}, emit, func(dir string) error {
		return image.FetchKernel(ctx, dir)
	})
	if err != nil {
		return err
	}
	if err := w.openImage(ctx, emit); err != nil {
		return err
	}
	if err := w.openServers(ctx, emit); err != nil {
		return err
	}
	program, err := os.ReadFile(agent)
	if err != nil {
		return err
	}
	m := manifest{
		Format: worldFormat, TrustDomain: w.recipe.TrustDomain, QEMU: w.host.Version, Isolation: w.isolation,
		Kernel: w.kernel.Digest, Image: w.image.Build, Agent: fmt.Sprintf("%x", sha256.Sum256(program)),
		Ports: p.options.Egress.Ports(), Processor: libvirt.Processor(w.isolation), Packages: w.packages(), Resources: env.Resources, Setup: env.Setup.Run,
		Datastores: env.Datastores, Inputs: w.recipe.Setup, Seeds: w.recipe.Seeds, Warm: w.recipe.Warm, Daemons: w.recipe.Daemons,
	}
	for _, server := range w.servers {
		m.Servers = append(m.Servers, server.tier.Build)
	}
	if len(env.Setup.Run) > 0 || len(w.recipe.Warm) > 0 || slices.ContainsFunc(w.datastores, func(s datastore.Instance) bool { return s.Seed.Run != "" }) {
		m.Variables = environ.Literals(env)
	}
	if w.tier, err = w.get(ctx, "world", m, emit, func(dir string) error { return w.build(ctx, dir, agent, emit) }); err != nil {
		return err
	}
	w.dir = w.tier.Dir
	stored, err := os.ReadFile(filepath.Join(w.tier.Dir, authorityFile))
	if err == nil {
		w.authority, err = egress.LoadAuthority(stored)
	}
	return err
}

func (w *World) get(ctx context.Context, name string, key any, emit func(lifecycle.Event), build func(string) error) (*snapshot.Tier, error) {
	start, digest := time.Now(), snapshot.Digest(key)
	tier, err := w.provider.cache.Get(ctx, name, digest, func(dir string) error {
		emit(lifecycle.Event{Tier: &lifecycle.Tier{Name: name, Digest: digest, Building: true}})
		return build(dir)
	})
	if err != nil {
		return nil, err
	}
	used := lifecycle.Tier{Name: name, Digest: digest, Hit: tier.Hit, TookMS: time.Since(start).Milliseconds()}
	w.tiers = append(w.tiers, used)
	emit(lifecycle.Event{Tier: &used})
	return tier, nil
}

func (w *World) packages() []string {
	packages := slices.Concat(w.recipe.Env.Image.Packages, w.recipe.Packages)
	for _, s := range w.datastores {
		packages = append(packages, s.Packages(w.recipe.Env.Image.Debian)...)
	}
	slices.Sort(packages)
	return slices.Compact(packages)
}

func (w *World) credentials() map[string]egress.Credential {
	if w.recipe.Fork {
		return nil
	}
	return w.provider.options.Registries
}

func (w *World) gateway(authority *egress.Authority, emit func(lifecycle.Event)) *egress.Gateway {
	return &egress.Gateway{
		Policy: w.provider.options.Egress, Credentials: w.credentials(), Fixtures: w.recipe.Env.Fixtures, Authority: authority,
		OnEgress: func(e lifecycle.Egress) { emit(lifecycle.Event{Egress: &e}) },
	}
}

// spec describes the guest of the world in dir, writing to its disks directly.
func (w *World) spec(dir string) libvirt.Spec {
	resources := w.recipe.Env.Resources
	spec := libvirt.Spec{
		Isolation: w.isolation, CPUs: resources.CPUs, Memory: int64(resources.Memory) &^ (1<<20 - 1),
		AVX:        slices.ContainsFunc(w.datastores, func(s datastore.Instance) bool { return s.Kind == config.MongoDB }),
		MemoryFile: filepath.Join(dir, memoryFile),
		Disks: []libvirt.Disk{
			{Path: filepath.Join(w.image.Dir, image.RootFS), ReadOnly: true},
			{Path: filepath.Join(dir, diskFile)},
			{Path: filepath.Join(dir, runDiskFile)},
		},
	}
	for _, server := range w.servers {
		spec.Disks = append(spec.Disks, libvirt.Disk{Path: filepath.Join(server.tier.Dir, image.RootFS), ReadOnly: true})
	}
	return spec
}

// Patience scales a timeout to this host.
func (w *World) Patience(d time.Duration) time.Duration { return w.slowdown.Patience(d) }

// Close destroys the spare forks and the run's snapshots, and releases the tiers. Twins must be destroyed first.
func (w *World) Close() {
	for _, s := range append(w.drafted, w.Snapshot) {
		s.close()
	}
	for _, tier := range w.held() {
		tier.Release()
	}
}

func (w *World) held() []*snapshot.Tier {
	tiers := []*snapshot.Tier{w.kernel, w.image, w.tier}
	for _, server := range w.servers {
		tiers = append(tiers, server.tier)
	}
	return slices.DeleteFunc(tiers, func(t *snapshot.Tier) bool { return t == nil })
}
