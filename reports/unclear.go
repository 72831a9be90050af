package reports

import (
	"fmt"
	"slices"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/human"
	"github.com/iobound/iobound/internal/rates"
)

const (
	// From noisyFactor between a rate and the end of its interval, noise is what keeps a verdict unclear.
	noisyFactor = 1.25
	// notableOtherCPUs is the share of the CPUs from which other processes are named.
	notableOtherCPUs = 0.1
)

func unclearAdvice(r *result.Result) string {
	switch r.Verdict.Unclear {
	case "overlap":
		if _, between := betweenPaceAndTotal(r); between {
			return "Some ranks get less of the shared CPUs or storage than others. Give each the same CPUs and similar shards, and run again with a longer --duration."
		}
		if tooNoisy(r) {
			return noiseAdvice(r)
		}
		return "Expect training to wait for data at times: there is nothing to spare for a busier machine or a slower loader."
	case "noisy":
		return noiseAdvice(r)
	case "cpus_unused":
		return "Run again when no other process or quota takes CPU time. If they also run during training, they are the limit."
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
		return "Time the loader as training will run it: after a whole epoch if the data stays cached, and otherwise on a new shuffle."
	case "unfinished":
		return "Run the command by itself to see whether it hangs. If it is only slow to print, make it print more often or raise --cmd-timeout."
	case "cpu_only":
		return "Move the network and its batches to the GPU, and check with iobound gpus --watch."
	case "data_timer":
		return "Without torch.cuda.synchronize() in each step, a timer can count the GPU's time as waiting, or the reverse. " +
			"Check also that --network, --dtype, --batch-size and the data are the job's."
	case "job_slower":
		if r.Verdict.SupplyFrom == "" || standsIn(r) {
			return "Either your loader is slow, or the time goes on something else in the loop, such as logging or metrics."
		}
		return "Profile the loop: the time goes on something other than loading and the measured step, such as logging, metrics or the exchange of gradients."
	case "job_faster":
		return "The job differs from what was measured. Check that the data, --recipe, --batch-size, --dtype, --compile and --gpus are its own, and that it ran on this machine."
	}
	return "Your own loader's decoders for these formats are probably faster."
}

// noisiest is the one with the widest interval, of the rates that a verdict compares.
func noisiest(r *result.Result) (widest stageRate) {
	compared := []stageRate{{name: "the pipeline", rate: judgedPoint(r).Rate}, {name: "demand", rate: r.Demand.Rate}}
	if rate := r.Storage.Rate(); rate != nil && r.Verdict.SlowestStage == "storage" {
		compared = append(compared, stageRate{name: "storage", rate: *rate})
	}
	if heldBack(r) {
		compared = append(compared, stageRate{name: "decoding during training", rate: r.Sharing.Decoding})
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

// trialSpread gives the slowest and the fastest trial of the noisiest rate. It is empty if there was only one.
func trialSpread(r *result.Result) string {
	n := noisiest(r)
	if len(n.rate.Trials) < 2 {
		return ""
	}
	trials := rates.OfTrials(n.rate.Trials)
	return fmt.Sprintf("in %s, %s gave %s to %s img/s", human.Count(len(trials), "trial"), n.name, human.Number(slices.Min(trials)), human.Number(slices.Max(trials)))
}

// usedByOthers is like "1.8 of 2 CPUs", or empty if other processes took little.
func usedByOthers(r *result.Result) string {
	others := judgedPoint(r).OtherCPUs
	if others < notableOtherCPUs*float64(r.Host.CPUs) {
		return ""
	}
	return twoDigits(others) + " of " + human.Count(r.Host.CPUs, "CPU")
}

func noiseAdvice(r *result.Result) string {
	switch noisy := noisiest(r).name; {
	case noisy == "your job", noisy == "demand" && r.Demand.Origin != "", noisy == "the loader" && r.Loader.Source == "log":
		return "Give a longer log, or let the job run for longer, so that its stalls average out."
	case usedByOthers(r) != "":
		return "Run again when the machine is quiet."
	}
	return "Run again with more --trials or a longer --duration."
}
