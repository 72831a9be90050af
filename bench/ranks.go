package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/iobound/iobound/bench/internal/job"
	"github.com/iobound/iobound/bench/internal/ranks"
	"github.com/iobound/iobound/bench/internal/warnings"
	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/human"
)

const defaultRankTimeout = time.Minute

// Ranks places a process among several that measure as one, each on its shard of the data. The zero value is a run on its own.
type Ranks struct {
	Rank, Size int
	// Launcher names what started the ranks, and Job tells this launch from others, where it can.
	Launcher, Job string
	// Folder is one that all ranks can write, through which they keep in step. Without it, a rank measures its shard on its own.
	Folder string
	// Timeout gives up on a rank that is absent or silent for this long. The default is a minute.
	Timeout time.Duration
}

// LaunchedRanks reads the place that torchrun, mpirun, mpiexec or srun gave this process, if any.
func LaunchedRanks() (Ranks, error) {
	place, err := ranks.FromEnvironment()
	return Ranks{Rank: place.Rank, Size: place.Size, Launcher: place.Launcher, Job: place.Job}, err
}

// Abandon is for a rank that cannot call Measure. It tells the others why, so that they do not wait, and returns the error to show.
func (p Ranks) Abandon(ctx context.Context, cause error) error {
	_, group := p.join(ctx)
	return group.Leave(cause)
}

func (p Ranks) check() error {
	switch {
	case p.Size > ranks.MaxSize:
		return fmt.Errorf("--num-parts %d is more than the %d ranks that a run can have", p.Size, ranks.MaxSize)
	case p.Rank < 0 || p.Rank >= max(1, p.Size) || p.Timeout < 0:
		return fmt.Errorf("rank %d of %d with a timeout of %v is no place among ranks", p.Rank, p.Size, p.Timeout)
	}
	return nil
}

// meet reports whether there are others to keep in step with.
func (p Ranks) meet() bool { return p.Size > 1 && p.Folder != "" && p.check() == nil }

// join returns a context that ends if a rank is lost. The group is nil in a run on its own.
func (p Ranks) join(ctx context.Context) (context.Context, *ranks.Group) {
	if !p.meet() {
		return ctx, nil
	}
	return ranks.Join(ctx, ranks.Place{Rank: p.Rank, Size: p.Size, Launcher: p.Launcher, Job: p.Job}, p.Folder, cmp.Or(p.Timeout, defaultRankTimeout))
}

func (s Settings) checkRanks() error {
	switch {
	case !s.Ranks.meet():
		return s.Ranks.check()
	case s.GPU.Command != "":
		return errors.New("--gpu-cmd would start your job once on every rank; run it yourself, and give its log with --gpu-log")
	case s.Guard.BaselineCommand != "":
		return errors.New("--baseline-cmd needs a single rank; with several ranks, save a result and give it to --baseline")
	}
	return nil
}

// takeShard makes sure that all ranks cut up the same data set. It gives them rank 0's seed, so that one repeats the run.
func (r *run) takeShard(ctx context.Context) error {
	place, info := r.settings.Ranks, r.source.data.Info()
	if place.Size < 2 {
		return nil
	}
	type opened struct {
		Data string
		Seed uint64
	}
	own := opened{fmt.Sprintf("%s in %d bytes (%s)", human.Count(info.Images, "image"), info.Bytes, info.Layout), r.settings.Seed}
	all, err := ranks.Gather(r.group, "opening the data set", own)
	if err != nil {
		return err
	}
	if other := slices.IndexFunc(all, func(o opened) bool { return o.Data != all[0].Data }); other >= 0 {
		return fmt.Errorf("rank %d finds %s, and rank 0 finds %s; give every rank the same, whole data set", other, all[other].Data, all[0].Data)
	}
	if r.group == nil {
		warnings.Add(r.out, "This is part %d of %d, measured on its own. To measure the parts together, give each the same --out.", place.Rank, place.Size)
	}
	r.settings.Seed = all[0].Seed
	r.source.reopen = nil
	r.source.data, err = r.source.data.Shard(ctx, place.Rank, place.Size)
	return err
}

// agreeWithRanks makes sure that the ranks will take the same steps, with the same batch.
func (r *run) agreeWithRanks(context.Context) error {
	type plan struct {
		Settings    string
		Batch       int
		CPUsToSpare bool
	}
	s, h := r.settings, &r.harness
	own := plan{Batch: h.BatchSize, CPUsToSpare: !s.TestIO && h.CPUs > slices.Max(s.Workers)}
	own.Settings = fmt.Sprintf("%d trials of %v, workers %v, cache %s, order %s, recipe %s, %s, engine %s, demand %v, loader %q",
		s.Trials, s.Duration, r.typed.Workers, s.Cache, s.Order, h.Decode.Recipe.Name, h.Decode.Pixels, r.out.Pipeline.Engine, !s.TestIO, r.loaderKind())
	plans, err := ranks.Gather(r.group, "the settings", own)
	for rank, p := range plans {
		if p.Settings != plans[0].Settings {
			return fmt.Errorf("rank %d has (%s), and rank 0 has (%s); give every rank the same flags", rank, p.Settings, plans[0].Settings)
		}
		h.BatchSize = min(h.BatchSize, p.Batch)
		r.cpusToSpare = r.cpusToSpare || p.CPUsToSpare
	}
	r.out.Settings.BatchSize = h.BatchSize
	return err
}

// loaderKind tells the ways of timing a loader apart, as they take different steps.
func (r *run) loaderKind() string {
	switch command := r.settings.Loader.Command; {
	case r.loader == nil:
		return "none"
	case command == "":
		return "torch"
	case strings.Contains(command, job.WorkersMark):
		return "command with " + job.WorkersMark
	}
	return "command"
}

// combineRanks gives rank 0 the whole run's result, and judges that.
func (r *run) combineRanks(context.Context) error {
	if r.group == nil {
		return nil
	}
	each, err := ranks.Collect(r.group, "the results", r.out)
	if err != nil || !r.group.Leads() {
		r.out = nil
		return err
	}
	shared := r.job.Whole
	whole := r.group.Combine(each, shared.Demand)
	whole.Loader = cmp.Or(shared.Loader, whole.Loader)
	whole.Achieved = shared.Achieved
	whole.Verdict = result.Judge(whole)
	if h := whole.Host; 2*h.CPUs <= h.MachineCPUs && h.CPUQuota == 0 {
		warnings.Add(whole, "The ranks were bound to %d of the %d CPUs there are. If training gets more, "+
			"start them as it is started, such as with mpirun --bind-to none or srun --cpus-per-task.", h.CPUs, h.MachineCPUs)
	}
	r.out = whole
	return nil
}
