package format

import "errors"

// ErrEmptyShard is Source.Shard's error for a rank that would get no image.
var ErrEmptyShard = errors.New("it would hold no images")

// Rank is one of Count training processes. Index counts from 0.
type Rank struct{ Index, Count int }

// Share is how many items the rank gets if they are given out round-robin.
func (r Rank) Share(items int) int { return (items - r.Index + r.Count - 1) / r.Count }

// Item is the position, among all items, of the rank's item i.
func (r Rank) Item(i int) int { return r.Index + i*r.Count }

// RoundRobin returns the rank's share of the items.
func RoundRobin[T any](r Rank, items []T) []T {
	own := make([]T, r.Share(len(items)))
	for i := range own {
		own[i] = items[r.Item(i)]
	}
	return own
}

// Block is the rank's range of a total. All ranges but the last have the same length, a multiple of alignment.
func (r Rank) Block(total, alignment int64) (from, to int64) {
	count := int64(r.Count)
	step := RoundUp((total+count-1)/count, alignment)
	from = int64(r.Index) * step
	return min(from, total), min(from+step, total)
}

// RoundUp returns the first multiple of alignment that is not below n.
func RoundUp(n, alignment int64) int64 { return (n + alignment - 1) / alignment * alignment }
