package result

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
)

// Sizes come from samples, which differ a little even of the same data.
const sampledChange = 0.1

type changeList []Change

func (l *changeList) add(what string, old, now any) {
	if before, after := fmt.Sprint(old), fmt.Sprint(now); before != after {
		*l = append(*l, Change{what, cmp.Or(before, "none"), cmp.Or(after, "none")})
	}
}

// addKnown is for what an older result, or another system, may not hold.
func (l *changeList) addKnown(what, old, now string) {
	if old != "" && now != "" {
		l.add(what, old, now)
	}
}

func unlikeSettings(baseline, candidate *Result) []Change {
	if baseline.Trace != nil || candidate.Trace != nil {
		return unlikeTraces(baseline, candidate)
	}
	var l changeList
	old, now := baseline.Settings, candidate.Settings
	l.add("recipe", old.Recipe, now.Recipe)
	if old.Recipe == now.Recipe {
		l.add("flip", old.Flip, now.Flip)
		l.add("random crop", old.RandomCrop, now.RandomCrop)
		l.add("crop area", old.Area, now.Area)
		l.add("crop aspect", old.Aspect, now.Aspect)
		l.add("crop side", old.Side, now.Side)
		l.add("scale", old.Scale, now.Scale)
	}
	// Where the data decides the shape, it decides the default batch too.
	if old.ShapeVaries && now.ShapeVaries {
		l.add("channels", old.Shape[0], now.Shape[0])
	} else {
		l.add("shape", old.shapeText(), now.shapeText())
		l.add("batch size", old.BatchSize, now.BatchSize)
	}
	// A run that counted files has another unit than one that counts samples.
	if before, after := baseline.Dataset, candidate.Dataset; math.Abs(math.Log(max(1, before.ImagesPerSample)/max(1, after.ImagesPerSample))) > sampledChange {
		l.add("images per sample", before.imagesPerSampleText(), after.imagesPerSampleText())
	}
	l.add("pixels", old.Pixels, now.Pixels)
	l.add("engine", baseline.Pipeline.Engine, candidate.Pipeline.Engine)
	l.add("ranks", max(1, len(baseline.Ranks)), max(1, len(candidate.Ranks)))
	l.add("workers", baseline.Pipeline.Workers, candidate.Pipeline.Workers)
	l.add("cache", cmp.Or(old.Cache, "as found"), cmp.Or(now.Cache, "as found"))
	// Another kind of data set brings its own order.
	if baseline.Dataset.Kind == candidate.Dataset.Kind {
		l.add("order", old.Order, now.Order)
	}
	if old, now := baseline.ownLoader(), candidate.ownLoader(); old != nil && now != nil && now.Baseline == nil && min(old.Workers, now.Workers) > 0 {
		l.add("loader workers", old.Workers, now.Workers)
	}
	return l
}

func (s Settings) shapeText() string {
	return fmt.Sprintf("%dx%dx%d", s.Shape[0], s.Shape[1], s.Shape[2])
}

func (d Dataset) imagesPerSampleText() string { return fmt.Sprintf("%.3g", max(1, d.ImagesPerSample)) }

func changes(baseline, candidate *Result) []Change {
	if baseline.Trace != nil || candidate.Trace != nil {
		return traceChanges(baseline, candidate)
	}
	l := dataChanges(baseline.Dataset, candidate.Dataset)
	if baseline.Dataset.Kind != candidate.Dataset.Kind {
		l.add("order", baseline.Settings.Order, candidate.Settings.Order)
	}
	if baseline.Settings.ShapeVaries && candidate.Settings.ShapeVaries {
		l.add("average shape", baseline.Settings.shapeText(), candidate.Settings.shapeText())
		l.add("batch size", baseline.Settings.BatchSize, candidate.Settings.BatchSize)
	}
	if baseline.Pipeline.Engine == candidate.Pipeline.Engine {
		l.addKnown("decoding library", baseline.Pipeline.Library, candidate.Pipeline.Library)
	}
	l.add("readers", baseline.Pipeline.Readers, candidate.Pipeline.Readers)
	old, now := baseline.Host, candidate.Host
	l.addKnown("iobound", old.Version, now.Version)
	l.addKnown("compiler", old.Compiler, now.Compiler)
	l.addKnown("CPU", old.CPUModel, now.CPUModel)
	l.add("usable CPUs", baseline.usableCPUs(), candidate.usableCPUs())
	l.addKnown("platform", old.Platform, now.Platform)
	if old, now := baseline.Storage, candidate.Storage; old != nil && now != nil {
		l.addKnown("file system", old.FileSystem, now.FileSystem)
	}
	if old, now := baseline.Loader, candidate.Loader; old != nil && now != nil && now.Baseline == nil {
		l.addKnown("loader", old.Origin, now.Origin)
		l.addKnown("loader's libraries", old.Software, now.Software)
	}
	if old, now := baseline.Demand, candidate.Demand; old != nil && now != nil {
		l.addKnown("training libraries", old.Software, now.Software)
	}
	return l
}

func dataChanges(old, now Dataset) (l changeList) {
	differ := func(a, b float64) bool { return a > 0 && b > 0 && math.Abs(math.Log(a/b)) > sampledChange }
	l.add("kind of data", old.Kind, now.Kind)
	l.add("generated data", old.Generated, now.Generated)
	l.add("split", old.Set, now.Set)
	if !old.Estimated && !now.Estimated || differ(float64(old.Images), float64(now.Images)) {
		l.add("images", old.Images, now.Images)
	}
	if before, after := float64(old.Bytes)/float64(max(1, old.Images)), float64(now.Bytes)/float64(max(1, now.Images)); differ(before, after) {
		l.add("mean file size", fmt.Sprintf("%.1f kB", before/1e3), fmt.Sprintf("%.1f kB", after/1e3))
	}
	a, b := old.Profile, now.Profile
	if a == nil || b == nil || a.Sampled <= 0 || b.Sampled <= 0 {
		return l
	}
	if differ(float64(a.Width[1]), float64(b.Width[1])) || differ(float64(a.Height[1]), float64(b.Height[1])) {
		l.add("median image size", fmt.Sprintf("%dx%d", a.Width[1], a.Height[1]), fmt.Sprintf("%dx%d", b.Width[1], b.Height[1]))
	}
	if a.codecsDiffer(b) || b.codecsDiffer(a) {
		l.add("codec mix", a.codecMix(), b.codecMix())
	}
	return l
}

// codecsDiffer reports whether a codec's share differs by more than two samples of the same data would.
func (p *Profile) codecsDiffer(other *Profile) bool {
	const deviations = 3
	n, m := float64(p.Sampled), float64(other.Sampled)
	for name, count := range p.Codecs {
		here, there := float64(count), float64(other.Codecs[name])
		share := (here + there) / (n + m)
		if math.Abs(here/n-there/m) > min(deviations*math.Sqrt(share*(1-share)*(1/n+1/m)), 3*sampledChange) {
			return true
		}
	}
	return false
}

func (p *Profile) codecMix() string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(p.Codecs)) {
		parts = append(parts, fmt.Sprintf("%s %.0f%%", name, 100*float64(p.Codecs[name])/float64(p.Sampled)))
	}
	return strings.Join(parts, ", ")
}
