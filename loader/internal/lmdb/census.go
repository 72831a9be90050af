package lmdb

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/iobound/iobound/internal/human"
	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/store"
)

// censusBytes is about what one goroutine counts.
const censusBytes = 16 << 20

// census is what some rows hold.
type census struct {
	images, others, unusable int
	firstProblem             error
	classes                  format.Classes
}

// Contents reads every value, unless those are bare images, since a label lies beside its image.
func (s *source) Contents(ctx context.Context) (format.Contents, error) {
	c := format.Contents{Images: s.Units(), Bytes: s.bytes()}
	c.First, c.Shape = s.entry(ctx, 0)
	c.Last, _ = s.entry(ctx, s.Units()-1)
	if s.onlyImages {
		return c, ctx.Err()
	}
	span := int(max(1, censusBytes*int64(s.Units())/max(c.Bytes, 1)))
	counted := make([]census, (s.Units()+span-1)/span)
	err := store.Parallel(ctx, s.tables[0].database().store, len(counted), func(i int) {
		counted[i] = s.takeCensus(ctx, i*span, min((i+1)*span, s.Units()))
	})
	var total census
	for _, later := range counted {
		total.images += later.images
		total.others += later.others
		total.unusable += later.unusable
		total.classes.Merge(later.classes)
		if total.firstProblem == nil {
			total.firstProblem = later.firstProblem
		}
	}
	c.Images = total.images
	c.Classes = total.classes.Count()
	c.ImagesPerSample = format.ImagesPerSample(total.images, total.others)
	if total.unusable > 0 {
		c.Warnings = []string{fmt.Sprintf("Left out %s without a usable image. The first is %v.", human.Count(total.unusable, "value"), total.firstProblem)}
	}
	return c, err
}

func (s *source) takeCensus(ctx context.Context, first, end int) (c census) {
	rows := s.newCursor(ctx, store.ReadOptions{})
	rows.Select(first, end)
	var sample format.Sample
	for ctx.Err() == nil {
		sample = format.Sample{Label: sample.Label[:0], Others: sample.Others[:0], Buffer: sample.Buffer}
		switch err := rows.Next(&sample); {
		case errors.Is(err, io.EOF):
			return c
		case err == nil:
			c.images++
			c.others += len(sample.Others)
			c.classes.Add(sample.Label)
		default:
			c.unusable++
			if c.firstProblem == nil {
				c.firstProblem = fmt.Errorf("%s: %w", sample.Place.Name(), err)
			}
		}
	}
	return c
}

// entry also returns the shape of raw pixels.
func (s *source) entry(ctx context.Context, unit int) (format.Entry, [3]int) {
	t, row := s.find(unit)
	var sample format.Sample
	_ = t.read(store.NewReader(ctx, t.database().file, store.ReadOptions{}), row, &sample) // it then has no label
	return format.Entry{Name: printable(t.key(row)), Label: sample.Label}, [3]int{sample.Channels, sample.Height, sample.Width}
}
