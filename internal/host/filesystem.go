package host

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"
)

// FileSystem is what a path is stored on.
type FileSystem struct {
	// Type is the kernel's name for it, such as ext4 or fuse.s3fs, and empty where that is not known.
	Type   string
	Device uint64
}

var served = []string{"nfs", "nfs4", "cifs", "smb3", "ceph", "lustre", "gpfs", "beegfs", "wekafs", "9p", "virtiofs", "afs", "panfs"}

// InMemory reports whether it has no storage behind it.
func (f FileSystem) InMemory() bool { return f.Type == "tmpfs" || f.Type == "ramfs" }

// Served reports whether a server or another process answers its reads, from a cache that cannot be seen.
func (f FileSystem) Served() bool {
	return slices.Contains(served, f.Type) || strings.HasPrefix(f.Type, "fuse")
}

// ActualPath is a path from the root, with its links followed if it is there.
func ActualPath(path string) string {
	path, _ = filepath.Abs(path)
	if actual, err := filepath.EvalSymlinks(path); err == nil {
		return actual
	}
	return path
}

// FileSystemOf follows links, since a data folder often holds links to another disk.
func FileSystemOf(path string) (f FileSystem) {
	path = ActualPath(path)
	if stat := (unix.Stat_t{}); unix.Stat(path, &stat) == nil {
		f.Device = uint64(stat.Dev) //nolint:unconvert // its type differs between systems
	}
	mounts, _ := mountinfo.GetMounts(mountinfo.ParentsFilter(path)) // without them the type is not known
	f.Type = innermostType(mounts)
	return f
}

// innermostType is the type of the deepest of a path's mounts. Of two at one place, the later hides the earlier.
func innermostType(mounts []*mountinfo.Info) string {
	var innermost mountinfo.Info
	for _, mount := range mounts {
		if len(mount.Mountpoint) >= len(innermost.Mountpoint) {
			innermost = *mount
		}
	}
	return innermost.FSType
}

// SharedMemoryBytes is the room in /dev/shm, through which a DataLoader's workers pass their batches.
func SharedMemoryBytes() (bytes int64, known bool) {
	var stat unix.Statfs_t
	if unix.Statfs("/dev/shm", &stat) != nil || stat.Blocks == 0 {
		return 0, false
	}
	return int64(stat.Bavail) * int64(stat.Bsize), true //nolint:unconvert // as above
}
