package traced

import (
	"context"
	"slices"
	"strings"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/gpu"
)

// watchGPUs samples the machine's GPUs until the function that it returns is called. That gives nil if they cannot be read.
func watchGPUs(ctx context.Context) (stop func() *result.Watch) {
	ctx, cancel := context.WithCancel(ctx)
	watched := make(chan *result.Watch, 1)
	go func() {
		machine, err := gpu.List(ctx, gpu.Installed)
		if err != nil {
			watched <- nil
			return
		}
		watched <- gpu.NewWatcher(gpu.Installed, machine, nil).Watch(ctx)
	}()
	return func() *result.Watch {
		cancel()
		return <-watched
	}
}

// busyShare is that of the job's busiest GPU, or nil. An older PyTorch does not say which GPUs it has, and then all count.
func busyShare(w *result.Watch, hellos []hello) (busiest *float64) {
	var uuids []string
	for _, h := range hellos {
		for _, g := range h.GPUs {
			uuids = append(uuids, g.UUID)
		}
	}
	if w == nil {
		return nil
	}
	for _, use := range w.GPUs {
		isJobs := slices.ContainsFunc(uuids, func(uuid string) bool { return strings.HasSuffix(use.UUID, uuid) })
		if isJobs && use.BusyShare != nil && (busiest == nil || *use.BusyShare > *busiest) {
			busiest = use.BusyShare
		}
	}
	return busiest
}
