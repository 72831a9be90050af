package result

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const (
	// shareDoubt is how far a step's share of the loader may be off.
	shareDoubt = 0.03
	// A smaller step is not worth changing the recipe for.
	leastStepShare = 0.1
)

var (
	// normalising are the steps that only turn bytes into normalised floats.
	normalising = regexp.MustCompile(`(?i)^(maybe)?to_?(tensor|dtype)$|^normalize$|^ConvertImageDtype$`)
	// shaping are those without which images cannot be put into a batch.
	shaping = regexp.MustCompile(`(?i)crop|resize|letterbox|pad|format|tensor|numpy|toimage|processor`)
)

// tracedFixes lists the changes that help, by gain, and the names of those that were tried and do not.
func (r *Result) tracedFixes(v *Verdict, loss gain) (fixes []Fix, noGain []string) {
	a := &advisor{Result: r, verdict: v}
	for _, t := range r.Loader.Tried {
		listed, basis := len(a.fixes), "measured"
		if t.Alone {
			basis = "derived"
		}
		a.list(Fix{Name: t.Name, Setting: t.Setting, Code: t.Code, Basis: basis, SeenIn: "your_loader"}, v.PredictedImagesPerSec, r.gainInJob(t, loss))
		if len(a.fixes) == listed {
			noGain = append(noGain, t.Name)
		}
	}
	if v.Bound == "unclear" {
		return nil, nil
	}
	if v.Cause == "workers" && r.queuesAtLock() {
		setting := "Hold the lock for less of each sample, or give each worker its own copy of what it guards"
		a.suggest(Fix{Name: "lock", Setting: setting})
	}
	if v.Cause == "affinity" && r.Trace.Observed {
		a.suggest(Fix{Name: "affinity", Setting: "Let the workers run on all CPUs, with os.sched_setaffinity in worker_init_fn"})
	}
	if v.Cause == "transfer" && r.waitsForHandovers(loss) {
		a.suggest(Fix{Name: "collate", Setting: "Put each batch into fewer tensors in collate_fn, since each one is handed over by itself"})
	} else if v.Bound != "gpu" && v.Bound != "transfer" {
		a.deriveFromSteps(loss)
		a.deriveFromRanks(loss)
	}
	slices.SortStableFunc(a.fixes, func(x, y Fix) int { return cmp.Compare(math.Round(y.Gain*20), math.Round(x.Gain*20)) })
	if v.Cause == "storage" {
		a.suggest(Fix{Name: "pack", Setting: "Copy the data to a local disk, or pack it into large files"})
	}
	if v.Cause == "decode" && r.Trace.DataLoader.IsPipeline() {
		a.suggest(Fix{Name: "resize", Setting: "Store the images smaller, with iobound pack --resize"})
	}
	return a.fixes, noGain
}

// gainInJob is never more than free data gives, but for changes that also spare the GPU a copy, which a replay has to make.
// Those stop at the rate that they reached: the loader may have been slower in their trials, and a GPU does not drift with it.
func (r *Result) gainInJob(t Tried, loss gain) gain {
	g := pairedGain(t.After, t.Before)
	switch {
	case t.Alone:
		return r.withFasterLoader(g, loss)
	case t.Name == "pin_memory" || t.Name == "loader" && r.Demand.GPUs > 0:
		most := max(loss.value, t.After.ImagesPerSec/r.Achieved.ImagesPerSec)
		return gain{min(g.low, most), min(g.value, most), g.high}
	}
	return gain{min(g.low, loss.value), min(g.value, loss.value), min(g.high, max(loss.high, loss.value))}
}

// withFasterLoader is the job's gain if its loader alone gets faster by a factor. Loading and training overlap as far as
// they do now: wholly on a GPU with CPUs to spare, and not at all without workers.
func (r *Result) withFasterLoader(factor, loss gain) gain {
	at := func(factor, loss float64) float64 {
		// These are shares of the job's present time.
		training, loading := min(1, 1/loss), min(1, r.Achieved.ImagesPerSec/r.Loader.ImagesPerSec)
		apart := min(1, (1-max(training, loading))/min(training, loading))
		unexplained := 1 - max(training, loading) - apart*min(training, loading)
		loading /= factor
		return 1 / (max(training, loading) + apart*min(training, loading) + unexplained)
	}
	value := at(factor.value, loss.value)
	return gain{min(value, at(factor.low, loss.low)), value, max(value, at(factor.high, loss.high))}
}

// without is the loader's gain if steps with a share of its workers' time took none.
func (r *Result) without(share float64) gain {
	const most = 0.99
	return gain{share - shareDoubt, share, share + shareDoubt}.through(func(share float64) float64 {
		factor := 1 / (1 - min(share, most)*r.workersBusyShare())
		if t := r.Trace; t.DataLoader.Workers > 0 && t.ReceiveShare > 0 {
			factor = min(factor, max(1, 1/t.ReceiveShare))
		}
		return factor
	})
}

// derive offers a fix that follows from measurements of the loader. A job that was only watched has too few for a figure.
// Workers that wait for each other get none either: what one saves, it may spend on waiting longer.
// Nor do those whose waits are hidden, since with less to compute those waits would count again.
func (a *advisor) derive(f Fix, factor, loss gain) {
	if a.Trace.Observed || a.shareOfSteps(lockStep, managerStep) >= leastStepShare || a.hidesWaits() {
		a.suggest(f)
		return
	}
	f.Basis, f.SeenIn = "derived", "your_loader"
	a.list(f, a.verdict.PredictedImagesPerSec, a.withFasterLoader(factor, loss))
}

// deriveWithout is for a fix that spares the workers a share of their time. It gets no figure if a trial speaks against that.
func (a *advisor) deriveWithout(f Fix, share float64, loss gain) {
	if a.clearsWork(share) {
		a.suggest(f)
		return
	}
	a.derive(f, a.without(share), loss)
}

func (a *advisor) deriveFromSteps(loss gain) {
	steps := slices.DeleteFunc(slices.Clone(a.Loader.Steps), func(s Step) bool { return s.Kind != "transform" })
	optional := slices.IndexFunc(steps, func(s Step) bool { return !normalising.MatchString(s.Name) && !shaping.MatchString(s.Name) })
	if optional >= 0 && steps[optional].Share >= leastStepShare {
		s := steps[optional]
		code := fmt.Sprintf("# take %s out of the training transforms", s.Name)
		if s.File != "" {
			code += fmt.Sprintf(" (%s:%d)", filepath.Base(s.File), s.Line)
		}
		setting := "Drop " + s.Name
		if a.Demand.GPUs > 0 {
			setting += ", or move it to the GPU, which then has more to do"
		}
		a.deriveWithout(Fix{Name: "drop_transform", Setting: setting, Code: code}, s.Share, loss)
	}
	var names []string
	share := 0.0
	for _, s := range steps {
		if normalising.MatchString(s.Name) {
			names = append(names, s.Name)
			share += s.Share
		}
	}
	if share >= leastStepShare && a.Demand.GPUs > 0 {
		code := fmt.Sprintf("# in place of %s:\ntransforms.PILToTensor()\n# in the training loop:\n", strings.Join(names, " and ")) +
			"images = normalize(images.to(device, non_blocking=True).float() / 255)"
		a.deriveWithout(Fix{Name: "gpu_normalize", Setting: "Keep batches as uint8, and normalise them on the GPU", Code: code}, share, loss)
	}
}

func (a *advisor) deriveFromRanks(loss gain) {
	if a.Cluster == nil || len(a.Cluster.Stragglers) == 0 {
		return
	}
	s := a.Cluster.Stragglers[0]
	setting := fmt.Sprintf("Make the loader of rank %d on %s as fast as the others", s.Rank, a.Trace.Ranks[s.Rank].Node)
	if more := len(a.Cluster.Stragglers) - 1; more > 0 {
		setting += fmt.Sprintf(", and do the same for %d more", more)
	}
	factor := gain{s.Share + shareDoubt, s.Share, s.Share - shareDoubt}.through(func(share float64) float64 { return 1 / max(share, shareDoubt) })
	a.derive(Fix{Name: "straggler", Setting: setting, Code: fmt.Sprintf("# look at the CPUs, the mounts and the shard of rank %d", s.Rank)}, factor, loss)
}
