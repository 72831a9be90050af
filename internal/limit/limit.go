// Package limit holds the bounds on input, and the errors that name the flag for each.
package limit

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/iobound/iobound/internal/host"
	"github.com/iobound/iobound/internal/human"
)

const (
	// defaultPixels is about where Pillow, too, refuses an image as a decompression bomb.
	defaultPixels      = 180_000_000
	defaultRecordBytes = 1 << 30
	defaultNesting     = 64
)

// Limits are for what a parser reads.
type Limits struct {
	// RecordBytes is for one stored image, and InflatedBytes for what an index takes in memory.
	RecordBytes, InflatedBytes int64
	Nesting                    int
}

// Complete fills in the defaults.
func (l Limits) Complete() Limits {
	if l.InflatedBytes == 0 {
		// The last quarter is for the run itself.
		l.InflatedBytes = host.AvailableMemory() / 4 * 3
	}
	l.RecordBytes, l.Nesting = cmp.Or(l.RecordBytes, defaultRecordBytes), cmp.Or(l.Nesting, defaultNesting)
	return l
}

type passedError string

func (e passedError) Error() string { return string(e) }

func passed(format string, args ...any) error { return passedError(fmt.Sprintf(format, args...)) }

// Passed reports whether an error is that of input past a limit.
func Passed(err error) bool {
	_, is := errors.AsType[passedError](err)
	return is
}

// Record checks the size of one stored image.
func (l Limits) Record(bytes int64) error {
	if bytes <= l.RecordBytes {
		return nil
	}
	return passed("too large: %s, above the limit of %s per record; if that is right, raise --max-record-size", human.Bytes(bytes), human.Bytes(l.RecordBytes))
}

// Inflated checks the memory that a file's contents would take.
func (l Limits) Inflated(bytes int64) error {
	if bytes <= l.InflatedBytes {
		return nil
	}
	return passed("it needs %s of memory or more, above the limit of %s; save a part of the data set or, if memory allows, raise --max-inflated-size",
		human.Bytes(bytes), human.Bytes(l.InflatedBytes))
}

// Nested checks how deep a value lies in others.
func (l Limits) Nested(depth int) error {
	if depth <= l.Nesting {
		return nil
	}
	return passed("its values are nested more than %d deep; if that is right, raise --max-nesting", l.Nesting)
}

// Budget counts memory against the limit before it is allocated.
type Budget struct {
	Limits
	used int64
}

// Reserve fails if so many more bytes would pass the limit.
func (b *Budget) Reserve(bytes int64) error {
	if err := b.Inflated(b.used + bytes); err != nil {
		return err
	}
	b.used += bytes
	return nil
}

// Pixels checks an image's size. Zero for most means the default.
func Pixels(width, height, most int) error {
	if most = cmp.Or(most, defaultPixels); width <= most/max(height, 1) {
		return nil
	}
	return passed("too large: the image is %dx%d, above the limit of %g million pixels; if that is right, raise --max-pixels", width, height, float64(most)/1e6)
}
