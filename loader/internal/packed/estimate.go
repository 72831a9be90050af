package packed

import (
	"context"
	"errors"
	"io"
	"math"

	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/store"
)

const (
	// ExactUpToBytes is the size above which opening estimates the number of images.
	ExactUpToBytes = 32 << 20
	// SamplePlaces is how many places of a large set are looked at.
	SamplePlaces    = 64
	recordsPerPlace = 32
	leadingRecords  = 17
)

// estimateImages counts the images of a small set into info, and samples a large one. Counting the
// records that start in ranges of a fixed length is not biased toward long records.
func (s *Set) estimateImages(ctx context.Context, info *format.Info) (Census, error) {
	recordBytes := s.leadingRecordBytes(ctx)
	ranges := s.Everything()
	info.Estimated = s.Bytes > ExactUpToBytes
	if info.Estimated {
		ranges = s.sample(max(recordsPerPlace*recordBytes, 16*pageBytes))
	}
	census, err := s.TakeCensus(ctx, ranges, recordBytes)
	info.Images = s.Extrapolate(census, ranges)
	return census, err
}

// CountImages is estimateImages, unless that finds nothing at all.
func (s *Set) CountImages(ctx context.Context, info *format.Info) (Census, error) {
	census, err := s.estimateImages(ctx, info)
	if err != nil || census.Images > 0 || census.Unusable > 0 || !info.Estimated {
		return census, err
	}
	// The leading records were far smaller than the rest, so no range held a start.
	census, err = s.TakeCensus(ctx, s.Everything(), MaxWindowBytes)
	info.Images = census.Images
	info.Estimated = false
	return census, err
}

// Extrapolate returns the number of images in the set, from the census of some of its ranges.
func (s *Set) Extrapolate(census Census, ranges []Range) int {
	return int(math.Round(float64(census.Images) * float64(s.Bytes) / float64(lengthOf(ranges))))
}

func lengthOf(ranges []Range) (bytes int64) {
	for _, r := range ranges {
		bytes += r.To - r.From
	}
	return bytes
}

// sample picks ranges of a given length, evenly over all the parts' bytes.
func (s *Set) sample(length int64) []Range {
	step := s.Bytes / SamplePlaces
	length = min(length, step) &^ (alignment - 1)
	at := (step - length) / 2
	var ranges []Range
	for _, p := range s.Parts {
		for ; at < p.length(); at += step {
			from := p.From + at&^(alignment-1)
			ranges = append(ranges, Range{Part: p, From: from, To: min(from+length, p.To)})
		}
		at -= p.length()
	}
	return ranges
}

// leadingRecordBytes is the average size of the first few records.
func (s *Set) leadingRecordBytes(ctx context.Context) int64 {
	first := s.Parts[0]
	scanner := s.NewScanner(ctx, store.ReadOptions{}, true)
	defer scanner.Close()
	scanner.Start(Range{Part: first, To: censusBytes}, pageBytes)
	var sample format.Sample
	for count := range int64(leadingRecords) {
		err := scanner.Next(&sample)
		if errors.Is(err, io.EOF) {
			return min(first.Size, censusBytes) / max(count, 1)
		}
	}
	return sample.Place.Position / (leadingRecords - 1)
}
