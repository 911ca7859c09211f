package guest

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"certus/sandbox/wire"
)

// The disks, in the order that the host attaches them.
const (
	imageDevice = "/dev/vda"
	worldDevice = "/dev/vdb"
	runDevice   = "/dev/vdc"
)

type mount struct {
	source, target, fstype string
	flags                  uintptr
	options                string
}

func (m mount) do() error {
	if err := os.MkdirAll(m.target, 0o755); err != nil {
		return err
	}
	if err := unix.Mount(m.source, m.target, m.fstype, m.flags, m.options); err != nil {
		return fmt.Errorf("mount %s on %s: %w", m.source, m.target, err)
	}
	return nil
}

func mountAll(mounts ...mount) error {
	for _, m := range mounts {
		if err := m.do(); err != nil {
			return err
		}
	}
	return nil
}

// boot takes the guest from its initramfs to the image's root filesystem.
func boot() error {
	for _, step := range []func() error{loadModules, mountRoot, addUsers, limitApplication, configureNetwork} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// loadModules loads the initramfs's modules, whose names sort in dependency order.
func loadModules() error {
	paths, _ := filepath.Glob("/modules/*.ko")
	for _, path := range paths {
		module, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		if err := unix.InitModule(module, ""); err != nil {
			return fmt.Errorf("load %s: %w", path, err)
		}
	}
	return nil
}

// mountRoot lays the world's disk over the read-only image. The workspace and
// the datastores sit on the disk directly, clear of the overlay's quirks.
func mountRoot() error {
	const noSUID = unix.MS_NOSUID | unix.MS_NOATIME
	err := mountAll(
		mount{"dev", "/dev", "devtmpfs", 0, ""},
		mount{imageDevice, "/image", "squashfs", unix.MS_RDONLY, ""},
		mount{worldDevice, "/disk", "ext4", noSUID | unix.MS_LAZYTIME, ""},
	)
	if err != nil {
		return err
	}
	for _, dir := range []string{"upper", "overlay", "work", "home", "data", "tmp"} {
		if err := os.Mkdir("/disk/"+dir, 0o755); err != nil {
			return err
		}
	}
	err = mountAll(
		mount{"root", "/new", "overlay", noSUID, "lowerdir=/image,upperdir=/disk/upper,workdir=/disk/overlay"},
		mount{"/disk/work", "/new" + wire.Workspace, "", unix.MS_BIND, ""},
		// Access times show which of the checkout's files are read.
		mount{"", "/new" + wire.Workspace, "", unix.MS_REMOUNT | unix.MS_BIND | unix.MS_NOSUID | unix.MS_RELATIME, ""},
		mount{"/disk/home", "/new" + wire.Home, "", unix.MS_BIND, ""},
		mount{"/disk/data", "/new" + wire.DataDir, "", unix.MS_BIND, ""},
		mount{"/disk/tmp", "/new/tmp", "", unix.MS_BIND, ""},
	)
	if err != nil {
		return err
	}
	// A moved root, unlike a bare chroot, still allows user namespaces.
	if err := cmp.Or(os.Chdir("/new"), unix.Mount(".", "/", "", unix.MS_MOVE, ""), unix.Chroot("."), os.Chdir("/")); err != nil {
		return fmt.Errorf("switch root: %w", err)
	}
	err = mountAll(
		mount{"dev", "/dev", "devtmpfs", unix.MS_NOSUID, ""},
		mount{"devpts", "/dev/pts", "devpts", 0, "ptmxmode=666"},
		mount{"shm", "/dev/shm", "tmpfs", unix.MS_NOSUID, "mode=1777"},
		mount{"proc", "/proc", "proc", 0, ""},
		mount{"sys", "/sys", "sysfs", 0, ""},
		mount{"cgroup", cgroupRoot, "cgroup2", 0, ""},
		mount{"run", "/run", "tmpfs", unix.MS_NOSUID, "mode=755"},
	)
	return cmp.Or(err,
		os.Chmod("/tmp", 0o777|os.ModeSticky),
		os.Symlink("/proc/self/fd", "/dev/fd"),
		os.Symlink("fd/0", "/dev/stdin"),
		os.Symlink("fd/1", "/dev/stdout"),
		os.Symlink("fd/2", "/dev/stderr"),
	)
}

func addUsers() error {
	app, daemon := uid(wire.App), uid(wire.Daemon)
	return cmp.Or(
		os.MkdirAll("/etc", 0o755),
		appendFile("/etc/passwd", fmt.Sprintf("certus:x:%d:%[1]d::%s:/bin/sh\ncertus-daemon:x:%[3]d:%[3]d::%s:/bin/sh\n", app, wire.Home, daemon, wire.DataDir)),
		appendFile("/etc/group", fmt.Sprintf("certus:x:%d:\ncertus-daemon:x:%d:\n", app, daemon)),
		ownDir(wire.Workspace, app),
		ownDir(wire.Home, app),
		ownDir(wire.Tools, app),
		ownDir(wire.DataDir, daemon),
	)
}

func ownDir(path string, id int) error {
	return cmp.Or(os.MkdirAll(path, 0o755), os.Chown(path, id, id))
}

func appendFile(path, text string) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	_, err = f.WriteString(text)
	return cmp.Or(err, f.Close())
}

func mountRunDisk() error {
	return cmp.Or(
		mount{runDevice, wire.RunDisk, "ext4", unix.MS_NOSUID | unix.MS_NOATIME, ""}.do(),
		os.Remove(wire.RunDisk+"/lost+found"),
		os.Chmod(wire.RunDisk, 0o777|os.ModeSticky),
	)
}

// mountImage gives a datastore's own image what a container would have.
func mountImage(m wire.Mount) error {
	root := m.Root()
	return cmp.Or(
		os.MkdirAll(m.Dir+"/upper", 0o755),
		os.MkdirAll(m.Dir+"/overlay", 0o755),
		mountAll(
			mount{m.Device, m.Dir + "/image", "squashfs", unix.MS_RDONLY, ""},
			mount{"root", root, "overlay", unix.MS_NOSUID | unix.MS_NOATIME, fmt.Sprintf("lowerdir=%s/image,upperdir=%[1]s/upper,workdir=%[1]s/overlay", m.Dir)},
			mount{"/dev", root + "/dev", "", unix.MS_BIND | unix.MS_REC, ""},
			mount{"/proc", root + "/proc", "", unix.MS_BIND, ""},
			mount{"/sys", root + "/sys", "", unix.MS_BIND, ""},
			mount{wire.DataDir, root + wire.DataDir, "", unix.MS_BIND, ""},
		),
		os.MkdirAll(root+"/etc", 0o755),
		os.WriteFile(root+"/etc/hosts", []byte(hosts), 0o644),
	)
}

// findPort waits for the channel's device, which the driver announces late.
func findPort() (string, error) {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		names, _ := filepath.Glob("/sys/class/virtio-ports/*/name")
		for _, path := range names {
			if name, _ := os.ReadFile(path); strings.TrimSpace(string(name)) == wire.PortName {
				return "/dev/" + filepath.Base(filepath.Dir(path)), nil
			}
		}
	}
	return "", fmt.Errorf("no virtio-serial port is named %s", wire.PortName)
}
