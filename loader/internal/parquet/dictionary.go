package parquet

import (
	"github.com/parquet-go/parquet-go/format"

	"github.com/iobound/iobound/internal/limit"
	"github.com/iobound/iobound/loader/internal/columnar"
)

// oldDictionary is what version 1 of the format calls the encoding of both a dictionary and its indexes.
const oldDictionary = format.PlainDictionary //nolint:staticcheck // such files are common

var errBadIndex = columnar.Corruptf("a row refers to a value that the dictionary lacks")

// dictionary reads a dictionary page only as far as the rows have needed it. Writers add values in
// the order of the rows, so it has to keep just those that a later row repeats.
type dictionary struct {
	decode decoder
	// uses says for each value how many of the rows to come have it.
	uses []int32
	// next is the first value that has not been read, and kept has the earlier ones that are still needed.
	next      int
	kept      map[int]columnar.Value
	keptBytes int64
	limits    limit.Limits
}

// openDictionary starts on the current page.
func openDictionary(p *pages, header *format.PageHeader, l *leaf) (*dictionary, error) {
	const leastValueBytes = 4
	h := header.DictionaryPageHeader.V
	if h.NumValues < 0 || h.NumValues > min(header.UncompressedPageSize/leastValueBytes, maxPageEntries) {
		return nil, columnar.Corruptf("a dictionary claims %d values", h.NumValues)
	}
	if h.Encoding != format.Plain && h.Encoding != oldDictionary {
		return nil, unsupportedEncoding(h.Encoding)
	}
	d := &dictionary{uses: make([]int32, h.NumValues), kept: map[int]columnar.Value{}, limits: p.limits}
	if h.NumValues == 0 {
		return d, nil
	}
	values, err := p.inflate(int64(header.UncompressedPageSize))
	d.decode = plainDecoder(values, l, p.limits)
	return d, err
}

// countUses reads the indexes of a chunk's data pages. Once a writer has given up its dictionary, it does not return to it.
func (d *dictionary) countUses(p *pages, l *leaf, entries int64) error {
	for entries > 0 {
		page, err := p.nextData(l)
		if err != nil {
			return err
		}
		entries -= int64(page.entries)
		if page.valueCount > 0 && !page.usesDictionary() {
			break
		}
		indexes, err := page.readIndexes()
		if err != nil {
			return err
		}
		for _, index := range indexes {
			if index < 0 || int(index) >= len(d.uses) {
				return errBadIndex
			}
			d.uses[index]++
		}
	}
	return nil
}

// decoder returns that of a page which uses the dictionary.
func (d *dictionary) decoder(page *dataPage) (decoder, error) {
	indexes, err := page.readIndexes()
	return func(v *columnar.Value) error { return d.take(int(pop(&indexes)), v) }, err
}

func (d *dictionary) take(index int, v *columnar.Value) error {
	if d == nil || index < 0 || index >= len(d.uses) || d.uses[index] <= 0 {
		return errBadIndex
	}
	d.uses[index]--
	if index >= d.next {
		return d.readUpTo(index, v)
	}
	kept := d.kept[index]
	*v = copyOf(kept, v.Bytes)
	if d.uses[index] == 0 {
		delete(d.kept, index)
		d.keptBytes -= int64(len(kept.Bytes))
	}
	return nil
}

func (d *dictionary) readUpTo(index int, v *columnar.Value) error {
	for ; d.next <= index; d.next++ {
		*v = columnar.Value{Bytes: v.Bytes[:0]}
		if err := d.decode(v); err != nil {
			return err
		}
		if d.uses[d.next] == 0 {
			continue
		}
		d.keptBytes += int64(len(v.Bytes))
		if err := d.limits.Inflated(d.keptBytes); err != nil {
			return err
		}
		d.kept[d.next] = copyOf(*v, nil)
	}
	return nil
}

func copyOf(v columnar.Value, memory []byte) columnar.Value {
	v.Bytes = append(memory[:0], v.Bytes...)
	return v
}
