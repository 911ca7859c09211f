package image

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// KernelRelease is the Debian release whose cloud kernel every guest runs.
const KernelRelease = "bookworm"

// Kernel is a kernel tier's bootable image.
const Kernel = "vmlinuz"

// Modules are those that the agent loads, in dependency order.
var Modules = []string{
	"virtio_ring.ko", "virtio.ko", "virtio_pci_legacy_dev.ko", "virtio_pci_modern_dev.ko", "virtio_pci.ko",
	"virtio_blk.ko", "virtio_console.ko", "squashfs.ko", "overlay.ko",
}

// FetchKernel puts the kernel and its modules in dir.
func FetchKernel(ctx context.Context, dir string) error {
	return pipe(func(w io.Writer) error {
		return mmdebstrap(ctx, w, KernelRelease, "extract", []string{"linux-image-cloud-amd64"})
	}, func(r io.Reader) error {
		for archive := tar.NewReader(r); ; {
			header, err := archive.Next()
			if errors.Is(err, io.EOF) {
				return nil
			}
			if err != nil {
				return err
			}
			name := path.Base(header.Name)
			if strings.HasPrefix(name, Kernel+"-") {
				name = Kernel
			} else if !slices.Contains(Modules, name) {
				continue
			}
			data, err := io.ReadAll(archive)
			if err != nil {
				return err
			}
			if err := os.WriteFile(filepath.Join(dir, name), data, 0o600); err != nil {
				return err
			}
		}
	})
}

// Initramfs writes a cpio archive of the agent and a kernel tier's modules.
func Initramfs(file, kernelDir, agent string) error {
	var archive bytes.Buffer
	pad := func() { archive.Write(make([]byte, -archive.Len()&3)) }
	add := func(name string, mode int, data []byte) {
		fmt.Fprintf(&archive, "070701%08x%08x%016x%08x%08x%08x%032x%08x%08x%s\x00", archive.Len(), mode, 0, 1, 0, len(data), 0, len(name)+1, 0, name)
		pad()
		archive.Write(data)
		pad()
	}
	program, err := os.ReadFile(agent)
	if err != nil {
		return err
	}
	add("init", 0o100755, program)
	add("modules", 0o40755, nil)
	for i, name := range Modules {
		module, err := os.ReadFile(filepath.Join(kernelDir, name))
		if err != nil {
			return err
		}
		add(fmt.Sprintf("modules/%02d-%s", i, name), 0o100644, module)
	}
	add("TRAILER!!!", 0, nil)
	return os.WriteFile(file, archive.Bytes(), 0o600)
}
