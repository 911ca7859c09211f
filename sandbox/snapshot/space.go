package snapshot

import (
	"math"
	"os"

	"golang.org/x/sys/unix"
)

const (
	// fullBelow allows for the few blocks that a write which failed leaves over.
	fullBelow = 8 << 20
	// roomWanted holds an image, a world and its twins.
	roomWanted = 10 << 30
)

// free is the space that this user may fill, and unbounded if the disk does not say.
func (c Cache) free() int64 {
	var disk unix.Statfs_t
	if unix.Statfs(c.Dir, &disk) != nil || disk.Blocks == 0 {
		return math.MaxInt64
	}
	if os.Geteuid() == 0 {
		disk.Bavail = disk.Bfree
	}
	return int64(disk.Bavail) * disk.Bsize
}

// Full reports whether the cache's disk has no room left.
func (c Cache) Full() bool { return c.free() < fullBelow }

// MakeRoom collects until the disk has room for a run, or nothing more can go.
func (c Cache) MakeRoom() (Collection, error) { return c.collect(math.MaxInt64, roomWanted-c.free()) }
