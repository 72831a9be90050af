package host

import (
	"strings"

	"github.com/prometheus/procfs"
)

// CPUModel is the processor's name, or empty where it is not known.
func CPUModel() string {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return ""
	}
	cpus, err := proc.CPUInfo()
	if err != nil || len(cpus) == 0 {
		return ""
	}
	return strings.TrimSpace(cpus[0].ModelName)
}
