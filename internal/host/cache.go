package host

import (
	"math"
	"os"
	"slices"
	"strings"

	"github.com/moby/sys/mountinfo"
)

// Cache is the limit that a file system itself sets on what stays cached on this node.
type Cache struct {
	// Name is for a sentence, and Setting is the one that decides Bytes.
	Name, Setting string
	Bytes         int64
	// Files is the most that it keeps, or zero for any number. FilesSetting decides that.
	Files        int64
	FilesSetting string
	// Apart is set if its memory is not the page cache's, so that no container's limit applies to it.
	Apart bool
	// Assumed is set if the settings could not be read in full, and a default stands in.
	Assumed bool
}

func (s system) cacheOf(mount mountinfo.Info) *Cache {
	switch mount.FSType {
	case "gpfs":
		return s.gpfsCache()
	case "beegfs":
		return s.beegfsCache(mount)
	case "lustre":
		return s.lustreCache(mount)
	case "zfs":
		return s.zfsCache()
	}
	return nil
}

// beegfsCache holds nothing between epochs, unless the client was told to use the page cache.
func (s system) beegfsCache(mount mountinfo.Info) *Cache {
	ownFiles := mountOption(mount, "cfgFile")
	var usesPageCache []bool
	for _, client := range s.glob("proc/fs/beegfs/*/config") {
		text, _ := os.ReadFile(client) // one that cannot be read has no settings
		settings := map[string]string{}
		for line := range strings.Lines(string(text)) {
			key, value, _ := strings.Cut(line, "=")
			settings[strings.TrimSpace(key)] = strings.TrimSpace(value)
		}
		if kind := settings["tuneFileCacheType"]; kind != "" && (ownFiles == nil || slices.Contains(ownFiles, settings["cfgFile"])) {
			usesPageCache = append(usesPageCache, kind == "native" || kind == "paged")
		}
	}
	usesPageCache = slices.Compact(usesPageCache)
	c := &Cache{Name: "BeeGFS's client cache", Setting: "tuneFileCacheType", Assumed: len(usesPageCache) != 1}
	if !c.Assumed && usesPageCache[0] {
		c.Bytes = math.MaxInt64
	}
	return c
}

// lustreCache is a part of the page cache. Recent clients show its size only in debugfs, which usually needs root.
func (s system) lustreCache(mount mountinfo.Info) *Cache {
	c := &Cache{Name: "Lustre's client cache", Setting: "max_cached_mb", Bytes: s.memory.total / 2, Assumed: true}
	// The source is SERVERS:/NAME, perhaps with a folder after it.
	_, exported, _ := strings.Cut(mount.Source, ":/")
	name, _, _ := strings.Cut(exported, "/")
	for _, place := range []string{"proc/fs", "sys/fs", "sys/kernel/debug"} {
		for _, client := range s.glob(place + "/lustre/llite/" + name + "-*") {
			text := words(client, c.Setting)
			at := slices.Index(text, c.Setting+":") + 1 // an old client gives the number alone
			if bytes := mebibytes(number(text, at)); bytes > 0 && (c.Assumed || bytes < c.Bytes) {
				c.Bytes = bytes
				c.Assumed = false
			}
		}
	}
	return c
}

func mebibytes(count int64) int64 { return min(count, math.MaxInt64>>20) << 20 }

// zfsCache is the ARC. What that holds now does not count as available memory, and yet is there for the data.
func (s system) zfsCache() *Cache {
	stats := words(s.path("proc/spl/kstat/zfs"), "arcstats")
	// A line is a name, a type and a value.
	stat := func(name string) int64 {
		if at := slices.Index(stats, name); at >= 0 {
			return number(stats, at+2)
		}
		return 0
	}
	c := &Cache{Name: "ZFS's ARC", Setting: "zfs_arc_max", Bytes: stat("c_max"), Apart: true}
	if c.Bytes == 0 {
		c.Assumed = true
		c.Bytes = s.memory.total / 2
		if s.hasDirectZFS() {
			c.Bytes = max(s.memory.total-1<<30, s.memory.total/8*5)
		}
	}
	c.Bytes = min(c.Bytes, s.memory.available+stat("size"))
	return c
}
