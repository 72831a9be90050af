package parquet

import (
	"bufio"
	"encoding/binary"

	"github.com/iobound/iobound/loader/internal/columnar"
)

const maxDeltaBlock = 1 << 16

var errBadDeltas = columnar.Corruptf("a page's numbers or lengths cannot be read")

// readDeltas reads count numbers in the encoding DELTA_BINARY_PACKED, and nothing after them.
// The library needs the whole page for that, in which the images follow their lengths.
func readDeltas(r *bufio.Reader, count int) ([]int64, error) {
	var header [3]uint64
	for i := range header {
		var err error
		if header[i], err = binary.ReadUvarint(r); err != nil {
			return nil, columnar.Early(err)
		}
	}
	blockSize, miniblocks, total := header[0], header[1], header[2]
	if total != uint64(count) || blockSize == 0 || blockSize > maxDeltaBlock || miniblocks == 0 || miniblocks > blockSize || blockSize%(8*miniblocks) != 0 {
		return nil, errBadDeltas
	}
	first, err := binary.ReadVarint(r)
	numbers := []int64{first}
	for len(numbers) < count && err == nil {
		numbers, err = appendDeltaBlock(numbers, r, int(miniblocks), int(blockSize/miniblocks), count)
	}
	return numbers, columnar.Early(err)
}

// appendDeltaBlock reads miniblocks of size differences each, until there are count numbers.
func appendDeltaBlock(numbers []int64, r *bufio.Reader, miniblocks, size, count int) ([]int64, error) {
	least, err := binary.ReadVarint(r)
	if err != nil {
		return nil, err
	}
	widths, err := columnar.ReadBytes(r, nil, int64(miniblocks))
	if err != nil {
		return nil, err
	}
	var packed []byte
	for i := 0; i < miniblocks && len(numbers) < count; i++ {
		width := int(widths[i])
		if width > 64 {
			return nil, errBadDeltas
		}
		if packed, err = columnar.ReadBytes(r, packed, int64(size*width/8)); err != nil {
			return nil, err
		}
		for j := range min(size, count-len(numbers)) {
			var delta int64
			for bit := range width {
				at := j*width + bit
				delta |= int64(packed[at/8]>>(at%8)&1) << bit
			}
			numbers = append(numbers, numbers[len(numbers)-1]+least+delta)
		}
	}
	return numbers, nil
}
