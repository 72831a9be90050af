package traced

import (
	"fmt"
	"math"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/host"
)

const (
	// Workers that wait for this share of their time leave CPUs to more of them.
	waitingWorkers = 0.3
	mostWorkers    = 64
	// Thread pools with less CPU time than this share of the workers' are not worth capping.
	busyHelpers = 0.05
	// Workers that keep this share of the CPUs busy have little to gain from more of them, or from longer queues.
	fullCPUs = 0.85
)

// candidate is a fix to try. Its Code may be left to the hook.
type candidate struct {
	result.Tried
	variant
}

// setting is a change to DataLoader's arguments.
func setting(name, text, code string, settings arguments) candidate {
	return candidate{result.Tried{Name: name, Setting: text, Code: "DataLoader(..., " + code + ")"}, variant{settings: settings}}
}

// candidates lists the changes to the loader's settings that could help, the likeliest first.
func candidates(t *result.Trace, p profile, onGPU, turnsCount bool) (all []candidate) {
	l := t.DataLoader
	wantedCPUs := min(t.CPUs, float64(l.Workers*len(t.Ranks)))
	if p.helperShare > busyHelpers {
		wantedCPUs = t.CPUs // a worker's threads can use more than one
	}
	if l.Workers > 0 && t.WorkerCPUs > 0 && t.WorkerCPUs < wantedCPUs {
		text := fmt.Sprintf("Let the workers run on all %.0f CPUs, not on %.0f", t.CPUs, t.WorkerCPUs)
		all = append(all, candidate{result.Tried{Name: "affinity", Setting: text}, variant{change: "affinity", options: arguments{"cpus": host.AllowedCPUs()}}})
	}
	if l.Workers > 0 && p.helperShare > busyHelpers {
		all = append(all, candidate{result.Tried{Name: "threads", Setting: "Cap each worker's thread pools at one thread"}, variant{change: "threads"}})
	}
	workers := betterWorkers(l.Workers, t.CPUs/float64(len(t.Ranks)), p.waitShare())
	text := fmt.Sprintf("Use %d workers, not %d", workers, l.Workers)
	if l.Iterable {
		text += " (the data set must share its samples out among them)"
	}
	settings := arguments{"num_workers": workers}
	if l.Workers == 0 {
		settings["prefetch_factor"] = 2
	}
	all = append(all, setting("workers", text, fmt.Sprintf("num_workers=%d", workers), settings))
	if l.Workers > 0 && !l.PersistentWorkers && turnsCount {
		text := "Keep the workers from one epoch to the next"
		all = append(all, setting("persistent_workers", text, "persistent_workers=True", arguments{"persistent_workers": true}))
	}
	if onGPU && !l.PinMemory {
		all = append(all, pinning())
	}
	if l.Workers > 0 {
		factor := 2 * l.PrefetchFactor
		text := "Let each worker get further ahead"
		all = append(all, setting("prefetch_factor", text, fmt.Sprintf("prefetch_factor=%d", factor), arguments{"prefetch_factor": factor}))
	}
	return all
}

// splitLongShots takes out more workers and longer queues, if the workers leave no CPU for those to use.
func splitLongShots(all []candidate, t *result.Trace, busyCPUs float64) (likely, longShots []candidate) {
	for _, c := range all {
		workers, _ := c.settings["num_workers"].(int)
		needsCPUs := workers > t.DataLoader.Workers || c.Name == "prefetch_factor"
		if needsCPUs && t.DataLoader.Workers > 0 && busyCPUs >= fullCPUs*t.CPUs {
			longShots = append(longShots, c)
		} else {
			likely = append(likely, c)
		}
	}
	return likely, longShots
}

func pinning() candidate {
	return setting("pin_memory", "Pin the batches' memory, for a faster copy to the GPU", "pin_memory=True", arguments{"pin_memory": true})
}

// pipeline feeds the job from iobound.Loader.
func pipeline(program string) candidate {
	tried := result.Tried{Name: "loader", Setting: "Replace the DataLoader with iobound.Loader, from iobound's wheel"}
	return candidate{tried, variant{change: "pipeline", options: arguments{"program": program}}}
}

// pipelineCandidates are for a job that has iobound.Loader already.
func pipelineCandidates(t *result.Trace) []candidate {
	workers := int(math.Round(t.CPUs / float64(len(t.Ranks))))
	if workers <= t.DataLoader.Workers {
		return nil
	}
	tried := result.Tried{
		Name: "workers", Setting: fmt.Sprintf("Use %d workers, not %d", workers, t.DataLoader.Workers), Code: fmt.Sprintf("iobound.Loader(..., workers=%d)", workers),
	}
	return []candidate{{tried, variant{settings: arguments{"workers": workers}}}}
}

// betterWorkers is the number that would fill a rank's CPUs. If it has that already, some more are tried.
func betterWorkers(workers int, cpus, waitShare float64) int {
	const mostPerStep, tooMany = 8, 1.5
	filling := max(1, int(math.Round(cpus)))
	if waitShare > waitingWorkers {
		filling = max(filling, int(min(math.Ceil(cpus/(1-waitShare)), float64(mostPerStep*max(1, workers)), mostWorkers)))
	}
	if filling > workers || float64(workers) >= tooMany*float64(filling) {
		return filling
	}
	return workers + max(1, workers/2)
}
