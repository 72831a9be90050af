package reports

import (
	"fmt"
	"slices"
	"strings"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/human"
)

const (
	// A step with this share of the loader's time is named in the cause.
	namedShare = 0.2
	// A job that counts as fed is still told of a loss of this share of its time.
	slightLoss = 0.05
)

func waitsSlightly(r *result.Result) bool {
	return r.Trace != nil && r.Verdict.Bound == "gpu" && r.Verdict.GPUWaitShare >= slightLoss
}

// isOnlySlowed is true of a job whose loader's steps are known, and are not to blame.
func isOnlySlowed(r *result.Result) bool {
	return r.Verdict.Bound == "loader" && r.Verdict.Cause == "" && slices.Contains(r.Verdict.NoGain, "resize") && r.Loader.Steps != nil
}

// jobReason follows the answer. It may be empty.
func jobReason(r *result.Result) string {
	v := r.Verdict
	switch {
	case v == nil:
		return ""
	case v.TrainerBound && r.Trace.GPUBusyShare != nil:
		return fmt.Sprintf("The training process is the limit: the GPU is busy only %s of the time.", human.Percent(*r.Trace.GPUBusyShare))
	case v.Bound == "unclear":
		return jobDoubt(r)
	case v.Bound == "gpu":
		return ""
	}
	var sentences []string
	if cause := causeText(r); cause != "" {
		sentences = append(sentences, "Cause: "+cause+".")
	}
	if isOnlySlowed(r) {
		sentences = append(sentences, "Its batches come in time, but loading slows the training process down. Cheaper decoding did not change that.")
	}
	if hasFix(v, "collate") {
		sentences = append(sentences, fmt.Sprintf("Taking batches that are already made costs the job %s of its time.", human.Percent(handoverShare(r.Trace))))
	}
	if c := r.Cluster; c != nil && c.Stragglers != nil {
		sentences = append(sentences, capitalised(jobRankName(r, c.SlowestRank))+" holds the others up.")
	}
	switch reading := r.Storage.Rate(); {
	case v.Bound == "storage" || v.Bound == "decode":
		sentences = append(sentences, "iobound's own pipeline is no faster on this machine.")
	case v.WaitsHidden:
		sentences = append(sentences, "Its workers also wait, but they keep the CPUs full, so faster storage would gain little.")
	case reading != nil && v.Cause != "storage" && reading.Interval[0] > r.Demand.ImagesPerSec:
		sentences = append(sentences, "The disk is fast enough.")
	}
	return strings.Join(sentences, " ")
}

// handoverShare is the largest of any rank.
func handoverShare(t *result.Trace) (share float64) {
	for _, rank := range t.Ranks {
		share = max(share, rank.HandoverShare)
	}
	return share
}

func jobRankName(r *result.Result, rank int) string {
	return fmt.Sprintf("rank %d on %s", rank, r.Trace.Ranks[rank].Node)
}

func jobDoubt(r *result.Result) string {
	waited := human.Percent(*r.Achieved.DataWaitShare)
	switch r.Verdict.Unclear {
	case "data_timer":
		return fmt.Sprintf("It spent %s of its time waiting for batches, yet its GPU was busy nearly all of the time.", waited)
	case "noisy":
		return "Its speed changed too much from trial to trial."
	}
	return "With free data it is a little faster, but no more than its speed varies."
}

func causeText(r *result.Result) string {
	t := r.Trace
	switch r.Verdict.Cause {
	case "transform", "decode":
		return costliestSteps(r) + " in your loader"
	case "collate":
		return "putting samples together into batches (collate_fn)"
	case "storage":
		return "your loader spends most of its time waiting for reads"
	case "workers":
		if hasFix(r.Verdict, "lock") {
			return "your loader's workers wait for each other at a lock"
		}
		if t.DataLoader.Workers == 0 {
			return "num_workers is 0, so loading and training take turns"
		}
		return fmt.Sprintf("your loader has %s, and the machine has %s", human.Count(r.Loader.Workers, "worker"), cpusText(t.CPUs))
	case "worker_start":
		return "your loader's workers start again for every epoch"
	case "threads":
		return "thread pools in your loader's workers compete for the CPUs"
	case "affinity":
		return fmt.Sprintf("your loader's workers may run on only %s of the %s", human.Number(t.WorkerCPUs), cpusText(t.CPUs))
	case "transfer":
		if r.Verdict.Bound == "transfer" {
			return "copying batches to the GPU from memory that is not pinned"
		}
		return "passing batches from the workers to the training process"
	}
	return ""
}

func cpusText(cpus float64) string {
	if cpus == 1 {
		return "1 CPU"
	}
	return human.Number(cpus) + " CPUs"
}

// costliestSteps names the costliest step of the cause's kind, and the next of any kind if that is large too.
func costliestSteps(r *result.Result) string {
	steps := r.Loader.Steps
	if r.Verdict.WaitsHidden {
		steps = slices.DeleteFunc(slices.Clone(steps), func(s result.Step) bool { return s.Kind != r.Verdict.Cause && s.WaitMillis > s.MillisPerImage/2 })
	}
	first := slices.IndexFunc(steps, func(s result.Step) bool {
		return s.Kind == r.Verdict.Cause || s.Kind == "other" && r.Verdict.Cause == "transform"
	})
	if first < 0 {
		return "reading and decoding"
	}
	for i, s := range steps {
		if i != first && s.Share >= namedShare {
			return stepInCause(steps[first]) + " and " + stepInCause(s)
		}
	}
	return stepInCause(steps[first])
}

func stepInCause(s result.Step) string {
	switch s.Kind {
	case "decode":
		return "decoding"
	case "read":
		return "reading"
	}
	return s.Name
}

// jobAdvice is what there is to say beyond the fixes. It may be empty.
func jobAdvice(r *result.Result) string {
	v := r.Verdict
	switch {
	case v == nil:
		return ""
	case v.TrainerBound:
		return "Try a larger batch, torch.compile, or fewer calls that wait for the GPU, such as .item() in every step."
	case r.Trace.Observed && v.Bound != "gpu":
		return "A timer can miss or overstate what waiting costs. Run without --observe to measure that, and to try fixes."
	case v.Bound == "unclear":
		return "Run again while nothing else uses the machine, or with longer trials: --duration 5s."
	case waitsSlightly(r) && v.Fixes == nil:
		return fmt.Sprintf("There is little to gain: even free data would save only %s of the time.", human.Percent(v.GPUWaitShare))
	case v.Bound == "gpu" && v.Fixes == nil:
		return "Nothing needs changing: faster loading would not speed training up."
	case v.Fixes == nil && isOnlySlowed(r):
		return "No change that was tried helps. Fewer workers, or batches of uint8, may leave the training process more time."
	case v.Fixes == nil && v.NoGain != nil:
		return "No change that was tried helps. This loader needs more CPUs, or less work per image."
	}
	return ""
}
