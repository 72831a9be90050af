// Package reports puts results into words and pictures: a summary, a PNG, an HTML page, comparisons,
// trends and the formats of CI tools. It works from the results alone.
package reports

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/human"
)

// headline is the verdict in one sentence, opening with whatever was guessed.
func headline(r *result.Result) string {
	switch {
	case r.Trace != nil:
		return sentences(answer(r), reason(r), caveat(r))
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

func capitalised(text string) string { return strings.ToUpper(text[:1]) + text[1:] }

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

func networkName(name string) string {
	if depth, ok := strings.CutPrefix(name, "resnet"); ok && strings.Trim(depth, "0123456789") == "" {
		return "ResNet-" + depth
	}
	return name
}

func standsIn(r *result.Result) bool {
	return r.Verdict.SupplyFrom == "loader" && r.Loader.Source == "torch"
}

func onGPU(r *result.Result) bool { return r.Pipeline.Decoded != nil }

// behindGPUEngine reports whether the prediction is for batches that are decoded where they are used.
func behindGPUEngine(r *result.Result) bool { return onGPU(r) && r.Loader == nil && r.Achieved == nil }

// heldBack reports whether the verdict rests on a GPU engine's rate beside training, and not on its own.
func heldBack(r *result.Result) bool {
	v := r.Verdict
	return v != nil && onGPU(r) && r.Sharing != nil && v.SlowestStage == "decode" && machineRate(v) < r.Pipeline.ImagesPerSec
}

// trustsIdleDecoder reports whether a GPU engine meets demand on a rate that was measured only apart from training.
func trustsIdleDecoder(r *result.Result) bool {
	return r.Verdict.Bound == "gpu" && behindGPUEngine(r) && r.Sharing == nil && r.Pipeline.Decoded.GPU > 0
}

// onlyMatchesAStage reports whether the job runs at a stage's rate, with no demand known beyond its own.
func onlyMatchesAStage(r *result.Result) bool {
	return r.Verdict.RunningAt != "" && r.Demand.LowerBound && r.Demand.Origin != "" && r.Verdict.Unclear != "cpu_only"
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

func machineRate(v *result.Verdict) float64 {
	return cmp.Or(v.MachineImagesPerSec, v.SupplyImagesPerSec)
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

func stageName(stage string) string {
	return map[string]string{"storage": "reading", "decode": "decoding", "transfer": "the copy to the GPU"}[stage]
}

func speedOf(r *result.Result) string {
	switch stage := r.Verdict.RunningAt; {
	case stage == "loader" && standsIn(r):
		return "that loader's speed"
	case stage == "loader":
		return "your loader's speed"
	case stage == "storage":
		return "the storage's speed"
	default:
		return "the speed of " + stageName(stage)
	}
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

func tooFewWorkers(r *result.Result) bool {
	return r.Pipeline.Workers < r.Verdict.Workers && r.Pipeline.ImagesPerSec < r.Demand.ImagesPerSec
}
