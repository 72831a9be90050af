package result

import (
	"fmt"
	"math"
)

// A decoder under this share of the training rate beside it did not keep up.
const keptUp = 0.95

// Decoded counts the images of a GPU engine's trials by where they were decoded.
type Decoded struct {
	GPU int `json:"gpu"`
	// CPU are those that engine hybrid gave to the CPUs by choice, and Fallback those that nvJPEG could not take.
	CPU      int `json:"cpu"`
	Fallback int `json:"fallback"`
	// HuffmanOnCPU are those of GPU that reached a card without a hardware decoder in so small a batch that nvJPEG did most of the work on a CPU.
	HuffmanOnCPU int `json:"huffman_on_cpu,omitempty"`
}

// Sharing is the probe while its own process also decodes on the GPUs, at the rate of demand if it can.
type Sharing struct {
	Decoding Rate `json:"decoding"`
	Training Rate `json:"training"`
	// CostShare is the share of its rate that the probe lost.
	CostShare float64 `json:"cost_share"`
}

// onGPU reports whether the pipeline's batches end in GPU memory.
func (r *Result) onGPU() bool { return r.Pipeline.Decoded != nil }

// trainsBehindGPUEngine reports whether the prediction is for such batches, which need no copy.
func (r *Result) trainsBehindGPUEngine() bool {
	return r.onGPU() && r.Loader == nil && r.Achieved == nil
}

// sharedRate is the rate of training that never waits for a GPU engine.
func (r *Result) sharedRate() Rate {
	if r.Sharing == nil {
		return r.Demand.Rate
	}
	return r.Demand.with(r.Sharing.Training, math.Min)
}

// besideTraining is a GPU engine's rate where training holds the GPUs' decoders back, and whether it does.
func (r *Result) besideTraining(alone Rate, d *Decoded) (Rate, bool) {
	s := r.Sharing
	if s == nil || d == nil || s.Decoding.ImagesPerSec >= keptUp*s.Training.ImagesPerSec {
		return alone, false
	}
	// The CPUs of engine hybrid go on as they did.
	rate := s.Decoding.ImagesPerSec + alone.ImagesPerSec*float64(d.CPU)/float64(max(1, d.GPU+d.CPU+d.Fallback))
	if rate >= alike*alone.ImagesPerSec {
		return alone, false
	}
	return s.Decoding.times(rate / s.Decoding.ImagesPerSec), true
}

// tryGPUDecoding comes last, as the largest change to a training program.
func (a *advisor) tryGPUDecoding() {
	bound := a.verdict.Bound
	if a.onGPU() && (bound == "loader" || bound == "transfer") {
		_, heldBack := a.besideTraining(a.machine.full.Rate, a.machine.full.Decoded)
		a.offer(a.gpuFix(a.Pipeline.Engine, heldBack), gainOf(a.machine.Rate, a.supply.Rate), a.sharedRate())
	}
	var fix Fix
	var factor gain
	var best float64
	for _, e := range a.Experiments {
		if e.Name != "gpu_decode" || e.Before == nil || e.After == nil || bound == "storage" {
			continue
		}
		supply, heldBack := a.besideTraining(*e.After, e.Decoded)
		if bound == "decode" && !pairedGain(supply, *e.Before).counts() {
			continue
		}
		// Engine nvjpeg is first, and leaves the CPUs free, so hybrid must do better.
		if rate := min(a.storage, supply.ImagesPerSec, a.sharedRate().ImagesPerSec); rate >= minGain*best {
			fix, best = a.gpuFix(e.Engine, heldBack), rate
			factor = gainOf(supply, a.supply.Rate).atMost(a.storage / a.supply.ImagesPerSec)
		}
	}
	a.offer(fix, factor, a.sharedRate())
}

func (a *advisor) gpuFix(engine string, heldBack bool) Fix {
	basis := "measured"
	how, cost := "Decode the JPEGs on the GPU", "what that costs the training step was not measured"
	if engine == "hybrid" {
		how += " and the CPUs at once"
		if heldBack {
			basis = "derived" // the CPUs' part was measured apart from training
		}
	}
	if a.Sharing == nil {
		basis = "derived"
	} else {
		cost = fmt.Sprintf("sharing the GPU costs the training step %.0f%%", 100*a.Sharing.CostShare)
	}
	return Fix{Name: "gpu_decode", Basis: basis, SeenIn: "pipeline", Setting: fmt.Sprintf("%s (as DALI can; in iobound, --engine %s); %s", how, engine, cost)}
}
