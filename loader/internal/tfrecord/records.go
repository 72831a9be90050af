package tfrecord

import (
	"errors"
	"io"
	"slices"

	"github.com/iobound/iobound/internal/limit"
	"github.com/iobound/iobound/loader/internal/packed"
)

// records goes through the frames that start in a range of one file.
type records interface {
	// next reads a record into the buffer or, if that is nil, passes over it. It returns io.EOF
	// at the end. With any other error it gives the offset too, and reading can go on.
	next(buffer *[]byte) (record []byte, offset int64, err error)
}

// plainRecords reads a file that is not compressed, from any offset and past damage.
type plainRecords struct {
	file   io.ReaderAt
	window packed.Window
	limits limit.Limits
	// at is where the next frame should be. If lost is set, it must be searched for from there.
	at, to, size int64
	lost         bool
	header       [headerBytes]byte
	search       []byte
}

func (p *plainRecords) start(file io.ReaderAt, r packed.Range, windowBytes int) {
	p.file = file
	p.window.Reset(file, r.To+headerBytes, windowBytes)
	p.at = r.From
	p.to = min(r.To, r.Part.Size)
	p.size = r.Part.Size
	p.lost = r.From > 0
}

func (p *plainRecords) next(buffer *[]byte) (record []byte, offset int64, err error) {
	offset, length, err := p.nextFrame()
	if err != nil || buffer == nil {
		return nil, offset, err
	}
	if err := p.limits.Record(length); err != nil {
		return nil, offset, err
	}
	*buffer = slices.Grow((*buffer)[:0], int(length+footerBytes))[:length+footerBytes]
	if n, err := p.window.ReadAt(*buffer, offset+headerBytes); n < len(*buffer) {
		return nil, offset, explain(err)
	}
	record, err = checkRecord(*buffer)
	return record, offset, err
}

// nextFrame also checks the header that follows the range's last record, since the next range would search past damage there.
func (p *plainRecords) nextFrame() (offset, length int64, err error) {
	if p.lost {
		offset = p.at
		p.search = slices.Grow(p.search[:0], searchBytes)[:searchBytes]
		p.at, err = findFrame(&p.window, p.at, p.to, p.search)
		if err != nil {
			return offset, 0, explain(err)
		}
		if p.at >= p.to {
			return 0, 0, io.EOF
		}
		p.lost = false
	}
	offset = p.at
	if offset >= p.size {
		return 0, 0, io.EOF
	}
	if n, err := p.window.ReadAt(p.header[:], offset); n < headerBytes {
		p.at = p.size
		return offset, 0, explain(err)
	}
	length, ok := recordLength(p.header[:])
	switch {
	case !ok:
		p.lost = true
		return offset, 0, errNoFrame
	case offset >= p.to:
		return 0, 0, io.EOF
	}
	p.at += headerBytes + length + footerBytes
	if p.at > p.size {
		return offset, 0, errCut
	}
	return offset, length, nil
}

// compressedRecords reads a compressed file from its start. Offsets count inflated bytes.
type compressedRecords struct {
	stream stream
	limits limit.Limits
	at     int64
	// to is the number of compressed bytes after which a sample of the file ends.
	to     int64
	ended  bool
	header [headerBytes]byte
}

func (c *compressedRecords) start(file io.ReaderAt, r packed.Range, compression string) {
	c.stream.reset(io.NewSectionReader(file, 0, r.Part.Size), compression)
	c.at = 0
	c.to = r.To
	c.ended = false
}

func (c *compressedRecords) next(buffer *[]byte) (record []byte, offset int64, err error) {
	if c.ended || c.stream.consumed() >= c.to && c.to < c.stream.file.Size() {
		return nil, 0, io.EOF
	}
	offset = c.at
	framed, err := c.read(buffer)
	c.ended = err != nil
	if err != nil || buffer == nil {
		return nil, offset, err
	}
	record, err = checkRecord(framed)
	return record, offset, err
}

// read fails only where nothing more can be read.
func (c *compressedRecords) read(buffer *[]byte) ([]byte, error) {
	_, err := io.ReadFull(&c.stream, c.header[:])
	if errors.Is(err, io.EOF) {
		return nil, io.EOF
	}
	if err != nil {
		return nil, explainInflating(err)
	}
	length, ok := recordLength(c.header[:])
	if !ok {
		return nil, errNoFrame
	}
	if err := c.limits.Record(length); err != nil {
		return nil, err
	}
	length += footerBytes
	c.at += headerBytes + length
	if buffer == nil {
		_, err = io.CopyN(io.Discard, &c.stream, length)
		return nil, explainInflating(err)
	}
	*buffer = slices.Grow((*buffer)[:0], int(length))[:length]
	_, err = io.ReadFull(&c.stream, *buffer)
	return *buffer, explainInflating(err)
}
