// Package parquet reads columns of Parquet files, a value at a time.
//
// parquet-go decodes the footer, the pages' headers and the levels. Its own reader is not used,
// since that holds a page twice in memory, and pyarrow puts a row group's images into one page.
package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"strings"

	"github.com/parquet-go/parquet-go/format"

	"github.com/iobound/iobound/internal/limit"
	"github.com/iobound/iobound/loader/internal/columnar"
)

const (
	magic          = "PAR1"
	encryptedMagic = "PARE"
	// trailerBytes are the footer's length and the magic.
	trailerBytes = 8
	// tailBytes hold most footers, which saves a request.
	tailBytes = 64 << 10
)

// IsStart reports whether a file starts as Parquet does.
func IsStart(head []byte) bool {
	return bytes.HasPrefix(head, []byte(magic)) || bytes.HasPrefix(head, []byte(encryptedMagic))
}

// chunk is where one leaf of one row group lies.
type chunk struct {
	offset, length int64
	// entries counts values, nulls and empty lists.
	entries int64
	codec   format.CompressionCodec
}

// Read returns the layout of a file.
func Read(file *io.SectionReader, limits limit.Limits) (*columnar.Table, error) {
	footer, err := readFooter(file, limits)
	if err != nil {
		return nil, err
	}
	var meta format.FileMetaData
	if _, err := unmarshal(footer, &meta, limits); limit.Passed(err) {
		return nil, err
	} else if err != nil {
		return nil, columnar.Corruptf("its footer cannot be read")
	}
	leaves, err := leavesOf(meta.Schema, limits)
	if err != nil {
		return nil, err
	}
	t := &columnar.Table{}
	for _, l := range leaves {
		t.Leaves = append(t.Leaves, l.Leaf)
	}
	for _, pair := range meta.KeyValueMetadata {
		if pair.Key == "huggingface" {
			t.Features = strings.Clone(pair.Value)
		}
	}
	var groups [][]chunk
	var rows int64
	for i := range meta.RowGroups {
		group := &meta.RowGroups[i]
		if group.NumRows == 0 {
			continue
		}
		block, chunks, ok := locate(group, leaves, file.Size()-trailerBytes-int64(len(footer)))
		if !ok {
			return nil, columnar.Corruptf("row group %d does not fit the file", i)
		}
		t.Blocks = append(t.Blocks, block)
		groups = append(groups, chunks)
		rows += group.NumRows
	}
	if rows != meta.NumRows {
		return nil, columnar.Corruptf("its footer counts %d rows, and its row groups %d", meta.NumRows, rows)
	}
	t.Open = func(file io.ReaderAt, block, leaf, _, _ int) (columnar.Column, error) {
		return openColumn(file, groups[block][leaf], &leaves[leaf], limits)
	}
	return t, nil
}

func readFooter(file *io.SectionReader, limits limit.Limits) ([]byte, error) {
	size := file.Size()
	tail := make([]byte, min(size, tailBytes))
	if _, err := file.ReadAt(tail, size-int64(len(tail))); err != nil {
		return nil, columnar.Early(err)
	}
	if bytes.HasSuffix(tail, []byte(encryptedMagic)) {
		return nil, errors.New("unsupported: it is encrypted; save it again without a key")
	}
	if len(tail) < len(magic)+trailerBytes || !bytes.HasSuffix(tail, []byte(magic)) {
		return nil, columnar.Truncatedf("it ends without the footer that says where its rows are")
	}
	tail, trailer := tail[:len(tail)-trailerBytes], tail[len(tail)-trailerBytes:]
	length := int64(binary.LittleEndian.Uint32(trailer))
	if length <= int64(len(tail)) {
		return tail[int64(len(tail))-length:], nil
	}
	if length > size-trailerBytes {
		return nil, columnar.Corruptf("its footer is longer than the file")
	}
	if err := limits.Inflated(length); err != nil {
		return nil, err
	}
	return columnar.ReadBytes(io.NewSectionReader(file, size-trailerBytes-length, length), nil, length)
}

// locate reports false unless the group has a chunk for each leaf, within the file's first dataBytes.
func locate(group *format.RowGroup, leaves []leaf, dataBytes int64) (block columnar.Block, chunks []chunk, ok bool) {
	if group.NumRows < 0 || group.NumRows > math.MaxInt32 || len(group.Columns) != len(leaves) {
		return block, nil, false
	}
	from, to := dataBytes, int64(0)
	for i := range group.Columns {
		meta := &group.Columns[i].MetaData
		c := chunk{offset: meta.DataPageOffset, length: meta.TotalCompressedSize, entries: meta.NumValues, codec: meta.Codec}
		// Some writers give zero for "no dictionary".
		if meta.DictionaryPageOffset > 0 {
			c.offset = min(c.offset, meta.DictionaryPageOffset)
		}
		if c.offset < 0 || c.length < 0 || c.offset > dataBytes || c.length > dataBytes-c.offset {
			return block, nil, false
		}
		if leaves[i].Kind != columnar.Null && (c.entries < group.NumRows || !leaves[i].InList && c.entries != group.NumRows) {
			return block, nil, false
		}
		chunks = append(chunks, c)
		from = min(from, c.offset)
		to = max(to, c.offset+c.length)
	}
	return columnar.Block{Rows: int(group.NumRows), Offset: from, Length: to - from}, chunks, to > from
}
