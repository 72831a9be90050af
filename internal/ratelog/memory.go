package ratelog

import (
	"regexp"
	"strings"
)

var (
	labHeading = regexp.MustCompile(`^\s*(?:Lab|Worker)\s+(\d+):`)
	gpuCount   = regexp.MustCompile(`(?:world[ _]size|WORLD_SIZE|World [sS]ize|Number of GPUs)['"]?\s*[:=]\s*(\d+)`)
	synthetic  = regexp.MustCompile(`(^|[\s(])(--)?benchmark(=|\s+)['"]?0*[1-9]`)
)

// SaysSynthetic reports whether a command line, or MXNet's echo of one, has --benchmark 1.
func SaysSynthetic(line string) bool {
	return (strings.Contains(line, "--benchmark") || strings.Contains(line, "Namespace(")) && synthetic.MatchString(line)
}

// memory is what reading a line needs to know of the log so far.
type memory struct {
	// loader is set in a loader's log.
	loader bool
	// line is the one being read.
	line      string
	synthetic bool
	// gpus is how many the log says that the job has.
	gpus int

	lab, firstLab  string
	bar            entry
	keras          kerasMemory
	darknetWait    *float64
	spanStep       int
	countsFromZero bool
	detectron      meanWait
	sinceStart     sinceStart

	meanings   memo[meaning]
	nameStarts memo[int]
	units      memo[[]string]
	otherWork  memo[bool]
	dialects   memo[*dialect]
}

// note takes from a line what bears on later ones.
func (c *memory) note(line string) {
	c.line = line
	c.synthetic = c.synthetic || SaysSynthetic(line)
	c.keras.note(line)
	if m := labHeading.FindStringSubmatch(line); m != nil {
		c.lab = m[1]
	}
	if strings.Contains(line, "orld") || strings.Contains(line, "WORLD") || strings.Contains(line, "GPUs") {
		if m := gpuCount.FindStringSubmatch(line); m != nil {
			c.gpus = parseCount(m[1])
		}
	}
}
