package packed

import (
	"context"

	"github.com/iobound/iobound/loader/internal/format"
)

// Block returns a rank's block of the parts, which count as one run of bytes. It is not yet divided.
func (s *Set) Block(rank format.Rank) *Set {
	block := s.Empty()
	from, to := rank.Block(s.Bytes, alignment)
	for _, p := range s.Parts {
		// A file with a torn end must not shift the cuts in the next off the places where records start.
		first := min(format.RoundUp(max(from, 0), alignment), p.length())
		end := min(format.RoundUp(max(to, 0), alignment), p.length())
		if first < end {
			block.Add(p.Cut(p.From+first, p.From+end))
		}
		from -= p.length()
		to -= p.length()
	}
	return block
}

// DivideShard counts a rank's images into info, and divides its parts into ranges.
func (s *Set) DivideShard(ctx context.Context, info *format.Info) error {
	if len(s.Parts) == 0 {
		return format.ErrEmptyShard
	}
	census, err := s.CountImages(ctx, info)
	if err != nil {
		return err
	}
	if census.Images == 0 {
		return format.ErrEmptyShard
	}
	s.DivideIntoRanges(info.Images)
	info.Bytes = s.Bytes
	return nil
}
