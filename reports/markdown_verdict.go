package reports

import (
	"fmt"
	"strings"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/human"
)

// markdownVerdict is the verdict as one sentence with its rates. Scripts read the Markdown, so it keeps the words "decode-bound" and the like.
func markdownVerdict(r *result.Result) string {
	switch {
	case r.Trace != nil:
		return headline(r)
	case r.Interrupted && len(r.Pipeline.Trials) == 0:
		return interruption(r) + " before it reached the pipeline, so there is no verdict."
	case r.Interrupted:
		return fmt.Sprintf("%s, so there is no verdict; in %s the pipeline delivered %s img/s with %s.", interruption(r),
			human.Count(len(r.Pipeline.Trials), "trial"), human.Number(r.Pipeline.ImagesPerSec), human.Count(r.Pipeline.Workers, "worker"))
	case r.Verdict == nil && r.Cluster != nil:
		sentence := fmt.Sprintf("The pipelines of %d ranks deliver %s img/s together, or %s in step with the slowest", len(r.Ranks),
			human.Number(fullSpeed(r.Pipeline).ImagesPerSec), human.Number(r.Cluster.Synchronous.ImagesPerSec))
		if r.Loader != nil {
			sentence += fmt.Sprintf(", and %s delivers %s", r.Loader.Name(), human.Number(r.Loader.ImagesPerSec))
		}
		return sentence + "."
	case r.Verdict == nil:
		sentence := fmt.Sprintf("The pipeline alone delivers %s img/s with %s", human.Number(r.Pipeline.ImagesPerSec), human.Count(r.Pipeline.Workers, "worker"))
		if r.Loader != nil {
			sentence += fmt.Sprintf(", and %s delivers %s", r.Loader.Name(), human.Number(r.Loader.ImagesPerSec))
		}
		return sentence + "."
	}
	return capitalised(condition(r) + finding(r) + paceSetter(r) + ".")
}

func condition(r *result.Result) string {
	d, job := r.Demand, ""
	if d.Source == "reference" || d.NetworkDefaulted {
		job = " " + networkName(d.Network)
		if d.ImageSize != [2]int{r.Settings.Shape[1], r.Settings.Shape[2]} {
			job += fmt.Sprintf(" at %dx%d", d.ImageSize[0], d.ImageSize[1])
		}
	}
	if d.Source == "reference" {
		// The table's cards are named like "NVIDIA H100 80GB HBM3".
		card, _, _ := strings.Cut(strings.TrimPrefix(d.GPU, "NVIDIA "), " ")
		if d.GPUs > 1 {
			job += fmt.Sprintf(" on %d %ss (reference cards)", d.GPUs, card)
		} else {
			job += " on an " + card + " (a reference card)"
		}
	}
	if r.Dataset.Generated {
		job += " with images like ImageNet's"
	}
	if standsIn(r) {
		job += " behind " + r.Loader.Name()
	}
	var guesses []string
	if job != "" {
		guesses = append(guesses, "you train"+job)
	}
	if trustsIdleDecoder(r) {
		guesses = append(guesses, "the GPU decodes as fast while it trains")
	}
	if guesses == nil {
		return ""
	}
	return "if " + strings.Join(guesses, ", and ") + ", "
}

// terms are the words and figures that findings are made of.
type terms struct {
	gpu, demand, machine string
	// supply has its unit, and delivers is a clause that says where it comes from.
	supply, delivers string
	achieved         string
}

func termsOf(r *result.Result) terms {
	v := r.Verdict
	t := terms{gpu: "the GPU", demand: human.Number(r.Demand.ImagesPerSec), supply: human.Number(v.SupplyImagesPerSec) + " img/s"}
	if r.Cluster != nil && v.SupplyFrom != "job" {
		t.supply += " in step"
	}
	if r.Demand.GPUs > 1 {
		t.gpu = fmt.Sprintf("the %d GPUs", r.Demand.GPUs)
	} else if r.Demand.GPUs == 0 && r.Cluster != nil {
		t.gpu = "the GPUs"
	}
	if r.Achieved != nil {
		t.achieved = human.Number(r.Achieved.ImagesPerSec) + " img/s"
	}
	t.machine = human.Number(machineRate(v))
	switch {
	case standsIn(r):
		t.delivers = "that loader delivers " + t.supply
	case v.SupplyFrom == "loader":
		t.delivers = "your loader delivers " + t.supply
	case v.SupplyFrom == "job":
		t.delivers = "your job gets " + t.supply
	case onGPU(r):
		t.delivers = "engine " + r.Pipeline.Engine + " can deliver " + t.supply
		if heldBack(r) {
			t.delivers += " beside training"
		}
	default:
		t.delivers = here(r) + " can deliver " + t.supply
	}
	return t
}

func finding(r *result.Result) string {
	v, t := r.Verdict, termsOf(r)
	wants := fmt.Sprintf("%s could take %s", t.gpu, t.demand)
	if r.Demand.LowerBound {
		wants += " or more"
	}
	switch {
	case onlyMatchesAStage(r):
		return fmt.Sprintf("training is running at %s: your job does %s, and %s", speedOf(r), t.achieved, t.delivers)
	case v.Bound == "unclear":
		return "the verdict is unclear: " + doubt(r, t)
	case v.Bound == "gpu" && v.SupplyImagesPerSec < r.Demand.ImagesPerSec:
		return fmt.Sprintf("training is GPU-bound: %s and %s can take %s", t.delivers, t.gpu, fedDemand(r))
	case v.Bound == "gpu" && v.SupplyFrom != "":
		return fmt.Sprintf("training is GPU-bound: %s and %s can take %s", t.delivers, t.gpu, t.demand)
	case v.Bound == "gpu" && r.Achieved != nil:
		return fmt.Sprintf("training is GPU-bound: your job does %s, %s can take %s, and %s", t.achieved, t.gpu, t.demand, t.delivers)
	case v.Bound == "gpu" && tooFewWorkers(r):
		return fmt.Sprintf("%s can keep %s busy, but not with %s: with %d %s can deliver %s against a demand of %s",
			here(r), t.gpu, human.Count(r.Pipeline.Workers, "worker"), v.Workers, map[bool]string{true: "it", false: "they"}[r.Cluster == nil], t.supply, t.demand)
	case v.Bound == "gpu":
		return fmt.Sprintf("training is GPU-bound as long as your loader keeps up: %s and %s can take %s", t.delivers, t.gpu, t.demand)
	case v.Bound == "loader":
		return fmt.Sprintf("training is loader-bound: %s and %s; %s", t.delivers, wants, nextLimit(r, t))
	case v.Bound == "transfer":
		return fmt.Sprintf("training is transfer-bound: the copy to the GPU carries %s img/s and %s", human.Number(r.Transfer.ImagesPerSec), wants)
	case v.SupplyFrom != "":
		return fmt.Sprintf("training is %s-bound: %s, %s holds iobound's own pipeline to %s, and %s", v.Bound, t.delivers, stageName(v.Bound), t.machine, wants)
	case v.Bound == "decode" && onGPU(r):
		return fmt.Sprintf("training is decode-bound: %s and %s", t.delivers, wants)
	case v.Bound == "decode":
		return fmt.Sprintf("training is decode-bound: %s can deliver %s and %s", human.Count(r.Host.CPUs, "CPU"), t.supply, wants)
	}
	return fmt.Sprintf("training is %s-bound: %s holds %s to %s and %s", v.Bound, stageName(v.Bound), here(r), t.supply, wants)
}

// fedDemand is the rate of training that waits for no loader, for a verdict whose prediction is that rate.
func fedDemand(r *result.Result) string {
	cost := "with the copy to it"
	if behindGPUEngine(r) {
		cost = "while it decodes"
	}
	return human.Number(r.Verdict.PredictedImagesPerSec) + " " + cost
}

func nextLimit(r *result.Result, t terms) string {
	switch v := r.Verdict; {
	case machineRate(v) > r.Demand.ImagesPerSec && onGPU(r):
		return fmt.Sprintf("engine %s could deliver %s, so the next limit is %s", r.Pipeline.Engine, t.machine, t.gpu)
	case v.SlowestStage == "decode" && onGPU(r):
		return fmt.Sprintf("engine %s could deliver %s", r.Pipeline.Engine, t.machine)
	case machineRate(v) > r.Demand.ImagesPerSec && r.Dataset.Generated:
		return fmt.Sprintf("the CPUs could deliver %s, so the next limit is %s", t.machine, t.gpu)
	case machineRate(v) > r.Demand.ImagesPerSec:
		return fmt.Sprintf("the storage and the CPUs could deliver %s, so the next limit is %s", t.machine, t.gpu)
	case v.SlowestStage == "decode" && r.Pipeline.Engine == "go":
		return fmt.Sprintf("the next limit is not known, as engine go's %s understates this machine", t.machine)
	default:
		return fmt.Sprintf("the next limit is %s, at %s", stageName(v.SlowestStage), t.machine)
	}
}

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

// noiseText is noiseReason as a clause.
func noiseText(r *result.Result) string {
	spread := trialSpread(r)
	if spread == "" {
		return "one trial is too few to tell which stage is the limit"
	}
	return "the measurement was too noisy (" + spread + ")" + otherProcesses(r)
}

func otherProcesses(r *result.Result) string {
	if used := usedByOthers(r); used != "" {
		return "; other processes used " + used
	}
	return ""
}

// paceSetter names a straggler that holds training back, or is empty.
func paceSetter(r *result.Result) string {
	if name := straggler(r); name != "" {
		return "; " + name + " sets the pace"
	}
	return ""
}
