package result

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

// uint8Copying is how many times fewer bytes a batch of uint8 has than one of float32.
const uint8Copying = 4

func (a *advisor) tryWorkers() {
	switch {
	case a.supply.from == "loader" && a.Loader.MoreWorkers != nil:
		a.tryLoaderWorkers()
	case a.supply.from == "" && a.Achieved == nil:
		a.tryPipelineWorkers()
	}
}

func (a *advisor) workersFix(seenIn string, from, to int) Fix {
	setting := fmt.Sprintf("Raise the loader's workers from %d to %d%s", from, to, a.forRanks(", over all ranks"))
	fix := Fix{Name: "workers", Basis: "measured", SeenIn: seenIn, Setting: setting}
	// With several GPUs the workers are a total, of which each process takes a share.
	if a.Ranks == nil && a.Demand.GPUs <= 1 {
		fix.Code = fmt.Sprintf("DataLoader(..., num_workers=%d)", to)
	}
	return fix
}

func (a *advisor) tryLoaderWorkers() {
	l, more, seenIn := a.Loader, a.Loader.MoreWorkers, "your_loader"
	if l.Source == "torch" {
		seenIn = "stock_loader"
	}
	measured := gainOf(more.Rate, l.Rate)
	if more.Baseline != nil {
		measured = pairedGain(more.Rate, more.Baseline.Rate)
	}
	if !measured.counts() {
		return
	}
	// More workers leave the training process less of the CPUs.
	kept := (1 - a.lostToTrainer(more.CPUsUsed)) / (1 - a.supply.lostToTrainer)
	a.offer(a.workersFix(seenIn, l.Workers, more.Workers), measured.through(func(factor float64) float64 { return factor * kept }), a.fed)
}

// tryPipelineWorkers is for fewer workers than CPUs. The verdict is for all CPUs, so the gain is over the workers that were asked for.
func (a *advisor) tryPipelineWorkers() {
	asked, enough := a.Pipeline.Point, a.machine.full
	if i := slices.IndexFunc(a.Pipeline.Sweep, func(p Point) bool { return p.ImagesPerSec > a.fed.ImagesPerSec }); i >= 0 {
		enough = a.Pipeline.Sweep[i]
	}
	measured := pairedGain(a.machine.full.Rate, asked.Rate).atMost(a.machine.ImagesPerSec / asked.ImagesPerSec)
	if measured.counts() && enough.Workers > asked.Workers {
		before := min(asked.ImagesPerSec, a.fed.ImagesPerSec)
		a.list(a.workersFix("pipeline", asked.Workers, enough.Workers), before, trainingGain(asked.Rate, measured, a.fed, a.fed))
	}
}

// tryCPUs is for CPUs that the machine has and the job may not use.
func (a *advisor) tryCPUs() {
	if a.onGPU() && a.verdict.Bound != "loader" {
		return
	}
	have, limit := a.usableCPUs(), "affinity (taskset, --cpus-per-task)"
	if a.Ranks != nil {
		limit = "affinity (mpirun --bind-to none, srun --cpus-per-task)"
	}
	if a.Host.CPUQuota > 0 && a.Host.CPUQuota <= float64(a.Host.CPUs) {
		limit = "quota (docker --cpus, limits.cpu)"
	}
	rate := a.cpu
	if a.verdict.Bound == "loader" {
		rate = a.supply.ImagesPerSec
	}
	want := min(float64(a.Host.MachineCPUs), math.Ceil(have*a.Demand.ImagesPerSec/rate))
	a.try("cpus", "derived", effect{cpu: exactly(want / have)}, "Widen the job's CPU %s from %.3g to %.0f of %s %d CPUs, with a worker for each",
		limit, have, want, cmp.Or(a.forRanks("its nodes'"), "this machine's"), a.Host.MachineCPUs)
}

// decodingGain is what an experiment showed in the pipeline, or the zero gain.
func (a *advisor) decodingGain(e Experiment) gain {
	// Where training holds a GPU's decoder back, what it gains alone says nothing.
	_, heldBack := a.besideTraining(a.machine.full.Rate, a.machine.full.Decoded)
	if e.Before == nil || e.After == nil || heldBack && a.trainsBehindGPUEngine() {
		return gain{}
	}
	return pairedGain(*e.After, *e.Before)
}

// tryUint8 needs no experiment for its gain in the copy, which is arithmetic.
func (a *advisor) tryUint8() {
	at := slices.IndexFunc(a.Experiments, func(e Experiment) bool { return e.Name == "uint8" })
	if at < 0 && a.Settings.Pixels != "float32" {
		return
	}
	change, basis := effect{copying: uint8Copying}, "derived"
	if at >= 0 && a.decodingGain(a.Experiments[at]).counts() {
		change.cpu = a.decodingGain(a.Experiments[at])
		if a.verdict.Bound != "transfer" {
			basis = "measured"
		}
	}
	a.try("uint8", basis, change, "Keep batches as uint8, and normalise them on the GPU (in iobound, --pixels uint8)")
}

func (a *advisor) tryLoader() {
	if a.verdict.Bound != "loader" || a.onGPU() {
		return
	}
	fix := Fix{Name: "loader", Basis: "measured", SeenIn: "pipeline", Setting: "Decode only the crop, with libjpeg-turbo, as iobound's pipeline does"}
	if d := a.Dataset; !d.HasBoxes && d.ImagesPerSample <= 1 && slices.Contains([]string{"train", "val", "crop"}, a.Settings.Recipe) {
		fix.Setting = "If you classify images, and only crop and flip them, use iobound.Loader"
		fix.Code = a.loaderCall()
	}
	a.offer(fix, gainOf(a.machine.Rate, a.supply.Rate), a.fed)
}

// loaderCall is empty for data that takes more arguments than the result holds.
func (a *advisor) loaderCall() string {
	d := a.Dataset
	if len(d.Paths) != 1 || d.Root != "" || d.Set != "" || d.Understood != "" {
		return ""
	}
	return fmt.Sprintf("loader = iobound.Loader(%q, recipe=%q, ...)", d.Paths[0], a.Settings.Recipe)
}
