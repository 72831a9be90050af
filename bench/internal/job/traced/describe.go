package traced

import (
	"cmp"
	"slices"

	"github.com/iobound/iobound/bench/internal/ranks"
	"github.com/iobound/iobound/bench/internal/warnings"
	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/address"
	"github.com/iobound/iobound/internal/host"
)

// lagging is the share of the typical rank's rate below which a loader is a straggler.
const lagging = 0.8

// describe fills in what the job's ranks said of themselves.
func (q Request) describe(out *result.Result, hellos []hello) error {
	h := hellos[0]
	out.Trace = &result.Trace{Command: address.RedactWords(q.Command), DataLoader: h.DataLoader, NoTraining: !h.Trains}
	out.Trace.DataLoader.BatchSize = max(h.BatchSize, h.BatchImages)
	for rank, one := range hellos {
		out.Trace.Ranks = append(out.Trace.Ranks, result.JobRank{Rank: rank, Node: one.Node})
	}
	out.Dataset = result.Dataset{Kind: "job", Layout: h.Dataset, Images: h.Samples}
	out.Settings = result.Settings{BatchSize: out.Trace.DataLoader.BatchSize * len(hellos), Pixels: h.Dtype}
	copy(out.Settings.Shape[:], h.Shape)
	own := usableCPUs()
	if q.Group != nil {
		own = q.Group.Allocation().CPUs
	}
	each, err := ranks.Gather(q.Group, "the CPUs", own)
	for _, cpus := range each {
		out.Trace.CPUs += cpus
	}
	return err
}

func usableCPUs() float64 {
	cpus := float64(host.CPUs())
	return min(cpus, cmp.Or(host.CPUQuota(), cpus))
}

func newDemand(rate result.Rate, source string, hellos []hello) *result.Demand {
	h := hellos[0]
	d := &result.Demand{Rate: rate, Source: source, Software: h.Software}
	for _, one := range hellos {
		d.GPUs += len(one.GPUs)
	}
	if len(h.GPUs) > 0 {
		// A rank may hold a little memory on another's GPU.
		if len(hellos) > 1 {
			d.GPUs = min(d.GPUs, len(hellos))
		}
		d.GPU, d.BatchPerGPU = h.GPUs[0].Name, max(h.BatchSize, h.BatchImages)*len(hellos)/d.GPUs
	}
	if len(h.Shape) == 3 {
		d.ImageSize = [2]int(h.Shape[1:])
	}
	return d
}

// compareRanks names the slowest rank, by a speed of each, and those that lag well behind the typical one.
func compareRanks(out *result.Result, launcher string, speed func(result.JobRank) float64) {
	each := slices.Clone(out.Trace.Ranks)
	if len(each) < 2 {
		return
	}
	slices.SortStableFunc(each, func(a, b result.JobRank) int { return cmp.Compare(speed(a), speed(b)) })
	typical, nodes := each[len(each)/2], map[string]bool{}
	c := &result.Cluster{Launcher: cmp.Or(launcher, "the job"), Synchronous: out.Loader.Rate, SlowestRank: each[0].Rank, TypicalRank: typical.Rank}
	for _, one := range each {
		nodes[one.Node] = true
		if share := speed(one) / speed(typical); share < lagging {
			c.Stragglers = append(c.Stragglers, result.Straggler{Rank: one.Rank, Part: "loader", Share: share})
		}
	}
	c.Nodes = len(nodes)
	out.Cluster = c
}

// describeSteps takes a straggler's own, since the others wait for it.
func describeSteps(out *result.Result, timed events, ofRank func(int) events) profile {
	t := out.Trace
	t.WorkerCPUs = workerCPUs(out, timed)
	each := cpusPerWorker(out, out.Loader, timed)
	if out.Cluster != nil && out.Cluster.Stragglers != nil {
		timed = ofRank(out.Cluster.SlowestRank)
	}
	p := newProfile(timed, each)
	out.Loader.Steps, t.HelperShare = p.steps, p.helperShare
	return p
}

// workerCPUs is how many CPUs the workers may run on together. It is 0 on several nodes, which number theirs alike.
func workerCPUs(out *result.Result, timed events) float64 {
	if out.Cluster != nil && out.Cluster.Nodes > 1 {
		return 0
	}
	return min(float64(timed.countCPUs()), out.Trace.CPUs)
}

// cpusPerWorker takes a loader and its own batches, since a baseline's workers may differ from the job's.
func cpusPerWorker(out *result.Result, l *result.Loader, timed events) float64 {
	return cmp.Or(workerCPUs(out, timed), out.Trace.CPUs) / float64(max(l.Workers, l.Processes))
}

func warnOfHook(out *result.Result, seen events) {
	if faults := seen.of("fault"); len(faults) > 0 {
		warnings.Add(out, "iobound's hook had a fault, so some figures may be missing: %s.", faults[0].Message)
	}
	if seen.has("no_landlock") {
		warnings.Add(out, "This kernel has no Landlock. What the job saved through Python or PyTorch was thrown away, "+
			"but a file that other native code wrote may hold a model that saw replayed batches.")
	}
	if out.Loader != nil && out.Loader.Steps == nil {
		warnings.Add(out, "No batch's steps could be timed, so the cause is not known.")
	}
}
