package tfrecord

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"math/bits"
)

// A frame is a 64-bit length, its checksum, the record and its checksum.
const (
	headerBytes = 12
	footerBytes = 4
	// searchBytes is how much is read at a time while looking for a frame.
	searchBytes = 64 << 10
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)

	errCut      = errors.New("truncated: the file ends within a record; copy or write it again")
	errNoFrame  = errors.New("corrupt: no record starts here")
	errChecksum = errors.New("corrupt: the record's bytes do not match its checksum")
)

func checksum(data []byte) uint32 {
	return bits.RotateLeft32(crc32.Checksum(data, castagnoli), -15) + 0xa282ead8
}

// recordLength reports whether data starts with a frame's header.
func recordLength(data []byte) (length int64, ok bool) {
	if len(data) < headerBytes || checksum(data[:8]) != binary.LittleEndian.Uint32(data[8:]) {
		return 0, false
	}
	stated := binary.LittleEndian.Uint64(data)
	return int64(stated), stated < math.MaxInt64/4
}

// checkRecord takes a record with its footer, and returns it without.
func checkRecord(framed []byte) ([]byte, error) {
	record := framed[:len(framed)-footerBytes]
	if checksum(record) != binary.LittleEndian.Uint32(framed[len(record):]) {
		return nil, errChecksum
	}
	return record, nil
}

// findFrame returns the offset of the first frame that starts from from up to to, or else to.
// There is no magic number, so it goes by the header's checksum, and takes records to be below 4 GiB.
func findFrame(file io.ReaderAt, from, to int64, buffer []byte) (int64, error) {
	highHalf := make([]byte, 4)
	for ; from < to; from += int64(len(buffer) - headerBytes + 1) {
		n, err := file.ReadAt(buffer[:min(int64(len(buffer)), to-from+headerBytes-1)], from)
		if err != nil && !errors.Is(err, io.EOF) {
			return to, err
		}
		for at := 0; at+headerBytes <= n; at++ {
			skip := bytes.Index(buffer[at+4:n], highHalf)
			if skip < 0 {
				break
			}
			at += skip
			if _, ok := recordLength(buffer[at:n]); ok {
				return from + int64(at), nil
			}
		}
	}
	return to, nil
}

// explain words a failed read.
func explain(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errCut
	}
	return fmt.Errorf("unreadable: %w", err)
}
