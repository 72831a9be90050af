package fastjpeg

import (
	"unsafe"

	"github.com/iobound/iobound/decode/internal/kernel"
)

// minBytesForGroups is the least to skip that pays for building the tables of groups.
const minBytesForGroups = 4 << 10

type outcome int

const (
	running outcome = iota
	decoded
	refused
)

// task takes one crop through a lane, as spans of MCUs that are stored or skipped.
type task struct {
	// index is the crop's place in the call to Decode.
	index   int
	crop    *Crop
	scan    scanReader
	picture Picture
	// The current span has count MCUs from first on.
	first, count int
	stored       bool
	// predictions has each component's last DC coefficient.
	predictions [3]int16
	// built describes the lane's tables, which the next file often shares.
	built [2]builtTables
}

type builtTables struct {
	codes   codePair
	grouped bool
}

func (t *task) start(l *lane, c *Crop, builder *tableBuilder) outcome {
	t.crop = c
	for i := range min(c.header.components, len(t.built)) {
		if !t.buildTables(l, i, builder) {
			return refused
		}
	}
	t.picture.reset(c)
	t.scan = scanReader{rest: c.header.scan}
	t.scan.start(l)
	t.first, t.predictions = 0, [3]int16{}
	t.startSpan(l)
	return running
}

// buildTables prepares those for luma or for chroma.
func (t *task) buildTables(l *lane, which int, builder *tableBuilder) bool {
	built, codes := &t.built[which], t.crop.header.codes[which]
	grouped := t.crop.scanBytes(t.crop.total-t.crop.storedMCUs()) >= minBytesForGroups
	if built.codes.equal(codes) && (built.grouped || !grouped) {
		return true
	}
	built.codes = codePair{built.codes.dc[:0], built.codes.ac[:0]}
	start := which * pairEntries
	if !builder.build(l.entries[:], start, codes) {
		return false
	}
	groups, single := l.entries[start+groupTable:][:tableSize], l.entries[start+acTable:][:tableSize]
	if grouped {
		builder.buildGroups(groups, single)
	} else {
		copy(groups, single)
	}
	*built = builtTables{codePair{append(built.codes.dc, codes.dc...), append(built.codes.ac, codes.ac...)}, grouped}
	return true
}

func (t *task) startSpan(l *lane) {
	h := &t.crop.header
	blocks := h.blocks()
	t.count, t.stored = t.crop.span(t.first)
	if h.restartInterval > 0 {
		t.count = min(t.count, h.restartInterval-t.first%h.restartInterval)
	}
	l.state = firstState(blocks, t.stored)
	if t.stored {
		t.count = min(t.count, maxStoredBlocks/blocks)
		l.out, l.end = 0, t.count*blocks*kernel.BlockValues*valueBytes
	} else {
		t.count = min(t.count, maxSkippedBlocks/blocks)
		l.out, l.end = skippedAt*valueBytes, (skippedAt+t.count*blocks)*valueBytes
	}
}

// resume deals with whatever stopped the lane.
func (t *task) resume(l *lane) outcome {
	switch {
	case l.out == l.end:
		return t.finishSpan(l)
	case l.in >= l.limit && t.scan.advance(l):
		return running
	}
	return refused
}

func (t *task) finishSpan(l *lane) outcome {
	if t.scan.overran(l) {
		return refused
	}
	h := &t.crop.header
	count := t.count * h.blocks()
	if t.stored {
		t.predict(l.output[:count*kernel.BlockValues], kernel.BlockValues)
		blocks := unsafe.Slice((*kernel.Block)(l.output[:]), maxStoredBlocks)
		if !t.picture.transform(blocks[:count], t.first, t.count) {
			return refused
		}
	} else {
		t.predict(l.output[skippedAt:][:count], 1)
	}
	t.first += t.count
	if t.first == t.crop.total {
		if t.crop.onlyChecks() && !t.scan.isAt(l, markerEOI) {
			return refused
		}
		return decoded
	}
	if h.restartInterval > 0 && t.first%h.restartInterval == 0 {
		if !t.scan.restart(l) {
			return refused
		}
		t.predictions = [3]int16{}
	}
	t.startSpan(l)
	return running
}

// predict turns the differences between DC coefficients, which lie step values apart, into the coefficients.
func (t *task) predict(values []int16, step int) {
	h := &t.crop.header
	lumaBlocks, hasChroma := h.lumaAcross*h.lumaDown, h.components > 1
	luma, cb, cr := t.predictions[0], t.predictions[1], t.predictions[2]
	for i := 0; i < len(values); {
		for range lumaBlocks {
			luma += values[i]
			values[i] = luma
			i += step
		}
		if hasChroma {
			cb += values[i]
			cr += values[i+step]
			values[i], values[i+step] = cb, cr
			i += 2 * step
		}
	}
	t.predictions = [3]int16{luma, cb, cr}
}
