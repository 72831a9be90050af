package nametable

import (
	"encoding/binary"
	"slices"
	"strings"
)

// radixFrom is the count from which counting beats comparing.
const radixFrom = 256

// keyed is a name's place, and eight of its bytes as a number.
type keyed struct {
	key   uint64
	place uint32
}

// Sorted returns the names, none of which may hold a NUL, in byte order and with no room to spare.
// Comparing a million names takes longer than listing them, as each comparison misses the CPU's cache.
func (t *Table) Sorted() Table {
	items := make([]keyed, t.Len())
	for i := range items {
		items[i].place = uint32(i)
	}
	t.sort(items, make([]keyed, len(items)), 0)
	sorted := Table{text: make([]byte, 0, len(t.text)), ends: make([]uint32, 0, len(items))}
	for _, item := range items {
		sorted.Add(t.At(int(item.place)))
	}
	return sorted
}

// sort orders names that agree in their first depth bytes.
func (t *Table) sort(items, spare []keyed, depth int) {
	if len(items) < radixFrom {
		slices.SortFunc(items, func(a, b keyed) int { return strings.Compare(t.At(int(a.place)), t.At(int(b.place))) })
		return
	}
	first := t.At(int(items[0].place))[depth:]
	for i := 1; i < len(items) && first != ""; i++ {
		for name := t.At(int(items[i].place))[depth:]; !strings.HasPrefix(name, first); {
			first = first[:len(first)-1]
		}
	}
	depth += len(first)
	for i := range items {
		var bytes [8]byte
		copy(bytes[:], t.At(int(items[i].place))[depth:])
		items[i].key = binary.BigEndian.Uint64(bytes[:])
	}
	sortKeys(items, spare)
	for start, end := 0, 0; start < len(items); start = end {
		for end < len(items) && items[end].key == items[start].key {
			end++
		}
		if goesOn := byte(items[start].key) != 0; goesOn && end-start > 1 {
			t.sort(items[start:end], spare[start:end], depth+8)
		}
	}
}

func sortKeys(items, spare []keyed) {
	from, to := items, spare
	for shift := 0; shift < 64; shift += 8 {
		var starts [256]int
		for _, item := range from {
			starts[byte(item.key>>shift)]++
		}
		if starts[byte(from[0].key>>shift)] == len(from) {
			continue
		}
		total := 0
		for value, count := range starts {
			starts[value], total = total, total+count
		}
		for _, item := range from {
			to[starts[byte(item.key>>shift)]] = item
			starts[byte(item.key>>shift)]++
		}
		from, to = to, from
	}
	copy(items, from)
}
