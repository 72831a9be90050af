package fastjpeg

import (
	"encoding/binary"
	"math/bits"

	"github.com/iobound/iobound/decode/internal/kernel"
)

const (
	// Lanes is how many images are decoded at once. One image is a chain of table look-ups, each of which waits
	// for the one before. Four chains keep a core busy, and take all the registers of x86-64.
	Lanes = 4

	// A span of MCUs has at most so many blocks, if it is stored or skipped.
	maxStoredBlocks  = 192
	maxSkippedBlocks = 2048
	// skippedAt is where a lane's output has the DC values of skipped blocks.
	skippedAt = maxStoredBlocks * kernel.BlockValues

	windowBytes = 8 << 10
	// roundBytes is more than a lane reads from one check of its limit to the next.
	roundBytes = 32
)

// machine is all that the entropy decoder reads and writes. It is one block, so that the assembly needs only one register for it.
type machine struct {
	states states
	lanes  [Lanes]lane
}

// lane is one image's part of the machine.
//
// No content of the window can take a step out of bounds. The tables lead only to entries and states that exist, the
// output moves by whole blocks until it is at its end, and every step takes from 1 to 31 bits.
type lane struct {
	// output has the coefficients of a stored span, all zero before it, and then the DC values of a skipped one.
	output [skippedAt + maxSkippedBlocks + 32]int16
	// entries has the tables for luma, and then those for chroma.
	entries [2 * pairEntries]entry
	// window has the next part of the scan, without its stuffed bytes.
	window [windowBytes + 2*roundBytes]byte

	// stream has the next bits at its top, and then a one. The zeros below that count the bits taken since window[in].
	stream uint64
	// The lane stops once in has reached limit.
	in, limit int
	state     int
	// out is where the current block goes, and the lane stops once that is end. Both count bytes of output.
	out, end int

	// This makes each lane start a cache line.
	_ [2]uint64
}

// position counts the bits of the window that have been taken.
func (l *lane) position() int { return 8*l.in + bits.TrailingZeros64(l.stream) }

func (l *lane) seek(position int) {
	l.in = position / 8
	l.stream = 1 << (position % 8)
}

func (l *lane) refill() {
	taken := bits.TrailingZeros64(l.stream)
	l.in += taken / 8
	l.stream = (binary.BigEndian.Uint64(l.window[l.in:]) | 1) << (taken % 8)
}

// runGo decodes in the first count lanes until one of them stops, and returns that one.
// It has reached its end, its limit, or bits that are no code.
func (m *machine) runGo(count int) (stopped int) {
	lanes := m.lanes[:count]
	for {
		for i := range lanes {
			lanes[i].refill()
			if lanes[i].in >= lanes[i].limit {
				return i
			}
		}
		for range stepsPerRefill {
			for i := range lanes {
				if !lanes[i].step(&m.states) {
					return i
				}
			}
		}
	}
}

// step decodes a symbol or a group, and reports whether the lane can go on.
func (l *lane) step(s *states) bool {
	e := l.entries[uint64(s.table[l.state])+l.stream>>(64-indexBits)]
	l.state = int(s.base[l.state])
	escaped := e.escapes()
	if escaped {
		l.refill()
		e = l.entries[e.subentry(l.stream)]
		if e == 0 {
			return false
		}
	}
	l.state += e.advance()
	l.output[l.out/valueBytes+int(s.place[l.state])] = e.value(l.stream)
	l.stream <<= e.bits()
	l.out += int(s.stride[l.state])
	if l.out == l.end {
		return false
	}
	if escaped {
		l.refill()
	}
	return true
}
