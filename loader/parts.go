package loader

import (
	"errors"
	"fmt"
	"io"
	"sort"
)

// recordAlignment divides the offset of every record and tar member.
const recordAlignment = 4

func roundUp(n, multipleOf int64) int64 { return (n + multipleOf - 1) / multipleOf * multipleOf }

// part is one RecordIO file or tar shard.
type part struct {
	path string
	// packedFile is open only for RecordIO. There may be more shards than a process can keep open.
	*packedFile
	size int64
	// The data set has the images that start from byte from up to byte to. Only a rank's shard leaves any out.
	from, to    int64
	compression string
	// offsets are those of the index, or nil without one.
	offsets []int64
	// firstUnit is the number of units in the files before this one.
	firstUnit int
}

func (f *part) name(offset int64) string { return fmt.Sprintf("%s at byte %d", f.path, offset) }

// sampleSource gives samples until io.EOF.
type sampleSource interface{ next(s *Sample) error }

// scanner reads the samples of a range of one file's bytes. Ranges that meet share none, and leave none out.
type scanner interface {
	sampleSource
	start(f *part, from, to int64, windowBytes int)
	stop()
}

// parts are files that hold many images each.
type parts struct {
	files []*part
	bytes int64
	// newScanner's headsOnly reads just enough of an image to count it.
	newScanner func(options ReadOptions, headsOnly bool) scanner
	unitBytes  int64
	unitCount  int
}

func (r *parts) add(f *part) { r.files, r.bytes = append(r.files, f), r.bytes+f.to-f.from }

// divideIntoRanges makes units as long as the average record.
func (r *parts) divideIntoRanges(images int) {
	r.divideBy(roundUp(r.bytes/int64(images), recordAlignment))
}

func (r *parts) divideBy(unitBytes int64) {
	r.unitBytes = unitBytes
	for _, f := range r.files {
		f.firstUnit, r.unitCount = r.unitCount, r.unitCount+int((f.to-f.from+unitBytes-1)/unitBytes)
	}
}

func (r *parts) units() int { return r.unitCount }

// locate returns the file that holds a unit, and the unit after that file's last.
func (r *parts) locate(unit int) (*part, int) {
	after := sort.Search(len(r.files), func(i int) bool { return r.files[i].firstUnit > unit })
	if after == len(r.files) {
		return r.files[after-1], r.unitCount
	}
	return r.files[after-1], r.files[after].firstUnit
}

// bytesOf is the range of some of a file's units, which it counts from 0.
func (r *parts) bytesOf(f *part, first, end int) (from, to int64) {
	return f.from + int64(first)*r.unitBytes, min(f.from+int64(end)*r.unitBytes, f.to)
}

func (r *parts) rangeCursor(options ReadOptions) cursor {
	scanner := r.newScanner(options, false)
	return &partCursor{set: r, stop: scanner.stop, begin: func(f *part, first, end int) sampleSource {
		from, to := r.bytesOf(f, first, end)
		scanner.start(f, from, to, maxWindowBytes)
		return scanner
	}}
}

// partCursor reads a span of units, a file at a time.
type partCursor struct {
	set *parts
	// begin starts on some of one file's units, which it counts from 0.
	begin     func(f *part, from, to int) sampleSource
	stop      func()
	source    sampleSource
	unit, end int // what has not been started on
}

func (c *partCursor) seek(from, to int) { c.unit, c.end, c.source = from, to, nil }

func (c *partCursor) close() {
	if c.stop != nil {
		c.stop()
	}
}

func (c *partCursor) next(s *Sample) error {
	for {
		err := io.EOF
		if c.source != nil {
			err = c.source.next(s)
		}
		switch {
		case errors.Is(err, errImageless):
		case errors.Is(err, io.EOF) && c.unit < c.end:
			f, fileEnd := c.set.locate(c.unit)
			end := min(c.end, fileEnd)
			c.source, c.unit = c.begin(f, c.unit-f.firstUnit, end-f.firstUnit), end
		default:
			return err
		}
	}
}
