package recordio

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/iobound/iobound/internal/textfile"
)

// tailBytes of an index tell how long its lines get.
const tailBytes = 4096

// ParseIndex reads an .idx file, a key and an offset a line. Like MXNet's own reader, it
// ignores the keys and returns the offsets in rising order.
func ParseIndex(r io.ReaderAt, size int64) ([]int64, error) {
	var offsets []int64
	lines := textfile.NewLines(io.NewSectionReader(r, 0, size))
	for lines.Scan() {
		line := bytes.TrimSpace(lines.Bytes())
		if len(line) == 0 {
			continue
		}
		gap := bytes.IndexByte(line, '\t')
		if gap < 0 {
			gap = bytes.IndexByte(line, ' ')
		}
		offset, err := strconv.ParseInt(string(bytes.TrimSpace(line[gap+1:])), 10, 64)
		if gap < 0 || err != nil || offset < 0 {
			return nil, fmt.Errorf("line %d: %+q is not a key, a tab and an offset", lines.Number, line[:min(len(line), 40)])
		}
		if offsets = append(offsets, offset); len(offsets) == tailBytes {
			// Growing step by step would leave several times the index as garbage.
			offsets = slices.Grow(offsets, likelyLines(r, size))
		}
	}
	if err := lines.Err(); err != nil {
		return nil, err
	}
	slices.Sort(offsets)
	return slices.Compact(offsets), nil
}

func likelyLines(r io.ReaderAt, size int64) int {
	tail := make([]byte, min(size, tailBytes))
	_, _ = r.ReadAt(tail, size-int64(len(tail))) // at worst no room is made
	// Earlier lines are a little shorter.
	return int(min(size/8, size*int64(bytes.Count(tail, []byte{'\n'}))/int64(len(tail))*9/8))
}
