// Package gpu lists NVIDIA's GPUs, watches them, times copies to them and decodes on them. It loads the
// driver's libraries at run time, so the program also starts where there are none.
package gpu

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/iobound/iobound/internal/human"
)

const (
	// BusyBytes is more memory than an idle card with a desktop and a CUDA context hold.
	BusyBytes = 2 << 30
	// busyShare is more than a desktop computes.
	busyShare = 0.5
	// NVML lists a desktop's daemons and idle notebooks as compute processes too. They hold less than
	// smallProcessBytes, and the GPU's load stays under quietShare.
	smallProcessBytes = 1 << 30
	quietShare        = 0.2

	cardPrefix = "GPU-"
	migPrefix  = "MIG-"
)

// SettleTime is how long Settled waits. Tests lower it.
var SettleTime = 2 * time.Second

// answerLimit is how long a driver may take. Waking many cards takes seconds; a broken one never answers.
var answerLimit = time.Minute

// ErrNoDriver means that a library could not be loaded, so nothing is known about the GPUs.
var ErrNoDriver = errors.New("no NVIDIA driver was found")

// Driver is NVIDIA's two libraries, or a stand-in for them.
type Driver interface {
	// Visible is what CUDA sees, in CUDA's order: CUDA_VISIBLE_DEVICES and CUDA_DEVICE_ORDER are applied.
	Visible() ([]Device, error)
	// Installed is what nvidia-smi sees, with fresh readings.
	Installed() ([]Device, error)
	// Connect prepares to copy a number of bytes at a time to a visible GPU.
	Connect(cudaID, bytes int) (Link, error)
}

// Device is one GPU, or one MIG slice of a card. What the driver does not tell is nil, never zero.
type Device struct {
	// CUDAID and MATLABID are nil if CUDA does not see it. A slice has the SMIID of its card.
	CUDAID      *int     `json:"cuda_id,omitempty"`
	SMIID       *int     `json:"nvidia_smi_id,omitempty"`
	MATLABID    *int     `json:"matlab_id,omitempty"`
	Name        string   `json:"name"`
	UUID        string   `json:"uuid"`
	MemoryBytes *int64   `json:"memory_bytes,omitempty"`
	UsedBytes   *int64   `json:"used_bytes,omitempty"`
	BusyShare   *float64 `json:"busy_share,omitempty"`
	// Processes are those that compute on it. In a container some may be missing, or have the host's ids.
	Processes []Process `json:"processes,omitzero"`
	// Exclusive is set if its compute mode admits one process at a time.
	Exclusive bool `json:"exclusive,omitempty"`
}

// Process is a program that holds a GPU's memory.
type Process struct {
	PID       int    `json:"pid"`
	Name      string `json:"name,omitempty"`
	UsedBytes *int64 `json:"used_bytes,omitempty"`
}

func (p Process) String() string {
	text := strings.TrimSpace(fmt.Sprintf("%d %s", p.PID, p.Name))
	if p.UsedBytes != nil {
		text += " (" + human.Bytes(*p.UsedBytes) + ")"
	}
	return text
}

// InUse says what shows that another process is using the GPU, or is empty.
func (d Device) InUse() string {
	if len(d.Processes) > 0 {
		largest := slices.MaxFunc(d.Processes, func(a, b Process) int { return cmp.Compare(orZero(a.UsedBytes), orZero(b.UsedBytes)) })
		if !d.mayIgnore(largest) {
			return "is in use by process " + largest.String()
		}
	}
	switch {
	case orZero(d.UsedBytes) > BusyBytes:
		return "holds " + human.Bytes(*d.UsedBytes) + " of another process"
	case orZero(d.BusyShare) >= busyShare:
		return "is " + human.Percent(*d.BusyShare) + " busy with another process"
	}
	return ""
}

// mayIgnore reports whether a process is small and idle. A MIG slice tells no load, so there none is known to be idle.
func (d Device) mayIgnore(p Process) bool {
	quiet := d.BusyShare != nil && *d.BusyShare < quietShare
	return quiet && !d.Exclusive && orZero(p.UsedBytes) <= smallProcessBytes
}

// Machine is the GPUs at one moment.
type Machine struct {
	// Devices has the Visible ones first, in CUDA's order.
	Devices []Device
	Visible int
	// CUDAErr and NVMLErr say why either library told nothing.
	CUDAErr, NVMLErr error
}

// List joins what CUDA and nvidia-smi see. Its only error is the context's.
func List(ctx context.Context, driver Driver) (Machine, error) {
	var m Machine
	var installed []Device
	m.Devices, m.CUDAErr = patiently(ctx, driver.Visible)
	installed, m.NVMLErr = patiently(ctx, driver.Installed)
	m.Visible = len(m.Devices)
	for id := range m.Devices {
		d := &m.Devices[id]
		if i := slices.IndexFunc(installed, d.is); i >= 0 {
			memory := cmp.Or(installed[i].MemoryBytes, d.MemoryBytes) // NVML knows none of an integrated GPU
			*d = installed[i]
			d.MemoryBytes = memory
		}
		d.CUDAID, d.MATLABID = new(id), new(id+1)
	}
	for _, d := range installed {
		if !slices.ContainsFunc(m.Devices[:m.Visible], d.is) {
			m.Devices = append(m.Devices, d)
		}
	}
	return m, ctx.Err()
}

// Settled is List, but gives a GPU that is in use a moment: a job that has just ended holds it a little longer.
func Settled(ctx context.Context, driver Driver, c Choice) (Machine, error) {
	for start := time.Now(); ; time.Sleep(sampleEvery) {
		m, err := List(ctx, driver)
		if _, busy := m.Idle(m.Chosen(c)); err != nil || busy == nil || time.Since(start) > SettleTime {
			return m, err
		}
	}
}

// is leaves the UUIDs' prefixes out, since CUDA gives only their digits.
func (d Device) is(other Device) bool {
	digits := func(uuid string) string { return strings.TrimPrefix(strings.TrimPrefix(uuid, cardPrefix), migPrefix) }
	return d.UUID != "" && strings.EqualFold(digits(d.UUID), digits(other.UUID))
}

func (d Device) isSlice() bool { return strings.HasPrefix(d.UUID, migPrefix) }

// patiently gives up on a call into the driver, which cannot be interrupted.
func patiently[T any](ctx context.Context, call func() (T, error)) (none T, err error) {
	type answer struct {
		value T
		err   error
	}
	done := make(chan answer, 1)
	go func() {
		value, err := call()
		done <- answer{value, err}
	}()
	select {
	case a := <-done:
		return a.value, a.err
	case <-ctx.Done():
		return none, ctx.Err()
	case <-time.After(answerLimit):
		return none, fmt.Errorf("the driver did not answer in %v; check it with nvidia-smi", answerLimit)
	}
}

// Notes explain what a list lacks, and why its ids may surprise.
func (m Machine) Notes() (notes []string) {
	if errors.Is(m.CUDAErr, ErrNoDriver) && errors.Is(m.NVMLErr, ErrNoDriver) {
		return []string{"No NVIDIA driver was found: neither libcuda.so.1 nor libnvidia-ml.so.1 loads. In a container, start it with its GPUs (docker run --gpus all)."}
	}
	if m.CUDAErr != nil {
		notes = append(notes, fmt.Sprintf("CUDA can use no GPU: %v.", m.CUDAErr))
	}
	if m.NVMLErr != nil {
		notes = append(notes, fmt.Sprintf("Memory in use, load, processes and nvidia-smi's ids are unavailable: %v.", m.NVMLErr))
	}
	if hiding := m.hiding(); hiding != "" {
		notes = append(notes, hiding+". CUDA numbers the rest from 0.")
	}
	if m.CUDAErr == nil && slices.ContainsFunc(m.Devices[m.Visible:], Device.isSlice) {
		notes = append(notes, "CUDA does not show a process every MIG slice. Choose one by its UUID, as in CUDA_VISIBLE_DEVICES=MIG-..., and start a rank for each.")
	}
	reordered := !slices.IsSortedFunc(m.Devices[:m.Visible], func(a, b Device) int { return orZero(a.SMIID) - orZero(b.SMIID) })
	if reordered && os.Getenv("CUDA_DEVICE_ORDER") != "PCI_BUS_ID" {
		notes = append(notes, "CUDA's order is not nvidia-smi's. Unless CUDA_VISIBLE_DEVICES asks for that, CUDA_DEVICE_ORDER=PCI_BUS_ID makes them agree.")
	}
	return notes
}

func (m Machine) hiding() string {
	value, set := os.LookupEnv("CUDA_VISIBLE_DEVICES")
	if !set || m.CUDAErr != nil || len(m.Devices) == m.Visible {
		return ""
	}
	return fmt.Sprintf("CUDA_VISIBLE_DEVICES=%s hides %d of %s", value, len(m.Devices)-m.Visible, human.Count(len(m.Devices), "GPU"))
}

func orZero[T any](p *T) (value T) {
	if p != nil {
		value = *p
	}
	return value
}
