package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"

	"certus/engine/ledger"
	"certus/engine/oracle/cage"
	"certus/sandbox/image"
	"certus/sandbox/libvirt"
	"certus/sandbox/scratch"
	"certus/sandbox/world"
)

type gcCommand struct {
	MaxSize string `default:"20GiB" placeholder:"SIZE" help:"Keep the cache under this size (${default})."`
	JSON    bool   `help:"Print the result as JSON."`
}

func openProvider(options world.Options) (*world.Provider, error) {
	cache, err := cacheDir()
	if err != nil {
		return nil, err
	}
	return world.NewProvider(cache, options)
}

func (c *gcCommand) Run(term terminal) error {
	limit, err := humanize.ParseBytes(c.MaxSize)
	if err != nil || int64(limit) < 0 {
		return fmt.Errorf("--max-size: %q is not a size such as 500MiB or 20GiB", c.MaxSize)
	}
	provider, err := openProvider(world.Options{})
	if err != nil {
		return err
	}
	scratch.Sweep()
	done, err := provider.Collect(int64(limit))
	if err != nil {
		return err
	}
	if c.JSON {
		return writeJSON(term.out, done)
	}
	fmt.Fprintf(term.out, "Removed %d from the cache, freeing %s. It now holds %s.\n",
		done.Removed, humanize.IBytes(uint64(done.Freed)), humanize.IBytes(uint64(done.Kept)))
	if done.Kept > int64(limit) {
		fmt.Fprintln(term.out, "That is over the limit, because runs are using it.")
	}
	return nil
}

type doctorCommand struct {
	JSON bool `help:"Print the checks as JSON."`
}

// diagnosis is one thing that doctor looked at.
type diagnosis struct {
	Name   string `json:"name"`
	Status string `json:"status"` // ok, limited or broken
	Detail string `json:"detail"`
	Remedy string `json:"remedy,omitempty"`
}

func diagnose(name, detail string, err error, remedy string) diagnosis {
	if err != nil {
		return diagnosis{name, "broken", err.Error(), remedy}
	}
	return diagnosis{Name: name, Status: "ok", Detail: detail}
}

func (c *doctorCommand) Run(ctx context.Context, term terminal) error {
	provider, err := openProvider(world.Options{})
	if err != nil {
		return err
	}
	checks := slices.Concat(diagnoseGuests(provider), diagnoseTools(),
		[]diagnosis{
			diagnose("cage", "oracles run confined", cage.Check(ctx), "apt-get install bubblewrap, and mend namespaces if that is broken"),
			diagnoseFolder("data", dataDir, "CERTUS_DATA"), diagnoseFolder("cache", cacheDir, "CERTUS_CACHE"), diagnoseKeys(),
		})
	if c.JSON {
		err = writeJSON(term.out, checks)
	} else {
		table := newTable(term.out)
		for _, d := range checks {
			if row(table, d.Status, d.Name, d.Detail); d.Remedy != "" {
				row(table, "", "", "To mend: "+d.Remedy)
			}
		}
		err = table.Flush()
	}
	if err == nil && slices.ContainsFunc(checks, func(d diagnosis) bool { return d.Status == "broken" }) {
		return errors.New("this machine cannot prove changes yet")
	}
	return err
}

func diagnoseGuests(provider *world.Provider) []diagnosis {
	kvm := diagnose("kvm", "guests are hardware-virtualized", libvirt.CheckKVM(),
		"turn on (nested) virtualization and join the kvm group. Until then runs are BLOCKED, unless you pass --allow-emulation")
	if kvm.Status != "ok" {
		kvm.Status = "limited"
	}
	version := ""
	host, err := provider.Hypervisor()
	if err == nil {
		version = "QEMU " + host.Version
	}
	agent, agentErr := provider.Agent()
	return []diagnosis{
		kvm,
		diagnose("libvirt", version, err, "apt-get install qemu-system-x86 libvirt-daemon libvirt-daemon-driver-qemu"),
		diagnose("agent", agent, agentErr, "install certus-guest in the same folder as certus"),
	}
}

func diagnoseTools() (checks []diagnosis) {
	tools := map[string]string{"git": "git", "bwrap": "bubblewrap"}
	maps.Copy(tools, image.Tools)
	if os.Geteuid() != 0 {
		tools["newuidmap"] = "uidmap"
	}
	for _, tool := range slices.Sorted(maps.Keys(tools)) {
		path, err := image.Find(tool)
		if err != nil {
			err = errors.New("not installed")
		}
		checks = append(checks, diagnose(tool, path, err, "apt-get install "+tools[tool]))
	}
	return append(checks, diagnoseKeyring(os.DirFS("/")), diagnoseNamespaces(os.Geteuid() == 0))
}

// diagnoseKeyring looks for what Debian always has, and Ubuntu may lack.
func diagnoseKeyring(root fs.FS) diagnosis {
	const name = "keyring"
	keys, err := fs.ReadFile(root, "usr/share/keyrings/debian-archive-keyring.gpg")
	if err != nil {
		return diagnosis{name, "broken", "Debian's keys are not installed", "apt-get install debian-archive-keyring"}
	}
	trusted, _ := fs.Glob(root, "etc/apt/trusted.gpg.d/debian-archive-*")
	if _, err := fs.Stat(root, "usr/bin/gpg"); err != nil && len(trusted) == 0 {
		return diagnosis{name, "broken", "apt does not trust Debian's keys, and mmdebstrap finds them only with gpg", "apt-get install gpg"}
	}
	// A release is also signed with the key of the one before it.
	if !bytes.Contains(keys, []byte("(12/bookworm)")) && !bytes.Contains(keys, []byte("(13/trixie)")) {
		return diagnosis{name, "limited", "Debian's keys are too old for images of trixie and later", "install the debian-archive-keyring of Debian's current release"}
	}
	return diagnosis{Name: name, Status: "ok", Detail: "Debian's packages can be checked"}
}

func diagnoseNamespaces(root bool) diagnosis {
	namespaces := []string{"--user", "--map-root-user", "--net", "true"}
	// The option tries the user's range of IDs too. Ubuntu 22.04's unshare does not have it.
	if help, _ := exec.Command("unshare", "--help").Output(); !root && bytes.Contains(help, []byte("--map-auto")) {
		namespaces = append([]string{"--map-auto"}, namespaces...)
	}
	said, err := exec.Command("unshare", namespaces...).CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%w: %s", err, bytes.TrimSpace(said))
	}
	return diagnose("namespaces", "images can be built and oracles caged", err, namespaceRemedy(os.DirFS("/proc/sys")))
}

// namespaceRemedy names the kernel's setting that withholds user namespaces, if one does.
func namespaceRemedy(sysctl fs.FS) string {
	for _, limit := range []struct{ name, withholds, allows string }{
		{"user.max_user_namespaces", "0", "15000"},
		{"kernel.unprivileged_userns_clone", "0", "1"},
		{"kernel.apparmor_restrict_unprivileged_userns", "1", "0"}, // Ubuntu, from 24.04
	} {
		if value, _ := fs.ReadFile(sysctl, strings.ReplaceAll(limit.name, ".", "/")); string(bytes.TrimSpace(value)) == limit.withholds {
			return fmt.Sprintf("allow user namespaces with sysctl -w %s=%s, and keep that in /etc/sysctl.d", limit.name, limit.allows)
		}
	}
	return "give this user a range in /etc/subuid and /etc/subgid. In a container, allow user namespaces in its seccomp and AppArmor profiles"
}

func diagnoseKeys() diagnosis {
	var folder *ledger.Folder
	dir, err := dataDir()
	if err == nil {
		folder, err = ledger.Open(dir)
	}
	if err == nil {
		err = folder.Keys.Check()
	}
	return diagnose("keys", "verdicts can be signed", err, "take the file from a backup's keys folder. Failing that, remove it: a signing key is made anew")
}

// enoughDisk holds an image and a world or two.
const enoughDisk = 5 << 30

func diagnoseFolder(name string, find func() (string, error), variable string) diagnosis {
	var disk unix.Statfs_t
	dir, err := find()
	if err == nil {
		err = cmp.Or(os.MkdirAll(dir, 0o700), unix.Access(dir, unix.W_OK), unix.Statfs(dir, &disk))
	}
	free := disk.Bavail * uint64(disk.Bsize)
	d := diagnose(name, fmt.Sprintf("%s, %s free", dir, humanize.IBytes(free)), err, "set "+variable+" to a folder that you can write to")
	if err == nil && free < enoughDisk {
		d.Status, d.Remedy = "limited", "free some space, or run certus gc"
	}
	return d
}
