//go:build long

package e2e_test

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"certus/app/store/storetest"
	"certus/engine/enginetest"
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
	job, repo := t.TempDir(), greetingRepo(t, "exec: {run: cat greeting.txt}")
	// That machine has no network, so a proof here fetches its guests' kernel and image.
	shell(t, job, `mkdir -p bin cache/tiers && cp "$1" "$1-guest" bin && cp -a "$2" repo && echo 'isolation: kvm' >policy.yaml && shift 2 && cp -a "$@" cache/tiers`,
		append([]string{enginetest.Program(t), repo}, fetchedTiers(t, repo, 0)...)...)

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
