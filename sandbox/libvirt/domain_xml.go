package libvirt

import (
	"fmt"
	"strings"

	"libvirt.org/go/libvirtxml"

	"certus/sandbox/lifecycle"
	"certus/sandbox/wire"
)

// Spec describes a guest.
type Spec struct {
	Isolation lifecycle.Isolation
	CPUs      int
	Memory    int64
	// AVX adds those instructions to an emulated processor.
	AVX bool
	// MemoryFile backs the guest's memory. A world writes to it, and a fork maps
	// it copy-on-write, so forking costs the same whatever its size.
	MemoryFile string
	// WritesMemory has a fork write to the file as a world does.
	WritesMemory bool
	// Kernel and Initramfs boot a world. A fork has neither.
	Kernel, Initramfs string
	Disks             []Disk
}

// Disk is a raw file, written to directly unless it is read-only or overlaid.
type Disk struct {
	Path     string
	ReadOnly bool
	// Overlay is an empty qcow2 file. A private copy of it takes the guest's writes.
	Overlay string
	// Layer is a qcow2 file that lies between the two, and is only read.
	Layer string
}

func (s Spec) isFork() bool { return s.Kernel == "" }

// The hypervisor is the security boundary, not the guest's kernel, so its
// mitigations are off. A panic reboots, and a reboot ends the domain.
const kernelArgs = "console=ttyS0 quiet panic=-1 reboot=t mitigations=off init_on_alloc=0 nowatchdog no_timer_check " +
	"tsc=reliable cgroup_disable=memory audit=0 lsm=capability transparent_hugepage=never cryptomgr.notests"

// domainXML defines a guest that has no network device. Files that belong to
// the domain alone are in dir, and socket is its channel.
func domainXML(name, dir, socket string, s Spec) (string, error) {
	share := "on"
	if s.isFork() && !s.WritesMemory {
		share = "off"
	}
	args := []string{
		"-object", fmt.Sprintf("memory-backend-file,id=world,size=%d,share=%s,mem-path=%s", s.Memory, share, strings.ReplaceAll(s.MemoryFile, ",", ",,")),
		"-machine", "memory-backend=world",
	}
	d := libvirtxml.Domain{
		Name:     name,
		Memory:   &libvirtxml.DomainMemory{Value: uint(s.Memory), Unit: "b"},
		VCPU:     &libvirtxml.DomainVCPU{Value: uint(s.CPUs)},
		OS:       &libvirtxml.DomainOS{Type: &libvirtxml.DomainOSType{Arch: "x86_64", Machine: "pc", Type: "hvm"}},
		Features: &libvirtxml.DomainFeatureList{ACPI: &libvirtxml.DomainFeature{}},
		OnReboot: "destroy",
		// With this capability libvirt asks QEMU about each of 300 CPU features in
		// turn, which takes longer than the fork itself.
		QEMUCapabilities: &libvirtxml.DomainQEMUCapabilities{Del: []libvirtxml.DomainQEMUCapabilitiesEntry{{Name: "cpu-unavailable-features"}}},
		Devices: &libvirtxml.DomainDeviceList{
			Controllers: []libvirtxml.DomainController{{Type: "usb", Model: "none"}},
			MemBalloon:  &libvirtxml.DomainMemBalloon{Model: "none"},
			Serials:     []libvirtxml.DomainSerial{{Source: listenOn(socket + consoleSuffix)}},
			Channels: []libvirtxml.DomainChannel{{
				Source: listenOn(socket),
				Target: &libvirtxml.DomainChannelTarget{VirtIO: &libvirtxml.DomainChannelTargetVirtIO{Name: wire.PortName}},
			}},
		},
	}
	d.Type, d.CPU = processor(s.Isolation, s.AVX)
	if s.isFork() {
		args = append(args, "-incoming", "defer")
	} else {
		d.OS.Kernel, d.OS.Initrd, d.OS.Cmdline = s.Kernel, s.Initramfs, kernelArgs
	}
	d.QEMUCommandline = &libvirtxml.DomainQEMUCommandline{}
	for _, arg := range args {
		d.QEMUCommandline.Args = append(d.QEMUCommandline.Args, libvirtxml.DomainQEMUCommandlineArg{Value: arg})
	}
	for i, disk := range s.Disks {
		d.Devices.Disks = append(d.Devices.Disks, diskXML(i, dir, disk))
	}
	return d.Marshal()
}

// processor is all that differs between KVM and emulation.
func processor(isolation lifecycle.Isolation, avx bool) (domainType string, cpu *libvirtxml.DomainCPU) {
	if isolation == lifecycle.KVM {
		return "kvm", &libvirtxml.DomainCPU{Mode: "host-passthrough"}
	}
	// This is x86-64-v2, which common binaries need; wider vectors emulate slowly.
	cpu = &libvirtxml.DomainCPU{Mode: "custom", Check: "none", Model: &libvirtxml.DomainCPUModel{Value: "qemu64"}}
	features := []string{"ssse3", "sse4.1", "sse4.2", "popcnt"}
	if avx {
		// With the rest of Sandy Bridge, for which MongoDB is built. With xsave and no xsaveopt, the kernel hangs as it boots.
		features = append(features, "xsave", "xsaveopt", "avx", "pclmuldq")
	}
	for _, feature := range features {
		cpu.Features = append(cpu.Features, libvirtxml.DomainCPUFeature{Policy: "require", Name: feature})
	}
	return "qemu", cpu
}

func listenOn(socket string) *libvirtxml.DomainChardevSource {
	return &libvirtxml.DomainChardevSource{UNIX: &libvirtxml.DomainChardevSourceUNIX{Mode: "bind", Path: socket}}
}

func overlayPath(dir string, disk int) string { return fmt.Sprintf("%s/disk%d.qcow2", dir, disk) }

func diskXML(i int, dir string, disk Disk) libvirtxml.DomainDisk {
	file := func(path string) *libvirtxml.DomainDiskSource {
		return &libvirtxml.DomainDiskSource{File: &libvirtxml.DomainDiskSourceFile{File: path}}
	}
	x := libvirtxml.DomainDisk{
		Device: "disk",
		Driver: &libvirtxml.DomainDiskDriver{Name: "qemu", Type: "raw", Cache: "unsafe", ErrorPolicy: "report"},
		Source: file(disk.Path),
		Target: &libvirtxml.DomainDiskTarget{Dev: "vd" + string(rune('a'+i)), Bus: "virtio"},
	}
	if disk.ReadOnly {
		x.ReadOnly = &libvirtxml.DomainDiskReadOnly{}
	}
	if disk.Overlay != "" {
		x.Driver.Type, x.Source = "qcow2", file(overlayPath(dir, i))
		x.BackingStore = &libvirtxml.DomainDiskBackingStore{
			Format: &libvirtxml.DomainDiskFormat{Type: "raw"}, Source: file(disk.Path), BackingStore: &libvirtxml.DomainDiskBackingStore{},
		}
	}
	if disk.Layer != "" {
		x.BackingStore = &libvirtxml.DomainDiskBackingStore{Format: &libvirtxml.DomainDiskFormat{Type: "qcow2"}, Source: file(disk.Layer), BackingStore: x.BackingStore}
	}
	return x
}
