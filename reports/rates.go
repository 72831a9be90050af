package reports

import (
	"fmt"
	"strings"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/human"
)

// stageRate is one rate with the words that go beside it, in text and in the picture.
type stageRate struct {
	name string
	rate result.Rate
	// caption is a word or two, and detail a line.
	caption, detail string
}

// label is the name for people. The name itself is also a row's in Markdown.
func (s stageRate) label() string { return strings.Replace(s.name, "in step", "synchronous", 1) }

// stageRates lists supply, stage by stage, and then demand.
func stageRates(r *result.Result) (rates []stageRate) {
	storage := func(rate *result.Rate, cache string) {
		if rate != nil {
			rates = append(rates, stageRate{"storage", *rate, cache, fmt.Sprintf("reading only, %s, %s/s", cache, bytesPerSecond(r, rate.ImagesPerSec))})
		}
	}
	if s := r.Storage; s != nil && s.State == "" && s.AsFound != nil {
		storage(s.AsFound, "cache as found")
	} else if s.InObjectStorage() {
		storage(s.Cold, result.ObjectFileSystem)
	} else if s != nil {
		storage(s.Cold, "cold cache")
		storage(s.Warm, "warm cache")
	}
	for i, p := range r.Pipeline.Sweep {
		if heldBack(r) && p.Workers == r.Verdict.Workers {
			rates = append(rates, stageRate{"pipeline", result.Rate{ImagesPerSec: machineRate(r.Verdict), Basis: "derived"}, "beside training",
				fmt.Sprintf("engine %s during training; with the GPU to itself, %s img/s", r.Pipeline.Engine, human.Number(p.ImagesPerSec))})
		} else if p.Workers == r.Pipeline.Workers || r.Verdict != nil && p.Workers == r.Verdict.Workers || r.Cluster != nil && i == len(r.Pipeline.Sweep)-1 {
			caption, workers := human.Count(p.Workers, "worker"), human.Count(p.Workers, "worker")
			if r.Cluster != nil {
				workers = fmt.Sprintf("the total of %d ranks, %s", len(r.Ranks), workers)
			}
			rates = append(rates, stageRate{"pipeline", p.Rate, caption,
				fmt.Sprintf("%s, engine %s, %s CPU ms per image%s", workers, r.Pipeline.Engine, human.Number(p.CPUMillisPerImage), fallbackNote(p))})
		}
	}
	if f := r.Pipeline.Fast; f != nil {
		rates = append(rates, stageRate{"pipeline", f.Rate, "engine fast", fmt.Sprintf("%s, engine fast, %sx engine turbo in alternating trials%s",
			human.Count(f.Workers, "worker"), gainText(f.ImagesPerSec/f.Before.ImagesPerSec), fallbackNote(f.Point))})
	}
	rates = append(rates, synchronousRate(r)...)
	if l := r.Loader; l != nil {
		caption := "your own"
		if l.Source == "torch" {
			caption = "stock, " + human.Count(l.Workers, "worker")
		}
		rates = append(rates, stageRate{"loader", l.Rate, caption, loaderDetail(l)})
	}
	if t := r.Transfer; t != nil && !behindGPUEngine(r) {
		rates = append(rates, stageRate{"transfer", t.Rate, "pinned", fmt.Sprintf("copy to %s, %s/s pinned, %s/s pageable",
			human.Count(t.GPUs, "GPU"), human.Bytes(int64(t.PinnedBytesPerSec)), human.Bytes(int64(t.PageableBytesPerSec)))})
	}
	if d := r.Demand; d != nil {
		caption := d.Basis
		if d.LowerBound {
			caption = "lower bound"
		}
		rates = append(rates, stageRate{"demand", d.Rate, caption, demandDetail(d)})
	}
	return rates
}

// fallbackNote explains why engine fast gained less than it can.
func fallbackNote(p result.Point) string {
	const notableShare = 0.1
	if p.FallbackShare < notableShare {
		return ""
	}
	return fmt.Sprintf("; it left %s of the images to engine turbo", human.Percent(p.FallbackShare))
}

// achievedRate goes beside the prediction. It is there if the user's job was read.
func achievedRate(r *result.Result) []stageRate {
	a := r.Achieved
	if a == nil {
		return nil
	}
	detail := "your job, from " + logName(a.Log)
	if a.DataWaitShare != nil {
		detail += fmt.Sprintf(", whose timer says %s waiting", human.Percent(*a.DataWaitShare))
	}
	if r.Verdict != nil && r.Verdict.RunningAt != "" {
		detail += "; it is running at " + speedOf(r)
	}
	return []stageRate{{"achieved", a.Rate, "your job", detail}}
}

func logName(l result.Log) string {
	const most = 60
	return fmt.Sprintf("%s (%s)", human.Clip(l.Origin, most), l.Shape)
}

func loaderDetail(l *result.Loader) string {
	if l.Source != "torch" {
		return l.Name() + ", from " + logName(l.Log)
	}
	detail := fmt.Sprintf("%s, batch %d, %s", l.Name(), l.BatchSize, l.Software)
	if l.Processes > 1 {
		detail += fmt.Sprintf(", over %d processes", l.Processes)
	}
	return detail
}

func demandDetail(d *result.Demand) string {
	switch {
	case d.Source == "stated":
		return "--gpu-rate"
	case d.Synthetic:
		return "your job on synthetic data, from " + logName(d.Log)
	case d.Origin != "" && d.LowerBound:
		return "a lower bound, as your job's rate includes any waiting for data"
	case d.Origin != "":
		return "your job's steps without their data time, an estimate"
	}
	precision, gpu := d.Precision, d.GPU
	if precision != "float32" {
		precision = "mixed precision (" + precision + ")"
	}
	if d.Compiled {
		precision += ", compiled"
	}
	if len(d.Devices) > 1 {
		gpu = fmt.Sprintf("%d of %s", d.GPUs, gpu)
	} else if d.GPUs > 1 {
		gpu = fmt.Sprintf("%d times one %s", d.GPUs, gpu)
	}
	if d.Source == "reference" && d.Basis != "reference" {
		gpu = "from the reference for " + gpu
	}
	return fmt.Sprintf("%s at %dx%d, %s, %s per GPU, %s", d.Network, d.ImageSize[0], d.ImageSize[1], precision, human.Count(d.BatchPerGPU, "image"), gpu)
}

// margin is the 95% interval's half-width as a share, or empty without one. Beyond a
// factor of two the interval is too lopsided for that, and the figure would mean nothing.
func margin(rate result.Rate) string {
	if rate.Interval[1] == 0 {
		return ""
	}
	if intervalFactor(rate) > 2 {
		return "noisy"
	}
	return fmt.Sprintf("±%.0f%%", max(1, 100*(rate.Interval[1]-rate.Interval[0])/2/rate.ImagesPerSec))
}

// trainingLine is the predicted rate of training, and is empty without a verdict.
func trainingLine(r *result.Result) string {
	v := r.Verdict
	if v == nil {
		return ""
	}
	rate, epoch := human.Number(v.PredictedImagesPerSec)+" img/s", human.Seconds(v.EpochSeconds)+" per epoch"
	if r.Dataset.Generated {
		epoch += " of ImageNet"
	}
	if r.Demand.LowerBound && v.GPUWaitShare == 0 {
		return fmt.Sprintf("%s or more, since demand is a lower bound, so at most %s", rate, epoch)
	}
	source := map[string]string{"": "if iobound's pipeline feeds it", "loader": "if this loader feeds it", "job": "as in your job"}[v.SupplyFrom]
	line := fmt.Sprintf("%s %s, or %s", rate, source, epoch)
	if v.GPUWaitShare > 0 && v.PredictedImagesPerSec < v.SupplyImagesPerSec {
		cost := "the copy to the GPU"
		if behindGPUEngine(r) {
			cost = "decoding on the GPU"
		}
		line += fmt.Sprintf("; %s takes %s of the time", cost, human.Percent(v.GPUWaitShare))
	}
	if v.LostToTrainerShare > 0 && v.PredictedImagesPerSec == v.SupplyImagesPerSec {
		line += fmt.Sprintf("; training's own CPU time slows the loader by %s", human.Percent(v.LostToTrainerShare))
	}
	return line
}

// allRates are the bars of a result.
func allRates(r *result.Result) []stageRate {
	if r.Trace != nil {
		return jobRates(r)
	}
	return append(stageRates(r), achievedRate(r)...)
}
