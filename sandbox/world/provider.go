// Package world turns a repository's recipe into a snapshot. A Provider builds a
// World once, and each twin is a fork of it.
package world

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"certus/config"
	"certus/sandbox/egress"
	"certus/sandbox/image"
	"certus/sandbox/libvirt"
	"certus/sandbox/lifecycle"
	"certus/sandbox/machine"
	"certus/sandbox/snapshot"
)

// Options is what the operator decides. A repository can change none of it.
type Options struct {
	// Agent is the certus-guest program. The default is the one beside this program.
	Agent string
	// AllowEmulation lets guests run under TCG where KVM cannot be used.
	AllowEmulation bool
	// Slowdown multiplies every timeout. Zero is what is usual for the isolation.
	Slowdown int
	Egress   egress.Policy
	// Registries holds credentials for image and package registries, by host.
	Registries map[string]egress.Credential
	Mirror     image.Mirror
}

// Provider makes worlds. It is safe for concurrent use.
type Provider struct {
	options Options
	cache   snapshot.Cache
}

// NewProvider returns a provider that keeps its tiers in the cache folder. It
// touches neither the folder nor libvirt until it is asked for a world.
func NewProvider(cache string, options Options) (*Provider, error) {
	cache, err := filepath.Abs(cache)
	return &Provider{options: options, cache: snapshot.Cache{Dir: cache}}, cmp.Or(err, options.Egress.Check(), options.Mirror.Check())
}

// Isolation says what guests would run under, or why there can be none.
func (p *Provider) Isolation() (lifecycle.Isolation, error) {
	switch err := libvirt.CheckKVM(); {
	case err == nil:
		return lifecycle.KVM, nil
	case p.options.AllowEmulation:
		return lifecycle.Emulated, nil
	default:
		return "", fmt.Errorf("KVM cannot be used here: %w", err)
	}
}

// Slowdown says by how much timeouts are stretched on this host.
func (p *Provider) Slowdown() machine.Slowdown {
	isolation, _ := p.Isolation()
	return cmp.Or(machine.Slowdown(p.options.Slowdown), machine.UsualSlowdown(isolation))
}

// Hypervisor starts libvirt, after destroying what killed processes left behind.
func (p *Provider) Hypervisor() (*libvirt.Host, error) {
	if err := libvirt.Reap(p.cache.Dir); err != nil {
		return nil, err
	}
	return libvirt.Connect(p.cache.Dir)
}

// Agent finds the program that guests run.
func (p *Provider) Agent() (string, error) {
	path := p.options.Agent
	if path == "" {
		self, err := os.Executable()
		if err != nil {
			return "", err
		}
		path = filepath.Join(filepath.Dir(self), "certus-guest")
	}
	if _, err := os.Stat(path); err != nil {
		return "", fmt.Errorf("the guest's agent is missing (make build puts it beside certus): %w", err)
	}
	return path, nil
}

// Collect destroys what killed processes left, and shrinks the cache to limit
// bytes, or further if its disk is full.
func (p *Provider) Collect(limit int64) (snapshot.Collection, error) {
	reapErr := libvirt.Reap(p.cache.Dir)
	collection, err := p.cache.Collect(limit)
	return collection, errors.Join(reapErr, err)
}

// MaxDisk bounds each of a twin's disks, which a repository could otherwise size
// to fill the host's.
const MaxDisk = 64 << 30

// checkResources refuses twins that this host could not hold if they used it all.
func checkResources(r config.Resources) error {
	var host unix.Sysinfo_t
	if err := unix.Sysinfo(&host); err != nil {
		return err
	}
	switch half := config.Size(host.Totalram) * config.Size(host.Unit) / 2; {
	case r.Memory > half:
		return lifecycle.Blocked(lifecycle.InvalidEnv, 0, "resources.memory is %d MiB, and this host has room for two twins of %d MiB", r.Memory>>20, half>>20)
	case r.Disk > MaxDisk:
		return lifecycle.Blocked(lifecycle.InvalidEnv, 0, "resources.disk is %d GiB, over the limit of %d GiB", r.Disk>>30, MaxDisk>>30)
	}
	return nil
}
