package host

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"
)

// FileSystem is what a path is stored on.
type FileSystem struct {
	// Type is the kernel's name for it, such as ext4 or fuse.s3fs, and empty where that is not known.
	// In an overlay it is that of the layer that holds the path, if that can be seen.
	Type   string
	Device uint64
	// Cache is nil if only the page cache's memory limits what stays cached.
	Cache *Cache
	// HiddenCache says in words how a cache may answer direct reads that still count as a device's, or is empty.
	HiddenCache string
}

// system is what the kernel and the file systems' clients tell of themselves. Tests give it another root.
type system struct {
	root, hostname string
	mounts         []*mountinfo.Info
	memory         machineMemory
}

// maxNesting bounds the layers of overlays, and of devices, that are followed.
const maxNesting = 8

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
func FileSystemOf(path string) FileSystem {
	s := system{root: "/", memory: readMachineMemory()}
	s.hostname, _ = os.Hostname()
	s.mounts, _ = mountinfo.GetMounts(nil) // without them the type is not known
	path = ActualPath(path)
	f := s.fileSystemOf(path)
	if stat := (unix.Stat_t{}); unix.Stat(path, &stat) == nil {
		f.Device = uint64(stat.Dev) //nolint:unconvert // its type differs between systems
	}
	return f
}

func (s system) fileSystemOf(path string) FileSystem {
	mount := s.mountOf(path)
	for depth := 0; mount.FSType == "overlay" && depth < maxNesting; depth++ {
		if path = s.inLayer(mount, path); path == "" {
			break
		}
		mount = s.mountOf(path)
	}
	return FileSystem{Type: mount.FSType, Cache: s.cacheOf(mount), HiddenCache: s.hiddenCache(mount)}
}

// mountOf gives the deepest of a path's mounts. Of two at one place, the later hides the earlier.
func (s system) mountOf(path string) (innermost mountinfo.Info) {
	for _, mount := range s.mounts {
		holds := strings.HasPrefix(path+"/", strings.TrimSuffix(mount.Mountpoint, "/")+"/")
		if holds && len(mount.Mountpoint) >= len(innermost.Mountpoint) {
			innermost = *mount
		}
	}
	return innermost
}

// inLayer gives a path's place in the topmost layer of an overlay that has it. It is empty in
// most containers, whose layers are named by the host's paths.
func (s system) inLayer(overlay mountinfo.Info, path string) string {
	within := filepath.Join(overlay.Root, strings.TrimPrefix(path, overlay.Mountpoint))
	for _, layers := range slices.Concat(mountOption(overlay, "upperdir"), mountOption(overlay, "lowerdir"), mountOption(overlay, "lowerdir+")) {
		for layer := range strings.SplitSeq(layers, ":") {
			place := filepath.Join(layer, within)
			if _, err := os.Lstat(s.path(place)); err == nil && filepath.IsAbs(layer) {
				return place
			}
		}
	}
	return ""
}

// mountOption gives each value of an option.
func mountOption(mount mountinfo.Info, name string) (values []string) {
	for option := range strings.SplitSeq(mount.VFSOptions, ",") {
		if value, found := strings.CutPrefix(option, name+"="); found {
			values = append(values, strings.ReplaceAll(value, `\040`, " "))
		}
	}
	return values
}

func (s system) path(name string) string { return filepath.Join(s.root, name) }

// glob gives paths that have the root in them.
func (s system) glob(pattern string) []string {
	found, _ := filepath.Glob(s.path(pattern)) // a malformed pattern matches nothing
	return found
}

// SharedMemoryBytes is the room in /dev/shm, through which a DataLoader's workers pass their batches.
func SharedMemoryBytes() (bytes int64, known bool) {
	var stat unix.Statfs_t
	if unix.Statfs("/dev/shm", &stat) != nil || stat.Blocks == 0 {
		return 0, false
	}
	return int64(stat.Bavail) * int64(stat.Bsize), true //nolint:unconvert // as above
}
