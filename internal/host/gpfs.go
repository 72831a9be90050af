package host

import (
	"cmp"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
)

// These are the defaults of IBM Storage Scale.
const (
	gpfsPagepool = 1 << 30
	gpfsFiles    = 4000
)

// gpfsCache is the pagepool. GPFS keeps nothing in the page cache, and its commands need root, so its file is read.
func (s system) gpfsCache() *Cache {
	text, err := os.ReadFile(s.path("var/mmfs/gen/mmfs.cfg"))
	config := parseGPFSConfig(string(text), s.hostname)
	c := &Cache{Name: "GPFS's pagepool", Setting: "pagepool", FilesSetting: "maxFilesToCache", Apart: true}
	bytes, bytesKnown := config.size(c.Setting)
	files, filesKnown := config.size(c.FilesSetting)
	c.Bytes = cmp.Or(bytes, gpfsPagepool)
	c.Files = cmp.Or(files, gpfsFiles)
	// A dynamic pagepool may grow.
	c.Assumed = err != nil || bytes == 0 || !bytesKnown || !filesKnown || config.value("dynamicPagepoolEnabled") == "yes"
	return c
}

// gpfsConfig has the settings for all nodes, for this one, and for others, by their names in lower case.
type gpfsConfig struct{ common, own, others map[string]string }

// parseGPFSConfig reads lines of a name and a value. After [a,b] they are for those nodes, and after [common] for all again.
func parseGPFSConfig(text, hostname string) gpfsConfig {
	isOwn := func(node string) bool { return strings.EqualFold(shortName(node), shortName(hostname)) }
	c := gpfsConfig{common: map[string]string{}, own: map[string]string{}, others: map[string]string{}}
	section := c.common
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		line = strings.TrimSpace(line)
		fields := strings.Fields(line)
		switch {
		case line == "[common]":
			section = c.common
		case strings.HasPrefix(line, "[") && slices.ContainsFunc(strings.Split(strings.Trim(line, "[]"), ","), isOwn):
			section = c.own
		case strings.HasPrefix(line, "["):
			section = c.others
		case len(fields) >= 2:
			section[strings.ToLower(fields[0])] = fields[1]
		}
	}
	return c
}

func shortName(node string) string {
	name, _, _ := strings.Cut(strings.TrimSpace(node), ".")
	return name
}

func (c gpfsConfig) value(name string) string {
	return cmp.Or(c.own[strings.ToLower(name)], c.common[strings.ToLower(name)])
}

// size is zero for a setting that is absent or malformed. It is not known if another section has it too:
// that may name a class which this node is in, or this node by another of its names.
func (c gpfsConfig) size(name string) (size int64, known bool) {
	key, text := strings.ToLower(name), strings.ToUpper(c.value(name))
	known = c.own[key] != "" || c.others[key] == ""
	if text == "" {
		return 0, known
	}
	shift := 10 * (1 + strings.IndexByte("KMGT", text[len(text)-1]))
	if shift > 0 {
		text = text[:len(text)-1]
	}
	count, err := strconv.ParseInt(text, 10, 64)
	if err != nil || count <= 0 || count > math.MaxInt64>>shift {
		return 0, false
	}
	return count << shift, known
}
