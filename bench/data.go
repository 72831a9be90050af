package bench

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/iobound/iobound/internal/sample"
	"github.com/iobound/iobound/loader"
)

// source is the data set of a run.
type source struct {
	data *loader.Dataset
	// generated is set if made-up images stand in for the user's.
	generated bool
	// openTime is how long opening took, and reopen does that again. Both are for the time to a first batch, and may be unset.
	openTime time.Duration
	reopen   func(context.Context) (*loader.Dataset, error)
}

func (r *run) openData(ctx context.Context) error {
	paths := r.settings.Paths
	r.source.generated = len(paths) == 0
	if r.source.generated {
		folder, err := r.generateSample(ctx)
		if err != nil {
			return err
		}
		paths = []string{folder}
	}
	r.harness.Progress.Wait("opening the data set")
	start := time.Now()
	data, err := loader.Open(ctx, paths, r.settings.Data)
	if err != nil {
		return err
	}
	r.source.reopen = func(ctx context.Context) (*loader.Dataset, error) { return data.Reopen(ctx, r.settings.Data) }
	r.source.data = data
	r.source.openTime = time.Since(start)
	r.onClose(func() { _ = data.Close() }) // it was only read
	if check := r.settings.CheckData; check != nil {
		return check(data)
	}
	return nil
}

func (r *run) generateSample(ctx context.Context) (folder string, err error) {
	r.harness.Progress.Wait("generating a sample")
	folder, err = os.MkdirTemp("", "iobound-sample-")
	if err != nil {
		return "", fmt.Errorf("no room for the generated sample: %w; set TMPDIR to a folder that can be written", err)
	}
	r.onClose(func() { _ = os.RemoveAll(folder) }) // at worst it stays in the temporary folder
	return folder, sample.Write(ctx, folder)
}

// limitGarbage frees what opening the data set needed, and keeps a large index from
// doubling the process's memory, as the collector's default would.
func (r *run) limitGarbage(context.Context) error {
	const room = 32 << 20
	debug.FreeOSMemory()
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	before := debug.SetGCPercent(int(min(100, 1+100*room/memory.HeapAlloc)))
	r.onClose(func() { debug.SetGCPercent(before) })
	return nil
}
