package tfrecord

import (
	"context"
	"io"
	"sync/atomic"

	"github.com/iobound/iobound/internal/limit"
	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/packed"
	"github.com/iobound/iobound/loader/internal/store"
)

// files is what all the scanners of a data set share.
type files struct {
	store  store.Store
	limits limit.Limits
	// compressions has each file's, by packed.Part's ID.
	compressions []string
	schema       schema
	// separate is set if each image of a record is a sample.
	separate  bool
	detection bool
}

// scanner is a packed.Scanner. It keeps one file open, since there may be more than a process can hold.
type scanner struct {
	*files
	ctx    context.Context
	reader *store.Reader
	// framesOnly counts records without reading them.
	framesOnly bool
	// boxes, if set, counts those that were read.
	boxes *atomic.Int64

	part *packed.Part
	// records is nil if there is nothing to read. openErr then says why, once.
	records    records
	openErr    error
	plain      plainRecords
	compressed compressedRecords
	example    example
	separator  packed.Separator
}

func (f *files) newScanner(ctx context.Context, options store.ReadOptions) *scanner {
	s := &scanner{files: f, ctx: ctx, reader: store.NewReader(ctx, nil, options)}
	s.plain.limits = f.limits
	s.compressed.limits = f.limits
	return s
}

func (s *scanner) Start(r packed.Range, windowBytes int) {
	s.records = nil
	s.separator.Reset()
	s.openErr = s.open(r.Part)
	if s.openErr != nil {
		return
	}
	if compression := s.compressions[r.Part.ID]; compression != "" {
		s.compressed.start(s.reader, r, compression)
		s.records = &s.compressed
		return
	}
	s.plain.start(s.reader, r, windowBytes)
	s.records = &s.plain
}

func (s *scanner) open(part *packed.Part) error {
	isOpen := s.reader.File != nil && s.part.ID == part.ID
	s.part = part
	if isOpen {
		return nil
	}
	_ = s.Close() // the file was only read
	file, err := s.store.Open(s.ctx, part.Path)
	if err != nil {
		return explain(err)
	}
	s.reader.File = file
	return nil
}

func (s *scanner) Next(sample *format.Sample) error {
	// A census passes the same sample again.
	*sample = format.Sample{Label: sample.Label[:0], Others: sample.Others[:0], Buffer: sample.Buffer}
	if s.separate {
		return s.separator.Next(sample, s.nextSample)
	}
	return s.nextSample(sample)
}

func (s *scanner) nextSample(sample *format.Sample) error {
	if err := s.nextExample(sample); err != nil || s.framesOnly {
		return err
	}
	if s.boxes != nil {
		s.boxes.Add(int64(s.example.countBoxes()))
	}
	return s.schema.fill(s.example, sample)
}

// nextExample sets only the sample's place and buffer.
func (s *scanner) nextExample(sample *format.Sample) error {
	if err := s.openErr; err != nil {
		s.openErr = nil
		sample.Place = format.Place{Origin: s.part}
		return err
	}
	if s.records == nil {
		return io.EOF
	}
	buffer := &sample.Buffer
	if s.framesOnly {
		buffer = nil
	}
	record, offset, err := s.records.next(buffer)
	sample.Place = format.Place{Origin: s.part, Position: offset}
	if err != nil {
		return err
	}
	return s.example.parse(record)
}

func (s *scanner) Close() error {
	file := s.reader.File
	if file == nil {
		return nil
	}
	s.reader.File = nil
	return file.Close()
}
