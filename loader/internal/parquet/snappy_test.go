package parquet

import (
	"bytes"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/klauspost/compress/snappy"

	"github.com/iobound/iobound/internal/limit"
)

func readSnappy(block []byte, size int) (*snappyReader, []byte, error) {
	r := &snappyReader{}
	r.reset(bytes.NewReader(block), io.NewSectionReader(bytes.NewReader(block), 0, int64(len(block))), int64(size), limit.Limits{InflatedBytes: 1 << 26})
	data, err := io.ReadAll(r)
	return r, data, err
}

// repetitive has literals, and copies from at most reach bytes back.
func repetitive(size, reach int) []byte {
	source := rand.NewChaCha8([32]byte{})
	rng := rand.New(source)
	var data []byte
	for len(data) < size {
		literal := make([]byte, 1+rng.IntN(1<<rng.IntN(17)))
		_, _ = source.Read(literal)
		data = append(data, literal...)
		offset := 1 + rng.IntN(min(len(data), reach, 1<<rng.IntN(22)))
		for range rng.IntN(300) {
			data = append(data, data[len(data)-offset])
		}
	}
	return data[:size]
}

func TestSnappyInBlocksNeedsLittleMemory(t *testing.T) {
	data := repetitive(4<<20, snappyHistory)
	// As Google's compressor does, this one starts anew every 64 KiB.
	block := []byte{0x80, 0x80, 0x80, 2}
	for piece := range slices.Chunk(data, snappyHistory) {
		block = append(block, snappy.Encode(nil, piece)[3:]...)
	}
	r, got, err := readSnappy(block, len(data))
	if err != nil || !bytes.Equal(got, data) || cap(r.out) > 1<<20 {
		t.Errorf("%d bytes from a buffer of %d: %v", len(got), cap(r.out), err)
	}
}

func TestSnappyWithFarCopies(t *testing.T) {
	data := repetitive(1<<20, 1)
	data = append(data, data...)
	r, got, err := readSnappy(snappy.Encode(nil, data), len(data))
	if err != nil || !bytes.Equal(got, data) || cap(r.out) < len(data) {
		t.Errorf("%d bytes from a buffer of %d: %v", len(got), cap(r.out), err)
	}
}

func FuzzSnappy(f *testing.F) {
	f.Add(snappy.Encode(nil, repetitive(2000, 100)))
	f.Add(snappy.Encode(nil, make([]byte, 400_000)))
	f.Fuzz(func(t *testing.T, block []byte) {
		size, err := snappy.DecodedLen(block)
		if err != nil || size > 1<<20 {
			return
		}
		_, got, err := readSnappy(block, size)
		if want, wantErr := snappy.DecodeStrict(nil, block); wantErr == nil && (err != nil || !bytes.Equal(got, want)) {
			t.Errorf("%d bytes, want %d: %v", len(got), len(want), err)
		}
	})
}
