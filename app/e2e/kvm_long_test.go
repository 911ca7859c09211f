//go:build long

package e2e_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"certus/app/store/storetest"
	"certus/engine/change/changetest"
	"certus/engine/enginetest"
	"certus/engine/ledger"
	"certus/engine/record"
	"certus/sandbox/image"
	"certus/sandbox/lifecycle"
	"certus/sandbox/sandboxtest"
	"certus/sandbox/snapshot"
)

// kvmModules are what the emulated machine loads, in dependency order.
const kvmModules = "irqbypass kvm ccp kvm-amd virtio_ring virtio virtio_pci_legacy_dev virtio_pci_modern_dev virtio_pci netfs fscache 9pnet 9pnet_virtio 9p"

// QEMU can emulate a processor with AMD's virtualization. The kernel's own KVM
// driver runs on it, so this needs no KVM here. It says nothing of speed.
func TestAProofUnderKVM(t *testing.T) {
	sandboxtest.Options(t)
	parts := kvmHostParts(t)
	job, data, repo := t.TempDir(), t.TempDir(), changetest.New(t)
	repo.Commit(changetest.Files{
		".certus/env.yaml":    "image: {debian: bookworm}\nresources: {memory: 256MiB}\n",
		".certus/policy.yaml": "repeats: 1\n" + enginetest.NoMutants + enginetest.NoSearch, "greeting.txt": "old",
	})
	repo.Git("checkout", "-q", "-b", "topic")
	repo.Commit(changetest.Files{"greeting.txt": "new", ".certus/claims/greeting.yaml": `claim: The greeting is new
plan: [{id: read, exec: {run: cat greeting.txt}}]
obligations: [{id: new, expect: [{observe: read.stdout, equals: new}]}]
`})

	// That machine has no network, so a proof here fetches its guests' kernel and image.
	here := invoke(t, data, "run", "--repo", repo.Dir, "--base", "main", "--allow-emulation", "--json")
	here.wantExit(t, 0)
	runs, err := ledger.Open(data)
	storetest.Must(t, err)
	stored, err := runs.Load(here.verdict(t).Run)
	storetest.Must(t, err)
	program := enginetest.Program(t)
	shell(t, job, `mkdir -p bin cache/tiers && cp "$1" "$1-guest" bin && cp -a "$2" repo && echo 'isolation: kvm' >policy.yaml`, program, repo.Dir)
	for _, tier := range stored.Run.Tiers {
		if tier.Name != "world" {
			shell(t, job, `cp -a "$1" cache/tiers`, fmt.Sprintf("%s/tiers/%s-%.32s", sandboxtest.Cache(t), tier.Name, strings.TrimPrefix(tier.Digest, "sha256:")))
		}
	}

	bootKVMHost(t, parts, job)
	var v record.Verdict
	text, _ := os.ReadFile(filepath.Join(job, "verdict.json"))
	if err := json.Unmarshal(text, &v); err != nil || v.Status != record.Verified || *v.Isolation != lifecycle.KVM {
		t.Fatalf("the verdict there was %q", text)
	}
}

// kvmHostParts returns a folder that holds the machine's kernel, its modules and busybox.
func kvmHostParts(t *testing.T) string {
	parts, err := snapshot.Cache{Dir: sandboxtest.Cache(t)}.Get(t.Context(), "kvm-host", snapshot.Digest(kvmModules), func(dir string) error {
		shell(t, dir, `mmdebstrap --quiet --variant=extract --include=linux-image-amd64,busybox-static --architectures=amd64 --format=tar "$1" - |
			tar -x --transform 's|.*/||;s|^vmlinuz-.*|vmlinuz|' --wildcards './boot/vmlinuz-*' '*bin/busybox' $(printf './lib/modules/*/%s.ko ' $2)`,
			image.KernelRelease, kvmModules)
		return nil
	})
	storetest.Must(t, err)
	t.Cleanup(parts.Release)
	return parts.Dir
}

// bootKVMHost logs the machine's console until it turns itself off, as it does at any failure.
func bootKVMHost(t *testing.T, parts, job string) {
	script, err := filepath.Abs("testdata/kvm-init.sh")
	storetest.Must(t, err)
	boot := t.TempDir()
	shell(t, boot, `mkdir -p root/modules root/dev && cd root && cp "$1/busybox" . && install "$2" init && n=10 &&
		for module in $3; do cp "$1/$module.ko" "modules/$n-$module.ko"; n=$((n + 1)); done &&
		find . | ./busybox cpio -o -H newc >../initramfs`, parts, script, kvmModules)

	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Minute)
	defer cancel()
	qemu := exec.CommandContext(ctx, "qemu-system-x86_64", "-nodefaults", "-display", "none", "-serial", "stdio", "-no-reboot", "-m", "3G",
		"-accel", "tcg", "-cpu", "qemu64,svm=on,npt=on,popcnt=on,ssse3=on,sse4.1=on,sse4.2=on",
		"-kernel", filepath.Join(parts, "vmlinuz"), "-initrd", filepath.Join(boot, "initramfs"), "-append", "console=ttyS0 loglevel=3 panic=-1 mitigations=off")
	for tag, source := range map[string]string{"usr": "/usr,readonly=on", "etc": "/etc,readonly=on", "job": job} {
		qemu.Args = append(qemu.Args, "-virtfs", "local,security_model=none,mount_tag="+tag+",path="+source)
	}
	qemu.Stdout, qemu.Stderr = t.Output(), t.Output()
	storetest.Must(t, qemu.Run())
}

func shell(t *testing.T, dir, script string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", append([]string{"-euc", script, "sh"}, args...)...)
	// When mmdebstrap fails it signals its whole process group.
	cmd.Dir, cmd.SysProcAttr = dir, &syscall.SysProcAttr{Setpgid: true}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
}
