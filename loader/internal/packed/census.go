package packed

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/iobound/iobound/internal/human"
	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/store"
)

// censusBytes is the most that one goroutine counts.
const censusBytes = 64 << 20

// Census is what the heads of some records showed.
type Census struct {
	Images, Unusable int
	// Indexed counts the images that are where an index says.
	Indexed int
	// FirstProblem is about the first unusable record.
	FirstProblem error

	// Others counts the further images of the samples.
	Others int

	first, last format.Entry
	classes     format.Classes
}

// Everything covers the parts with ranges that can be counted in parallel.
func (s *Set) Everything() []Range {
	var all []Range
	for _, p := range s.Parts {
		for from := p.From; from < p.To; from += censusBytes {
			all = append(all, Range{Part: p, From: from, To: min(from+censusBytes, p.To)})
		}
	}
	return all
}

// TakeCensus reads the head of every record that starts in the ranges. recordBytes is a record's likely size.
func (s *Set) TakeCensus(ctx context.Context, ranges []Range, recordBytes int64) (Census, error) {
	// Reading ahead only pays where a read holds several records.
	window := pageBytes
	if recordBytes < 4*pageBytes {
		window = 64 * pageBytes
	}
	// Where each read is a request, a little data is downloaded sooner than it is skipped through.
	if !s.Store.Traits().PageCache && lengthOf(ranges) <= censusBytes {
		window = MaxWindowBytes
	}
	counted := make([]Census, len(ranges))
	err := store.Parallel(ctx, s.Store, len(ranges), func(i int) {
		scanner := s.NewScanner(ctx, store.ReadOptions{}, true)
		defer scanner.Close()
		scanner.Start(ranges[i], window)
		counted[i].count(ctx, scanner, ranges[i].Part.Offsets)
	})
	var total Census
	for _, later := range counted {
		total.add(later)
	}
	return total, err
}

// CountRanges is format.Counter's Count for a set that is not divided by an index.
func (s *Set) CountRanges(ctx context.Context, first, end int, streams bool) (int, error) {
	var ranges []Range
	for first < end {
		span := s.SpanAt(first, end)
		ranges = append(ranges, s.rangeOf(span))
		first += span.Len()
	}
	recordBytes := s.UnitBytes
	if streams {
		recordBytes = 0
	}
	census, err := s.TakeCensus(ctx, ranges, recordBytes)
	return census.Images + census.Unusable, err
}

func (c *Census) count(ctx context.Context, scanner Scanner, offsets []int64) {
	var sample, last format.Sample
	for ctx.Err() == nil {
		sample.Others = sample.Others[:0]
		err := scanner.Next(&sample)
		if errors.Is(err, io.EOF) {
			break
		}
		switch {
		case err == nil:
			c.addImage(&sample, offsets)
			sample, last = last, sample
		case !errors.Is(err, ErrNoImage):
			c.addUnusable(&sample, err)
		}
	}
	c.last = entryOf(&last)
}

func (c *Census) addImage(s *format.Sample, offsets []int64) {
	if c.Images == 0 {
		c.first = entryOf(s)
	}
	c.Images++
	c.Others += len(s.Others)
	if _, found := slices.BinarySearch(offsets, s.Place.Position); found {
		c.Indexed++
	}
	c.classes.Add(s.Label)
}

func (c *Census) addUnusable(s *format.Sample, err error) {
	if c.Unusable == 0 {
		c.FirstProblem = fmt.Errorf("%s: %w", s.Place.Name(), err)
		if strings.HasPrefix(err.Error(), "truncated") {
			c.FirstProblem = format.Incomplete(c.FirstProblem)
		}
	}
	c.Unusable++
}

// add takes in the census of the range that follows.
func (c *Census) add(later Census) {
	if c.Images == 0 {
		c.first = later.first
	}
	if later.Images > 0 {
		c.last = later.last
	}
	if c.Unusable == 0 {
		c.FirstProblem = later.FirstProblem
	}
	c.Images += later.Images
	c.Others += later.Others
	c.Unusable += later.Unusable
	c.Indexed += later.Indexed
	c.classes.Merge(later.classes)
}

// entryOf gives a record's label the digits of the float32 that was stored: 0.1, not 0.10000000149.
// The label of an archive's member is stored as text, and needs no such care.
func entryOf(s *format.Sample) format.Entry {
	if s.Place.Member != "" {
		return format.Entry{Name: s.Place.Member, Label: slices.Clone(s.Label)}
	}
	label := make([]float64, len(s.Label))
	for i, value := range s.Label {
		label[i], _ = strconv.ParseFloat(strconv.FormatFloat(value, 'g', -1, 32), 64)
	}
	return format.Entry{Name: s.Place.Name(), Label: label}
}

// Contents describes a data set of the given size, all of which was counted.
func (c *Census) Contents(bytes int64) format.Contents {
	contents := format.Contents{Images: c.Images, Classes: c.classes.Count(), Bytes: bytes, First: c.first, Last: c.last}
	contents.ImagesPerSample = format.ImagesPerSample(c.Images, c.Others)
	if c.Unusable > 0 {
		warning := fmt.Sprintf("Left out %s without a usable image. The first is %v.", human.Count(c.Unusable, "record"), c.FirstProblem)
		contents.Warnings = []string{warning}
	}
	return contents
}
