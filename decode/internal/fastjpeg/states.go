package fastjpeg

import (
	"sync"

	"github.com/iobound/iobound/decode/internal/kernel"
)

const (
	// statesPerBlock has room for an end of block at any coefficient.
	statesPerBlock = kernel.BlockValues + endOfBlock
	// stateCount is for the MCUs of 1, 3, 4 and 6 blocks, each when stored and when skipped.
	stateCount = 2 * (1 + 3 + 4 + 6) * statesPerBlock
	valueBytes = 2
)

// states lets one step serve for DC and AC, for luma and chroma, for the end of a block and for skipping, without a branch.
//
// A state is a kind of MCU, whether it is stored or skipped, one of its blocks, and how many coefficients
// of that are done. From 64 on, the block has ended. A step goes from state s to base[s] plus its entry's advance.
type states struct {
	// stride is by how many bytes the output moves on, after the step that led to the state.
	stride [stateCount]int64
	// table is where, among a lane's entries, the next step looks.
	table [stateCount]uint32
	// base is the state itself, or the start of the next block if its own has ended.
	base [stateCount]uint16
	// place is where in the output the step that led to the state puts its value.
	place [stateCount]uint8
}

// blocksBefore is, by the number of blocks in an MCU, that of all smaller MCUs together.
var blocksBefore = [...]int{1: 0, 3: 1, 4: 1 + 3, 6: 1 + 3 + 4}

// firstState is that at the start of an MCU.
func firstState(blocks int, stored bool) int {
	before := 2 * blocksBefore[blocks]
	if stored {
		before += blocks
	}
	return before * statesPerBlock
}

var allStates = sync.OnceValue(func() *states {
	s := new(states)
	for _, blocks := range []int{1, 3, 4, 6} {
		s.addMCU(blocks, false)
		s.addMCU(blocks, true)
	}
	return s
})

func (s *states) addMCU(blocks int, stored bool) {
	first := firstState(blocks, stored)
	for i := range blocks * statesPerBlock {
		state := first + i
		block, done := i/statesPerBlock, i%statesPerBlock
		// Of a skipped block only the DC value is kept. The others land where the next block's will.
		stride := valueBytes
		if done != 1 {
			s.place[state] = 1
		}
		if stored {
			// An end of block writes its zero to the last coefficient. So does a run past the end, as in libjpeg.
			s.place[state] = zigzag[min(max(done, 1), kernel.BlockValues)-1]
			stride *= kernel.BlockValues
		}
		if done >= kernel.BlockValues {
			s.stride[state] = int64(stride)
			block, done = (block+1)%blocks, 0
		}
		s.base[state] = uint16(first + block*statesPerBlock + done)
		s.table[state] = tableFor(done, stored)
		if isChroma := blocks > 1 && block >= blocks-2; isChroma {
			s.table[state] += pairEntries
		}
	}
}

func tableFor(done int, stored bool) uint32 {
	switch {
	case done == 0:
		return dcTable
	case !stored && done+maxGroup < kernel.BlockValues:
		// A block that reaches its last coefficient has no end-of-block symbol, and a group would run on into the next.
		return groupTable
	}
	return acTable
}

// zigzag gives the place in a kernel.Block of each coefficient, in the order of the file (figure A.6).
var zigzag = func() (places [kernel.BlockValues]uint8) {
	next := 0
	for diagonal := range 15 {
		for i := max(0, diagonal-7); i <= min(diagonal, 7); i++ {
			row, column := i, diagonal-i
			if diagonal%2 == 0 {
				row, column = column, row
			}
			places[next] = uint8(kernel.Place(row, column))
			next++
		}
	}
	return places
}()
