package pipeline

import (
	"context"
	"io"
	"slices"

	"github.com/iobound/iobound/loader"
)

const (
	previewImages = 16
	cacheLine     = 64
	// previewSeed is fixed, so that settings which follow from the shape are the same in every run.
	previewSeed = 1 << 63
)

// Preview proves on a CPU that the data can be decoded. It returns the tensors' average shape, and the room for one.
func (w Workload) Preview(ctx context.Context, options loader.ReadOptions) (shape [3]int, slotBytes int, err error) {
	images := 1
	if w.Decode.Recipe.Width == 0 {
		images = previewImages
	}
	w.GPU = GPU{}
	var heights, widths, bytes, largest int
	err = w.firstBatches(ctx, NewOrder("shuffle", w.Data.Info(), w.Data.Units(), previewSeed), options, images, 1, func(b *Batch) error {
		t := b.tensors[0]
		heights += t.Height
		widths += t.Width
		bytes += len(t.Data)
		largest = max(largest, len(t.Data))
		return nil
	})
	slotBytes = largest
	if average := bytes / images; average < largest {
		// Most tensors should fit their slot, without every slot paying for the rare giant.
		slotBytes = (min(largest*5/4, 2*average) + cacheLine - 1) / cacheLine * cacheLine
	}
	return [3]int{w.Decode.Recipe.Channels, heights / images, widths / images}, slotBytes, err
}

// Dump writes an order's first batch as a NumPy .npy file, and returns the names of its images.
func (w Workload) Dump(ctx context.Context, to io.Writer, o *Order, options loader.ReadOptions) (names []string, err error) {
	err = w.firstBatches(ctx, o, options, 1, w.BatchSize, func(b *Batch) error {
		names = slices.Clone(b.names)
		return writeNPY(to, b.tensors, w.Decode.Pixels)
	})
	return names, err
}

// firstBatches passes the first batches of an order to use, in host memory and with the images in that order.
func (w Workload) firstBatches(ctx context.Context, o *Order, options loader.ReadOptions, count, size int, use func(*Batch) error) error {
	p, err := Open(ctx, w, inOrder(size))
	if err != nil {
		return err
	}
	defer p.Close()
	s, err := p.Start(ctx, o, func() loader.ReadOptions { return options })
	if err != nil {
		return err
	}
	defer s.Stop()
	for range count {
		b, err := s.Next(nil)
		if err != nil {
			return err
		}
		if err := b.room.fetch(b.tensors); err != nil {
			return err
		}
		if err := use(b); err != nil {
			return err
		}
		s.Release(b)
	}
	return nil
}
