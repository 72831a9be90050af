package fastjpeg

import (
	"bytes"
	"encoding/binary"
	"image"
	"math/bits"
	"math/rand/v2"
	"slices"
)

// randomFile writes a valid JPEG of a random kind, from random coefficients and with random Huffman codes.
// Encoders never write most of these: codes of every length, blocks without an end, and restarts within a row.
func randomFile(rng *rand.Rand, size image.Point) []byte {
	w := &writer{rng: rng, density: rng.Float64() * rng.Float64()}
	components := 1 + 2*min(rng.IntN(5), 1)
	luma := []image.Point{{1, 1}, {2, 1}, {2, 2}}[rng.IntN(3)]
	interval := []int{0, 0, 1, 1 + rng.IntN(40)}[rng.IntN(4)]

	w.data = []byte{markerPrefix, markerSOI}
	frame := []byte{8, byte(size.Y >> 8), byte(size.Y), byte(size.X >> 8), byte(size.X), byte(components)}
	scan := []byte{byte(components)}
	for c := range byte(components) {
		frame = append(frame, c+1, 0x11, c)
		scan = append(scan, c+1, min(c, 1)*0x11)
		steps := []byte{c}
		for range 64 {
			steps = append(steps, byte(1+rng.IntN(2)))
		}
		w.segment(markerDQT, steps)
	}
	frame[7] = byte(luma.X<<4 | luma.Y)
	w.segment(markerSOF0, frame)
	for number := range byte(2) {
		w.dc[number] = w.defineCodes(number, 12, func(int) bool { return true })
		w.ac[number] = w.defineCodes(0x10|number, 256, func(symbol int) bool { return symbol == 0 || symbol == 0xf0 || symbol&15 >= 1 && symbol&15 <= 10 })
	}
	w.segment(markerDRI, []byte{0, byte(interval)})
	w.segment(markerSOS, append(scan, 0, 63, 0))

	if components == 1 {
		luma = image.Pt(1, 1)
	}
	for mcu := range divideUp(size.X, 8*luma.X) * divideUp(size.Y, 8*luma.Y) {
		if interval > 0 && mcu > 0 && mcu%interval == 0 {
			w.marker(markerRST0 + byte((mcu/interval-1)%8))
		}
		for range luma.X * luma.Y {
			w.block(0)
		}
		for c := 1; c < components; c++ {
			w.block(c)
		}
	}
	w.marker(markerEOI)
	return w.data
}

type writer struct {
	rng *rand.Rand
	// density is the share of coefficients that are not zero.
	density     float64
	data        []byte
	dc, ac      [2]map[int]code
	predictions [3]int
	pending     uint64
	pendingBits int
}

func (w *writer) segment(marker byte, content []byte) {
	w.data = binary.BigEndian.AppendUint16(append(w.data, markerPrefix, marker), uint16(2+len(content)))
	w.data = append(w.data, content...)
}

func (w *writer) marker(marker byte) {
	w.put(0xff, -w.pendingBits&7)
	w.data = append(w.data, markerPrefix, marker)
	w.predictions = [3]int{}
}

// defineCodes gives the wanted symbols codes of random lengths, the frequent symbols often the shortest.
func (w *writer) defineCodes(number byte, limit int, wanted func(symbol int) bool) map[int]code {
	var symbols []byte
	for _, symbol := range w.rng.Perm(limit) {
		if wanted(symbol) {
			symbols = append(symbols, byte(symbol))
		}
	}
	if w.rng.IntN(3) > 0 {
		slices.SortStableFunc(symbols, func(a, b byte) int { return int(a>>4+a&15) - int(b>>4+b&15) })
	}
	counts, codes := make([]byte, maxCodeBits), map[int]code{}
	next, length := 0, 1
	for i, symbol := range symbols {
		// The symbols that remain must fit in codes of the greatest length, without the one of all ones.
		for length < maxCodeBits && ((1<<length-next-1)<<(maxCodeBits-length) < len(symbols)-i || w.rng.IntN(2+i) == 0) {
			next, length = 2*next, length+1
		}
		codes[int(symbol)] = code{bits: next, length: length}
		counts[length-1]++
		next++
	}
	w.segment(markerDHT, bytes.Join([][]byte{{number}, counts, symbols}, nil))
	return codes
}

// block keeps its samples within the range that the decoder accepts.
func (w *writer) block(component int) {
	dc := w.rng.IntN(1000) - 500
	w.symbol(w.dc[min(component, 1)], 0, dc-w.predictions[component])
	w.predictions[component] = dc
	ac, run, budget := w.ac[min(component, 1)], 0, 700
	for range 63 {
		magnitude := min(1+w.rng.IntN(1<<w.rng.IntN(1+w.rng.IntN(11))), budget)
		if magnitude == 0 || w.rng.Float64() > w.density {
			run++
			continue
		}
		for ; run > 15; run -= 16 {
			w.symbol(ac, 15, 0)
		}
		w.symbol(ac, run, magnitude*(1-2*w.rng.IntN(2)))
		run, budget = 0, budget-magnitude
	}
	if run > 0 {
		w.symbol(ac, 0, 0)
	}
}

func (w *writer) symbol(codes map[int]code, run, value int) {
	size := bits.Len(uint(max(value, -value)))
	c := codes[run<<4|size]
	w.put(c.bits, c.length)
	if value < 0 {
		value--
	}
	w.put(value, size)
}

func (w *writer) put(value, count int) {
	w.pending = w.pending<<count | uint64(value)&(1<<count-1)
	for w.pendingBits += count; w.pendingBits >= 8; w.pendingBits -= 8 {
		next := byte(w.pending >> (w.pendingBits - 8))
		w.data = append(w.data, next)
		if next == markerPrefix {
			w.data = append(w.data, 0)
		}
	}
}
