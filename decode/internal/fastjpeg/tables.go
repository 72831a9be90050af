package fastjpeg

const (
	// indexBits is how many bits of the stream choose an entry of a table.
	indexBits = 9
	tableSize = 1 << indexBits
	// A lane has at least refilledBits at hand after a refill, and makes stepsPerRefill steps on them.
	refilledBits   = 56
	stepsPerRefill = 4
	maxStepBits    = refilledBits / stepsPerRefill

	// subtableBits is the most that a subtable needs: the rest of the longest code, and its value's sign.
	subtableBits = maxCodeBits + 1 - indexBits
	// subtableRoom is the entries for the subtables of one pair of codes.
	subtableRoom = 2048

	// endOfBlock is how far that symbol advances: past the last coefficient, from wherever it comes.
	endOfBlock = 64
	// maxGroup is how many coefficients the symbols of one entry may cover, beside an end of block.
	maxGroup = 16
)

// Where a tables' parts start.
const (
	dcTable    = 0
	acTable    = tableSize
	groupTable = 2 * tableSize
	subtables  = 3 * tableSize
	// pairEntries is the size of all tables for a pair of codes.
	pairEntries = subtables + subtableRoom
)

// An entry says all that one step of decoding does. From its lowest byte up, it holds:
//
//	1 byte   64 less the number of bits that the step takes, those of the code and of the value
//	1 byte   by how many coefficients the block advances
//	2 bytes  what to add to the bits taken to get the coefficient
//
// One addition is enough, since the index includes the first bit of the value, which gives its sign.
//
// If the lowest byte is zero, the code is too long for the index, or the step for maxStepBits. The top
// two bytes then lead to a subtable. There, a zero means that the bits are no code.
type entry uint32

func newEntry(bits, advance, addend int) entry {
	return entry(64-bits) | entry(advance)<<8 | entry(addend)<<16
}

// escapeTo leads to a subtable of 1<<width entries, at an even place in a lane's entries.
func escapeTo(start, width int) entry { return entry(start/2<<4|(subtableBits-width)) << 16 }

func (e entry) escapes() bool { return uint8(e) == 0 }
func (e entry) bits() int     { return 64 - int(uint8(e)) }
func (e entry) advance() int  { return int(uint8(e >> 8)) }

// value is the coefficient that the stream starts with.
func (e entry) value(stream uint64) int16 { return int16(stream>>(e&63)) + int16(e>>16) }

// subentry is the place of the entry that an escape leads to.
func (e entry) subentry(stream uint64) int {
	return int(e>>20)*2 + int(stream<<indexBits>>(64-subtableBits)>>(e>>16&15))
}

// code is one Huffman code and what its symbol means (sections F.2.2.1 and F.2.2.2).
type code struct {
	// bits has the code in its lowest length bits.
	bits, length int
	// size is the number of bits in the value that follows.
	size    int
	advance int
}

// entries returns those for a negative and for a positive value.
func (c code) entries() (negative, positive entry) {
	addend := -(c.bits << c.size)
	return newEntry(c.length+c.size, c.advance, addend-(1<<c.size-1)), newEntry(c.length+c.size, c.advance, addend)
}

// index is the first entry of a table whose bits start with the code, or that the code starts with.
func (c code) index() int { return c.bits << indexBits >> c.length }

// tableBuilder holds the scratch memory for building tables.
type tableBuilder struct {
	codes []code
	// groups holds a table of groups for each width of index, at 1<<width.
	groups [2 * tableSize]group
}

// assign lists the codes of a definition, shortest first (annex C). It refuses what libjpeg refuses.
func (b *tableBuilder) assign(definition []byte, isDC bool) bool {
	const zeroRun = 0xf0
	b.codes = b.codes[:0]
	symbols := definition[maxCodeBits:]
	next := 0
	for i, count := range definition[:maxCodeBits] {
		for _, symbol := range symbols[:count] {
			c := code{bits: next, length: i + 1, size: int(symbol & 15), advance: int(symbol>>4) + 1}
			switch {
			case isDC && symbol > 15:
				return false
			case !isDC && c.size == 0 && symbol != zeroRun:
				c.advance = endOfBlock
			}
			b.codes = append(b.codes, c)
			next++
		}
		if next >= 1<<(i+1) { // no code may be all ones
			return false
		}
		symbols = symbols[count:]
		next *= 2
	}
	return true
}

// tables is the entries for one pair of codes, while they are being built.
type tables struct {
	// entries is all those of the lane, and start is where the pair's begin.
	entries []entry
	start   int
	// used counts the entries of the subtables.
	used int
}

// build fills the DC and the AC table, and leaves the AC codes in b.codes. It reports false for a bad definition.
func (b *tableBuilder) build(entries []entry, start int, pair codePair) bool {
	t := tables{entries: entries, start: start}
	noCode, _ := t.newSubtable(1)
	return b.assign(pair.dc, true) && t.fill(dcTable, b.codes, noCode) &&
		b.assign(pair.ac, false) && t.fill(acTable, b.codes, noCode)
}

// newSubtable returns an escape and the empty subtable that it leads to, or nil if there is no room.
func (t *tables) newSubtable(width int) (entry, []entry) {
	if t.used+1<<width > subtableRoom {
		return 0, nil
	}
	start := t.start + subtables + t.used
	t.used += 1 << width
	subtable := t.entries[start:][:1<<width]
	clear(subtable)
	return escapeTo(start, width), subtable
}

func (t *tables) fill(which int, codes []code, noCode entry) bool {
	table := t.entries[t.start+which:][:tableSize]
	filled := 0
	for ; len(codes) > 0 && codes[0].length < indexBits; codes = codes[1:] {
		c := codes[0]
		negative, positive := c.entries()
		if c.length+c.size > maxStepBits {
			negative, positive = t.escapeFor(negative), t.escapeFor(positive)
		}
		half := tableSize >> (c.length + 1)
		repeat(table[filled:][:half], negative)
		repeat(table[filled+half:][:half], positive)
		filled += 2 * half
	}
	// Each of the next indexes is the start of one or more long codes.
	for ; len(codes) > 0; filled++ {
		count := 1
		for count < len(codes) && codes[count].index() == filled {
			count++
		}
		width := codes[count-1].length + 1 - indexBits
		escape, subtable := t.newSubtable(width)
		if subtable == nil {
			return false
		}
		table[filled] = escape
		for _, c := range codes[:count] {
			negative, positive := c.entries()
			half := 1 << (indexBits + width - c.length - 1)
			repeat(subtable[:half], negative)
			repeat(subtable[half:2*half], positive)
			subtable = subtable[2*half:]
		}
		codes = codes[count:]
	}
	repeat(table[filled:], noCode)
	return t.used < subtableRoom
}

// escapeFor puts one entry in a subtable. If there is no room for it, fill finds the subtables full.
func (t *tables) escapeFor(e entry) entry {
	escape, subtable := t.newSubtable(1)
	repeat(subtable, e)
	return escape
}

func repeat[T any](s []T, value T) {
	for i := range s {
		s[i] = value
	}
}

// A group is a run of AC symbols that one step passes over: their bits in the low byte, and their advance in the high byte.
type group uint16

// buildGroups fills a table whose entries pass over all the AC symbols that have their codes within the index.
// A group is one symbol and then the group of the bits that remain, so the tables of narrower indexes come first.
func (b *tableBuilder) buildGroups(table, single []entry) {
	for width := 1; width <= indexBits; width++ {
		groups := b.groups[1<<width:][:1<<width]
		for _, c := range b.codes {
			if c.length > width {
				break
			}
			b.extend(groups[:1<<(width-c.length)], c, width-c.length-c.size)
			groups = groups[1<<(width-c.length):]
		}
		clear(groups)
	}
	for i, g := range b.groups[tableSize:] {
		table[i] = newEntry(int(uint8(g)), int(g>>8), 0)
		if g == 0 {
			table[i] = single[i]
		}
	}
}

// extend fills the groups that start with a code, whose value leaves so many bits of the index.
func (b *tableBuilder) extend(groups []group, c code, remaining int) {
	first := group(c.length+c.size) | group(c.advance)<<8
	switch {
	case c.length+c.size > maxStepBits:
		clear(groups)
	case remaining <= 0 || c.advance == endOfBlock:
		repeat(groups, first)
	default:
		for i, rest := range b.groups[1<<remaining:][:1<<remaining] {
			g := first + rest
			if uint8(g) > maxStepBits || g>>8%endOfBlock > maxGroup {
				g = first
			}
			groups[i] = g
		}
		// What follows the value does not depend on it.
		for filled := 1 << remaining; filled < len(groups); filled *= 2 {
			copy(groups[filled:], groups[:filled])
		}
	}
}
