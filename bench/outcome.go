package bench

import (
	"context"
	"errors"
	"runtime"
	"time"

	"github.com/iobound/iobound/bench/internal/ranks"
	"github.com/iobound/iobound/bench/internal/warnings"
	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/address"
	"github.com/iobound/iobound/internal/host"
	"github.com/iobound/iobound/loader"
)

func newResult(s Settings) *result.Result {
	return &result.Result{Format: result.Format, Started: time.Now().UTC().Truncate(time.Second), Warnings: append([]string{}, s.Warnings...)}
}

// describeSource fills in the data set and the machine.
func (r *run) describeSource() {
	info := r.source.data.Info()
	r.out.Dataset = result.Dataset{
		Kind: info.Kind, Layout: info.Layout, Set: info.Set, Root: info.Root,
		Images: info.Images, Estimated: info.Estimated, Bytes: info.Bytes, Generated: r.source.generated,
		ImagesPerSample: info.ImagesPerSample, Understood: info.Understood,
	}
	r.out.Dataset.Packed = info.Packed
	r.out.Dataset.HasBoxes = info.HasBoxes
	if !r.source.generated {
		r.out.Dataset.Paths = info.Paths
	}
	r.out.Host = describeHost(r.settings, r.group)
}

func describeHost(s Settings, group *ranks.Group) result.Host {
	described := result.Host{
		CPUs: wholeCPUs(group), CPUModel: host.CPUModel(), Platform: runtime.GOOS + "/" + runtime.GOARCH,
		MachineCPUs: host.MachineCPUs(), CPUQuota: host.CPUQuota(), MemoryBytes: host.AvailableMemory(),
		Compiler: runtime.Version(), Version: s.Version,
	}
	if group != nil {
		described.CPUShare = group.Allocation().CPUs
		described.MemoryShareBytes = group.Allocation().Memory()
	}
	return described
}

// judge gives the verdict, and the warnings that go with it.
func (r *run) judge(context.Context) error {
	r.out.Verdict = result.Judge(r.out)
	finished := warnings.Run{
		Result: r.out, Data: r.source.data.Info(), Looped: r.harness.Cache.Looped(),
		PlannedTrials: r.settings.Trials, PacedBatches: r.measured.machine.PacedBatches(),
		LoaderWorkers: r.settings.Loader.Workers, RanksOnSharedMemory: r.group.Allocation().OnSharedMemory, TensorBytes: r.harness.SlotBytes,
	}
	if room, known := host.SharedMemoryBytes(); known {
		finished.SharedMemory = &room
	}
	finished.Check()
	warnings.AddAll(r.out, finished.Data.Warnings)
	return nil
}

// finish returns the result, or what a run on its own had measured when it was interrupted or reached a cap.
func (r *run) finish(ctx context.Context, err error) (*result.Result, error) {
	stopped := ctx.Err() != nil || errors.Is(err, loader.ErrCap)
	if err != nil && (!stopped || r.group != nil || !r.markInterrupted()) || r.out == nil {
		return nil, err
	}
	r.out.Command = address.RedactWords(r.settings.Command)
	r.settings.Guard.check(r.out)
	return r.out, err
}

// markInterrupted reports whether the result has any trial. It gets no verdict, since a stage that was not reached may be the limit.
func (r *run) markInterrupted() bool {
	out := r.out
	if s := out.Storage; s != nil && s.Cold == nil && s.Warm == nil {
		out.Storage = nil
	}
	if len(out.Pipeline.Sweep) == 0 {
		out.Pipeline = result.Pipeline{}
	}
	if r.measured == nil || out.Pipeline.Sweep == nil && out.Storage == nil && (out.Demand == nil || len(out.Demand.Trials) == 0) {
		return false
	}
	out.Interrupted = true
	warnings.AddAll(out, r.source.data.Info().Warnings)
	return true
}
