// Package pack writes images to a .rec, an .idx and a .lst, as MXNet's im2rec does.
package pack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/host"
	"github.com/iobound/iobound/loader"
)

const (
	// minWorkers keeps slow storage busy on a machine with few CPUs.
	minWorkers = 16
	// jobsAhead is how far each worker may run ahead of the one image that is being waited for.
	jobsAhead = 4
	// packedSpanBytes is how much of a RecordIO file is read at a time, when its order is kept.
	packedSpanBytes = 2 << 20
	namedFailures   = 100
)

// Options say how to pack. With neither Resize nor Quality, images keep their bytes.
type Options struct {
	// Resize is the length of an image's shorter side, and Quality that of its JPEG.
	Resize, Quality int
	Workers         int
	Shuffle         bool
	Seed            uint64
	// Replace allows existing files to be replaced.
	Replace bool
	// Progress is told the share that is done.
	Progress func(done float64)
}

// Summary is what was written.
type Summary struct {
	Paths  [3]string `json:"paths"`
	Images int       `json:"images"`
	Bytes  int64     `json:"bytes"`
	// Skipped counts the images that could not be read or decoded, and Failures names the first hundred.
	Skipped  int              `json:"skipped"`
	Failures []result.Failure `json:"failures,omitempty"`
}

// item is an image on its way to the files.
type item struct {
	// id is its place in the source, or -1 where that is not known.
	id      int
	name    string
	label   []float64
	payload []byte
	failure *result.Failure
}

// source passes the samples of one job to use, each with its id and any error in reading it.
type source func(job int, use func(id int, s *loader.Sample, err error))

// Dataset packs a whole data set. The files do not depend on the number of workers.
func Dataset(ctx context.Context, data *loader.Dataset, path string, o Options) (*Summary, error) {
	info, span := data.Info(), 1
	if info.Packed && !o.Shuffle {
		span = int(max(1, packedSpanBytes*int64(data.Units())/max(1, info.Bytes)))
	}
	order := make([]uint32, (data.Units()+span-1)/span)
	for i := range order {
		order[i] = uint32(i)
	}
	if o.Shuffle {
		rand.New(rand.NewPCG(o.Seed, 0)).Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
	}
	return write(ctx, path, o, len(order), func() (source, error) {
		reader, err := data.NewReader()
		var s loader.Sample
		return func(job int, use func(int, *loader.Sample, error)) {
			id := int(order[job])
			if reader.Select(id*span, (id+1)*span); info.Packed {
				id = -1
			}
			for err := reader.Next(&s); !errors.Is(err, io.EOF); err = reader.Next(&s) {
				use(id, &s, err)
			}
		}, err
	})
}

// Samples packs images that have been read already.
func Samples(ctx context.Context, samples []loader.Sample, path string, o Options) (*Summary, error) {
	return write(ctx, path, o, len(samples), func() (source, error) {
		return func(job int, use func(int, *loader.Sample, error)) { use(job, &samples[job], nil) }, nil
	})
}

// job is a part of the source, and where its items go.
type job struct {
	number int
	items  chan []item
}

func write(parent context.Context, path string, o Options, count int, newSource func() (source, error)) (*Summary, error) {
	f, err := createFiles(path)
	if err != nil {
		return nil, fmt.Errorf("%s cannot be written: %w; give a place that can", path, err)
	}
	defer f.discard()
	// Workers may be stuck in reads, so they are not waited for after a failure.
	stoppable, stop := context.WithCancel(parent)
	defer stop()
	group, ctx := errgroup.WithContext(stoppable)
	workers := cmp.Or(o.Workers, max(minWorkers, host.CPUs()))
	todo, inOrder := make(chan job, jobsAhead*workers), make(chan job, jobsAhead*workers)
	for range workers {
		group.Go(func() error { return work(ctx, todo, o, newSource) })
	}
	go func() {
		defer close(todo)
		for number := 0; number < count && ctx.Err() == nil; number++ {
			j := job{number, make(chan []item, 1)}
			for _, queue := range []chan job{inOrder, todo} {
				select {
				case queue <- j:
				case <-ctx.Done():
				}
			}
		}
	}()
	summary := &Summary{Paths: f.paths}
	for done := range count {
		j, err := receive(ctx, inOrder)
		var items []item
		if err == nil {
			items, err = receive(ctx, j.items)
		}
		if err != nil {
			return nil, err
		}
		if err := summary.add(f, items); err != nil {
			return nil, writeError(path, err)
		}
		if o.Progress != nil {
			o.Progress(float64(done+1) / float64(count))
		}
	}
	if summary.Images == 0 && summary.Skipped > 0 {
		return nil, fmt.Errorf("no image could be decoded, so nothing was written; the first was %s: %s", summary.Failures[0].Name, summary.Failures[0].Reason)
	}
	if err := f.publish(o.Replace); err != nil {
		return nil, writeError(path, err)
	}
	summary.Bytes = f.offset
	return summary, group.Wait()
}

func writeError(path string, err error) error {
	return fmt.Errorf("%s was not written: %w; free some space, or give another place", path, err)
}

func receive[T any](ctx context.Context, from chan T) (value T, err error) {
	select {
	case value = <-from:
	case <-ctx.Done():
	}
	return value, context.Cause(ctx)
}

func work(ctx context.Context, todo chan job, o Options, newSource func() (source, error)) error {
	read, err := newSource()
	if err != nil {
		return err
	}
	e, err := newEncoder(o)
	if err != nil {
		return err
	}
	defer e.decoder.Close()
	for j := range todo {
		if err := ctx.Err(); err != nil {
			return err
		}
		var items []item
		read(j.number, func(id int, s *loader.Sample, err error) {
			it := item{id: id, name: s.StoredName(), label: slices.Clone(s.Label)}
			if err == nil {
				it.payload, err = e.payload(s)
			}
			if len(it.payload) > maxPayload {
				err = errors.New("too large: a record holds under 512 MB")
			}
			if err != nil {
				it.failure = &result.Failure{Name: s.Name(), Reason: err.Error()}
			}
			items = append(items, it)
		})
		j.items <- items
	}
	return nil
}

func (s *Summary) add(f *files, items []item) error {
	for _, it := range items {
		if it.failure != nil {
			if s.Skipped++; s.Skipped <= namedFailures {
				s.Failures = append(s.Failures, *it.failure)
			}
			continue
		}
		if it.id < 0 {
			it.id = s.Images
		}
		if err := f.add(it.id, it); err != nil {
			return err
		}
		s.Images++
	}
	return nil
}
