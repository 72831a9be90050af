package host

import (
	"fmt"
	"path/filepath"
	"regexp"

	"github.com/moby/sys/mountinfo"
)

// virtualDisks count what a cache or memory serves as a device's reads. They go by the start of the kernel's name.
var virtualDisks = map[string]string{
	"loop": "a loop device, which the cache of its backing file may answer",
	"zd":   "a ZFS volume, which ZFS's cache may answer",
	"nbd":  "a network block device, whose server may have a cache",
	"ram":  "a disk in memory",
	"zram": "a disk in memory",
}

var diskName = regexp.MustCompile(`^([a-z]+)\d`)

// hiddenCache is that of FileSystem.
func (s system) hiddenCache(mount mountinfo.Info) string {
	switch mount.FSType {
	case "zfs":
		if !s.hasDirectZFS() {
			return "ZFS before 2.3 answers direct reads from its cache, and counts them as a device's all the same"
		}
	case "overlay":
		oldZFS := s.glob("sys/module/zfs") != nil && !s.hasDirectZFS()
		if oldZFS || s.glob("sys/block/loop*/loop") != nil {
			return "this overlay's layers cannot be seen from here, and may be on a loop device or ZFS, whose cache can answer direct reads"
		}
	default:
		// Btrfs has a device number of its own, so the disk is also looked for by its name.
		byNumber := fmt.Sprintf("sys/dev/block/%d:%d", mount.Major, mount.Minor)
		byName := "sys/class/block/" + filepath.Base(ActualPath(s.path(mount.Source)))
		for _, device := range []string{byNumber, byName} {
			if disk := virtualDiskBelow(s.path(device), maxNesting); disk != "" {
				return "the data is on " + disk
			}
		}
	}
	return ""
}

// virtualDiskBelow describes the first one at or below a device's folder in sysfs, through device-mapper and RAID, or is empty.
func virtualDiskBelow(device string, depth int) string {
	device, err := filepath.EvalSymlinks(device)
	if err != nil || depth == 0 {
		return ""
	}
	if name := diskName.FindStringSubmatch(filepath.Base(device)); name != nil && virtualDisks[name[1]] != "" {
		return virtualDisks[name[1]]
	}
	if len(words(device, "partition")) > 0 {
		device = filepath.Dir(device)
	}
	below, _ := filepath.Glob(filepath.Join(device, "slaves", "*")) // the pattern is well formed
	for _, lower := range below {
		if disk := virtualDiskBelow(lower, depth-1); disk != "" {
			return disk
		}
	}
	return ""
}

// hasDirectZFS reports whether ZFS is known to be 2.3 or later, which counts only what it reads from its disks.
func (s system) hasDirectZFS() bool {
	version := words(s.path("sys/module/zfs"), "version")
	if len(version) == 0 {
		return false
	}
	var major, minor int
	_, err := fmt.Sscanf(version[0], "%d.%d", &major, &minor)
	return err == nil && (major > 2 || major == 2 && minor >= 3)
}
