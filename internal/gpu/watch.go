package gpu

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/iobound/iobound/bench/result"
)

const (
	sampleEvery = 100 * time.Millisecond
	// contextBytes is less than the smallest CUDA context takes.
	contextBytes = 64 << 20
	// A GPU whose load never reaches workingShare is idle.
	workingShare = 0.02
)

// Watcher samples every GPU of a machine.
type Watcher struct {
	driver  Driver
	machine Machine
	asked   []int
	// newOnly leaves out what the GPUs held when the machine was listed.
	newOnly bool
}

// NewWatcher watches a job that is already running on the GPUs with some CUDA ids.
func NewWatcher(driver Driver, m Machine, asked []int) *Watcher {
	return &Watcher{driver: driver, machine: m, asked: asked}
}

// NewJobWatcher watches a job that starts after the machine was listed.
func NewJobWatcher(driver Driver, m Machine, asked []int) *Watcher {
	return &Watcher{driver: driver, machine: m, asked: asked, newOnly: true}
}

// tally sums up one GPU's samples.
type tally struct {
	memoryKnown, held bool
	peakBytes         int64
	// loads are from when the job first held memory.
	loads []float64
}

// Watch samples until the context is done. It returns nil if the GPUs cannot be read.
func (w *Watcher) Watch(ctx context.Context) *result.Watch {
	if w.machine.NVMLErr != nil || len(w.machine.Devices) == 0 {
		return nil
	}
	tallies := make([]tally, len(w.machine.Devices))
	start, ticker := time.Now(), time.NewTicker(sampleEvery)
	defer ticker.Stop()
	for done := false; !done; {
		now, _ := patiently(ctx, w.driver.Installed) // a failed reading is one sample less
		for i, before := range w.machine.Devices {
			if at := slices.IndexFunc(now, before.is); at >= 0 {
				w.add(&tallies[i], before, now[at])
			}
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			done = true
		}
	}
	watch := &result.Watch{Seconds: time.Since(start).Seconds()}
	for i, d := range w.machine.Devices {
		if t := &tallies[i]; w.newOnly {
			t.loads = t.loads[len(t.loads)/2:] // even a job that will stay idle works while it starts
		}
		use := tallies[i].use()
		use.CUDAID, use.UUID, use.Asked = d.CUDAID, d.UUID, d.CUDAID != nil && slices.Contains(w.asked, *d.CUDAID)
		watch.GPUs = append(watch.GPUs, use)
	}
	return watch
}

func (w *Watcher) add(t *tally, before, now Device) {
	if !w.newOnly {
		before = Device{UsedBytes: new(int64)}
	}
	// A container's processes may be missing from the list, so the memory is watched too.
	isNew := func(p Process) bool {
		return !slices.ContainsFunc(before.Processes, func(old Process) bool { return old.PID == p.PID })
	}
	held := slices.ContainsFunc(now.Processes, isNew)
	if now.UsedBytes != nil && before.UsedBytes != nil {
		t.memoryKnown, t.peakBytes = true, max(t.peakBytes, *now.UsedBytes)
		held = held || *now.UsedBytes-*before.UsedBytes >= contextBytes
	}
	if held && !t.held {
		t.held, t.loads = true, nil
	}
	if now.BusyShare != nil {
		t.loads = append(t.loads, *now.BusyShare)
	}
}

func (t tally) use() (use result.GPUUse) {
	if t.memoryKnown {
		use.PeakMemoryBytes = &t.peakBytes
	}
	if t.loads != nil {
		use.BusyShare = new(0.0)
		for _, load := range t.loads {
			*use.BusyShare += load / float64(len(t.loads))
		}
	}
	switch {
	case !t.held && t.memoryKnown:
		use.State = "no_memory"
	case !t.held || t.loads == nil:
		use.State = "unknown"
	case slices.Max(t.loads) < workingShare:
		use.State = "idle"
	default:
		use.State = "working"
	}
	return use
}

// Untouched reports whether the job is known to have held no memory on any GPU.
func Untouched(w *result.Watch) bool {
	return w != nil && !slices.ContainsFunc(w.GPUs, func(u result.GPUUse) bool { return u.State != "no_memory" })
}

// Working counts the GPUs that the job computed on.
func Working(w *result.Watch) (count int) {
	for i := 0; w != nil && i < len(w.GPUs); i++ {
		if w.GPUs[i].State == "working" {
			count++
		}
	}
	return count
}

// Findings name the GPUs that did not do what was asked of them.
func Findings(w *result.Watch) (findings []string) {
	if w == nil {
		return nil
	}
	if Untouched(w) {
		return []string{"The job held no memory on any GPU here, so it ran on the CPU, unless it ran on another machine. " +
			"Check that it moves the network to the GPU, and that its framework is a CUDA build."}
	}
	note := func(asked bool, state, sentence string) bool {
		var names []string
		for _, use := range w.GPUs {
			if use.Asked == asked && use.State == state && use.CUDAID != nil {
				names = append(names, fmt.Sprintf("GPU %d", *use.CUDAID))
			} else if use.Asked == asked && use.State == state {
				names = append(names, use.UUID+" (hidden from CUDA here)")
			}
		}
		if names != nil {
			findings = append(findings, fmt.Sprintf(sentence, strings.Join(names, ", ")))
		}
		return names != nil
	}
	empty := note(true, "no_memory", "The job held no memory on %s, so it does not train there. Check the ids that it is given.")
	idle := note(true, "idle", "%s held memory and stayed idle. The job is stalled there, or gives it no work.")
	if empty || idle {
		note(false, "working", "%s was in use, and --gpus does not name it. CUDA counts from 0 and MATLAB from 1: see iobound gpus.")
	}
	note(true, "unknown", "The driver does not report the load of %s, so that is not checked.")
	return findings
}
