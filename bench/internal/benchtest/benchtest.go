// Package benchtest has what the tests of bench and its packages share.
package benchtest

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/iobound/iobound/bench/internal/ranks"
	"github.com/iobound/iobound/bench/internal/trial"
	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/decode"
	"github.com/iobound/iobound/internal/testkit"
	"github.com/iobound/iobound/loader"
)

// Open opens a data set until the test ends.
func Open(t *testing.T, path string) *loader.Dataset {
	t.Helper()
	data, err := loader.Open(t.Context(), []string{path}, loader.Options{})
	testkit.Check(t, err)
	t.Cleanup(func() { testkit.Check(t, data.Close()) })
	return data
}

// Tiny decodes to tensors of 4x4 bytes.
func Tiny(t *testing.T) decode.Options {
	t.Helper()
	recipe, err := decode.NewRecipe("train")
	testkit.Check(t, err)
	recipe.Width, recipe.Height, recipe.Channels = 4, 4, 1
	options, err := decode.Options{Recipe: recipe, Pixels: "uint8"}.Complete()
	testkit.Check(t, err)
	return options
}

// Invented is a part whose trial number i has rate(i). Each sleeps for a second, so it is for a fake clock.
func Invented(planned int, rate func(i int) float64) *trial.Part {
	part := &trial.Part{Length: time.Second, Planned: planned}
	part.Meter = trial.Once(func(context.Context) (result.Trial, error) {
		time.Sleep(time.Second)
		return result.Trial{Images: int(rate(len(part.Trials))), Seconds: 1}, nil
	})
	return part
}

// OnNodes works as a rank for each of some node numbers, side by side.
func OnNodes(t *testing.T, nodes []int, work func(context.Context, *ranks.Group) error) {
	t.Helper()
	var allocations []ranks.Allocation
	for _, node := range nodes {
		neighbours := slices.DeleteFunc(slices.Clone(nodes), func(other int) bool { return other != node })
		allocations = append(allocations, ranks.Allocation{Node: node, Neighbours: len(neighbours), CPUs: 1})
	}
	folder, ends := t.TempDir(), make([]error, len(nodes))
	var all sync.WaitGroup
	for rank := range nodes {
		all.Go(func() {
			ctx, group := ranks.Join(t.Context(), ranks.Place{Rank: rank, Size: len(nodes)}, folder, time.Minute)
			group.Allocations = allocations
			ends[rank] = group.Leave(work(ctx, group))
		})
	}
	all.Wait()
	testkit.Check(t, errors.Join(ends...))
}

// ReadAll reads every image once, through the page cache.
func ReadAll(t *testing.T, data *loader.Dataset) {
	t.Helper()
	reader, err := data.NewReader()
	testkit.Check(t, err)
	defer reader.Close()
	reader.Select(0, data.Units())
	for range data.Units() {
		testkit.Check(t, reader.Next(&loader.Sample{}))
	}
}
