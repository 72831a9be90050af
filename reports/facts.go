package reports

import (
	"fmt"
	"slices"
	"strings"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/human"
)

// fact is a line of the diagnosis.
type fact struct{ Name, Text string }

// facts lists those that a result has.
func facts(r *result.Result) []fact {
	return slices.Concat(logFacts(r), clusterFacts(r), withText([]fact{
		{"epochs", epochLine(r)}, {"simulation", simulationLine(r)}, {"disk", diskLine(r)},
		{"objects", objectsLine(r)}, {"traffic", trafficLine(r.ObjectStorage)}, {"CPU", cpuLine(r)},
		{"nvJPEG", gpuDecodingLine(r)}, {"GPUs", deviceLine(r)}, {"workers", sweepLine(&r.Pipeline)},
		{"data", dataLine(r.Dataset)}, {"read as", r.Dataset.Understood}, {"recipe", recipeLine(r.Settings)},
	}))
}

func withText(all []fact) []fact {
	return slices.DeleteFunc(all, func(f fact) bool { return f.Text == "" })
}

func epochLine(r *result.Result) string {
	v, s := r.Verdict, r.Storage
	if v == nil || s == nil || v.FirstEpoch == nil || v.LaterEpochs == nil {
		return ""
	}
	if s.InObjectStorage() {
		return fmt.Sprintf("all alike: object storage has no page cache, so each downloads %s", human.Bytes(r.Dataset.Bytes))
	}
	line := fmt.Sprintf("first %s img/s (%s), later %s (%s): %s",
		human.Number(v.FirstEpoch.ImagesPerSec), human.Seconds(v.FirstEpoch.Seconds), human.Number(v.LaterEpochs.ImagesPerSec), human.Seconds(v.LaterEpochs.Seconds),
		cacheFit(r))
	if s.HitShare >= 0.005 {
		line += fmt.Sprintf(", which would serve %s of reads", human.Percent(s.HitShare))
	}
	return line
}

// slowFirstEpoch is empty unless reading uncached data costs the first epoch much.
func slowFirstEpoch(r *result.Result) string {
	const slow = 0.75
	v := r.Verdict
	if v == nil || v.FirstEpoch == nil || v.LaterEpochs == nil || r.Dataset.Generated || v.FirstEpoch.ImagesPerSec >= slow*v.LaterEpochs.ImagesPerSec {
		return ""
	}
	return fmt.Sprintf("The first epoch reads uncached data, and reaches only %s img/s.", human.Number(v.FirstEpoch.ImagesPerSec))
}

// cacheFit compares the data set with what can stay cached.
func cacheFit(r *result.Result) string {
	size := human.Bytes(r.Dataset.Bytes)
	if r.Cluster != nil && r.Cluster.Nodes > 1 && r.Dataset.Kind == "recordio" {
		size = "a node's part of " + size
	}
	fit := "fits in"
	if !r.Storage.Fits {
		fit = "is too large for"
	}
	c := r.Storage.Cache
	if c == nil {
		return fmt.Sprintf("%s %s the %s of memory available", size, fit, human.Bytes(r.Host.MemoryBytes))
	}
	basis := ""
	if c.Assumed {
		basis = " (assumed)"
	}
	switch {
	case c.Files > 0:
		return fmt.Sprintf("%s %s the %s files of %s%s", size, fit, human.Number(c.Files), c.Name, basis)
	case c.Bytes > 0:
		return fmt.Sprintf("%s %s the %s of %s%s", size, fit, human.Bytes(c.Bytes), c.Name, basis)
	}
	return c.String() + basis
}

// simulationLine is empty where the verdict is about the user's loader or job, of which the simulation says nothing.
func simulationLine(r *result.Result) string {
	p := r.Paced
	if p == nil || r.Verdict == nil || r.Verdict.SupplyFrom != "" || r.Achieved != nil {
		return ""
	}
	line := fmt.Sprintf("iobound's pipeline fed a simulated training loop for %s, which ", human.Seconds(p.Seconds))
	if p.WaitShare == 0 {
		return line + "never waited"
	}
	return line + fmt.Sprintf("waited %s of the time, and at most %s at once", human.Percent(p.WaitShare), human.Seconds(p.LongestStallSeconds))
}

// diskLine is about cold reads where there are any, since those show the storage.
func diskLine(r *result.Result) string {
	s := r.Storage
	if s.Detail() == nil || r.Dataset.Generated || s.InObjectStorage() {
		return ""
	}
	detail, parts := s.Detail(), []string{s.FileSystem + ", read from the page cache"}
	if s.ColdDetail != nil && s.ColdProof != nil {
		detail, parts[0] = s.ColdDetail, s.FileSystem+", read from the device"
		if !s.ColdProof.Proved {
			parts[0] = s.FileSystem + ", perhaps read from a cache"
		}
	}
	if detail.OpenMillis != nil {
		parts = append(parts, "open "+latencyText(detail.OpenMillis))
	}
	if detail.ReadMillis != nil {
		parts = append(parts, "read "+latencyText(detail.ReadMillis))
	}
	line := strings.TrimPrefix(strings.Join(parts, ", "), ", ")
	line += fmt.Sprintf("; %s img/s to a loader's %s", human.Number(detail.AtLoader.ImagesPerSec), human.Count(detail.AtLoader.Readers*max(1, len(r.Ranks)), "worker"))
	for i, p := range s.Orders {
		line += fmt.Sprintf("%s %s %s", map[bool]string{true: ";", false: ","}[i == 0], p.Order, human.Number(p.ImagesPerSec))
	}
	return line
}

func latencyText(l *result.Latency) string {
	return fmt.Sprintf("%s ms (p99 %s)", twoDigits(l.P50), twoDigits(l.P99))
}

func cpuLine(r *result.Result) string {
	split := r.Pipeline.CPUMillis
	if split == (result.CPUSplit{}) {
		return ""
	}
	line := fmt.Sprintf("ms per image: decode %s, resize %s", twoDigits(split.Decode), twoDigits(split.Resize))
	if split.Read > 0 {
		line += ", read " + twoDigits(split.Read)
	}
	if v := r.Verdict; v != nil && v.GPUsFed > 0 {
		line += fmt.Sprintf("; training needs %s CPUs for that", twoDigits(v.CoresNeeded))
		if fed := int(min(v.GPUsFed, 1e9)); fed >= 1 && r.Demand.GPUs > 0 {
			line += fmt.Sprintf(", and %s can feed %s of this kind", here(r), human.Count(fed, "GPU"))
		}
	}
	return line
}

// gpuDecodingLine is about the run's own engine, or else those that were tried as a fix.
func gpuDecodingLine(r *result.Result) string {
	var parts []string
	if d := r.Pipeline.Decoded; d != nil {
		counts := human.Count(d.GPU, "image") + " decoded on the GPU, "
		if r.Pipeline.Engine == "hybrid" {
			counts += human.Number(d.CPU) + " on the CPUs, "
		}
		parts = append(parts, counts+human.Number(d.Fallback)+" left to the CPUs as unsupported")
	}
	for _, e := range r.Experiments {
		if e.Engine != "" && e.After != nil {
			parts = append(parts, fmt.Sprintf("engine %s gives %s img/s", e.Engine, human.Number(e.After.ImagesPerSec)))
		}
	}
	if s := r.Sharing; s != nil {
		parts = append(parts, fmt.Sprintf("doing both at once, the GPU decoded %s img/s and trained at %s, %s below demand",
			human.Number(s.Decoding.ImagesPerSec), human.Number(s.Training.ImagesPerSec), human.Percent(s.CostShare)))
	}
	return strings.Join(parts, "; ")
}

func deviceLine(r *result.Result) string {
	d := r.Demand
	if d == nil || len(d.Devices) < 2 || r.Cluster != nil && r.Cluster.Nodes > 1 {
		return ""
	}
	rates := make([]string, len(d.Devices))
	for i, device := range d.Devices {
		rates[i] = fmt.Sprintf("%d: %s", device.CUDAID, human.Number(device.ImagesPerSec))
	}
	return strings.Join(rates, "   ") + " img/s"
}

func sweepLine(p *result.Pipeline) string {
	if len(p.Sweep) < 2 {
		return ""
	}
	points := make([]string, len(p.Sweep))
	for i, point := range p.Sweep {
		points[i] = fmt.Sprintf("%d: %s", point.Workers, human.Number(point.ImagesPerSec))
	}
	line := strings.Join(points, "   ") + " img/s"
	if p.KneeWorkers > 0 && p.KneeWorkers < p.Sweep[len(p.Sweep)-1].Workers {
		line += fmt.Sprintf(", with little gain past %d", p.KneeWorkers)
	}
	return line
}

func machineLine(r *result.Result) string {
	line := strings.TrimSpace(human.Count(r.Host.CPUs, "CPU") + " " + r.Host.CPUModel)
	if r.Cluster != nil {
		line += fmt.Sprintf(" (of %d on %s)", r.Host.MachineCPUs, human.Count(r.Cluster.Nodes, "node"))
	} else if r.Host.MachineCPUs > r.Host.CPUs {
		line += fmt.Sprintf(" (of the machine's %d)", r.Host.MachineCPUs)
	}
	if r.Pipeline.Engine == "" {
		return line // the run was interrupted before it
	}
	return fmt.Sprintf("%s, engine %s (%s)", line, r.Pipeline.Engine, r.Pipeline.Library)
}

func dataLine(d result.Dataset) string {
	name := "a generated sample"
	if len(d.Paths) > 0 {
		name = d.Paths[0]
	}
	if len(d.Paths) > 1 {
		name += fmt.Sprintf(" and %d more", len(d.Paths)-1)
	}
	images := human.Count(d.Images, "image")
	if d.ImagesPerSample > 1 {
		images = fmt.Sprintf("%s of %.3g images", human.Count(d.Images, "sample"), d.ImagesPerSample)
	}
	if d.Estimated {
		images = "about " + images
	}
	if d.Set != "" {
		images += " in set " + d.Set
	}
	line := fmt.Sprintf("%s: %s, %s, %s", name, images, human.Bytes(d.Bytes), d.Layout)
	if d.Root != "" {
		line += ", found in " + d.Root
	}
	return line
}

func recipeLine(s result.Settings) string {
	place := "centre"
	if s.RandomCrop {
		place = "random"
	}
	var steps []string
	switch {
	case s.Recipe == "train" || s.Side[0] > 0:
		steps = []string{place + " resized crop"}
	case s.Recipe == "val":
		steps = []string{"resize", place + " crop"}
	case s.Recipe == "crop":
		steps = []string{place + " crop", "no resize"}
	case s.Scale[0] > 0:
		steps = []string{fmt.Sprintf("short side %d, long side at most %d", s.Scale[0], s.Scale[1])}
	case s.Recipe == "detect":
		steps = []string{"short side 600"}
	default:
		steps = []string{"whole images"}
	}
	if s.Flip {
		steps = append(steps, "flip")
	}
	shape := fmt.Sprintf("%dx%dx%d", s.Shape[0], s.Shape[1], s.Shape[2])
	if s.ShapeVaries {
		shape = "about " + shape
	}
	line := fmt.Sprintf("%s (%s), %s %s, batch %d, %s order", s.Recipe, strings.Join(steps, ", "), shape, s.Pixels, s.BatchSize, s.Order)
	if s.Cache != "" {
		line += ", " + s.Cache + " cache"
	}
	return line
}
