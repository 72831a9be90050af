package parquet

import (
	"encoding/binary"
	"fmt"
	"io"
	"math/bits"

	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/format"

	"github.com/iobound/iobound/loader/internal/columnar"
)

const (
	// maxPageEntries bounds the memory for a page's levels and indexes. Writers stay far below it.
	maxPageEntries = 1 << 24
	// runPadding is more than any writer adds to fill its last run.
	runPadding = 1024
)

var errBadRuns = columnar.Corruptf("a page's levels or indexes cannot be read")

// dataPage is a page whose levels have been read, and whose values have not.
type dataPage struct {
	// entries counts values, nulls and empty lists.
	entries int
	// Each is nil where the leaf has no such levels.
	repetitions, definitions []uint8
	encoding                 format.Encoding
	values                   io.Reader
	valueCount               int
}

// nextData passes over other pages.
func (p *pages) nextData(l *leaf) (*dataPage, error) {
	for {
		header, err := p.next()
		switch {
		case err != nil:
			return nil, err
		case header.Type == format.DataPage && header.DataPageHeader.Valid:
			return p.openV1(&header.DataPageHeader.V, int64(header.UncompressedPageSize), l)
		case header.Type == format.DataPageV2 && header.DataPageHeaderV2.Valid:
			return p.openV2(&header.DataPageHeaderV2.V, int64(header.UncompressedPageSize), l)
		case header.Type != format.IndexPage:
			return nil, columnar.Corruptf("a page is of the wrong type")
		}
	}
}

// openV1 reads levels that are compressed with the values, each kind after its length.
func (p *pages) openV1(h *format.DataPageHeader, size int64, l *leaf) (*dataPage, error) {
	if l.maxDefinition > 0 && h.DefinitionLevelEncoding != format.RLE {
		return nil, unsupportedEncoding(h.DefinitionLevelEncoding)
	}
	body, err := p.inflate(size)
	if err != nil {
		return nil, err
	}
	var runs [2][]byte
	for i, most := range [2]int{l.maxRepetition, l.maxDefinition} {
		if most == 0 {
			continue
		}
		length, err := readInteger(body, 4)
		if err == nil {
			runs[i], err = readRuns(body, int64(length))
		}
		if err != nil {
			return nil, err
		}
	}
	page := &dataPage{entries: int(h.NumValues), encoding: h.Encoding, values: body}
	return page, page.decodeLevels(runs[0], runs[1], l)
}

// openV2 reads levels that come before the compressed part.
func (p *pages) openV2(h *format.DataPageHeaderV2, size int64, l *leaf) (*dataPage, error) {
	repetitions, err := readRuns(&p.stored, int64(h.RepetitionLevelsByteLength))
	if err != nil {
		return nil, err
	}
	definitions, err := readRuns(&p.stored, int64(h.DefinitionLevelsByteLength))
	if err != nil {
		return nil, err
	}
	page := &dataPage{entries: int(h.NumValues), encoding: h.Encoding, values: &p.stored}
	if p.stored.N > 0 && (!h.IsCompressed.Valid || h.IsCompressed.V) {
		if page.values, err = p.inflate(size - int64(len(repetitions)+len(definitions))); err != nil {
			return nil, err
		}
	}
	return page, page.decodeLevels(repetitions, definitions, l)
}

func readRuns(r io.Reader, length int64) ([]byte, error) {
	if length < 0 || length > 2*maxPageEntries {
		return nil, errBadRuns
	}
	return columnar.ReadBytes(r, nil, length)
}

func (d *dataPage) decodeLevels(repetitions, definitions []byte, l *leaf) (err error) {
	if d.entries < 0 || d.entries > maxPageEntries {
		return columnar.Corruptf("a page claims %d values", d.entries)
	}
	if d.repetitions, err = decodeLevels(repetitions, l.maxRepetition, d.entries); err != nil {
		return err
	}
	if d.definitions, err = decodeLevels(definitions, l.maxDefinition, d.entries); err != nil {
		return err
	}
	d.valueCount = d.entries
	for _, level := range d.definitions {
		if int(level) > l.maxDefinition {
			return errBadRuns
		}
		if int(level) < l.maxDefinition {
			d.valueCount--
		}
	}
	return nil
}

func decodeLevels(runs []byte, most, count int) (levels []uint8, err error) {
	if most == 0 {
		return nil, nil
	}
	defer columnar.Recover(&err, "a page's levels")
	width := bits.Len(uint(most))
	runs, ok := firstRuns(runs, width, count)
	if !ok {
		return nil, errBadRuns
	}
	levels, err = (&rle.Encoding{BitWidth: width}).DecodeLevels(nil, runs)
	if err != nil || len(levels) < count {
		return nil, errBadRuns
	}
	return levels[:count], nil
}

func (d *dataPage) usesDictionary() bool {
	return d.encoding == format.RLEDictionary || d.encoding == oldDictionary
}

// readIndexes reads the values of a page that uses the dictionary.
func (d *dataPage) readIndexes() (indexes []int32, err error) {
	const maxIndexBytes = 9 // a run of one
	if d.valueCount == 0 {
		return nil, nil
	}
	data, err := io.ReadAll(io.LimitReader(d.values, int64(d.valueCount+runPadding)*maxIndexBytes))
	if err != nil || len(data) == 0 {
		return nil, columnar.Early(orEOF(err))
	}
	defer columnar.Recover(&err, "a page's indexes")
	runs, ok := firstRuns(data[1:], int(data[0]), d.valueCount)
	if !ok {
		return nil, errBadRuns
	}
	indexes, err = (&rle.DictionaryEncoding{}).DecodeInt32(nil, append(data[:1:1], runs...))
	if err != nil || len(indexes) < d.valueCount {
		return nil, errBadRuns
	}
	return indexes[:d.valueCount], nil
}

func orEOF(err error) error {
	if err == nil {
		return io.EOF
	}
	return err
}

// firstRuns returns the runs that hold count values. It reports false if they hold far more, which the library would allocate.
func firstRuns(runs []byte, width, count int) ([]byte, bool) {
	end := 0
	for left := count; left > 0; {
		head, n := binary.Uvarint(runs[min(end, len(runs)):])
		if n <= 0 || head>>1 == 0 || head>>1 > uint64(left+runPadding) {
			return nil, false
		}
		length := int(head >> 1)
		if head&1 == 0 {
			end += n + (width+7)/8
			left -= length
		} else {
			end += n + length*width
			left -= length * 8
		}
	}
	// Some writers leave out the padding of the last run.
	if missing := end - len(runs); missing > 0 {
		if missing >= width {
			return nil, false
		}
		runs = append(runs[:len(runs):len(runs)], make([]byte, missing)...)
	}
	return runs[:end], true
}

func unsupportedEncoding(e format.Encoding) error {
	return fmt.Errorf("unsupported: a column has the encoding %v; save the file again with pyarrow's defaults", e)
}
