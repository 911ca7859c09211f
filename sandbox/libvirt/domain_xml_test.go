package libvirt

import (
	"reflect"
	"testing"

	"libvirt.org/go/libvirtxml"

	"certus/sandbox/lifecycle"
)

func TestKVMDiffersOnlyInItsProcessor(t *testing.T) {
	define := func(isolation lifecycle.Isolation) (d libvirtxml.Domain) {
		text, err := domainXML("twin", "/live", "/live/channel", Spec{
			Isolation: isolation, CPUs: 1, Memory: 1 << 30, MemoryFile: "/world/memory",
			Disks: []Disk{{Path: "/image", ReadOnly: true}, {Path: "/world/disk", Overlay: "/world/empty"}},
		})
		if err == nil {
			err = d.Unmarshal(text)
		}
		if err != nil {
			t.Fatal(err)
		}
		return d
	}
	kvm, emulated := define(lifecycle.KVM), define(lifecycle.Emulated)
	if kvm.Type != "kvm" || emulated.Type != "qemu" || len(kvm.Devices.Interfaces) > 0 {
		t.Errorf("types %s and %s, %d network devices", kvm.Type, emulated.Type, len(kvm.Devices.Interfaces))
	}
	if kvm.Type, kvm.CPU = emulated.Type, emulated.CPU; !reflect.DeepEqual(kvm, emulated) {
		t.Error("something else differs")
	}
}
