//go:build !linux

package host

// CPUModel is the processor's name, which is known only on Linux.
func CPUModel() string { return "" }
