package huggingface

import (
	"context"
	"math"
	"slices"
	"sort"

	"github.com/iobound/iobound/internal/limit"
	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/store"
)

// everyRow is the rank that has all rows.
var everyRow = format.Rank{Count: 1}

// dataSet is what a source shares with its shards. Nothing in it changes after Open.
type dataSet struct {
	store  store.Store
	limits limit.Limits
	// shards are those of every split, and files those that are read.
	shards  []shard
	files   []*file
	columns *columns
	finder  finder
	// apart is set if each image is a sample of its own.
	apart bool
	// These are the means of some rows: their images, and the size of those in files of their own.
	imagesPerRow, outsideBytesPerRow float64
}

// part is one block of a file.
type part struct {
	file  *file
	block int
	// inFile and inSource count the rows before it.
	inFile, inSource int
}

func (p part) rows() int { return p.file.Blocks[p.block].Rows }

func partsOf(files []*file) (parts []part) {
	for _, f := range files {
		rows := 0
		for i, b := range f.Blocks {
			parts = append(parts, part{file: f, block: i, inFile: rows})
			rows += b.Rows
		}
	}
	return parts
}

// source is a rank's rows of some parts. A unit is one of them or, with streams, those of one part.
type source struct {
	*dataSet
	parts []part
	rank  format.Rank
	// rows counts those of all ranks.
	rows int
	// streams is set if some part can only be read from its start.
	streams bool
}

func newSource(d *dataSet, parts []part, rank format.Rank) *source {
	s := &source{dataSet: d, rank: rank, streams: slices.ContainsFunc(d.files, func(f *file) bool { return !f.Seekable })}
	for _, p := range parts {
		p.inSource = s.rows
		s.rows += p.rows()
		s.parts = append(s.parts, p)
	}
	return s
}

func (s *source) Units() int {
	if s.streams {
		return len(s.parts)
	}
	return s.rank.Share(s.rows)
}

// span is every step-th row of a part, from first up to end.
type span struct {
	part
	first, end, step int
}

func (s span) len() int { return max(0, s.end-s.first+s.step-1) / s.step }

func (s *source) partOf(row int) part {
	return s.parts[sort.Search(len(s.parts), func(i int) bool { return s.parts[i].inSource > row })-1]
}

// rowsOf returns the rank's rows of a part.
func (s *source) rowsOf(p part) span {
	return span{p, s.rank.Item(s.rank.Share(p.inSource)) - p.inSource, p.rows(), s.rank.Count}
}

// spanAt returns the rows of the units from first up to end that lie in one part, and how many units those are.
func (s *source) spanAt(first, end int) (rows span, units int) {
	if s.streams {
		return s.rowsOf(s.parts[first]), 1
	}
	row := s.rank.Item(first)
	p := s.partOf(row)
	rows = span{p, row - p.inSource, min(p.rows(), s.rank.Item(end-1)+1-p.inSource), s.rank.Count}
	return rows, rows.len()
}

// Extents returns the blocks that the units lie in.
func (s *source) Extents(first, end int) (extents []format.Extent) {
	for first < end {
		rows, units := s.spanAt(first, end)
		block := rows.file.Blocks[rows.block]
		extents = append(extents, format.Extent{Path: rows.file.path, Offset: block.Offset, Length: block.Length})
		first += units
	}
	return extents
}

// Count implements format.Counter. It counts rows, even where each of their images is a sample.
func (s *source) Count(_ context.Context, first, end int) (count int, _ error) {
	for first < end {
		rows, units := s.spanAt(first, end)
		count += rows.len()
		first += units
	}
	return count, nil
}

func (s *source) NewCursor(ctx context.Context, options store.ReadOptions) (format.Cursor, error) {
	if s.finder.err != nil {
		return nil, s.finder.err
	}
	c := s.newCursor(ctx, options)
	if s.apart {
		return &apartCursor{Cursor: c}, nil
	}
	return c, nil
}

// Shard gives a rank each count-th row of Arrow files, as DistributedSampler does. Streams are dealt out
// as whole files where that is even, as split_dataset_by_node does, and otherwise as blocks or rows.
func (s *source) Shard(_ context.Context, rank format.Rank, info *format.Info) (format.Source, error) {
	var own *source
	switch {
	case !s.streams || len(s.parts) < rank.Count || s.rank != everyRow:
		own = newSource(s.dataSet, s.parts, format.Rank{Index: s.rank.Item(rank.Index), Count: s.rank.Count * rank.Count})
	case s.isWhole() && len(s.files)%rank.Count == 0:
		own = newSource(s.dataSet, partsOf(format.RoundRobin(rank, s.files)), everyRow)
	default:
		own = newSource(s.dataSet, format.RoundRobin(rank, s.parts), everyRow)
	}
	if own.rank.Share(own.rows) == 0 {
		return nil, format.ErrEmptyShard
	}
	own.describe(info)
	return own, nil
}

func (s *source) isWhole() bool { return s.rank == everyRow && len(s.parts) == len(partsOf(s.files)) }

func (s *source) bytes() int64 {
	var stored int64
	if s.isWhole() {
		for _, f := range s.files {
			stored += f.size
		}
	} else {
		for _, p := range s.parts {
			stored += p.file.Blocks[p.block].Length
		}
	}
	return (stored + int64(s.outsideBytesPerRow*float64(s.rows))) / int64(s.rank.Count)
}

// describe sets what differs between a data set and its shards.
func (s *source) describe(info *format.Info) {
	info.Images = s.rank.Share(s.rows)
	info.Bytes = max(1, s.bytes())
	info.Streams = s.streams
	if s.streams {
		info.Order = "chunk"
	}
	switch {
	case s.apart && s.columns.severalImages():
		info.Images = int(math.Round(float64(info.Images) * s.imagesPerRow))
		info.Estimated = s.rows > studiedRows || s.rank != everyRow || !s.isWhole()
	case s.imagesPerRow > 1:
		info.ImagesPerSample = s.imagesPerRow
	}
}
