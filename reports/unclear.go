package reports

import (
	"fmt"
	"slices"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/human"
)

const (
	// From noisyFactor between a rate and the end of its interval, noise is what keeps a verdict unclear.
	noisyFactor = 1.25
	// notableOtherCPUs is the share of the CPUs from which other processes are named.
	notableOtherCPUs = 0.1
)

// doubt says why a verdict is unclear.
func doubt(r *result.Result, t terms) string {
	switch r.Verdict.Unclear {
	case "overlap":
		if total, between := betweenPaceAndTotal(r); between {
			return fmt.Sprintf("a demand of %s lies between the %s and the %s that the ranks deliver in all", t.demand, t.supply, human.Number(total))
		}
		if tooNoisy(r) {
			return fmt.Sprintf("%s against a demand of %s, but %s", t.delivers, t.demand, noiseText(r))
		}
		if r.Transfer != nil && r.Demand.Source == "probe" && !behindGPUEngine(r) {
			t.demand += ", less the time for the copy to the GPU,"
		}
		return fmt.Sprintf("a supply of %s and a demand of %s are too close to tell apart", t.supply, t.demand)
	case "noisy":
		return fmt.Sprintf("%s against a demand of %s, but %s", t.delivers, t.demand, noiseText(r))
	case "cpus_unused":
		full := judgedPoint(r)
		return fmt.Sprintf("%s against a demand of %s, but the pipeline got only %s of %s, and all of them would be enough%s",
			t.delivers, t.demand, twoDigits(full.ImagesPerSec*full.CPUMillisPerImage/1000), human.Count(r.Host.CPUs, "CPU"), otherProcesses(r))
	case "memory":
		return fmt.Sprintf("%s against a demand of %s, but memory was too short to decode these images on every CPU", t.delivers, t.demand)
	case "uneven_reads":
		return fmt.Sprintf("%s against a demand of %s and the workers wait for reads, yet reading alone is fast enough", t.delivers, t.demand)
	case "lower_bound":
		return fmt.Sprintf("%s, but the demand of %s is only a lower bound", t.delivers, t.demand)
	case "unlike_cache":
		if r.Verdict.SupplyImagesPerSec < machineRate(r.Verdict) {
			return t.delivers + ", which is the speed of cold storage, but the data fits in memory and later epochs may be faster"
		}
		return fmt.Sprintf("%s where the storage gives %s, so it read from a cache or from other data", t.delivers, t.machine)
	case "unfinished":
		return "your command fell silent or reached its time limit, so its rate may hide a stall"
	case "cpu_only":
		return "your job never left the CPU, so its rate says nothing about a GPU"
	case "data_timer":
		return fmt.Sprintf("your job does %s and its timer puts %s of its time down to data, but %s and %s can take %s",
			t.achieved, human.Percent(*r.Achieved.DataWaitShare), measuredSupply(r, t), t.gpu, t.demand)
	case "job_slower":
		return fmt.Sprintf("your job does only %s, so %s is not its limit, yet %s against a demand of %s", t.achieved, t.gpu, t.delivers, t.demand)
	case "job_faster":
		return fmt.Sprintf("your job does %s, more than the measurements allow: %s and %s can take %s", t.achieved, measuredSupply(r, t), t.gpu, t.demand)
	}
	return fmt.Sprintf("%s is below the demand of %s, but Go's slow decoders understate this machine", t.supply, t.demand)
}

// measuredSupply is for holding against the job, so it is never the job's own rate.
func measuredSupply(r *result.Result, t terms) string {
	if r.Verdict.SupplyFrom == "job" {
		return here(r) + " can deliver " + t.machine + " img/s"
	}
	return t.delivers
}

func unclearAdvice(r *result.Result) string {
	switch r.Verdict.Unclear {
	case "overlap":
		if _, between := betweenPaceAndTotal(r); between {
			return "The ranks get unequal shares of what they have in common. Give each the same CPUs and shards of like images, and run again with a longer --duration."
		}
		if tooNoisy(r) {
			return noiseAdvice(r)
		}
		return "Expect the GPU to wait for data at times: with so little to spare, a busier machine or a slower loader tips the balance."
	case "noisy":
		return noiseAdvice(r)
	case "cpus_unused":
		return "Run again when no other process or quota takes CPU time. If training will meet them too, they are the limit."
	case "memory":
		return "Run again with more memory. If training has no more, store smaller images."
	case "uneven_reads":
		return "Reading may compete with decoding for the CPUs, as a FUSE mount does, or the storage may stall at times. Watch top during a run with more --trials."
	case "lower_bound":
		if r.Demand.Origin != "" {
			return "The job's rate includes any waiting for data. Add --network to probe the GPU, or give the log of a run without data and --synthetic."
		}
		return "Measure demand on an idle GPU of your own, or state it with --gpu-rate."
	case "go_engine":
		return "Run again with --engine turbo."
	case "unlike_cache":
		return "Time the loader in the state that training will live in: after a whole epoch if the data stays cached, and otherwise on a new shuffle."
	case "unfinished":
		return "Run the command by itself to see whether it hangs. If it is only slow to print, make it print more often or raise --cmd-timeout."
	case "cpu_only":
		return "Move the network and its batches to the GPU, and check with iobound gpus --watch."
	case "data_timer":
		return "Without a synchronise in each step, a timer books the GPU's time as waiting or the reverse. " +
			"Check also that --network, --dtype, --batch-size and the data are the job's."
	case "job_slower":
		if r.Verdict.SupplyFrom == "" || standsIn(r) {
			return timeYourLoader + ". If that is fast enough, the time goes on something else in the loop: logging, metrics, or a step unlike the one measured."
		}
		return "Profile the loop: the time goes on something beside loading and the measured step, such as logging, metrics or the exchange of gradients."
	case "job_faster":
		return "The job is unlike what was measured. Check that the data, --recipe, --batch-size, --dtype, --compile and --gpus are its own, and that it ran on this machine."
	}
	return timeYourLoader + ": its decoders for these formats are likely faster."
}

// noisiest is the one with the widest interval, of the rates that a verdict compares.
func noisiest(r *result.Result) (widest stageRate) {
	compared := []stageRate{{name: "the pipeline", rate: judgedPoint(r).Rate}, {name: "demand", rate: r.Demand.Rate}}
	if rate := r.Storage.Rate(); rate != nil && r.Verdict.SlowestStage == "storage" {
		compared = append(compared, stageRate{name: "storage", rate: *rate})
	}
	if heldBack(r) {
		compared = append(compared, stageRate{name: "decoding beside training", rate: r.Sharing.Decoding})
	}
	if r.Loader != nil {
		compared = append(compared, stageRate{name: "the loader", rate: r.Loader.Rate})
	}
	if r.Achieved != nil {
		compared = append(compared, stageRate{name: "your job", rate: r.Achieved.Rate})
	}
	for _, one := range compared {
		if widest.name == "" || intervalFactor(one.rate) >= intervalFactor(widest.rate) {
			widest = one
		}
	}
	return widest
}

func intervalFactor(rate result.Rate) float64 { return rate.Interval[1] / rate.ImagesPerSec }

// judgedPoint is the pipeline with the workers that the verdict is for.
func judgedPoint(r *result.Result) result.Point {
	for _, p := range r.Pipeline.Sweep {
		if p.Workers == r.Verdict.Workers {
			return p
		}
	}
	return r.Pipeline.Point
}

func tooNoisy(r *result.Result) bool { return intervalFactor(noisiest(r).rate) >= noisyFactor }

func noiseText(r *result.Result) string {
	n := noisiest(r)
	if len(n.rate.Trials) < 2 {
		return "one trial is too few to tell which stage is the limit"
	}
	var trials []float64
	for _, trial := range n.rate.Trials {
		trials = append(trials, float64(trial.Images)/trial.Seconds)
	}
	return fmt.Sprintf("the measurement was too noisy (in %s, %s gave %s to %s img/s)%s", human.Count(len(trials), "trial"), n.name,
		human.Number(slices.Min(trials)), human.Number(slices.Max(trials)), otherProcesses(r))
}

// otherProcesses is a clause that names them as a cause, or empty.
func otherProcesses(r *result.Result) string {
	others := judgedPoint(r).OtherCPUs
	if others < notableOtherCPUs*float64(r.Host.CPUs) {
		return ""
	}
	return fmt.Sprintf("; other processes used %s of %s", twoDigits(others), human.Count(r.Host.CPUs, "CPU"))
}

func noiseAdvice(r *result.Result) string {
	switch noisy := noisiest(r).name; {
	case noisy == "your job", noisy == "demand" && r.Demand.Origin != "", noisy == "the loader" && r.Loader.Source == "log":
		return "Give a longer log, or let the job run for longer, so that its stalls average out."
	case otherProcesses(r) != "":
		return "Run again when the machine is quiet."
	}
	return "Narrow the intervals with more --trials or a longer --duration."
}
